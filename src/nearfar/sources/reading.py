"""Reading lines from a text file of any size, holding little of it at once."""

import io
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nearfar.errors import ToolError
from nearfar.permissions.redaction import holds_npm_tokens, npm_tokens
from nearfar.runtime.threads import checkpoint
from nearfar.text.decoding import BINARY_PROBE_BYTES, LATIN_1_FALLBACK, decode, encoding_of, has_stray_nuls, is_binary
from nearfar.text.signatures import IMAGE_TYPES, signed_type, with_dimensions

MAX_LINE_CHARS = 10_000_000
"""Of a longer line, only this much is read."""
HTML_SUFFIXES = (".html", ".htm", ".xhtml")
PACKED_SUFFIXES = (".pdf", ".docx", ".xlsx", ".xlsm", ".pptx", ".epub", ".ipynb")
"""Files whose text is not in them as it is written, so that `search` must convert them."""

_BLOCK_CHARS = 1 << 18
_DOCUMENT_SUFFIXES = (*PACKED_SUFFIXES, ".atom", ".rss", ".gz")
_UTF_16_TEXT = re.compile(rb"\0?(?:[\t-~]\0){3}")
_SAFE_OPENING = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class LineReader:
    """Reads forward only. A line ends at LF, as it does for ripgrep, and comes without its LF or CRLF."""

    def __init__(self, text: io.TextIOWrapper, size: int) -> None:
        self.size = size
        self.lines_read = 0
        self._text = text
        self._ahead = io.StringIO()

    def next_line(self) -> str | None:
        line = self._ahead.readline()
        if not line.endswith("\n"):
            rest = self._text.readline(MAX_LINE_CHARS - len(line))
            line += rest
            while rest and not rest.endswith("\n"):
                checkpoint()
                rest = self._text.readline(_BLOCK_CHARS)
        if not line:
            return None
        self.lines_read += 1
        return line.removesuffix("\n").removesuffix("\r")

    def skip_to(self, number: float) -> None:
        """Make line `number` the next, or reach the end of the file."""
        while self.lines_read < number - 1:
            checkpoint()
            block = self._ahead.read() or self._text.read(_BLOCK_CHARS)
            passed = int(min(block.count("\n"), number - 1 - self.lines_read))
            self._ahead = io.StringIO(block.split("\n", passed)[-1])
            self.lines_read += passed
            if self.lines_read < number - 1 and self.next_line() is None:
                return


def open_checked(file: Path | str) -> io.BufferedReader:
    """Open a path that was checked a moment ago. A link put in its place is not followed, nor a pipe waited for."""
    return open(file, "rb", opener=lambda path, flags: os.open(path, flags | _SAFE_OPENING))


def read_start(file: Path | str, most_bytes: int = 1 << 20) -> bytes:
    """The start of a file that came with a repository, and so may be a link to one with no end. Empty on any error."""
    with suppress(OSError, ValueError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                return opened.read(most_bytes)
    return b""


def secrets_in(root: Path, paths: Iterable[str]) -> Iterator[str]:
    """What a reply that quotes these files must hide."""
    for path in filter(holds_npm_tokens, paths):
        yield from npm_tokens(decode(read_start(root / path)))


def starts_as_text(file: Path | str) -> bool:
    return not is_binary(read_start(file, 4096))


@contextmanager
def open_lines(file: Path, shown: str, errors: str = LATIN_1_FALLBACK) -> Iterator[LineReader]:
    """Raises ToolError for a file that is binary or cannot be read. `shown` is its name in that message.

    `errors` names the handler for bytes that are not valid UTF-8.
    """
    try:
        with open_checked(file) as raw:
            status = os.fstat(raw.fileno())
            start = raw.read(BINARY_PROBE_BYTES) if stat.S_ISREG(status.st_mode) else b"\0"
            if is_binary(start) and not has_stray_nuls(start):
                raise binary_file_error(file, shown)
            raw.seek(0)
            encoding = encoding_of(start)
            with io.TextIOWrapper(raw, encoding, "replace" if encoding == "utf-16" else errors, newline="\n") as text:
                yield LineReader(text, status.st_size)
    except OSError as error:
        raise ToolError(f"Cannot read {shown}: {error.strerror}.") from None


def require_text(file: Path, shown: str) -> None:
    """Raise ToolError for a file that starts as a binary does, or that cannot be read."""
    with open_lines(file, shown):
        pass


def binary_file_error(file: Path, shown: str, *, may_convert: bool = True) -> ToolError:
    start = read_start(file)
    media = signed_type(start)
    what = f"{shown} is a binary file of {file.stat().st_size:,} bytes{media and f' ({with_dimensions(media, start)})'}"
    if media and may_convert and is_document(file):
        return ToolError(f"{what}. Use read for its text, with query to find words in it.")
    is_utf_16 = _UTF_16_TEXT.match(start)
    return ToolError(
        f"{what}, and only text is read or searched."
        + (" It looks like UTF-16 text without a byte order mark." if is_utf_16 else "")
    )


def is_packed(path: str) -> bool:
    return path.lower().endswith(PACKED_SUFFIXES)


def is_document(file: Path) -> bool:
    """Whether `read` converts it, unless asked for its source."""
    return file.suffix.lower() in _DOCUMENT_SUFFIXES or read_start(file, 5) == b"%PDF-"


def is_image(file: Path) -> bool:
    return signed_type(read_start(file, 12)) in IMAGE_TYPES
