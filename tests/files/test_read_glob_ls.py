import os
import random
import socket

import pytest
from calling import call

from nearfar.files import reading


async def test_read_numbers_the_lines_and_names_the_next_page(write):
    root = write({"a.txt": "".join(f"line {number}\n" for number in range(1, 913))})
    result = await call(root, "read", path="a.txt")
    assert result.text.startswith("1\tline 1\n2\tline 2\n")
    assert result.text.endswith("500\tline 500\n\nLines 1-500 of 912; continue with offset=501.")
    last = await call(root, "read", path="a.txt", offset=911)
    assert last.text == "911\tline 911\n912\tline 912\n\nLines 911-912 of 912."
    assert (last.data["start_line"], last.data["end_line"], last.data["content"]) == (911, 912, "line 911\nline 912")
    assert "which has 912 lines" in (await call(root, "read", path="a.txt", offset=913)).text


@pytest.mark.parametrize("seed", range(12))
async def test_pages_join_to_the_whole_file(write, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(reading, "_BLOCK_CHARS", chance.choice([1, 7, 64]))
    lines = ["".join(chance.choices("aé \t\f\x85", k=chance.randrange(30))) + "." for _ in range(chance.randint(1, 60))]
    ending = chance.choice(["\n", "\r\n"])
    text = ending.join(lines) + chance.choice(["", ending])
    root = write({"a": text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))})
    pages, offset = [], 1
    while offset:
        page = await call(
            root, "read", path="a", offset=offset, limit=chance.randint(1, 9), settings={"max_length": 99}
        )
        assert page.data["total_lines"] == len(lines)
        pages.append(page.data["content"])
        offset = page.data["next_offset"]
    assert "\n".join(pages) == "\n".join(lines)


async def test_latin_1_is_read(write):
    text = (await call(write({"a": "café €".encode("cp1252")}), "read", path="a")).text
    assert text == "1\tcafé €\nNot UTF-8, so the encoding was guessed: a as Windows-1252."


async def test_the_first_page_of_a_huge_file_needs_only_its_start(write):
    root = write({"huge.log": "entry\n" * 20_000})
    # Windows writes out the zeros that other systems leave as a hole.
    size = 200_000_000 if os.name == "nt" else 200_000_000_000
    os.truncate(root / "huge.log", size)
    result = await call(root, "read", path="huge.log", limit=2)
    assert result.text == f"1\tentry\n2\tentry\n\nLines 1-2 of a file of {size:,} bytes; continue with offset=3."


async def test_a_line_longer_than_a_reply_is_read_in_parts(write):
    root, small = write({"a": "0123456789" * 3 + "\nnext"}), {"max_length": 20}
    first = await call(root, "read", path="a", settings=small)
    assert first.data["content"] == "0123456789" * 2
    assert "offset=1 and column=21" in first.text
    assert (await call(root, "read", path="a", column=21, settings=small)).data["content"] == "0123456789"


async def test_what_is_not_text_gets_a_clear_message(write):
    root = write({"blob": b"\x89PNG\0", "src/a": "", "empty": ""})
    for path, cause in {"blob": "binary file of 5 bytes", "src": "Use ls"}.items():
        result = await call(root, "read", path=path)
        assert not result.ok and cause in result.text
    assert (await call(root, "read", path="empty")).text == "empty is empty."


async def test_what_is_no_regular_file_gets_a_clear_message(tmp_path, monkeypatch):
    root = tmp_path
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to("loop")
    monkeypatch.chdir(root)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("sock")
    causes = {"pipe": "FIFO", "sock": "socket", "loop": "links"}
    for path, cause in causes.items():
        result = await call(root, "read", path=path)
        assert not result.ok
        assert cause in result.text
    assert "FIFO" in (await call(root, "search", pattern="x", path="pipe")).text


@pytest.mark.parametrize("written", ["src/ap.py", "SRC/App.py", "source/app.py"])
async def test_a_wrong_path_gets_the_nearest_one(write, written):
    root = write({"src/app.py": "", "src/other.py": ""})
    if (root / written).exists():
        pytest.skip("This file system ignores letter case.")
    assert (await call(root, "read", path=written)).text.endswith("Did you mean src/app.py?")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "*.py"}, ["a.py", "src/b.py", "src/deep/c.py"]),
        ({"pattern": "**/*.py"}, ["a.py", "src/b.py", "src/deep/c.py"]),
        ({"pattern": "./*.py"}, ["a.py"]),
        ({"pattern": "src/*.{py,ts}"}, ["src/b.py", "src/d.ts"]),
        ({"pattern": "src/**"}, ["src/b.py", "src/d.ts", "src/deep/c.py"]),
        ({"pattern": "[!ab].??"}, ["src/d.ts", "src/deep/c.py"]),
        ({"pattern": "deep/*", "path": "src"}, ["src/deep/c.py"]),
        ({"pattern": "*.py", "path": "out"}, ["out/e.py"]),
        ({"pattern": "?f.py", "include_ignored": True}, [".f.py"]),
        ({"pattern": "out/*.py"}, []),
        ({"pattern": "*a*a*a*a*a*a*a*a*a*a*a*a*b"}, []),
    ],
)
async def test_glob(write, arguments, expected):
    names = ["a.py", "src/b.py", "src/deep/c.py", "src/d.ts", "out/e.py", ".f.py", "a" * 200]
    result = await call(write(dict.fromkeys(names, "") | {".gitignore": "out"}), "glob", **arguments)
    assert result.data["paths"] == expected
    assert result.found == bool(expected)
    assert expected or "include_ignored" in result.text


async def test_glob_and_ls_page(write):
    root = write({f"{number:03}": "" for number in range(250)})
    assert "Paths 1-200 of 250; continue with offset=200" in (await call(root, "glob", pattern="*")).text
    assert (await call(root, "glob", pattern="*", offset=249)).data["paths"] == ["249"]
    assert (await call(root, "ls", offset=1, limit=2)).text == "001\n002\n\nEntries 2-3 of 250; continue with offset=3."


async def test_ls_marks_a_link(write):
    ((root := write({"a.py": ""})) / "alias").symlink_to("a.py")
    assert (await call(root, "ls")).text == "a.py\nalias (link)"


async def test_ls_lists_folders_first_and_counts_what_is_ignored(write):
    root = write({"a.py": "", "src/b.py": "", "src/c.log": "", "out/x": "", ".gitignore": "out/\n*.log", ".env": ""})
    (root / "empty").mkdir()
    result = await call(root, "ls")
    assert result.text.startswith("empty/\nsrc/\na.py\n\n2 ignored or hidden entries not shown")
    assert (await call(root, "ls", path="src")).data["entries"] == [
        {"name": "b.py", "path": "src/b.py", "type": "file"}
    ]
    assert (await call(root, "ls", path="out")).text == "out/x"
    assert "out/" in (await call(root, "ls", include_ignored=True)).text
    assert "is empty" in (await call(root, "ls", path="empty")).text


@pytest.mark.parametrize(("tool", "arguments"), [("read", {}), ("read", {"offset": 21}), ("search", {"pattern": "x"})])
async def test_control_characters_count_at_the_length_they_are_shown(write, tool, arguments):
    root = write({"a": ("x" + "\x1b" * 50 + "\n") * 20 + "\x1b" * 900})
    result = await call(root, tool, path="a", settings={"max_length": 1_000}, **arguments)
    assert len(result.text.partition("\n\n")[0]) <= 1_000
    assert "offset=" in result.text


async def test_a_path_object_is_a_path(write):
    root = write({"a": "x"})
    assert (await call(root, "read", path=root / "a")).data["content"] == "x"
