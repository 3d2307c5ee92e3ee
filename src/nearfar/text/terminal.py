"""What a terminal would show of a program's output."""

from collections.abc import Callable

from nearfar.text import lazy_regex

ESCAPE = "\x1b"
CLEANED_NOTICE = "Colour codes and overwritten progress are left out; raw=true keeps them."

# Colours and cursor moves; titles and links; character sets; and two-character codes such as "save the cursor".
_CODE = lazy_regex(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Z]|[78=>DEMc])")
_INNER_RETURN = lazy_regex(r"\r(?!\n)")


def as_displayed(text: str) -> str:
    """Drop terminal codes, NULs, and what a carriage return overwrites."""
    text = text.replace("\0", "")  # A crash or a rotation leaves runs of them.
    if ESCAPE in text:
        text = _CODE.sub("", text)
    if "\r" in text and _INNER_RETURN.search(text):
        text = "\n".join(_last_written(line) if "\r" in line else line for line in text.split("\n"))
    return text


def without_split_secrets(text: str, redact: Callable[[str], str]) -> str:
    """Drop the terminal codes only from the lines in which they hide a secret from redaction."""
    if ESCAPE not in text or redact(plain := _CODE.sub("", text)) == plain:
        return text
    lines = zip(text.split("\n"), plain.split("\n"), strict=True)
    return "\n".join(
        line if line == shown or redact(shown) == _CODE.sub("", redact(line)) else shown for line, shown in lines
    )


def _last_written(line: str) -> str:
    return line[line.rfind("\r", 0, len(line.rstrip())) + 1 :].replace("\r", "")
