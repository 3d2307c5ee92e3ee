"""The guarded web client: a URL is followed through its redirects, each answered by the cache or the network.

The gate sees every step the same way, wherever its answer comes from. A cache hit imports no HTTP library.
"""

import hashlib
import time
from functools import cached_property, partial
from typing import TYPE_CHECKING

from nearfar.permissions.gate import Gate
from nearfar.settings import Settings
from nearfar.urls import Url, parse_url
from nearfar.version import __version__
from nearfar.web.cache import Cache
from nearfar.web.download import Download
from nearfar.web.hop import Hop
from nearfar.web.proxies import proxy_for
from nearfar.web.visit import Visit, login_headers

if TYPE_CHECKING:
    from nearfar.web.downloader import Downloader
    from nearfar.web.robots import Robots

FRESH_SECONDS = 15 * 60


class WebClient:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = Cache(settings)

    async def fetch(self, url: Url, gate: Gate, *, fresh: bool = False, render: bool = False) -> Download:
        """Get a URL that `gate` has admitted. An HTTP error is a Download; other failures raise ToolError."""
        return await self._follow(Visit(url, gate, fresh=fresh, render=render, polite=self._settings.respect_robots))

    async def aclose(self) -> None:
        if "_downloader" in vars(self):
            await self._downloader.aclose()

    async def _follow(self, visit: Visit) -> Download:
        received: dict[str, Hop] = {}
        passed: set[str] = set()
        logged_in = False
        while True:
            login = login_headers(visit.url, self._settings)
            # What a login leads to, such as a signed link, is as private as the login. Any cookie may be one.
            logged_in = logged_in or bool(login or visit.cookies)
            key = self._key(visit, login)
            hop = None if visit.fresh or key in passed else await self._cache.get(key)
            passed.add(key)
            if hop and await _may_reuse(hop, visit):
                age: float | None = time.time() - hop.received_at
                visit.accept_cookies(hop.cookies)
            else:
                hop, age = await self._download(visit, key, login, hop), None
                received[key] = hop.off_disk() if logged_in else hop
            if not hop.location:
                break
            await visit.follow(hop.location)
        if 200 <= hop.status_code < 300:
            for key, each in received.items():
                await self._cache.put(key, each)
        else:
            # The redirects that led to an error are as doubtful as the error.
            for key in passed:
                self._cache.discard(key)
        return hop.as_download(visit.url, age)

    async def _download(self, visit: Visit, key: str, login: dict[str, str], stale: Hop | None) -> Hop:
        if visit.polite:
            await self._robots.require(visit.url, partial(self._fetch_robots_file, visit))
        return await self._downloader.download(visit, key, login, stale)

    async def _fetch_robots_file(self, page: Visit, url: Url) -> Download:
        return await self._follow(Visit(url, page.gate, fresh=page.fresh))

    def _key(self, visit: Visit, login: dict[str, str]) -> str:
        """A digest of all that shapes the answer, so that no file's name shows what was read."""
        url, settings = visit.url, self._settings
        request = (url.origin, url.target, login, visit.cookies, settings.user_agent, proxy_for(url))
        handling = (__version__, settings.max_download_bytes, visit.polite, visit.render and [visit.route])
        return hashlib.sha256(repr((request, handling)).encode()).hexdigest()

    @cached_property
    def _downloader(self) -> "Downloader":
        from nearfar.web.downloader import Downloader

        return Downloader(self._settings)

    @cached_property
    def _robots(self) -> "Robots":
        from nearfar.web.robots import Robots

        return Robots(self._settings.user_agent)


async def _may_reuse(hop: Hop, visit: Visit) -> bool:
    if not 0 <= time.time() - hop.received_at < FRESH_SECONDS:
        return False
    await visit.admit(hop.addresses)
    return all(
        visit.gate.permits_subrequest(parse_url(origin), address) == permitted
        for origin, address, permitted in hop.verdicts
    )
