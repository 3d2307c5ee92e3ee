"""The changes that merges made themselves, as in settling a conflict. All else in a merge repeats a parent."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nearfar.git.commits import Change, Commit, changes_of, pathspec, read_log
from nearfar.git.patches import CONTEXT_LINES, FileDiff, Patch, changes_count_of, old_lines, patches_of, split_diffs
from nearfar.git.repository import Objects
from nearfar.git.visibility import VisiblePaths

_OWN_CHANGES = ("--merges", "--cc", f"--unified={CONTEXT_LINES}")


class Merge(NamedTuple):
    commit: Commit
    patches: list[Patch]


async def merges_with_changes(
    objects: Objects, visible: VisiblePaths, selection: Sequence[str], paths: Sequence[str], text: str, wanted: int
) -> list[Merge]:
    """List the merges in git log's `selection` that changed something, or the count of `text`. Newest first."""
    found: list[tuple[Commit, list[FileDiff]]] = []
    certain = 0

    def is_relevant(diff: FileDiff) -> bool:
        return changes_count_of(diff.hunks, text) if text else bool(diff.hunks)

    def take(commit: Commit, rest: bytes) -> bool:
        nonlocal certain
        if diffs := [
            diff
            for diff in split_diffs(rest, objects.redact)
            if visible.shows(diff.names, commit.id) and is_relevant(diff)
        ]:
            found.append((commit, diffs))
            certain += not all(diff.is_new_to_a_parent for diff in diffs)
        return certain >= wanted

    await read_log(objects, [*_OWN_CHANGES, "--no-renames", *selection, *pathspec(paths)], take)
    merges = [Merge(commit, await _patches(objects, visible, commit, diffs, is_relevant)) for commit, diffs in found]
    return [merge for merge in merges if merge.patches]


async def within_lines(objects: Objects, merge: Merge, tip: str, path: str, ranges: Sequence[tuple[int, int]]) -> Merge:
    """Return the merge with only its hunks in what became these lines of `path` at `tip`."""
    patches = []
    for patch in merge.patches:
        change = Change("M", patch.change.new, path)
        (since,) = await patches_of(objects, ["diff-tree", "-r", "--unified=0", merge.commit.id, tip], [change])
        then = list(filter(None, (old_lines(since.hunks, *each) for each in ranges)))
        if hunks := [hunk for hunk in patch.hunks if any(hunk.touches(*each) for each in then)]:
            patches.append(patch._replace(hunks=hunks))
    return merge._replace(patches=patches)


async def _patches(
    objects: Objects,
    visible: VisiblePaths,
    commit: Commit,
    diffs: Sequence[FileDiff],
    is_relevant: Callable[[FileDiff], bool],
) -> list[Patch]:
    """Turn a merge's diffs into patches. If a file looks new to a parent, diff the whole tree to see renames."""
    if not any(diff.is_new_to_a_parent for diff in diffs):
        return [diff.patch(Change("M", diff.names, diff.names)) for diff in diffs]
    whole: list[FileDiff] = []
    arguments = [*_OWN_CHANGES, objects.rename_option, "--no-walk", commit.id]
    await read_log(objects, arguments, lambda _, rest: whole.extend(split_diffs(rest, objects.redact)))
    # The removed lines that a patch shows are the first parent's, so its name for the file must be visible too.
    changes = await changes_of(objects, ["diff-tree", "-r", commit.parents[0], commit.id])
    shown = {change.new: change for change in changes if visible.shows(change.old, commit.id)}
    names = shown.keys() & {diff.names for diff in diffs}
    return [each.patch(shown[each.names]) for each in whole if each.names in names and is_relevant(each)]
