"""Naming the call that answers what a pattern shows its writer to want."""

import re
from collections.abc import Container

from nearfar.files.patterns import Pattern
from nearfar.text import lazy_regex

MAX_PATTERN_CHARS = 300
MANY_HITS = 15

_NAME = r"(?P<name>[A-Z]\w++(?:\\?\.[A-Z]\w++)*+)"
# `extends Base`, `class \w+\(.*Base`, `class .* < Base`, `impl.* Base for`
_SUBTYPES = (
    lazy_regex(rf"\b(?:extends|implements)\b[^A-Z]*+{_NAME}"),
    lazy_regex(rf"\b(?:class|struct|object|extension)\b[^A-Za-z]*?(?:[:<]|\\\(|\(\Z)[^A-Za-z]*+{_NAME}"),
    lazy_regex(rf"\bimpl\b[^A-Za-z]*+{_NAME}.*\bfor\b"),
)
_IMPORT = lazy_regex(r"\bfrom\b.*\bimport\b|\bimport\b.*\bfrom\b|\brequire\\?\(")
_CALL = lazy_regex(r"(?:\\?\.|->|::)?(?P<name>[A-Za-z_]\w++) ?\\?\(")


def better_call(pattern: Pattern, hit_count: int, offered: Container[str]) -> str:
    """Return a sentence that names it, or nothing."""
    # Without its classes and anchors, a regex reads much like the text that it is for.
    text = re.sub(r"\\s[*+]?", " ", "|".join(pattern.texts)[:MAX_PATTERN_CHARS])
    text = re.sub(r"\\[wSW]", ".", text).replace(r"\b", "")
    if "references" in offered:
        if found := next(filter(None, (each.search(text) for each in _SUBTYPES)), None):
            name = found["name"].replace("\\", "")
            return f"references with symbol={name} and only=subtypes also gives indirect subtypes."
        if pattern.regex and hit_count > MANY_HITS and _IMPORT.search(text):
            return "references with a file as symbol gives its importers and its imports, and when each runs."
        if hit_count > MANY_HITS and (found := _CALL.fullmatch(text)):
            return f"references with symbol=OWNER.{found['name']} and only=calls leaves out others of that name."
    if pattern.regex and pattern.spans_lines and not hit_count and "\\(" in text:
        return "syntax=true matches code over any lines, as in f($$$); return $X."
    return ""
