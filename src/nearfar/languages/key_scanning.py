"""Where each value of a JSON, YAML or TOML file lies."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import NamedTuple

MAX_NESTING = 100

KeyPath = tuple[str | int, ...]
"""The path to a value: keys of mappings, and positions in lists."""
Opens = Callable[[KeyPath], bool]
"""A test of whether the values inside a mapping or a list are wanted. It only saves time; a scanner may ignore it."""

_DOUBLE, _SINGLE = r'"(?:[^"\\\n]++|\\.)*+"', r"'(?:[^'\\\n]++|\\.)*+'"
_JSON_GAP = r"(?:[\s,]++|//[^\n]*+|/\*.*?\*/)*+"
# `"name": "value"`, `name: [`, `3` or `}`. As in JSON5, there may be comments, bare keys and a last comma.
_JSON_ITEM = (
    rf"(?s){_JSON_GAP}(?:(?P<key>{_DOUBLE}|{_SINGLE}|[\w$]++){_JSON_GAP}:{_JSON_GAP})?"
    rf"(?P<value>[\[\]{{}}]|{_DOUBLE}|{_SINGLE}|[\w.+-]++)"
)
_TOML_GAP = r"(?:[\s,]++|#[^\n]*+)*+"
_TOML_NAME = rf"{_DOUBLE}|'[^'\n]*+'|[\w-]++"
_TOML_KEY = rf"(?:{_TOML_NAME})(?:[ \t]*+\.[ \t]*+(?:{_TOML_NAME}))*+"  # tool."a.b".c
# `a.b = "value"`, `name = [`, `1979-05-27 07:32:00` or `]`
_TOML_ITEM = (
    rf"(?s){_TOML_GAP}(?:(?P<key>{_TOML_KEY})[ \t]*+=[ \t]*+)?(?P<value>[\[\]{{}}]"
    rf'|"""(?:[^"\\]++|\\.|"(?!""))*+"{{3,5}}|' + r"'''.*?'{3,5}|"
    rf"{_DOUBLE}|'[^'\n]*+'|[\w.:+-]++(?: \d\d:[\w.:+-]++)?)"
)
_TOML_HEADER = rf"{_TOML_GAP}(?P<opening>\[\[?)[ \t]*+(?P<key>{_TOML_KEY})[ \t]*+\]\]?"  # [a.b] or [[a.b]]
# Helm's and Jinja's `{{- if a }}` as a whole line, which is read as a comment, or `{{ a }}` in one, read as a word
_TEMPLATE = r"(?m)^ *+(?P<line>\{[{%].*+(?<=\})$)|\{\{[^{}\n]*+\}\}"


class Span(NamedTuple):
    """One value, by offsets in the text. It comes after the values inside it."""

    path: KeyPath
    start: int
    """The offset of the value's key, or of the value if it has no key."""
    value_start: int
    end: int
    size: int | None = None
    """The number of keys or items directly in it. None for a scalar."""
    is_list: bool = False


class Malformed(Exception):
    """The error for a text that cannot be parsed past some offset, which is its argument."""


class _Open:
    """A mapping or a list whose end has not come yet."""

    def __init__(self, path: KeyPath, start: int, value_start: int, is_list: bool) -> None:
        if len(path) > MAX_NESTING:
            raise Malformed(start)
        self.path, self.start, self.value_start, self.is_list, self.size = path, start, value_start, is_list, 0

    def add(self, key: KeyPath) -> KeyPath:
        """Count one more value, and return its path."""
        self.size += 1
        return (*self.path, self.size - 1) if self.is_list else self.path + key

    def closed(self, end: int) -> Span:
        return Span(self.path, self.start, self.value_start, end, self.size, self.is_list)


def scan_json(text: str, opens: Opens) -> Iterator[Span]:
    decoder: json.JSONDecoder | None = json.JSONDecoder()

    def pass_over(path: KeyPath, start: int) -> tuple[int, int] | None:
        """Skip an unwanted value with the standard parser, which is twenty times faster but knows only strict JSON."""
        nonlocal decoder
        if decoder and path and not opens(path):
            with suppress(ValueError, RecursionError):
                value, end = decoder.raw_decode(text, start)
                return end, len(value)
            decoder = None
        return None

    end = yield from _scan_value(text, 0, (), re.compile(_JSON_ITEM), lambda key: (unquoted(key),), pass_over)
    if not re.compile(_JSON_GAP, re.DOTALL).fullmatch(text, end):
        raise Malformed(end)


def scan_toml(text: str, _: Opens) -> Iterator[Span]:
    """Yield each value's span. A table reaches from its header to its last key; one under it, `[a.b]`, is separate."""
    item, header, gap = map(re.compile, (_TOML_ITEM, _TOML_HEADER, _TOML_GAP))
    table, position, last_indexes = _Open((), 0, 0, False), 0, dict[KeyPath, int]()
    try:
        while not gap.fullmatch(text, position):
            if not (found := header.match(text, position)):
                position = yield from _scan_value(text, position, table.path, item, _toml_key)
                table.size += 1
                continue
            yield table.closed(position)
            path: KeyPath = ()
            for count, name in enumerate(names := _toml_key(found["key"])[: MAX_NESTING + 1], 1):
                path += (name,)
                if found["opening"] == "[[" and count == len(names):
                    last_indexes[path] = last_indexes.get(path, -1) + 1
                path += (last_indexes[path],) if path in last_indexes else ()
            table, position = _Open(path, found.start("opening"), found.end(), False), found.end()
    except Malformed:
        yield table.closed(position)
        raise
    yield table.closed(position)


def scan_yaml(text: str, _: Opens) -> Iterator[Span]:
    """Yield each value's span. Several documents are numbered as a list's items are. Aliases are not expanded."""
    import yaml

    readable = re.sub(_TEMPLATE, _masked, text)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    is_stream = "\n---" in text and _has_several_documents(yaml.parse(readable, loader))
    around, end = [_Open((), 0, 0, is_list=is_stream)], 0
    key: tuple[str, int] | None = None  # The name and start of one whose value comes next.
    open_keys: list[_Open] = []  # A key may itself be a mapping or a list. It is then named by its mark, `?`.
    try:
        for event in yaml.parse(readable, loader):
            assert event.start_mark and event.end_mark
            start, stop = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                end = stop if stop > start else end  # A block's end has no text, and lies after any comments.
                if [closing := around.pop()] == open_keys[-1:]:
                    key = ("?", open_keys.pop().start)
                elif not open_keys:
                    yield closing.closed(end)
            elif isinstance(event, yaml.NodeEvent):
                is_key = len(around) > 1 and not around[-1].is_list and key is None
                path = around[-1].path if is_key else around[-1].add(key[:1] if key else ())
                first, key = key[1] if key else start, None
                if isinstance(event, yaml.CollectionStartEvent):
                    around.append(_Open(path, first, start, isinstance(event, yaml.SequenceStartEvent)))
                    open_keys += around[-1:] if is_key else []
                    if len(around) > MAX_NESTING:
                        raise yaml.YAMLError
                    continue
                end = start + len(written := text[start:stop].rstrip())
                if is_key:
                    key = (written if "{{" in written else getattr(event, "value", written), start)
                elif not open_keys:
                    yield Span(path, first, start, end)
    except yaml.YAMLError:
        yield from (each.closed(max(end, each.value_start)) for each in reversed(around))
        raise Malformed(end) from None


def unquoted(name: str) -> str:
    if name[0] == '"' and "\\" in name:
        with suppress(ValueError):
            return str(json.loads(name))
    return name[1:-1] if name[0] in "\"'" else name


def _masked(template: re.Match[str]) -> str:
    return ("#" * len(template["line"])).rjust(len(template[0])) if template["line"] else "x" * len(template[0])


def _has_several_documents(events: Iterator[object]) -> bool:
    import yaml

    documents = depth = 0
    with suppress(yaml.YAMLError):
        while documents < 2 and depth <= MAX_NESTING and (event := next(events, None)):
            documents += isinstance(event, yaml.DocumentStartEvent)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
    return documents > 1


def _toml_key(written: str) -> KeyPath:
    return tuple(map(unquoted, re.findall(_TOML_NAME, written)))


def _scan_value(
    text: str,
    position: int,
    path: KeyPath,
    item: re.Pattern[str],
    read_key: Callable[[str], KeyPath],
    pass_over: Callable[[KeyPath, int], tuple[int, int] | None] = lambda *_: None,
) -> Generator[Span, None, int]:
    """Yield the spans of the value at `position` and all in it, in a syntax of braces and brackets. Returns its end.

    `pass_over` may give the end and the size of a mapping or a list, which is then not entered.
    """
    around = [_Open(path, position, position, is_list=False)]
    while found := item.match(text, position):
        key, (value_start, end) = found["key"], found.span("value")
        mark, inner = text[value_start], around[-1]
        if mark in "]}":
            if key or len(around) == 1 or inner.is_list != (mark == "]"):
                break
            yield around.pop().closed(end)
        elif inner.is_list == bool(key) and (len(around) > 1 or path):
            break
        else:
            own, start = inner.add(read_key(key) if key else ()), found.start("key") if key else value_start
            if mark not in "[{":
                yield Span(own, start, value_start, end)
            elif passed := pass_over(own, value_start):
                end, size = passed
                yield Span(own, start, value_start, end, size, mark == "[")
            else:
                around.append(_Open(own, start, value_start, mark == "["))
        position = end
        if len(around) == 1:
            return position
    yield from (each.closed(position) for each in reversed(around[1:]))
    raise Malformed(position)
