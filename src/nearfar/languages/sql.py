"""The definitions, comments and strings of SQL, found by a lexer.

The dialects differ too much for one grammar: tree-sitter's reports errors in most files that define a routine.
"""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.languages.definition import MAX_HEADER_CHARS, Definition, DefinitionKind, signature_of

_COMMENT = r"(?P<comment>--.*+|/\*(?s:.*?)(?:\*/|\Z)|^#[ #].*+)"
# Only in MySQL and after an `E` does a backslash escape a quote, so one that ends a value is taken to end it.
_STRING = r"(?P<string>'(?:[^'\\]++|''|\\'(?![\s,;)|']|\Z)|\\\\|\\)*+(?:'|\Z))"
_QUOTED = r'"[^"\n]*+"|`[^`\n]*+`|\[[\w ]++\]'
_TOKEN = re.compile(
    rf"{_COMMENT}|{_STRING}|(?P<end>^[ \t]*+(?:GO|/)[ \t]*+$)|^[ \t]*+DELIMITER[ \t]++(?P<delimiter>\S++)"
    rf"|(?P<dollars>\$(?:[^\W\d]\w*+)?\$)|(?P<word>[\w@#]++|{_QUOTED})|\S",
    re.IGNORECASE | re.MULTILINE,
)
_TEXT = re.compile(f"{_COMMENT}|{_STRING}|{_QUOTED}".encode(), re.MULTILINE)
_ROUTINES = {"FUNCTION", "PROCEDURE", "PROC", "TRIGGER", "PACKAGE", "EVENT", "AGGREGATE", "MACRO"}
_TYPES = {"TABLE", "VIEW", "TYPE", "DOMAIN"}
_VALUES = {"INDEX", "SEQUENCE", "GENERATOR", "SCHEMA", "RULE", "POLICY", "SYNONYM", "ROLE", "EXTENSION", "DATABASE"}
_BEFORE_NAME = {"IF", "NOT", "EXISTS", "CONCURRENTLY", "BODY"}
_NOT_COLUMNS = {"CONSTRAINT", "PRIMARY", "FOREIGN", "UNIQUE", "CHECK", "KEY", "INDEX", "FULLTEXT", "LIKE", "EXCLUDE"}
_MAX_MODIFIERS = 14


class _Token(NamedTuple):
    kind: str
    word: str
    """The text in upper case."""
    start: int
    end: int


def comments_and_strings(source: bytes) -> Iterator[tuple[int, int, bool]]:
    """Yield the start and end of each comment and string, and whether it is a comment. A routine's body is code."""
    return ((*each.span(), each.lastgroup == "comment") for each in _TEXT.finditer(source) if each.lastgroup)


def definitions_in(text: str) -> list[Definition]:
    """Return what each CREATE statement defines, and the columns of its tables."""
    starts, lines = [0, *(each.end() for each in re.finditer("\n", text))], text.split("\n")

    def definition(names: list[_Token], kind: DefinitionKind, own: list[_Token], header: list[_Token]) -> Definition:
        first, last = bisect_right(starts, own[0].start), bisect_right(starts, own[-1].end - 1)
        column = own[0].start - starts[first - 1]
        while kind is not DefinitionKind.FIELD and first > 1 and lines[first - 2].lstrip().startswith("--"):
            first -= 1
        gaps = [" " * (each.start > before.end) for before, each in zip([header[0], *header], header, strict=False)]
        signature = "".join(gap + text[each.start : each.end] for gap, each in zip(gaps, header, strict=True))
        return Definition(
            tuple(text[each.start : each.end].strip('"`[]') for each in names),
            kind,
            signature_of(signature, MAX_HEADER_CHARS),
            (first, column),
            (last, sys.maxsize if kind is not DefinitionKind.FIELD else own[-1].end - starts[last - 1]),
            bisect_right(starts, names[-1].start),
        )

    found = []
    for statement in _statements(text):
        if not (created := _created(statement)):
            continue
        thing, names = created
        after = statement.index(names[-1]) + 1
        kind = DefinitionKind.FUNCTION if thing in _ROUTINES else DefinitionKind.VALUE
        header = statement[: _header_end(statement, after, is_table=thing == "TABLE")]
        found.append(definition(names, DefinitionKind.TYPE if thing in _TYPES else kind, statement, header))
        if thing == "TABLE":
            found += (definition(each[:1], DefinitionKind.FIELD, each, each) for each in _columns(statement[after:]))
    return found


def _tokens(text: str) -> Iterator[_Token]:
    """Yield the tokens, less comments. A body in dollar quotes is one string, and a client's delimiter is an end."""
    position, delimiter = 0, ";"
    while found := _TOKEN.search(text, position):
        kind, (start, position) = found.lastgroup or "", found.span()
        if kind == "delimiter":
            delimiter, kind, start = found[kind], "end", position
        elif delimiter != ";" and text.startswith(delimiter, start):
            kind, position = "end", start + len(delimiter)
        elif kind == "dollars":
            closing = text.find(found[0], position)
            kind, position = "string", len(text) if closing < 0 else closing + len(found[0])
        elif found[0] == ";" and delimiter == ";":
            kind = "semicolon"
        if kind != "comment":
            yield _Token(kind, "" if kind == "string" else text[start:position].upper(), start, position)


def _statements(text: str) -> Iterator[list[_Token]]:
    """Split the text into statements. Inside a routine's body, a semicolon ends none."""
    tokens = list(_tokens(text))
    own: list[_Token] = []
    is_routine, depth, awaits_block = False, 0, False
    for position, token in enumerate(tokens):
        following = tokens[position + 1].word if position + 1 < len(tokens) else ""
        starts_line = token.start == 0 or text[token.start - 1] == "\n"
        if token.kind == "end" or (token.word == "CREATE" and starts_line and depth <= 0):
            yield own
            own, is_routine, depth, awaits_block = [], False, 0, False
            if token.kind == "end":
                continue
        before = own[-1].word if own else ""
        own.append(token)
        if token.word in _ROUTINES and len(own) <= _MAX_MODIFIERS and own[0].word == "CREATE":
            is_routine = (_created([*own, token]) or ("",))[0] in _ROUTINES
        elif is_routine and token.word in ("BEGIN", "CASE") and before != "END" and not following.startswith("TRAN"):
            depth, awaits_block = depth + 1, awaits_block and token.word == "CASE"
        elif is_routine and token.word == "END" and following not in ("IF", "LOOP", "WHILE", "REPEAT", "FOR"):
            depth -= 1
        elif is_routine and token.word in ("AS", "IS", "DECLARE") and not depth:
            # Oracle declares variables here, and T-SQL needs no block. `AS ROW` and `AS '...'` start no body.
            awaits_block = following not in ("", "ROW", "NEW", "OLD", "NULL", "NOT", "DISTINCT")
        elif token.kind == "semicolon" and depth <= 0 and not awaits_block:
            yield own
            own, is_routine, depth = [], False, 0
    yield own


def _created(statement: list[_Token]) -> tuple[str, list[_Token]] | None:
    """Return the kind of thing that a CREATE statement makes, and the parts of its name."""
    if not statement or statement[0].word != "CREATE":
        return None
    things = _ROUTINES | _TYPES | _VALUES
    position = next((index for index, each in enumerate(statement[:_MAX_MODIFIERS]) if each.word in things), 0)
    rest = [each for each in statement[position + 1 : position + _MAX_MODIFIERS] if each.word not in _BEFORE_NAME]
    if not position or not rest or rest[0].kind != "word" or rest[0].word == "ON":
        return None
    names = rest[:1]
    while len(rest) > 2 and rest[1].word == "." and rest[2].kind == "word":
        names, rest = [*names, rest[2]], rest[2:]
    return statement[position].word, names


def _header_end(statement: list[_Token], start: int, *, is_table: bool) -> int:
    depth = 0
    for position in range(start, len(statement)):
        word = statement[position].word
        if not depth and (word in ("AS", "IS", "BEGIN", "DECLARE", ";") or (is_table and word == "(")):
            return position
        depth += (word == "(") - (word == ")")
    return len(statement)


def _columns(rest: list[_Token]) -> Iterator[list[_Token]]:
    depth, own = 0, list[_Token]()
    for token in rest if rest and rest[0].word == "(" else ():
        depth -= token.word == ")"
        if not depth or (depth == 1 and token.word == ","):
            if own and own[0].kind == "word" and own[0].word not in _NOT_COLUMNS:
                yield own
            if token.word == ")":
                return
            own = []
        else:
            own.append(token)
        depth += token.word == "("
