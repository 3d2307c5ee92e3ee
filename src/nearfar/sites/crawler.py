"""Crawling a site for one call: in rounds, each of which reads the pages that look best after the one before."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from nearfar.documents.document import ConversionOptions
from nearfar.errors import Refused, ToolError, WorkerFailed
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.limits import ByteBudget, Lease
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import in_thread
from nearfar.runtime.workers import Workers
from nearfar.sites.cache import SiteCache
from nearfar.sites.frontier import Frontier
from nearfar.sites.indexes import IndexFile, files_to_try
from nearfar.sites.links import Link
from nearfar.sites.outcomes import ReadOutcome, State, read_index, read_page
from nearfar.sites.record import FORMAT, MAX_BYTES, SiteEntry, SiteRecord
from nearfar.sites.scope import folder_of, page_key, resolve, with_edition
from nearfar.sites.search import SiteSearch, search_site
from nearfar.sites.signposts import follow_signposts
from nearfar.text.urls import Url, is_loopback, is_private, parse_url
from nearfar.web.client import WebClient
from nearfar.web.hop import Download
from nearfar.web.visits import MAX_REQUESTS, Disallowed, LeftOrigin, RobotsUnreadable, Visit, VisitEnded, WouldAct

CRAWL_SHARE = 0.7
"""The share of a call's time for crawling. The rest is for ranking, reranking and storing."""
FIRST_ROUND_PAGES = 8
ROUND_PAGES = 20
ROUND_SECONDS = 2
"""A round waits no longer for a slow page, which then joins a later one."""
PAGES_AT_ONCE = 6
"""The most pages that are downloaded or converted at one time."""
HEAVY_BYTES = 4_000_000
"""Once a call has converted this much, which takes seconds, it stops as soon as its best passages have settled."""
SETTLED_PASSAGES = 3
SETTLED_COVERAGE = 0.6
RECHECK_REQUESTS = 10
"""The requests that a crawl on loopback saves, to ask again for the pages that its reply quotes."""


class SiteRequest(NamedTuple):
    url: Url
    query: str
    """The question, or empty to survey the site."""
    options: ConversionOptions
    fresh: bool
    reads_more: bool
    gate: Gate
    redact: Redactor
    progress: Callable[[float, float | None, str], None]


class CrawledSite(NamedTuple):
    home: Url
    record: SiteRecord
    search: SiteSearch | None
    ending: str
    """Why pages that were worth reading were left unread, if any were."""
    was_known: bool
    was_full: bool
    """Whether the earlier record had reached its limit, and was dropped."""
    has_changed: Callable[[Iterable[int]], Awaitable[bool]]
    """Whether the site is on this machine, and one of these searched pages is no longer as the record has it."""


class HomeFailed(Exception):
    """The first page answered with an HTTP error, or forwards to one that could not be fetched."""

    def __init__(self, download: Download) -> None:
        self.download = download


class Crawler:
    def __init__(
        self, web: WebClient, workers: Workers, memory: MemoryCache, disk: DiskStore, budget: ByteBudget
    ) -> None:
        self.web, self.workers, self.memory, self.budget = web, workers, memory, budget
        self._cache = SiteCache(memory, disk)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def crawl(self, request: SiteRequest) -> CrawledSite:
        """Read what the request needs of the site around a URL that the gate has admitted."""
        gate = request.gate
        kept_seconds = gate.seconds_left * (1 - CRAWL_SHARE)
        visit = Visit(self.memory, lambda: gate.seconds_left - kept_seconds)
        # The first page is always fetched, if only from the cache, so that the gate judges where the site is.
        with Lease(self.budget) as lease:
            fetch = partial(self.web.fetch, gate=gate, lease=lease, fresh=request.fresh, visit=visit)
            first = await fetch(request.url)
            if not 200 <= first.status_code < 300:
                raise HomeFailed(first)
            home, signpost, failure = await follow_signposts(first, ("forward", "docsify"), fetch, gate, self.workers)
        if failure:
            raise HomeFailed(first)
        gate.stop_asking()
        is_docsify = bool(signpost and signpost.base.startswith(f"{home.url.origin}/"))
        folder = parse_url(signpost.base).target if signpost and is_docsify else _site_folder(request.url, home)
        visit.origin = home.url.origin
        visit.folder = folder
        private = sorted(filter(is_private, home.addresses))
        identity = (FORMAT, self.web.key_of(home.url._replace(target=folder)), private, request.options)
        key = hashlib.sha256(repr(identity).encode()).hexdigest()

        # Calls about one site take turns, so that no page is read twice. One that waits too long uses what there is.
        lock, has_turn = self._locks.setdefault(key, asyncio.Lock()), False
        with suppress(TimeoutError):
            async with asyncio.timeout(visit.seconds_left()):
                has_turn = await lock.acquire()
        try:
            known = None if request.fresh else await self._cache.get(key)
            was_full = bool(known and known.size_bytes > MAX_BYTES)
            if has_turn and (was_full or not known):
                known = None
                self._cache.discard(key)
            crawl = _Crawl(self, request, visit, home, known or SiteRecord(folder), is_docsify)
            search = await crawl.run()
            if crawl.outcomes and has_turn:
                await self._cache.put(key, crawl.record, crawl.outcomes)
            return CrawledSite(home.url, crawl.record, search, crawl.ending, bool(known), was_full, crawl.has_changed)
        finally:
            if has_turn:
                lock.release()


class _Crawl:
    def __init__(
        self, crawler: Crawler, request: SiteRequest, visit: Visit, home: Download, record: SiteRecord, is_docsify: bool
    ):
        self.record, self._is_docsify = record, is_docsify
        self.outcomes: list[ReadOutcome] = []
        self.ending = ""
        self._crawler, self._request, self._visit, self._home = crawler, request, visit, home
        self._tried: set[str] = set()
        self._knew_home = False
        self._converted_bytes = 0
        self._under_way: set[asyncio.Task[ReadOutcome | None]] = set()
        self._slots = asyncio.Semaphore(PAGES_AT_ONCE)
        self._rechecks = not request.fresh and any(map(is_loopback, (home.url.host, *home.addresses)))
        if self._rechecks and (record.entries or home.age_seconds is not None):
            visit.requests_left -= min(RECHECK_REQUESTS, visit.requests_left)

    async def run(self) -> SiteSearch | None:
        await self._add_home()
        size, earlier_pages = FIRST_ROUND_PAGES, len(self.record.searched)
        try:
            while True:
                search, wanted = await self._plan()
                if not (wanted or self._under_way) or not self._request.reads_more:
                    return search
                if search and self._converted_bytes >= HEAVY_BYTES and self._has_settled(search, earlier_pages):
                    return search
                self.ending = self.ending or self._limit_reached()
                if self.ending and (not self._under_way or self._visit.seconds_left() <= 0):
                    return search
                room = 0 if self.ending else min(size, self._visit.requests_left) - len(self._under_way)
                known, earlier_pages = len(self.record.entries), len(self.record.searched)
                await self._read_round(wanted := wanted[: max(room, 0)])
                if any(not each.is_index_file for each in wanted):
                    size = min(2 * size, ROUND_PAGES)
                    if not search and len(self.record.entries) == known:
                        return None  # A survey is over once its pages bring no news of others.
        finally:
            for task in self._under_way:
                task.cancel()
            await asyncio.gather(*self._under_way, return_exceptions=True)

    async def has_changed(self, positions: Iterable[int]) -> bool:
        record, home = self.record, self._home
        if not self._rechecks:
            return False
        # The first page may have come from the cache.
        just_read = self._tried | ({home.url.target} if home.age_seconds is None and not self._knew_home else set())
        self._visit.requests_left = MAX_REQUESTS

        async def has_changed(position: int) -> bool:
            entry = record.entries[record.searched[position][0]]
            outcome = None if entry.target in just_read else await self._read(entry)
            return outcome is not None and outcome.packed != record.packed[position]

        return any(await asyncio.gather(*map(has_changed, positions)))

    async def _add_home(self) -> None:
        home, record = self._home, self.record
        number = record.numbers.get(page_key(home.url.target))
        self._knew_home = number is not None and record.entries[number].state in ("read", "skipped")
        if self._knew_home:
            return
        try:
            outcome = await self._convert(home)
        except WorkerFailed as error:
            raise ToolError(f"Cannot read {self._request.url._replace(userinfo='')}: {error}.") from None
        if not record.entries:
            named = filter(None, (resolve(home.url, sitemap) for sitemap in self._visit.sitemaps))
            guessed = files_to_try(record.folder, knows_generator=bool(outcome.index_files))
            outcome = outcome._replace(index_files=[*outcome.index_files, *map(Link, (*guessed, *named))])
            menus = [Link(f"{record.folder}_sidebar.md", "contents")] * self._is_docsify
            outcome = outcome._replace(links=[*outcome.links, *menus])
        await self._add([outcome])

    async def _plan(self) -> tuple[SiteSearch | None, list[SiteEntry]]:
        """Search the pages read so far, and choose the entries to read next."""
        record, query = self.record, self._request.query
        frontier = await in_thread(Frontier, record, query)
        search = await search_site(record, self._visit.origin, query, frontier, self._crawler.memory) if query else None
        is_defined = search is not None and search.is_defined

        def choose() -> list[SiteEntry]:
            unread = [
                number
                for number, entry in enumerate(record.entries)
                if entry.state in ("unread", "failed") and entry.target not in self._tried
            ]
            unread = [number for number in unread if not record.in_other_edition[number]]
            numbers = frontier.index_files(unread) or frontier.pages(unread, is_defined=is_defined)
            return [record.entries[number] for number in numbers[:ROUND_PAGES]]

        return search, await in_thread(choose)

    def _has_settled(self, search: SiteSearch, earlier_pages: int) -> bool:
        """Tell whether a passage holds most of the query, and the last round's pages had none to match the best."""
        best = search.pages.page_of[search.ranking.passages[:SETTLED_PASSAGES]]
        has_read_more = len(self.record.searched) > earlier_pages
        return has_read_more and search.ranking.coverage >= SETTLED_COVERAGE and bool((best < earlier_pages).all())

    def _limit_reached(self) -> str:
        if self._visit.seconds_left() <= 0:
            return "The call's time ran out."
        if self.record.size_bytes > MAX_BYTES:
            return f"What is kept of one site is limited to {MAX_BYTES // 10**6} MB."
        return "" if self._visit.requests_left else f"A call makes at most {MAX_REQUESTS} requests."

    async def _read_round(self, entries: Iterable[SiteEntry]) -> None:
        for entry in entries:
            self._tried.add(entry.target)
            self._under_way.add(asyncio.create_task(self._read(entry)))
        seconds_left = self._visit.seconds_left
        done, _ = await asyncio.wait(self._under_way, timeout=min(ROUND_SECONDS, seconds_left()))
        if not done:
            done, _ = await asyncio.wait(self._under_way, timeout=seconds_left(), return_when=asyncio.FIRST_COMPLETED)
        self._under_way -= done
        outcomes = [outcome for task in done if (outcome := task.result())]
        if any(outcome.state == "disallowed" for outcome in outcomes):
            outcomes += await in_thread(self._all_disallowed)
        await self._add(sorted(outcomes, key=lambda outcome: outcome.target))

    def _all_disallowed(self) -> list[ReadOutcome]:
        """Mark all unread pages that robots.txt bars at once, so that thousands do not take a round for every few."""
        unread = (entry for entry in self.record.entries if entry.state == "unread" and entry.target not in self._tried)
        barred = (entry for entry in unread if not self._visit.robots_allow(self._visit.origin + entry.target))
        return [self._without_content(entry, "disallowed") for entry in barred]

    def _without_content(self, entry: SiteEntry, state: State, cause: str = "") -> ReadOutcome:
        # Even the addresses of a site behind a login are private.
        return ReadOutcome(
            entry.target, state, cause, is_index_file=entry.is_index_file, is_storable=self._home.is_storable
        )

    async def _add(self, outcomes: list[ReadOutcome]) -> None:
        self.outcomes += outcomes
        self.record = await in_thread(self.record.including, outcomes)
        pages = await in_thread(self.record.pages)
        self._request.progress(sum(page.state == "read" for page in pages), len(pages), "Reading pages")

    async def _read(self, entry: SiteEntry) -> ReadOutcome | None:
        """Download and examine one entry. Return None if the crawl ended before its turn."""
        url, gate = self._home.url._replace(target=entry.target, fragment=""), self._request.gate
        try:
            async with self._slots:
                with Lease(self._crawler.budget) as lease:
                    download = await self._crawler.web.fetch(url, gate, lease, fresh=True, visit=self._visit)
                    return await self._examine(entry, download)
        except VisitEnded as ended:
            self.ending = self.ending or str(ended)
            return None
        except RobotsUnreadable:
            self.ending = self.ending or "robots.txt could not be read, so nothing more was."
            return None
        except Disallowed:
            return self._without_content(entry, "disallowed")
        except LeftOrigin:
            return self._without_content(entry, "missing", "redirects elsewhere")
        except WouldAct:
            return self._without_content(entry, "missing", "redirects to an action")
        except WorkerFailed:
            return self._without_content(entry, "failed", "could not be converted")
        except ToolError as error:
            return self._without_content(entry, "failed", "refused" if isinstance(error, Refused) else "no answer")

    async def _examine(self, entry: SiteEntry, download: Download) -> ReadOutcome:
        if not 200 <= (status := download.status_code) < 300:
            may_pass = status >= 500 or status in (408, 429)
            return self._without_content(entry, "failed" if may_pass else "missing", f"HTTP {status}")
        if entry.is_index_file:
            paths = [each.target for each in self.record.entries if not each.is_index_file][1:]
            ending = "/" if 2 * sum(path.endswith("/") for path in paths) > len(paths) else ".html"
            file = IndexFile(entry.target, self.record.folder, ending, download.body)
            outcome = await self._crawler.workers.run(read_index, file, download.url, input_bytes=len(file.body))
            return outcome._replace(is_index_file=True, is_storable=download.is_storable)
        if not download.url.target.startswith(self.record.folder):
            return self._without_content(entry, "missing", "redirects elsewhere")
        if download.notices:
            return self._without_content(entry, "failed", "cut short")
        return (await self._convert(download))._replace(asked=entry.target)

    async def _convert(self, download: Download) -> ReadOutcome:
        url, request = download.url._replace(userinfo="", fragment=""), self._request
        self._converted_bytes += len(download.body)
        arguments = (download.body, download.content_type, url, self.record.folder, request.options, request.redact)
        outcome = await self._crawler.workers.run(
            read_page, *arguments, self._is_docsify, input_bytes=len(download.body)
        )
        return outcome._replace(is_storable=download.is_storable, digest=download.digest)


def _site_folder(asked: Url, home: Download) -> str:
    """Return the folder of the first page; or the page itself, where `/docs` links to pages under `/docs/`.

    If the address that was asked for leads deeper, the site is still all of it, in the edition that it leads to.
    """
    path, above = home.url.target.partition("?")[0], asked.target.partition("?")[0]
    above = folder_of(above) if "." in above.rpartition("/")[2] else f"{above.rstrip('/')}/"
    if path != above and path.startswith(above) and asked.target != home.url.target:
        return with_edition(above, path)
    is_folder = not path.endswith("/") and any(
        f"{start}{path}/".encode() in home.body for start in ('"', home.url.origin)
    )
    return f"{path}/" if is_folder else folder_of(path)
