"""`nearfar serve`: the tools as an MCP server."""

import argparse
import asyncio
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nearfar.cli.options import open_toolkit
from nearfar.cli.signals import ENDING_SIGNALS, until_signal
from nearfar.errors import ConfigError
from nearfar.permissions.rules import FETCH
from nearfar.runtime.processes import children_tied_to_us
from nearfar.server.listing import ToolListing
from nearfar.settings import Settings
from nearfar.toolkit import Toolkit
from nearfar.tools import BUILT_IN

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
DEFAULT_MAX_LENGTH = 24_000
"""MCP clients cut longer replies, and with them the notice that says how to continue."""
DEFAULT_MAX_REPLY_BYTES = 36_000
"""Some count bytes, of which a Chinese character has three, and cut at 40,000. The rest is for notices."""


def add_tool_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tools",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="Offer only these tools, such as search,read. Written as fetch, web_fetch is listed under that name.",
    )
    parser.add_argument("--skill", metavar="NAME", help="Offer only this skill's tools, with its instructions.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tool_options(parser)
    http = parser.add_argument_group("over HTTP")
    http.add_argument("--http", action="store_true", help="Serve streamable HTTP at /mcp, not standard input.")
    http.add_argument("--host", help=f"Default: {DEFAULT_HOST}. Beyond loopback, set NEARFAR_SERVER_TOKEN.")
    http.add_argument("--port", type=int, help=f"Default: {DEFAULT_PORT}. 0 picks a free one.")
    http.add_argument(
        "--allowed-host",
        action="append",
        default=[],
        metavar="NAME",
        help="A name that clients use for it. Repeatable.",
    )


def run(options: argparse.Namespace) -> int:
    if not options.http and (options.host is not None or options.port is not None or options.allowed_host):
        raise ConfigError("--host, --port and --allowed-host need --http.")
    toolkit, fetch_name = open_served_toolkit(options)

    if options.http:
        with _models_built_on_first_use():
            from nearfar.server.http import serve_http

        host = DEFAULT_HOST if options.host is None else options.host
        port = DEFAULT_PORT if options.port is None else options.port
        with children_tied_to_us():
            asyncio.run(until_signal(toolkit, serve_http(toolkit, fetch_name, host, port, options.allowed_host)))
        return 0

    with _models_built_on_first_use():
        from nearfar.server.protocol import serve_stdio

    if sys.stdin.isatty():
        print("Waiting for an MCP client on standard input. Ctrl-C stops.", file=sys.stderr)
    with children_tied_to_us():
        # Ctrl-C too, since the SDK reads in a thread that cannot be interrupted, and would wait for one more line.
        asyncio.run(until_signal(toolkit, serve_stdio(toolkit, fetch_name), [*ENDING_SIGNALS, signal.SIGINT]))
    return 0


def named_tools(options: argparse.Namespace) -> list[str] | None:
    return " ".join(options.tools).replace(",", " ").split() if options.tools else None


def open_served_toolkit(options: argparse.Namespace) -> tuple[Toolkit, str]:
    """The toolkit, and the name under which to list `web_fetch`. What the user should know goes to standard error."""
    only = named_tools(options)
    defaults = Settings(
        index=True,
        max_length=DEFAULT_MAX_LENGTH,
        max_reply_bytes=DEFAULT_MAX_REPLY_BYTES,
        group_hits=True,
        show_definitions=True,
        fold_docs=True,
    )
    toolkit = open_toolkit(options, settings=defaults, only=only)
    toolkit.use(options.skill)
    skill, offered = toolkit.skill, [definition["name"] for definition in toolkit.definitions("mcp")]
    fetch_name = "fetch" if "fetch" in (only or ()) else FETCH
    for notice in filter(
        None, [*(skill.notices(offered) if skill else ()), ToolListing(toolkit, fetch_name).warning()]
    ):
        print(notice, file=sys.stderr)
    # A skill that names none of our tools still has its text to give.
    if not offered and (not skill or skill.tools is None or any(name in skill.tools for name in BUILT_IN)):
        raise ConfigError("No tool is left to serve. Check --tools and --skill.")
    return toolkit, fetch_name


@contextmanager
def _models_built_on_first_use() -> Iterator[None]:
    """Importing the SDK builds validators for some 600 pydantic models, of which a session uses a few dozen.

    A model inherits this setting as its class is made. The SDK has no switch of its own for it.
    """
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
