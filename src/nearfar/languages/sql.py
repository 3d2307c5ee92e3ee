"""The definitions, comments and strings of SQL, found by a lexer.

The dialects differ too much for one grammar: tree-sitter's reports errors in most files that define a routine.
"""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.languages.definition import MAX_HEADER_CHARS, Definition, DefinitionKind, signature_of

# `/*!50001 VIEW` is MySQL's, and is run. `PROMPT`, `REM` and a backslash start a client's line.
_COMMENT = (
    r"(?P<comment>--.*+|/\*(?!!)(?:(?:[^*/]++|\*(?!/)|/(?!\*)|/\*(?:[^*/]++|\*(?!/)|/(?!\*))*+\*/)*+\*/|(?s:.*?)(?:\*/|\Z))"
    r"|^(?:#[ #]|(?i:prompt|rem(?:ark)?) (?![ =]*+[a-zA-Z]++[,(])|\\\w).*+)"
)
# Only in MySQL and after an `E` does a backslash escape a quote, so one that ends a value is taken to end it.
_STRING = (
    r"(?P<string>'(?:[^'\\]++|''|\\'(?![\s,;)|']|\Z)|\\\\|\\)*+(?:'|\Z)"
    r"|\b[qQ]'(?s:\[.*?(?:\]'|\Z)|\{.*?(?:\}'|\Z)|\(.*?(?:\)'|\Z)|!.*?(?:!'|\Z))"  # Oracle's q'[it's]'
    r"|(?<=FROM stdin;)(?s:.*?)(?:^\\\.|\Z))"  # The rows of a dump
)
_QUOTED = r'"[^"\n]*+"|`[^`\n]*+`|\[[\w ]++\]'
_TOKEN = re.compile(
    rf"{_COMMENT}|{_STRING}|(?P<end>^[ \t]*+(?:GO|/)[ \t]*+$)|^[ \t]*+DELIMITER[ \t]++(?P<delimiter>\S++)"
    rf"|(?P<dollars>\$(?:[^\W\d]\w*+)?\$)|(?P<mark>/\*!\d*+|\*/)|(?P<word>[\w@#]++|{_QUOTED})|\S",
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


def definitions_in(text: str) -> tuple[list[Definition], bool]:
    """Return what the CREATE statements define, with their columns and members; and whether a string never ends."""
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

    found, tokens = [], list(_tokens(text))
    for statement in _statements(tokens, text):
        if not (created := _created(statement)):
            continue
        thing, names = created
        after = statement.index(names[-1]) + 1
        kind = DefinitionKind.FUNCTION if thing in _ROUTINES else DefinitionKind.VALUE
        header = statement[: _header_end(statement, after, is_table=thing == "TABLE")]
        found.append(
            definition(names, DefinitionKind.TYPE if thing in _TYPES or thing == "PACKAGE" else kind, statement, header)
        )
        if thing == "TABLE":
            found += (definition(each[:1], DefinitionKind.FIELD, each, each) for each in _columns(statement[after:]))
        for each in _members(statement, text) if thing == "PACKAGE" else ():
            found.append(
                definition(
                    each[1:2] or each, DefinitionKind.FUNCTION, each, each[: _header_end(each, 2, is_table=False)]
                )
            )
    is_unclosed = any(each.kind == "string" and each.end == len(text) and text[-1] not in "'$" for each in tokens[-1:])
    return found, is_unclosed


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
        elif kind == "string" and found[0][0].isspace():  # The rows of a dump are no part of a statement.
            kind = "end"
        elif found[0] == ";" and delimiter == ";":
            kind = "semicolon"
        if kind not in ("comment", "mark"):
            yield _Token(kind, "" if kind == "string" else text[start:position].upper(), start, position)


def _statements(tokens: list[_Token], text: str) -> Iterator[list[_Token]]:
    """Split the tokens into statements. Inside a routine's body, a semicolon ends none."""
    position, has_ends = 0, any(each.kind == "end" for each in tokens)
    while position < len(tokens):
        thing = (_created(tokens[position : position + 2 * _MAX_MODIFIERS]) or ("",))[0]
        end = _end_of(tokens, position, text, thing, has_ends)
        yield tokens[position:end]
        position = max(end, position + 1)


def _end_of(tokens: list[_Token], start: int, text: str, thing: str, has_ends: bool) -> int:
    """Return the position after the statement at `start`. `has_ends` tells that the file has marks such as GO."""
    depth, awaits_block = 0, False
    for position in range(start, len(tokens)):
        token, following = tokens[position], tokens[position + 1].word if position + 1 < len(tokens) else ""
        is_next = token.word == "CREATE" and position > start and text[token.start - 1] == "\n"
        if token.kind == "end" or (is_next and depth <= 0 and not (awaits_block and has_ends)):
            return position
        if token.kind == "semicolon" and depth <= 0 and not awaits_block and thing != "PACKAGE":
            return position + 1
        if thing not in _ROUTINES or thing == "PACKAGE":
            continue
        if token.word in ("BEGIN", "CASE") and tokens[position - 1].word != "END" and not following.startswith("TRAN"):
            # In T-SQL a first block need not be the whole body, which runs to GO.
            depth, awaits_block = (
                depth + 1,
                awaits_block
                and (token.word == "CASE" or (has_ends and tokens[position - 1].word not in ("AS", "IS", ";"))),
            )
        elif token.word == "END" and following not in ("IF", "LOOP", "WHILE", "REPEAT", "FOR"):
            depth -= 1
        elif token.word in ("AS", "IS", "DECLARE") and not depth:
            # Oracle declares variables here, and T-SQL needs no block. `AS ROW` and `AS '...'` start no body.
            awaits_block |= following not in ("", "ROW", "NEW", "OLD", "NULL", "NOT", "DISTINCT")
    return len(tokens)


def _members(package: list[_Token], text: str) -> Iterator[list[_Token]]:
    """Yield the procedures and functions of an Oracle package."""
    position = 0
    while (position := position + 1) < len(package) - 1:
        if package[position].word in ("PROCEDURE", "FUNCTION") and package[position - 1].word in (";", "AS", "IS"):
            end = _end_of(package, position, text, package[position].word, has_ends=False)
            yield package[position:end]
            position = end - 1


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
