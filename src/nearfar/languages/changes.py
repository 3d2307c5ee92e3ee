"""How the definitions of a file differ between two versions of it."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product, zip_longest
from typing import NamedTuple

from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.outline import outline_of
from nearfar.languages.regions import regions_of
from nearfar.languages.registry import language_of
from nearfar.text.wording import plural, shared_length, some_of

MIN_LIKENESS = 0.5
"""The share of their lines that a removed and an added definition of one name have in common if it has moved."""
MAX_VALUE_CHARS = 80
MAX_ITEMS_NAMED = 12
MAX_PAIRS_WEIGHED = 2_500

_LAYOUT = re.compile(rb"\s++|,(?=\s*+[)\]}])")
_BARE_RETURN = re.compile(rb"\b(?:return|yield|break|continue)(?=[ \t]*+\n)")
_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|[^=]*?)\s*+(?::(?!\S)|(?<=["']):|=)\s*+""")
_INDEX = re.compile(r"\[\d++\]")
_Pair = tuple[int | None, int | None]


class DefinitionSide(NamedTuple):
    """One side of a change."""

    definition: Definition
    lines: frozenset[int]
    """The checksums of its lines, by which it is known again elsewhere."""

    def likeness(self, other: "DefinitionSide") -> float:
        return len(self.lines & other.lines) / max(len(self.lines), len(other.lines), 1)


class DefinitionChange(NamedTuple):
    old: DefinitionSide | None
    new: DefinitionSide | None
    detail: str = ""
    """For a type, its fields that were added, removed or changed. For a key, its two values or such items."""

    @property
    def latest(self) -> Definition:
        version = self.new or self.old
        assert version
        return version.definition

    @property
    def is_resigned(self) -> bool:
        """Whether a function's or a type's signature differs."""
        if not (self.old and self.new) or self.latest.kind > DefinitionKind.FUNCTION:
            return False
        old, new = (
            _LAYOUT.sub(b"", each.definition.signature.encode(errors="replace")) for each in (self.old, self.new)
        )
        return old != new


class FileChanges(NamedTuple):
    changes: list[DefinitionChange]
    restyled: list[str]
    """The names of the definitions in which only comments or layout differ."""
    has_other_changes: bool
    """Whether code outside all definitions differs, such as imports."""
    is_guess: bool
    has_keys: bool
    is_same_text: bool
    """Whether the two sides read alike, which leaves only secrets, line ends or the encoding to differ."""
    has_changed_secret: bool = False


def compare_definitions(old_path: str, old_text: str, new_path: str, new_text: str) -> FileChanges:
    old, new = _FileVersion(old_path, old_text), _FileVersion(new_path, new_text)
    changes, restyled = list[DefinitionChange](), list[str]()
    for before, after in _paired_keys(old, None, new, None) if new.has_keys else _paired(old, new):
        if before is None or after is None:
            changes.append(DefinitionChange(old.version(before), new.version(after)))
        elif old.written(before) == new.written(after):
            continue
        elif new.has_keys:
            if detail := _values(old, before, new, after):
                changes.append(DefinitionChange(old.version(before), new.version(after), detail))
        elif old.code(before) == new.code(after):
            restyled.append(new.definitions[after].name)
        else:
            changes.append(DefinitionChange(old.version(before), new.version(after), _fields(old, before, new, after)))
    has_other_changes = bool(old_text and new_text) and not new.has_keys and old.code(None) != new.code(None)
    is_guess = any(
        side.outline.error_line or side.outline.is_partial or any(each.is_guess for each in side.definitions)
        for side in (old, new)
    )
    changes.sort(key=lambda each: (each.new is not None, each.latest.start, each.latest.depth))
    return FileChanges(changes, restyled, has_other_changes, is_guess, new.has_keys, old_text == new_text)


class _FileVersion:
    """One version of a file. Its definitions go by their positions, and None stands for the code outside them."""

    def __init__(self, path: str, text: str) -> None:
        self.outline, self._path, self._text = outline_of(path, text), path, text
        self.definitions, self.has_keys = self.outline.definitions, self.outline.has_keys
        self.has_headings = bool(language_of(path).heading_finder)
        self._source = text.encode("utf-8", "replace")
        self._line_starts = [0, *(each.end() for each in re.finditer(b"\n", self._source)), len(self._source) + 1]
        self.members: dict[int | None, list[int]] = defaultdict(list)
        around: list[int] = []
        for position, each in enumerate(self.definitions):
            del around[each.depth :]
            self.members[around[-1] if around else None].append(position)
            around.append(position)

    def is_listed(self, position: int) -> bool:
        """Whether a definition is compared by itself. A field is part of its type, and a list's item of the list."""
        return self.definitions[position].kind is not DefinitionKind.FIELD

    def version(self, position: int | None) -> DefinitionSide | None:
        return None if position is None else DefinitionSide(self.definitions[position], self.lines(position))

    def lines(self, position: int) -> frozenset[int]:
        stripped = (each.strip() for each in self.whole(position).split(b"\n"))
        return frozenset(zlib.crc32(each) for each in stripped if len(each) > 2)

    def written(self, position: int | None) -> bytes:
        """Return a definition's own text, without the space between its members."""
        return b"".join(self._source[start:end].strip() for start, end in self._own_spans(position))

    def whole(self, position: int) -> bytes:
        return self._source[slice(*self._span(position))]

    def value(self, position: int) -> str:
        """Return a key's value on one line, or the size of a list or table that is not empty."""
        key = self.definitions[position]
        if self.members[position]:
            return plural(len(self.members[position]), "entry", "entries")
        text = self.whole(position).decode(errors="replace").strip()
        named = None if key.is_inline or not self.is_listed(position) else _KEY.match(text)
        return " ".join(text[named.end() if named else 0 :].removeprefix("- ").split()) or "nothing"

    def code(self, position: int | None) -> bytes:
        """Return a definition's own text without its comments and layout."""
        text = b"".join(self._plain[start:end] for start, end in self._own_spans(position))
        if self.outline.language == "Python":
            text = _with_indentation_marked(text)
        elif self.outline.language == "Shell":  # Blanks part a command's words, and a line's end parts commands.
            lines = re.split(rb"[\n;]", text.replace(b"\\\n", b" "))
            return b"\n".join(b" ".join(words) for line in lines if (words := line.split()))
        else:
            text = _BARE_RETURN.sub(rb"\g<0>;", text)
        return _LAYOUT.sub(b"", text)

    def _own_spans(self, position: int | None) -> Iterator[tuple[int, int]]:
        """Yield the parts of a definition that lie in none of its members. A function has all that is in it."""
        start, end = (0, len(self._source)) if position is None else self._span(position)
        is_whole = position is not None and self.definitions[position].kind is DefinitionKind.FUNCTION
        for member in () if is_whole else filter(self.is_listed, self.members[position]):
            first, last = self._span(member)
            if self.definitions[member].is_inline:  # Its span is only its value's.
                first = max(start, *(self._source.rfind(each, start, first) + 1 for each in (b",", b"{", b"\n")))
            yield start, max(start, first)
            start = max(start, last)
        yield start, end

    def _span(self, position: int) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:
            line = min(line, len(self._line_starts) - 1)
            start, end = self._line_starts[line - 1], self._line_starts[line] - 1
            if self.has_keys and not self._text.isascii():  # There a column counts characters.
                column = len(self._source[start:end].decode(errors="replace")[:column].encode())
            return min(start + column, end)

        each = self.definitions[position]
        return offset(*each.start), offset(*each.end)

    @cached_property
    def _plain(self) -> bytes:
        """The source with its comments blanked, and the white space in its strings made to count."""
        regions, plain = regions_of(self._path, self._text), bytearray(self._source)
        for start, end, region in regions.spans(len(plain)) if regions else ():
            if region != "code":
                plain[start:end] = plain[start:end].translate(_BLANKED if region == "comments" else _SOLID)
        return bytes(plain)


_BLANKED = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_SOLID = bytes.maketrans(b" \t\n,()[]{}'", b'\x01\x02\x03\x04\x05\x06\x07\x08\x0e\x0f"')


def _with_indentation_marked(code: bytes) -> bytes:
    """Write out how each Python statement is indented against the one before, which is part of its meaning."""
    marked, brackets, indent = list[bytes](), 0, None
    for line in (each for each in code.split(b"\n") if each.strip()):
        if not brackets:
            own = len(line) - len(line.lstrip()) if marked else None
            marked.append(b";" if own is None or indent is None else b";%d" % (own - indent))
            indent = own
        marked.append(line)
        brackets += sum(map(line.count, (b"(", b"[", b"{"))) - sum(map(line.count, (b")", b"]", b"}")))
    return b"".join(marked)


def _paired(old: _FileVersion, new: _FileVersion) -> Iterator[_Pair]:
    """Pair the definitions of code by their qualified names."""
    olds, news = (list(filter(side.is_listed, range(len(side.definitions)))) for side in (old, new))
    # A section is still itself under another heading.
    return _by_name(old, olds, new, news, lambda each: each.names[-1] if new.has_headings else each.name)


def _paired_keys(old: _FileVersion, before: int | None, new: _FileVersion, after: int | None) -> Iterator[_Pair]:
    """Pair the keys inside two keys, and so on down. A list's items pair as overloads do, wherever they now stand."""
    olds, news = (list(filter(side.is_listed, side.members[at])) for side, at in ((old, before), (new, after)))
    for one, other in _by_name(old, olds, new, news, lambda each: _INDEX.sub("", each.name)):
        yield one, other
        if one is not None and other is not None and old.whole(one) != new.whole(other):
            yield from _paired_keys(old, one, new, other)


def _by_name(
    old: _FileVersion, olds: Sequence[int], new: _FileVersion, news: Sequence[int], name: Callable[[Definition], str]
) -> Iterator[_Pair]:
    """Pair definitions of one name. Overloads pair by their text, then by their signature, then by likeness."""
    groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for number, (side, positions) in enumerate(((old, olds), (new, news))):
        for position in positions:
            groups[name(side.definitions[position])][number].append(position)
    for olds, news in groups.values():
        for key in (_FileVersion.whole, _heading) if len(olds) + len(news) > 2 else ():
            waiting = defaultdict(list)
            for position in reversed(news):
                waiting[key(new, position)].append(position)
            pairs = {each: waiting[own].pop() for each in olds if waiting[own := key(old, each)]}
            yield from pairs.items()
            taken = set(pairs.values())
            olds, news = [each for each in olds if each not in pairs], [each for each in news if each not in taken]
        if 1 < len(olds) * len(news) <= MAX_PAIRS_WEIGHED:
            yield from (pairs := _most_alike(old, olds, new, news)).items()
            olds, news = (
                [each for each in olds if each not in pairs],
                [each for each in news if each not in pairs.values()],
            )
        yield from zip_longest(olds, news)


def _most_alike(old: _FileVersion, olds: Sequence[int], new: _FileVersion, news: Sequence[int]) -> dict[int, int]:
    was, now = ({each: side.lines(each) for each in own} for side, own in ((old, olds), (new, news)))
    pairs: dict[int, int] = {}
    for one, other in sorted(product(olds, news), key=lambda pair: -len(was[pair[0]] & now[pair[1]])):
        if one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs


def _heading(side: _FileVersion, position: int) -> bytes:
    """Return a signature, or for a list's item its first entry, which most often names it."""
    if side.has_keys and side.members[position]:
        return side.whole(side.members[position][0])
    return side.definitions[position].signature.encode(errors="replace")


def _fields(old: _FileVersion, before: int, new: _FileVersion, after: int) -> str:
    """Name the fields of a type that differ, as in `+size -count name`."""
    was, now = (
        {side.definitions[each].names[-1]: side.code(each) for each in side.members[at] if not side.is_listed(each)}
        for side, at in ((old, before), (new, after))
    )
    differing = [name for name in was | now if was.get(name) != now.get(name)]
    return " ".join(f"{'+' if name not in was else '-' if name not in now else ''}{name}" for name in differing)


def _values(old: _FileVersion, before: int, new: _FileVersion, after: int) -> str:
    """Say how a key's own value differs: `1 -> 2`, or for a list `-"a" +"b"`. Empty if only keys inside it do."""
    if not (old.members[before] and new.members[after]):
        values = old.value(before), new.value(after)
        start = max(0, shared_length(*values) - MAX_VALUE_CHARS // 2) if max(map(len, values)) > MAX_VALUE_CHARS else 0
        return "" if values[0] == values[1] else " -> ".join(_cut(each, start) for each in values)
    was, now = (
        [side.value(each) for each in side.members[at] if not side.is_listed(each)]
        for side, at in ((old, before), (new, after))
    )
    gone, come = Counter(was) - Counter(now), Counter(now) - Counter(was)
    items = [*(f"-{_cut(each)}" for each in gone), *(f"+{_cut(each)}" for each in come)]
    return some_of(items, MAX_ITEMS_NAMED) if items else "in another order" * (was != now)


def _cut(value: str, start: int = 0) -> str:
    end = start + MAX_VALUE_CHARS
    return f"{'…' * bool(start)}{value[start:end]}{'…' * (len(value) > end)}"
