"""The `nearfar` command. Most of a short run is spent importing, so the entry point sees to that first."""

import gc
import sys

INTERRUPTED = 130

_OFFLINE_COMMANDS = ("search", "find", "read", "glob", "ls")


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        # What imports allocate lives until exit, so searching it for garbage, then or at exit, is wasted time.
        gc.disable()
        if argv and argv[0] in _OFFLINE_COMMANDS:
            _import_asyncio_without_tls()
        from nearfar.cli.commands import run

        gc.freeze()
        gc.enable()
        return run(argv)
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        gc.freeze()


def _import_asyncio_without_tls() -> None:
    """asyncio loads OpenSSL if it can, which takes a tenth of a small search's time, and works without it."""
    if "ssl" not in sys.modules:
        sys.modules["ssl"] = None  # type: ignore[assignment]
        try:
            import asyncio  # noqa: F401
        finally:
            del sys.modules["ssl"]
