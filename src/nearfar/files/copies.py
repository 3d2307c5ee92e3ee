"""Searching the text of files that are not saved as they are shown: those with a secret, in a legacy encoding,
gzipped, compiled, or with terminal codes.

ripgrep gets a redacted copy of each in UTF-8. So no hit or count depends on the characters of a secret.
"""

from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from nearfar.errors import ToolError
from nearfar.files.reading import UNPACKED_SUFFIXES, open_lines, read_start
from nearfar.files.ripgrep import Problem
from nearfar.files.stamps import stamp_files
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.threads import in_joined_thread, in_thread
from nearfar.text.decoding import LEGACY_ENCODINGS
from nearfar.text.terminal import ESCAPE

MAX_FILES_READ = 50
MAX_BYTES_READ = 250_000
"""The most files and bytes that are read directly. Among more, ripgrep picks the suspects first."""


async def altered_among(root: Path, paths: Collection[str], redact: Redactor, *, encodings: bool) -> set[str]:
    """Return the files that may need a copy. Those in a legacy encoding count only with `encodings`."""
    packed = {path for path in paths if path.endswith(UNPACKED_SUFFIXES)}
    if len(paths) > MAX_FILES_READ or sum(stamp.size for stamp in stamp_files(root, paths).values()) > MAX_BYTES_READ:
        from nearfar.files.suspects import suspects_among

        paths = await suspects_among(root, paths, redact, encodings=encodings)

    def is_altered(path: str) -> bool:
        with suppress(ToolError), open_lines(root / path, path, redact) as reader:
            is_legacy = encodings and reader.encoding in LEGACY_ENCODINGS
            changes = (
                reader.redact.has_redacted or reader.has_cleaned or reader.has_met_escape for _ in reader.blocks()
            )
            return is_legacy or reader.is_unpacked or any(changes)
        return ESCAPE.encode() in read_start(root / path)  # A search for that finds it, if it only starts as a binary.

    return await in_thread(lambda: set(filter(is_altered, {*paths, *packed}))) if paths or packed else set()


@asynccontextmanager
async def copies_of(
    root: Path, paths: Iterable[str], redact: Redactor, words: Sequence[str] = (), problems: list[Problem] | None = None
) -> AsyncIterator[Path]:
    """Yield a temporary folder with a copy of each file's text, under the same path.

    If every match holds one of the ASCII `words`, the blocks without any are copied as empty lines.
    """
    import tempfile

    def blocks(path: str) -> Iterator[str]:
        """Yield a file's text, or nothing if it has gone since it was picked."""
        with suppress(ToolError), open_lines(root / path, path, redact) as reader:
            for block in reader.unredacted_blocks():
                if not words or any(map(block.casefold().__contains__, map(str.lower, words))):
                    yield reader.redact(block)
                else:
                    reader.redact.skip(block)
                    yield "\n" * block.count("\n")
            if reader.is_damaged and problems is not None:
                problems.append(Problem(path, "its end is missing or damaged"))

    def write() -> None:
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with open(folder / path, "wb") as copy:
                copy.writelines(block.encode("utf-8", "replace") for block in blocks(path))

    with ExitStack() as stack:
        try:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nearfar-")))
            await in_joined_thread(write)
        except OSError as error:
            raise ToolError(f"Cannot write to the folder for temporary files: {error.strerror}.") from None
        yield folder
