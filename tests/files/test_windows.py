"""What Windows and its users do differently. Most of it can be checked on any system."""

import asyncio
import os
import shutil

import pytest
from calling import call, places
from loopback import serve
from systems import IS_WINDOWS

from nearfar import Settings
from nearfar.config import config_folder, state_folder
from nearfar.runtime.processes import Exit

only_windows = pytest.mark.skipif(not IS_WINDOWS, reason="It is about how Windows names files.")


@pytest.fixture
def root(write):
    files = ["src/x64/a.c", "src/new/b.c", "src/gen/out/c.c", "src/gen/d.c", "app/[id]/page.tsx", "app/other/page.tsx"]
    return write(dict.fromkeys(files, "needle\r\n") | {".gitignore": "out/\r\n*.log\r\n", "src/gen/a.log": ""})


async def test_ignore_rules_are_known_below_the_top_folder(root):
    assert places(await call(root, "search", pattern="needle", path=r"src\gen\out")) == ["src/gen/out/c.c:1"]
    assert [each["name"] for each in (await call(root, "ls", path=r"src\gen")).data["entries"]] == ["d.c"]


@pytest.mark.parametrize("path", [r"src\x64\a.c", r".\src\new\b.c", r"app\[id]\page.tsx"])
async def test_a_backslash_in_a_path_is_a_separator(root, path):
    assert (await call(root, "read", path=path)).data["path"] == path.replace("\\", "/").removeprefix("./")


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        (r"src\x64\*.c", "src/x64/a.c"),
        (r".\src\**\b.c", "src/new/b.c"),
        (r"app\[id]\page.*", "app/[id]/page.tsx"),
        (r"app/\[id\]/*", "app/[id]/page.tsx"),
    ],
)
async def test_a_backslash_in_a_glob_is_a_separator(root, glob, path):
    assert (await call(root, "glob", pattern=glob)).data["paths"] == [path]
    assert places(await call(root, "search", pattern="needle", glob=glob)) == [f"{path}:1"]


@only_windows
async def test_an_absolute_path_works_in_any_letter_case(root):
    other_case = str(root).swapcase()
    assert (await call(root, "read", path=rf"{other_case}\src\x64\a.c")).data["path"] == "src/x64/a.c"
    assert (await call(root, "glob", pattern=rf"{other_case}\src\x64\*")).data["paths"] == ["src/x64/a.c"]


@only_windows
@pytest.mark.parametrize("path", ["NUL", "CON", r"src\nul", r"Q:\a.c", "Q:a.c", "a|b", "src/*.c"])
async def test_a_device_another_drive_or_an_impossible_name_gets_a_message(root, path):
    result = await call(root, "read", path=path)
    assert not result.ok and "failed:" not in result.text


async def test_what_git_lists_is_searched(write, monkeypatch):
    """With a stand-in for git, so that this runs under Wine too."""

    async def list_files(_folder, _arguments, consume):
        consume(b".github/workflows/a.yml\0out/kept/b.c\0out/gone.c\0")
        return Exit(0, b"")

    monkeypatch.setattr("nearfar.files.git.run_git", list_files)
    files = dict.fromkeys([".github/workflows/a.yml", "out/kept/b.c", "out/built.c"], "needle")
    root = write(files | {".git/index": "", ".gitignore": "out/"})
    assert sorted(places(await call(root, "search", pattern="needle"))) == [
        ".github/workflows/a.yml:1",
        "out/kept/b.c:1",
    ]
    assert (await call(root, "glob", pattern="*.c")).data["paths"] == ["out/kept/b.c"]


class LoopWithoutProcesses(asyncio.SelectorEventLoop):
    """As SelectorEventLoop is on Windows."""

    _make_subprocess_transport = asyncio.BaseEventLoop._make_subprocess_transport


def test_an_event_loop_that_cannot_start_programs_is_named(root):
    with serve({"/": "<p>Page</p>"}) as site, asyncio.Runner(loop_factory=LoopWithoutProcesses) as runner:
        rendering = [("web_fetch", {"url": site.url(), "render": True})] if shutil.which("chromium") else []
        for tool, arguments in [
            ("search", {"pattern": "x"}),
            ("ls", {}),
            ("web_fetch", {"url": site.url()}),
            *rendering,
        ]:
            result = runner.run(call(root, tool, rules={"allow": [site.rule]}, **arguments))
            assert not result.ok and "ProactorEventLoop" in result.text, tool


def test_the_tests_keep_out_of_the_users_own_folders():
    for folder in (Settings().cache_folder, config_folder(), state_folder()):
        assert folder.is_relative_to(os.path.dirname(os.environ["NEARFAR_CONFIG"]))
