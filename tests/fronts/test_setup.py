"""`nearfar setup`: what it prints is read as each client would read it, and starts the server that was asked for."""

import json
import os
import shlex
import sys
import tomllib

import pytest
from fronts.mcp_user import text_of
from mcp import Client, StdioServerParameters

from nearfar.cli import main
from nearfar.cli.setup import CLIENTS

AWKWARD = "it's a café; (new) & 😀" + ("" if sys.platform == "win32" else ' "q" \\n `x`')


def launch_in(client, text):
    if client == "codex":
        return tomllib.loads(text)["mcp_servers"]["nearfar"]
    if text.startswith("claude mcp add-json nearfar "):
        [entry] = shlex.split(text)[4:]
        return json.loads(entry)
    return json.loads(text)["servers" if client == "vscode" else "mcpServers"]["nearfar"]


@pytest.fixture
def setup(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(["setup", *arguments]), *capsys.readouterr())


@pytest.mark.parametrize("client", CLIENTS)
def test_every_client_gets_absolute_paths_and_the_rules_and_nothing_is_written(setup, write, client):
    folder = write({f"{AWKWARD}/a.py": ""})
    home = os.path.dirname(os.environ["NEARFAR_CONFIG"])
    before = [list(os.walk(each)) for each in (folder, home)]
    rules = ["--allow", "web_fetch(*.python.org)", "--ask", "web_search", "--deny", "read(my docs/**)"]
    status, out, err = setup(client.upper(), "--root", AWKWARD, *rules)
    launch = launch_in(client, out)
    assert status == 0 and err and os.path.isabs(launch["command"]) and os.path.isfile(launch["command"])
    assert launch["args"][:3] == ["serve", "--root", str(folder / AWKWARD)] and launch["args"][-6:] == rules
    assert launch["env"]["NEARFAR_CONFIG"] == os.environ["NEARFAR_CONFIG"]
    assert launch.get("required", False) == (client == "codex") and ("type" in launch) == (client == "vscode")
    assert launch.get("alwaysLoad", False) == (client == "claude")
    assert [list(os.walk(each)) for each in (folder, home)] == before


def test_the_lines_for_subagents_name_only_the_tools_that_are_offered(setup):
    _, out, err = setup("claude", "--tools", "search,fetch,history", "--deny", "history")
    advice = err.partition("CLAUDE.md:")[2]
    assert "`search`" in advice and "`fetch`" in advice and "`read`" not in advice and "`history`" not in advice
    assert "`search`" not in out


@pytest.mark.parametrize(("client", "has_script"), [("gemini", True), ("codex", False)])
async def test_the_server_starts_from_anywhere_with_the_users_profile(setup, write, monkeypatch, client, has_script):
    folder = write({"project/a.py": "needle", "project/b.py": "needle", "elsewhere/nearfar.py": "raise SystemExit"})
    (folder / "mine.toml").write_text("[profiles.work]\ndeny = ['read(b.py)']")
    monkeypatch.setenv("NEARFAR_CONFIG", "mine.toml")
    monkeypatch.setenv("NEARFAR_PROFILE", "work")
    with monkeypatch.context() as patch:
        if not has_script:
            patch.setattr("sysconfig.get_path", lambda _: str(folder))
        launch = launch_in(client, setup(client, "--root", "project")[1])
    assert launch.pop("trust", False) == (client == "gemini")
    async with Client(StdioServerParameters(**launch, cwd=folder / "elsewhere")) as server:
        tools = (await server.list_tools()).tools
        names = [tool.name for tool in tools]
        assert all(tool.meta == {"anthropic/alwaysLoad": True} for tool in tools)
        assert text_of(await server.call_tool("search", {"pattern": "needle"})) == "a.py:1: needle"
    assert ("fetch" in names, "web_fetch" in names) == (client == "gemini", client != "gemini")


def test_chosen_tools_and_a_skill_are_passed_on(setup, root):
    _, out, _ = setup("gemini", "--root", str(root), "--tools", "read", "web_fetch", "--skill", "review")
    assert launch_in("gemini", out)["args"][3:] == ["--tools", "read,fetch", "--skill", "review"]


def test_what_a_client_would_lose_or_misread_is_named_and_no_key_is_printed(setup, write, monkeypatch):
    write({"$HOME/a.py": ""})
    monkeypatch.setenv("BRAVE_API_KEY", "a-key-0123456789")
    _, out, err = setup("gemini", "--root", "$HOME")
    assert "not pass on BRAVE_API_KEY" in err and "as a variable" in err and "0123456789" not in out + err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["codx"], "Did you mean codex?"),
        (["codex", "--root", "missing"], "is not a folder"),
        (["codex", "--allow", "web_fecth"], "Did you mean web_fetch?"),
        (["codex", "--skill", "none"], "There is no skill"),
        (["claude", "--deny", "read(\x1b[2J)"], "control character"),
    ],
)
def test_a_mistake_shows_at_once_and_prints_no_configuration(setup, arguments, message):
    status, out, err = setup(*arguments)
    assert (status, out) == (2, "") and message in err
