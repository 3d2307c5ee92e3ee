"""How far a yes reaches where one person is remembered, as in a chat and in a server on standard input."""

import asyncio
import socket

import pytest
from calling import Answering
from loopback import Reply, redirect

from nearfar import Settings, Toolkit
from nearfar.cli import main
from nearfar.permissions.approvals import Approvals
from nearfar.permissions.gate import RememberingApprover

PAGE = "<h1>Kitchen</h1><h2 id='tea'>Tea</h2><p>The kettle is here.</p><h2 id='cups'>Cups</h2><p>On the shelf.</p>"


class Session:
    def __init__(self, toolkit, ask=None):
        self.toolkit, self.person = toolkit, ask or Answering(True)
        self.approver = RememberingApprover(self.person, Approvals())

    async def fetch(self, url, **arguments):
        return await self.toolkit.call("web_fetch", {"url": url, **arguments}, approve=self.approver)

    async def is_asked(self, url, **arguments):
        """Whether the call raises a question. It gets a no."""
        self.person.answer, before = False, len(self.person.requests)
        result = await self.fetch(url, **arguments)
        was_asked = len(self.person.requests) > before
        assert result.ok != was_asked, result.text
        return was_asked


@pytest.fixture
async def session(root, site):
    site.routes["*"] = PAGE
    async with Toolkit(root) as toolkit:
        yield Session(toolkit)


@pytest.mark.parametrize("headers", [{}, {"Cache-Control": "no-store"}])
async def test_a_yes_covers_every_view_of_its_page_and_no_further_request(session, site, headers):
    site.routes["/page"] = Reply(PAGE, headers=headers)
    url = site.url("/page")
    assert (await session.fetch(url, outline=True)).ok
    assert not await session.is_asked(f"{url}#cups")
    for view in ({"query": "kettle"}, {"start_index": 5}, {"outline": True}):
        assert not await session.is_asked(url, **view)
    for other in (site.url("/other#cups"), f"{url}?secret=1#cups", url.replace("//", "//me:secret@") + "#cups"):
        assert await session.is_asked(other)
    assert await session.is_asked(url, outline=True, fresh=True)
    assert await session.is_asked(url, outline=True, render=True)
    assert not await session.is_asked(f"{url}#tea")
    assert site.paths == ["/page"]


@pytest.mark.parametrize("ending", ["expired", "cleared", "replaced"])
async def test_a_yes_ends_with_its_copy(session, site, root, monkeypatch, ending):
    url = site.url("/page#tea")
    await session.fetch(url)
    if ending == "expired":
        monkeypatch.setattr("nearfar.web.client.FRESH_SECONDS", 0)
    elif ending == "cleared":
        assert main(["cache", "clear", "--root", str(root)]) == 0
    else:
        async with Toolkit(root, allow=[site.rule]) as another:
            await another.call("web_fetch", {"url": url, "fresh": True})
    site.requests.clear()
    assert await session.is_asked(url) and not site.requests


@pytest.mark.parametrize("reply", [Reply("No.", status=404), Reply([b"Half"], headers={"Content-Length": "99"})])
async def test_a_yes_to_what_was_not_cached_covers_nothing_more(session, site, reply):
    site.routes["/page"] = reply
    await session.fetch(site.url("/page"))
    assert await session.is_asked(site.url("/page"), outline=True) and len(site.requests) == 1


async def test_a_yes_covers_the_redirects_that_it_was_given_for(session, site, other_site):
    site.routes["/old"] = redirect("/new", headers={"Set-Cookie": "seen=1"})
    site.routes["/new"] = redirect(other_site.url("/page"))
    assert (await session.fetch(site.url("/old"))).ok and len(session.person.requests) == 2
    assert not await session.is_asked(site.url("/old"), query="cups")
    assert not await session.is_asked(other_site.url("/page"), query="cups")
    assert (site.paths, other_site.paths) == (["/old", "/new"], ["/page"])


async def test_a_declined_redirect_is_not_covered_even_if_another_process_has_cached_it(root, site, other_site):
    site.routes["/away"] = redirect(other_site.url("/page"))
    asked = []

    async def only_the_first_host(request):
        asked.append(request.rule)
        return request.rule == site.rule

    async with Toolkit(root, allow=[site.rule, other_site.rule]) as another, Toolkit(root) as toolkit:
        await another.call("web_fetch", {"url": site.url("/away")})
        session = Session(toolkit, only_the_first_host)
        results = [await session.fetch(site.url("/away"), query="cups") for _ in range(2)]
    assert not any(result.ok for result in results) and asked == [site.rule, other_site.rule, other_site.rule]


@pytest.mark.parametrize(("allow", "questions"), [([], [False, True]), (["web_fetch"], [True])])
async def test_a_name_with_a_private_address_is_asked_about_once_a_page(root, site, monkeypatch, allow, questions):
    look_up, names = socket.getaddrinfo, []

    def on_loopback(name, *arguments, **options):
        names.append(name)
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr("socket.getaddrinfo", on_loopback)
    url = f"http://docs.example:{site.port}/note.html"
    async with Toolkit(root, allow=allow) as toolkit:
        assert (await (session := Session(toolkit)).fetch(url)).ok
        names.clear()
        assert not await session.is_asked(url, query="kettle") and not names
        assert [request.private for request in session.person.requests] == questions
        assert await session.is_asked(url, fresh=True)
    assert len(site.requests) == 1


async def test_calls_made_together_share_one_question_and_wait_off_the_clock(root, site):
    asked = []

    async def slow_person(request):
        asked.append(request)
        await asyncio.sleep(2.1)
        return True

    site.routes["*"] = Reply("The kettle is here.", "text/plain")
    async with Toolkit(root, settings=Settings(timeout=2)) as toolkit:
        session = Session(toolkit, slow_person)
        results = await asyncio.gather(*(session.fetch(site.url(), start_index=start) for start in (1, 2, 3)))
    assert [result.ok for result in results] == [True] * 3 and len(asked) == len(site.requests) == 1


async def test_a_cancelled_question_lets_the_next_call_ask(root, site):
    asked = asyncio.Queue()

    async def person(_request):
        await asked.put(answer := asyncio.Future())
        return await answer

    async with Toolkit(root) as toolkit, asyncio.timeout(20):
        session = Session(toolkit, person)
        first, second = (asyncio.create_task(session.fetch(site.url("/note.html"))) for _ in range(2))
        await asked.get()
        first.cancel()
        (await asked.get()).set_result(True)
        assert (await second).ok


async def test_a_plain_approve_function_is_asked_at_every_call(root, site):
    async with Toolkit(root, approve=(yes := Answering(True))) as toolkit:
        for _ in range(2):
            await toolkit.call("web_fetch", {"url": site.url("/note.html"), "query": "kettle"})
    assert len(yes.requests) == 2
