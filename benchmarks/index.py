"""A whole `Toolkit.call` with the index beside ripgrep, each query asked once. Nothing in TREE is written.

python benchmarks/index.py TREE
"""

import argparse
import asyncio
import random
import re
import resource
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil

from nearfar import Settings, Toolkit
from nearfar.files.ripgrep import find_ripgrep

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from random_trees import IndexLog

SAMPLED_FILES = 1_000
BUILD_SHARES = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
"""How far into a build each of the queries timed during one is asked."""


def draw_queries(tree, count):
    """Identifiers from a seeded sample of the tree's own files, so that none is picked to suit the index."""
    chance, spread = random.Random(0), Counter()
    listed = subprocess.run([find_ripgrep(), "--files", "-tc", "-tpy"], cwd=tree, capture_output=True, text=True)
    for path in chance.sample(sorted(listed.stdout.splitlines()), SAMPLED_FILES):
        spread.update(set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", (tree / path).read_text(errors="replace"))))
    rare = chance.sample(sorted(word for word, files in spread.items() if files == 1 and len(word) >= 8), 4 * count)
    common = [word for word, files in sorted(spread.items()) if 0.03 <= files / SAMPLED_FILES <= 0.12]
    return {
        "rare word": [(word, False) for word in rare[:count]],
        "no hit": [(word[::-1] + "q", False) for word in rare[count : 2 * count]],
        "regex with a literal part": [
            (rf"\b{word[: word.rindex('_')]}_\w+\(", True) for word in rare[2 * count : 3 * count]
        ],
        "common word (3-12% of files)": [(word, False) for word in chance.sample(common, min(count, len(common)))],
        "no literal (scans)": [(rf"\b[q-z]{{{length}}}\b", True) for length in (9, 10, 11)],
        "while building": [(word, False) for word in rare[3 * count : 3 * count + len(BUILD_SHARES)]],
    }


def ripgrep_seconds(tree, pattern, regex):
    start = time.perf_counter()
    subprocess.run([find_ripgrep(), "-i" if regex else "-iF", "-e", pattern, "."], cwd=tree, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


async def call_seconds(toolkit, pattern, regex):
    start = time.perf_counter()
    result = await toolkit.call("search", {"pattern": pattern, "regex": regex})
    assert result.ok, result.text
    return time.perf_counter() - start


def report(case, ours, theirs):
    ratios = sorted(rg / call for call, rg in zip(ours, theirs, strict=True))
    print(
        f"{case:30} nearfar {1000 * statistics.median(ours):6.1f} ms, rg {1000 * statistics.median(theirs):6.1f} ms, "
        f"speed-up {statistics.median(ratios):.2f} (from {ratios[0]:.2f} to {ratios[-1]:.2f}, {len(ratios)} queries)"
    )


async def main(tree, count):
    queries = draw_queries(tree, count)
    early = queries.pop("while building")
    with IndexLog() as log:
        cpu, start = sum(psutil.Process().cpu_times()[:4]), time.perf_counter()
        async with Toolkit(tree, settings=Settings(index=True)) as toolkit:
            while not any("ready" in message or "scan" in message for message in log.messages):
                await asyncio.sleep(0.05)
            cpu, build_seconds = sum(psutil.Process().cpu_times()[:4]) - cpu, time.perf_counter() - start
            print(f"{log.messages[-1]} {cpu:.1f} CPU-seconds, {build_seconds:.1f} s")
            for case, asked in queries.items():
                times = [(await call_seconds(toolkit, *each), ripgrep_seconds(tree, *each)) for each in asked]
                report(case, *zip(*times, strict=True))
            serving, peak = psutil.Process().memory_info().rss, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"memory: {serving / 1e6:.0f} MB when serving, {peak * 1024 / 1e6:.0f} MB at peak")
    ours, theirs = [], []
    for share, query in zip(BUILD_SHARES, early, strict=True):
        # ripgrep goes first: it would otherwise compete with the build, and look slower than it is.
        theirs.append(ripgrep_seconds(tree, *query))
        async with Toolkit(tree, settings=Settings(index=True)) as toolkit:
            await asyncio.sleep(share * build_seconds)
            ours.append(await call_seconds(toolkit, *query))
    report("while building", ours, theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--queries", type=int, default=15, help="of each kind")
    options = parser.parse_args()
    asyncio.run(main(options.tree.resolve(), options.queries))
