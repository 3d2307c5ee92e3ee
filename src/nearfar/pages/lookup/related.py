"""Other words that a page may use for a word of the query."""

from collections import defaultdict
from functools import cache
from importlib.resources import files

from nearfar.pages.lookup.words import WordIndex
from nearfar.ranking import stem_words

_PREFIXES = ("sub", "re", "un", "non", "auto", "pre", "multi", "mis")
_MIN_PART_CHARS = 4
_MAX_LONGER_FORMS = 8


def synonyms(word: str, stem: str) -> set[str]:
    """Stems with a like meaning. `subfolder` has those of `folder`, with and without the prefix."""
    found = set(_groups().get(stem, ()))
    for prefix in _PREFIXES:
        if not found and word.startswith(prefix) and len(word) >= len(prefix) + _MIN_PART_CHARS:
            bare = stem_words([word.removeprefix(prefix)])[0]
            found = {start + each for each in _groups().get(bare, [bare]) for start in ("", prefix)}
    return found - {stem}


def other_forms(stem: str, words: WordIndex) -> set[str]:
    """Stems that this one starts with or is the start of, as `config` is of `configur`."""
    if len(stem) < _MIN_PART_CHARS or not stem.isalpha():
        return set()
    shorter = {stem[:size] for size in range(max(_MIN_PART_CHARS, len(stem) // 2), min(len(stem), 20))}
    return (shorter | set(words.starting_with(stem, _MAX_LONGER_FORMS))) - {stem}


@cache
def _groups() -> dict[str, set[str]]:
    related: dict[str, set[str]] = defaultdict(set)
    for line in files(__package__).joinpath("related_words.txt").read_text("utf-8").splitlines():
        stems = stem_words(line.partition("#")[0].split())
        for stem in stems:
            related[stem].update(stems)
    return dict(related)
