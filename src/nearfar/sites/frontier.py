"""Which pages of a site to read next for a query, and when to read no more."""

import re
from functools import lru_cache

import numpy as np

from nearfar.documents.lookup.names import as_name, is_identifier, name_parts
from nearfar.ranking.bm25 import scale_to_best
from nearfar.ranking.query import parse_words
from nearfar.sites.record import MAX_ENTRIES, SiteRecord

# A page's promise is a weighted sum. `benchmarks/sites.py ablate` gives what each signal is worth.
WEIGHTS = {
    "labels": 1.0,  # How well the links to it match the query, beside the best page's.
    "texts": 1.0,  # How well its words in a published search index match, beside the best page's.
    "directory": 1.0,  # It is named as an index or a table of contents is.
}
TYPICAL_LABEL_WORDS = 8
TYPICAL_TEXT_WORDS = 1_500
INDEXED_SHARE = 0.7
"""A search index that has this share of the known pages is trusted to say where the query's words are."""
INDEXED_PAGES = 30
"""With a trusted search index, only this many of the most promising pages are read."""
RIVAL_SHARE = 0.8
"""Once a name's definition is found, only pages with this share of the best one's promise are still read."""

# The words in a title or a file's name that generators and authors give to their lists of pages.
_DIRECTORY = re.compile(
    r"\b(?:(?:book|gen|keyword_|doc)?index(?:-?all)?|contents|toc|site ?map|all(?:classes)?|annotated"
    r"|modules|directives|documentation|docs|reference)\b"
)
_MAX_DIRECTORY_WORDS = 3
_NOT_A_NAME = re.compile(r"(?:/index)?(?:\.\w+|/)?$")


class Frontier:
    """The promise of each entry of one record, for one query. With no query, the order is that of a survey."""

    def __init__(self, record: SiteRecord, query: str) -> None:
        self._record, count = record, len(record.entries)
        tokens = query.split()
        self._is_name = len(tokens) == 1
        words = parse_words(query, is_name=self._is_name) if query else []
        self.labels = scale_to_best(record.labels.match(words, count, TYPICAL_LABEL_WORDS) * record.is_page)
        self._texts = scale_to_best(record.texts.match(words, count, TYPICAL_TEXT_WORDS) * record.is_page)
        names = [as_name(token) for token in tokens if self._is_name or is_identifier(token)]
        parts = [part.lstrip("-") for name in names for part in (name, name_parts(name)[-1])]
        self._initials = {"", *(part[:1].lower() for part in parts)}
        is_indexed = len(np.unique(record.texts.pages)) >= INDEXED_SHARE * record.is_page.sum()
        self._is_indexed = is_indexed and bool(words or not query)  # An index of words has no `->>`.

    def index_files(self, unread: list[int]) -> list[int]:
        entries = self._record.entries
        return [each for each in unread if entries[each].is_index_file and entries[each].initial in self._initials]

    def pages(self, unread: list[int], *, is_defined: bool) -> list[int]:
        """Choose the unread pages that are worth reading, best first."""
        match, worth = WEIGHTS["labels"] * self.labels + WEIGHTS["texts"] * self._texts, self._record.is_page
        if self._is_name and is_defined:
            worth = worth & (match > 0) & (match >= RIVAL_SHARE * match.max())
        if self._is_indexed:
            worth = worth & (match > 0) & (match >= np.sort(match)[-INDEXED_PAGES:][0])
        unread = [each for each in unread if worth[each]]
        promise = match[unread]
        if not self._is_indexed:
            entries = (self._record.entries[each] for each in unread)
            is_directory = [not each.initial and _is_directory(each.title, each.target) for each in entries]
            promise = promise + WEIGHTS["directory"] * np.array(is_directory)
        return [unread[position] for position in np.argsort(-promise, kind="stable").tolist()]


@lru_cache(MAX_ENTRIES)  # Every round of a crawl asks about every unread page.
def _is_directory(title: str, target: str) -> bool:
    name = _NOT_A_NAME.sub("", target, count=1).rpartition("/")[2].lower()
    words = title.lower().split()
    return bool(
        _DIRECTORY.fullmatch(name) or (0 < len(words) <= _MAX_DIRECTORY_WORDS and _DIRECTORY.fullmatch(words[-1]))
    )
