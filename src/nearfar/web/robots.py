"""Obeying robots.txt (RFC 9309), in every crawl, and in every fetch where the user has turned `respect_robots` on."""

import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from protego import Protego

from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread
from nearfar.text.urls import Url
from nearfar.web.failures import NetworkFailure
from nearfar.web.hop import Download
from nearfar.web.visits import Disallowed, RobotsUnreadable, Visit

MAX_PARSED_BYTES = 512_000
REUSE_SECONDS = 60 * 60
_PARSED_BYTES_PER_CHAR = 20


class _RobotsRules(NamedTuple):
    rules: Protego
    read_at: float


async def obey_robots(
    url: Url, user_agent: str, cache: MemoryCache, download: Callable[[Url], Awaitable[Download]], visit: Visit | None
) -> None:
    """Raise Disallowed unless the site lets us fetch `url`. A crawl's `visit` learns what else the file says."""
    if url.target == "/robots.txt":
        return
    file = url._replace(target="/robots.txt", fragment="")
    remedy = "A crawl always obeys robots.txt." if visit else "The user can turn respect_robots off."

    async def read() -> tuple[_RobotsRules, int]:
        try:
            text = _text_of(await download(file), file)
        except NetworkFailure as failure:
            message = f"{url} was not fetched, because {file} could not be read: {failure.cause}. {remedy}"
            raise RobotsUnreadable(message) from None
        return _RobotsRules(await in_thread(Protego.parse, text), time.monotonic()), _PARSED_BYTES_PER_CHAR * len(text)

    if (known := cache.get(_RobotsRules, url.origin)) and time.monotonic() - known.read_at > REUSE_SECONDS:
        cache.discard(_RobotsRules, url.origin)
    rules, _ = await cache.get_or_make(_RobotsRules, url.origin, read)
    # The whole User-Agent could match another robot's group through a word in its comment.
    product = re.split(r"[/\s]", user_agent.strip())[0]
    if visit:
        allows = partial(rules.can_fetch, user_agent=product)
        visit.accept_robots(url, allows, rules.crawl_delay(product) or 0, list(rules.sitemaps))
    if not rules.can_fetch(url.origin + url.target, product):
        raise Disallowed(f"{file} disallows fetching {url} for {product}. {remedy}", {"url": str(url)})


def _text_of(reply: Download, file: Url) -> str:
    if reply.status_code >= 500 or reply.status_code == 429:
        raise NetworkFailure(file, f"HTTP {reply.status_code}")
    return reply.body[:MAX_PARSED_BYTES].decode("utf-8-sig", "replace") if reply.status_code < 300 else ""
