"""Running a file tool: its paths are admitted before, and what their places are is said after."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from nearfar.errors import Refused, ToolError
from nearfar.permissions.rules import PACKAGES, READ
from nearfar.places.opening import OpenCatalog, PathRequest
from nearfar.places.place import Place, Version
from nearfar.places.target import Target
from nearfar.text.decoding import guess_notice
from nearfar.text.printable import one_line, printable
from nearfar.text.untrusted import mark_untrusted
from nearfar.tools.aliases import with_path_as_glob, with_place_as_path
from nearfar.tools.declaration import Call, Tool
from nearfar.tools.replies import Reply, StyledText, plain

_TAKE_LINES = (READ, "references", "history")


class PlacedReply(NamedTuple):
    reply: Reply
    versions: Sequence[Version]
    notes: Sequence[str]
    """They can name a remote repository's files, and so must stand between the marks too."""
    is_untrusted: bool

    @property
    def found(self) -> bool:
        return self.reply.found

    def data(self) -> dict[str, Any]:
        places = [
            {"path": each.path, "version": each.number} | ({"synced_at": each.synced_at} if each.synced_at else {})
            for each in self.versions
        ]
        return self.reply.data() | {"places": places}

    def render(self) -> StyledText:
        text = self.reply.render()
        gap = "\n" if text and text[-1][0] and text[-1][1] == "notice" else "\n\n"
        notices = filter(None, [*self.notes, *(each.notice for each in self.versions)])
        text = [*text, (gap + "\n".join(notices), "notice")]
        if not self.is_untrusted:
            return text
        opening, *_, closing = mark_untrusted(printable(plain(text))).split("\n")
        return [(f"{opening}\n\n", "notice"), *text, (f"\n\n{closing}", "notice")]


async def run_in_places(tool: Tool, arguments: dict[str, Any], call: Call) -> Reply:
    places = call.services.places
    if tool.name in ("glob", "search"):
        arguments = with_place_as_path(tool.name, arguments, places.place_named)
    paths = arguments["path"]
    if (
        len(paths) == 1
        and paths[0].rstrip("/") == f"{PACKAGES}:"
        and places.place_named(paths[0])
        and tool.name in ("ls", READ)
    ):
        from nearfar.tools.packages import list_packages

        return await list_packages(call, arguments["offset"] - (tool.name == READ), arguments["limit"])
    if tool.name == "search" and not any(map(places.place_named, paths)):
        arguments = with_path_as_glob(arguments, places.first.root, call.notes)
    if places.names_catalog(paths):
        from nearfar.tools.catalog import run_in_catalog

        return await run_in_catalog(tool, arguments, call, partial(_run, tool, arguments, call))
    return await _run(tool, arguments, call)


async def _run(tool: Tool, arguments: dict[str, Any], call: Call, open_catalog: OpenCatalog | None = None) -> Reply:
    with ExitStack() as held:
        request = PathRequest(tool.name, call.gate, call.redact, call.notes, call.progress, [], held, open_catalog)
        return await _run_admitted(tool, arguments, call, request)


async def _run_admitted(tool: Tool, arguments: dict[str, Any], call: Call, request: PathRequest) -> Reply:
    targets = list[Target]()
    try:
        targets = await call.services.places.admit(arguments["path"], request)
        for target in targets:
            call.redact.has_redacted |= target.place.is_redacted
            if target.lines and tool.name not in _TAKE_LINES:
                call.notes.append(f"All of {target.shown} was used, since only read and history take line numbers.")
        reply = await tool.run(call, **arguments | {"path": targets})
    except Refused:
        raise
    except ToolError as error:
        _require_trees(request.opened)
        hint = await _import_hint(call, targets, [arguments.get("symbol", "")]) if "No definition" in str(error) else ""
        message = " ".join(filter(None, [str(error), hint, *(each.notice for each in _versions(request.opened))]))
        raise ToolError(mark_untrusted(message) if _has_untrusted(request.opened) else message, error.data) from None
    _require_trees(request.opened)
    call.notes.extend(filter(None, [one_line(guess_notice(call.encodings))]))
    # A single word that is in no file is in no import either.
    if (
        tool.name == "search"
        and not reply.found
        and (call.given & {"path", "glob", "type"} or not all(map(str.isidentifier, arguments["pattern"])))
    ):
        call.notes.extend(filter(None, [await _import_hint(call, targets, arguments["pattern"])]))
    elif tool.name == "references" and not reply.data()["definitions"]:
        call.notes.extend(filter(None, [await _import_hint(call, targets, [arguments["symbol"]])]))
    if not _versions(request.opened):
        return reply
    reply = PlacedReply(reply, _versions(request.opened), list(call.notes), _has_untrusted(request.opened))
    call.notes.clear()
    return reply


async def _import_hint(call: Call, targets: Sequence[Target], texts: Sequence[str]) -> str:
    from nearfar.tools.packages import import_hint

    return await import_hint(call, [each for each in targets if not each.place.version], texts)


def _versions(places: Sequence[Place]) -> list[Version]:
    return list(dict.fromkeys(place.version for place in places if place.version and place.version.notice))


def _has_untrusted(places: Sequence[Place]) -> bool:
    return any(place.is_untrusted for place in places)


def _require_trees(places: Sequence[Place]) -> None:
    """Another process can clear the cache, or remove a package, in the middle of a search."""
    for place in places:
        if place.version and not place.root.is_dir():
            raise ToolError(f"{place.version.path} was removed from the disk during the call. Call again.")
