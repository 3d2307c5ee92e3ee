"""A document's headings, with the fragment and size of each."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.documents.reader.fragments import MAX_NAME_CHARS, in_url
from nearfar.documents.reader.tables import table_title
from nearfar.documents.sections import TOP, Sections
from nearfar.ranking.words import split_words


class ContentsEntry(NamedTuple):
    title: str
    fragment: str | None
    start_index: int
    chars: int
    depth: int

    def line(self) -> str:
        where = f"start_index={self.start_index}" if self.fragment is None else f"#{self.fragment}"
        return f"{'  ' * self.depth}- {self.title} ({where}, {self.chars} chars)\n"


class Contents:
    def __init__(self, sections: Sections) -> None:
        self._sections = sections
        self._names: dict[int, list[str]] = defaultdict(list)
        for name, index in sections.fragments.items():
            # The id of a wrapper around several sections is no name for the first of them.
            is_wrapper = sections.document.anchor_stops.get(name, 0) > sections.stops.get(index, 0)
            if len(name) <= MAX_NAME_CHARS and not is_wrapper:
                self._names[index].append(name)
        blocks = sections.document.blocks
        # The "Examples" under every method of a reference page would bury the methods themselves.
        outer = [index for index in sections.headings if not blocks[index].depth]
        self._main = outer or sections.pages or [index for index in sorted(sections.stops) if not blocks[index].depth]

    def entries(self, start: int = 0) -> Iterator[ContentsEntry]:
        """List the headings from `start` on; failing those the pages of a PDF, or the terms."""
        blocks = self._sections.document.blocks
        listed = sorted([*self._main, *self._sections.tables])
        return self._describe([index for index in listed if blocks[index].start >= start], TOP)

    def within(self, start: int, end: int) -> Iterator[ContentsEntry]:
        """List the headings and terms of one part."""
        sections, blocks = self._sections, self._sections.document.blocks
        listed = [index for index in sorted([*sections.stops, *sections.tables]) if start <= blocks[index].start < end]
        return self._describe(listed, sections.parents[listed[0]] if listed else TOP)

    def brief(self, limit: int) -> str:
        """Return the outline's top levels, as far down as fits in `limit` characters."""
        lines: list[str] = []
        listed: list[int] = []
        parents, level = self._sections.parents, {TOP}
        while level := {index for index in self._main if parents[index] in level}:
            listed = sorted([*listed, *level])
            deeper: list[str] = []
            size = 0
            for entry in self._describe(listed, TOP):
                if (size := size + len(entry.line())) > limit:
                    return "".join(lines if len(lines) > 2 else [*deeper, "…\n"])
                deeper.append(entry.line())
            lines = deeper
        return "".join(lines)

    def fragment_of(self, section: int) -> tuple[str, int]:
        """Return the fragment of the nearest section around `section` that has one, and where that starts."""
        sections = self._sections
        for index in (section, *sections.ancestors(section)):
            if index != TOP and (name := self._best_name(index, sections.label(index))):
                return in_url(name), sections.document.blocks[index].start
        return "", 0

    def anchor_before(self, block: int, after: int) -> tuple[str, int] | None:
        """Return the last anchor up to `block` that lies past the offset `after`, and its offset."""
        blocks = self._sections.document.blocks
        index = max((each for each in self._names if each <= block and self._names[each]), default=TOP)
        return (
            (in_url(self._names[index][0]), blocks[index].start)
            if index != TOP and blocks[index].start > after
            else None
        )

    def _describe(self, listed: list[int], top: int) -> Iterator[ContentsEntry]:
        sections = self._sections
        for index in listed:
            start, end = sections.span(index)
            is_page = sections.document.blocks[index].kind == "page"
            title = table_title(sections.tables[index]) if index in sections.tables else sections.label(index)
            title = title.strip("- ") if is_page else title
            name = self._best_name(index, title)
            depth = sum(each > top for each in sections.ancestors(index))
            yield ContentsEntry(title, name and in_url(name), start, end - start, depth)

    def _best_name(self, index: int, title: str) -> str | None:
        """Choose a block's fragment: the page's own, as it works in a browser, and then the one most like the title."""
        words, own = set(split_words(title)), self._sections.document.anchors

        def merit(name: str) -> tuple[bool, int]:
            return name in own, -len(words.symmetric_difference(split_words(name)))

        return max(reversed(self._names[index]), key=merit, default=None)
