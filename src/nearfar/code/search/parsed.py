"""Running a parser over the files of a search, in workers, for as long as there is time."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from nearfar.errors import WorkerFailed
from nearfar.files.reading import open_checked, text_from
from nearfar.files.stamps import Stamp
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.tasks import each_of
from nearfar.runtime.workers import LARGE_JOB_BYTES, Workers

MAX_PARSED_FILE_BYTES = 8_000_000
BATCH_BYTES = LARGE_JOB_BYTES // 2
BATCHES_AT_ONCE = 2

Value = TypeVar("Value")


async def parse_each(
    workers: Workers,
    root: Path,
    stamps: dict[str, Stamp],
    redact: Redactor,
    deadline: float,
    job: Callable[..., Value],
    *arguments: object,
) -> dict[str, Value]:
    """Call `job(path, text, *arguments)` for each file. One that is too large, or late, or fails has no entry."""
    results: dict[str, Value] = {}

    async def run(batch: list[str]) -> None:
        with suppress(WorkerFailed):
            if (seconds := deadline - time.monotonic()) > 0:
                size_bytes = sum(stamps[path].size for path in batch)
                results.update(
                    await workers.run(
                        _run_batch, str(root), batch, redact, seconds, job, arguments, input_bytes=size_bytes
                    )
                )

    await each_of(_batches(stamps), run, BATCHES_AT_ONCE)
    return results


def _batches(stamps: dict[str, Stamp]) -> Iterator[list[str]]:
    batch, size_bytes = list[str](), 0
    for path, stamp in stamps.items():
        if batch and size_bytes + stamp.size > BATCH_BYTES:
            yield batch
            batch, size_bytes = [], 0
        if stamp.size <= MAX_PARSED_FILE_BYTES:
            batch.append(path)
            size_bytes += stamp.size
    yield from filter(None, [batch])


def _run_batch(
    root: str,
    paths: Sequence[str],
    redact: Redactor,
    seconds: float,
    job: Callable[..., Value],
    arguments: tuple[Any, ...],
) -> dict[str, Value]:
    deadline, results = time.monotonic() + seconds, {}
    for path in paths:
        if time.monotonic() > deadline:
            break
        with suppress(OSError), open_checked(os.path.join(root, path)) as opened:
            results[path] = job(path, text_from(opened.read(MAX_PARSED_FILE_BYTES), path, redact).text, *arguments)
    return results
