"""The words of a query, each with the other forms that a text may use for it. No index is needed to parse one."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

from nearfar.ranking.words import split_words, stem_words

MAX_WORDS = 32

VARIANT = 0.7
"""What another form of a word counts for, where the word itself counts 1: `cfg` for `configuration`."""
SYNONYM = 0.4
PREFIX = 0.3
"""What the start of a word counts for, as it may be an abbreviation: `coord` for `coordinate`."""
COMPOUND = 1.0
"""What two neighbours in the query count for when written as one word: `staticfiles` for `static files`."""

_STOP_WORDS = """
    a about an and are as at be been being between but by can could did do does doing done for from had has have how i
    if in into is it its me my of on onto or our should so such than that the their them then there these they this
    those through to us via was we were what when where which who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# The ends of `doesn't`, `can't`, `it's` and `we'll`, which leave `does`, `can`, `it` and `we`.
_CONTRACTION = re.compile(r"(?<=[a-z])(?:(?<!ca)(?<!wo)n['’]t|['’](?:s|t|re|ve|ll|m))\b")
_PREFIX_CHARS = range(4, 20)


class QueryWord(NamedTuple):
    text: str
    term: str
    forms: dict[str, float]
    """The terms that match this word, with what each counts for. Its own term counts 1."""


def parse_words(query: str, *, is_name: bool = False) -> list[QueryWord]:
    """The distinct words in order, up to MAX_WORDS.

    A name keeps its stop words, such as the `is` of `is_valid`, and its words have no synonyms.
    """
    written = split_words(_CONTRACTION.sub("", query))
    kept = [text for text in written if is_name or text not in STOP_WORDS] or written
    words = {}
    for term, text in list(dict(zip(stem_words(kept), kept, strict=True)).items())[:MAX_WORDS]:
        words[term] = QueryWord(text, term, _forms(text, term, with_synonyms=not is_name))
    for pair in pairwise(written):
        first, second, compound = stem_words([*pair, "".join(pair)])
        if first in words and second in words:
            words[first].forms[compound] = words[second].forms[compound] = COMPOUND
    return list(words.values())


def _forms(text: str, term: str, *, with_synonyms: bool) -> dict[str, float]:
    forms = dict.fromkeys(_thesaurus()["synonyms"].get(term, ()) if with_synonyms else (), SYNONYM)
    if text.isascii() and text.isalpha():
        forms |= {text[:length]: PREFIX for length in _PREFIX_CHARS if length < len(text)}
        forms |= dict.fromkeys(_agent_forms(term), VARIANT)
    return forms | dict.fromkeys(_thesaurus()["variants"].get(term, ()), VARIANT) | {term: 1}


def _agent_forms(term: str) -> list[str]:
    """Give the terms for `parser` from `parsing`, and the reverse, which the stemmer keeps apart."""
    agents = [f"{term}er", f"{term}{term[-1]}er", f"{term}or"] if len(term) >= 3 else []
    actions = [f"{term[:-2]}ing"] if term.endswith(("er", "or")) and len(term) > 5 else []
    return stem_words(agents + actions)


@cache
def _thesaurus() -> dict[str, dict[str, list[str]]]:
    """For each section of the file, and each term in it, the terms that share a line with that one."""
    sections: dict[str, dict[str, list[str]]] = {}
    for line in files(__package__).joinpath("thesaurus.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            related = sections[line.strip("[]")] = defaultdict(list)
        elif not line.startswith("#"):
            for term in (group := stem_words(line.split())):
                related[term] += group
    return sections
