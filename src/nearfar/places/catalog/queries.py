"""The engine's queries. A call's text is only ever a value in one, and no query type here has a syntax of its own."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from nearfar.files.patterns import Pattern
from nearfar.files.prefilter.literals import GRAM_BYTES, AllOf, Requirement, requirement_of
from nearfar.languages.kinds import FileKind
from nearfar.places.catalog.cluster import Json
from nearfar.places.catalog.entries import PATH_END, State, as_term, definition_term, folded_path, squeezed

if TYPE_CHECKING:
    from nearfar.ranking.query import QueryWord

MIN_LITERAL_BYTES = GRAM_BYTES - 1
MAX_LITERAL_BYTES = 40
"""The most of a literal that is looked for. More would narrow no further, and each byte costs a look-up."""
MAX_PARTS = 6
"""The most literals that are looked for, of those that a file must all hold."""
MAX_LITERALS = 500
MAX_DEPTH = 8
"""The most literals and nesting in a query, which stay below the engine's own limits."""
MAX_FORMS = 8
DEFINITION_BOOST = 3
NOT_SOURCE_FACTOR = 0.5


def all_of(queries: Iterable[Json | None]) -> Json:
    """Match the files that all of the queries match, skipping any that is None."""
    return {"bool": {"filter": list(filter(None, queries))}}


def any_of(queries: Iterable[Json]) -> Json:
    return {"bool": {"should": list(queries), "minimum_should_match": 1}}


def within(folders: Sequence[str]) -> Json | None:
    """Match the files at or under any of these paths. None if one is empty, which means the whole catalog."""
    return {"terms": {"within": list(map(as_term, folders))}} if all(folders) else None


def at(paths: Iterable[str]) -> Json:
    return {"terms": {"path": list(map(as_term, paths))}}


def in_state(*states: State) -> Json:
    return {"terms": {"state": list(states)}}


def may_match(pattern: Pattern) -> Json | None:
    """Match the files that hold the pattern's required literals. None if it has none to narrow by."""
    requirement = requirement_of(pattern, _usable)
    query, literals = _query_for(requirement, 0) if requirement else (None, 0)
    return query if literals <= MAX_LITERALS else None


def may_be_named(globs: Sequence[str]) -> Json | None:
    """Match the files that any glob could match, and those in a folder that one could. None if that is all."""
    choices = []
    for glob in globs:
        literals = [folded_path(piece) for piece in re.split(r"\[.*\]|\{.*\}|[*?/\\]", glob)]
        if re.search(r"\*\.\w+\Z", glob):
            literals[-1] += PATH_END.encode()
        if not (usable := list(filter(None, map(_usable, literals)))):
            return None
        choices.append(all_of(_holding("path_grams", literal) for literal in usable[-MAX_PARTS:]))
    return any_of(choices) if 0 < len(choices) * MAX_PARTS <= MAX_LITERALS else None


def about(words: Sequence["QueryWord"], names: Iterable[str]) -> Json:
    """Score files by a question's words, more so in their paths and definitions, and most for defining its names."""

    def any_form(word: "QueryWord", field: str) -> Json:
        forms = sorted(word.forms.items(), key=lambda form: -form[1])[:MAX_FORMS]
        return {"dis_max": {"queries": [_term(field, *form) for form in forms]}}

    scored = [any_form(word, field) for word in words for field in ("words", "names")]
    scored += [_term("names", definition_term(name), DEFINITION_BOOST) for name in names]
    not_source = {"range": {"kind": {"gt": FileKind.SOURCE}}}
    return {"boosting": {"positive": any_of(scored), "negative": not_source, "negative_boost": NOT_SOURCE_FACTOR}}


def _term(field: str, value: str, boost: float) -> Json:
    return {"term": {field: {"value": value, "boost": boost}}}


def _usable(folded: bytes) -> bytes | None:
    return literal if len(literal := squeezed(folded)) >= MIN_LITERAL_BYTES else None


def _query_for(requirement: Requirement, depth: int) -> tuple[Json | None, int]:
    """Return a requirement's query and its number of literals. Leaving a part out only lets more files through."""
    if isinstance(requirement, bytes):
        return _holding("grams", requirement), 1
    if len(parts := requirement[0]) == 1:
        return _query_for(parts[0], depth)
    if depth == MAX_DEPTH:
        return None, 0
    if isinstance(requirement, AllOf):
        longest = sorted(dict.fromkeys(parts), key=lambda part: -len(part) if isinstance(part, bytes) else -GRAM_BYTES)
        parts = tuple(longest[:MAX_PARTS])
    found = [_query_for(part, depth + 1) for part in parts]
    queries, literals = [query for query, _ in found if query], sum(count for _, count in found)
    if isinstance(requirement, AllOf):
        return all_of(queries) if queries else None, literals
    return (any_of(queries), literals) if len(queries) == len(parts) else (None, 0)


def _holding(field: str, literal: bytes) -> Json:
    # The end of a long literal tells more: its start is often a keyword, or the folder that many paths share.
    text = literal[-MAX_LITERAL_BYTES:].decode("latin-1")
    # Less than a gram would match nothing as a phrase, and with no error.
    return {"match_phrase": {field: text}} if len(text) >= GRAM_BYTES else {"prefix": {field: text}}
