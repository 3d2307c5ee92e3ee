"""Choosing which of the listed files `find_code` searches."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from nearfar.files.stamps import Stamp
from nearfar.files.walking import is_inside

MAX_FILE_BYTES = 1 << 20
MAX_INDEXED_BYTES = 100_000_000
MAX_INDEXED_FILES = 50_000
"""Above these limits each query ranks only a shortlist, since indexing would pass the default timeout."""

# Other binaries are known by their content. These are known by name, so that they do not count towards the limits.
# Translations (po) are skipped too: they hold no code, and can have more distinct words than all the rest.
_SKIPPED_EXTENSIONS = """
    png jpg jpeg gif webp avif ico icns bmp tiff psd mp3 mp4 mov ogg wav webm flac ttf otf woff woff2 eot pdf
    zip gz bz2 xz zst tgz jar whl pyc o a so dll dylib exe wasm mo npy npz parquet po
"""
_SKIPPED_SUFFIXES = tuple(f".{extension}" for extension in _SKIPPED_EXTENSIONS.split())


class FolderFiles(NamedTuple):
    """The files under one of a call's paths."""

    folder: str
    files: Mapping[str, Stamp]
    permits: Callable[[str], bool]


class FileSelection(NamedTuple):
    folders: tuple[str, ...]
    files: Mapping[str, Stamp]
    """The files to search."""
    denied: frozenset[str]
    large_files: int
    """The number of files that are left out for their size."""
    worktrees: tuple[str, ...]
    """The folders that hold further checkouts of the root's repository."""

    @property
    def total_bytes(self) -> int:
        return sum(stamp.size for stamp in self.files.values())

    @property
    def is_too_large(self) -> bool:
        return len(self.files) > MAX_INDEXED_FILES or self.total_bytes > MAX_INDEXED_BYTES

    def covers(self, path: str) -> bool:
        return any(is_inside(path, folder) for folder in self.folders)


def select(listings: Sequence[FolderFiles], worktrees: tuple[str, ...] = ()) -> FileSelection:
    permitted, denied = {}, set()
    for _, listed, permits in listings:
        for path, stamp in listed.items():
            if path.endswith(_SKIPPED_SUFFIXES):
                continue
            if permits(path):
                permitted[path] = stamp
            else:
                denied.add(path)
    files = {path: stamp for path, stamp in permitted.items() if stamp.size <= MAX_FILE_BYTES}
    folders = tuple(listing.folder for listing in listings)
    return FileSelection(folders, files, frozenset(denied - permitted.keys()), len(permitted) - len(files), worktrees)
