"""The commit that last changed each line of a file."""

import codecs
import os
import re
from collections.abc import Sequence

from nearfar.files.reading import read_start
from nearfar.git.repository import Objects
from nearfar.git.visibility import VisiblePaths

IGNORE_FILE = ".git-blame-ignore-revs"

# In `--incremental` output: `ID OLD_LINE LINE COUNT`, some lines about the commit, and last the file's name there.
_RUN = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d++ (\d++) (\d++)\n(?:.*+\n)*?filename (.*+)")


async def blame(
    objects: Objects, visible: VisiblePaths, tip: str, path: str, ranges: Sequence[tuple[int, int]]
) -> tuple[dict[int, str], bool]:
    """Map each line in `ranges` to a commit's id, and tell whether commits were listed to be ignored.

    A line that was last changed while the file had a path that may not be shown gets an empty id.
    """
    listed = visible.repository.folders.top / IGNORE_FILE
    ignored = (
        []
        if listed.is_symlink()
        else re.findall(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*+([0-9a-fA-F]{%d})\b" % len(tip), read_start(listed))
    )
    (objects.folder / "ignored").write_bytes(b"".join(each + b"\n" for each in ignored))
    options = [
        "--incremental",
        f"--ignore-revs-file={objects.folder / 'ignored'}",
        *(f"-L{first},{last}" for first, last in ranges),
    ]
    commits: dict[int, str] = {}
    for commit, first, count, written in _RUN.findall(await objects.output("blame", *options, tip, "--", path)):
        name = os.fsdecode(codecs.escape_decode(written[1:-1])[0] if written.startswith(b'"') else written)
        shown = commit.decode() if visible.shows(name, commit.decode()) else ""
        commits |= dict.fromkeys(range(int(first), int(first) + int(count)), shown)
    return commits, bool(ignored)
