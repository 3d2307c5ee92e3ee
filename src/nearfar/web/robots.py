"""Obeying robots.txt (RFC 9309), for users who have turned `respect_robots` on."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from protego import Protego

from nearfar.errors import ToolError
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread
from nearfar.urls import Url
from nearfar.web.failures import NetworkFailure
from nearfar.web.hop import Download

MAX_PARSED_BYTES = 512_000
REUSE_SECONDS = 60 * 60
_PARSED_BYTES_PER_CHAR = 20
_REMEDY = "The user can turn respect_robots off."


class _RobotsRules(NamedTuple):
    rules: Protego
    read_at: float


async def obey_robots(
    url: Url, user_agent: str, cache: MemoryCache, download: Callable[[Url], Awaitable[Download]]
) -> None:
    """Raise ToolError unless the site lets us fetch `url`."""
    if url.target == "/robots.txt":
        return
    file = url._replace(target="/robots.txt", fragment="")
    known = cache.get(_RobotsRules, url.origin)
    if not known or time.monotonic() - known.read_at > REUSE_SECONDS:
        text = await _read(file, download, url)
        known = _RobotsRules(await in_thread(Protego.parse, text), time.monotonic())
        cache.put(url.origin, known, _PARSED_BYTES_PER_CHAR * len(text))
    # The whole User-Agent could match another robot's group through a word in its comment.
    product = re.split(r"[/\s]", user_agent.strip())[0]
    if not known.rules.can_fetch(url.origin + url.target, product):
        raise ToolError(f"{file} disallows fetching {url} for {product}. {_REMEDY}", {"url": str(url)})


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
