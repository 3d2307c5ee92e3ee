"""A tool as a subcommand: its flags come from its declaration, and its result becomes output and an exit status."""

import argparse
import asyncio
import os
import sys
from typing import Any

from nearfar.cli import terminal
from nearfar.cli.grep_flags import add_grep_flags, apply_grep_flags
from nearfar.cli.options import open_toolkit, roots_of
from nearfar.cli.signals import until_signal
from nearfar.errors import ToolError
from nearfar.permissions.gate import ApprovalRequest
from nearfar.permissions.rules import FETCH
from nearfar.settings import Settings
from nearfar.text.urls import parse_url, requested_url
from nearfar.toolkit import Result
from nearfar.tools.declaration import Parameter, Tool

_NO_STANDARD_INPUT = "nearfar does not read standard input, only the files in its root. For piped text, use grep or rg."


def flag_of(parameter: Parameter) -> str:
    return "--" + parameter.name.replace("_", "-")


def usage_of(tool: Tool) -> str:
    positional = [each for each in tool.parameters if each.name in tool.positional]
    words = [each.name.upper() if each.required else f"[{each.name.upper()}]" for each in positional]
    return f"nearfar {tool.command} {' '.join(words)} [OPTION ...]"


class _Once(argparse.Action):
    """Keeping only the last of a repeated option would drop the first without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, flag: Any = ""
    ) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(f"{flag} can be given only once.")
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
                # The dispatcher says so if one is missing, and -e can stand in for a search's pattern.
                count = "*" if parameter.subject == "path" else "?" if self._tool.name == "search" else None
                parser.add_argument(name, metavar=name.upper(), nargs=count, help=explanation)
            elif parameter.type is bool:
                parser.add_argument(*flags, action="store_true", help=explanation)
            else:
                choices = "|".join(parameter.choices)
                more = (
                    " Repeatable."
                    if parameter.is_list
                    else f" Default: {parameter.default}."
                    if parameter.default
                    else ""
                )
                metavar = choices or ("N" if parameter.type is int else name.upper())
                action = "append" if parameter.is_list else "store" if choices or parameter.type is int else _Once
                parser.add_argument(*flags, action=action, metavar=metavar, help=explanation + more)
        parser.add_argument("--json", action="store_true", help="Print the result's data as JSON.")
        if self._tool.name == "search":
            add_grep_flags(parser)

    def run(self, options: argparse.Namespace) -> int:
        if self._tool.name == "search":
            apply_grep_flags(options)
        arguments = {parameter.name: getattr(options, parameter.name) for parameter in self._tool.parameters}
        if "-" in (arguments.get("path") or ()) and not os.path.lexists(os.path.join(roots_of(options)[0], "-")):
            raise ToolError(_NO_STANDARD_INPUT)
        arguments |= {name: _as_typed(value) for name, value in arguments.items() if name != "path"}
        result = asyncio.run(self._call(options, arguments))
        if arguments.get("path") == [] and terminal.has_piped_input():
            print(f"Note: {_NO_STANDARD_INPUT}", file=sys.stderr)
        if options.json:
            import json

            print(json.dumps(result.data if result.ok else {**result.data, "error": result.text}))
        if not result.ok:
            print(result.text, file=sys.stderr)
            return 2
        if not options.json:
            print(result.text)
        return 0 if result.found else 1

    async def _call(self, options: argparse.Namespace, arguments: dict[str, Any]) -> Result:
        async def approve(request: ApprovalRequest) -> bool:
            return request.lasts or self._was_typed(request, arguments) or await terminal.confirm(request.question)

        settings = Settings(max_image_bytes=0)  # A terminal shows none.
        toolkit = open_toolkit(options, terminal.command_toolkit(self._tool, arguments), settings=settings)
        # Not `async with`, which would start an index that one call cannot use.
        try:
            with terminal.progress_line() as progress:
                call = toolkit.call(self._tool.name, arguments, approve=approve, progress=progress)
                return await until_signal(toolkit, call)
        finally:
            await toolkit.aclose()

    def _was_typed(self, request: ApprovalRequest, arguments: dict[str, Any]) -> bool:
        """The user need not confirm a URL that they gave, but a redirect to another host is not one."""
        if not request.rule.startswith(f"{FETCH}("):
            return False
        paths = (path for path in arguments.get("path") or () if path.lower().startswith(("http://", "https://")))
        typed = [requested_url(arguments["url"])] if self._tool.subject == "url" else map(parse_url, paths)
        return any(url.authority == parse_url(request.subject).authority for url in typed)


def _as_typed(value: Any) -> Any:
    """Decode an argument as UTF-8, which Python does not do in an ASCII locale."""
    if isinstance(value, list):
        return list(map(_as_typed, value))
    return (
        value.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape") if isinstance(value, str) else value
    )
