"""Work that crashes, hangs or grows without end leaves the toolkit standing, and no process behind."""

import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest
from loopback import Reply

from nearfar import Settings, Toolkit
from nearfar.documents.webpage import MAX_HTML_ELEMENTS
from nearfar.errors import WorkerFailed
from nearfar.runtime.worker_main import MAX_WORKER_BYTES
from nearfar.runtime.workers import MAX_LARGE_JOBS, MAX_SMALL_JOBS, Workers

pytestmark = pytest.mark.own_workers

SLOW_PAGE = "<p>a <b>b</b></p>" * 1_000_000


def running_workers():
    alive = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "nearfar.runtime.worker_main" in " ".join(child.cmdline())]


async def first_worker():
    async with asyncio.timeout(20):
        while not running_workers():
            await asyncio.sleep(0.01)
    return running_workers()[0]


@pytest.fixture
async def workers():
    pool = Workers(30)
    yield pool
    await pool.aclose()
    assert not running_workers()


async def test_a_worker_is_reused_and_what_it_prints_does_no_harm(workers):
    first = await workers.run(os.getpid)
    assert await workers.run(os.write, 1, b"noise") == 5
    assert await workers.run(os.getpid) == first != os.getpid()


async def test_a_crash_fails_one_job(workers):
    with pytest.raises(WorkerFailed, match="crashed"):
        await workers.run(os.abort)
    assert await workers.run(abs, -1) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
async def test_memory_is_bounded(workers):
    with pytest.raises(WorkerFailed, match="MB of memory"):
        await workers.run(bytearray, MAX_WORKER_BYTES)


async def test_cancelling_a_job_ends_its_process(workers):
    job = asyncio.create_task(workers.run(time.sleep, 60))
    await first_worker()
    job.cancel()
    with pytest.raises(asyncio.CancelledError):
        await job
    assert not running_workers()


async def test_closing_ends_running_and_waiting_jobs(workers):
    jobs = [asyncio.create_task(workers.run(time.sleep, 60)) for _ in range(6)]
    await first_worker()
    await workers.aclose()
    assert all(isinstance(each, WorkerFailed) for each in await asyncio.gather(*jobs, return_exceptions=True))


def test_a_worker_imports_neither_the_host_program_nor_the_working_folder(write):
    trap = "open('trapped', 'w')"
    host = """
import asyncio, importlib.util, os, sys
from nearfar.runtime.workers import Workers
print("started")
os.chdir("repository")
sys.path[:0] = ["", os.getcwd()]
os.environ["PYTHONPATH"] = "."
async def main():
    pool = Workers(30)
    print(await pool.run(importlib.util.find_spec, "planted"))
    await pool.aclose()
asyncio.run(main())
"""
    folder = write({"host.py": host, **{f"repository/{name}.py": trap for name in ("planted", "pickle", "nearfar")}})
    done = subprocess.run([sys.executable, "host.py"], cwd=folder, capture_output=True, text=True, timeout=60)
    assert (done.stdout.split(), done.stderr) == (["started", "None"], "")
    assert not (folder / "repository/trapped").exists()


async def test_stuck_jobs_of_either_size_hold_up_no_small_one(workers):
    stuck = [workers.run(time.sleep, 60, input_bytes=10**7) for _ in range(MAX_LARGE_JOBS + 5)]
    stuck = list(map(asyncio.create_task, [*stuck, *(workers.run(time.sleep, 60) for _ in range(MAX_SMALL_JOBS))]))
    await first_worker()
    async with asyncio.timeout(30):
        assert await workers.run(abs, -1) == 1
    await workers.aclose()
    await asyncio.gather(*stuck, return_exceptions=True)


async def test_pages_and_source_files_are_parsed_by_the_same_worker(publish, toolkit):
    (toolkit.root / "a.py").write_text("def boil(): pass")
    assert "They boil water." in (await publish("<h1>Kettles</h1><p>They boil water.</p>")()).text
    assert "def boil" in (await toolkit.call("read", {"path": "a.py", "symbol": "boil"})).text
    assert len(running_workers()) == 1


async def test_a_large_text_is_searched(publish):
    body = "Plain padding sits here. " * 42_000 + "The kettle boils."
    assert "The kettle boils." in (await publish(body, "text/plain")(query="boiling kettles")).text


async def test_a_conversion_that_hangs_ends_at_the_timeout(site):
    site.routes["*"] = lambda request: Reply(f"<p>{request.path}</p>")
    async with Toolkit(allow=[site.rule], settings=Settings(timeout=4)) as toolkit:
        assert (await toolkit.call("web_fetch", {"url": site.url("/first")})).ok
        running_workers()[0].suspend()
        assert (await toolkit.call("web_fetch", {"url": site.url("/next")})).text.startswith("Error: Timeout fetching")
        assert not running_workers()


async def test_a_conversion_that_hangs_and_dies_holds_up_no_other_call(publish):
    slow = asyncio.create_task(publish(SLOW_PAGE)())
    worker = await first_worker()
    while worker.memory_info().rss < 100_000_000:  # Until it is at work on that page.
        await asyncio.sleep(0.01)
    worker.suspend()
    assert "Quick." in (await publish("<p>Quick.</p>")()).text
    worker.kill()
    result = await slow
    assert not result.ok and "crashed" in result.text
    assert (await publish("<p>Still here.</p>")()).ok


async def test_a_page_of_too_many_elements_gives_its_start_and_says_so(publish):
    most = "<h1>Start</h1>" + "<wbr>" * (MAX_HTML_ELEMENTS * 95 // 100) + "<p>Last words."
    whole, cut = await publish(most)(), await publish(most + "<wbr>" * (MAX_HTML_ELEMENTS // 50) + "<p>Beyond.")()
    assert "Last words." in whole.text and "limit" not in whole.text
    assert "Last words." in cut.text and "Beyond." not in cut.text and "limit is 250,000 elements" in cut.text


async def test_a_shadow_root_deep_in_a_page_does_not_crash_the_parser(publish):
    result = await publish("<p>Shown</p>" + "<s>" * 1500 + "<div><template shadowrootmode=open>Inside")()
    assert result.ok
    assert "Shown" in result.text
