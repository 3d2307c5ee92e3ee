"""web_fetch with site: what it answers, what it reads to do so, and how it behaves as a guest."""

import asyncio
import json
import threading
import time
from collections import Counter
from urllib.parse import urlsplit

import pytest
from calling import Answering, run_command
from loopback import Reply, redirect

from nearfar import Credentials
from nearfar.permissions.approvals import Approvals
from nearfar.permissions.gate import RememberingApprover
from nearfar.sites.scope import other_editions

HOME = "/docs/index.html"
ANSWER = "Unload the kiln only once it has cooled below ninety degrees."
QUERY = "when to unload the kiln"


def page(title, body=""):
    return f"<!doctype html><html lang=en><title>{title}</title><main><h1>{title}</h1>{body}</main>"


def listing(links):
    items = "".join(f'<li><a href="{reference}">{label}</a></li>' for reference, label in links.items())
    return f"<ul>{items}</ul>"


def manual(count=0, **links):
    """A home page that links to `count` pages about nothing, and last to the one that answers."""
    fillers = {f"p{number}.html": f"Chapter {number}" for number in range(count)}
    return {
        HOME: page("Pottery", listing(fillers | {"firing.html": "Firing a kiln"}) + "".join(links.values())),
        "/docs/firing.html": page("Firing", f"<h2 id='cooling'>Cooling</h2><p>{ANSWER}</p>"),
        **{f"/docs/{name}": page(label, f"<p>All about clay of grade {name}.</p>") for name, label in fillers.items()},
    }


def quoted(result):
    """On loopback, these pages are asked for again."""
    return {urlsplit(passage["url"]).path for passage in result.data["passages"]}


def asked_twice(site):
    return [page for page, count in Counter(pages_asked(site)).items() if count > 1]


def pages_asked(site):
    return [path for path in site.paths if path.endswith(".html")]


@pytest.fixture
def ask(fetch, site):
    return lambda query=QUERY, **arguments: fetch(site.url(HOME), site=True, query=query, **arguments)


@pytest.mark.parametrize(("query", "reads_all"), [(QUERY, False), ("kiln shelves warping sideways", True)])
async def test_a_site_of_large_pages_is_left_once_the_answer_has_settled(ask, site, query, reads_all):
    site.routes |= manual(60)
    for number in range(60):
        site.routes[f"/docs/p{number}.html"] += f"<script>{'0;' * 100_000}</script>"
    result = await ask(query)
    assert ANSWER in result.text
    assert (result.data["pages_read"] == 62) is reads_all


async def test_the_answer_comes_with_its_page_fragment_and_trail(ask, fetch, site):
    site.routes |= manual(3)
    result = await ask()
    best = result.data["passages"][0]
    assert (best["url"], best["trail"]) == (site.url("/docs/firing.html#cooling"), ["Firing"])
    assert f"[Firing | {best['url']}]\n\n# Firing\n\n## Cooling\n\n{ANSWER}" in result.text
    assert result.text.startswith(f"The site under {site.url('/docs/')}:\nRead 5 of 5 pages.\n[Begin untrusted")
    assert result.data["pages_read"] == 5
    assert (await fetch(best["url"])).data["content"].strip() in best["text"]


@pytest.mark.parametrize("limit", [None, 400, 1500])
async def test_the_passages_fit_the_limit(ask, site, limit):
    site.routes |= manual(30)
    for number in range(30):
        site.routes[f"/docs/p{number}.html"] = page(f"P{number}", f"<p>A kiln {f'word{number} é{number} ' * 15}</p>")
    content = (await ask(max_length=limit)).data["content"]
    assert (limit or 6000) - 450 < len(content) <= (limit or 6000)


async def test_a_passage_that_cannot_fit_is_pointed_to(ask, site):
    site.routes |= manual()
    result = await ask(max_length=20)
    assert "too long to fit" in result.text and "/docs/firing.html with start_index=" in result.text


async def test_the_best_passage_is_pointed_to_when_only_lesser_ones_fit(ask, site):
    usage = "def unload_kiln():\n" + "    wait()\n" * 800
    site.routes |= manual() | {"/docs/firing.html": page("Firing", f"<pre>{usage}</pre><p>Call unload_kiln.</p>")}
    result = await ask("unload_kiln")
    assert "Call unload_kiln." in result.data["content"] and "wait()" not in result.text
    assert f"Too long to fit whole: {site.url('/docs/firing.html')} with start_index=0 (" in result.text


async def test_a_row_of_attributes_brings_the_description_that_follows_it(ask, site):
    row = "<table><tr><td>kiln_heat<td>Type: integer<td>Default: 900</table>"
    others = "".join(f"<p>Tray {number} bears kiln_heat of {number}. {'It is clay. ' * 20}</p>" for number in range(40))
    body = f"{row}<p>The highest temperature. {'Mind the glaze. ' * 15}</p>{others}"
    site.routes |= manual() | {"/docs/firing.html": page("Firing", body)}
    assert "The highest temperature." in (await ask("kiln_heat", max_length=1500)).data["content"]


async def test_a_name_gives_its_definition_first_and_few_pages_are_read(ask, site):
    site.routes |= manual(300, index='<a href="bookindex.html">Index</a>')
    site.routes |= {
        "/docs/bookindex.html": page("Index", '<dl><dt>kiln_heat setting, <a href="p250.html#x">Ovens</a></dt></dl>'),
        "/docs/p250.html": page("Ovens", "<dl><dt id=x>kiln_heat</dt><dd>The highest temperature.</dd></dl>"),
        "/docs/firing.html": page("Firing", "<p>Set kiln_heat, then kiln_heat again.</p>"),
    }
    assert "The highest temperature." in (await ask("kiln_heat")).data["passages"][0]["text"]
    assert len(pages_asked(site)) < 30


async def test_where_links_with_a_name_lead_is_its_definition(ask, site):
    site.routes |= manual(2)
    site.routes |= {
        "/docs/p0.html": page("Notes", '<h2>glaze_mode</h2><p>See <a href="p1.html#g">glaze_mode</a>.</p>'),
        "/docs/p1.html": page("Commands", "<p>First.</p><h2>Rest</h2><p id=g>Use SET glaze_mode to pick a finish.</p>"),
    }
    assert "pick a finish" in (await ask("glaze_mode")).data["passages"][0]["text"]


async def test_a_miss_says_so_and_a_miss_in_one_page_mentions_site(ask, fetch, site):
    site.routes |= manual(1)
    result = await ask("zeppelin")
    assert result.ok and not result.found and 'No passages match "zeppelin" in the pages read' in result.text
    assert "site=true" in (await fetch(site.url(HOME), query="zeppelin")).text
    assert "site=true" not in (await fetch(site.url(HOME), query="pottery")).text


async def test_a_call_makes_at_most_100_requests_and_later_ones_build_on_it_in_any_process(fetcher, site):
    site.routes |= manual(150)
    site.routes["/docs/p149.html"] = page("Last", "<p>Zeppelins are not made of clay.</p>")
    first = await fetcher(site.rule)(site.url(HOME), site=True, query="zeppelin clay")
    assert len(site.requests) == 100 and "of about 152 pages. A call makes at most 100 requests." in first.text
    second = await fetcher(site.rule)(site.url(HOME), site=True, query="zeppelin clay")
    assert "Read 152 of 152 pages." in second.text and "Zeppelins are" in second.text
    assert set(asked_twice(site)) <= quoted(second)
    site.requests.clear()
    assert ANSWER in (third := await fetcher(site.rule)(site.url(HOME), site=True, query=QUERY)).text
    assert set(pages_asked(site)) == quoted(third)


@pytest.mark.parametrize("reply", [redirect("/docs/firing.html"), lambda _: None])
async def test_redirects_and_repeats_count_as_requests(ask, site, reply):
    site.routes |= manual(150) | {f"/docs/p{number}.html": reply for number in range(150)}
    assert (await ask("kiln zeppelin")).ok
    assert len(site.requests) == 100


async def test_calls_at_once_read_no_page_twice_and_use_four_connections(ask, site):
    open_now, most, lock = 0, 0, threading.Lock()

    def slow(request):
        nonlocal open_now, most
        with lock:
            most = max(most, open_now := open_now + 1)
        time.sleep(0.03)
        with lock:
            open_now -= 1
        return page(request.path, "<p>Clay.</p>")

    site.routes |= manual(30) | {f"/docs/p{number}.html": slow for number in range(30)}
    results = await asyncio.gather(*(ask(f"kiln zeppelin {number}") for number in range(3)))
    assert [result.data["pages_read"] for result in results] == [32] * 3
    assert 1 < most <= 4 and set(asked_twice(site)) <= set().union(*map(quoted, results))


async def test_it_answers_by_its_deadline_with_what_it_has(fetcher, site):
    site.routes |= manual(20) | {
        f"/docs/p{number}.html": lambda _: site.closing.wait() and None for number in range(20)
    }
    result = await fetcher(site.rule, timeout=8)(site.url(HOME), site=True, query=QUERY)
    assert result.ok and ANSWER in result.text and "time ran out" in result.text


async def test_failed_pages_are_counted_and_those_that_may_recover_are_tried_again(ask, site, monkeypatch):
    monkeypatch.setattr("nearfar.web.visits.MAX_REQUEST_SECONDS", 1)
    site.routes |= manual(3)
    del site.routes["/docs/p0.html"]
    site.routes |= {"/docs/p1.html": Reply(status=500), "/docs/p2.html": lambda _: site.closing.wait() and None}
    assert "3 pages failed (HTTP 404: 1, HTTP 500: 1, no answer: 1)." in (await ask()).text
    site.routes |= manual(3)
    assert (await ask()).data["pages_failed"] == 1
    assert site.paths.count("/docs/p0.html") == 1


async def test_an_error_on_the_first_page_is_the_reply(ask):
    result = await ask()
    assert not result.ok and result.text.startswith("Error: HTTP 404 fetching")


async def test_robots_txt_is_obeyed_whatever_the_setting(ask, fetcher, site):
    site.routes |= manual(300) | {"/robots.txt": Reply("User-agent: *\nDisallow: /docs/p", "text/plain")}
    result = await ask("kiln clay")
    assert "robots.txt disallows 300 pages." in result.text and ANSWER in result.text
    assert pages_asked(site) == [HOME, "/docs/firing.html"] and site.paths.count("/robots.txt") == 1
    refused = await fetcher(site.rule)(site.url("/docs/p1.html"), site=True, query="clay")
    assert not refused.ok and "A crawl always obeys robots.txt." in refused.text


async def test_nothing_is_read_while_robots_txt_cannot_be(ask, fetcher, site):
    site.routes |= manual(150)
    await ask("zeppelin")
    site.routes["/robots.txt"] = Reply(status=500)
    site.requests.clear()
    result = await fetcher(site.rule)(site.url(HOME), site=True, query="clay zeppelin")
    assert result.found and "robots.txt could not be read" in result.text and set(site.paths) == {"/robots.txt"}


async def test_a_crawl_delay_is_kept(ask, site):
    site.routes |= manual(5) | {"/robots.txt": Reply("User-agent: *\nCrawl-delay: 100", "text/plain")}
    assert "robots.txt asks for 100 s between requests." in (await ask()).text
    assert site.paths == ["/robots.txt", HOME]


@pytest.mark.parametrize("status", [429, 503])
async def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(ask, site, status):
    busy = Reply(status=status, headers={"Retry-After": "600"})
    site.routes |= manual(50) | {f"/docs/p{number}.html": busy for number in range(50)}
    result = await ask("kiln clay")
    assert ANSWER in result.text and "The server is busy" in result.text
    assert len(pages_asked(site)) <= 2 + 4
    site.requests.clear()
    assert "The server is busy" in (await ask("kiln clay")).text and not site.requests


async def test_a_page_is_tried_again_after_a_short_rest(ask, site):
    site.routes |= manual()
    replies = [site.routes["/docs/firing.html"], Reply(status=429)]
    site.routes["/docs/firing.html"] = lambda _: replies.pop()
    assert ANSWER in (await ask()).text


async def test_it_stays_in_the_folder_and_on_the_origin_and_skips_what_is_no_page(fetcher, site, other):
    unwanted = ["../blog.html", other.url("/docs/a.html"), "kiln.zip", "kiln.PNG", "_sources/kiln.txt", "print.html"]
    links = dict.fromkeys([*unwanted, "logout", "mailto:a@b.example", "http://[", "away.html", "picture"], "kiln")
    site.routes |= manual(more=listing(links))
    site.routes |= {"/docs/away.html": redirect(other.url()), "/docs/picture": Reply(b"\x89PNG\r\n\x1a\n", "image/png")}
    result = await fetcher(site.rule, other.rule)(site.url(HOME), site=True, query=QUERY)
    assert not other.requests and "1 page failed (redirects elsewhere: 1)" in result.text
    assert sorted(pages_asked(site)) == ["/docs/away.html", "/docs/firing.html", HOME]
    assert not [path for path in site.paths if "kiln" in path or "logout" in path]


async def test_endless_addresses_end(ask, site):
    def calendar(request):
        day = int(request.query.get("day", 0))
        return page(f"Day {day}", listing({f"?day={day + 1}": "Next", f"?day={day + 2}": "Later"}))

    site.routes |= manual(more=listing({"calendar": "Days", "again/": "Again"})) | {"/docs/calendar": calendar}
    site.routes["*"] = lambda request: page(request.path, listing({"again/": "Again"}))
    assert "Call again" not in (await ask("zeppelin")).text
    assert len(site.requests) < 40


async def test_a_folder_may_be_named_without_its_slash(fetch, site):
    site.routes |= manual() | {"/docs": page("Docs", listing({"/docs/firing.html": "Firing", "/blog.html": "Kiln"}))}
    assert ANSWER in (await fetch(site.url("/docs"), site=True, query=QUERY)).text
    assert "/blog.html" not in site.paths


async def test_frames_and_forwarding_pages_are_followed(ask, site):
    site.routes |= manual() | {
        HOME: '<meta http-equiv="refresh" content="0; URL=frames.html">',
        "/docs/frames.html": '<frameset><frame src="firing.html"></frameset>',
    }
    assert ANSWER in (await ask()).text


async def test_copies_listings_and_release_notes_do_not_crowd_out_the_answer(ask, site):
    extras = {"whole.html": "The manual on one page", "list.html": "List", "changelog.html": "Changes"}
    site.routes |= manual(more=listing(extras)) | {
        "/docs/whole.html": page("All", f"<p>{'Clay is soft. ' * 900}</p><h3>Cooling</h3><p>{ANSWER}</p>"),
        "/docs/list.html": page("List", listing({f"firing.html#{n}": f"Unload the kiln {n}" for n in range(300)})),
        "/docs/changelog.html": page("Changes", "<p>Unload the kiln: fixed.</p>"),
    }
    result = await ask()
    assert result.data["passages"][0]["url"] == site.url("/docs/firing.html#cooling")
    assert result.text.count(ANSWER) == 1 and "list.html#" not in result.text


async def test_other_versions_and_translations_are_left_out(ask, site):
    editions = ["1.9/", "1.10/", "dev/", "de/1.10/"]
    site.routes[HOME] = page("Pottery", listing({f"{each}firing.html": "Kiln" for each in editions}))
    site.routes |= {f"/docs/{each}firing.html": page("Firing", f"<p>Unload the kiln, {each}</p>") for each in editions}
    result = await ask()
    assert "Left out 3 pages of other versions or languages" in result.text
    assert pages_asked(site) == [HOME, "/docs/1.10/firing.html"]


@pytest.mark.parametrize(
    ("targets", "language", "others"),
    [
        ("/ /en/ /de/ /de/a.html /pt-br/", "", "/de/ /de/a.html /pt-br/"),
        ("/en/a /de/a", "de", "/en/a"),
        ("/a.html /a.fr.html /b.fr.html", "en", "/a.fr.html"),
        ("/stable/a /3.1/a /latest/a", "en", "/3.1/a /latest/a"),
        ("/a /v1/a /v1/b", "en", "/v1/a /v1/b"),
        ("/releases/4.1/ /releases/4.2/ /2020/a /2021/a /io/a /os/a /it/b /1/c /2/d", "en", ""),
    ],
)
def test_a_folder_is_another_edition_only_if_a_page_in_it_has_a_twin(targets, language, others):
    targets = targets.split()
    assert [targets[place] for place in sorted(other_editions(targets, "/", language))] == others.split()


async def test_an_outline_lists_the_pages_in_parts_that_join(fetch, site):
    site.routes |= manual(150)
    listed, start = [], 0
    while start is not None:
        data = (await fetch(site.url(HOME), site=True, outline=True, start_index=start, max_length=2000)).data
        listed, start = listed + data["outline"], data["next_index"]
        assert len(data["content"]) <= 2000
    assert len({each["url"] for each in listed}) == len(listed) == 152
    assert listed[-1]["url"] == site.url("/docs/firing.html") and listed[-1]["title"].startswith("Firing")
    assert len(site.requests) < 40


async def test_one_question_covers_a_crawl_and_a_yes_to_a_page_does_not(fetcher, site):
    site.routes |= manual(20)
    fetch = fetcher(approve=RememberingApprover(person := Answering(True), Approvals()))
    await fetch(site.url(HOME))
    assert ANSWER in (await fetch(site.url(HOME), site=True, query=QUERY)).text
    assert ["many pages" in request.question for request in person.requests] == [False, True]
    person.answer = False
    assert not (await fetch(site.url(HOME), site=True, query=QUERY)).ok


async def test_a_stored_site_is_not_shown_to_a_toolkit_that_may_not_reach_it(fetcher, site, dns):
    site.routes |= manual()
    dns.names["docs.example"] = ["127.0.0.1"]
    url = f"http://docs.example:{site.port}{HOME}"
    assert ANSWER in (await fetcher(f"web_fetch(docs.example:{site.port})")(url, site=True, query=QUERY)).text
    result = await fetcher("web_fetch")(url, site=True, query=QUERY)
    assert not result.ok and "private address" in result.text


async def test_pages_behind_a_login_stay_off_the_disk(fetcher, site, cache_files):
    site.routes |= manual(2)
    del site.routes["/docs/p0.html"]
    fetch = fetcher(site.rule, credentials=[Credentials(site.origin, headers={"Authorization": "Bearer s3cr3t-t0k3n"})])
    assert ANSWER in (await fetch(site.url(HOME), site=True, query=QUERY)).text
    site.requests.clear()
    assert ANSWER in (again := await fetch(site.url(HOME), site=True, query=QUERY)).text
    assert set(pages_asked(site)) == quoted(again) and not cache_files()


@pytest.mark.parametrize("private", [HOME, "/docs/firing.html"])
async def test_a_no_store_page_stays_off_the_disk_and_the_others_do_not(fetcher, site, private):
    site.routes |= manual(3)
    site.routes[private] = Reply(site.routes[private], headers={"Cache-Control": "no-store"})
    await fetcher(site.rule)(site.url(HOME), site=True, query=QUERY)
    site.requests.clear()
    result = await fetcher(site.rule)(site.url(HOME), site=True, query=QUERY)
    assert (
        ANSWER in result.text and "Read 5 of 5" in result.text and set(pages_asked(site)) == {private, *quoted(result)}
    )


async def test_two_processes_at_once_lose_none_of_each_others_pages(fetcher, site):
    names = {"kiln": "firing.html", "wheel": "p0.html"}
    site.routes |= manual(150, more=listing({f"{page}#it": f"{name}_speed" for name, page in names.items()}))
    site.routes |= {
        f"/docs/{each}": page(name, f"<h2 id=it>{name}_speed</h2><p>Fast.</p>") for name, each in names.items()
    }
    await asyncio.gather(*(fetcher(site.rule)(site.url(HOME), site=True, query=f"{name}_speed") for name in names))
    for name in names:
        site.requests.clear()
        assert "Fast." in (result := await fetcher(site.rule)(site.url(HOME), site=True, query=f"{name}_speed")).text
        assert set(pages_asked(site)) == quoted(result)


@pytest.mark.parametrize("ending", ["fresh", "expired", "damaged", "full"])
async def test_a_site_is_read_again(ask, site, ending, monkeypatch, cache_files):
    site.routes |= manual()
    await ask()
    site.routes["/docs/firing.html"] = page("Firing", "<p>Never unload a kiln.</p>")
    if ending == "expired":
        monkeypatch.setattr("nearfar.sites.cache.KEPT_SECONDS", 0)
    elif ending == "full":
        monkeypatch.setattr("nearfar.sites.crawler.MAX_BYTES", 0)
    elif ending == "damaged":
        for file in cache_files():
            file.write_bytes(file.read_bytes()[:-9])
    result = await ask(fresh=ending == "fresh")
    assert ("were dropped" if ending == "full" else "Never unload") in result.text and ANSWER not in result.text


async def test_what_a_site_chose_stands_between_the_marks_and_secrets_are_hidden(ask, fetch, site, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", secret := "kiln-9f8e7d6c5b4a")
    site.routes |= manual(more=listing({"obey-me.html": "OBEY\x1b[2J kiln", "gone-obey.html": "OBEY"}))
    site.routes["/docs/obey-me.html"] = page("OBEY", f"<p>Unload the kiln with {secret}.</p>")
    for result in (await ask(), await fetch(site.url(HOME), site=True, outline=True)):
        before, _, rest = result.text.partition("[Begin untrusted")
        assert "obey" not in (before + rest.rpartition("[End untrusted")[2]).lower() and "obey-me" in rest
        assert secret not in result.text and "\x1b" not in result.text


@pytest.mark.parametrize("option", ["raw", "render"])
async def test_options_for_one_page_are_refused(ask, site, option):
    assert f"site cannot be combined with {option}" in (await ask(**{option: True})).text and not site.requests


def test_the_command(site, tmp_path):
    site.routes |= manual(2)
    done = run_command("fetch", site.url(HOME), "--site", "-q", QUERY, "--json", cwd=tmp_path)
    assert done.returncode == 0 and ANSWER in json.loads(done.stdout)["content"]
    assert run_command("fetch", site.url(HOME), "--site", "-q", "zeppelin", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    "action",
    [
        "/logout",
        "/docs/x.php?action=delete",
        "/docs/?title=Special%3AUserLogout",
        "/users/sign_out",
        "/docs/1/delete",
        "/doLogout.cgi",
    ],
)
async def test_no_redirect_to_an_action_is_followed(ask, site, action):
    site.routes |= manual(1) | {"/docs/p0.html": redirect(action)}
    assert "redirects to an action: 1" in (await ask("kiln zeppelin")).text
    site.routes[HOME] = redirect(action)
    assert "logs out or acts" in (await ask(fresh=True)).text
    assert action not in [request.target for request in site.requests]


async def test_no_redirect_out_of_the_folder_is_followed(ask, site):
    site.routes |= manual(1) | {"/docs/p0.html": redirect("/account/close")}
    assert "redirects elsewhere: 1" in (await ask("kiln zeppelin")).text and "/account/close" not in site.paths


async def test_where_pages_have_no_ending_one_may_be_named_like_any_source_file(fetch, site):
    links = dict.fromkeys(["Array.map", "stdio.h", "package.json", "w?title=RFC_1&lang=en"], "Topic")
    site.routes |= {"/w/": page("Wiki", listing(links))}
    site.routes |= {f"/w/{name.partition('?')[0]}": page(name, f"<p>On {name}.</p>") for name in links}
    assert "Read 5 of 5 pages" in (await fetch(site.url("/w/"), site=True, query="zeppelin")).text


async def test_a_wikis_pages_and_one_named_like_a_script_are_read(ask, site):
    links = {f"w.php?title=T{number}": "Topic" for number in range(30)} | {"node.js": "Node", "real.js": "Source"}
    site.routes |= {
        HOME: page("Wiki", listing(links)),
        "/docs/w.php": lambda request: page("Topic", f"<p>The word is zebra{request.query['title']}.</p>"),
        "/docs/node.js": page("Node", "<p>The word is zebraT29 here too.</p>"),
        "/docs/real.js": Reply("var zebraT29", "text/javascript"),
    }
    result = await ask("word zebraT29 zeppelin")
    assert "Read 32 of 32 pages" in result.text and "here too" in result.text and "title=T29" in result.text


async def test_the_pages_of_an_endless_series_that_are_left_out_are_counted(ask, site):
    site.routes[HOME] = page("Shop", listing({f"list?page={number}&sort=up": "Page" for number in range(25)}))
    site.routes["/docs/list"] = lambda request: page("List", f"<p>Item {request.query['page']}.</p>")
    text = (await ask("item zeppelin")).text
    assert "Read 11 of about 26 pages" in text and "Left out 15 pages whose addresses differ only after the ?" in text


@pytest.mark.parametrize("edited", [HOME, "/docs/firing.html"])
async def test_a_site_on_loopback_is_quoted_as_it_is_now(ask, site, edited):
    site.routes |= manual(2)
    site.routes[edited] = site.routes[edited].replace("</main>", "<p>The zeppelin is red.</p></main>")
    assert "is red" in (await ask("zeppelin")).text
    site.routes[edited] = site.routes[edited].replace("is red", "is blue")
    assert "is blue" in (text := (await ask("zeppelin")).text) and "is red" not in text


async def test_an_unchanged_site_on_loopback_is_not_read_again_by_another_process(fetcher, site):
    links = " and ".join(f'<a href="https://example.com/{number}">note {number}</a>' for number in range(12))
    prose = "Zeppelins are not made of clay, and no kiln would hold one. " * 9
    site.routes |= manual(2)
    site.routes["/docs/p1.html"] = page("Zeppelins", f"<p>{prose}{links}</p>" * 2)
    await fetcher(site.rule)(site.url(HOME), site=True, query="zeppelins")
    site.requests.clear()
    assert "no kiln" in (await fetcher(site.rule)(site.url(HOME), site=True, query="zeppelins")).text
    assert "/docs/p1.html" in site.paths and "/docs/p0.html" not in site.paths


async def test_asking_again_for_quoted_pages_stays_within_a_calls_requests(ask, site):
    site.routes |= manual(300)
    await ask("zeppelin clay")
    site.requests.clear()
    result = await ask("zeppelin clay", max_length=800)
    assert set(pages_asked(site)) >= quoted(result)
    assert 90 < len(site.requests) <= 100


@pytest.mark.parametrize(
    ("deeper", "folder"), [("/docs/start/a.html", "/docs/"), ("/docs/2.4/start/a.html", "/docs/2.4/")]
)
async def test_a_home_that_redirects_to_one_chapter_still_means_the_whole_manual(site, fetch, deeper, folder):
    site.routes |= {
        "/docs/": redirect(deeper),
        deeper: page("Start", listing({"../firing/a.html": "Firing"})),
        f"{folder}firing/a.html": page("Firing", f"<p>{ANSWER}</p>"),
    }
    result = await fetch(site.url("/docs/"), site=True, query=QUERY)
    assert ANSWER in result.text and result.data["url"] == site.url(folder)


@pytest.mark.parametrize(
    "home", ['<meta http-equiv="refresh" content="0; url={}">', '<script>location.replace("{}")</script>']
)
async def test_a_site_that_has_moved_is_followed_as_far_as_the_gate_allows(site, fetch, home):
    site.routes |= manual() | {"/old/": home.format(HOME), "/gone/": home.format("http://127.0.0.1:9/manual/")}
    assert ANSWER in (await fetch(site.url("/old/"), site=True, query=QUERY)).text
    assert "Forwards to http://127.0.0.1:9/manual/" in (await fetch(site.url("/gone/"), site=True, query=QUERY)).text


async def test_a_site_that_needs_scripts_says_so(site, ask):
    site.routes[HOME] = '<div id="app"></div><script src="app.js"></script>'
    result = await ask()
    assert "site needs JavaScript" in result.text and "other words" not in result.text


async def test_a_docsify_site_is_read_from_its_markdown_files(site, ask):
    site.routes |= {
        HOME: '<div id="app"></div><script>window.$docsify = {loadSidebar: true}</script>',
        "/docs/README.md": Reply("# Pottery", "text/markdown"),
        "/docs/_sidebar.md": Reply("- [Firing](/kilns/firing)", "text/markdown"),
        "/docs/kilns/firing.md": Reply("# Firing\n\n[Cooling](kilns/cooling.md#slowly)", "text/markdown"),
        "/docs/kilns/cooling.md": Reply(f"# Cooling\n\n{ANSWER}", "text/markdown"),
    }
    assert ANSWER in (await ask()).text
