"""What a reader gets across repositories, under their own rules, and when the cluster falls short."""

import json
import os
import socket
import sys
import tempfile
import time

import pytest
from calling import Answering, call, run_command
from catalogs import NODE, forward, needs_node, proxy, team_in
from loopback import Reply, json_reply, redirect, serve
from mcp import Client, StdioServerParameters

from nearfar import ConfigError, Credentials, Settings
from nearfar.places.catalog import listing, records, supply
from nearfar.places.catalog.view import Limit

LIBRARY = {
    "src/payments/__init__.py": "from payments.cards import *\n",
    "src/payments/cards.py": 'def charge_card(amount):\n    """Take money from a credit card."""\n    return amount\n',
    "secrets/plan.txt": "charge_card twice\n",
    "manual.pdf": b"%PDF-1.4\n",
    "dump.sql": "charge_card\n" * 100_000,
}
APP = {
    "app.py": "from payments import charge_card\n\n\ndef checkout():\n    charge_card(3)\n",
    "other.py": "def charge_card():\n    pass\n\n\ncharge_card()\n",
    **{f"many/{number}/file.txt": f"needle {number}\n" for number in range(30)},
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with team_in(tmp_path_factory.mktemp("team")) as team, pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEARFAR_CONFIG", os.devnull)
        team.commits = {
            name: team.add(name, files).git("rev-parse", "HEAD") for name, files in (("lib", LIBRARY), ("app", APP))
        }
        yield team


def is_file_search(request):
    return request.path.endswith("-files/_search")


def spoiling(change):
    def route(request):
        reply = forward(request)
        return json_reply(change(json.loads(reply.body))) if is_file_search(request) else reply

    return route


@needs_node
class TestWithANode:
    async def test_a_search_names_each_commit_and_what_the_catalog_lacks(self, team):
        result = await team.call("search", pattern="charge_card", path="catalog:")
        assert result.data["total"] == 6
        assert {each["path"]: each["version"] for each in result.data["places"]} == {
            f"catalog:{name}": commit for name, commit in team.commits.items()
        }
        assert f"app {team.commits['app'][:10]}" in result.text and "The catalog has 2 repositories" in result.text
        assert "only their names: 1 file over 1 MB, 1 PDF or Office file." in result.text
        assert "untrusted" not in result.text and "include_ignored" not in result.text

    async def test_the_age_of_a_sync_is_told(self, team, monkeypatch):
        later = time.time() + 3 * 86_400 + 60
        monkeypatch.setattr(time, "time", lambda: later)
        assert "synced 3 days ago" in (await team.call("read", path="catalog:app/app.py")).text

    async def test_references_follow_imports_into_other_repositories(self, team):
        result = await team.call("references", symbol="charge_card", path="catalog:lib/src/payments/cards.py")
        uses = [(each["path"], each["line"], each["certain"]) for each in result.data["references"]]
        assert uses == [("catalog:app/app.py", 1, True), ("catalog:app/app.py", 5, True)]

    @pytest.mark.parametrize("query", ["where is money taken from a credit card", "payments.cards.chargeCard"])
    async def test_find_code_ranks_across_repositories(self, team, query):
        result = await team.call("find_code", query=query, path="catalog:")
        assert result.data["results"][0]["path"] == "catalog:lib/src/payments/cards.py"

    async def test_find_code_with_no_match_does_not_claim_that_there_are_no_files(self, team):
        result = await team.call("find_code", query="zebra", path="catalog:")
        assert result.ok and 'No matches for "zebra" in 37 files' in result.text

    async def test_ls_lists_the_repositories_in_pages(self, team):
        result = await team.call("ls", path="catalog:", limit=1)
        assert result.text.startswith(f"catalog:app/ {team.commits['app'][:10]} 32 files, synced")
        assert (result.data["total"], result.data["next_offset"]) == (2, 1)

    async def test_small_pages_lose_nothing(self, team, monkeypatch):
        monkeypatch.setattr(listing.EntryListing.__new__, "__defaults__", (listing.BY_PATH, 4, 0))
        monkeypatch.setattr(records, "PAGE_RECORDS", 1)
        assert len(await team.hits("needle")) == 30
        assert (await team.call("ls", path="catalog:app/many")).data["total"] == 30
        assert [each["name"] for each in (await team.call("ls", path="catalog:app")).data["entries"]] == [
            "many",
            "app.py",
            "other.py",
        ]

    @pytest.mark.parametrize(
        ("tool", "path", "message"),
        [
            ("ls", "catalog:lbi", "has no repository lbi. Did you mean lib?"),
            ("read", "catalog:lib/dump.sql", "is over 1 MB (1,200,000 bytes), so the catalog has only its name"),
            ("read", "catalog:lib/manual.pdf", "is a PDF or Office file"),
            ("read", "catalog:../../etc/passwd", "is not part of catalog:"),
            ("read", "catalog:/etc/passwd", "has no repository etc"),
            ("history", "catalog:lib", "no history"),
        ],
    )
    async def test_a_path_that_cannot_be_served_says_why(self, team, tool, path, message):
        result = await team.call(tool, path=path)
        assert not result.ok and message in result.text

    async def test_the_catalog_and_a_root_are_searched_in_one_call(self, team, tmp_path):
        (tmp_path / "mine.py").write_text("checkout()\n")
        result = await team.call(
            "search", pattern="checkout", path=["mine:", "catalog:"], rules={"roots": {"mine": tmp_path}}
        )
        assert {each["path"] for each in result.data["matches"]} == {"mine:mine.py", "catalog:app/app.py"}

    @pytest.mark.parametrize(
        "rule", ["read(secrets/**)", "read(catalog:lib/secrets/**)", "read(catalog:*/secrets)", "read(plan.txt)"]
    )
    @pytest.mark.parametrize("action", ["deny", "ask"])
    async def test_the_readers_rules_hold_in_each_repository(self, team, action, rule):
        with proxy() as site:
            async with team.toolkit(site.origin, **{action: [rule]}) as toolkit:
                for path in ("catalog:", "catalog:lib"):
                    for tool, arguments in (
                        ("search", {"pattern": "charge_card"}),
                        ("glob", {"pattern": "*"}),
                        ("ls", {"depth": 3}),
                        ("find_code", {"query": "charge card twice"}),
                    ):
                        result = await toolkit.call(tool, arguments | {"path": path})
                        assert result.found and "plan.txt" not in result.text + json.dumps(result.data)
                fetches = sum(request.path.endswith("-files/_mget") for request in site.requests)
                result = await toolkit.call("read", {"path": "catalog:lib/secrets/plan.txt"})
                assert not result.ok and rule in result.text
                assert fetches == sum(request.path.endswith("-files/_mget") for request in site.requests)

    async def test_a_yes_opens_a_file_that_asks(self, team):
        rules = {"ask": ["read(secrets/**)"], "approve": (approve := Answering(True))}
        assert "twice" in (await team.call("read", path="catalog:lib/secrets/plan.txt", rules=rules)).text
        assert [each.subject for each in approve.requests] == ["catalog:lib/secrets/plan.txt"]

    async def test_a_denied_repository_is_named_nowhere(self, team):
        async with team.toolkit(deny=["read(catalog:lib)"]) as toolkit:
            for tool, arguments in (
                ("ls", {}),
                ("search", {"pattern": "charge_card"}),
                ("ls", {"path": "catalog:lbi"}),
            ):
                result = await toolkit.call(tool, {"path": "catalog:"} | arguments)
                assert "lib" not in result.text and team.commits["lib"][:10] not in result.text

    async def test_credentials_that_may_only_search_are_enough(self, team):
        def read_only(request):
            may = request.headers["Authorization"] == "Bearer reader-token-123" and request.path.endswith(
                ("/_search", "/_mget")
            )
            return (
                forward(request) if may else json_reply({"error": {"type": "security_exception", "reason": "no"}}, 403)
            )

        with proxy(read_only) as site:
            settings = {"credentials": [Credentials(site.origin, {"Authorization": "Bearer reader-token-123"})]}
            for tool, arguments in (
                ("search", {"pattern": "charge_card"}),
                ("find_code", {"query": "card"}),
                ("references", {"symbol": "checkout"}),
                ("read", {"symbol": "checkout"}),
                ("glob", {"pattern": "*.py"}),
                ("ls", {}),
            ):
                for path in ("catalog:", "catalog:app"):
                    assert (await team.call(tool, url=site.origin, settings=settings, path=path, **arguments)).ok
            refused = await team.call("ls", url=site.origin, path="catalog:")
            assert (
                f"refused access (HTTP 403, security_exception: no). Check the credentials for {site.origin}"
                in refused.text
            )

    @pytest.mark.parametrize(
        "text", ['"}},{"match_all":{}}', "charge_card OR needle", "path:* AND *", "nee*", "{{needle}}", "\\"]
    )
    async def test_text_is_never_query_syntax(self, team, text):
        with proxy() as site:
            async with team.toolkit(site.origin) as toolkit:
                assert (await toolkit.call("search", {"pattern": text, "path": "catalog:"})).data["total"] == 0
                assert not (await toolkit.call("ls", {"path": f"catalog:app/{text}x"})).ok
                assert not (await toolkit.call("ls", {"path": f"catalog:{text}x"})).ok
        assert {request.path.rpartition("/")[2] for request in site.requests} <= {"_search", "_mget", "_mapping"}

    async def test_huge_patterns_stay_within_the_engines_limits(self, team):
        wide = "|".join([*(f"word{number}" for number in range(600)), "checkout"])
        deep = "(checkout|" + "(aaaa|bbbb" * 20 + ")" * 21
        for pattern in (wide, deep, "(?:" * 30 + "checkout" + ")" * 30):
            assert await team.hits(pattern, regex=True) == ["app/app.py: def checkout():"]

    async def test_a_rare_word_fetches_only_its_files_and_leaves_nothing_on_disk(self, team, tmp_path, monkeypatch):
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        with proxy() as site:
            for pattern in ("needle 17", "kou", r"def\s+check\w+"):
                site.requests.clear()
                assert len(await team.hits(pattern, url=site.origin, regex=True)) == 1
                assert [len(each.json["ids"]) for each in site.requests if each.path.endswith("-files/_mget")] == [1]
        assert not list(tmp_path.iterdir())

    async def test_a_pattern_too_short_to_narrow_by_says_so_and_is_still_exact(self, team):
        result = await team.call("search", pattern="17", path="catalog:")
        assert "too short" in result.text and (result.data["total"], result.data["total_is_exact"]) == (1, True)

    async def test_the_cap_on_candidates_makes_the_total_a_lower_bound(self, team, monkeypatch):
        monkeypatch.setattr(supply, "MAX_CANDIDATES", Limit(10, 1e6))
        result = await team.call("search", pattern="needle", path="catalog:")
        assert (result.data["total"], result.data["total_is_exact"]) == (10, False)
        assert "only the first 10 candidate files" in result.text and "lower bound" in result.text
        nothing = await team.call("search", pattern="zz", path="catalog:")
        assert not nothing.ok and "too short" in nothing.text and "No matches" not in nothing.text

    @pytest.mark.parametrize(
        ("fault", "said"),
        [
            ({"_shards": {"total": 2, "successful": 1, "failed": 1}}, "1 of the catalog's 2 shards failed"),
            ({"_shards": {"total": 2, "successful": 1, "failed": 0}}, "1 of the catalog's 2 shards failed"),
            ({"timed_out": True}, "the catalog's search timed out"),
        ],
    )
    async def test_a_partial_answer_is_never_passed_off_as_whole(self, team, fault, said):
        with proxy(spoiling(lambda reply: reply | fault)) as site:
            async with team.toolkit(site.origin) as toolkit:
                for tool, arguments in (("search", {"pattern": "needle"}), ("glob", {"pattern": "*.txt"})):
                    result = await toolkit.call(tool, arguments | {"path": "catalog:"})
                    assert result.found and said in result.text and result.data["total_is_exact"] is False
                for tool, arguments in (
                    ("search", {"pattern": "absent", "path": "catalog:"}),
                    ("read", {"path": "catalog:app/absent.py"}),
                    ("find_code", {"query": "card", "path": "catalog:app"}),
                ):
                    result = await toolkit.call(tool, arguments)
                    assert not result.ok and said in result.text and "No " not in result.text

    async def test_a_shard_that_fails_once_is_asked_again(self, team):
        faults = [{"_shards": {"total": 2, "successful": 0, "failed": 2}, "hits": {"hits": []}}] * 2
        with proxy(spoiling(lambda reply: reply | (faults.pop() if faults else {}))) as site:
            assert len(await team.hits("needle", url=site.origin)) == 30

    async def test_files_whose_shard_fails_as_they_are_fetched_are_reported(self, team):
        def route(request):
            reply = json.loads(forward(request).body)
            if request.path.endswith("-files/_mget"):
                reply["docs"] = [
                    {"_id": each["_id"], "error": {}} if "needle 7" in each["_source"]["text"] else each
                    for each in reply["docs"]
                ]
            return json_reply(reply)

        with proxy(route) as site:
            result = await team.call("search", url=site.origin, pattern="needle", path="catalog:")
        assert (result.data["total"], result.data["total_is_exact"]) == (
            29,
            False,
        ) and "could not be fetched" in result.text

    @pytest.mark.parametrize("fault", ["hangs up", "hangs", "is busy"])
    async def test_another_node_answers_for_one_that_does_not(self, team, fault):
        def route(_):
            site.closing.wait(30 if fault == "hangs" else 0)
            return Reply("Busy", status=503) if fault == "is busy" else None

        with serve({"*": route}) as site:
            assert len(await team.hits("needle", url=f"{site.origin}, {NODE}", settings={"timeout": 8})) == 30
        assert site.requests

    async def test_a_path_from_the_cluster_never_leads_out_of_the_folder(self, team, tmp_path, monkeypatch):
        def change(reply):
            for hit in reply["hits"]["hits"]:
                hit["fields"]["path"] = ["app/../../planted"]
            return reply

        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        with proxy(spoiling(change)) as site:
            assert await team.hits("checkout", url=site.origin) == []
        assert not list(tmp_path.iterdir())

    async def test_the_command_and_an_mcp_client_search_it(self, team):
        ran = run_command("search", "checkout", "catalog:", cwd=team.home, env=team.environment())
        assert ran.stdout.startswith("catalog:app/app.py:4: def checkout():")
        arguments = ["-m", "nearfar", "serve", "--root", str(team.home)]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=team.environment())
        ) as client:
            result = await client.call_tool("read", {"path": "catalog:app/app.py:4"})
            assert "charge_card(3)" in result.content[0].text and team.commits["app"][:10] in result.content[0].text

    async def test_a_catalog_that_was_never_filled_says_how_to(self, team):
        for path in ("catalog:", "catalog:app"):
            result = await call(
                team.home, "ls", settings={"catalog_url": NODE, "catalog_index": "never-filled"}, path=path
            )
            assert not result.ok and "nearfar catalog add" in result.text


async def test_without_a_catalog_the_path_says_what_to_set(tmp_path):
    result = await call(tmp_path, "search", pattern="word", path="catalog:")
    assert not result.ok and "catalog_url" in result.text


async def test_a_cluster_that_is_down_is_an_error_that_hides_the_password(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    url = f"http://me:hunter2hunter2@127.0.0.1:{port}"
    result = await call(tmp_path, "search", settings={"catalog_url": url}, pattern="word", path="catalog:")
    assert (
        not result.ok and f"The catalog at http://127.0.0.1:{port} cannot be reached: connection refused" in result.text
    )
    for command in (["catalog", "list"], ["catalog", "sync"], ["doctor"]):
        ran = run_command(*command, cwd=tmp_path, env=os.environ | {"NEARFAR_CATALOG_URL": url})
        assert str(port) in ran.stdout + ran.stderr and "hunter2" not in ran.stdout + ran.stderr


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply("<h1>Welcome</h1>"), "does not answer as OpenSearch does"),
        (json_reply({}), "does not answer as OpenSearch does"),
        (redirect("/login"), "redirects, which is not followed"),
        (Reply("Who?", status=401), "refused access (HTTP 401)"),
        (Reply("Gateway", status=502), "failed (HTTP 502)"),
    ],
)
async def test_a_server_that_is_no_working_cluster_is_named_as_the_cause(tmp_path, reply, said):
    with serve({"*": reply}) as site:
        result = await call(tmp_path, "search", settings={"catalog_url": site.origin}, pattern="word", path="catalog:")
    assert not result.ok and said in result.text


async def test_a_cluster_that_hangs_is_named_before_the_call_times_out(tmp_path):
    with serve({"*": lambda _: site.closing.wait(30) and None}) as site:
        settings = {"catalog_url": site.origin, "timeout": 3}
        result = await call(tmp_path, "search", settings=settings, pattern="word", path="catalog:")
    assert f"Timeout: the catalog at {site.origin} gave no answer" in result.text


@pytest.mark.parametrize(
    "values", [{"catalog_url": "localhost:9200"}, {"catalog_url": [9200]}, {"catalog_index": "a/_all"}]
)
def test_bad_settings_are_refused(values):
    with pytest.raises(ConfigError, match=min(values)):
        Settings(**values)
