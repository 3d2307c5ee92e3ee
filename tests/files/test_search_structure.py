"""`search` with a parser's help: `only`, `syntax`, and the definitions that a pattern seeks."""

import pytest
from calling import call, places

from nearfar.languages import code_patterns
from nearfar.languages.ast_grep import AstGrepProgram
from nearfar.runtime.processes import find_installed

# Each line has `word` in the regions that its marks name: `c` for code, `#` for a comment and `s` for a string.
REGIONS = {
    "a.py": [("c", "word = 1"), ("#", "a = 1  # word"), ("s", "b = 'é # word'"), ("cs", "f'{word} word'")],
    "a.ts": [("c", "`${word}`;"), ("s", "a = '// word';"), ("c#", "word(); /* word */")],
    "a.c": [("s", '#define A "word"'), ("c#", "#define B word /* word */"), ("#", "// 'word")],
    "a.rs": [("#", "/// word"), ("s", 'const A: &str = r#"word"#;'), ("c", "fn word() {}")],
    "a.kt": [("c", 'val a = "$word"'), ("s", 'val b = "word"'), ("#", "/* /* */ word */")],
    "a.swift": [("c", 'let a = "\\(word)"'), ("s", 'let b = "word"'), ("#", "// word")],
    "a.sh": [("c", 'echo "$(word)"'), ("s", "echo 'word'"), ("#", "a # word")],
    "a.sql": [("c", "SELECT word, 'it''s';"), ("s", "SELECT '-- word';"), ("#", "-- it's word")],
    "a.vue": [("#", "<!-- word -->"), ("c", '<b :a="word" />'), ("s", "<script>a('word')</script>")],
}


@pytest.mark.parametrize("regex", [False, True])
@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r\n", "utf-8-sig")])
async def test_only_keeps_the_hits_of_one_region(tmp_path, regex, line_end, encoding):
    for path, lines in REGIONS.items():
        (tmp_path / path).write_bytes("".join(text + line_end for _, text in lines).encode(encoding))
    for only, mark in (("code", "c"), ("comments", "#"), ("strings", "s")):
        result = await call(tmp_path, "search", pattern="wo.d" if regex else "word", regex=regex, only=only)
        wanted = {f"{path}:{n}" for path in REGIONS for n, (marks, _) in enumerate(REGIONS[path], 1) if mark in marks}
        assert set(places(result)) == wanted and result.data["total"] == len(wanted)


async def test_only_says_what_it_left_out_and_what_it_could_not_tell(write):
    root = write({"a.py": "word = 1\n# word\n", "a.hs": "-- word\n", "README.md": "word\n"})
    code = await call(root, "search", pattern="word", only="code", output="count")
    assert code.data["files"] == [{"path": "a.hs", "count": 1}, {"path": "a.py", "count": 1}]
    assert "Not asked for: 1 in comments, 1 in documents and data." in code.text and "(a.hs). All are" in code.text
    strings = await call(root, "search", pattern="word", only="strings")
    assert not strings.found and "with only=strings" in strings.text and "(a.hs). To list them" in strings.text


async def test_source_and_tests_are_told_apart_also_inside_a_rust_file(write):
    rust = "fn word() {}\n#[cfg(test)]\nmod tests {\n    fn a() { word() }\n}\n"
    root = write({"a.rs": rust, "b.py": "word\n", "jvmTest/B.kt": "word\n", "docs/a.md": "word\n"})
    source = await call(root, "search", pattern="word", only="source")
    assert (
        places(source) == ["a.rs:1", "b.py:1"] and "Not asked for: 2 in tests, 1 in docs and examples." in source.text
    )
    assert places(await call(root, "search", pattern="word", only="code,tests")) == ["a.rs:4", "jvmTest/B.kt:1"]


PATTERNS = [
    ("a.py", "save($X, force=True)", "# save(a, force=True)\nsave(\n  a, force=True)\nsave(a)\n"),
    ("a.py", "except Exception: $$$", "try: a()\nexcept Exception:\n  pass\n"),
    ("a.py", "except KeyError:", "try: a()\nexcept KeyError:\n  pass\n"),
    ("a.py", "def $F($$$)", "a = 1\ndef f(a) -> int:\n  pass\n"),
    ("a.py", "def f($$$): $$$", "a = 1\ndef f(a) -> int:\n  pass\n"),
    ("a.rb", "$A.each do |$X| $$$ end", "a = 1\na.each do |b| c end\n"),
    ("a.vue", "save($X)", "<p>save(1)</p>\n<p>{{ save(1) }}</p>\n"),
    ("a.c", "fail($$$)", "void fail(int a);\nint f() { return fail(1) + 1; }\n"),
    ("a.c", "fail($$$); return $X;", "int f() { fail(1); g();\n fail(2);\n return 1; }\n"),
    ("a.go", "fmt.Println($X)", "package a\nfunc f() { fmt.Println(1) }\n"),
    ("A.java", "catch ($T $E) { }", "class A { void f() { try { g(); }\n catch (E e) { } } }\n"),
    ("a.cs", "void $F() { $$$ }", "class A {\n void f() { g(); } }\n"),
    ("a.php", "$this->save($$$)", "<?php\n$this->save(1);\n"),
    ("a.kt", "save($X)", "fun f() {\n  save(1)\n}\n"),
    ("a.vue", "save($X)", "<p>save(1)</p>\n<script>save('é')</script>\n"),
]


@pytest.mark.parametrize(("path", "pattern", "source"), PATTERNS)
async def test_syntax_matches_code(write, path, pattern, source):
    assert places(await call(write({path: source}), "search", pattern=pattern, syntax=True)) == [f"{path}:2"]


@pytest.mark.parametrize(
    ("path", "pattern", "source"),
    [*PATTERNS, ("a.py", "save('é', $X)", "# ast-grep-ignore\nsave('é', 1)\n"), ("a.py", "save($X) +* ,", "save(1)")],
)
def test_the_program_matches_as_the_library_does(monkeypatch, path, pattern, source):
    pytest.importorskip("ast_grep_py")
    monkeypatch.setattr(code_patterns, "_rules", code_patterns._rules.__wrapped__)
    by_library = code_patterns.match_file(path, source, [pattern])
    monkeypatch.setattr(code_patterns, "ast_grep", lambda: AstGrepProgram(find_installed("ast-grep")))
    assert code_patterns.match_file(path, source, [pattern]) == by_library
    assert list(by_library.lines) == [2] or by_library.problem == "pattern"


async def test_statements_in_a_row_end_with_the_last(write):
    root = write({"a.c": "int f() {\n fail(2);\n return g(\n1);\n h(); }\n"})
    [hit] = (await call(root, "search", pattern="fail($$$); return $X;", syntax=True)).data["matches"]
    assert (hit["line"], hit["end_line"]) == (2, 4)


@pytest.mark.parametrize("pattern", ["save(", "save($X) +* ,", "missing($X) ?? ) ("])
async def test_a_pattern_that_does_not_parse_is_an_error(write, pattern):
    result = await call(write({"a.py": "save(1)\n"}), "search", pattern=pattern, syntax=True)
    assert not result.ok and "does not parse" in result.text


async def test_files_that_syntax_does_not_cover_are_never_no_matches(write):
    root = write({"a.py": "save(1)\n", "b.sql": "SELECT save(1);\n"})
    assert "Not searched: 1 file (b.sql)" in (await call(root, "search", pattern="save($X)", syntax=True)).text
    macro = await call(write({"a.rs": "fn f() { assert!(load(1)); }\n"}), "search", pattern="load($X)", syntax=True)
    assert "(a.rs) with the pattern's words, inside a macro" in macro.text
    alone = await call(root, "search", pattern="save($X)", syntax=True, path="b.sql")
    assert not alone.ok and "Nothing was searched" in alone.text


STORE = "class Store:\n    def save(self):\n        return 1\n\n    def save_all(self):\n        return 2\n"


@pytest.mark.parametrize("pattern", ["def save", "def save(", r"def\s+save\b", "def (save|missing)"])
async def test_a_sought_function_is_shown_whole(write, pattern):
    result = await call(
        write({"a.py": STORE}),
        "search",
        pattern=pattern,
        regex="\\" in pattern or "|" in pattern,
        settings={"show_definitions": True},
    )
    assert result.data["definitions"] == [{"path": "a.py", "start_line": 2, "end_line": 3}]
    assert (
        result.text.startswith("a.py:2-3\n2\t    def save(self):\n3\t        return 1")
        and "return 2" not in result.text
    )


async def test_definitions_are_shown_only_when_plainly_sought_and_few(write):
    long = "def long():\n" + "    step()\n" * 70
    root, on = (
        write({"a.py": STORE + long, **{f"{n}.py": "def many(): return 1\n" for n in range(4)}}),
        {"show_definitions": True},
    )
    outline = await call(root, "search", pattern="class Store", settings=on)
    assert "def save_all(self)" in outline.text and "return" not in outline.text
    assert (await call(root, "search", pattern="def long", settings=on)).text.startswith(
        "a.py:7-77, in outline\n7-77\tdef long()\n\nIt is too long"
    )
    for pattern, settings in (("def many", on), ("save", on), ("def save", {})):
        assert "definitions" not in (await call(root, "search", pattern=pattern, settings=settings)).data


async def test_an_invalid_regex_is_not_claimed_as_tried(write):
    result = await call(write({"a.py": "x = 1\n"}), "search", pattern=r"fire\s+(.*")
    assert "as text; it is not a valid regex" in result.text


async def test_containing_keeps_the_matches_whose_lines_hold_a_text(write):
    root = write({"a.py": 'def f():\n    warn("slow")\n    warn(\n        "Old (x)",\n    )\n    fail("old (x)")\n'})
    asked = {"pattern": "warn($$$)", "syntax": True, "containing": "old (x"}
    assert places(await call(root, "search", **asked)) == ["a.py:3"]
    served = await call(root, "search", **asked, output="grouped", settings={"group_hits": True})
    assert '\n3:warn(\n4:    "Old (x)",\n5:)' in served.text
    assert 'containing "old (x"' in (await call(root, "search", **asked, case_sensitive=True)).text
    assert "goes with syntax" in (await call(root, "search", pattern="warn", containing="old")).text
