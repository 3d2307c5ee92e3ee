"""The `glob` and `type` filters. They are applied to paths here, since ripgrep's own would undo the ignore rules."""

import re
from collections.abc import Callable, Sequence
from os.path import normcase
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.ripgrep import run_ripgrep
from nearfar.files.walking import is_inside
from nearfar.places.place import Place
from nearfar.places.target import Target
from nearfar.text import lazy_regex
from nearfar.text.globs import check_size, escape_glob, expand_braces, glob_regex, split_globs, with_slashes
from nearfar.text.wording import did_you_mean

_ADD_TYPE = "--type-add=wanted:"
_TYPE_NAMES = {"javascript": "js", "shell": "sh", "c++": "cpp", "c#": "cs", "golang": "go"}
# `*`, `src/**`, `src/**/*`, `*.py`, `src/`
_ASKS_FOR_FILES = lazy_regex(r"^\*\Z|\*\*(?:/\*)?\Z|\*\.\w+\Z|^[^*]*/\Z")


class FileFilter(NamedTuple):
    accepts: Callable[[str], bool]
    flags: list[str]
    """Flags that spare ripgrep most of the files that `accepts` rejects, and never one that it accepts."""


class Globs:
    """A call's globs, each relative to the root, to its target, or in a place of many projects to any of those.

    A leading `!` excludes.
    """

    def __init__(self, written: Sequence[str], target: Target, *, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        """Whether letter case is ignored in the globs that include."""
        self.named: list[Target] = []
        """The dot-folders and linked folders that a glob starts with. A walk would not enter them by itself."""
        self._prefix = f"{target.relative}/" if target.relative else ""
        self._has_projects = target.place.supply.has_projects
        self._top = f"{target.relative.partition('/')[0]}/" if self._has_projects and target.relative else ""
        """The project that stands for the root."""
        self.wanted: list[str] = []
        unwanted: list[str] = []
        try:
            for text in written:
                for glob in split_globs(text):
                    choices = expand_braces(_from_root(with_slashes(glob.removeprefix("!")), target.place, self._top))
                    if glob.startswith("!"):
                        unwanted += choices
                    else:
                        self.wanted += [self._follow(choice, target) for choice in choices]
                check_size(self.wanted + unwanted)
            self._is_unwanted = _matcher(unwanted, with_contents=True)
            self._is_wanted = _matcher(self.wanted, False, ignore_case)
        except ValueError as error:
            raise ToolError(f"Invalid glob {', '.join(written):.200}: {error}.") from None
        inner_names = (name for glob in self.wanted for name in glob.split("/"))
        self._is_spelled = _matcher(
            [f"/{name}" for name in inner_names if re.match(r"\.[^/]", name)], False, ignore_case
        )
        starts = tuple(f"/{escape_glob(each.relative)}/" for each in self.named)
        self.spells_hidden = any(
            re.search(r"(?:^|/)\.[^/]", glob) for glob in self.wanted if not glob.startswith(starts)
        )
        """Whether a glob has a name that starts with a dot after a wildcard, or alone, so that it could be anywhere."""

    def file_filter(self, *, with_contents: bool) -> FileFilter:
        """Return the filter for files. `with_contents` also accepts those in a folder that a glob names, as `tests`."""
        folders = [glob for glob in self.wanted if with_contents and _may_name_folder(glob)]
        is_in_folder = _matcher(folders, True, self._ignore_case)

        def accepts(path: str) -> bool:
            is_wanted = not self.wanted or self._either(self._is_wanted, path)
            if not is_wanted and folders:
                is_wanted = self._either(is_in_folder, path)
            return is_wanted and not self._either(self._is_unwanted, path)

        extensions = [re.search(r"\*[^/]*(\.[A-Za-z0-9]+)\Z", glob) for glob in self.wanted]
        if not extensions or not all(extensions) or self._ignore_case:
            return FileFilter(accepts, [])
        return FileFilter(accepts, _type_flags([f"*{each[1]}" for each in extensions if each]))

    def folder_filter(self) -> Callable[[str], bool] | None:
        """Return the test for the folders that a glob matches. None if every glob asks for files."""
        globs = ["/*" if glob == "*/" else glob.rstrip("/") for glob in self.wanted if not _ASKS_FOR_FILES.search(glob)]
        matches = _matcher(globs, False, self._ignore_case)
        return (
            (lambda path: self._either(matches, path) and not self._either(self._is_unwanted, path)) if globs else None
        )

    @property
    def wants_only_folders(self) -> bool:
        """Whether every glob asks only for folders, as `packages/*/` does. `src/` means all that is in that folder."""
        return bool(self.wanted) and all(re.search(r"(?<!\*)\*/\Z", glob) for glob in self.wanted)

    def spells_out(self, path: str) -> bool:
        """Whether each name in the path that starts with a dot is one that a glob spells."""
        return all(self._is_spelled(name) for name in path.split("/") if name.startswith("."))

    def _either(self, matches: Callable[[str], object], path: str) -> bool:
        if self._has_projects:
            if (inner := path.partition("/")[2]) and matches(inner):
                return True
            if self._top:
                return path.startswith(self._prefix) and bool(matches(path[len(self._prefix) :]))
        return bool(matches(path) or (self._prefix and matches(path.removeprefix(self._prefix))))

    def _follow(self, glob: str, target: Target) -> str:
        """Return the glob, with any link at its start replaced by where that leads."""
        names = glob.split("/")
        plain = next((count for count, name in enumerate(names) if re.search(r"[*?\\]", name)), len(names))
        if not (start := "/".join(name for name in names[:plain] if name not in ("", "."))):
            return glob
        for written in dict.fromkeys((self._prefix + start, start)):
            if is_inside(written, target.relative) and not self._has_projects and (inner := target.beside(written)):
                if inner.relative == written and "/." not in f"/{written.removeprefix(self._prefix)}":
                    break
                self.named.append(inner)
                return (
                    "/".join(["", escape_glob(inner.relative), *names[plain:]])
                    if len(names) > 1 or inner.relative != written
                    else glob
                )
        return glob


def _from_root(glob: str, place: Place, top: str) -> str:
    if place.prefix and glob.startswith(place.prefix + top):
        glob = f"/{glob.removeprefix(place.prefix + top)}"
    root = place.root
    if ".." in glob.split("/"):
        raise ToolError(f"The glob {glob:.200} has `..` in it, but file tools stay inside the root.")
    # On Windows, editors write the drive as `c:` and the system as `C:`.
    is_absolute = normcase(glob).startswith(normcase(f"{root.as_posix()}/"))
    return glob[len(root.as_posix()) :] if is_absolute else glob


def _may_name_folder(glob: str) -> bool:
    return "*" not in glob.rpartition("/")[2]


def _matcher(globs: Sequence[str], with_contents: bool, ignore_case: bool = False) -> Callable[[str], object]:
    regexes = (glob_regex(glob, with_contents=with_contents, literal_brackets=True) for glob in globs)
    return re.compile("|".join(regexes) or "(?!)", re.IGNORECASE if ignore_case else 0).match


async def type_filter(written: Sequence[str], root: Path) -> FileFilter:
    """Return a filter for files of any of these types: ripgrep's names, or extensions that one of its types has."""
    output = bytearray()
    await run_ripgrep(root, ["--type-list"], output.extend)
    types = {name: globs.split(", ") for name, globs in (line.split(": ", 1) for line in output.decode().splitlines())}
    globs = []
    for name in dict.fromkeys(" ".join(written).lower().replace(",", " ").split()):
        name = _TYPE_NAMES.get(name, name.lstrip("*."))
        if name not in types and not any(f"*.{name}" in each for each in types.values()):
            raise ToolError(
                f"Unknown type {name!r:.100}.{did_you_mean(name, types)} "
                "Types include py, js, ts, go, rust, java, c, cpp and md; for other files use glob."
            )
        globs += types.get(name, [f"*.{name}"])
    matches = re.compile("|".join(glob_regex(f"/{glob}") for glob in globs)).match
    return FileFilter(lambda path: bool(matches(path.rpartition("/")[2])), _type_flags(globs))


def _type_flags(globs: Sequence[str]) -> list[str]:
    return [*(_ADD_TYPE + glob for glob in globs), "--type=wanted"] if globs else []


def globs_in_flags(type_flags: Sequence[str]) -> list[str]:
    return [flag.removeprefix(_ADD_TYPE) for flag in type_flags[:-1]]
