"""Short ways to make one call, through the library or the real command."""

import subprocess
import sys

from nearfar import Settings, Toolkit


async def call(root, tool, *, rules=None, settings=None, **arguments):
    async with Toolkit(root, settings=Settings(**settings or {}), **rules or {}) as toolkit:
        return await toolkit.call(tool, arguments)


def run_command(*arguments, cwd=None, **options):
    command = [sys.executable, "-m", "nearfar", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, **options)


def places(result):
    """The hits of a search, as `path:line`."""
    assert result.ok, result.text
    return [f"{match['path']}:{match['line']}" for match in result.data["matches"]]


class Answering:
    """An `approve` function that gives one answer and remembers what it was asked."""

    def __init__(self, answer):
        self.answer = answer
        self.requests = []

    async def __call__(self, request):
        self.requests.append(request)
        return self.answer
