"""A folder's files with their main definitions, ranked by how many other files mention those.

Nothing is parsed and no import is resolved, so the counts are estimates. They are only for putting things in order.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, takewhile
from pathlib import Path
from typing import NamedTuple

from nearfar.code.find.index import read_text
from nearfar.files.ripgrep import Problem
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import FileKind, file_kind, module_word
from nearfar.languages.recognition import defining_lines
from nearfar.languages.registry import language_of
from nearfar.languages.roles import LineRole, line_roles
from nearfar.permissions.redaction import Redactor
from nearfar.ranking.words import qualified_parts
from nearfar.runtime.threads import checkpoint

MAX_FOLDER_BYTES = 25_000_000
MAX_NEARBY_BYTES = 8_000_000
"""The most bytes read from files outside the folder, which are read only for the names that they use."""

_WORD_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_$" else ord(" ") for byte in range(256))
_EXPORT = re.compile(r"^export (?:type )?(?:\{[^{}]*+|.*+)", re.MULTILINE)  # `export class A`, or `export { a, b`
_MEMBER = re.compile(r"func \(|\s++type ")  # Go's `func (s *Stack) Push(`, or Rust's `    type Output = u8;`
_IS_CODE = bytes(role < LineRole.COMMENT for role in range(256))


class MainDefinition(NamedTuple):
    name: str
    line: int
    used_by: int
    """About how many other files mention it."""


class FileSummary(NamedTuple):
    path: str
    definitions: list[MainDefinition]
    """The file's main definitions, the most used first."""
    used_by: int


class Overview(NamedTuple):
    files: list[FileSummary]
    """The files: source, then tests, documents and generated files. Within each kind, the most used come first."""
    unread: int
    """The number of code files that are listed without definitions, for lack of time or for their size."""
    problems: list[Problem]


class _Defined(NamedTuple):
    name: str
    line: int
    kind: DefinitionKind
    is_private: bool


def overview_of(
    root: Path, inside: Sequence[str], outside: Sequence[str], seconds: float, redact: Redactor
) -> Overview:
    """Summarise the files `inside`. Those `outside` only count as users. Reading stops after `seconds`."""
    deadline, problems = time.monotonic() + seconds, list[Problem]()
    code = sorted(filter(_is_code, inside), key=lambda path: (file_kind(path), path.count("/"), path))
    defined: dict[str, list[_Defined]] = {}
    texts: dict[str, bytes] = {}
    for path, text in _texts(root, code, MAX_FOLDER_BYTES, deadline, problems, redact):
        roles = line_roles(text)
        defined[path], texts[path] = _main_definitions(path, text, roles), _without_comments(text, roles)
    for path, text in _texts(root, _nearest_first(outside, code), MAX_NEARBY_BYTES, deadline, [], redact):
        texts[path] = _without_comments(text, line_roles(text))
    usage = _Usage(defined, texts)
    files = [usage.summary(path, defined.get(path, [])) for path in inside]
    files.sort(
        key=lambda file: (file_kind(file.path), -file.used_by, not file.definitions, file.path.count("/"), file.path)
    )
    return Overview(files, len(code) - len(defined) - len(problems), problems)


class _Usage:
    def __init__(self, defined: dict[str, list[_Defined]], texts: dict[str, bytes]) -> None:
        self._definers: dict[str, set[str]] = defaultdict(set)
        for path, definitions in defined.items():
            for each in definitions:
                if each.kind is not DefinitionKind.DECLARATION:
                    self._definers[_word(each.name)].add(path)
        names = {_word(each.name) for definitions in defined.values() for each in definitions}
        wanted = {word.encode("utf-8", "replace"): word for word in (*names, *map(module_word, defined))}
        self._mentions: dict[str, set[str]] = defaultdict(set)
        for path, text in texts.items():
            checkpoint()
            for word in wanted.keys() & text.translate(_WORD_BYTES).split():
                self._mentions[wanted[word]].add(path)

    def summary(self, path: str, definitions: list[_Defined]) -> FileSummary:
        checkpoint()
        all_users, ranked = set[str](), []
        for each in definitions:
            all_users |= (users := set() if each.is_private else self._users(path, _word(each.name)))
            ranked.append((-len(users), each.is_private, each.kind, each.line, each.name))
        main = [MainDefinition(name, line, -count) for count, _, _, line, name in sorted(ranked)]
        return FileSummary(path, main, len(all_users))

    def _users(self, path: str, word: str) -> set[str]:
        """Return the files that use `word`. A plain word like `size`, or a shared name, needs its module's name too."""
        users = self._mentions[word]
        if (word.islower() and word.isalnum()) or len(self._definers[word]) > 1:
            users = users & self._mentions[module_word(path)]
        return users - self._definers[word] - {path}


def _is_code(path: str) -> bool:
    language = language_of(path)
    return bool(language.rules and language.files) and not language.is_data


def _texts(
    root: Path, paths: Sequence[str], room_bytes: int, deadline: float, problems: list[Problem], redact: Redactor
) -> Iterator[tuple[str, str]]:
    for path in paths:
        checkpoint()
        if room_bytes <= 0 or time.monotonic() > deadline:
            return
        try:
            if (size := os.path.getsize(root / path)) <= MAX_FILE_BYTES:
                room_bytes -= size
                yield path, file.text if (file := read_text(root, path, redact)) else ""
        except OSError as error:
            problems.append(Problem(path, error.strerror or str(error)))


def _nearest_first(outside: Sequence[str], code: Sequence[str]) -> list[str]:
    """Return the files that could use `code`: those in its families of languages, less generated ones."""
    families, home = {language_of(path).rules for path in code}, code[0].split("/") if code else []

    def distance(path: str) -> tuple[FileKind, int, str]:
        checkpoint()
        return file_kind(path), -len(list(takewhile(bool, map(str.__eq__, home, path.split("/"))))), path

    related = sorted(distance(path) for path in outside if language_of(path).rules in families)
    return [path for kind, _, path in related if kind is not FileKind.GENERATED]


def _without_comments(text: str, roles: bytearray) -> bytes:
    return "\n".join(compress(text.split("\n"), roles.translate(_IS_CODE))).encode("utf-8", "replace")


def _main_definitions(path: str, text: str, roles: bytearray) -> list[_Defined]:
    """Return a file's types and unindented definitions, or its functions if it has neither."""
    language, lines, found = language_of(path), text.split("\n"), defining_lines(path, text, roles)
    exported = set(re.findall(r"[\w$]++", "\n".join(_EXPORT.findall(text))))
    private = re.compile(language.private) if language.private else None
    main = [
        each
        for each in found
        if (each.kind is DefinitionKind.TYPE or not each.indented)
        and (each.kind is not DefinitionKind.DECLARATION or language.is_header)
        and not _MEMBER.match(lines[each.line])
    ]
    defined: dict[str, _Defined] = {}
    for line, name, kind, indented in main or (each for each in found if each.kind is DefinitionKind.FUNCTION):
        is_private = name.startswith("_") or bool(private and private.match(lines[line].lstrip()))
        is_unexported = bool(exported) and not indented and name not in exported
        defined.setdefault(name, _Defined(name, line + 1, kind, is_private or is_unexported))
    return list(defined.values())


def _word(name: str) -> str:
    return qualified_parts(name)[-1]
