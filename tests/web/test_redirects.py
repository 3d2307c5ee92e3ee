"""Redirects, and the gate at each of their steps."""

import pytest
from loopback import Reply, redirect


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_redirects_are_followed_over_one_connection(fetch, site, status):
    site.routes["/a/old"] = Reply("Moved", status=status, headers={"Location": "../"})
    result = await fetch(site.url("/a/old"))
    assert (result.data["url"], result.data["content"].strip()) == (site.url(), "Home page")
    assert site.connections == 1


async def test_five_redirects_are_followed_and_a_sixth_is_named(fetch, site):
    site.routes |= {f"/{n}": redirect(f"/{n - 1}") for n in range(1, 7)} | {"/0": "<p>End</p>"}
    refused = await fetch(site.url("/6"))
    assert "Too many redirects" in refused.text and site.url("/0") in refused.text
    assert "/0" not in site.paths
    assert (await fetch(site.url("/5"))).ok


async def test_a_loop_is_called_one(fetch, site):
    site.routes |= {"/a": redirect("/b"), "/b": redirect("/a")}
    assert "redirect loop" in (await fetch(site.url("/a"))).text


async def test_a_cookie_set_on_the_way_returns_to_its_origin_only(fetcher, site, other):
    bounce = redirect("/wall", headers={"Set-Cookie": "seen=1; Path=/"})
    site.routes["/wall"] = lambda request: redirect(other.url()) if request.headers["Cookie"] == "seen=1" else bounce
    fetch = fetcher(site.rule, other.rule)
    assert "Other page" in (await fetch(site.url("/wall"))).text
    await fetch(site.url())
    assert other.requests[0].headers["Cookie"] is site.requests[-1].headers["Cookie"] is None


async def test_the_fragment_is_carried_unless_the_redirect_gives_one(fetch, site):
    site.routes |= {"/plain": redirect("/"), "/own": redirect("/#theirs")}
    assert (await fetch(site.url("/plain#mine"))).data["url"] == site.url("/#mine")
    assert (await fetch(site.url("/own#mine"))).data["url"] == site.url("/#theirs")


@pytest.mark.parametrize(("raw", "requested"), [("/é x".encode(), "/%C3%A9%20x"), (b"/\xe9", "/%E9")])
async def test_unescaped_bytes_in_a_location_are_kept(fetch, site, raw, requested):
    site.routes |= {"/old": redirect(raw.decode("latin-1")), requested: "<p>Here</p>"}
    assert (await fetch(site.url("/old"))).ok


@pytest.mark.parametrize("location", ["file:///notes.txt", "ftp://files.test/", "http://[broken"])
async def test_a_redirect_to_what_is_not_the_web_is_an_error(fetch, site, location):
    site.routes["/old"] = redirect(location)
    result = await fetch(site.url("/old"))
    assert not result.ok and location in result.text and "cannot be fetched" in result.text


async def test_a_redirect_without_a_location_is_an_http_error(fetch, site):
    site.routes["/old"] = Reply("<p>Lost</p>", status=302)
    assert (await fetch(site.url("/old"))).text.startswith("Error: HTTP 302")


async def test_a_redirect_is_followed_though_its_body_never_ends(fetch, site):
    site.routes["/old"] = Reply(
        iter(lambda: site.closing.wait(0.02) or b".", None), status=302, headers={"Location": "/"}
    )
    assert (await fetch(site.url("/old"))).ok


async def test_a_redirect_to_another_host_passes_the_gate_again(fetcher, site, other):
    site.routes["/out"] = redirect(other.url("/there"))
    refused = await fetcher(site.rule)(site.url("/out"))
    assert not refused.ok and other.url("/there") in refused.text
    assert other.connections == 0

    asked = []

    async def approve(request):
        asked.append(request.subject)
        return True

    assert (await fetcher(site.rule, approve=approve)(site.url("/out"))).ok
    assert asked == [other.url("/there")]
