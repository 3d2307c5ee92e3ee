"""The folders that the user has chosen to work in, and their names."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ConfigError
from nearfar.permissions.policy import Mount
from nearfar.permissions.rules import PLACE_KINDS
from nearfar.text import lazy_regex

MAX_ROOTS = 50
RESERVED_NAMES = (*PLACE_KINDS, "http", "https", "file", "git", "ssh")

# On Windows, one letter before a colon is a drive.
_NAME = lazy_regex(r"\w[\w.-]{1,63}" if os.name == "nt" else r"\w[\w.-]{0,63}")


class Root(NamedTuple):
    folder: Path
    """The root's folder, with links resolved."""
    as_named: Path
    place: str = ""
    """The name that rules and replies give the root. Empty for the first root."""
    names: tuple[str, ...] = ()
    """Every name that a path or rule may give the root."""

    @classmethod
    def at(cls, folder: str | os.PathLike[str], place: str = "") -> "Root":
        named = os.path.expanduser(folder)
        if not os.path.isdir(real := os.path.realpath(named)):
            raise ConfigError(f"The root {os.fspath(folder)} is not a folder.")
        return cls(Path(real), Path(os.path.abspath(named)), place, (place,) if place else ())


def with_roots(roots: Sequence[Root], named: Mapping[str, str | os.PathLike[str]]) -> list[Root]:
    """Return `roots`, and then the `named` ones. A folder that is a root already only gains the name."""
    if not isinstance(named, Mapping):
        raise ConfigError('roots must map names to folders, as {"api": "../api"} does.')
    by_folder = {root.folder: root for root in roots}
    for name, folder in named.items():
        if not isinstance(name, str) or not _NAME.fullmatch(name) or name.lower() in RESERVED_NAMES:
            raise ConfigError(
                f"{name!r} cannot name a root. Use letters, digits and _.-, and none of {', '.join(RESERVED_NAMES)}."
            )
        root = Root.at(folder, name)
        known = by_folder.get(root.folder)
        by_folder[root.folder] = known._replace(names=(*known.names, name)) if known else root
    if len(by_folder) > MAX_ROOTS:
        raise ConfigError(f"There are {len(by_folder)} roots, and the most is {MAX_ROOTS}.")
    return list(by_folder.values())


def split_name(written: str, base: Path) -> tuple[str, str]:
    """Split `NAME=FOLDER`. The name is empty if there is none, or if a folder is called all that."""
    name, equals, folder = written.partition("=")
    return (name, folder) if equals and _NAME.fullmatch(name) and not os.path.isdir(base / written) else ("", written)


def named_roots(written: Sequence[str], base: Path) -> dict[str, str]:
    """Map names to folders, from `NAME=FOLDER` or `FOLDER`. The second kind is named after its folder."""
    pairs = [split_name(each, base) for each in written]
    given = [name for name, _ in pairs if name]
    if twice := [name for name in given if given.count(name) > 1]:
        raise ConfigError(f"Two roots are named {twice[0]}.")
    named: dict[str, str] = {}
    for name, folder in pairs:
        own = os.path.basename(os.path.abspath(base / os.path.expanduser(folder)))
        stem = re.sub(r"[^\w.-]+", "-", own).strip(".-")[:60] or "root"
        choices = (stem, *(f"{stem}-{number}" for number in range(2, len(pairs) + 3)))
        taken = (*given, *named, *RESERVED_NAMES)
        named[name or next(each for each in choices if _NAME.fullmatch(each) and each.lower() not in taken)] = folder
    return named


def mounts_of(folder: Path, roots: Sequence[Root]) -> tuple[Mount, ...]:
    """List the names that a folder's files have in each root that holds any of them, the innermost root first."""
    around = [root for root in roots if folder.is_relative_to(root.folder)]
    around.sort(key=lambda root: -len(root.folder.parts))
    return (
        *(Mount(root.place, outer=folder_prefix(folder, root.folder)) for root in around),
        *(
            Mount(root.place, inner=folder_prefix(root.folder, folder))
            for root in roots
            if folder in root.folder.parents
        ),
    )


def folder_prefix(folder: Path, base: Path) -> str:
    """Return what the paths in `folder` start with, from `base`."""
    return "".join(f"{name}/" for name in folder.relative_to(base).parts)
