"""Choosing the view of a page that a call asks for, and looking outside the main content when it is not there."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from nearfar.pages.document import Document
from nearfar.reader.fragments import Part, find_part
from nearfar.reader.library import Page, PageLibrary
from nearfar.reader.views import View, outline_view, page_view, query_view, section_view, unknown_fragment_view

MAX_RECENT_VIEWS = 8
MAX_RECENT_CHARS = 60_000

_POOR_COVERAGE = 0.5


class Request(NamedTuple):
    fragment: str
    query: str | None
    outline: bool
    start: int
    limit: int
    has_lines: bool
    """The document is a file's own text, so a fragment can name its lines."""


async def read(
    library: PageLibrary, page: Page, open_full_page: Callable[[], Awaitable[Page]], request: Request
) -> tuple[Document, View]:
    """The view, and the document that it is of: that of the page, or of the full page."""
    if request in page.recent:
        return page.recent[request]
    reading = _Reading(library, page, open_full_page, request)
    view = await reading.view()
    outcome = reading.page.sections.document, view._replace(notes=[*reading.notes, *view.notes])
    if len(view.content) <= MAX_RECENT_CHARS:
        if len(page.recent) >= MAX_RECENT_VIEWS:
            del page.recent[next(iter(page.recent))]
        page.recent[request] = outcome
    return outcome


class _Reading:
    def __init__(
        self, library: PageLibrary, page: Page, open_full_page: Callable[[], Awaitable[Page]], request: Request
    ) -> None:
        self.page = page
        self.notes: list[str] = []
        self._library, self._open_full_page, self._request = library, open_full_page, request

    async def view(self) -> View:
        name, query, outline, start, limit, _ = self._request
        part = await self._locate() if name else None
        is_unknown = not part and name.lower() not in ("", "top")
        if is_unknown and (query or outline):
            self.notes.append("The #fragment was not found, so the whole page was used.")
        if query and not start and not outline:
            return await self._search(query, part)
        if query:
            self.notes.append(f"query was ignored, since {'outline' if outline else 'start_index'} was given.")
        sections = self.page.sections
        if outline:
            show = partial(outline_view, sections, part, start, limit)
        elif part and (not start or part.start <= start < part.end):
            show = partial(section_view, sections, part, start, limit)
        elif is_unknown and not start:
            show = partial(unknown_fragment_view, sections, name, limit)
        else:
            show = partial(page_view, sections, start, limit)
        return await self._library.study(self.page, show)

    async def _locate(self) -> Part | None:
        find = partial(find_part, name=self._request.fragment, has_lines=self._request.has_lines)
        part = await self._library.study(self.page, partial(find, self.page.sections))
        if not part and self._request.fragment.lower() != "top" and (full := await self._full_page()):
            part = await self._library.study(full, partial(find, full.sections))
            if part:
                self._switch_to(full)
        return part

    async def _search(self, query: str, part: Part | None) -> View:
        from nearfar.reader.lookup.ranking import Ranking, rank

        async def search(page: Page, within: Part | None = None) -> Ranking:
            index = await self._library.index(page)
            return await self._library.study(page, partial(rank, query, index, page.sections, within))

        ranking = await search(self.page, part)
        if part and ranking.passages:
            self.notes.append("Only the #fragment's section was searched.")
        elif part:
            self.notes.append("Nothing matched in the #fragment's section, so the whole page was searched.")
            ranking = await search(self.page)
        elif ranking.absent and ranking.coverage <= _POOR_COVERAGE and (full := await self._full_page()):
            wider = await search(full)
            if wider.coverage > ranking.coverage and len(wider.absent) < len(ranking.absent):
                self._switch_to(full)
                ranking = wider
        index = await self._library.index(self.page)
        show = partial(query_view, self.page.sections, index, ranking, query, self._request.limit)
        return await self._library.study(self.page, show)

    async def _full_page(self) -> Page | None:
        """The page with nothing left out, if anything was."""
        return await self._open_full_page() if self.page.sections.document.omitted_chars else None

    def _switch_to(self, full: Page) -> None:
        self.page = full
        self.notes.append("The match is outside the main content, so pass full_page=true with any start_index.")
