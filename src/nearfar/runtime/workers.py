"""A small pool of subprocesses, for work that may crash, hang or hold the interpreter for long."""

import asyncio
import faulthandler
import gc
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from nearfar.errors import NearfarError

MAX_WORKERS = 4
MAX_WORKER_BYTES = 1_000_000_000
"""What a worker may allocate. Only Linux enforces it."""
MAX_REUSE_BYTES = 4_000_000
"""A worker that has exchanged more than this in one job is ended, so that its memory goes back to the system."""

_SIZE_BYTES = 8
_PIECE_BYTES = 1 << 20
_PARENT_GRACE_SECONDS = 5
_START = "import sys; sys.path += sys.argv[1:]; from nearfar.runtime.workers import serve; serve()"

Value = TypeVar("Value")


class WorkerFailed(NearfarError):
    """The worker crashed or ran out of memory. The pool still works."""


class Workers:
    """Processes start on first use. A job that is cancelled takes its process with it."""

    def __init__(self, job_seconds: float) -> None:
        """Past `job_seconds` a worker ends itself, in case its parent was killed and cannot."""
        self._job_seconds = job_seconds + _PARENT_GRACE_SECONDS
        self._slots = asyncio.Semaphore(MAX_WORKERS)
        self._processes: set[Process] = set()
        self._idle: Process | None = None
        self._closed = False

    async def run(self, function: Callable[..., Value], *arguments: object) -> Value:
        """Call a module-level function in a worker, and return or raise what it does."""
        async with self._slots:
            process = await self._take()
            try:
                if self._closed:
                    raise WorkerFailed("the toolkit was closed")
                sent = await _send(process, (function, arguments, self._job_seconds))
                answer = await _receive(process)
                if self._idle is None and sent + len(answer) <= MAX_REUSE_BYTES:
                    self._idle = process
            except (asyncio.IncompleteReadError, ConnectionError):
                raise WorkerFailed("its process crashed or ran out of memory") from None
            finally:
                if process is not self._idle:
                    await self._end(process)
        value, error = await asyncio.to_thread(pickle.loads, answer)
        if error:
            raise error
        return cast(Value, value)

    async def aclose(self) -> None:
        self._idle, self._closed = None, True
        await asyncio.gather(*map(self._end, list(self._processes)))

    async def _take(self) -> Process:
        process, self._idle = self._idle, None
        if process and process.returncode is None:
            return process
        self._processes.discard(process)
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", _START, *_import_path()),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            # Each of numpy's threads would reserve memory that counts against the limit.
            env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._processes.add(process)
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
    """Where the host finds its modules, less the working folder, which may be a stranger's repository."""
    here = os.path.realpath(os.curdir)
    folders = [folder for folder in map(os.fspath, sys.path) if os.path.isabs(folder)]
    own = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    return [*(folder for folder in folders if os.path.realpath(folder) != here), own]


async def _send(process: Process, job: object) -> int:
    """Returns how many bytes that took."""
    assert process.stdin
    pickled = memoryview(await asyncio.to_thread(pickle.dumps, job))
    process.stdin.write(len(pickled).to_bytes(_SIZE_BYTES))
    # In pieces, since the pipe's buffer would hold a second copy of the whole.
    for start in range(0, len(pickled), _PIECE_BYTES):
        process.stdin.write(pickled[start : start + _PIECE_BYTES])
        await process.stdin.drain()
    return len(pickled)


async def _receive(process: Process) -> bytes:
    assert process.stdout
    return await process.stdout.readexactly(int.from_bytes(await process.stdout.readexactly(_SIZE_BYTES)))


def serve() -> None:
    """The worker's side: answer jobs until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    gc.set_threshold(100_000)  # Jobs build many objects that all stay alive, so frequent collections find nothing.
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_WORKER_BYTES, MAX_WORKER_BYTES))
    with open(os.dup(sys.stdout.fileno()), "wb") as answers:
        # Whatever a library prints must not land among the answers.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        while size := int.from_bytes(sys.stdin.buffer.read(_SIZE_BYTES)):
            answer = pickle.dumps(_outcome(*pickle.loads(sys.stdin.buffer.read(size))))
            answers.write(len(answer).to_bytes(_SIZE_BYTES))
            answers.write(answer)
            answers.flush()


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> tuple[Any, Exception | None]:
    # This timer runs outside the interpreter, so it also ends a hang in native code.
    faulthandler.dump_traceback_later(min(seconds, 86_400), exit=True)
    try:
        return function(*arguments), None
    except MemoryError:
        return None, WorkerFailed(f"it needs more than {MAX_WORKER_BYTES // 10**6:,} MB of memory")
    except NearfarError as error:
        return None, error
    except Exception as error:
        return None, WorkerFailed(f"{type(error).__name__}: {error}")
    finally:
        faulthandler.cancel_dump_traceback_later()
