"""The record of a site: every page that is known of it, and the text and words of those that were read."""

import io
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

import numpy as np

from nearfar.documents.document import Document
from nearfar.documents.lookup.index import PassageIndex, WordIndex, checksum, join_indexes
from nearfar.documents.lookup.names import as_name, name_parts
from nearfar.documents.lookup.ranking import Mask
from nearfar.documents.sections import Sections
from nearfar.ranking.postings import Integers, Postings
from nearfar.sites.leads import Leads
from nearfar.sites.links import Link
from nearfar.sites.outcomes import ReadOutcome, State
from nearfar.sites.scope import other_editions, page_key, series_of

FORMAT = 4
"""Raise this whenever the same pages would give another record, so that stored ones are not used."""
MAX_ENTRIES = 50_000
MAX_INDEX_FILES = 200
MAX_PAGES_OF_A_SERIES = 10
MAX_BYTES = 70_000_000
MAX_TITLE_CHARS = 120
MAX_NAME_WORDS = 3
_ENTRY_BYTES = 500

_HISTORY = re.compile(
    r"release(?:s|log|[-_]?notes)\b|release[-_]\d|change[-_]?log|\bchanges\b|whats[-_]?new|\bnews\b", re.I
)
_FILE_ENDING = re.compile(r"\.\w+$")


class SiteEntry(NamedTuple):
    """A page, or an index file."""

    target: str
    title: str = ""
    """The page's title. Until the page is read, the label of the first link to it."""
    is_index_file: bool = False
    initial: str = ""
    """For one part of an alphabetical index: its letter."""
    state: State = "unread"
    cause: str = ""
    digest: str = ""
    series: str = ""


@dataclass(frozen=True, eq=False)
class SiteRecord:
    """All that is known of one site. Pages are numbered as in `entries`.

    A record never changes, so a query can use one while a crawl makes the next.
    """

    folder: str
    begun_at: float = field(default_factory=time.time)
    language: str = ""
    is_storable: bool = True
    entries: Sequence[SiteEntry] = ()
    labels: Leads = field(default_factory=Leads.empty)
    """The words of links, addresses and inventories."""
    texts: Leads = field(default_factory=Leads.empty)
    """The words of pages, from a published search index."""
    pointers: Integers = field(default_factory=lambda: np.zeros((0, 3), np.uint32))
    """For each link whose label could be a name, a row: the name's checksum, the page, and the fragment's checksum."""
    searched: Sequence[tuple[int, int]] = ()
    """The number of each page that is in `words`, and its count of passages."""
    packed: Sequence[bytes] = ()
    """The compressed document of each page in `searched`."""
    words: WordIndex = field(default_factory=lambda: PassageIndex(Sections(Document(""))).words)

    @cached_property
    def size_bytes(self) -> int:
        return (
            sum(array.nbytes for array in self._arrays())
            + sum(map(len, self.packed))
            + _ENTRY_BYTES * len(self.entries)
        )

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {page_key(entry.target): number for number, entry in enumerate(self.entries)}

    @cached_property
    def in_other_edition(self) -> Mask:
        mask = np.zeros(len(self.entries), bool)
        mask[list(other_editions([entry.target for entry in self.entries], self.folder, self.language))] = True
        return mask

    @cached_property
    def is_history(self) -> Mask:
        return np.array([bool(_HISTORY.search(entry.target, len(self.folder))) for entry in self.entries], bool)

    @cached_property
    def is_page(self) -> Mask:
        """Whether each entry is one of the pages that the site is taken to have."""
        pages = np.array([not entry.is_index_file and entry.state != "skipped" for entry in self.entries], bool)
        pages[self.in_other_edition] = False
        return pages

    def pages(self) -> list[SiteEntry]:
        return [self.entries[number] for number in np.flatnonzero(self.is_page).tolist()]

    def pointed_at(self, name: str) -> Counter[tuple[int, int]]:
        """How many links with this name as their label lead to each page and fragment."""
        rows = self.pointers[self.pointers[:, 0] == _name_keys(name)[0]]
        return Counter((page, fragment) for _, page, fragment in rows.tolist())

    def including(self, outcomes: Sequence[ReadOutcome]) -> "SiteRecord":
        update = _Update(self)
        for outcome in outcomes:
            update.add(outcome)
        return update.record()

    def to_stored(self) -> tuple[Any, bytes]:
        file = io.BytesIO()
        for array in self._arrays():
            np.save(file, array)
        file.writelines(self.packed)
        sizes = [len(each) for each in self.packed]
        return [self.folder, self.begun_at, self.language, self.entries, self.searched, sizes], file.getvalue()

    @classmethod
    def from_stored(cls, header: Any, body: bytes) -> Self:
        folder, begun_at, language, entries, searched, sizes = header
        file = io.BytesIO(body)

        def arrays(count: int) -> list[Any]:
            return [np.load(file) for _ in range(count)]

        labels, texts = (Leads(Postings(*arrays(3)), *arrays(len(Leads._fields) - 1)) for _ in range(2))
        words = WordIndex(Postings(*arrays(3)), Postings(*arrays(3)), *arrays(len(WordIndex._fields) - 2))
        [pointers] = arrays(1)
        packed = [body[start:end] for start, end in pairwise(accumulate(sizes, initial=file.tell()))]
        entries = list(map(SiteEntry._make, entries))
        return cls(folder, begun_at, language, True, entries, labels, texts, pointers, searched, packed, words)

    def _arrays(self) -> Iterator[Any]:
        for part in (*self.labels, *self.texts, *self.words, self.pointers):
            yield from part if isinstance(part, Postings) else [part]


@lru_cache(maxsize=4096)
def _name_keys(label: str) -> list[int]:
    """Hash a name's endings: `path.join` and `join` for `os.path.join()`. A query is looked up by the first."""
    parts = name_parts(as_name(label))[-2:]
    return [checksum(".".join(parts[start:])) for start in range(len(parts))]


class _Update:
    """Collects what outcomes add to a record."""

    def __init__(self, old: SiteRecord) -> None:
        self._old, self._entries, self._numbers = old, list(old.entries), dict(old.numbers)
        self._queries = Counter(entry.series for entry in old.entries)
        self._digests = {entry.digest for entry in old.entries}
        self._index_files = sum(entry.is_index_file for entry in old.entries)
        self._labels: list[tuple[int, str]] = []
        self._texts: list[tuple[int, str]] = []
        self._pointers: list[tuple[int, int, int]] = []
        self._searched: list[tuple[int, bytes, WordIndex]] = []
        self._language, self._is_storable = old.language, old.is_storable

    def add(self, outcome: ReadOutcome) -> None:
        number = self._numbers.get(page_key(outcome.target))
        number = (
            self._append(SiteEntry(outcome.target, is_index_file=outcome.is_index_file)) if number is None else number
        )
        if outcome.asked and (asked := self._numbers.get(page_key(outcome.asked), number)) != number:
            self._entries[asked] = self._entries[asked]._replace(state="skipped")
        if (entry := self._entries[number]).state == "read":
            return
        state = "missing" if entry.state == outcome.state == "failed" else outcome.state
        if outcome.digest and outcome.digest in self._digests:
            self._entries[number] = entry._replace(state="skipped")
            return
        title = outcome.title[:MAX_TITLE_CHARS] or entry.title
        self._entries[number] = entry._replace(
            target=outcome.target, title=title, state=state, cause=outcome.cause, digest=outcome.digest
        )
        self._digests.add(outcome.digest)
        self._language = self._language or outcome.language
        self._is_storable &= outcome.is_storable
        self._labels += [(number, title)] if outcome.title else []
        if outcome.words and len(outcome.words.lengths):
            self._searched.append((number, outcome.packed, outcome.words))
        for file in outcome.index_files:
            if page_key(file.reference) not in self._numbers and self._index_files < MAX_INDEX_FILES:
                self._index_files += 1
                self._append(SiteEntry(file.reference, is_index_file=True, initial=file.label))
        for link in outcome.links:
            self._add_link(link, number)

    def record(self) -> SiteRecord:
        old, indexes = self._old, [words for *_, words in self._searched]
        new = replace(
            old,
            language=self._language,
            is_storable=self._is_storable,
            entries=self._entries,
            labels=old.labels.including(self._labels),
            texts=old.texts.including(self._texts),
            pointers=np.concatenate([old.pointers, np.array(self._pointers, np.uint32).reshape(-1, 3)]),
            searched=[*old.searched, *((number, len(words.lengths)) for number, _, words in self._searched)],
            packed=[*old.packed, *(packed for _, packed, _ in self._searched)],
            words=join_indexes([old.words, *indexes]) if indexes else old.words,
        )
        # A crawl makes a record in every round. Most rounds add no address, so these results still hold.
        vars(new)["numbers"] = self._numbers
        if len(new.entries) == len(old.entries) and new.language == old.language:
            vars(new).update(
                {name: vars(old)[name] for name in ("in_other_edition", "is_history") if name in vars(old)}
            )
        return new

    def _add_link(self, link: Link, source: int) -> None:
        target, label, context, text, fragment = link
        series = series_of(target, self._entries[source].target)
        if (number := self._numbers.get(key := page_key(target))) is not None:
            if self._entries[number].state == "dropped" and not series:
                self._entries[number] = self._entries[number]._replace(state="unread")
        elif len(self._entries) >= MAX_ENTRIES:
            return
        else:
            self._queries[series] += 1
            state: State = "dropped" if series and self._queries[series] > MAX_PAGES_OF_A_SERIES else "unread"
            initial = label.lower() * (len(label) == 1)
            number = self._append(
                SiteEntry(target, label[:MAX_TITLE_CHARS], False, initial, state, "", "", series), key
            )
            self._labels.append((number, _FILE_ENDING.sub("", unquote(target.removeprefix(self._old.folder)))))
        if number != source:
            self._labels += [(number, label)] if label else []
            self._labels += [(number, f"{label} {context}")] if context else []
            self._texts += [(number, f"{label} {text}")] if text else []
            if not text and 0 < len(label.split()) <= MAX_NAME_WORDS:
                self._pointers += [(name, number, checksum(fragment)) for name in _name_keys(label)]

    def _append(self, entry: SiteEntry, key: str = "") -> int:
        self._numbers[key or page_key(entry.target)] = len(self._entries)
        self._entries.append(entry)
        return len(self._entries) - 1
