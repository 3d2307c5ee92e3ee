"""Load and fault runs for web_fetch and web_search: time and peak memory, at the usual size and at ten times it.

    python benchmarks/fetch_faults.py [NAME ...]

Each run is a new process with an empty cache, against a loopback server in this one. Memory is the peak resident size
of that process and its workers together. A run whose replies are not the expected ones fails the benchmark.
"""

import asyncio
import gzip
import itertools
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from nearfar import Settings, Toolkit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import Reply, json_reply, serve

SHORT_TIMEOUT = 3
LINE = b"A line of plain words that goes on for a little while.\n"
SECTION = "<h2>Part {0}</h2><p>Some <b>words</b> and a <a href='/{0}'>link</a>. " + "More of the same text. " * 18


def routes(site):
    member = gzip.compress(LINE * (10_000_000 // len(LINE)))
    accepted, lock = [0.0], threading.Lock()

    def count(request):
        return int(request.query["n"])

    def one_a_second(_request):
        limits = {"X-RateLimit-Limit": "1, 2000"}
        with lock:
            if time.monotonic() - accepted[-1] < 1:
                return json_reply({"error": {"code": "RATE_LIMITED"}}, 429, limits)
            accepted.append(time.monotonic())
        return json_reply({"web": {"results": [{"title": "Hit", "url": "https://example.com/"}]}}, headers=limits)

    return {
        "/small": "<h1>A page</h1><p>With a few words.</p>",
        "/slow": lambda _: site.closing.wait(5) or "<p>At last.</p>",
        "/drip": lambda _: Reply(iter(lambda: site.closing.wait(1) or b".", None), "text/plain"),
        "/endless": lambda _: Reply(itertools.repeat(LINE * 1000), "text/plain"),
        "/bomb": lambda r: Reply(
            itertools.repeat(member, count(r)), "text/plain", headers={"Content-Encoding": "gzip"}
        ),
        "/page": lambda r: "".join(map(SECTION.format, range(count(r)))),
        "/table": lambda r: "<table>" + "".join(f"<tr><td>{n}<td>name<td>value" for n in range(count(r))),
        "/nested": lambda r: "<div>" * count(r) + "The innermost words.",
        "/brave": one_a_second,
        "/duckduckgo": "<a class=result__a href='https://example.com/'>Hit</a>",
    }


class Run:
    """One run, in its own process."""

    def __init__(self, origin, folder):
        self.origin, self.folder = origin, folder

    def toolkit(self, **settings):
        rules = ["web_fetch", f"web_fetch({self.origin.removeprefix('http://')})"]
        return Toolkit(self.folder, allow=rules, settings=Settings(cache_dir=self.folder / ".cache", **settings))

    async def fetch(self, urls, expected, **settings):
        """The seconds until all of `urls`, fetched at once, have a reply that holds `expected`."""
        async with self.toolkit(**settings) as toolkit:
            await toolkit.call("web_fetch", {"url": f"{self.origin}/small"})
            started = time.perf_counter()
            results = await asyncio.gather(*(toolkit.call("web_fetch", {"url": url}) for url in urls))
            seconds = time.perf_counter() - started
        for result in results:
            assert expected in result.text, result.text[:500]
        return seconds

    def urls(self, path, count):
        return [f"{self.origin}{path}?copy={number}" for number in range(count)]


async def drip(run, scale):
    seconds = await run.fetch(run.urls("/drip", 20 * scale), "Error: Timeout fetching", timeout=SHORT_TIMEOUT)
    return f"{20 * scale} dripping bodies, timeout {SHORT_TIMEOUT} s", seconds


async def dns(run, scale):
    socket.getaddrinfo = lambda *_, **__: threading.Event().wait()
    urls = [f"http://host{number}.test/" for number in range(20 * scale)]
    seconds = await run.fetch(urls, "Error: Timeout fetching", timeout=SHORT_TIMEOUT)
    return f"{len(urls)} stalled look-ups, timeout {SHORT_TIMEOUT} s", seconds


async def endless(run, scale):
    return f"Endless body, {scale} at once", await run.fetch(run.urls("/endless", scale), "max_download_bytes")


async def bomb(run, scale):
    seconds = await run.fetch([f"{run.origin}/bomb?n={100 * scale}"], "max_download_bytes")
    return f"gzip that unpacks to {scale} GB", seconds


async def page(run, scale):
    seconds = await run.fetch(
        [f"{run.origin}/page?n={10_000 * scale}"], "Part 1", max_download_bytes=20_000_000 * scale, timeout=30 * scale
    )
    return f"{5 * scale} MB page", seconds


async def table(run, scale):
    return f"{20_000 * scale:,} table rows", await run.fetch([f"{run.origin}/table?n={20_000 * scale}"], "| name |")


async def nested(run, scale):
    return f"{20_000 * scale:,} nested elements", await run.fetch(
        [f"{run.origin}/nested?n={20_000 * scale}"], "innermost"
    )


async def parallel(run, scale):
    return f"{200 * scale:,} fetches at once", await run.fetch(run.urls("/small", 200 * scale), "With a few words")


async def slow(run, scale):
    seconds = await run.fetch(run.urls("/slow", 20 * scale), "At last")
    return f"{20 * scale} fetches at once, 5 s for each reply", seconds


async def search(run, scale):
    (run.folder / "notes.txt").write_text("needle")
    async with run.toolkit() as toolkit:
        calls = [asyncio.create_task(toolkit.call("web_fetch", {"url": url})) for url in run.urls("/drip", 20 * scale)]
        await asyncio.sleep(1)
        seconds = await median_seconds(toolkit, "search", {"pattern": "needle"})
        assert all(call.cancel() for call in calls)
        await asyncio.wait(calls)
    return f"`search` with {20 * scale} fetches in flight", seconds


async def cached(run, scale):
    async with run.toolkit() as toolkit:
        seconds = await median_seconds(toolkit, "web_fetch", {"url": f"{run.origin}/page?n={1_500 * scale}"})
    return f"Repeated fetch of a {0.75 * scale:g} MB page", seconds


async def paced(run, scale):
    endpoints = {"brave_url": f"{run.origin}/brave", "duckduckgo_url": f"{run.origin}/duckduckgo"}
    async with run.toolkit(brave_api_key="a-test-key", **endpoints) as toolkit:
        started = time.perf_counter()
        results = await asyncio.gather(*(toolkit.call("web_search", {"query": f"q{n}"}) for n in range(20 * scale)))
        seconds = time.perf_counter() - started
    assert all(result.found for result in results)
    by_brave = sum(result.data["backend"] == "brave" for result in results)
    return f"{len(results)} searches at once, one-a-second plan ({by_brave} by Brave)", seconds


RUNS = {
    run.__name__: run for run in (drip, dns, endless, bomb, page, table, nested, parallel, slow, search, cached, paced)
}


async def median_seconds(toolkit, tool, arguments):
    times = []
    for _ in range(21):
        started = time.perf_counter()
        assert (await toolkit.call(tool, arguments)).found
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def resident_bytes(process):
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


def measure(name, scale):
    with serve() as site, tempfile.TemporaryDirectory() as folder:
        site.routes = routes(site)
        command = [sys.executable, __file__, "--run", name, str(scale), site.origin, folder]
        child, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
        while child.poll() is None:
            peak = max(peak, resident_bytes(child))
            time.sleep(0.02)
        if child.returncode:
            sys.exit(f"{name} failed at {scale} times the usual size.")
        label, seconds = json.load(child.stdout)
        shown = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"
        print(f"| {label} | {shown} | {peak / 1e6:.0f} MB | {site.connections} |", flush=True)


def main(arguments):
    if arguments[:1] == ["--run"]:
        name, scale, origin, folder = arguments[1:]
        print(json.dumps(asyncio.run(RUNS[name](Run(origin, Path(folder)), int(scale)))))
    elif set(arguments) - set(RUNS):
        sys.exit(f"{__doc__}\nThe names are: {', '.join(RUNS)}.")
    else:
        print("| Run | Time | Peak memory | Connections |\n|---|--:|--:|--:|")
        for name, scale in itertools.product(arguments or RUNS, (1, 10)):
            measure(name, scale)


if __name__ == "__main__":
    main(sys.argv[1:])
