"""Following a page that is only a way to another file. The gate judges each step as it does a redirect."""

from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from nearfar.documents.signposts import MAX_SIGNPOST_BYTES, Signpost, signpost_in
from nearfar.errors import ToolError
from nearfar.permissions.gate import Gate
from nearfar.runtime.workers import Workers
from nearfar.text.urls import Url, parse_url
from nearfar.web.hop import Download

MAX_STEPS = 3


class Followed(NamedTuple):
    download: Download
    signpost: Signpost | None = None
    """The last signpost that was read."""
    failure: str = ""
    """Why the signpost could not be followed. The download is then the first page."""


async def follow_signposts(
    first: Download, kinds: Collection[str], fetch: Callable[[Url], Awaitable[Download]], gate: Gate, workers: Workers
) -> Followed:
    """Fetch the file behind a page, if the page has a signpost of one of these kinds."""
    download, last = first, None
    for _ in range(MAX_STEPS):
        if len(download.body) > MAX_SIGNPOST_BYTES or (last and last.kind in ("viewer", "docsify")):
            break
        # A viewer's script names addresses from the page, and not from itself.
        page = (first if last and last.kind == "settings" else download).url._replace(userinfo="", fragment="")
        arguments = (
            download.body,
            download.content_type,
            str(page),
            first.url.fragment,
            bool(last and last.kind == "settings"),
        )
        signpost = await workers.run(signpost_in, *arguments, input_bytes=len(download.body))
        if not signpost or signpost.kind not in kinds:
            break
        url, last = parse_url(signpost.url), signpost
        url = url._replace(fragment=first.url.fragment) if signpost.kind in ("viewer", "settings") else url
        try:
            await gate.admit_url(url, redirected_from=download.url)
            download = await fetch(url)
        except ToolError:
            return Followed(first, signpost, "it was refused, or did not answer")
        if not 200 <= download.status_code < 300:
            return Followed(first, signpost, f"HTTP {download.status_code}")
    return Followed(download, last)
