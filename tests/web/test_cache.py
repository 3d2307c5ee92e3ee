"""The cache: when it spares a request, what it must not keep, and what it survives."""

import asyncio
import os
import random
import subprocess
import sys
import time

import pytest
from loopback import Reply, redirect

from nearfar import Settings
from nearfar.services import Services
from nearfar.web.client import FRESH_SECONDS

pytestmark = pytest.mark.usefixtures("remote_site")

MODIFIED = "Tue, 01 Sep 2026 10:00:00 GMT"


def clear_cache(settings):
    return Services([], settings).store.clear()


@pytest.fixture
def wait(monkeypatch):
    """Moves the wall clock on by some seconds."""

    def move(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return move


def plain(body, headers=None):
    return Reply(body, "text/plain", headers=headers or {})


async def test_other_views_of_a_page_send_no_request_and_state_the_age(fetcher, fetch, site, wait):
    site.routes |= {"/old": redirect("/"), "/": Reply("<h1 id=a>A</h1><p>Text", headers={"Cache-Control": "no-cache"})}
    assert (await fetch(site.url("/old"))).data["age_seconds"] is None
    wait(FRESH_SECONDS - 60)
    for again in (fetch, fetcher(site.rule)):
        for result in (await again(site.url("/old#a")), await again(site.url(), query="text")):
            assert result.data["age_seconds"] >= FRESH_SECONDS - 60 and "14 min" in result.text
    assert site.paths == ["/old", "/"]


async def test_a_new_process_reads_the_cache_without_an_http_library(fetch, site, tmp_path):
    await fetch(site.url())
    command = [sys.executable, "-X", "importtime", "-m", "nearfar", "fetch", site.url(), "--query", "home"]
    environment = {**os.environ, "NEARFAR_CACHE_DIR": str(tmp_path / "cache")}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "Home page" in ran.stdout and len(site.requests) == 1
    assert "nearfar.web.cache" in ran.stderr and "httpx2" not in ran.stderr and "httpcore2" not in ran.stderr


async def test_calls_at_the_same_time_share_one_download(fetch, site):
    site.routes["/"] = lambda _: site.closing.wait(0.3) or plain("Slow")
    results = await asyncio.gather(*(fetch(site.url()) for _ in range(5)))
    assert [result.data["content"] for result in results] == ["Slow"] * 5
    assert len(site.requests) == 1


async def test_cancelling_the_first_call_does_not_fail_the_one_that_waits(fetch, site):
    site.routes["/"] = lambda _: site.closing.wait(0.3) or plain("Slow")
    first, second = (asyncio.create_task(fetch(site.url())) for _ in range(2))
    await asyncio.sleep(0.1)
    first.cancel()
    assert (await second).data["content"] == "Slow"


@pytest.mark.parametrize(
    ("header", "value", "question"),
    [("ETag", '"é1"', "If-None-Match"), ("Last-Modified", MODIFIED, "If-Modified-Since")],
)
async def test_an_old_page_is_revalidated(fetcher, fetch, site, wait, header, value, question):
    page = plain("First", {header: value})
    site.routes["/"] = lambda request: Reply(status=304) if request.headers[question] == value else page
    await fetch(site.url())
    wait(FRESH_SECONDS + 1)
    page.body = "Not sent"
    assert (await fetch(site.url())).data["content"] == "First"
    assert (await fetcher(site.rule)(site.url())).data["content"] == "First"
    assert len(site.requests) == 2
    site.routes["/"] = plain("Second")
    wait(FRESH_SECONDS + 1)
    assert (await fetch(site.url())).data["content"] == "Second"


async def test_fresh_bypasses_the_cache_and_updates_it_for_everyone(fetcher, fetch, site):
    site.routes["/"] = plain("First", {"ETag": '"1"'})
    await fetch(site.url())
    site.routes["/"] = plain("Second")
    assert (await fetcher(site.rule)(site.url(), fresh=True)).data["content"] == "Second"
    assert (await fetch(site.url())).data["content"] == "Second"
    assert [request.headers["If-None-Match"] for request in site.requests] == [None, None]


async def test_the_gate_runs_before_the_cache_at_every_redirect(fetcher, site, other):
    site.routes["/out"] = redirect(other.url())
    assert (await fetcher(site.rule, other.rule)(site.url("/out"))).ok
    for fetch in (fetcher(other.rule), fetcher(site.rule), fetcher(site.rule, deny=[other.rule])):
        result = await fetch(site.url("/out"))
        assert not result.ok and "Other page" not in result.text


async def test_errors_and_the_redirects_to_them_are_not_kept(fetch, site, cache_files):
    site.routes["/doc"] = redirect("/missing")
    assert (await fetch(site.url("/doc"))).data["status_code"] == 404
    assert not cache_files()
    site.routes["/doc"] = plain("Back")
    assert (await fetch(site.url("/doc"))).ok


async def test_no_store_is_paged_from_memory_and_removes_the_old_copy(fetch, site, cache_files):
    await fetch(site.url())
    site.routes["/"] = plain("Private", {"Cache-Control": "private, No-Store"})
    await fetch(site.url(), fresh=True)
    assert (await fetch(site.url(), start_index=3)).data["content"] == "vate"
    assert len(site.requests) == 2 and not cache_files()


async def test_a_page_cut_at_a_lower_limit_is_not_served_under_a_higher_one(fetcher, fetch, site):
    site.routes["/"] = plain("0123456789")
    await fetcher(site.rule, max_download_bytes=4)(site.url())
    assert (await fetch(site.url())).data["content"] == "0123456789"


async def test_the_folder_stays_within_its_limit_and_drops_the_oldest(fetcher, site, cache_files):
    site.routes["*"] = plain("x" * 20_000)
    fetch = fetcher(site.rule, max_cache_bytes=100_000)
    for number in range(12):
        await fetch(site.url(f"/{number}"))
        assert 0 < sum(file.stat().st_size for file in cache_files()) <= 100_000
    assert (await fetch(site.url("/11"))).data["age_seconds"] is not None
    assert (await fetch(site.url("/0"))).data["age_seconds"] is None


async def test_with_no_room_on_disk_pages_stay_in_bounded_memory(fetcher, site, cache_files, monkeypatch):
    monkeypatch.setattr("nearfar.runtime.cache.MAX_BYTES", 200_000)
    site.routes["*"] = plain("x" * 20_000)
    fetch = fetcher(site.rule, max_cache_bytes=0)
    for path in ("/a", "/b", "/a", "/c", "/a", "/b"):
        await fetch(site.url(path))
    assert site.paths == ["/a", "/b", "/c", "/b"] and not cache_files()


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
async def test_the_cache_is_private_to_its_user(fetch, site, cache_files, monkeypatch):
    await fetch(site.url())
    [file] = cache_files()
    assert [path.stat().st_mode & 0o077 for path in (file, file.parent, file.parent.parent)] == [0, 0, 0]
    monkeypatch.setattr(os, "geteuid", lambda: file.stat().st_uid + 1)
    assert (await fetch(site.url())).data["age_seconds"] is None


async def test_any_damage_to_a_file_is_a_miss(fetch, site, cache_files):
    site.routes["/"] = plain("The true text")
    await fetch(site.url())
    [file], rng = cache_files(), random.Random(3)
    for attempt in range(40):
        data = bytearray(file.read_bytes())
        at = rng.randrange(len(data))
        data[at:] = b"" if attempt % 2 else bytes([data[at] ^ 0x40]) + data[at + 1 :]
        file.write_bytes(data)
        os.utime(file, (attempt, attempt))
        assert (await fetch(site.url())).data["content"] == "The true text"
    assert len(site.requests) == 41


async def test_a_process_killed_while_writing_leaves_a_working_cache(fetch, site, tmp_path, cache_files):
    program = "import os, sys; os.replace = lambda *_: os._exit(9); from nearfar.cli import main; main()"
    environment = {**os.environ, "NEARFAR_CACHE_DIR": str(tmp_path / "cache")}
    assert subprocess.run([sys.executable, "-c", program, "fetch", site.url()], env=environment).returncode == 9
    assert "Home page" in (await fetch(site.url())).text
    assert len(cache_files()) == 2
    clear_cache(Settings(cache_dir=tmp_path / "cache"))
    assert not cache_files()


async def test_a_folder_that_cannot_be_written_leaves_the_cache_in_memory(fetcher, site, write):
    fetch = fetcher(site.rule, cache_dir=write({"file": ""}) / "file" / "cache")
    assert (await fetch(site.url())).ok and (await fetch(site.url())).ok
    assert len(site.requests) == 1


async def test_clearing_reaches_running_toolkits_and_spares_other_files(fetch, site, write, cache_files):
    settings = Settings(cache_dir=write({}) / "cache")
    assert clear_cache(settings) == 0
    await fetch(site.url())
    size = cache_files()[0].stat().st_size
    write({"cache/web/index.html": "mine"})
    assert clear_cache(settings) == size
    assert [file.name for file in cache_files()] == ["index.html"]
    assert (await fetch(site.url())).data["age_seconds"] is None


@pytest.mark.parametrize("control", ["no-store", "private, No-Cache"])
async def test_a_page_that_forbids_reuse_is_asked_for_again_but_for_reading_on(fetch, site, remote_site, control):
    for state in ("green", "red"):
        site.routes["/status"] = Reply(f"<p>All systems are {state}.</p>", headers={"Cache-Control": control})
        assert state in (await fetch(site.url("/status"))).text
    assert "red" in (await fetch(site.url("/status"), start_index=4)).text and len(site.requests) == 2
