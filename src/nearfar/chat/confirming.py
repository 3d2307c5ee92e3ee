"""Permission prompts in a chat: shown one at a time, with the choice to allow for the whole conversation."""

import asyncio
from collections.abc import Awaitable, Callable

from nearfar.errors import NobodyToAsk
from nearfar.permissions.approvals import Approvals
from nearfar.permissions.gate import ApprovalRequest, RememberingApprover
from nearfar.permissions.rules import FETCH


class Confirmations:
    def __init__(self, ask: Callable[[str], Awaitable[str]] | None) -> None:
        """Take `ask`, which shows a question and returns what was typed. It is None without a terminal."""
        self._ask = ask
        self._approvals = Approvals()
        self.approver = RememberingApprover(self._confirm, self._approvals)
        self.screen_lock = asyncio.Lock()
        """A lock held while a question is on the screen, so that nothing else is printed over it."""

    def forget(self) -> None:
        self._approvals.clear()

    async def _confirm(self, request: ApprovalRequest) -> bool:
        if self._ask is None:
            raise NobodyToAsk
        rules = dict(request.lasting_rules())
        scope = ", ".join(rule[len(FETCH) + 1 : -1] if rule.startswith(f"{FETCH}(") else rule for rule in rules)
        async with self.screen_lock:
            always = f"(a: allow {scope} for this conversation) " if scope and not request.lasts else ""
            answer = await self._ask(f"{request.question} [y/N] {always}")
        answer = answer.strip().lower()
        if answer in ("a", "always"):
            for rule, private in rules.items():
                self._approvals.add_rule(rule, private)
        return answer in ("y", "yes", "a", "always")
