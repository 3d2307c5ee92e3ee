"""URLs, hosts, proxy variables and cheaper sources, as pure functions."""

import ipaddress
import random

import pytest

from nearfar import Settings, ToolError
from nearfar.text.urls import MAX_URL_CHARS, is_loopback, is_private, join_url, parse_url, requested_url
from nearfar.web.proxies import proxy_for


@pytest.mark.parametrize(
    ("typed", "requested"),
    [
        (" HTTP://Example.COM:80 ", "http://example.com/"),
        ("https://bücher.example/ä b?q=ö ü#é", "https://xn--bcher-kva.example/%C3%A4%20b?q=%C3%B6%20%C3%BC#%C3%A9"),
        ("https://faß。example/", "https://xn--fa-hia.example/"),
        ("https://i❤.example/", "https://xn--i-7iq.example/"),
        ("http://a.example/%41%2f/100%", "http://a.example/%41%2f/100%"),
        ("http://a.example/a/./b/../%2e%2E/c/..?x=/../", "http://a.example/?x=/../"),
        ("http://a.example//b//", "http://a.example//b//"),
        ("http://a.example\\@b.example/", "http://a.example/@b.example/"),
        ("http://a.example/x\r\nHost: b", "http://a.example/xHost:%20b"),
        ("http://[::FFFF:7f00:1]:81", "http://127.0.0.1:81/"),
    ],
)
def test_urls_are_read_as_a_browser_reads_them(typed, requested):
    assert str(parse_url(typed)) == requested


@pytest.mark.parametrize(
    "text", ["http://", "http://a b/", "http://a:99999/", "http://[::1", "http://1.2.3.4.5/", "http://é" + "a" * 300]
)
def test_malformed_urls_are_errors(text):
    with pytest.raises(ToolError, match="Invalid URL"):
        parse_url(text)


def test_url_length_is_limited():
    longest = "http://a.example/".ljust(MAX_URL_CHARS, "x")
    assert str(parse_url(longest)) == longest
    with pytest.raises(ToolError, match="limit"):
        parse_url(longest + "x")


def test_any_text_gives_an_error_or_a_stable_ascii_url():
    rng = random.Random(1)
    pieces = [*"/\\:@#?.%[] \t\n\0é。１ß\ud800\udc80", "a", "b.c", "..", "%2e", "0x7f", "1", "::1", "http://"]
    base, parsed = parse_url("http://a.example/b/c"), 0
    for _ in range(4000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            url = join_url(base, text) if rng.random() < 0.5 else parse_url(f"http://{text}")
        except ToolError:
            continue
        parsed += 1
        assert str(url).isascii() and str(url).isprintable() and " " not in str(url)
        assert parse_url(str(url)) == url
    assert parsed > 1000


def test_every_spelling_of_an_address_is_the_same_host():
    rng = random.Random(2)
    for _ in range(200):
        number = rng.getrandbits(32)
        a, b, c, d = number.to_bytes(4)
        spellings = [
            number,
            hex(number),
            f"0{a:o}.{b:#x}.{c}.{d}.",
            f"{a}.{number & 0xFFFFFF}",
            f"[::ffff:{a}.{b}.{c}.{d}]",
        ]
        assert {parse_url(f"http://{each}/").host for each in spellings} == {str(ipaddress.IPv4Address(number))}


def test_only_global_addresses_are_public():
    private = "0.0.0.0 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.0.0.8 224.0.0.1 255.255.255.255 :: ::1"
    private += " ::7f00:1 fe80::1 fec0::1 fd00::1 ff02::1 64:ff9b::a00:1 2002:7f00:1:: localhost a.localhost nas.local"
    assert [host for host in private.split() if not is_private(host)] == []
    assert not any(map(is_private, ["93.184.216.34", "2606:4700::1", "64:ff9b::5db8:d822", "localhost.example"]))


def test_a_login_in_the_url_stays_within_its_origin():
    base = parse_url("https://me:pw@a.example/x/y")
    assert str(join_url(base, "../z")) == "https://me:pw@a.example/z"
    assert not any(join_url(base, to).userinfo for to in ("//b.example", "http://a.example/", "//a.example:8443"))


@pytest.mark.parametrize(
    ("page", "source"),
    [
        ("https://github.com/o/r/blob/fix/x/a.py?plain=1#L3", "https://raw.githubusercontent.com/o/r/fix/x/a.py#L3"),
        ("http://www.github.com/o/r/blob/v1/blob/a", "https://raw.githubusercontent.com/o/r/v1/blob/a"),
        ("https://github.com/o/r/blob/main/folder/", None),
        ("https://github.com/o/r/tree/main/blob/a/b", None),
        ("https://github.com.example/o/r/blob/main/a", None),
    ],
)
def test_only_github_file_pages_become_raw_files(page, source):
    assert str(requested_url(page)) == (source or page)


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("a.example", "http://www.a.example", "http://nota.example"),
        ("b.example, *.A.example", "http://www.a.example", "http://c.example"),
        (".a.example:8080", "http://a.example:8080", "http://a.example"),
        ("10.0.0.0/8", "http://10.1.2.3", "http://11.1.2.3"),
        ("::1", "http://[::1]:81", "http://[::2]:81"),
        ("[::1]:81", "http://[::1]:81", "http://[::1]:82"),
    ],
)
def test_no_proxy_exempts_names_ports_and_networks(monkeypatch, no_proxy, exempt, proxied):
    monkeypatch.setenv("ALL_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(parse_url(exempt), Settings()) is None
    assert proxy_for(parse_url(proxied), Settings()) == ("http://proxy.example:3128", "ALL_PROXY")
    monkeypatch.setenv("NO_PROXY", "*")
    for entries in (no_proxy, no_proxy.split(",")):
        assert proxy_for(parse_url(exempt), Settings(no_proxy=entries)) is None
        assert proxy_for(parse_url(proxied), Settings(no_proxy=entries))


def test_loopback_is_known_by_name_and_by_address():
    local = ["localhost", "app.localhost", "127.0.0.1", "127.8.9.1", "::1", "0.0.0.0"]
    assert list(filter(is_loopback, [*local, "10.0.0.1", "printer.local", "notlocalhost", "example.com"])) == local
