"""The built-in tools, a module or folder each, and the means of declaring a tool."""

from importlib import import_module

from nearfar.tools.declaration import Tool

BUILT_IN = ("search", "find_code", "read", "glob", "ls", "references", "history", "web_fetch", "web_search")


def built_in_tool(name: str) -> Tool:
    tool: Tool = getattr(import_module(f"{__name__}.{name}"), name)
    return tool


def built_in_tools() -> list[Tool]:
    return list(map(built_in_tool, BUILT_IN))
