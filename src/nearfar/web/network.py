"""Single HTTP exchanges over pooled connections, directly or through a proxy. Nothing here follows a redirect."""

import asyncio
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import NamedTuple, cast
from weakref import WeakValueDictionary

import httpcore2
import httpx2

from nearfar.runtime.limits import Lease
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.urls import DEFAULT_PORTS, Url
from nearfar.web.bodies import ACCEPT_ENCODING, Body, read_body
from nearfar.web.connector import Connector, Resolver, pinned
from nearfar.web.failures import TIMEOUT_SECONDS, NetworkFailure, explained, hung_up
from nearfar.web.proxies import Proxy, proxy_for, without_fake_ipv6

MAX_CONNECTIONS = 200
USUAL_ORIGIN_CONNECTIONS = 32
MAX_ORIGIN_CONNECTIONS = 100
ORIGIN_PATIENCE_SECONDS = 2
"""The time that a request waits for one of the usual connections before it opens another."""
KEEP_ALIVE_SECONDS = 30
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_REDIRECT_BODY_SECONDS = 0.1
_REDIRECT_BODY_BYTES = 100_000


class Response(NamedTuple):
    status_code: int
    headers: httpx2.Headers
    """The headers, read as Latin-1 so that any value can be sent back byte for byte."""
    body: Body

    @property
    def location(self) -> str | None:
        """The target, if this is a redirect."""
        if self.status_code not in REDIRECT_STATUSES or not self.headers.get("location"):
            return None
        return self.headers.get_list("location")[0].encode("latin-1").decode("utf-8", "surrogateescape")

    @property
    def no_store(self) -> bool:
        return "no-store" in self.headers.get("cache-control", "").lower()

    @property
    def forbids_reuse(self) -> bool:
        return self.no_store or "no-cache" in self.headers.get("cache-control", "").lower()


class _OriginLimiter:
    """A limit on one origin's connections: a few warm ones, and more for a slow server, or the queue would time out."""

    def __init__(self) -> None:
        self._usual = asyncio.Semaphore(USUAL_ORIGIN_CONNECTIONS)
        self._most = asyncio.Semaphore(MAX_ORIGIN_CONNECTIONS)

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._most, AsyncExitStack() as held:
            with suppress(TimeoutError):
                async with asyncio.timeout(ORIGIN_PATIENCE_SECONDS):
                    await held.enter_async_context(self._usual)
            yield


class Network:
    """The connection pools and DNS resolver. Its methods raise NetworkFailure."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._resolver = Resolver()
        self._connector = Connector(self._resolver)
        self._pools: dict[tuple[Proxy | None, str], httpcore2.AsyncConnectionPool] = {}
        self._opening_pool = asyncio.Lock()
        self._limiters: WeakValueDictionary[str, _OriginLimiter] = WeakValueDictionary()

    async def locate(self, url: Url) -> Sequence[str]:
        """Return the addresses to vet and then pass to `send`, or none behind a proxy, which finds the host itself."""
        if proxy_for(url, self._settings):
            return ()
        with explained(url, url.host):
            addresses = await self._resolver.resolve(url.host)
        return without_fake_ipv6(url, addresses) if self._settings.fake_ip_dns else addresses

    async def send(
        self,
        method: str,
        url: Url,
        addresses: Sequence[str],
        headers: Mapping[str, str],
        content: bytes | None = None,
        *,
        max_bytes: int | None = None,
        lease: Lease | None = None,
        sink: Callable[[bytes], None] | None = None,
        before_repeat: Callable[[], None] | None = None,
    ) -> Response:
        """Send one request, to one of `addresses` and no other. Header names are in lower case.

        A `sink` gets the body of a reply with status 200 piece by piece, and keeps its own limit.
        """
        proxy = None if addresses else proxy_for(url, self._settings)
        if not addresses and not proxy:
            raise NetworkFailure(url, "the proxy variables changed during the call. Try again")
        with explained(url, _describe(proxy, url) if proxy else url.authority):
            pool = await self._pool(proxy, url)
            async with self._limiters.setdefault(url.origin, _OriginLimiter()).take():
                try:
                    reply = await pool.handle_async_request(self._request(method, url, addresses, headers, content))
                except (httpcore2.ReadError, httpcore2.RemoteProtocolError) as error:
                    # A server may close an idle connection just as it is reused.
                    if method != "GET" or not hung_up(error):
                        raise
                    if before_repeat:
                        before_repeat()
                    reply = await pool.handle_async_request(self._request(method, url, addresses, headers, content))
                try:
                    if sink and reply.status == 200:
                        return await _pour(reply, sink)
                    return await _read(reply, max_bytes or self._settings.max_download_bytes, lease)
                finally:
                    await reply.aclose()

    async def open_stream(self, url: Url, addresses: Sequence[str]) -> httpcore2.AsyncNetworkStream:
        """Open a plain TCP connection to one of `addresses`."""
        if not addresses:
            raise NetworkFailure(url, "WebSockets are not opened behind a proxy")
        with explained(url, url.authority):
            return await self._connector.connect_tcp(pinned(url.host, addresses), url.port, TIMEOUT_SECONDS["connect"])

    async def aclose(self) -> None:
        for pool in list(self._pools.values()):
            await pool.aclose()

    def _request(
        self, method: str, url: Url, addresses: Sequence[str], headers: Mapping[str, str], content: bytes | None
    ) -> httpcore2.Request:
        fields = {"host": url.authority, "user-agent": self._settings.user_agent, **headers}
        fields["accept-encoding"] = "gzip" if headers.get("accept-encoding") == "gzip" else ACCEPT_ENCODING
        if content is not None:
            fields["content-length"] = str(len(content))
        host = pinned(url.host, addresses) if addresses else url.bracketed_host
        # httpcore would show a proxy `http://example.com:80/`, which some match no rule against.
        port = None if url.port == DEFAULT_PORTS[url.scheme] else url.port
        return httpcore2.Request(
            method,
            httpcore2.URL(scheme=url.scheme, host=host, port=port, target=url.target),
            headers=[(name.title(), value.encode("latin-1", "replace")) for name, value in fields.items()],
            content=content,
            extensions={"timeout": TIMEOUT_SECONDS, "sni_hostname": url.host},
        )

    async def _pool(self, proxy: Proxy | None, url: Url) -> httpcore2.AsyncConnectionPool:
        async with self._opening_pool:
            if (proxy, url.scheme) not in self._pools:
                self._pools[proxy, url.scheme] = httpcore2.AsyncConnectionPool(
                    ssl_context=await _trust(url) if url.scheme == "https" else None,
                    proxy=await _pool_proxy(_parse_proxy(proxy, url), url) if proxy else None,
                    max_connections=MAX_CONNECTIONS,
                    max_keepalive_connections=MAX_ORIGIN_CONNECTIONS,
                    keepalive_expiry=KEEP_ALIVE_SECONDS,
                    network_backend=self._connector,
                )
        return self._pools[proxy, url.scheme]


async def _read(reply: httpcore2.Response, max_bytes: int, lease: Lease | None) -> Response:
    response = Response(reply.status, httpx2.Headers(reply.headers, encoding="latin-1"), Body(b""))
    stream = cast(AsyncIterable[bytes], reply.stream)
    if not response.location:
        return response._replace(body=await read_body(stream, response.headers, max_bytes, lease))
    # Nobody wants a redirect's body, but only a connection that was read to its end can be reused.
    with suppress(TimeoutError):
        async with asyncio.timeout(_REDIRECT_BODY_SECONDS):
            await read_body(stream, response.headers, _REDIRECT_BODY_BYTES)
    return response


async def _pour(reply: httpcore2.Response, sink: Callable[[bytes], None]) -> Response:
    headers = httpx2.Headers(reply.headers, encoding="latin-1")
    encoded = httpx2.Response(200, headers=headers, content=cast(AsyncIterable[bytes], reply.stream))
    async for piece in encoded.aiter_bytes():
        sink(piece)
        await asyncio.sleep(0)
    return Response(reply.status, headers, Body(b""))


def _describe(proxy: Proxy, url: Url) -> str:
    return f"the proxy {_parse_proxy(proxy, url).url.netloc.decode()} (from {proxy.source})"


def _parse_proxy(proxy: Proxy, url: Url) -> httpx2.Proxy:
    with suppress(ValueError, httpx2.InvalidURL):
        if (parsed := httpx2.Proxy(proxy.url)).url.host:
            return parsed
    raise NetworkFailure(url, f"the proxy in {proxy.source} is not a valid http://, https:// or socks5:// URL")


async def _pool_proxy(proxy: httpx2.Proxy, url: Url) -> httpcore2.Proxy:
    context = await _trust(url) if proxy.url.scheme == "https" else None
    return httpcore2.Proxy(str(proxy.url), auth=proxy.raw_auth, ssl_context=context)


async def _trust(url: Url) -> ssl.SSLContext:
    try:
        return await in_thread(httpx2.create_ssl_context)
    except OSError as error:
        cause = f"the certificates in SSL_CERT_FILE could not be loaded ({error.strerror}). It must name a PEM file"
        raise NetworkFailure(url, cause) from None
