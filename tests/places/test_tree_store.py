"""The trees in the cache: a damaged one is made again, and one in use stays."""

import asyncio
import os
import shutil

import pytest
from calling import call, places
from repositories import Repo, needs_git

from nearfar import Settings, Toolkit
from nearfar.git.repository import GitFailed

pytestmark = needs_git


@pytest.mark.parametrize(
    "damage", [os.unlink, lambda file: file.write_text(""), lambda file: file.write_text("needle = 9\n")]
)
async def test_a_damaged_revision_is_rebuilt(tmp_path, damage):
    Repo(tmp_path / "repo").commit("Add", {"src/a.py": "needle = 1\n", "b.py": "needle = 2\n"})
    arguments = {"pattern": "needle", "path": "rev:HEAD"}
    async with Toolkit(tmp_path / "repo", settings=Settings(cache_dir=tmp_path / "cache")) as toolkit:
        whole = await toolkit.call("search", arguments)
    damage(next((tmp_path / "cache").rglob("a.py")))
    assert await call(tmp_path / "repo", "search", settings={"cache_dir": tmp_path / "cache"}, **arguments) == whole


async def test_calls_at_once_keep_their_trees_in_a_cache_with_room_for_one(tmp_path):
    repo = Repo(tmp_path / "repo")
    commits = [repo.commit("Edit", {"a.txt": f"{'x' * 9000}\nneedle {number}\n"}) for number in range(8)]
    settings = Settings(cache_dir=tmp_path / "cache", max_clone_bytes=15_000)
    async with Toolkit(repo.folder, settings=settings) as one, Toolkit(repo.folder, settings=settings) as other:
        calls = [
            each.call("search", {"pattern": "needle", "path": f"rev:{commit}"})
            for commit in commits
            for each in (one, other, one)
        ]
        assert [len(places(result)) for result in await asyncio.gather(*calls)] == [1] * 24
        await one.call("ls", {"path": f"rev:{repo.commit('Last')}"})
    assert len(os.listdir(tmp_path / "cache/trees")) == 1


def test_a_full_disk_is_named():
    assert "no space left" in str(GitFailed(b"fatal: write error: No space left on device\nfatal: index-pack failed"))


async def test_a_tree_that_is_removed_during_a_call_is_not_reported_as_having_no_matches(tmp_path):
    (repo := Repo(tmp_path / "repo")).commit("Add", {"a.py": "needle = 1\n", "asked.py": ""})

    async def clear_the_cache(_):
        shutil.rmtree(tmp_path / "cache/trees")
        return True

    rules, settings = {"ask": ["read(asked.py)"], "approve": clear_the_cache}, {"cache_dir": tmp_path / "cache"}
    paths = ["rev:HEAD", "asked.py"]
    result = await call(repo.folder, "search", pattern="needle", path=paths, rules=rules, settings=settings)
    assert result.text == "Error: rev:HEAD: was removed from the disk during the call. Call again."
