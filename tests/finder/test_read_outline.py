"""`read(outline=true)`."""

import pytest
from calling import call

import nearfar
from nearfar.languages import parsing
from nearfar.languages.outline import outline_of
from nearfar.runtime.workers import WorkerFailed, Workers


async def outline(write, path, source, **arguments):
    async with nearfar.Toolkit(write({path: source})) as toolkit:
        return await toolkit.call("read", {"path": path, "outline": True, **arguments})


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "a.py",
            "LIMIT = 3\n@final\nclass A(B):\n    x = 1\n    def f(\n        self, a: int,\n    ) -> str:\n\t y = 2\n",
            ["1-1\tLIMIT = 3", "2-8\tclass A(B)", "5-8\t  def f(self, a: int) -> str"],
        ),
        (
            "a.ts",
            "export const f = async (a: number) => {\n  const b = 1;\n};\ntest('x', () => {\n  const c = 1;\n});\n",
            ["1-3\texport const f = async (a: number) =>", "4-6\ttest('x')"],
        ),
        (
            "A.java",
            "class A {\n  int x;\n  @Override\n  public <T> T f(T a) throws E {\n  }\n}\n",
            ["1-6\tclass A", "3-5\t  public <T> T f(T a) throws E"],
        ),
        (
            "a.h",
            "typedef struct {\n  int x;\n} point;\nint area(point *p);\nstruct other;\n",
            ["1-3\ttypedef struct { … } point", "4-4\tint area(point *p)"],
        ),
        ("a.rs", "impl Show for A {\n    fn show(&self) {}\n}\n", ["1-3\timpl Show for A", "2-2\t  fn show(&self)"]),
        ("a.rb", "class A < B\n  def f(a)\n  end\nend\n", ["1-4\tclass A < B", "2-3\t  def f(a)"]),
        (
            "README.MD",
            "---\ntitle: x\n---\nTop\n===\n~~~\n# no\n~~~\n<!--\n# no\n-->\n## C# ##\n- item\n---\n#no\n\nLast\n---\n",
            ["4-18\t# Top", "12-15\t  ## C#", "17-18\t  ## Last"],
        ),
    ],
)
async def test_lists_signatures_with_their_lines(write, path, source, expected):
    result = await outline(write, path, source)
    assert result.text.split("\n") == expected


async def test_data_has_qualified_names(write):
    result = await outline(write, "a.go", "package a\nfunc (s *Stack) Push(v int) {\n}\n")
    assert result.data["definitions"] == [
        {"name": "Stack.Push", "signature": "func (s *Stack) Push(v int)", "start_line": 2, "end_line": 3}
    ]


async def test_pages_add_up_to_the_whole(write):
    source, offset, names = "".join(f"def f{number}():\n    pass\n" for number in range(25)), 1, []
    while offset:
        data = (await outline(write, "a.py", source, limit=10, offset=offset)).data
        names += [each["name"] for each in data["definitions"]]
        offset = data["next_offset"]
    assert names == [f"f{number}" for number in range(25)]


async def test_paging_moves_on_from_a_line_with_more_definitions_than_fit(write):
    result = await outline(write, "a.js", "function a(){}function b(){}function c(){}\nfunction d(){}\n", limit=2)
    assert "Line 1 has more definitions than fit" in result.text
    assert result.data["next_offset"] == 2


@pytest.mark.parametrize(
    ("path", "source", "message"),
    [
        ("a.py", "", "a.py has no definitions"),
        ("a.md", "Only prose.\n", "a.md has no headings"),
        ("a.txt", "class of errors\n", "not supported"),
        ("a.zig", "pub fn main() void {\n}\n", "Best effort"),
    ],
)
async def test_says_when_it_has_nothing_or_only_guesses(write, path, source, message):
    result = await outline(write, path, source)
    assert result.ok
    assert message in result.text


async def test_examples_in_a_docstring_are_not_guessed_to_be_definitions(write):
    result = await outline(write, "a.ex", 'defmodule A do\n  @moduledoc """\n  def example do\n  end\n  """\nend\n')
    assert [each["name"] for each in result.data["definitions"]] == ["A"]


async def test_definitions_on_one_line_keep_their_order(write):
    result = await outline(write, "a.js", "class A { first() {} second() {} }\n")
    assert result.text == "1-1\tclass A\n1-1\t  first()\n1-1\t  second()"


async def test_lines_ended_by_a_lone_carriage_return_are_named_as_the_cause(write):
    assert "CR alone" in (await outline(write, "a.py", "def f(): ...\rdef g(): ...\r")).text


async def test_a_parser_that_crashes_gives_way_to_a_best_effort(write, monkeypatch):
    async def crash(*_, **__):
        raise WorkerFailed("its process crashed")

    monkeypatch.setattr(Workers, "run", crash)
    assert (await outline(write, "a.cs", "class A\n{\n}\n")).text.startswith("1-3\tclass A\n\nBest effort")


async def test_deep_nesting_is_no_trouble(write):
    result = await outline(write, "a.js", "function f() {\n" * 3000 + "}\n" * 3000, limit=5000)
    assert result.data["definitions"][0]["end_line"] == 6000


def test_a_parser_that_runs_out_of_time_gives_way_to_a_best_effort(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_PARSE_SECONDS", 0)
    [only] = outline_of("a.py", "def f():\n    pass\n").definitions
    assert (only.name, only.end_line, only.is_guess) == ("f", 2, True)


async def test_an_impl_for_a_qualified_type_does_not_fail_the_outline(write):
    result = await outline(write, "a.rs", "impl<T> Show for <T as Other>::Item {}\nfn after() {}\n")
    assert result.text == "2-2\tfn after()"


async def test_a_best_effort_outline_leaves_fields_out(write):
    result = await outline(write, "a.groovy", "class A {\n  int size = 1;\n  void f() {\n  }\n}\n")
    assert [each["name"] for each in result.data["definitions"]] == ["A", "A.f"]


SUITE = """\
describe('Cart', () => {
  beforeEach(() => {});
  it.each([1])('adds %s (a.b)', async (a) => {
    expect(/x/.test('x')).toBe(true);
  });
  it.todo("later");
});
"""


async def test_a_test_file_lists_its_tests(write):
    result = await outline(write, "a.test.ts", SUITE)
    assert result.text == "1-7\tdescribe('Cart')\n3-5\t  it.each('adds %s (a.b)')\n6-6\t  it.todo(\"later\")"


@pytest.mark.parametrize(
    "symbol", ["adds %s (a.b)", "Cart > adds %s (a.b)", "Cart.adds %s (a.b)", 'it.each("adds %s (a.b)")']
)
async def test_a_test_is_read_by_its_title(write, symbol):
    result = await outline(write, "a.test.js", SUITE, outline=False, symbol=symbol)
    assert (result.data["start_line"], result.data["end_line"]) == (3, 5)


async def test_ruby_specs_are_listed_and_read_by_their_titles(write):
    spec = "RSpec.describe Kiln do\n  it 'cools' do\n    run 'x' do end\n  end\nend\n"
    root = write({"kiln_spec.rb": spec, "kiln.rb": "class Kiln\nend\n"})
    assert (
        await call(root, "read", path="kiln_spec.rb", outline=True)
    ).text == "1-5\tRSpec.describe Kiln\n2-4\t  it 'cools'"
    assert (await call(root, "read", path="kiln_spec.rb", symbol="cools")).data["start_line"] == 2
    assert (await call(root, "read", symbol="Kiln")).data["path"] == "kiln.rb"


async def test_a_query_with_a_symbol_gives_its_matching_lines(write):
    root = write({"a.go": "package a\nfunc f() {\n\tPreRun()\n\tstep()\n\tRun()\n}\nfunc g() { Run() }\n"})
    assert (await call(root, "read", path="a.go", symbol="f", query="run")).data["content"] == "\tPreRun()\n\tRun()"
    assert "No line of f" in (await call(root, "read", path="a.go", symbol="f", query="walk")).text


async def test_a_symbol_narrows_an_outline_to_its_members(write):
    root = write({"a.py": "class A:\n    def f(self): ...\nclass B:\n    def g(self): ...\nclass C: ...\n"})
    result = await call(root, "read", path="a.py", symbol="B, C", outline=True)
    assert [each["name"] for each in result.data["definitions"]] == ["B", "B.g", "C"]


async def test_a_symbol_prefers_the_types_own_file_and_a_one_liner_brings_its_longer_namesake(write):
    kiln = "class Kiln {\n  void fire() {\n  }\n}\n"
    jar = "function set(a) { return a }\nJar.prototype.set = function (a) {\n  store(a)\n}\n"
    root = write({"Extras.kt": "fun Kiln.fire(n: Int) = fire()\n", "Kiln.java": kiln, "jar.js": jar})
    assert (await call(root, "read", symbol="Kiln.fire")).data["path"] == "Kiln.java"
    assert "store(a)" in (await call(root, "read", path="jar.js", symbol="set")).text


async def test_a_barrel_file_lists_its_exports(write):
    source = "export {\n  a, // why\n  b as c,\n} from './a';\nexport * from './d';\n"
    source += "module.exports = { e, f: require('f') };\n"
    assert (await outline(write, "index.js", source)).text.split("\n") == [
        "1-4\texport { a, b as c } from './a'",
        "5-5\texport * from './d'",
        "6-6\tmodule.exports = { e, f: require('f') }",
    ]
    assert (await outline(write, "index.js", source, outline=False, symbol="c")).data["end_line"] == 4


async def test_a_definition_comes_before_its_tests_and_exports(write):
    root = write(
        {"a.test.ts": SUITE, "index.ts": "export { Cart } from './z/z';\n", "z/z.ts": "export class Cart {}\n"}
    )
    async with nearfar.Toolkit(root) as toolkit:
        assert (await toolkit.call("read", {"symbol": "Cart"})).text == "z/z.ts:1-1\n1\texport class Cart {}"


async def test_restructured_text_has_sections(write):
    source = "=====\n Top\n=====\n\n``a.b``\n=======\nText::\n\n  No\n  --\n\n----\n\n"
    source += "Sub\n~~~\n\n==  ==\na   b\n==  ==\n\nEnd\n===\n"
    assert (
        await outline(write, "a.rst", source)
    ).text == "1-22\t# Top\n5-19\t  ## a.b\n14-19\t    ### Sub\n21-22\t  ## End"
    assert (await outline(write, "a.rst", source, outline=False, symbol="a.b")).data["end_line"] == 19
