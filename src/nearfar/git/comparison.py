"""The changes in one commit, a range of commits or the uncommitted work."""

import os
import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.git import stamp_tracked
from nearfar.files.reading import read_start, text_from
from nearfar.files.walking import MAX_FILE_BYTES, is_inside
from nearfar.git.commits import Change, Commit, changes_of, commit_with_id, pathspec, read_log
from nearfar.git.conflicts import ConflictedFile, conflicts_of, unmerged_files
from nearfar.git.filters import filtered_among
from nearfar.git.patches import BINARY, Hunk, Patch, patches_of
from nearfar.git.repository import GitFailed, Objects, Repository
from nearfar.git.visibility import VisiblePaths
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.decoding import is_binary

MAX_COMMITS_COUNTED = 10_000
MAX_UNTRACKED_BYTES = 10_000_000
"""The most bytes of untracked files that are shown. Further files are only named."""

UNCOMMITTED, STAGED, UNSTAGED = "uncommitted", "staged", "unstaged"
_STATES = dict.fromkeys(("uncommitted", "working", "workingtree", "worktree", "workdir", "dirty", "wip"), UNCOMMITTED)
_STATES |= {"staged": STAGED, "cached": STAGED, "index": STAGED, "unstaged": UNSTAGED}


class Selection(NamedTuple):
    tip: str
    """A commit's id. For uncommitted work, HEAD's, or the empty tree's if there is none yet."""
    base: str = ""
    """The commit whose ancestors a range leaves out."""
    from_fork: bool = False
    """Whether the range is compared with where `tip` left `base`, as in `main...HEAD`."""
    state: str = ""
    """The part of the uncommitted work that is meant: all, staged or unstaged. Empty for commits."""

    @property
    def log_arguments(self) -> list[str]:
        return [self.tip, *([f"^{self.base}"] if self.base else [])]


class Comparison(NamedTuple):
    commits: list[Commit]
    patches: list[Patch]
    hidden_files: int
    conflicts: Mapping[str, ConflictedFile] = MappingProxyType({})


class ChangedFiles(NamedTuple):
    commits: list[Commit]
    command: list[str]
    """The diff command, with what it compares."""
    changes: list[Change]
    """The changes in the call's paths that it may see."""
    elsewhere: list[Change]
    """The others that it may see."""
    hidden_files: int
    remarks: dict[Change, str]
    """Why some of `changes` have no diff."""


async def parse_revision(repository: Repository, written: str) -> Selection:
    """Parse a commit, a range or a word for uncommitted work. A branch that is really named `uncommitted` wins."""
    state = _STATES.get(re.sub(r"[^a-z]|changes", "", written.lower()))
    if state and not await repository.find_commit(written):
        return Selection(await repository.find_commit("HEAD") or await repository.empty_tree(), state=state)
    if not (ends := re.fullmatch(r"(.*?)\.\.(\.?)(.*)", written)):
        return Selection(await repository.commit_named(written.removesuffix("^!")))
    base, tip = [await repository.commit_named(each or "HEAD") for each in (ends[1], ends[3])]
    return Selection(tip, base, bool(ends[2]))


async def changed_files(
    objects: Objects, visible: VisiblePaths, revision: Selection, paths: Sequence[str]
) -> ChangedFiles:
    commits, command, states = await _sides(objects, visible.repository, revision, paths)
    # Renames are sought in the whole tree, so that a file that moved into or out of `paths` is seen to have moved.
    changes = await changes_of(objects, command)
    shown, hidden = await in_thread(_shown, changes, visible, paths, states)
    elsewhere = set((await in_thread(_shown, changes, visible, [""], states))[0] if all(paths) else ()).difference(
        shown
    )
    remarks: dict[Change, str] = {}
    if revision.state in (UNCOMMITTED, UNSTAGED):
        remarks = await filtered_among(objects, visible.repository, command[: command.index("diff")], shown)
    shown = [each for each in shown if remarks.get(each) != ""]
    return ChangedFiles(commits, command, shown, sorted(elsewhere), hidden, remarks)


async def compare(objects: Objects, visible: VisiblePaths, revision: Selection, paths: Sequence[str]) -> Comparison:
    commits, command, shown, _, hidden, remarks = await changed_files(objects, visible, revision, paths)
    within = [*paths, *(name for change in shown if change.status == "R" for name in (change.old, change.new))]
    patches = await patches_of(
        objects, command, [each for each in shown if each not in remarks], [""] if "" in paths else within
    )
    patches += (Patch(each, [], remarks[each]) for each in shown if each in remarks)
    if revision.state in (UNCOMMITTED, UNSTAGED):
        patches += await untracked(visible, paths, objects.redact)
    if not revision.state or not (stages := await unmerged_files(visible.repository)):
        return Comparison(commits, patches, hidden)
    wanted = [path for path in stages if visible.shows(path) and any(is_inside(path, each) for each in paths)]
    conflicts = await conflicts_of(objects, visible.repository, stages, wanted)
    by_path = {path: Patch(Change("U", path, path), []) for path in conflicts} | {
        each.change.new: each for each in patches
    }
    for path, file in conflicts.items():
        hunks = [each for each in by_path[path].hunks if not (file.conflicts and _is_only_conflicts(each))]
        by_path[path] = by_path[path]._replace(change=Change("U", path, path), hunks=hunks, remark=file.remark)
    return Comparison(commits, list(by_path.values()), hidden, conflicts)


def _is_only_conflicts(hunk: Hunk) -> bool:
    """Whether a hunk changes nothing outside the marks of conflicts, which are shown by themselves."""
    # Our side is unchanged, so a long one parts the marks into two hunks.
    marked = r"(?s)\n\+(?:<{7} |={7}|\|{7} ).*?(?:\n\+>{7} [^\n]*+|\Z)"
    return not re.search(r"\n[+-]", re.sub(marked, "", hunk.text))


def _shown(
    changes: list[Change], visible: VisiblePaths, paths: Sequence[str], states: Sequence[str]
) -> tuple[list[Change], int]:
    """Return the changes in `paths` that the call may see, and the number of the others in the root."""
    conflicts = {change.new for change in changes if change.status == "U"}
    in_root = []
    for change in changes:
        checkpoint()
        is_repeat = change.new in conflicts and change.status != "U"
        if is_repeat or not any(is_inside(name, path) for path in paths for name in (change.old, change.new)):
            continue
        if visible.repository.path_in_root(change.new) is not None:
            in_root.append(change)
        elif change.status == "R" and visible.shows(change.old, *states):  # It moved out of the root.
            in_root.append(Change("D", change.old, change.old))
    shown = list(visible.of(in_root, *states))
    return shown, len(in_root) - len(shown)


async def checkout_diff(objects: Objects, repository: Repository) -> list[str]:
    """Return the command that diffs the files on disk. It skips submodules' files, as git would use their config."""
    return [*await repository.checkout_options(objects), "-c", "core.bare=false", "diff", "--ignore-submodules=dirty"]


async def _sides(
    objects: Objects, repository: Repository, revision: Selection, paths: Sequence[str]
) -> tuple[list[Commit], list[str], list[str]]:
    """Return the selected commits, the command that compares before and after, and the ids that it compares."""
    if revision.state:
        against = {UNCOMMITTED: [revision.tip], STAGED: ["--cached", revision.tip], UNSTAGED: ["--ours"]}
        return [], [*await checkout_diff(objects, repository), *against[revision.state]], []
    tip = await commit_with_id(objects, revision.tip)
    if not revision.base:
        return [tip], ["diff-tree", "-r", "--root", *tip.parents[:1], tip.id], [tip.id]
    commits: list[Commit] = []
    arguments = [f"--max-count={MAX_COMMITS_COUNTED}", *revision.log_arguments, *pathspec(paths)]
    await read_log(objects, arguments, lambda commit, _: commits.append(commit))
    base = await commit_with_id(objects, await _fork(objects, revision) if revision.from_fork else revision.base)
    return commits, ["diff-tree", "-r", base.id, tip.id], [base.id, tip.id]


async def _fork(objects: Objects, revision: Selection) -> str:
    try:
        return (await objects.output("merge-base", revision.base, revision.tip)).decode().strip()
    except GitFailed as error:
        if error.messages:
            raise
        raise ToolError("The two revisions have no commit in common here. To compare them, use two dots.") from None


async def untracked(visible: VisiblePaths, paths: Sequence[str], redact: Redactor) -> list[Patch]:
    top = visible.repository.folders.top
    listed = await visible.repository.ask("ls-files", "-z", "--others", "--exclude-standard")
    if listed is None:
        raise ToolError("git could not list the untracked files. For the tracked ones, stage them and give staged.")

    def read_all() -> list[Patch]:
        # The name of a repository inside this one ends with a slash.
        names = [name.rstrip("/") for name in listed.split("\0")[:-1]]
        names = [name for name in names if any(is_inside(name, path) for path in paths)]
        names = [name for name in names if visible.shows(name)]
        stamps, patches, room = stamp_tracked(top, names), [], MAX_UNTRACKED_BYTES
        for name in names:
            checkpoint()
            change = Change("?", name, name)
            if name not in stamps:
                patches.append(Patch(change, [], "link" if os.path.islink(top / name) else "repository"))
            elif stamps[name].size > min(MAX_FILE_BYTES, room):
                patches.append(Patch(change, [], "too much to show, so use read"))
            else:
                room -= stamps[name].size
                patches.append(_as_added(change, read_start(top / name), redact))
        return patches

    return await in_thread(read_all)


def _as_added(change: Change, data: bytes, redact: Redactor) -> Patch:
    if is_binary(data):
        return Patch(change, [], BINARY)
    text, encoding = text_from(data, change.new, redact)
    lines = "\n" + text.removesuffix("\n")
    return Patch(change, [Hunk(1, 1, lines.replace("\n", "\n+"))] if data else [], "", encoding)
