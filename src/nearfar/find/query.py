"""A query as the words to look for, each with the terms that may stand for it, and the names that it spells out."""

import itertools
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from nearfar.find.segment import qualified_parts
from nearfar.find.thesaurus import SAME_WORD, SIMILAR_WORD, related_stems
from nearfar.ranking.words import STOP_WORDS, split_words, stem_words

MAX_WORDS = 32
MAX_NAMES = 8
MIN_PREFIX_CHARS = 4
MAX_SUFFIX_BYTES = 3
FILLER_WEIGHT = 0.3

# Stems of the words that people put in any question about code.
_FILLER = {"work", "implement", "handl", "support", "logic", "use", "intern", "mechan", "code", "base", "happen"}
_NAME = re.compile(r"[\w$]++(?:(?:::|->|[.:#\\-])[\w$]++)*+")
_SPELLED_AS_CODE = re.compile(r"[a-z][A-Z]|[_.:]|^[A-Z]++[a-z]")
_ONE_NAME = re.compile(
    r"(?:(?:class|struct|interface|trait|enum|def|fn|func|function) (?=.*[A-Z_(]))?[`'\"@]?(\S+?)(?:\(\)|<.*>)?[`'\"?]?"
)


class Word(NamedTuple):
    text: str
    stem: str
    weight: float
    terms: dict[str, float]
    """What each term counts for. The word's own stem counts 1."""


class Query(NamedTuple):
    words: list[Word]
    names: list[list[str]]
    """The parts of each identifier in it."""
    is_name: bool
    """It is one name and no more."""
    is_spelled_as_code: bool
    is_cut: bool
    """It has more than MAX_WORDS words."""


def parse_query(text: str, completions: Callable[[str, int], Iterable[str]]) -> Query:
    """`completions` gives the indexed terms that are a prefix and at most so many bytes more."""
    text = " ".join(text.split())
    if one_name := _ONE_NAME.fullmatch(text):
        text, names = one_name[1], _NAME.findall(one_name[1])[-1:]
    else:
        names = [name for name in _NAME.findall(text) if _SPELLED_AS_CODE.search(name)]
        names = [name for name in dict.fromkeys(names) if name.lower() not in STOP_WORDS]

    written = split_words(text)
    kept = [word for word in written if one_name or word not in STOP_WORDS] or written
    by_stem = dict(zip(stem_words(kept), kept, strict=True))
    words = {
        stem: Word(
            word, stem, FILLER_WEIGHT if stem in _FILLER and not one_name else 1, _terms(word, stem, completions)
        )
        for stem, word in itertools.islice(by_stem.items(), MAX_WORDS)
    }
    for pair in itertools.pairwise(written):
        first, second, joined = stem_words([*pair, "".join(pair)])
        if first in words and second in words:
            words[first].terms[joined] = words[second].terms[joined] = 1
    parts = [qualified_parts(name) for name in names[:MAX_NAMES]]
    is_name, is_spelled_as_code = bool(one_name and names), bool(_SPELLED_AS_CODE.search(text))
    return Query(list(words.values()), parts, is_name, is_spelled_as_code, is_cut=len(by_stem) > MAX_WORDS)


def _terms(word: str, stem: str, completions: Callable[[str, int], Iterable[str]]) -> dict[str, float]:
    terms: dict[str, float] = {}
    if word.isascii() and word.isalpha():
        terms |= {word[:length]: SIMILAR_WORD for length in range(MIN_PREFIX_CHARS, min(len(word), 20))}
        if len(stem) >= MIN_PREFIX_CHARS:
            terms |= dict.fromkeys(completions(stem, MAX_SUFFIX_BYTES), SIMILAR_WORD)
        if len(stem) >= 3:
            # The stemmer keeps `parser` apart from `parsing`, and `logger` from `log`.
            doer = [f"{stem}er", f"{stem}{stem[-1]}er", f"{stem}or"]
            deed = [f"{stem[:-2]}ing"] if stem.endswith(("er", "or")) and len(stem) > 5 else []
            terms |= dict.fromkeys(stem_words(doer + deed), SAME_WORD)
    for other, weight in related_stems().get(stem, {}).items():
        terms[other] = max(weight, terms.get(other, 0))
    return terms | {stem: 1}
