"""Applying the present rules to the tool results of a saved conversation, before a model is sent them again."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nearfar.chat.saving import SavedCall, SavedConversation
from nearfar.files.paths import without_lines
from nearfar.permissions.rules import ALIASES, FETCH
from nearfar.toolkit import Toolkit

_WEB_TOOLS = (FETCH, "web_search")
_REVISION = re.compile(r"^rev:[^:]*:?")
_LEFT_OUT = "(This result was left out, as the permission rules have changed. If you need it, call the tool again.)"
# The path that starts a line: `a.py:12: hit`, `a.py-11- context`, `a.py (added) +3 -0`, or one alone.
_LEADING_PATH = re.compile(r"^(?!\d+\t)(.{1,500}?)(?:[:-]\d+\b|: | \(| \+\d|$)", re.MULTILINE)


async def apply_present_rules(saved: SavedConversation, toolkit: Toolkit) -> int:
    """Replace each result that the rules might not give now, and return how many changed.

    A file tool is called again, with nobody to ask. A result from the web is left out, so that nothing is fetched.
    """
    before, now = set(saved.rules), set(toolkit.rules)
    stricter = [text for action, text in now - before if action != "allow"]
    stricter += [text for action, text in before - now if action == "allow" and _tool_of(text) not in _WEB_TOOLS]
    tools = set(map(_tool_of, stricter))
    changed = 0
    for call in saved.calls:
        result = call.result
        if (tool := ALIASES.get(call.tool, call.tool)) in _WEB_TOOLS:
            result = _LEFT_OUT if tools & {tool, FETCH} else result
        elif (
            tools.difference(_WEB_TOOLS)
            or (FETCH in tools and "://" in call.arguments)
            or _names_barred_file(call, toolkit)
        ):
            result = (await toolkit.call(call.tool, call.arguments)).text
        changed += result != call.result
        call.result = result
    return changed


def _tool_of(rule: str) -> str:
    return ALIASES.get(name := rule.partition("(")[0].strip(), name)


def _names_barred_file(call: SavedCall, toolkit: Toolkit) -> bool:
    """Check whether a call or its result names a file now denied, as by a default or a folder's own rule file."""
    paths = {*map(without_lines, _texts_in(call.arguments)), *_LEADING_PATH.findall(call.result)}
    return any(_is_barred(_REVISION.sub("", path), toolkit) for path in paths if "\0" not in path)


def _is_barred(path: str, toolkit: Toolkit) -> bool:
    name, _, rest = path.partition(":")
    root, path = (toolkit.roots[name], rest) if name in toolkit.roots else (toolkit.root, path)
    if not (file := Path(os.path.normpath(root / path))).is_relative_to(root):
        return False
    return not toolkit.may_read(path) if root == toolkit.root else toolkit.denies_file(file)


def _texts_in(arguments: str) -> Iterator[str]:
    with suppress(ValueError, AttributeError):
        for value in json.loads(arguments).values():
            texts = (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))
            yield from (part.strip() for text in texts for part in (text, *text.split(",")))
