"""The record of one definition, and how definitions nest."""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

MAX_SIGNATURE_CHARS = 240
MAX_HEADER_CHARS = 2_000
"""The length limit of a function's or a type's signature. It is higher than a value's, whose end is only data."""
MAX_QUALIFIERS = 32
"""The most enclosing names that qualify a name, so that absurd nesting costs no more than real code."""

# These are compiled on first use, since a search imports this module and needs none of them.
_QUALIFIER_SEPARATOR = r"::|->|[.:#\\/]"
_TYPE_ARGUMENTS = r"<[^<>]*+>|(?<=\w)\[[^\[\]]*+\]"  # `<T>` or `[T]`
_OPERATOR = r"\boperator\b\W|(?:^|(?<=\w[.#]))[-+*/%<>=!&|^\[]\W*+$"  # `operator ==`, or the `<=>` of `Version#<=>`
_COMPANION = "Companion"  # Kotlin's code names a companion's members after the class.
_UNWRITTEN = ("", "self", "this", "prototype", _COMPANION)


class DefinitionKind(IntEnum):
    """What is defined, from the strongest claim on the name to the weakest."""

    TYPE = 0
    FUNCTION = 1
    VALUE = 2
    DECLARATION = 3
    """A prototype, a namespace or an extension: the thing itself is elsewhere."""
    FIELD = 4
    """A value inside a type. It can be read by name, but an outline leaves it out."""
    TEST = 5
    """A call such as `it("adds", ...)`, named by its title."""
    EXPORT = 6
    """A name that a statement such as `export { a } from "./a"` passes on."""


class Definition(NamedTuple):
    names: tuple[str, ...]
    """The qualified name, outermost part first."""
    kind: DefinitionKind
    signature: str
    start: tuple[int, int]
    """The line (from 1) and column of its first decorator or doc comment, or else of the definition itself."""
    end: tuple[int, int]
    name_line: int
    is_guess: bool = False
    """Whether its extent was judged by indentation, not by a parser."""
    depth: int = 0
    is_inline: bool = False
    """Whether it is a key that shares its lines with others. `start` and `end` are then exactly those of its value."""

    @property
    def name(self) -> str:
        return ".".join(self.names)

    @property
    def start_line(self) -> int:
        return self.start[0]

    @property
    def end_line(self) -> int:
        return self.end[0]


def name_parts(name: str) -> tuple[str, ...]:
    """Split `a::B<T>::c`, `a.B.c` or `(*B).c` into its parts. An operator's name stays whole, less its spaces."""
    name, operator = name[:MAX_SIGNATURE_CHARS], ""
    if found := re.search(_OPERATOR, name):
        name, operator = name[: found.start()], "".join(name[found.start() :].split())
    while (plain := re.sub(_TYPE_ARGUMENTS, "", name)) != name:
        name = plain
    parts = [part.strip("()*&'\"` \t\r\n") for part in re.split(_QUALIFIER_SEPARATOR, name.partition("<")[0])]
    return tuple(part for part in (*parts, operator) if part not in _UNWRITTEN) or (name,)


def signature_of(header: str, most_chars: int = MAX_SIGNATURE_CHARS) -> str:
    """Put the text before a definition's body on one line, cut to `most_chars`."""
    line = " ".join(header.split()).replace("( ", "(").replace(", )", ")").replace(" )", ")").rstrip(" {:;=")
    return line if len(line) <= most_chars else line[: most_chars - 1] + "…"


def nest(
    definitions: Iterable[Definition], *, inner_functions: bool = True, properties: bool = False
) -> list[Definition]:
    """Return the definitions in file order, each qualified by those around it. A function's variables are dropped.

    In a language without `inner_functions`, what looks like one is a loop macro, `for_each(item) {`, and is dropped.
    Without `properties`, a type's values become fields.
    """
    nested: list[Definition] = []
    around: list[Definition] = []
    for each in sorted(definitions, key=lambda each: (each.start, -each.end[0], -each.end[1])):
        # Two names that one statement defines have the same extent, and neither is inside the other.
        while around and (around[-1].end <= each.start or (around[-1].start, around[-1].end) == (each.start, each.end)):
            around.pop()
        if around:
            outer = around[-1]
            is_macro_loop = (
                each.kind is DefinitionKind.FUNCTION and not inner_functions and each.start[1] > outer.start[1]
            )
            is_local = each.kind > DefinitionKind.FUNCTION and each.kind is not DefinitionKind.TEST
            if outer.kind is DefinitionKind.FUNCTION and (is_local or is_macro_loop):
                continue
            is_field = each.kind is DefinitionKind.VALUE and outer.kind is DefinitionKind.TYPE and not properties
            kind = DefinitionKind.FIELD if is_field else each.kind
            owners = outer.names[-MAX_QUALIFIERS : -1 if outer.names[-1] == _COMPANION else None]
            each = each._replace(names=owners + each.names, kind=kind, depth=outer.depth + 1)
        nested.append(each)
        around.append(each)
    return nested
