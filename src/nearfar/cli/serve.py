"""`nearfar serve`: the tools as an MCP server."""

import argparse
import asyncio
import signal
import sys

from nearfar.cli.options import open_toolkit
from nearfar.errors import ConfigError
from nearfar.settings import Settings

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
DEFAULT_MAX_LENGTH = 24_000
"""MCP clients cut longer replies, and with them the notice that says how to continue."""
DEFAULT_MAX_REPLY_BYTES = 36_000
"""Some count bytes, of which a Chinese character has three, and cut at 40,000. The rest is for notices."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tools", nargs="+", action="extend", metavar="NAME", help="Offer only these tools, such as search,read."
    )
    parser.add_argument("--skill", metavar="NAME", help="Offer only this skill's tools, with its instructions.")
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
    only = " ".join(options.tools).replace(",", " ").split() if options.tools else None
    toolkit = open_toolkit(
        options,
        settings=Settings(
            index=True, max_length=DEFAULT_MAX_LENGTH, max_reply_bytes=DEFAULT_MAX_REPLY_BYTES, group_hits=True
        ),
        only=only,
    )
    toolkit.use(options.skill)
    offered = [definition["name"] for definition in toolkit.definitions("mcp")]
    for notice in toolkit.skill.notices(offered) if toolkit.skill else ():
        print(notice, file=sys.stderr)
    if not offered:
        raise ConfigError("No tool is left to serve. Check --tools and --skill.")

    if options.http:
        from nearfar.server.http import serve_http

        host = DEFAULT_HOST if options.host is None else options.host
        port = DEFAULT_PORT if options.port is None else options.port
        asyncio.run(serve_http(toolkit, host, port, options.allowed_host))
        return 0

    from nearfar.server.protocol import serve_stdio

    if sys.stdin.isatty():
        print("Waiting for an MCP client on standard input. Ctrl-C stops.", file=sys.stderr)
    # The SDK reads in a thread that cannot be interrupted, so an orderly stop would wait for one more line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve_stdio(toolkit))
    return 0
