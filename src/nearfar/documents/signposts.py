"""Pages whose content is at another address: those that forward with a meta tag, and sets of frames."""

from contextlib import suppress
from dataclasses import replace

from nearfar.documents.document import Document
from nearfar.documents.html.reading.parsing import parse_page
from nearfar.errors import ToolError
from nearfar.urls import join_url, parse_url

_MAX_SOURCE_BYTES = 100_000
_MAX_OWN_CHARS = 500
_MAX_URL_CHARS = 500
_MAX_NAMED = 5


def with_signposts(document: Document, body: bytes, url: str) -> Document:
    """`document`, with a notice that says where to go if it is little more than a way there."""
    if len(document.text) > _MAX_OWN_CHARS or len(body) > _MAX_SOURCE_BYTES:
        return document
    tree = parse_page(body, None)
    base, refresh = tree.base_url(url), tree.meta_refresh(url)
    if refresh and (targets := _fetchable([refresh[1]], base, url)):
        notice = "This page forwards with a meta refresh; fetch the address below."
        return replace(
            document, notices=[*document.notices, notice], quoted=[f"Forwards to {targets[0]}"], needs_scripts=False
        )
    # Beside any text, an iframe is more likely a video or an advertisement than the content.
    frames = tree.select("frame[src]" if document.text else "frame[src], iframe[src]:not(noscript *)")
    if targets := _fetchable([str(frame.attr("src")) for frame in frames], base, url):
        more = f" and {len(targets) - _MAX_NAMED} more" if len(targets) > _MAX_NAMED else ""
        notice = f"This page shows others in frames, which must each be fetched: those below{more}."
        frames_named = [f"Frame: {target}" for target in targets[:_MAX_NAMED]]
        return replace(document, notices=[*document.notices, notice], quoted=frames_named)
    return document


def _fetchable(references: list[str], base: str, own: str) -> list[str]:
    urls = []
    for reference in references:
        with suppress(ToolError):
            urls.append(str(join_url(parse_url(base), reference)))
    return [url for url in dict.fromkeys(urls) if url != own and len(url) <= _MAX_URL_CHARS]
