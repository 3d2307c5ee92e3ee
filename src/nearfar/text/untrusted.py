"""Text from the web: the marks that show a model where it starts and ends."""

from hashlib import sha256

MAX_QUOTED_CHARS = 1_000


def mark_untrusted(text: str) -> str:
    """`text` between two marks. They carry a hash of it, which it cannot contain, so it cannot end itself early."""
    tag = sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    gap = "\n" if text.endswith("\n") else "\n\n"
    return f"[Begin untrusted web content {tag}]\n\n{text}{gap}[End untrusted web content {tag}]"


def quote_untrusted(text: str, most_chars: int = MAX_QUOTED_CHARS) -> str:
    """What a server said, to go at the end of an error's message. Empty if `text` is."""
    return text and "\n" + mark_untrusted(text if len(text) <= most_chars else f"{text[:most_chars]}…")
