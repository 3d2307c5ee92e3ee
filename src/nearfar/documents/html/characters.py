"""White space, and the characters that no reader sees."""

import re

from nearfar.text.printable import without_invisible

# Control characters, soft hyphens, byte order marks and lone surrogates.
_UNSEEN = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\xad\ufeff\ud800-\udfff]")
_VARIATION_SELECTOR = re.compile(r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]")  # Invisible, but printable to Python.
# UTF-8 that was read as Latin-1: "â\x86\x92" for "→".
_ENCODED_TWICE = re.compile(r"([\xc2-\xf4][\x80-\x83\x86\x87\x89\x8b\x8c\x91-\x95\x99\xa1-\xbf]{1,3})")
_SPLIT_AT_ONCE_CHARS = 1 << 20  # A list of words takes ten times the memory of their text.


def is_all_seen(text: str) -> bool:
    """Check quickly that text has no invisible character, and no white space but spaces. Most text passes."""
    return text.isprintable() and (text.isascii() or not _VARIATION_SELECTOR.search(text))


def without_unseen(text: str) -> str:
    return text if is_all_seen(text) else without_invisible(_UNSEEN.sub("", text))


def without_unseen_in_code(code: str) -> str:
    """Remove invisible characters, but keep the harmless C1 ones of twice-encoded UTF-8, so that it can be repaired."""
    if code.isascii():
        return without_unseen(code)
    parts = _ENCODED_TWICE.split(code)
    return "".join(part if at % 2 else without_unseen(part) for at, part in enumerate(parts))


def visible_line(text: str) -> str:
    """Return text as a browser shows it: with white space collapsed, and without invisible characters."""
    text = text.strip()
    if is_all_seen(text):
        return collapse_spaces(text) if "  " in text else text
    line = collapse_spaces(text)
    return line if (seen := without_unseen(line)) == line else collapse_spaces(seen)


def collapse_spaces(text: str) -> str:
    if len(text) < _SPLIT_AT_ONCE_CHARS:
        return " ".join(text.split())
    slices = (text[at : at + _SPLIT_AT_ONCE_CHARS] for at in range(0, len(text), _SPLIT_AT_ONCE_CHARS))
    # The full stops keep a space at either end of a slice.
    return "".join(" ".join(f".{part}.".split())[1:-1] for part in slices).replace("  ", " ").strip()
