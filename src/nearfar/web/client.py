"""The guarded web client: a URL is followed through its redirects, each answered by the cache or the network.

The gate sees every step the same way, wherever its answer comes from. A cache hit imports no HTTP library.
"""

import hashlib
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from nearfar.errors import ToolError
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.limits import Lease
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.decoding import BINARY_PROBE_BYTES, is_binary
from nearfar.text.urls import Url, is_loopback, parse_url
from nearfar.version import __version__
from nearfar.web.cache import WebCache
from nearfar.web.hop import Download, Hop
from nearfar.web.proxies import proxy_for
from nearfar.web.redirects import RedirectChain, login_headers
from nearfar.web.visits import Visit

if TYPE_CHECKING:
    from nearfar.web.downloader import Downloader
    from nearfar.web.network import Network

FRESH_SECONDS = 15 * 60


class WebClient:
    def __init__(
        self, settings: Settings, memory: MemoryCache, disk: DiskStore, network: Callable[[], "Network"]
    ) -> None:
        self._settings = settings
        self._memory = memory
        self._cache = WebCache(memory, disk)
        self._network = network

    async def fetch(
        self,
        url: Url,
        gate: Gate,
        lease: Lease,
        *,
        fresh: bool = False,
        render: bool = False,
        revalidate: bool = False,
        visit: Visit | None = None,
    ) -> Download:
        """Get a URL that `gate` has admitted. An HTTP error is a Download; other failures raise ToolError.

        The body is charged to `lease`, which the caller holds until it has done with the body. With
        `revalidate`, a server on this machine, or one that forbids reuse, is asked again however new the copy.
        With a `visit`, the fetch is part of a crawl, and keeps to its rules.
        """
        chain = RedirectChain(
            url,
            gate,
            lease,
            fresh=fresh,
            render=render,
            obeys_robots=self._settings.respect_robots or bool(visit),
            revalidates=revalidate,
            fake_ip_dns=self._settings.fake_ip_dns,
            visit=visit,
        )
        try:
            return await self._follow(chain)
        except ToolError as error:
            raise chain.with_addresses_marked(error) from None

    def key_of(self, url: Url) -> str:
        """Return a cache key for what is made from `url`. It differs wherever a login or setting could change that."""
        return self._key(url, login_headers(url, self._settings))

    async def aclose(self) -> None:
        if "_downloader" in vars(self):
            await self._downloader.aclose()

    async def _follow(self, chain: RedirectChain) -> Download:
        received: dict[str, Hop] = {}
        passed: set[str] = set()
        logged_in = False
        while True:
            login = login_headers(chain.url, self._settings)
            # What a login leads to, such as a signed link, is as private as the login. Any cookie may be one.
            logged_in = logged_in or bool(login or chain.cookies)
            key = self._key(chain.url, login, chain.cookies, chain.obeys_robots, chain.render and [chain.route])
            hop = None if chain.fresh or key in passed else await self._cache.get(key, chain.lease)
            passed.add(key)
            if hop and await _may_reuse(hop, key, chain):
                age: float | None = time.time() - hop.received_at
                chain.accept_cookies(hop.cookies)
            else:
                hop, age = await self._download(chain, key, login, hop), None
                if hop.keep == "disk" and await in_thread(_holds_secret, hop, self._settings.redactor()):
                    hop = hop.off_disk()
                received[key] = hop.off_disk() if logged_in else hop
            chain.gate.remember_copy(chain.url, key, hop.received_at)
            if not hop.location:
                break
            await chain.follow(hop.location)
        if 200 <= hop.status_code < 300:
            # A crawl keeps its pages converted. Their sources would only push other entries out of the cache.
            for key, each in {} if chain.visit and chain.visit.origin else received.items():
                await self._cache.put(key, each)
        else:
            # The redirects that led to an error are as doubtful as the error.
            for key in passed:
                self._cache.discard(key)
        return hop.as_download(chain.url, age)._replace(is_storable=hop.keep == "disk" and not logged_in)

    async def _download(self, chain: RedirectChain, key: str, login: dict[str, str], stale: Hop | None) -> Hop:
        await chain.gate.admit_sending()
        if chain.obeys_robots:
            from nearfar.web.robots import obey_robots

            fetch = partial(self._fetch_robots_file, chain)
            await obey_robots(chain.url, self._settings.user_agent, self._memory, fetch, chain.visit)
        return await self._downloader.download(chain, key, login, stale)

    async def _fetch_robots_file(self, page: RedirectChain, url: Url) -> Download:
        chain = RedirectChain(
            url, page.gate, page.lease, fresh=page.fresh, fake_ip_dns=page.fake_ip_dns, visit=page.visit
        )
        return await self._follow(chain)

    def _key(self, url: Url, *variations: object) -> str:
        """Return a digest of all that shapes the answer, so that no file's name shows what was read."""
        settings = self._settings
        proxy = proxy_for(url, settings)
        request = (url.origin, url.target, variations, settings.user_agent, proxy and proxy.url)
        handling = (__version__, Hop._fields, settings.max_download_bytes, settings.fake_ip_dns)
        return hashlib.sha256(repr((request, handling)).encode()).hexdigest()

    @cached_property
    def _downloader(self) -> "Downloader":
        from nearfar.web.downloader import Downloader

        return Downloader(self._settings, self._network())


def _holds_secret(hop: Hop, redact: Redactor) -> bool:
    body = b"" if is_binary(hop.body[:BINARY_PROBE_BYTES]) else hop.body
    return redact.in_bytes(body) is not body or redact(hop.location or "") != (hop.location or "")


async def _may_reuse(hop: Hop, key: str, chain: RedirectChain) -> bool:
    if not 0 <= time.time() - hop.received_at < FRESH_SECONDS:
        return False
    if chain.revalidates and (hop.forbids_reuse or any(map(is_loopback, (chain.url.host, *hop.addresses)))):
        return False
    if await chain.gate.admit_copy(chain.url, key, hop.received_at):
        return True
    await chain.admit(hop.addresses)
    return all(
        chain.gate.permits_subrequest(parse_url(origin), address) == permitted
        for origin, address, permitted in hop.verdicts
    )
