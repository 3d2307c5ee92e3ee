"""What the command does only for a person at a terminal: colour, progress and questions."""

import asyncio
import os
import re
import stat
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from nearfar.errors import NobodyToAsk
from nearfar.replies import Highlight, StyledText, plain
from nearfar.text.printable import one_line
from nearfar.toolkit import Toolkit
from nearfar.tools.declaration import Progress, Tool

_COLOURS: dict[Highlight, str] = {"path": "35", "number": "32", "folder": "1;34", "context": "2", "hit": "1;31"}
# Text to pass over, between the untrusted marks or in quotes; a list of arguments, as in `narrow with path, glob`;
# or a word by itself, perhaps with `=value`.
_ADVICE = (
    r'(?s)\[Begin untrusted.*\[End untrusted|"[^"\n]*"'
    r"|\b(?P<verb>[Nn]arrow with|change|raise|leave out) (?P<names>[a-z]++(?:(?:,| or| and) [a-z]++)*+)(?![_=])"
    r"|(?<![^\s(])(?P<name>[a-z_]+)(?:=(?P<value>\w+))?(?![^\s,;:.)]|\.\w)"
)
_ERASE_LINE = "\r\x1b[K"


def has_piped_input() -> bool:
    """Whether text is waiting on standard input. An empty pipe is just how many agents run every command."""
    with suppress(OSError):
        status = os.fstat(0)
        if stat.S_ISFIFO(status.st_mode) and sys.platform == "linux":
            import fcntl
            import termios

            return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
        if sys.platform == "win32" and stat.S_ISFIFO(status.st_mode):
            import _winapi
            import msvcrt

            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0])
        return status.st_size > 0
    return False


def command_toolkit(tool: Tool, arguments: Mapping[str, Any]) -> type[Toolkit]:
    """A toolkit whose replies give their advice as flags and, on a terminal, are coloured."""
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    wanted = _highlighter(arguments) if has_colour and tool.name == "search" and arguments["pattern"] else None

    def colour(piece: str, highlight: Highlight) -> str:
        if highlight != "hit":
            return _paint(highlight, piece)
        return wanted.sub(lambda match: _paint("hit", match[0]), piece) if wanted else piece

    class CommandToolkit(Toolkit):
        def _render(self, text: StyledText, make_safe: Callable[[str], str]) -> str:
            text = [(_as_flags(piece, tool) if kind == "notice" else piece, kind) for piece, kind in text]
            whole = super()._render(text, make_safe)
            pieces = [(make_safe(piece), kind) for piece, kind in text] if has_colour else []
            # They differ if the reply was cut, or if a secret spans two pieces. Then it goes without colour.
            return "".join(colour(*piece) for piece in pieces) if has_colour and plain(pieces) == whole else whole

    return CommandToolkit


def _as_flags(notice: str, tool: Tool) -> str:
    """`include_ignored=true` as `--include-ignored`, and `offset=50` as `--offset 50`. Quoted text is left alone."""
    if not notice:
        return notice
    names = {each.name for each in tool.parameters if each.name not in tool.positional} | {"include_ignored"}

    def as_typed(word: re.Match[str]) -> str:
        return f"--{word[0]}" if word[0] in names else word[0].upper() if word[0] in tool.positional else word[0]

    def as_flag(found: re.Match[str]) -> str:
        if found["verb"]:
            return f"{found['verb']} {re.sub('[a-z]+', as_typed, found['names'])}"
        name, value = found["name"], found["value"]
        if name not in names or not (value or "_" in name):
            return found[0]
        return f"--{name.replace('_', '-')}" + ("" if value in (None, "true") else f" {value}")

    return re.sub(_ADVICE, as_flag, notice)


def _highlighter(arguments: Mapping[str, Any]) -> re.Pattern[str] | None:
    """Python's regex syntax is nearly ripgrep's. A pattern that it rejects, or could be slow on, goes unhighlighted."""
    texts = [given] if isinstance(given := arguments["pattern"], str) else given
    pattern = "|".join(texts if arguments["regex"] else map(re.escape, texts))
    if arguments["regex"] and (re.search(r"(?<!\\)\)[*+{]", pattern) or len(re.findall(r"[*+{]", pattern)) > 3):
        return None
    with suppress(re.error, OverflowError), warnings.catch_warnings(action="ignore"):
        return re.compile(pattern, 0 if arguments["case_sensitive"] else re.IGNORECASE)
    return None


def _paint(highlight: Highlight, text: str) -> str:
    return f"\x1b[{_COLOURS[highlight]}m{text}\x1b[0m" if highlight in _COLOURS and text else text


@contextmanager
def progress_line() -> Iterator[Progress | None]:
    """A line on standard error that each report overwrites, and that is gone afterwards."""
    is_showing = False

    def report(done: float, total: float | None, message: str) -> None:
        nonlocal is_showing
        is_showing = True
        share = f" ({done / total:.0%})" if total else ""
        print(f"{_ERASE_LINE}{one_line(message)[:70]}{share}", end="", file=sys.stderr, flush=True)

    try:
        yield report if sys.stderr.isatty() else None
    finally:
        if is_showing:
            erase_progress()


def erase_progress() -> None:
    """Before a line that is to stay."""
    if sys.stderr.isatty():
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


async def confirm(question: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise NobodyToAsk
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    loop, answers = asyncio.get_running_loop(), asyncio.Queue[bytes]()
    # A daemon thread, so that Ctrl-C ends the program while the line is still being read.
    threading.Thread(
        target=lambda: loop.call_soon_threadsafe(answers.put_nowait, os.read(0, 1024)), daemon=True
    ).start()
    return (await answers.get()).strip().lower() in (b"y", b"yes")
