"""Which files are searched, and what to say when they are too many."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.sources.stamps import Stamp
from nearfar.sources.walking import is_inside
from nearfar.text.printable import one_line

MAX_FILE_BYTES = 1 << 20
MAX_SEARCHED_BYTES = 150_000_000
MAX_SEARCHED_FILES = 100_000
MAX_FOLDERS_SUGGESTED = 12

# Other binaries are known by their content. These are known by name, so that they do not count towards the limits.
# Translations (po) are skipped too: they hold no code, and can have more distinct words than all the rest.
_SKIPPED_EXTENSIONS = """
    png jpg jpeg gif webp avif ico icns bmp tiff psd mp3 mp4 mov ogg wav webm flac ttf otf woff woff2 eot pdf
    zip gz bz2 xz zst tgz jar whl class pyc o a so dll dylib exe wasm mo npy npz parquet po
"""
_SKIPPED_SUFFIXES = tuple(f".{extension}" for extension in _SKIPPED_EXTENSIONS.split())


class Listing(NamedTuple):
    """What one of a call's paths holds."""

    folder: str
    files: Mapping[str, Stamp]
    permits: Callable[[str], bool]


class FileSelection(NamedTuple):
    folders: tuple[str, ...]
    files: Mapping[str, Stamp]
    """All that are to be searched."""
    denied: frozenset[str]
    large_files: int
    """How many are left out for their size."""
    worktrees: tuple[str, ...]
    """The folders that hold further checkouts of the root's repository."""

    @property
    def total_bytes(self) -> int:
        return sum(stamp.size for stamp in self.files.values())

    def covers(self, path: str) -> bool:
        return any(is_inside(path, folder) for folder in self.folders)


def select(listings: Sequence[Listing], worktrees: tuple[str, ...] = ()) -> FileSelection:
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


def check_size(selection: FileSelection) -> None:
    """Raise ToolError, naming the largest subfolders that would do, if there is too much to index."""
    folder, files, total = min(selection.folders, key=len), selection.files, selection.total_bytes
    if total <= MAX_SEARCHED_BYTES and len(files) <= MAX_SEARCHED_FILES:
        return
    sizes, counts = Counter[str](), Counter[str]()
    for path, stamp in files.items():
        while len(path := path.rpartition("/")[0]) > len(folder):
            sizes[path] += stamp.size
            counts[path] += 1
    fitting = {path for path in sizes if sizes[path] <= MAX_SEARCHED_BYTES and counts[path] <= MAX_SEARCHED_FILES}
    outermost = [path for path, _ in sizes.most_common() if path in fitting and path.rpartition("/")[0] not in fitting]
    listed = ", ".join(f"{one_line(path)} ({sizes[path] / 1e6:,.0f} MB)" for path in outermost[:MAX_FOLDERS_SUGGESTED])
    raise ToolError(
        f"Not searched: {one_line(folder) or 'the root'} holds {total / 1e6:,.0f} MB in {len(files):,} files, and "
        f"find_code takes at most {MAX_SEARCHED_BYTES / 1e6:,.0f} MB in {MAX_SEARCHED_FILES:,} files. "
        + (f"Narrow the path to a folder; the largest that fit are {listed}. " if listed else "")
        + "For a known name or text, search has no such limit.",
        {"folders": outermost[:MAX_FOLDERS_SUGGESTED]},
    )
