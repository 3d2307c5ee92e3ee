"""Where the keys of a JSON or YAML text lie, and the JSON Pointers that name them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from textwrap import dedent
from typing import NamedTuple

from nearfar.documents.document import line_starts
from nearfar.languages import key_scanning
from nearfar.languages.definition import Definition
from nearfar.languages.key_scanning import KeyPath, Malformed, Opens, Span
from nearfar.languages.keys import key_path, keys_of, named_keys
from nearfar.languages.registry import language_of

_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{"\d])')
_YAML_SIGN = re.compile(r"""^["']?(?:openapi|swagger|asyncapi)["']?:""", re.MULTILINE)


class Key(NamedTuple):
    path: KeyPath
    start: int
    end: int
    definition: Definition


def data_suffix(text: str, media: str, path: str) -> str:
    """Return `.json`, `.yaml` or `.toml` for a text of keys and values, and nothing for any other."""
    if language := language_of(path).key_scanner:
        return language.replace("scan_", ".")
    if _JSON_START.match(text) and not path.endswith((".jsonl", ".ndjson", ".log")):
        return ".json"
    return ".yaml" if media.endswith("yaml") or _YAML_SIGN.search(text[:2000]) else ""


def pointer_to(path: Iterable[str | int]) -> str:
    return "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)


class KeyedText:
    def __init__(self, text: str, suffix: str) -> None:
        self.text, self._language = text, language_of(f"a{suffix}")
        self._starts = line_starts(text)

    def keys(self, symbol: str = "") -> list[Key]:
        """Return the outer keys. With a `symbol`, return those that it could name and those inside them."""
        return list(map(self._placed, keys_of(self._language, self.text, symbol).definitions))

    def named(self, keys: list[Key], symbol: str) -> list[Key]:
        """Return the keys that a path or a name means. A JSON Pointer means only the key at its place from the top."""
        if symbol.startswith("/") and (exact := [key for key in keys if pointer_to(key.path) == symbol]):
            return exact
        best = {*named_keys([key.definition for key in keys], symbol)[0]}
        is_pointer = symbol.startswith("/") and symbol.count("/") > 1
        found = (key for key in keys if key.definition in best)
        return [key for key in found if not is_pointer or key.path[-1] == symbol or len(key.path) == symbol.count("/")]

    def spans(self, opens: Opens) -> dict[KeyPath, Span]:
        """Return the values that lie directly in those that `opens` chooses, as far as the text is well formed."""
        found = {}
        with suppress(Malformed):
            for span in getattr(key_scanning, self._language.key_scanner)(self.text, opens):
                if span.path and opens(span.path[:-1]):
                    found[span.path] = span
        return found

    def scalar(self, span: Span | None) -> str:
        """Return the start of a string's value, on one line."""
        written = self.text[span.value_start : min(span.end, span.value_start + 2000)] if span else ""
        is_quoted = len(written) > 1 and written[0] == written[-1] in "\"'"
        return " ".join((key_scanning.unquoted(written) if is_quoted else written.lstrip('|>-+"')).split())

    def excerpt(self, span: Span) -> str:
        """Return a key with its value, less the indentation that its lines share."""
        indent = self.text[self.text.rfind("\n", max(0, span.start - 200), span.start) + 1 : span.start][-200:]
        return dedent(indent * indent.isspace() + self.text[span.start : span.end])

    def _placed(self, key: Definition) -> Key:
        (first, column), (last, stop) = key.start, key.end
        start = self._starts[first - 1] + (column if key.is_inline else 0)
        return Key(key_path(key.name), start, self._starts[min(last, len(self._starts)) - 1] + stop, key)
