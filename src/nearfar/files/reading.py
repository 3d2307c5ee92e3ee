"""Where a file's text enters: decoded, redacted, and line by line if the file may have any size."""

import io
import math
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.documents.formats import format_named
from nearfar.documents.logs.recognition import is_log
from nearfar.errors import ToolError
from nearfar.languages.registry import language_of
from nearfar.permissions.redaction import RedactedStream, Redactor, TextKind
from nearfar.runtime.threads import checkpoint
from nearfar.text import lazy_regex
from nearfar.text.decoding import BINARY_PROBE_BYTES, UTF_8, UTF_16, encoding_of, has_stray_nuls, is_binary
from nearfar.text.signatures import IMAGE_TYPES, signed_type, with_dimensions
from nearfar.text.terminal import ESCAPE, as_displayed, without_split_secrets

MAX_LINE_CHARS = 10_000_000
"""The most characters that are read of one line."""

CLASS_SUFFIX = ".class"
UNPACKED_SUFFIXES = (".gz", CLASS_SUFFIX)
"""The files that are opened as a text which their bytes only encode."""

_BLOCK_CHARS = 1 << 18
_SAMPLE_BYTES = 1 << 20
_LEAD_LINES = 1_000
"""The lines that are passed over before a jump's goal, since a private key may begin in them."""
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

    def __init__(self, raw: io.BufferedReader, size: int, redact: RedactedStream, *, is_log: bool) -> None:
        text = io.TextIOWrapper(raw, _encoding(raw), "replace", newline="\n")
        self.size, self.encoding, self.redact, self.is_log = size, text.encoding, redact, is_log
        self.lines_read = 0
        self.has_cleaned = False
        """Whether terminal codes or overwritten text were dropped, as they are from a log."""
        self.has_met_escape = False
        self._raw, self._text = raw, text
        self._ahead = io.StringIO()

    @property
    def is_unpacked(self) -> bool:
        """Whether the file is gzipped or compiled, so that its bytes are not its text."""
        return not isinstance(self._raw.raw, io.FileIO)

    @property
    def is_damaged(self) -> bool:
        """Whether the text ended early, as the rest of a gzipped file could not be unpacked."""
        return getattr(self._raw.raw, "is_damaged", False)

    def blocks(self) -> Iterator[str]:
        """Yield all the text with its line ends, in blocks of whole lines. Call this instead of the other methods."""
        return map(self.redact, self.unredacted_blocks())

    def unredacted_blocks(self) -> Iterator[str]:
        """Yield the blocks for a caller that skims them, and passes each through `redact` itself."""
        while block := self._text.read(_BLOCK_CHARS):
            checkpoint()
            yield self._displayed(block + self._text.readline(MAX_LINE_CHARS))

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
        return self.redact(self._displayed(line)).removesuffix("\n").removesuffix("\r")[:MAX_LINE_CHARS]

    def skip_to(self, number: float) -> None:
        """Make line `number` the next, or reach the end of the file."""
        while self.lines_read < number - 1:
            checkpoint()
            block = self._ahead.read() or self._text.read(_BLOCK_CHARS)
            passed = int(min(count := block.count("\n"), number - 1 - self.lines_read))
            rest = block.split("\n", passed)[-1] if passed < count else block[block.rfind("\n") + 1 :]
            self.redact.skip(block[: len(block) - len(rest)])
            self._ahead = io.StringIO(rest)
            self.lines_read += passed
            if self.lines_read < number - 1 and self.next_line() is None:
                return

    def skip_to_last(self, count: int) -> int:
        """Make the first of the last `count` lines the next, and return the number of lines. Call this first."""
        if self.encoding == UTF_16:
            self.skip_to(math.inf)
            total, self.lines_read = self.lines_read, 0
            self._text.seek(0)
        else:  # Counting bytes is several times as fast as decoding them.
            raw, total, offset, block = self._raw, 0, 0, b"\n"
            starts = deque([(0, 0)])  # Places to jump to: the number of lines before each, and its offset.
            while following := raw.read(_SAMPLE_BYTES):
                checkpoint()
                if (end := following.find(b"\n")) >= 0:
                    starts.append((total + 1, offset + end + 1))
                total, offset, block = total + following.count(b"\n"), offset + len(following), following
                while len(starts) > 1 and starts[1][0] < total - count - _LEAD_LINES:
                    starts.popleft()
            total += not block.endswith(b"\n")
            self.lines_read, offset = starts[0]
            raw.seek(offset)
        self.skip_to(total - count + 1)
        return total

    def _displayed(self, text: str) -> str:
        self.has_met_escape = self.has_met_escape or ESCAPE in text
        if not self.is_log:
            return without_split_secrets(text, self.redact.redactor)
        shown = as_displayed(text)
        self.has_cleaned |= len(shown) < len(text)
        return shown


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
def open_lines(file: Path, shown: str, redact: Redactor, *, raw: bool = False) -> Iterator[LineReader]:
    """Open a file's redacted lines. Raises ToolError, naming it as `shown`, if it is binary or cannot be read.

    Gzipped text is unpacked. A log is as a terminal would show it, unless `raw`.
    """
    with _open_text(file, shown) as (opened, start, size):
        stream = redact.stream(text_kind(file.name.removesuffix(".gz")))
        reader = LineReader(opened, size, stream, is_log=not raw and is_log(file.name, start))
        with opened:  # Closed while the reader lives, or Python would warn of its wrapper.
            yield reader


def is_log_file(file: Path) -> bool:
    with suppress(ToolError), _open_text(file, "") as (_, start, _):
        return is_log(file.name, start)
    return False


def is_longer_than(file: Path, size_bytes: int) -> bool:
    """Whether a file is text, of more than so many bytes once it is unpacked."""
    with suppress(ToolError), _open_text(file, "") as (opened, _, _):
        return len(opened.read(size_bytes + 1)) > size_bytes
    return False


def require_text(file: Path, shown: str) -> None:
    """Raise ToolError for a file that starts as a binary does, or that cannot be read."""
    with _open_text(file, shown):
        pass


@contextmanager
def _open_text(file: Path, shown: str) -> Iterator[tuple[io.BufferedReader, bytes, int]]:
    """Yield a text's bytes, their start, and the file's size."""
    try:
        with open_checked(file) as raw:
            status = os.fstat(raw.fileno())
            start = raw.read(BINARY_PROBE_BYTES) if stat.S_ISREG(status.st_mode) else b"\0"
            opened = raw
            if file.name.endswith(".gz") and signed_type(start) == "application/gzip":
                from nearfar.files.gunzipping import Gunzipped

                raw.seek(0)
                opened = io.BufferedReader(unpacked := Gunzipped(raw), _BLOCK_CHARS)
                start = opened.read(BINARY_PROBE_BYTES) or b"\0" * unpacked.is_damaged
            elif stat.S_ISREG(status.st_mode) and file.name.endswith(CLASS_SUFFIX):
                from nearfar.documents.classfile import MAX_CLASS_BYTES, class_text

                if declared := class_text(start + raw.read(MAX_CLASS_BYTES)):
                    opened = io.BufferedReader(io.BytesIO(start := declared.encode("utf-8", "replace")))
            if is_binary(start) and not has_stray_nuls(start) and not _is_log_with_holes(file.name, start):
                raise binary_file_error(file, shown)
            opened.seek(0)
            yield opened, start, status.st_size
    except OSError as error:
        raise ToolError(f"Cannot read {shown}: {error.strerror}.") from None


def _is_log_with_holes(name: str, start: bytes) -> bool:
    """Whether this is a log that is text but for runs of NULs."""
    text = start.replace(b"\0", b"")
    has_only_runs = not re.search(rb"[^\0]\0{1,7}[^\0]|[\x01-\x06\x0e-\x1a]", start)
    return b"\n" in text and has_only_runs and is_log(name, text)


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
    if media and may_convert and is_document(file) and media != "application/gzip":
        return ToolError(f"{what}. Use read for its text, with query to find words in it.")
    is_utf_16 = _UTF_16_TEXT.match(start)
    return ToolError(
        f"{what}, and only text is read or searched."
        + (" It looks like UTF-16 text without a byte order mark." if is_utf_16 else "")
    )


def is_document(file: Path) -> bool:
    """Whether `read` converts the file, unless asked for its source."""
    return format_named(file.name.removesuffix(".gz")).opens_converted or read_start(file, 5) == b"%PDF-"


def is_image(file: Path) -> bool:
    return signed_type(read_start(file, 12)) in IMAGE_TYPES
