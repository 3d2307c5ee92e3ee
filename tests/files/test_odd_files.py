"""Files in legacy encodings, large tracked files, and globs in another letter case."""

import subprocess
import sys

import pytest
from calling import call, places
from random_trees import IndexLog, add_filler
from repositories import Repo, needs_git

from nearfar import Settings, Toolkit

TEXTS = {
    "Shift JIS": ("cp932", "消費税を含めた合計金額を計算して表示します", "合計金額"),
    "GBK": ("gbk", "如果客户有优惠券，先扣除折扣再计算总金额", "优惠券"),
    "Windows-1251": ("cp1251", "Считаем общую сумму заказа вместе с доставкой", "ЗАКАЗА"),
    "EUC-KR": ("euc_kr", "배송비를 포함한 주문의 총 금액을 계산합니다", "주문의"),
    "Windows-1252": ("cp1252", "Prix du café, à régler après la fête", "Régler"),
}


@needs_git
@pytest.mark.parametrize(
    ("name", "codec", "comment", "word"), [(name, *each) for name, each in TEXTS.items()], ids=TEXTS
)
async def test_every_tool_reads_a_legacy_encoding_and_names_its_guess(tmp_path, name, codec, comment, word):
    source = f"def total():\n    return add(1)  # {comment} end\n\ndef add(x): pass\n"
    Repo(tmp_path).commit("Add", {"a.py": source.encode(codec), "b.py": "plain\n"})
    async with Toolkit(tmp_path) as toolkit:
        for tool, arguments in (
            ("read", {"path": "a.py"}),
            ("read", {"symbol": "total"}),
            ("search", {"pattern": word}),
            ("search", {"pattern": word, "path": "a.py"}),
            ("search", {"pattern": "return"}),
            ("search", {"pattern": "return.*end$", "regex": True}),
            ("search", {"pattern": r"[^\x00-\x7f]", "regex": True}),
            ("find_code", {"query": "total"}),
            ("references", {"symbol": "add"}),
            ("history", {"revision": "HEAD"}),
        ):
            text = (await toolkit.call(tool, arguments)).text
            assert comment in text and f"the encoding was guessed: a.py as {name}" in text, (tool, arguments)


async def test_the_second_byte_of_a_character_is_no_hit(write):
    root = write({"a.c": f"// {TEXTS['Shift JIS'][1]}\n".encode("cp932")})
    assert b"\\" in (root / "a.c").read_bytes() and not (await call(root, "search", pattern="\\")).found


async def test_the_encoding_may_show_only_after_the_first_megabytes(write):
    codec, comment, word = TEXTS["Windows-1251"]
    root = write({"a.log": ("plain line\n" * 300_000 + comment).encode(codec)})
    assert comment in (await call(root, "search", pattern=word, path="a.log")).text


def test_utf_8_needs_no_guess(write):
    root = write({"a.txt": "un café\n"})
    script = "import sys; from nearfar.cli import main; main(['search', 'café']); main(['read', 'a.txt'])"
    script += "; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=root, encoding="utf-8")
    assert output.count("un café") == 2 and "guessed" not in output and "chardet" not in output


@needs_git
@pytest.mark.parametrize("index", [False, True])
async def test_a_large_file_counts_if_it_is_tracked_and_ranks_last(tmp_path, index):
    filler = "# " + "some words " * 9 + "\n"
    large = filler * 11_000 + "def cool_kiln():\n    return 'ninety'\n\ncool_kiln()\n"
    add_filler(tmp_path)
    Repo(tmp_path).commit("Add", {"a.py": large, "z.py": "print('ninety')\n"})
    (tmp_path / "untracked.py").write_text(large)
    with IndexLog() as log:
        async with Toolkit(tmp_path, settings=Settings(index=index)) as toolkit:
            await (log.until_ready(toolkit) if index else toolkit.call("ls"))
            found = await toolkit.call("search", {"pattern": "ninety"})
            assert places(found) == ["z.py:1", "a.py:11002"] and "1 file over 1 MB (untracked.py)" in found.text
            assert "'ninety'" in (await toolkit.call("read", {"symbol": "cool_kiln"})).text
            uses = (await toolkit.call("references", {"symbol": "cool_kiln"})).data["references"]
            assert [(use["line"], use["certain"]) for use in uses] == [(11_004, True)]
            assert len(places(await toolkit.call("search", {"pattern": "ninety", "path": "rev:HEAD"}))) == 2


async def test_a_glob_that_misses_only_by_letter_case_gives_the_file(write):
    root = write({"docs/changelog.md": "kiln\n", "a/README.MD": "kiln\n", "b/readme.md": "kiln\n"})
    loose = await call(root, "glob", pattern="**/CHANGELOG.md")
    assert loose.data["paths"] == ["docs/changelog.md"] and "letter case was ignored" in loose.text
    assert (await call(root, "glob", pattern="readme.md")).text == "b/readme.md"
    assert places(await call(root, "search", pattern="kiln", glob="A/*.md")) == ["a/README.MD:1"]


async def test_one_slow_file_does_not_stop_references(write):
    chain = "from lib import target\nx = target()" + ".target()" * 10_000
    root = write({"lib.py": "def target(): pass\n", "z.py": "from lib import target\ntarget()\n", "a.py": chain})
    result = await call(root, "references", settings={"timeout": 6}, symbol="target")
    assert ("z.py", 2, True) in [(use["path"], use["line"], use["certain"]) for use in result.data["references"]]
    assert "1 file gave only whole-word matches" in result.text
