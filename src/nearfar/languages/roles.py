"""What each line of a source file is for, judged by how it starts. The same rule serves every language."""

import re
from enum import IntEnum

INTRODUCTION_LINES = 40


class LineRole(IntEnum):
    CODE = 0
    IMPORT = 1
    COMMENT = 2
    INTRODUCTION = 3
    """A comment near the top, where a file says what it is for."""


_COMMENT = r"[ \t]*+(?://|/\*|\*|--|# (?! *+define)|##|\{-|;;).*+"
_IMPORT = r"[ \t]*+(?:import |from |use |pub use |using |require |#include|alias |package ).*+"
# Comment lines in a row, or import lines. The look-ahead lists their first characters, to dismiss other lines quickly.
_RUN_OF_LINES = rf"\n(?=[ \t]*+[-/*#{{;ifupra])(?:({_COMMENT}(?:\n{_COMMENT})*+)|{_IMPORT}(?:\n{_IMPORT})*+)"
_COMMENT_BYTE, _IMPORT_BYTE = bytes([LineRole.COMMENT]), bytes([LineRole.IMPORT])
_DOCSTRING_QUOTES = '"""'


def line_roles(text: str) -> bytearray:
    """Return one LineRole for each line."""
    text = f"\n{text}"
    roles = bytearray(text.count("\n"))
    line = position = 0
    for run in re.finditer(_RUN_OF_LINES, text):
        start, end = run.span()
        first = line + text.count("\n", position, start)
        line, position = first + text.count("\n", start, end), end
        roles[first:line] = (_COMMENT_BYTE if run.lastindex else _IMPORT_BYTE) * (line - first)
    pieces = text.split(_DOCSTRING_QUOTES)
    if len(pieces) % 2:  # Otherwise some quotes do not pair up, and code would be taken for a comment.
        line = -1
        for code, docstring in zip(pieces[::2], pieces[1::2], strict=False):
            first = line + code.count("\n")
            line = first + docstring.count("\n")
            first += "=" in code[code.rfind("\n") + 1 :]  # The line that assigns a long string is code.
            roles[first : line + 1] = _COMMENT_BYTE * (line + 1 - first)
    roles[:INTRODUCTION_LINES] = roles[:INTRODUCTION_LINES].replace(_COMMENT_BYTE, bytes([LineRole.INTRODUCTION]))
    return roles
