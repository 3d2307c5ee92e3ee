"""The passages that match a query, best first: definitions of its identifiers, then matches of its words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearfar.pages.sections import Sections
from nearfar.ranking.words import STOP_WORDS, split_words
from nearfar.reader.fragments import Part
from nearfar.reader.lookup.index import PassageIndex
from nearfar.reader.lookup.names import MENTION, as_name, grade_passages, is_identifier
from nearfar.reader.lookup.relevance import evidence_for, relevance
from nearfar.reader.lookup.terms import MAX_TERMS, Term, query_terms
from nearfar.reader.lookup.words import Floats

MAX_NAMES = 6
MAX_NAME_CHARS = 200
MAX_PHRASE_WORDS = 8

_DEFINITION = 16.0
"""What a sure definition adds to a score, when the query is nothing but names."""
_PHRASE = 30.0
"""The same, for the whole query as it was written."""
_HOPELESS = 9.0
"""A passage that scores this far below the best is not worth its space."""
_REPEATED = 3.0
"""What a passage loses when a better one has the same text, as the overloads of a method do."""


class Ranking(NamedTuple):
    passages: list[int]
    absent: list[str]
    """The query's words and names that the document lacks."""
    coverage: float
    """The largest share of the query that one passage holds."""


def rank(query: str, index: PassageIndex, sections: Sections, within: Part | None = None) -> Ranking:
    written = query.split()[:MAX_TERMS]
    tokens = [token for token in written if as_name(token) not in STOP_WORDS] or written
    names = [as_name(token) for token in tokens if is_identifier(token) or len(tokens) == 1]
    names = [name for name in dict.fromkeys(names) if len(name) <= MAX_NAME_CHARS][:MAX_NAMES]
    terms = query_terms(query, index.words)
    if not index.passages:
        return Ranking([], [term.word for term in terms], 0)

    nothing = np.zeros(len(index.passages))
    inside = (index.starts + index.sizes > within.start) & (index.starts < within.end) if within else nothing == 0
    evidence = [evidence_for(term, index) for term in terms]
    scores = relevance(evidence, index)
    grades = {name: grade_passages(name, index, sections) for name in names}
    named = sum(grades.values(), nothing) * inside
    telling = [term for term in terms if not term.is_vague] or terms
    held = sum((index.words.holds(term.stem) for term in telling), nothing) * inside / max(len(telling), 1)
    absent, coverage = _absent(grades, telling, index), float(held.max())
    only_identifiers = all(map(is_identifier, tokens))

    if len(written) == 1 and named.any():
        matching = named > 0 if only_identifiers else (named > 0) | (held == 1)
        # Equal definitions, such as overloads, keep the page's order.
        return Ranking(_best_first(named + scores * (named <= MENTION) / 1000, matching), [], 1)
    may_be_phrase = 1 < len(written) <= MAX_PHRASE_WORDS and len(query) <= MAX_NAME_CHARS and coverage == 1
    phrased = grade_passages(" ".join(written), index, sections) * inside if may_be_phrase else nothing
    if not named.any() and not phrased.any():
        if only_identifiers:
            # Half of an identifier is some other thing, but the same words may be spelled another way.
            return Ranking(_best_first(scores, held == 1), absent, coverage / 2)
        # Related words alone are no match, unless there is one for each of several terms.
        if not coverage and (len(terms) < 2 or not all(each.own[inside].any() for each in evidence)):
            return Ranking([], absent, 0)

    scores += named * _DEFINITION * len(names) / len(tokens) + phrased * _PHRASE
    matching = inside & (sum((each.own + each.beside + each.title for each in evidence), named + phrased) > 0)
    matching &= (scores > scores[matching].max() - _HOPELESS) | (named + phrased > 0) | (held == 1)
    scores -= _REPEATED * _repeats(scores, index)
    return Ranking(_best_first(scores, matching), absent, coverage)


def _absent(grades: dict[str, Floats], terms: list[Term], index: PassageIndex) -> list[str]:
    names = [name for name, grade in grades.items() if is_identifier(name) and not grade.any()]
    spoken_for = split_words(" ".join(names))
    return names + [term.word for term in terms if term.stem not in index.words and term.word not in spoken_for]


def _repeats(scores: Floats, index: PassageIndex) -> NDArray[np.bool_]:
    order = np.argsort(-scores, kind="stable")
    repeated = np.ones(len(scores), bool)
    repeated[order[np.unique(index.checksums[order], return_index=True)[1]]] = False
    return repeated


def _best_first(scores: Floats, matching: NDArray[np.bool_]) -> list[int]:
    order = np.argsort(-scores, kind="stable")
    best: list[int] = order[matching[order]].tolist()
    return best
