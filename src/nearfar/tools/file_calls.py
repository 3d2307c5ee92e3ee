"""Running a file tool: its paths are admitted before, and the reply gets its provenance after."""

import os
import re
from contextlib import aclosing
from typing import Any

from nearfar.errors import Refused, ToolError
from nearfar.files.paths import is_in_archive
from nearfar.places.visit import PlaceChanged, PlaceVisit, WrittenPath
from nearfar.replies import CitingReply, Reply
from nearfar.text.decoding import guess_notice
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call, Tool

MAX_TRIES = 4

# pkg:requests/*.py, rev:HEAD:src/**/*.{ts,tsx}, but no list of them with commas
_PLACE_AND_GLOB = r"(?P<path>[^*,]*[/:])(?P<glob>[^/:*,]*\*(?:[^,{]|\{[^}]*\})*)"


async def run_file_tool(tool: Tool, arguments: dict[str, Any], call: Call) -> Reply:
    if tool.glob_argument:
        arguments = _with_wildcards_as_glob(arguments, tool.glob_argument, call)
    paths, notes = call.services.places.parse_all(arguments["path"]), list(call.notes)
    for _ in range(MAX_TRIES):
        call.notes[:] = notes
        visit = PlaceVisit(tool.needs_for(arguments), call.gate, call.redact, call.notes, call.progress)
        try:
            async with aclosing(visit):
                return await _run(tool, arguments, paths, call, visit)
        except PlaceChanged as change:
            changed = str(change)
    raise ToolError(f"{changed} changed during the call, {MAX_TRIES} times in a row. Try again, or narrow the path.")


async def _run(tool: Tool, arguments: dict[str, Any], paths: list[WrittenPath], call: Call, visit: PlaceVisit) -> Reply:
    places = call.services.places
    if tool.lists_from is not None and (listing := await places.listing(paths, visit)):
        from nearfar.replies.places import list_places

        return list_places(listing, arguments["offset"], arguments["limit"], call.settings, tool.lists_from)
    try:
        targets = await places.admit(paths, visit)
        for target in (each for each in targets if each.lines and not visit.needs.lines):
            call.notes.append(f"All of {target.shown} was used, since only read and history take line numbers.")
        reply = await tool.run(call, **arguments | {"path": targets})
    except Refused:
        raise
    except ToolError as error:
        if not (provenance := await visit.provenance(None, has_failed=True)):
            raise
        from nearfar.replies.places import placed_error

        raise placed_error(error, provenance) from None
    call.notes.extend(filter(None, [one_line(guess_notice(call.encodings))]))
    if not (provenance := await visit.provenance(reply.sources if isinstance(reply, CitingReply) else None)):
        return reply
    from nearfar.replies.places import placed_reply

    notes, call.notes[:] = list(call.notes), []
    return placed_reply(reply, provenance, notes)


def _with_wildcards_as_glob(arguments: dict[str, Any], key: str, call: Call) -> dict[str, Any]:
    """Split `pkg:requests/*.py` into a path and a glob, and take `src/*.js` as a glob. A file with such a name wins."""
    places, paths = call.services.places, arguments["path"]
    written, root = [*paths, *arguments[key]], places.first.root
    if not any("*" in each for each in written):
        return arguments
    has_prefix = any(places.parse(each).rest != each or is_in_archive(root / each) for each in written)
    if has_prefix and len(written) == 1 and (found := re.fullmatch(_PLACE_AND_GLOB, written[0])):
        # As in a root, `*.py` matches at any depth, and `src/*.py` only there.
        anchor = "/" if found["path"].endswith("/") else ""
        return arguments | {"path": [found["path"].removesuffix("/")], key: [anchor + found["glob"]]}
    # A path that leads out of the root stays a path, and is refused as one.
    inside = all(".." not in path and path[:1] not in "!~" and (root / path).is_relative_to(root) for path in paths)
    are_globs = inside and all("*" in path and not os.path.lexists(root / path) for path in paths)
    if has_prefix or arguments[key] or not are_globs:
        return arguments
    call.notes.append("The path was read as a glob.")
    return arguments | {"path": (), key: paths}
