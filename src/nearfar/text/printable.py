"""Text made safe to print: nothing in it can steer a terminal or fail to encode."""

import re

# Not compiled here: that takes milliseconds, and most commands meet no text that needs them.
_CONTROL = r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]|\r(?!\n)"
_CONTROL_OR_BREAK = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_UNDECODED_BYTE = r"[\ud800-\udfff]"
_ESCAPE = r"\\x([0-9a-f]{2})"


def printable(text: str) -> str:
    r"""`text` with control characters spelled out, as in `\x1b`. Tabs and line ends stay."""
    return text if text.replace("\n", "").replace("\t", "").isprintable() else re.sub(_CONTROL, _spell_out, text)


def one_line(text: str) -> str:
    """Like `printable`, for a name or path: it cannot start a new line or reorder its own either."""
    return text if text.isprintable() else re.sub(_CONTROL_OR_BREAK, _spell_out, text)


def encodable(text: str) -> str:
    """`text` with only the bytes that were not valid UTF-8 spelled out, which is all that JSON needs."""
    return text if text.isascii() else re.sub(_UNDECODED_BYTE, _spell_out, text)


def unescape(path: str) -> str:
    """The file name that `one_line` spelled out."""
    raw = re.sub(_ESCAPE, lambda found: bytes.fromhex(found[1]).decode("ascii", "surrogateescape"), path)
    return raw.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def _spell_out(found: re.Match[str]) -> str:
    errors = "surrogateescape" if "\udc80" <= found[0] <= "\udcff" else "surrogatepass"
    return "".join(f"\\x{byte:02x}" for byte in found[0].encode("utf-8", errors))
