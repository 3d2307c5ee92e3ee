"""All of a project's packages, and which of them a path after `pkg:` means."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.paths import without_lines
from nearfar.files.stamps import file_stamp
from nearfar.files.walking import is_inside
from nearfar.places.packages import cargo, go, python
from nearfar.places.packages.bundler import bundler_packages
from nearfar.places.packages.composer import composer_packages
from nearfar.places.packages.jvm.gradle import gradle_packages
from nearfar.places.packages.jvm.maven import maven_packages
from nearfar.places.packages.mix import mix_packages
from nearfar.places.packages.node import node_packages
from nearfar.places.packages.package import Package, Survey, without_files
from nearfar.places.packages.rust import rust_library
from nearfar.text.printable import one_line
from nearfar.text.wording import most_similar

MAX_IN_SCOPE_SHOWN = 10

# `ms@2.0.0/index.js`, `@trpc/server@11.0.0`. The second `@` of `a/@b` starts a folder's name.
_VERSIONED = re.compile(r"(?P<name>.*?[^/])@(?P<version>[^/:#]+)(?:/(?P<rest>.*))?", re.DOTALL)


class Choice(NamedTuple):
    package: Package
    paths: Sequence[str]
    """The paths in the package's folder, as written."""


class Installed:
    """An index of the installed packages. It takes a while to make, so do that in a thread."""

    def __init__(
        self, roots: Sequence[Path], python_environment: str | os.PathLike[str] | None, denies: Callable[[Path], bool]
    ) -> None:
        survey = Survey(roots)
        with without_files(denies):
            found = [
                *python.python_packages(survey, python_environment),
                *node_packages(survey),
                *cargo.cargo_packages(survey),
                *rust_library(survey),
                *go.go_packages(survey),
                *maven_packages(survey),
                *gradle_packages(survey),
                *bundler_packages(survey),
                *composer_packages(survey),
                *mix_packages(survey),
            ]
        self.hints, self.inputs = list(dict.fromkeys(survey.hints)), survey.inputs
        # Of several with one name, the first is what the name alone means.
        found.sort(key=lambda each: not each.is_direct)
        self._by_name: dict[str, list[Package]] = {}
        self._by_module: dict[str, list[Package]] = {}
        self.copies = [each for each in found if each.is_well_named]
        for package in self.copies:
            same_name = self._by_name.setdefault(python.normalized(package.name), [])
            if not any(map(package.is_copy_of, same_name)):
                same_name.append(package)
                for alias in {*(_top_module(each) for each in package.modules), *package.aliases}:
                    self._by_module.setdefault(alias, []).append(package)
        self.packages = [package for name in sorted(self._by_name) for package in self._by_name[name]]
        self._stamps = {each.manifest: file_stamp(str(each.manifest)) for each in self.copies}

    def is_current(self, choices: Sequence[Choice]) -> bool:
        manifests = (choice.package.manifest for choice in choices if choice.package.folder)
        stamps = [file_stamp(str(file)) == self._stamps[file] for file in manifests]
        return bool(stamps) and all(stamps) and self.inputs.holds()

    def namesakes(self, package: Package) -> list[Package]:
        """List the packages with this one's name, itself included. Python and Cargo names have several spellings."""
        return self._named(package.name)

    def choose(self, text: str) -> list[Choice]:
        """List what a path after `pkg:` names: nothing, a package, or several that share a namespace or short name."""
        if (pinned := _VERSIONED.fullmatch(text)) and (
            named := self._named(pinned["name"]) or self._by_module.get(pinned["name"])
        ):
            versions = (pinned["version"], f"v{pinned['version']}", pinned["version"].removeprefix("v"))
            return [_inside(each, pinned["rest"] or "") for each in named if each.version in versions][:1]
        readings = list(self._readings(text))
        if readings and not readings[0][0].package.folder:  # No other version may stand in for one that is missing.
            return readings[0]
        present = (each for each in readings if all(_exists(choice) for choice in each))
        return next(present, None) or next(iter(readings), [])

    def imported(self, module: str, ecosystem: str) -> list[Choice]:
        """Return what code in that ecosystem's language gets by importing `module`."""
        return next((each for each in self._readings(module) if each[0].package.ecosystem == ecosystem), [])

    def containing(self, file: Path) -> Choice | None:
        """Find the innermost package in which an absolute path lies."""
        found = [
            Choice(package, [path])
            for package in self.copies
            if package.folder
            and not package.archive
            and (path := _path_in(file, package.folder)) is not None
            and holds(package, path)
        ]
        return min(found, key=lambda choice: len(choice.paths[0]), default=None)

    def missing(self, text: str) -> ToolError:
        pinned = _VERSIONED.fullmatch(text)
        if pinned and (named := self._named(pinned["name"]) or self._by_module.get(pinned["name"])):
            installed = ", ".join(f"pkg:{each.name}@{each.version}" for each in named)
            return ToolError(
                one_line(f"pkg:{pinned['name']}@{pinned['version']} is not installed. The project has {installed}.")
            )
        name = "/".join(text.split("/")[: 2 if text.startswith("@") else 3 if "." in text.partition("/")[0] else 1])
        if name.partition(".")[0] in sys.stdlib_module_names and self._named(python.STANDARD_LIBRARY):
            return ToolError(one_line(f"No package {name[:200]}, and pkg:python has no source file for such a module."))
        names = list(dict.fromkeys(each.name for each in self.packages))
        near = [each for each in names if each.startswith(f"{name.rstrip('/')}/")][:MAX_IN_SCOPE_SHOWN]
        near = near or most_similar(name, [*names, *self._by_module], 3)
        hint = f"Nearest: {', '.join(f'pkg:{each}' for each in near)}." if near else ""
        listing = "ls of pkg: lists the packages." if self.packages else "The project has none installed."
        sentences = [f"No package {name[:200]}.", hint, listing, *self.hints]
        return ToolError(one_line(" ".join(filter(None, sentences))))

    def _readings(self, text: str) -> Iterator[list[Choice]]:
        parts = text.split("/")
        for count in range(min(len(parts), 8), 0, -1):
            for package in self._named("/".join(parts[:count])):
                yield [_inside(package, "/".join(parts[count:]), is_folder=len(parts) > count)]
        for spelling in dict.fromkeys([text, *([text.replace(".", "/")] if "/" not in text else [])]):
            top = _top_module(without_lines(spelling))
            owners = self._by_module.get(top, [])
            aliased = [_inside(each, spelling[len(top) + 1 :]) for each in owners if not each.modules]
            by_path = [choice for each in owners if (choice := _by_import_path(each, spelling))]
            for found in filter(None, (aliased, by_path)):
                yield _together(found)
                yield from ([choice] for choice in found)
            for library in self._named(python.STANDARD_LIBRARY):
                if library.folder and any(os.path.exists(library.folder / each) for each in (top, f"{top}.py") if top):
                    yield [_inside(library, spelling)]
        for library in self._named(go.STANDARD_LIBRARY):
            if (
                library.ecosystem == go.ECOSYSTEM
                and library.folder
                and os.path.isdir(library.folder / parts[0])
                and parts[0].strip(".")
            ):
                yield [_inside(library, text)]

    def _named(self, name: str) -> list[Package]:
        alike = self._by_name.get(python.normalized(name), [])
        return [
            each
            for each in alike
            if each.ecosystem in (python.ECOSYSTEM, cargo.ECOSYSTEM) or each.name.lower() == name.lower()
        ]


def holds(package: Package, path: str) -> bool:
    is_owned = not package.modules or any(is_inside(path, each) for each in package.modules)
    is_owned = is_owned and not any(is_inside(path, each) for each in package.nested)
    return is_owned and not any(f"/{name}/" in f"/{path}/" for name in package.without)


def _together(choices: Sequence[Choice]) -> list[Choice]:
    """Keep, of the packages that share a short name or a namespace, one version of each and one owner for each path."""
    first, kept = choices[0].package, dict[str, Choice]()
    for choice in choices:
        package = choice.package
        is_repeat = package.modules and any(choice.paths == each.paths for each in kept.values())
        if (package.ecosystem, package.is_direct) == (first.ecosystem, first.is_direct) and not is_repeat:
            kept.setdefault(package.name, choice)
    return list(kept.values())


def _inside(package: Package, rest: str, *, is_folder: bool = False) -> Choice:
    """Resolve a path in a package. `pkg:attrs` is all of that distribution, and `pkg:attrs/` its folder `attrs`."""
    if not package.modules:
        return _as_module(Choice(package, [rest])) if package.ecosystem == python.ECOSYSTEM else Choice(package, [rest])
    if not rest:
        return Choice(package, package.modules[: 1 if is_folder else None])
    paths = [*(f"{each}/{rest}" for each in package.bases), rest]
    choices = (choice for path in paths if (choice := _by_import_path(package, path)))
    return next(filter(_exists, choices), Choice(package, paths[:1]))


def _by_import_path(package: Package, text: str) -> Choice | None:
    path = without_lines(text).rstrip("/")
    if inner := [each for each in package.modules if each.startswith(f"{path}/")]:
        return Choice(package, inner)
    is_held = holds(package, path) or f"{path}.py" in package.modules
    return _as_module(Choice(package, [text])) if package.modules and is_held else None


def _as_module(choice: Choice) -> Choice:
    """Add `.py` to the path if only that exists, so that `json/decoder` means `json/decoder.py`."""
    module = choice._replace(paths=[f"{choice.paths[0]}.py"])
    return module if not _exists(choice) and _exists(module) else choice


def _exists(choice: Choice) -> bool:
    folder, path = choice.package.folder, choice.paths[0]
    return bool(choice.package.archive) or (
        folder is not None and any(os.path.lexists(folder / each) for each in (path, without_lines(path)))
    )


def _top_module(path: str) -> str:
    return path.partition("/")[0].removesuffix(".py")


def _path_in(file: Path, folder: Path) -> str | None:
    return "/".join(file.parts[len(folder.parts) :]) if file.parts[: len(folder.parts)] == folder.parts else None
