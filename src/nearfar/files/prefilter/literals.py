"""The text that any match of a pattern must contain. When unsure, it asks for less."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from nearfar.files.patterns import Pattern, spellings
from nearfar.text.decoding import decode

GRAM_BYTES = 4
MAX_NESTING = 50

_FOLDED = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)).lower())
_ONLY_ASCII = bytes(range(128)).ljust(256)
_WORD_EDGE = re.compile(r"\\b(?![{*+?])")
_GROUP_OPENING = re.compile(r"\((?:\?P?<[A-Za-z_]\w*>|\?[imsUuR-]*:|(?!\?))")
_FLAGS = re.compile(r"\(\?[imsUuR-]+\)")
_REPEAT = re.compile(r"(?:[*?]|(\+)|\{([0-9]{1,9})(?:,[0-9]*)?\})\??")
_OPAQUE = re.compile(
    r"[.^$]|\\(?:[xuUpP]\{[^}]*\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[pP][A-Za-z]|[AzbBdDsSwWafnrtv<>])"
)
_LITERAL = re.compile(r"\\([ -/:-@\[-`{-~])|([^\\\[(){|*+?])")
# A class with another inside it, the POSIX ones aside, is left unparsed.
_CLASS = re.compile(
    r"\[\^?+\]?+(?:\\.|\[:\^?(?:alnum|alpha|blank|digit|lower|punct|space|upper|word|xdigit):\]|[^\\\[\]])*+\]"
)


class Edge(Enum):
    OF_WORD = "\\b"


class AllOf(NamedTuple):
    parts: "tuple[Requirement, ...]"


class AnyOf(NamedTuple):
    choices: "tuple[Requirement, ...]"


Requirement = bytes | AllOf | AnyOf
"""A condition on a file: folded text that it must hold, or a combination of conditions."""


def fold(text: str) -> bytes:
    """Fold a text, so that any two that ripgrep takes as equal when it ignores case give the same bytes.

    Punctuation and white space all become a space, so that a space also stands for the edge of a word.
    """
    return text.casefold().encode().translate(_FOLDED)


def fold_file(data: bytes) -> bytes:
    """Return text that holds the folded form of all that a search could match in the file."""
    if data.isascii():
        return b" %b " % data.translate(_FOLDED)
    folded = fold(decode(data))
    # Any other character may be the edge of a word too.
    return b" %b %b " % (folded, folded.translate(_ONLY_ASCII))


def _if_whole_gram(text: bytes) -> bytes | None:
    return text if len(text) >= GRAM_BYTES else None


def requirement_of(pattern: Pattern, usable: Callable[[bytes], bytes | None] = _if_whole_gram) -> Requirement | None:
    """Return what a matching file must hold, or None. `usable` gives a text as an index looks it up, if it can."""
    edges = [Edge.OF_WORD] * pattern.word
    if pattern.regex:
        choices = [_regex_requirement(text) for text in pattern.regexes()]
    else:
        texts = [spelling for text in pattern.texts for spelling in spellings(text)]
        choices = [_sequence([*edges, *(c if _is_dependable(c) else None for c in text), *edges]) for text in texts]
    return usable_part(_any_of(choices), usable)


def usable_part(requirement: Requirement | None, usable: Callable[[bytes], bytes | None]) -> Requirement | None:
    if isinstance(requirement, AnyOf):
        return _any_of([usable_part(choice, usable) for choice in requirement.choices])
    if isinstance(requirement, AllOf):
        parts = tuple(filter(None, (usable_part(part, usable) for part in requirement.parts)))
        return AllOf(parts) if parts else None
    return usable(requirement) if requirement else None


def _regex_requirement(regex: str) -> Requirement | None:
    parser = _RegexParser(regex)
    try:
        requirement = parser.alternatives(depth=0)
    except _UnknownSyntax:
        return None
    return requirement if parser.position == len(regex) else None


def _is_dependable(character: str) -> bool:
    """Whether `fold` treats a character as ripgrep does. A newer Unicode than Python's may give others a case."""
    if character in "\r\n":  # A line break matches LF and CRLF alike.
        return False
    if character.isascii() or "\u0386" <= character <= "\u045f":
        return True
    return character > "\xff" and unicodedata.category(character) == "Lo"


def _any_of(choices: list[Requirement | None]) -> Requirement | None:
    known = tuple(choice for choice in choices if choice is not None)
    return AnyOf(known) if len(known) == len(choices) else None


def _sequence(items: "Sequence[str | Edge | Requirement | None]") -> Requirement | None:
    """Require all items. Neighbouring characters join into one text, with a space for an edge beside a word."""
    parts: list[Requirement] = []
    run = ""
    # `fold_file` keeps other characters, or turns them into edges, but does not do both at one position.
    edge = " " * all(item.isascii() for item in items if isinstance(item, str))
    for item, following in pairwise([*items, None, None]):
        if isinstance(item, str):
            run += item
            continue
        run += edge * (item is Edge.OF_WORD and _is_word(run[-1:]))
        if run:
            parts.append(fold(run))
        run = edge * (item is Edge.OF_WORD and _is_word(following))
        if item is not None and item is not Edge.OF_WORD:
            parts.append(item)
    return AllOf(tuple(parts)) if parts else None


def _is_word(item: object) -> bool:
    return isinstance(item, str) and (item.isalnum() or item == "_")


class _UnknownSyntax(Exception):
    """Syntax that is wrong, or that this parser does not know, such as the `x` flag."""


class _RegexParser:
    """A parser for the syntax of Rust's regex crate."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.position = 0

    def alternatives(self, depth: int) -> Requirement | None:
        choices = [self._concatenation(depth)]
        while self._text.startswith("|", self.position):
            self.position += 1
            choices.append(self._concatenation(depth))
        return _any_of(choices)

    def _concatenation(self, depth: int) -> Requirement | None:
        items: list[str | Edge | Requirement | None] = []
        while self.position < len(self._text) and self._text[self.position] not in "|)":
            if self._take(_FLAGS):
                continue
            if self._take(_WORD_EDGE):
                items.append(Edge.OF_WORD)
                continue
            item, repeated = self._atom(depth), False
            while repeat := self._take(_REPEAT):
                repeated = True
                if not (repeat[1] or int(repeat[2] or 0)):
                    item = None
            # `ab+c` holds `ab` and `bc`, but need not hold `abc`.
            items += [item, None, item] if repeated and isinstance(item, str) else [item]
        return _sequence(items)

    def _atom(self, depth: int) -> "str | Requirement | None":
        if self._take(_OPAQUE) or self._take(_CLASS):
            return None
        if literal := self._take(_LITERAL):
            character = literal[1] or literal[2]
            return character if _is_dependable(character) else None
        if depth < MAX_NESTING and self._take(_GROUP_OPENING):
            inner = self.alternatives(depth + 1)
            if self._text.startswith(")", self.position):
                self.position += 1
                return inner
        raise _UnknownSyntax

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self._text, self.position):
            self.position = found.end()
        return found
