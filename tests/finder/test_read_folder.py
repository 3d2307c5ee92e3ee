"""`read(outline=true)` on a folder."""

import os
import sys

from calling import call
from fronts.mcp_user import text_of
from mcp import Client, StdioServerParameters

from nearfar.code.find import overview

SHOP = {
    "package.json": '{"name": "shop", "main": "src/money.ts"}',
    "src/cart.ts": "import { Money } from './money';\nexport class Cart {\n  add() {}\n}\nconst total = 1;\n",
    "src/money.ts": "export const size = 1;\nexport function roundUp() {}\nexport class Money {}\n",
    "src/pay/card.ts": "import { Money, Cart } from '..';\n// roundUp\nlet size, total;\nexport function charge() {}\n",
    "src/cart.test.ts": "function makeCart() { return new Cart(new Money()) }\n",
}


async def test_files_and_their_names_come_most_used_first(write):
    result = await call(write(SHOP), "read", path="src", outline=True)
    assert result.data["content"].split("\n") == [
        "src/money.ts (3): Money, roundUp, size",
        "src/cart.ts (2): Cart, total",
        "src/pay/card.ts: charge, size",
        "src/cart.test.ts: makeCart",
    ]
    assert result.data["files"][0]["definitions"][0] == {"name": "Money", "line": 3, "used_by": 3}


async def test_uses_outside_the_folder_count_but_not_denied_or_ignored_ones(write):
    use = "import { charge } from './pay/card';\n"
    root = write({**SHOP, "app.ts": use, "no.ts": use, "src/pay/no.ts": use, "out/a.ts": use, ".gitignore": "out\n"})
    result = await call(root, "read", path="src/pay", outline=True, rules={"deny": ["read(**/no.ts)"]})
    assert result.data["content"] == "src/pay/card.ts (1): charge, size"


async def test_pages_keep_to_the_size_and_add_up(write):
    root, offset, paths = write(SHOP), 1, []
    while offset:
        data = (await call(root, "read", outline=True, offset=offset, settings={"max_length": 70})).data
        assert len(data["content"]) <= 70
        paths += [file["path"] for file in data["files"]]
        offset = data["next_offset"]
    assert sorted(paths) == sorted(SHOP)


async def test_files_past_the_limit_are_listed_and_counted_as_unread(write, monkeypatch):
    monkeypatch.setattr(overview, "MAX_FOLDER_BYTES", 1)
    result = await call(write(SHOP), "read", path="src", outline=True)
    assert "3 files of code, listed without definitions" in result.text
    assert result.data["total"] == 4


async def test_an_empty_folder_says_so(tmp_path):
    result = await call(tmp_path, "read", outline=True)
    assert (result.ok, result.found) == (True, False)
    assert "No files" in result.text


async def test_an_mcp_client_learns_a_layout_in_three_calls(write):
    arguments = ["-m", "nearfar", "serve", "--root", str(write(SHOP))]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:
        assert "src/pay/ (1 file)" in text_of(await client.call_tool("ls", {"depth": 3}))
        assert '1\t"src/money.ts"\n' in text_of(
            await client.call_tool("read", {"path": "package.json", "symbol": "main"})
        )
        assert text_of(await client.call_tool("read", {"path": "src", "outline": True})).startswith("src/money.ts (3)")
