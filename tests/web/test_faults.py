"""Hostile and broken servers: each gets a clear reply, and the toolkit goes on working."""

import asyncio
import gzip
import itertools
import random
import socket
import subprocess
import sys
import threading
import zlib

import brotli
import httpcore2
import pytest
from loopback import Reply

from nearfar import __version__
from nearfar.web import failures, network

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSORS = {"gzip": gzip.compress, "x-gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}
COMPRESSORS["br"] = lambda data: brotli.compress(data, quality=1)


def text(body, **headers):
    return Reply(body, "text/plain", headers={name.replace("_", "-"): value for name, value in headers.items()})


def compressed(body, encodings):
    for encoding in encodings.split(", "):
        body = COMPRESSORS[encoding](body)
    return text(body, Content_Encoding=encodings)


def drip(site):
    return lambda _: text(iter(lambda: site.closing.wait(0.05) or b".", None))


async def test_the_request_names_nearfar_and_prefers_markdown(fetch, site):
    site.routes["/"] = Reply("# Plain <b>", "text/markdown")
    assert (await fetch(site.url())).data["content"] == "# Plain <b>"
    headers = site.requests[0].headers
    assert headers["User-Agent"] == f"nearfar/{__version__} (AI agent)"
    assert headers["Accept"].startswith("text/markdown,")


async def test_international_hosts_and_paths_are_encoded(fetcher, site, dns):
    dns.names["xn--bcher-kva.test"] = ["127.0.0.1"]
    await fetcher("web_fetch(bücher.test)")(f"http://Bücher.test:{site.port}/ü b?q=é")
    assert site.requests[0].target == "/%C3%BC%20b?q=%C3%A9"
    assert site.requests[0].headers["Host"] == f"xn--bcher-kva.test:{site.port}"


@pytest.mark.parametrize("encodings", [*COMPRESSORS, "gzip, br"])
async def test_compressed_bodies_are_unpacked_up_to_the_limit(fetcher, site, encodings):
    site.routes |= {"/fits": compressed(b"x" * 1000, encodings), "/bomb": compressed(b"x" * 5_000_000, encodings)}
    fetch = fetcher(site.rule, max_download_bytes=1000)
    fits, bomb = await fetch(site.url("/fits")), await fetch(site.url("/bomb"))
    assert fits.data["content"] == bomb.data["content"] == "x" * 1000
    assert "max_download_bytes" in bomb.text and "max_download_bytes" not in fits.text


@pytest.mark.parametrize("after", [b"\n", b"\r\n", b" \n\n"])
async def test_white_space_after_a_whole_gzip_body_is_no_damage(fetch, site, after):
    whole = gzip.compress(b"All of it")
    wrong_sum = whole[:-8] + b"1234" + whole[-4:]
    for body in (whole, whole[:-1], wrong_sum, whole + whole[:5]):
        site.routes["/"] = text(body + after, Content_Encoding="gzip")
        result = await fetch(site.url())
        assert ("damaged or incomplete" in result.text) == (body != whole)
        assert body != whole or result.data["content"] == "All of it"


async def test_nuls_after_a_whole_gzip_body_are_no_damage(fetch, site):
    site.routes["/"] = text(gzip.compress(b"All of it") + bytes(7), Content_Encoding="gzip")
    result = await fetch(site.url())
    assert result.data["content"] == "All of it" and "damaged" not in result.text


async def test_a_layer_that_unpacks_to_nothing_is_limited_too(fetcher, site):
    padded = gzip.compress(b"start") + bytes(5_000_000)
    site.routes["/"] = text(gzip.compress(padded), Content_Encoding="gzip, gzip")
    result = await fetcher(site.rule, max_download_bytes=1000)(site.url())
    assert result.data["content"] == "start" and "max_download_bytes" in result.text


async def test_an_endless_body_stops_at_the_limit(fetcher, site):
    site.routes["/"] = text(itertools.repeat(b"line\n" * 1000))
    result = await fetcher(site.rule, max_download_bytes=20_000)(site.url())
    assert result.ok and result.data["content"] == "line\n" * 4000 and "20,000 bytes" in result.text


@pytest.mark.parametrize(
    "reply",
    [
        text([b"The start"], Content_Length="500"),
        text([b"9\r\nThe start\r\n"], Transfer_Encoding="chunked"),
        text(
            gzip.compress(b"The start" + random.Random(1).randbytes(999).hex().encode())[:500], Content_Encoding="gzip"
        ),
    ],
    ids=["length", "chunks", "gzip"],
)
async def test_a_truncated_body_is_returned_as_such_and_not_kept(fetch, site, reply):
    site.routes["/"] = reply
    for _ in range(2):
        result = await fetch(site.url())
        assert "The start" in result.text and "truncated after" in result.text
    assert len(site.requests) == 2


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (text(b"not gzip", Content_Encoding="gzip"), "gzip compression is damaged"),
        (compressed(b"x", ", ".join(["gzip"] * 6)), "compressed 6 times"),
        (text([], Content_Length="500"), "truncated"),
        (text(b"x", Content_Length="many"), "not valid HTTP"),
        (lambda _: None, "closed the connection without a reply"),
    ],
)
async def test_an_unusable_reply_names_its_cause(fetch, site, reply, cause):
    site.routes["/bad"] = reply
    result = await fetch(site.url("/bad"))
    assert not result.ok and cause in result.text
    assert (await fetch(site.url())).ok


async def test_a_connection_that_closes_as_it_is_reused_is_retried(fetch, site):
    replies = iter([None, "<p>Second try</p>"])
    site.routes["/flaky"] = lambda _: next(replies)
    await fetch(site.url())
    assert "Second try" in (await fetch(site.url("/flaky"))).text


@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_shown(fetch, site, status):
    site.routes["/"] = Reply("<p>Busy</p>", status=status, headers={"Retry-After": "120"})
    assert "Retry-After: 120" in (await fetch(site.url())).text


async def test_data_has_the_link_and_rate_limit_headers_and_no_others(fetcher, fetch, site):
    shown = {"link": '</?page=2>; rel="next"', "x-ratelimit-remaining": "59", "ratelimit-policy": "60;w=3600"}
    site.routes["/"] = text("Items", **shown, ETag='"1"', Set_Cookie="id=1")
    result = await fetch(site.url())
    assert result.data["headers"] == shown and "page=2" not in result.text
    assert (await fetcher(site.rule)(site.url(), start_index=1)).data["headers"] == shown

    site.routes["/"] = Reply(status=304, headers={"X-RateLimit-Remaining": "58"})
    assert (await fetch(site.url())).data["headers"] == {"link": shown["link"], "x-ratelimit-remaining": "58"}

    site.routes["/"] = Reply("Busy", status=429, headers={"X-Rate-Limit-Reset": "9", "Retry-After": "9"})
    assert (await fetch(site.url())).data["headers"] == {"x-rate-limit-reset": "9", "retry-after": "9"}


async def test_the_headers_in_data_are_bounded(fetch, site):
    site.routes["/"] = text("Items", Link="x" * 20_000, **{f"RateLimit_{n}": "1" for n in range(50)})
    headers = (await fetch(site.url())).data["headers"]
    assert len(headers) == 20 and headers["link"] == "x" * 8192 + "…"


async def test_a_refused_connection_and_an_unknown_host_are_named(fetcher):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
    fetch = fetcher("web_fetch", f"web_fetch(127.0.0.1:{port})")
    assert "connection refused" in (await fetch(f"http://127.0.0.1:{port}/")).text
    assert "unknown host" in (await fetch("http://nowhere.test/")).text


async def test_an_address_that_hangs_does_not_hide_one_that_works(fetcher, site, dns, monkeypatch):
    connect = httpcore2.AnyIOBackend.connect_tcp

    async def hang_on_ipv6(backend, host, port):
        return await (asyncio.Event().wait() if ":" in host else connect(backend, host, port))

    monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", hang_on_ipv6)
    dns.names["docs.test"] = ["::1", "127.0.0.1"]
    assert (await fetcher("web_fetch(docs.test)")(f"http://docs.test:{site.port}/")).ok


async def test_drips_end_at_the_deadline_and_free_their_connections(fetcher, site):
    site.routes["/drip"] = drip(site)
    fetch = fetcher(site.rule, timeout=1.5)
    results = await asyncio.gather(
        *(fetch(site.url(f"/drip?{n}")) for n in range(network.USUAL_ORIGIN_CONNECTIONS + 5))
    )
    assert all(result.text.startswith(f"Error: Timeout fetching {site.url('/drip')}") for result in results)
    site.routes["/"] = text("Still working")
    assert (await fetch(site.url())).ok


async def test_a_silent_server_meets_the_read_timeout(fetch, site, monkeypatch):
    monkeypatch.setitem(failures.TIMEOUT_SECONDS, "read", 0.1)
    site.routes["/"] = lambda _: site.closing.wait() and None
    result = await fetch(site.url())
    assert result.text.startswith(f"Error: Timeout fetching {site.url()}") and "sent nothing" in result.text


async def test_stalled_look_ups_end_at_the_deadline_and_leave_the_thread_pool_free(fetcher, dns):
    released = threading.Event()
    dns.names |= {f"slow{n}.test": lambda: released.wait() and [] for n in range(40)}
    fetch = fetcher("web_fetch", timeout=0.5)
    try:
        results = await asyncio.gather(*(fetch(f"http://slow{n}.test/") for n in range(40)))
        assert all(result.text.startswith("Error: Timeout fetching") for result in results)
        assert await asyncio.wait_for(asyncio.to_thread(lambda: "free"), 10) == "free"
    finally:
        released.set()


def test_a_stalled_look_up_does_not_keep_the_process_alive():
    program = """if True:
        import asyncio, socket, threading, nearfar
        socket.getaddrinfo = lambda *_, **__: print("stalled", flush=True) or threading.Event().wait()
        toolkit = nearfar.Toolkit(allow=["web_fetch"], settings=nearfar.Settings(timeout=1))
        print(asyncio.run(toolkit.call("web_fetch", {"url": "http://slow.test/"})).text)
    """
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=30, check=True)
    assert "stalled" in ended.stdout and "Error: Timeout fetching" in ended.stdout


async def test_two_hundred_fetches_at_once_share_connections(fetch, site):
    site.routes["*"] = lambda request: text(request.path)
    results = await asyncio.gather(*(fetch(site.url(f"/{n}")) for n in range(200)))
    assert [result.data.get("content") for result in results] == [f"/{n}" for n in range(200)]
    assert site.connections <= network.MAX_ORIGIN_CONNECTIONS


async def test_a_slow_server_gets_more_connections(fetch, site, monkeypatch):
    monkeypatch.setattr(network, "ORIGIN_PATIENCE_SECONDS", 0.05)
    together = threading.Barrier(network.USUAL_ORIGIN_CONNECTIONS + 5, timeout=20)
    site.routes["*"] = lambda _: text(str(together.wait()))
    results = await asyncio.gather(*(fetch(site.url(f"/{n}")) for n in range(together.parties)))
    assert all(result.ok for result in results)


async def test_a_search_finishes_while_twenty_fetches_hang(open_toolkit, site, write):
    write({"notes.txt": "needle"})
    site.routes["/drip"] = drip(site)
    toolkit = open_toolkit(site.rule)
    calls = [asyncio.create_task(toolkit.call("web_fetch", {"url": site.url(f"/drip?{n}")})) for n in range(20)]
    async with asyncio.timeout(20):
        while len(site.requests) < 20:
            await asyncio.sleep(0.01)
    assert (await toolkit.call("search", {"pattern": "needle"})).found
    assert not any(call.done() for call in calls)
    for call in calls:
        call.cancel()
    await asyncio.wait(calls)
