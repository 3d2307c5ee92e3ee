"""Files that git passes through a filter, such as LFS. No filter is run, so their bytes cannot be diffed."""

import hashlib
import os
import re
from collections.abc import Sequence

from nearfar.files.git import stamp_tracked
from nearfar.files.reading import open_checked
from nearfar.git.commits import Change
from nearfar.git.repository import Objects, Repository
from nearfar.git.unpacking import small_contents
from nearfar.runtime.threads import checkpoint, in_thread

MAX_POINTER_BYTES = 1_024


async def filtered_among(
    objects: Objects, repository: Repository, options: Sequence[str], changes: Sequence[Change]
) -> dict[Change, str]:
    """Map each edited file that has a filter to a remark on it. The remark is empty if it has not really changed."""
    edited = {
        each.new: each for each in changes if each.status == "M" and not each.new_id.strip("0") and "\n" not in each.new
    }
    if not edited:
        return {}
    quoted = ('"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"' for path in edited)
    listed = os.fsdecode(await objects.output(*options, "check-attr", "--stdin", "filter", given=quoted)).split("\n")
    names = dict(zip(edited, (line.rpartition(": filter: ")[2] for line in listed), strict=False))
    if not (names := {path: name for path, name in names.items() if name not in ("unspecified", "unset", "set")}):
        return {}
    # git passes over a filter that no setting defines.
    settings = await repository.ask("config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$") or ""
    defined = {each.removeprefix("filter.").rpartition(".")[0] for each in settings.split("\n")}
    in_lfs = [edited[path].old_id for path, name in names.items() if name == "lfs"]
    pointers, remarks = await small_contents(objects, in_lfs, MAX_POINTER_BYTES), {}
    for path, name in names.items():
        if recorded := re.search(rb"(?m)^oid sha256:(\w++)", pointers.get(edited[path].old_id, b"")):
            is_same = await in_thread(_digest, repository, path) == recorded[1].decode()
            remarks[edited[path]] = "" if is_same else "in LFS, and its content has changed"
        elif name in defined:
            remarks[edited[path]] = "under a filter that nearfar does not run, so it may be unchanged"
    return remarks


def _digest(repository: Repository, path: str) -> str:
    digest = hashlib.sha256()
    if stamp_tracked(repository.folders.top, [path]):
        with open_checked(repository.folders.top / path) as file:
            while piece := file.read(1 << 20):
                checkpoint()
                digest.update(piece)
    return digest.hexdigest()
