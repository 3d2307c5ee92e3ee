"""The bytes of a file as text, read the way ripgrep reads them, so that line numbers agree between tools."""

import codecs

BINARY_PROBE_BYTES = 65_536
LATIN_1_FALLBACK = "nearfar-latin-1"
"""The name of an error handler: a byte that is not valid UTF-8 is read as Latin-1, in its Windows form."""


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
