"""What the command does only for a person at a terminal: colour, progress and questions."""

import asyncio
import os
import re
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from nearfar.errors import NobodyToAsk
from nearfar.text.printable import one_line
from nearfar.tools.context import Progress

_PATH, _NUMBER, _MATCH, _FOLDER, _FAINT = "35", "32", "1;31", "1;34", "2"
_ERASE_LINE = "\r\x1b[K"


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def coloured(tool: str, text: str, arguments: Mapping[str, Any]) -> str:
    if tool == "search":
        return _coloured_hits(text, arguments)
    if tool == "ls":
        return re.sub(r"(?m)^.*/$", lambda found: _paint(_FOLDER, found[0]), text)
    if tool == "find_code":
        text = re.sub(r"(?m)^\S+:\d+-\d+", lambda found: _paint(_PATH, found[0]), text)
    if tool in ("read", "find_code"):
        return re.sub(r"(?m)^\d+(?=\t)", lambda found: _paint(_NUMBER, found[0]), text)
    return text


def _coloured_hits(text: str, arguments: Mapping[str, Any]) -> str:
    wanted = _highlighter(arguments)
    lines = []
    for line in text.split("\n"):
        if parts := re.fullmatch(r"(.+?)([:-])(\d+)\2 (.*)", line):
            path, mark, number, content = parts.groups()
            if mark == "-":
                content = _paint(_FAINT, content)
            elif wanted:
                content = wanted.sub(lambda found: found[0] and _paint(_MATCH, found[0]), content)
            line = f"{_paint(_PATH, path)}{mark}{_paint(_NUMBER, number)}{mark} {content}"
        lines.append(line)
    return "\n".join(lines)


def _highlighter(arguments: Mapping[str, Any]) -> re.Pattern[str] | None:
    """Python's regex syntax is nearly ripgrep's. A pattern that it rejects, or could be slow on, goes unhighlighted."""
    pattern = arguments["pattern"] if arguments["regex"] else re.escape(arguments["pattern"])
    if arguments["regex"] and (re.search(r"(?<!\\)\)[*+{]", pattern) or len(re.findall(r"[*+{]", pattern)) > 3):
        return None
    with suppress(re.error, OverflowError), warnings.catch_warnings(action="ignore"):
        return re.compile(pattern, 0 if arguments["case_sensitive"] else re.IGNORECASE)
    return None


def _paint(style: str, text: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"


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
