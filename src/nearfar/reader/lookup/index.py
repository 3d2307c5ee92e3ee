"""What is worked out once for a document, so that each query of it is quick."""

import re
from itertools import accumulate

import numpy as np

from nearfar.pages.sections import TOP, Sections
from nearfar.reader.lookup.passages import Passage, split_passages
from nearfar.reader.lookup.words import WordIndex

_NEGATABLE = re.compile(r"--\[no-\]([\w-]+)")


class PassageIndex:
    """Arrays have a value for each passage, or for each section, of which number 0 stands for the top."""

    def __init__(self, sections: Sections) -> None:
        text = sections.document.text
        self.passages = split_passages(sections)
        self.words = WordIndex(text_of(passage, text) for passage in self.passages)
        self.starts = np.array([passage.start for passage in self.passages], np.int64)
        self.sizes = np.array([passage.end - passage.start for passage in self.passages], np.int64)
        self.code_shares = np.array([_code_share(passage, sections) for passage in self.passages])
        self.checksums = np.array([hash(text[passage.start : passage.end]) for passage in self.passages], np.int64)

        self.section_blocks = [TOP, *sorted(sections.stops)]
        number = {block: index for index, block in enumerate(self.section_blocks)}
        self.section_of = np.array([number[passage.section] for passage in self.passages], np.intp)
        self.parent_of = np.array([0, *(number[sections.parents[block]] for block in self.section_blocks[1:])])
        self.section_lengths = np.bincount(self.section_of, self.words.lengths, len(number))
        self.label_words = WordIndex(["", *map(sections.label, self.section_blocks[1:])])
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
