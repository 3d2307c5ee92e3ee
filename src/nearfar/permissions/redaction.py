"""Replacing secrets with a mark, without rewriting the ordinary words of code or changing a line's number.

Text is redacted where it enters: as a file is read, a diff parsed or a page converted. So nothing cuts, escapes,
indexes, stores or matches a secret.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal

from nearfar.permissions.secret_shapes import MARK, KeyScanner, Span, shape_regexes, shaped_spans
from nearfar.permissions.secret_values import (
    MIN_DISTINCTIVE_CHARS,
    MIN_SECRET_CHARS,
    WELL_KNOWN_VALUES,
    secrets_in_environment,
)
from nearfar.text.decoding import UTF_16, UTF_16_MARKS
from nearfar.text.printable import encodable

__all__ = ["MARK", "NOTICE", "RedactedStream", "Redactor", "TextKind"]

NOTICE = f"{MARK} stands for a secret value, which nearfar has hidden. Do not write {MARK} back into the file."

TextKind = Literal["text", "code", "npm"]
"""The way to redact a text. In `code`, a plain-word secret stays where it is a name. `npm` is npm's config file."""


class _KnownValue:
    """A secret from the environment or the settings, however Markdown, JSON, HTML or a URL escapes its signs."""

    def __init__(self, value: str) -> None:
        self.value = value
        self.anchor = max(re.findall(r"[A-Za-z0-9]*", value), key=len)
        """The longest part that no format escapes."""
        self.is_word = re.fullmatch(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,11}", value) is not None

    @cached_property
    def regex(self) -> str:
        """A regex for every spelling of the value, valid in both Python and Rust."""
        return "".join(each if each.isascii() and each.isalnum() else _spellings(each) for each in self.value)

    def spans(self, text: str, flags: int = 0) -> Iterator[Span]:
        is_short = len(self.value) < MIN_DISTINCTIVE_CHARS
        before = r"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;\d]\dm))" if is_short else ""
        after = r"(?![A-Za-z0-9_])" if is_short and self.value[-1].isalnum() else ""
        return (found.span() for found in re.finditer(before + self.regex + after, text, flags))


class Redactor:
    """A function from a text to that text without secrets. One serves one tool call, so that its reply can say so."""

    def __init__(self, configured: Iterable[str], environment: Mapping[str, str]) -> None:
        self.has_redacted = False
        self._known = _known_values(frozenset([*configured, *secrets_in_environment(environment)]))
        self.knows_words = any(each.is_word for each in self._known)

    def __call__(self, text: str) -> str:
        return self.stream()(text)

    def stream(self, kind: TextKind = "text", *, starts_inside_key: bool = False) -> "RedactedStream":
        """Return a function for a text that comes in parts, each of whole lines."""
        return RedactedStream(self, kind, KeyScanner(is_inside=starts_inside_key))

    def in_bytes(self, data: bytes, kind: TextKind = "text") -> bytes:
        """Redact encoded text, and leave all its other bytes as they are. Returns `data` itself if it has no secret."""
        codec = (UTF_16, "replace") if data.startswith(UTF_16_MARKS) else ("utf-8", "surrogateescape")
        redacted = self.stream(kind)(text := data.decode(*codec))
        return data if redacted is text else redacted.encode(*codec)

    def in_markup(self, data: bytes) -> bytes:
        """Take the known secrets out of a page's source, before they can be cut or become part of a name."""
        text = data.decode("utf-8", "surrogateescape") if self._known else ""
        spans = list(self.known_spans(text, words=False))
        return self.replace(text, spans).encode("utf-8", "surrogateescape") if spans else data

    def in_reply(self, text: str) -> str:
        """Redact a finished reply, for what did not enter as content, such as a path or an argument."""
        return self.replace(text, [*shaped_spans(text), *self.known_spans(text, words=False)])

    def in_data(self, value: Any, *, is_content: bool = False) -> Any:
        """Copy plain JSON values, fit to encode. They are redacted as a reply is, unless they enter here as content."""
        if isinstance(value, str):
            return encodable(self(value) if is_content else self.in_reply(value))
        if isinstance(value, dict):
            return {self.in_data(key): self.in_data(item, is_content=is_content) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.in_data(item, is_content=is_content) for item in value]
        return value

    def knows_any_in(self, text: str, *, but: Iterable[str] = (), ignore_case: bool = False) -> bool:
        """Whether a text holds a secret of the environment or the settings, other than those in `but`."""
        haystack, harmless = text.lower() if ignore_case else text, set(but)
        return any(
            (each.anchor.lower() if ignore_case else each.anchor) in haystack
            and any(each.spans(text, re.IGNORECASE if ignore_case else 0))
            for each in self._known
            if each.value not in harmless
        )

    def known_spans(self, text: str, *, words: bool) -> Iterator[Span]:
        """Yield where a text has the known secrets that are plain words, or else the others."""
        for each in self._known:
            if each.is_word == words and each.anchor in text:
                yield from each.spans(text)

    def replace(self, text: str, spans: list[Span]) -> str:
        """Replace each span with a mark. Spans that overlap get one."""
        if not spans:
            return text
        self.has_redacted = True
        parts, position = list[str](), 0
        for start, end in sorted(spans):
            if start >= position:
                parts += (text[position:start], MARK)
            position = max(position, end)
        return "".join([*parts, text[position:]])

    def regexes(self) -> list[str]:
        """Return regexes for ripgrep. A file that matches none of them holds no secret."""
        # ripgrep does not decode a file in a legacy encoding, where only the ASCII of a secret is as we know it.
        known = (each.regex if each.value.isascii() or not each.anchor else each.anchor for each in self._known)
        return [*shape_regexes(), *known]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the known secrets, for what is kept of redacted text. Empty if there are none."""
        from hashlib import sha256

        return sha256(ascii([each.value for each in self._known]).encode()).hexdigest()[:16] if self._known else ""


class RedactedStream:
    """A redactor for one text that comes in parts. A private key may go on from one part into the next."""

    def __init__(self, redactor: Redactor, kind: TextKind, keys: KeyScanner) -> None:
        self.redactor, self._kind, self._keys = redactor, kind, keys
        self.has_redacted = False
        self._long_quotes = 0
        """How many triple quotes have passed. After an odd number, the code is inside a string."""

    def __call__(self, text: str) -> str:
        """Redact the next part. Return `text` itself if it holds no secret."""
        return self._without_secrets(text, self._keys.spans(text))

    def some_lines(self, text: str, places: Sequence[int]) -> list[str]:
        """Redact only these lines of the next part, counted from 0, and pass over the rest."""
        keys = self._keys.spans(text)
        if not places:
            return []
        lines = self.redactor.replace(text, keys).split("\n")
        return self._without_secrets("\n".join([lines[place] for place in places]), []).split("\n")

    def _without_secrets(self, text: str, keys: list[Span]) -> str:
        known = self.redactor.known_spans
        words = list(known(text, words=True))
        if self._kind == "code":
            words = self._outside_names(text, words)
        shaped = shaped_spans(text, is_npm_config=self._kind == "npm")
        spans = [*keys, *shaped, *known(text, words=False), *words]
        self.has_redacted |= bool(spans)
        return self.redactor.replace(text, spans)

    def skip(self, text: str) -> None:
        """Pass over a part that nobody will see."""
        self._keys.spans(text)
        if self._kind == "code":
            self._outside_names(text, [])

    def _outside_names(self, code: str, words: list[Span]) -> list[Span]:
        kept, counted = [], 0
        for start, end in sorted(words):
            self._long_quotes, counted = self._long_quotes + _triple_quotes(code, counted, start), start
            if self._long_quotes % 2 or not _is_name(code, start, end):
                kept.append((start, end))
        self._long_quotes += _triple_quotes(code, counted, len(code)) if self.redactor.knows_words else 0
        return kept


@lru_cache(maxsize=4)
def _known_values(values: frozenset[str]) -> list[_KnownValue]:
    secrets = (each for each in values if len(each) >= MIN_SECRET_CHARS and each.lower() not in WELL_KNOWN_VALUES)
    return [_KnownValue(each) for each in sorted(secrets)]


def _spellings(character: str) -> str:
    """Return a regex for a sign as itself, after backslashes, percent-encoded, or as an escape of HTML or JSON."""
    encoded, units = character.encode("utf-8", "replace"), character.encode("utf-16-be", "replace")
    itself = f"\\x{ord(character):02x}" if character.isascii() else encoded.decode()
    percent = "".join(f"%{byte:02x}" for byte in encoded)
    escape = "".join(f"\\\\u{units[start : start + 2].hex()}" for start in range(0, len(units), 2))
    forms = [rf"\\{{0,3}}{itself}", f"(?i:{percent}|{escape}|&#0*{ord(character)};|&#x0*{ord(character):x};)"]
    if character == " " or character in "&<>\"'":
        forms.insert(0, r"&[a-z]{2,4};")
    return f"(?:{'|'.join(forms)}{'|[+]' if character == ' ' else ''})"


def _triple_quotes(code: str, start: int, end: int) -> int:
    return code.count('"""', start, end) + code.count("'''", start, end)


def _is_name(code: str, position: int, end: int) -> bool:
    """Whether the word at a position of source code stands outside the strings and comments of its line."""
    before = code[max(code.rfind("\n", 0, position) + 1, position - 500) : position]
    if not before.strip() and code[end : end + 1] in ("", "\r", "\n"):  # Alone on its line, as in a here-document.
        return False
    return not re.search(r"""["'`#]|//|/\*|^\s*\*""", re.sub(r"""(["'`])(?:\\.|(?!\1)[^\\])*+\1""", "", before))
