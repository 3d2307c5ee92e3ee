"""The keys of a JSON, YAML or TOML file as definitions, and look-up among them by a path such as `scripts.test`."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from nearfar.languages import key_scanning
from nearfar.languages.definition import MAX_SIGNATURE_CHARS, Definition, DefinitionKind
from nearfar.languages.key_scanning import MAX_NESTING, KeyPath, Malformed, Span, unquoted
from nearfar.languages.registry import Language
from nearfar.runtime.threads import checkpoint

MAX_KEYS = 20_000
"""The most keys that an outline keeps, outermost first. A look-up by path reaches every key."""
MAX_PREVIEW_CHARS = 50
LARGE_FILE_CHARS = 200_000
"""The size above which a path in JSON is first followed from the top. If it is there, the rest is skipped."""

_NOT_AT_THE_TOP = 1_000
"""The penalty in rank for a key whose path does not start as the symbol does."""
_FAR = 1_000_000
"""The penalty in rank for a key that the symbol does not name."""
_QUOTED = r"""(?:"(?:[^"\\]++|\\.)*+"|'[^']*+')"""
# One step of `a."b.c"[3]["d"]`: an index, a quoted key in brackets or without, or a bare key with any dot after it.
_STEP = re.compile(rf"(?:\[(\d{{1,18}})\]|\[({_QUOTED})\]|({_QUOTED})(?![^.\[])|([^.][^.\[]*+|(?=\.)))\.?", re.DOTALL)
_IS_BARE = re.compile(r"[^\s.\[\]\"']++").fullmatch
# What may share a line with a key that is shown as whole lines: YAML's `- ` before it, a comma or a comment after it.
_BEFORE = re.compile(r"[ \t,-]*+")
_AFTER = re.compile(r"[ \t,]*+(?:#|//|/\*[^*\n]*+\*/[ \t,]*+$|$)", re.MULTILINE)


class Keys(NamedTuple):
    definitions: list[Definition]
    error_line: int
    """The line after which the file could not be followed, or 0."""
    is_partial: bool
    """Whether there were more than MAX_KEYS keys."""


def keys_of(language: Language, text: str, symbol: str = "") -> Keys:
    """Return a file's keys. With a `symbol`, only those it could name and those inside them, or else the nearest."""
    if symbol and language.name == "JSON" and len(text) > LARGE_FILE_CHARS:
        keys = _keys_of(language, text, symbol, from_the_top=True)
        fit = _Wanted(symbol).fit
        if any((each := fit(key_path(key.name))) and each[:2] == (False, 0) for key in keys.definitions):
            return keys
    return _keys_of(language, text, symbol, from_the_top=False)


def _keys_of(language: Language, text: str, symbol: str, from_the_top: bool) -> Keys:
    wanted = _Wanted(symbol)
    kept: list[tuple[int, Span]] = []
    worst, error_at, is_partial = 2 * _FAR, None, False

    def opens(path: KeyPath) -> bool:
        if not symbol:
            return len(path) + 1 < worst
        return not from_the_top or wanted.leads_through(path) or wanted.rank(path) + 1 < min(worst, _NOT_AT_THE_TOP)

    def trim() -> None:
        nonlocal worst, is_partial
        kept.sort(key=lambda each: (each[0], each[1].start))
        if len(kept) > MAX_KEYS:
            worst = kept[MAX_KEYS][0]
            is_partial = not symbol or worst < _FAR
            del kept[MAX_KEYS:]

    try:
        for span in getattr(key_scanning, language.key_scanner)(text, opens) if text.strip() else ():
            if span.path and (rank := wanted.rank(span.path) if symbol else len(span.path)) < worst:
                kept.append((rank, span))
                if len(kept) > 2 * MAX_KEYS:
                    trim()
    except Malformed as error:
        error_at = error.args[0]
    trim()
    has_match = symbol and kept and kept[0][0] < _FAR
    spans = [span for rank, span in kept if rank < _FAR or not has_match]
    spans.sort(key=lambda span: (span.start, len(span.path)))
    return Keys(
        list(_definitions(text, spans)), 0 if error_at is None else text.count("\n", 0, error_at) + 1, is_partial
    )


def named_keys(definitions: Sequence[Definition], symbol: str) -> tuple[list[Definition], list[Definition]]:
    """Return the keys that `symbol` names best, and the others that it could mean.

    In TOML, `tool` may have no entry of its own. It then names `[tool.a]`, `[tool.b]` and `tool.c = 1` together.
    """
    wanted = _Wanted(symbol)
    named, reached = list[tuple[_Fit, Definition]](), dict[int, tuple[int, int]]()
    for each in definitions:
        checkpoint()
        if (fit := wanted.fit(key_path(each.name))) and each.start >= reached.get(fit.steps, (0, 0)):
            named.append((fit, each))
            reached[fit.steps] = each.end
    best = min((fit for fit, _ in named), default=None)
    return [each for fit, each in named if fit == best], [each for fit, each in named if fit != best]


def nearest_parent(definitions: Sequence[Definition], symbol: str) -> Definition | None:
    """Return the innermost key on the way to one that is not there."""
    path = key_path(symbol)
    starts = {".".join(_names(path[:count])) for count in range(1, min(len(path), MAX_NESTING))}
    return max((each for each in definitions if each.name in starts), key=lambda each: len(each.name), default=None)


def key_path(written: str) -> KeyPath:
    """Split a path such as `a."b.c"[3]` into its steps."""
    steps = _STEP.findall(written)
    return tuple(
        int(index) if index else unquoted(one or other) if one or other else bare for index, one, other, bare in steps
    )


class _Fit(NamedTuple):
    """How well a symbol names a path, or the start of one. Fits rank by these fields, in this order."""

    is_other_case: bool
    skipped: int
    """The number of steps before those that the symbol spells."""
    is_loose: bool
    """Whether the symbol has a key's dots without quotes, or a list position without brackets."""
    steps: int


class _Wanted:
    def __init__(self, symbol: str) -> None:
        symbol = symbol.strip()
        # As written; as jq and JSONPath write it, `.a.b` and `$.a.b`; as a JSON pointer, `#/a/b`; as a TOML header.
        self._readings: list[KeyPath] = [key_path(symbol), key_path(re.sub(r"^\$?\.|^\$(?=\[)", "", symbol))]
        if pointer := re.match("#?/(.+)", symbol):
            self._readings.append(tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer[1].split("/")))
        if header := re.fullmatch(r"\[\[?(\D.*?)\]\]?", symbol):
            self._readings.append(key_path(header[1]))
        self._dotted = dict.fromkeys([*map(_dotted, self._readings), symbol])
        self._folded = dict.fromkeys(each.casefold() for each in self._dotted)
        self._marked = [f".{each}." for each in self._folded]
        self._longest = max(map(len, self._folded))
        self._last_parent: tuple[KeyPath, str] = ((), ".")

    def rank(self, path: KeyPath) -> int:
        """Rank a key, lowest for those most worth keeping. This runs for every key, so it only compares text."""
        if (parent := path[:-1]) != self._last_parent[0]:
            self._last_parent = parent, f".{_dotted(parent)}.".casefold() if parent else "."
        above = self._last_parent[1]
        dotted = f"{above}{path[-1]}.".casefold()
        for marked in self._marked:
            if marked in dotted:
                return len(path) + (0 if dotted.startswith(marked) else _NOT_AT_THE_TOP)
        return _FAR + len(path) + (0 if self._marked[0].startswith(above) else _NOT_AT_THE_TOP)

    def leads_through(self, path: KeyPath) -> bool:
        start = f".{_dotted(path)}.".casefold()
        return any(marked.startswith(start) for marked in self._marked)

    def fit(self, path: KeyPath) -> _Fit | None:
        fits = []
        for first in range(len(path)):
            for last in range(first + 1, len(path) + 1):
                if len(dotted := _dotted(path[first:last])) > self._longest:
                    break
                if dotted.casefold() in self._folded:
                    fits.append(_Fit(dotted not in self._dotted, first, path[first:last] not in self._readings, last))
        return min(fits, default=None)


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _definitions(text: str, spans: list[Span]) -> Iterator[Definition]:
    line_starts = [0, *(found.end() for found in re.finditer("\n", text))]

    def point(offset: int) -> tuple[int, int]:
        line = bisect_right(line_starts, offset)
        return line, offset - line_starts[line - 1]

    around: list[Span] = []
    for span in spans:
        while around and around[-1].end <= span.start:
            around.pop()
        line, column = point(span.start)
        is_inline = not (_BEFORE.fullmatch(text, span.start - column, span.start) and _AFTER.match(text, span.end))
        is_item = isinstance(span.path[-1], int)
        yield Definition(
            _names(span.path),
            DefinitionKind.TYPE if span.size is not None else DefinitionKind.FIELD if is_item else DefinitionKind.VALUE,
            _signature(text, span, ".".join(_names(span.path[len(around[-1].path) if around else 0 :]))),
            start=point(span.value_start) if is_inline else (line, column),
            end=point(span.end),
            name_line=line,
            depth=len(around),
            is_inline=is_inline,
        )
        around.append(span)


def _names(path: KeyPath) -> tuple[str, ...]:
    """Spell a path as names which, joined with dots, `key_path` can read back."""
    names: list[str] = []
    for step in path:
        if isinstance(step, int):
            names[-1:] = [f"{names[-1] if names else ''}[{step}]"]
        else:
            names.append(step if _IS_BARE(step) else json.dumps(step, ensure_ascii=False))
    return tuple(names)


def _signature(text: str, span: Span, name: str) -> str:
    """Write a key's outline entry: `scripts {3 keys}`, `test: "vitest"`, or for a list's item, how it starts."""
    name = name[:MAX_SIGNATURE_CHARS]
    if span.size is not None and (span.is_list or isinstance(span.path[-1], str)):
        ending = "" if span.size == 1 else "s"
        return f"{name} [{span.size} item{ending}]" if span.is_list else f"{name} {{{span.size} key{ending}}}"
    stop = min(span.end, span.value_start + 10 * MAX_PREVIEW_CHARS)
    preview = " ".join(text[span.value_start : stop].split())
    is_cut = stop < span.end or len(preview) > MAX_PREVIEW_CHARS
    return f"{name}: {preview[:MAX_PREVIEW_CHARS]}{'…' if is_cut else ''}".rstrip()


def outermost(keys: Sequence[Definition], most: int, fit: Callable[[list[Definition]], bool]) -> list[Definition]:
    """Pick the first level of keys, then level by level what else fits. Small values are opened before large ones."""
    inside: dict[int, list[int]] = {}
    around = [-1]
    for number, key in enumerate(keys):
        del around[key.depth + 1 :]
        if key.kind is not DefinitionKind.FIELD:
            inside.setdefault(around[-1], []).append(number)
        around.append(number)
    level = inside.get(-1, [])
    listed = list(level)
    has_room = fit([keys[number] for number in level])
    while level and has_room:
        groups, level = sorted((inside[number] for number in level if number in inside), key=len), []
        for group in groups:
            if len(listed) + len(group) <= most and fit([keys[number] for number in group]):
                listed += group
                level += group
    return [keys[number] for number in sorted(listed)]


def within(keys: Iterable[Definition], chosen: Sequence[Definition]) -> list[Definition]:
    """Return the keys inside the chosen ones, as an outline of their own. If several are chosen, it lists them too."""
    found, remaining, skipped = [], list(reversed(chosen)), int(len(chosen) == 1)
    outer = None
    for key in keys:
        if remaining and key == remaining[-1]:
            outer = remaining.pop()
        elif outer and key.depth <= outer.depth:
            outer = None
        if outer and (depth := key.depth - outer.depth - skipped) >= 0:
            found.append(key._replace(depth=depth))
    return found or list(chosen)


def one_a_line(chosen: Sequence[Definition]) -> tuple[list[Definition], list[Definition]]:
    """Split keys into those that can be shown together, and those that start on a line which an earlier one took."""
    shown: list[Definition] = []
    crowded: list[Definition] = []
    for key in chosen:
        (crowded if shown and key.start_line <= shown[-1].end_line else shown).append(key)
    return shown, crowded
