"""The argument names of other agents' tools, which models send out of habit. The schemas list only our own."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_PATH = "file_path file filepath filename target_file absolute_path dir_path directory target_directory folder paths"
_LIMIT = "head_limit max_results max_count"
_ALIASES = {
    "search": {
        "pattern": "query patterns",
        "path": _PATH,
        "glob": "include include_pattern glob_pattern file_pattern globs",
        "type": "file_type language",
        "regex": "is_regex isRegexp -E",
        "word": "-w word_regexp",
        "multiline": "-U",
        "context": "-C context_lines",
        "before": "-B before_context",
        "after": "-A after_context",
        "limit": _LIMIT,
    },
    "find_code": {"query": "pattern prompt question", "path": _PATH, "limit": _LIMIT},
    "read": {
        "path": _PATH,
        "offset": "start_line",
        "limit": "head_limit num_lines max_lines",
        "query": "pattern prompt question",
    },
    "glob": {"pattern": "query glob glob_pattern include patterns", "path": _PATH, "limit": _LIMIT},
    "ls": {"path": _PATH, "depth": "max_depth", "limit": _LIMIT},
    "references": {"symbol": "name query pattern symbol_name", "path": _PATH, "limit": _LIMIT},
    "history": {"path": _PATH, "pattern": "query", "revision": "rev ref commit range", "limit": _LIMIT},
    "web_fetch": {"url": "uri", "query": "pattern prompt question"},
    "web_search": {"query": "q pattern prompt search_term", "max_results": "limit head_limit count num_results"},
}
_OUTPUT_MODES = {"content": "lines", "files_with_matches": "files"}
# pkg:requests/*.py, rev:HEAD:src/**/*.{ts,tsx}, but no list of them with commas
_PLACE_AND_GLOB = re.compile(r"(?P<path>[^*,]*[/:])(?P<glob>[^/:*,]*\*(?:[^,{]|\{[^}]*\})*)")
_UNLIMITED = 10**9


def with_our_names(tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Raises ValueError if two names for one argument disagree."""
    ours: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for theirs, sent in given.items():
        value = _unquoted_list(_own(tool, theirs), sent)
        for name, meant in _readings(tool, theirs, value, given) if value is not None else [(_own(tool, theirs), None)]:
            if ours.get(name) in (None, ""):
                ours[name], sources[name] = meant, theirs
            elif name == "glob":
                ours[name] = [*_as_list(ours[name]), *_as_list(meant)]
            elif meant not in (None, "") and str(meant) != str(ours[name]):
                raise ValueError(
                    f"{sources[name]} and {theirs} both set {name}, to different values. Give {name} alone."
                )
    return ours


def with_path_as_glob(arguments: dict[str, Any], root: Path, notes: list[str]) -> dict[str, Any]:
    """A search's arguments, with paths such as `src/*.js` moved to `glob`. A file that has such a name wins."""
    paths = arguments["path"] or ()
    # A path that leads out of the root stays a path, and is refused as one.
    inside = all(".." not in path and path[:1] not in "!~" and (root / path).is_relative_to(root) for path in paths)
    are_globs = paths and inside and all("*" in path for path in paths)
    if not are_globs or arguments["glob"] or any(os.path.lexists(root / path) for path in paths):
        return arguments
    notes.append("The path was read as a glob.")
    return arguments | {"path": (), "glob": paths}


def with_place_as_path(tool: str, arguments: dict[str, Any], names_place: Callable[[str], object]) -> dict[str, Any]:
    """The arguments of `glob` or `search`, with one such as `pkg:requests/*.py` split into a path and a glob."""
    key = "pattern" if tool == "glob" else "glob"
    written = [*arguments["path"], *arguments[key]]
    if len(written) != 1 or not names_place(written[0]) or not (found := _PLACE_AND_GLOB.fullmatch(written[0])):
        return arguments
    # As in a root, `*.py` matches at any depth, and `src/*.py` only there.
    anchor = "/" if found["path"].endswith("/") else ""
    return arguments | {"path": [found["path"].removesuffix("/")], key: [anchor + found["glob"]]}


def _unquoted_list(name: str, value: Any) -> Any:
    """Where the schema does not say that it takes a list, a model may send one as JSON text.

    `[1]` and `[ab]` stay as they are, being good names and globs.
    """
    if isinstance(value, str) and (name == "view_range" or (name in ("path", "glob", "type") and value[:2] == '["')):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _own(tool: str, theirs: str) -> str:
    return next((name for name, others in _ALIASES.get(tool, {}).items() if theirs in others.split()), theirs)


def _readings(tool: str, name: str, value: Any, given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Our arguments that one of theirs stands for. One that makes no sense is passed on, to be refused."""
    match tool, name, value:
        case _, "head_limit", 0:
            yield _own(tool, name), _UNLIMITED
        case "search", "output_mode" | "output", str():
            yield "output", _OUTPUT_MODES.get(value, value)
        case "search", "-i" | "ignore_case" | "case_insensitive", _ if str(value).lower() in ("true", "false"):
            yield "case_sensitive", str(value).lower() == "false"
        case "search", "exclude" | "exclude_pattern", str() | list():
            yield "glob", [f"!{each}" for each in _as_list(value) if each]
        case "search", "-n", _:
            pass  # Lines are always numbered.
        case "read", "view_range", [first, last]:
            yield "offset", first
            yield "limit", _count_of_lines(first, last)
        case "read", "view_range", "" | []:
            pass
        case "read", "view_range", _:
            raise ValueError("view_range must be the first and last line, such as [10, 20].")
        case "read", "end_line", _:
            yield "limit", _count_of_lines(given.get("start_line") or given.get("offset") or 1, value)
        case _:
            yield _own(tool, name), value


def _count_of_lines(first: Any, last: Any) -> int:
    """A last line of -1 is the end of the file."""
    try:
        count = _UNLIMITED if int(last) == -1 else int(last) - max(int(first), 1) + 1
    except (TypeError, ValueError, OverflowError):
        raise ValueError("The first and last line must be integers.") from None
    if count < 1:
        raise ValueError(f"The last line, {int(last)}, comes before the first, {int(first)}.")
    return count


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
