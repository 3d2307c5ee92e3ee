"""What a file is to someone looking for code, judged by its path alone."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from nearfar.languages.registry import STUBS, language_of
from nearfar.text import lazy_regex


class FileKind(IntEnum):
    """The kinds of file, from the most interesting to the least."""

    SOURCE = 0
    TEST = 1
    DOCS = 2
    GENERATED = 3


_FOLDERS = (
    r"(?P<GENERATED>vendor(?:ed)?|_vendor|third[_-]?party|3rdparty|node_modules|site-packages|dist|generated"
    r"|__generated__|__snapshots__|bower_components)"
    r"|(?P<TEST>(?:.*[._-])?(?:unit|self)?tests?|test[_-]?(?:suite|data|cases)|testing|specs?|__tests__|__mocks__"
    r"|fixtures|e2e)"
    r"|(?P<DOCS>docs?|documentation|examples?|samples?)"
)
# test_app.py, app.spec.ts, AppTest.java
_TEST_NAME = lazy_regex(r"(?:tests?|spec|conftest)[._-]|.*(?:[._-](?:tests?|spec|unittest)|[a-z0-9](?:Tests?|Spec))\.")
# app.min.js, api.pb.go, api_pb2.py
_GENERATED_NAME = lazy_regex(r"[.-](?:min|bundle|pb|generated|gen|g|designer|lock)\.|_(?:pb2|pb2_grpc|generated)\.")
_NAMED_AFTER_FOLDER = ("index", "__init__", "mod", "lib", "init")
_DOCS_NAMES = ("README", "CHANGELOG", "CHANGES", "NEWS", "LICENSE", "COPYING", "AUTHORS")


def is_stub(path: str) -> bool:
    """Whether the file only declares the types of code that lies elsewhere."""
    return path.endswith(STUBS)


@lru_cache(maxsize=8)
def inline_tests(path: str, source: bytes) -> list[range]:
    """Return the lines of each test and test module in a Rust file, which keeps its tests beside its code."""
    if not path.endswith(".rs") or b"test" not in source:
        return []
    modules = re.finditer(
        rb"(?ms)^([ \t]*+)#\[(?:cfg\(test\)|(?:\w++::)?test\b[^\n]*)\]\s++(?:#[^\n]*+\s++)*+(?:pub\S* )?"
        rb"(?:mod \w++ \{|(?:async )?fn )(?:[^\n]*\}$|.*?(?:^\1\}|\Z))",
        source,
    )
    return [range(source.count(b"\n", 0, each.start()) + 1, source.count(b"\n", 0, each.end()) + 2) for each in modules]


def module_word(path: str) -> str:
    """Return a word that any import of the file has: `b` for `a/b.py`, `a/my-b.ts` and `b/index.js`."""
    *_, folder, name = ["", *path.split("/")]
    stem = name.partition(".")[0]
    return (folder if stem in _NAMED_AFTER_FOLDER or language_of(name).has_folder_modules else stem).rpartition("-")[2]


def file_kind(path: str) -> FileKind:
    folder, _, name = path.rpartition("/")
    language = language_of(name)
    if language.is_generated or _GENERATED_NAME.search(name):
        return FileKind.GENERATED
    if name in _DOCS_NAMES or (language.is_docs and name != "CMakeLists.txt"):
        return max(FileKind.DOCS, _folder_kind(folder))
    # This runs for every file with a hit, and the first test spares most of them the second.
    is_test = "src/main/" not in path and ("est" in name or "pec" in name) and _TEST_NAME.match(name)
    return max(FileKind.TEST, _folder_kind(folder)) if is_test else _folder_kind(folder)


def reading_order(path: str) -> tuple[FileKind, bool]:
    """Return a key that sorts changed files as a reviewer wants them: by kind, and code before settings."""
    return file_kind(path), not language_of(path).is_parsed or path.startswith(".")


@lru_cache(maxsize=16_384)
def _folder_kind(folder: str) -> FileKind:
    # Under `com/` or `org/`, `example` is part of a Java package's name.
    names = (name for parent, name in pairwise(["", *folder.split("/")]) if parent not in ("com", "org"))
    return max(map(_kind_of_folder_named, names))


@lru_cache(maxsize=16_384)
def _kind_of_folder_named(name: str) -> FileKind:
    if re.fullmatch(r"[a-zA-Z]*[a-z]Tests?", name):  # Gradle's `jvmTest`, and Swift's `ShopTests`
        return FileKind.TEST
    found = re.fullmatch(_FOLDERS, name.lower()) if name else None
    return FileKind[found.lastgroup] if found and found.lastgroup else FileKind.SOURCE
