"""Recognise the lines that define a name, in whole files and among search hits, without parsing.

This is many times faster than a parser, and right for nearly all conventionally formatted code.
"""

import re
from collections.abc import Sequence, Set
from functools import cache
from itertools import groupby
from typing import NamedTuple

from nearfar.languages.definition import DefinitionKind
from nearfar.languages.registry import language_of
from nearfar.languages.roles import LineRole
from nearfar.languages.rules import SHARED_STARTS, UNSEEN, VALUE, LineRule
from nearfar.text import lazy_regex

MAX_TYPE_INDENT = 32
"""The deepest indentation at which a type is searched for members, so that absurd nesting stays cheap."""

# Where a rule is tried. Each starts with a literal, which lets the regex engine skip from line to line.
_AFTER_INDENT, _AT_MARGIN, _IN_HITS = r"\n[ \t]*+", r"\n(?=\S)", rf"\n{UNSEEN}\d++:[ \t]*+"
_UNINDENTED_HIT = lazy_regex(rb"\n\d++:\S.*+")
# `int name(int a,`. In a header, a signature that goes on past its line usually ends in `;`.
_LIKELY_PROTOTYPE = r"(?!static |inline |#)(?=.*\().*[,(]\n"
_ASIDES = r"(?:\n[ \t]*+(?:(?://|/\*|\*|--|#|\w++:[ \t]*+(?=[\n/])).*+|(?=\n)))*+"  # Comments, labels and blank lines
_BLOCK = (
    r"(?P<indent>[ \t]*+).*+(?:\n++(?P=indent)[ \t]++\w.*+"  # The usual line is tried first, for speed.
    # Each further line is indented more, or continues the first: `) {`, `else`, `} else {`.
    rf"|{_ASIDES}\n(?P=indent)(?:[ \t{{)\]>|=]|(?:where|do|then|else|elif|except|rescue|ensure|catch|after)\b"
    rf"|(?:\}}|end\b).*[{{(](?=\n)).*+)*+(?:{_ASIDES}\n(?P=indent)(?:\}}|end\b|fi\b).*+)?"
)
# The indentation of a type's body. A comment, `public:` or the rest of the type's header may be indented otherwise.
_BODY_INDENT = r"\n[ \t]++(?![/*#:{\n]|\w++:\n|extends |implements |where )"


class DefiningLine(NamedTuple):
    """A line that defines a name. In a whole file, `line` counts from 0, and `name` is qualified if written so."""

    line: int
    name: str
    kind: DefinitionKind
    indented: bool


def defining_lines(
    path: str, text: str, roles: Sequence[int], *, fields: DefinitionKind = DefinitionKind.DECLARATION
) -> list[DefiningLine]:
    """Return the definitions in a whole file, in order. `roles` is its `line_roles`.

    `fields` is the kind to give a field. Names such as `size` are fields everywhere, so the default is a weak claim.
    """
    language = language_of(path, text)
    text = "\n" + text.replace("\r\n", "\n") + "\n"
    found: dict[tuple[int, str], DefiningLine] = {}

    def scan(rules: tuple[LineRule, ...], where: str, text: str, line: int) -> None:
        """Record what the rules find in `text`, which is a line break and then the file from `line` on."""
        position = 1
        for match in _compile(rules, where, text.isascii()).finditer(text):
            group = match.lastindex or 0
            line += text.count("\n", position, match.start(group))
            position, rule = match.start(group), rules[group - 1]
            # An example in a docstring defines nothing, but Lua declares its types in comments.
            if roles[line] >= LineRole.COMMENT and not rule.example.startswith("--"):
                continue
            indented = rules is not language.rules or len(match[0]) > 1
            for name in _names(match[group]):
                kind = fields if indented and rule.kind is VALUE and not name.isupper() else rule.kind
                found.setdefault((line, name), DefiningLine(line, name, kind, indented))
            if rule.members and len(match[0]) <= MAX_TYPE_INDENT:
                types.append((rule.members, match.start() + 1, line))

    types: list[tuple[tuple[LineRule, ...], int, int]] = []
    if language.rules:
        scan(language.rules, _AT_MARGIN if language.is_flat else _AFTER_INDENT, text, 0)
    for members, start, line in types:
        scan(members, _AT_MARGIN, _body(text, start), line)
    return sorted(found.values())


def defining_hits(path: str, hits: bytes, wanted: Set[str], *, members: bool) -> list[DefiningLine]:
    """Find the definitions of the lower-case `wanted` words among hits of the form `NUMBER:TEXT`, one a line.

    With `members`, find instead the lines that define a field or an enum's member if they lie inside a type.
    """
    language = language_of(path)
    rules = _member_rules(language.rules) if members else language.rules
    hits = b"\n" + hits
    if language.is_flat and not members:
        hits = b"".join(_UNINDENTED_HIT.findall(hits))
    if not hits or not rules:
        return []
    text = f"{hits.decode(errors='replace')}\n".replace("\r\n", "\n").replace("\n", f"\n{UNSEEN}")
    found = []
    for match in _compile(rules, _IN_HITS, "".join(wanted).isascii()).finditer(text):
        group = match.lastindex or 0
        if match[group].isidentifier() and match[group].lower() not in wanted:
            continue  # The quick way out for most lines.
        for name in _names(match[group]):
            word = name if name.isidentifier() else re.split(r"\W+", name.strip("?!'"))[-1]
            if word.lower() in wanted:
                kind = rules[group - 1].kind
                if language.is_header and re.compile(_LIKELY_PROTOTYPE).match(text, match.end()):
                    kind = DefinitionKind.DECLARATION
                number, _, indent = match[0][2:].partition(":")
                found.append(DefiningLine(int(number), word, kind, bool(indent)))
    return found


def block_at(text: str, start: int) -> str:
    """Return the line at `start`, and those that are indented under it, continue it or close it."""
    block = re.compile(_BLOCK).match(text, start)
    return block[0] if block else ""


def _body(text: str, start: int) -> str:
    """Return the type at `start`, with its first line and the lines directly inside it moved to the margin."""
    block = block_at(text, start).lstrip()
    indent = re.search(_BODY_INDENT, block)
    return "\n" + (block.replace(indent[0], "\n") if indent else block) + "\n"


def _names(written: str) -> list[str]:
    """Return the names in a rule's group: one, a list such as `RED = 1, GREEN`, or none for an anonymous type."""
    if "," in written:
        return re.findall(r"(?:^|,[ :*]*+)(\w++)(?:\([^()]*+\))?", written)
    return [written] if written else []


@cache
def _member_rules(rules: tuple[LineRule, ...]) -> tuple[LineRule, ...]:
    return tuple(dict.fromkeys(member for rule in rules for member in rule.members))


@cache
def _compile(rules: tuple[LineRule, ...], where: str, is_ascii: bool) -> re.Pattern[str]:
    """Join the rules into one pattern, whose nth group is the name that the nth rule found. ASCII mode is faster."""
    choices = []
    patterns = [rule.pattern for rule in rules]
    for start, group in groupby(patterns, lambda pattern: next(filter(pattern.startswith, SHARED_STARTS), "")):
        choices.append(f"{start}(?:{'|'.join(pattern.removeprefix(start) for pattern in group)})")
    return re.compile(f"{where}(?={'|'.join(choices)})", re.ASCII if is_ascii else re.UNICODE)
