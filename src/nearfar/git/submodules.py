"""The submodules that have uncommitted edits. Each is compared as any repository is, without its configuration."""

import re
from collections.abc import Sequence
from contextlib import suppress

from nearfar.errors import ToolError
from nearfar.files.walking import is_inside
from nearfar.git.checkout import foreign_folder, git_folders
from nearfar.git.commits import changes_of
from nearfar.git.comparison import checkout_diff
from nearfar.git.repository import Repository
from nearfar.git.visibility import VisiblePaths
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.tasks import each_of
from nearfar.runtime.threads import in_thread

SUBMODULES_AT_ONCE = 4


async def edited_submodules(visible: VisiblePaths, paths: Sequence[str], redact: Redactor) -> list[str]:
    """List the submodules in `paths` in which a file that may be shown is changed or untracked."""
    outer, edited = visible.repository, list[str]()
    if not (outer.folders.top / ".gitmodules").exists():
        return []
    listed = re.findall(r"(?:^|\0)160000 \w++ 0\t([^\0]++)", await outer.ask("ls-files", "--stage", "-z") or "")

    async def check(path: str) -> None:
        folders = await in_thread(git_folders, top := outer.folders.top / path)
        if not folders or folders.top != top or top.resolve() != top:
            return
        if await in_thread(foreign_folder, folders) is not None:
            return
        inner = Repository(folders, top)
        with suppress(ToolError):
            async with inner.objects(head := await inner.commit_named("HEAD"), redact) as objects:
                changed = [each.new for each in await changes_of(objects, [*await checkout_diff(objects, inner), head])]
            changed += (await inner.ask("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")[:-1]
            edited.extend([path] if any(visible.shows(f"{path}/{each}") for each in changed) else [])

    wanted = (path for path in listed if visible.shows(path) and any(is_inside(path, each) for each in paths))
    await each_of(wanted, check, SUBMODULES_AT_ONCE)
    return sorted(edited)
