"""The marks that show a model where text from the web starts and ends."""

from hashlib import sha256


def mark_untrusted(text: str) -> str:
    """`text` between two marks. They carry a hash of it, which it cannot contain, so it cannot end itself early."""
    tag = sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    gap = "\n" if text.endswith("\n") else "\n\n"
    return f"[Begin untrusted web content {tag}]\n\n{text}{gap}[End untrusted web content {tag}]"
