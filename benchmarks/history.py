"""How right and how fast `history` is, with Python's `ast` and git itself as the truth.

history.py outline REPOSITORY...    the definitions that real commits changed, against `ast`
history.py blame REPOSITORY...      each line's commit, against `git blame`
history.py releases REPOSITORY...   each commit's release, against `git tag --contains`, and what it costs
history.py speed REPOSITORY...      the outline of commits that changed about twenty files of code
"""

import argparse
import ast
import asyncio
import random
import re
import statistics
import subprocess
import tempfile
import time
import warnings
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from nearfar import Settings, Toolkit
from nearfar.git.releases import Releases
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.languages.registry import language_of

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True).stdout.decode(errors="replace")


def definitions_in(text):
    """Map each function and class outside functions to its syntax. A class's is without its methods and classes."""
    found = defaultdict(list)

    class Taker(ast.NodeTransformer):
        owner = ""

        def visit(self, node):
            if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                return self.generic_visit(node)
            outer, name = self.owner, self.owner + node.name
            if isinstance(node, ast.ClassDef):
                self.owner = f"{name}."
                self.generic_visit(node)
                self.owner = outer
            found[name].append(ast.dump(node))
            return None

    with warnings.catch_warnings(action="ignore"):
        Taker().visit(ast.parse(text))
    return found


def true_changes(folder, commit):
    """Return what `ast` says changed, and the names that it knows of."""
    changes, known = set(), set()
    for line in git(folder, "diff", "--name-status", "-M", f"{commit}^", commit, "--", "*.py").splitlines():
        _, *paths = line.split("\t")
        if file_kind(paths[-1]) is FileKind.GENERATED:
            continue
        old, new = (
            definitions_in(git(folder, "show", each)) for each in (f"{commit}^:{paths[0]}", f"{commit}:{paths[-1]}")
        )
        known |= {(paths[-1], name) for name in old | new}
        changes |= {
            (paths[-1], name, "added" if name not in old else "changed" if name in new else "removed")
            for name in old | new
            if old.get(name) != new.get(name)
        }
    return changes, known


def reported_changes(data):
    """A move is a removal and an addition. Several changes of one name are a change."""
    kinds = defaultdict(set)
    for each in data["changes"]:
        if each["change"] == "moved":
            kinds[each["old_path"], each["old_name"]].add("removed")
        kinds[each["path"], each["name"]].add("added" if each["change"] == "moved" else each["change"])
    return {(*key, own.pop() if len(own) == 1 else "changed") for key, own in kinds.items()}


async def outline(folder, options):
    commits = git(folder, "rev-list", "--no-merges", "--min-parents=1", "-2000", "HEAD", "--", "*.py").split()
    true = listed = agreed = 0
    async with Toolkit(folder) as toolkit:
        for commit in random.Random(options.seed).sample(commits, min(options.count, len(commits))):
            try:
                truth, known = true_changes(folder, commit)
            except SyntaxError:
                continue
            result = await toolkit.call("history", {"revision": commit, "outline": True})
            ours = {each for each in reported_changes(result.data) if each[:2] in known}
            true, listed, agreed = true + len(truth), listed + len(ours), agreed + len(truth & ours)
            if options.verbose and truth != ours:
                print(commit[:10], "missed", sorted(truth - ours)[:3], "extra", sorted(ours - truth)[:3])
    print(f"| {folder.name} | {true:,} | {agreed / true:.1%} | {agreed / listed:.1%} |")


async def blame(folder, options):
    files = [each for each in git(folder, "ls-files").splitlines() if language_of(each).is_parsed]
    ignoring = ["--ignore-revs-file", name] if (folder / (name := ".git-blame-ignore-revs")).exists() else []
    lines = agreed = 0
    async with Toolkit(folder) as toolkit:
        for file in random.Random(options.seed).sample(files, min(options.count, len(files))):
            truth = [line[:40] for line in git(folder, "blame", "-l", "--root", *ignoring, "--", file).split("\n")]
            for run in (await toolkit.call("history", {"path": file, "blame": True})).data.get("blame", ()):
                lines += len(own := truth[run["start_line"] - 1 : run["end_line"]])
                agreed += own.count(run["id"])
    print(f"| {folder.name} | {lines:,} | {agreed / lines:.2%} |")


async def no_releases(*_):
    return Releases()


async def releases(folder, options):
    chance = random.Random(options.seed)
    files = chance.sample([each for each in git(folder, "ls-files").splitlines() if language_of(each).is_parsed], 15)
    ratios, commits = [], {}
    with tempfile.TemporaryDirectory() as cache:
        async with Toolkit(folder, settings=Settings(cache_dir=cache)) as toolkit:

            async def timed(arguments, *, with_releases):
                with nullcontext() if with_releases else patch("nearfar.code.history.releases_of", no_releases):
                    started = time.perf_counter()
                    result = await toolkit.call("history", arguments)
                    commits.update({each["id"]: each["release"] for each in result.data["commits"] if with_releases})
                    return time.perf_counter() - started

            await timed({}, with_releases=False)  # The first call traces the names of denied files.
            first = [await timed({"path": files[0]}, with_releases=each) for each in (False, True)]
            for arguments in [{}, *({"path": each} for each in files)]:
                with_them, without = [
                    [await timed(arguments, with_releases=each) for _ in range(3)] for each in (True, False)
                ]
                ratios.append(min(with_them) / min(without))
    agreed = 0
    for commit, release in commits.items():
        tags = git(
            folder,
            "tag",
            "--contains",
            commit,
            "--sort=creatordate",
            "--format=%(creatordate:unix) %(refname:lstrip=2)",
        )
        dated = [each.split() for each in tags.splitlines() if re.search(r" .*\d[._]\d", each)]
        agreed += release in [name for date, name in dated if date == dated[0][0]] if dated else release is None
    print(f"{folder.name}: {agreed} of {len(commits)} releases agree. The first call takes {first[1] / first[0]:.2f}")
    print(f"times as long as without them, and later ones {statistics.median(ratios):.2f}, at most {max(ratios):.2f}.")


async def speed(folder, options):
    times = []
    async with Toolkit(folder) as toolkit:
        await toolkit.call("history", {"revision": "HEAD", "outline": True})
        for entry in git(folder, "log", "--no-merges", "-3000", "--name-only", "--format=%x00%H").split("\0")[1:]:
            commit, *files = entry.split()
            if 16 <= sum(language_of(each).is_parsed for each in files) <= 24 and len(times) < 10:
                started = time.perf_counter()
                result = await toolkit.call("history", {"revision": commit, "outline": True})
                times.append(time.perf_counter() - started)
                if options.verbose:
                    print(commit[:10], f"{times[-1]:.2f} s", len(result.text), "used in" in result.text)
    print(f"| {folder.name} | {len(times)} | {statistics.median(times):.2f} s | {max(times):.2f} s |")


if __name__ == "__main__":
    commands = {each.__name__: each for each in (outline, blame, releases, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=100, help="How many commits or files to draw from each.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="Show the faults.")
    parsed = parser.parse_args()
    for repository in parsed.folders:
        asyncio.run(commands[parsed.command](repository, parsed))
