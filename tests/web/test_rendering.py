"""Rendering, in a real Chromium. Starting one is slow, so each test asks much of a single page."""

import asyncio
import base64
import hashlib
import shutil
import socket
import sys

import httpcore2
import psutil
import pytest
from loopback import Reply, json_reply, redirect

from nearfar import Credentials, Settings
from nearfar.web.browser import chromium

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
# For a WebSocket, Chromium tests for an IPv6 route by connecting a UDP socket to a public address.
needs_no_route_out = pytest.mark.skipif(
    any(status.isup and not name.startswith("lo") for name, status in psutil.net_if_stats().items()),
    reason="opens WebSockets in Chromium, so runs only in a loopback-only network namespace; see .ci/run",
)
FILLER = "Enough words to count as a page that has finished loading. " * 5
PATIENT = 90


def app(script, markup=""):
    helper = "const show = text => out.insertAdjacentHTML('beforeend', `<p>${text}</p>`);"
    return f"<!doctype html><main id=out></main>{markup}<script>{helper}{script}</script>"


def javascript(source):
    return Reply(source, "text/javascript")


def websocket(request):
    digest = hashlib.sha1(request.headers["Sec-WebSocket-Key"].encode() + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11")
    accept = base64.b64encode(digest.digest()).decode()
    headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
    return Reply([b"\x81\x0bfrom socket"], None, 101, headers)


def browser_processes():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.name().startswith(("chrom", "node", "MainThread"))]


@needs_chromium
@needs_no_route_out
@pytest.mark.usefixtures("remote_site")
async def test_a_script_built_page_is_read_with_the_login_and_then_cached(fetcher, site, other, cache_files):
    script = f"""
        show("{FILLER}");
        fetch("/moved").then(reply => reply.json()).then(data => show(data.text));
        fetch("/echo", {{method: "POST", body: "posted é"}}).then(reply => reply.text()).then(show);
        fetch("{other.url("/cdn")}", {{mode: "no-cors"}});
        new WebSocket("ws://" + location.host + "/socket").onmessage = event => show(event.data);
        new Worker("/worker.js").onmessage = event => show(event.data);
        host.attachShadow({{mode: "open"}}).innerHTML = "<p>from shadow <slot></slot></p>";
        show("route " + location.hash);
        history.pushState(null, "", "/docs/");
        show("<a href='next'>onward</a>");
    """
    page = app(script, "<div id=host>and slot</div><noscript>Turn on scripts</noscript>")
    site.routes |= {
        "/app": Reply(page, headers={"Set-Cookie": "visit=1"}),
        "/moved": redirect("/data"),
        "/data": json_reply({"text": "from fetch"}),
        "/echo": lambda request: Reply(request.body, "text/plain"),
        "/worker.js": javascript("postMessage('from worker')"),
        "/socket": websocket,
    }
    login = Credentials(site.origin, headers={"X-Key": "open-sesame"}, cookies={"sid": "session-value"})
    other_login = Credentials(other.origin, headers={"X-Key": "not-for-pages"})
    fetch = fetcher(site.rule, other.rule, credentials=[login, other_login], timeout=PATIENT)

    result = await fetch(site.url("/app#/guide"), render=True, full_page=True)

    for text in ("from fetch", "posted é", "from socket", "from worker", "from shadow and slot", "route #/guide"):
        assert text in result.text
    assert f"[onward]({site.url('/docs/next')})" in result.text
    assert "Turn on scripts" not in result.text
    assert result.data["notices"] == ["A script moved the page to the address below."]  # None on the fragment.
    assert site.url("/docs/") in result.data["quoted"][0]
    assert site.paths.count("/app") == 1
    data_request = site.requests[site.paths.index("/data")]
    assert data_request.headers["X-Key"] == "open-sesame"
    assert set(data_request.headers["Cookie"].split("; ")) == {"visit=1", "sid=session-value"}
    assert [request.headers["X-Key"] for request in other.requests] == [None]
    assert not browser_processes()
    assert not cache_files()

    site.requests.clear()
    assert "from fetch" in (await fetch(site.url("/app#/guide"), render=True)).text
    assert not site.requests


@needs_chromium
@needs_no_route_out
async def test_nothing_that_a_page_requests_reaches_a_forbidden_address(fetcher, site, other, dns, tmp_path):
    dns.names["inside.test"] = ["127.0.0.1"]
    (tmp_path / "local.js").write_text("show('file' + ' contents')")
    calls = f"""
        fetch("{other.url()}").catch(() => 0);
        fetch("http://inside.test:{other.port}/").catch(() => 0);
        fetch("http://denied.test/").catch(() => 0);
        fetch("/bounce").catch(() => 0);
        new WebSocket("ws://127.0.0.1:{other.port}/");
        new WebSocket("wss://inside.test:{other.port}/");
        new EventSource("{other.url()}");
    """
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        udp_port = udp.getsockname()[1]
        script = f"""{calls}
            new Worker("/worker.js?plain"); new SharedWorker("/worker.js?shared");
            navigator.serviceWorker.register("/worker.js?service");
            navigator.sendBeacon("{other.url()}", "x");
            open("{other.url()}");
            document.forms[0].submit(); saved.click();
            new WebTransport("https://127.0.0.1:{udp_port}/").ready.catch(() => 0);
            const peer = window.RTCPeerConnection && new RTCPeerConnection({{iceServers: [
                {{urls: "stun:127.0.0.1:{udp_port}"}},
                {{urls: "turn:127.0.0.1:{other.port}?transport=tcp", username: "u", credential: "c"}}]}});
            peer?.createDataChannel(""); peer?.setLocalDescription();
            show("all " + "tried");
        """
        markup = f"""
            <img src="{other.url()}"><iframe src="{other.url()}"></iframe><iframe name=sink src="/bounce"></iframe>
            <link rel=stylesheet href="{other.url()}"><link rel=preconnect href="{other.url()}">
            <link rel=prefetch href="{other.url()}"><script src="{other.url()}"></script>
            <script type=speculationrules>{{"prefetch": [{{"urls": ["{other.url()}"]}}],
                "prerender": [{{"urls": ["{other.url()}"]}}]}}</script>
            <script defer src="{(tmp_path / "local.js").as_uri()}"></script>
            <form action="{other.url()}" method=post target=sink></form><a id=saved href="/" download></a>
        """
        site.routes |= {
            "/app": app(script, markup),
            "/worker.js": javascript(calls + "fetch('/ran' + location.search);"),
            "/bounce": redirect(other.url()),
        }
        fetch = fetcher(site.rule, deny=["web_fetch(denied.test)"], timeout=PATIENT)

        result = await fetch(site.url("/app"), render=True)

        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert "all tried" in result.text
    assert "file contents" not in result.text
    assert {"/ran?plain", "/ran?shared", "/ran?service"} <= {request.target for request in site.requests}
    assert other.connections == 0
    assert set(dns.asked) == {"inside.test"}
    assert f"127.0.0.1:{other.port}" in result.text and "denied.test" in result.text and "blocked" in result.text


@needs_chromium
async def test_a_rendered_page_is_not_reused_under_other_rules(fetcher, site, other):
    other.routes["/data.js"] = javascript("inside = 'internal figures'")
    site.routes["/app"] = app(f"show('{FILLER}' + window.inside)", f"<script src='{other.url('/data.js')}'></script>")

    trusted = await fetcher(site.rule, other.rule, timeout=PATIENT)(site.url("/app"), render=True)
    restricted = await fetcher(site.rule, timeout=PATIENT)(site.url("/app"), render=True)

    assert "internal figures" in trusted.text
    assert restricted.ok and "internal figures" not in restricted.text


@needs_chromium
async def test_a_script_that_leaves_the_origin_passes_the_gate_as_a_redirect(fetcher, site, other):
    site.routes["/app"] = app("location = '/second'")
    site.routes["/second"] = app(f"location = '{other.url('/away')}'")

    result = await fetcher(site.rule, timeout=PATIENT)(site.url("/app"), render=True)

    assert not result.ok and f"redirects to {other.url('/away')}" in result.text
    assert other.connections == 0


@needs_chromium
async def test_an_endless_script_is_stopped_and_what_it_built_is_returned(fetcher, site, monkeypatch):
    monkeypatch.setattr("nearfar.web.browser.renderer.MAX_SETTLE_SECONDS", 2)
    site.routes["/app"] = app("show('so ' + 'far'); setInterval(() => { for (;;); }); for (;;);")

    result = await fetcher(site.rule, timeout=30)(site.url("/app"), render=True)

    assert "so far" in result.text and "still busy" in result.text
    assert not browser_processes()


@needs_chromium
@pytest.mark.parametrize("moment", ["starting", "loading"])
async def test_cancelling_leaves_no_process(fetcher, site, moment):
    site.routes |= {"/app": app("fetch('/held')"), "/held": lambda _: site.closing.wait() and None}
    call = asyncio.create_task(fetcher(site.rule, timeout=PATIENT)(site.url("/app"), render=True))
    while not call.done() and not (browser_processes() if moment == "starting" else "/held" in site.paths):
        await asyncio.sleep(0.02)

    call.cancel()

    with pytest.raises(asyncio.CancelledError):
        await call
    assert not browser_processes()


@needs_chromium
async def test_a_page_that_stays_empty_is_not_told_to_be_rendered_again(fetcher, site, monkeypatch):
    monkeypatch.setattr("nearfar.web.browser.renderer.QUIET_SECONDS_IF_BARE", 0.2)
    site.routes["/app"] = app("")
    result = await fetcher(site.rule, timeout=PATIENT)(site.url("/app"), render=True)
    assert result.ok and not result.found
    assert "empty" in result.text and "render=true" not in result.text


async def test_what_is_not_html_is_returned_unrendered(fetch, site):
    site.routes["/data"] = json_reply({"answer": 42})
    result = await fetch(site.url("/data"), render=True)
    assert '"answer": 42' in result.text and "not rendered" in result.text


async def test_a_missing_browser_or_extra_says_what_to_install(fetcher, site, monkeypatch, tmp_path):
    result = await fetcher(site.rule, browser_path=str(tmp_path / "none"))(site.url(), render=True)
    assert not result.ok and "browser_path is" in result.text

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(chromium, "install_locations", lambda *_: [])
    assert "not on PATH" in (await fetcher(site.rule)(site.url(), render=True)).text

    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "browser extra" in (await fetcher(site.rule)(site.url(), render=True)).text


@pytest.mark.skipif(not shutil.which("false"), reason="needs a program that is no browser")
async def test_a_program_that_is_no_browser_is_reported(fetcher, site):
    result = await fetcher(site.rule, browser_path="false", timeout=PATIENT)(site.url(), render=True)
    assert "Chromium did not start" in result.text


@needs_chromium
async def test_a_page_and_all_that_it_loads_go_through_the_proxy_setting(fetcher, site, other, dns, monkeypatch):
    monkeypatch.setenv("http_proxy", other.origin)
    site.routes["http://app.test/"] = app("", "<script defer src='http://cdn.test/a.js'></script>")
    site.routes["http://cdn.test/a.js"] = javascript(f"show('{FILLER}')")
    result = await fetcher("web_fetch", proxy_url=site.origin, timeout=PATIENT)("http://app.test/", render=True)
    assert "Enough words" in result.text and other.connections == 0 and not dns.asked


@needs_chromium
async def test_behind_a_vpn_a_page_loads_from_names_but_not_from_addresses(fetcher, site, dns, monkeypatch):
    connect, dialled = httpcore2.AnyIOBackend.connect_tcp, set()

    async def vpn(backend, host, _port):
        dialled.add(host)
        return await connect(backend, "127.0.0.1", site.port)

    monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", vpn)
    dns.names |= {"app.test": ["198.18.0.1"], "cdn.test": ["198.18.0.2"]}
    scripts = "".join(f"<script defer src='http://{host}/a.js'></script>" for host in ("cdn.test", "198.18.0.3"))
    site.routes |= {"/": app("", scripts), "/a.js": javascript(f"show('{FILLER}')")}
    result = await fetcher("web_fetch", fake_ip_dns=True, timeout=PATIENT)("http://app.test/", render=True)
    assert "Enough words" in result.text and "Blocked: 198.18.0.3" in result.text
    assert dialled == {"198.18.0.1", "198.18.0.2"}
    assert "private address" in (await fetcher("web_fetch")("http://app.test/", render=True)).text


def test_browsers_are_looked_for_where_each_system_installs_them():
    on_windows = chromium.install_locations("win32", {"LocalAppData": r"D:\Me\Local", "ProgramFiles": r"D:\Apps"})
    chrome, edge = r"\Google\Chrome\Application\chrome.exe", r"\Microsoft\Edge\Application\msedge.exe"
    assert on_windows[:2] == [rf"D:\Me\Local{chrome}", rf"D:\Apps{chrome}"] and rf"D:\Apps{edge}" in on_windows
    without_variables = chromium.install_locations("win32", {})
    assert {rf"C:\Program Files{chrome}", rf"C:\Program Files (x86){edge}"} < set(without_variables)
    assert all(path.startswith("C:\\") for path in without_variables)

    on_macos = chromium.install_locations("darwin", {"HOME": "/Users/me"})
    assert on_macos[0] == "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    assert "/Users/me/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge" in on_macos
    assert all(path.startswith("/Applications/") for path in chromium.install_locations("darwin", {}))
    assert chromium.install_locations("linux", {"HOME": "/home/me"}) == []


def test_an_installed_browser_is_found_and_one_in_the_current_folder_is_not(write, monkeypatch):
    root = write({"chromium": "", "chromium.exe": "", "installed/msedge.exe": ""})
    for file in (root / "chromium", installed := root / "installed/msedge.exe"):
        file.chmod(0o755)
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", ".")
    monkeypatch.setattr(chromium, "install_locations", lambda *_: [str(root / "absent.exe"), str(installed)])
    assert chromium.Chromium(Settings()).program() == str(installed)
