"""How well each passage, seen with the text and headings around it, matches the words of a query."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearfar.ranking.words import rarity
from nearfar.reader.lookup.index import PassageIndex
from nearfar.reader.lookup.terms import Term
from nearfar.reader.lookup.words import Floats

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


class _Tally(NamedTuple):
    """Three columns: which form of a term occurs in which text, and how many times."""

    form: NDArray[np.int64]
    text: NDArray[np.int64]
    times: NDArray[np.intp]


def evidence_for(term: Term, index: PassageIndex) -> Evidence:
    """The term's best form counts in each place, so that a passage gains nothing by holding several."""
    total, section_of, parent_of = len(index.passages), index.section_of, index.parent_of
    stems = [term.stem, *(stem for stem in term.forms if stem != term.stem and stem in index.words)]
    holders = [index.words.holders(stem) for stem in stems]
    in_passages = _tally(holders)
    rarities = [rarity(max(count, 1), total) for count in np.bincount(in_passages.form, minlength=len(stems)).tolist()]
    # A rare synonym of a common word says no more than that word.
    weights = np.minimum(rarities, rarities[0]) * [term.forms[stem] for stem in stems]
    own = _strongest(in_passages, weights, index.words.lengths, saturation=0.8, length_effect=0.5)
    in_sections = _tally([section_of[each] for each in holders])
    section = _strongest(in_sections, weights, index.section_lengths, saturation=1.2, length_effect=0.75)
    in_titles = _tally([index.label_words.holders(stem) for stem in stems])
    title = _strongest(in_titles, weights, index.label_words.lengths, saturation=0, length_effect=0)
    beside, continues = np.zeros(total), section_of[1:] == section_of[:-1]
    beside[1:] = own[:-1] * continues
    beside[:-1] = np.maximum(beside[:-1], own[1:] * continues)
    outer_title = np.maximum(title[parent_of], title[parent_of[parent_of]])
    found = rarities[0] * bool(own.any())
    return Evidence(own, title[section_of], beside, section[section_of], outer_title[section_of], found)


def relevance(evidence: Sequence[Evidence], index: PassageIndex) -> Floats:
    scores = np.zeros(len(index.passages))
    for term in evidence:
        # The root makes holding many of the terms count for more than holding one rare one.
        scores += _OWN * np.sqrt(np.maximum(term.own, term.title)) + _TITLE * term.title
        scores += _BESIDE * term.beside + _SECTION * term.section + _OUTER_TITLE * term.outer_title
    scores /= np.sqrt(max(sum(term.rarity for term in evidence), 1))
    scores += _CODE * index.code_shares + _SIZE * np.log(index.sizes + 60.0)
    return scores


def _tally(holders: Sequence[NDArray[Any]]) -> _Tally:
    forms = np.repeat(np.arange(len(holders), dtype=np.int64), [len(each) for each in holders])
    pairs, counts = np.unique(forms << 32 | np.concatenate(holders), return_counts=True)
    return _Tally(pairs >> 32, pairs & 0xFFFFFFFF, counts)


def _strongest(
    tally: _Tally, weights: Floats, lengths: NDArray[Any], *, saturation: float, length_effect: float
) -> Floats:
    """Each text's best form, by BM25's term frequency: repeats count for less and less, and for less in a long text."""
    relative = lengths[tally.text] * (np.count_nonzero(lengths) / max(lengths.sum(), 1))
    damping = saturation * (1 - length_effect + length_effect * relative)
    strongest = np.zeros(len(lengths))
    np.maximum.at(strongest, tally.text, weights[tally.form] * tally.times * (saturation + 1) / (tally.times + damping))
    return strongest
