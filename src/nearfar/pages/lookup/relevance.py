"""How well each passage, seen with the text and headings around it, matches the words of a query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nearfar.pages.lookup.index import PassageIndex
from nearfar.pages.lookup.terms import Term
from nearfar.pages.lookup.words import Floats
from nearfar.ranking import rarity

# Weights, rounded from a logistic fit to the tuning questions in benchmarks/. Scores are log-odds per character.
_OWN = 3.3
_TITLE = 0.4
_BESIDE = 0.6
_SECTION = 0.9
_OUTER_TITLE = 1.5
_CODE = -2.0
_SIZE = -0.25


class Evidence(NamedTuple):
    """How strongly a term shows in and around each passage. Rare words show more strongly."""

    own: Floats
    title: Floats
    beside: Floats
    section: Floats
    outer_title: Floats
    rarity: float


def evidence_for(term: Term, index: PassageIndex) -> Evidence:
    """The term's best form counts in each place, so that a passage gains nothing by holding several."""
    total, section_of, parent_of = len(index.passages), index.section_of, index.parent_of
    own, section, title = np.zeros(total), np.zeros(len(parent_of)), np.zeros(len(parent_of))
    # A rare synonym of a common word says no more than that word.
    ceiling = rarity(max(int(np.count_nonzero(index.words.counts(term.stem))), 1), total)
    for stem, worth in term.forms.items():
        if stem in index.words:
            counts = index.words.counts(stem)
            weight = worth * min(ceiling, rarity(int(np.count_nonzero(counts)), total))
            own = np.maximum(own, weight * _saturated(counts, index.words.lengths, 0.8, 0.5))
            in_section = np.bincount(section_of, counts, len(parent_of))
            section = np.maximum(section, weight * _saturated(in_section, index.section_lengths, 1.2, 0.75))
            title = np.maximum(title, weight * (index.label_words.counts(stem) > 0))
    beside, continues = np.zeros(total), section_of[1:] == section_of[:-1]
    beside[1:] = own[:-1] * continues
    beside[:-1] = np.maximum(beside[:-1], own[1:] * continues)
    outer_title = np.maximum(title[parent_of], title[parent_of[parent_of]])
    found = ceiling * bool(own.any())
    return Evidence(own, title[section_of], beside, section[section_of], outer_title[section_of], found)


def relevance(evidence: Sequence[Evidence], index: PassageIndex) -> Floats:
    scores = np.zeros(len(index.passages))
    for term in evidence:
        # The root makes holding many of the terms count for more than holding one rare one.
        scores += _OWN * np.sqrt(np.maximum(term.own, term.title)) + _TITLE * term.title
        scores += _BESIDE * term.beside + _SECTION * term.section + _OUTER_TITLE * term.outer_title
    scores /= np.sqrt(max(sum(term.rarity for term in evidence), 1))
    return scores + _CODE * index.code_shares + _SIZE * np.log(index.sizes + 60.0)


def _saturated(counts: ArrayLike, lengths: ArrayLike, ceiling: float, length_effect: float) -> Floats:
    """BM25's term frequency: repeats count for less and less, and for less in a long text."""
    found, sizes = np.asarray(counts, float), np.asarray(lengths, float)
    relative = sizes * (np.count_nonzero(sizes) / max(sizes.sum(), 1))
    result: Floats = found * (ceiling + 1) / (found + ceiling * (1 - length_effect + length_effect * relative))
    return result
