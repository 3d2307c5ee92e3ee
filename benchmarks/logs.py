"""Time and memory for a very large log, through the command.

    python benchmarks/logs.py [--megabytes 1000]

The log is made up: coloured lines with times and ids, routine errors among them, and one failure a third of the way in.
For how often an outline shows the failure in real logs, see `training/logs.py`.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FAILURE = "FAILED tests/test_pay.py::test_refund - AssertionError: assert 3 == 4"
CALLS = {
    "The last 50 lines": (["read", "{}", "--offset", "-50"], "exit code 1"),
    "`outline`": (["read", "{}", "--outline"], FAILURE),
    "`query`": (["read", "{}", "--query", "why did the refund request fail"], FAILURE),
    "`search`": (["search", "FAILED tests/test_pay", "{}"], FAILURE),
}


def write_log(file, megabytes):
    chance = random.Random(0)

    def line():
        level = "\x1b[31mERROR\x1b[0m upstream refused" if chance.random() < 0.02 else "\x1b[32mINFO\x1b[0m served"
        stamp = f"2026-01-05T10:{chance.randrange(60):02}:{chance.randrange(60):02}.{chance.randrange(10**6):06}Z"
        return f"{stamp} {level} request {chance.getrandbits(96):x} for /api/items/{chance.randrange(10**5)}\n"

    parts = ["".join(line() for _ in range(10_000)) for _ in range(50)]
    with file.open("w") as log:
        for share, ending in (1 / 3, FAILURE.replace(" ", "\x1b[0m ", 1)), (1, "Process completed with exit code 1."):
            while log.tell() < share * megabytes * 1e6:
                log.write(chance.choice(parts))
            log.write(f"{ending}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=1000)
    with tempfile.TemporaryDirectory() as folder:
        if not os.fork():  # A child starts with its parent's peak of memory, so the parent stays small.
            write_log(Path(folder, "ci.log"), parser.parse_args().megabytes)
            os._exit(0)
        os.wait()
        subprocess.run(["gzip", "-1", "--keep", "ci.log"], cwd=folder, check=True)
        for name in ("ci.log", "ci.log.gz"):
            for label, (arguments, wanted) in CALLS.items():
                command, started = (
                    [sys.executable, "-m", "nearfar", *(each.format(name) for each in arguments)],
                    time.time(),
                )
                with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
                    remark = "" if wanted in process.stdout.read() else " WRONG"
                    peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1000
                print(f"| {name} | {label} | {time.time() - started:.1f} s | {peak:.0f} MB |{remark}")


if __name__ == "__main__":
    main()
