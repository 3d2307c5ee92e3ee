"""Matches over several lines, whole words, one-sided context, grouped output, and what globs reach."""

import shutil
import subprocess

import pytest
from calling import call, places, run_command

from nearfar.files.ripgrep import find_ripgrep

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="It needs git.")

SOURCE = """\
class Pump:
    def start(self):
        log(
            "on")
        self.log("a")

    def stop(self):
        log("off")


log("loaded")
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"pattern": 'log(\n            "on"'},
        {"pattern": 'log(\r\n            "on"'},
        {"pattern": r'log\(\n\s+"on"', "regex": True},
        {"pattern": r'log\(\s+"on"', "regex": True, "multiline": True},
    ],
)
async def test_a_match_may_span_lines(write, ending, arguments):
    root = write({"a.py": SOURCE.replace("\n", ending), "blob": SOURCE + "\0"})
    result = await call(root, "search", after=1, **arguments)
    assert result.text == 'a.py:3:         log(\na.py:4:             "on")\na.py-5-         self.log("a")'
    [match] = result.data["matches"]
    assert (match["line"], match["end_line"], match["text"].count("\n"), result.data["total"]) == (3, 4, 1, 1)
    assert (await call(root, "search", output="count", **arguments)).data["files"] == [{"path": "a.py", "count": 1}]


async def test_adjoining_matches_stay_apart_and_a_long_one_is_cut(write):
    root = write({"a": "a\nb\na\nb\n", "long": "start\n" + "x\n" * 500 + "end\n"})
    result = await call(root, "search", pattern="a\nb\n")
    assert [(each["line"], each["end_line"]) for each in result.data["matches"]] == [(1, 2), (3, 4)]
    long = await call(root, "search", pattern="(?s)start.*end", regex=True, multiline=True)
    assert long.data["matches"][0]["end_line"] == 502
    assert long.text.split("\n")[5:] == [
        "long:6: x",
        "long:7: … (lines 7-499 of the match are left out)",
        "long:500: x",
        "long:501: x",
        "long:502: end",
    ]
    assert places(await call(root, "search", pattern=r"a[^\n]*$", regex=True, path="a")) == ["a:1", "a:3"]


async def test_whole_words_and_one_sided_context(write):
    root = write({"a": "one\ncat\nconcat\ncafé\ncafés\n"})
    assert places(await call(root, "search", pattern=["cat", "café"], word=True)) == ["a:2", "a:4"]
    assert (await call(root, "search", pattern="cat", word=True, before=1)).text == "a-1- one\na:2: cat"
    assert (await call(root, "search", pattern="cat", word=True, context=1, before=0)).text == "a:2: cat\na-3- concat"


def test_the_command_takes_several_patterns_paths_and_globs(write):
    root = write(dict.fromkeys(["a/x.py", "a/x.md", "a/x.js", "b/x.py", "c/x.py"], "one\ntwo\nthree\n"))
    line = "search -e one -e three -g *.py --include *.js --exclude-dir b -l a b c/x.py"
    assert run_command(*line.split(), cwd=root).stdout.split() == ["a/x.js", "a/x.py", "c/x.py"]
    assert run_command("search", "two", "a/x.py", "-A1", cwd=root).stdout == "a/x.py:2: two\na/x.py-3- three\n"


async def test_grouped_hits_stand_under_their_definitions(write):
    root = write({"pump.py": SOURCE, "notes": "log(x)\n"})
    result = await call(root, "search", pattern="log(", output="grouped")
    assert result.text.split("\n") == [
        *("notes", "1:log(x)", "", "pump.py"),
        *("-- Pump.start", "3:        log(", '5:        self.log("a")'),
        *("-- Pump.stop", '8:        log("off")', "-- (top level)", '11:log("loaded")'),
    ]
    assert [each["within"] for each in result.data["matches"]] == ["", "Pump.start", "Pump.start", "Pump.stop", ""]


async def test_a_server_groups_searches_with_context_unless_asked_otherwise(write):
    root, served = write({"pump.py": SOURCE}), {"group_hits": True}
    replies = [
        await call(root, "search", pattern="off", settings=served, **arguments)
        for arguments in ({"before": 1}, {"before": 1, "output": "lines"}, {})
    ]
    assert replies[0].text == 'pump.py\n-- Pump.stop\n7-    def stop(self):\n8:        log("off")'
    assert replies[1].text.startswith("pump.py-7-") and replies[2].text.startswith("pump.py:8:")


async def test_a_server_groups_hits_whose_paths_would_repeat_and_merges_many_equal_lines(write):
    path, served = "some/rather/long/path/kiln.py", {"group_hits": True}
    root = write({path: "".join(f"def f{n}():\n    cool()\n    heat({n // 20})\n" for n in range(40))})
    few = await call(root, "search", pattern="heat(0", limit=8, settings=served)
    assert few.text.startswith(f"{path}\n-- f0\n3:heat(0)\n-- f1\n")
    many = await call(root, "search", pattern="heat", settings=served)
    numbers = [",".join(str(3 * n + 3) for n in range(start, start + 20)) for start in (0, 20)]
    assert many.text == f"{path}\n{numbers[0]}:heat(0)\n{numbers[1]}:heat(1)\n\n40 matches in 1 file."
    assert many.data["matches"][0]["text"] == "    heat(0)"
    asked = await call(root, "search", pattern="heat(", output="lines", settings=served)
    assert asked.text.count(path) == 40


async def test_a_server_does_not_repeat_a_tests_title_above_it(write):
    root = write({"a.test.js": 'describe("pump", () => {\n  it("runs dry", () => {\n    dry()\n  })\n})\n'})
    text = (await call(root, "search", pattern="dry", output="grouped", settings={"group_hits": True})).text
    assert text == 'a.test.js\n-- pump\n2:it("runs dry", () => {\n-- pump.runs dry\n3:dry()'


async def test_the_block_of_a_long_raise_has_the_condition_above_it(write):
    root = write(
        {"a.py": "def f():\n" + "    step()\n" * 20 + "    if late:\n        raise Late(\n            1\n        )\n"}
    )
    assert "\n22-    if late:\n23:" in (await call(root, "search", pattern="raise", output="blocks")).text


async def test_shortened_names_keep_the_owners_that_tell_them_apart(write):
    classes = "".join(f"class {name}:\n    def start(self):\n        log()\n" for name in ("Pump", *"ABCDEFGHIJKL"))
    text = (await call(write({"pump.py": classes}), "search", pattern="log(", output="grouped")).text
    assert "\n-- start\n" in text and "\n-- L.start\n" in text


BLOCKS = {
    "a.py": "def short():\n    a = 1\n    return needle\n\n\ndef long():\n"
    + "    step()\n" * 40
    + "    try:\n        step()\n    except Error:\n        needle()\n\n        raise\n    step()\n",
    "b.c": "int f(void)\n{\n" + "  step();\n" * 40 + "  if(needle &&\n     b) {\n    fail();\n  }\n  step();\n}\n",
    "c.js": "const a = 1\nconst needle = make(\n  413\n)\nconst b = 2\n",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_blocks_are_a_short_function_or_the_statement_in_a_long_one(write, line_end):
    root = write({path: text.replace("\n", line_end) for path, text in BLOCKS.items()})
    result = await call(root, "search", pattern="needle", output="blocks")
    spans = {
        (each["path"], each["line"] - len(each["before"]), each["line"] + len(each["after"]))
        for each in result.data["matches"]
    }
    assert spans == {("a.py", 1, 3), ("a.py", 49, 52), ("b.c", 43, 46), ("c.js", 2, 4)}
    assert "Only the start" not in result.text and "\n\n\n" not in result.text
    write({"d.py": "def huge():\n" + "    step()\n" * 70})
    assert "block is shown for d.py:1." in (await call(root, "search", pattern="huge", output="blocks")).text
    assert not (await call(root, "search", pattern="needle", output="blocks", context=2)).ok


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        (r"extends\s+Base\b", "symbol=Base and only=subtypes"),
        (r"class \w+\(.*Base", "symbol=Base and only=subtypes"),
        (r"impl.*\bBase\b.* for", "symbol=Base and only=subtypes"),
        (r"^from \S+ import", "a file as symbol"),
        (r"\.save\(", "OWNER.save and only=calls"),
        (r"fail\(.*\);\n\s*return", "syntax=true"),
        ("class Base", None),
        ("save", None),
    ],
)
async def test_a_pattern_that_shows_what_is_wanted_gets_the_call_for_it(write, pattern, hint):
    root = write({"a.py": "from b import c\nc.save()\n" * 20 + "class Base: pass\n"})
    text = (await call(root, "search", pattern=pattern, regex=True)).text
    assert hint in text if hint else "references" not in text
    alone = await call(root, "search", pattern=pattern, regex=True, rules={"only": ["search"]})
    assert "references" not in alone.text


async def test_a_miss_names_what_was_really_skipped(write):
    root = write({"a": "x", ".env": "needle"})
    assert (await call(root, "search", pattern="needle")).text == (
        'No matches for "needle". Links, binary and denied files are skipped.'
    )
    write({".gitignore": "*.log\ndist\n", "web/dist/b.js": "", "c.log": "", "big": "y\n" * 600_000})
    assert (await call(root, "search", pattern="needle")).text == (
        'No matches for "needle". Not searched: web/dist/, .gitignore, c.log (.gitignore or hidden); '
        "1 file over 1 MB (big); set include_ignored=true. Links, binary and denied files are skipped."
    )
    assert "Not searched: web/dist/ (" in (await call(root, "search", pattern="needle", type="js")).text


@pytest.fixture
def routes(write):
    files = [
        "app/[lang]/(shop)/page.tsx",
        "app/l/(shop)/page.tsx",
        "lib/migrations/a.py",
        ".ci/jobs/a.yml",
        "lib/.lintrc",
    ]
    root = write(dict.fromkeys([*files, ".cache/.lintrc", "lib/.other", ".ssh/config"], "needle"))
    (root / "linked").symlink_to("lib", target_is_directory=True)
    (root / "out").symlink_to("..", target_is_directory=True)
    return root


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [
        ("app/[lang]/(shop)/**", ["app/[lang]/(shop)/page.tsx", "app/l/(shop)/page.tsx"]),
        (r"app/\[lang\]/**", ["app/[lang]/(shop)/page.tsx"]),
        (".ci/**/*.yml", [".ci/jobs/a.yml"]),
        ("**/.lintrc", ["lib/.lintrc"]),
        ("linked/**/*.py", ["lib/migrations/a.py"]),
        ("out/**", []),
        (".ssh/**", []),
    ],
)
async def test_a_glob_reaches_what_it_spells_out(routes, pattern, paths):
    assert (await call(routes, "glob", pattern=pattern)).data["paths"] == paths
    assert places(await call(routes, "search", pattern="needle", glob=pattern)) == [f"{path}:1" for path in paths]


async def test_a_glob_matches_folders(routes):
    assert (await call(routes, "glob", pattern="**/migrations")).data["paths"] == ["lib/migrations/"]
    assert (await call(routes, "glob", pattern="*/")).data["paths"] == ["app/", "lib/"]
    assert (await call(routes, "glob", pattern="app/*")).data["paths"] == ["app/[lang]/", "app/l/"]
    assert places(await call(routes, "search", pattern="needle", glob="migrations")) == ["lib/migrations/a.py:1"]


@needs_git
async def test_a_nested_repository_that_is_named_uses_its_own_ignore_rules(write):
    files = dict.fromkeys(["repos/app/src/a", "repos/app/dist/b", "repos/app/.ci/c", "repos/app/.d"], "needle")
    root = write(files | {".gitignore": "*\n", "repos/app/.gitignore": "dist\n"})
    for folder, arguments in ((".", "init"), ("repos/app", "init"), ("repos/app", "add .ci")):
        subprocess.run(["git", *arguments.split()], cwd=root / folder, check=True, capture_output=True)
    expected = {"repos/app": [".ci/c", "src/a"], "repos/app/src": ["src/a"], "repos/app/dist": ["dist/b"]}
    for path, hits in expected.items():
        assert places(await call(root, "search", pattern="needle", path=path)) == [f"repos/app/{hit}:1" for hit in hits]
    assert (await call(root, "ls", path="repos/app")).text.startswith("repos/app/.ci/\nrepos/app/src/\n\n")


@needs_git
async def test_a_worktrees_copy_ranks_below_the_checkouts(write):
    root = write({"src/a.py": "def needle(): pass\n", "tests/b.py": "needle()\n"})
    for line in ("init", "add .", "-c user.name=T -c user.email=t@example.com commit -m One", "worktree add another"):
        subprocess.run(["git", *line.split()], cwd=root, check=True, capture_output=True)
    assert places(await call(root, "search", pattern="needle"))[:2] == ["src/a.py:1", "tests/b.py:1"]


async def test_a_source_file_with_one_nul_is_read_and_searched_by_name(write):
    root = write({"a.js": 'const before = 1\nconst nul = "\0"\nconst after = 2\n'})
    assert '2\tconst nul = "\\x00"' in (await call(root, "read", path="a.js")).text
    assert places(await call(root, "search", pattern="const", path="a.js")) == ["a.js:1", "a.js:2", "a.js:3"]


async def test_names_add_at_most_a_tenth_to_grouped_hits_with_context(write):
    tests = (
        f"def test_that_a_rather_long_sentence_holds_{n}():\n" + "    step()\n" * 9 + "    needle()\n"
        for n in range(30)
    )
    root = write({"a.py": "".join(f"{test}    check(first_value, second_value, third)\n" for test in tests)})
    result = await call(root, "search", pattern="needle", context=4, output="grouped")
    command = [find_ripgrep(), "--heading", "-n", "-C4", "needle", "."]
    assert len(result.text) <= 1.1 * len(subprocess.run(command, cwd=root, capture_output=True).stdout)
    assert "\n-- test_that_a" in result.text
    assert result.data["matches"][0]["within"] == "test_that_a_rather_long_sentence_holds_0"
