"""How well each passage, seen with the text and headings around it, matches the words of a query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nearfar.pages.lookup.index import PassageIndex
from nearfar.pages.lookup.related import other_forms, synonyms
from nearfar.pages.lookup.words import Floats
from nearfar.ranking import rarity

_RELATED = 0.5
"""What a synonym or another form of a word counts for, against the word itself."""


class Evidence(NamedTuple):
    """For each passage, how strongly a word shows in each place. Rare words show more strongly."""

    own: Floats
    beside: Floats
    section: Floats
    title: Floats
    outer_title: Floats


WEIGHTS = Evidence._make(np.array([0.9, 0.3, 0.5, 0.6, 1.0]))
_ANYWHERE = 1.3
_PRESENT = 1.8
_CODE = -1.5
_SIZE = -0.35


def word_evidence(word: str, stem: str, taken: set[str], index: PassageIndex) -> Evidence:
    """The evidence for a word or its best stand-in. The stems in `taken` are other words of the query."""
    total, section_of, parent_of = len(index.passages), index.section_of, index.parent_of
    own, section, title = np.zeros(total), np.zeros(len(parent_of)), np.zeros(len(parent_of))
    ceiling = rarity(np.count_nonzero(index.words.counts(index.words.positions(stem))), total)
    for each in (stem, *(synonyms(word, stem) | other_forms(stem, index.words)) - taken):
        if len(positions := index.words.positions(each)):
            counts = index.words.counts(positions)
            weight = min(ceiling, rarity(np.count_nonzero(counts), total)) * (1 if each == stem else _RELATED)
            own = np.maximum(own, weight * _saturated(counts, index.words.lengths, 0.8, 0.5))
            in_section = np.bincount(section_of, counts, len(parent_of))
            section = np.maximum(section, weight * _saturated(in_section, index.section_lengths, 1.2, 0.75))
            title = np.maximum(title, weight * (index.label_words.counts(index.label_words.positions(each)) > 0))
    beside, continues = np.zeros(total), section_of[1:] == section_of[:-1]
    beside[1:] = own[:-1] * continues
    beside[:-1] = np.maximum(beside[:-1], own[1:] * continues)
    outer_title = np.maximum(title[parent_of], title[parent_of[parent_of]])
    return Evidence(own, beside, section[section_of], title[section_of], outer_title[section_of])


def relevance(words: list[Evidence], index: PassageIndex) -> Floats:
    """The log of the odds that a passage answers, for each character that it would cost."""
    scores = np.zeros(len(index.passages))
    for word in words:
        scores += sum(weight * place for weight, place in zip(WEIGHTS, word, strict=True))
        scores += _ANYWHERE * np.max([word.own, word.title, 0.8 * word.outer_title, 0.5 * word.beside], axis=0)
        scores += _PRESENT * (word.own + word.title > 0)
    scores /= np.sqrt(4.0 * max(len(words), 1))
    return scores + _CODE * index.is_code + _SIZE * np.log(index.sizes + 100.0)


def _saturated(counts: ArrayLike, lengths: ArrayLike, ceiling: float, length_effect: float) -> Floats:
    """BM25's term frequency: repeats count for less and less, and for less in a long text."""
    found, sizes = np.asarray(counts, float), np.asarray(lengths, float)
    relative = sizes * (np.count_nonzero(sizes) / max(sizes.sum(), 1))
    result: Floats = found * (ceiling + 1) / (found + ceiling * (1 - length_effect + length_effect * relative))
    return result
