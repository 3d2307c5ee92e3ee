"""Packages and revisions get the search index too, and it never changes a result."""

import asyncio
import logging
import shutil
import sys

import pytest
from calling import places
from repositories import Repo, needs_git

from nearfar import Settings, Toolkit

SITE = ".venv/lib/python3.12/site-packages"


@pytest.fixture(autouse=True)
def small_trees_are_indexed(monkeypatch, caplog):
    monkeypatch.setattr("nearfar.files.prefilter.candidates.MIN_FILES", 1)
    caplog.set_level(logging.DEBUG, "nearfar")


async def through_the_index(toolkit, caplog, path):
    async with asyncio.timeout(30):
        while True:
            caplog.clear()
            result = await toolkit.call("search", {"pattern": "needle", "path": path})
            if "The index chose" in caplog.text:
                return sorted(places(result))
            await asyncio.sleep(0.01)


@pytest.mark.skipif(sys.platform != "linux", reason="The index of a package needs inotify.")
async def test_a_package_s_index_covers_hidden_and_large_files_and_follows_edits(write, tmp_path, caplog):
    files = {f"ns/big/m{number}.py": "hay\n" for number in range(20)} | {"ns/big/.hidden/a.py": "needle\n"}
    files |= {"ns/big/bundle.js": "x" * 1_100_000 + "\nneedle\n", "ns/big/__pycache__/a.txt": "needle\n"}
    files |= {"big-1.dist-info/RECORD": "\n".join(files), "ns/other/b.py": "needle\n"}
    write({f"{SITE}/{path}": text for path, text in files.items()} | {".venv/pyvenv.cfg": "version = 3.12.1\n"})
    async with Toolkit(tmp_path, settings=Settings(index=True)) as toolkit:
        expected = ["pkg:ns/big/.hidden/a.py:1", "pkg:ns/big/bundle.js:2"]
        assert await through_the_index(toolkit, caplog, "pkg:big") == expected
        write({f"{SITE}/ns/big/m3.py": "needle\n", f"{SITE}/ns/big/.hidden/a.py": "hay\n"})
        search = {"pattern": "needle", "path": "pkg:big"}
        assert sorted(places(await toolkit.call("search", search))) == [expected[1], "pkg:ns/big/m3.py:1"]
        shutil.move(tmp_path / SITE / "ns", tmp_path / "old")
        write({f"{SITE}/ns/big/new.py": "needle\n"})
        assert places(await toolkit.call("search", search)) == ["pkg:ns/big/new.py:1"]


@needs_git
async def test_a_revision_s_index_covers_every_committed_file(tmp_path, caplog):
    files = {f"m{number}.py": "hay\n" for number in range(20)}
    Repo(tmp_path).commit("All", files | {".ci/run": "needle\n", ".gitignore": "*\n", "a.py": "needle\n"})
    async with Toolkit(tmp_path, settings=Settings(index=True)) as toolkit:
        assert await through_the_index(toolkit, caplog, "rev:main") == ["rev:main:.ci/run:1", "rev:main:a.py:1"]
