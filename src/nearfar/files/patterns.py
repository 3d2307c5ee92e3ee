"""A search pattern, and how it is put to ripgrep."""

import os
import re
from typing import NamedTuple

from nearfar.permissions.secret_shapes import MARK
from nearfar.text import lazy_regex

# `.*`, `\w`, `a|b`, `a\|b`, `^a`, `a$`, `[ab]+`, `[^a]`, `[a-z]`, `(?i)`, `a{2}`, `colou?r`
_LOOKS_LIKE_REGEX = lazy_regex(
    r"\.[*+?]|\\[bdnswBDSW.()\[{|$]|[\w)] ?\| ?[\w(]|^\^|\$$|\[[^\]]+\][*+{?\w]"
    r"|\[\^|\w-\w\]|\(\?|\{\d+,?\d*\}|[\w)][?+]\w"
)
# An escape, a class, or a line break that is really there.
_REGEX_TOKEN = lazy_regex(r"\\r\??\\n|\\.|\[\^?+\]?+(?:\\.|[^\\\]])*+\]|\r?\n", re.DOTALL)
_LINE_BREAK = r"(?:\r?\n)"


class Pattern(NamedTuple):
    texts: tuple[str, ...]
    """The texts to look for. A hit matches any of them."""
    regex: bool = False
    case_sensitive: bool = False
    word: bool = False
    multiline: bool = False

    @property
    def spans_lines(self) -> bool:
        """Whether a match may go past a line's end, as asked for or because the pattern has a line break."""
        if self.regex:
            return self.multiline or any(_LINE_BREAK in text for text in self.regexes())
        return self.multiline or any("\n" in text for text in self.texts)

    def flags(self) -> list[str]:
        flags = ["--crlf", "--case-sensitive" if self.case_sensitive else "--ignore-case"]
        flags += ["--word-regexp"] * self.word + ["--multiline"] * self.spans_lines
        if not self.regex and all(text.isascii() and "\n" not in text for text in self.texts):
            return [*flags, "--fixed-strings", *(part for text in self.texts for part in ("--regexp", text))]
        # ripgrep wants UTF-8, whatever encoding the locale gives to arguments.
        return [*flags, *(part for text in self.regexes() for part in ("--regexp", os.fsdecode(text.encode())))]

    def regexes(self) -> list[str]:
        """Return the texts as regexes in Rust's syntax. A line break matches LF and CRLF alike."""
        if self.regex:
            breaks = ("\\n", "\n", "\r\n")
            return [_REGEX_TOKEN.sub(lambda t: _LINE_BREAK if t[0] in breaks else t[0], text) for text in self.texts]
        return [_LINE_BREAK.join(map(_literal_regex, re.split(r"\r?\n", text))) for text in self.texts]

    def as_regex(self) -> "Pattern | None":
        """Return the pattern read as a regex, if it is a literal that looks like one. grep's `a\\|b` becomes `a|b`."""
        if self.regex or not any(map(_LOOKS_LIKE_REGEX.search, self.texts)):
            return None
        return self._replace(texts=tuple(text.replace("\\|", "|") for text in self.texts), regex=True)

    def names(self) -> frozenset[str]:
        """Return the identifiers in the pattern, whose definitions the searcher probably wants."""
        text = " ".join(self.texts)
        return frozenset(re.findall(r"\w+", _REGEX_TOKEN.sub(" ", text) if self.regex else text))

    @property
    def is_plain(self) -> bool:
        """Whether it is ASCII text that can match no part of a redaction's mark.

        Then every file with a hit in its decoded and redacted text also has one in its bytes.
        """
        return not self.regex and all(map(str.isascii, self.texts)) and not self.may_match_mark

    @property
    def may_match_mark(self) -> bool:
        return self.regex or any(_overlaps_mark(text.upper()) for text in self.texts)


def _overlaps_mark(text: str) -> bool:
    ends = (text.startswith(MARK[cut:]) or text.endswith(MARK[:cut]) for cut in range(1, len(MARK)))
    return text in MARK or MARK in text or any(ends)


def escaped(text: str) -> str:
    """Return a regex for ripgrep that matches just this text, and is all ASCII."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _literal_regex(line: str) -> str:
    return f"(?:{'|'.join(map(escaped, spellings(line)))})"


def spellings(literal: str) -> list[str]:
    """List a literal with its accents composed and decomposed: the two look alike, and files have either."""
    from unicodedata import normalize

    return list(dict.fromkeys([literal, normalize("NFC", literal), normalize("NFD", literal)]))
