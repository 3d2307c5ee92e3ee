"""The bytes of a file as text. Only LF ends a line, as for ripgrep, so that line numbers agree between tools."""

import codecs
import re
from collections.abc import Mapping
from functools import lru_cache

from nearfar.text import lazy_regex

BINARY_PROBE_BYTES = 65_536
UTF_8, UTF_16, WESTERN = "utf-8-sig", "utf-16", "cp1252"
MIN_CONFIDENCE = 0.07
"""The confidence below which chardet's guess is doubted. `benchmarks/decoding.py` measures its effect."""
LEGACY_ENCODINGS = {
    "cp1250": "Windows-1250",
    "cp1251": "Windows-1251",
    "cp1252": "Windows-1252",
    "cp1253": "Windows-1253",
    "cp1254": "Windows-1254",
    "cp1255": "Windows-1255",
    "cp1256": "Windows-1256",
    "cp874": "Windows-874",
    "iso8859-2": "ISO-8859-2",
    "koi8-r": "KOI8-R",
    "cp932": "Shift JIS",
    "euc_jis_2004": "EUC-JP",
    "gb18030": "GBK (GB18030)",
    "big5hkscs": "Big5",
    "cp949": "EUC-KR",
}
"""The codecs that chardet may choose, with their usual names. Given all, it takes one odd byte for a rare code page."""

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SAMPLE_BYTES = 8_000
_MAX_GUESSES_NAMED = 3
# Up to a line's end, or in a long line up to a byte that is part of no character.
_NON_ASCII_LINE = lazy_regex(rb"[\x80-\xff][^\n]{0,500}+[\x30-\xff]{0,%d}+\n?" % _SAMPLE_BYTES)
_FOREIGN_PAIR = lazy_regex(rb"([\x80-\xff])(?!\1)[\x80-\xff]")
_MIN_BYTES_PER_NUL = 12
_OTHER_CONTROL = lazy_regex(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")


def encoding_of(data: bytes) -> str:
    """Return the codec for a file's bytes. One of LEGACY_ENCODINGS is a guess."""
    if data.startswith(UTF_16_MARKS):
        return UTF_16
    return UTF_8 if _is_utf_8(data) else _guess(_sample(data))


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")


def guess_notice(encodings: Mapping[str, str]) -> str:
    """Return a sentence that names the guesses among these files' encodings. Empty if there is none."""
    guesses = [f"{name} as {LEGACY_ENCODINGS[codec]}" for name, codec in encodings.items() if codec in LEGACY_ENCODINGS]
    more = f", and {len(guesses) - _MAX_GUESSES_NAMED} more" if len(guesses) > _MAX_GUESSES_NAMED else ""
    return f"Not UTF-8, so the encoding was guessed: {', '.join(guesses[:_MAX_GUESSES_NAMED])}{more}." * bool(guesses)


def is_binary(data: bytes) -> bool:
    return "\0" in decode(data) if data.startswith(UTF_16_MARKS) else b"\0" in data


def has_stray_nuls(data: bytes) -> bool:
    """Whether this is text but for a few NUL bytes, as source code with one in a string is."""
    is_otherwise_text = b"\n" in data and not _OTHER_CONTROL.search(data)
    return is_otherwise_text and 0 < data.count(b"\0") <= min(2 + len(data) // 1000, len(data) // _MIN_BYTES_PER_NUL)


def _is_utf_8(data: bytes) -> bool:
    """Check whether data is UTF-8, allowing a few bad bytes, as where a log cut a character in two."""
    if data.isascii() or data.startswith(codecs.BOM_UTF8):
        return True
    text = data.decode("utf-8", "replace")
    bad = text.count("\ufffd") - data.count("\ufffd".encode())
    return not bad or 4 * bad < len(text) - len(text.encode("ascii", "ignore"))


def _sample(data: bytes) -> bytes:
    """Return the first lines that are not ASCII. In source code, all the others would outweigh them."""
    sample = bytearray()
    for found in _NON_ASCII_LINE.finditer(data):
        before = data[max(0, found.start() - 40) : found.start()]
        sample += re.sub(rb"(?s).*[\n\x80-\xff]", b"", before) + found[0]
        if len(sample) > _SAMPLE_BYTES:
            break
    return bytes(sample)


@lru_cache(maxsize=1024)
def _guess(sample: bytes) -> str:
    import chardet

    found = chardet.detect(sample, include_encodings=LEGACY_ENCODINGS, compat_names=False, empty_input_encoding=WESTERN)
    # Given only a lone `é` or `©`, chardet has nothing to go by, and the commonest encoding is the best guess.
    is_doubtful = found["confidence"] < MIN_CONFIDENCE and not _FOREIGN_PAIR.search(sample)
    return WESTERN if is_doubtful else found["encoding"] or WESTERN
