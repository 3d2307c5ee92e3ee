"""Where the source of an editable install lies. Its hooks are read as text, never run."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.files.git import stays_inside
from nearfar.places.packages.package import names_in, real, text_of

MAX_NAMESPACE_DEPTH = 3

# setuptools: MAPPING: dict[str, str] = {'app': '/home/me/app/src/app'}
_MAPPING = re.compile(r"^MAPPING\b[^=\n]*= *\{.*", re.MULTILINE)
# Hatch and PDM: F.map_module('app', '/home/me/app/app/__init__.py')
_MAP_CALL = re.compile(r"\.map_module\(.*")
_NAME_AND_PATH = re.compile(r"'([\w.]+)'[:,] '((?:[^'\\]|\\.)*)'")
_NO_MODULES = ("tests", "test", "docs", "examples", "setup.py", "conftest.py", "noxfile.py")


class Source(NamedTuple):
    folder: Path
    modules: Sequence[str]
    """The distribution's own files and folders in `folder`."""
    imported_as: str = ""
    """The module's name, if `folder` is itself the module and is named otherwise."""


def editable_source(records: Path, files: Sequence[str], names: Sequence[str]) -> Source | None:
    """Find an editable install's source. `files` are from its `RECORD`, and `names` are its likely import names."""
    site, project = records.parent, _project(records)
    hooks = [path for path in files if "/" not in path and (path.endswith(".pth") or "editable" in path)]
    has_code = any(path not in hooks and not path.startswith(".") for path in files)
    if has_code and not project:
        return None  # Its `.pth` file, if it has one, serves some other end.
    texts = {path: text_of(site / path) for path in hooks}
    if mapped := _mapped("\n".join(texts.values())):
        return mapped
    lines = (line.strip() for path in hooks if path.endswith(".pth") for line in texts[path].split("\n"))
    folders = [real(site / line) for line in lines if line and not line.startswith(("#", "import ", "import\t"))]
    # Some builders, such as meson-python, leave only a loader that would have to be run.
    folders += [real(project / "src"), project] if project and not has_code else []
    return next((Source(each, modules) for each in folders if (modules := _modules_in(each, names))), None)


def existing(folder: Path, names: Sequence[str]) -> list[str]:
    """Return the files and folders that those module names stand for."""
    paths = (path for name in names if name and stays_inside(name) for path in (name, f"{name}.py"))
    return [path for path in paths if os.path.lexists(folder / path)]


def _project(records: Path) -> Path | None:
    """Return the folder that a distribution was installed from, if the installer noted that it is editable."""
    with suppress(ValueError, RecursionError, TypeError, KeyError, AttributeError):
        origin = json.loads(text_of(records / "direct_url.json"))
        if origin["dir_info"]["editable"] and origin["url"].startswith("file:///"):
            from urllib.request import url2pathname

            return real(url2pathname(origin["url"].removeprefix("file://")))
    return None


def _mapped(hooks: str) -> Source | None:
    lines = "\n".join([*_MAPPING.findall(hooks), *_MAP_CALL.findall(hooks)])
    found = []
    for name, written in _NAME_AND_PATH.findall(lines):
        path = real(re.sub(r"(?:[/\\]__init__)?\.py\Z", "", written.replace("\\\\", "\\")))
        parts = tuple(name.split("."))
        if path.parts[1:][-len(parts) :] == parts:
            found.append(Source(path.parents[len(parts) - 1], ["/".join(parts)]))
        elif os.path.isdir(path):
            found.append(Source(path, [], name))
    if not found or found[0].imported_as:
        return next(iter(found), None)
    folder = found[0].folder
    return Source(folder, existing(folder, [name for each in found if each.folder == folder for name in each.modules]))


def _modules_in(folder: Path, names: Sequence[str]) -> list[str]:
    """List a folder's modules: those with the expected names, else all that could be imported, else namespaced ones."""
    if expected := existing(folder, names):
        return [inner for each in expected for inner in list(_packages_in(folder, each)) or [each]]
    entries = [name for name in names_in(folder) if name not in _NO_MODULES]
    plain = [name for name in entries if name.endswith(".py") or os.path.isfile(folder / name / "__init__.py")]
    return plain or [inner for each in entries if each.isidentifier() for inner in _packages_in(folder, each)]


def _packages_in(folder: Path, path: str) -> Iterator[str]:
    """Yield `path`, or the packages in it if it is only a namespace that others may share, as in `corp/billing`."""
    entries = names_in(folder / path)
    if any(name.endswith(".py") for name in entries):
        yield path
    elif path.count("/") < MAX_NAMESPACE_DEPTH:
        inner = (name for name in entries if name.isidentifier() and not os.path.islink(folder / path / name))
        yield from (found for name in inner for found in _packages_in(folder, f"{path}/{name}"))
