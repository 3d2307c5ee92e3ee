import asyncio
import json
import os
import sys

import psutil
import pytest
from calling import call, places
from systems import IS_WINDOWS

from nearfar import Toolkit
from nearfar.code.search import hits
from nearfar.files import ripgrep, tree
from nearfar.runtime.limits import usable_cores
from nearfar.runtime.processes import run_program


async def test_matches_literal_text_in_any_case(write):
    root = write({"b.txt": "a.b\nAXB\n", "src/a.py": "x = 1\n    A.B()\n"})
    result = await call(root, "search", pattern="a.b")
    assert result.text == "src/a.py:2:     A.B()\nb.txt:1: a.b"
    assert result.data["matches"][0] == {"path": "src/a.py", "line": 2, "text": "    A.B()"}
    assert result.data["total"] == 2
    assert places(await call(root, "search", pattern="a.b", case_sensitive=True)) == ["b.txt:1"]
    assert places(await call(root, "search", pattern="^a.b$", regex=True)) == ["b.txt:1", "b.txt:2"]


async def test_pages_cover_every_hit_once(write):
    root = write({f"f{number:02}.c": "  hit\n" * 4 for number in range(30)})
    first = await call(root, "search", pattern="hit")
    assert "Hits 1-50 of 120; continue with offset=50, or narrow with" in first.text
    pages = [first] + [await call(root, "search", pattern="hit", offset=offset) for offset in (50, 100)]
    assert [place for page in pages for place in places(page)] == [
        f"f{number:02}.c:{line}" for number in range(30) for line in (1, 2, 3, 4)
    ]
    assert [page.data["next_offset"] for page in pages] == [50, 100, None]
    assert "No hits at offset=500: there are 120." in (await call(root, "search", pattern="hit", offset=500)).text


async def test_a_page_ends_where_max_length_does(write):
    result = await call(write({"a": "hit and more\n" * 50}), "search", pattern="hit", settings={"max_length": 60})
    assert places(result) == ["a:1", "a:2", "a:3"]
    assert "offset=3" in result.text


async def test_beyond_the_ranking_limit_the_total_stays_exact_and_the_order_stable(write, monkeypatch):
    monkeypatch.setattr(hits, "MAX_RANKED_HITS", 20)
    root = write({f"{folder}/{n:02}.c": " x\n" * 5 for folder in ("docs", "src") for n in range(40)})
    result = await call(root, "search", pattern="x", limit=10)
    assert result.data["total"] == 400
    assert places(result)[::5] == ["src/00.c:1", "src/01.c:1"]
    assert "Only the first 20 hits" in result.text
    last = await call(root, "search", pattern="x", offset=15)
    assert last.data["next_offset"] is None
    assert "offset=" not in last.text


async def test_a_huge_file_gives_a_lower_bound_and_count_the_exact_total(write):
    root = write({"big.log": "x\n" * 600_000})
    result = await call(root, "search", pattern="x", path="big.log")
    assert not result.data["total_is_exact"]
    assert "lower bound" in result.text
    assert (await call(root, "search", pattern="x", path="big.log", output="count")).data["total"] == 600_000


async def test_context_merges_neighbouring_hits(write):
    root = write({"a": "1\nhit\nhit\n4\n5\n6\nhit\n"})
    result = await call(root, "search", pattern="hit", context=1)
    assert result.text == "a-1- 1\na:2: hit\na:3: hit\na-4- 4\n--\na-6- 6\na:7: hit"


async def test_files_and_count_output(write):
    root = write({"a": "x\nx\n", "b": "x\n", "late.bin": "x\n" + "y\n" * 90_000 + "\0"})
    assert (await call(root, "search", pattern="x", output="files")).text == "a\nb"
    counted = await call(root, "search", pattern="x", output="count")
    assert counted.text == "a: 2\nb: 1\n\n3 matching lines in 2 files."


SKIPPED = ["build/out.py", "debug.log", "node_modules/p/i.py", ".hidden.py", ".github/ci.py", "large.py"]


@pytest.fixture(params=["with .git", "without .git"])
def cluttered(request, write):
    files = dict.fromkeys(["src/app.py", *SKIPPED], "needle\n")
    files |= {".gitignore": "build/\n*.log\n!.hidden.py\n", "large.py": "needle\n" + "#" * 1_100_000}
    return write(files | {"blob.py": b"needle\0"} | ({".git/HEAD": "needle"} if request.param == "with .git" else {}))


@pytest.mark.parametrize("narrowing", [{}, {"glob": "*.py"}, {"glob": "**"}, {"type": "py"}, {"glob": "!*.md"}])
async def test_no_filter_brings_skipped_files_back(cluttered, narrowing):
    assert places(await call(cluttered, "search", pattern="needle", **narrowing)) == ["src/app.py:1"]


async def test_include_ignored_brings_back_all_but_binaries(cluttered):
    result = await call(cluttered, "search", pattern="needle", include_ignored=True)
    assert sorted(places(result)) == sorted(f"{path}:1" for path in ["src/app.py", *SKIPPED])


@pytest.mark.parametrize("file", SKIPPED)
async def test_naming_a_skipped_path_searches_it(cluttered, file):
    for path in (file, file.partition("/")[0]):
        assert places(await call(cluttered, "search", pattern="needle", path=path)) == [f"{file}:1"]


@pytest.mark.parametrize(
    "rules", [{".gitignore": "out/*\n!out/.keep"}, {".gitignore": "out/**"}, {"out/.gitignore": "*"}]
)
async def test_naming_a_folder_whose_contents_are_ignored_searches_them(write, rules):
    root = write({"out/a/b.txt": "needle", "out/.keep": "", **rules})
    assert places(await call(root, "search", pattern="needle")) == []
    assert places(await call(root, "search", pattern="needle", path="out")) == ["out/a/b.txt:1"]


async def test_the_roots_ignore_rules_hold_in_a_named_subfolder(write):
    root = write({".gitignore": "/src/gen/\n*.log", "src/gen/a": "x", "src/b.log": "x", "src/c": "x"})
    assert places(await call(root, "search", pattern="x", path="src")) == ["src/c:1"]


async def test_ignore_rules_above_the_repository_do_not_apply(write):
    root = write({".gitignore": "*", "repo/.git/HEAD": "", "repo/a": "x"})
    assert places(await call(root / "repo", "search", pattern="x")) == ["a:1"]


async def test_no_matches_says_what_was_skipped(write):
    root = write({"a": "foo bar", ".gitignore": "out", "out/b": ""})
    result = await call(root, "search", pattern="bar.*foo")
    assert (result.ok, result.found) == (True, False)
    assert all(word in result.text for word in ("No matches", ".gitignore", "include_ignored", "out/", "regex"))
    assert "regex" not in (await call(root, "search", pattern="foo.baz()")).text
    assert "nothing was searched" not in result.text
    assert "nothing was searched" in (await call(root, "search", pattern="foo", glob="*.rs")).text


async def test_type_and_glob_both_apply(write):
    root = write({"a/x.rs": "x", "b/x.rs": "x", "a/x.py": "x"})
    for name in ("rust", "rs", "Rust"):
        assert places(await call(root, "search", pattern="x", type=name, glob="a/**")) == ["a/x.rs:1"]
    assert "Did you mean python?" in (await call(root, "search", pattern="x", type="pyhton")).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_every_usual_encoding_gives_the_same_reply(write, encoding, line_end):
    root = write({"a.txt": line_end.join(["one", "un café", "three", "é" * 600 + "needle", ""]).encode(encoding)})
    assert (await call(root, "search", pattern="CAFÉ", context=1)).text.partition("\nNot UTF-8")[
        0
    ] == "a.txt-1- one\na.txt:2: un café\na.txt-3- three"
    assert (await call(root, "search", pattern="^one$", regex=True)).text == "a.txt:1: one"
    assert "éneedle (columns 501-606 of 606)" in (await call(root, "search", pattern="needle")).text


async def test_a_latin_1_letter_is_not_found_inside_a_utf_8_character(write):
    root = write({"a": "\u9a6c \u00e9\n"})
    assert places(await call(root, "search", pattern="©")) == []
    assert places(await call(write({"a": "\u9a6c\n"}), "search", pattern="é")) == []


async def test_composed_and_decomposed_accents_find_each_other(write):
    root = write({"a": "caf\u00e9\ncafe\u0301\ncafe\n"})
    for pattern in ("caf\u00e9", "cafe\u0301"):
        assert places(await call(root, "search", pattern=pattern)) == ["a:1", "a:2"]


async def test_a_long_line_gives_an_excerpt_around_the_match(write):
    root = write({"min.js": "a" * 400_000 + "NEEDLE" + "b" * 400_000})
    result = await call(root, "search", pattern="needle")
    assert "aNEEDLEb" in result.text
    assert len(result.text) < 400


POSIX_NAMES = [] if IS_WINDOWS else ["a b:1:.txt", "new\nline", "\x1b[31m", "x\n./y"]
# macOS takes no name that is not UTF-8.
LINUX_NAMES = [os.fsdecode(b"caf\xe9")] if sys.platform == "linux" else []


@pytest.mark.parametrize("name", ["-rf", "a b", "日本語", "a\u202eb", *POSIX_NAMES, *LINUX_NAMES])
async def test_an_odd_file_name_is_one_line_that_read_accepts(write, name):
    root = write({name: "--needle\n", "z": "--needle\n"})
    result = await call(root, "search", pattern="--needle")
    lines = [line for line in result.text.split("\n") if line != "z:1: --needle"]
    assert len(lines) == 1
    assert "\x1b" not in result.text
    json.dumps([result.text, result.data], ensure_ascii=False).encode()
    for path in (lines[0].removesuffix(":1: --needle"), *(match["path"] for match in result.data["matches"])):
        assert (await call(root, "read", path=path)).data["content"] == "--needle"


async def test_a_ripgrep_config_file_changes_nothing(write, monkeypatch):
    root = write({"a": "x", ".rgrc": "--invert-match\n"})
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(root / ".rgrc"))
    assert places(await call(root, "search", pattern="x")) == ["a:1"]


async def test_an_unreadable_ignore_file_is_named(write):
    result = await call(write({"a": "x", ".gitignore": "a\n".encode("utf-16")}), "search", pattern="x")
    assert "Could not be read: .gitignore" in result.text
    assert "UTF-8" in result.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pattern": "(a", "regex": True}, "unclosed group"),
        ({"pattern": "(?<=a)b", "regex": True}, "look-around"),
        ({"pattern": "a", "glob": "*" * 2000}, "Invalid glob"),
        ({"pattern": "a", "path": "blob"}, "binary file"),
    ],
)
async def test_bad_input_is_an_error_that_names_the_cause(write, arguments, message):
    result = await call(write({"a": "a", "blob": b"a\0"}), "search", **arguments)
    assert not result.ok
    assert message in result.text


def use_as_ripgrep(script, tmp_path, monkeypatch, release="15.2.0"):
    def run_script(command, *arguments, **options):
        if command[1:] == ["--version"]:
            return run_program([sys.executable, "-c", f"print('ripgrep {release}')"], *arguments, **options)
        python = [
            sys.executable,
            "-c",
            f"import os, subprocess, sys, time\nsys.stderr.reconfigure(newline='')\n{script}",
        ]
        return run_program([*python, *command[1:]], *arguments, **options)

    monkeypatch.setattr(ripgrep, "find_ripgrep", lambda: str(tmp_path / "rg"))
    monkeypatch.setattr(ripgrep, "run_program", run_script)


@pytest.mark.parametrize(
    "script", ["sys.exit(2)", "print('rg: boom', file=sys.stderr); sys.exit(2)", "os.kill(os.getpid(), 9)"]
)
async def test_a_ripgrep_failure_is_never_an_empty_result(tmp_path, monkeypatch, script):
    use_as_ripgrep(script, tmp_path, monkeypatch)
    for tool in ("search", "glob"):
        assert (await call(tmp_path, tool, pattern="x")).text.startswith("Error: ripgrep failed")


async def test_an_unreadable_path_is_named_unless_it_is_denied(write, monkeypatch):
    root = write({"locked/a": "", "secret/a": ""})
    complain = "print(f'rg: ./{name}: Permission denied (os error 13)', file=sys.stderr)"
    listing = f"if '--max-depth=1' in sys.argv: sys.exit(subprocess.call([{ripgrep.find_ripgrep()!r}, *sys.argv[1:]]))"
    use_as_ripgrep(f"{listing}\nfor name in ('locked', 'secret'): {complain}\nsys.exit(2)", root, monkeypatch)
    for tool in ("search", "glob"):
        result = await call(root, tool, pattern="x", rules={"deny": ["read(secret)"]})
        assert result.text.endswith("Could not be read: locked: Permission denied (os error 13).")
        assert (await call(root, tool, pattern="x", path="locked")).text.startswith("Error: Cannot read locked")


async def test_many_searches_at_once_take_turns_and_leave_read_free(write, monkeypatch):
    use_as_ripgrep("time.sleep(60)", root := write({"a": "x"}), monkeypatch)
    toolkit, before = Toolkit(root), set(psutil.Process().children())
    searches = asyncio.gather(*(toolkit.call("search", {"pattern": "x"}) for _ in range(20)), return_exceptions=True)
    assert (await toolkit.call("read", {"path": "a"})).ok
    assert "Did you mean" not in (await toolkit.call("read", {"path": "typo"})).text  # It answers, though with no hint.
    assert (
        0
        < len(set(psutil.Process().children()) - before)
        <= max(1, usable_cores() // tree.CORES_PER_SCAN) + tree.MAX_SHORT_SCANS
    )
    searches.cancel()
    await asyncio.wait([searches])


async def test_the_deadline_and_cancelling_both_end_the_process(tmp_path, monkeypatch):
    use_as_ripgrep("time.sleep(60)", tmp_path, monkeypatch)
    before = set(psutil.Process().children())
    result = await call(tmp_path, "search", pattern="x", settings={"timeout": 0.2})
    assert result.text.startswith("Error: Timeout: search did not finish in 0.2 s")
    task = asyncio.create_task(Toolkit(tmp_path).call("search", {"pattern": "x"}))
    while set(psutil.Process().children()) <= before:
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert set(psutil.Process().children()) <= before


async def test_a_root_that_is_ignored_whole_from_above_is_searched(write):
    root = write({"venv/.gitignore": "# A virtual environment.\r\n*\r\n", "venv/lib/pkg/a.py": "needle"}) / "venv/lib"
    assert places(await call(root, "search", pattern="needle")) == ["pkg/a.py:1"]
    assert (await call(root, "glob", pattern="*.py")).text == "pkg/a.py"
    assert (await call(root, "ls")).text == "pkg/"


async def test_a_repository_below_a_blanket_rule_keeps_its_own_rules(write):
    files = {".gitignore": "*", "repo/.git/HEAD": "", "repo/.gitignore": "b", "repo/a": "x", "repo/b": "x"}
    assert places(await call(write(files) / "repo", "search", pattern="x")) == ["a:1"]


@pytest.mark.parametrize("arguments", [{"pattern": "absent"}, {"pattern": "n", "output": "count"}])
async def test_a_named_binary_is_called_one_whatever_is_asked(tmp_path, arguments):
    (tmp_path / "a").write_bytes("needle".encode("utf-16-le"))
    assert "without a byte order mark" in (await call(tmp_path, "search", path="a", **arguments)).text


@pytest.mark.parametrize("count", [200, 201, 1_500, 1_501])
async def test_a_high_limit_gives_every_hit_that_fits(write, count):
    result = await call(write({"a": "x\n-\n" * count}), "search", pattern="x", context=1, limit=10_000)
    assert len(places(result)) == count


async def test_any_offset_past_the_end_gives_the_total(write):
    assert "there are 1." in (await call(write({"a": "x"}), "search", pattern="x", offset=10**30)).text


@pytest.mark.parametrize("release", ["13.0.0", "14.1.1", "150.0.0"])
async def test_another_release_of_ripgrep_is_refused(tmp_path, monkeypatch, release):
    use_as_ripgrep("", tmp_path, monkeypatch, release)
    for tool, arguments in (("search", {"pattern": "x"}), ("ls", {})):
        assert "is not ripgrep 15" in (await call(tmp_path, tool, **arguments)).text
