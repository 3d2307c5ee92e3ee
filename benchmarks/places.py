"""Packages, history, revisions and clones through a real MCP client: calls, characters, and what a search costs.

It installs requests and Django with pip, and express with pnpm, into a scratch folder, so it needs `npx`.
"""

import argparse
import asyncio
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import serve
from repositories import Repo, git_backend

FAILING = 'import requests\n\nresponse = requests.Response()\nresponse._content = b"{oops"\nresponse.json()\n'


@asynccontextmanager
async def session(root, cache, *options, **variables):
    arguments = ["-m", "nearfar", "serve", "--root", str(root), *options]
    environment = os.environ | {"NEARFAR_CACHE_DIR": str(cache), "NEARFAR_CONFIG": os.devnull} | variables
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=environment)) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            return result.content[0].text

        yield call


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)


async def stack_trace(folder, cache):
    (folder / "app.py").write_text(FAILING)
    trace = run(folder, folder / ".venv/bin/python", folder / "app.py").stderr
    frames = {path: f"{path}:{line}" for path, line in re.findall(r'File "(.*)", line (\d+)', trace)}
    wanted = [frames[path] for path in frames if path.endswith(("app.py", "models.py", "decoder.py"))]
    async with session(folder, cache, "--allow", "read(pkg:*)") as call:
        replies = [await call("read", path=frame) for frame in wanted]
        together = await call("read", path=", ".join(wanted))
    assert all(text in reply for text in ("def json", "def raw_decode") for reply in ("".join(replies), together))
    print(f"A stack trace: {len(replies)} calls, {sum(map(len, replies)):,} characters; or 1 call, {len(together):,}")


async def express_default(folder, cache):
    async with session(folder, cache) as call:
        reply = await call("search", pattern="subdomain offset", path="pkg:express/lib")
        assert "'subdomain offset', 2" in reply
        print(f"A default in express: 1 call, {len(reply):,} characters")
        replies = [await call("search", pattern="exports.json", path="pkg:express")]
        replies.append(await call("search", pattern="100kb", path="pkg:body-parser/lib"))
        assert "bodyParser.json" in replies[0] and "100kb" in replies[1].splitlines()[0]
        print(f"A default in one of its dependencies: 2 calls, {sum(map(len, replies)):,} characters")


async def why_lines_changed(repository, cache, count=200):
    files = run(repository, "git", "ls-files", "*.py").stdout.split()
    texts = {path: (repository / path).read_text().split("\n") for path in files}
    lines = [f"{path}:{number}" for path in files for number, text in enumerate(texts[path], 1) if text.strip()]
    async with session(repository, cache) as call:
        sizes = sorted([len(await call("history", path=line)) for line in random.Random(1).sample(lines, count)])
    print(
        f"Why a line changed, for {count} random lines: 1 call, median {statistics.median(sizes):,.0f} characters, "
        f"at most {sizes[-1]:,}; {sum(size < 1_500 for size in sizes)} under 1,500"
    )


async def search_costs(folder, cache, package, index, rounds=40):
    """The same files as a folder, a package, a revision and a clone, searched in turn."""
    with tempfile.TemporaryDirectory() as scratch, serve({"*": git_backend(scratch)}) as site:
        (source,) = folder.glob(f".venv/lib/*/site-packages/{package}")
        shutil.copytree(source, copy := Path(scratch, "copy"), ignore=shutil.ignore_patterns("__pycache__"))
        Repo(copy).commit("All")
        options = ["--root", f"project={folder}", "--allow", site.rule]
        async with session(copy, cache, *options, NEARFAR_INDEX=str(index)) as call:
            paths = {"folder": ".", "package": f"pkg:{package}", "revision": "rev:main", "clone": site.url("/copy")}
            seconds = {name: [] for name in paths}
            for turn in range(-5, rounds):
                for name, path in paths.items():
                    started = time.perf_counter()
                    assert "cookie" in await call("search", pattern="def set_cookie", path=path)
                    seconds[name] += [time.perf_counter() - started] if turn >= 0 else []
                await asyncio.sleep(1 if turn < 0 else 0)  # For the indexes to be built.
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    shown = ", ".join(f"{name} {1000 * each:.1f} ms ({each / medians['folder']:.2f})" for name, each in medians.items())
    print(f"A search in {package}, index {'on' if index else 'off'}: {shown}")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repository", type=Path, default=Path(__file__).parents[1], help="Whose lines to ask about")
    repository = parser.parse_args().repository.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch, "project"), Path(scratch, "cache")
        folder.mkdir()
        (folder / "package.json").write_text("{}")
        run(folder, sys.executable, "-m", "venv", ".venv").check_returncode()
        run(folder, ".venv/bin/pip", "install", "requests", "django").check_returncode()
        run(folder, "npx", "-y", "pnpm@9", "add", "express@4").check_returncode()
        await stack_trace(folder, cache)
        await express_default(folder, cache)
        await why_lines_changed(repository, cache)
        for package, index in (("requests", True), ("django", False), ("django", True)):
            await search_costs(folder, cache, package, index)


if __name__ == "__main__":
    asyncio.run(main())
