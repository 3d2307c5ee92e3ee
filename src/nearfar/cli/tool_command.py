"""A tool as a subcommand: its flags come from its declaration, and its result becomes output and an exit status."""

import argparse
import asyncio
import json
import re
import sys
from typing import Any

from nearfar.cli import terminal
from nearfar.cli.options import open_toolkit
from nearfar.errors import ToolError
from nearfar.permissions.gate import ApprovalRequest
from nearfar.toolkit import Result, Toolkit
from nearfar.tools.declaration import Parameter, Tool
from nearfar.urls import parse_url, requested_url


def flag_of(parameter: Parameter) -> str:
    return "--" + parameter.name.replace("_", "-")


def usage_of(tool: Tool) -> str:
    positional = [each for each in tool.parameters if each.name in tool.positional]
    words = [each.name.upper() if each.required else f"[{each.name.upper()}]" for each in positional]
    return f"nearfar {tool.command} {' '.join(words)} [OPTION ...]"


class _Once(argparse.Action):
    """grep adds up repeated patterns and filters. Keeping only the last would lose hits without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, flag: Any = ""
    ) -> None:
        if getattr(options, self.dest) is not None:
            advice = " For several, write -g '*.{c,h}' or -E 'one|two'." if parser.prog.endswith("search") else ""
            parser.error(f"{flag} can be given only once.{advice}")
        setattr(options, self.dest, value)


class ToolCommand:
    def __init__(self, tool: Tool) -> None:
        self._tool = tool

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Values stay text here: the dispatcher converts and checks them, as it does for every front."""
        for parameter in self._tool.parameters:
            name, arg = parameter.name, parameter.arg
            explanation = arg.description.replace("%", "%%")
            flags = [*([arg.short] if arg.short else []), flag_of(parameter)]
            if name in self._tool.positional:
                required = parameter.required and self._tool.name != "search"  # -e can stand in for its pattern.
                parser.add_argument(name, metavar=name.upper(), nargs=None if required else "?", help=explanation)
            elif parameter.type is bool:
                parser.add_argument(*flags, action="store_true", help=explanation)
            else:
                choices = "|".join(parameter.choices)
                default = f" Default: {parameter.default}." if parameter.default else ""
                metavar = choices or ("N" if parameter.type is int else name.upper())
                action: type[_Once] | str = "store" if choices or parameter.type is int else _Once
                parser.add_argument(*flags, action=action, metavar=metavar, help=explanation + default)
        parser.add_argument("--json", action="store_true", help="Print the result's data as JSON.")
        if self._tool.name == "search":
            _add_grep_flags(parser)

    def run(self, options: argparse.Namespace) -> int:
        if self._tool.name == "search":
            _apply_grep_flags(options)
        arguments = {parameter.name: getattr(options, parameter.name) for parameter in self._tool.parameters}
        for name, value in arguments.items():
            if isinstance(value, str) and name != "path":
                # In an ASCII locale, Python leaves the UTF-8 that a terminal sends undecoded.
                arguments[name] = value.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")
        result = asyncio.run(self._call(options, arguments))
        if options.json:
            print(json.dumps(result.data if result.ok else {**result.data, "error": result.text}))
        if not result.ok:
            print(result.text, file=sys.stderr)
            return 2
        if not options.json:
            print(result.text)
        return 0 if result.found else 1

    async def _call(self, options: argparse.Namespace, arguments: dict[str, Any]) -> Result:
        async def approve(request: ApprovalRequest) -> bool:
            return self._was_typed(request, arguments) or await terminal.confirm(request.question)

        toolkit = open_toolkit(options, terminal.colouring_toolkit(arguments) if terminal.has_colour() else Toolkit)
        # Not `async with`, which would start an index that one call cannot use.
        try:
            with terminal.progress_line() as progress:
                return await toolkit.call(self._tool.name, arguments, approve=approve, progress=progress)
        finally:
            await toolkit.aclose()

    def _was_typed(self, request: ApprovalRequest, arguments: dict[str, Any]) -> bool:
        """The user need not confirm a URL that they gave, but a redirect to another host is not one."""
        is_fetch = self._tool.subject == "url"
        return is_fetch and parse_url(request.subject).authority == requested_url(arguments["url"]).authority


def _add_grep_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("as in grep")
    group.add_argument(
        "-e", dest="flagged_pattern", action=_Once, metavar="PATTERN", help="The pattern, even if it starts with -."
    )
    group.add_argument(
        "-A", "-B", dest="sides", action="append", type=int, metavar="N", help="The same as -C: lines on both sides."
    )
    group.add_argument("-w", dest="whole_words", action="store_true", help="Match only whole words.")
    for flag, name, value, meaning in (
        ("-l", "output", "files", "The same as --output files."),
        ("-c", "output", "count", "The same as --output count."),
        ("-i", "case_sensitive", False, "Ignore letter case, which is the default."),
        ("-F", "regex", False, "Match literal text, which is the default."),
        ("-n", "always_on", True, "Number the lines, which is always done."),
        ("-r", "always_on", True, "Search subfolders, which is always done."),
    ):
        group.add_argument(flag, dest=name, action="store_const", const=value, help=meaning)


def _apply_grep_flags(options: argparse.Namespace) -> None:
    if options.flagged_pattern is not None:
        if options.path is not None:
            raise ToolError("With -e, give one PATH at most.")
        options.pattern, options.path = options.flagged_pattern, options.pattern
    if options.sides and options.context is None:
        options.context = max(options.sides)
    if options.whole_words and options.pattern:
        if options.regex:
            options.pattern = rf"\b(?:{options.pattern})\b"
        else:
            options.pattern, options.regex = re.sub(r"^(?=\w)|(?<=\w)\Z", r"\\b", re.escape(options.pattern)), True
