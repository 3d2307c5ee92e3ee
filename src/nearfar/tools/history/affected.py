"""The lines under a removed or re-signed definition: the uses that remain, and the test files that reach it."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from typing import NamedTuple

from nearfar.code.history import OpenHistory
from nearfar.code.references.lookup import Lookup
from nearfar.code.references.records import Symbol
from nearfar.code.references.remaining import Affected, affected_by
from nearfar.errors import ToolError
from nearfar.languages.definition import Definition
from nearfar.languages.registry import language_of
from nearfar.permissions.rules import REVISIONS
from nearfar.places.supply import Needs
from nearfar.places.visit import PlaceVisit
from nearfar.replies import StyledText
from nearfar.text.wording import plural, some_of
from nearfar.tools.declaration import Call

MAX_DEFINITIONS = 30
MAX_FILES_SHOWN = 5
MAX_TESTS_SHOWN = 3
MAX_LINES_A_FILE = 6
TIME_SHARE = 0.7


class Concern(NamedTuple):
    path: str
    """Its file in the repository: now, or for one that is gone, before."""
    definition: Definition
    is_gone: bool
    names_callers: bool = False
    is_new: bool = False


async def lines_on_uses(
    call: Call, history: OpenHistory, concerns: Sequence[Concern]
) -> tuple[dict[Concern, list[StyledText]], list[str]]:
    """Seek the uses in the files as the revision leaves them. Returns the lines for each definition, and notices."""
    sought = {each: symbol for each in concerns if (symbol := _symbol(each, history))}
    first = dict(sorted(sought.items(), key=lambda each: (not each[0].is_gone, each[0].is_new))[:MAX_DEFINITIONS])
    if not first:
        return {}, []
    revision, services = history.revision, call.services
    is_on_disk = revision.state or revision.tip == await history.visible.repository.find_commit("HEAD")
    prefix = history.root.prefix
    written = (prefix or ".") if is_on_disk else f"{REVISIONS}:{revision.tip}:{prefix}"
    seconds = min(call.gate.seconds_left, call.settings.timeout) * TIME_SHARE
    visit = PlaceVisit(Needs(whole_tree=True, uses_index=bool(is_on_disk)), call.gate, call.redact, [], call.progress)
    try:
        async with aclosing(visit), asyncio.timeout(seconds):
            targets = await services.places.admit([services.places.parse(written)], visit)
            lookup = Lookup(services.workers, services.cache, targets, seconds, call.redact)
            affected = await affected_by(lookup, list(first.values()))
    except (TimeoutError, ToolError) as error:
        return {}, [
            f"Uses were not sought. {error if isinstance(error, ToolError) else 'Time ran out.'} references lists them."
        ]
    lines = {
        concern: list(_lines(each, history.root.name, concern.names_callers))
        for concern, each in zip(first, affected, strict=True)
    }
    is_doubtful = any(not use.is_certain for each in affected for use in each.uses) or not all(
        is_certain for each in affected for is_certain in each.tests.values()
    )
    more = len(sought) - len(first)
    return lines, [
        "A use marked ? is only possible, as is any of a name that is gone." * is_doubtful,
        f"Uses were not sought for {plural(more, 'more definition')}; narrow with path." if more else "",
    ]


def _symbol(concern: Concern, history: OpenHistory) -> Symbol | None:
    """Return the symbol whose uses the change concerns. A constructor's are its class's calls and subclasses."""
    path, definition, is_gone, *_ = concern
    names, inside = definition.names, history.visible.repository.path_in_root(path)
    if inside is None or not names[-1].replace("-", "_").strip("?!$").isidentifier():
        return None
    if names[1:] and names[-1] in (language_of(path).constructor, names[-2]):
        return Symbol(names[-2:-1], (inside, 0), kinds=("call", "subtype"))
    if names[-1].startswith("__") and names[-1].endswith("__"):  # The language calls these, and no code names them.
        return None
    return (
        Symbol(names[-2:], (inside, 0), is_gone=True)
        if is_gone
        else Symbol(names[-1:], (inside, definition.name_line), is_followed=bool(names[1:]))
    )


def _lines(affected: Affected, name: Callable[[str], str], names_callers: bool) -> Iterator[StyledText]:
    by_file: dict[str, list[str]] = {}
    callers: dict[str, dict[str, None]] = {}
    certain = [use for use in affected.uses if use.is_certain]
    # Under a mere change of body, a long list of doubtful uses would bury the few that are certain.
    unlisted = len(affected.uses) - len(certain) if names_callers and certain else 0
    for use in certain if unlisted else sorted(affected.uses, key=lambda use: not use.is_certain):
        by_file.setdefault(name(use.path), []).append(f"{use.line}{'' if use.is_certain else '?'}")
        if names_callers and use.is_certain and use.within:
            callers.setdefault(name(use.path), {})[use.within] = None
    uses = [
        f"{path}:{','.join(lines[:MAX_LINES_A_FILE])}{',…' * (len(lines) > MAX_LINES_A_FILE)}"
        + (f" ({some_of(list(callers[path]), MAX_LINES_A_FILE)})" if path in callers else "")
        for path, lines in by_file.items()
    ]
    tests = [
        f"{name(path)}{'' if is_certain else '?'}"
        for path, is_certain in sorted(affected.tests.items(), key=lambda each: not each[1])
    ]
    parts = [
        f"{title} {some_of(names, most)}"
        for title, names, most in (("used in", uses, MAX_FILES_SHOWN), ("tests:", tests, MAX_TESTS_SHOWN))
        if names
    ]
    parts[1:1] = [f"{unlisted} more only possible"] * bool(unlisted)
    yield [(f"    {'; '.join(parts) or 'no uses'}{'' if affected.is_whole else '; there may be more'}", "context")]
