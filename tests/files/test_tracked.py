"""File tools cover what git tracks, say when large files were passed over, and survive what a clone can hold."""

import asyncio
import os
import random
import shutil
import subprocess
import sys

import pytest
from calling import call, places
from random_trees import IndexLog, add_filler, add_least_filler, random_edit, random_search

from nearfar import Settings, Toolkit
from nearfar.code.search import searching
from nearfar.files import tree

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="It needs git.")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It needs inotify or memory limits.")

TRACKED = [
    ".github/workflows/ci.yml",
    ".hidden.yml",
    "build/kept.yml",
    "node_modules/a/b.yml",
    "skipped.yml",
    "src/a.yml",
]
UNTRACKED = [".github/local.yml", "build/output.yml", ".cache/a.yml"]


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)


@pytest.fixture
def root(write):
    files = dict.fromkeys([*TRACKED, *UNTRACKED, ".env", "../outside/a.yml"], "needle\n")
    files |= {".gitignore": "build\n", ".ignore": "skipped.yml\n", "build/blob.yml": "needle\n\0"}
    root = write({f"root/{name}": content for name, content in files.items()}) / "root"
    git(root, "init")
    git(root, "add", "--force", *TRACKED, ".env", "build/blob.yml")
    return root


def as_hits(paths):
    return sorted(f"{path}:1" for path in paths)


@needs_git
@pytest.mark.parametrize("arguments", [{}, {"type": "yaml"}, {"glob": "*.yml"}])
@pytest.mark.parametrize("log_bytes", [searching.MAX_LOG_BYTES, 10])
async def test_search_covers_tracked_files_hidden_or_ignored(root, monkeypatch, arguments, log_bytes):
    monkeypatch.setattr(searching, "MAX_LOG_BYTES", log_bytes)
    assert sorted(places(await call(root, "search", pattern="needle", **arguments))) == as_hits(TRACKED)
    assert (await call(root, "search", pattern="needle", output="count", **arguments)).data["total"] == len(TRACKED)


@needs_git
async def test_the_other_tools_cover_them_too(root):
    assert (await call(root, "glob", pattern="*.yml")).data["paths"] == sorted([*TRACKED, "build/blob.yml"])
    assert sorted(each["path"] for each in (await call(root, "find_code", query="needle")).data["results"]) == TRACKED
    listed = [entry["name"] for entry in (await call(root, "ls")).data["entries"]]
    assert listed == [".github", "build", "node_modules", "src", ".hidden.yml", "skipped.yml"]
    denied = await call(root, "search", pattern="needle", rules={"deny": ["read(.github)"]})
    assert sorted(places(denied)) == as_hits(TRACKED[1:])


@needs_git
async def test_a_root_inside_a_checkout_and_a_submodule_are_covered(root, write):
    library = write({"library/.ci/run": "needle", "root/src/.config": "needle"}) / "library"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(library, *arguments)
    git(root, "submodule", "add", str(library), "src/library")
    git(root, "add", "src/.config")
    async with Toolkit(root / "src") as toolkit:
        assert sorted(places(await toolkit.call("search", {"pattern": "needle"}))) == as_hits(
            [".config", "a.yml", "library/.ci/run"]
        )
        git(root / "src/library", "rm", "--cached", ".ci/run")
        assert len(places(await toolkit.call("search", {"pattern": "needle"}))) == 2


@needs_git
async def test_tracked_links_are_not_followed(root):
    (root / ".link.yml").symlink_to("../outside/a.yml")
    (root / ".swapped").mkdir()
    (root / ".swapped/a.yml").touch()
    git(root, "add", ".link.yml", ".swapped")
    shutil.rmtree(root / ".swapped")
    (root / ".swapped").symlink_to("../outside")
    for arguments in ({}, {"type": "yaml"}):
        assert sorted(places(await call(root, "search", pattern="needle", **arguments))) == as_hits(TRACKED)
    assert ".swapped" not in (await call(root, "glob", pattern="*.yml")).text


@needs_git
async def test_the_repositorys_config_runs_nothing(root, tmp_path):
    git(root, "config", "core.fsmonitor", f"echo ran > '{tmp_path / 'trap'}'; false")
    git(root, "config", "core.worktree", str(tmp_path / "outside"))
    assert len(places(await call(root, "search", pattern="needle"))) == len(TRACKED)
    assert not (tmp_path / "trap").exists()
    git(root, "--work-tree=.", "ls-files")
    assert (tmp_path / "trap").exists()


@needs_git
async def test_without_git_the_ignore_rules_hold_and_a_broken_index_is_named(root, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert (await call(root, "search", pattern="needle")).text == "src/a.yml:1: needle"
    (root / ".git/index").write_text("damaged")
    assert "git ls-files failed" in (await call(root, "search", pattern="needle")).text


@needs_git
@linux_only
@pytest.mark.parametrize("seed", range(2))
async def test_the_index_agrees_while_files_are_edited_tracked_and_untracked(root, seed, monkeypatch):
    chance, answered = random.Random(seed), 0
    add_least_filler(root, monkeypatch)
    (edited := root / "edited").mkdir()
    with IndexLog() as log:
        async with Toolkit(root, settings=Settings(index=True)) as toolkit, Toolkit(root) as scanning:
            await log.until_ready(toolkit)
            for _ in range(50):
                random_edit(chance, edited)
                (root / TRACKED[0]).write_text(f"needle {chance.random()}")
                if chance.random() < 0.4:
                    change = chance.choice(["add --force --ignore-errors", "rm -rf --cached --ignore-unmatch"])
                    subprocess.run(["git", *change.split(), "edited"], cwd=root, capture_output=True)
                for arguments in (random_search(chance), {"pattern": "needle"}):
                    result, used_index = await log.search(toolkit, arguments)
                    assert result == await scanning.call("search", arguments)
                    answered += used_index
                listing = {"pattern": "edited/**"}
                assert await toolkit.call("glob", listing) == await scanning.call("glob", listing)
    assert answered > 20


@pytest.mark.parametrize("arguments", [{}, {"glob": "*.json"}])
async def test_a_reply_with_hits_says_when_large_text_files_were_passed_over(write, arguments):
    large = "needle\n" * 200_000
    root = write({"a.json": "needle", "b.json": large, "blob.json": "\0" + large, "x.key": large, ".h.json": large})
    result = await call(root, "search", pattern="needle", **arguments)
    assert result.text == "a.json:1: needle\n\nNot searched: 1 file over 1 MB (b.json); set include_ignored=true."
    assert (await call(root, "search", pattern="needle", glob="a.*")).text == "a.json:1: needle"


@linux_only
async def test_the_index_says_the_same_of_large_files(write):
    add_filler(root := write({"a": "needle", "b": "needle\n" * 200_000}))
    with IndexLog() as log:
        async with Toolkit(root, settings=Settings(index=True)) as toolkit:
            await log.until_ready(toolkit)
            assert "1 file over 1 MB" in (await log.search(toolkit, {"pattern": "needle"}))[0].text
            (root / "b").write_text("small")
            assert (await toolkit.call("search", {"pattern": "needle"})).text == "a:1: needle"


@linux_only
@pytest.mark.parametrize("link", [".gitignore", ".ignore", "deep/er/.gitignore", "deep/.rgignore"])
async def test_an_ignore_file_without_end_is_done_without(write, link):
    root = write({"deep/er/a": "needle", "b": "needle"})
    (root / link).symlink_to("/dev/zero")
    async with Toolkit(root, settings=Settings(index=True)) as toolkit:
        found = await toolkit.call("search", {"pattern": "needle"})
        assert places(found) == ["b:1", "deep/er/a:1"]
        assert f"{link}: it is not an ordinary text file" in found.text
        assert (await toolkit.call("glob", {"pattern": "*"})).data["total"] == 2
        assert (await toolkit.call("find_code", {"query": "needle"})).data["total"] == 2
        for depth in (1, 2):
            listed = await toolkit.call("ls", {"path": "deep", "depth": depth})
            assert listed.found and listed.text.count("it is not an ordinary text file") == 1


@pytest.mark.parametrize("tool", ["search", "glob", "ls", "read"])
async def test_a_deleted_root_is_called_that(write, tool):
    root = write({"root/a": "x"}) / "root"
    toolkit = Toolkit(root)
    shutil.rmtree(root)
    arguments = {"read": {"path": "a"}, "ls": {}}.get(tool, {"pattern": "x"})
    assert "no longer exists" in (await toolkit.call(tool, arguments)).text


async def test_long_scans_take_turns_and_a_short_one_passes_them(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "usable_cores", lambda: 2)
    monkeypatch.setattr(tree, "SHORT_SCAN_SECONDS", 0.01)
    files, release, running = tree.Tree(tmp_path), asyncio.Event(), set()

    async def long_scan():
        running.add(token := object())
        try:
            await release.wait()
            return len(running)
        finally:
            running.remove(token)

    scans = asyncio.gather(*(files.in_turn(long_scan) for _ in range(8)))
    await asyncio.sleep(0)
    assert await files.in_turn(lambda: asyncio.sleep(0, "short")) == "short"
    await asyncio.sleep(0.1)
    assert len(running) == 1
    release.set()
    assert await scans == [1] * 8


async def test_a_hint_among_many_long_names_compares_only_a_few(write, monkeypatch):
    import difflib

    chance, compared, ratio = random.Random(1), [], difflib.SequenceMatcher.ratio
    names = ["".join(chance.choices("abc", k=100 if os.name == "nt" else 240)) for _ in range(500)]
    monkeypatch.setattr(difflib.SequenceMatcher, "ratio", lambda self: compared.append(len(self.a)) or ratio(self))
    result = await call(write(dict.fromkeys(names, "")), "read", path=names[7][:-9] + "x" + names[7][-8:])
    assert f"Did you mean {names[7]}?" in result.text
    assert sum(length**2 for length in compared) < 200_000
