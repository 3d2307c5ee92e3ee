"""A denied file stays denied under the names that it once had, and the rules for `.git` and `history` bind the past."""

import os
import shutil

import pytest
from calling import Answering, call
from repositories import Repo, needs_git

from nearfar import Toolkit

pytestmark = needs_git

SETTINGS = "".join(f"SETTING_{number}=canary\n" for number in range(10))


@pytest.fixture
def repo(tmp_path):
    (repo := Repo(tmp_path / "repo")).commit("Start", {"settings.cfg": SETTINGS, "app.py": "x = 1\n"})
    repo.git("tag", "start")
    return repo


async def assert_hidden(repo, *refs):
    async with Toolkit(repo.folder) as toolkit:
        for ref in refs:
            assert (await toolkit.call("read", {"path": f"rev:{ref}:app.py"})).ok
            for tool, arguments in (
                ("read", {"path": f"rev:{ref}:settings.cfg"}),
                ("search", {"path": f"rev:{ref}", "pattern": "SETTING"}),
                ("history", {"revision": ref}),
                ("history", {"revision": f"start..{ref}"}),
                ("history", {"path": f"rev:{ref}", "pattern": "SETTING"}),
            ):
                assert "canary" not in (await toolkit.call(tool, arguments)).text, (tool, arguments)


async def test_on_a_branch_with_newer_commits(repo):
    repo.move("settings.cfg", ".env")
    repo.git("checkout", "-qb", "feature", "start")
    repo.commit("Edit", {"settings.cfg": SETTINGS + "MORE=canary\n"})
    repo.git("checkout", "-q", "main")
    await assert_hidden(repo, "start", "feature")


async def test_when_the_rename_has_an_earlier_date(repo):
    repo.days = -100
    repo.move("settings.cfg", ".env")
    await assert_hidden(repo, "start", "HEAD")


async def test_after_a_rename_in_a_merge(repo):
    repo.git("checkout", "-qb", "feature")
    repo.commit("Other", {"b.py": ""})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--no-ff", "--no-commit", "feature")
    repo.move("settings.cfg", ".env")
    await assert_hidden(repo, "start", "feature", "HEAD")


async def test_in_a_commit_of_over_a_thousand_files(repo):
    repo.commit("Many", {f"old/a{number}": f"old {number}\n" for number in range(1001)})
    shutil.rmtree(repo.folder / "old")
    new = {f"new/b{number}": f"new {number}\n" for number in range(1001)}
    repo.commit("Replace", {"settings.cfg": None, ".env": SETTINGS + "X=1\n", **new})
    await assert_hidden(repo, "HEAD~1")


async def test_through_two_renames_when_the_denied_file_is_deleted_since(repo):
    repo.move("settings.cfg", "config/local.ini")
    repo.move("config/local.ini", "config/.env")
    repo.commit("Stop tracking it", {"config/.env": None})
    await assert_hidden(repo, "start", "HEAD~2", "HEAD~1")


async def test_after_a_move_that_is_not_committed(repo):
    os.rename(repo.folder / "settings.cfg", repo.folder / ".env")
    await assert_hidden(repo, "HEAD")
    assert "canary" not in (await call(repo.folder, "history", revision="uncommitted")).text


async def test_after_a_move_to_a_file_that_git_never_had(repo):
    repo.write({"settings.cfg": None, ".env": SETTINGS + "EDITED=since\n"})
    repo.git("commit", "-qm", "Stop tracking it", "settings.cfg")
    await assert_hidden(repo, "start", "HEAD")


async def test_after_a_staged_move_in_a_folder(tmp_path):
    (repo := Repo(tmp_path)).commit("Add", {"app/settings.cfg": SETTINGS, "app/a.py": ""})
    repo.git("mv", "app/settings.cfg", "app/.env")
    assert "canary" not in (await call(tmp_path, "search", pattern="SETTING", path="rev:HEAD")).text


@pytest.mark.parametrize(
    "commits",
    [
        [{".env": SETTINGS, "settings.cfg": "# Moved.\n"}],
        [{".env": SETTINGS}, {"settings.cfg": None}],
        [{".env": "OLD=1\n"}, {".env": SETTINGS, "settings.cfg": None}],
    ],
    ids=["stub", "copy and delete", "over another"],
)
async def test_however_the_content_got_there(repo, commits):
    for files in commits:
        repo.commit("Change", files)
    await assert_hidden(repo, "start", "HEAD")


async def test_under_the_name_that_another_branch_gave_it(repo):
    repo.move("settings.cfg", ".env")
    repo.git("checkout", "-qb", "feature", "start")
    repo.move("settings.cfg", "conf.txt")
    repo.git("checkout", "-q", "main")
    await assert_hidden(repo, "feature")


async def test_a_template_that_was_copied_keeps_its_history(repo):
    repo.commit("Copy", {".env": SETTINGS})
    assert "canary" in (await call(repo.folder, "read", path="rev:start:settings.cfg")).text


async def test_a_rename_that_comes_after_the_last_check_is_found_and_a_new_file_of_that_name_is_shown(repo):
    repo.commit("More", {"app.py": "x = 2\n"})
    assert "canary" in (await call(repo.folder, "read", path="rev:start:settings.cfg")).text
    repo.move("settings.cfg", ".env")
    repo.commit("Again", {"settings.cfg": "harmless\n"})
    repo.commit("Later")
    await assert_hidden(repo, "start")
    assert "harmless" in (await call(repo.folder, "read", path="rev:HEAD~1:settings.cfg")).text


@pytest.mark.skipif(os.name == "nt", reason="It needs a shell script.")
async def test_the_past_is_refused_when_the_check_cannot_finish(repo, tmp_path, monkeypatch):
    repo.move("settings.cfg", ".env")
    (slow := tmp_path / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *--diff-filter=A*) exec sleep 30;; esac\nexec "{shutil.which("git")}" "$@"\n'
    )
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    result = await call(repo.folder, "read", settings={"timeout": 3}, path="rev:start:settings.cfg")
    assert not result.ok and "The past is refused" in result.text
    assert (await call(repo.folder, "read", path="rev:HEAD:app.py")).ok


@pytest.mark.parametrize(
    "rules", [{"deny": ["read(.git/**)"]}, {"deny": ["history"]}, {"ask": ["read(.git)"]}, {"only": ["read"]}]
)
async def test_what_bars_history_bars_revisions(repo, rules):
    for tool, path in (("read", "rev:HEAD:app.py"), ("history", "app.py")):
        assert not (await call(repo.folder, tool, rules=rules, path=path)).ok
    assert (await call(repo.folder, "read", rules=rules, path="app.py")).ok


async def test_a_narrower_rule_does_not_and_an_ask_rule_asks_once(repo):
    assert (await call(repo.folder, "read", rules={"deny": ["read(.git/config)"]}, path="rev:HEAD:app.py")).ok
    rules = {"ask": ["read(.git/**)"], "approve": (yes := Answering(True))}
    assert (await call(repo.folder, "history", rules=rules, path="rev:HEAD:app.py")).ok and len(yes.requests) == 1
