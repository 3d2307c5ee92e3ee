"""How `read` shows the outline of a file."""

from typing import Any, NamedTuple

from nearfar.code.definitions import caveat, nothing_defined
from nearfar.errors import ToolError
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.keys import outermost, within
from nearfar.languages.outline import Outline
from nearfar.languages.registry import has_keys
from nearfar.languages.signatures import split_list
from nearfar.languages.visibility import public_among
from nearfar.places.target import Target
from nearfar.replies import StyledText, plain, with_notices
from nearfar.replies.lines import Window
from nearfar.replies.paging import Room, fitting, page_notice
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.read.definitions import as_record, definition_finder

MAX_INDENT_LEVELS = 12
MAX_OWNERS = 100

_CONTINUE_OUTLINE = "continue the outline with"


class FileOutline(NamedTuple):
    path: str
    definitions: list[Definition]
    next_offset: int | None
    notices: list[str]

    @property
    def found(self) -> bool:
        return bool(self.definitions)

    def data(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "start_line": self.definitions[0].start_line if self.definitions else 1,
            "end_line": max((each.end_line for each in self.definitions), default=0),
            "content": "\n".join(plain(_entry(each)) for each in self.definitions),
            "next_offset": self.next_offset,
            "definitions": list(map(as_record, self.definitions)),
        }

    def render(self) -> StyledText:
        return with_notices(map(_entry, self.definitions), *self.notices)


async def read_outline(call: Call, file: Target, key: str, window: Window, *, public: bool = False) -> FileOutline:
    """List all of the file's definitions, or with a `key`, the keys or members inside that one."""
    outlined = await definition_finder(call).outlined(file, key if has_keys(file.relative) else "")
    outline = outlined.outline
    if key and not outline.has_keys:
        owners = [each for name in split_list(key) for each in (await in_thread(outlined.look_up, name))[0]]
        inside = [
            each
            for each in outline.definitions
            if any(own.start <= each.start < own.end for own in owners[:MAX_OWNERS])
        ]
        outline = outline._replace(definitions=inside)
    elif key:
        chosen, _ = await in_thread(outlined.look_up, key)
        outline = outline._replace(definitions=await in_thread(within, outline.definitions, chosen))
    kept = (
        await in_thread(public_among, outline.definitions, outline.language, file.relative, outlined.text)
        if public
        else None
    )
    if kept is None or not (kept or outline.definitions):
        call.notes.extend(
            ["This kind of file has no rule here for what is public, so all is listed."] * (public and kept is None)
        )
        return await in_thread(select_outline, file.name, outline, window, call.settings)
    if not (listed := [each for each in kept if each.kind is not DefinitionKind.FIELD]):
        return FileOutline(
            file.name,
            [],
            None,
            [f"No definition in {one_line(file.name)} is public. Without public, the outline lists the rest."],
        )
    return await in_thread(select_outline, file.name, outline._replace(definitions=listed), window, call.settings)


def _select_keys(path: str, outline: Outline, window: Window, settings: Settings) -> FileOutline:
    """List as many levels of keys as fit. Only a first level that is too long has further pages."""
    room = Room(settings)
    listed = outermost(
        outline.definitions, window.limit, lambda keys: room.take_all(plain(_entry(each)) for each in keys)
    )
    listed = listed or outline.definitions
    if not (wanted := [each for each in listed if each.start >= (window.offset, window.column - 1)]):
        raise ToolError(f"offset={window.offset} is past the last key, which is on line {listed[-1].start_line}.")
    shown, following = fitting(wanted[: window.limit], _entry, settings), None
    notices = [caveat(outline, shown)]
    if len(shown) < len(wanted):
        following, column = wanted[len(shown)].start
        column = column + 1 if following == shown[-1].start_line else 0
        notices.append(page_notice(f"{len(shown)} of {len(listed)} keys", following, _CONTINUE_OUTLINE, column=column))
    if len(listed) < sum(each.kind is not DefinitionKind.FIELD for each in outline.definitions):
        notices.append("Some values are folded to fit; to open one, add its path as symbol.")
    elif outline.is_partial:
        notices.append("There are more keys than an outline holds; symbol reads any of them.")
    return FileOutline(path, shown, following, notices)


def select_outline(path: str, outline: Outline, window: Window, settings: Settings) -> FileOutline:
    """List the definitions that fit, starting with the one whose name is on the window's first line or after it."""
    if outline.has_keys and outline.definitions:
        return _select_keys(path, outline, window, settings)
    offset, limit, _ = window
    # Names that one statement defines share an entry.
    by_extent = {
        (each.start, each.end): each for each in reversed(outline.definitions) if each.kind is not DefinitionKind.FIELD
    }
    listed = sorted(by_extent.values(), key=lambda each: (each.name_line, each.start, each.depth))
    wanted = [each for each in listed if each.name_line >= offset]
    if listed and not wanted:
        raise ToolError(f"offset={offset} is past the last definition, which is on line {listed[-1].name_line}.")
    shown, following = fitting(wanted[:limit], _entry, settings), None
    notices = [caveat(outline, shown) if shown else nothing_defined(path, outline)]
    if len(shown) < len(wanted):
        following = wanted[len(shown)].name_line
        if following == shown[0].name_line:
            notices.append(f"Line {following} has more definitions than fit; symbol reads any of them by name.")
            following = next((each.name_line for each in wanted if each.name_line > shown[0].name_line), None)
        if following:
            notices.append(page_notice(f"{len(shown)} of {len(listed)} definitions", following, _CONTINUE_OUTLINE))
    return FileOutline(path, shown, following, notices)


def _entry(definition: Definition) -> StyledText:
    indent = "  " * min(definition.depth, MAX_INDENT_LEVELS)
    return [(f"{definition.start_line}-{definition.end_line}", "number"), (f"\t{indent}{definition.signature}", "")]
