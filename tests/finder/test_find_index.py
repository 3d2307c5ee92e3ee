"""The index behind `find_code`: always fresh, kept between processes, and blind to what is denied."""

import asyncio
import os
import random
import stat
import subprocess
import sys
import threading
import time

import pytest

import nearfar
from nearfar import services
from nearfar.code.find import finder, index


@pytest.fixture
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def files_read(monkeypatch):
    """The paths that are read for indexing."""
    paths, read_text = [], index.read_text
    monkeypatch.setattr(
        index, "read_text", lambda root, path, redact: paths.append(path) or read_text(root, path, redact)
    )
    return paths


def settled(root):
    """A file written within the last tick of the clock is never trusted to stay as it is."""
    time.sleep(0.05)
    return root


def toolkit_on(root, cache, **rules):
    return nearfar.Toolkit(root, settings=nearfar.Settings(cache_dir=cache), **rules)


async def find_once(root, cache, query, **rules):
    async with toolkit_on(root, cache, **rules) as toolkit:
        return await toolkit.call("find_code", {"query": query})


def stored(cache):
    return [file for file in cache.rglob("*") if file.is_file()]


async def test_an_edit_a_moment_ago_is_seen(write, cache):
    root = write({"a.py": "def alpha(): ...\n"})
    async with toolkit_on(root, cache) as toolkit:

        async def found(query):
            return [hit["path"] for hit in (await toolkit.call("find_code", {"query": query})).data["results"]]

        assert await found("alpha") == ["a.py"]
        write({"a.py": "def gamma(): ...\n", "new/b.py": "def delta(): ...\n"})
        assert (await found("alpha"), await found("gamma"), await found("delta")) == ([], ["a.py"], ["new/b.py"])
        (root / "a.py").rename(root / "c.py")
        write({".gitignore": "new/\n"})
        assert (await found("gamma"), await found("delta")) == (["c.py"], [])


async def test_after_any_edits_the_reply_is_that_of_a_new_index(write, cache, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(index, "SEGMENT_BYTES", 300)
    chance, words = random.Random(6), ["parse", "header", "cookie", "send", "retry", "pool", "parser", "cfg"]

    def edit():
        lines = (f"def {chance.choice(words)}_{chance.choice(words)}(): ...\n" for _ in range(chance.randrange(8)))
        return write({f"{chance.choice('ab')}/{chance.choice(words)}.py": "".join(lines)})

    for _ in range(20):
        root = edit()
    async with toolkit_on(root, cache) as toolkit:
        for _ in range(15):
            edit()
            if chance.random() < 0.3:
                chance.choice(sorted(root.rglob("*.py"))).unlink()
            arguments = {"query": " ".join(chance.sample(words, 2)), "path": chance.choice(["", "", "a"])}
            async with toolkit_on(root, tmp_path_factory.mktemp("new")) as new:
                assert await toolkit.call("find_code", arguments) == await new.call("find_code", arguments)
    assert len(stored(cache)) <= 2 * index.MAX_SMALL_SEGMENTS


async def test_a_second_toolkit_reads_only_what_changed(write, cache, files_read):
    root = settled(write({f"{name}.py": "needle\n" for name in "abcd"}))
    await find_once(root, cache, "needle")
    files_read.clear()
    write({"b.py": "thread\n"})
    assert (await find_once(root, cache, "needle")).data["total"] == 3
    assert files_read == ["b.py"]


async def test_a_denied_file_leaves_no_trace_in_the_reply_or_on_disk(write, cache, tmp_path_factory):
    root = write({"a.py": "login\n", "b.py": "login token\n", "c.py": "token\n"})
    expected = await find_once(root, tmp_path_factory.mktemp("other"), "login token zanzibar")
    settled(write({"vault/keys.py": "zanzibar token\n" * 50, ".env": "zanzibar\n"}))
    assert "vault/keys.py" in (await find_once(root, cache, "zanzibar")).text
    assert any(b"zanzibar" in file.read_bytes() for file in stored(cache))

    assert await find_once(root, cache, "login token zanzibar", deny=["read(vault/**)"]) == expected
    assert not any(b"zanzibar" in file.read_bytes() or b"vault" in file.read_bytes() for file in stored(cache))


@pytest.mark.parametrize("path", ["web/.npmrc", "link"])
async def test_an_npm_token_is_neither_stored_nor_shown(write, cache, path):
    tokens = "".join(f"//npm{number}.example/:_authToken=zanzibar{number}\n" for number in range(300))
    root = settled(write({"web/.npmrc": f"registry=https://me:quokka@npm.example/\n{tokens}"}))
    (root / "link").symlink_to("web/.npmrc")
    async with toolkit_on(root, cache) as toolkit:
        results = [await toolkit.call("find_code", {"query": each, "path": path}) for each in ("registry", "zanzibar")]
    assert "_authToken=[REDACTED]" in results[0].text and results[1].data["total"] == 0
    written = b"".join(file.read_bytes() for file in stored(cache))
    assert b"registr" in written
    assert not any(secret in str(results[0]) or secret.encode() in written for secret in ("zanzibar", "quokka"))


async def test_a_folder_approved_for_one_call_is_hidden_from_the_next(write, cache):
    async def approve(_):
        return True

    root = write({"a.py": "x\n", "vault/keys.py": "zanzibar\n"})
    async with toolkit_on(root, cache, ask=["read(vault/**)"], approve=approve) as toolkit:
        assert (await toolkit.call("find_code", {"query": "zanzibar", "path": "vault"})).data["total"] == 1
        assert (await toolkit.call("find_code", {"query": "zanzibar"})).data["total"] == 0


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data.replace(b"needl", b"xeedl")]
)
async def test_a_damaged_cache_is_rebuilt(write, cache, damage):
    root = settled(write({"a.py": "needle\n"}))
    expected = await find_once(root, cache, "needle")
    for file in stored(cache):
        file.write_bytes(damage(file.read_bytes()))
    assert await find_once(root, cache, "needle") == expected


async def test_a_cache_that_cannot_be_written_is_done_without(write, cache):
    (cache / "file").touch()
    assert (await find_once(write({"a.py": "needle\n"}), cache / "file", "needle")).data["total"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="has no such permission bits")
async def test_the_cache_is_private(write, cache):
    await find_once(write({"a.py": "needle\n"}), cache, "needle")
    assert {stat.S_IMODE(path.stat().st_mode) for path in cache.rglob("*")} == {0o700, 0o600}


async def test_the_cache_keeps_the_most_recent_within_its_limit(write, cache, monkeypatch):
    monkeypatch.setattr(services, "MAX_STORED_INDEX_BYTES", 10_000)
    for number in range(8):
        await find_once(write({f"{number}/a.py": "needle\n"}) / str(number), cache, "needle")
    assert 0 < sum(file.stat().st_size for file in stored(cache)) <= 10_000


async def test_clearing_the_cache_removes_the_index_and_nothing_else(write, cache):
    await find_once(write({"a.py": "needle\n"}), cache, "needle")
    (own := cache / "code" / "my.words").touch()
    command = [sys.executable, "-m", "nearfar", "cache", "clear"]
    subprocess.run(command, env=os.environ | {"NEARFAR_CACHE_DIR": str(cache)}, capture_output=True, check=True)
    assert stored(cache) == [own]


async def test_a_file_that_cannot_be_read_is_named_and_tried_again(write, cache, monkeypatch):
    def refuse(file):
        raise PermissionError(13, os.strerror(13))

    async with toolkit_on(write({"a.py": "needle\n"}), cache) as toolkit:
        with monkeypatch.context() as patch:
            patch.setattr(index, "open_checked", refuse)
            assert "Could not be read: a.py: Permission" in (await toolkit.call("find_code", {"query": "needle"})).text
        assert (await toolkit.call("find_code", {"query": "needle"})).data["total"] == 1


async def test_concurrent_calls_index_once_and_report_progress(write, cache, files_read, monkeypatch):
    monkeypatch.setattr(finder, "PROGRESS_INTERVAL_SECONDS", 0)
    reports = []
    async with toolkit_on(settled(write({f"{name}.py": "needle\n" for name in "abc"})), cache) as toolkit:
        calls = [
            toolkit.call("find_code", {"query": "needle"}, progress=lambda *said: reports.append(said)) for _ in "12345"
        ]
        assert [result.data["total"] for result in await asyncio.gather(*calls)] == [3] * 5
    assert files_read == ["a.py", "b.py", "c.py"]
    assert reports == [(done, 3, "Indexing files") for done in range(3)]


async def test_a_cancelled_call_stops_indexing_and_the_next_goes_on_from_there(write, cache, monkeypatch):
    monkeypatch.setattr(index, "SEGMENT_BYTES", 1)
    paths, read_text, reached, cancelled = [], index.read_text, threading.Event(), threading.Event()

    def pausing(root, path, redact):
        paths.append(path)
        if path == "b.py":
            reached.set()
            cancelled.wait(30)
        return read_text(root, path, redact)

    monkeypatch.setattr(index, "read_text", pausing)
    async with toolkit_on(settled(write({f"{name}.py": "needle\n" for name in "abcd"})), cache) as toolkit:
        call = asyncio.create_task(toolkit.call("find_code", {"query": "needle"}))
        await asyncio.to_thread(reached.wait, 30)
        call.cancel()
        await asyncio.wait([call])
        cancelled.set()
        await asyncio.sleep(0.1)
        assert paths == ["a.py", "b.py"]
        assert (await toolkit.call("find_code", {"query": "needle"})).data["total"] == 4
    assert paths == ["a.py", "b.py", "b.py", "c.py", "d.py"]
