"""The gate's questions in a chat: one at a time, with the choice of a lasting yes."""

import asyncio
from collections.abc import Awaitable, Callable

from nearfar.errors import NobodyToAsk
from nearfar.permissions.gate import ApprovalRequest
from nearfar.permissions.rules import FETCH


class Confirmations:
    def __init__(self, ask: Callable[[str], Awaitable[str]] | None) -> None:
        """`ask` shows a question and returns what was typed. Without a terminal there is none."""
        self._ask = ask
        self._always: set[tuple[str, bool]] = set()
        """Rules that got a lasting yes, each with whether the question said that the host is private."""
        self.screen_lock = asyncio.Lock()
        """Held while a question is on the screen, so that nothing else is printed over it."""

    async def approve(self, request: ApprovalRequest) -> bool:
        if self._ask is None:
            raise NobodyToAsk
        async with self.screen_lock:
            # Checked only now, because the answer to the question ahead in the queue may cover this one.
            if (request.rule, request.private) in self._always:
                return True
            scope = request.rule[len(FETCH) + 1 : -1] if request.rule.startswith(f"{FETCH}(") else request.rule
            answer = await self._ask(f"{request.question} [y/N] (a: allow {scope} for this conversation) ")
            answer = answer.strip().lower()
            if answer in ("a", "always"):
                self._always.add((request.rule, request.private))
            return answer in ("y", "yes", "a", "always")

    def forget(self) -> None:
        self._always.clear()
