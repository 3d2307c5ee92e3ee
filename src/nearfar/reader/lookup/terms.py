"""The words of a query, each with the other forms and synonyms that a page may use for it."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

from nearfar.ranking.words import STOP_WORDS, split_words, stem_words
from nearfar.reader.lookup.words import WordIndex

MAX_TERMS = 32

# What a form counts for, against the word itself.
_SYNONYM = 0.7
_PART = 0.5
_VAGUE = 0.5

_VAGUE_WORDS = """
    able after all also another any before best find get give given go happen instead just know let like make many mean
    much need no not one other out own possible put see set some still take thing up use want way while without work
"""
_VAGUE_STEMS = frozenset(stem_words(_VAGUE_WORDS.split()))
_CONTRACTION = re.compile(r"(?<=[a-z])(?:(?<!ca)(?<!wo)n['’]t|['’](?:s|t|re|ve|ll|m))\b")
_PREFIXES = ("sub", "re", "un", "non", "auto", "pre", "multi", "mis")
_MIN_PART_CHARS = 4
_MAX_PART_CHARS = 20
_MAX_LONGER_FORMS = 8


class Term(NamedTuple):
    word: str
    stem: str
    forms: dict[str, float]
    """The stems that stand for the word, its own among them, with what each counts for."""

    @property
    def is_vague(self) -> bool:
        return self.stem in _VAGUE_STEMS


def query_terms(query: str, index: WordIndex) -> list[Term]:
    written = split_words(_CONTRACTION.sub("", query))
    words = ([word for word in written if word not in STOP_WORDS] or written)[:MAX_TERMS]
    by_stem = dict(zip(stem_words(words), words, strict=True))
    terms = []
    for stem, word in by_stem.items():
        joined = stem_words(["".join(pair) for pair in pairwise(written[: 2 * MAX_TERMS]) if word in pair])
        forms = dict.fromkeys(_parts_and_wholes(stem, index), _PART) | dict.fromkeys(_synonyms(word, stem), _SYNONYM)
        forms = {form: worth for form, worth in forms.items() if form not in by_stem}
        forms |= dict.fromkeys([stem, *joined], 1.0)
        scale = _VAGUE if stem in _VAGUE_STEMS else 1
        terms.append(Term(word, stem, {form: worth * scale for form, worth in forms.items()}))
    return terms


def _synonyms(word: str, stem: str) -> set[str]:
    """`subfolder` has those of `folder`, with and without the prefix."""
    if stem in _groups():
        return _groups()[stem]
    for prefix in _PREFIXES:
        if word.startswith(prefix) and len(word) >= len(prefix) + _MIN_PART_CHARS:
            bare = stem_words([word.removeprefix(prefix)])[0]
            return {start + each for each in _groups().get(bare, [bare]) for start in ("", prefix)}
    return set()


def _parts_and_wholes(stem: str, index: WordIndex) -> set[str]:
    """Stems that start with this one, as `configur` does with `config`, and those that it starts or ends with."""
    if len(stem) < _MIN_PART_CHARS or not stem.isalpha():
        return set()
    sizes = range(max(_MIN_PART_CHARS, len(stem) // 2), min(len(stem), _MAX_PART_CHARS))
    parts = {part for size in sizes for part in (stem[:size], stem[-size:])}
    return parts | {prefix + stem for prefix in _PREFIXES} | set(index.starting_with(stem, _MAX_LONGER_FORMS))


@cache
def _groups() -> dict[str, set[str]]:
    related: dict[str, set[str]] = defaultdict(set)
    for line in files(__package__).joinpath("related_words.txt").read_text("utf-8").splitlines():
        stems = stem_words(line.partition("#")[0].split())
        for stem in stems:
            related[stem].update(stems)
    return dict(related)
