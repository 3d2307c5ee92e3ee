"""Pages behind a login."""

import base64

import pytest
from loopback import Reply, redirect

from nearfar import ConfigError, Credentials


@pytest.fixture
def login(site, monkeypatch):
    monkeypatch.setenv("WIKI_LOGIN", "tok-12345")
    monkeypatch.setenv("WIKI_SESSION", "ses-67890\n")
    return [Credentials(site.origin, {"Authorization": "Bearer ${WIKI_LOGIN}"}, {"sid": "${WIKI_SESSION}"})]


@pytest.mark.usefixtures("remote_site")
async def test_a_login_is_sent_but_never_shown_or_stored(fetcher, site, login, cache_files):
    site.routes["/"] = lambda request: Reply(str(request.headers), "text/plain")
    fetch = fetcher(site.rule, credentials=login)
    for result in (await fetch(site.url()), await fetch(site.url(), raw=True)):
        assert "Bearer [REDACTED]" in result.text
        assert "tok-12345" not in repr(result) and "ses-67890" not in repr(result)
    [request] = site.requests
    assert (request.headers["Authorization"], request.headers["Cookie"]) == ("Bearer tok-12345", "sid=ses-67890")
    assert not cache_files()


async def test_a_login_stops_at_its_origin_and_what_it_led_to_stays_off_the_disk(
    fetcher, site, other, login, cache_files
):
    site.routes["/file"] = redirect(other.url("/signed"))
    assert (await fetcher(site.rule, other.rule, credentials=login)(site.url("/file"))).ok
    assert other.requests[0].headers["Authorization"] is other.requests[0].headers["Cookie"] is None
    assert not cache_files()


async def test_one_cookie_out_of_a_whole_header_is_hidden_too(fetcher, site, monkeypatch):
    monkeypatch.setenv("WIKI_JAR", "theme=dark; sid=0123456789abcdef")
    site.routes["/"] = Reply("A dark page for 0123456789abcdef", "text/plain")
    fetch = fetcher(site.rule, credentials=[Credentials(site.origin, {"Cookie": "${WIKI_JAR}"})])
    assert (await fetch(site.url())).data["content"] == "A dark page for [REDACTED]"


async def test_another_name_for_the_same_server_is_another_origin(fetcher, site, login):
    await fetcher("web_fetch(localhost)", credentials=login)(f"http://localhost:{site.port}/")
    assert site.requests[0].headers["Authorization"] is None


async def test_each_login_sees_its_own_copy(fetcher, fetch, site, login, monkeypatch):
    await fetch(site.url())
    logged_in = fetcher(site.rule, credentials=login)
    await logged_in(site.url())
    monkeypatch.setenv("WIKI_LOGIN", "tok-other")
    await logged_in(site.url())
    assert [each.headers["Authorization"] for each in site.requests] == [None, "Bearer tok-12345", "Bearer tok-other"]


@pytest.mark.parametrize(("value", "cause"), [("", "WIKI_LOGIN, which is not set"), ("a\r\nX: b", "line break")])
async def test_an_unusable_variable_is_named_and_nothing_is_sent(fetcher, site, login, monkeypatch, value, cause):
    monkeypatch.setenv("WIKI_LOGIN", value)
    assert cause in (await fetcher(site.rule, credentials=login)(site.url())).text
    assert not site.requests


async def test_a_login_in_the_url_is_basic_authentication(fetch, site, cache_files):
    assert (await fetch(f"http://me:p%40ss@127.0.0.1:{site.port}/")).ok
    assert site.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert not cache_files()


@pytest.mark.parametrize("arguments", [("wiki.test",), ("https://wiki.test/a",), ("https://wiki.test", {"A B": "c"})])
def test_malformed_credentials_fail_at_start_up(arguments):
    with pytest.raises(ConfigError, match="credentials for"):
        Credentials(*arguments)


@pytest.mark.usefixtures("remote_site")
async def test_a_page_behind_a_sign_in_link_stays_off_the_disk_and_behind_that_link(fetch, site, cache_files):
    site.routes["/link"] = redirect("/inbox", headers={"Set-Cookie": "sid=signed-in"})
    site.routes["/inbox"] = lambda request: "<p>Private mail</p>" if request.headers["Cookie"] else "<p>Sign in</p>"
    for _ in range(2):
        assert "Private mail" in (await fetch(site.url("/link"))).text
    assert site.paths == ["/link", "/inbox"] and not cache_files()
    assert "Sign in" in (await fetch(site.url("/inbox"))).text
