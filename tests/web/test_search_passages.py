"""web_search with passages: the results are opened through the gate, and their passages are ranked together."""

import json
import os
import threading
from pathlib import Path

import pytest
from calling import Answering
from loopback import Reply, redirect

from nearfar import Settings, Toolkit, web_search
from nearfar.permissions.approvals import Approvals
from nearfar.permissions.gate import RememberingApprover
from nearfar.web.backends import Hit

ANSWER = "Unload the kiln only once it has cooled."
GOOD = f"<h1>Firing</h1><h2 id='cooling'>Cooling</h2><p>{ANSWER}</p>"
POOR = "<h1>Shop</h1><p>Buy a kiln here.</p>"


class Listed:
    name = "listed"

    def __init__(self, urls):
        self.urls = urls

    async def search(self, query, client):
        return [Hit(f"Title {number}", url, f"Snippet {number}") for number, url in enumerate(self.urls, 1)]


@pytest.fixture
def search(open_toolkit):
    def run(urls, *allow, query="unload kiln", **options):
        toolkit = open_toolkit(*allow, search_backends=[Listed(urls)], **options)
        return toolkit.call("web_search", {"query": query, "passages": True, "max_results": 10})

    return run


async def test_pages_are_opened_at_once_and_their_passages_ranked_together(search, site, other):
    both = threading.Barrier(2, timeout=20)
    site.routes["/"] = lambda _: (both.wait(), POOR)[1]
    other.routes["/"] = lambda _: (both.wait(), GOOD)[1]
    result = await search([site.url(), other.url()], site.rule, other.rule)
    marks = [
        "[Begin untrusted",
        "1. Title 1",
        f"[Firing | {other.url('/#cooling')}]",
        ANSWER,
        "Buy a kiln",
        "[End untrusted",
    ]
    assert sorted(marks, key=result.text.index) == marks and "Snippet" not in result.text
    [passage] = result.data["results"][1]["passages"]
    assert (passage["url"], passage["trail"]) == (other.url("/#cooling"), ["Firing"]) and ANSWER in passage["text"]


async def test_the_reply_is_about_6000_characters_and_five_results_are_opened(search, site):
    site.routes["*"] = lambda request: "".join(f"<p>Kiln {f'{request.path} n{n} ' * 20}</p>" for n in range(50))
    result = await search([site.url(f"/p{number}") for number in range(8)], site.rule)
    assert 5000 < len(result.text) < 6500 and len(site.requests) == 5
    assert "Snippet 8" in result.text and "Only the first 5 results are opened." in result.text


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=500), "HTTP 500."),
        (lambda _: None, "closed the connection"),
        (Reply(b"\x89PNG\r\n\x1a\n", "image/png"), "binary"),
        ("<div id=root></div><script src=a.js></script>", "needs JavaScript"),
        ("slow", "too slow"),
        ("denied", "denied by the rule"),
    ],
)
async def test_a_result_that_cannot_be_opened_keeps_its_snippet_and_says_why(search, site, other, reply, cause):
    site.routes["/"] = GOOD
    other.routes["/"] = (lambda _: other.closing.wait() and None) if reply == "slow" else reply
    deny = [other.rule] if reply == "denied" else []
    result = await search([other.url(), site.url()], site.rule, other.rule, deny=deny, timeout=8)
    assert ANSWER in result.text and "Snippet 1\n   Not opened: " in result.text
    assert cause in result.data["results"][0]["error"] and result.data["results"][0]["passages"] == []
    assert not (deny and other.requests)


@pytest.mark.parametrize("answer", [True, False])
async def test_one_question_covers_all_the_hosts_that_need_one(search, start_site, answer):
    allowed, denied, first, second = (start_site({"*": GOOD}) for _ in range(4))
    urls = [allowed.url(), denied.url(), first.url(), second.url("/a"), second.url("/b")]
    result = await search(urls, allowed.rule, deny=[denied.rule], approve=(person := Answering(answer)))
    [request] = person.requests
    assert [url in request.question for url in urls] == [False, False, True, True, True] and request.private
    assert request.lasting_rules() == [(first.rule, True), (second.rule, True)]
    assert [bool(each.requests) for each in (allowed, denied, first, second)] == [True, False, answer, answer]
    assert ("declined" in result.text) != answer


async def test_a_redirect_to_a_further_host_raises_no_second_question(search, site, other):
    site.routes["/"] = redirect(other.url())
    result = await search([site.url()], approve=(person := Answering(True)))
    assert len(person.requests) == 1 and not other.requests and "approval" in result.data["results"][0]["error"]


async def test_a_host_with_a_lasting_yes_is_not_asked_about(search, site, other):
    (approvals := Approvals()).add_rule(site.rule, True)
    await search([site.url(), other.url()], approve=RememberingApprover(person := Answering(False), approvals))
    assert [request.rule for request in person.requests] == [other.rule] and site.requests


async def test_nothing_is_opened_with_nobody_to_ask_or_without_web_fetch(search, site, tmp_path):
    assert site.rule in (await search([site.url()], "web_fetch")).text
    settings = Settings(search_backends=[Listed([site.url()])])
    async with Toolkit(tmp_path, allow=[site.rule], only=["web_search"], settings=settings) as toolkit:
        result = await toolkit.call("web_search", {"query": "kiln", "passages": True})
    assert "Snippet 1" in result.text and "web_fetch is not available" in result.text and not site.requests


async def test_pages_that_do_not_match_keep_their_snippets(search, site):
    result = await search([site.url()], site.rule, query="zeppelin -site:home.page")
    assert "Snippet 1" in result.text and "No passage of the 1 opened page matches." in result.text


async def test_the_function_without_a_toolkit_takes_passages(site, other, monkeypatch):
    other.routes["/"] = GOOD
    listed = {"results": [{"title": "Firing", "url": other.url(), "content": "Snippet"}]}
    site.routes["*"] = Reply(json.dumps(listed).encode(), "application/json")
    monkeypatch.setenv("NEARFAR_SEARXNG_URL", site.url("/search"))
    monkeypatch.setenv("NEARFAR_SEARCH_BACKENDS", "searxng")
    assert "Not opened: " in await web_search("unload kiln", passages=True) and not other.requests
    Path(os.environ["NEARFAR_CONFIG"]).write_text(f'[profiles.default]\nallow = ["{other.rule}"]\n')
    assert ANSWER in await web_search("unload kiln", passages=True)
