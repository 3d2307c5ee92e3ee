"""Showing the definitions that a pattern such as `def save` plainly seeks, which spares the read that would follow."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.places.target import Target, by_place
from nearfar.replies import plain
from nearfar.replies.lines import Window
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text import lazy_regex
from nearfar.tools.declaration import Call
from nearfar.tools.search.results import SearchResults, SoughtDefinition

if TYPE_CHECKING:
    from nearfar.code.definitions import OutlinedFile

MAX_DEFINITIONS = 3
MAX_LINES = 60
MAX_FILES_OUTLINED = 12
MAX_FILE_BYTES = 1_000_000

_KEYWORDS = (
    "defp?|defmodule|defmacro|class|fn|fun|func|function|struct|enum|interface|trait|type|object|protocol|module|record"
)
# `async def save(`, `func (s *Store) Save`, or `class Store` with some bases
_SEEKS = lazy_regex(
    rf"(?:[a-z]++ ){{0,3}}?(?:{_KEYWORDS}) (?:\(.*?\) ?)?(?:self\.)?([\w.$]++[?!]?)(?: ?[(:<{{\[].*| extends.*)?",
    re.DOTALL,
)


async def with_definitions(
    call: Call, results: SearchResults, pattern: Pattern, targets: list[Target]
) -> SearchResults:
    """Add the definitions that the pattern seeks, if all its hits are shown and few of them are such."""
    names = _sought_names(pattern)
    if not names or pattern.spans_lines or results.paging.shown != results.total_hits:
        return results
    from nearfar.tools.read.definitions import definition_finder

    whole = re.compile(rf"(?i)(?<![\w$])(?:{'|'.join(map(re.escape, names))})(?![\w$])")
    matches = [each for each in results.matches if whole.search(each.text) and not each.part] or results.matches
    matches = [each for each in matches if each.hit.text is not None]  # A minified line is no use whole.
    found: list[tuple[OutlinedFile, Definition]] = []
    for match in matches if len({each.path for each in matches}) <= MAX_FILES_OUTLINED else ():
        file = next(
            (own[0].beside(match.hit.path) for place, own in by_place(targets).items() if place is match.hit.place),
            None,
        )
        with suppress(ToolError, OSError):
            if file and not match.part and file.absolute.stat().st_size <= MAX_FILE_BYTES:
                outlined = await definition_finder(call).outlined(file)
                own = (
                    each
                    for each in outlined.outline.definitions
                    if each.name_line == match.line and each.kind <= DefinitionKind.FUNCTION
                )
                found += [(outlined, each) for each in own if any(name.lower() in each.name.lower() for name in names)][
                    :1
                ]
        if len(found) > MAX_DEFINITIONS:
            return results
    room = call.settings.max_length - len(plain(results.render()))
    settings = replace(
        call.settings,
        max_length=max(1, room // (MAX_DEFINITIONS + 1)),
        max_reply_bytes=call.settings.max_reply_bytes // (MAX_DEFINITIONS + 1),
    )
    return results._replace(
        definitions=[await in_thread(_shown, *each, settings) for each in found]
        if room > call.settings.max_length // 2
        else []
    )


def _shown(outlined: "OutlinedFile", definition: Definition, settings: Settings) -> SoughtDefinition:
    """Show a function whole, unless it is long; and a type with members as its outline."""
    from nearfar.tools.read.definitions import select_lines
    from nearfar.tools.read.outlines import select_outline

    inside = [
        each for each in outlined.outline.definitions if definition.start <= each.start and each.end <= definition.end
    ]
    has_members = definition.kind is DefinitionKind.TYPE and any(
        each.kind is DefinitionKind.FUNCTION for each in inside
    )
    lines = select_lines(outlined, [[definition]], [], Window(1, MAX_LINES), settings, folds=settings.fold_docs)
    if not has_members and lines.next_offset is None:
        return SoughtDefinition(outlined.path, definition, lines, True)
    outline = outlined.outline._replace(
        definitions=[each._replace(depth=each.depth - definition.depth) for each in inside]
    )
    listed = select_outline(outlined.path, outline, Window(1, MAX_LINES), settings)
    rest = [f"read with outline=true and offset={listed.next_offset} lists the rest."] if listed.next_offset else []
    rest += [] if has_members else ["It is too long to show here; read gives it by symbol."]
    return SoughtDefinition(outlined.path, definition, listed._replace(notices=rest), False)


def _sought_names(pattern: Pattern) -> list[str]:
    """Return the names whose definitions the pattern seeks. Empty if any part of it seeks something else."""
    texts = list(pattern.texts)
    if pattern.regex:
        spaced = (
            re.sub(r"\\s[+*]?| [+*]", " ", re.sub(r"\\b|\^|(?<!\\)\$|\((?:\?:)?\w++(?:\\s[+*]?| )\)\?", "", each))
            for each in texts
        )
        # `(def|class) a` seeks what `def a` does, and `def (a|b)` both names.
        plain_texts = (re.sub(rf"\((?:\?:)?({_KEYWORDS})(?:\|\w++)++\)", r"\1", each) for each in spaced)
        groups = (
            re.sub(
                r"(\w++) \((?:\?:)?([\w|]++)\)",
                lambda found: "|".join(f"{found[1]} {name}" for name in found[2].split("|")),
                each,
            )
            for each in plain_texts
        )
        texts = [re.sub(r"\\(\W)", r"\1", part) for each in groups for part in each.split("|")]
    found = [_SEEKS.fullmatch(each.strip()) for each in texts]
    return [each[1] for each in found if each] if all(found) else []
