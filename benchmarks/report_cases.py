"""The reports that `reports.py` measures and fits on, each with a tree from before its fix and the lines it changed.

There are three sources. Issues of projects with a history, and reports on Python releases, are real. A commit that says
that it fixes something stands in for a report, and is an easier query, since it was written after the fix.
"""

import json
import lzma
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

from nearfar.languages.kinds import FileKind, file_kind
from nearfar.languages.registry import language_of

ISSUES, RELEASES, COMMITS = "Issues", "Python reports", "Commits"
REPOSITORIES = """
    curl/curl libuv/libuv jonas/tig libgit2/libgit2 ninja-build/ninja CLIUtils/CLI11 doctest/doctest google/benchmark
    spf13/cobra caddyserver/caddy go-git/go-git netty/netty junit-team/junit4 google/guice jhy/jsoup eslint/eslint
    nodejs/undici markedjs/marked mochajs/mocha clap-rs/clap hyperium/hyper rust-lang/regex alacritty/alacritty
    tokio-rs/axum python/mypy pypa/pip networkx/networkx scrapy/scrapy encode/httpx rubocop/rubocop apple/swift-nio
    elixir-ecto/ecto Kotlin/kotlinx.coroutines
"""
COMMITS_A_TREE = 30
TREES_A_REPOSITORY = 2
MAX_COMMITS_LATER = 600
"""How far a commit may come after the tree that stands in for its parent."""
CONTEXT_LINES = 3

_SAYS_FIX = re.compile(r"(?i)\b(?:fix|bug|crash|panic|regress|wrong|incorrect|fail|leak|error|broken|instead|should)")
_CHORE = re.compile(
    r"(?i)typo|warning|lint|revert|comment|\bdocs?\b|\btests?\b|refactor|bump|release|format|spell|\bci\b"
)
# Trailers, and the part of a message that tells what was done.
_AFTER_THE_FACT = re.compile(r"(?im)^[\w-]+-(?:by|url|id|on):.*\n?|^[# ]*Modifications?:?$(?s:.*)|^[# ]*Motivation:?$")
_AREA = re.compile(r"\A(?:\S+: |\[\S+\] )+")


class Case(NamedTuple):
    text: str
    hunks: dict
    """For each changed source file, the first and last lines of its hunks. Empty lists where they are not known."""


class Tree(NamedTuple):
    source: str
    project: str
    root: object
    cases: list


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True).stdout.decode(errors="replace")


def read_json(file):
    return json.loads(lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes())


def clone_of(repository, clones):
    folder = clones / repository.replace("/", "+")
    return folder / "repo" if (folder / "repo").is_dir() else folder


def checkout(clone, commit, folder):
    """Check a commit out, with the clone's objects. No later commit can be reached from there."""
    if not (root := folder / commit[:12]).exists():
        root.mkdir(parents=True)
        git(root, "init")
        objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (root / ".git/objects/info/alternates").write_text(objects)
        git(root, "checkout", "-qf", commit)
    return root


def issue_trees(folder, clones, listed):
    for each in read_json(listed):
        root = checkout(clone_of(each["repo"], clones), each["commit"], folder / each["repo"].replace("/", "+"))
        yield Tree(ISSUES, each["repo"], root, [Case(each["issue"], each["hunks"])])


def release_trees(folder, listed):
    for release in read_json(listed):
        home = folder / release["release"].replace("==", "-")
        if not (home / "src").exists():
            download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", home]
            subprocess.run([*download, *release["pip"], release["release"]], check=True)
            archive = next(home.iterdir())
            shutil.unpack_archive(archive, home / "src", "zip" if archive.suffix == ".whl" else None)
        entries = list((home / "src").iterdir())
        cases = [Case(each["issue"], {each["file"]: []}) for each in release["issues"]]
        yield Tree(
            RELEASES, release["release"].partition("==")[0], entries[0] if len(entries) == 1 else home / "src", cases
        )


def commit_trees(folder, clones):
    for repository in REPOSITORIES.split():
        home, clone = folder / repository.replace("/", "+"), clone_of(repository, clones)
        if not (listed := home / "cases.json").exists():
            home.mkdir(parents=True, exist_ok=True)
            line = git(clone, "rev-list", "--first-parent", "--reverse", "HEAD").split()
            starts = [
                line[len(line) * (2 + number) // (2 + TREES_A_REPOSITORY)] for number in range(TREES_A_REPOSITORY)
            ]
            ends = [*starts[1:], line[-1]]
            listed.write_text(
                json.dumps({start: _fixes(clone, start, end) for start, end in zip(starts, ends, strict=True)})
            )
        for commit, cases in read_json(listed).items():
            if cases:
                yield Tree(COMMITS, repository, checkout(clone, commit, home), [Case(*each) for each in cases])


def _fixes(clone, start, end):
    """List the first fixes after `start`, with their hunks as that commit numbers them."""
    cases = []
    log = git(clone, "log", "--no-merges", "--reverse", "--format=%x00%H %B", f"{start}..{end}")
    for commit, _, message in (each.partition(" ") for each in log.split("\0")[1 : MAX_COMMITS_LATER + 1]):
        text = _AREA.sub("", _AFTER_THE_FACT.sub("", message)).strip()
        if len(text.split()) < 20 or not _SAYS_FIX.search(text) or _CHORE.search(message.partition("\n")[0]):
            continue
        changed = git(
            clone, "diff", "--name-only", "--no-renames", "--diff-filter=M", f"{commit}^", commit
        ).splitlines()
        files = [each for each in changed if file_kind(each) is FileKind.SOURCE and language_of(each).is_parsed]
        hunks = {each: _hunks(clone, start, commit, each) for each in files} if len(files) <= 4 else {}
        if hunks and all(0 < len(each) <= 8 for each in hunks.values()):
            cases.append(Case(text, hunks))
        if len(cases) == COMMITS_A_TREE:
            break
    return cases


def _hunks(clone, start, commit, path):
    def headers(old, new):
        found = re.findall(
            r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", git(clone, "diff", "-U0", old, new, "--", path)
        )
        return [[int(number or 1) for number in each] for each in found]

    if not git(clone, "ls-tree", start, "--", path):
        return []
    since = headers(start, f"{commit}^")

    def at_start(line):
        for old, old_count, new, new_count in reversed(since):
            if line >= new + (not new_count):
                return old + max(old_count, 1) - 1 + max(0, line - new - max(new_count, 1) + 1)
        return line

    return [
        [max(1, at_start(first) - CONTEXT_LINES + (not count)), at_start(first + max(count, 1) - 1) + CONTEXT_LINES]
        for first, count, _, _ in headers(f"{commit}^", commit)
    ]
