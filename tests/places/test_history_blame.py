"""Who and when: `history` with `blame` and `message`, each commit's release, and the list of refs."""

import random

import pytest
from calling import call, run_command
from repositories import Repo, needs_git

pytestmark = needs_git


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")


def blamed(result):
    assert result.ok, result.text
    return [run["id"] for run in result.data["blame"] for _ in range(run["start_line"], run["end_line"] + 1)]


async def test_blame_agrees_with_git_through_random_edits_and_uncommitted_ones(repo):
    chance, lines = random.Random(3), []
    for step in range(10):
        for edit in range(4):
            at = chance.randint(0, len(lines))
            lines[at : at + chance.randint(0, 1)] = [f"line {step} {edit}\n"]
        repo.write({"a.txt": "".join(lines)})
        if step < 9:
            repo.commit(f"Step {step}")
    by_git = [line[:40] for line in repo.git("blame", "-l", "--root", "a.txt").split("\n")]
    expected = [each if each.strip("0") else None for each in by_git]
    result = await call(repo.folder, "history", path="a.txt", blame=True)
    assert blamed(result) == expected and "Not committed" in result.text
    assert all(result.text.count(f"Step {step}") <= 1 for step in range(9))
    assert blamed(await call(repo.folder, "history", path="a.txt:5-12", blame=True)) == expected[4:12]
    assert blamed(await call(repo.folder, "history", path="a.txt", blame=True, offset=7)) == expected[7:]


async def test_blame_of_a_symbol_passes_over_ignored_commits(repo):
    first = repo.commit("Write", {"a.py": "x = 1\n\n\ndef f():\n    return 'a'\n"})
    style = repo.commit("Style", {"a.py": 'x = 1\n\n\ndef f():\n    return "a"\n'})
    assert blamed(await call(repo.folder, "history", symbol="f", blame=True)) == [first, style]
    repo.commit("Ignore", {".git-blame-ignore-revs": f"# Quotes\r\n{style}\r\n{'1' * 40}\r\n"})
    result = await call(repo.folder, "history", symbol="f", blame=True)
    assert blamed(result) == [first, first] and ".git-blame-ignore-revs" in result.text
    assert blamed(await call(repo.folder, "history", path=f"rev:{first}:a.py:5", blame=True)) == [first]


async def test_blame_names_no_commit_from_a_denied_path(repo):
    repo.commit("Private plans", {"private/a.txt": "one\ntwo\nthree\nfour\n"})
    repo.move("private/a.txt", "a.txt")
    result = await call(repo.folder, "history", path="a.txt", blame=True, rules={"deny": ["read(private/**)"]})
    assert "Private" not in result.text and "private" not in result.text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "blame needs one file"),
        ({"path": "b.txt"}, "no b.txt on disk"),
        ({"path": "a.txt:9"}, "past the end"),
        ({"revision": "HEAD"}, "rev:REF:PATH"),
    ],
)
async def test_blame_says_what_it_needs(repo, arguments, said):
    repo.commit("One", {"a.txt": "one\n"})
    result = await call(repo.folder, "history", blame=True, **arguments)
    assert not result.ok and said in result.text


async def test_a_commits_release_is_the_earliest_version_tag_that_holds_it(repo):
    repo.commit("Start")
    repo.git("tag", "nightly")
    repo.commit("Feature")
    repo.git("tag", "-a", "v1.0", "-m", "One")
    repo.git("checkout", "-qb", "stable")
    repo.commit("Fix")
    repo.git("tag", "v1.0.1")
    repo.git("checkout", "-q", "main")
    repo.commit("Next")
    repo.git("merge", "-q", "stable", "-m", "Merge")
    repo.git("tag", "lib-0_9")
    repo.commit("Later")

    async def releases():
        return {each["subject"]: each["release"] for each in (await call(repo.folder, "history")).data["commits"]}

    expected = {"Start": "v1.0", "Feature": "v1.0", "Fix": "v1.0.1", "Next": "lib-0_9", "Merge": "lib-0_9"}
    assert await releases() == expected | {"Later": None}
    assert "(unreleased): Later" in run_command("history", cwd=repo.folder).stdout
    repo.git("tag", "v2.0")
    assert await releases() == expected | {"Later": "v2.0"}


async def test_message_finds_text_in_subjects_bodies_and_authors_in_any_case(repo):
    repo.commit("Fix a.*b\n\nCloses CVE-1.", {"a.txt": "1\n"})
    repo.commit("Fix aXb", {"b.txt": "other\n"})
    repo.git("commit", "--allow-empty", "-m", "Other", "--author", "Ada <ada@example.com>")
    for arguments, expected in [
        ({"message": "a.*b"}, ["Fix a.*b"]),
        ({"message": "cve-1"}, ["Fix a.*b"]),
        ({"message": "ADA"}, ["Other"]),
        ({"message": "fix", "path": "b.txt"}, ["Fix aXb"]),
        ({"message": "--all"}, []),
    ]:
        result = await call(repo.folder, "history", **arguments)
        assert [each["subject"] for each in result.data["commits"]] == expected


async def test_authors_follow_the_mailmap_and_history_follows_a_graft(repo):
    old = repo.commit("Before the import", {"a.py": "a = 1\n"})
    repo.git("checkout", "-q", "--orphan", "new")
    repo.commit("Import", {"a.py": "a = 2\n", ".mailmap": "Maintainer <m@example.com> <test@example.com>\n"})
    repo.git("replace", "--graft", "HEAD", old)
    commits = (await call(repo.folder, "history", path="a.py")).data["commits"]
    assert [(each["subject"], each["author"]) for each in commits] == [
        ("Import", "Maintainer"),
        ("Before the import", "Maintainer"),
    ]


async def test_ls_lists_branches_and_tags_newest_first_as_paths_that_open(repo):
    repo.commit("One", {"a.txt": "one\n"})
    repo.git("tag", "v1")
    repo.commit("Two", {"a.txt": "two\n"})
    listed = [line.split()[0] for line in (await call(repo.folder, "ls", path="rev:")).text.split("\n")[:2]]
    assert listed == ["rev:main", "rev:v1"]
    assert "one" in (await call(repo.folder, "read", path=f"{listed[1]}:a.txt")).text
