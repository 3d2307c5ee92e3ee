"""What is worked out once for a document, so that each query of it is quick."""

import re
from itertools import accumulate

import numpy as np

from nearfar.pages.sections import TOP, Sections
from nearfar.ranking.postings import index_lines
from nearfar.reader.lookup.passages import Passage, split_passages

MAX_WORDS = 4_000_000
MAX_DISTINCT_WORDS = 300_000

# The `](https://example.com/)` of a Markdown link.
_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")
# `--[no-]verify`, which documents both `--verify` and `--no-verify`.
_NEGATABLE = re.compile(r"--\[no-\]([\w-]+)")


class PassageIndex:
    """Arrays have a value for each passage, or for each section. Section 0 is the text under no heading."""

    def __init__(self, sections: Sections) -> None:
        text = sections.document.text
        self.passages = split_passages(sections)
        lines = (_one_line(text_of(passage, text)) for passage in self.passages)
        self.by_passage, lengths = index_lines(lines, MAX_WORDS, MAX_DISTINCT_WORDS)
        self.indexed = len(lengths)
        """How many of the passages were within the limits on words."""
        self.lengths = np.pad(lengths, (0, len(self.passages) - self.indexed))
        self.starts = np.array([passage.start for passage in self.passages], np.int64)
        self.ends = np.array([passage.end for passage in self.passages], np.int64)
        self.code_shares = np.array([_code_share(passage, sections) for passage in self.passages])
        self.checksums = np.array([hash(text[passage.start : passage.end]) for passage in self.passages], np.int64)

        self.section_blocks = [TOP, *sorted(sections.stops)]
        number = {block: index for index, block in enumerate(self.section_blocks)}
        self.section_of = np.array([number[passage.section] for passage in self.passages], np.intp)
        self.parent_of = np.array([0, *(number[sections.parents[block]] for block in self.section_blocks[1:])])
        self.section_lengths = np.bincount(self.section_of, self.lengths, len(number))
        self.by_label, _ = index_lines(["", *(_one_line(sections.label(each)) for each in self.section_blocks[1:])])
        titles = ["", *(_NEGATABLE.sub(r"--\1, --no-\1", sections.title(each)) for each in self.section_blocks[1:])]
        self.titles = "\n".join(titles) + "\n"
        """A line for each section."""
        self.title_starts = [0, *accumulate(len(title) + 1 for title in titles)]

    def passage_at(self, offset: int) -> int:
        return max(int(self.starts.searchsorted(offset, side="right")) - 1, 0)


def text_of(passage: Passage, text: str) -> str:
    """A passage's text, under its table's header if it is rows."""
    header = text[slice(*passage.header)] if passage.header else ""
    return header + text[passage.start : passage.end]


def _code_share(passage: Passage, sections: Sections) -> float:
    blocks = sections.document.blocks[passage.block : sections.block_at(passage.end - 1) + 1]
    code = sum(min(each.end, passage.end) - max(each.start, passage.start) for each in blocks if each.kind == "code")
    return code / max(passage.end - passage.start, 1)


def _one_line(markdown: str) -> str:
    return _LINK_TARGET.sub("]", markdown).replace("\n", " ")
