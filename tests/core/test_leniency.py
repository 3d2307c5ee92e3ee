"""What a model sends is taken where it has one reading, and the command speaks in flags."""

import subprocess
import sys

import pytest
from calling import call, places, run_command
from loopback import Reply, serve

from nearfar import Settings, Toolkit

CORE = "import os\n\n\nclass Engine:\n    def start(self):\n        fuel = 1\n        return fuel\n\n\nLIMIT = 3\n"


@pytest.fixture
def root(write):
    return write(
        {
            "src/pkg/core.py": CORE,
            "src/pkg/util.py": "def fuel(): pass\n",
            "web/util.py": "def start(): pass\n",
            "web/app.js": "const Fuel = 2\n",
            "tests/test_core.py": "class Engine: pass\n",
            "notes.txt": "".join(f"line {number}\n" for number in range(1, 101)),
        }
    )


@pytest.mark.parametrize(
    ("tool", "theirs", "ours"),
    [
        (
            "search",
            {"query": "fuel", "include": "*.py", "head_limit": 1},
            {"pattern": "fuel", "glob": "*.py", "limit": 1},
        ),
        ("search", {"pattern": "fuel", "output_mode": "files_with_matches"}, {"pattern": "fuel", "output": "files"}),
        (
            "search",
            {"pattern": "fuel", "output_mode": "content", "-n": True, "-C": 1},
            {"pattern": "fuel", "context": 1},
        ),
        ("search", {"pattern": "fuel", "-A": 2, "-B": "1"}, {"pattern": "fuel", "after": 2, "before": 1}),
        ("search", {"pattern": "Fuel", "-i": False}, {"pattern": "Fuel", "case_sensitive": True}),
        (
            "search",
            {"pattern": "Fuel", "-i": True, "path": None, "file_path": "web"},
            {"pattern": "Fuel", "path": "web"},
        ),
        ("search", {"pattern": "fuel", "glob": "*.js, util.*"}, {"pattern": "fuel", "glob": "{*.js,util.*}"}),
        ("search", {"pattern": "fuel", "glob": ["*.py", "!core.py"]}, {"pattern": "fuel", "glob": "util.py"}),
        ("search", {"pattern": "fuel", "glob": "*.js util.*"}, {"pattern": "fuel", "glob": "{*.js,util.*}"}),
        ("search", {"pattern": "fuel", "glob": "*.py !core.*"}, {"pattern": "fuel", "glob": "util.py"}),
        ("read", {"path": "notes.txt", "prompt": "line 7"}, {"path": "notes.txt", "query": "line 7"}),
        ("read", {"path": "notes.txt", "pattern": "line 7"}, {"path": "notes.txt", "query": "line 7"}),
        ("search", {"pattern": "fuel", "type": "py,js"}, {"pattern": "fuel"}),
        ("search", {"pattern": "fuel", "type": ["js"], "glob": []}, {"pattern": "fuel", "glob": "*.js"}),
        ("search", {"pattern": "fuel", "path": ["src", "web", "src/pkg/core.py"]}, {"pattern": "fuel"}),
        ("search", {"pattern": "fuel", "path": "src, web"}, {"pattern": "fuel"}),
        ("search", {"pattern": "fuel", "glob": "src\\pkg\\*.py"}, {"pattern": "fuel", "path": "src\\pkg"}),
        (
            "read",
            {"file_path": "notes.txt", "start_line": 3, "end_line": 5},
            {"path": "notes.txt", "offset": 3, "limit": 3},
        ),
        ("read", {"path": "notes.txt", "view_range": [98, -1]}, {"path": "notes.txt", "offset": 98}),
        ("read", {"path": "notes.txt:3-5"}, {"path": "notes.txt", "offset": 3, "limit": 3}),
        ("read", {"path": "notes.txt#L3-L5"}, {"path": "notes.txt", "offset": 3, "limit": 3}),
        ("read", {"path": "notes.txt:50"}, {"path": "notes.txt", "offset": 30, "limit": 41}),
        ("read", {"path": "notes.txt:50:7", "limit": 2}, {"path": "notes.txt", "offset": 50, "limit": 2}),
        ("read", {"path": "notes.txt", "view_range": "[3, 5]"}, {"path": "notes.txt:3-5"}),
        ("read", {"path": "src/pkg/core.py:10"}, {"path": "src/pkg/core.py"}),
        ("search", {"pattern": "fuel", "include": '["*.py", "*.js"]', "path": '["src", "web"]'}, {"pattern": "fuel"}),
        ("glob", {"query": "*.js,*.txt"}, {"pattern": "*.{js,txt}"}),
        ("find_code", {"pattern": "Engine"}, {"query": "Engine"}),
    ],
)
async def test_another_spelling_gives_the_same_reply(root, tool, theirs, ours):
    expected = await call(root, tool, **ours)
    assert expected.found and await call(root, tool, **theirs) == expected


async def test_the_schemas_list_only_our_names_and_are_flat(root):
    for tool in Toolkit(root).definitions("anthropic"):
        properties = tool["input_schema"]["properties"]
        assert not {"file_path", "head_limit", "prompt", "-A"} & set(properties)
        assert {each["type"] for each in properties.values()} <= {"string", "integer", "boolean"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "notes.txt", "file_path": "web/app.js"}, "both set path"),
        ({"path": "notes.txt", "view_range": [5, 2]}, "comes before the first"),
        ({"path": "notes.txt", "end_line": "soon"}, "must be integers"),
        ({"path": "util.py"}, "Several paths end that way: web/util.py, src/pkg/util.py."),
        ({"path": "notes.txt:999"}, "Line 999 is past the end"),
        ({"path": "notes.txt", "view_range": [5]}, "must be the first and last line"),
        ({"path": "../root.py:3"}, "outside the root"),
        ({"path": ".env:1"}, "is denied"),
        ({"symbol": "absent"}, "No definition of absent was found: no file has that name"),
        ({}, "Missing argument path"),
        ({"path": []}, "Missing argument path"),
    ],
)
async def test_what_has_no_one_reading_is_an_error(root, arguments, message):
    result = await call(root, "read", **arguments)
    assert not result.ok and message in result.text


async def test_a_limit_that_is_too_high_is_lowered_with_a_note(root):
    result = await call(root, "search", pattern="line", limit=10**6)
    assert result.data["total"] == 100 and result.text.endswith("limit was lowered to 10000, the most that it can be.")


async def test_a_line_gives_the_definition_around_it_and_a_suffix_names_its_file(root):
    result = await call(root, "read", path="pkg/core.py:6")
    assert (result.data["path"], result.data["start_line"], result.data["end_line"]) == ("src/pkg/core.py", 5, 7)
    assert "Line 6 is in Engine.start (lines 5-7).\npkg/core.py was taken to be src/pkg/core.py." in result.text


async def test_a_suffix_never_names_a_denied_file_and_a_real_name_wins(root, write):
    assert not (await call(root, "read", path="core.py", rules={"deny": ["read(src)"]})).ok
    assert (await call(root, "read", path="util.py", rules={"deny": ["read(src)"]})).data["path"] == "web/util.py"
    names = ["notes.txt#L3", "src,web", "src/x64/a"]
    write(dict.fromkeys(names, "real"))
    for path in [*names, "src\\x64\\a"]:
        assert (await call(root, "read", path=path)).text == "1\treal"


async def test_a_symbol_needs_no_path(root):
    result = await call(root, "read", symbol="Engine")
    assert result.text.startswith("src/pkg/core.py:4-7\n4\tclass Engine:")
    assert result.text.endswith("Also defined in: tests/test_core.py:1 (Engine).")
    assert (await call(root, "read", symbol="Engine.start")).data["content"].startswith("    def start")
    assert (await call(root, "read", symbol="start", path="web")).data["path"] == "web/util.py"
    assert (await call(root, "read", symbol="Engine", rules={"deny": ["read(src)"]})).data[
        "path"
    ] == "tests/test_core.py"


async def test_several_paths_are_read_and_listed_together(root):
    result = await call(root, "read", path=["web/app.js", "notes.txt:2-2"])
    assert result.text.startswith("web/app.js\n1\tconst Fuel = 2\n\nnotes.txt:2\n2\tline 2")
    assert (await call(root, "ls", path="web,tests")).text == "web/app.js\nweb/util.py\ntests/test_core.py"


@pytest.mark.parametrize("pattern", ["fuel|LIMIT", r"fuel\|LIMIT", r"def \w+\(", "^LIMIT"])
async def test_a_literal_that_matches_only_as_a_regex_shows_those_hits(root, pattern):
    result = await call(root, "search", pattern=pattern)
    assert result.text.startswith("No matches for the literal text") and "src/pkg/core.py:" in result.text
    assert (result.data["total"], result.found, places(result)) == (0, False, [])
    assert result.data["as_regex"]["total"] > 0
    assert run_command("search", pattern, cwd=root).returncode == 1


async def test_a_prompt_chooses_passages_or_else_gives_the_page(tmp_path):
    long = "".join(f"<h2>Part {n}</h2><p>{'Filler words. ' * 50}</p>" for n in range(30)) + "<p>Kettles boil.</p>"
    with serve({"/": long, "/short": "<h1>One</h1><p>Cups.</p><h1>Two</h1><p>Kettles.</p>"}) as site:
        async with Toolkit(tmp_path, allow=[site.rule]) as toolkit:
            cases = [("/", "kettles"), ("/", "summarize"), ("/short", "kettles")]
            chosen, whole, short = [await toolkit.call("fetch", {"url": site.url(a), "prompt": b}) for a, b in cases]
    assert "Kettles boil." in chosen.text and len(chosen.text) < 2000 and "used as query" in chosen.text
    assert len(whole.data["content"]) == whole.data["total_chars"] and "Cups." in short.text


async def test_a_reply_is_capped_in_bytes_and_its_pages_still_join_up(write):
    text = "".join(f"第{number}行，这是一段很长的中文。\n\n" for number in range(3000))
    root = write({"a.txt": text, "line.txt": "中" * 30_000})
    with serve({"/": Reply(text, "text/plain; charset=utf-8")}) as site:
        settings = Settings(max_length=24_000, max_reply_bytes=36_000)
        async with Toolkit(root, allow=[site.rule], settings=settings) as toolkit:
            pages, start = [], 0
            while start is not None:
                pages.append(await toolkit.call("web_fetch", {"url": site.url(), "start_index": start}))
                start = pages[-1].data["next_index"]
            others = [
                await toolkit.call("read", {"path": "a.txt", "limit": 9000}),
                await toolkit.call("read", {"path": "line.txt"}),
                await toolkit.call("search", {"pattern": "中文", "limit": 9000}),
            ]
            explicit = await toolkit.call("web_fetch", {"url": site.url(), "max_length": 24_000})
    assert "".join(page.data["content"] for page in pages) == text
    assert all(30_000 < len(result.text.encode()) < 40_000 for result in [*pages[:-1], *others])
    assert len(explicit.text.encode()) > 55_000


def test_the_command_gives_advice_as_flags_but_leaves_content_alone(write):
    root = write({"a": "offset=1 include_ignored=true\n" * 2, ".hidden": ""})
    assert run_command("search", "offset=1", "-m1", cwd=root).stdout == (
        "a:1: offset=1 include_ignored=true\n\n"
        "Hits 1-1 of 2; continue with --offset 1, or narrow with PATH, --glob, --type or a longer pattern.\n"
    )
    missed = run_command("search", "limit=9", cwd=root).stdout
    assert '"limit=9"' in missed and "set --include-ignored." in missed
    assert "--offset 9 is past the end" in run_command("read", "a", "--offset", "9", cwd=root).stderr


def test_tool_names_work_as_commands(root):
    assert "src/pkg/core.py" in run_command("--root", root, "find_code", "Engine").stdout
    assert "usage: nearfar fetch" in run_command("web_fetch", "--help").stdout
    assert run_command("read", "--symbol", "LIMIT", cwd=root).stdout == "src/pkg/core.py:10-10\n10\tLIMIT = 3\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-v fuel", "has no -v: it cannot list"),
        ("-rnv fuel", "has no -v"),
        ("-Wall", "If that is text, put -- before it"),
        ("->x", "has no option ->x"),
        ("fuel --color=always", "has no --color"),
        ("fuel --contxt 1", "no option --contxt. Did you mean --context?"),
        ("fuel -", "does not read standard input"),
    ],
)
def test_a_flag_that_is_not_taken_gets_its_true_reason(root, line, message):
    result = run_command("search", *line.split(), cwd=root)
    assert result.returncode == 2 and message in result.stderr


def test_piped_input_is_said_not_to_be_searched(root):
    command = [sys.executable, "-m", "nearfar", "search", "fuel"]
    piped, empty = (subprocess.run(command, cwd=root, input=text, capture_output=True, text=True) for text in ("x", ""))
    assert "does not read standard input" in piped.stderr and not empty.stderr and piped.stdout == empty.stdout


async def test_a_space_in_a_glob_can_still_be_part_of_a_name(write):
    root = write(dict.fromkeys(["a copy.txt", "a1 b.txt", "my docs/a.txt", "c.txt"], "x"))
    for pattern, found in [("* copy.txt", "a copy.txt"), ("a* b*", "a1 b.txt"), ("my docs/*", "my docs/a.txt")]:
        paths = (await call(root, "glob", pattern=pattern)).data["paths"]
        assert found in paths and "c.txt" not in paths


async def test_a_glob_given_as_the_path_of_a_search_is_used_as_one(write):
    root = write({"src/a.js": "needle", "src/b.ts": "needle", "c.js": "needle"})
    result = await call(root, "search", pattern="needle", path="src/*.js")
    assert places(result) == ["src/a.js:1"] and "read as a glob" in result.text
    for outside in ("../*.js", str(root.parent / "*.js")):
        assert "outside" in (await call(root, "search", pattern="needle", path=outside)).text
