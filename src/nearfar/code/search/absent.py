"""The content that a checkout tracks and does not have: files outside a sparse checkout, and those in LFS."""

import os
from collections.abc import Sequence

from nearfar.code.search.searching import search_areas
from nearfar.files.git import LFS_POINTER, git_folder
from nearfar.files.patterns import Pattern
from nearfar.files.reading import read_start
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import SearchArea
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.wording import counted


async def absent_notices(areas: Sequence[SearchArea], redact: Redactor) -> list[str]:
    """Say which files a search that found nothing could not look into."""
    missing, pointers = list[str](), list[str]()
    for area in areas:
        root, name = area.target.root, area.target.place.name
        top = next((each for each in (root, *root.parents) if os.path.lexists(each / ".git")), root)
        if (
            area.target.place.version is None
            and (folder := git_folder(top))
            and os.path.exists(folder / "info/sparse-checkout")
        ):
            tracked = (await area.target.tree.tracked_files(area.scope)).under(area.scope.path)
            missing += map(name, await in_thread(_not_on_disk, area, tracked))
        folders = {
            top,
            root,
            area.target.absolute,
            *(each for each in area.target.absolute.parents if root in each.parents),
        }
        if any(b"filter=lfs" in read_start(each / ".gitattributes") for each in folders):
            found = await search_areas([area], Pattern((LFS_POINTER,), case_sensitive=True), redact, counting=True)
            pointers += (
                name(each.path)
                for each in found.hits.files()
                if read_start(root / each.path, len(LFS_POINTER)) == LFS_POINTER.encode()
            )
    causes = (
        (missing, "outside this sparse checkout; rev:HEAD as path has them"),
        (pointers, "in LFS, of which only the pointers are here"),
    )
    return [f"Not searched: {counted(names)} {cause}." for names, cause in causes if names]


def _not_on_disk(area: SearchArea, tracked: Sequence[str]) -> list[str]:
    missing = []
    for path in filter(area.accepts, tracked):
        checkpoint()
        missing += [] if os.path.lexists(area.target.root / path) else [path]
    return missing
