"""Splitting text into words, and stemming them. A stemmed word is called a term."""

import os
import re
import unicodedata
import zlib
from functools import lru_cache
from importlib.util import find_spec

# In order: a plain or capitalised word (`Header`), the plural of an acronym (`URLs`), an acronym (`HTTP`), a number.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]{2,}+s(?![a-z])|[A-Z]+(?![a-z])|[0-9]+")
# `*` stands in for each character of a script that is written without spaces.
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
    import snowballstemmer

    # A stemmer is cheap to make and not safe to share between threads. It is PyStemmer's, if that is installed.
    stemmer = snowballstemmer.stemmer("english")
    if not hasattr(stemmer, "maxCacheSize"):
        return list(map(_stem_slowly, words))
    stemmer.maxCacheSize = 0  # The cache costs more than it saves.
    stems: list[str] = stemmer.stemWords(words)
    return stems


@lru_cache(maxsize=1 << 16)
def _stem_slowly(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))


def stemmer_stamp() -> int:
    """Return a number that changes when another stemmer is installed, whose stems may differ."""
    spec = find_spec("Stemmer") or find_spec("snowballstemmer")
    return os.stat(spec.origin).st_mtime_ns if spec and spec.origin else 0


def path_text(path: str) -> str:
    """A path on one line, without its extension."""
    folder, _, name = path.replace("\n", " ").rpartition("/")
    return f"{folder} {name.rpartition('.')[0] or name}"


# What divides `fmt::format`, `$this->send`, `Session.send`, `M:send`, `Array#map` and `Monolog\Logger`.
_QUALIFIER = re.compile(r"::|->|[.:#\\/]")


def qualified_parts(name: str) -> list[str]:
    if name.isidentifier():
        return [name]
    return [part for part in _QUALIFIER.split(name.strip("$@?!()")) if part] or [name]


def name_hashes(parts: list[str]) -> tuple[int, ...]:
    """Of the last part as written; of that part folded, so that `fooBar` equals `foo_bar`; and of the whole name."""
    folded = parts[-1].replace("_", "").replace("-", "").casefold()
    return tuple([zlib.crc32(text.encode("utf-8", "replace")) for text in (parts[-1], folded, ".".join(parts))])
