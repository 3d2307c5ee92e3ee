"""The guarded web client: a URL is followed through its redirects, each from the cache or the network.

The gate sees every step the same way wherever the answer comes from. A hit imports no HTTP library.
"""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from nearfar.gate import Gate
from nearfar.settings import Settings
from nearfar.urls import Url
from nearfar.version import __version__
from nearfar.web.cache import Cache
from nearfar.web.download import Download
from nearfar.web.hop import Hop
from nearfar.web.proxies import proxy_for
from nearfar.web.visit import Visit, login_headers

if TYPE_CHECKING:
    from nearfar.web.network import Network

FRESH_SECONDS = 15 * 60
ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.1"


class WebClient:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = Cache(settings)

    @cached_property
    def network(self) -> "Network":
        from nearfar.web.network import Network

        return Network(self._settings)

    async def fetch(self, url: Url, gate: Gate, *, fresh: bool = False, render: bool = False) -> Download:
        """Get a URL that `gate` has admitted. An HTTP error is a Download; other failures raise ToolError."""
        visit, received, logged_in = Visit(url), {}, False
        while True:
            login = login_headers(visit.url, self._settings)
            logged_in = logged_in or bool(login)
            key = self._key(visit.url, login, render)
            hop = None if fresh or key in received else await self._cache.get(key)
            if hop and 0 <= time.time() - hop.received_at < FRESH_SECONDS:
                await _admit(gate, visit.url, hop.addresses)
                age = time.time() - hop.received_at
            else:
                from nearfar.web.exchange import exchange

                addresses = await self.network.locate(visit.url)
                await _admit(gate, visit.url, addresses)
                headers = visit.with_cookies({"accept": ACCEPT} | login)
                hop, cookies = await exchange(self.network, visit.url, addresses, headers, hop)
                visit.accept_cookies(cookies)
                received[key], age = hop._replace(keep="memory") if logged_in and hop.keep == "disk" else hop, None
            if not hop.location:
                break
            source = visit.url
            visit.follow(hop.location)
            await gate.admit_url(visit.url, redirected_from=source)
        if 200 <= hop.status_code < 300:
            await asyncio.gather(*(self._cache.put(key, each) for key, each in received.items()))
        return Download(
            visit.url,
            hop.status_code,
            hop.content_type,
            hop.body,
            hop.digest,
            hop.declared_bytes,
            hop.retry_after,
            age,
            hop.notices,
        )

    async def aclose(self) -> None:
        if "network" in vars(self):
            await self.network.aclose()

    def _key(self, url: Url, login: dict[str, str], render: bool) -> str:
        settings = self._settings
        shaping = (settings.user_agent, settings.max_download_bytes, settings.respect_robots, proxy_for(url))
        return hashlib.sha256(repr((__version__, url.origin, url.target, login, render, shaping)).encode()).hexdigest()


async def _admit(gate: Gate, url: Url, addresses: Sequence[str]) -> None:
    for address in addresses:
        await gate.admit_address(url, address)
