"""A search pattern, and how it is put to ripgrep."""

import os
import re
from typing import NamedTuple

_LOOKS_LIKE_REGEX = re.compile(r"\.[*+?]|\\[bdswBDSW.()\[]|\w\|\w|\)\||^\^|\$$|\[[^\]]+\][*+{]|\[\^|\w-\w\]|\(\?")


class Pattern(NamedTuple):
    text: str
    regex: bool
    case_sensitive: bool

    def flags(self) -> list[str]:
        flags = ["--crlf", "--case-sensitive" if self.case_sensitive else "--ignore-case"]
        if self.regex:
            # ripgrep wants UTF-8, whatever encoding the locale gives to arguments.
            return [*flags, "--regexp", os.fsdecode(self.text.encode())]
        if self.text.isascii():
            return [*flags, "--fixed-strings", "--regexp", self.text]
        escaped = ["".join(f"\\x{{{ord(character):x}}}" for character in text) for text in self.spellings()]
        return [*flags, "--regexp", "|".join(filter(None, [*escaped, self._latin_1_regex()]))]

    def spellings(self) -> list[str]:
        """A literal with its accents composed and decomposed: the two look alike, and files have either."""
        from unicodedata import normalize

        return list(dict.fromkeys([self.text, normalize("NFC", self.text), normalize("NFD", self.text)]))

    def looks_like_regex(self) -> bool:
        return not self.regex and _LOOKS_LIKE_REGEX.search(self.text) is not None

    def names(self) -> frozenset[str]:
        """The identifiers in the pattern, whose definitions the searcher probably wants."""
        return frozenset(re.findall(r"\w+", re.sub(r"\\.|\[[^\]]*\]", " ", self.text) if self.regex else self.text))

    def _latin_1_regex(self) -> str | None:
        """ripgrep reads every file without a byte order mark as UTF-8, so `é` must also be sought as one byte."""
        try:
            encoded = self.text.encode("cp1252")
        except UnicodeEncodeError:
            return None
        if "\ufffd" not in encoded.decode("utf-8", "replace"):
            return None  # These bytes mean other text in UTF-8.
        classes = []
        for character in self.text:
            forms = character if self.case_sensitive else character + character.swapcase()[0]
            classes.append("[" + "".join(f"\\x{byte:02x}" for byte in forms.encode("cp1252", "ignore")) + "]")
        # A byte at either end must not be the middle or the start of a UTF-8 character.
        before = r"(?:^|[\x00-\x7f])" if 0x80 <= encoded[0] < 0xC0 else ""
        after = r"(?:$|[^\x80-\xbf])" if encoded[-1] >= 0xC0 else ""
        return f"(?-u:{before}{''.join(classes)}{after})"
