"""What one toolkit's calls share. Each part is built once, on first use, and is handed the parts that it needs.

The imports are inside the properties, so that a command loads only the engines that it runs.
"""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from nearfar.files.roots import Root
from nearfar.places.places import Places
from nearfar.places.visit import Shared
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.limits import ByteBudget
from nearfar.settings import Settings

if TYPE_CHECKING:
    from nearfar.code.find.finder import Finder
    from nearfar.code.outlines import Outliner
    from nearfar.documents.reader.reader import Reader
    from nearfar.ranking.reranker import Reranker
    from nearfar.runtime.store import DiskStore
    from nearfar.runtime.trees import TreeStore
    from nearfar.runtime.workers import Workers
    from nearfar.sites.crawler import Crawler
    from nearfar.web.client import WebClient
    from nearfar.web.git_remotes import GitRemotes
    from nearfar.web.network import Network
    from nearfar.web.search import WebSearch

MAX_STORED_INDEX_BYTES = 500_000_000
_BUDGET_PATIENCE = 0.8
"""The share of a call's time that it may wait for memory. The rest is for the download, and for saying why not."""


class _Closable(Protocol):
    async def aclose(self) -> None: ...


Service = TypeVar("Service", bound=_Closable)


class Services:
    def __init__(
        self, roots: Sequence[Root], settings: Settings, denies_file: Callable[[Path], bool] = lambda _: True
    ) -> None:
        """`denies_file` tells which files the survey of packages must not read."""
        self._settings = settings
        self._closers = AsyncExitStack()
        self.cache = MemoryCache()
        self.body_budget = ByteBudget(patience_seconds=settings.timeout * _BUDGET_PATIENCE)
        self.places = self._closing(Places(Shared(roots, settings, self.cache, denies_file, self)))

    async def aclose(self) -> None:
        """End every connection, process and watch, in the reverse of the order in which they were built."""
        await self._closers.aclose()

    @cached_property
    def workers(self) -> "Workers":
        from nearfar.runtime.workers import Workers

        return self._closing(Workers(self._settings.timeout))

    @cached_property
    def store(self) -> "DiskStore":
        from nearfar.runtime.store import DiskStore

        settings = self._settings
        return DiskStore(settings.cache_folder, {"web": settings.max_cache_bytes, "code": MAX_STORED_INDEX_BYTES})

    @cached_property
    def trees(self) -> "TreeStore":
        from nearfar.runtime.trees import TreeStore

        return self._closing(TreeStore(self._settings.cache_folder / "trees", self._settings.max_clone_bytes))

    @cached_property
    def remotes(self) -> "GitRemotes":
        from nearfar.web.git_remotes import GitRemotes

        return GitRemotes(self._settings, self.cache, self.store, self.body_budget, lambda: self.network)

    @cached_property
    def network(self) -> "Network":
        from nearfar.web.network import Network

        return self._closing(Network(self._settings))

    @cached_property
    def finder(self) -> "Finder":
        from nearfar.code.find.finder import Finder

        return Finder(self.store)

    @cached_property
    def outliner(self) -> "Outliner":
        from nearfar.code.outlines import Outliner

        return Outliner(self.workers, self.cache)

    @cached_property
    def reader(self) -> "Reader":
        from nearfar.documents.reader.pdfs import PdfConverter
        from nearfar.documents.reader.reader import Reader

        pdfs = PdfConverter(self.workers, self.cache, self.store, self._settings.timeout)
        return Reader(self.workers, self.cache, pdfs)

    @cached_property
    def crawler(self) -> "Crawler":
        from nearfar.sites.crawler import Crawler

        return Crawler(self.web, self.workers, self.cache, self.store, self.body_budget)

    @cached_property
    def reranker(self) -> "Reranker | None":
        if not self._settings.reranker:
            return None
        from nearfar.ranking.reranker import Reranker

        return self._closing(Reranker(self._settings.reranker))

    @cached_property
    def web(self) -> "WebClient":
        from nearfar.web.client import WebClient

        # The network is passed unbuilt, because a page from the cache needs no HTTP library.
        return self._closing(WebClient(self._settings, self.cache, self.store, lambda: self.network))

    @cached_property
    def web_search(self) -> "WebSearch":
        from nearfar.web.search import WebSearch

        return WebSearch(self._settings, self.network)

    def _closing(self, service: Service) -> Service:
        self._closers.push_async_callback(service.aclose)
        return service
