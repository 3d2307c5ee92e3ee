"""From a download to web_fetch's reply: a view of it, with what the reader should know about that view."""

import re
from functools import partial
from typing import Any

from nearfar.errors import ToolError
from nearfar.pages.conversion import Style
from nearfar.pages.document import Document
from nearfar.pages.media import kind_of, media_type
from nearfar.pages.untrusted import mark_untrusted
from nearfar.reader.fragments import fragment_name
from nearfar.reader.library import PageLibrary
from nearfar.reader.reading import Request, read
from nearfar.reader.views import View, page_view
from nearfar.runtime.workers import WorkerFailed
from nearfar.tools.context import Context
from nearfar.tools.declaration import Reply
from nearfar.web.download import Download

_SECONDS_OR_DATE = re.compile(r"[\d.]{1,12}|\w{3,9}, [\d -]{2,3}\w{3}[\d :-]{10,16}(GMT|UTC|[+-]\d{4})", re.ASCII)
_MUCH_OMITTED_CHARS = 400
_MUCH_OMITTED_SHARE = 0.2
_ALWAYS_MUCH_OMITTED_CHARS = 20_000
_NO_DOCUMENT = Document("")


class Fetched:
    """One call's download."""

    def __init__(self, context: Context, download: Download, style: Style, *, rendered: bool) -> None:
        self._download, self._style, self._rendered = download, style, rendered
        self._library = context.resource(PageLibrary)
        self._kind = kind_of(download.body, download.content_type, download.url.target.partition("?")[0])
        self._open = partial(self._library.page, download, self._kind, context.redact)
        self._url = str(download.url._replace(userinfo=""))

    async def reply(self, *, query: str | None, outline: bool, start: int, limit: int) -> Reply:
        if not 200 <= self._download.status_code < 300:
            raise ToolError(*self._worded(self._failure(), *await self._error_body(start, limit)))
        fragment = fragment_name(self._download.url.fragment)
        if self._rendered and fragment.startswith(("/", "!")):
            fragment = ""  # It is a route, which the page's scripts have followed.
        has_lines = self._kind in ("text", "markdown") or self._style.raw
        try:
            document, view = await self._view(Request(fragment, query, outline, start, limit, has_lines))
        except (ToolError, WorkerFailed) as error:
            cause = str(error)
            if isinstance(error, WorkerFailed):
                advice = "Try raw=true" if self._kind == "html" and not self._style.raw else "Look for another copy"
                cause = f"conversion failed: {error}. {advice}."
            raise ToolError(*self._worded(f"Cannot read {self._url}: {cause}", _NO_DOCUMENT, View(""))) from None
        text, data = self._worded(f"Contents of {self._url}:", document, view)
        unfilled: dict[str, Any] = {"outline": []} if outline else {"passages": [], "total": 0} if query else {}
        return Reply(text, unfilled | data, found=bool(view.content or view.data.get("total")))

    async def _view(self, request: Request) -> tuple[Document, View]:
        if self._kind == "binary":
            return _NO_DOCUMENT, self._binary_view()
        page = await self._open(self._style)
        document = page.sections.document
        if document.text or (document.omitted_chars and (request.query or request.fragment)):
            return await read(self._library, page, partial(self._open, self._style._replace(full_page=True)), request)
        is_explained = document.notices or document.needs_scripts or document.omitted_chars
        return document, View("", notes=[] if is_explained else ["The page is empty: it has no text."])

    async def _error_body(self, start: int, limit: int) -> tuple[Document, View]:
        if self._kind == "binary":
            return _NO_DOCUMENT, self._binary_view()
        try:
            sections = (await self._open(self._style)).sections
        except (ToolError, WorkerFailed) as error:
            return _NO_DOCUMENT, View("", notes=[f"Its body could not be read: {error}"])
        return sections.document, page_view(sections, start, limit, guide=False)

    def _binary_view(self) -> View:
        download = self._download
        media = media_type(download.body, download.content_type) or "unknown type"
        size = max(len(download.body), download.declared_bytes or 0)
        return View("", notes=[f"This is a binary file ({media}, {size} bytes), which cannot be shown as text."])

    def _failure(self) -> str:
        failure = f"HTTP {self._download.status_code} fetching {self._url}"
        # The header stands outside the marks, so nothing but a time may pass.
        if _SECONDS_OR_DATE.fullmatch(wait := (self._download.retry_after or "").strip()):
            failure += f"\nRetry-After: {wait}{' seconds' if wait.isdigit() else ''}"
        return failure

    def _worded(self, opening: str, document: Document, view: View) -> tuple[str, dict[str, Any]]:
        download = self._download
        notes = [*download.notices, *document.notices, *self._caveats(document), *view.notes]
        shown = "\n\n".join(filter(None, (view.before, view.content, view.after)))
        # Notes come first, so that they are read before the text that they qualify.
        text = "\n".join(filter(None, (opening, *notes, shown and mark_untrusted(shown), view.ending)))
        return text, {
            "url": self._url,
            "status_code": download.status_code,
            "content_type": media_type(download.body, download.content_type) or None,
            "title": document.title,
            "content": view.content,
            "next_index": view.next_index,
            "total_chars": len(document.text),
            "age_seconds": download.age_seconds,
            "notices": notes,
            **view.data,
        }

    def _caveats(self, document: Document) -> list[str]:
        age, omitted, notes = self._download.age_seconds, document.omitted_chars, []
        if age is not None:
            spoken = f"{age:.0f} s" if age < 120 else f"{age / 60:.0f} min"
            notes.append(f"Cached copy, fetched {spoken} ago; fresh=true fetches it again.")
        if document.needs_scripts and self._rendered:
            notes.append("The page is nearly empty even after its JavaScript ran. Look for an API or another source.")
        elif document.needs_scripts:
            notes.append(
                "This page needs JavaScript: without it, it is nearly empty. Pass render=true to load it in a browser "
                "(needs nearfar's browser extra), or raw=true to look for data in its source."
            )
        much = max(_MUCH_OMITTED_CHARS, _MUCH_OMITTED_SHARE * (omitted + len(document.text)))
        if omitted >= min(much, _ALWAYS_MUCH_OMITTED_CHARS) or (omitted and not document.text):
            notes.append(f"{omitted} characters around the main content are left out; see full_page=true.")
        return notes
