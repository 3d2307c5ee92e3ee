"""Running a file tool in the catalog, and saying which commits the reply is of and what it may lack."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from nearfar.errors import Refused, ToolError
from nearfar.git.repository import SHORT_ID_CHARS
from nearfar.places.catalog.entries import State
from nearfar.places.catalog.places import CatalogVisit
from nearfar.places.catalog.queries import MIN_LITERAL_BYTES
from nearfar.places.catalog.records import NAME, Record, age_of
from nearfar.places.catalog.supply import MOUNTS, PREFIX
from nearfar.places.catalog.view import Moved
from nearfar.places.opening import OpenCatalog
from nearfar.places.place import Version
from nearfar.text.printable import one_line
from nearfar.text.untrusted import mark_untrusted
from nearfar.tools.declaration import Call, Tool
from nearfar.tools.placing import PlacedReply
from nearfar.tools.replies import Paging, Reply, StyledText, count_fitting, plain, plural, with_notices

MAX_TRIES = 4
MAX_NAMED = 100
MAX_UNFINISHED_NAMED = 5

_NAMED_REPOSITORY = re.compile(rf"{PREFIX}({NAME.pattern})", re.ASCII)
_NARROWING = "Narrow the path or any pattern, or try again."


class RepositoryList(NamedTuple):
    records: list[Record]
    paging: Paging

    @property
    def found(self) -> bool:
        return bool(self.records)

    def data(self) -> dict[str, Any]:
        entries = [
            {"name": each.name, "path": PREFIX + each.name, "type": "folder", "files": each.files}
            | {"version": each.commit or None, "synced_at": each.synced_at_iso or None}
            for each in self.records
        ]
        return {"entries": entries, "total": self.paging.total, "next_offset": self.paging.next_offset}

    def render(self) -> StyledText:
        empty = "" if self.paging.total else "The catalog is empty, or the permission rules bar all that it holds."
        return with_notices(map(_show, self.records), self.paging.notice("repositories"), empty)


class _AmendedReply(NamedTuple):
    """The tool saw only the files that were fetched for it, and so cannot know what is missing."""

    reply: Reply
    gaps: Sequence[str]
    large_files: int
    documents: int

    @property
    def found(self) -> bool:
        return self.reply.found

    def data(self) -> dict[str, Any]:
        data = self.reply.data()
        for key, count in (("large_files_skipped", self.large_files), ("documents_skipped", self.documents)):
            data |= {key: data[key] + count} if key in data else {}
        return data | ({"total_is_exact": False, "incomplete": list(self.gaps)} if self.gaps else {})

    def render(self) -> StyledText:
        return self.reply.render()


async def run_in_catalog(
    tool: Tool, arguments: dict[str, Any], call: Call, run: Callable[[OpenCatalog], Awaitable[Reply]]
) -> Reply:
    """`run` makes the call, given what opens its `catalog:` paths."""
    if not call.settings.catalog_url:
        raise ToolError("No catalog is set up. The user can set catalog_url to a team's OpenSearch cluster.")
    notes = list(call.notes)
    for _ in range(MAX_TRIES):
        call.notes[:] = notes
        async with call.services.catalog.visit(tool.name, arguments, call.gate) as visit:
            try:
                if _lists_repositories(tool, arguments):
                    return await _list_repositories(call, visit, arguments["offset"], arguments["limit"])
                return await _run(tool, call, visit, run)
            except Moved:
                continue
    raise ToolError(f"The catalog changed during the call, {MAX_TRIES} times in a row. Try again, or narrow the path.")


def _lists_repositories(tool: Tool, arguments: dict[str, Any]) -> bool:
    paths = [path.rstrip("/.").lower() for path in arguments["path"]]
    return tool.name == "ls" and arguments["depth"] == 1 and paths == [PREFIX]


async def _list_repositories(call: Call, visit: CatalogVisit, offset: int, limit: int) -> RepositoryList:
    permits = await call.gate.admit_path([""], PREFIX, MOUNTS)
    await call.services.catalog.check_format()
    every = sorted(record for record in await visit.view.all() if permits(record.name))
    page = every[offset : offset + limit]
    page = page[: count_fitting(map(_show, page), call.settings)]
    return RepositoryList(page, Paging(offset, len(page), len(every)))


async def _run(tool: Tool, call: Call, visit: CatalogVisit, run: Callable[[OpenCatalog], Awaitable[Reply]]) -> Reply:
    try:
        reply = await run(visit.open)
    except Refused:
        raise
    except ToolError as error:
        records = _records_in(str(error), visit, call)
        gaps = [gap for gap in visit.view.gaps if gap not in str(error)]
        message = " ".join(filter(None, [str(error), _incomplete(gaps), _commits(records)]))
        is_untrusted = any(each.is_from_url for each in records)
        raise ToolError(mark_untrusted(message) if is_untrusted else message, error.data) from None
    gaps, unsearched = list(visit.view.gaps), visit.supply.unsearched.values()
    too_short = _too_short() if visit.supply.has_no_literal else ""
    if gaps and not reply.found and not reply.data().get("total"):
        # To say "no matches" would be a guess.
        said = ["Nothing was found, but not everything was looked at.", too_short, _incomplete(gaps), _NARROWING]
        raise ToolError(" ".join(filter(None, said)), {"incomplete": gaps})
    placed = reply if isinstance(reply, PlacedReply) else PlacedReply(reply, [], [], False)
    notes = [*placed.notes, *call.notes]
    call.notes.clear()
    records = _records_in("\n".join([plain(placed.reply.render()), *notes]), visit, call)
    notes += [too_short, _incomplete(gaps) and f"{_incomplete(gaps)} Any total is a lower bound. {_NARROWING}"]
    notes += [_unsearched(visit), *[note async for note in _coverage(visit, call)], _commits(records)]
    large = sum(entry.state is State.LARGE for entry in unsearched)
    return PlacedReply(
        _AmendedReply(placed.reply, gaps, large, len(unsearched) - large),
        [*placed.versions, *(Version(PREFIX + each.name, each.commit, "", each.synced_at_iso) for each in records)],
        list(filter(None, notes)),
        placed.is_untrusted or any(each.is_from_url for each in records),
    )


def _records_in(text: str, visit: CatalogVisit, call: Call) -> list[Record]:
    """Of the repositories that the call named, and those that its reply does."""
    names = dict.fromkeys([*visit.named, *_NAMED_REPOSITORY.findall(text)])
    return [each for each in map(visit.view.record, names) if each.commit and not call.gate.denies(each.name, MOUNTS)]


def _commits(records: Sequence[Record]) -> str:
    now = time.time()
    if len(records) == 1:
        (only,) = records
        return f"{PREFIX}{only.name} is commit {only.commit[:SHORT_ID_CHARS]}, synced {age_of(only, now)}."
    by_age: dict[str, list[str]] = {}
    for record in sorted(records[:MAX_NAMED], key=lambda each: -each.synced_at):
        by_age.setdefault(age_of(record, now), []).append(f"{record.name} {record.commit[:SHORT_ID_CHARS]}")
    said = "; ".join(f"{', '.join(sorted(named))} (synced {age})" for age, named in by_age.items())
    more = f"; ls lists those of {len(records) - MAX_NAMED} more" if len(records) > MAX_NAMED else ""
    return said and f"Commits: {said}{more}."


async def _coverage(visit: CatalogVisit, call: Call) -> AsyncIterator[str]:
    if "" not in visit.named:
        if submodules := sum(visit.view.record(name).submodules for name in visit.named):
            yield f"Not in the catalog: {plural(submodules, 'submodule')}."
        return
    permits = call.gate.unasked(MOUNTS)
    records = [record for record in await visit.view.all() if permits(record.name)]
    if synced := [record for record in records if record.commit]:
        oldest = age_of(min(synced, key=lambda each: each.synced_at), time.time())
        yield f"The catalog has {plural(len(synced), 'repository', 'repositories')}; its oldest sync was {oldest}."
    if unfinished := sorted(record.name for record in records if not record.commit):
        more = f" and {len(unfinished) - MAX_UNFINISHED_NAMED} more" * (len(unfinished) > MAX_UNFINISHED_NAMED)
        yield f"Left out, as a first sync has not finished: {', '.join(unfinished[:MAX_UNFINISHED_NAMED])}{more}."


def _incomplete(gaps: Sequence[str]) -> str:
    return f"Incomplete: {'; '.join(gaps)}." if gaps else ""


def _too_short() -> str:
    return (
        f"The pattern is too short or too loose to narrow the catalog by: that takes a literal of {MIN_LITERAL_BYTES} "
        "characters, not only punctuation. So every file was a candidate."
    )


def _unsearched(visit: CatalogVisit) -> str:
    if not (entries := list(visit.supply.unsearched.values())):
        return ""
    large = sum(entry.state is State.LARGE for entry in entries)
    kinds = [f"{plural(large, 'file')} over 1 MB"] if large else []
    kinds += [plural(len(entries) - large, "PDF or Office file")] if large < len(entries) else []
    at_least, example = "at least " * visit.supply.has_more_unsearched, one_line(entries[0].path)
    return f"Not searched, as the catalog has only their names: {at_least}{', '.join(kinds)}" + (
        f" ({example})." if len(entries) == 1 else "."
    )


def _show(record: Record) -> StyledText:
    if not record.commit:
        return [(f"{PREFIX}{record.name}/", "folder"), (" (its first sync has not finished)", "")]
    about = f" {plural(record.files, 'file')}, synced {age_of(record, time.time())}"
    return [(f"{PREFIX}{record.name}/", "folder"), (f" {record.commit[:SHORT_ID_CHARS]}", "number"), (about, "")]
