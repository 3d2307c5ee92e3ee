"""From a download to web_fetch's reply: choosing the view, and saying what the reader should know about it."""

import re
from functools import partial
from typing import Any

from nearfar.errors import ToolError
from nearfar.pages.conversion import Style
from nearfar.pages.document import Document
from nearfar.pages.fragments import Part, find_part, fragment_name
from nearfar.pages.media import kind_of, media_type
from nearfar.pages.untrusted import mark_untrusted
from nearfar.tools.context import Context
from nearfar.tools.declaration import Reply
from nearfar.tools.page_library import Page, PageLibrary
from nearfar.tools.page_views import View, outline_view, page_view, query_view, section_view, unknown_fragment_view
from nearfar.web.download import Download
from nearfar.workers import WorkerFailed

_SECONDS_OR_DATE = re.compile(r"[\d.]{1,12}|\w{3,9}, [\d -]{2,3}\w{3}[\d :-]{10,16}(GMT|UTC|[+-]\d{4})", re.ASCII)
_MUCH_OMITTED_CHARS = 400
_MUCH_OMITTED_SHARE = 0.2
_ALWAYS_MUCH_OMITTED_CHARS = 20_000


class Reading:
    """One call's reading of one download."""

    def __init__(self, context: Context, download: Download, style: Style, limit: int, *, rendered: bool) -> None:
        self._context, self._download, self._style, self._limit = context, download, style, limit
        self._rendered = rendered
        self._library = context.resource(PageLibrary)
        self._kind = kind_of(download.body, download.content_type, download.url.target.partition("?")[0])
        self._url = str(download.url._replace(userinfo=""))
        self._notes = list(download.notices)
        self._document = Document("")
        """The document that the reply shows."""

    async def reply(self, *, query: str | None, outline: bool, start_index: int) -> Reply:
        status = self._download.status_code
        if not 200 <= status < 300:
            view = await self._error_view(start_index)
            raise ToolError(self._text(self._failure(), view), self._data(view))
        try:
            view = await self._view(query, outline, start_index)
        except (ToolError, WorkerFailed) as error:
            cause = f"conversion failed: {error}." if isinstance(error, WorkerFailed) else str(error)
            raise ToolError(self._text(f"Cannot read {self._url}: {cause}", View("")), self._data(View(""))) from None
        found = bool(view.content or view.data.get("total"))
        return Reply(self._text(f"Contents of {self._url}:", view), self._data(view), found)

    async def _view(self, query: str | None, outline: bool, start: int) -> View:
        if self._kind == "binary":
            return self._binary_view()
        page = await self._open(self._style)
        if not self._document.text:
            explained = self._document.notices or self._document.needs_scripts
            return View("", notes=[] if explained else ["The page is empty: it has no text."])
        name = fragment_name(self._download.url.fragment)
        if self._rendered and name.startswith(("/", "!")):
            name = ""  # It is a route, which the page's scripts have followed.
        page, part = await self._locate(page, name) if name else (page, None)
        is_unknown = not part and name.lower() not in ("", "top")
        if is_unknown and (query or outline):
            self._notes.append("The #fragment was not found, so the whole page was used.")
        if query and not start and not outline:
            return await self._search(page, part, query)
        if query:
            self._notes.append(f"query was ignored, since {'outline' if outline else 'start_index'} was given.")
        sections, limit = page.sections, self._limit
        if outline:
            show = partial(outline_view, sections, part, start, limit)
        elif part and (not start or part.start <= start < part.end):
            show = partial(section_view, sections, part, start, limit)
        elif is_unknown and not start:
            show = partial(unknown_fragment_view, sections, name, limit)
        else:
            show = partial(page_view, sections, start, limit)
        return await self._library.study(page, show)

    async def _error_view(self, start: int) -> View:
        if self._kind == "binary":
            return self._binary_view()
        try:
            page = await self._open(self._style)
        except (ToolError, WorkerFailed) as error:
            return View("", notes=[f"Its body could not be read: {error}"])
        return page_view(page.sections, start, self._limit, guide=False)

    def _binary_view(self) -> View:
        download = self._download
        media = media_type(download.body, download.content_type) or "unknown type"
        size = max(len(download.body), download.declared_bytes or 0)
        return View("", notes=[f"This is a binary file ({media}, {size} bytes), which cannot be shown as text."])

    async def _open(self, style: Style) -> Page:
        page = await self._library.page(self._download, self._kind, style, self._context.redact)
        if style == self._style:
            self._document = page.sections.document
        return page

    async def _full_page(self) -> Page | None:
        """The page with nothing left out, if anything was."""
        return await self._open(self._style._replace(full_page=True)) if self._document.omitted_chars else None

    def _switch_to(self, full: Page) -> None:
        self._document = full.sections.document
        self._notes.append("The match is outside the main content, so pass full_page=true with any start_index.")

    async def _locate(self, page: Page, name: str) -> tuple[Page, Part | None]:
        has_lines = self._kind in ("text", "markdown") or self._style.raw
        find = partial(find_part, name=name, has_lines=has_lines)
        part = await self._library.study(page, partial(find, page.sections))
        if not part and name.lower() != "top" and (full := await self._full_page()):
            part = await self._library.study(full, partial(find, full.sections))
            if part:
                self._switch_to(full)
                return full, part
        return page, part

    async def _search(self, page: Page, part: Part | None, query: str) -> View:
        from nearfar.pages.lookup.ranking import rank

        library = self._library
        index = await library.index(page)
        ranking = await library.study(page, partial(rank, query, index, page.sections))
        if part:
            first, last = index.passage_at(part.start), index.passage_at(part.end - 1)
            if inside := [number for number in ranking.passages if first <= number <= last]:
                ranking = ranking._replace(passages=inside)
                self._notes.append("Only the #fragment's section was searched.")
            else:
                self._notes.append("Nothing matched in the #fragment's section, so the whole page was searched.")
        elif (ranking.absent or not ranking.passages) and ranking.coverage <= 0.5 and (full := await self._full_page()):
            full_index = await library.index(full)
            wider = await library.study(full, partial(rank, query, full_index, full.sections))
            if wider.passages and wider.coverage > ranking.coverage and len(wider.absent) < len(ranking.absent):
                self._switch_to(full)
                page, index, ranking = full, full_index, wider
        return await library.study(page, partial(query_view, page.sections, index, ranking, query, self._limit))

    def _failure(self) -> str:
        failure = f"HTTP {self._download.status_code} fetching {self._url}"
        if _SECONDS_OR_DATE.fullmatch(wait := (self._download.retry_after or "").strip()):
            failure += f"\nRetry-After: {wait}{' seconds' if wait.isdigit() else ''}"
        return failure

    def _text(self, opening: str, view: View) -> str:
        shown = "\n\n".join(filter(None, (view.before, view.content, view.after)))
        notes = [*self._notes, *self._document.notices, *self._page_notes(), *view.notes]
        # Notes come first, so that they are read before the text that they qualify.
        return "\n".join(filter(None, (opening, *notes, shown and mark_untrusted(shown), view.ending)))

    def _page_notes(self) -> list[str]:
        document, age, notes = self._document, self._download.age_seconds, []
        if age is not None:
            spoken = f"{age:.0f} s" if age < 120 else f"{age / 60:.0f} min"
            notes.append(f"Cached copy, fetched {spoken} ago; fresh=true fetches it again.")
        if document.needs_scripts and self._rendered:
            notes.append(
                "The page is nearly empty even after running its JavaScript. Look for an API or another source."
            )
        elif document.needs_scripts:
            notes.append(
                "This page needs JavaScript: without it, it is nearly empty. Pass render=true to load it in a browser "
                "(needs nearfar's browser extra), or raw=true to look for data in its source."
            )
        share = _MUCH_OMITTED_SHARE * (document.omitted_chars + len(document.text))
        if document.omitted_chars >= min(max(_MUCH_OMITTED_CHARS, share), _ALWAYS_MUCH_OMITTED_CHARS):
            notes.append(
                f"{document.omitted_chars} characters around the main content are left out; see full_page=true."
            )
        return notes

    def _data(self, view: View) -> dict[str, Any]:
        download = self._download
        return {
            "url": self._url,
            "status_code": download.status_code,
            "content_type": media_type(download.body, download.content_type) or None,
            "title": self._document.title,
            "content": view.content,
            "next_index": view.next_index,
            "total_chars": len(self._document.text),
            "age_seconds": download.age_seconds,
            "notices": [*self._notes, *self._document.notices, *self._page_notes(), *view.notes],
            **view.data,
        }
