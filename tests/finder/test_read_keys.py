"""`symbol` and `outline` for JSON, YAML and TOML."""

import json
import random
import re

import pytest
import yaml
from calling import call

from nearfar.languages import keys
from nearfar.languages.outline import outline_of

PACKAGE = """\
// A comment
{
  "name": "shop", /* another */
  "scripts": {
    "build": "tsc // no comment",
    "test": "vitest",
  },
  "exports": {"./a.js": {"types": "a.d.ts"}, ".": "index.js"},
  "a.b": 1,
  "a": {"b": 2},
  "modules": ["w", "x", "y", {"test": "z"}]
}
"""
WORKFLOW = """\
name: é😀
on: [push]
jobs:
  test:
    steps:
      - uses: a/b
      - run: |
          make

    # About the next
  ? [odd, key]
  : 1
  {{- if .Values.x }}
  image: {{ .Values.image }}:{{ .Values.tag }}
  {{- end }}
  last: 1
"""
PYPROJECT = """\
text = '''
[not.a.table]
'''
[tool.ruff]  # Lint
line-length = 120
[project]
urls."a.b" = { home = "x", at = 1979-05-27 07:32:00 }
[tool.ruff.lint]
select = [
  "E",  # ]
]
[[bin]]
name = "a"
[[bin]]
name = "b"
[bin.extra]
x = 1
"""
FILES = {"p.json": PACKAGE, "ci.yml": WORKFLOW, "p.toml": PYPROJECT, "k.yaml": "kind: A\n---\nkind: B\n"}


@pytest.mark.parametrize(
    ("path", "symbol", "content"),
    [
        *(
            ("p.json", each, '    "test": "vitest",')
            for each in ("scripts.test", "test", "$.scripts.test", "/scripts/test")
        ),
        ("p.json", "modules[3]", '{"test": "z"}'),
        ("p.json", "modules.1", '"x"'),
        ("p.json", 'exports["./a.js"].types', '"a.d.ts"'),
        ("p.json", "exports../a.js.types", '"a.d.ts"'),
        ("p.json", 'exports."."', '"index.js"'),
        ("p.json", '"a.b"', '  "a.b": 1,'),
        ("ci.yml", "on[0]", "push"),
        ("ci.yml", "jobs.test.steps[1]", "      - run: |\n          make"),
        ("ci.yml", "jobs.image", "  image: {{ .Values.image }}:{{ .Values.tag }}"),
        ("ci.yml", "jobs.last", "  last: 1"),
        ("k.yaml", "kind", "kind: A\nkind: B"),
        ("k.yaml", "[1].kind", "kind: B"),
        ("p.toml", "tool", '[tool.ruff]  # Lint\nline-length = 120\n[tool.ruff.lint]\nselect = [\n  "E",  # ]\n]'),
        ("p.toml", "project.urls.a.b.at", "1979-05-27 07:32:00"),
        ("p.toml", "bin[1]", '[[bin]]\nname = "b"\n[bin.extra]\nx = 1'),
        ("p.toml", "[bin.0]", '[[bin]]\nname = "a"'),
    ],
)
async def test_a_path_gives_its_key(write, path, symbol, content):
    saved_on_windows = FILES[path].replace("\n", "\r\n").encode("utf-16")
    result = await call(write({path: saved_on_windows}), "read", path=path, symbol=symbol)
    assert result.data.get("content") == content, result.text
    assert "not valid" not in result.text


def test_a_path_means_its_steps_before_a_key_with_dots():
    chosen, others = outline_of("p.json", PACKAGE, "a.b").look_up("a.b")
    assert [each.name for each in chosen + others] == ["a.b", '"a.b"']


def test_every_name_in_an_outline_leads_to_its_own_value():
    chance = random.Random(2)

    def value(depth):
        names = chance.sample(["a", "A", "a.b", "b", "", ".", "[0]", "0", 'q"', "é x", "a/b", "\\", "$", " a"], 3)
        if depth and (shape := chance.random()) < 0.8:
            return {name: value(depth - 1) for name in names} if shape < 0.5 else [value(depth - 1) for _ in names]
        return chance.choice([1.5, None, "}", "x: y", [], {}])

    for _ in range(10):
        whole = {"top": value(3)}
        for path, text in [
            ("a.json", json.dumps(whole)),
            ("a.yaml", yaml.dump(whole, default_flow_style=True, width=9999)),
        ]:
            for key in outline_of(path, text).definitions:
                [found], _ = outline_of(path, text, key.name).look_up(key.name)
                expected = whole
                for step in keys.key_path(key.name):
                    expected = expected[step]
                assert yaml.safe_load(text[found.start[1] : found.end[1]]) == expected


async def test_a_large_minified_file_gives_one_value_and_pages_a_long_one(write):
    modules = [{"id": number, "tags": ["é"]} for number in range(keys.MAX_KEYS + 5)]
    root = write({"a.json": json.dumps({"modules": modules, "tail": modules[:20]}, separators=(",", ":"))})
    for symbol in ("modules[20004]", "[20004]"):
        assert json.loads((await call(root, "read", path="a.json", symbol=symbol)).data["content"]) == modules[-1]
    pieces, column = [], [1]
    while column:
        result = await call(root, "read", path="a.json", symbol="tail", column=column[0], settings={"max_length": 200})
        pieces.append(result.data["content"])
        column = re.findall(r"column=(\d+)", result.text)
    assert len(pieces) > 1
    assert json.loads("".join(pieces)) == modules[:20]
    outline = await call(root, "read", path="a.json", outline=True, limit=5)
    assert outline.data["content"] == "1-1\tmodules [20005 items]\n1-1\ttail [20 items]"
    assert "folded" in outline.text
    assert "as far as modules [20005 items]" in (await call(root, "read", path="a.json", symbol="modules[30000]")).text


async def test_an_outline_opens_small_values_first_and_any_by_its_path(write):
    root = write(FILES)
    result = await call(root, "read", path="p.json", outline=True, limit=7)
    assert [each["name"] for each in result.data["definitions"]] == [
        "name",
        "scripts",
        "exports",
        '"a.b"',
        "a",
        "a.b",
        "modules",
    ]
    inner = await call(root, "read", path="p.json", outline=True, symbol="scripts")
    assert inner.text == '5-5\tbuild: "tsc // no comment"\n6-6\ttest: "vitest"'


async def test_the_outline_of_one_line_has_pages(write):
    root = write({"a.json": '{"a":1,"b":2,"c":3}'})
    [column] = re.findall(r"column=(\d+)", (await call(root, "read", path="a.json", outline=True, limit=2)).text)
    assert (await call(root, "read", path="a.json", outline=True, column=column)).text == "1-1\tc: 3"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.json", '{\n"a": 1,\n"b" 2}'),
        ("a.json", '{\n"a": 1,"b":' + "[" * 100_000),
        ("a.yaml", "\na: 1\n]\n"),
        ("a.yaml", "{\na: 1, b: " + "{" * 100_000),
        ("a.toml", "[t]\na = 1\nb\n"),
    ],
    ids=range(5),
)
async def test_a_broken_file_gives_its_keys_so_far_and_the_line(write, path, text):
    result = await call(write({path: text}), "read", path=path, symbol="a")
    assert result.ok, result.text
    assert "after line 2 the file is not valid" in result.text


async def test_a_line_and_a_search_hit_are_placed_in_their_key(write):
    root = write({**FILES, "min.json": '{"a":{"b":"vitest"}}'})
    assert "Line 6 is in scripts (lines 4-7)" in (await call(root, "read", path="p.json:6")).text
    assert (await call(root, "read", path="min.json:1")).text == '1\t{"a":{"b":"vitest"}}'
    found = await call(root, "search", pattern="vitest", output="grouped")
    assert {match["path"]: match["within"] for match in found.data["matches"]} == {"p.json": "scripts", "min.json": ""}


async def test_without_a_path_keys_count_only_if_no_code_has_the_name(write):
    root = write({**FILES, "build.py": "def build(): ...\n", **{f"m{n}.py": "test\n" for n in range(40)}})
    assert (await call(root, "read", symbol="build")).text == "build.py:1-1\n1\tdef build(): ..."
    assert (await call(root, "read", symbol="scripts.test")).text.startswith("p.json:6-6")
    assert (await call(root, "read", symbol='exports["./a.js"]')).data["content"] == '{"types": "a.d.ts"}'
