"""The main loop of a worker process. It imports little, so that a worker starts quickly."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from nearfar.errors import NearfarError, WorkerFailed

MAX_WORKER_BYTES = 1_000_000_000
"""The most memory that a worker may allocate. Only Linux enforces it."""
SIZE_BYTES = 8
"""The length of the size header that comes before each pickled job and answer."""


def serve(preload: str, max_bytes: str) -> None:
    """Answer jobs until the parent closes the pipe.

    `preload` names a module that the first job will need. A `max_bytes` of 0 is no limit.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    gc.set_threshold(100_000)  # Jobs build many objects that all stay alive, so frequent collections find nothing.
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if limit := int(max_bytes):
            with suppress(ValueError):  # A lower limit is already in force.
                resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    with open(os.dup(sys.stdout.fileno()), "wb") as answers:
        # Whatever a library prints must not land among the answers.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        if preload:
            import_module(preload)
        while size := int.from_bytes(sys.stdin.buffer.read(SIZE_BYTES)):
            answer = pickle.dumps(_outcome(*pickle.loads(sys.stdin.buffer.read(size))))
            answers.write(len(answer).to_bytes(SIZE_BYTES))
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
        return None, WorkerFailed(f"it raised {type(error).__name__}")  # The message could quote the untrusted input.
    finally:
        faulthandler.cancel_dump_traceback_later()
