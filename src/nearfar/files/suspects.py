"""Picking the files whose text may differ from their bytes. ripgrep does that twenty times as fast as Python."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from nearfar.files.ripgrep import run_in_batches, run_ripgrep
from nearfar.permissions.redaction import Redactor

MIN_FILES_A_PROCESS = 50
_TERMINAL_CODE = r"\x1b|\r[^\n]|\x00"
# A byte that UTF-8 never has, a character that ends too soon, or the middle of one with no start.
_NOT_UTF_8 = (
    r"(?-u:[\xC0\xC1\xF5-\xFF]|(?:[\xC2-\xF4]|[\xE0-\xF4][\x80-\xBF]|[\xF0-\xF4][\x80-\xBF]{2})(?:[^\x80-\xBF]|$)"
    r"|(?:^|[\x00-\x7F]|[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2})[\x80-\xBF])"
)


async def suspects_among(root: Path, paths: Collection[str], redact: Redactor, *, encodings: bool) -> set[str]:
    """Return the files that may hold a secret or a terminal code, and with `encodings` those that are not UTF-8."""
    regexes = "\n".join([*redact.regexes(), _TERMINAL_CODE, *[_NOT_UTF_8] * encodings]).encode("utf-8", "replace")
    found = set[str]()

    async def search(batch: list[str]) -> None:
        output = bytearray()
        with tempfile.TemporaryFile() as patterns:  # Any user can read a process's arguments.
            patterns.write(regexes)
            patterns.seek(0)
            flags = ["--files-with-matches", "--null", "--text", "--no-ignore", "--threads=1", "--file=-"]
            ended = await run_ripgrep(root, [*flags, *batch], output.extend, stdin=patterns)
        found.update(path[2:] for path in os.fsdecode(bytes(output)).split("\0")[:-1])
        found.update(problem.path for problem in ended.problems)

    await run_in_batches(paths, 1 + len(paths) // MIN_FILES_A_PROCESS, search)
    return found
