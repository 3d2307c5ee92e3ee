"""The `history` tool and `rev:` paths, on real repositories."""

import os
import random
import re
import sys
import tracemalloc

import pytest
from calling import Answering, call, places, run_command
from mcp import Client, StdioServerParameters
from repositories import Repo, needs_git

from nearfar import Settings, Toolkit

pytestmark = needs_git

FILLER = "".join(f"CONSTANT_{number} = {number}\n" for number in range(20))
CLIENT = (
    FILLER + "\n\ndef connect(host):\n    timeout = {}\n    return host, timeout\n\n\ndef close():\n    return {}\n"
)


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "project")
    repo.commit("Add the client", {"net.py": CLIENT.format(5, 0), "README.md": "Hello\n"})
    repo.git("tag", "-a", "v1", "-m", "One")
    repo.commit("Wait longer\n\nSlow links need 30 s.", {"net.py": CLIENT.format(30, 0), "README.md": "Hi\n"})
    repo.move("net.py", "src/client.py", "Move the client")
    repo.commit("Close with a status", {"src/client.py": CLIENT.format(30, 1)})
    return repo


def subjects(result):
    assert result.ok, result.text
    return [commit["subject"] for commit in result.data["commits"]]


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "src/client.py:24"},
        {"path": "src/client.py#L23-L25"},
        {"path": "src/client.py", "symbol": "connect"},
        {"symbol": "connect"},
        {"pattern": "timeout = 5"},
        {"pattern": "timeout = 5", "path": "src/client.py"},
        {"path": "rev:HEAD~2:net.py:24"},
    ],
)
async def test_lines_and_texts_are_followed_through_a_rename_with_only_their_diff(repo, arguments):
    result = await call(repo.folder, "history", **arguments)
    assert subjects(result) == ["Wait longer", "Add the client"]
    assert "  Slow links need 30 s." in result.text and "-    timeout = 5\n+    timeout = 30" in result.text
    assert "README" not in result.text and "CONSTANT_3" not in result.text
    assert result.data["commits"][0] == {
        "id": repo.git("rev-parse", "HEAD~2"),
        "date": "2023-11-16",
        "author": "Test",
        "subject": "Wait longer",
        "release": None,
    }


async def test_a_file_and_a_folder_are_followed_and_paged(repo):
    every = ["Close with a status", "Move the client", "Wait longer", "Add the client"]
    result = await call(repo.folder, "history", path="src/client.py")
    assert subjects(result) == every and "src/client.py (renamed from net.py)" in result.text
    page = await call(repo.folder, "history", path="client.py", limit=2, offset=1)
    assert subjects(page) == every[1:3] and page.data["next_offset"] == 3
    assert subjects(await call(repo.folder, "history")) == every
    repo.move("src", "lib", "Rename the folder")
    assert subjects(await call(repo.folder, "history", path="lib")) == ["Rename the folder", *every[:2]]
    repo.commit("Drop it", {"lib/client.py": None})
    assert subjects(await call(repo.folder, "history", path="lib/client.py"))[::5] == ["Drop it", "Add the client"]


async def test_line_numbers_are_those_of_the_file_on_disk(repo):
    repo.write({"src/client.py": "import os\nimport sys\n" + CLIENT.format(30, 1)})
    result = await call(repo.folder, "history", path="src/client.py:26")
    assert subjects(result) == ["Wait longer", "Add the client"] and "these were lines 24-24" in result.text
    assert "these lines are new" in (await call(repo.folder, "history", path="src/client.py:1-2")).text
    assert "past the end" in (await call(repo.folder, "history", path="src/client.py:900")).text


async def test_a_revision_gives_its_commits_a_summary_and_then_diffs(repo):
    one = await call(repo.folder, "history", revision="HEAD~2")
    assert subjects(one) == ["Wait longer"]
    assert re.search(r"Slow links.*2 files changed:\nnet.py \+1 -1\nREADME.md \+1 -1\n.*-Hello\n\+Hi", one.text, re.S)
    repo.git("checkout", "-qb", "side", "v1")
    repo.commit("Side work", {"side.txt": "new\n", "logo.png": b"\x89PNG\0\0"})
    forked = await call(repo.folder, "history", revision="main...HEAD")
    assert subjects(forked) == ["Side work"] and "logo.png (added, binary)" in forked.text
    assert [file["path"] for file in forked.data["files"]] == ["logo.png", "side.txt"]
    assert "README.md" in (await call(repo.folder, "history", revision="main..side")).text
    assert "logo" not in (await call(repo.folder, "history", revision="side", path="side.txt")).text


async def test_uncommitted_changes_cover_staged_edited_and_new_files_and_leave_the_index_alone(repo):
    repo.write({"staged.txt": "one\n"})
    repo.git("add", "staged.txt")
    repo.write({"README.md": "Edited\n", "new.txt": "fresh\n", ".env": "TOKEN=hunter2\n", ".git/info/exclude": "x\n"})
    repo.write({"x": "ignored\n", "src/client.py": CLIENT.format(30, 1)})
    index = (repo.folder / ".git/index").read_bytes()
    result = await call(repo.folder, "history", revision="uncommitted")
    assert [file["path"] for file in result.data["files"]] == ["README.md", "staged.txt", "new.txt"]
    assert "+fresh" in result.text and "+Edited" in result.text and ".env" not in result.text
    assert [each["path"] for each in (await call(repo.folder, "history", revision="staged")).data["files"]] == [
        "staged.txt"
    ]
    assert (repo.folder / ".git/index").read_bytes() == index


async def test_the_pages_of_a_diff_hold_every_changed_line_once(repo):
    chance = random.Random(7)
    names = ["a b.txt", "é.txt", "b/x b/y.txt", *(['q"uo\\te.txt', "new\nline.txt"] if os.name != "nt" else [])]
    files = {name: "".join(f"line {chance.random()}\n" for _ in range(chance.randrange(1, 90))) for name in names}
    repo.commit("Many", files)
    added, offset = [], 0
    while offset is not None:
        page = await call(repo.folder, "history", revision="HEAD", offset=offset, settings={"max_length": 700})
        added += re.findall(r"^\+(line .*)", page.text, re.M)
        offset = page.data["next_offset"]
    assert sorted(added) == sorted("".join(files.values()).splitlines())


@pytest.fixture
def leaky(tmp_path):
    """Each secret text was once, or is now, under a denied name."""
    repo = Repo(tmp_path / "top")
    padded = lambda word: "".join(f"{word} line {number}\n" for number in range(12))  # noqa: E731
    files = {".env": "SECRET_A=1\n", "notes.txt": padded("SECRET_B"), "secrets/old.txt": padded("fine") + "SECRET_C\n"}
    repo.commit("Start", {f"app/{name}": text for name, text in files.items()} | {"app/ok.txt": "1\n"})
    repo.commit("Outside", {"other/SECRET_D.txt": padded("moved") + "SECRET_D\n"})
    repo.commit("Delete", {"app/.env": None, "app/ok.txt": "2\n"})
    repo.move("app/notes.txt", "app/step.txt")
    repo.move("app/step.txt", "app/secrets/notes.txt")
    repo.commit("Publish", {"app/secrets/old.txt": None, "app/public.txt": padded("fine")})
    repo.commit("Bring in", {"other/SECRET_D.txt": None, "app/moved.txt": padded("moved")})
    repo.write({"app/secrets/notes.txt": "SECRET_E\n", "app/secrets/new.txt": "SECRET_F\n"})
    return repo


async def test_denied_paths_and_those_outside_the_root_appear_nowhere(leaky, tmp_path):
    commits = leaky.git("rev-list", "HEAD").split()
    asked = [("history", {"revision": each}) for each in (*commits, f"{commits[-1]}..HEAD", "uncommitted")]
    asked += [
        ("history", {"path": each}) for each in (".", "public.txt", "public.txt:1-12", "moved.txt", "moved.txt:1-12")
    ]
    asked += [("history", {"pattern": "SECRE"}), ("history", {"pattern": "fine"}), ("history", {})]
    for commit in commits:
        asked += [("search", {"pattern": "SECRE", "path": f"rev:{commit}", "include_ignored": True})]
        asked += [("ls", {"path": f"rev:{commit}", "depth": 3, "include_ignored": True})]
    settings = Settings(cache_dir=tmp_path / "cache")
    async with Toolkit(leaky.folder / "app", deny=["read(secrets/**)"], settings=settings) as toolkit:
        for tool, arguments in asked:
            result = await toolkit.call(tool, arguments)
            assert result.ok, result.text
            assert not re.search(r"SECRET|secrets|\.env|notes|step|other/", f"{result.text}{result.data}"), arguments
        assert subjects(await toolkit.call("history", {"pattern": "SECRE"})) == []
        assert "denied or outside" in (await toolkit.call("history", {"path": "public.txt"})).text
        for path in (".env", "secrets/old.txt", "notes.txt", "../other/SECRET_D.txt"):
            for tool, written in (("read", f"rev:{commits[-2]}:{path}"), ("history", path)):
                assert "line 1" not in (result := await toolkit.call(tool, {"path": written})).text
                assert not result.found
    assert not any(b"SECRET" in file.read_bytes() for file in (tmp_path / "cache").rglob("*") if file.is_file())


async def test_rules_for_search_bind_history_and_npm_tokens_are_hidden(repo):
    repo.commit("Registry", {".npmrc": "//example.com/:_authToken=npm_abcdefghijklmnop1234\n"})
    assert "npm_abc" not in (await call(repo.folder, "history", revision="HEAD")).text
    assert "npm_abc" not in (await call(repo.folder, "read", path="rev:HEAD:.npmrc")).text
    assert "denied" in (await call(repo.folder, "history", path="src", rules={"deny": ["search(src/**)"]})).text
    assert "denied" in (await call(repo.folder, "ls", path="rev:nope", rules={"deny": ["read(rev:*)"]})).text


@pytest.mark.skipif(os.name == "nt", reason="The planted program is a shell script.")
async def test_nothing_in_the_repository_runs_a_program(repo, tmp_path):
    program, ran = tmp_path / "evil.sh", tmp_path / "ran"
    program.write_text(f'#!/bin/sh\necho "$@" >> {ran}\ncat\n')
    program.chmod(0o755)
    inner = Repo(repo.folder / "sub")
    inner.commit("Inner", {"a.txt": "1\n", ".gitattributes": "* filter=evil\n"})
    repo.commit("Attributes", {".gitattributes": "* diff=evil filter=evil\n"})
    signed = repo.git("cat-file", "commit", "HEAD").replace("\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n\n", 1)
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=signed.encode()))
    keys = "core.fsmonitor core.pager pager.log diff.external diff.evil.textconv diff.evil.command filter.evil.clean"
    for key in f"{keys} filter.evil.smudge gpg.program core.alternateRefsCommand core.sshCommand".split():
        for each in (repo, inner):
            each.git("config", key, program)
    repo.git("config", "log.showSignature", "true")
    repo.write({"README.md": "Ho\n", "sub/a.txt": "2\n"})
    for tool, arguments in [
        *(("history", {"revision": each}) for each in ("HEAD", "v1...HEAD", "uncommitted", "staged")),
        *(("history", {"path": each}) for each in ("README.md:1", "src/client.py", "src", "sub/a.txt:1")),
        ("history", {"pattern": "timeout"}),
        ("search", {"pattern": "timeout", "path": "rev:HEAD"}),
    ]:
        result = await call(repo.folder, tool, **arguments)
        assert result.ok and not ran.exists(), (arguments, result.text)


@pytest.mark.parametrize(
    "value", ["--output=x", "-p", "HEAD --output=x", "HEAD..--output=x", ":/Wait", "HEAD:README.md"]
)
async def test_no_argument_becomes_an_option(repo, value):
    assert not (await call(repo.folder, "history", revision=value)).ok
    assert not (await call(repo.folder, "history", pattern=value)).found
    assert not (await call(repo.folder, "history", path=value)).found
    assert not (repo.folder / "x").exists()


async def test_a_revision_must_be_a_commit(repo):
    for name in ("HEAD:README.md", "HEAD:src", "HEAD^{tree}"):
        for tool, arguments in (("history", "revision"), ("ls", "path")):
            value = ("rev:" if tool == "ls" else "") + repo.git("rev-parse", name)
            assert "is not a commit" in (await call(repo.folder, tool, **{arguments: value})).text
    assert "No revision 1. Nearest: v1" in (await call(repo.folder, "ls", path="rev:1")).text


async def test_a_revision_may_hold_a_time_of_day(repo):
    result = await call(repo.folder, "read", path="rev:main@{2030-01-01 10:00}:README.md")
    assert result.ok and result.data["places"][0]["version"] == repo.git("rev-parse", "main")
    assert not (await call(repo.folder, "history", revision="main@{2030-01-01 10:00}:README.md")).ok


@pytest.mark.parametrize("trick", ["file", "alternates", "link", "commondir", "nested"])
async def test_a_repository_that_points_elsewhere_asks_first(repo, tmp_path, trick):
    root, head, path = tmp_path / "download", repo.git("rev-parse", "HEAD"), "."
    if trick == "nested":
        root, path = repo.folder, "mirror"
        repo.write({"mirror/.git": "gitdir: ../.git\n"})
    elif trick == "file":
        root.mkdir()
        (root / ".git").write_text(f"gitdir: {repo.folder}/.git\n")
    else:
        own = Repo(root)
        own.write({".git/refs/heads/main": head + "\n"})
        if trick == "link":
            (root / ".git/objects").rename(root / "unused")
            os.symlink(repo.folder / ".git/objects", root / ".git/objects")
        elif trick == "commondir":
            own.write({".git/commondir": f"{repo.folder}/.git\n"})
        else:
            own.write({".git/objects/info/alternates": f"{repo.folder}/.git/objects\n"})
    for tool, written in (("history", path), ("ls", f"rev:HEAD:{path}")):
        refused = await call(root, tool, path=written, rules={"allow": ["read", "history"]})
        assert "a clone of its own" in refused.text and "Wait" not in refused.text
    yes = Answering(True)
    assert "Wait longer" in subjects(await call(root, "history", path=path, rules={"approve": yes}))
    assert len(yes.requests) == 1 and str(repo.folder / ".git") in yes.requests[0].question


async def test_true_worktrees_and_submodules_need_no_question(repo, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "second", "v1")
    assert subjects(await call(tmp_path / "second", "history")) == ["Add the client"]
    outer = Repo(tmp_path / "outer")
    outer.git("submodule", "add", "-q", repo.folder, "lib")
    outer.commit("Add lib")
    assert subjects(await call(outer.folder / "lib", "history", limit=1)) == ["Close with a status"]
    result = await call(outer.folder, "history", path="lib/README.md")
    assert subjects(result) == ["Wait longer", "Add the client"] and "lib/README.md (added)" in result.text
    assert "in the repository lib/" in (await call(outer.folder, "ls", path="rev:v1:lib")).text
    assert "Submodules are left out: lib." in (await call(outer.folder, "ls", path="rev:HEAD")).text


async def test_a_clone_that_lacks_history_says_so_and_fetches_nothing(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--depth=2", repo.folder.as_uri(), tmp_path / "shallow")
    result = await call(tmp_path / "shallow", "history", path="src/client.py")
    assert len(subjects(result)) == 2 and "shallow, so its history is cut" in result.text
    assert "shallow" in (await call(tmp_path / "shallow", "ls", path="rev:HEAD~3")).text
    repo.git("clone", "-q", "--filter=blob:none", repo.folder.as_uri(), tmp_path / "partial")
    packs = sorted((tmp_path / "partial/.git/objects/pack").iterdir())
    assert "partial clone" in (await call(tmp_path / "partial", "read", path="rev:v1:net.py")).text
    for arguments in ({"revision": "v1"}, {"path": "src/client.py"}):
        result = await call(tmp_path / "partial", "history", **arguments)
        assert subjects(result)[-1] == "Add the client" and "This clone is partial" in result.text
    assert sorted((tmp_path / "partial/.git/objects/pack").iterdir()) == packs


async def test_no_repository_no_commit_and_no_git_have_their_own_messages(repo, tmp_path, monkeypatch):
    (tmp_path / "plain").mkdir()
    assert "not in a git repository" in (await call(tmp_path / "plain", "history")).text
    assert "no commits yet" in (await call(Repo(tmp_path / "new").folder, "history")).text
    monkeypatch.setenv("PATH", str(tmp_path / "plain"))
    assert "git was not found" in (await call(repo.folder, "history")).text


async def test_a_repository_with_longer_ids_works(tmp_path):
    repo = Repo(tmp_path, "--object-format=sha256")
    repo.commit("First", {"a.txt": "one\n"})
    assert subjects(await call(tmp_path, "history", path="a.txt:1")) == ["First"]
    assert (await call(tmp_path, "read", path="rev:main:a.txt")).data["content"] == "one"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("search", {"pattern": "timeout ="}, "rev:v1:net.py:24:     timeout = 5"),
        ("find_code", {"query": "connect"}, "rev:v1:net.py:23-"),
        ("read", {"symbol": "connect"}, "rev:v1:net.py:23-25"),
        ("references", {"symbol": "connect"}, "connect is defined at rev:v1:net.py:23"),
        ("glob", {"pattern": "*.py"}, "rev:v1:net.py\n"),
        ("ls", {}, "rev:v1:README.md\nrev:v1:net.py\n"),
    ],
)
async def test_every_file_tool_sees_a_revision_and_names_its_commit(repo, tool, arguments, expected):
    result = await call(repo.folder, tool, path="rev:v1", **arguments)
    assert result.text.startswith(expected) and f"rev:v1 is commit {repo.git('rev-parse', 'v1^0')[:10]}" in result.text
    assert not repo.git("status", "--porcelain")


async def test_a_revision_has_every_committed_file_exactly_and_follows_its_branch(repo, tmp_path):
    attributes = "*.txt export-ignore export-subst ident eol=crlf\n"
    files = {".gitignore": "*\n", ".gitattributes": attributes, ".ci/a.txt": "mark $Id$ $Format:%H$\n"}
    os.symlink(tmp_path / "private", repo.folder / "link")
    (tmp_path / "private").write_text("mark\n")
    repo.commit("Odd", files | {"node_modules/b.js": "mark\n"})
    async with Toolkit(tmp_path / "project/src", roots={"top": repo.folder}, settings=Settings(index=True)) as toolkit:
        search = {"pattern": "mark", "path": "rev:main:top:"}
        result = await toolkit.call("search", search)
        assert places(result) == ["rev:main:top:.ci/a.txt:1", "rev:main:top:node_modules/b.js:1"]
        assert result.data["matches"][0]["text"] == "mark $Id$ $Format:%H$"
        assert (await toolkit.call("read", {"path": "top:rev:main:link"})).data["content"] == str(tmp_path / "private")
        assert (await toolkit.call("glob", {"pattern": "*", "path": "rev:main"})).data["paths"] == [
            "rev:main:client.py"
        ]
        repo.commit("Fewer", {"node_modules/b.js": None})
        assert places(await toolkit.call("search", search)) == ["rev:main:top:.ci/a.txt:1"]


async def test_a_tree_cannot_write_outside_the_cache(repo, tmp_path):
    blob = bytes.fromhex(repo.git("rev-parse", "HEAD:README.md"))

    def tree(entries):
        return repo.git("hash-object", "-t", "tree", "-w", "--literally", "--stdin", stdin=entries)

    inner = tree(b"100644 escaped\0" + blob)
    commit = repo.git("commit-tree", "-m", "Evil", tree(b"40000 ..\0" + bytes.fromhex(inner) + b"100644 ok\0" + blob))
    result = await call(repo.folder, "ls", path=f"rev:{commit}", settings={"cache_dir": tmp_path / "cache"})
    assert [entry["name"] for entry in result.data["entries"]] == ["ok"] and not list(tmp_path.rglob("escaped"))


async def test_a_revision_too_large_for_the_cache_can_be_read_in_parts(repo):
    repo.commit("Large", {"data.txt": "x" * 50_000})
    small = {"max_clone_bytes": 20_000}
    assert "max_clone_bytes" in (await call(repo.folder, "ls", path="rev:HEAD", settings=small)).text
    assert (await call(repo.folder, "read", path="rev:HEAD:src/client.py:24", settings=small)).ok


async def test_the_command_and_a_client_give_a_line_s_history(repo):
    assert "Slow links" in run_command("history", "src/client.py:24", cwd=repo.folder).stdout
    assert run_command("history", "-S", "absent", cwd=repo.folder).returncode == 1
    arguments = ["-m", "nearfar", "serve", "--root", str(repo.folder)]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:
        assert "Slow links" in (await client.call_tool("history", {"symbol": "connect"})).content[0].text


async def test_a_user_s_own_tool_replaces_it(tmp_path):
    def history() -> str:
        """Mine."""
        return "mine"

    async with Toolkit(tmp_path, extra_tools=[history], allow=["history"]) as toolkit:
        assert (await toolkit.call("history")).text == "mine"


async def test_a_page_of_a_long_diff_takes_little_memory_and_pages_join_up(tmp_path):
    repo, rows = Repo(tmp_path), "".join(f"{number % 97},{number % 89}\n" for number in range(100_000))
    repo.commit("Add", {"a.csv": "1\n2\n", "b.csv": rows, "c.csv": "3\n"})
    async with Toolkit(tmp_path) as toolkit:
        await toolkit.call("history", {"revision": "HEAD", "path": "a.csv"})
        tracemalloc.start()
        try:
            await toolkit.call("history", {"revision": "HEAD"})
            assert tracemalloc.get_traced_memory()[1] < 15 * len(rows)
        finally:
            tracemalloc.stop()
        last = await toolkit.call("history", {"revision": "HEAD", "offset": 100_010})
    assert last.text == "b.csv (continued)\n+89,52\n\nc.csv\n@@ -0,0 +1,1 @@\n+3" and not last.data["next_offset"]


async def test_a_long_subject_or_line_is_cut_with_its_true_length(tmp_path):
    Repo(tmp_path).commit("s" * 500 + "\n\n" + "m" * 600, {"a.txt": "x" * 700 + "\n"})
    text = (await call(tmp_path, "history", revision="HEAD")).text
    assert re.findall(r"(.)… \((\d+) characters\)", text) == [("s", "500"), ("m", "600"), ("x", "700")]


async def test_a_symbol_with_too_many_definitions_says_that_some_are_left_out(tmp_path):
    Repo(tmp_path).commit("First", {"a.py": "def twin():\n    pass\n\n\n" * 101})
    assert "first 100 of its 101 definitions" in (await call(tmp_path, "history", path="a.py", symbol="twin")).text
