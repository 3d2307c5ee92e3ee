"""`history` where branches meet, and on files that git's own output describes badly."""

import os
import random

import pytest
from calling import call
from repositories import Repo, needs_git

pytestmark = needs_git


def lines(**changed):
    """Forty lines, of which `at5="x"` replaces the fifth."""
    return "".join(f"{changed.get(f'at{number}', f'line {number}')}\n" for number in range(1, 41))


def merge(repo, branch, message, files=None):
    """`files` settle its conflicts."""
    repo.git("merge", "-q", "--no-commit", "--no-ff", "-X", "ours", branch)
    return repo.commit(message, files)


async def subjects(repo, **arguments):
    result = await call(repo.folder, "history", **arguments)
    assert result.ok, result.text
    return [commit["subject"] for commit in result.data["commits"]]


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "project")
    repo.commit("Start", {"old/a.txt": lines()})
    return repo


async def test_a_merge_is_listed_only_for_what_it_changed_itself(repo):
    repo.git("checkout", "-qb", "side")
    repo.commit("Side", {"old/a.txt": lines(at5="side", at30="thirty")})
    repo.git("checkout", "-q", "main")
    repo.commit("Main", {"old/a.txt": lines(at5="main", at20="twenty")})
    merge(repo, "side", "Settle", {"old/a.txt": lines(at5="both", at20="twenty", at30="thirty")})
    repo.commit("Shift", {"old/a.txt": "new\n" * 20 + lines(at5="both", at20="twenty", at30="thirty")})
    assert await subjects(repo, path="old/a.txt:25") == ["Settle", "Main", "Side", "Start"]
    assert await subjects(repo, path="old/a.txt:38-52") == ["Main", "Side", "Start"]
    assert await subjects(repo, path="old") == ["Shift", "Settle", "Main", "Side", "Start"]
    assert await subjects(repo, pattern="thirty") == ["Side"]
    result = await call(repo.folder, "history", pattern="both")
    assert "(merge): Settle" in result.text and "-main\n+both\n" in result.text and "thirty" not in result.text


@pytest.mark.parametrize("renamed_on", ["main", "side"])
async def test_a_rename_on_one_branch_keeps_the_edits_of_the_other(repo, renamed_on):
    repo.git("branch", "side")
    repo.git("checkout", "-q", renamed_on)
    repo.move("old", "new")
    repo.git("checkout", "-q", "side" if renamed_on == "main" else "main")
    repo.commit("Edit", {"old/a.txt": lines(at20="twenty")})
    repo.git("checkout", "-q", "main")
    merge(repo, "side", "Merge")
    repo.commit("Reuse the name", {"old/a.txt": "twenty more\n"})
    for path in ("new/a.txt", "new"):
        assert await subjects(repo, path=path) == ["Move", "Edit", "Start"]
        assert await subjects(repo, path=path, pattern="twenty") == ["Edit"]
        assert [(await subjects(repo, path=path, limit=1, offset=at))[0] for at in range(3)] == [
            "Move",
            "Edit",
            "Start",
        ]
    assert await subjects(repo, pattern="line 7") == ["Start"]


async def test_a_merge_shows_no_line_from_a_denied_name(repo):
    repo.git("checkout", "-qb", "side")
    repo.commit("Side", {"b.txt": "b\n"})
    repo.git("checkout", "-q", "main")
    repo.commit("Key", {".env": lines(at5="SECRET", at9="x" * 99)})
    merge(repo, "side", "Publish", {".env": None, "public.txt": lines(at5="blank", at9="x" * 99)})
    for arguments in ({"path": "public.txt"}, {"path": "public.txt:5"}, {"pattern": "SECRE"}, {"revision": "HEAD"}):
        result = await call(repo.folder, "history", **arguments)
        assert result.ok and "SECRET" not in result.text and ".env" not in result.text


async def test_a_conflict_and_a_repository_without_commits_have_uncommitted_changes(repo, tmp_path):
    repo.git("checkout", "-qb", "side")
    repo.commit("Side", {"old/a.txt": lines(at5="side")})
    repo.git("checkout", "-q", "main")
    repo.commit("Main", {"old/a.txt": lines(at5="main")})
    with pytest.raises(AssertionError):
        repo.git("merge", "side")
    for state in ("uncommitted", "unstaged"):
        assert "<<<<<<< ours" in (await call(repo.folder, "history", revision=state)).text
    assert "old/a.txt (in conflict" in (await call(repo.folder, "history", revision="staged")).text
    Repo(tmp_path / "new").write({"first.txt": "one\n"})
    assert "+one" in (await call(tmp_path / "new", "history", revision="uncommitted")).text


@pytest.mark.parametrize("end", ["\n", "\r\n"])
async def test_a_text_of_several_lines_shows_the_one_that_changed(repo, end):
    repo.commit("Ends", {"old/a.txt": lines().replace("\n", end)})
    repo.commit("Edit", {"old/a.txt": lines(at6="six", at30="far").replace("\n", end)})
    for path in ({}, {"path": "old/a.txt:1-40"}):
        result = await call(repo.folder, "history", pattern="line 5\nsix", **path)
        assert len(result.data["commits"]) == 1 and "-line 6\n+six" in result.text and "far" not in result.text


async def test_changes_that_lines_do_not_show_are_named(repo):
    repo.write({"wide.txt": "one\n".encode("utf-16"), "old/a.txt": lines().replace("\n", "\r\n")})
    repo.commit("Save")
    assert "line ends changed to CRLF" in (await call(repo.folder, "history", revision="HEAD")).text
    assert "wide.txt is in UTF-16" in (await call(repo.folder, "history", path="wide.txt:1")).text
    repo.git("update-index", "--chmod=+x", "wide.txt")
    assert "mode 100644 to 100755" in (await call(repo.folder, "history", revision="staged")).text


async def test_a_huge_file_does_not_hide_the_rest_of_its_commit(repo):
    repo.commit("Data", {"data.txt": ("x" * 99 + "\n") * 110_000, "note.txt": "why\n"})
    result = await call(repo.folder, "history", revision="HEAD")
    assert "data.txt (added, binary or too large to show)" in result.text and "+why" in result.text


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names.")
@pytest.mark.parametrize("name", ['q"uo\\te:1.txt', "tab\there", "-dash", "[id].tsx", ":(top)x", "a b/c b/d", "é.txt"])
async def test_lines_are_followed_under_any_name(repo, name):
    repo.move("old/a.txt", f"./{name}")
    repo.commit("Edit", {name: lines(at5="five")})
    assert await subjects(repo, path=f"{name}:5") == ["Edit", "Start"]
    assert await subjects(repo, path=name) == ["Edit", "Move", "Start"]


async def test_what_is_gone_gets_a_way_to_ask_about_it(repo):
    repo.commit("Drop", {"old/a.txt": None})
    assert "give it as pattern" in (await call(repo.folder, "history", symbol="gone")).text
    assert "Leave out the lines" in (await call(repo.folder, "history", path="old/a.txt:5")).text


async def test_a_staged_rename_is_followed_and_a_new_file_says_so(repo):
    repo.commit("Edit", {"old/a.txt": lines(at5="five")})
    repo.git("mv", "old/a.txt", "b.txt")
    repo.write({"b.txt": "top\n" + lines(at5="five"), "c.txt": "new\n"})
    for path in ("b.txt", "b.txt:6"):
        assert await subjects(repo, path=path) == ["Edit", "Start"]
    assert "c.txt is not committed" in (await call(repo.folder, "history", path="c.txt")).text


@pytest.mark.parametrize("seed", range(3))
async def test_a_line_starts_with_the_commit_that_blame_names_and_pages_hold_every_commit(repo, seed):
    chance, edits = random.Random(seed), set()

    def edit():
        (name,) = repo.git("ls-files").split()
        text, at = (repo.folder / name).read_text().split("\n"), len(edits) * 7 % 40
        edits.add(repo.commit("Edit", {name: "\n".join([*text[:at], f"edit {len(edits)}", *text[at + 1 :]])}))

    for turn in range(3):
        repo.git("branch", f"side{turn}")
        steps = [("main", edit), (f"side{turn}", edit)]
        steps += [(chance.choice(steps)[0], lambda turn=turn: repo.move(repo.git("ls-files"), f"{turn}.txt"))]
        for branch, step in chance.sample(steps, 3):
            repo.git("checkout", "-q", branch)
            step()
        repo.git("checkout", "-q", "main")
        merge(repo, f"side{turn}", "Merge")
    for line in (1, 8, 15, 22, 29, 36, 40):
        newest = (await call(repo.folder, "history", path=f"2.txt:{line}")).data["commits"][0]["id"]
        assert newest == repo.git("blame", "--porcelain", f"-L{line},{line}", "2.txt").split()[0]
    paged = []
    for offset in range(0, 10, 2):
        paged += (await call(repo.folder, "history", path="2.txt", limit=2, offset=offset)).data["commits"]
    assert len({each["id"] for each in paged}) == 10 and edits <= {each["id"] for each in paged}
