"""A development server's pages change, so reading one from its top asks the server again."""

import pytest
from loopback import Reply, redirect

MODIFIED = "Tue, 01 Sep 2026 10:00:00 GMT"


def page(words, headers=None):
    return Reply(f"<h1 id=top>{words}</h1><p>{words} text.</p>", headers=headers or {})


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "dev.test"])
async def test_a_plain_fetch_sees_a_change_and_other_views_use_the_copy(fetcher, site, dns, host):
    dns.names["dev.test"] = ["127.0.0.1"]
    fetch, url = fetcher(f"web_fetch({host})"), f"http://{host}:{site.port}/"
    site.routes["/"] = page("First")
    await fetch(url)
    site.routes["/"] = page("Second")
    views = [fetch(url, start_index=1), fetch(f"{url}#top"), fetch(url, query="text"), fetch(url, outline=True)]
    for view in views:
        assert "First" in (await view).text
    assert len(site.requests) == 1
    assert "Second" in (await fetch(url)).text and "Second" in (await fetch(url, start_index=1)).text
    assert len(site.requests) == 2


@pytest.mark.parametrize(
    ("header", "value", "question"),
    [("ETag", '"1"', "If-None-Match"), ("Last-Modified", MODIFIED, "If-Modified-Since")],
)
async def test_an_unchanged_page_is_not_sent_again(fetch, site, header, value, question):
    site.routes["/"] = page("First", {header: value})
    await fetch(site.url())
    site.routes["/"] = Reply(status=304)
    result = await fetch(site.url())
    assert "First" in result.text and "Cached" not in result.text and site.requests[1].headers[question] == value


async def test_two_edits_within_one_second_are_told_apart(fetch, site, monkeypatch):
    monkeypatch.setattr(site.RequestHandlerClass, "date_time_string", lambda _: MODIFIED)
    site.routes["/"] = page("First", {"Last-Modified": MODIFIED})
    await fetch(site.url())
    site.routes["/"] = lambda request: Reply(status=304) if request.headers["If-Modified-Since"] else page("Second")
    assert "Second" in (await fetch(site.url())).text


async def test_a_changed_redirect_and_a_new_error_are_seen(fetch, site):
    site.routes = {"/": redirect("/a"), "/a": page("First"), "/b": Reply("Build failed", status=500)}
    await fetch(site.url())
    site.routes["/"] = redirect("/b")
    assert "Build failed" in (await fetch(site.url())).text
