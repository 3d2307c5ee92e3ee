"""The HTTP client that backends are handed. The user chose their endpoints, so no address is off limits."""

import asyncio

import httpx2

from nearfar.text.urls import parse_url
from nearfar.web.backends import SearchFailure
from nearfar.web.failures import NetworkFailure
from nearfar.web.network import Network

MAX_REPLY_BYTES = 2_000_000


def search_client(network: Network, user_agent: str, request_seconds: float) -> httpx2.AsyncClient:
    transport = _Transport(network, request_seconds)
    return httpx2.AsyncClient(transport=transport, headers={"User-Agent": user_agent}, trust_env=False)


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, network: Network, request_seconds: float) -> None:
        self._network = network
        self._request_seconds = request_seconds

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, content = parse_url(str(request.url)), await request.aread()
        try:
            async with asyncio.timeout(self._request_seconds):
                addresses = await self._network.locate(url)
                status, headers, body = await self._network.send(
                    request.method, url, addresses, dict(request.headers), content or None, max_bytes=MAX_REPLY_BYTES
                )
        except NetworkFailure as failure:
            raise SearchFailure(f"{failure.cause}.", quoted=failure.quoted) from None
        if body.over_limit or body.damage:
            cause = body.damage or f"it is over the limit of {MAX_REPLY_BYTES:,} bytes"
            raise SearchFailure(f"its reply is truncated: {cause}. Try again later.")
        headers.pop("content-encoding", None)
        return httpx2.Response(status, headers=headers, content=body.content)
