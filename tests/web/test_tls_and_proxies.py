"""Certificates, and proxies of each kind."""

import asyncio
import base64
import ssl
from contextlib import suppress
from datetime import datetime

import pytest
import trustme
from loopback import Reply, json_reply


@pytest.fixture
def authority(tmp_path, monkeypatch):
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return trusted


@pytest.fixture
def secure_site(start_site):
    def start(certificate):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(context)
        return start_site({"*": "<p>Secure page</p>"}, context)

    return start


async def test_a_private_authority_is_trusted_for_the_name_it_signed_only(fetcher, authority, secure_site, dns):
    site = secure_site(authority.issue_cert("docs.test"))
    dns.names |= {"docs.test": ["127.0.0.1"], "impostor.test": ["127.0.0.1"]}
    fetch = fetcher("web_fetch(docs.test)", "web_fetch(impostor.test)")
    assert "Secure page" in (await fetch(f"https://docs.test:{site.port}/")).text
    assert "Hostname mismatch" in (await fetch(f"https://impostor.test:{site.port}/")).text


async def test_broken_certificates_name_their_fault(fetcher, authority, secure_site):
    unknown = secure_site(trustme.CA().issue_cert("127.0.0.1"))
    expired = secure_site(authority.issue_cert("127.0.0.1", not_after=datetime(2001, 1, 1)))
    fetch = fetcher(unknown.rule, expired.rule)
    result = await fetch(unknown.url())
    assert "certificate" in result.text and "SSL_CERT_FILE" in result.text
    assert "certificate has expired" in (await fetch(expired.url())).text


async def test_https_to_a_plain_server_is_named(fetch, site, authority):
    assert "TLS with" in (await fetch(f"https://127.0.0.1:{site.port}/")).text


async def test_a_missing_certificate_file_is_named_and_spares_http(fetch, site, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    assert "SSL_CERT_FILE could not be loaded" in (await fetch(f"https://127.0.0.1:{site.port}/")).text
    assert (await fetch(site.url())).ok


async def test_an_http_proxy_gets_the_whole_url_and_its_login(fetcher, other, dns, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:p%40ss@localhost:{other.port}")
    assert "Other page" in (await fetcher("web_fetch")("http://docs.test/a?b")).text
    assert other.requests[0].target == "http://docs.test/a?b"
    assert other.requests[0].headers["Proxy-Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert dns.asked == ["localhost"]


async def test_private_literals_are_refused_behind_a_proxy_and_no_proxy_goes_direct(fetcher, site, other, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", other.origin)
    assert "private address" in (await fetcher("web_fetch")(site.url())).text
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert "Home page" in (await fetcher(site.rule)(site.url())).text
    assert other.connections == 0


@pytest.mark.parametrize(
    ("proxy", "cause"),
    [
        ("http://me:hunter2@127.0.0.1:{port}", "refused to connect to docs.test.\n[Begin untrusted"),
        ("http://me:hunter2@gone.test:3128", "look-up for the proxy gone.test:3128"),
        ("ftp://me:hunter2@127.0.0.1:{port}", "HTTPS_PROXY is not a valid"),
    ],
)
async def test_proxy_failures_name_the_proxy_but_not_its_password(fetcher, other, authority, monkeypatch, proxy, cause):
    other.routes["*"] = Reply(status=407)
    monkeypatch.setenv("HTTPS_PROXY", proxy.format(port=other.port))
    result = await fetcher("web_fetch")("https://docs.test/")
    assert cause in result.text and "hunter2" not in result.text


async def test_the_proxy_setting_replaces_every_variable(fetcher, site, other, monkeypatch):
    monkeypatch.setenv("http_proxy", site.origin)
    monkeypatch.setenv("NO_PROXY", "*")
    fetch = fetcher("web_fetch", proxy_url=f"me:p%40ss@127.0.0.1:{other.port}")
    assert "Other page" in (await fetch("http://docs.test/")).text and site.connections == 0
    assert other.requests[0].headers["Proxy-Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()


@pytest.mark.parametrize("settings", [{"proxy_url": ""}, {"no_proxy": ["a.test", "127.0.0.1"]}])
async def test_settings_can_bypass_the_variables_proxy(fetcher, site, other, monkeypatch, settings):
    monkeypatch.setenv("HTTP_PROXY", other.origin)
    assert "Home page" in (await fetcher(site.rule, **settings)(site.url())).text and other.connections == 0


async def test_a_page_is_cached_for_its_own_proxy_only(fetcher, site, other):
    site.routes["*"] = "<p>First page</p>"
    for proxy, words in [(site, "First page"), (other, "Other page"), (site, "First page")]:
        assert words in (await fetcher("web_fetch", proxy_url=proxy.origin)("http://docs.test/")).text
    assert len(site.requests) == len(other.requests) == 1


async def test_searches_use_the_proxy_setting(open_toolkit, other):
    other.routes["*"] = json_reply({"results": [{"title": "Found", "url": "https://a.example/"}]})
    toolkit = open_toolkit(proxy_url=other.origin, searxng_url="http://searx.test/", search_backends=["searxng"])
    assert "1. Found" in (await toolkit.call("web_search", {"query": "cats"})).text
    assert other.paths == ["http://searx.test/"]


@pytest.mark.parametrize("scheme", ["http://", ""])
async def test_the_proxy_setting_is_named_in_errors_and_its_password_is_redacted(open_toolkit, write, scheme):
    write({"notes.txt": "hunter%402 and hunter@2"})
    toolkit = open_toolkit("web_fetch", proxy_url=f"{scheme}me:hunter%402@gone.test:3128")
    failure = await toolkit.call("web_fetch", {"url": "http://docs.test/"})
    assert "the proxy gone.test:3128 (from proxy_url)" in failure.text
    notes = await toolkit.call("read", {"path": "notes.txt"})
    assert "[REDACTED] and [REDACTED]" in notes.text and "hunter" not in f"{failure} {notes} {toolkit.settings}"


async def greet_http(reader, writer):
    target = (await reader.readuntil(b"\r\n\r\n")).split()[1]
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return target.decode()


async def greet_socks(reader, writer):
    await reader.readexactly(3)
    writer.write(b"\5\0")
    host = await reader.readexactly((await reader.readexactly(5))[4])
    port = int.from_bytes(await reader.readexactly(2))
    writer.write(b"\5\0\0\1" + bytes(6))
    return f"{host.decode()}:{port}"


async def pipe(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@pytest.mark.parametrize(("scheme", "greet"), [("http", greet_http), ("socks5", greet_socks)])
async def test_https_is_tunnelled_through_a_proxy(
    open_toolkit, authority, secure_site, dns, monkeypatch, scheme, greet
):
    site, targets, ended = secure_site(authority.issue_cert("docs.test")), [], asyncio.Event()

    async def tunnel(reader, writer):
        targets.append(await greet(reader, writer))
        site_reader, site_writer = await asyncio.open_connection("127.0.0.1", site.port)
        await asyncio.gather(pipe(reader, site_writer), pipe(site_reader, writer))
        ended.set()

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        async with open_toolkit("web_fetch") as toolkit:
            assert "Secure page" in (await toolkit.call("web_fetch", {"url": "https://docs.test/"})).text
        await ended.wait()
    assert (targets, dns.asked) == (["docs.test:443"], [])


async def test_behind_a_proxy_a_name_without_a_dot_is_private(fetcher, site):
    site.routes["*"] = "<p>Through the proxy.</p>"
    fetch = fetcher("web_fetch", proxy_url=site.origin)
    assert "private address" in (await fetch("http://wiki/")).text and not site.requests
    assert (await fetch("http://wiki.example/")).ok
