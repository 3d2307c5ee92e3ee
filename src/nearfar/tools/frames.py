"""The files of a project that the frames in a log's excerpt name. The log may be from another machine."""

from nearfar.code.find.report import PathMatcher, frames_in, module_parts
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call

MAX_FRAMES, MAX_FRAME_CHARS = 10, 450

_FOREIGN_FOLDERS = frozenset({"node_modules", "site-packages", "dist-packages", "gems", "rustc", ".cargo"})


async def frames_in_root(call: Call, text: str) -> list[str]:
    """Return `path:line` for each frame that can mean only one of the first root's files."""
    root, permits = call.services.places.first, call.gate.unasked(call.services.places.first.mounts)
    frames = [each for each in await in_thread(frames_in, text) if _FOREIGN_FOLDERS.isdisjoint(each.parts)]
    if not frames or not call.gate.may_list_files:
        return []
    names = {module_parts(frame.parts)[-1] for frame in frames}
    files, is_whole = await root.tree.list_briefly()
    paths = await in_thread(
        lambda: [each for each in files if module_parts(each.split("/"))[-1] in names and permits(each)]
    )
    matcher, found, room = PathMatcher(paths), dict[str, None](), MAX_FRAME_CHARS
    for frame in frames if is_whole else ():
        # A built file's lines are not those of its source, so the name must be the same.
        meant = [
            paths[each] for each in matcher.files(frame.parts) if paths[each].rpartition("/")[2] == frame.parts[-1]
        ]
        place = f"{meant[0]}:{frame.line}" if len(meant) == 1 else ""
        if place and place not in found and len(found) < MAX_FRAMES and (room := room - len(place) - 2) >= 0:
            found[place] = None
    return list(found)


def frames_notice(frames: list[str]) -> str:
    return one_line(f"In this project: {', '.join(frames)}") if frames else ""
