"""Where a file's text enters: decoded, redacted, and line by line if the file may have any size."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.documents.formats import format_named
from nearfar.errors import ToolError
from nearfar.languages.registry import language_of
from nearfar.permissions.redaction import RedactedStream, Redactor, TextKind
from nearfar.runtime.threads import checkpoint
from nearfar.text import lazy_regex
from nearfar.text.decoding import BINARY_PROBE_BYTES, UTF_8, encoding_of, has_stray_nuls, is_binary
from nearfar.text.signatures import IMAGE_TYPES, signed_type, with_dimensions

MAX_LINE_CHARS = 10_000_000
"""The most characters that are read of one line."""

_BLOCK_CHARS = 1 << 18
_SAMPLE_BYTES = 1 << 20
_MAX_SAMPLES = 50
"""The megabytes of ASCII after which a file is taken to be UTF-8."""
_NPM_CONFIG = lazy_regex(r"\.(?:npmrc|yarnrc)[^/]*\Z", re.IGNORECASE)
_UTF_16_TEXT = lazy_regex(rb"\0?(?:[\t-~]\0){3}")
_SAFE_OPENING = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class FileText(NamedTuple):
    text: str
    encoding: str


class LineReader:
    """A forward-only reader of lines. A line ends at LF, as it does for ripgrep, and comes without its LF or CRLF."""

    def __init__(self, text: io.TextIOWrapper, size: int, redact: RedactedStream) -> None:
        self.size, self.encoding, self.redact = size, text.encoding, redact
        self.lines_read = 0
        self._text = text
        self._ahead = io.StringIO()

    def blocks(self) -> Iterator[str]:
        """Yield all the text with its line ends, in blocks of whole lines. Call this instead of the other methods."""
        while block := self._text.read(_BLOCK_CHARS):
            checkpoint()
            yield self.redact(block + self._text.readline(MAX_LINE_CHARS))

    def next_line(self) -> str | None:
        line = self._ahead.readline()
        if not line.endswith("\n"):
            rest = self._text.readline(MAX_LINE_CHARS + _BLOCK_CHARS - len(line))
            line += rest
            while rest and not rest.endswith("\n"):
                checkpoint()
                rest = self._text.readline(_BLOCK_CHARS)
        if not line:
            return None
        self.lines_read += 1
        return self.redact(line).removesuffix("\n").removesuffix("\r")[:MAX_LINE_CHARS]

    def skip_to(self, number: float) -> None:
        """Make line `number` the next, or reach the end of the file."""
        while self.lines_read < number - 1:
            checkpoint()
            block = self._ahead.read() or self._text.read(_BLOCK_CHARS)
            passed = int(min(block.count("\n"), number - 1 - self.lines_read))
            rest = block.split("\n", passed)[-1]
            self.redact.skip(block[: len(block) - len(rest)])
            self._ahead = io.StringIO(rest)
            self.lines_read += passed
            if self.lines_read < number - 1 and self.next_line() is None:
                return


def open_checked(file: Path | str) -> io.BufferedReader:
    """Open a path that was checked a moment ago. A link put there since is not followed, nor a pipe waited for."""
    return open(file, "rb", opener=lambda path, flags: os.open(path, flags | _SAFE_OPENING))


def read_start(file: Path | str, most_bytes: int = 1 << 20) -> bytes:
    """Read only a file's start, as one from a repository may be a link to one with no end. Empty on any error."""
    with suppress(OSError, ValueError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                return opened.read(most_bytes)
    return b""


def text_kind(path: str) -> TextKind:
    """Tell how a file is to be redacted. npm's also holds settings that an agent needs, so it is not denied."""
    if _NPM_CONFIG.search(path):
        return "npm"
    return "code" if (language := language_of(path)).grammar and not language.has_bare_values else "text"


def text_from(data: bytes, path: str, redact: Redactor) -> FileText:
    """Decode and redact a whole file. Its lines end with LF."""
    text = data.decode(encoding := encoding_of(data), "replace").replace("\r\n", "\n")
    return FileText(redact.stream(text_kind(path))(text), encoding)


def starts_as_text(file: Path | str) -> bool:
    return not is_binary(read_start(file, 4096))


@contextmanager
def open_lines(file: Path, shown: str, redact: Redactor) -> Iterator[LineReader]:
    """Open a file's redacted lines. Raises ToolError, naming it as `shown`, if it is binary or cannot be read."""
    with _open_text(file, shown) as raw, io.TextIOWrapper(raw, _encoding(raw), "replace", newline="\n") as text:
        yield LineReader(text, os.fstat(raw.fileno()).st_size, redact.stream(text_kind(file.name)))


def require_text(file: Path, shown: str) -> None:
    """Raise ToolError for a file that starts as a binary does, or that cannot be read."""
    with _open_text(file, shown):
        pass


@contextmanager
def _open_text(file: Path, shown: str) -> Iterator[io.BufferedReader]:
    try:
        with open_checked(file) as raw:
            start = raw.read(BINARY_PROBE_BYTES) if stat.S_ISREG(os.fstat(raw.fileno()).st_mode) else b"\0"
            if is_binary(start) and not has_stray_nuls(start):
                raise binary_file_error(file, shown)
            raw.seek(0)
            yield raw
    except OSError as error:
        raise ToolError(f"Cannot read {shown}: {error.strerror}.") from None


def _encoding(raw: io.BufferedReader) -> str:
    """Judge a file by its first megabyte that is not ASCII."""
    samples = (raw.read(_SAMPLE_BYTES) + raw.readline(_SAMPLE_BYTES) for _ in range(_MAX_SAMPLES))
    sample = next((each for each in samples if not each or not each.isascii()), b"")
    raw.seek(0)
    return encoding_of(sample) if sample else UTF_8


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


def is_document(file: Path) -> bool:
    """Whether `read` converts the file, unless asked for its source."""
    return format_named(file.name).opens_converted or read_start(file, 5) == b"%PDF-"


def is_image(file: Path) -> bool:
    return signed_type(read_start(file, 12)) in IMAGE_TYPES
