"""What `find_code` ranks first, and how its reply reads."""

import json
import re
import shutil
import subprocess

import pytest

import nearfar

PROJECT = {
    "web/redirects.py": 'import os\n\n\ndef follow_redirect(response):\n    """Go where it points."""\n    return 1\n',
    "web/sessions.py": "from web import redirects\n\n\nclass Session:\n    def send(self):\n        pass\n",
    "web/api.py": "def get():\n    session = Session()\n    return Session, Session\n",
    "web/cfg.py": "def load(path):\n    return {}\n",
    "web/staticfiles.py": "def serve():\n    pass\n",
    "web/live.py": "class WebSocketReader:\n    pass\n",
    "tests/test_redirects.py": "class Session:\n    pass\n\n\ndef test_follow_redirect():\n    follow_redirect()\n",
    "docs/redirects.md": "# Redirects\n\nHow redirects are handled by a Session.\n",
}


async def find(root, query, settings=None, **arguments):
    async with nearfar.Toolkit(root, settings=settings or nearfar.Settings()) as toolkit:
        return await toolkit.call("find_code", {"query": query, **arguments})


def paths(result):
    return [hit["path"] for hit in result.data["results"]]


@pytest.mark.parametrize(
    ("query", "path", "line"),
    [
        ("how are redirects handled", "web/redirects.py", 4),
        ("Session", "web/sessions.py", 4),
        ("class Session", "web/sessions.py", 4),
        ("`Session.send()`", "web/sessions.py", 5),
        ("followRedirect", "web/redirects.py", 4),
        ("configuration loading", "web/cfg.py", 1),
        ("static files", "web/staticfiles.py", 1),
        ("websocket", "web/live.py", 1),
    ],
)
async def test_the_source_that_answers_comes_first(write, query, path, line):
    best = (await find(write(PROJECT), query)).data["results"][0]
    assert (best["path"], best["start_line"]) == (path, line)


@pytest.mark.parametrize(
    ("extension", "definition", "use"),
    [
        ("java", "@Deprecated public static final class Widget<T> extends Base {", "Widget w = new Widget();"),
        ("java", "  public static <T> List<T> Widget(int a)\n      throws IOException {", "  return Widget(a);"),
        ("cs", "internal sealed partial class Widget\n{", "var w = new Widget();"),
        ("kt", "public expect class Widget internal constructor(", "val w = Widget()"),
        ("kt", "public suspend fun <T> Flow<T>.Widget() {", "flow.Widget()"),
        ("scala", "private[core] sealed abstract class Widget[F[_]] {", "new Widget[IO]"),
        ("swift", "@MainActor open class Widget: Base {", "extension Widget {"),
        ("ex", "defmodule Shop.Widget do", "alias Shop.Widget"),
        ("c", "static struct node *\nWidget(int a,\n       int b)\n{", "struct node *Widget(int a, int b);"),
        ("c", "API(int) Widget(void) {", "  if (Widget()) {"),
        ("h", "typedef struct {\n  int x;\n} Widget;", "struct Widget *next;"),
        ("hpp", "template <typename T>\nclass LIB_API Widget final {", "class Widget;"),
        ("hs", "newtype Widget a = Widget a", "import Shop (Widget)"),
        ("hs", "class (Eq a) => Widget a where", "instance Widget Int where"),
        ("lua", "M.Widget = function(a)", 'local Widget = require("shop").Widget'),
        ("zig", "pub const Widget = struct {", "pub const Widget = shop.Widget;"),
        ("sh", "Widget() {", "Widget --now"),
        ("go", "func (s *Shop) Widget() {", "\ts.Widget()"),
        ("rs", "pub(crate) struct Widget;", "impl Widget {"),
        ("ts", "export const Widget = async (a) => {", 'const Widget = require("./shop");'),
        ("rb", "  class Widget < Base", "Widget.new"),
        ("php", "final class Widget implements Part", "new Widget();"),
    ],
)
async def test_a_name_finds_its_definition_before_its_many_uses(write, extension, definition, use):
    root = write({f"b.{extension}": f"\n{definition}\n", f"a.{extension}": f"{use}\n" * 20})
    result = await find(root, "Widget")
    assert paths(result) == [f"b.{extension}", f"a.{extension}"]
    assert "No definition" not in result.text


async def test_a_qualifier_chooses_among_definitions(write):
    root = write(
        {"a.py": "class Reader:\n    def close(self): ...\n", "b.py": "class Writer:\n    def close(self): ...\n"}
    )
    assert paths(await find(root, "Writer.close"))[0] == "b.py"


async def test_a_superseded_version_comes_after_the_latest(write):
    root = write(
        {"v9/a.py": "class Schema: ...\n", "v10/b.py": "class Schema: ...\n", "v2/a.py": "class Schema: ...\n"}
    )
    assert paths(await find(root, "Schema"))[0] == "v10/b.py"


@pytest.mark.parametrize("query", ["重定向", "überprüfung", "проверка"])
async def test_words_in_other_scripts_are_found(write, query):
    root = write({"a.py": "x = 1\n", "b.py": "x = 1\n# 处理重定向请求 Überprüfung ПРОВЕРКА\n"})
    assert paths(await find(root, query)) == ["b.py"]


@pytest.mark.parametrize(("line_end", "encoding"), [("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\n", "latin-1")])
async def test_the_way_a_file_is_saved_changes_nothing(write, line_end, encoding):
    source = "class Café\n  def brew\n  end\nend\n"
    clean = await find(write({"a.rb": source}), "Café")
    assert (await find(write({"a.rb": source.replace("\n", line_end).encode(encoding)}), "Café")).data == clean.data
    assert clean.text.startswith("a.rb:1-4\n1\tclass Café\n")


async def test_ten_files_are_quoted_exactly_in_about_four_thousand_characters(write):
    body = "".join(f"    parse_header(line_{number}, strict=True)\n" for number in range(200))
    root = write({f"module_{number}.py": f"def parse_{number}():\n{body}" for number in range(30)})
    result = await find(root, "header parsing")
    assert len(result.data["results"]) == 10
    assert 3_000 < len(result.text) <= 4_000
    assert "The best 10 of 30 matching files" in result.text
    for hit in result.data["results"]:
        assert (
            hit["text"].split("\n")
            == (root / hit["path"]).read_text().split("\n")[hit["start_line"] - 1 : hit["end_line"]]
        )
    assert len(paths(await find(root, "header parsing", limit=25))) == 25
    assert "no more fit" in (await find(root, "header parsing", nearfar.Settings(max_length=1_500))).text


async def test_a_very_long_line_is_shown_around_the_match(write):
    result = await find(write({"a.js": "a();" * 5_000 + "findNeedle();" + "b();" * 5_000}), "needle")
    assert re.fullmatch(r"….{50,}findNeedle.{50,}…", result.data["results"][0]["text"])
    assert len(result.text) < 400


async def test_a_secret_is_not_shown_even_in_part(write, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "k3y-" + "0123456789" * 30)
    result = await find(write({"a.py": f"connect('k3y-{'0123456789' * 30}')\n"}), "connect")
    assert paths(result) == ["a.py"]
    assert "0123456789" not in result.text + json.dumps(result.data)


async def test_path_narrows_to_a_folder_or_a_file(write):
    root = write(PROJECT | {"web2/redirects.py": "redirect = 1\n"})
    assert all(path.startswith("web/") for path in paths(await find(root, "redirects", path="web")))
    assert paths(await find(root, "redirects", path="docs/redirects.md")) == ["docs/redirects.md"]


async def test_several_paths_are_ranked_together(write):
    result = await find(write(PROJECT), "redirects", path=["docs", "web/redirects.py", "docs/redirects.md"])
    assert paths(result) == ["web/redirects.py", "docs/redirects.md"]


@pytest.mark.parametrize("query", ["Kiln", "fire the kiln"])
async def test_code_comes_before_its_declarations(write, query):
    code = "function Kiln() {}\nKiln.prototype.fire = function () {};\n" + "pad();\n" * 50
    root = write({"kiln.d.ts": "/** Fire the kiln. */\nexport class Kiln {\n  fire(): void;\n}\n", "lib/kiln.js": code})
    assert paths(await find(root, query)) == ["lib/kiln.js", "kiln.d.ts"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
async def test_a_worktrees_copy_comes_after_the_checkout(write):
    root = write({"src/kiln.py": "class Kiln: ...\n"})
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m a", "worktree add copy"):
        subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)
    assert paths(await find(root, "Kiln")) == ["src/kiln.py", "copy/src/kiln.py"]


async def test_ignored_hidden_binary_and_large_files_are_skipped(write):
    skipped = dict.fromkeys(("out/a.py", "node_modules/p/a.js", ".hidden/a.py", ".env", "de.po"), "needle\n")
    root = write(
        skipped | {".gitignore": "out/\n", "a.bin": b"needle\0", "big.py": "needle\n" * 160_000, "a.py": "x\n"}
    )
    result = await find(root, "needle")
    assert result.ok
    assert result.text.startswith('No matches for "needle" in 1 file. Skipped: untracked paths that are in .gitignore')
    assert paths(await find(root, "needle", path="node_modules/p")) == ["node_modules/p/a.js"]
    assert "Not searched: 1 file over 1 MB." in (await find(root, "x")).text


async def test_says_what_it_did_not_find(write):
    root = write(PROJECT)
    assert "In no file: kerberos." in (await find(root, "kerberos redirects")).text
    assert "No definition of SessionPool was recognised" in (await find(root, "SessionPool")).text
    assert "No definition" not in (await find(root, "handled")).text


async def test_an_empty_folder_is_not_searched(write):
    result = await find(write({}), "anything")
    assert result.ok
    assert result.text.startswith("Nothing was searched")


@pytest.mark.parametrize("query", ["  ", "->", "word " * 20_001], ids=len)
async def test_a_query_without_words_or_of_great_length_is_an_error(write, query):
    result = await find(write(PROJECT), query)
    assert not result.ok
    assert re.match("Error: (The query has no words|query has 100,005 characters)", result.text)


@pytest.mark.parametrize(
    "query", ["the", "how is it", "_", "_1", "$x", "a::", "½", "x\0y", "a\ud800", "é" * 900, "-v", "1"]
)
async def test_odd_queries_do_not_fail(write, query):
    assert "failed" not in (await find(write(PROJECT | {"empty.py": ""}), query)).text


@pytest.mark.parametrize("module", ["shop/utils/html.py", "src/shop/utils/html/__init__.py"])
async def test_a_dotted_module_name_finds_its_file(write, module):
    root = write({module: "LIMIT = 1\n", "shop/utils/tags.py": "def html():\n    return shop.utils.html\n"})
    result = await find(root, "shop.utils.html")
    assert paths(result)[0] == module
    assert "No definition" not in result.text
