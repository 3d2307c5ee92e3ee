"""Which parts of a file are comments and strings. The rest is code."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name
from typing import Literal, NamedTuple

from tree_sitter import Query, QueryCursor

from nearfar.languages.components import code_of, markup_comments
from nearfar.languages.grammars import KOTLIN, Grammar
from nearfar.languages.parsing import loaded, parse
from nearfar.languages.registry import language_of

Region = Literal["code", "comments", "strings"]

_REGIONS: tuple[Region, ...] = ("code", "comments", "strings")
_MARKS = {region: bytes([number]) for number, region in enumerate(_REGIONS)}
_RUN = re.compile(rb"\x00++|\x01++|\x02++")
_IN_MACRO = re.compile(rb"""("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)')|//.*|/\*(?s:.*?)(?:\*/|\Z)""")
_KOTLIN_NAME = re.compile(rb"(?<!\\)\$[A-Za-z_]\w*+")

_Span = tuple[int, int, Region]


class Regions(NamedTuple):
    starts: "array[int]"
    """The byte at which each run of one region starts."""
    kinds: bytes
    line_starts: "array[int]"

    def spans(self, length: int) -> Iterator[_Span]:
        """Yield the start, the end and the region of each run, in a file of so many bytes."""
        return zip(self.starts, [*self.starts[1:], length], (_REGIONS[each] for each in self.kinds), strict=False)

    def under(self, line: int, column: int, text: bytes) -> set[Region]:
        """Return the regions that text lies in, given its line and its byte in that line. White space is in none."""
        if line > len(self.line_starts):  # The file has changed.
            return set()
        start, found = self.line_starts[line - 1] + column, set[Region]()
        index, end = bisect_right(self.starts, start) - 1, start + max(len(text), 1)
        while 0 <= index < len(self.starts) and self.starts[index] < end:
            stop = self.starts[index + 1] if index + 1 < len(self.starts) else end
            if text[max(0, self.starts[index] - start) : stop - start].strip() or not text.strip():
                found.add(_REGIONS[self.kinds[index]])
            index += 1
        return found


def regions_of(path: str, text: str) -> Regions | None:
    """Divide a file into its regions. None if its language has no parser."""
    language, source = language_of(path, text), text.encode("utf-8", "replace")
    spans: Iterator[_Span]
    if language.lexer:
        found = resolve_name(f"nearfar.languages.{language.lexer}:comments_and_strings")(source)
        spans = ((start, end, "comments" if is_comment else "strings") for start, end, is_comment in found)
    elif language.grammar:
        spans = _parsed_spans(path, language.grammar, source)
    else:
        return None
    marks = bytearray(len(source))
    for start, end, region in spans:
        marks[start:end] = _MARKS[region] * (min(end, len(marks)) - start)
    starts = array("I", (run.start() for run in _RUN.finditer(marks)))
    line_starts = array("I", [0, *(each.end() for each in re.finditer(b"\n", source))])
    return Regions(starts, bytes(marks[each] for each in starts), line_starts)


def _parsed_spans(path: str, grammar: Grammar, source: bytes) -> Iterator[_Span]:
    """Yield spans from the outside in, so that an inner one can be laid over the one around it."""
    tree = parse(grammar, source, code_of(path, source) if grammar.is_component else None)
    if grammar.is_component:
        yield from ((*each, "comments") for each in markup_comments(source))
    captures = QueryCursor(_query(grammar)).captures(tree.root)
    spans = [(*node.byte_range, region) for region in _REGIONS for node in captures.get(region, ())]
    # C's grammar leaves the body of a `#define` as text, and Kotlin's the `$name` in a string.
    for body in captures.get("macro", ()):
        spans += (
            (*each.span(), "strings" if each[1] else "comments")
            for each in _IN_MACRO.finditer(source, *body.byte_range)
        )
    for string in captures.get("strings", ()) if grammar is KOTLIN else ():
        spans += ((*each.span(), "code") for each in _KOTLIN_NAME.finditer(source, *string.byte_range))
    yield from sorted(spans, key=lambda each: (each[0], -each[1]))


@cache
def _query(grammar: Grammar) -> Query:
    language = loaded(grammar.loader)
    numbers = (each for each in range(language.node_kind_count) if language.node_kind_is_named(each))
    known = {language.node_kind_for_id(each) or "" for each in numbers if language.node_kind_is_visible(each)}
    wanted = {
        "comments": [each for each in known if each.endswith("comment")],
        "strings": grammar.strings.split(),
        "code": grammar.interpolations.split(),
        "macro": ["preproc_arg"],
    }
    patterns = (f"({each}) @{name}" for name, types in wanted.items() for each in types if each in known)
    return Query(language, " ".join(patterns))
