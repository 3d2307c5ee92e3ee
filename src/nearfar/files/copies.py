"""Searching the text of files that are not saved as they are shown: those with a secret, or in a legacy encoding.

ripgrep gets a redacted copy of each in UTF-8. So no hit or count depends on the characters of a secret.
"""

from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from nearfar.errors import ToolError
from nearfar.files.reading import open_lines
from nearfar.files.stamps import stamp_files
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.threads import in_joined_thread, in_thread
from nearfar.text.decoding import LEGACY_ENCODINGS

MAX_FILES_READ = 50
MAX_BYTES_READ = 250_000
"""The most files and bytes that are read directly. Among more, ripgrep picks the suspects first."""


async def altered_among(root: Path, paths: Collection[str], redact: Redactor, *, encodings: bool) -> set[str]:
    """Return the files that hold a secret, and with `encodings` also those in a legacy encoding."""
    if len(paths) > MAX_FILES_READ or sum(stamp.size for stamp in stamp_files(root, paths).values()) > MAX_BYTES_READ:
        from nearfar.files.suspects import suspects_among

        paths = await suspects_among(root, paths, redact, encodings=encodings)

    def is_altered(path: str) -> bool:
        with suppress(ToolError), open_lines(root / path, path, redact) as reader:
            is_legacy = encodings and reader.encoding in LEGACY_ENCODINGS
            return is_legacy or any(reader.redact.has_redacted for _ in reader.blocks())
        return False

    return await in_thread(lambda: set(filter(is_altered, paths))) if paths else set()


@asynccontextmanager
async def copies_of(root: Path, paths: Iterable[str], redact: Redactor) -> AsyncIterator[Path]:
    """Yield a temporary folder with a copy of each file's text, under the same path."""
    import tempfile

    def write() -> None:
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with open(folder / path, "wb") as copy:
                copy.writelines(block.encode("utf-8", "replace") for block in _blocks(root / path, redact))

    with ExitStack() as stack:
        try:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nearfar-")))
            await in_joined_thread(write)
        except OSError as error:
            raise ToolError(f"Cannot write to the folder for temporary files: {error.strerror}.") from None
        yield folder


def _blocks(file: Path, redact: Redactor) -> Iterable[str]:
    """Yield a file's redacted text in blocks, or nothing if it has gone since it was picked."""
    with suppress(ToolError), open_lines(file, file.name, redact) as reader:
        yield from reader.blocks()
