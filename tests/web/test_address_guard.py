"""The guard judges the address that is really used: not the name, an old connection or a cache entry."""

import httpcore2
import pytest
from loopback import redirect

PUBLIC = "93.184.216.34"
FAKE = "198.19.0.7"


@pytest.fixture
def dialled(monkeypatch):
    """Records each address that would be connected to, and connects to none."""
    addresses = []

    async def record(_backend, host, _port):
        addresses.append(host)
        raise ConnectionRefusedError

    monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", record)
    return addresses


async def test_nothing_is_looked_up_before_a_yes(fetcher, dns):
    async def decline(_request):
        return False

    assert "Fetch cancelled" in (await fetcher(approve=decline)("http://docs.test/")).text
    assert not dns.asked


@pytest.mark.parametrize("addresses", [["127.0.0.1"], [PUBLIC, "127.0.0.1"], ["::ffff:127.0.0.1"], ["::1"]])
async def test_a_name_for_a_private_address_needs_more_than_a_broad_rule(fetcher, site, dns, dialled, addresses):
    dns.names["docs.test"] = addresses
    result = await fetcher("web_fetch", "web_fetch(*.test)")(f"http://docs.test:{site.port}/")
    assert "private address" in result.text and f"web_fetch(docs.test:{site.port})" in result.text
    assert not dialled


async def test_the_address_that_was_checked_is_the_one_dialled(fetcher, dns, dialled):
    answers = iter([[PUBLIC], ["127.0.0.1"]])
    dns.names["docs.test"] = lambda: next(answers)
    await fetcher("web_fetch")("http://docs.test/")
    assert dialled == [PUBLIC]


async def test_a_redirect_to_a_name_for_a_private_address_is_refused(fetcher, site, other, dns):
    dns.names["docs.test"] = ["127.0.0.1"]
    site.routes["/out"] = redirect(f"http://docs.test:{other.port}/")
    assert "private address" in (await fetcher("web_fetch", site.rule)(site.url("/out"))).text
    assert other.connections == 0


async def test_a_deny_rule_for_an_address_covers_its_names(fetcher, site):
    result = await fetcher("web_fetch(localhost)", deny=["web_fetch(127.0.0.1)"])(f"http://localhost:{site.port}/")
    assert "denied" in result.text and site.connections == 0


@pytest.mark.parametrize("fresh", [False, True], ids=["cache", "open connection"])
async def test_one_yes_does_not_serve_the_next_call(fetcher, site, dns, fresh):
    dns.names["docs.test"] = ["127.0.0.1"]
    answers = iter([True, False])

    async def approve(request):
        return request.private and next(answers)

    fetch = fetcher("web_fetch", approve=approve)
    assert (await fetch(f"http://docs.test:{site.port}/")).ok
    assert "Fetch cancelled" in (await fetch(f"http://docs.test:{site.port}/", fresh=fresh)).text
    assert len(site.requests) == 1


async def test_a_private_connection_is_not_reused_once_the_name_turns_public(fetcher, site, dns, monkeypatch, request):
    monkeypatch.setattr("nearfar.web.connector.DNS_REUSE_SECONDS", 0)

    async def approve(_request):
        return True

    fetch = fetcher("web_fetch", approve=approve)
    dns.names["docs.test"] = ["127.0.0.1"]
    assert (await fetch(f"http://docs.test:{site.port}/")).ok
    dialled = request.getfixturevalue("dialled")
    dns.names["docs.test"] = [PUBLIC]
    await fetch(f"http://docs.test:{site.port}/next")
    assert (dialled, site.paths) == ([PUBLIC], ["/"])


async def test_a_github_file_page_is_judged_as_the_raw_file(fetcher, dns):
    result = await fetcher("web_fetch(github.com)")("https://github.com/o/r/blob/main/a.py")
    assert "web_fetch(raw.githubusercontent.com)" in result.text and not dns.asked


async def test_a_vpns_fake_address_is_private_until_the_setting_says_otherwise(fetcher, dns, dialled):
    dns.names["docs.test"] = ["fdfe:dcba:9876::4", FAKE]
    assert "fake_ip_dns = true" in (await fetcher("web_fetch")("http://docs.test/")).text and not dialled
    await fetcher("web_fetch", fake_ip_dns=True)("http://docs.test/")
    await fetcher("web_fetch", fake_ip_dns=True, respect_robots=True)("http://docs.test/")
    assert dialled == [FAKE, FAKE]


@pytest.mark.parametrize(
    ("host", "addresses"),
    [
        (FAKE, []),
        ("0xc6130007", []),
        (f"[::ffff:{FAKE}]", []),
        ("wiki.internal", [FAKE]),
        ("intranet", [FAKE]),
        ("docs.test", [FAKE, "127.0.0.1"]),
        ("docs.test", [FAKE, "::1"]),
        ("docs.test", ["10.0.0.1"]),
        ("docs.test", ["fd00::1"]),
    ],
)
async def test_the_setting_for_vpns_makes_nothing_else_public(fetcher, dns, dialled, host, addresses):
    dns.names[host] = addresses
    result = await fetcher("web_fetch", fake_ip_dns=True)(f"http://{host}/")
    assert "private address" in result.text and "fake_ip_dns" not in result.text and not dialled
