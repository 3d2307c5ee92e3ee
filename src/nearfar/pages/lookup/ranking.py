"""The passages that match a query, best first: definitions of its identifiers, then matches of its words."""

from typing import NamedTuple

import numpy as np

from nearfar.pages.lookup.index import PassageIndex
from nearfar.pages.lookup.names import as_name, grade_passages, is_identifier
from nearfar.pages.lookup.relevance import relevance, word_evidence
from nearfar.pages.sections import Sections
from nearfar.ranking import STOP_WORDS, split_words, stem_words

MAX_QUERY_WORDS = 32
MAX_NAMES = 6
MAX_NAME_CHARS = 200

_DEFINITION = 16.0
"""What a sure definition adds to a score, when the query is nothing but names."""
_HOPELESS = 9.0
"""A passage that scores this far below the best is not worth its space."""


class Ranking(NamedTuple):
    passages: list[int]
    absent: list[str]
    """The query's words and names that the document lacks."""
    coverage: float
    """The largest share of the query that one passage holds."""


def rank(query: str, index: PassageIndex, sections: Sections) -> Ranking:
    tokens = query.split()[:MAX_QUERY_WORDS]
    tokens = [token for token in tokens if as_name(token).lower() not in STOP_WORDS] or tokens
    words = split_words(" ".join(tokens))
    words = ([word for word in words if word not in STOP_WORDS] or words)[:MAX_QUERY_WORDS]
    stems = dict(zip(stem_words(words), words, strict=True))
    names = [as_name(token) for token in tokens if is_identifier(token) or len(tokens) == 1]
    names = [name for name in dict.fromkeys(names) if len(name) <= MAX_NAME_CHARS][:MAX_NAMES]
    if not index.passages:
        return Ranking([], names or list(stems.values()), 0)

    evidence = [word_evidence(word, stem, set(stems), index) for stem, word in stems.items()]
    scores = relevance(evidence, index)
    grades = {name: grade_passages(name, index, sections) for name in names}
    named = sum(grades.values(), np.zeros(len(scores)))
    exact = [index.words.counts(index.words.positions(stem)) > 0 for stem in stems]
    held = np.mean(exact, axis=0) if exact else np.zeros(len(scores))
    lacking = [word for word, places in zip(stems.values(), exact, strict=True) if not places.any()]
    absent = [name for name in names if is_identifier(name) and not grades[name].any()]
    absent += [word for word in lacking if word not in split_words(" ".join(names if absent else []))]

    if len(tokens) == 1 and named.any():
        matching = (named > 0) | (held == 1) if not is_identifier(tokens[0]) else named > 0
        return Ranking(_best_first(named + scores / 1000, matching), [], 1)
    if all(map(is_identifier, tokens)) and not named.any():
        # Half of an identifier is some other thing, but the same words may be spelled another way.
        return Ranking(_best_first(scores, held == 1), absent, float(held.max()) / 2)
    only_related = not held.any() and not named.any()
    if only_related and (len(evidence) < 2 or not all(word.own.any() for word in evidence)):
        return Ranking([], absent, 0)

    scores += named * _DEFINITION * len(names) / len(tokens)
    if 1 < len(query.split()) <= 6 and len(query) <= MAX_NAME_CHARS:
        scores += grade_passages(" ".join(query.split()), index, sections) * _DEFINITION
    matching = sum((word.own + word.beside + word.title for word in evidence), named) > 0
    matching &= (scores > scores[matching].max() - _HOPELESS) | (named > 0)
    return Ranking(_best_first(scores, matching), absent, float(held.max()))


def _best_first(scores: "np.ndarray", matching: "np.ndarray") -> list[int]:
    order = np.argsort(-scores, kind="stable")
    best: list[int] = order[matching[order]].tolist()
    return best
