"""What paths say about their files: the words in them, and how likely each file is to be wanted at all."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nearfar.find.query import Word
from nearfar.find.terms import Numbers, fold
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.ranking.words import split_words, stem_words

PART_OF_A_WORD = 0.7
"""What `static` counts for in `staticfiles`."""

_NAMED_BY_ITS_FOLDER = ("__init__", "index", "mod", "init")
_ASIDE = re.compile(
    r"(?:^|/)_?(?:internals?|details?|private|impl|legacy|compat|deprecated|old|experimental|bench(?:marks?)?|demos?)/",
    re.IGNORECASE,
)
_VERSION = re.compile(r"(?:^|/)v(\d{1,4})(?=/)")
# Data, markup, settings and build files.
_DATA_EXTENSIONS = """
    json jsonl yaml yml toml ini cfg xml plist html htm css csv tsv properties resx
    txt am ac in m4 mk cmake gradle cabal csproj sln pbxproj podspec
"""
_DATA = frozenset(_DATA_EXTENSIONS.split())


class _Path(NamedTuple):
    folder: str
    name: str
    extension: str
    kind: FileKind
    name_words: list[str]


class PathTable:
    def __init__(self, paths: Sequence[str]) -> None:
        parsed = list(map(_parse, paths))
        self._name_lengths = np.array([max(1, len(each.name_words)) for each in parsed])
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_name_word: dict[str, list[int]] = defaultdict(list)
        self._by_folder_word: dict[str, list[int]] = defaultdict(list)
        by_folder: dict[str, list[int]] = defaultdict(list)
        for number, each in enumerate(parsed):
            by_folder[each.folder].append(number)
            self._by_name[fold(each.name)].append(number)
            for word in each.name_words:
                self._by_name_word[word].append(number)
        is_aside = np.zeros(len(paths))
        superseded = _superseded(by_folder)
        for folder, numbers in by_folder.items():
            is_aside[numbers] = folder in superseded or _ASIDE.search(f"{folder}/") is not None
            for word in _words(folder):
                self._by_folder_word[word] += numbers
        self._words = sorted({*self._by_name_word, *self._by_folder_word})
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for word, stem in zip(self._words, stem_words(self._words), strict=True):
            self._by_stem[stem].append(word)

        kinds = np.array([each.kind for each in parsed])
        sources = {each.name for each in parsed if each.extension == "c"}
        self.traits: dict[str, Numbers] = {
            "test": 1.0 * (kinds == FileKind.TEST),
            "docs": 1.0 * (kinds == FileKind.DOCS),
            "generated": 1.0 * (kinds == FileKind.GENERATED),
            "data": np.array([each.extension in _DATA and each.kind is FileKind.SOURCE for each in parsed], float),
            "header": np.array([each.extension == "h" and each.name in sources for each in parsed], float),
            "aside": is_aside,
            "depth": np.log1p(_depths(parsed)),
        }

    def named(self, name: str) -> Numbers:
        """1 for the files of this name, in whatever letter case and with whatever extension."""
        marks = np.zeros(len(self._name_lengths))
        marks[self._by_name.get(fold(name), [])] = 1
        return marks

    def match(self, words: Sequence[Word]) -> tuple[Numbers, Numbers, Numbers]:
        """How well each word matches each file's name, and its folders; and how much of each name is matched."""
        in_name, in_folder = np.zeros((2, len(words), len(self._name_lengths)))
        shares: dict[str, float] = defaultdict(float)
        for row, word in enumerate(words):
            whole = {own: weight for term, weight in word.terms.items() for own in self._by_stem.get(term, [])}
            partly = dict.fromkeys(self._compounds(word.stem) + self._compounds(word.text), PART_OF_A_WORD)
            for own, weight in (partly | whole).items():
                shares[own] += weight if own in whole else weight / 2
                for matches, table in ((in_name, self._by_name_word), (in_folder, self._by_folder_word)):
                    numbers = table.get(own, [])
                    matches[row, numbers] = np.maximum(matches[row, numbers], weight)
        matched = np.zeros(len(self._name_lengths))
        for own, share in shares.items():
            np.add.at(matched, self._by_name_word.get(own, []), min(1, share))
        return in_name, in_folder, matched / self._name_lengths

    def _compounds(self, part: str) -> list[str]:
        """The words that are `part` and another. Three letters occur by chance, so they count only at the start."""
        found = [own for own in self._words if part in own and len(own) >= len(part) + 3] if len(part) >= 3 else []
        return found if len(part) > 3 else [own for own in found if own.startswith(part)]


# Both caches make the table quick to build again after each edit.
@lru_cache(maxsize=1 << 15)
def _parse(path: str) -> _Path:
    folder, _, file_name = path.rpartition("/")
    name, _, extension = file_name.rpartition(".")
    if not name:
        name, extension = file_name, ""
    if folder and name in _NAMED_BY_ITS_FOLDER:
        name = folder.rpartition("/")[2]
    return _Path(folder, name, extension.lower(), file_kind(path), split_words(name))


@lru_cache(maxsize=1 << 14)
def _words(folder: str) -> frozenset[str]:
    return frozenset(split_words(folder))


def _superseded(folders: Iterable[str]) -> set[str]:
    """Those inside a folder such as `v1`, beside which there is a later one."""
    versions = [
        (folder[: match.start()], int(match[1]), folder)
        for folder in folders
        if (match := _VERSION.search(f"{folder}/"))
    ]
    latest = {parent: version for parent, version, _ in sorted(versions)}
    return {folder for parent, version, folder in versions if version < latest[parent]}


def _depths(paths: list[_Path]) -> list[int]:
    """How many folders above each file hold files of its type. The empty ones in `src/main/java/org` do not count."""
    depths = dict.fromkeys(((each.folder, each.extension) for each in paths), 0)
    for folder, extension in depths:
        above = folder
        while above:
            above = above.rpartition("/")[0]
            depths[folder, extension] += (above, extension) in depths
    return [depths[each.folder, each.extension] for each in paths]
