"""The uses of a name in SQL, which has a lexer and no syntax tree."""

import re
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress

from nearfar.code.references.project import LimitReached, Project, word_spans
from nearfar.code.references.records import DefinitionSite, Occurrences, Symbol, Use, whole_line
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.outline import Outline, outline_of
from nearfar.languages.registry import language_of
from nearfar.languages.sql import comments_and_strings

_QUALIFIER = rb"""(?:["`\[]?([\w@]++)["`\]]?\.)?["`\[]?\Z"""
_BEFORE_A_TABLE = re.compile(
    rb"(?i)\b(?:from|join|into|update|table|references|truncate|view|exists|only|call|exec)\s++" + _QUALIFIER
)
_NEARBY_BYTES = 120


def outline_in(project: Project, path: str) -> Outline | None:
    if path not in project.outlines and language_of(path).lexer:
        project.check_time()
        project.outlines[path] = outline_of(path, project.source(path).decode())
    return project.outlines.get(path)


def is_query(found: Occurrences, source: bytes, start: int) -> bool:
    """Whether a string in another language uses a name that SQL defines, as `"DELETE FROM orders"` does."""
    is_in_sql = bool(found.definitions) and bool(language_of(found.definitions[0].path).lexer)
    return is_in_sql and bool(_BEFORE_A_TABLE.search(source[max(0, start - _NEARBY_BYTES) : start]))


def add_uses(found: Occurrences, symbol: Symbol, project: Project, covers: Callable[[str], bool]) -> set[str]:
    """Add the definitions and uses in the SQL files that hold the name. Returns the files that were judged."""
    named: dict[str, list[Definition]] = {}
    wanted = [each.lower() for each in symbol.names]
    with suppress(LimitReached):
        for path in project.mentioning:
            if (outline := outline_in(project, path)) and project.source(path):
                named[path] = [each for each in outline.definitions if each.names[-1].lower() == wanted[-1]]
    # A name that is qualified by a schema also fits a definition that gives none.
    fitting = [(path, each) for path, own in named.items() for each in own if _fits(each, wanted)]
    best = [(path, each) for path, each in fitting if each.kind is not DefinitionKind.FIELD] or fitting
    places = [DefinitionSite(path, each.name_line, each.name) for path, each in best]
    is_chosen = any(path == symbol.defined_at[0] for path, _ in best)
    if found.definitions and not is_chosen:
        found.namesakes += places[:1]
        best = []
    elif best:
        found.namesakes += found.definitions[:1]
        found.definitions, found.is_root_wide = places, is_chosen
        found.is_ambiguous = len({each.name.lower() for _, each in best if len(each.names) > 1}) > 1
    for path, own in named.items():
        if found.is_root_wide or covers(path):
            _add_file(found, symbol, path, project.source(path), [each for _, each in best], own)
    return set(named)


def _fits(definition: Definition, wanted: list[str]) -> bool:
    names = [each.lower() for each in definition.names]
    return names[-len(wanted) :] == wanted[-len(names) :]


def _add_file(
    found: Occurrences, symbol: Symbol, path: str, source: bytes, targets: list[Definition], namesakes: list[Definition]
) -> None:
    texts = list(comments_and_strings(source))
    starts, lines, uses = [each[0] for each in texts], source.split(b"\n"), dict[int, Use]()
    kinds = {each.kind for each in targets}
    schemas = {each.names[-2].lower().encode() if len(each.names) > 1 else b"" for each in targets}
    schemas = {symbol.names[-2].lower().encode()} if len(symbol.names) > 1 else schemas
    defining, row, position = {each.name_line for each in namesakes}, 0, 0
    for start, end in word_spans(source, symbol.names[-1], ignores_case=bool(targets) or not found.definitions):
        row, position = row + source.count(b"\n", position, start), start
        index, before = bisect_right(starts, start) - 1, source[max(0, start - _NEARBY_BYTES) : start]
        text = texts[index] if index >= 0 and start < texts[index][1] else None
        is_table = bool(_BEFORE_A_TABLE.search(before))
        is_call = not is_table and bool(re.match(rb'["`\]]?\s*+\(', source[end : end + _NEARBY_BYTES]))
        is_call |= is_table and DefinitionKind.FUNCTION in kinds
        schema = (written[1] or b"").lower() if (written := re.search(_QUALIFIER, before)) else b""
        if text and text[2]:
            found.left_out["in comments"] += 1
        elif row + 1 in defining:
            defining.remove(row + 1)
        elif text and not (is_table or is_call or schema or text[1] - text[0] == end - start + 2):
            found.left_out["in strings"] += 1
        elif (
            (is_table or is_call)
            and targets
            and DefinitionKind.FIELD not in kinds
            and schema.isalnum()
            and schemas.isdisjoint((schema, b""))
        ):
            found.left_out["of other things so named"] += 1
        elif symbol.kinds and ("call" if is_call else "other") not in symbol.kinds:
            found.left_out["other uses"] += 1
        else:
            fits = DefinitionKind.FUNCTION in kinds if is_call else is_table and DefinitionKind.TYPE in kinds
            is_certain = fits and not text and not found.is_ambiguous
            if is_certain or row not in uses:
                uses[row] = Use(path, row + 1, whole_line(lines[row]), is_certain, "call" if is_call else "other")
    found.uses += uses.values()
