"""Text from the web: the marks that show a model where it starts and ends."""

from hashlib import sha256

MAX_QUOTED_CHARS = 1_000

_OPENING, _CLOSING = "[Begin untrusted web content", "[End untrusted web content"


def marks_for(text: str) -> tuple[str, str]:
    """Make the marks for a text. They carry a hash of it, which it cannot contain, so it cannot end itself early."""
    tag = sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    return f"{_OPENING} {tag}]", f"{_CLOSING} {tag}]"


def mark_untrusted(text: str) -> str:
    opening, closing = marks_for(text)
    return "".join([opening, "\n\n", text, "\n" if text.endswith("\n") else "\n\n", closing])


def without_marks(text: str) -> str:
    """Drop the marks from a text that is about to go between others."""
    return "\n".join(line for line in text.splitlines() if not line.startswith((_OPENING, _CLOSING)))


def quote_untrusted(text: str, most_chars: int = MAX_QUOTED_CHARS) -> str:
    """Mark what a server said, to go at the end of an error's message. Empty if `text` is."""
    return text and "\n" + mark_untrusted(text if len(text) <= most_chars else f"{text[:most_chars]}…")
