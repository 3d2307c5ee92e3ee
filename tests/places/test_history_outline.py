"""`history` with `outline`: the definitions that a revision added, removed, changed or moved."""

import json
import random

import pytest
from calling import call
from repositories import Repo, needs_git

pytestmark = needs_git

CART = """\
import math

LIMIT = 10


class Cart:
    size = 0

    def add(self, item):
        self.items.append(item)
        return len(self.items)

    def total(self):
        return sum(self.items)


def shipping(weight):
    base = math.ceil(weight)
    return base * 2


def legacy():
    return None
"""
USERS = {
    "app.py": "from cart import Cart, legacy\n\n\ndef buy():\n    legacy()\n    return Cart().add(1)\n",
    "tests/test_app.py": "from app import buy\n\n\ndef test_buy():\n    assert buy()\n",
}


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit("Start", {"cart.py": CART, **USERS})
    return repo


async def outline(repo, revision="HEAD", **arguments):
    result = await call(repo.folder, "history", revision=revision, outline=True, **arguments)
    assert result.ok, result.text
    return result


async def test_with_no_revision_it_is_the_paths_last_commit_with_callers_and_a_short_diff(repo):
    repo.commit("Extend\n\n" + "Why. " * 200 + "\nSigned-off-by: Test", {"cart.py": CART.replace("append", "extend")})
    repo.commit("Other", {"notes.txt": "x"})
    result = await call(repo.folder, "history", path="cart.py", outline=True)
    assert [each["subject"] for each in result.data["commits"]] == ["Extend"] and result.text.count("Why.") < 70
    assert "changed: Cart.add :9\n    used in app.py:6 (buy); tests: tests/test_app.py" in result.text
    assert "\n+        self.items.extend(item)\n" in result.text
    assert (await call(repo.folder, "history", revision="HEAD~1")).text.count("Why.") > 70


async def test_one_commits_outline_names_the_files_outside_the_path_but_no_denied_one(repo):
    repo.commit("Both", {"cart.py": CART + "A = 1\n", "notes.md": "x", "app.py": "B = 1\n", ".env": "C=1\n"})
    assert "The commit also changed app.py, notes.md." in (await outline(repo, path="cart.py")).text
    assert "also changed" not in (await outline(repo, "HEAD~1..HEAD", path="cart.py")).text


@pytest.mark.parametrize(("commits", "removed"), [(13, 0), (1, 18)])
async def test_new_functions_do_not_crowd_out_the_callers_of_a_new_signature(repo, commits, removed):
    repo.commit("Old", {"a_old.py": "".join(f"def old{n}():\n    return {n}\n" for n in range(removed)) + "A = 1\n"})
    for number in range(commits - 1):
        repo.commit("Note", {"notes.txt": str(number)})
    new = "".join(f"def new{n}():\n    pass\n" for n in range(12))
    repo.commit("New", {"a_old.py": "A = 1\n", "b_new.py": new, "cart.py": CART.replace("item):", "item, count):")})
    assert "count) :9\n    used in app.py:6" in (await outline(repo, f"HEAD~{commits}..HEAD")).text


async def test_an_equals_sign_in_a_type_is_not_where_a_value_is_cut(repo):
    values = {
        "a.ts": "export const done: (value: string) => Promise<Map<string, Array<number | undefined>>> = make()\n",
        "a.py": 'age: Annotated[int, Field(gt = 0, description="the years since a customer was born")] = 5\n',
    }
    repo.commit("Values", values)
    text = (await outline(repo)).text
    assert all(f"+ {each.strip()} :1" in text for each in values.values())


async def test_a_list_shows_a_trailer_only_if_it_is_the_match(repo):
    repo.commit("Note\n\nReviewed-by: Checker\nSigned-off-by: Signer", {"notes.txt": "x"})
    text = (await call(repo.folder, "history", message="checker")).text
    assert "Reviewed-by: Checker" in text and "Signer" not in text


async def test_a_few_new_functions_have_their_callers_and_a_long_value_is_cut(repo):
    new = f"\n\nKINDS = {list(range(30))}\nSTEP = 2\n\n\ndef fee():\n    return 1\n"
    repo.commit("Charge", {"cart.py": CART.replace("base * 2", "base * fee()") + new})
    text = (await outline(repo)).text
    assert "+ def fee() :30\n    used in cart.py:19 (shipping)" in text
    assert "+ KINDS = … :26\n  + STEP = 2 :27\n" in text
    repo.commit("Flood", {"more.py": "".join(f"def f{n}():\n    f0()\n" for n in range(13))})
    assert "used in" not in (await outline(repo)).text


async def test_a_commits_id_with_a_symbol_gives_that_commit_and_a_long_list_ends_in_headings(repo):
    for number in range(8):
        repo.commit(f"Rate {number}", {"cart.py": CART.replace("* 2", f"* 2  # {str(number) * 300}")})
    every = await call(repo.folder, "history", symbol="shipping")
    bare = int(every.text.partition("For the diffs of the last ")[2].partition(",")[0])
    assert len(every.data["commits"]) == 9 and every.text.count("\n@@") == 9 - bare and 0 < bare < 8
    rest = await call(repo.folder, "history", symbol="shipping", offset=9 - bare)
    assert f"use offset={9 - bare}." in every.text and rest.text.count("\n@@") == bare
    assert (await call(repo.folder, "history", symbol="shipping", limit=9)).text.count("\n@@") == 9
    named = {"symbol": "shipping", "revision": every.data["commits"][2]["id"][:10]}
    assert [each["subject"] for each in (await call(repo.folder, "history", **named)).data["commits"]] == ["Rate 5"]
    assert len((await call(repo.folder, "history", **named, offset=1)).data["commits"]) == 6


async def test_long_signatures_come_as_the_parameters_that_differ_and_type_hints_as_names(repo):
    def source(hint, *parameters):
        hinted = "".join(f"def f{n}(a: {hint} = 1) -> {hint}: ...\n" for n in range(7))
        return f"{hinted}def make({', '.join(parameters)}): ...\ndef g(a: int = {len(hint)}): ...\n"

    many = [f"option_{n}: dict[str, int] | None = None" for n in range(30)]
    repo.commit("One", {"a.py": source("int", "gone", "a=1", *many, "last=1")})
    repo.commit("Two", {"a.py": source("float", "a=1", "new='a, b'", *many, "last=2")})
    text = (await outline(repo)).text
    assert "~ make :8, parameters: removed gone; added new='a, b'; now last=2\n" in text and "option_" not in text
    assert "changed, with other type hints: f0 :1, f1 :2," in text and "now def g(a: int = 5)" in text


async def test_files_in_which_only_imports_changed_share_a_title_and_a_removed_class_names_its_members(repo):
    repo.commit("One", {f"m{n}.py": "import a\n" for n in range(4)})
    repo.commit("Two", {f"m{n}.py": "import b\n" for n in range(4)} | {"cart.py": "import math\n"})
    text = (await outline(repo)).text
    assert "such as imports, changed in 4 files:\nm0.py\nm1.py\n" in text and "inside: add, total" in text


async def test_a_text_that_an_earlier_release_got_from_another_branch_is_said_to_be_there(repo):
    repo.git("tag", "v1.0")
    repo.commit("Add", {"cart.py": CART + "fresh = 1\n"})
    repo.git("checkout", "-q", "-b", "stable", "v1.0")
    repo.git("tag", "v1.1", repo.commit("Backport", {"cart.py": "fresh = 1\n" + CART}))
    repo.git("checkout", "-q", "main")
    repo.git("tag", "v2.0", repo.commit("More", {"cart.py": CART + "fresh = 1\nlate = 1\n"}))
    text = (await call(repo.folder, "history", pattern="fresh")).text
    assert "(v2.0): Add" in text and "The earlier release v1.1 has the text too" in text
    assert "earlier release" not in (await call(repo.folder, "history", pattern="late")).text


async def test_a_whole_release_has_uses_only_for_what_is_gone(repo):
    repo.git("tag", "v1", repo.commit("Many", {"many.py": "".join(f"def f{n}(): ...\n" for n in range(13))}))
    for count in range(1, 14):
        repo.commit("Next", {"many.py": "".join(f"def f{n}({'a' * (n < count)}): ...\n" for n in range(13))})
    repo.commit("Drop", {"cart.py": CART.partition("def legacy")[0]})
    text = (await outline(repo, "v1..HEAD")).text
    assert "used in app.py:1?" in text and "no uses" not in text and "only removed definitions have" in text
    assert "no uses" in (await outline(repo, "HEAD~3..HEAD")).text


def changes(result):
    return {(each["path"], each["name"], each["change"]) for each in result.data["changes"]}


@pytest.mark.parametrize("revision", ["HEAD", "HEAD~1..HEAD", "uncommitted"])
async def test_each_change_is_named_with_the_uses_that_remain_and_the_tests_that_reach_it(repo, revision):
    edited = CART.replace("item):", "item, count=1):").replace("* 2", "* 3").replace("def legacy", "def fresh")
    repo.write({"cart.py": edited})
    if revision != "uncommitted":
        repo.commit("Count")
    result = await outline(repo, revision)
    assert changes(result) == {
        ("cart.py", "Cart.add", "changed"),
        ("cart.py", "shipping", "changed"),
        ("cart.py", "legacy", "removed"),
        ("cart.py", "fresh", "added"),
    }
    assert "- def legacy()\n    used in app.py:1?,5?" in result.text
    resigned = "def add(self, item)\n    now def add(self, item, count=1) :9\n"
    assert f"{resigned}    used in app.py:6; tests: tests/test_app.py" in result.text
    assert "changed: shipping :17" in result.text and "total" not in result.text


async def test_the_uses_are_those_of_the_revision_and_not_of_the_checkout(repo):
    removal = repo.commit("Drop", {"cart.py": CART.partition("def legacy")[0]})
    repo.commit("Tidy", {"app.py": "pass\n"})
    assert "used in app.py:1?,5?" in (await outline(repo, removal)).text
    assert "- def legacy()\n    no uses" in (await outline(repo, "HEAD~2..HEAD", path="cart.py")).text


async def test_a_definition_that_went_to_a_file_outside_the_path_has_moved(repo):
    moved = CART[CART.index("def shipping") : CART.index("def legacy")]
    repo.commit("Split", {"cart.py": CART.replace(moved, ""), "post.py": f"import math\n\n\n{moved}"})
    for path, said in (("cart.py", "moved to post.py: shipping"), ("post.py", "moved from cart.py: shipping")):
        result = await outline(repo, path=path)
        assert changes(result) == {("post.py", "shipping", "moved")} and said in result.text
    denied = await outline(repo, path="cart.py", rules={"deny": ["read(post.py)"]})
    assert changes(denied) == {("cart.py", "shipping", "removed")} and "post" not in denied.text


async def test_comments_and_layout_are_no_change_but_indentation_and_strings_are(repo):
    repo.commit(
        "Style", {"cart.py": CART.replace("sum(self.items)", "sum(\n            self.items,  # all\n        )")}
    )
    result = await outline(repo)
    assert not changes(result) and "only comments or layout: Cart.total" in result.text
    for old, new in (("x = 1\n    y = 2", "x = 1\n        y = 2"), ("x = 'a b'", "x = 'a  b'")):
        for body in (old, new):
            repo.commit("Edit", {"f.py": f"def f(a):\n    if a:\n        {body}\n"})
        assert changes(await outline(repo)) == {("f.py", "f", "changed")}


@pytest.mark.parametrize(
    ("name", "text", "changed"),
    [
        ("a.go", "package a\n\nfunc Keep() {}\n\nfunc (s *S) Run(%s int) {}\n", "S.Run"),
        ("a.rs", "fn keep() {}\n\nimpl S {\n    fn run(%s: u8) {}\n}\n", "S.run"),
        ("A.java", "class A {\n  void run() {}\n  void run(int %s) {}\n}\n", "A.run"),
        ("a.ts", "export const keep = 1;\nexport function run(%s: number) {}\n", "run"),
        ("a.c", "int keep(void) { return 0; }\nint run(int %s) { return 0; }\n", "run"),
        ("a.kt", "class A {\n  fun keep() {}\n  fun run(%s: Int) {}\n}\n", "A.run"),
        ("a.rb", "class A\n  def keep; end\n  def run(%s)\n  end\nend\n", "A.run"),
        ("a.sh", "keep() { :; }\nrun() {\n  echo %s\n}\n", "run"),
        ("a.toml", '[tool]\nkeep = 1\nrun = "%s"\n', "tool.run"),
        ("a.yaml", "tool:\n  keep: 1\n  run: %s\n", "tool.run"),
        ("a.json", '{"tool": {"keep": 1, "run": "%s"}}', "tool.run"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_only_the_changed_definition_or_key_is_listed(repo, name, text, changed, line_end):
    for word in ("before", "after"):
        repo.commit(word, {name: (text % word).replace("\n", line_end)})
    assert changes(await outline(repo)) == {(name, changed, "changed")}


async def test_a_lists_items_are_followed_when_they_shift(repo):
    steps = [{"name": "build", "run": "make"}, {"name": "test", "run": "make test"}]
    repo.commit("Add", {"ci.json": json.dumps({"steps": steps, "os": ["linux", "mac"]}, indent=1)})
    steps = [{"name": "lint"}, steps[0], {"name": "test", "run": "pytest"}]
    repo.commit("Edit", {"ci.json": json.dumps({"steps": steps, "os": ["linux", "windows"]}, indent=1)})
    result = await outline(repo)
    assert {each[1:] for each in changes(result)} == {
        ("steps[0]", "added"),
        ("steps[2].run", "changed"),
        ("os", "changed"),
    }
    assert 'steps[2].run: "make test" -> "pytest"' in result.text and 'os: -"mac", +"windows"' in result.text


async def test_an_implementation_is_not_taken_for_the_overload_that_was_added_before_it(repo):
    body = "    value = compute(x)\n    return value\n"
    repo.commit("One", {"f.py": f"def f(x):\n{body}"})
    repo.commit("Two", {"f.py": f"@overload\ndef f(x: int): ...\ndef f(x: object):\n{body}"})
    assert "+ def f(x: int) :2\n    no uses\n  ~ def f(x)\n    now def f(x: object) :3" in (await outline(repo)).text


async def test_what_is_not_compared_is_said_and_no_secret_is_shown(repo):
    key = "ghp_" + "".join(random.Random(1).choices("abcdefghijklmnopqrstuvwxyzABCDEF0123456789", k=36))
    repo.commit("More", {"notes.xyz": "a\n", "keys.py": f'TOKEN = "{key}"\n', ".env": "A=1\n", "x.min.js": "a()\n"})
    text = (await outline(repo)).text
    assert "notes.xyz (added, not compared)" in text and "x.min.js (added, folded)" in text
    assert "+ TOKEN" in text and key[4:] not in text and ".env" not in text and "permission rules: 1 file" in text


async def test_pages_hold_every_line_once(repo):
    repo.commit("Many", {f"m{file}.py": "".join(f"def f{file}_{n}(): pass\n" for n in range(40)) for file in range(3)})
    offset, seen = 0, []
    while offset is not None:
        result = await outline(repo, offset=offset, settings={"max_length": 1_500})
        seen += [line for line in result.text.split("\n") if line.startswith("  + ")]
        offset = result.data["next_offset"]
    assert len(seen) == len(set(seen)) == 120


async def test_random_edits_are_reported_exactly(repo):
    chance, functions = random.Random(5), {}
    for _ in range(8):
        before = functions
        functions = {f"f{n}": chance.choice("ab") for n in chance.sample(range(12), 8)}
        repo.commit(
            "Edit", {"m.py": "".join(f"def {name}():\n    return {value}\n\n" for name, value in functions.items())}
        )
        assert changes(await outline(repo)) == {
            ("m.py", name, "added" if name not in before else "changed" if name in functions else "removed")
            for name in before | functions
            if before.get(name) != functions.get(name)
        }


async def test_a_constructors_uses_include_the_subclasses(repo):
    for parameters in ("a", "a, b"):
        base = f"class Base:\n    def __init__(self, {parameters}):\n        pass\n"
        repo.commit("Edit", {"base.py": base, "sub.py": "from base import Base\nclass Sub(Base):\n    pass\n"})
    assert "used in sub.py:2" in (await outline(repo)).text


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", "only lines outside any definition"),
        ("a.py", "# One\n\nrun()\n", "# Two\n\nrun()\n", "only comments or layout"),
        ("a.yml", f"key: ghp_{'a1B2c3D4e' * 4}\n", f"key: ghp_{'f5G6h7J8k' * 4}\n", "a secret, which"),
        ("a.yml", f"a: 1\nb: ghp_{'a1B2c3D4e' * 4}\n", f"a: 2\nb: ghp_{'f5G6h7J8k' * 4}\n", "a secret, which"),
        ("a.sh", "rm -rf /tmp/x\n", "rm -rf / tmp/x\n", "only lines outside any definition"),
        ("a.sh", "rm -rf /tmp/x\n", "  rm \\\n -rf /tmp/x  # All\n", "only comments or layout"),
        ("a.js", "function f() {\n  return 1\n}\n", "function f() {\n  return\n  1\n}\n", "changed: f"),
        ("a.yml", "key: one\n", "key:\n", "key: one -> nothing"),
        ("go.sum", "a v1.0.0 h1:x\n", "torn\n", "its versions could not be read"),
        ("a.md", "# Lib 1\n## Use\ntext\n", "# Lib 2\n## Use\ntext\n", "a.md\n  - # Lib 1\n  + # Lib 2 :1"),
    ],
)
async def test_a_file_without_a_changed_definition_says_what_did_change(repo, name, old, new, said):
    repo.commit("Old", {name: old})
    repo.commit("New", {name: new})
    assert said in (text := (await outline(repo)).text) and "moved" not in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [({"blame": True}, "blame takes only"), ({"revision": "HEAD", "pattern": "x"}, "outline covers whole files")],
)
async def test_a_wrong_combination_says_what_to_give(repo, arguments, said):
    assert said in (await call(repo.folder, "history", outline=True, **arguments)).text
