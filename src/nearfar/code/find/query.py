"""A query for code: its words, and the identifiers in it."""

import re
from typing import NamedTuple

from nearfar.ranking.query import STOP_WORDS, QueryWord, parse_words
from nearfar.ranking.words import qualified_parts

MAX_NAMES = 8

# A word with any qualifiers: `send`, `Session.send`, `fmt::format`, `$this->send`, `max-age`.
_NAME = re.compile(r"[\w$]++(?:(?:::|->|[.:#\\-])[\w$]++)*+")
# Not a word of prose: `sendFile`, `send_file`, `os.walk`, `Session`.
_SPELLED_AS_CODE = re.compile(r"[a-z][A-Z]|[_.:]|^[A-Z]++[a-z]")
# A whole query that is one name: `Session`, `class Session`, `"send()"`, `Vec<T>`, `@route`. But not `class loading`.
_ONE_NAME = re.compile(
    r"(?:(?:class|struct|interface|trait|enum|def|fn|func|function) (?=.*[A-Z_(]))?[`'\"@]?(\S+?)(?:\(\)|<.*>)?[`'\"?]?"
)


class CodeQuery(NamedTuple):
    words: list[QueryWord]
    names: list[list[str]]
    """The parts of each identifier in the query."""
    is_name: bool
    """Whether the whole query is one name."""
    is_spelled_as_code: bool


def parse_query(text: str) -> CodeQuery:
    text = " ".join(text.split())
    if one_name := _ONE_NAME.fullmatch(text):
        text, names = one_name[1], _NAME.findall(one_name[1])[-1:]
    else:
        names = [name for name in _NAME.findall(text) if _SPELLED_AS_CODE.search(name)]
        names = [name for name in dict.fromkeys(names) if name.lower() not in STOP_WORDS]
    is_name, is_spelled_as_code = bool(one_name and names), bool(_SPELLED_AS_CODE.search(text))
    words = parse_words(text, is_name=is_name and is_spelled_as_code)
    parts = [qualified_parts(name) for name in names[:MAX_NAMES]]
    return CodeQuery(words, parts, is_name, is_spelled_as_code)
