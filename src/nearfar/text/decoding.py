"""The bytes of a file as text, read the way ripgrep reads them, so that line numbers agree between tools."""

import codecs
import re

BINARY_PROBE_BYTES = 65_536
LATIN_1_FALLBACK = "nearfar-latin-1"
"""The name of an error handler: a byte that is not valid UTF-8 is read as Latin-1, in its Windows form."""

_MIN_BYTES_PER_NUL = 12
_OTHER_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    invalid = error.object[error.start : error.end]
    return invalid.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(LATIN_1_FALLBACK, _as_latin_1)


def encoding_of(start: bytes) -> str:
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode(data: bytes) -> str:
    """Line ends are left as they are. Only LF ends a line."""
    return data.decode(encoding_of(data), LATIN_1_FALLBACK)


def is_binary(data: bytes) -> bool:
    return "\0" in decode(data) if encoding_of(data) == "utf-16" else b"\0" in data


def has_stray_nuls(data: bytes) -> bool:
    """Whether this is text but for a few NUL bytes, as source code with one in a string is."""
    is_otherwise_text = b"\n" in data and not _OTHER_CONTROL.search(data)
    return is_otherwise_text and 0 < data.count(b"\0") <= min(2 + len(data) // 1000, len(data) // _MIN_BYTES_PER_NUL)
