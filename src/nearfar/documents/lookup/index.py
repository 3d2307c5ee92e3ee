"""A document's index, built once so that each query is quick."""

import re
import zlib
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from nearfar.documents.lookup.passages import Passage, split_passages
from nearfar.documents.sections import TOP, Sections
from nearfar.ranking.postings import Floats, Integers, Postings, index_lines, join_postings

MAX_WORDS = 4_000_000
MAX_DISTINCT_WORDS = 300_000

# The `](https://example.com/)` of a Markdown link.
_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")
# The `[label]` before it.
_LINK_LABEL = re.compile(r"\[[^\[\]]*+\](?=\()")
# `--[no-]verify`, which documents both `--verify` and `--no-verify`.
_NEGATABLE = re.compile(r"--\[no-\]([\w-]+)")


class WordIndex(NamedTuple):
    """The data for ranking by words. It holds no text, so the indexes of many documents can be joined and stored."""

    by_passage: Postings
    by_label: Postings
    """The words of each section's heading or term."""
    # For each passage:
    lengths: Integers
    code_shares: Floats
    link_shares: Floats
    checksums: Integers
    section_of: Integers
    # For each section:
    parent_of: Integers
    section_lengths: Floats


class PassageMap:
    """The positions of a document's passages and sections. Section 0 is the text under no heading."""

    def __init__(self, sections: Sections) -> None:
        self.passages = split_passages(sections)
        self.starts = np.array([passage.start for passage in self.passages], np.int64)
        self.ends = np.array([passage.end for passage in self.passages], np.int64)
        self.section_blocks = [TOP, *sorted(sections.stops)]
        titles = ["", *(_NEGATABLE.sub(r"--\1, --no-\1", sections.title(each)) for each in self.section_blocks[1:])]
        self.titles = "\n".join(titles) + "\n"
        """The titles of the sections, one on each line."""
        self.title_starts = [0, *accumulate(len(title) + 1 for title in titles)]

    def passage_at(self, offset: int) -> int:
        return max(int(self.starts.searchsorted(offset, side="right")) - 1, 0)


class PassageIndex(PassageMap):
    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        text, passages, blocks = sections.document.text, self.passages, self.section_blocks
        lines = (_one_line(text_of(passage, text)) for passage in passages)
        by_passage, lengths = index_lines(lines, MAX_WORDS, MAX_DISTINCT_WORDS)
        self.indexed = len(lengths)
        """The number of passages that were within the limits on words."""
        lengths = np.pad(lengths, (0, len(passages) - self.indexed))
        number = {block: index for index, block in enumerate(blocks)}
        section_of = np.array([number[passage.section] for passage in passages], np.int32)
        self.words = WordIndex(
            by_passage,
            index_lines(["", *(_one_line(sections.label(each)) for each in blocks[1:])])[0],
            lengths,
            np.array([_code_share(passage, sections) for passage in passages]),
            np.array([_link_share(text[passage.start : passage.end]) for passage in passages]),
            np.array([checksum(text[passage.start : passage.end]) for passage in passages], np.uint32),
            section_of,
            np.array([0, *(number[sections.parents[block]] for block in blocks[1:])], np.int32),
            np.bincount(section_of, lengths, len(blocks)).astype(float),
        )


def join_indexes(parts: Sequence[WordIndex]) -> WordIndex:
    """Join the indexes of several documents, numbering their passages and sections consecutively."""
    first_passages = [0, *accumulate(len(part.lengths) for part in parts[:-1])]
    first_sections = [0, *accumulate(len(part.parent_of) for part in parts[:-1])]
    return WordIndex(
        join_postings([part.by_passage for part in parts], first_passages),
        join_postings([part.by_label for part in parts], first_sections),
        np.concatenate([part.lengths for part in parts]),
        np.concatenate([part.code_shares for part in parts]),
        np.concatenate([part.link_shares for part in parts]),
        np.concatenate([part.checksums for part in parts]),
        np.concatenate([part.section_of + first for part, first in zip(parts, first_sections, strict=True)]),
        np.concatenate([part.parent_of + first for part, first in zip(parts, first_sections, strict=True)]),
        np.concatenate([part.section_lengths for part in parts]),
    )


def checksum(text: str) -> int:
    """Return a checksum of `text` that, unlike `hash`, is the same in every process."""
    return zlib.crc32(text.encode("utf-8", "replace"))


def without_link_targets(markdown: str) -> str:
    return _LINK_TARGET.sub("]", markdown)


def text_of(passage: Passage, text: str) -> str:
    """Return a passage's text, under its table's header if it is rows."""
    header = text[slice(*passage.header)] if passage.header else ""
    return header + text[passage.start : passage.end]


def _code_share(passage: Passage, sections: Sections) -> float:
    blocks = sections.document.blocks[passage.block : sections.block_at(passage.end - 1) + 1]
    code = sum(min(each.end, passage.end) - max(each.start, passage.start) for each in blocks if each.kind == "code")
    return code / max(passage.end - passage.start, 1)


def _link_share(markdown: str) -> float:
    """Return the share of the visible text that is the labels of links."""
    if "](" not in markdown:
        return 0
    return sum(map(len, _LINK_LABEL.findall(markdown))) / len(without_link_targets(markdown))


def _one_line(markdown: str) -> str:
    return without_link_targets(markdown).replace("\n", " ")
