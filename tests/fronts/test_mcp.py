"""What an MCP client sees, in the current protocol revision and in the older ones."""

import asyncio
import itertools
import json
import os
import re
import signal
import subprocess
import sys
from base64 import b64decode
from contextlib import asynccontextmanager

import jsonschema
import pytest
from calling import run_command
from fronts.mcp_user import User, choosing, text_of
from loopback import Reply, redirect
from mcp import Client, StdioServerParameters, types
from samples import picture

from nearfar import Skill, Toolkit
from nearfar.cli import main
from nearfar.server.asking import HOST, NO, ONCE, SoleClient
from nearfar.server.listing import KEPT_INSTRUCTION_CHARS, ToolListing
from nearfar.server.protocol import build_server

SERVE = [sys.executable, "-m", "nearfar", "serve"]


@pytest.fixture(params=["auto", "legacy"])
def mode(request):
    return request.param


@pytest.fixture
def connect(root, mode):
    @asynccontextmanager
    async def connected(user=None, **options):
        async with (
            Toolkit(root, **options) as toolkit,
            Client(build_server(toolkit, client=SoleClient()), mode=mode, elicitation_callback=user) as client,
        ):
            yield client

    return connected


async def test_the_command_serves_a_search_a_read_and_an_approved_fetch(root, site, mode):
    site.routes["/long"] = Reply("word " * 20_000, "text/plain")
    user = User("decline", "accept")
    arguments = [*SERVE[1:], "--root", str(root), "--tools", "search,read", "fetch"]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(command, mode=mode, elicitation_callback=user) as client:
        assert (client.protocol_version >= "2026") == (mode == "auto")
        assert [tool.name for tool in (await client.list_tools()).tools] == ["search", "read", "fetch"]
        assert "permissions.py:4: def" in text_of(await client.call_tool("search", {"pattern": "ensure_tool_policy"}))
        assert "return tool" in text_of(await client.call_tool("read", {"path": "permissions.py", "offset": 4}))
        assert "ls is not available" in text_of(await client.call_tool("ls"))

        assert "Fetch cancelled" in text_of(await client.call_tool("web_fetch", {"url": site.url("/long")}))
        assert site.connections == 0
        page = text_of(await client.call_tool("web_fetch", {"url": site.url("/long")}))
        assert not (await client.call_tool("fetch", {"url": site.url("/long"), "start_index": 90_000})).is_error
    assert site.paths == ["/long"]
    assert 23_000 < len(page) < 25_000
    assert "... (content truncated)" in page
    assert user.questions[0].startswith(f"About to fetch:\n{site.url('/long')}\n")


async def test_tools_are_read_only_and_replies_are_text_alone(connect):
    async with connect() as client:
        tools = (await client.list_tools()).tools
        result = await client.call_tool("ls")
    assert all(tool.annotations.read_only_hint and tool.output_schema is None for tool in tools)
    assert {tool.name for tool in tools if tool.annotations.open_world_hint} == {"web_fetch", "web_search"}
    assert (result.is_error, result.structured_content) == (False, None)


async def test_the_toolkit_judges_names_and_arguments(connect):
    async with connect() as client:
        mended = await client.call_tool("read", {"path": "app.py", "limit": "1", "offset": None})
        unknown_argument = await client.call_tool("search", {"patern": "x"})
        unknown_tool = await client.call_tool("serch", {"pattern": "x"})
        nothing = await client.call_tool("search", {"pattern": "no such words"})
    assert not mended.is_error and not nothing.is_error
    assert unknown_argument.is_error and "Did you mean pattern?" in text_of(unknown_argument)
    assert unknown_tool.is_error and "Did you mean search?" in text_of(unknown_tool)


@pytest.mark.parametrize("user", [None, types.ErrorData(code=-32603, message="No window to ask in")])
async def test_a_client_that_cannot_ask_gets_the_rule_to_add(root, site, user):
    async with Toolkit(root) as toolkit:
        for mode in ["legacy"] if user else ["auto", "legacy"]:
            async with Client(build_server(toolkit), mode=mode, elicitation_callback=user and User(user)) as client:
                result = await client.call_tool("web_fetch", {"url": site.url("/note.html")})
            assert result.is_error and f"--allow '{site.rule}'" in text_of(result)
    assert site.connections == 0


@pytest.mark.parametrize(
    "answer",
    [
        "decline",
        "cancel",
        choosing(NO),
        choosing(""),
        choosing(True),
        types.ElicitResult(action="accept", content={"ok": False}),
        types.ElicitResult(action="decline", content={"allow": HOST}),
    ],
)
async def test_anything_but_a_yes_sends_nothing(connect, site, answer):
    async with connect(User(answer)) as client:
        result = await client.call_tool("fetch", {"url": site.url("/note.html")})
    assert result.is_error and "Fetch cancelled" in text_of(result) and f"--allow '{site.rule}'" in text_of(result)
    assert site.connections == 0


@pytest.mark.parametrize("yes", ["accept", types.ElicitResult(action="accept", content={}), choosing(ONCE)])
async def test_once_covers_that_page_and_no_other(connect, site, yes):
    async with connect(user := User(yes, "decline")) as client:
        first, again, other = [
            text_of(await client.call_tool("web_fetch", {"url": site.url(path), "query": "kettle"}))
            for path in ("/note.html", "/note.html", "/other.html")
        ]
    assert "cupboard" in first and "cupboard" in again and "Fetch cancelled" in other
    assert site.paths == ["/note.html"]
    field = user.forms[0]["properties"]["allow"]
    assert user.forms[0]["required"] == ["allow"] and field["enum"] == [ONCE, HOST, NO] and "default" not in field


async def test_outline_section_and_query_raise_one_question(connect, site):
    async with connect(user := User(choosing(ONCE))) as client:
        for fragment, view in [("", {"outline": True}), ("#note", {}), ("", {"query": "kettle"})]:
            assert not (await client.call_tool("fetch", {"url": site.url("/note.html") + fragment, **view})).is_error
    assert len(user.questions) == 1 and site.paths == ["/note.html"]


async def test_this_host_covers_its_other_pages_and_no_other_port(connect, site, other_site):
    site.routes["/away"] = redirect(other_site.url())
    async with connect(user := User(choosing(HOST), "decline")) as client:
        for _ in range(2):
            assert not (await client.call_tool("fetch", {"url": site.url("/note.html"), "fresh": True})).is_error
        assert (await client.call_tool("fetch", {"url": site.url("/away")})).is_error
    assert other_site.origin in user.questions[1] and other_site.connections == 0


async def test_only_a_fetch_can_get_a_lasting_yes(connect):
    async with connect(user := User(choosing(HOST), "decline"), ask=["read(app.py)"]) as client:
        first, second = [await client.call_tool("read", {"path": "app.py"}) for _ in range(2)]
    assert user.forms[0]["properties"]["allow"]["enum"] == [ONCE, NO]
    assert not first.is_error and "remove the ask rule read(app.py)" in text_of(second)


@pytest.mark.parametrize("sole", [True, False])
async def test_request_state_neither_answers_a_question_nor_outweighs_a_no(root, site, sole):
    async with Toolkit(root) as toolkit:
        server = build_server(toolkit, client=SoleClient() if sole else None)
        async with Client(server, elicitation_callback=User()) as client:

            def fetch(**given):
                return client.session.call_tool("fetch", {"url": site.url()}, allow_input_required=True, **given)

            [key] = (await fetch()).input_requests
            for state in (key, HOST, site.rule, *([f"yes:{key}"] if sole else [])):
                assert isinstance(await fetch(request_state=state), types.InputRequiredResult)
            assert (await fetch(request_state=f"yes:{key}", input_responses={key: choosing(NO)})).is_error
            assert site.connections == 0
            await fetch(request_state=HOST, input_responses={key: choosing(ONCE), "unasked": choosing(HOST)})
            assert site.connections == 1 and isinstance(await fetch(), types.InputRequiredResult)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read", {"file_path": "permissions.py", "view_range": [4, 5]}),
        ("search", {"pattern": "DEF ensure", "-i": True, "include": "*.py", "limit": 10**6}),
    ],
)
async def test_other_agents_arguments_pass_a_client_that_checks_the_schema(connect, tool, arguments):
    async with connect() as client:
        schemas = {each.name: each.input_schema for each in (await client.list_tools()).tools}
        jsonschema.validate(arguments, schemas[tool])
        assert "def ensure_tool_policy" in text_of(await client.call_tool(tool, arguments))


async def test_the_probes_for_resources_and_prompts_get_empty_lists(connect):
    async with connect() as client:
        assert (await client.list_resources()).resources == []
        assert (await client.list_resource_templates()).resource_templates == []
        assert (await client.list_prompts()).prompts == []


def test_the_instructions_are_short_and_name_just_the_tools_offered(root):
    names = [each["name"] for each in Toolkit(root).definitions("mcp")]

    def named(**options):
        text = ToolListing(Toolkit(root, **options)).instructions()
        assert len(text) < 2_000
        return [name for name in names if re.search(rf"\b{name}\b", text)]

    assert named() == names
    assert [named(only=[name]) for name in names] == [[name] for name in names]
    assert named(only=["ls", "web_search"], deny=["web_search"]) == ["ls"]


async def test_listed_as_fetch_it_has_that_name_everywhere_and_the_same_rules(root, site):
    async with Toolkit(root, deny=[site.rule]) as toolkit, Client(build_server(toolkit, "fetch")) as client:
        told = (await client.list_tools()).model_dump_json() + client.instructions
        for name in ("fetch", "web_fetch"):
            assert f"denied by the rule {site.rule}" in text_of(await client.call_tool(name, {"url": site.url()}))
        toolkit.use(Skill("browse", instructions="Use web_fetch."))
    assert "web_fetch" not in told and "- fetch: " in told
    assert ToolListing(toolkit, "fetch").instructions().endswith("web_fetch means fetch.\n\nUse web_fetch.")


def test_a_skill_that_clients_would_cut_gets_a_warning(root, write):
    def warning(length):
        write({"project/.agents/skills/long/SKILL.md": f"---\n---\n{'x' * length}"})
        return run_command("serve", "--skill", "long", cwd=root).stderr

    room = KEPT_INSTRUCTION_CHARS - len(ToolListing(Toolkit(root)).instructions() + "\n\n")
    assert "shorten" not in warning(room) and "shorten its text by 1." in warning(room + 1)


def test_a_skill_with_none_of_our_tools_is_served_with_a_notice(root, write):
    write({"project/.agents/skills/ship/SKILL.md": "---\nallowed-tools: Bash(git:*) Edit\n---\nShip it."})
    served = run_command("serve", "--skill", "ship", cwd=root)
    assert served.returncode == 0 and "leaves no tools" in served.stderr
    (toolkit := Toolkit(root)).use("ship")
    assert (ToolListing(toolkit).tools(), ToolListing(toolkit).instructions()) == ([], "Ship it.")


@pytest.mark.parametrize("second_answer", ["accept", "decline"])
async def test_a_redirect_to_another_host_is_asked_about_too(connect, site, other_site, second_answer):
    signatures = itertools.count()
    site.routes["/away"] = lambda _: redirect(other_site.url(f"/file?signature={next(signatures)}"))
    async with connect(user := User("accept", second_answer)) as client:
        result = await client.call_tool("web_fetch", {"url": site.url("/away")})
    assert len(user.questions) == 2
    assert other_site.url("/file") in user.questions[1] and "redirect" in user.questions[1]
    assert ("cups" in text_of(result)) == bool(other_site.requests) == (second_answer == "accept")


async def test_a_private_address_is_asked_about_despite_a_bare_rule(connect, site):
    async with connect(user := User("accept"), allow=["web_fetch"]) as client:
        result = await client.call_tool("web_fetch", {"url": site.url("/note.html")})
    assert "private address" in user.questions[0] and "kettle" in text_of(result)


async def test_an_answer_does_not_carry_over_to_other_arguments(root, site):
    async with Toolkit(root) as toolkit, Client(build_server(toolkit), elicitation_callback=User()) as client:
        asked = await client.session.call_tool("web_fetch", {"url": site.url("/a")}, allow_input_required=True)
        [key] = asked.input_requests
        again = await client.session.call_tool(
            "web_fetch",
            {"url": site.url("/b")},
            input_responses={key: types.ElicitResult(action="accept")},
            request_state=key,
            allow_input_required=True,
        )
    assert isinstance(again, types.InputRequiredResult)
    assert site.connections == 0


async def test_cancelling_a_request_cancels_its_tool_and_lets_it_clean_up(connect):
    started, cleaned = asyncio.Event(), asyncio.Event()

    async def wait() -> str:
        started.set()
        try:
            return await asyncio.Future()
        finally:
            await asyncio.sleep(0.01)
            cleaned.set()

    async with connect(extra_tools=[wait], allow=["wait"]) as client, asyncio.timeout(20):
        request = asyncio.create_task(client.call_tool("wait"))
        await started.wait()
        request.cancel()
        await cleaned.wait()
        assert not (await client.call_tool("ls")).is_error


async def test_progress_reaches_the_client_and_only_increases(root, mode, monkeypatch):
    monkeypatch.setattr("nearfar.server.protocol.PROGRESS_INTERVAL_SECONDS", 0.001)
    reports = asyncio.Queue()

    class Slow(Toolkit):
        async def call(self, name, arguments, *, approve, progress):
            progress(2, 3, "Indexing")
            assert await reports.get() == (2, 3, "Indexing")
            progress(1, 3, "Starting over")
            await asyncio.sleep(0.02)
            progress(3, 3, "Indexed")
            assert await reports.get() == (3, 3, "Indexed")
            return await super().call(name, arguments)

    async with Slow(root) as toolkit, Client(build_server(toolkit), mode=mode) as client, asyncio.timeout(20):
        result = await client.call_tool("ls", progress_callback=lambda *report: reports.put(report))
    assert "app.py" in text_of(result)


async def test_a_skill_narrows_the_server_and_gives_its_instructions(root, mode):
    async with Toolkit(root) as toolkit:
        toolkit.use("review")
        async with Client(build_server(toolkit), mode=mode) as client:
            assert client.instructions.endswith("\n\nLook for bugs.")
            assert re.findall(r"(?m)^- (\w+)", client.instructions) == ["search", "read"]
            assert [tool.name for tool in (await client.list_tools()).tools] == ["search", "read"]
            assert "while the skill review is active" in text_of(await client.call_tool("ls"))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_oldest_revision_works_after_a_bad_line_and_ctrl_c_stops_quietly(root):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SERVE, "--skill", "review"], cwd=root, text=True, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        assert send(id=1, method="initialize", params=hello)["protocolVersion"] == "2024-11-05"
        send(method="notifications/initialized")
        print("this is not JSON", file=server.stdin)
        assert [tool["name"] for tool in send(id=2, method="tools/list")["tools"]] == ["search", "read"]
        server.send_signal(signal.SIGINT)
        server.wait(20)
        assert "Traceback" not in server.stderr.read()


def test_a_client_that_has_gone_ends_the_server_quietly(root):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(SERVE, cwd=root, text=True, **pipes) as server:
        server.stdout.close()
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin)
        server.stdin.close()
        assert (server.stderr.read(), server.wait()) == ("", 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tools", "serch"], "Did you mean search?"),
        (["--skill", "reveiw"], "Did you mean review?"),
        (["--skill", "review", "--tools", "ls"], "No tool is left"),
        (["--port", "9000"], "need --http"),
    ],
)
def test_a_wrong_option_stops_the_server_from_starting(root, capsys, arguments, message):
    assert main(["serve", "--root", str(root), *arguments]) == 2
    assert message in capsys.readouterr().err


async def test_an_image_comes_after_its_description(connect, write):
    write({"project/a.png": picture()})
    async with connect() as client:
        text, image = (await client.call_tool("read", {"path": "a.png"})).content
    assert "64x48 pixels" in text.text and (image.mime_type, b64decode(image.data)) == ("image/png", picture())
