"""Text made safe to print: nothing in it can steer a terminal or fail to encode."""

import re
from collections.abc import Callable

# Not compiled here: that takes milliseconds, and most commands meet no text that needs them.
_CONTROL = r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]|\r(?!\n)"
_CONTROL_OR_BREAK = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_UNDECODED_BYTE = r"[\ud800-\udfff]"
# Characters that draw nothing: tags, which can spell a hidden message; variation selectors and zero-width characters,
# a run of which can encode one; and the controls that reorder text, so that it reads otherwise than it looks.
_INVISIBLE = r"[\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufe00-\ufe0f\U000e0000-\U000e01ef]+"
# The runs that ordinary text has: in an emoji or a script that joins its letters, after a Chinese character to choose
# its form, and after a black flag to make the flag of England, Scotland or Wales.
_ORDINARY_RUN = (
    r"[\ufe00-\ufe0f]?[\u200b-\u200f\u2060-\u2064]{0,2}"
    r"|(?<=[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff])[\U000e0100-\U000e01ef]"
    r"|(?<=\U0001f3f4)\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
)
_ESCAPE = r"\\x([0-9a-f]{2})"


def printable(text: str) -> str:
    r"""Spell out control and invisible characters, as in `\x1b` and `\u202e`. Tabs and line ends stay."""
    text = _replace_invisible(text, lambda run: run.encode("unicode_escape").decode())
    return text if text.replace("\n", "").replace("\t", "").isprintable() else re.sub(_CONTROL, _spell_out, text)


def without_invisible(text: str) -> str:
    return _replace_invisible(text, lambda _: "")


def one_line(text: str) -> str:
    """Make a name or path safe to print, as `printable` does, but with tabs and line breaks spelled out too."""
    text = _replace_invisible(text, _as_bytes)
    return text if text.isprintable() else re.sub(_CONTROL_OR_BREAK, _spell_out, text)


def encodable(text: str) -> str:
    """Spell out only the bytes that were not valid UTF-8, which is all that JSON needs."""
    return text if text.isascii() else re.sub(_UNDECODED_BYTE, _spell_out, text)


def unescape(path: str) -> str:
    """Return the file name that `one_line` spelled out."""
    raw = re.sub(_ESCAPE, lambda found: bytes.fromhex(found[1]).decode("ascii", "surrogateescape"), path)
    return raw.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def _replace_invisible(text: str, replace: Callable[[str], str]) -> str:
    if text.isascii():
        return text
    is_ordinary = re.compile(_ORDINARY_RUN).fullmatch
    return re.sub(_INVISIBLE, lambda run: run[0] if is_ordinary(text, *run.span()) else replace(run[0]), text)


def _spell_out(found: re.Match[str]) -> str:
    return _as_bytes(found[0])


def _as_bytes(text: str) -> str:
    errors = "surrogateescape" if "\udc80" <= text <= "\udcff" else "surrogatepass"
    return "".join(f"\\x{byte:02x}" for byte in text.encode("utf-8", errors))
