"""Getting one URL's answer from its server, and from a browser if it is to be rendered."""

import asyncio
import hashlib
import re
import time
from collections.abc import Sequence
from functools import partial

from nearfar.settings import Settings
from nearfar.web.browser.renderer import Renderer
from nearfar.web.failures import NetworkFailure
from nearfar.web.hop import Hop, retry_after_of
from nearfar.web.network import Network, Response
from nearfar.web.redirects import RedirectChain

ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.1"
ACCEPT_FOR_RENDERING = "text/html, application/xhtml+xml, */*;q=0.1"
MAX_API_HEADERS = 20
MAX_API_HEADER_CHARS = 8_192
_MAX_SHOWN_HEADER_CHARS = 200
# link, retry-after, ratelimit-policy, x-ratelimit-remaining, x-rate-limit-reset
_API_HEADER = re.compile(r"link|retry-after|[a-z0-9-]{0,30}rate-?limit[a-z0-9-]{0,40}")
_CONTENT_RANGE = re.compile(r"bytes ([0-9]{1,15})-([0-9]{1,15})/([0-9]{1,15}|\*)", re.IGNORECASE)


class Downloader:
    def __init__(self, settings: Settings, network: Network) -> None:
        self._network = network
        self._renderer = Renderer(settings, self._network)
        self._under_way: dict[tuple[str, Sequence[str]], asyncio.Future[Hop | None]] = {}

    async def download(self, chain: RedirectChain, key: str, login: dict[str, str], stale: Hop | None) -> Hop:
        """Download the chain's current URL. `stale` is renewed if the server says that it still holds."""
        addresses = await self._network.locate(chain.url)
        await chain.admit(addresses)
        if chain.render:
            headers = chain.with_cookies({"accept": ACCEPT_FOR_RENDERING} | login)
            response = await self._network.send("GET", chain.url, addresses, headers, lease=chain.lease)
            hop = _read(chain, addresses, response)
            return hop if hop.location else await self._renderer.render(chain, hop, response)
        # Models ask for several sections of a page at once. Those calls share the first one's download, if it works.
        same = (key, addresses)
        if same in self._under_way and not chain.fresh and (shared := await asyncio.shield(self._under_way[same])):
            return shared
        outcome = self._under_way[same] = asyncio.get_running_loop().create_future()
        page = None
        try:
            hop = await self._request(chain, addresses, login, stale)
            page = hop if 200 <= hop.status_code < 300 else None
            return hop
        finally:
            outcome.set_result(page)
            self._under_way.pop(same, None)

    async def aclose(self) -> None:
        await self._renderer.aclose()

    async def _request(
        self, chain: RedirectChain, addresses: Sequence[str], login: dict[str, str], stale: Hop | None
    ) -> Hop:
        validators = stale.validators() if stale else {}
        headers = chain.with_cookies({"accept": ACCEPT} | login | validators)
        send = partial(self._network.send, "GET", chain.url, addresses, headers, lease=chain.lease)
        if visit := chain.visit:
            response = await visit.send(chain.url, partial(send, before_repeat=visit.count_request))
        else:
            response = await send()
        if stale and validators and response.status_code == 304:
            renewed = stale._replace(
                received_at=time.time(),
                forbids_reuse=stale.forbids_reuse or response.forbids_reuse,
                addresses=sorted({*stale.addresses, *addresses}),
                # The links belong to the page, which is unchanged. The rate limits were those of an earlier moment.
                headers=[*dict([each for each in stale.headers if each[0] == "link"] + _api_headers(response)).items()],
            )
            return renewed.off_disk() if response.no_store else renewed
        return _read(chain, addresses, response)


def _read(chain: RedirectChain, addresses: Sequence[str], response: Response) -> Hop:
    body, declared = response.body, _declared_bytes(response)
    if body.damage and not body.content and response.status_code < 300:
        raise NetworkFailure(chain.url, f"the body is truncated or unreadable: {body.damage}")
    chain.accept_cookies(cookies := response.headers.get_list("set-cookie"))
    cookies = cookies if response.location else []
    return Hop(
        status_code=response.status_code,
        addresses=addresses,
        received_at=time.time(),
        keep="nowhere"
        if body.damage or _partial_range(response)
        else "memory"
        if response.no_store or cookies
        else "disk",
        location=response.location,
        cookies=cookies,
        content_type=_last(response, "content-type"),
        etag=response.headers.get("etag"),
        last_modified=_last_modified(response),
        retry_after=retry_after_of(_last(response, "retry-after")),
        declared_bytes=declared,
        notices=_notices(response, declared),
        headers=_api_headers(response),
        forbids_reuse=response.forbids_reuse,
        digest=hashlib.sha256(body.content).hexdigest(),
        body=body.content,
    )


def _last(response: Response, name: str) -> str | None:
    values = response.headers.get_list(name)
    return values[-1][:_MAX_SHOWN_HEADER_CHARS] if values else None


def _last_modified(response: Response) -> str | None:
    """Return Last-Modified, or None if it is the second of sending: a further edit then would keep the date."""
    modified: str | None = response.headers.get("last-modified")
    return None if modified == response.headers.get("date") else modified


def _api_headers(response: Response) -> list[tuple[str, str]]:
    wanted = [(name, value) for name, value in response.headers.items() if _API_HEADER.fullmatch(name)]
    return [
        (name, value if len(value) <= MAX_API_HEADER_CHARS else f"{value[:MAX_API_HEADER_CHARS]}…")
        for name, value in wanted[:MAX_API_HEADERS]
    ]


def _declared_bytes(response: Response) -> int | None:
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() and "content-encoding" not in response.headers else None


def _partial_range(response: Response) -> str | None:
    """Describe the part that a partial reply holds, or return None if the reply is whole."""
    if response.status_code != 206:
        return None
    if not (given := _CONTENT_RANGE.fullmatch(response.headers.get("content-range", "").strip())):
        return "with no valid range"
    first, last, total = given.groups()
    is_whole = not int(first) and str(int(last) + 1) == total
    return None if is_whole else f"bytes {first}-{last} of {'an unknown number' if total == '*' else total}"


def _notices(response: Response, declared: int | None) -> list[str]:
    body = response.body
    size = f"{len(body.content):,}{f' of {declared:,}' if declared else ''} bytes"
    if part := _partial_range(response):
        return [f"The server sent only part of the page (HTTP 206, {part}), unasked. Fetch it again for the whole."]
    if body.over_limit:
        return [f"The download was truncated at the size limit, after {size}. The user can raise max_download_bytes."]
    if body.damage:
        return [f"The body is truncated after {size}: {body.damage}. Fetch it again for the rest."]
    return []
