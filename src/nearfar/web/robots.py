"""Obeying robots.txt (RFC 9309), for users who have turned `respect_robots` on."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

from protego import Protego

from nearfar.errors import ToolError
from nearfar.urls import Url
from nearfar.web.download import Download
from nearfar.web.failures import NetworkFailure

MAX_PARSED_BYTES = 512_000
MAX_REMEMBERED_SITES = 100
REUSE_SECONDS = 60 * 60
_REMEDY = "The user can turn respect_robots off."


class Robots:
    def __init__(self, user_agent: str) -> None:
        # The whole User-Agent could match another robot's group through a word in its comment.
        self._product = re.split(r"[/\s]", user_agent.strip())[0]
        self._rules: dict[str, tuple[float, Protego]] = {}

    async def require(self, url: Url, download: Callable[[Url], Awaitable[Download]]) -> None:
        """Raise ToolError unless the site lets us fetch `url`."""
        if url.target == "/robots.txt":
            return
        file = url._replace(target="/robots.txt", fragment="")
        known = self._rules.get(url.origin)
        if not known or time.monotonic() - known[0] > REUSE_SECONDS:
            text = await _read(file, download, url)
            known = self._rules[url.origin] = (time.monotonic(), await asyncio.to_thread(Protego.parse, text))
            if len(self._rules) > MAX_REMEMBERED_SITES:
                del self._rules[next(iter(self._rules))]
        if not known[1].can_fetch(url.origin + url.target, self._product):
            raise ToolError(f"{file} disallows fetching {url} for {self._product}. {_REMEDY}", {"url": str(url)})


async def _read(file: Url, download: Callable[[Url], Awaitable[Download]], wanted: Url) -> str:
    try:
        reply = await download(file)
    except NetworkFailure as failure:
        cause = failure.cause
    else:
        if reply.status_code < 500:
            return reply.body[:MAX_PARSED_BYTES].decode("utf-8-sig", "replace") if reply.status_code < 300 else ""
        cause = f"HTTP {reply.status_code}"
    raise ToolError(f"{wanted} was not fetched, because {file} could not be read: {cause}. {_REMEDY}")
