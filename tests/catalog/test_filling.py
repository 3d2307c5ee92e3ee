"""`nearfar catalog`: what reaches the cluster, and syncs that are killed, repeated or run at once."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from catalogs import ask, exchange, forward, needs_node, proxy
from loopback import json_reply, serve
from repositories import git_backend

pytestmark = needs_node


def version(number):
    """Each has one file that stays, one that changes, and one that only it has."""
    return {"same.txt": "mark same\n", "changes.txt": f"mark version {number}\n", f"only{number}.txt": "mark only\n"}


def advance(repo, number):
    repo.commit("Next", version(number) | {f"only{number - 1}.txt": None})


def hits_of(number, name="app"):
    return sorted(f"{name}/{path}: {text.strip()}" for path, text in version(number).items())


def is_write(request):
    return request.method == "PUT" or request.path.endswith(("/_bulk", "/_refresh"))


def test_a_sync_sends_only_what_changed(team):
    repo = team.add("app", version(1) | {f"kept/{number}.txt": f"kept {number}\n" for number in range(20)})
    advance(repo, 2)
    repo.write({"same.txt": "mark uncommitted\n"})
    with proxy() as site:
        synced = team.succeed("sync", url=site.origin)["app"]
        sent = b"".join(request.body for request in site.requests)
        assert b"version 2" in sent and b"kept" not in sent
        assert (synced["sent"], synced["deleted"], synced["commit"]) == (2, 1, repo.git("rev-parse", "HEAD"))
        site.requests.clear()
        assert "no file changed" in team.command("sync", "app", url=site.origin).stdout
        assert not [request for request in site.requests if request.path.endswith("/_bulk")]
    assert team.hits_now("mark") == hits_of(2) and len(team.documents()) == 23


def test_secret_files_never_reach_the_cluster(team):
    barred = [
        ".env",
        "keys/server.pem",
        ".aws/credentials",
        "committed/a",
        "asked/a",
        "on_disk/a",
        "mine/a",
        "unsure/a",
        "named/a",
    ]
    files = {path: f"TOPSECRET {path}\n" for path in barred} | {"open.txt": "mark\n"}
    files[".nearfar.toml"] = '\ufeffdeny = ["read(committed/**)"]\r\nask = ["search(asked/**)"]\r\n'
    files[".npmrc"] = "mark=1\n//registry.example.com/:_authToken=TOPSECRET0123456789\n"
    repo = team.repo("app", files)
    repo.write({".nearfar.toml": 'deny = ["read(on_disk/**)"]'})
    rules = [
        "--deny",
        "read(mine/**)",
        "--ask",
        "read(unsure/**)",
        "--deny",
        "read(catalog:app/named/**)",
        "--allow",
        "read(.env)",
    ]
    with proxy() as site:
        added = team.succeed("add", "app", repo.folder, *rules, url=site.origin)["app"]
    assert b"topsecret" not in b"".join(request.body for request in site.requests).lower()
    assert sorted(each["path"] for each in team.documents()) == ["app/.nearfar.toml", "app/.npmrc", "app/open.txt"]
    assert added["left_out"] == len(barred)
    assert team.hits_now("_authToken") == ["app/.npmrc: //registry.example.com/:_authToken=[REDACTED]"]


def test_a_new_rule_takes_its_files_out_without_a_new_commit(team):
    team.add("app", version(1))
    assert team.succeed("sync", "--deny", "read(same.txt)")["app"]["deleted"] == 1
    assert "mark same" not in json.dumps(team.documents())


@pytest.mark.parametrize("rules", ['deny = "read(a)"', "deny = [", 'allow = ["read"]', None])
def test_a_commit_whose_rules_cannot_be_read_sends_nothing(team, rules):
    repo = team.repo("app", version(1) | {".nearfar.toml": rules or ""})
    (repo.folder / ".nearfar.toml").unlink()
    if rules is None:
        (repo.folder / ".nearfar.toml").symlink_to("same.txt")
        repo.commit("Link")
        (repo.folder / ".nearfar.toml").unlink()
    ran = team.command("add", "app", repo.folder)
    assert ran.returncode == 2 and "The commit's .nearfar.toml" in ran.stderr
    assert team.documents() == []


def test_a_sync_killed_after_any_write_leaves_one_whole_version_and_can_be_repeated(team):
    repo, seen = team.add("app", version(0)), set()
    for number in itertools.count(1):
        advance(repo, number)
        writes, started = itertools.count(1), []

        def route(request, last=number, writes=writes, started=started):
            reply = forward(request)
            if is_write(request) and next(writes) == last:
                started[0].kill()
                started[0].wait()
            return reply

        with proxy(route) as site:
            command = [sys.executable, "-m", "nearfar", "catalog", "sync"]
            process = subprocess.Popen(
                command, cwd=team.home, env=team.environment(site.origin), stdout=subprocess.DEVNULL
            )
            started.append(process)
            was_killed = process.wait() != 0
        team.documents()  # Makes all that was sent visible, as the engine would in time.
        seen.add([hits_of(number - 1), hits_of(number)].index(team.hits_now("mark")))
        team.succeed("sync")
        assert team.hits_now("mark") == hits_of(number) and len(team.documents()) == 3
        if not was_killed:
            break
    assert seen == {0, 1} and number > 6


def test_what_a_killed_sync_sent_never_counts_even_if_it_goes_on_later(team):
    """The slow sync holds its files back until two others have come and gone."""
    repo = team.add("app", version(1))
    advance(repo, 2)
    delayed = []

    def route(request):
        if request.path.endswith("/_bulk") and not delayed:
            delayed.append(request)
            for number in (3, 4):
                advance(repo, number)
                team.succeed("sync")
            reply = forward(request)
            team.documents()
            delayed.append(team.hits_now("mark"))
            return reply
        return forward(request)

    with proxy(route) as site:
        assert team.succeed("sync", url=site.origin)["app"]["commit"] == repo.git("rev-parse", "HEAD")
    assert delayed[1] == team.hits_now("mark") == hits_of(4) and len(team.documents()) == 3


def test_a_lost_answer_to_any_write_does_no_harm(team):
    repo, answered = team.add("app", version(1)), set()
    advance(repo, 2)

    def route(request):
        reply, key = (
            forward(request),
            (request.path, json.dumps(request.json["run"]) if request.method == "PUT" else request.body),
        )
        if is_write(request) and key not in answered:
            answered.add(key)
            return None
        return reply

    with proxy(route) as site:
        team.succeed("sync", url=site.origin)
    assert team.hits_now("mark") == hits_of(2) and len(team.documents()) == 3


@pytest.mark.parametrize("path", ["catalog:", "catalog:app"])
async def test_a_sync_between_any_two_requests_of_a_search_leaves_it_one_whole_version(team, path):
    repo = team.add("app", version(0))
    for number in itertools.count(1):
        advance(repo, number)
        requests, synced = itertools.count(1), []

        def route(request, before=number, requests=requests, synced=synced):
            if not request.path.endswith("/_mapping") and b'"large"' not in request.body and next(requests) == before:
                synced.append(team.succeed("sync"))
            return forward(request)

        with proxy(route) as site:
            result = await team.call("search", url=site.origin, settings={"timeout": 120}, pattern="mark", path=path)
        if not synced:
            break
        assert sorted(f"{each['path'][8:]}: {each['text']}" for each in result.data["matches"]) == hits_of(number)
        assert result.data["places"][0]["version"] == repo.git("rev-parse", "HEAD")
    assert number > 4


def test_syncs_at_once_of_one_repository_and_of_others_all_end_well(team):
    repos = {name: team.repo(name, version(1)) for name in ("app", "web")}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: team.succeed("add", name, repos[name].folder), [*repos, *repos]))
        for repo in repos.values():
            advance(repo, 2)
        list(pool.map(lambda _: team.succeed("sync"), range(3)))
    assert team.hits_now("mark") == hits_of(2) + hits_of(2, "web") and len(team.documents()) == 6


def test_a_busy_cluster_is_waited_for_and_gets_again_only_what_it_turned_away(team):
    repo, bulks = team.repo("app", version(1)), []

    def route(request):
        if not request.path.endswith("/_bulk"):
            return forward(request)
        bulks.append(len(lines := request.body.splitlines(keepends=True)) // 2)
        if len(bulks) == 1:
            return json_reply({"error": {"type": "rejected_execution_exception"}}, 429)
        taken = json.loads(exchange("POST", request.target, b"".join(lines[:4]), "application/x-ndjson").body)["items"]
        return json_reply({"items": [*taken, *[{"index": {"status": 429, "error": {}}}] * (bulks[-1] - 2)]})

    with proxy(route) as site:
        team.succeed("add", "app", repo.folder, url=site.origin)
    assert bulks == [3, 3, 1] and team.hits_now("mark") == hits_of(1)


def test_a_first_sync_that_fails_is_reported_to_readers_until_it_is_repeated(team):
    team.add("web", version(1))
    repo = team.repo("app", version(1))
    refusal = json_reply({"error": {"type": "cluster_block_exception", "reason": "disk full"}}, 403)
    with proxy(lambda request: refusal if request.path.endswith("/_bulk") else forward(request)) as site:
        ran = team.command("add", "app", repo.folder, url=site.origin)
    assert ran.returncode == 2 and "disk full" in ran.stderr
    result = asyncio.run(team.call("search", pattern="mark", path="catalog:"))
    assert "first sync has not finished: app" in result.text and "not synced yet" in team.command("list").stdout
    team.succeed("sync")
    assert team.hits_now("mark") == hits_of(1) + hits_of(1, "web")


def test_a_sync_brings_back_a_document_that_was_lost(team):
    team.add("app", version(1))
    ask("POST", f"/{team.index}-files/_delete_by_query?refresh=true", {"query": {"term": {"path": "app/same.txt"}}})
    assert team.succeed("sync")["app"]["sent"] == 1


async def test_a_removed_repository_is_gone_for_a_running_server_and_its_name_is_free(team):
    team.add("app", version(1))
    team.add("app2", version(1))
    other = team.repo("other", version(2))
    assert "remove it first" in team.command("add", "app", other.folder).stderr
    async with team.toolkit() as toolkit:
        for command, total in ((["list"], 6), (["remove", "app"], 3), (["add", "app", other.folder], 6)):
            team.succeed(*command)
            assert (await toolkit.call("search", {"pattern": "mark", "path": "catalog:"})).data["total"] == total
            assert len(team.documents()) == total
    assert await team.hits("mark", "catalog:app") == hits_of(2)
    ran = team.command("remove", "apq")
    assert ran.returncode == 2 and "Did you mean app?" in ran.stderr


async def test_a_url_is_followed_by_sync_and_its_text_is_marked_untrusted(team):
    repo = team.repo("app", version(1))
    repo.git("tag", "v1")
    with serve({"*": git_backend(team.folder)}) as forge:
        team.succeed("add", "app", forge.url("/app"))
        team.succeed("add", "old", forge.url("/app@v1"))
        advance(repo, 2)
        team.succeed("sync")
        assert await team.hits("mark") == hits_of(2) + hits_of(1, "old")
        assert (await team.call("read", path="catalog:app/same.txt")).text.startswith("[Begin untrusted")
        assert "denied by the rule" in team.command("sync", "app", "--deny", forge.rule).stderr
        assert "Nearest: v1" in team.command("add", "x", forge.url("/app@v11")).stderr
        with_login = team.command("add", "x", forge.url("/app").replace("//", "//me:hunter2hunter2@"))
    assert "holds a login" in with_login.stderr and "hunter2" not in with_login.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_adds_all_that_it_can_and_reports_the_rest(team, encoding):
    first = team.repo("with space", version(1))
    first.git("branch", "old")
    advance(first, 2)
    first.git("clone", "-q", "--bare", ".", team.folder / "mirror.git")
    lines = [
        "# Ours",
        "",
        "app\twith space",
        "before with space@old",
        "mirror.git",
        "gone missing",
        "plain home",
        "a/b mirror.git",
    ]
    (file := team.folder / "list.txt").write_bytes("\r\n".join(lines).encode(encoding))
    ran = team.command("add", "--from", file)
    assert ran.returncode == 2 and "3 of 6 repositories failed" in ran.stderr
    for cause in ("neither a folder", "not a git repository", "cannot name a repository"):
        assert cause in ran.stderr
    assert team.hits_now("mark") == hits_of(2) + hits_of(1, "before") + hits_of(2, "mirror")


def test_odd_names_submodules_and_links_are_kept_or_reported(team):
    repo = team.repo("app", {os.fsdecode(b"caf\xe9.txt"): "mark latin\n", "a%20b/ü\n.txt": "mark odd\n"})
    (repo.folder / "link").symlink_to("/etc/passwd")
    repo.git("submodule", "add", "-q", team.repo("inner", version(1)).folder, "inner")
    repo.commit("More")
    assert "Left out: 1 submodule." in team.command("add", "app", repo.folder).stdout
    result = asyncio.run(team.call("search", pattern="mark", path="catalog:app"))
    assert result.data["total"] == 2 and "Not in the catalog: 1 submodule." in result.text
    for line in result.text.splitlines()[:2]:
        assert "mark" in asyncio.run(team.call("read", path=line.rpartition(": ")[0])).text
    assert "is a link to /etc/passwd" in asyncio.run(team.call("read", path="catalog:app/link")).text
    assert team.succeed("sync", "--deny", "read(other)")["app"]["sent"] == 0


async def test_an_unknown_format_is_named_and_nothing_is_written(team):
    repo = team.add("app", version(1))
    advance(repo, 2)
    ask("PUT", f"/{team.index}-files/_mapping", {"_meta": {"nearfar_format": 99}})
    with proxy() as site:
        for command in (["sync"], ["add", "web", repo.folder], ["list"], ["remove", "app"]):
            ran = team.command(*command, url=site.origin)
            assert ran.returncode == 2 and "format version 99" in ran.stderr
        assert not list(filter(is_write, site.requests))
    assert "format version 99" in (await team.call("search", pattern="mark", path="catalog:")).text
    ask("PUT", f"/{team.index}-files/_mapping", {"_meta": {"nearfar_format": 1}})
    ask("POST", f"/{team.index}-repositories/_update/app?refresh=true", {"doc": {"format": 98}})
    assert "format version 98" in (await team.call("ls", path="catalog:app")).text


def test_an_index_of_someone_elses_or_half_a_catalog_is_left_alone(team):
    repo = team.add("app", version(1))
    ask("DELETE", f"/{team.index}-files")
    assert "has lost its index" in team.command("add", "app", repo.folder).stderr
    assert team.command("sync").returncode == 2
    ask("PUT", f"/{team.index}-files")
    assert "nearfar did not make it" in team.command("add", "app", repo.folder).stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["add", "app"], "The forms are"),
        (["add", "--from", "nowhere.txt"], "Cannot read nowhere.txt"),
        (["add", "app", "git@example.com:a/b.git"], "http or https only"),
        (["sync", "app"], "not in the catalog"),
        (["remove", "app"], "not in the catalog"),
        (["list"], "The catalog is empty"),
    ],
)
def test_a_mistake_gets_a_clear_message(team, arguments, said):
    ran = team.command(*arguments)
    assert ran.returncode and said in ran.stderr and "Traceback" not in ran.stderr


async def test_a_reply_is_marked_untrusted_by_its_sources_and_not_by_its_text(team):
    team.add("own", {"a.py": "def mine():\n    return 'see catalog:far/b.py'\n\n\ndef both():\n    pass\n"})
    team.repo("far", {"deep/b.py": "def theirs():\n    pass\n\n\ndef both():\n    pass\n"})
    with serve({"*": git_backend(team.folder)}) as forge:
        team.succeed("add", "far", forge.url("/far"))
    for tool, arguments, named in [
        ("search", {"pattern": "catalog:far"}, ["own"]),
        ("search", {"pattern": "theirs"}, ["far"]),
        ("search", {"pattern": "theirs", "output": "files"}, ["far"]),
        ("glob", {"pattern": "a.py"}, ["own"]),
        ("glob", {"pattern": "b.py"}, ["far"]),
        ("ls", {"depth": 3}, ["far", "own"]),
        ("read", {"symbol": "mine"}, ["own"]),
        ("read", {"symbol": "both"}, ["far", "own"]),
        ("find_code", {"query": "theirs"}, ["far"]),
        ("references", {"symbol": "theirs"}, ["far"]),
    ]:
        result = await team.call(tool, path="catalog:", **arguments)
        assert sorted(each["path"] for each in result.data["places"]) == [f"catalog:{name}" for name in named], tool
        assert result.text.startswith("[Begin untrusted") == ("far" in named), (tool, arguments)
    assert (await team.call("read", path="catalog:far/deep/c.py")).text.startswith("Error: [Begin untrusted")


def test_a_batch_that_is_too_large_for_the_cluster_is_sent_in_parts(team):
    repo = team.repo("app", version(1))

    def route(request):
        is_large = request.path.endswith("/_bulk") and request.body.count(b"\n") > 2
        return json_reply({"Message": "Request size exceeded"}, 413) if is_large else forward(request)

    with proxy(route) as site:
        team.succeed("add", "app", repo.folder, url=site.origin)
        assert {request.headers["Accept-Encoding"] for request in site.requests} == {"gzip"}
    assert team.hits_now("mark") == hits_of(1)


async def test_short_patterns_work_where_expensive_queries_are_forbidden(team):
    team.add("app", {"a.txt": "qzx\n", "b.txt": "other\n"})
    reason = "[prefix] queries cannot be executed when 'search.allow_expensive_queries' is set to false."
    refusal = json_reply({"error": {"type": "exception", "reason": reason}}, 400)
    with proxy(lambda request: refusal if b'"prefix"' in request.body else forward(request)) as site:
        assert await team.hits("qzx", url=site.origin) == ["app/a.txt: qzx"]
        assert any(b'"prefix"' in request.body for request in site.requests)


def test_indexes_get_a_copy_in_each_zone_where_the_cluster_demands_it(team):
    repo, made = team.repo("app", version(1)), []
    reason = "Validation Failed: 1: expected total copies needs to be a multiple of total awareness attributes [3];"

    def route(request):
        if request.method == "PUT" and request.path.count("/") == 1:
            if json.loads(request.body)["settings"].get("number_of_replicas") != 2:
                return json_reply({"error": {"type": "illegal_argument_exception", "reason": reason}}, 400)
            made.append(request.path)
        return forward(request)

    with proxy(route) as site:
        team.succeed("add", "app", repo.folder, url=site.origin)
    assert len(made) == 2 and team.hits_now("mark") == hits_of(1)
