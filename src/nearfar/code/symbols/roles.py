"""What each line of a source file is for, judged by how it starts. The same rule serves every language."""

import re
from enum import IntEnum

INTRODUCTION_LINES = 40


class Role(IntEnum):
    CODE = 0
    IMPORT = 1
    COMMENT = 2
    INTRODUCTION = 3
    """A comment near the top, where a file says what it is for."""


_COMMENT_MARKS = ("//", "/*", "*", "--", "# ", "##", "{-", ";;")
_IMPORT_MARKS = ("import ", "from ", "use ", "pub use ", "using ", "require ", "#include", "alias ", "package ")
_ROLE_BY_MARK = (
    {"": Role.CODE} | dict.fromkeys(_COMMENT_MARKS, Role.COMMENT) | dict.fromkeys(_IMPORT_MARKS, Role.IMPORT)
)
_MARKS = "|".join(map(re.escape, _COMMENT_MARKS + _IMPORT_MARKS))
_MARK = re.compile(rf"\n[ \t]*+((?!# ++define)(?:{_MARKS})|)")
_DOCSTRING_QUOTES = '"""'


def line_roles(text: str) -> bytearray:
    """One Role for each line."""
    roles = bytearray(map(_ROLE_BY_MARK.__getitem__, _MARK.findall(f"\n{text}")))
    pieces = text.split(_DOCSTRING_QUOTES)
    if len(pieces) % 2:  # Otherwise some quotes do not pair up, and code would be taken for a comment.
        line = 0
        for code, docstring in zip(pieces[::2], pieces[1::2], strict=False):
            first = line + code.count("\n")
            line = first + docstring.count("\n")
            roles[first : line + 1] = bytes([Role.COMMENT]) * (line + 1 - first)
    roles[:INTRODUCTION_LINES] = roles[:INTRODUCTION_LINES].replace(bytes([Role.COMMENT]), bytes([Role.INTRODUCTION]))
    return roles
