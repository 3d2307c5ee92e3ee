"""The `nearfar search` command beside plain ripgrep: wall time, peak memory, and start-up.

python benchmarks/search.py TREE
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from nearfar.files.ripgrep import find_ripgrep

NEARFAR = str(Path(sys.executable).with_name("nearfar"))


def median_milliseconds(commands, folder, rounds):
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    seconds = [[] for _ in commands]
    for _ in range(rounds + 1):
        for command, samples in zip(commands, seconds, strict=True):
            start = time.perf_counter()
            status = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).returncode
            samples.append(time.perf_counter() - start)
            assert status in (0, 1), command
    return [1000 * statistics.median(samples[1:]) for samples in seconds]


def peak_megabytes(command, folder):
    """The most that the command and its children held together, sampled every 10 ms."""
    process, peak = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True), 0
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.01)
    return peak / 1e6, process.stdout.read().splitlines()[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--word", default="tcp_v4_rcv", help="a rare word")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores")

    commands = [[NEARFAR, "search", options.word], [find_ripgrep(), "-iF", options.word]]
    ours, theirs = median_milliseconds(commands, options.tree, rounds=15)
    print(f"rare word: nearfar {ours:.0f} ms, rg -iF {theirs:.0f} ms, ratio {ours / theirs:.2f}")

    start = time.perf_counter()
    peak, notice = peak_megabytes([NEARFAR, "search", "e"], options.tree)
    print(f"the letter e: {peak:.0f} MB at peak, {time.perf_counter() - start:.1f} s\n  {notice}")

    with tempfile.TemporaryDirectory() as tiny:
        Path(tiny, "a.py").write_text("def greet():\n    pass\n\ngreet()\n")
        commands = [[NEARFAR, "search", "greet"], [sys.executable, "-c", "import asyncio"]]
        ours, theirs = median_milliseconds(commands, tiny, rounds=40)
    print(f"tiny tree: nearfar {ours:.0f} ms, `import asyncio` {theirs:.0f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
