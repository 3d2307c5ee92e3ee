"""The files that one look-up may read, each parsed on first use, and the names that they declare."""

import math
import os
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from nearfar.files.reading import open_checked, text_from
from nearfar.files.stamps import Stamp, stamp_of
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.languages.components import code_of
from nearfar.languages.grammars import Grammar
from nearfar.languages.outline import Outline
from nearfar.languages.parsing import ParseTree, parse
from nearfar.languages.registry import Language, language_of
from nearfar.languages.signatures import DeclaredParameter
from nearfar.languages.syntax import BindingKind, Declaration, ScopeKind, Syntax, ancestors, word_of
from nearfar.languages.syntaxes import syntax_of
from nearfar.permissions.redaction import Redactor
from nearfar.text.decoding import decode

MAX_READ_BYTES = 200_000_000
MAX_PARSED_FILE_BYTES = 8_000_000
"""The size of the largest file that is parsed. A larger one gives only whole-word matches."""
ONE_FILE_SHARE = 0.4
MAX_NESTING = 250
"""The greatest depth in a syntax tree at which a name is still resolved."""
MAX_KEPT_BYTES = 6_000_000
"""The most source whose trees a worker keeps for its next job, which mostly needs the same base classes and modules."""

_trees: dict[tuple[str, bytes, bytes], ParseTree] = {}


class LimitReached(Exception):
    """The error for a look-up that has used up its time or its memory."""


class Binding(NamedTuple):
    """One declaration of a name."""

    file: "SourceFile"
    name: Node
    declaration: Declaration
    scope: Node
    """The function, type or namespace that it belongs to, or the file's root."""

    @property
    def kind(self) -> BindingKind:
        return self.declaration.kind


def word_spans(source: bytes, word: str, *, ignores_case: bool = False) -> Iterator[tuple[int, int]]:
    # With the word first, the regex engine can skip ahead to it.
    escaped = re.escape(word.encode())
    pattern = rb"%s(?<!\w%s)(?!\w)" % (escaped, escaped)
    return (found.span() for found in re.finditer(pattern, source, re.IGNORECASE if ignores_case else re.NOFLAG))


def _recent_tree(grammar: Grammar, source: bytes, code: bytes) -> ParseTree:
    """Parse a file, or reuse its tree from an earlier job of this worker; the text is the key."""
    tree = _trees.pop((grammar.loader, code, source), None) or parse(grammar, source, code)
    _trees[grammar.loader, code, source] = tree
    return tree


def forget_old_trees() -> None:
    kept_bytes = 0
    for key in reversed(list(_trees)):
        if (kept_bytes := kept_bytes + len(key[1])) > MAX_KEPT_BYTES:
            del _trees[key]


class SourceFile:
    def __init__(self, path: str, source: bytes, language: Language, syntax: Syntax, project: "Project") -> None:
        assert language.grammar
        self.path, self.source, self.language, self.syntax, self.project = path, source, language, syntax, project
        self.folder = path.rpartition("/")[0]
        self.is_component = language.grammar.is_component
        self.code = code_of(path, source) if self.is_component else source
        """The text in which names are sought. A component's goes on past its source, to declare its own name."""
        self.tree = _recent_tree(language.grammar, source, self.code)
        self.root = self.tree.root
        self.parameters: dict[Node, list[DeclaredParameter]] = {}
        """The parameters of the functions that have been asked about, by their names."""
        self._bindings: dict[str, dict[Node, Binding]] = {}
        self._by_scope: dict[str, dict[Node, list[Binding]]] = {}
        self._scopes: dict[Node, tuple[Node, ...]] = {}

    @cached_property
    def package(self) -> tuple[str, ...]:
        return self.syntax.package(self)

    @cached_property
    def lines(self) -> list[bytes]:
        return self.source.split(b"\n")

    def line_of(self, node: Node) -> int:
        return node.start_point[0] + 1 if node.start_byte < len(self.source) else 1

    def tokens(self, word: str) -> Iterator[tuple[int, Node]]:
        """Yield the byte at which each occurrence of the word starts, with the smallest node that holds it."""
        exact = word.encode()
        for start, end in word_spans(self.code, word, ignores_case=self.language.ignores_case):
            self.project.check_time()
            node = self.root.descendant_for_byte_range(start, end) or self.root
            if self.code.startswith(exact, start) or self.is_name(node, word):
                yield start, node

    def is_name(self, node: Node, word: str) -> bool:
        if not self.syntax.is_name(node):
            return False
        return (own := word_of(node)) == word or (own.lower() == word.lower() and self.syntax.ignores_case(node))

    def scopes(self, node: Node) -> tuple[Node, ...]:
        """Return the functions, types and namespaces around the node from the inside out, and then the root."""
        passed: list[Node] = []
        for parent in ancestors(node):
            if parent in self._scopes:
                break
            passed.append(parent)
            if len(passed) > MAX_NESTING:
                raise RecursionError
        else:
            parent = self.root
        scopes = self._scopes.get(parent, (self.root,))
        for each in reversed(passed):
            self._scopes[each] = scopes = (each, *scopes) if self.scope_kind(each) else scopes
        return scopes

    def scope_kind(self, node: Node) -> ScopeKind | None:
        return None if node == self.root else self.syntax.scope_kind(node)

    def bindings(self, word: str) -> dict[Node, Binding]:
        """Return every declaration of that name in the file, in order, by its name's node."""
        if word not in self._bindings:
            names = (node for _, node in self.tokens(word) if self.is_name(node, word))
            found = [self._bind(name, each) for name in names if (each := self.syntax.declaration(name))]
            deferring = {each.scope for each in found if each.kind is BindingKind.OUTER}
            self._bindings[word] = {each.name: each for each in found if each.scope not in deferring}
        return self._bindings[word]

    def bindings_by_scope(self, word: str) -> dict[Node, list[Binding]]:
        """Return, by scope, the declarations that the word can refer to without a qualifier."""
        if word not in self._by_scope:
            by_scope: dict[Node, list[Binding]] = {}
            for each in self.bindings(word).values():
                if each.kind not in (BindingKind.ATTRIBUTE, BindingKind.EXPORT) and not each.declaration.owner:
                    by_scope.setdefault(each.scope, []).append(each)
            self._by_scope[word] = by_scope
        return self._by_scope[word]

    def _bind(self, name: Node, declaration: Declaration) -> Binding:
        # A parameter may be declared by its function's own node, but a function lies in the scope around it.
        is_inside = declaration.kind in (BindingKind.VARIABLE, BindingKind.TYPE_PARAMETER)
        scopes = self.scopes(declaration.node)
        if is_inside and self.scope_kind(declaration.node) is ScopeKind.FUNCTION:
            scopes = (declaration.node,)
        elif declaration.kind is BindingKind.ATTRIBUTE:
            scopes = tuple(each for each in scopes if self.scope_kind(each) is ScopeKind.TYPE) or scopes
        elif declaration.kind is BindingKind.EXPORT:
            scopes = (self.root,)
        return Binding(self, name, declaration, scopes[0])


class Project:
    """The files of one look-up. Only those in `paths` are read, which holds only what the permission rules allow."""

    def __init__(self, root: str, paths: Iterable[str], quoted: Iterable[str], redact: Redactor) -> None:
        self._redact = redact
        self.paths = frozenset(paths)
        self.word = ""
        """The name that is being looked up."""
        self.mentioning: Sequence[str] = ()
        """The files that hold that name."""
        self._quoted = frozenset(quoted)
        """The files whose lines may be shown. Only these need redacting."""
        self.stamps: dict[str, Stamp] = {}
        """The stamps of the files that were read."""
        self._deadline = time.monotonic()
        self._file_deadline = math.inf
        self._root = root
        self._sources: dict[str, bytes] = {}
        self._files: dict[str, SourceFile | None] = {}
        self._packages: dict[str, dict[str, str]] = {}
        self.outlines: dict[str, Outline] = {}
        """The outlines of the files that have a lexer and no syntax tree."""
        self._declared: dict[Syntax, dict[str, list[str]]] = {}
        self._read_bytes = 0
        self._bytes_to_parse = 0.0

    def allow(self, seconds: float, bytes_to_parse: float) -> None:
        """Raise the limits by so much. They start at nothing."""
        self._deadline += seconds
        self._bytes_to_parse += bytes_to_parse

    @contextmanager
    def one_file(self) -> Iterator[None]:
        """Limit the work on one file to a share of the time that is left, so that others get their turn."""
        now = time.monotonic()
        self._file_deadline = now + ONE_FILE_SHARE * (self._deadline - now)
        try:
            yield
        finally:
            self._file_deadline = math.inf

    def check_time(self) -> None:
        if time.monotonic() > min(self._deadline, self._file_deadline):
            raise LimitReached

    def source(self, path: str) -> bytes:
        """Return a file's text in UTF-8, or nothing if it cannot be read or is too large."""
        if path not in self._sources:
            if self._read_bytes > MAX_READ_BYTES:
                raise LimitReached
            self._sources[path] = self._read(path) if path in self.paths else b""
            self._read_bytes += len(self._sources[path])
        return self._sources[path]

    def file(self, path: str) -> SourceFile | None:
        """Return the parsed file, or None if there is nothing to parse or no parser for it."""
        if path not in self._files:
            self.check_time()
            syntax = syntax_of(language := language_of(path))
            source = self.source(path) if syntax else b""
            if len(source) > self._bytes_to_parse:
                raise LimitReached
            self._bytes_to_parse -= len(source)
            self._files[path] = SourceFile(path, source, language, syntax, self) if syntax and source else None
        return self._files[path]

    def files_with(self, word: str, paths: Iterable[str], syntax: Syntax) -> Iterator[SourceFile]:
        """Yield the files among `paths` that are in that language and hold the word."""
        encoded = word.encode()
        for path in dict.fromkeys(paths):
            if syntax_of(language := language_of(path)) is syntax:
                source = self.source(path)
                has_word = encoded.lower() in source.lower() if language.ignores_case else encoded in source
                if has_word and (file := self.file(path)):
                    yield file

    def declaring(self, word: str, syntax: Syntax) -> list[str]:
        """Return the files of a language that may declare the word, by the look of their lines."""
        if syntax not in self._declared:
            by_word, find = defaultdict(list), re.compile(syntax.declared_names.encode()).findall
            name = f":{type(syntax).__name__}"
            for path in sorted(each for each in self.paths if language_of(each).syntax.endswith(name)):
                self.check_time()
                for declared in set(find(self.source(path))):
                    by_word[declared.decode()].append(path)
            self._declared[syntax] = by_word
        return [*self._declared[syntax].get(word, ()), *(self.mentioning if word == self.word else ())]

    def ending_in(self, ending: str, near: str) -> list[str]:
        """Return the files whose paths end so: first the one beside the file `near`, then those closest to it."""
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(near), ending.lstrip("/")))
        ending = re.sub(r"\A(?:\.{0,2}/)*+", "/", ending)
        found = (
            path for path in self.named(posixpath.basename(ending).partition(".")[0]) if f"/{path}".endswith(ending)
        )
        return sorted(found, key=lambda path: (path != beside, -len(posixpath.commonpath([path, near])), len(path)))

    def named(self, name: str) -> list[str]:
        """Return the files called `name`, whatever their extension, letter case and underscores."""
        return self._by_stem.get(_folded(name), [])

    def in_folder(self, folder: str) -> list[str]:
        return self.folders.get(folder, [])

    def folders_named(self, name: str) -> list[str]:
        return self._folders_by_name.get(name, [])

    def declared_in(self, manifest: str, pattern: str) -> dict[str, str]:
        """Map the package name that the pattern's group finds in each `manifest` file to that file's folder."""
        if manifest not in self._packages:
            paths = (path for path in self.named(manifest.partition(".")[0]) if f"/{path}".endswith(f"/{manifest}"))
            names = ((re.search(pattern, self.source(path).decode()), path) for path in paths)
            self._packages[manifest] = {name[1]: path.rpartition("/")[0] for name, path in names if name}
        return self._packages[manifest]

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        by_folder = defaultdict(list)
        for path in sorted(self.paths):
            by_folder[folder := path.rpartition("/")[0]].append(path)
            while folder and (folder := folder.rpartition("/")[0]) not in by_folder:
                by_folder[folder] = []
        return dict(by_folder)

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for folder in self.folders:
            by_name[folder.rpartition("/")[2]].append(folder)
        return by_name

    @property
    def name(self) -> str:
        return os.path.basename(self._root)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        by_stem = defaultdict(list)
        for path in sorted(self.paths):
            by_stem[_folded(path.rpartition("/")[2].partition(".")[0])].append(path)
        return by_stem

    def _read(self, path: str) -> bytes:
        with suppress(OSError), open_checked(os.path.join(self._root, path)) as opened:
            self.stamps[path] = stamp = stamp_of(os.fstat(opened.fileno()))
            # The search has decided which large files count.
            if stamp.size <= (MAX_PARSED_FILE_BYTES if path in self._quoted else MAX_FILE_BYTES):
                data = opened.read(stamp.size) or b""
                text = text_from(data, path, self._redact).text if path in self._quoted else decode(data)
                return text.encode("utf-8", "replace")
        return b""


def _folded(name: str) -> str:
    return name.replace("_", "").lower()
