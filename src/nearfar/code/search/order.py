"""The order of search hits: definitions, other source, then tests, documentation and generated files."""

import itertools
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.code.search.hits import FileHits, by_interest
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import FileKind
from nearfar.languages.recognition import defining_hits
from nearfar.places.place import Place
from nearfar.text import lazy_regex

MAX_HITS_FOR_MEMBERS = 2_000
"""The most hits among which fields are sought. Among more, such lines are mostly locals, and slow to find."""

_LONG_LINE = lazy_regex(rb"\[Omitted long (?:matching line|line with \d+ matches)\]")


class RawHit(NamedTuple):
    path: str
    line: int
    text: bytes | None
    """The line's text, or None for a line too long to have been kept."""
    end_line: int
    place: Place


class _Claim(NamedTuple):
    """How a file defines a wanted name. Claims rank by these fields, in this order."""

    is_other_case: bool
    is_declaration: bool
    file: int
    """The file's number in the list of files."""


def ranked_page(files: list[FileHits], names: frozenset[str], offset: int, limit: int) -> list[RawHit]:
    """Return a page of ranked hits, definitions of `names` first. `files` are sorted by path, which breaks ties."""
    offset = min(offset, sys.maxsize - limit)
    return list(itertools.islice(_ranked(files, names), offset, offset + limit))


def likely_definers(files: list[FileHits], name: str, symbol: str) -> list[FileHits]:
    """Sort the files from the likeliest to define `name`. Among definers, those whose path `symbol` mentions lead."""
    claims = sorted(_claims(files, frozenset([name]), members=False), key=lambda each: (files[each.file].kind, each))
    defining = [files[claim.file] for claim in claims]
    owners = set(re.findall(r"\w+", symbol.lower())) - {name.lower()}
    defining.sort(key=lambda file: owners.isdisjoint(re.findall(r"\w+", file.path.lower())))
    return list({file.name: file for file in (*defining, *sorted(files, key=by_interest))}.values())


def _ranked(files: list[FileHits], names: frozenset[str]) -> Iterator[RawHit]:
    hit_count = sum(file.hit_count for file in files)
    claims = _claims(files, names, members=False) if names and hit_count > 1 else {}
    defined_in = {files[claim.file].kind for claim in claims if not claim.is_declaration}
    # One line cannot tell a field from a local variable, so such lines lead only if no other defines the name.
    if names and 1 < hit_count <= MAX_HITS_FOR_MEMBERS and all(claim.is_other_case for claim in claims):
        claims = _claims(files, names, members=True) | claims
    given: set[RawHit] = set()

    def not_yet_given(file: FileHits, lines: set[int] | None = None) -> Iterator[RawHit]:
        for hit in hits_of(file):
            if hit not in given and (lines is None or hit.line in lines):
                given.add(hit)
                yield hit

    def definitions_in(kind: FileKind) -> Iterator[RawHit]:
        for claim in sorted(claim for claim in claims if files[claim.file].kind is kind):
            yield from not_yet_given(files[claim.file], claims[claim])

    # A name that the source only uses is defined in a vendored file or a test, if anywhere.
    for kind in (FileKind.GENERATED, FileKind.TEST):
        if kind in defined_in and FileKind.SOURCE not in defined_in:
            yield from definitions_in(kind)
    for kind in FileKind:
        yield from definitions_in(kind)
        for file in files:
            if file.kind is kind:
                yield from not_yet_given(file)


def _claims(files: list[FileHits], names: frozenset[str], *, members: bool) -> dict[_Claim, set[int]]:
    """Return each claim to one of `names`, with the lines that make it."""
    wanted = {name.lower() for name in names}
    claims: dict[_Claim, set[int]] = {}
    for number, file in enumerate(files):
        for found in defining_hits(file.path, file.lines, wanted, members=members):
            claim = _Claim(found.name not in names, found.kind is DefinitionKind.DECLARATION, number)
            claims.setdefault(claim, set()).add(found.line)
    return claims


def hits_of(file: FileHits) -> Iterator[RawHit]:
    for line in file.lines.split(b"\n")[: file.hit_count]:
        number, _, text = line.removesuffix(b"\r").partition(b":")
        first = int(number)
        yield RawHit(
            file.path, first, None if _LONG_LINE.fullmatch(text) else text, file.end_lines.get(first, first), file.place
        )
