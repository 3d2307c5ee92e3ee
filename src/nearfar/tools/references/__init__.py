"""The `references` tool: the uses of one definition, each marked as certain or only possible."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

from nearfar.code.references.records import ANONYMOUS, Symbol, Use, UseKind
from nearfar.code.search.excerpts import as_matches
from nearfar.code.search.order import RawHit
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.files.walking import is_inside
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.languages.registry import UNKNOWN, language_of
from nearfar.places.filters import Globs
from nearfar.places.supply import Needs
from nearfar.places.target import Target, by_place, where_phrase
from nearfar.replies.hits import enclosing_names
from nearfar.replies.paging import Paging, count_fitting
from nearfar.text.printable import one_line
from nearfar.text.wording import some_of
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool
from nearfar.tools.only import ELSEWHERE, kind_of_use, parse_only
from nearfar.tools.references.listing import Form, Listed, References
from nearfar.tools.references.notices import about_gaps, about_symbol, noticed_paths

if TYPE_CHECKING:
    from nearfar.code.references.levels import Levels, LevelUse
    from nearfar.code.references.lookup import Lookup

MAX_DEPTH = 50
TREE_LIMIT = 300
"""The default `limit` for a tree, in which a use takes far less room than as a line."""
MAX_POSSIBLE_IN_TREE = 25
"""The most possible uses that a short reply lists beside certain ones. Each wrong guess brings all of its callers."""
_KINDS: dict[str, UseKind] = {"calls": "call", "imports": "import", "subtypes": "subtype"}


class _Request(NamedTuple):
    only: frozenset[str]
    files: frozenset[FileKind]
    globs: Sequence[str]
    depth: int | None
    """None if the call gave none."""

    @property
    def form(self) -> Form:
        if "callees" in self.only or self.only == {"subtypes"}:
            return "callees" if "callees" in self.only else "subtypes"
        return "callers" if (self.depth or 1) > 1 and self.only != {"imports"} else "lines"


class _PlaceAnswer(NamedTuple):
    lookup: "Lookup"
    levels: "Levels"
    entries: list["LevelUse"]
    """The entries that pass the call's filters."""
    filtered: Counter[str]


@tool(
    policy="allow",
    command="refs",
    positional=("symbol", "path"),
    needs=Needs(lines=True, whole_tree=True, uses_index=True),
    glob_argument="glob",
)
async def references(
    call: Call,
    *,
    symbol: Annotated[
        str,
        Arg(
            "Such as parse, Class.method or parse(String, int); or a file, for its importers and imports.",
            aliases="name query pattern symbol_name",
        ),
    ],
    path: Annotated[Sequence[Target], Arg("Only uses here; or the file that defines it.")] = (),
    only: Annotated[
        Sequence[str],
        Arg("calls, imports, subtypes or callees; source or tests. Join with commas.", aliases="kind kinds"),
    ] = (),
    glob: Annotated[Sequence[str], Arg("Only uses in these files.", short="-g", aliases="include globs")] = (),
    depth: Annotated[
        int | None,
        Arg("Levels of callers or callees, to trace a chain.", minimum=1, maximum=MAX_DEPTH, aliases="max_depth"),
    ] = None,
    limit: Annotated[int, Arg("Most uses.", minimum=1, maximum=10_000, short="-n", aliases=LIMIT_ALIASES)] = 100,
    offset: Annotated[int, Arg("Uses to skip.", minimum=0)] = 0,
) -> References:
    """List all uses, callers, callees or subtypes of a definition. Possible means the type is unknown."""
    from nearfar.code.references.lookup import Lookup

    request = _Request(*parse_only(only, (*_KINDS, "callees")), glob, depth)
    if request.form != "lines" and "limit" not in call.given:
        limit = TREE_LIMIT
    if "callees" in request.only and len(request.only) > 1:
        raise ToolError("only=callees goes with source or tests, and with no other kind. Make two calls.")
    groups, services = by_place(path).values(), call.services
    seconds = call.settings.timeout / len(groups)
    lookups = [Lookup(services.workers, services.cache, targets, seconds, call.redact) for targets in groups]
    if named := await _file_named(symbol.strip(), lookups):
        return await _of_file(call, *named, request, Paging(offset, limit, 0))
    wanted = _symbol(symbol, request)
    found = [await _follow(each, wanted, request) for each in lookups]
    if not any(each.levels.first.definitions for each in found) and (
        named := await _module_named(wanted.names, lookups)
    ):
        return await _of_file(call, *named, request, Paging(offset, limit, 0))
    # Each place is resolved by itself, so of two that define the name, nothing tells which was meant.
    is_ambiguous = sum(bool(each.levels.first.definitions) for each in found) > 1
    notices = [
        notice
        for lookup, levels, _, filtered in found
        for notice in (*about_symbol(lookup, levels, wanted), *about_gaps(lookup, levels, filtered, wanted.kinds))
    ]
    if is_ambiguous or any(each.levels.first.is_ambiguous for each in found):
        notices.insert(0, "The name is ambiguous, so no use is certain. Qualify it, or give the defining file as path.")
    is_defined = any(each.levels.first.definitions for each in found)
    if not any(each.entries for each in found):
        where = "" if found[0].levels.first.is_root_wide else where_phrase(path)
        what, name = " or ".join(sorted(request.only)) or "uses", one_line(".".join(wanted.names))
        is_unread = request.form == "callees" and not is_defined
        notices.insert(
            0,
            f"No definition of {name} was found, outside SQL and languages with no parser."
            if is_unread
            else f"No {what} of {name}{where}.",
        )
    if not is_defined:
        call.notes.extend(filter(None, [await call.import_hint(path, [symbol])]))
    reply = await _reply(call, request.form, found, wanted.names[-1], Paging(offset, limit, 0), notices, is_ambiguous)
    is_swamped = 0 < reply.certain_total < len(reply.listed) - MAX_POSSIBLE_IN_TREE and request.form != "lines"
    if is_swamped and call.settings.group_hits and not offset and "limit" not in call.given:
        shown = reply.certain_total
        notice = "Those are the certain ones; the rest are only possible."
        reply = reply._replace(
            listed=reply.listed[:shown], paging=reply.paging._replace(shown=shown), notices=[notice, *reply.notices]
        )
    return reply._replace(
        folds_tests=request.form == "callers" and FileKind.TEST not in request.files,
        folds_possible=call.settings.group_hits and not offset,
    )


def _symbol(written: str, request: _Request) -> Symbol:
    from nearfar.languages.outline import symbol_parts
    from nearfar.languages.signatures import split_overload

    bare, overload = split_overload(written.strip())
    names = symbol_parts(bare)
    if len(names[-1].split()) != 1:
        raise ToolError("symbol must be one name, such as parse or Class.method. For other text, use search.")
    kinds = tuple(_KINDS[each] for each in sorted(request.only) if each in _KINDS)
    if not kinds and request.form == "callers":
        kinds = ("call", "other")
    is_type = bool(re.match(r"(?:struct|union|enum|class) ", bare))
    return Symbol(names, overload=overload, is_type=is_type, kinds=kinds, written=bare)


async def _follow(lookup: "Lookup", symbol: Symbol, request: _Request) -> _PlaceAnswer:
    from nearfar.code.references.levels import Depths, follow

    targets = lookup.targets
    if len(targets) == 1:
        symbol = symbol._replace(defined_at=(targets[0].relative, targets[0].lines.first if targets[0].lines else 0))
    depths = Depths(request.depth or 1, request.depth or MAX_DEPTH if "subtypes" in request.only else 0)
    lookup.is_narrow = max(depths) == 1

    def goes_on(use: Use) -> bool:  # Source neither calls tests nor extends them.
        return request.files != {FileKind.SOURCE} or kind_of_use(use.path, use.is_in_test) is not FileKind.TEST

    levels = await follow(lookup, symbol, depths, goes_on, callees=request.form == "callees")
    return _filtered(lookup, levels, request, is_anywhere=levels.first.is_root_wide or request.form == "callees")


def _filtered(lookup: "Lookup", levels: "Levels", request: _Request, *, is_anywhere: bool) -> _PlaceAnswer:
    targets = lookup.targets[0].whole_place() if is_anywhere else lookup.targets
    tests: list[tuple[str, Callable[[str], bool]]] = [
        (each.relative, Globs(request.globs, each).file_filter(with_contents=True).accepts if request.globs else bool)
        for each in (*targets, *lookup.targets)
    ]
    found = _PlaceAnswer(lookup, levels, [], Counter())
    for entry in levels.entries:
        use = entry.use
        path = use.leads_to.defined_at[0] if request.form == "callees" and use.leads_to else use.path
        if not (covering := [accepts for folder, accepts in tests if is_inside(path, folder)]):
            continue
        if not any(accepts(path) for accepts in covering):
            found.filtered["in files outside the glob"] += 1
        elif request.files and (kind := kind_of_use(path, use.is_in_test)) not in request.files:
            found.filtered[ELSEWHERE[kind]] += 1
        else:
            found.entries.append(entry)
    return found


async def _reply(
    call: Call,
    form: Form,
    found: Sequence[_PlaceAnswer],
    word: str,
    page: Paging,
    notices: list[str],
    is_ambiguous: bool = False,
) -> References:
    """Make the reply for a page, whose `shown` is the most uses that it may hold."""
    entries = [
        (each.lookup.targets[0].place, entry._replace(is_certain=False) if is_ambiguous else entry)
        for each in found
        for entry in each.entries
    ]
    entries.sort(key=lambda each: (not each[1].is_certain, each[1].level))
    own = entries[page.offset : page.offset + page.shown]
    hits = [RawHit(entry.use.path, entry.use.line, entry.use.text, entry.use.line, place) for place, entry in own]
    matches = await as_matches(Pattern((word,), case_sensitive=True), hits, 0, 0, call.redact)
    unparsed = [match for match, (_, entry) in zip(matches, own, strict=True) if entry.use.within is None]
    guessed = await enclosing_names(call.services.outliner, unparsed, call.redact)
    reply = References(
        form,
        [
            line._replace(path=each.lookup.targets[0].place.name(line.path))
            for each in found
            for line in each.levels.first.definitions
        ],
        [
            Listed(entry, match, entry.use.within or guessed.get((match.path, match.line), ""))
            for match, (_, entry) in zip(matches, own, strict=True)
        ],
        sum(entry.is_certain for _, entry in entries),
        Paging(page.offset, 0, len(entries)),
        list(dict.fromkeys(notices)),
        [path for each in found for path in noticed_paths(each.lookup, each.levels)],
        sum(entry.use.name == ANONYMOUS for _, entry in entries),
    )
    shown = count_fitting(reply.sizes(), call.settings)
    call.encodings.update((match.path, match.encoding) for match in matches[:shown])
    return reply._replace(listed=reply.listed[:shown], paging=reply.paging._replace(shown=shown))


async def _file_named(written: str, lookups: Sequence["Lookup"]) -> tuple["Lookup", str] | None:
    """Return the file that the symbol is, if it is one. `res.json` may be a method."""
    language = language_of(written)
    if language is UNKNOWN or "." not in written:
        return None
    found = [(each, path) for each in lookups for path in await each.files_named(written)]
    if len(found) > 1:
        names = [lookup.targets[0].place.name(path) for lookup, path in found]
        raise ToolError(f"Several files are named {one_line(written)}: {some_of(names, 8)}. Give one as symbol.")
    if not found and "/" in written:
        raise ToolError(
            f"No file {one_line(written[:200])}. For one in a package or a revision, also give that as path."
        )
    return found[0] if found else None


async def _module_named(names: Sequence[str], lookups: Sequence["Lookup"]) -> tuple["Lookup", str] | None:
    """Return the one Python module that a dotted name means."""
    endings = [f"{'/'.join(names)}{ending}" for ending in (".py", "/__init__.py")] if len(names) > 1 else []
    found = [(each, path) for each in lookups for ending in endings for path in await each.files_named(ending)]
    return found[0] if len(found) == 1 else None


async def _of_file(call: Call, lookup: "Lookup", path: str, request: _Request, page: Paging) -> References:
    from nearfar.code.references.levels import Levels, LevelUse

    if request.only - {"imports"} or (request.depth or 1) > 1:
        raise ToolError(
            "For a file, references gives direct imports: leave out depth, and let only be source or tests."
        )
    answer, place = await lookup.imports(path), lookup.targets[0].place
    if not answer.definitions:
        cause = lookup.failure or "its language has no parser here"
        raise ToolError(f"The imports of {one_line(place.name(path))} were not read, as {cause}. Use search.")
    uses = sorted(answer.uses, key=lambda use: (file_kind(use.path), use.path, use.line))
    levels = Levels(answer, [LevelUse(use, 1, use.is_certain, None) for use in uses], outside=answer.outside)
    found = _filtered(lookup, levels, request, is_anywhere=[each.relative for each in lookup.targets] == [path])
    notices = list(about_gaps(lookup, levels, found.filtered, ()))
    if answer.past_limit:
        notices.append(f"Too much code for one call: {len(answer.past_limit)} files that may import it were not read.")
    if answer.is_seen_nearby:
        notices.append("Files in its own package or module need no import; give one of its names as symbol for those.")
    reply = await _reply(call, "imports", [found], path.rpartition("/")[2].partition(".")[0] or path, page, notices)
    return reply._replace(
        imports=[each._replace(name=place.name(each.name)) for each in answer.imports if not page.offset]
    )
