"""Writing a commit's files into a folder, byte for byte. A checkout would run filters, and make links."""

import errno
import io
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from nearfar.errors import ToolError
from nearfar.files.unpacked import FILE_OVERHEAD_BYTES, TooLarge, is_safe_name, redact_files
from nearfar.git.repository import GitFailed, Objects
from nearfar.runtime.threads import checkpoint, in_joined_thread, in_thread
from nearfar.runtime.trees import Building, Built
from nearfar.text.wording import some_of

MAX_LISTING_BYTES = 60_000_000
"""The longest listing of a commit: about half a million files. A few trees that name each other can list billions."""
MAX_MISSING_SHARE = 0.02
_SUBMODULE, _MISSING = -1, -2
_PIECE_BYTES = 1 << 20
_READ_BLOBS = ("cat-file", "--batch", "--buffer")


class TreeFile(NamedTuple):
    path: str
    id: str
    size: int
    """The size in bytes, or a negative number for a submodule or a missing content."""
    is_link: bool = False


async def files_of(
    objects: Objects, commit: str, paths: Sequence[str] = (), *, may_lack: bool = False
) -> list[TreeFile]:
    """List a commit's files, or those under `paths`. A link counts as a file that holds its target.

    With `may_lack`, a few contents may be missing, as the largest are from a clone with a limit on size.
    """
    listing = bytearray()

    def take(data: bytes) -> None:
        listing.extend(data)
        if len(listing) > MAX_LISTING_BYTES:
            raise ToolError("The commit has too many files: the limit is about half a million.")

    def parse() -> list[TreeFile]:
        files = []
        for entry in os.fsdecode(bytes(listing)).split("\0")[:-1]:
            about, _, path = entry.partition("\t")
            mode, kind, blob, size = about.split()
            known = _SUBMODULE if kind != "blob" else int(size) if size.isdecimal() else _MISSING
            files.append(TreeFile(path, blob, known, mode == "120000"))
        if sum(each.size == _MISSING for each in files) > may_lack * MAX_MISSING_SHARE * len(files):
            raise GitFailed(b"missing")
        return files

    await objects.stream(["ls-tree", "-r", "-z", "--long", "--full-tree", commit, "--", *paths], take)
    return await in_thread(parse)


async def unpack(
    objects: Objects, files: Sequence[TreeFile], name_of: Callable[[str], str | None], building: Building
) -> Built:
    """Write each file, without its secrets, under the name that `name_of` gives it, if any."""
    named = await in_thread(lambda: [file._replace(path=name) for file in files if (name := name_of(file.path))])
    submodules, missing = ([file.path for file in named if file.size == each] for each in (_SUBMODULE, _MISSING))
    wanted = [file for file in named if file.size >= 0 and is_safe_name(file.path)]
    if (size := sum(file.size + FILE_OVERHEAD_BYTES for file in wanted)) > building.max_bytes:
        raise TooLarge(building.max_bytes)
    building.stage = "Unpacking"
    with tempfile.TemporaryFile(dir=building.folder) as contents:

        def keep(data: bytes) -> None:
            building.done_bytes += contents.write(data)

        await objects.stream_given(_READ_BLOBS, (file.id for file in wanted), keep)
        written = await in_joined_thread(lambda: _write(wanted, contents, building.folder / "files"))
    is_redacted = await redact_files(building.folder / "files", [file.path for file in wanted], objects.redact)
    notices = []
    if submodules:
        notices.append(f"Submodules are left out: {some_of(submodules, 3)[:300]}.")
    if missing:
        notices.append(f"Left out, as this partial clone lacks them: {some_of(missing, 3)[:300]}.")
    if unwritten := len(named) - len(submodules) - len(missing) - written:
        notices.append(f"Left out, as their names are unsafe or cannot be used here: {unwritten} of its files.")
    return Built(size, notices, objects.redact.fingerprint if is_redacted else None)


async def contents_of(objects: Objects, files: Sequence[TreeFile]) -> list[bytes]:
    """Read the files' contents, which must all fit in memory at once."""
    output, contents = io.BytesIO(await objects.output(*_READ_BLOBS, given=(file.id for file in files))), []
    for file in files:
        _skip_header(output, file)
        contents.append(output.read(file.size + 1)[:-1])
    return contents


async def small_contents(objects: Objects, ids: Sequence[str], most_bytes: int) -> dict[str, bytes]:
    """Read those of the objects that are files of at most so many bytes."""
    listing = (await objects.output("cat-file", "--batch-check", given=ids)).decode("latin-1")
    rows = [line.split() for line in listing.split("\n")]
    objects.has_lacked |= objects.is_partial and any(row[1:] == ["missing"] and row[0].isalnum() for row in rows)
    files = [
        TreeFile("", row[0], int(row[2]))
        for row in rows
        if row[1:-1] == ["blob"] and row[2].isdecimal() and int(row[2]) <= most_bytes
    ]
    return dict(zip((file.id for file in files), await contents_of(objects, files), strict=True))


def _skip_header(contents: IO[bytes], file: TreeFile) -> None:
    if not contents.readline().endswith(b" blob %d\n" % file.size):
        raise GitFailed(b"missing")


def _write(files: Sequence[TreeFile], contents: IO[bytes], folder: Path) -> int:
    """Write the files and return how many were written. `contents` has a header, bytes and a line end for each."""
    contents.seek(0)
    written, made = 0, {""}
    for file in files:
        checkpoint()
        _skip_header(contents, file)
        end = contents.tell() + file.size
        try:
            if (parent := file.path.rpartition("/")[0]) not in made:
                os.makedirs(folder / parent, exist_ok=True)
                made.add(parent)
            with open(os.path.join(folder, file.path), "xb") as output:
                while piece := contents.read(min(_PIECE_BYTES, end - contents.tell())):
                    output.write(piece)
            written += 1
        except (OSError, RecursionError) as error:  # The name is too long, or differs from another only in case.
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
        contents.seek(end + 1)
    return written
