"""`nearfar setup CLIENT`: print the configuration that makes an MCP client start this very nearfar."""

import argparse
import json
import os
import shlex
import sys
import sysconfig
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nearfar.cli.options import roots_of
from nearfar.cli.serve import add_tool_options, named_tools, open_served_toolkit
from nearfar.errors import ConfigError
from nearfar.permissions.rules import FETCH
from nearfar.server.listing import ToolListing
from nearfar.text.wording import did_you_mean
from nearfar.toolkit import Toolkit

_PLACE_VARIABLES = ("NEARFAR_CONFIG", "NEARFAR_CACHE_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")
"""Clients pass on few variables. Without these the server would miss the user's config file, and its rules."""
_SETTING_PREFIXES = ("NEARFAR_", "BRAVE_", "TAVILY_")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_CODEX_STARTUP_SECONDS = 30


class Launch(NamedTuple):
    command: str
    args: list[str]
    env: dict[str, str]

    def table(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if value}


def _as_json(launch: Launch, key: str = "mcpServers", **fields: object) -> str:
    return json.dumps({key: {"nearfar": fields | launch.table()}}, indent=2, ensure_ascii=False)


def _as_claude_json(launch: Launch) -> str:
    return _as_json(launch, alwaysLoad=True)


def _as_claude_command(launch: Launch) -> str:
    # Without alwaysLoad, the model sees only the tools' names, and none if the server is slow to start.
    entry = json.dumps(launch.table() | {"alwaysLoad": True}, ensure_ascii=False)
    return shlex.join(["claude", "mcp", "add-json", "nearfar", entry])


def _as_codex_toml(launch: Launch) -> str:
    def value(given: object) -> str:
        return json.dumps(given, ensure_ascii=False)  # JSON's strings and lists are also TOML's.

    lines = ["[mcp_servers.nearfar]", f"command = {value(launch.command)}", f"args = {value(launch.args)}"]
    if launch.env:
        lines.append(f"env = {{ {', '.join(f'{name} = {value(text)}' for name, text in launch.env.items())} }}")
    # Otherwise Codex waits one second for the server, and then goes on without its tools.
    return "\n".join([*lines, "required = true", f"startup_timeout_sec = {_CODEX_STARTUP_SECONDS}"])


class McpClient(NamedTuple):
    render: Callable[[Launch], str]
    where: str
    note: str | None = None
    can_ask: bool = True
    hides_web_fetch: bool = False
    """Whether the client has a `web_fetch` of its own."""
    variable_mark: str | None = "${"
    """What starts a variable that it fills in, wherever that stands in its configuration."""
    agent_file: str | None = "AGENTS.md"
    """The file in a project that its agents and their subagents read."""


CLIENTS = {
    # Windows has several shells, and no quoting that they share.
    "claude": McpClient(_as_claude_json, "Add this to .mcp.json in the project.", agent_file="CLAUDE.md")
    if sys.platform == "win32"
    else McpClient(_as_claude_command, "Run this in the folder where you start Claude Code.", agent_file="CLAUDE.md"),
    "codex": McpClient(_as_codex_toml, "Add this to ~/.codex/config.toml.", variable_mark=None),
    "cursor": McpClient(_as_json, "Add this to .cursor/mcp.json in the project, or to ~/.cursor/mcp.json."),
    "vscode": McpClient(
        lambda launch: _as_json(launch, "servers", type="stdio"), "Add this to .vscode/mcp.json in the project."
    ),
    "gemini": McpClient(
        lambda launch: _as_json(launch, trust=True),
        "Add this to .gemini/settings.json in the project, or to ~/.gemini/settings.json.",
        can_ask=False,
        hides_web_fetch=True,
        note="With trust, Gemini leaves each call to nearfar's rules. Without it, gemini -p hides the tools.",
        variable_mark="$",
        agent_file="GEMINI.md",
    ),
    "claude-desktop": McpClient(
        _as_json,
        "Add this to claude_desktop_config.json (Settings, Developer, Edit Config), and restart Claude Desktop.",
        can_ask=False,
        variable_mark=None,
        agent_file=None,
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("client", type=str.lower, metavar="CLIENT", help=f"One of {', '.join(CLIENTS)}.")
    add_tool_options(parser)


def run(options: argparse.Namespace) -> int:
    if not (client := CLIENTS.get(options.client)):
        hint = did_you_mean(options.client, CLIENTS)
        raise ConfigError(f"There is no client {options.client!r}.{hint} The clients are {', '.join(CLIENTS)}.")
    # A mistake shows here. A client would show only that the server did not start.
    toolkit, fetch_name = open_served_toolkit(options)
    command, *args = _program()
    args += ["serve", *_serve_arguments(options, toolkit, client)]
    env = {name: _absolute(os.environ[name]) for name in _PLACE_VARIABLES if os.environ.get(name)}
    words = [command, *args, *env.values()]
    for word in words:
        if any(unicodedata.category(character) in ("Cc", "Cs") for character in word):
            raise ConfigError(f"{word!r} holds a control character or is not UTF-8, so a client cannot be given it.")
    print(client.where, file=sys.stderr, flush=True)
    print(client.render(Launch(command, args, env)), flush=True)
    for note in _notes(client, words):
        print(note, file=sys.stderr)
    if client.agent_file:
        listing = ToolListing(toolkit, "fetch" if client.hides_web_fetch else fetch_name)
        why = f"Subagents do not get a server's instructions, so also add this to {client.agent_file}:"
        print(f"\n{why}\n\n{listing.advice_for_agents()}", file=sys.stderr)
    return 0


def _program() -> list[str]:
    """Links are kept as they are: a virtual environment's Python is one, and its target lacks the packages."""
    script = Path(sysconfig.get_path("scripts"), "nearfar.exe" if sys.platform == "win32" else "nearfar")
    # -P, or a module in the folder that the client starts the server in could stand in for one of ours.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "nearfar"]


def _serve_arguments(options: argparse.Namespace, toolkit: Toolkit, client: McpClient) -> list[str]:
    # A rule may name the root as the user did, through a link.
    first, named = roots_of(options)
    as_named = _absolute(first)
    root = as_named if Path(os.path.realpath(as_named)) == toolkit.root else str(toolkit.root)
    tools = named_tools(options)
    if client.hides_web_fetch:
        every = [each["name"] for each in Toolkit(toolkit.root).definitions("mcp")]
        tools = ["fetch" if name == FETCH else name for name in tools or every]
    pairs = [
        ("--root", root),
        *(("--root", f"{name}={_absolute(folder)}") for name, folder in named.items()),
        ("--profile", options.profile or os.environ.get("NEARFAR_PROFILE")),
        ("--tools", ",".join(tools or ())),
        ("--skill", options.skill),
        *((f"--{action}", rule) for action in ("allow", "ask", "deny") for rule in getattr(options, action)),
    ]
    words: list[str] = []
    for flag, value in pairs:
        if value:
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return [*words, "--debug"] if options.debug else words


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _notes(client: McpClient, words: list[str]) -> list[str]:
    notes = [
        f"Warning: this client may read part of {word} as a variable. Use a name without {client.variable_mark}."
        for word in words
        if client.variable_mark and client.variable_mark in word
    ]
    if client.note:
        notes.append(client.note)
    if not client.can_ask:
        notes.append(
            "This client cannot ask you. To let it fetch, add a rule such as --allow 'web_fetch(*.python.org)'."
        )
    # Only the names are shown, as a value may be a key.
    if left_out := sorted(
        name
        for name, value in os.environ.items()
        if value
        and (name.startswith(_SETTING_PREFIXES) or name.upper() in _PROXY_VARIABLES)
        and name not in (*_PLACE_VARIABLES, "NEARFAR_PROFILE")
    ):
        notes.append(f"The client may not pass on {', '.join(left_out)}. Put those settings in nearfar's config file.")
    return notes
