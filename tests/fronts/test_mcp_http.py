"""`nearfar serve --http`: who is let in, and that nothing is shared between clients or needed by a replica."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
from fronts.mcp_user import User, choosing, text_of
from loopback import Reply, redirect
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

from nearfar.cli import main
from nearfar.server.asking import HOST, NO, ONCE

TOKEN = "a-long-random-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
BEARERS = {}
"""For each server that was started: its token, which it has made itself unless it was given one."""


@contextmanager
def serving(folder, *arguments, **variables):
    (folder / "config.toml").touch()
    (folder / "note.txt").write_text(f"The token is {TOKEN}.")
    inherited = {name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")}
    own = {"NEARFAR_CONFIG": str(folder / "config.toml"), "NEARFAR_CACHE_DIR": str(folder / ".cache")}
    command = [sys.executable, "-m", "nearfar", "serve", "--http", "--port", "0", *arguments]
    with subprocess.Popen(
        command, cwd=folder, env=inherited | own | variables, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stderr.readline().split()[-1]
            token = variables.get("NEARFAR_SERVER_TOKEN") or server.stderr.readline().split()[-1]
            BEARERS[address] = {"Authorization": f"Bearer {token}"}
            yield address
        finally:
            server.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("open")) as address:
        yield address


@pytest.fixture(scope="module")
def guarded_url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    with serving(folder, "--allowed-host", "MCP.example.com", NEARFAR_SERVER_TOKEN=TOKEN) as address:
        yield address


@asynccontextmanager
async def connect_with_token(address, **options):
    async with (
        httpx2.AsyncClient(headers=BEARERS[address]) as http,
        Client(streamable_http_client(address, http_client=http), **options) as client,
    ):
        yield client


def list_tools(address, headers):
    accept = {"Accept": "application/json, text/event-stream"}
    return httpx2.post(address, json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, headers=accept | headers)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_old_and_new_clients_are_served_on_loopback(url, mode):
    assert url.startswith("http://127.0.0.1:")
    async with connect_with_token(url, mode=mode) as client:
        assert "note.txt" in text_of(await client.call_tool("ls"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "LOCALHOST:1234", "Origin": "http://[::1]:6274"}, 200),
        ({"Host": "example.com"}, 421),
        ({"Host": "localhost.example.com"}, 421),
        ({"Host": "localhost:1@example.com"}, 421),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://127.0.0.1.example.com"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_must_name_this_server(url, headers, status):
    response = list_tools(url, BEARERS[url] | headers)
    assert response.status_code == status
    assert "mcp-session-id" not in response.headers


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
        ({"Authorization": f"Basic {TOKEN}"}, 401),
        ({"Authorization": f"bearer {TOKEN}"}, 200),
        (BEARER | {"Host": "mcp.example.com", "Origin": "https://mcp.example.com"}, 200),
        (BEARER | {"Host": "example.com"}, 421),
    ],
)
def test_a_configured_token_is_required(guarded_url, headers, status):
    assert list_tools(guarded_url, headers).status_code == status


def test_without_a_configured_token_each_start_makes_its_own(url, tmp_path):
    with serving(tmp_path) as other:
        assert [list_tools(other, headers).status_code for headers in ({}, BEARERS[url], BEARERS[other])] == [
            401,
            401,
            200,
        ]


async def test_a_web_search_with_no_backend_is_asked_about_once_for_the_server(tmp_path, site):
    site.routes["/duck"] = "<p>No results.</p>"
    with serving(tmp_path, NEARFAR_DUCKDUCKGO_URL=site.url("/duck")) as address:
        for user, sent in ((User("decline"), 0), (User(choosing("yes")), 1), (User(), 2)):
            async with connect_with_token(address, elicitation_callback=user) as client:
                await client.call_tool("web_search", {"query": "kettle"})
            assert len(site.requests) == sent


async def test_the_token_is_redacted_from_replies(guarded_url):
    async with connect_with_token(guarded_url) as client:
        assert "The token is [REDACTED]." in text_of(await client.call_tool("read", {"path": "note.txt"}))


@pytest.mark.parametrize(
    "arguments", [["--host", "0.0.0.0"], ["--host", "::"], ["--host", ""], ["--allowed-host", "mcp.example.com"]]
)
def test_serving_beyond_loopback_needs_a_token(root, capsys, monkeypatch, arguments):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It tried to listen."))
    assert main(["serve", "--root", str(root), "--http", *arguments]) == 2
    assert "NEARFAR_SERVER_TOKEN" in capsys.readouterr().err


def test_a_port_that_cannot_be_used_is_named(root, site, capsys):
    for port in (site.port, 70_000):
        assert main(["serve", "--root", str(root), "--http", "--port", str(port)]) == 2
        assert f"Cannot listen on 127.0.0.1 port {port}" in capsys.readouterr().err


async def test_one_clients_yes_does_nothing_for_another_even_with_the_page_cached(url, site):
    site.routes["/cached"] = Reply("<p>The kettle.</p>", headers={"Cache-Control": "max-age=600"})

    async def fetch(user, mode="auto"):
        async with connect_with_token(url, elicitation_callback=user, mode=mode) as client:
            return text_of(await client.call_tool("web_fetch", {"url": site.url("/cached")}))

    assert "kettle" in await fetch(User("accept"))
    agreed, declined, unasked, old = await asyncio.gather(
        fetch(User("accept")), fetch(User("decline")), fetch(None), fetch(User(), "legacy")
    )
    assert "kettle" in agreed and "Fetch cancelled" in declined
    assert site.rule in unasked and site.rule in old


async def test_a_yes_covers_one_call_whatever_the_client_answers(url, site):
    async with connect_with_token(url, elicitation_callback=(user := User(choosing(HOST), "decline"))) as client:
        first, second = [
            await client.call_tool("web_fetch", {"url": site.url("/note.html"), "query": "kettle"}) for _ in range(2)
        ]
    assert user.forms[0]["properties"]["allow"]["enum"] == [ONCE, NO]
    assert "cupboard" in text_of(first) and "Fetch cancelled" in text_of(second)


async def test_each_round_of_questions_can_go_to_another_replica(url, guarded_url, site, other_site):
    site.routes["/away"] = redirect(other_site.url())
    async with (
        connect_with_token(url, elicitation_callback=User()) as one,
        connect_with_token(guarded_url, elicitation_callback=User()) as another,
    ):
        answers = {}
        for replica in (one, another, one):
            result = await replica.session.call_tool(
                "web_fetch", {"url": site.url("/away")}, allow_input_required=True, **answers
            )
            if isinstance(result, types.InputRequiredResult):
                yes = dict.fromkeys(result.input_requests, types.ElicitResult(action="accept"))
                answers = {"input_responses": yes, "request_state": result.request_state}
    assert "cups" in text_of(result)
