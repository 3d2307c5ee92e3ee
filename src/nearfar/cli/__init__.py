"""The `nearfar` command."""

import gc
import sys

INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    try:
        from nearfar.cli.commands import run

        return run(sys.argv[1:] if argv is None else list(argv))
    except KeyboardInterrupt:
        return INTERRUPTED


def program() -> int:
    """The entry point of a process of our own, in which the garbage collector is ours to tune.

    Most of a short run is spent importing. What imports allocate lives until exit, so searching it for garbage, then or
    at exit, is wasted time.
    """
    gc.set_threshold(50_000)
    try:
        return main()
    finally:
        gc.freeze()
