"""`find_code` on a tree that is too large to index. The limits are lowered, so that a small tree is one."""

import pytest
from calling import call

import nearfar
from nearfar.code.find import finder, selection, shortlist

TREE = {f"drivers/card_{number}.c": f"int probe_{number}(struct kiln *device)\n{{\n}}\n" * 9 for number in range(40)}
TREE |= {
    "mm/swap.c": "/* Compresses pages before they are evicted. */\nint store_page(void *device)\n{\n}\n",
    "include/types.h": "struct kiln {\n\tint heat;\n};\n",
    "net/retries.c": "int again;\n",
    "odd/-a b.c": "/* Überprüfung */\n",
}


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(selection, "MAX_INDEXED_FILES", 20)
    monkeypatch.setattr(shortlist, "MAX_SHORTLIST_FILES", 5)


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("how does a device compress a page", "mm/swap.c"),
        ("kiln", "include/types.h"),
        ("storePage", "mm/swap.c"),
        ("retry logic", "net/retries.c"),
        ("Überprüfung", "odd/-a b.c"),
        ("#0 0x55 in f (device) at /build/linux/net/retries.c:1", "net/retries.c"),
        (
            "Device hangs\n\nWe saw this twice last week on our machines, and think that `store_page` is why.",
            "mm/swap.c",
        ),
    ],
)
async def test_a_shortlist_is_ranked_and_the_reply_says_so(write, query, path):
    result = await call(write(TREE), "find_code", query=query)
    assert result.data["results"][0]["path"] == path
    assert "44 files are too many to index" in result.text and "The right file may be missing" in result.text
    assert "In no file" not in result.text and "scan stopped" not in result.text


async def test_a_narrower_path_is_ranked_in_full(write):
    assert "too many" not in (await call(write(TREE), "find_code", query="page", path="mm")).text


@pytest.mark.parametrize("query", ["xylophone lessons", "xylophone", "is it", "_1", "$x"])
async def test_a_miss_says_that_it_is_not_certain(write, query):
    result = await call(write(TREE), "find_code", query=query)
    assert result.ok and "too many to index" in result.text


async def test_edits_and_new_files_are_seen(write):
    async with nearfar.Toolkit(write(TREE)) as toolkit:
        for path in ("net/retries.c", "net/new.c"):
            assert not (await toolkit.call("find_code", {"query": "xylophone lessons"})).found
            write({path: "int xylophone;\n"})
            assert (await toolkit.call("find_code", {"query": "xylophone lessons"})).text.startswith(path)
            write({path: "int other;\n"})


async def test_denied_and_ignored_files_are_not_scanned(write):
    arguments = {"query": "compress zanzibar", "rules": {"deny": ["read(vault/**)"]}}
    expected = await call(write(TREE | {".gitignore": "out/\n"}), "find_code", **arguments)
    root = write(dict.fromkeys(["vault/a.c", "out/a.c", ".env"], "zanzibar\n"))
    assert await call(root, "find_code", **arguments) == expected


@pytest.mark.parametrize(("module", "limit"), [(shortlist, "MAX_OUTPUT_BYTES"), (finder, "_SCAN_SHARE")])
async def test_a_scan_that_is_cut_short_still_answers(write, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 0)
    result = await call(write(TREE), "find_code", query="swap device")
    assert "mm/swap.c" in result.text and "The scan stopped" in result.text


async def test_a_rare_word_inside_a_secret_chooses_no_file(write):
    query = "where is zebrafish used"
    root = write(TREE | {"keys.c": f'char *key = "ghp_zebrafish{"A1b2C3d4e" * 3}";\n'})
    assert (await call(root, "find_code", query=query)).data["total"] == (
        await call(write({"keys.c": "char *key;\n"}), "find_code", query=query)
    ).data["total"]
