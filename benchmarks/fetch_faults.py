"""Load and fault runs: time, peak memory and the event loop's longest stall, at a usual size and at ten times it.

    python benchmarks/fetch_faults.py [NAME ...]

The run `scans` needs a large tree, such as Linux's source, named by the variable LARGE_TREE.

Each run is a new process with an empty cache, against a loopback server in this one. Memory is the peak resident size
of that process and its workers together. A run whose replies are not the expected ones fails the benchmark.
"""

import asyncio
import gzip
import itertools
import json
import os
import random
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
from odd_pages import odd_page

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
        "/markup": Reply(gzip.compress(b"<p>word</p>" * 2_000_000), headers={"Content-Encoding": "gzip"}),
        "/page": lambda r: "".join(map(SECTION.format, range(count(r)))),
        "/table": lambda r: "<table>" + "".join(f"<tr><td>{n}<td>name<td>value" for n in range(count(r))),
        "/nested": lambda r: "<div>" * count(r) + "The innermost words.",
        "/classes": lambda r: f"<div class='{'ab ' * 4 * count(r)}'>" + "<pre>x</pre>" * count(r),
        "/unclosed": lambda r: f"<p><a href='/{'x' * 20 * count(r)}'>" + "<p>word " * count(r),
        "/dense": lambda r: "".join(f"<p>Short block number {n}.</p>" for n in range(count(r))),
        "/deep": lambda r: "<span>" * count(r) + "<pre><code>word</pre>" * count(r),
        "/shape": lambda r: odd_page(int(r.query["seed"]), count(r)),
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

    async def call(self, tool, arguments, expected):
        started = time.perf_counter()
        async with self.toolkit(index=True) as toolkit:
            result = await toolkit.call(tool, arguments)
            assert expected in result.text, result.text[:500]
            return time.perf_counter() - started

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


async def classes(run, scale):
    seconds = await run.fetch([f"{run.origin}/classes?n={4_000 * scale}"], "```")
    return f"{16_000 * scale:,} classes around {4_000 * scale:,} code blocks", seconds


async def unclosed(run, scale):
    seconds = await run.fetch([f"{run.origin}/unclosed?n={20_000 * scale}"], "word")
    return f"An unclosed link of {400 * scale:,} kB, then {20_000 * scale:,} paragraphs", seconds


async def deep(run, scale):
    seconds = await run.fetch([f"{run.origin}/deep?n={5_000 * scale}"], "word")
    return f"{5_000 * scale:,} code blocks inside as many open elements", seconds


async def shapes(run, scale):
    """The pages of the growth test, whose counts cannot see into the parser or a regular expression."""
    slowest = 0
    async with run.toolkit() as toolkit:
        await toolkit.call("web_fetch", {"url": f"{run.origin}/small"})
        for seed in range(100):
            url = f"{run.origin}/shape?seed={seed}&n={1_000 * scale}"
            slowest = max(slowest, await median_seconds(toolkit, "web_fetch", {"url": url}, repeats=1))
    return f"The slowest of 100 odd shapes, each part {1_000 * scale:,} times", slowest


async def dense(run, scale):
    seconds = await run.fetch([f"{run.origin}/dense?n={15_000 * scale}"], "block number 1")
    return f"{15_000 * scale:,} short blocks ({scale / 2:g} MB)", seconds


async def bombs(run, scale, path="/bomb?n=3", kind="text"):
    async with run.toolkit() as toolkit:
        urls, started = [f"{run.origin}{path}&copy={n}" for n in range(10 * scale)], time.perf_counter()
        results = await asyncio.gather(*(toolkit.call("web_fetch", {"url": url}) for url in urls))
        seconds = time.perf_counter() - started
    assert all(result.ok or "Not downloaded" in result.text or "Timeout" in result.text for result in results)
    return f"{len(urls)} gzips of over 20 MB of {kind} at once ({sum(each.ok for each in results)} read)", seconds


async def markup(run, scale):
    return await bombs(run, scale, "/markup?", "HTML")


async def ignore(run, scale):
    (folder := run.folder.joinpath(*["deep"] * (scale - 1))).mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").symlink_to("/dev/zero")
    (folder / "notes.txt").write_text("needle")
    where = "at the root" if scale == 1 else "in a subfolder"
    return f".gitignore linked to /dev/zero, {where}", await run.call("search", {"pattern": "needle"}, "notes.txt:1")


async def glob(run, scale):
    for number in range(2_000):
        (run.folder / f"{'ab' * 50}{number}").touch()
    if scale == 1:
        pattern = "{a,b}" * 7 + "*a" * 6 + "*z"
        return "A glob just within the limits, on 2,000 names", await run.call("glob", {"pattern": pattern}, "No files")
    pattern = "{a,b}" * 8 + "*a" * 4900
    return "A glob of 1.2 million wildcards", await run.call("glob", {"pattern": pattern}, "Invalid glob")


async def hint(run, scale):
    chance = random.Random(0)
    for _ in range(2_000 * scale):
        (run.folder / "".join(chance.choices("abcdef", k=240))).touch()
    seconds = await run.call("read", {"path": "".join(chance.choices("abcdef", k=240))}, "No file or folder")
    return f"A mistyped path among {2_000 * scale:,} long names", seconds


async def scans(run, scale):
    """The deadline is seven times one scan, so eight that shared the cores would all miss it."""
    tree, count, arguments = os.environ["LARGE_TREE"], 8 if scale == 1 else 16, {"pattern": "a rare phrase"}
    async with Toolkit(tree) as toolkit:
        timeout = 7 * await median_seconds(toolkit, "search", arguments, repeats=5)
    async with Toolkit(tree, settings=Settings(timeout=timeout)) as toolkit:
        calls = asyncio.gather(*(toolkit.call("search", arguments) for _ in range(count)))
        started = time.perf_counter()
        assert "No file or folder" in (await toolkit.call("read", {"path": "kernel/frok.c"})).text
        seconds, finished = time.perf_counter() - started, sum(result.ok for result in await calls)
    return f"A mistyped path during {count} scans with time for 7 ({finished} finish)", seconds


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
        # From its very top, a loopback page would be revalidated each time.
        arguments = {"url": f"{run.origin}/page?n={1_500 * scale}", "start_index": 1}
        seconds = await median_seconds(toolkit, "web_fetch", arguments)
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
    run.__name__: run
    for run in (
        *(drip, dns, endless, bomb, bombs, markup, page, table, nested, classes, unclosed, deep, shapes),
        *(dense, parallel, slow, search, cached, paced, ignore, glob, hint, scans),
    )
}


async def median_seconds(toolkit, tool, arguments, repeats=21):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        assert (await toolkit.call(tool, arguments)).ok
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def with_longest_stall(work):
    """The run's outcome, and how long a ping would have waited at worst once it had started."""
    task, longest = asyncio.create_task(work), 0
    await asyncio.sleep(0)
    while not task.done():
        started = time.perf_counter()
        await asyncio.wait([task], timeout=0.01)
        longest = max(longest, time.perf_counter() - started - 0.01)
    return *task.result(), longest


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
        label, seconds, stall = json.load(child.stdout)
        shown = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"
        print(f"| {label} | {shown} | {peak / 1e6:.0f} MB | {stall * 1000:.0f} ms | {site.connections} |", flush=True)


def main(arguments):
    if arguments[:1] == ["--run"]:
        name, scale, origin, folder = arguments[1:]
        print(json.dumps(asyncio.run(with_longest_stall(RUNS[name](Run(origin, Path(folder)), int(scale))))))
    elif set(arguments) - set(RUNS):
        sys.exit(f"{__doc__}\nThe names are: {', '.join(RUNS)}.")
    else:
        print("| Run | Time | Peak memory | Longest stall | Connections |\n|---|--:|--:|--:|--:|")
        for name, scale in itertools.product(
            arguments or [name for name in RUNS if name != "scans" or "LARGE_TREE" in os.environ], (1, 10)
        ):
            measure(name, scale)


if __name__ == "__main__":
    main(sys.argv[1:])
