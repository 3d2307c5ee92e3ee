"""`references` beyond a list of lines: kinds, callers, callees, subtypes and a file's imports."""

import random

import pytest
from calling import call, run_command

CHAIN = {
    "core.py": "def save(): ...\n",
    "app.py": (
        "from core import save\n"
        "def store():\n    save()\n"
        "def handle():\n    store()\n    retry()\n"
        "def retry():\n    handle()\n"
        "def guess(module):\n    module.save()\n"
        "def main():\n    guess(None)\n"
        "hooks = [save]\n"
    ),
    "tests/test_app.py": "import app\ndef test_it():\n    app.store()\n",
}


def listed(result, *fields):
    assert result.ok, result.text
    return [" ".join(str(use.get(each)) for each in fields) for use in result.data["references"]]


async def test_each_use_has_its_kind_and_only_narrows(write):
    root = write(CHAIN)
    everything = await call(root, "references", symbol="save")
    assert listed(everything, "line", "kind", "level") == ["1 import 1", "3 call 1", "13 other 1", "10 call 1"]
    calls = await call(root, "references", symbol="save", only="calls")
    assert listed(calls, "line") == ["3", "10"] and "Not asked for: 1 import, 1 other use." in calls.text
    assert listed(await call(root, "references", symbol="store", only="calls,tests"), "path") == ["tests/test_app.py"]
    assert listed(await call(root, "references", symbol="store", glob="!tests"), "path") == ["app.py"]
    assert "only takes calls, imports" in (await call(root, "references", symbol="save", only="cats")).text


async def test_many_tests_and_many_possible_uses_are_folded_and_can_be_unfolded(write):
    tests = "import core\n" + "".join(f"def test_{n}(): core.save()\n" for n in range(5))
    root = write(CHAIN | {"tests/test_core.py": tests, "more.py": "def f(a):\n" + "    a.save()\n" * 11})
    assert "tests/test_core.py:2,3,4,5,6 (5 tests)" in (await call(root, "references", symbol="save", depth=2)).text
    assert "test_4" in (await call(root, "references", symbol="save", depth=2, only="tests")).text
    served = {"symbol": "save", "settings": {"group_hits": True}}
    text = (await call(root, "references", **served)).text
    assert "more.py:2,3,4," in text and "a.save()" not in text and "for all their text, use offset=8" in text
    assert (await call(root, "references", offset=8, **served)).text.count("a.save()") == 11


async def test_a_served_tree_leaves_a_flood_of_guesses_to_the_next_page_and_overrides_stand_apart(write):
    guesses = "".join(f"def g{n}(a): a.save()\n" for n in range(30))
    kinds = "class Base:\n    def run(self): ...\n    def go(self): self.run()\ndef f(a): a.run()\n"
    kinds += "".join(f"class K{n}(Base):\n    def run(self): ...\n" for n in range(12))
    root, served = write(CHAIN | {"guesses.py": guesses, "kinds.py": kinds}), {"settings": {"group_hits": True}}
    first = await call(root, "references", symbol="save", depth=2, **served)
    rest = await call(root, "references", symbol="save", depth=2, offset=first.data["next_offset"], **served)
    assert "guesses.py" not in first.text and "the rest are only possible" in first.text and "g29" in rest.text
    text = (await call(root, "references", symbol="Base.run", **served)).text
    assert "a.run()" in text and "12 define it in a related type" in text


async def test_an_import_under_main_is_lazy(write):
    root = write({"a.py": "", "b.py": "if __name__ == '__main__':\n    import a\n"})
    assert listed(await call(root, "references", symbol="a.py"), "timing") == ["lazy"]


async def test_a_type_nested_in_another_and_an_impl_for_tests_are_no_subtypes_in_source(write):
    kotlin = "class Mine : Adapter.Factory()\nclass Other : Converter.Factory()\n"
    rust = "trait Read {}\nimpl Read for A {}\n#[cfg(test)]\nimpl Read\nfor B\n{\n}\nimpl Read for C {}\n"
    root = write({"Adapter.java": "interface Adapter { class Factory {} }", "a.kt": kotlin, "src/lib.rs": rust})
    assert listed(await call(root, "references", symbol="Adapter.Factory", only="subtypes"), "name") == ["Mine"]
    assert listed(await call(root, "references", symbol="Read", only="subtypes,source"), "name") == ["A", "C"]


async def test_callers_come_as_a_tree_with_cycles_cut_and_doubt_passed_down(write):
    result = await call(write(CHAIN), "references", symbol="save", only="calls", depth=9)
    assert result.text.split("\n\n")[1] == (
        "7 uses, 2 only possible (?):\n"
        "app.py:3 store\n"
        "  :5 handle\n"
        "    :8 retry\n"
        "      :6 handle\n"
        "  tests/test_app.py:3 test_it\n"
        "app.py:10 guess ?\n"
        "  :12 main ?"
    )
    assert "12 2 False" in listed(result, "line", "level", "certain")


async def test_tests_are_reached_through_source_that_is_not_listed(write):
    result = await call(write(CHAIN), "references", symbol="save", only="tests", depth=2)
    assert listed(result, "path", "level") == ["tests/test_app.py 2"] and "store (only on the way)" in result.text


async def test_pages_of_a_tree_hold_each_use_once(write):
    root, arguments = write(CHAIN), {"symbol": "save", "depth": 9}
    pages = [await call(root, "references", limit=3, offset=offset, **arguments) for offset in (0, 3, 6)]
    whole = await call(root, "references", **arguments)
    assert [each for page in pages for each in listed(page, "path", "line")] == listed(whole, "path", "line")


@pytest.mark.parametrize("seed", range(3))
async def test_callers_and_callees_agree_with_a_random_call_graph(write, seed):
    chance = random.Random(seed)
    calls = {number: chance.sample(range(12), 2) for number in range(12)}
    bodies = (f"def f{number}():\n" + "".join(f"    f{each}()\n" for each in calls[number]) for number in calls)
    root = write({"a.py": "".join(bodies)})
    callers = {number: [each for each in calls if number in calls[each]] for number in calls}
    for only, edges, field in (("calls", callers, "within"), ("callees", calls, "name")):
        levels, reached, level = {}, [0], 0
        while reached := [each for own in reached for each in edges[own] if each not in levels]:
            levels |= dict.fromkeys(reached, level := level + 1)
        result = await call(root, "references", symbol="f0", only=only, depth=20)
        first = {use[field]: use["level"] for use in reversed(result.data["references"])}
        assert first == {f"f{number}": level for number, level in levels.items()}


async def test_callers_of_a_constructor_are_those_that_make_the_object_with_its_arguments(write):
    source = (
        "class A {\n  static void check() {}\n  A(int a) { check(); }\n  A(String a) {}\n  A() { this(1); }\n"
        '  void f() { new A(1); }\n  void g() { new A("a"); }\n}\n'
    )
    result = await call(write({"A.java": source}), "references", symbol="check", only="calls", depth=2)
    assert listed(result, "line", "level", "certain") == ["3 1 True", "5 2 True", "6 2 True"]
    assert "A.A(int)" in result.text


@pytest.mark.parametrize(
    ("path", "symbol", "source"),
    [
        ("a.go", "Make", "package a; func Make[T any](a T) {}\nfunc use() { Make[int](1) }\n"),
        ("a.cc", "Box", "struct Box { Box(int); };\nvoid use() { Box box(1); }\n"),
        ("a.cs", "Box", "class Box { Box(int a) {} }\nclass Big : Box { Big() : base(2) {} }\n"),
        ("a.scala", "size", "class Box { def size = 3 }\nobject Use { def go(box: Box) = box.size }\n"),
    ],
)
async def test_calls_that_are_not_a_name_and_a_parenthesis(write, path, symbol, source):
    assert listed(await call(write({path: source}), "references", symbol=symbol, only="calls"), "line") == ["2"]


async def test_callees_are_given_with_their_definitions_and_the_rest_by_name(write):
    files = {"a.c": "void run(void) {\n  load(1);\n  printf(1);\n}\n", "b.c": "int load(int n) {\n  return 1;\n}\n"}
    result = await call(write(files), "references", symbol="run", only="callees")
    assert result.data["references"][0]["definition"] == {"path": "b.c", "line": 1}
    assert "b.c:1 load, called at 2" in result.text and "Not found in the project: printf." in result.text


SUBTYPES = {
    "a.py": (
        "class Base: ...\nclass A(\n    Base[int],\n): ...\nclass B(A): ...\nclass C(list[Base], metaclass=Base): ...\n"
    ),
    "a.ts": "interface Base {}\nclass A implements Base {}\n\n\nclass B extends A {}\nclass C extends Array<Base> {}\n",
    "A.java": (
        "interface Base {}\nclass A implements Base {}\n\n\nclass B extends A {}\nclass C { Base b = () -> {}; }\n"
    ),
    "a.cs": "interface Base {}\nclass A : Base {}\n\n\nclass B : A {}\nclass C : List<Base> {}\n",
    "a.cc": "class Base {};\nclass A : public Base {};\n\n\nclass B : A {};\nclass C { Base b; };\n",
    "a.kt": "interface Base\nopen class A : Base\n\n\nclass B : A()\nclass C(val b: Base) : List<Base>\n",
    "a.swift": "protocol Base {}\nextension A: Base {}\nclass A {}\n\nclass B: A {}\nclass C { var b: Base }\n",
    "a.scala": "trait Base\nclass A extends Other with Base\n\n\nobject B extends A\nclass C extends List[Base]\n",
    "a.dart": "class Base {}\nclass A implements Base {}\n\n\nclass B extends A {}\nclass C extends List<Base> {}\n",
    "a.rs": "trait Base {}\ntrait A: Base {}\nstruct B;\n\nimpl A for B {}\nimpl From<&dyn Base> for B {}\n",
    "a.php": (
        "<?php interface Base {}\nclass A implements Base {}\n\n\nclass B extends A {}\nclass C { public Base $b; }\n"
    ),
    "a.rb": "module Base; end\nclass A\n  include Base\nend\nclass B < A; end\nclass C; X = Base; end\n",
}


@pytest.mark.parametrize("path", SUBTYPES)
async def test_subtypes_are_found_at_any_depth_where_they_are_declared(write, path):
    result = await call(write({path: SUBTYPES[path]}), "references", symbol="Base", only="subtypes")
    assert listed(result, "name", "line", "level", "certain", "kind") == ["A 2 1 True subtype", "B 5 2 True subtype"]


@pytest.mark.parametrize(("made", "said"), [("object : Base {}", "1 anonymous"), ("Own()", "none of them anonymous")])
async def test_subtypes_say_whether_any_is_anonymous(write, made, said):
    root = write({"a.kt": f"interface Base\nclass Own : Base\nfun make() = {made}\n"})
    assert f", {said}:" in (await call(root, "references", symbol="Base", only="subtypes")).text


async def test_neither_a_pattern_nor_a_change_log_calls_a_function(write):
    swift = (
        "func retry(_ n: Int) {}\nfunc run(d: Any) {\n  retry(1)\n  switch d { case .retry(let n): break }\n"
        "  guard case Step.retry(let m) = d else { return }\n}\n"
    )
    root = write({"a.swift": swift, "ChangeLog": "* Mend retry()\n"})
    assert listed(await call(root, "references", symbol="retry", only="calls"), "path", "line") == ["a.swift 3"]


async def test_anonymous_and_implicit_subtypes(write):
    java = (
        "class A {\n  Object f() { return new Base() {}; }\n}\nenum E implements Base {\n  X {},\n  Y\n}\n"
        "interface Base {}\n"
    )
    go = (
        "package a\ntype Shape interface { Area(n int) int }\ntype Box struct{}\ntype Odd struct{}\n"
        "func (b *Box) Area(scale int) int { return 1 }\nfunc (o Odd) Area() int { return 1 }\n"
    )
    rust = "trait Show {}\n#[derive(Show)]\nstruct A;\nmacro_rules! m { ($t:ty) => { impl Show for $t {} } }\n"
    root = write({"A.java": java, "a.go": go, "a.rs": rust})
    result = await call(root, "references", symbol="Base", only="subtypes")
    assert listed(result, "name", "line") == ["(anonymous) 2", "E 4", "(anonymous) 5"] and "2 anonymous" in result.text
    assert listed(await call(root, "references", symbol="Base", only="subtypes", depth=1), "line") == ["2", "4"]
    assert listed(await call(root, "references", symbol="Shape", only="subtypes"), "name") == ["Box"]
    assert listed(await call(root, "references", symbol="Show", only="subtypes"), "line") == ["3", "4"]


async def test_an_overload_is_named_by_its_line_and_a_bare_name_lists_the_ways(write):
    root = write(
        {
            "A.java": (
                'class A {\n  void f(int a) {}\n  void f(String a) {}\n  void g() {\n    f(1);\n    f("");\n  }\n}\n'
            )
        }
    )
    assert listed(await call(root, "references", symbol="f", path="A.java:3"), "line") == ["6"]
    assert "give one of f(int), f(String)." in (await call(root, "references", symbol="f")).text
    assert "No overload fits (long)." in (await call(root, "references", symbol="f(long)")).text


async def test_a_file_gives_its_importers_and_imports_with_their_timing(write):
    files = {
        "shop/cart.py": "import os\nfrom . import money\ndef f():\n    import shop.till\n",
        "shop/money.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from .cart import f\n",
        "shop/till.py": "from shop import cart\ndef g():\n    from shop.cart import f\n",
        "other/cart.py": "",
        "other/use.py": "from . import cart  # shop.cart\n",
    }
    result = await call(root := write(files), "references", symbol="shop/cart.py")
    assert result.text == (
        "shop/cart.py is imported by 2 files:\n-- top-level\nshop/till.py:1\n-- lazy\nshop/till.py:3\n"
        "-- types only\nshop/money.py:3\n\nIt imports 2 of the project's files:\n-- top-level\n"
        "shop/money.py (line 2)\n-- lazy\nshop/till.py (line 4)\n\nNot found in the project: os."
    )
    assert "Several files are named cart.py" in (await call(root, "references", symbol="cart.py")).text
    denied = await call(root, "references", symbol="shop/cart.py", rules={"deny": ["read(shop/cart.py)"]})
    assert not denied.ok and "till" not in denied.text


IMPORTS = {
    "x/b.ts": {"a.ts": "import type { B } from './x/b'\nconst b = () => import('./x/b.js')\n", "x/b.ts": "export {}\n"},
    "x/b.go": {
        "go.mod": "module m.org/p\n",
        "a.go": 'package a\nimport (\n\t"m.org/p/x"\n)\n',
        "x/b.go": "package x\n",
    },
    "src/b.rs": {"src/lib.rs": "mod b;\nuse crate::b::B;\n", "src/b.rs": "pub struct B;\n"},
    "x/B.java": {"A.java": "import x.B;\nclass A {}\n", "x/B.java": "package x;\npublic class B {}\n"},
    "x/All.kt": {"a.kt": "import x.total\n", "x/All.kt": "package x\nfun total() {}\n"},
    "x/b.h": {"a.c": '#include "x/b.h"\n', "x/b.h": "int b;\n", "y/c.c": '#include "b.h"\n', "y/b.h": "int b;\n"},
    "y/b.go": {"go.mod": "module m.org/p\n", "a.go": 'package a; import "m.org/p/y"\n', "y/b.go": "package y\n"},
    "b.dart": {"a.dart": "import 'b.dart' as b;\n", "b.dart": "int b = 1;\n"},
    "lua/b/init.lua": {"a.lua": 'require "b"\n', "lua/b/init.lua": "return 1\n", "plugin/b.lua": "return 2\n"},
    "lib/b.rb": {"a.rb": "require 'b'\n", "lib/b.rb": "B = 1\n"},
    "b.ex": {"a.ex": "defmodule A do\n  alias X.B\nend\n", "b.ex": "defmodule X.B do\nend\n"},
    "x/b.sh": {"a.sh": '. "$HERE/x/b.sh"\n', "x/b.sh": "B=1\n"},
}
IMPORTERS = {
    "x/b.ts": ["1 types only", "2 lazy"],
    "x/b.go": ["3 top-level"],
    "src/b.rs": ["1 top-level", "2 top-level"],
    "b.ex": ["2 top-level"],
}


@pytest.mark.parametrize("path", IMPORTS)
async def test_importers_in_other_languages(write, path):
    result = await call(write(IMPORTS[path]), "references", symbol=path)
    assert listed(result, "line", "timing") == IMPORTERS.get(path, ["1 top-level"])


def test_the_command_has_the_flags(write):
    done = run_command("refs", "save", "--only", "calls", "--only", "source", "--depth", 2, cwd=write(CHAIN))
    assert done.returncode == 0 and "  :5 handle" in done.stdout and "test_it" not in done.stdout
