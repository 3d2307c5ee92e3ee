"""`read` on structure: outlines in more languages, several symbols, overloads, `public` and folded doc comments."""

import pytest
from calling import call

# A source, and its outline. A `*` marks what is public.
OUTLINES = {
    "a.kt": (
        '@Suppress("a")\nactual class Kiln\n@Inject internal constructor(val cone: Int) {\n    private val heat = 1\n'
        "    fun fire(\n        ramp: Int, // per hour\n    ): Plan {\n        val local   = 1\n"
        "        run(suspend = suspend)\n    }\n}\n"
        "internal val Kiln.isCool: Boolean\n    get() = true\n",
        "*1-11 Kiln|4-4 Kiln.heat|*5-10 Kiln.fire|12-13 Kiln.isCool",
    ),
    "a.swift": (
        "public struct Kiln {\n    var heat: Int { 1 }\n    public init(\n        cone: Int\n"
        "    ) { let local = 1 }\n}\n"
        "#if DEBUG\npublic extension Kiln {\n    func fire() {}\n}\n#endif\n",
        "*1-6 Kiln|2-2 Kiln.heat|*3-5 Kiln.init|*8-10 Kiln|*9-9 Kiln.fire",
    ),
    "a.scala": (
        "object Kiln {\n  private[shop] val heat = 1\n  def fire(a: Int) = {\n    val local = 1\n  }\n}\n",
        "*1-6 Kiln|2-2 Kiln.heat|*3-5 Kiln.fire",
    ),
    "a.dart": (
        "/// Hot.\nfinal int _heat = 1;\nclass Kiln {\n  Kiln.cold();\n  @override\n  void fire() {\n"
        "    var local = 1;\n  }\n}\n",
        "1-2 _heat|*3-9 Kiln|*4-4 Kiln.cold|*5-8 Kiln.fire",
    ),
    "a.ex": (
        'defmodule Shop.Kiln do\n  @heat 1\n  @doc "Fires."\n  @spec fire(t) :: t\n'
        "  def fire(a) when a > 1 do\n    a\n  end\n"
        "  defp cool?, do: true\nend\n",
        "*1-9 Shop.Kiln|2-2 Shop.Kiln.heat|*3-7 Shop.Kiln.fire|8-8 Shop.Kiln.cool?",
    ),
    "a.lua": (
        "local M = {}\nlocal function cool()\nend\nM.fire = function()\n  local a = [[\nend\n]]\nend\nreturn M\n",
        "*1-1 M|2-3 cool|*4-8 M.fire",
    ),
    "a.sh": ("fire() {\n  cat <<EOF\n}\nEOF\n}\n_cool() { local a=1; }\n", "*1-5 fire|6-6 _cool"),
    "a.tf": (
        'variable "cone" {\n  type = number\n}\nresource "kiln" "main" {\n  inner {\n  }\n}\nlocals {\n  heat = 1\n}\n',
        "*1-3 var.cone|4-7 kiln.main|8-10 local|9-9 local.heat",
    ),
    "a.sql": (
        "CREATE FUNCTION a.fire() RETURNS int AS $body$\nBEGIN\n  RETURN 1;\nEND;\n$body$ LANGUAGE plpgsql;\n"
        "create trigger cool after insert on kilns begin\n  select case when 1 then ';' end;\nend;\n"
        "DELIMITER //\nCREATE PROCEDURE `heat`() BEGIN\n  SELECT 1;\nEND //\nDELIMITER ;\nSELECT 1;\n",
        "*1-5 a.fire|*6-8 cool|*10-12 heat",
    ),
    "oracle.sql": (
        "PROMPT it's time\nCREATE PACKAGE BODY pk AS\n PROCEDURE a IS\n  v CHAR := q'[it's]';\n BEGIN\n"
        "  NULL;\n END a;\n"
        " FUNCTION b RETURN INT IS BEGIN RETURN 1; END;\nEND pk;\n/\n",
        "*2-9 pk|*3-7 pk.a|*8-8 pk.b",
    ),
    "tsql.sql": ("CREATE PROC p AS\nSET NOCOUNT ON;\nCREATE TABLE #t (a int);\nSELECT 2;\nGO\n", "*1-4 p"),
    "dump.sql": (
        "COPY t FROM stdin;\nO'Brien\n\\.\n/* a /* b */ CREATE TABLE no (a int); */\n"
        "/*!50001 CREATE VIEW v AS SELECT 1 */;\n",
        "*5-5 v",
    ),
    "line.kt": (
        "enum class A { B { fun f() = 1 }, C; fun g() = 0 }\nclass D { val e = 1 }\n",
        "*1-1 A|*1-1 A.B|*1-1 A.B.f|*1-1 A.C|*1-1 A.g|*2-2 D|*2-2 D.e",
    ),
    "a.vue": (
        '<template>function no() {}</template>\n<script lang="ts">\nexport function fire(a: number) {\n}\n'
        "const heat = 1\n</script>\n",
        "*3-4 fire|5-5 heat",
    ),
    "a.py": (
        '__all__ = ["Kiln"]\nclass Kiln:\n    def __init__(self): ...\n    def _cool(self): ...\ndef fire(): ...\n',
        "*1-1 __all__|*2-4 Kiln|*3-3 Kiln.__init__|4-4 Kiln._cool|5-5 fire",
    ),
    "a.ts": (
        "function fire() {}\nfunction cool() {}\nexport class Kiln {\n  private heat() {}\n}\nexport { fire }\n",
        "*1-1 fire|2-2 cool|*3-5 Kiln|4-4 Kiln.heat|*6-6 fire",
    ),
    "a.go": ("package a\ntype kiln struct{}\nfunc Fire() {}\n", "2-2 kiln|*3-3 Fire"),
    "a.rs": (
        "pub struct A;\nimpl A {\n    pub fn fire() {}\n    pub(crate) fn cool() {}\n}\n",
        "*1-1 A|*2-5 A|*3-3 A.fire|4-4 A.cool",
    ),
    "A.java": ("public class A {\n  protected void fire() {}\n  void cool() {}\n}\n", "*1-4 A|*2-2 A.fire|3-3 A.cool"),
    "a.hpp": ("class A {\n  void cool();\n public:\n  void fire();\n};\n", "*1-5 A|2-2 A.cool|*4-4 A.fire"),
    "a.c": ("static int cool(void) {}\nAPI(void fire(int n))\n{\n}\n", "1-1 cool|*2-4 fire"),
    "a.rb": ("class A\n  attr_reader :heat\n  private\n  def cool; end\nend\n", "*1-5 A|*2-2 A.heat|4-4 A.cool"),
}


def entries(result):
    assert result.ok and "Best effort" not in result.text and "syntax errors" not in result.text, result.text
    return [f"{each['start_line']}-{each['end_line']} {each['name']}" for each in result.data["definitions"]]


@pytest.mark.parametrize("path", OUTLINES)
async def test_the_outline_and_its_public_part(write, path):
    source, outline = OUTLINES[path]
    root, wanted = write({path: source}), outline.split("|")
    assert entries(await call(root, "read", path=path, outline=True)) == [each.lstrip("*") for each in wanted]
    assert entries(await call(root, "read", path=path, public=True)) == [each[1:] for each in wanted if each[0] == "*"]


async def test_a_signature_is_whole_and_without_its_comments(write):
    result = await call(write({"a.kt": OUTLINES["a.kt"][0]}), "read", path="a.kt", outline=True)
    assert "\t  fun fire(ramp: Int): Plan\n" in result.text


async def test_public_narrows_a_folder_and_says_where_it_has_no_rule(write):
    root = write({"src/a.kt": "private class Cool\nclass Fire\n", "a.hs": "fire :: Int\n"})
    assert (await call(root, "read", path="src", outline=True, public=True)).text.startswith("src/a.kt: Fire\n")
    assert "no rule here for what is public" in (await call(root, "read", path="a.hs", public=True)).text


@pytest.mark.parametrize("name", ["Cargo.lock", "uv.lock"])
async def test_a_lock_file_has_keys(write, name):
    root = write({name: '[[package]]\nversion = "1"\n[[package]]\nversion = "2"\n'})
    assert (await call(root, "read", path=name, symbol="package[1].version")).data["content"] == 'version = "2"'


NUMBERS = (
    "class A {\n  int parse(String a) {}\n  int parse(final List<String> a) {}\n"
    "  int parse(String[] a, int b) {}\n  int parse(String a, int b) {}\n}\n"
)


@pytest.mark.parametrize(
    ("symbol", "line"),
    [("parse(String)", 2), ("A.parse(java.util.List)", 3), ("parse(String[], int)", 4), ("parse(String, int)", 5)],
)
async def test_one_overload_is_read(write, symbol, line):
    result = await call(write({"A.java": NUMBERS}), "read", symbol=symbol)
    assert (result.data["start_line"], result.data["end_line"]) == (line, line)


async def test_an_overload_by_arity_or_labels_and_one_that_does_not_exist(write):
    elixir = "defmodule A do\n  def put(%{} = a), do: 1\n  def put(a, b, c \\\\ []), do: 2\nend\n"
    root = write({"a.ex": elixir, "a.swift": "func move(to a: Int) {}\nfunc move(_ a: Int) {}\n", "A.java": NUMBERS})
    for symbol, line in (("put/1", 2), ("put/2", 3), ("move(to:)", 1), ("move(_:)", 2)):
        assert [each["start_line"] for each in (await call(root, "read", symbol=symbol)).data["definitions"]] == [line]
    assert "No overload fits (long)" in (await call(root, "read", symbol="parse(long)")).text


@pytest.mark.parametrize("symbol", ["c, parse(String, int), a, gone", ["c", "parse(String, int)", "a", "gone"]])
async def test_several_symbols_come_in_one_reply(write, symbol):
    root = write({"A.java": NUMBERS, "b.py": "def a(): ...\ndef b(): ...\ndef c(): ...\n"})
    result = await call(root, "read", symbol=symbol)
    assert [(each["path"], each["start_line"]) for each in result.data["excerpts"]] == [
        ("b.py", 1),
        ("b.py", 3),
        ("A.java", 5),
    ]
    assert "No definition of gone" in result.text and "def b" not in result.text


async def test_a_heading_with_a_comma_is_one_symbol(write):
    root = write({"a.md": "# One, two\ntext\n# One\n# two\n"})
    assert (await call(root, "read", path="a.md", symbol="One, two")).data["content"] == "# One, two\ntext"


DOCS = {
    "a.py": "def fire():\n    " + '"' * 3 + "Fires.\n\n" + "    More.\n" * 20 + "    " + '"' * 3 + "\n    return 1\n",
    "A.java": "class A { \n/** Fires.\n *\n" + " * More.\n" * 20 + " */\nint fire() { return 1; }\n}\n",
    "a.rs": "\n/// Fires.\n///\n" + "/// More.\n" * 20 + "#[inline]\nfn fire() { return 1; }\n",
}


@pytest.mark.parametrize("path", DOCS)
async def test_a_long_doc_comment_is_folded_unless_its_lines_are_asked_for(write, path):
    root, on = write({path: DOCS[path]}), {"fold_docs": True}
    folded = await call(root, "read", path=path, symbol="fire", settings=on)
    assert "Fires." in folded.text and "return 1" in folded.text and "More." not in folded.text
    assert "… lines 3-23 hold the rest of the doc comment\n24\t" in folded.text
    for arguments in (
        {"path": path, "symbol": "fire"},
        {"path": f"{path}:24", "settings": on},
        {"path": f"{path}:3-23", "settings": on},
    ):
        assert (await call(root, "read", **arguments)).text.count("More.") == 20
