"""Collecting matches that may span lines. Only ripgrep's JSON output tells where one ends and the next begins."""

import json
import os
from base64 import b64decode
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from nearfar.code.search.hits import LONG_LINE, MAX_WHOLE_LINE_BYTES, Collector
from nearfar.errors import ToolError
from nearfar.files.ripgrep import Diagnostics, run_ripgrep
from nearfar.runtime.processes import MAX_MESSAGE_BYTES

MAX_EVENT_BYTES = 30_000_000
"""The size limit of one JSON event, which holds a run of adjoining matches."""


class MultilineCollector(Collector):
    """A collector that lists each match under its first line. As in grep, matches starting on one line are one hit."""

    async def run(self, arguments: Sequence[str], max_log_bytes: int = MAX_MESSAGE_BYTES) -> Diagnostics:
        first_lines: dict[int, bytes] = {}
        end_lines: dict[int, int] = {}

        def take(path: str, event: dict[str, Any]) -> None:
            nonlocal first_lines, end_lines
            if event["type"] == "match":
                _note_matches(event["data"], first_lines, end_lines)
            elif event["type"] == "end":
                is_binary = event["data"]["binary_offset"] is not None
                self.met_binary |= is_binary
                if first_lines and not is_binary:
                    lines = b"".join(b"%d:%s\n" % each for each in first_lines.items())
                    self.add(path, len(first_lines), lines, end_lines)
                first_lines, end_lines = {}, {}

        return await run_with_json(self.folder, arguments, take, max_log_bytes)


async def run_with_json(
    folder: Path,
    arguments: Sequence[str],
    take: Callable[[str, dict[str, Any]], None],
    max_log_bytes: int = MAX_MESSAGE_BYTES,
) -> Diagnostics:
    """Run ripgrep, and hand `take` each event about a file, with that file's path."""
    unfinished = bytearray()

    def consume(data: bytes) -> None:
        *events, rest = data.split(b"\n")
        if events:
            events[0] = bytes(unfinished) + events[0]
            unfinished.clear()
        unfinished.extend(rest)
        if len(unfinished) > MAX_EVENT_BYTES:
            raise ToolError("The pattern matches too much of one file at once. Make it stricter.")
        for event in map(json.loads, events):
            if "path" in event["data"]:
                take(os.fsdecode(bytes_of(event["data"]["path"])[2:]), event)

    return await run_ripgrep(folder, ["--json", "--no-mmap", *arguments], consume, max_log_bytes)


def _note_matches(event: dict[str, Any], first_lines: dict[int, bytes], end_lines: dict[int, int]) -> None:
    text, number, position = bytes_of(event["lines"]), event["line_number"], 0
    for match in event["submatches"] or [{"start": 0, "end": 0}]:
        start, end = match["start"], match["end"]
        number, position = number + text.count(b"\n", position, start), start
        if number not in first_lines:
            line_start = text.rfind(b"\n", 0, start) + 1
            line = text[line_start : line_start + MAX_WHOLE_LINE_BYTES + 1].partition(b"\n")[0]
            first_lines[number] = line if len(line) <= MAX_WHOLE_LINE_BYTES else LONG_LINE
        # A match that ends with a line break ends on the line that this closes.
        if further := text.count(b"\n", start, max(start, end - 1)):
            end_lines[number] = number + further


def bytes_of(value: dict[str, str]) -> bytes:
    return value["text"].encode() if "text" in value else b64decode(value["bytes"])
