"""A toolkit's converted pages: where conversion runs, and what is kept of it for the next call."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakValueDictionary

from nearfar.pages.blocks import rewrite
from nearfar.pages.conversion import Style, convert
from nearfar.pages.document import Document
from nearfar.pages.media import Kind
from nearfar.pages.sections import Sections
from nearfar.reader.views import View
from nearfar.runtime.workers import Workers
from nearfar.settings import Settings

if TYPE_CHECKING:
    from nearfar.reader.lookup.index import PassageIndex
    from nearfar.web.download import Download

MAX_QUICK_BYTES = 100_000
MAX_THREAD_BYTES = 1_000_000
MAX_THREAD_TAGS = 60_000
"""Within both of these, a conversion is too brief to be worth a process, or to need killing."""
MAX_KEPT_PAGES = 64
MAX_KEPT_CHARS = 25_000_000

_CHARS_PER_BLOCK = 100
"""Roughly what a block and its share of the index cost, in characters of text."""

Value = TypeVar("Value")
Key = tuple[object, ...]


@dataclass
class Page:
    sections: Sections
    index: "PassageIndex | None" = None
    indexing: asyncio.Lock = field(default_factory=asyncio.Lock)
    recent: dict[Hashable, tuple[Document, View]] = field(default_factory=dict)
    """The last few requests, with what each was shown."""

    @property
    def size(self) -> int:
        return len(self.sections.document.text) + _CHARS_PER_BLOCK * len(self.sections.document.blocks)


class PageLibrary:
    def __init__(self, settings: Settings) -> None:
        self._workers = Workers(settings.timeout)
        # Small pages don't queue behind large ones. More threads would only take turns from the event loop.
        self._quick_thread = ThreadPoolExecutor(1, thread_name_prefix="nearfar-pages")
        self._slow_thread = ThreadPoolExecutor(1, thread_name_prefix="nearfar-pages")
        self._pages: OrderedDict[Key, Page] = OrderedDict()
        self._converting: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()

    async def page(self, download: "Download", kind: Kind, redact: Callable[[str], str], style: Style) -> Page:
        """The download as a document, with its secrets taken out before anything can cut one in two."""
        url = str(download.url._replace(userinfo="", fragment=""))
        body, style = download.body, style if kind in ("html", "markdown") else Style()
        key = (download.digest, download.content_type, url, style)
        async with self._converting.setdefault(key, asyncio.Lock()):
            if key not in self._pages:
                arguments = (body, kind, download.content_type, url, style)
                if kind == "pdf" or len(body) > MAX_THREAD_BYTES or body.count(b"<") > MAX_THREAD_TAGS:
                    sections = await self._workers.run(_sections, *arguments)
                else:
                    sections = await self._in_thread(len(body), _sections, *arguments)
                self._keep(key, Page(await self._in_thread(len(sections.document.text), _redacted, sections, redact)))
            self._pages.move_to_end(key)
            return self._pages[key]

    async def index(self, page: Page) -> "PassageIndex":
        async with page.indexing:
            if page.index is None and page.size > MAX_THREAD_BYTES:
                page.index = await self._workers.run(_index, page.sections)
            elif page.index is None:
                page.index = await self._in_thread(page.size, _index, page.sections)
            return page.index

    async def study(self, page: Page, function: Callable[[], Value]) -> Value:
        """Call a function whose time grows with the page, without holding up other calls."""
        return await asyncio.to_thread(function) if page.size > MAX_THREAD_BYTES else function()

    async def aclose(self) -> None:
        for thread in (self._quick_thread, self._slow_thread):
            thread.shutdown(wait=False, cancel_futures=True)
        self._pages.clear()
        await self._workers.aclose()

    async def _in_thread(self, size: int, function: Callable[..., Value], *arguments: object) -> Value:
        thread = self._quick_thread if size <= MAX_QUICK_BYTES else self._slow_thread
        return await asyncio.get_running_loop().run_in_executor(thread, function, *arguments)

    def _keep(self, key: Key, page: Page) -> None:
        room = MAX_KEPT_CHARS - page.size
        while self._pages and (
            len(self._pages) >= MAX_KEPT_PAGES or sum(each.size for each in self._pages.values()) > room
        ):
            self._pages.popitem(last=False)
        self._pages[key] = page


def _sections(body: bytes, kind: Kind, content_type: str | None, url: str, style: Style) -> Sections:
    return Sections(convert(body, kind, content_type, url, style))


def _redacted(sections: Sections, redact: Callable[[str], str]) -> Sections:
    document = rewrite(sections.document, redact)
    return sections if document is sections.document else Sections(document)


def _index(sections: Sections) -> "PassageIndex":
    from nearfar.reader.lookup.index import PassageIndex

    return PassageIndex(sections)
