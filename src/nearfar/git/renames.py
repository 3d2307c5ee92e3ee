"""Asking git where files came from and where they went, in commits of any size."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from nearfar.files.ripgrep import argument_batches
from nearfar.git.commits import LIST_CHANGES, Change, changes_in
from nearfar.git.repository import GitFailed, Objects
from nearfar.runtime.threads import checkpoint, in_thread

MAX_PATHSPECS = 100

_LOG = ("log", "--stdin", "--ignore-missing", "--format=%x01%H %P", "--no-renames")
_COMMIT_LINE = re.compile(rb"(?:^|(?<=\0))\n?\x01([0-9a-f ]+)\0")


class Rename(NamedTuple):
    old: str
    new: str
    commit: str


class CommitChanges(NamedTuple):
    """A commit, with what it changed."""

    commit: str
    parents: list[str]
    changes: list[Change]


async def steps_of(
    objects: Objects, revisions: Sequence[str], paths: Collection[str], *options: str
) -> list[CommitChanges]:
    """List the commits that changed these paths, or any. For a merge, only what differs from every parent counts."""
    given = [*revisions, "--", *_shortened(paths)] if paths else revisions
    history = ["--full-history"] if paths else []
    output = await objects.output(*_LOG, "-c", *LIST_CHANGES, *history, *options, given=given) if revisions else b""

    def parse() -> list[CommitChanges]:
        checkpoint()
        pieces = _COMMIT_LINE.split(output)
        ids = (line.decode().split() for line in pieces[1::2])
        return [
            CommitChanges(first, rest, list(changes_in(raw)))
            for (first, *rest), raw in zip(ids, pieces[2::2], strict=True)
        ]

    return await in_thread(parse)


async def renames_to(objects: Objects, steps: Sequence[CommitChanges], names: Collection[str]) -> set[Rename]:
    """Find the files whose content these commits moved to one of the names, even if a stub was left behind."""
    found = set[Rename]()
    for step, parent, changes in await _whole_changes(objects, steps, names):
        targets = [each for each in changes if each.new in names and each.status != "D"]
        sources = [each for each in changes if each.status != "A" and each.old not in names]
        by_content = {each.new_id: each.new for each in targets if not is_empty(each.new_id)}
        found |= {
            Rename(each.old, by_content[each.old_id], step.commit) for each in sources if each.old_id in by_content
        }
        gone = [each.old for each in sources if each.status == "D"]
        found |= await _alike(objects, parent, step.commit, gone, [each.new for each in targets])
    return found


async def renames_from(objects: Objects, steps: Sequence[CommitChanges], names: Collection[str]) -> set[Rename]:
    """Find the files that those with one of the names became."""
    found = set[Rename]()
    for step, parent, changes in await _whole_changes(objects, steps, names):
        gone = [each.old for each in changes if each.status == "D" and each.old in names]
        found |= await _alike(objects, parent, step.commit, gone, [each.new for each in changes if each.status == "A"])
    return found


async def _whole_changes(
    objects: Objects, steps: Iterable[CommitChanges], names: Collection[str]
) -> list[tuple[CommitChanges, str, list[Change]]]:
    """List all that differs from each parent, for the commits that changed one of the names."""
    touching = (step for step in steps if any(change.new in names for change in step.changes))
    if not (pairs := [(step, parent) for step in touching for parent in step.parents]):
        return []
    lines = (f"{step.commit} {parent}" for step, parent in pairs)
    output = await objects.output(
        "diff-tree", "--stdin", "--always", "-r", "--format=%x01%H", *LIST_CHANGES, given=lines
    )
    listings = _COMMIT_LINE.split(output)[2::2]
    return await in_thread(lambda: [(*pair, list(changes_in(raw))) for pair, raw in zip(pairs, listings, strict=True)])


async def _alike(objects: Objects, parent: str, commit: str, olds: list[str], news: list[str]) -> set[Rename]:
    """Find the renames from `olds` to `news`. git gives up on a large commit, so it is asked about these alone."""
    found, wanted = set[Rename](), set(news)
    for batches in product(argument_batches(olds), argument_batches(news)):
        paths = (path[2:] for batch in batches for path in batch)
        command = ("diff-tree", "-r", *LIST_CHANGES, "-B", "-M", "-l0", parent, commit, "--", *paths)
        try:
            listing = await objects.output(*command)
        except GitFailed as error:
            if not (error.lacks_objects and objects.is_partial):
                raise
            return {Rename(old, news[0], commit) for old in olds}  # Without their contents, any may be the one.
        renamed = (each for each in changes_in(listing) if each.status in "RC" and each.new in wanted)
        found |= {Rename(each.old, each.new, commit) for each in renamed}
    return found


def is_empty(blob: str) -> bool:
    """Whether a blob's id is that of an empty file, by either hash function."""
    return blob.startswith(("e69de29bb2d1d643", "473a0f4c3be8a936"))


def _shortened(paths: Collection[str]) -> list[str]:
    """Replace many paths with their folders, since git compares every file with every path that it is given."""
    paths = {os.path.dirname(path.partition("\n")[0]) or "." if "\n" in path else path for path in paths}
    while len(paths) > MAX_PATHSPECS and any("/" in path for path in paths):
        paths = {path.rpartition("/")[0] or path for path in paths}
    return sorted(paths)
