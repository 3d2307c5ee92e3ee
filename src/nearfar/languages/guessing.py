"""Definitions found by pattern, with their extent judged by indentation: the best effort where no parser helps."""

import re
import sys

from nearfar.languages.definition import Definition, DefinitionKind, name_parts, signature_of
from nearfar.languages.patterns import defining_lines
from nearfar.languages.roles import line_roles

_LEADING = re.compile(r"\s*+(?://|/\*|\*|--|;;|%|#(?:[ #\[]|$)|@\w|\[[A-Z].*\]\s*$)")
_RETURN_TYPE = re.compile(r"(?:\w[\w \t*&:<>,]*+|template\b.*)(?<![:,])\s*+")
_IGNORED = re.compile(r"$|//|/\*|\*|--|#|\w++:\s*+(?:$|/)")
_OPENS_OR_CONTINUES = re.compile(r"[{)\]>|=]|(?:where|do|then|else|elif|rescue|ensure|catch|after)\b")
_CLOSES = re.compile(r"\}|end\b|fi\b")
_HEREDOC_END = re.compile(r'\s*+"""\s*+')
_MAX_HEREDOC_LINES = 500
_ONE_LINERS = ("#", "-", "|", "=", ",", "{")
"""The starts of a directive, and of a variant or a field in Haskell."""


def guess_definitions(path: str, text: str) -> list[Definition]:
    """The likely definitions in `text`, not yet nested."""
    lines = [line.rstrip() for line in text.split("\n")]
    guesses = []
    for found in defining_lines(path, text, line_roles(text)):
        if lines[found.line].startswith("}"):
            continue  # The name that ends a typedef: its start is not known.
        first, last = _first_line(lines, found.line, found.kind), _last_line(lines, found.line, found.name)
        guesses.append(
            Definition(
                name_parts(found.name),
                found.kind,
                signature_of(lines[found.line]),
                start=(first + 1, _indent(lines[found.line])),
                end=(last + 1, sys.maxsize),
                name_line=found.line + 1,
                is_guess=True,
            )
        )
    return guesses


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _first_line(lines: list[str], line: int, sort: DefinitionKind) -> int:
    """The first of the comments and decorators right above `line`."""
    if lines[line].startswith(("#", "-")):
        return line
    if line and sort is DefinitionKind.FUNCTION and not lines[line][:1].isspace() and _is_return_type(lines[line - 1]):
        line -= 1
    while line:
        if _LEADING.match(lines[line - 1]):
            line -= 1
        elif (opening := _doc_attribute_start(lines, line - 1)) is not None:
            line = opening
        else:
            break
    return line


def _is_return_type(line: str) -> bool:
    return not _CLOSES.match(line) and _RETURN_TYPE.fullmatch(line) is not None


def _doc_attribute_start(lines: list[str], closing: int) -> int | None:
    """Where Elixir's `@doc` opens, if its text closes on this line."""
    if _HEREDOC_END.fullmatch(lines[closing]):
        for line in reversed(range(max(0, closing - _MAX_HEREDOC_LINES), closing)):
            if '"""' in lines[line]:
                return line if lines[line].lstrip().startswith("@doc") else None
    return None


def _last_line(lines: list[str], line: int, name: str) -> int:
    """The last line that is indented under `line`, closes it or continues it."""
    if lines[line].lstrip().startswith(_ONE_LINERS):
        while lines[line].endswith("\\") and line + 1 < len(lines) and "define " not in lines[line + 1]:
            line += 1
        return line
    indent, last = _indent(lines[line]), line
    # In Haskell and its kin, the equations follow the type at the same indentation.
    equation = f"{name} " if re.match(r"[\w']++\s++::?\s", lines[line]) else None
    for number in range(line + 1, len(lines)):
        code = lines[number].lstrip()
        own_indent = len(lines[number]) - len(code)
        if _IGNORED.match(code):
            continue
        if own_indent == indent and _CLOSES.match(code) and not code.endswith(("{", "(")):
            return number
        continues = (
            _OPENS_OR_CONTINUES.match(code) or _CLOSES.match(code) or (equation and f"{code} ".startswith(equation))
        )
        if own_indent < indent or (own_indent == indent and not continues):
            break
        last = number
    return last
