"""The members of a zip or tar file, one after another. Nothing here writes a file, or trusts a name or a size."""

import io
import lzma
import posixpath
import stat
import sys
import tarfile
import zipfile
import zlib
from bz2 import BZ2File
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from gzip import GzipFile
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from nearfar.errors import ToolError
from nearfar.files.reading import open_checked
from nearfar.runtime.threads import checkpoint

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_MEMBERS = 200_000
MAX_INDEX_BYTES = 40_000_000
"""The most bytes that are read at once: a zip's list of members, or one header of a tar."""
MAX_TAR_BYTES = 4_000_000_000
"""The most that a tar may hold. It has no index, so even a listing unpacks all of it, though to nowhere."""

LINK, LOCKED, ODDLY_PACKED = "they are links or devices", "they need a password", "their compression is not deflate"

_GEM_FILES = "data.tar.gz"
_STEP_BYTES = 1 << 24
_UTF_8_NAME, _ENCRYPTED = 0x800, 1
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": lambda file: GzipFile(fileobj=file),
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
    **{b"BZh%d1AY" % level: BZ2File for level in range(1, 10)},
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, OSError)
_DAMAGE_TO_HEADERS = (ValueError, NotImplementedError, OverflowError, IndexError, RecursionError)


class Damaged(ToolError):
    def __init__(self) -> None:
        super().__init__("It is damaged or cut short, or is no zip or tar file.")


class Member(NamedTuple):
    path: str
    """The name, with `/` between its parts. It may lead anywhere."""
    size: int
    is_folder: bool
    open: Callable[[], IO[bytes] | None]
    obstacle: str = ""
    """Why members such as this one cannot be read."""


class _Bounded:
    """A file that refuses a very long read, and that can be stopped in a long seek."""

    def __init__(self, file: IO[bytes], *, is_stream: bool) -> None:
        self._file, self._is_stream = file, is_stream
        self.tell, self.seekable = file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        checkpoint()
        if size > MAX_INDEX_BYTES:
            raise ToolError(f"Its list of members is over the limit of {MAX_INDEX_BYTES // 10**6} MB.")
        return self._file.read(MAX_INDEX_BYTES if size < 0 else size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if self._is_stream and offset > MAX_TAR_BYTES:
            raise ToolError(f"It unpacks to over {MAX_TAR_BYTES // 10**9} GB, which is the limit for a tar file.")
        for step in range(self.tell() + _STEP_BYTES, offset, _STEP_BYTES) if self._is_stream else ():
            checkpoint()
            self._file.seek(step)
        return self._file.seek(offset, whence)


@contextmanager
def damage_reported() -> Iterator[None]:
    """Raise Damaged for any way in which reading an archive fails."""
    try:
        yield
    except (*_DAMAGE, *_DAMAGE_TO_HEADERS):
        raise Damaged from None


def members_of(archive: Path) -> Iterator[Member]:
    """Yield the members. Each can be opened only until the next is asked for. Raises ToolError."""
    try:
        file = open_checked(archive)
    except OSError as error:
        raise ToolError(f"{error.strerror}.") from None
    with file, damage_reported():
        start = file.read(512)
        is_tar = start[257:262] == b"ustar" or start.startswith(tuple(_DECOMPRESSORS)) or not zipfile.is_zipfile(file)
        file.seek(0)
        members = _in_tar(file, is_gem=archive.suffix == ".gem") if is_tar else _in_zip(file)
        for count, member in enumerate(members, 1):
            checkpoint()
            if count > MAX_MEMBERS:
                raise ToolError(f"It has over {MAX_MEMBERS:,} members, which is the limit.")
            if (path := posixpath.normpath(member.path.replace("\\", "/").lstrip("/"))) != ".":
                yield member._replace(path=path)


def _in_zip(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(cast("IO[bytes]", _Bounded(file, is_stream=False))) as archive:
        for entry in archive.infolist():
            name = entry.filename
            with suppress(UnicodeError):  # macOS writes UTF-8, and does not say so.
                name = name if entry.flag_bits & _UTF_8_NAME else name.encode("cp437").decode()
            obstacles = {
                LINK: stat.S_ISLNK(entry.external_attr >> 16),
                LOCKED: entry.flag_bits & _ENCRYPTED,
                # zipfile would unpack a piece of bzip2 or LZMA whole, however large it grew.
                ODDLY_PACKED: entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
            }
            obstacle = next((why for why, holds in obstacles.items() if holds), "")
            yield Member(name, entry.file_size, name.endswith(("/", "\\")), partial(archive.open, entry), obstacle)


def _in_tar(file: IO[bytes], *, is_gem: bool = False) -> Iterator[Member]:
    start = file.read(10)
    file.seek(0)
    stream = next((opener(file) for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), file)
    with tarfile.TarFile(fileobj=cast("IO[bytes]", _Bounded(stream, is_stream=stream is not file))) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if is_gem and entry.name == _GEM_FILES and entry.isreg() and (inner := archive.extractfile(entry)):
                yield from (each._replace(path=f"{_GEM_FILES}/{each.path}") for each in _in_tar(inner))
            else:
                obstacle = "" if entry.isreg() or entry.isdir() else LINK
                yield Member(entry.name, entry.size, entry.isdir(), partial(archive.extractfile, entry), obstacle)
