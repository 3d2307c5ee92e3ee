"""50 MCP clients make 5,000 mixed calls to one `nearfar serve --http`. Every reply is checked, and memory is watched.

The root is Python's standard library. Pages come from Debian's python3.11-doc, and search results from a stand-in
for SearXNG, both on loopback.
"""

import asyncio
import json
import os
import random
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx2
import psutil
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp_session import parse_options, serving_folder

TOKEN = secrets.token_urlsafe()
CLIENTS = 50
CALLS_EACH = 100
SAMPLE_EVERY_CALLS = 500
MAX_GROWTH = 0.10
"""Of the server's memory over the second half of the run, by when its caches have filled."""

MODULES = {
    "argparse": "ArgumentParser",
    "csv": "DictReader",
    "difflib": "SequenceMatcher",
    "fractions": "Fraction",
    "queue": "LifoQueue",
    "shutil": "copytree",
    "smtplib": "SMTPException",
    "tempfile": "NamedTemporaryFile",
    "textwrap": "TextWrapper",
    "threading": "BoundedSemaphore",
}


def next_call(chance, allowed_origin, asked_origin, fetch_outcome):
    """A label, a tool, its arguments, and text that the reply must hold."""
    module, name = chance.choice(list(MODULES.items()))
    file, page, first_line = f"{module}.py", f"/library/{module}.html", chance.randrange(1, 200)
    calls = [
        (30, "search", "search", {"pattern": name}, file),
        (25, "read", "read", {"path": file, "offset": first_line, "limit": 80}, f"{first_line}\t"),
        (5, "read a symbol", "read", {"path": file, "symbol": name}, name),
        (8, "glob", "glob", {"pattern": f"{module}*.py"}, file),
        (7, "ls", "ls", {"path": "json"}, "decoder.py"),
        (5, "find_code", "find_code", {"query": f"{module} {name}"}, name),
        (10, "fetch, allowed", "web_fetch", {"url": allowed_origin + page, "query": name}, name),
        (8, "fetch, asked", "web_fetch", {"url": asked_origin + page, "max_length": 2000}, fetch_outcome),
        (2, "web_search", "web_search", {"query": f"python {name}"}, "example.com/result"),
    ]
    return chance.choices(calls, [call[0] for call in calls])[0][1:]


class Run:
    def __init__(self, url, server, origins):
        self.url, self.server, self.origins = url, server, origins
        self.seconds, self.errors, self.megabytes = defaultdict(list), [], []

    async def client(self, number):
        """Clients differ in revision and in what their user answers, so an approval that leaked would show."""
        mode, action, outcome = [
            ("auto", "accept", "Source code"),
            ("auto", "decline", "Error: Fetch cancelled"),
            ("legacy", None, "there is nobody to ask"),
        ][number % 3]

        async def user(*_):
            return types.ElicitResult(action=action)

        chance = random.Random(number)
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as http,
            Client(
                streamable_http_client(self.url, http_client=http),
                mode=mode,
                elicitation_callback=user if action else None,
            ) as client,
        ):
            for _ in range(CALLS_EACH):
                label, tool, arguments, expected = next_call(chance, *self.origins, outcome)
                began = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                self.record(label, time.perf_counter() - began)
                is_refusal = label == "fetch, asked" and action != "accept"
                if result.is_error != is_refusal or expected not in result.content[0].text:
                    self.errors.append(f"{tool} {arguments}: {result.content[0].text[:200]!r}")

    def record(self, label, seconds):
        self.seconds[label].append(seconds)
        if sum(map(len, self.seconds.values())) % SAMPLE_EVERY_CALLS == 0:
            self.megabytes.append(self.server.memory_info().rss / 1e6)

    async def measure(self):
        began, calls = time.perf_counter(), CLIENTS * CALLS_EACH
        await asyncio.gather(*map(self.client, range(CLIENTS)))
        elapsed, cpu = time.perf_counter() - began, self.server.cpu_times()
        for label, seconds in sorted(self.seconds.items()):
            median, most = statistics.median(seconds), max(seconds)
            print(f"{label:15}{len(seconds):5} calls, median {median:.2f} s, most {most:.2f} s")
        print(f"{calls:,} calls in {elapsed:.0f} s ({calls / elapsed:.0f} a second), {len(self.errors)} errors")
        print(f"CPU seconds: server {cpu.user + cpu.system:.0f}, ripgrep {cpu.children_user + cpu.children_system:.0f}")
        print(f"Server MB, every {SAMPLE_EVERY_CALLS} calls: {' '.join(f'{each:.0f}' for each in self.megabytes)}")
        growth = self.megabytes[-1] / self.megabytes[len(self.megabytes) // 2 - 1] - 1
        print(f"Growth over the second half: {growth:+.1%}", *self.errors[:10], sep="\n")
        return not self.errors and growth <= MAX_GROWTH


def main():
    options = parse_options(__doc__)
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving_folder(options.docs) as (allowed_origin, _),
        serving_folder(options.docs) as (asked_origin, _),
        serving_folder(scratch) as (search_origin, _),
    ):
        results = [{"title": "A result", "url": "https://example.com/result", "content": "Its text."}]
        Path(scratch, "search.json").write_text(json.dumps({"results": results}))
        variables = {
            "NEARFAR_CONFIG": os.devnull,
            "NEARFAR_SERVER_TOKEN": TOKEN,
            "NEARFAR_CACHE_DIR": f"{scratch}/cache",
            "NEARFAR_SEARCH_BACKENDS": "searxng",
            "NEARFAR_SEARXNG_URL": f"{search_origin}/search.json",
        }
        command = [sys.executable, "-m", "nearfar", "serve", "--http", "--port", "0", "--root", options.root]
        command += ["--allow", f"web_fetch({allowed_origin.removeprefix('http://')})"]
        with psutil.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE, text=True) as server:
            try:
                run = Run(server.stderr.readline().split()[-1], server, (allowed_origin, asked_origin))
                passed = asyncio.run(run.measure())
            finally:
                server.terminate()
                print(server.stderr.read(), end="", file=sys.stderr)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
