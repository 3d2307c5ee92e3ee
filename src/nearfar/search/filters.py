"""The `glob` and `type` filters. They are applied to paths here, since ripgrep's own would undo the ignore rules."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.sources.ripgrep import run_ripgrep
from nearfar.text.globs import expand_braces, glob_regex
from nearfar.text.similar import did_you_mean


class FileFilter(NamedTuple):
    accepts: Callable[[str], bool]
    flags: list[str]
    """Flags that spare ripgrep most of the files that `accepts` rejects, and never one that it accepts."""


def glob_filter(pattern: str, root: Path, folder: str) -> FileFilter:
    """`pattern` may be relative to the root or to `folder`. A leading `!` inverts it."""
    inverted, prefix = pattern.startswith("!"), f"{folder}/" if folder else ""
    glob = pattern.removeprefix("!")
    if glob.startswith(f"{root.as_posix()}/"):
        glob = glob.removeprefix(root.as_posix())
    if ".." in glob.split("/"):
        raise ToolError(f"The glob {pattern} has `..` in it, but file tools stay inside the root.")
    try:
        matches = re.compile(glob_regex(glob, with_contents=inverted)).match
    except ValueError as error:
        raise ToolError(f"Invalid glob {pattern:.200}: {error}.") from None

    def accepts(path: str) -> bool:
        return bool(matches(path) or (prefix and matches(path.removeprefix(prefix)))) != inverted

    extensions = [re.search(r"\.[A-Za-z0-9]+\Z", choice) for choice in expand_braces(glob)]
    if inverted or not all(extensions):
        return FileFilter(accepts, [])
    return FileFilter(accepts, [*(f"--type-add=wanted:*{found[0]}" for found in extensions if found), "--type=wanted"])


async def type_filter(name: str, root: Path) -> FileFilter:
    """`name` is one of ripgrep's file types, or an extension that one of them has."""
    output = bytearray()
    await run_ripgrep(root, ["--type-list"], output.extend)
    types = dict(line.split(": ", 1) for line in output.decode().splitlines())
    name = name.lower().lstrip(".")
    name = {"javascript": "js", "shell": "sh", "c++": "cpp", "c#": "cs", "golang": "go"}.get(name, name)
    if name in types:
        matches = re.compile("|".join(glob_regex(f"/{glob}") for glob in types[name].split(", "))).match
        return FileFilter(lambda path: bool(matches(path.rpartition("/")[2])), [f"--type={name}"])
    if any(f"*.{name}" in globs.split(", ") for globs in types.values()):
        return glob_filter(f"*.{name}", root, "")
    raise ToolError(
        f"Unknown type {name!r}.{did_you_mean(name, types)} Types include py, js, ts, go, rust, java, c, cpp and md; "
        "for other files use glob."
    )
