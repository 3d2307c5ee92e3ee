"""Probes: patterns that match the bytes of every file whose decoded and redacted text a search could match."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from nearfar.files.patterns import Pattern, escaped, spellings
from nearfar.files.prefilter.literals import AllOf, Requirement, requirement_of
from nearfar.permissions.secret_shapes import MARK
from nearfar.text.decoding import LEGACY_ENCODINGS

MAX_ENCODED_CHARS = 6
"""The most characters of a literal that a probe uses. More would find hardly fewer files, and be slower to match."""


def probe_for(pattern: Pattern) -> Pattern | None:
    """Return a probe that is quick to match. None if the pattern has no text to go by."""
    if not pattern.may_match_mark:
        lines = [max(re.split(r"\r?\n", text), key=len) for text in pattern.texts]
        pieces = (_telling_piece(spelling) for line in lines for spelling in spellings(line))
        regexes = chain.from_iterable(_in_every_encoding(piece, pattern.case_sensitive) for piece in pieces)
        return Pattern(tuple(dict.fromkeys(regexes)), regex=True, case_sensitive=True) if all(lines) else None
    requirement = requirement_of(pattern, _longest_word)
    return Pattern(tuple(word.decode() for word in dict.fromkeys(_words_of(requirement)))) if requirement else None


def words_in_every_match(pattern: Pattern) -> Sequence[str]:
    """Return ASCII texts, of which a matching line holds one even before it is redacted. Empty if there are none."""
    if pattern.spans_lines:
        return ()
    if pattern.is_plain:
        return pattern.texts
    return probe.texts if pattern.may_match_mark and (probe := probe_for(pattern)) else ()


def _telling_piece(text: str) -> str:
    first = next((position for position, character in enumerate(text) if not character.isascii()), 0)
    return text[max(0, min(first, len(text) - MAX_ENCODED_CHARS)) :][:MAX_ENCODED_CHARS]


def _in_every_encoding(text: str, case_sensitive: bool) -> list[str]:
    """Return a regex for each encoding that can spell the text."""
    regexes = [f"(?{'' if case_sensitive else 'i'}:{escaped(text)})"]
    for codec in () if text.isascii() else LEGACY_ENCODINGS:
        cases = ({each} if case_sensitive else {each, each.lower(), each.upper()} for each in text)
        if all(forms := [_encoded(each, codec) for each in cases]):
            regexes.append("(?-u:" + "".join(f"(?:{'|'.join(each)})" for each in forms) + ")")
    return regexes


def _encoded(characters: set[str], codec: str) -> list[str]:
    forms = []
    for character in sorted(characters):
        with suppress(UnicodeEncodeError):
            forms.append("".join(f"\\x{byte:02x}" for byte in character.encode(codec)))
    return forms


def _longest_word(text: bytes) -> bytes | None:
    words = (word for word in re.findall(rb"\w{3,}", text) if word not in MARK.lower().encode())
    return max(words, key=len, default=None)


def _words_of(requirement: Requirement) -> list[bytes]:
    """Return ASCII words, of which any match holds one."""
    if isinstance(requirement, AllOf):
        return max(map(_words_of, requirement.parts), key=lambda words: min(map(len, words)))
    return [requirement] if isinstance(requirement, bytes) else [*chain(*map(_words_of, requirement.choices))]
