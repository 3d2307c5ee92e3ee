"""Choosing the command, and turning whatever ends it into an exit status."""

import argparse
import io
import itertools
import logging
import os
import re
import sys
from collections.abc import Callable, Container
from functools import partial
from importlib import import_module
from typing import NoReturn

from nearfar.cli import tool_command
from nearfar.cli.grep_flags import why_unsupported
from nearfar.cli.options import add_common_options
from nearfar.errors import NearfarError
from nearfar.runtime.processes import is_closed_pipe
from nearfar.text.printable import printable
from nearfar.text.wording import did_you_mean
from nearfar.tools import BUILT_IN, built_in_tool, built_in_tools
from nearfar.tools.declaration import Tool
from nearfar.version import __version__

FAILED = 2
PIPE_CLOSED = 141

OTHER_COMMANDS = {
    "serve": "Serve the tools over MCP.",
    "setup": "Print the configuration for an MCP client.",
    "chat": "Ask a model about your code and the web.",
    "catalog": "Fill a team's catalog of repositories, on OpenSearch.",
    "doctor": "Show the configuration in force and what is installed.",
    "cache": "Manage the cache of pages and code indexes.",
    "completion": "Print the script that makes a shell complete nearfar's commands.",
}
_GREPS = ("grep", "egrep", "fgrep", "rg", "ripgrep")
_USE_SEARCH = " Use `nearfar search`, which takes grep's usual flags; add -E for a regex."
_MAY_BE_TEXT = "If that is text, put -- before it. "
_EPILOG = """\
examples:
  nearfar search urlopen -t py
  nearfar find "how are redirects handled"
  nearfar read urllib/request.py --symbol OpenerDirector.open
  nearfar fetch https://docs.python.org/3/library/os.html#os.walk

Exit status: 0 found, 1 nothing found, 2 error or refusal.
`nearfar COMMAND --help` lists a command's options."""


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # `unrecognized arguments: -v`, or for `-rv`: `ignored explicit argument 'v'`
        unknown = re.search(r"unrecognized arguments: (.*)|ignored explicit argument '(\w+)'", message, re.DOTALL)
        words = (unknown[1] or f"-{unknown[2]}").split() if unknown else []
        hint = ""
        if self.prog.endswith("search") and (why := next(filter(None, map(why_unsupported, words)), None)):
            message, hint = why, _MAY_BE_TEXT
        elif flag := next((word for word in words if word.startswith("-")), None):
            message = f"{self.prog} has no option {flag}.{did_you_mean(flag, self._option_string_actions)}"
            hint = _MAY_BE_TEXT
        elif words:
            hint = "Quote an argument that has spaces or wildcards. "
        self.exit(FAILED, printable(f"Error: {message.replace(chr(0), '')}\n{hint}See `{self.prog} --help`.\n"))


def run(argv: list[str]) -> int:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # The shell has closed it.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            return _dispatch(argv)
        finally:
            sys.stdout.flush()
    except NearfarError as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        return FAILED
    except OSError as error:
        # Python flushes standard output again as it exits, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if is_closed_pipe(error):
            return PIPE_CLOSED
        print(printable(f"Error: {error}"), file=sys.stderr)
        return FAILED


def _dispatch(argv: list[str]) -> int:
    named = [built_in_tool(argv[0])] if argv and argv[0] in BUILT_IN else built_in_tools()
    tools = {tool.command or tool.name: tool for tool in named}
    commands_of_tools = {
        spelling: name for name, tool in tools.items() for spelling in (tool.name, tool.name.replace("_", "-"))
    }
    name = _take_command(argv, summaries_of(tools), commands_of_tools)
    name = commands_of_tools.get(name, name)
    parser, run_command = build_command(name, tools.get(name))
    options = _parse(parser, argv)
    if options.debug:
        logging.basicConfig(format="%(name)s: %(message)s")
        logging.getLogger("nearfar").setLevel(logging.DEBUG)
    return run_command(options)


def summaries_of(tools: dict[str, Tool]) -> dict[str, str]:
    """Return a line about each command: those of `tools`, and then the others."""
    return {
        name: tool.description.partition(". ")[0].rstrip(".") + "." for name, tool in tools.items()
    } | OTHER_COMMANDS


def build_command(name: str, tool: Tool | None) -> tuple[argparse.ArgumentParser, Callable[[argparse.Namespace], int]]:
    """Build a command's parser, and return it with the function that runs the command."""
    parser = _ArgumentParser(
        prog=f"nearfar {name}",
        usage=tool_command.usage_of(tool) if tool else None,
        description=tool.description if tool else OTHER_COMMANDS[name],
        allow_abbrev=False,
        # Otherwise argparse asks the terminal for its width at every argument, and imports shutil to do so.
        formatter_class=partial(argparse.HelpFormatter, width=100),
    )
    # Only the chosen command's module is imported and its parser built, to start quickly.
    command = tool_command.ToolCommand(tool) if tool else import_module(f"nearfar.cli.{name}")
    command.add_arguments(parser)
    add_common_options(parser)
    return parser, command.run


def _parse(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """Flags may stand between the arguments, and what follows `--` or `-e` is text even if it starts with a dash.

    argparse cannot do both, so such text is hidden behind a NUL, which no real argument holds.
    """
    words, rest = [], iter(argv)
    for word in rest:
        if word == "--":
            words += [f"\0{text}" for text in rest]
        elif word in ("-e", "--query", "--symbol"):
            words += [word, *(f"\0{text}" for text in itertools.islice(rest, 1))]
        else:
            words.append(word)
    options = parser.parse_intermixed_args(words)
    for name, value in vars(options).items():
        if isinstance(value, str):
            setattr(options, name, value.removeprefix("\0"))
        elif isinstance(value, list):
            setattr(options, name, [word.removeprefix("\0") if isinstance(word, str) else word for word in value])
    return options


def _take_command(argv: list[str], commands: dict[str, str], others: Container[str]) -> str:
    """Remove the command's name from `argv` and return it. Common options may stand before it.

    `commands` are listed in the help, with their summaries. `others` are further names that work.
    """
    if argv and (argv[0] in commands or argv[0] in others):
        return argv.pop(0)
    listing = "\n".join(f"  {name:12}{summary}" for name, summary in commands.items())
    parser = _ArgumentParser(
        prog="nearfar",
        usage="nearfar COMMAND [ARGUMENT ...]",
        description=f"Code search, file reading, web fetch and web search for LLM agents.\n\ncommands:\n{listing}",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("-V", "--version", action="version", version=f"nearfar {__version__}")
    parser.add_argument("--json", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add_common_options(parser)
    if not (rest := parser.parse_args(argv).rest):
        parser.exit(FAILED, parser.format_help())
    if rest[0] not in commands and rest[0] not in others:
        hint = _USE_SEARCH if rest[0] in _GREPS else did_you_mean(rest[0], commands)
        parser.error(f"there is no command {rest[0]!r}.{hint}")
    return argv.pop(len(argv) - len(rest))
