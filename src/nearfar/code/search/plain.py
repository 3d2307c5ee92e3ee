"""The hits of a plain ASCII literal in a few small files, found without ripgrep.

Starting ripgrep takes several times as long as this. Only here is there nothing to interpret: no encoding, no Unicode
case and no regex. Everything else goes to ripgrep, and tests hold the two to the same replies.
"""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path

from nearfar.code.search.hits import LONG_LINE, MAX_WHOLE_LINE_BYTES
from nearfar.files.patterns import Pattern
from nearfar.files.reading import open_checked

MAX_FILES = 100
MAX_BYTES = 5_000_000
MAX_OCCURRENCES = 2_000
"""A limit that, with the two above, keeps this search to a few milliseconds, as it runs on the event loop."""

_WORD_BYTE = re.compile(rb"\w")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FOLDING_TO_ASCII = ("\N{KELVIN SIGN}".encode(), "\N{LATIN SMALL LETTER LONG S}".encode())


def plain_hits(root: Path, sizes: Mapping[str, int], pattern: Pattern) -> dict[str, list[bytes]] | None:
    """Return each file's hits as ripgrep writes them, or None if the search is not simple enough."""
    text, *others = pattern.texts
    if others or pattern.regex or pattern.multiline or not (text.isascii() and text.isprintable()):
        return None
    if sum(sizes.values()) > MAX_BYTES:
        return None
    hits, occurrences = {}, 0
    needle = (text if pattern.case_sensitive else text.lower()).encode()
    for path, size in sizes.items():
        try:
            with open_checked(f"{root}/{path}") as file:
                data = file.read(size + 1)
        except OSError:
            return None
        if not data or len(data) != size or b"\0" in data or not _is_plain(data, pattern):
            return None
        haystack = data if pattern.case_sensitive else data.lower()
        lines, number, counted, start = [], 1, 0, haystack.find(needle)
        while start >= 0:
            if (occurrences := occurrences + 1) > MAX_OCCURRENCES:
                return None
            end = start + len(needle)
            if pattern.word and (_WORD_BYTE.match(data, end) or (start and _WORD_BYTE.match(data, start - 1))):
                start = haystack.find(needle, start + 1)
                continue
            number, counted = number + data.count(b"\n", counted, start), start
            line = data[data.rfind(b"\n", 0, start) + 1 : (after := data.find(b"\n", end) + 1 or size)]
            # ripgrep counts a line's end in its length.
            lines.append(b"%d:%b\n" % (number, line.rstrip(b"\n") if len(line) <= MAX_WHOLE_LINE_BYTES else LONG_LINE))
            start = haystack.find(needle, after)
        if lines:
            hits[path] = lines
    return hits


def _is_plain(data: bytes, pattern: Pattern) -> bool:
    """Whether what is not ASCII in a file, such as an author's name, has no bearing on the search."""
    return data.isascii() or not (
        pattern.word or data.startswith(_BYTE_ORDER_MARKS) or any(letter in data for letter in _FOLDING_TO_ASCII)
    )
