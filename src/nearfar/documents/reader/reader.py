"""Reading bytes as a document: convert them once, and show the part that a call asks for."""

import re
import struct
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from nearfar.documents.conversion import convert
from nearfar.documents.document import ConversionOptions, Document, ReaderInput, Resource
from nearfar.documents.formats import BINARY, HTML, IMAGE, OFFICE, PDF, TEXT, Format
from nearfar.documents.images import fit_image, render_page
from nearfar.documents.media import format_of, known_media_type, media_type
from nearfar.documents.reader.fragments import MAX_NAME_CHARS, Part, find_part, names_a_position, page_number
from nearfar.documents.reader.pdfs import PdfConverter
from nearfar.documents.reader.views import (
    POOR_COVERAGE,
    PageView,
    outline_view,
    page_view,
    query_view,
    rows_view,
    section_view,
    unknown_fragment_view,
)
from nearfar.documents.sections import Sections, size_of
from nearfar.errors import ToolError, WorkerFailed
from nearfar.permissions.redaction import Redactor
from nearfar.ranking.reranker import RERANKED, Reranked
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread
from nearfar.runtime.workers import Workers
from nearfar.text.signatures import dimensions, signed_type, with_dimensions

if TYPE_CHECKING:
    from nearfar.documents.lookup.index import PassageIndex
    from nearfar.documents.lookup.ranking import Ranking
    from nearfar.documents.specs.views import KeysAnswer, KeysRequest

LARGE_DOCUMENT_BYTES = 1_500_000
"""The size above which work on a document leaves the event loop, as it would hold up other calls."""
LARGE_WORKBOOK_BYTES = 1_000_000

_MAY_NAME_CELLS = re.compile(r".*!.*|[\w$:.]++(?:, ?[\w$:.]++)*+")


Value = TypeVar("Value")
Rerank = Callable[[str, list[int], list[str]], Awaitable[Reranked]]
"""A reranking function, which takes a query, the ranked passages, and the texts of the first of them."""


class ViewRequest(NamedTuple):
    start: int
    limit: int
    passages_limit: int
    """The limit where the view is the passages that match a query or a name."""
    fragment: str = ""
    query: str | None = None
    outline: bool = False
    fragment_is_asked_for: bool = True
    """Whether the caller, not a redirect, gave the fragment. Only then is an unknown one looked up or quoted."""
    max_bytes: int = 0
    """A further limit on the content, as UTF-8. 0 is none."""
    guide: bool = True
    """Whether to say how else the document could be read. An error page needs no such advice."""
    max_image_bytes: int = 0
    """The most bytes for an image, or 0 if the caller has no use for one."""
    counts_lines: bool = False
    """Whether `start` and `limit` count lines, as they do for `narrowed` when `read` asks."""


class Reading(NamedTuple):
    document: Document
    view: PageView

    @classmethod
    def empty(cls, *notes: str) -> "Reading":
        return cls(Document(""), PageView("", notes=notes))


class Reader:
    def __init__(self, workers: Workers, cache: MemoryCache, pdfs: PdfConverter) -> None:
        self._workers = workers
        self._cache = cache
        self._pdfs = pdfs

    async def warm_up(self) -> None:
        """Start loading the converter. Call this before waiting for a download, so that the two overlap."""
        await self._workers.warm_up("nearfar.documents.webpage")

    async def narrowed(
        self, resource: Resource, options: ConversionOptions, request: ViewRequest, redact: Redactor
    ) -> ConversionOptions:
        """Return `options` with the pages or cells that this call covers. Pass them to each later step of the call."""
        if options.only_page or options.last_page or options.only_start or options.cells:
            return options
        if (form := _format(resource)) is not PDF:
            return await self._narrowed_workbook(resource, options, request, redact) if form is OFFICE else options
        is_search = bool(request.query or request.outline)
        number = 0 if is_search else page_number(request.fragment)
        try:
            return await self._pdfs.choose_pages(
                resource, number, redact, needs_all=is_search or bool(request.fragment)
            )
        except WorkerFailed as error:
            raise ToolError(f"conversion failed: {error}. Look for another copy.") from None

    async def _narrowed_workbook(
        self, resource: Resource, options: ConversionOptions, request: ViewRequest, redact: Redactor
    ) -> ConversionOptions:
        """Narrow to the cells that a fragment names, or to the start of a large workbook if the page lies there."""
        whole, is_search = self._document(resource, options, redact), request.query or request.outline
        is_known = self._cache.get(Sections, whole.key) is not None
        if request.fragment and not is_search and _MAY_NAME_CELLS.fullmatch(request.fragment):
            narrow = options._replace(cells=request.fragment)
        elif is_search or request.fragment or len(resource.body) < LARGE_WORKBOOK_BYTES or is_known:
            return options
        else:
            narrow = options._replace(only_start=True)
        try:
            sections = await (part := self._document(resource, narrow, redact)).sections()
        except WorkerFailed as error:
            raise ToolError(f"conversion failed: {error}. Look for another copy.") from None
        document = sections.document
        if narrow.cells:
            return narrow if document.text or document.notices else options
        if not document.is_start:
            self._cache.discard(Sections, part.key)
            self._cache.put(whole.key, sections, size_of(sections))
            return options
        size = document.text.count("\n") if request.counts_lines else len(document.text)
        return narrow if request.start + request.limit < size else options

    async def sections(self, resource: Resource, options: ConversionOptions, redact: Redactor) -> Sections:
        """Return the whole document of a resource that is not binary. Raises ToolError, as `read` does."""
        options = await self.narrowed(resource, options, ViewRequest(0, 0, 0, outline=True), redact)
        try:
            return await self._document(resource, options, redact).sections()
        except WorkerFailed as error:
            raise ToolError(f"conversion failed: {error}.") from None

    async def picture(self, resource: Resource, max_bytes: int, page: int = 0) -> PageView:
        """Return an image file, or a page of a PDF, as an image. The notes say what it is, and what was done to it."""
        body, size = resource.body, max(len(resource.body), resource.declared_bytes or 0)
        if page:
            view = PageView("", notes=[] if max_bytes else [f"Page {page} is an image, and none is shown here."])
        else:
            media, (width, height) = signed_type(body), dimensions(body) or (None, None)
            facts = {"media_type": media, "width": width, "height": height, "size_bytes": size}
            note = f"This is an image ({with_dimensions(media, body)}, {size:,} bytes)."
            view = PageView("", notes=[note], data={"image": facts})
        if not max_bytes:
            return view
        job = partial(render_page, number=page) if page else fit_image
        try:
            image, remarks = await self._workers.run(job, body, max_bytes, input_bytes=len(body))
        except (ToolError, WorkerFailed) as error:
            return view._replace(notes=[*view.notes, f"It cannot be shown as an image: {error}."])
        facts = {"media_type": image.media_type, "width": image.width, "height": image.height}
        data = view.data or {"image": {**facts, "size_bytes": len(image.data)}}
        return PageView("", notes=[*view.notes, *remarks], data=data, image=image)

    async def indexed(
        self, resource: Resource, options: ConversionOptions, redact: Redactor
    ) -> "tuple[Sections, PassageIndex]":
        """Return the whole document with its index, to be searched with others. Raises ToolError, as `read` does."""
        document = self._document(resource, options, redact)
        if document.format in (BINARY, IMAGE):
            raise ToolError("it is a binary file.")
        try:
            return await document.sections(), await document.index()
        except WorkerFailed as error:
            raise ToolError(f"conversion failed: {error}.") from None

    async def read(
        self,
        resource: Resource,
        options: ConversionOptions,
        request: ViewRequest,
        redact: Redactor,
        rerank: Rerank | None = None,
    ) -> Reading:
        """Return the requested view. A ToolError's message is a clause to put after the document's name."""
        options = await self.narrowed(resource, options, request, redact)
        request = request._replace(fragment="") if options.cells else request
        document, view = await self._read(resource, options, request, redact, rerank)
        while request.max_bytes and request.limit > 1 and (size := len(view.content.encode())) > request.max_bytes:
            limit = max(1, min(len(view.content), request.limit) * request.max_bytes // size - 1)
            request = request._replace(limit=limit, passages_limit=min(limit, request.passages_limit))
            document, view = await self._read(resource, options, request, redact, rerank)
        if (page := page_number(request.fragment)) in document.scanned_pages and not (request.query or request.outline):
            scan = await self.picture(resource, request.max_image_bytes, page)
            view = view._replace(notes=[*view.notes, *scan.notes], data={**view.data, **scan.data}, image=scan.image)
        # A view that found nothing still has the keys that its caller will look for.
        unfilled: dict[str, Any] = (
            {"outline": []} if request.outline else {"passages": [], "total": 0} if request.query else {}
        )
        return Reading(document, view._replace(data={**unfilled, **view.data}))

    def _document(self, resource: Resource, options: ConversionOptions, redact: Redactor) -> "_CachedDocument":
        return _CachedDocument(self._workers, self._cache, self._pdfs, resource, options, redact)

    async def _read(
        self,
        resource: Resource,
        options: ConversionOptions,
        request: ViewRequest,
        redact: Redactor,
        rerank: Rerank | None,
    ) -> Reading:
        document = self._document(resource, options, redact)
        if document.format is IMAGE:
            return Reading(Document(""), await self.picture(resource, request.max_image_bytes))
        if document.format is BINARY:
            media = known_media_type(resource.body, resource.content_type) or "unknown type"
            size = max(len(resource.body), resource.declared_bytes or 0)
            what = f"{with_dimensions(media, resource.body)}, {size} bytes"
            return Reading.empty(f"This is a binary file ({what}), which cannot be shown as text.")
        key = (document.key, request, bool(rerank))
        # Only the view is kept, since a Reading would keep its document in memory after the cache had dropped that.
        if known := self._cache.get(_RecentView, key):
            shown = document.full_page() if known.is_of_full_page else document
            return Reading((await shown.sections()).document, known.view)
        try:
            chooser = _ViewChooser(document, request, rerank)
            view = await chooser.view()
        except WorkerFailed as error:
            advice = "Try raw=true" if document.format is HTML and not options.raw else "Look for another copy"
            raise ToolError(f"conversion failed: {error}. {advice}.") from None
        if chooser.is_final:
            self._cache.put(key, _RecentView(view, chooser.document is not document), 2 * len(view.content))
        return Reading((await chooser.document.sections()).document, view)


class _RecentView(NamedTuple):
    view: PageView
    is_of_full_page: bool


class _CachedDocument:
    """One resource under one set of options. Its sections and index are made on first use, and cached."""

    def __init__(
        self,
        workers: Workers,
        cache: MemoryCache,
        pdfs: PdfConverter,
        resource: Resource,
        options: ConversionOptions,
        redact: Redactor,
    ) -> None:
        self._workers, self._cache, self._pdfs = workers, cache, pdfs
        self._resource, self._redact = resource, redact
        self.format = _format(resource)
        self.has_lines = self.format.has_own_lines or options.raw
        """Whether the text is a file's own, so that a fragment can name its lines."""
        self._options = ConversionOptions() if self.format is TEXT else options
        self.key: Hashable = (resource.digest, resource.content_type, resource.url, self._options, redact.fingerprint)
        self._sections: Sections | None = None

    def full_page(self) -> "_CachedDocument":
        options = self._options._replace(full_page=True)
        return _CachedDocument(self._workers, self._cache, self._pdfs, self._resource, options, self._redact)

    async def sections(self) -> Sections:
        self._sections = self._sections or await self._cache.get_or_make(Sections, self.key, self._convert)
        return self._sections

    async def index(self) -> "PassageIndex":
        from nearfar.documents.lookup.index import PassageIndex

        async def build() -> tuple[PassageIndex, int]:
            size = size_of(sections := await self.sections())
            if size > LARGE_DOCUMENT_BYTES:
                return await self._workers.run(PassageIndex, sections, input_bytes=size), size
            return await in_thread(PassageIndex, sections), size

        return await self._cache.get_or_make(PassageIndex, self.key, build)

    async def data_suffix(self) -> str:
        """Return `.json`, `.yaml` or `.toml` if the text is one of keys and values."""
        if self.format is not TEXT:
            return ""
        from nearfar.documents.specs.values import data_suffix

        body, _, content_type, url, *_ = self._resource
        return data_suffix((await self.sections()).document.text, media_type(body, content_type), url.partition("?")[0])

    async def by_keys(self, suffix: str, request: "KeysRequest") -> "KeysAnswer":
        from nearfar.documents.specs.views import answer_by_keys

        text = (await self.sections()).document.text
        return await self._workers.run(answer_by_keys, text, suffix, request, input_bytes=len(text))

    async def compute(self, function: Callable[[Sections], Value]) -> Value:
        """Call a function whose time grows with the document, without holding up other calls."""
        sections = await self.sections()
        return await in_thread(function, sections) if size_of(sections) > LARGE_DOCUMENT_BYTES else function(sections)

    async def _convert(self) -> tuple[Sections, int]:
        body, _, content_type, url, *_ = self._resource
        if self.format is PDF:
            sections = await self._pdfs.convert(self._resource, self._options, self._redact)
        else:
            source = ReaderInput(body, content_type, url, self._options, self._redact)
            sections = await self._workers.run(convert, source, self.format.name, input_bytes=len(body))
        return sections, size_of(sections)


class _ViewChooser:
    """A chooser of the view that a request asks for. It looks outside the main content if that lacks the match."""

    def __init__(self, document: _CachedDocument, request: ViewRequest, rerank: Rerank | None) -> None:
        self.document = document
        self.is_final = True
        """Whether the view may be cached. Not if the reranker failed, since it may work the next time."""
        self._request, self._rerank = request, rerank
        self._notes: list[str] = []

    async def view(self) -> PageView:
        start, limit, _, name, query, *_ = self._request
        document = (await self.document.sections()).document
        if not self._request.guide:
            return await self.document.compute(partial(page_view, start=start, limit=limit, guide=False))
        if not document.text and not (document.omitted_chars and (query or name)):
            is_explained = document.notices or document.needs_scripts or document.omitted_chars
            return PageView("", notes=[] if is_explained else ["The page is empty: it has no text."])
        view = await self._choose()
        return view._replace(notes=[*self._notes, *view.notes])

    async def _choose(self) -> PageView:
        name = self._request.fragment
        keyed = await self._by_keys()
        if keyed and keyed.view:
            return keyed.view
        part = (keyed and keyed.part) or (await self._locate(name) if name else None)
        view = await self._show(part)
        return view._replace(before="\n".join(filter(None, (keyed.suggestions, view.before)))) if keyed else view

    async def _by_keys(self) -> "KeysAnswer | None":
        """Answer by the structure of JSON or YAML. For other text, and for a plain page of it, return None."""
        start, limit, brief_limit, name, query, outline, *_ = self._request
        if not (suffix := await self.document.data_suffix()) or names_a_position(name):
            return None
        name = name.removeprefix("#") if name != "/" else ""
        if not (name or query or outline):
            is_long = not start and len((await self.document.sections()).document.text) > limit
            self._notes += [
                "outline=true lists its keys or operations, and a #/json/pointer gives one value."
            ] * is_long
            return None
        from nearfar.documents.specs.views import KeysRequest

        return await self.document.by_keys(suffix, KeysRequest(name, query or "", outline, start, limit, brief_limit))

    async def _show(self, part: Part | None) -> PageView:
        start, limit, _, name, query, outline, is_asked_for, *_ = self._request
        is_unknown = is_asked_for and not part and name.lower() not in ("", "top")
        if is_unknown and (query or outline):
            self._notes.append("The #fragment was not found, so the whole page was used.")
        if (document := (await self.document.sections()).document).is_log and (outline or (query and not start)):
            from nearfar.documents.logs.views import log_view

            self._notes += ["query was ignored, since outline was given."] * bool(query and outline)
            self._notes += ["The whole log was used, not only the #fragment."] * bool(part)
            room = limit if outline else self._request.passages_limit
            return await in_thread(log_view, document.text, "" if outline else query or "", room)
        if query and not start and not outline:
            return await self._search(query, part)
        if query:
            self._notes.append(f"query was ignored, since {'outline' if outline else 'start_index'} was given.")
        if outline:
            show = partial(outline_view, part=part, start=start, limit=limit)
        elif part and (not start or part.start <= start < part.end):
            show = partial(section_view, part=part, start=start, limit=limit)
        elif is_unknown and not start:
            return await self._look_up_fragment(name)
        else:
            show = partial(page_view, start=start, limit=limit)
        return await self.document.compute(show)

    async def _look_up_fragment(self, name: str) -> PageView:
        """Search for an unknown fragment as a name: a model guesses `#fs.rm` where the page has `#fsrmpath-options`."""
        found = None if names_a_position(name) else await self._search(name[:MAX_NAME_CHARS], None)
        passages = found if found and found.content else None
        show = partial(unknown_fragment_view, name=name, passages=passages, limit=self._request.passages_limit)
        return await self.document.compute(show)

    async def _locate(self, name: str) -> Part | None:
        find = partial(find_part, name=name, has_lines=self.document.has_lines)
        part = await self.document.compute(find)
        if not part and name.lower() != "top" and (full := await self._full_page()):
            part = await full.compute(find)
            if part:
                self._switch_to(full)
        return part

    async def _search(self, query: str, part: Part | None) -> PageView:
        if (sections := await self.document.sections()).tables:
            return await in_thread(rows_view, sections, query, part, self._request.passages_limit)
        ranking = await _rank(query, self.document, part)
        if ranking.absent and self.document.format is TEXT and not query.isascii():
            ranking = await self._rank_as_json_spells_it(query, part) or ranking
        if part and ranking.passages:
            self._notes.append("Only the #fragment's section was searched.")
        elif part:
            self._notes.append("Nothing matched in the #fragment's section, so the whole page was searched.")
            ranking = await _rank(query, self.document)
        elif ranking.absent and ranking.coverage <= POOR_COVERAGE and (full := await self._full_page()):
            wider = await _rank(query, full)
            if wider.coverage > ranking.coverage and len(wider.absent) < len(ranking.absent):
                self._switch_to(full)
                ranking = wider
        index, limit = await self.document.index(), self._request.passages_limit
        if self._rerank and ranking.passages and not ranking.is_by_name:
            from nearfar.documents.lookup.excerpts import with_trail

            texts = [with_trail(index.passages[number], sections) for number in ranking.passages[:RERANKED]]
            passages, notice = await self._rerank(query, ranking.passages, texts)
            ranking, self.is_final = ranking._replace(passages=passages), not notice
            self._notes += [notice] if notice else []
        return await self.document.compute(partial(query_view, index=index, ranking=ranking, query=query, limit=limit))

    async def _rank_as_json_spells_it(self, query: str, part: Part | None) -> "Ranking | None":
        r"""Rank with the query in JSON's escapes, as `Malm\u00f6` for Malmö, if the text has those in either case."""
        text = (await self.document.sections()).document.text
        for digits in ("04x", "04X"):
            units = (unit for (unit,) in struct.iter_unpack(">H", query.encode("utf-16-be", "surrogatepass")))
            words = "".join(chr(unit) if unit < 128 else f"\\u{unit:{digits}}" for unit in units).split()
            if any("\\u" in word and word in text for word in words):
                return await _rank(" ".join(words), self.document, part)
        return None

    async def _full_page(self) -> _CachedDocument | None:
        """Return the page with nothing left out, or None if nothing was."""
        return self.document.full_page() if (await self.document.sections()).document.omitted_chars else None

    def _switch_to(self, full: _CachedDocument) -> None:
        self.document = full
        self._notes.append("The match is outside the main content, so pass full_page=true with any start_index.")


def _format(resource: Resource) -> Format:
    return format_of(resource.body, resource.content_type, resource.url.partition("?")[0])


async def _rank(query: str, document: _CachedDocument, within: Part | None = None) -> "Ranking":
    from nearfar.documents.lookup.ranking import PassageRanker

    index = await document.index()
    inside = (index.ends > within.start) & (index.starts < within.end) if within else None
    return await document.compute(lambda sections: PassageRanker.of_document(query, index, sections).rank(inside))
