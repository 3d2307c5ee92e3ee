"""`ls(depth)`."""

import random
import shutil
import subprocess

import pytest
from calling import call, run_command

PROJECT = dict.fromkeys(["README.md", "src/app.py", "src/api/a.py", "src/api/b.py", "src/api/v1/c.py"], "x\n")


def counts(result):
    return {entry["path"]: entry.get("files") for entry in result.data["entries"]}


async def test_a_tree_counts_the_files_below_its_depth(write):
    result = await call(write(PROJECT), "ls", depth=2)
    assert result.text.split("\n") == ["src/ (4 files)", "  src/api/ (3 files)", "  app.py", "README.md"]
    assert counts(result) == {"src": 4, "src/api": 3, "src/app.py": None, "README.md": None}


async def test_one_level_has_no_counts(write):
    result = await call(write(PROJECT), "ls", depth=1)
    assert result.text == "src/\nREADME.md"
    assert result.data["entries"][0] == {"name": "src", "path": "src", "type": "folder"}


async def test_files_are_folded_before_folders(write):
    result = await call(write(PROJECT), "ls", depth=9, limit=5)
    assert list(counts(result)) == ["src", "src/api", "src/api/v1", "src/app.py", "README.md"]
    assert "src/api/ (3 files, 2 here folded)" in result.text
    assert "folded to fit" in result.text


async def test_denied_files_change_nothing(write):
    rules = {"deny": ["read(**/*.secret)", "read(src/vault/**)"]}
    before = await call(write(PROJECT), "ls", depth=9, rules=rules, include_ignored=True)
    root = write(dict.fromkeys(["src/api/x.secret", "src/api/v1/.env", "src/id_rsa"], "x"))
    assert await call(root, "ls", depth=9, rules=rules, include_ignored=True) == before
    assert counts(await call(write({"src/vault/k": "x"}), "ls", depth=9, rules=rules))["src"] == 4


async def test_ignored_entries_are_counted_apart_and_links_and_empty_folders_are_shown(write):
    root = write({**PROJECT, ".gitignore": "out/\n*.log\n", "src/out/a.js": "", "src/a.log": ""})
    (root / "src/empty").mkdir()
    (root / "src/link").symlink_to("app.py")
    result = await call(root, "ls", path="src/..", depth=2)
    assert counts(result) == {
        "src": 4,
        "src/api": 3,
        "src/empty": 0,
        "src/app.py": None,
        "src/link": None,
        "README.md": None,
    }
    assert "3 ignored or hidden entries" in result.text
    assert counts(await call(root, "ls", depth=2, include_ignored=True))["src/out"] == 1


@pytest.mark.skipif(not shutil.which("git"), reason="Needs git.")
async def test_tracked_files_in_a_hidden_folder_are_listed(write):
    root = write({".github/workflows/ci.yml": "x", ".github/workflows/untracked.yml": "x"})
    for arguments in (["init", "-q"], ["add", ".github/workflows/ci.yml"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    assert counts(await call(root, "ls", depth=3)) == {
        ".github": 1,
        ".github/workflows": 1,
        ".github/workflows/ci.yml": None,
    }


async def test_any_tree_keeps_to_its_size_and_its_pages_count_every_file(write):
    chance = random.Random(1)
    paths = {"/".join([*chance.choices("abcdéf", k=chance.randrange(4)), f"{n}.py"]) for n in range(150)}
    root = write(dict.fromkeys(paths, ""))
    for size, limit in [(300, 200), (1000, 200), (50_000, 30), (50_000, 1000)]:
        offset, files = 0, 0
        while offset is not None:
            result = await call(root, "ls", depth=4, limit=limit, offset=offset, settings={"max_length": size})
            assert len(result.text.partition("\n\n")[0]) <= size
            assert len(counts(result)) <= limit
            files += sum(count or 1 for path, count in counts(result).items() if "/" not in path)
            offset = result.data["next_offset"]
        assert files == len(paths)
    assert paths <= counts(result).keys()


def test_the_command_gives_its_advice_as_flags(write):
    root = write(PROJECT)
    assert "raise --limit." in run_command("ls", "-L", 3, "-n", 3, cwd=root).stdout
    assert "narrow with PATH, --glob, --type or a longer" in run_command("search", "x", "--limit", 1, cwd=root).stdout


@pytest.mark.parametrize("name", ["grep", "rg"])
def test_grep_points_to_search(name):
    done = run_command(name, "-rn", "x")
    assert done.returncode == 2
    assert "nearfar search" in done.stderr


async def test_a_higher_limit_is_advised_only_where_it_would_help(write):
    root = write({f"src/{'long' * 10}{number}.py": "" for number in range(30)})
    assert "raise limit" in (await call(root, "ls", depth=2, limit=10)).text
    full = await call(root, "ls", depth=2, settings={"max_length": 500})
    assert "folded to fit" in full.text and "raise limit" not in full.text
