"""Diffs as a reviewer wants them, and checkouts that are not plain: conflicts, submodules, filters, partial clones."""

import hashlib
import json
import subprocess

import pytest
from calling import call
from repositories import Repo, needs_git

pytestmark = needs_git


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")


async def diff(repo, revision="HEAD", **arguments):
    result = await call(repo.folder, "history", revision=revision, **arguments)
    assert result.ok, result.text
    return result.text


def pointer(content):
    digest = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


async def test_a_hunk_is_named_after_its_definition_and_code_comes_first(repo):
    method = "class Cart:\n    def add(self):\n" + "        pass\n" * 5 + "        return %d\n"
    for number in (1, 2):
        repo.commit(
            "Edit", {"z.py": method % number} | dict.fromkeys(["a.md", "a.toml", "tests/a.py"], f"a = {number}\n")
        )
    text = await diff(repo)
    assert "z.py +1 -1\na.toml +1 -1\ntests/a.py +1 -1\na.md +1 -1\n" in text and "@@ Cart.add\n" in text


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("Cargo.lock", '[[package]]\nname = "ms"\nversion = "%s"\nchecksum = "noise"\n'),
        ("yarn.lock", 'ms@^2:\n  version "%s"\n  resolved "noise"\n'),
        ("Gemfile.lock", "GEM\n  remote: noise\n  specs:\n    ms (%s)\n"),
        ("package-lock.json", json.dumps({"packages": {"node_modules/ms": {"version": "%s", "x": "noise"}}})),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_lock_file_is_folded_to_its_versions_unless_it_is_named(repo, name, entry, line_end):
    for version in ("2.0.0", "2.1.3"):
        repo.commit("Bump", {name: (entry % version).replace("\n", line_end), "dist/app.js": f"built({version!r})\n"})
    text = await diff(repo)
    assert "ms 2.0.0 -> 2.1.3" in text and "dist/app.js (folded) +1 -1" in text
    assert "noise" not in text and "built" not in text
    assert "noise" in await diff(repo, path=name) and "built" in await diff(repo, path="dist")


async def test_a_folded_lock_file_names_a_new_source(repo):
    for source in ("registry+https://registry.example/index", "git+https://example.com/fork#abc"):
        repo.commit("Swap", {"Cargo.lock": f'[[package]]\nname = "ms"\nversion = "1.0.0"\nsource = "{source}"\n'})
    assert "new source: git+https://example.com/fork" in await diff(repo)


async def test_a_revision_opens_without_the_few_large_files_that_a_clone_lacks(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("Add", {f"{number}.txt": "needle\n" for number in range(60)} | {"big.bin": "x" * 5_000})
    repo.commit("Drop", {"big.bin": None})
    repo.git("clone", "--filter=blob:limit=1k", repo.folder.as_uri(), tmp_path / "clone")
    result = await call(tmp_path / "clone", "search", pattern="needle", path="rev:HEAD~1")
    assert result.found and "this partial clone lacks them: big.bin" in result.text


async def test_the_diff_of_a_single_commit_is_not_cut(repo):
    repo.commit("Add", {"a.txt": "".join(f"line {number}\n" for number in range(200))})
    assert "line 199" not in (await call(repo.folder, "history", path="a.txt")).text
    assert "+line 199" in (await call(repo.folder, "history", path="a.txt", limit=1)).text


async def test_conflicts_come_first_with_their_base_and_both_sides(repo):
    repo.commit("Start", {"z.txt": "top\nbase\nend\n", "gone.txt": "1\n"})
    repo.git("checkout", "-qb", "side")
    repo.commit("Side", {"z.txt": "top\ntheirs\nend\n", "gone.txt": None, "a.py": "new = 1\n"})
    repo.git("checkout", "-q", "main")
    repo.commit("Main", {"z.txt": "top\nmine\nend\n", "gone.txt": "2\n"})
    with pytest.raises(AssertionError):
        repo.git("merge", "side")
    text = await diff(repo, "uncommitted")
    assert "gone.txt (in conflict, deleted by them and changed by us)\nz.txt (in conflict)\na.py (added)" in text
    assert "<<<<<<< ours, at line 2\n mine\n||||||| base\n base\n======= theirs\n theirs\n>>>>>>>" in text
    assert "theirs\n" not in await diff(repo, "uncommitted", rules={"deny": ["read(z.txt)"]})
    assert "gone.txt (in conflict)\nz.txt (in conflict)\n" in await diff(repo, "uncommitted", outline=True)
    repo.write({"z.txt": "top\nboth\nend\n"})
    assert "no marks are left on disk" in await diff(repo, "uncommitted")


async def test_a_submodule_is_named_with_the_call_that_gives_its_diff(repo, tmp_path):
    library = Repo(tmp_path / "library")
    first = library.commit("One", {"a.txt": "one\n"})
    second = library.commit("Two", {"a.txt": "two\n"})
    repo.git("submodule", "add", library.folder, "lib")
    for commit in (first, second):
        repo.git("-C", "lib", "checkout", commit)
        repo.commit("Pin")
    assert f"give it as path with revision={first[:10]}..{second[:10]}" in await diff(repo)
    assert "+two" in await diff(repo, f"{first[:10]}..{second[:10]}", path="lib")
    assert "No changes" in await diff(repo, "uncommitted")
    repo.write({"lib/a.txt": "three\n"})
    assert "lib (submodule with edits" in await diff(repo, "uncommitted")
    assert "+three" in await diff(repo, "uncommitted", path="lib")


async def test_a_file_in_lfs_is_compared_by_its_hash_and_a_pointer_is_called_one(repo):
    repo.commit("Add", {"data.csv": pointer(b"a,b\n")})
    repo.commit("Track", {".gitattributes": "*.csv filter=lfs\n"})
    assert "1 file (data.csv) in LFS" in (await call(repo.folder, "search", pattern="a,b")).text
    assert "only a pointer" in (await call(repo.folder, "read", path="data.csv")).text
    repo.write({"data.csv": b"a,b\n"})
    assert "No changes" in await diff(repo, "uncommitted")
    repo.write({"data.csv": b"a,c\n"})
    assert "data.csv (in LFS, and its content has changed)" in await diff(repo, "uncommitted")


async def test_a_filter_is_never_run_and_its_file_is_not_shown_as_rewritten(repo):
    repo.commit("Add", {"a.txt": "stored\n"})
    repo.write({".git/info/attributes": "a.txt filter=own\n", "a.txt": "smudged\n"})
    repo.git("config", "filter.own.clean", "touch ran; cat")
    text = await diff(repo, "uncommitted")
    assert "under a filter" in text and "smudged" not in text and not (repo.folder / "ran").exists()


async def test_a_search_says_what_a_sparse_checkout_lacks(repo):
    repo.commit("Add", {"in/a.txt": "one\n", "out/b.txt": "needle\n"})
    repo.git("sparse-checkout", "set", "in")
    assert (
        "1 file (out/b.txt) outside this sparse checkout" in (await call(repo.folder, "search", pattern="needle")).text
    )
    assert (await call(repo.folder, "search", pattern="needle", path="rev:HEAD")).found
    assert "No changes" in await diff(repo, "uncommitted")


async def test_a_partial_clone_is_mentioned_only_when_it_lacked_something(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("First", {"a.py": "a = 1\n"})
    repo.git("checkout", "-qb", "side")
    repo.commit("Side", {"a.py": "a = 2\n"})
    repo.git("checkout", "-q", "main")
    repo.commit("Main", {"a.py": "a = 3\n"})
    with pytest.raises(AssertionError):
        repo.git("merge", "side")
    repo.commit("Settle", {"a.py": "a = 4\n"})
    subprocess.run(["git", "clone", "-q", "--filter=blob:none", repo.folder.as_uri(), tmp_path / "clone"], check=True)
    assert "partial" not in (await call(tmp_path / "clone", "history")).text
    text = (await call(tmp_path / "clone", "history", path="a.py")).text
    assert "First" in text and "This clone is partial" in text and "damaged" not in text


async def test_the_users_colours_do_not_empty_a_diff(repo):
    repo.commit("Add", {"a.txt": "one\n"})
    repo.git("config", "color.ui", "always")
    repo.write({"a.txt": "two\n"})
    assert "-one\n+two" in await diff(repo, "uncommitted")


async def test_a_partial_clone_follows_an_edited_rename_if_it_has_both_sides(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    lines = "".join(f"line {number}\n" for number in range(20))
    repo.commit("Add", {"old.txt": lines})
    repo.commit("Rename", {"old.txt": None, "new.txt": f"{lines}more\n"})
    for name, kind in (("whole", "blob:limit=1m"), ("bare", "blob:none")):
        repo.git("clone", f"--filter={kind}", repo.folder.as_uri(), tmp_path / name)
        for arguments in ({"path": "new.txt"}, {"revision": "HEAD"}):
            text = (await call(tmp_path / name, "history", **arguments)).text
            assert ("renamed from old.txt" in text) == (name == "whole") == ("partial" not in text)
