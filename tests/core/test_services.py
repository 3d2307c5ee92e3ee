"""What calls share: there is one of each, it is bounded, and cancelling a call leaves nothing of it running."""

import ast
import asyncio
import gc
import re
import sys
import threading
import time
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import psutil
import pytest
from loopback import json_reply, serve

import nearfar
from nearfar import Settings, Toolkit
from nearfar.runtime import cache
from nearfar.runtime.processes import run_program
from nearfar.runtime.tasks import each_of
from nearfar.runtime.threads import checkpoint, in_joined_thread, in_thread

SOURCE = Path(nearfar.__file__).parent


@pytest.mark.skipif(sys.platform == "win32", reason="It counts POSIX descriptors.")
@pytest.mark.parametrize("steps", range(1, 12))
async def test_a_program_cancelled_while_it_starts_leaves_no_pipe_open(tmp_path, steps):
    before = psutil.Process().num_fds()
    task = asyncio.create_task(run_program(["true"], tmp_path, lambda _: None, max_memory_bytes=10**9))
    for _ in range(steps):
        await asyncio.sleep(0)
        time.sleep(0.01)  # As on a loaded machine, the program ends before asyncio has connected its pipes.
    task.cancel()
    await asyncio.wait([task])
    assert psutil.Process().num_fds() <= before


@pytest.mark.parametrize("run", [in_thread, in_joined_thread])
async def test_a_thread_ends_when_its_task_is_cancelled(run):
    started, ended = threading.Event(), threading.Event()

    def spin():
        started.set()
        try:
            while True:
                checkpoint()
                time.sleep(0.001)
        finally:
            ended.set()

    task = asyncio.create_task(run(spin))
    await asyncio.to_thread(started.wait, 30)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert ended.wait(30 if run is in_thread else 0)


async def test_a_joined_thread_is_waited_for_however_often_its_task_is_cancelled():
    started, ended = threading.Event(), threading.Event()
    task = asyncio.create_task(in_joined_thread(lambda: (started.set(), time.sleep(0.05), ended.set())))
    await asyncio.to_thread(started.wait, 30)
    while task.cancel():
        await asyncio.sleep(0)
    assert task.cancelled() and ended.is_set()


async def test_parallel_work_that_is_cancelled_finishes_all_its_cleaning_up():
    started, cleaned = [], []

    async def work(turns):
        started.append(turns)
        try:
            await asyncio.Event().wait()
        finally:
            for _ in range(turns):
                await asyncio.sleep(0)
            cleaned.append(turns)

    task = asyncio.create_task(each_of([1, 20, 40], work, at_once=3))
    while len(started) < 3:
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and sorted(cleaned) == [1, 20, 40]


async def test_the_memory_cache_drops_the_least_recently_used_of_any_type(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250_000)
    memory = cache.MemoryCache()
    memory.put("a", "text", 100_000)
    memory.put("a", b"bytes", 100_000)
    assert memory.get(str, "a") == "text"
    memory.put("b", 1, 100_000)
    assert (memory.get(str, "a"), memory.get(bytes, "a"), memory.get(int, "b")) == ("text", None, 1)


async def test_fetching_and_searching_share_one_network(tmp_path):
    results = json_reply({"results": [{"title": "T", "url": "https://example.com/"}]})
    with serve({"/": "<p>Hello</p>", "/search": results}) as site:
        settings = Settings(searxng_url=site.url("/search"), search_backends=["searxng"])
        async with Toolkit(tmp_path, allow=[site.rule], settings=settings) as toolkit:
            assert (await toolkit.call("web_fetch", {"url": site.url()})).found
            assert (await toolkit.call("web_search", {"query": "x"})).found
        assert site.connections == 1


async def test_the_hosts_garbage_collector_is_left_alone(write, monkeypatch):
    for name in ("disable", "freeze", "set_threshold"):
        monkeypatch.setattr(gc, name, lambda *_: pytest.fail("The collector was changed."))
    assert nearfar.to_markdown("<h1>Hi</h1>") == "# Hi"
    async with Toolkit(write({"a.py": "needle"})) as toolkit:
        assert (await toolkit.call("find_code", {"query": "needle"})).found


def test_every_package_that_is_imported_is_declared():
    def canonical(requirement):
        return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()

    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    providers, undeclared = {"backports": ["backports.zstd"], **packages_distributions()}, set()  # Absent from 3.14 on
    extras = {"chat": "chat", "browser": "browser", "reranker.py": "rerank"}
    for file in SOURCE.rglob("*.py"):
        if "adapters" in file.parts:
            continue  # Each imports the framework that its user has chosen to install.
        extra = next((extras[part] for part in file.relative_to(SOURCE).parts if part in extras), None)
        declared = set(map(canonical, project["dependencies"] + project["optional-dependencies"].get(extra, [])))
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
                is_outside = name != "nearfar" and name not in sys.stdlib_module_names | {"compression"}  # From 3.14
                if is_outside and declared.isdisjoint(map(canonical, providers.get(name, [name]))):
                    undeclared.add(name)
    assert not undeclared


def test_no_two_classes_share_a_name():
    files = Path(nearfar.__file__).parent.rglob("*.py")
    names = Counter(name for file in files for name in re.findall(r"(?m)^class _?(\w+)", file.read_text("utf-8")))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_no_modules_import_each_other_even_for_typing():
    top = Path(nearfar.__file__).parent
    files = {".".join(file.relative_to(top.parent).with_suffix("").parts): file for file in top.rglob("*.py")}
    files = {name.removesuffix(".__init__"): file for name, file in files.items()}
    imports = {
        name: {
            inner if (inner := f"{node.module}.{alias.name}") in files else node.module
            for node in ast.walk(ast.parse(file.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for name, file in files.items()
    }
    assert set(TopologicalSorter(imports).static_order()) >= set(files)  # It raises at a circle.
