"""The built-in tools, one a file, and the means of declaring a tool."""

from importlib import import_module

from nearfar.tools.declaration import Tool

BUILT_IN = ("search", "find_code", "read", "glob", "ls", "references", "history", "web_fetch", "web_search")
REPLACEABLE = ("references", "history")
"""Users may have had tools of these names before nearfar did. Theirs replace ours."""


def built_in_tools() -> list[Tool]:
    return [getattr(import_module(f"nearfar.tools.{name}"), name) for name in BUILT_IN]
