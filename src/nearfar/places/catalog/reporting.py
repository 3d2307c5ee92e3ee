"""The notices in a reply from the catalog: which commits it is of, and what it may lack."""

import time
from collections.abc import AsyncIterator, Collection, Sequence

from nearfar.git.repository import SHORT_ID_CHARS
from nearfar.permissions.gate import Gate
from nearfar.places.catalog.entries import State
from nearfar.places.catalog.queries import MIN_LITERAL_BYTES
from nearfar.places.catalog.records import Record, age_of
from nearfar.places.catalog.supply import MOUNTS, PREFIX, CatalogSupply
from nearfar.places.catalog.view import CatalogView
from nearfar.places.place import Version
from nearfar.places.visit import ListedPlace, Provenance
from nearfar.text.printable import one_line
from nearfar.text.wording import plural

MAX_NAMED = 100
MAX_UNFINISHED_NAMED = 5


async def provenance_of(
    view: CatalogView,
    supply: CatalogSupply,
    gate: Gate,
    named: Collection[str],
    sources: Sequence[str] | None,
    has_failed: bool,
) -> Provenance:
    """Describe the repositories that a call's paths `named`, and those that its reply has `sources` in."""
    cited = [path.removeprefix(PREFIX).partition("/")[0] for path in sources or () if path.startswith(PREFIX)]
    unsearched = list(supply.unsearched.values())
    met = view.used if sources is None else [entry.repository for entry in unsearched[:1] if len(unsearched) == 1]

    def records_of(*names: str) -> list[Record]:
        return [
            each
            for each in map(view.record, dict.fromkeys(names))
            if each.commit and not gate.denies(each.name, MOUNTS)
        ]

    records = records_of(*named, *cited, *(sorted(met) if sources is None and not has_failed else ()))
    notices = [] if has_failed else [_unsearched(supply), *[each async for each in _coverage(view, gate, named)]]
    large = sum(entry.state is State.LARGE for entry in unsearched)
    return Provenance(
        [Version(PREFIX + each.name, each.commit, "", each.synced_at_iso) for each in records],
        list(filter(None, [*notices, _commits(records)])),
        any(each.is_from_url for each in (*records, *records_of(*met))),
        list(view.gaps),
        _too_short() if supply.has_no_literal else "",
        large,
        len(unsearched) - large,
    )


def listed(record: Record) -> ListedPlace:
    data = {"name": record.name, "path": PREFIX + record.name, "type": "folder", "files": record.files}
    data |= {"version": record.commit or None, "synced_at": record.synced_at_iso or None}
    about = f"{plural(record.files, 'file')}, synced {age_of(record, time.time())}"
    about = about if record.commit else "(its first sync has not finished)"
    return ListedPlace(data, f"{PREFIX}{record.name}/", record.commit[:SHORT_ID_CHARS], about)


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


def _too_short() -> str:
    return (
        f"The pattern is too short or too loose to narrow the catalog by: that takes a literal of {MIN_LITERAL_BYTES} "
        "characters, not only punctuation. So every file was a candidate."
    )


async def _coverage(view: CatalogView, gate: Gate, named: Collection[str]) -> AsyncIterator[str]:
    if "" not in named:
        if submodules := sum(view.record(name).submodules for name in named):
            yield f"Not in the catalog: {plural(submodules, 'submodule')}."
        return
    permits = gate.unasked(MOUNTS)
    records = [record for record in await view.all() if permits(record.name)]
    if synced := [record for record in records if record.commit]:
        oldest = age_of(min(synced, key=lambda each: each.synced_at), time.time())
        yield f"The catalog has {plural(len(synced), 'repository', 'repositories')}; its oldest sync was {oldest}."
    if unfinished := sorted(record.name for record in records if not record.commit):
        more = f" and {len(unfinished) - MAX_UNFINISHED_NAMED} more" * (len(unfinished) > MAX_UNFINISHED_NAMED)
        yield f"Left out, as a first sync has not finished: {', '.join(unfinished[:MAX_UNFINISHED_NAMED])}{more}."


def _unsearched(supply: CatalogSupply) -> str:
    if not (entries := list(supply.unsearched.values())):
        return ""
    large = sum(entry.state is State.LARGE for entry in entries)
    kinds = [f"{plural(large, 'file')} over 1 MB"] if large else []
    kinds += [plural(len(entries) - large, "PDF or Office file")] if large < len(entries) else []
    at_least, example = "at least " * supply.has_more_unsearched, one_line(entries[0].path)
    return f"Not searched, as the catalog has only their names: {at_least}{', '.join(kinds)}" + (
        f" ({example})." if len(entries) == 1 else "."
    )
