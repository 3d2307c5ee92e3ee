"""Words and weights for ranking text against a query: splitting, stemming, stop words and BM25."""

import math
import re
import unicodedata
from functools import lru_cache

_STOP_WORDS = """
    a about an and are as at be been being between but by can could did do does doing done for from had has have how i
    if in into is it its me my of on onto or our should so such than that the their them then there these they this
    those through to us via was we were what when where which who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# In order: a plain or capitalised word, the plural of an acronym (URLs), an acronym, a number.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]{2,}+s(?![a-z])|[A-Z]+(?![a-z])|[0-9]+")
_WORD_OR_UNSPACED = re.compile(_WORD.pattern + r"|\*+")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR")


def split_words(text: str) -> list[str]:
    """The words of `text` in lower case, with identifiers split: `parseHTTPHeader` gives parse, http, header.

    Scripts that are written without spaces give overlapping pairs of characters.
    """
    if text.isascii():
        return " ".join(_WORD.findall(text)).lower().split()
    text = unicodedata.normalize("NFKC", text)
    words = []
    for match in _WORD_OR_UNSPACED.finditer("".join(map(_ascii_stand_in, text))):
        start, end = match.span()
        if match[0].startswith("**"):
            words += [text[index : index + 2] for index in range(start, end - 1)]
        else:
            words.append(text[start:end].casefold())
    return words


@lru_cache(maxsize=1 << 16)
def _ascii_stand_in(character: str) -> str:
    """An ASCII character that splits as this one does, since `re` has no classes for case or script."""
    if character.isascii():
        return character if character.isalnum() else " "
    category = unicodedata.category(character)
    if category == "Nd":
        return "0"
    if category[0] not in "LM":
        return " "
    if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return "*"
    return "A" if category == "Lu" else "a"


def stem_words(words: list[str]) -> list[str]:
    """The English stem of each lower-case word, so that `redirects` and `redirected` compare equal."""
    from Stemmer import Stemmer

    # A stemmer is cheap to make and not safe to share between threads. Its cache costs more than it saves.
    stems: list[str] = Stemmer("english", 0).stemWords(words)
    return stems


def rarity(containing: int, total: int) -> float:
    """BM25's weight for a word that occurs in `containing` of `total` texts. Always above zero."""
    return math.log(1 + (total - containing + 0.5) / (containing + 0.5))
