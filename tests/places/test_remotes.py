"""Remote repositories, against `git http-backend` on loopback."""

import asyncio
import os
import random
import threading
import time

import pytest
from calling import Answering, call, places, run_command
from loopback import Reply, redirect, serve
from repositories import Repo, git_backend, needs_git

from nearfar import Credentials, Settings, Toolkit
from nearfar.places.remote_urls import parse_remote

pytestmark = needs_git


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "served/me/lib")
    repo.commit("One", {"src/app.py": "def greet():\n    return 1\n\n\ngreet()\n", ".env": "KEY=return\n"})
    repo.git("tag", "-a", "v1.0", "-m", "One")
    repo.git("checkout", "-qb", "feature/x")
    repo.commit("Side", {"src/app.py": "def greet():\n    return 7\n"})
    repo.git("checkout", "-q", "main")
    repo.commit("Two", {"src/app.py": "def greet():\n    return 2\n\n\ngreet()\n", "a b.md": "spaced\n"})
    return repo


@pytest.fixture
def site(repo, tmp_path):
    with serve({"*": git_backend(tmp_path / "served")}) as site:
        yield site


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def stored(cache):
    return sorted(os.listdir(cache / "trees"))


@pytest.mark.parametrize("version", [0, 2])
@pytest.mark.parametrize(
    ("written", "ref", "value"),
    [
        ("", "main", 2),
        ("@v1.0", "v1.0", 1),
        ("@feature/x/src", "feature/x", 7),
        ("/tree/feature/x", "feature/x", 7),
        ("/blob/v1.0/src/app.py?plain=1#L2", "v1.0", 1),
        ("/-/blob/main/src/app.py?ref_type=heads", "main", 2),
        ("/src/branch/feature/x/src/app.py", "feature/x", 7),
    ],
)
async def test_an_address_names_a_ref_and_replies_name_its_commit(repo, site, root, written, ref, value, version):
    site.routes["*"] = git_backend(repo.folder.parents[1], version)
    async with Toolkit(root, allow=[site.rule]) as toolkit:
        result = await toolkit.call("search", {"pattern": "return", "path": site.url(f"/me/lib{written}")})
        assert places(result) == [site.url(f"/me/lib@{ref}/src/app.py:2")]
        assert f"is commit {repo.git('rev-parse', f'{ref}^0')}" in result.text
        assert result.text.startswith("[Begin untrusted") and "[End untrusted" in result.text.splitlines()[-1]
        assert f"return {value}" in (await toolkit.call("read", {"path": places(result)[0]})).text


@pytest.mark.parametrize(
    ("written", "repository", "rest"),
    [
        ("https://forge.example/a/b/c/-/tree/v1/x", "https://forge.example/a/b/c", "v1/x"),
        ("https://forge.example/me/tree/blob/main/@scope/a%20b", "https://forge.example/me/tree", "main/@scope/a b"),
        ("https://forge.example/me/lib.git/src/x", "https://forge.example/me/lib.git", "HEAD/src/x"),
        ("https://forge.example/me/lib@main/tree/x", "https://forge.example/me/lib", "main/tree/x"),
        ("https://forge.example/me/lib/?tab=readme", "https://forge.example/me/lib", "HEAD"),
        ("https://forge.example/me/lib/tree/main?tab=x#readme", "https://forge.example/me/lib", "main"),
        ("https://forge.example/me/lib/blob/a%23b/c.md#usage", "https://forge.example/me/lib", "a#b/c.md"),
        ("https://forge.example/me/lib/blob/main/c.pdf#page=2", "https://forge.example/me/lib", "main/c.pdf#page=2"),
        ("https://forge.example/me/lib.git#v1", "https://forge.example/me/lib.git", "v1"),
        ("https://forge.example/me/lib.git?ref=v1", "https://forge.example/me/lib.git", "v1"),
        ("https://forge.example/me/lib/pull/7/files", "https://forge.example/me/lib", "pull/7/head"),
        ("https://forge.example/a/b/c/-/merge_requests/7", "https://forge.example/a/b/c", "merge-requests/7/head"),
        (
            "https://forge.example/o/p/_git/r?path=/a.py&version=GTv1&line=3",
            "https://forge.example/o/p/_git/r",
            "refs/tags/v1/a.py#L3",
        ),
        ("https://forge.example/me/lib/pull/7/commits/abcdef12", "https://forge.example/me/lib", "abcdef12"),
        ("https://forge.example/me/lib/src/v1/a.py#lines-3:9", "https://forge.example/me/lib", "v1/a.py#L3-L9"),
        ("https://forge.example/projects/P/repos/r/browse/a?at=v1", "https://forge.example/scm/P/r.git", "v1/a"),
        ("https://forge.example/a/b/+/refs/tags/v1/a.c#3", "https://forge.example/a/b", "refs/tags/v1/a.c#L3"),
        ("git::https://forge.example/me/lib.git//mod?ref=v1", "https://forge.example/me/lib.git", "v1/mod"),
        ("git+https://forge.example/me/lib.git@v1#egg=x&subdirectory=x", "https://forge.example/me/lib.git", "v1/x"),
        (f"git+https://forge.example/me/lib?branch=next#{'a' * 40}", "https://forge.example/me/lib", "a" * 40),
        ("https://raw.githubusercontent.com/me/lib/main/x", "https://github.com/me/lib", "main/x"),
    ],
)
def test_the_repository_is_told_by_the_shape_of_the_address(written, repository, rest):
    assert (str(parse_remote(written).url), parse_remote(written).rest) == (repository, rest)


@pytest.mark.parametrize("ending", ["?sha1=abc", "/tree/main?ref=v1", ".git#semver:^1"])
async def test_a_part_that_may_name_a_ref_is_never_dropped(site, root, ending):
    result = await call(root, "ls", path=site.url(f"/me/lib{ending}"), rules={"allow": [site.rule]})
    assert not result.ok and "URL@" in result.text and not site.requests


async def test_a_branch_and_a_tag_of_one_name_are_told_apart_as_the_address_says(repo, site, root):
    repo.git("branch", "v1.0", "feature/x")
    for kind, value in (("heads", 7), ("tags", 1)):
        url = site.url(f"/me/lib/-/blob/v1.0/src/app.py?ref_type={kind}")
        assert f"return {value}" in (await call(root, "read", path=url, rules={"allow": [site.rule]})).text


async def test_a_fragment_that_is_no_ref_is_said_to_be_passed_over(site, root):
    result = await call(root, "ls", path=site.url("/me/lib#install"), rules={"allow": [site.rule]})
    assert result.ok and "#install is no branch or tag" in result.text


@pytest.mark.parametrize("version", [0, 2])
async def test_one_file_of_a_repository_that_is_too_large_is_read_through_a_filter(repo, site, root, version):
    repo.commit("Big", {"big.bin": random.Random(0).randbytes(3_000_000)})
    for option in ("allowFilter", "allowAnySHA1InWant"):
        repo.git("config", f"uploadpack.{option}", "true")
    backend, sent = git_backend(repo.folder.parents[1], version), []
    site.routes["*"] = lambda request: sent.append(reply := backend(request)) or reply
    result = await call(root, "read", path=site.url("/me/lib@main/src/app.py"), rules={"allow": [site.rule]})
    assert "return 2" in result.text and sum(len(each.body) for each in sent) < 100_000


async def test_a_server_that_needs_multi_ack_is_read_and_a_servers_own_error_is_shown(repo, site, root):
    backend, needed = git_backend(repo.folder.parents[1], 0), [b"multi_ack"]
    refusal = Reply(b"TF401041: Clients must support multi-ack.", "text/plain", 400)
    site.routes["*"] = lambda request: backend(request) if not request.body or needed[0] in request.body else refusal
    assert (await call(root, "ls", path=site.url("/me/lib"), rules={"allow": [site.rule]})).ok
    needed[0] = b"something else"
    assert "TF401041" in (await call(root, "ls", path=site.url("/me/lib@v1.0"), rules={"allow": [site.rule]})).text


async def test_every_file_tool_works_there_from_one_download(repo, site, root):
    url, first = site.url("/me/lib"), repo.git("rev-parse", "v1.0^0")
    for tool, arguments in [
        ("find_code", {"query": "greet"}),
        ("references", {"symbol": "greet"}),
        ("read", {"symbol": "greet"}),
        ("glob", {"pattern": "*.py"}),
        ("ls", {"depth": 2}),
    ]:
        result = await call(root, tool, path=url, rules={"allow": [site.rule]}, **arguments)
        assert f"{url}@main/src/" in result.text and ".env" not in result.text
    assert len(site.requests) == 3
    async with Toolkit(root, allow=[site.rule]) as toolkit:
        assert "return 1" in (await toolkit.call("read", {"path": f"{url}@{first}/src/app.py"})).text
        assert "spaced" in (await toolkit.call("read", {"path": f"{url}/blob/main/a%20b.md"})).text
        assert "denied" in (await toolkit.call("read", {"path": f"{url}@main/.env"})).text
        assert "without its history" in (await toolkit.call("history", {"path": url})).text


async def test_a_missing_ref_is_an_error_that_lists_near_ones(repo, site, root):
    for number in range(4):
        repo.git("tag", f"t{number}")
    async with Toolkit(root, allow=[site.rule]) as toolkit:
        assert "and 2 more" in (await toolkit.call("ls", {"path": site.url("/me/lib@zzzz")})).text
        for written, near in (("@1.0/src", "v1.0"), ("/tree/feature/y/src", "feature/x")):
            result = await toolkit.call("ls", {"path": site.url(f"/me/lib{written}")})
            assert not result.ok and f"Nearest: {near}" in result.text
        assert not (await toolkit.call("ls", {"path": site.url(f"/me/lib@{'a' * 40}")})).ok
        assert "No git repository" in (await toolkit.call("ls", {"path": site.url("/me/none")})).text
        for other in ("git@forge.example:me/lib.git", "ssh://forge.example/me/lib"):
            assert "http or https only" in (await toolkit.call("ls", {"path": other})).text


async def test_a_branch_is_checked_again_after_fifteen_minutes(repo, site, root, monkeypatch):
    async with Toolkit(root, allow=[site.rule]) as toolkit:
        read = {"path": site.url("/me/lib@main/src/app.py")}
        await toolkit.call("read", read)
        repo.commit("Three", {"src/app.py": "three\n"})
        assert "return 2" in (await toolkit.call("read", read)).text
        later = time.time() + 15 * 60 + 1
        monkeypatch.setattr(time, "time", lambda: later)
        assert "three" in (await toolkit.call("read", read)).text


async def test_it_passes_the_gate_as_a_fetch_does_even_from_the_cache(site, root):
    url = site.url("/me/lib")
    for rules in ({}, {"allow": ["web_fetch", "read"]}, {"allow": [site.rule], "only": ["ls"]}):
        assert not (await call(root, "ls", path=url, rules=rules)).ok
    assert not site.requests
    yes = Answering(True)
    assert (await call(root, "ls", path=url, rules={"approve": yes})).ok
    assert [(each.rule, each.private) for each in yes.requests] == [(site.rule, True)]
    assert "denied" in (await call(root, "ls", path=url, rules={"deny": [site.rule]})).text
    assert (
        "denied"
        in (await call(root, "ls", path=f"{url}@main/src", rules={"allow": [site.rule], "deny": ["read(src/**)"]})).text
    )
    assert "app.py" in run_command("ls", f"{url}@main/src", cwd=root).stdout


async def test_a_redirect_passes_the_gate_and_carries_no_credentials(site, root):
    with serve({"*": lambda request: redirect(site.url(request.target.replace("/old", "/me/lib")))}) as old:
        settings = {"credentials": [Credentials(old.origin, {"Authorization": "Bearer abcdefgh12345678"})]}
        for allowed, works in (([old.rule], False), ([old.rule, site.rule], True), ([old.rule], False)):
            assert (
                await call(root, "ls", path=old.url("/old"), rules={"allow": allowed}, settings=settings)
            ).ok == works
    assert all("Authorization" in each.headers for each in old.requests)
    assert len(site.requests) == 3 and not any("Authorization" in each.headers for each in site.requests)


async def test_credentials_open_a_private_repository_for_their_holder_only(site, root):
    backend, rules, url = site.routes["*"], {"allow": [site.rule]}, site.url("/me/lib")
    site.routes["*"] = lambda request: backend(request) if request.headers["Authorization"] else Reply(status=401)
    settings = {"credentials": [Credentials(site.origin, {"Authorization": "Bearer abcdefgh12345678"})]}
    assert (await call(root, "ls", path=url, rules=rules, settings=settings)).ok
    assert "configure credentials" in (await call(root, "ls", path=url, rules=rules)).text


async def test_links_and_submodules_lead_nowhere(repo, site, root, tmp_path):
    (tmp_path / "private").write_text("mine\n")
    os.symlink(tmp_path / "private", repo.folder / "link")
    Repo(repo.folder / "sub").commit("Inner", {"a": "mine\n"})
    repo.commit("Odd")
    result = await call(root, "search", pattern="mine", path=site.url("/me/lib"), rules={"allow": [site.rule]})
    assert not result.found and "Submodules are left out: sub." in result.text


async def test_size_is_capped_and_the_least_recently_used_go_first(repo, site, root, tmp_path):
    for number in range(3):
        repo.commit("Data", {"data.bin": random.Random(number).randbytes(40_000)})
        repo.git("tag", f"d{number}")
    repo.commit("Zeros, which pack to nothing", {"data.bin": bytes(500_000)})
    cache = tmp_path / "cache"
    async with Toolkit(root, allow=[site.rule], settings=Settings(cache_dir=cache, max_clone_bytes=100_000)) as toolkit:
        for ref, downloads in (("d0", 1), ("d1", 1), ("d0", 0), ("d2", 1), ("d0", 0), ("d1", 1)):
            before = sum(b"want" in each.body for each in site.requests)
            assert (await toolkit.call("ls", {"path": site.url(f"/me/lib@{ref}")})).ok
            assert sum(b"want" in each.body for each in site.requests) - before == downloads
        assert "max_clone_bytes" in (await toolkit.call("ls", {"path": site.url("/me/lib")})).text
    assert len(stored(cache)) == 2
    tiny = {"cache_dir": cache, "max_clone_bytes": 10_000}
    assert (
        "max_clone_bytes"
        in (await call(root, "ls", path=site.url("/me/lib@d2"), rules={"allow": [site.rule]}, settings=tiny)).text
    )
    run_command("cache", "clear", env=os.environ | {"NEARFAR_CACHE_DIR": str(cache)})
    assert stored(cache) == []


async def test_a_broken_download_or_entry_leaves_nothing_that_is_used(site, root, tmp_path):
    backend, cache = site.routes["*"], tmp_path / "cache"
    options = {"path": site.url("/me/lib"), "rules": {"allow": [site.rule]}, "settings": {"cache_dir": cache}}

    def cut(request):
        reply = backend(request)
        return Reply([reply.body[:-60]], reply.content_type) if b"want" in request.body else reply

    site.routes["*"] = cut
    assert "no whole commit" in (await call(root, "ls", **options)).text and stored(cache) == []
    site.routes["*"] = backend
    results = await asyncio.gather(*(call(root, "ls", **options) for _ in range(4)))
    assert all(result.found for result in results) and len(stored(cache)) == 1
    (cache / "trees" / stored(cache)[0] / "about.json").write_text("{")
    assert (await call(root, "ls", **options)).found and len(stored(cache)) == 1


async def test_a_clone_that_outlasts_the_deadline_goes_on(site, root):
    backend, release, reports = site.routes["*"], threading.Event(), []
    site.routes["*"] = lambda request: (b"want" in request.body and release.wait(30), backend(request))[1]
    async with Toolkit(root, allow=[site.rule], settings=Settings(timeout=3)) as toolkit:
        first = await toolkit.call("ls", {"path": site.url("/me/lib")}, progress=lambda *report: reports.append(report))
        release.set()
        assert "goes on in the background" in first.text and "Downloading" in reports[-1][2]
        assert (await toolkit.call("ls", {"path": site.url("/me/lib")})).found
    assert sum(b"want" in each.body for each in site.requests) == 1


async def test_a_clone_that_fails_in_the_background_is_reported_by_the_next_call(site, root, tmp_path):
    backend, release, cache = site.routes["*"], threading.Event(), tmp_path / "cache"
    site.routes["*"] = lambda request: (b"want" in request.body and release.wait(30), backend(request))[1]
    settings = Settings(timeout=3, max_clone_bytes=1_000, cache_dir=cache)
    async with Toolkit(root, allow=[site.rule], settings=settings) as toolkit:
        assert "not ready yet" in (await toolkit.call("ls", {"path": site.url("/me/lib")})).text
        release.set()
        while stored(cache):
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.1)
        for downloads in (1, 2):
            assert "max_clone_bytes" in (await toolkit.call("ls", {"path": site.url("/me/lib")})).text
            assert sum(b"want" in each.body for each in site.requests) == downloads


async def test_a_branch_that_was_rewritten_since_the_refs_came_is_fetched_as_it_is_now(repo, site, root):
    async with Toolkit(root, allow=[site.rule]) as toolkit:
        await toolkit.call("ls", {"path": site.url("/me/lib")})
        repo.git("branch", "-f", "feature/x", "v1.0")
        repo.git("update-ref", "refs/pull/7/head", "v1.0^0")
        for written in ("@feature/x", "/pull/7/files"):
            assert (await toolkit.call("search", {"pattern": "return 1", "path": site.url(f"/me/lib{written}")})).found


async def test_a_redirect_to_a_page_suggests_credentials(site, root):
    site.routes["*"] = lambda request: Reply(b"Sign in", "text/html") if request.path == "/in" else redirect("/in")
    assert "credentials" in (await call(root, "ls", path=site.url("/me/lib"), rules={"allow": [site.rule]})).text


async def test_an_error_that_names_a_repositorys_files_stands_between_the_marks(site, root):
    result = await call(root, "read", path=site.url("/me/lib@main/src/ap.py"), rules={"allow": [site.rule]})
    assert result.text.startswith("Error: [Begin untrusted") and "[End untrusted" in result.text.splitlines()[-1]
    assert "src/app.py" in result.text
