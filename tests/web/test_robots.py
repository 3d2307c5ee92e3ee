"""robots.txt, which is obeyed only on request."""

import pytest
from loopback import Reply, redirect

RULES = "User-agent: *\nDisallow: /\n\nUser-agent: nearfar\nDisallow: /private\nAllow: /private/open\n"


@pytest.fixture
def polite(fetcher, site):
    site.routes |= {"/robots.txt": Reply(RULES, "text/plain"), "*": "<p>A page</p>"}
    return fetcher(site.rule, respect_robots=True)


async def test_robots_txt_is_ignored_by_default_and_that_copy_is_not_reused(fetch, polite, site):
    assert (await fetch(site.url("/private"))).ok
    assert site.paths == ["/private"]
    assert not (await polite(site.url("/private"))).ok


@pytest.mark.parametrize("saved", [RULES.encode(), RULES.replace("\n", "\r\n").encode("utf-8-sig")])
async def test_our_own_group_is_obeyed_at_every_redirect(polite, site, saved):
    site.routes |= {"/robots.txt": redirect("/rules"), "/rules": Reply(saved), "/old": redirect("/private/a")}
    assert (await polite(site.url("/private/open"))).ok
    refused = await polite(site.url("/old"))
    assert "robots.txt disallows" in refused.text and "respect_robots" in refused.text
    assert site.paths == ["/robots.txt", "/rules", "/private/open", "/old"]


@pytest.mark.parametrize(
    ("reply", "allowed"), [(Reply(RULES, status=404), True), (Reply(status=503), False), (lambda _: None, False)]
)
async def test_a_missing_file_allows_all_and_an_unreachable_one_nothing(polite, site, reply, allowed):
    site.routes["/robots.txt"] = reply
    assert (await polite(site.url("/private"))).ok is allowed
    assert ("/private" in site.paths) is allowed


async def test_robots_txt_cannot_redirect_past_the_gate(polite, site, other):
    site.routes["/robots.txt"] = redirect(other.url())
    assert not (await polite(site.url())).ok
    assert other.connections == 0
