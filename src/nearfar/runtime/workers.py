"""The pool of worker processes, for parsers that untrusted input could crash, hang or make grow without end."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TypeVar, cast

from nearfar.errors import WorkerFailed
from nearfar.runtime.limits import Slots
from nearfar.runtime.processes import UnsuitableLoop, process_group, spawn
from nearfar.runtime.threads import in_thread
from nearfar.runtime.worker_main import MAX_WORKER_BYTES, SIZE_BYTES

MAX_WORKERS = 8
MAX_IDLE_WORKERS = 2
MAX_LARGE_JOBS = 3
MAX_SMALL_JOBS = 2
LARGE_JOB_BYTES = 1_000_000
HUGE_JOB_BYTES = 8_000_000
"""The input size above which jobs run one at a time, as each can take several hundred megabytes."""
HUGE_JOB_SECONDS = 15
SMALL_JOB_SECONDS = 1
"""The time after which a small job stops counting as one, so that those behind it get another worker."""
MAX_REUSE_BYTES = 4_000_000
"""The most that a worker may exchange in one job and be reused. Past it, the worker is ended to free its memory."""

_PIECE_BYTES = 1 << 20
_PARENT_GRACE_SECONDS = 5
_START = "import sys; sys.path += sys.argv[3:]; from nearfar.runtime.worker_main import serve; serve(*sys.argv[1:3])"

Value = TypeVar("Value")


class Workers:
    """A pool of processes that start on first use. Cancelling a job kills its process."""

    def __init__(self, job_seconds: float, *, limits_memory: bool = True) -> None:
        """Make a pool whose workers end themselves if a job runs past `job_seconds`, in case the parent was killed."""
        self._job_seconds = job_seconds + _PARENT_GRACE_SECONDS
        self._max_bytes = MAX_WORKER_BYTES if limits_memory else 0
        self._all_slots = asyncio.Semaphore(MAX_WORKERS)
        self._large_slots = asyncio.Semaphore(MAX_LARGE_JOBS)
        self._huge_slots = Slots(1, HUGE_JOB_SECONDS)
        self._small_slots = Slots(MAX_SMALL_JOBS, SMALL_JOB_SECONDS)
        self._processes: set[Process] = set()
        self._idle: list[Process] = []
        self._is_warm = self._is_closed = False

    async def warm_up(self, module: str) -> None:
        """Start the first worker ahead of its job, so that it imports `module` while the caller waits for input."""
        if not self._is_warm:
            with suppress(WorkerFailed, UnsuitableLoop):  # The job will say so.
                self._idle.append(await self._start(module))

    async def run(self, function: Callable[..., Value], *arguments: object, input_bytes: int = 0) -> Value:
        """Call a module-level function in a worker, and return or raise what it does.

        Large jobs queue apart from small ones, by `input_bytes`.
        """
        lane = self._large_slots if input_bytes > LARGE_JOB_BYTES else self._small_slots.take()
        async with self._huge_slots.take() if input_bytes > HUGE_JOB_BYTES else nullcontext(), lane, self._all_slots:
            process = await self._take()
            try:
                job = (function, arguments, self._job_seconds)
                sent = await _send(process, await _unless_small(input_bytes, pickle.dumps, job))
                answer = await _receive(process)
                if len(self._idle) < MAX_IDLE_WORKERS and sent + len(answer) <= MAX_REUSE_BYTES:
                    self._idle.append(process)
            except (asyncio.IncompleteReadError, ConnectionError):
                raise WorkerFailed("its process crashed or ran out of memory") from None
            finally:
                if process not in self._idle:
                    await self._end(process)
        value, error = await _unless_small(len(answer), pickle.loads, answer)
        if error:
            raise error
        return cast(Value, value)

    async def aclose(self) -> None:
        self._idle, self._is_closed = [], True
        await asyncio.gather(*map(self._end, list(self._processes)))

    async def _take(self) -> Process:
        while self._idle:
            if (process := self._idle.pop()).returncode is None:
                return process
            await self._end(process)
        return await self._start(preload="")

    async def _start(self, preload: str) -> Process:
        self._is_warm = True
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        starting = asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", _START, preload, str(self._max_bytes), *_import_path()),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            process_group=process_group(),
            # Each of numpy's threads would reserve memory that counts against the limit.
            env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        )
        try:
            self._processes.add(process := await spawn(starting, self._end))
        except OSError as error:
            raise WorkerFailed(f"its process could not be started ({error.strerror})") from None
        if self._is_closed:
            await self._end(process)
            raise WorkerFailed("the toolkit was closed")
        return process

    async def _end(self, process: Process) -> None:
        self._processes.discard(process)
        with suppress(ProcessLookupError):
            process.kill()
        assert process.stdin and process.stdout
        process.stdin.close()
        # Waiting alone would never end while a half-read answer keeps the pipe paused.
        with suppress(RuntimeError):  # At close, the job's own task may be reading it.
            await process.stdout.read()
        await process.wait()


def _import_path() -> list[str]:
    """Return the import path for a worker, less the working folder, which may be a stranger's repository."""
    with suppress(OSError):  # The working folder may have been deleted.
        here = os.path.realpath(os.curdir)
        folders = [each for each in map(os.fspath, sys.path) if os.path.isabs(each) and os.path.realpath(each) != here]
        return [*folders, str(Path(__file__).parents[2])]
    return list(filter(os.path.isabs, map(os.fspath, sys.path)))


async def _unless_small(size_bytes: int, function: Callable[..., Value], argument: object) -> Value:
    """Call the function in a thread, unless handing it over would take longer than the work."""
    return await in_thread(function, argument) if size_bytes > LARGE_JOB_BYTES // 10 else function(argument)


async def _send(process: Process, job: bytes) -> int:
    assert process.stdin
    process.stdin.write(len(job).to_bytes(SIZE_BYTES))
    # In pieces, since the pipe's buffer would hold a second copy of the whole.
    for start in range(0, len(job), _PIECE_BYTES):
        process.stdin.write(job[start : start + _PIECE_BYTES])
        await process.stdin.drain()
    return len(job)


async def _receive(process: Process) -> bytes:
    assert process.stdout
    return await process.stdout.readexactly(int.from_bytes(await process.stdout.readexactly(SIZE_BYTES)))
