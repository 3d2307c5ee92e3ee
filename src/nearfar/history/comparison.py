"""What one commit, a range of commits or the uncommitted work changes."""

import math
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.history.commits import LIST_CHANGES, Change, Commit, changes_in, commit_with_id, read_log
from nearfar.history.patches import Hunk, Patch, patches_of
from nearfar.history.repository import GitFailed, Objects, Repository
from nearfar.history.visibility import VisiblePaths
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.sources.git import stamp_tracked
from nearfar.sources.reading import read_start
from nearfar.sources.walking import MAX_FILE_BYTES, is_inside
from nearfar.text.decoding import decode, is_binary

MAX_COMMITS_COUNTED = 10_000
MAX_UNTRACKED_BYTES = 10_000_000
"""Past this, further untracked files are only named."""

UNCOMMITTED, STAGED, UNSTAGED = "uncommitted", "staged", "unstaged"
_STATES = dict.fromkeys(("uncommitted", "working", "workingtree", "worktree", "workdir", "dirty", "wip"), UNCOMMITTED)
_STATES |= {"staged": STAGED, "cached": STAGED, "index": STAGED, "unstaged": UNSTAGED}


class Selection(NamedTuple):
    tip: str
    """A commit's id. For uncommitted work, HEAD's."""
    base: str = ""
    """For a range: the commit whose ancestors it leaves out."""
    from_fork: bool = False
    """The range is compared with where `tip` left `base`, as in `main...HEAD`."""
    state: str = ""
    """For uncommitted work, which part of it."""

    @property
    def log_arguments(self) -> list[str]:
        return [self.tip, *([f"^{self.base}"] if self.base else [])]


class Comparison(NamedTuple):
    commits: list[Commit]
    patches: list[Patch]
    hidden_files: int


async def parse_revision(repository: Repository, written: str) -> Selection:
    """A branch that is really named `uncommitted` wins."""
    state = _STATES.get(re.sub(r"[^a-z]|changes", "", written.lower()))
    if state and not await repository.find_commit(written):
        return Selection(await repository.commit_named("HEAD"), state=state)
    if not (ends := re.fullmatch(r"(.*?)\.\.(\.?)(.*)", written)):
        return Selection(await repository.commit_named(written))
    base, tip = [await repository.commit_named(each or "HEAD") for each in (ends[1], ends[3])]
    return Selection(tip, base, bool(ends[2]))


async def compare(objects: Objects, visible: VisiblePaths, revision: Selection, paths: Sequence[str]) -> Comparison:
    commits, command, time = await _sides(objects, visible.repository, revision, paths)
    # Renames are sought in the whole tree, so that a file that moved into or out of `paths` is seen to have moved.
    changes = [
        change
        for change in changes_in(await objects.output(*command, *LIST_CHANGES))
        if any(is_inside(name, path) for path in paths for name in (change.old, change.new))
    ]
    in_root = [change for change in changes if visible.repository.path_in_root(change.new) is not None]
    left = [Change("D", each.old, each.old) for each in changes if each.status == "R" and each not in in_root]
    shown = await in_thread(lambda: list(visible.of([*in_root, *left], time)))
    within = [*paths, *(name for change in shown if change.status == "R" for name in (change.old, change.new))]
    patches = await patches_of(objects, command, shown, [""] if "" in paths else within)
    if revision.state in (UNCOMMITTED, UNSTAGED):
        patches += await _untracked(visible, paths)
    return Comparison(commits, patches, max(0, len(in_root) - len(shown)))


async def checkout_diff(objects: Objects, repository: Repository) -> list[str]:
    """The command that compares the files on disk. Looking inside a submodule would run git under its configuration."""
    return [*await repository.checkout_options(objects), "-c", "core.bare=false", "diff", "--ignore-submodules=dirty"]


async def _sides(
    objects: Objects, repository: Repository, revision: Selection, paths: Sequence[str]
) -> tuple[list[Commit], list[str], float]:
    """The commits, the command that compares before and after, and the time of the oldest state that it reads."""
    if revision.state:
        against = {UNCOMMITTED: [revision.tip], STAGED: ["--cached", revision.tip], UNSTAGED: []}[revision.state]
        return [], [*await checkout_diff(objects, repository), *against], math.inf
    tip = await commit_with_id(objects, revision.tip)
    if not revision.base:
        return [tip], ["diff-tree", "-r", "--root", *tip.parents[:1], tip.id], tip.time
    commits: list[Commit] = []
    named = ["--", *paths] if all(paths) else []
    arguments = [f"--max-count={MAX_COMMITS_COUNTED}", *revision.log_arguments, *named]
    await read_log(objects, arguments, lambda commit, _: commits.append(commit))
    base = await commit_with_id(objects, await _fork(objects, revision) if revision.from_fork else revision.base)
    return commits, ["diff-tree", "-r", base.id, tip.id], min(base.time, tip.time)


async def _fork(objects: Objects, revision: Selection) -> str:
    try:
        return (await objects.output("merge-base", revision.base, revision.tip)).decode().strip()
    except GitFailed as error:
        if error.messages:
            raise
        raise ToolError("The two revisions have no commit in common here. To compare them, use two dots.") from None


async def _untracked(visible: VisiblePaths, paths: Sequence[str]) -> list[Patch]:
    top = visible.repository.folders.top
    listed = await visible.repository.ask("ls-files", "-z", "--others", "--exclude-standard")
    if listed is None:
        raise ToolError("git could not list the untracked files. For the tracked ones, stage them and give staged.")

    def read_all() -> list[Patch]:
        names = (name for name in listed.split("\0")[:-1] if any(is_inside(name, path) for path in paths))
        patches, room = [], MAX_UNTRACKED_BYTES
        for name, stamp in stamp_tracked(top, (name for name in names if visible.shows(name, math.inf))).items():
            checkpoint()
            is_read = stamp.size <= min(MAX_FILE_BYTES, room)
            data = read_start(os.path.join(top, name)) if is_read else b""
            room -= len(data)
            text = "" if is_binary(data) else decode(data).replace("\r\n", "\n")
            hunks = [Hunk(1, 1, [f"+{line}" for line in text.removesuffix("\n").split("\n")])] if text else []
            patches.append(Patch(Change("?" if is_read else "!", name, name), hunks, is_binary(data)))
        return patches

    return await in_thread(read_all)
