"""Leads: short texts, each of which tells of one page, such as the label of a link to it. They guide a crawl."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearfar.documents.lookup.index import checksum
from nearfar.documents.lookup.ranking import K1
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, Integers, Postings, count_forms, index_lines, join_postings
from nearfar.ranking.query import QueryWord

MAX_LEADS = 400_000
TOGETHER = 0.6
"""The share of a page's score that its best single lead gives. The rest is for the words in any of its leads."""


class Leads(NamedTuple):
    postings: Postings
    # For each lead:
    pages: Integers
    lengths: Integers
    identities: Integers
    """The lead's page and a checksum of its text, so that a menu that is on every page is kept only once."""

    @classmethod
    def empty(cls) -> Self:
        none = np.zeros(0, np.int32)
        return cls(index_lines([])[0], none, none, none.astype(np.int64))

    def including(self, leads: Sequence[tuple[int, str]]) -> "Leads":
        """Return a copy with the new ones of `leads` added. Each is the number of a page, and one line of text."""
        identities = np.array([page << 32 | checksum(text) for page, text in leads], np.int64)
        positions = np.unique(identities, return_index=True)[1]
        positions = np.sort(positions[~np.isin(identities[positions], self.identities)])[: MAX_LEADS - len(self.pages)]
        if not len(positions):
            return self
        postings, lengths = index_lines(
            ["\n".join(leads[position][1].replace("\n", " ") for position in positions.tolist())]
        )
        return Leads(
            join_postings([self.postings, postings], [0, len(self.pages)]),
            np.append(self.pages, identities[positions] >> 32).astype(np.int32),
            np.append(self.lengths, lengths),
            np.append(self.identities, identities[positions]),
        )

    def match(self, words: Sequence[QueryWord], page_count: int, typical_length: float) -> Floats:
        """For each page, how well its leads match the words, from 0 to below 1."""
        in_one, in_any, total = np.zeros(len(self.pages)), np.zeros(page_count), 0.0
        for word in words:
            counts = count_forms([word.forms], self.postings, len(self.pages))[0]
            found = np.flatnonzero(counts)
            scores = bm25.saturate_relative(counts[found], np.maximum(self.lengths[found] / typical_length, 0.25), K1)
            best, surest = np.zeros(page_count), np.zeros(page_count)
            np.maximum.at(best, self.pages[found], scores)
            np.maximum.at(surest, self.pages[found], np.minimum(counts[found], 1))
            weight = float(bm25.idf(np.array(surest.sum()), page_count)) if len(found) else 0
            in_one[found] += weight * scores
            in_any += weight * best
            total += weight
        best_lead = np.zeros(page_count)
        np.maximum.at(best_lead, self.pages, in_one)
        return (TOGETHER * best_lead + (1 - TOGETHER) * in_any) / max(total, 1e-9)
