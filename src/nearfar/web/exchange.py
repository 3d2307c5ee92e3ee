"""Asking a server for one page, and reading its answer as a Hop."""

import hashlib
import time
from collections.abc import Mapping, Sequence

from nearfar.urls import Url
from nearfar.web.failures import NetworkFailure
from nearfar.web.hop import Hop, Keep
from nearfar.web.network import Network, Response

_MAX_SHOWN_HEADER_CHARS = 200


async def exchange(
    network: Network, url: Url, addresses: Sequence[str], headers: Mapping[str, str], stale: Hop | None
) -> tuple[Hop, dict[str, str]]:
    """The answer, and the cookies that it sets. `stale` is renewed if the server says that it still holds."""
    validators = stale.validators() if stale else {}
    response = await network.send("GET", url, addresses, {**headers, **validators})
    if stale and validators and response.status_code == 304:
        keep = "memory" if _keep(response) == "memory" else stale.keep
        return stale._replace(received_at=time.time(), keep=keep, addresses=[*{*stale.addresses, *addresses}]), {}
    body, declared = response.body, _declared_bytes(response)
    if body.damage and not body.content and response.status_code < 300:
        raise NetworkFailure(url, f"the body is truncated or unreadable: {body.damage}")
    hop = Hop(
        status_code=response.status_code,
        addresses=addresses,
        received_at=time.time(),
        keep=_keep(response),
        location=response.location,
        content_type=_last(response, "content-type"),
        etag=response.headers.get("etag"),
        last_modified=response.headers.get("last-modified"),
        retry_after=_last(response, "retry-after"),
        declared_bytes=declared,
        notices=_notices(response, declared),
        digest=hashlib.sha256(body.content).hexdigest(),
        body=body.content,
    )
    pairs = (line.partition(";")[0].partition("=") for line in response.headers.get_list("set-cookie"))
    return hop, {name.strip(): value.strip() for name, equals, value in pairs if equals}


def _keep(response: Response) -> Keep:
    if response.body.damage:
        return "nowhere"
    return "memory" if "no-store" in response.headers.get("cache-control", "").lower() else "disk"


def _last(response: Response, name: str) -> str | None:
    values = response.headers.get_list(name)
    return values[-1][:_MAX_SHOWN_HEADER_CHARS] if values else None


def _declared_bytes(response: Response) -> int | None:
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() and "content-encoding" not in response.headers else None


def _notices(response: Response, declared: int | None) -> list[str]:
    body = response.body
    size = f"{len(body.content):,}{f' of {declared:,}' if declared else ''} bytes"
    if body.over_limit:
        return [f"The download was truncated at the size limit, after {size}. The user can raise max_download_bytes."]
    if body.damage:
        return [f"The body is truncated after {size}: {body.damage}. Fetch it again for the rest."]
    return []
