"""The `nearfar` command."""

import atexit
import gc
import os
import sys

INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    try:
        from nearfar.cli.commands import run

        return run(sys.argv[1:] if argv is None else list(argv))
    except KeyboardInterrupt:
        return INTERRUPTED


def program() -> int:
    """The entry point of a process of our own, whose garbage collection and exit are ours to tune.

    Most of a short run is spent importing. What imports allocate lives until exit, so searching it for garbage, or
    freeing it object by object at exit, is wasted time.
    """
    gc.set_threshold(50_000)
    try:
        status = main()
    finally:
        gc.freeze()
    # Registered last, this runs first, once Python has waited for its threads.
    atexit.register(_exit_at_once, status)
    return status


def _exit_at_once(status: int) -> None:
    atexit.unregister(_exit_at_once)
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
