"""The catalog on three nodes with replicas: filling it, a rare word beside ripgrep, a killed node, and a small sync.

    python benchmarks/catalog.py OPENSEARCH FOLDER

OPENSEARCH is the conda environment of scripts/opensearch_nodes.py. The packages in catalog_packages.txt are installed
into FOLDER, each as a repository of its text files of up to 1 MB, and are kept there for the next run.
"""

import argparse
import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters

from nearfar.files.ripgrep import find_ripgrep
from nearfar.places.catalog.records import Record

PROJECT = Path(__file__).parents[1]
sys.path += [str(PROJECT / "tests"), str(PROJECT / "scripts")]
from opensearch_nodes import cluster  # noqa: E402
from repositories import Repo  # noqa: E402

WORDS, WARM_UP_WORDS = 60, 400


def checkouts(folder):
    """The size of each."""
    sizes = {}
    for name in (Path(__file__).parent / "catalog_packages.txt").read_text().split():
        if not ((own := folder / name) / ".git").exists():
            options = ["-q", "--no-deps", "--no-compile", "--only-binary=:all:", "--upgrade", f"--target={own}"]
            subprocess.run([sys.executable, "-m", "pip", "install", *options, name], check=True)
            for file in files_of(own):
                if file.stat().st_size > 1 << 20 or b"\0" in file.read_bytes():
                    file.unlink()
            Repo(own).commit("Start")
        sizes[own] = sum(file.stat().st_size for file in files_of(own))
    return sizes


def files_of(checkout):
    return sorted(file for file in checkout.rglob("*") if ".git" not in file.parts and file.is_file())


def ripgrep(word, folders):
    """The seconds that it takes, and the number of lines."""
    start = time.perf_counter()
    command = [find_ripgrep(), "-iFn", "--no-ignore", "--hidden", "--glob=!.git", word, *folders]
    lines = subprocess.run(command, capture_output=True).stdout.count(b"\n")
    return time.perf_counter() - start, lines


def names_in(folders):
    """The functions that they define with names of 10 characters or more, in a random order."""
    files = (file for folder in folders for file in files_of(folder) if file.suffix == ".py")
    names = sorted({name for file in files for name in re.findall(r"def ([a-z]\w{9,40})\(", file.read_text("latin-1"))})
    return random.Random(1).sample(names, len(names))


class Catalog:
    def __init__(self, nodes, scratch):
        self.nodes, self.scratch = nodes, scratch
        urls = ",".join(node.url for node in nodes)
        self.environment = os.environ | {
            "NEARFAR_CATALOG_URL": urls,
            "NEARFAR_CONFIG": os.devnull,
            "NEARFAR_CACHE_DIR": str(scratch / "cache"),
        }

    def command(self, *arguments):
        """Its seconds, and its use of resources."""
        start, command = time.perf_counter(), [sys.executable, "-m", "nearfar", *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=self.scratch, env=self.environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return time.perf_counter() - start, usage

    def add(self, sizes):
        (listed := self.scratch / "list.txt").write_text("\n".join(map(str, sizes)))
        engine, (seconds, usage) = self.cpu_seconds(), self.command("catalog", "add", "--from", listed)
        megabytes, engine = sum(sizes.values()) / 1e6, self.cpu_seconds() - engine
        print(
            f"Added {len(sizes)} repositories, {megabytes:.0f} MB, in {seconds:.0f} s: {megabytes / seconds:.2f} MB/s. "
            f"CPU: client {usage.ru_utime + usage.ru_stime:.0f} s, nodes {engine:.0f} s. "
            f"Client's peak memory: {usage.ru_maxrss / 1e3:.0f} MB"
        )
        self.nodes[0].ask("POST", "/nearfar-files/_flush")
        while self.nodes[0].ask("GET", "/nearfar-files/_stats")["_all"]["total"]["merges"]["current"]:
            time.sleep(1)

    def cpu_seconds(self):
        nodes = self.nodes[0].ask("GET", "/_nodes/stats/process")["nodes"].values()
        return sum(node["process"]["cpu"]["total_in_millis"] for node in nodes) / 1e3

    @asynccontextmanager
    async def session(self):
        arguments = ["-m", "nearfar", "serve", "--root", str(self.scratch)]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=self.environment)
        ) as client:

            async def search(word):
                """The seconds, the number of hits or None for an error, and the reply."""
                start = time.perf_counter()
                result = await client.call_tool("search", {"pattern": word, "path": "catalog:", "output": "lines"})
                seconds, text = time.perf_counter() - start, result.content[0].text
                total = re.search(r"Hits 1-\d+ of (\d+)", text)
                hits = int(total[1]) if total else len(re.findall(r"(?m)^catalog:.*?:\d+: ", text))
                return seconds, None if result.is_error else hits, text

            yield search


async def rare_words(catalog, words, warm_up, folders, label):
    """Each word is new to the server, so nothing of it is cached there. The warm-up is for the engine's compiler."""
    async with catalog.session() as search:
        for word in warm_up:
            await search(word)
        ours, theirs = [], []
        for word in words:
            (seconds, hits, text), (peer_seconds, lines) = await search(word), ripgrep(word, folders)
            assert hits == lines, (word, lines, text)
            ours.append(seconds)
            theirs.append(peer_seconds)
    command = statistics.median(catalog.command("search", word, "catalog:")[0] for word in words[:9])
    ours, slowest, theirs = statistics.median(ours), max(ours), statistics.median(theirs)
    print(
        f"A rare word, {label}: {ours * 1e3:.0f} ms over MCP (slowest {slowest * 1e3:.0f}), rg {theirs * 1e3:.0f} ms, "
        f"{theirs / ours:.1f} times; as a command {command * 1e3:.0f} ms"
    )


def small_sync(catalog, checkout):
    repo, seconds = Repo(checkout), []
    start, files = repo.git("rev-parse", "HEAD"), [file for file in files_of(checkout) if file.suffix == ".py"]
    for number in range(5):
        changed = random.Random(number).sample(files, 10)
        repo.commit("Change", {file: file.read_bytes() + b"# Changed.\n" for file in changed})
        seconds.append(catalog.command("catalog", "sync", checkout.name)[0])
    repo.git("reset", "--hard", start)
    catalog.command("catalog", "sync", checkout.name)
    print(
        f"A sync of ten files among {len(files_of(checkout)):,} in {checkout.name}: "
        f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    )


async def killed_nodes(catalog, expected):
    """First the node that the client asks; and once its shards have been copied again, a second."""
    async with catalog.session() as search:
        for number, node in enumerate(catalog.nodes[:2], 1):
            counts, slowest, end = (
                dict.fromkeys(("right", "said incomplete", "error", "WRONG"), 0),
                0,
                time.monotonic() + 30,
            )

            async def ask(seed, counts=counts, end=end):
                nonlocal slowest
                chance = random.Random(seed)
                while time.monotonic() < end:
                    seconds, hits, text = await search(word := chance.choice(list(expected)))
                    kind = "error" if hits is None else "said incomplete" if "Incomplete: " in text else None
                    counts[kind or ("right" if hits == expected[word] else "WRONG")] += 1
                    slowest = max(slowest, seconds)

            asyncio.get_running_loop().call_later(5, node.process.kill)
            await asyncio.gather(*map(ask, range(4)))
            print(f"With {number} of 3 nodes killed during four streams of queries: {counts}, slowest {slowest:.1f} s")
            if number == 1:
                catalog.nodes[1].wait_for_green(2)


def add_records(catalog, count):
    """Repositories with no files, for what the list of them costs a reader."""
    lines = []
    for number in range(count):
        record = Record(
            f"empty{number}", f"https://git.example.com/team/empty{number}", "0" * 40, time.time(), stamp=number
        )
        source = {key: value for key, value in record._asdict().items() if key != "position"} | {
            "retired": [],
            "format": 1,
        }
        lines += [json.dumps({"index": {"_id": record.name}}), json.dumps(source)]
    url, body = f"{catalog.nodes[0].url}/nearfar-repositories/_bulk?refresh=true", "\n".join([*lines, ""]).encode()
    request = urllib.request.Request(url, body, {"Content-Type": "application/x-ndjson"})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


async def main(opensearch, folder):
    sizes = checkouts(folder.resolve())
    total, tenth = sum(sizes.values()), {}
    for checkout in random.Random(1).sample(list(sizes), len(sizes)):
        tenth |= {checkout: sizes[checkout]} if sum(tenth.values()) + sizes[checkout] <= total / 10 else {}
    names, expected = names_in(tenth), {}
    while len(expected) < WORDS:
        lines = ripgrep(word := names.pop(), sizes)[1]
        expected |= {word: lines} if lines <= 20 else {}
    words, warm_up = list(expected), names[:WARM_UP_WORDS]
    with cluster(opensearch, 3, "1g") as nodes, tempfile.TemporaryDirectory() as scratch:
        catalog = Catalog(nodes, Path(scratch))
        catalog.add(tenth)
        await rare_words(catalog, words, warm_up, tenth, "a tenth")
        catalog.add({checkout: size for checkout, size in sizes.items() if checkout not in tenth})
        await rare_words(catalog, words, warm_up, sizes, "all")
        stats = nodes[0].ask("GET", "/nearfar-files/_stats")["_all"]
        primaries, copies = (stats[key]["store"]["size_in_bytes"] / 1e6 for key in ("primaries", "total"))
        print(
            f"{len(sizes)} repositories, {stats['primaries']['docs']['count']:,} files, {total / 1e6:.0f} MB: "
            f"the index has {primaries:.0f} MB, and {copies:.0f} MB with its replicas"
        )
        for checkout in (folder.resolve() / "django", max(sizes, key=lambda each: len(files_of(each)))):
            small_sync(catalog, checkout)
        add_records(catalog, 10_000)
        await rare_words(catalog, words, warm_up[:50], sizes, "with 10,000 more repositories that have no files")
        await killed_nodes(catalog, expected)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("opensearch", type=Path)
    parser.add_argument("folder", type=Path)
    asyncio.run(main(**vars(parser.parse_args())))
