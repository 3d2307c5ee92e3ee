"""Definitions found by pattern, with their extent judged by indentation: the best effort where no parser helps."""

import re
import sys
from itertools import accumulate

from nearfar.languages.definition import Definition, DefinitionKind, name_parts, signature_of
from nearfar.languages.recognition import block_at, defining_lines
from nearfar.languages.registry import language_of
from nearfar.languages.roles import line_roles
from nearfar.languages.rules import SHELL

# A comment, or a decorator such as `@Cached`, `#[inline]` or `[Obsolete]`
_LEADING = re.compile(r"\s*+(?://|/\*|\*|--|;;|%|#(?:[ #\[]|$)|@\w|\[[A-Z].*\]\s*$)")
# `static struct node *`, on the line above a function's name
_RETURN_TYPE = re.compile(r"(?!end\b|fi\b)(?:\w[\w \t*&:<>,]*+|template\b.*)(?<![:,])\s*+")
# In Haskell and its kin, `size :: Tree -> Int` is followed by equations at the same indentation: `size Leaf = 0`.
_EQUATIONS = re.compile(
    r"([\w']++)\s++::?\s.*+(?:(?:\n(?:--.*+|#.*+|(?=\n)))*+\n(?:[ \t{)\]>|=]|\1(?=\s)(?!\s++::?\s)).*+)*+"
)
_MAX_HEREDOC_LINES = 500
_ONE_LINERS = ("#", "-", "|", "=", ",", "{")  # How a directive starts, or a variant or a field in Haskell.


def guess_definitions(path: str, text: str) -> list[Definition]:
    """Return the likely definitions in `text`, not yet nested."""
    lines = [line.rstrip() for line in text.split("\n")]
    text, starts = "\n".join(lines), list(accumulate((len(line) + 1 for line in lines), initial=0))
    guesses, is_shell = [], language_of(path, text).rules is SHELL  # A command such as `log::info` is one name.
    for found in defining_lines(path, text, line_roles(text), fields=DefinitionKind.FIELD):
        if lines[found.line].startswith("}"):
            continue  # The name that ends a typedef: its start is not known.
        first, last = (
            _first_line(lines, found.line, found.kind),
            _last_line(lines, found.line, text, starts[found.line]),
        )
        guesses.append(
            Definition(
                (found.name,) if is_shell else name_parts(found.name),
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


def _first_line(lines: list[str], line: int, kind: DefinitionKind) -> int:
    """Return the line on which a definition starts, counting the comments and decorators right above `line`."""
    if lines[line].startswith(("#", "-")):
        return line
    if (
        line
        and kind is DefinitionKind.FUNCTION
        and not _indent(lines[line])
        and _RETURN_TYPE.fullmatch(lines[line - 1])
    ):
        line -= 1
    while line:
        if _LEADING.match(lines[line - 1]):
            line -= 1
        elif (opening := _doc_attribute_start(lines, line - 1)) is not None:
            line = opening
        else:
            break
    return line


def _doc_attribute_start(lines: list[str], closing: int) -> int | None:
    """Return the line on which Elixir's `@doc` opens, if its text ends on the line `closing`."""
    if lines[closing].strip() == '"""':
        for line in reversed(range(max(0, closing - _MAX_HEREDOC_LINES), closing)):
            if '"""' in lines[line]:
                return line if lines[line].lstrip().startswith("@doc") else None
    return None


def _last_line(lines: list[str], line: int, text: str, start: int) -> int:
    """Return the last line of the definition on `line`, which is at `start` in `text`."""
    if lines[line].lstrip().startswith(_ONE_LINERS):
        while lines[line].endswith("\\") and line + 1 < len(lines) and "define " not in lines[line + 1]:
            line += 1
        return line
    equations = _EQUATIONS.match(text, start)
    return line + (equations[0] if equations else block_at(text, start)).count("\n")
