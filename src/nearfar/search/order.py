"""The order of search hits: definitions, other source, then tests, documentation and generated files."""

import itertools
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.languages.definitions import defined_names, likely_prototypes
from nearfar.languages.kinds import FileKind
from nearfar.search.hits import FileHits, by_interest

_LONG_LINE = re.compile(rb"\[Omitted long (?:matching line|line with \d+ matches)\]")


class RawHit(NamedTuple):
    path: str
    line: int
    text: bytes | None
    """None for a line too long to have been kept."""
    end_line: int


def ranked_page(files: list[FileHits], names: frozenset[str], offset: int, limit: int) -> list[RawHit]:
    """`files` are sorted by path, which breaks ties. `names` are those whose definitions are wanted."""
    offset = min(offset, sys.maxsize - limit)
    return list(itertools.islice(_ranked(files, names), offset, offset + limit))


def likely_definers(files: list[FileHits], name: str, symbol: str) -> list[str]:
    """The paths of the files, from the likeliest to define `name`. Of those, the ones that `symbol` mentions lead."""
    by_kind = _definitions(files, frozenset([name]))
    defining = [file.path for kind in FileKind for file, _ in by_kind.get(kind, ())]
    owners = set(re.findall(r"\w+", symbol.lower())) - {name.lower()}
    defining.sort(key=lambda path: owners.isdisjoint(re.findall(r"\w+", path.lower())))
    return list(dict.fromkeys([*defining, *(file.path for file in sorted(files, key=by_interest))]))


def _ranked(files: list[FileHits], names: frozenset[str]) -> Iterator[RawHit]:
    is_lone_hit = len(files) == 1 and files[0].hit_count == 1
    definitions = _definitions(files, names) if names and not is_lone_hit else {}
    defining = {(file.path, number) for group in definitions.values() for file, numbers in group for number in numbers}

    def definitions_of(kind: FileKind) -> Iterator[RawHit]:
        return (hit for file, numbers in definitions.pop(kind, ()) for hit in _hits(file) if hit.line in numbers)

    if FileKind.SOURCE not in definitions:
        # A name that the source only uses is defined in a vendored file or a test, if anywhere.
        yield from definitions_of(FileKind.GENERATED)
        yield from definitions_of(FileKind.TEST)
    for kind in FileKind:
        yield from definitions_of(kind)
        for file in files:
            if file.kind is kind:
                yield from (hit for hit in _hits(file) if hit[:2] not in defining)


def _definitions(files: list[FileHits], names: frozenset[str]) -> dict[FileKind, list[tuple[FileHits, set[int]]]]:
    """The lines that define one of `names`. Those in another letter case come last, and prototypes before them."""
    folded = {name.lower() for name in names}
    found: dict[tuple[bool, bool, int], set[int]] = {}
    for place, file in enumerate(files):
        if defined := [each for each in defined_names(file.path, file.lines) if each[1].lower() in folded]:
            prototypes = likely_prototypes(file.path, file.lines)
            for number, name in defined:
                found.setdefault((name not in names, number in prototypes, place), set()).add(number)
    by_kind: dict[FileKind, list[tuple[FileHits, set[int]]]] = {}
    for (*_, place), numbers in sorted(found.items()):
        file = files[place]
        by_kind.setdefault(file.kind, []).append((file, numbers))
    return by_kind


def _hits(file: FileHits) -> Iterator[RawHit]:
    for line in file.lines.split(b"\n")[: file.hit_count]:
        number, _, text = line.removesuffix(b"\r").partition(b":")
        yield RawHit(
            file.path,
            int(number),
            None if _LONG_LINE.fullmatch(text) else text,
            file.end_lines.get(int(number), int(number)),
        )
