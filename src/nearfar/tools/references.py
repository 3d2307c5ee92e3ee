"""The `references` tool: the uses of one definition, each marked as certain or only possible."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from nearfar.code.search.excerpts import Match, as_matches
from nearfar.code.search.order import RawHit
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.languages.registry import CONSTRUCTORS
from nearfar.places.supply import Needs
from nearfar.places.target import Target, by_place, where_phrase
from nearfar.replies import StyledText, problem_notice, with_notices
from nearfar.replies.hits import Within, enclosing_names, show_grouped
from nearfar.replies.paging import Paging, count_fitting
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool

if TYPE_CHECKING:
    from nearfar.code.references.lookup import Lookup
    from nearfar.code.references.records import SourceLine

MAX_DEFINITIONS_SHOWN = 20
MAX_NAMESAKES_SHOWN = 5


class References(NamedTuple):
    definitions: Sequence["SourceLine"]
    uses: Sequence[Match]
    within: Within
    certain_total: int
    """The number of certain uses, which come first."""
    paging: Paging
    notices: list[str]
    noticed: Sequence[str]
    """The paths in the notices."""

    @property
    def sources(self) -> list[str]:
        return [*(each.path for each in self.definitions), *(use.path for use in self.uses), *self.noticed]

    @property
    def found(self) -> bool:
        return bool(self.uses)

    def data(self) -> dict[str, Any]:
        return {
            "definitions": [{"path": each.path, "line": each.line, "name": each.name} for each in self.definitions],
            "references": [
                {
                    "path": use.path,
                    "line": use.line,
                    "text": use.text,
                    "within": self.within.get((use.path, use.line)) or None,
                    "certain": position < self.certain_total,
                }
                for position, use in enumerate(self.uses, self.paging.offset)
            ],
            "total": self.paging.total,
            "next_offset": self.paging.next_offset,
        }

    def render(self) -> StyledText:
        return with_notices([*self._heading(), *self.entries()], self.paging.notice("uses", "path"), *self.notices)

    def entries(self) -> Iterator[StyledText]:
        """Yield an entry for each use. The first certain one and the first possible one have a title."""
        split, possible_total = max(self.certain_total - self.paging.offset, 0), self.paging.total - self.certain_total
        titles = f"{plural(self.certain_total, 'certain use')}:", f"{plural(possible_total, 'possible use')}:"
        for title, uses in zip(titles, (self.uses[:split], self.uses[split:]), strict=True):
            unindented = [use._replace(text=f" {use.text.strip()}") for use in uses]
            for position, entry in enumerate(show_grouped(unindented, self.within)):
                yield entry if position else [(f"\n{title}\n", "notice"), *entry]

    def _heading(self) -> Iterator[StyledText]:
        lines: dict[tuple[str, str], list[str]] = {}
        for each in self.definitions[:MAX_DEFINITIONS_SHOWN]:
            lines.setdefault((each.name, each.path), []).append(str(each.line))
        for (name, path), numbers in lines.items():
            yield [(f"{one_line(name)} is defined at ", ""), (one_line(path), "path"), (f":{', '.join(numbers)}", "")]
        if (more := len(self.definitions) - MAX_DEFINITIONS_SHOWN) > 0:
            yield [(f"and in {plural(more, 'more place')}", "")]
        if not self.definitions:
            yield [("No definition was found, so this goes by the name alone.", "notice")]


@tool(
    policy="allow",
    command="refs",
    positional=("symbol", "path"),
    needs=Needs(lines=True, whole_tree=True, uses_index=True),
)
async def references(
    call: Call,
    *,
    symbol: Annotated[str, Arg("Such as parse or Class.method.", aliases="name query pattern symbol_name")],
    path: Annotated[Sequence[Target], Arg("Only uses here; or the file that defines it.")] = (),
    limit: Annotated[int, Arg("Most uses.", minimum=1, maximum=10_000, short="-n", aliases=LIMIT_ALIASES)] = 100,
    offset: Annotated[int, Arg("Uses to skip.", minimum=0)] = 0,
) -> References:
    """List every use of a function, method, class or constant, each marked certain or possible."""
    from nearfar.languages.outline import symbol_parts

    names = symbol_parts(symbol)
    if len(names[-1].split()) != 1:
        raise ToolError("symbol must be one name, such as parse or Class.method. For other text, use search.")
    groups = by_place(path).values()
    finder, seconds = call.services.reference_finder, call.settings.timeout / len(groups)
    lookups = [await finder.look_up(names, targets, seconds, call.redact) for targets in groups]
    # Each place is resolved by itself, so of two that define the name, nothing tells which was meant.
    is_ambiguous = sum(bool(each.occurrences.definitions) for each in lookups) > 1
    found = [(each.targets[0].place, use) for each in lookups for use in each.occurrences.uses]
    found.sort(key=lambda each: is_ambiguous or not each[1].is_certain)
    hits = [RawHit(use.path, use.line, use.text, use.line, place) for place, use in found[offset : offset + limit]]
    uses = await as_matches(Pattern(names[-1:], case_sensitive=True), hits, 0, 0, call.redact)
    notices = [notice for each in lookups for notice in _notices(each, names)]
    if is_ambiguous or any(each.occurrences.is_ambiguous for each in lookups):
        notices.insert(0, "The name is ambiguous, so no use is certain. Qualify it, or give the defining file as path.")
    if not found:
        where = "" if lookups[0].occurrences.is_root_wide else where_phrase(path)
        notices.insert(0, f"No uses of {one_line('.'.join(names))}{where}.")
    reply = References(
        [line for each in lookups for line in _named(each, each.occurrences.definitions)],
        uses,
        await enclosing_names(call.services.outliner, uses, call.redact),
        0 if is_ambiguous else sum(use.is_certain for _, use in found),
        Paging(offset, 0, len(found)),
        list(dict.fromkeys(notices)),
        [path for each in lookups for path in _noticed(each)],
    )
    if not reply.definitions:
        call.notes.extend(filter(None, [await call.import_hint(path, [symbol])]))
    shown = count_fitting(reply.entries(), call.settings)
    call.encodings.update((use.path, use.encoding) for use in uses[:shown])
    return reply._replace(uses=uses[:shown], paging=reply.paging._replace(shown=shown))


def _named(lookup: "Lookup", lines: Sequence["SourceLine"]) -> list["SourceLine"]:
    return [line._replace(path=lookup.targets[0].place.name(line.path)) for line in lines]


def _noticed(lookup: "Lookup") -> list[str]:
    namesakes = _named(lookup, lookup.occurrences.namesakes[:MAX_NAMESAKES_SHOWN])
    return [*(each.path for each in namesakes), *(each.path for each in lookup.search.problems)]


def _notices(lookup: "Lookup", names: tuple[str, ...]) -> Iterator[str]:
    occurrences, search, first = lookup.occurrences, lookup.search, lookup.targets[0]
    if occurrences.is_root_wide:
        whole = where_phrase(first.whole_place()) or " in the whole root"
        yield f"{first.shown} defines it, so uses were sought{whole}."
    if namesakes := _named(lookup, occurrences.namesakes):
        listed = (f"{each.name} ({each.path}:{each.line})" for each in namesakes[:MAX_NAMESAKES_SHOWN])
        more = f" and {len(namesakes) - MAX_NAMESAKES_SHOWN} more" if len(namesakes) > MAX_NAMESAKES_SHOWN else ""
        yield f"Also so named: {one_line(', '.join(listed))}{more}."
    if len(names) > 1 and names[-1] in CONSTRUCTORS:
        yield f"Calls that make an object are among the uses of {one_line(names[-2])}."
    if counts := [f"{count} {reason}" for reason, count in sorted(occurrences.left_out.items())]:
        yield f"Left out: {', '.join(counts)}; search lists them."
    if lookup.failure:
        yield f"The parser was stopped, as {lookup.failure}, so these are only whole-word matches."
    elif occurrences.past_limit:
        files = plural(len(occurrences.past_limit), "file")
        yield f"Too much code for one call: {files} gave only whole-word matches. Narrow with path."
    if lookup.unfollowed:
        yield f"Other files may use it as {one_line(', '.join(lookup.unfollowed[:MAX_NAMESAKES_SHOWN]))}, unseen."
    if (unread := search.hits.total_files - len(search.hits.files())) > 0:
        yield f"The name is too common: {plural(unread, 'more file')} with it were not examined."
    if search.large_files:
        yield f"Not examined: {plural(len(search.large_files), 'file')} over 1 MB and untracked, or over 50 MB."
    yield problem_notice(search.problems)
