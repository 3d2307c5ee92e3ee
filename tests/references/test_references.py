"""`references`: which definition a symbol means, what the reply says, and the gate."""

import json
import subprocess

import pytest
from calling import call, run_command

from nearfar import Settings, Toolkit

SHOP = {
    "shop/cart.py": "def add(): ...\nclass Cart:\n    def add(self): ...\n    def twice(self):\n        self.add()\n",
    "shop/sum.py": "class Sum:\n    def add(self): ...\n    def run(self, other):\n        other.add()  # add\n",
    "app.py": "from shop.cart import add, Cart\nadd()\nCart().add()\nprint('add')\n",
    "tests/test_a.py": "from shop.cart import Cart\ndef test_it():\n    Cart().add()\n",
    "README.md": "Call add.\n",
}


def uses(result):
    assert result.ok, result.text
    return [f"{use['path']}:{use['line']}{'' if use['certain'] else '?'}" for use in result.data["references"]]


def definitions(result):
    return [f"{each['path']}:{each['line']}" for each in result.data["definitions"]]


async def test_the_reply_groups_uses_with_the_certain_first_and_counts_the_rest(write):
    result = await call(write(SHOP), "references", symbol="Cart.add")
    assert result.text == (
        "Cart.add is defined at shop/cart.py:3\n\n"
        "3 certain uses:\napp.py\n3: Cart().add()\n\nshop/cart.py\n-- Cart.twice\n5: self.add()\n\n"
        "tests/test_a.py\n-- test_it\n3: Cart().add()\n\n"
        "1 possible use:\nshop/sum.py\n-- Sum.run\n4: other.add()  # add\n\n"
        "Left out: 1 in comments, 1 in documents and data, 1 in strings, 4 of other things so named; "
        "search lists them."
    )
    assert result.data["total"] == 4
    assert result.data["references"][1] == {
        "path": "shop/cart.py",
        "line": 5,
        "text": "        self.add()",
        "within": "Cart.twice",
        "certain": True,
        "kind": "call",
        "level": 1,
    }


async def test_a_bare_name_means_the_top_level_definition(write):
    result = await call(write(SHOP), "references", symbol="add")
    assert (definitions(result), uses(result)) == (["shop/cart.py:1"], ["app.py:1", "app.py:2", "shop/sum.py:4?"])
    assert "Also so named: Cart.add (shop/cart.py:3), Sum.add (shop/sum.py:2)." in result.text


async def test_an_ambiguous_name_lists_its_definitions_and_can_be_settled(write):
    root = write({"a.py": "def run(): ...\n", "b.py": "def run(): ...\n", "c.py": "import a, b\na.run()\nb.run()\n"})
    result = await call(root, "references", symbol="run")
    assert (definitions(result), uses(result)) == (["a.py:1", "b.py:1"], ["c.py:2?", "c.py:3?"])
    assert "ambiguous" in result.text
    for arguments in ({"symbol": "b.run"}, {"symbol": "b.py:run"}, {"symbol": "run()", "path": "b.py"}):
        assert uses(await call(root, "references", **arguments)) == ["c.py:3"]


async def test_a_line_chooses_among_the_definitions_of_one_file(write):
    result = await call(write(SHOP), "references", symbol="add", path="shop/cart.py:3")
    assert definitions(result) == ["shop/cart.py:3"]
    assert "app.py:3" in uses(result) and "whole root" in result.text


async def test_a_path_that_does_not_define_it_narrows_the_uses(write):
    root = write(SHOP)
    assert uses(await call(root, "references", symbol="Cart.add", path="tests")) == ["tests/test_a.py:3"]
    result = await call(root, "references", symbol="Cart.twice", path="app.py")
    assert (result.ok, result.found) == (True, False)
    assert "No uses of Cart.twice in app.py." in result.text


async def test_a_name_from_outside_the_project_has_only_possible_uses(write):
    root = write({"a.py": "import json\njson.loads('')\ndef f(loads): return loads\n"})
    result = await call(root, "references", symbol="json.loads")
    assert uses(result) == ["a.py:2?"] and "No definition was found" in result.text
    assert not (await call(root, "references", symbol="absent")).found


async def test_pages_add_up_to_the_whole(write):
    root = write({"a.py": "def f(): ...\n" + "f()\nsome.f()\n" * 30})
    whole, pages, offset = uses(await call(root, "references", symbol="f")), [], 0
    async with Toolkit(root, settings=Settings(max_length=150)) as toolkit:
        while offset is not None:
            result = await toolkit.call("references", {"symbol": "f", "offset": offset})
            pages, offset = pages + uses(result), result.data["next_offset"]
            assert offset is None or f"continue with offset={offset}" in result.text
    assert pages == whole and len(whole) == 60


async def test_an_edit_to_a_file_without_the_name_is_seen(write):
    files = {
        "a.py": "class A:\n    def go(self): ...\nclass B:\n    def go(self): ...\n",
        "make.py": "from a import *\ndef make() -> A: ...\n",
        "use.py": "from make import make\nmake().go()\n",
    }
    async with Toolkit(root := write(files)) as toolkit:
        for returned, expected in (("A", ["use.py:2"]), ("B", []), ("A", ["use.py:2"])):
            (root / "make.py").write_text(f"from a import *\ndef make() -> {returned}: ...\n")
            for _ in range(3):
                assert uses(await toolkit.call("references", {"symbol": "A.go"})) == expected


@pytest.mark.parametrize(
    "rules", [{"deny": "read(secret/**)"}, {"deny": "search(secret/**)"}, {"ask": "search(secret)"}]
)
async def test_a_barred_file_is_neither_listed_nor_consulted(write, rules):
    files = {"a.py": "class A:\n    def go(self): ...\n", "b.py": "from secret.make import make\nmake().go()\n"}
    without = await call(root := write(files), "references", symbol="go")
    write({"secret/make.py": "from a import A\ndef make() -> A:\n    A().go()\n"})
    assert await call(root, "references", symbol="go", rules=rules) == without
    assert uses(await call(root, "references", symbol="go")) == ["b.py:2", "secret/make.py:3"]


async def test_denying_search_denies_references(write):
    assert "denied" in (await call(write(SHOP), "references", symbol="add", rules={"deny": "search"})).text


async def test_a_users_tool_of_that_name_replaces_ours(write):
    def references(title: str) -> str:
        """Cite a book."""
        return title.upper()

    async with Toolkit(write(SHOP), extra_tools=[references], allow=["references"]) as toolkit:
        assert (await toolkit.call("references", {"title": "a"})).text == "A"


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "[" * 3000 + "go" + "]" * 3000,
        "x = a" + ".b()" * 400 + ".go()",
        "def broken(:\n  ) go( ]",
        "go = go.go",
    ],
    ids=["nested", "chained", "broken", "circular"],
)
async def test_code_that_cannot_be_followed_still_gives_its_uses(write, text):
    root = write({"a.py": "def go(): ...\n", "b.py": f"from a import go\n{text}\n"})
    result = await call(root, "references", symbol="a.go")
    assert len(uses(result)) == 2 and len(result.text) < 1000


def test_the_command(write):
    root = write(SHOP)
    assert json.loads(run_command("refs", "Cart.add", "tests", "--json", cwd=root).stdout)["total"] == 1
    assert run_command("references", "Cart.twice", cwd=root).returncode == 1


async def test_an_alias_of_what_may_be_the_target_gives_possible_uses(write):
    root = write(
        {"a.ts": "export function go() {}\n", "b.ts": "import { go as run } from 'app/a';\nrun();\nx.run();\n"}
    )
    assert uses(await call(root, "references", symbol="go")) == ["b.ts:1?", "b.ts:2?"]


async def test_past_the_limit_on_parsing_nothing_is_dropped_and_a_path_helps(write):
    caller = "from a import go\ngo()\n#" + "-" * 1_000_000
    root = write({"a.py": "def go(): ...\n"} | {f"{n:02}/b.py": caller for n in range(24)})
    result = await call(root, "references", symbol="go")
    assert uses(result)[-1] == "23/b.py:2?" and result.data["total"] == 48
    assert "gave only whole-word matches" in result.text
    result = await call(root, "references", symbol="go", path="23")
    assert uses(result) == ["23/b.py:1", "23/b.py:2"] and "whole-word" not in result.text


async def test_an_inherited_method_can_be_named_by_its_heir(write):
    root = write(SHOP | {"gift.py": "from shop.cart import Cart\nclass Gift(Cart): ...\n"})
    assert await call(root, "references", symbol="Gift.add") == await call(root, "references", symbol="Cart.add")
    stranger = await call(root, "references", symbol="Basket.twice")
    assert "No definition" in stranger.text and "Also so named: Cart.twice (shop/cart.py:4)" in stranger.text


@pytest.mark.parametrize("symbol", [" ", "two words", "a\nb"])
async def test_text_that_is_no_name_is_an_error(write, symbol):
    assert "must be one name" in (await call(write(SHOP), "references", symbol=symbol)).text


async def test_a_worktrees_copy_does_not_make_a_name_ambiguous(write):
    root = write({"shop/__init__.py": "", "shop/io.py": "def load(): ...\n", "app.py": "from shop.io import load\n"})
    for line in ("init", "add .", "-c user.name=T -c user.email=t@example.com commit -m One", "worktree add another"):
        subprocess.run(["git", *line.split()], cwd=root, check=True, capture_output=True)
    found = (await call(root, "references", symbol="load")).data
    assert [each["path"] for each in found["definitions"]] == ["shop/io.py"]
    assert [use["path"] for use in found["references"] if use["certain"]] == ["app.py"]
