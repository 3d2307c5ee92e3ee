"""Installed packages as places: their paths, the rules that bind them, and what a reply says of them."""

import asyncio
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nearfar.errors import ToolError
from nearfar.files.full_tree import PackageTree
from nearfar.files.paths import OutsideRoot, without_lines
from nearfar.files.roots import folder_prefix, mounts_of
from nearfar.permissions.gate import Gate, Outside
from nearfar.permissions.policy import ABSOLUTE, WITHIN, Mount
from nearfar.permissions.rules import PACKAGES, READ
from nearfar.places.packages import cargo, go, python, rust
from nearfar.places.packages.environments import SETTING_HINT
from nearfar.places.packages.installed import Choice, Installed, holds
from nearfar.places.packages.package import Package, real, without_files
from nearfar.places.place import Place, Version
from nearfar.places.visit import (
    Found,
    ListedPlace,
    PlaceKind,
    PlaceListing,
    PlaceVisit,
    Shared,
    WrittenPath,
    found_in,
)
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.printable import one_line

if TYPE_CHECKING:
    from nearfar.places.packages.chains import Chains

MAX_NAMESAKES_SHOWN = 5

_INSTALL_COMMANDS = {
    "Go": "go mod download",
    "Cargo": "cargo fetch",
    "Maven": "the build, or mvn dependency:sources",
    "Bundler": "bundle install",
    "Composer": "composer install",
    "Hex": "mix deps.get",
}
_PYTHON_FOLDER = re.compile(r"[/\\](?:(?:site|dist)-packages|python3\.\d+t?|Lib)[/\\]")


class Packages(PlaceKind):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._roots = shared.roots
        self._installed: Installed | None = None
        self._surveying = asyncio.Lock()

    async def installed(self, *, fresh: bool = False) -> Installed:
        async with self._surveying:
            if fresh or not self._installed or not self._installed.inputs.holds():
                folders = [root.folder for root in self._roots]
                self._installed = await in_thread(
                    Installed, folders, self._shared.settings.python_environment, self._shared.denies_file
                )
            return self._installed

    async def listing(self, visit: PlaceVisit) -> PlaceListing:
        """List the installed packages. Those that the project uses directly come first."""
        await visit.gate.admit_path([""], f"{PACKAGES}:", (Mount(PACKAGES),))
        installed = await self.installed(fresh=True)

        def list_all() -> list[ListedPlace]:
            shown = (
                each
                for each in installed.packages
                if not (each.is_own or (each.is_unsure and each.folder))
                and not visit.gate.denies((each.modules or ("",))[0], self.mounts(each))
            )
            return [self._listed(installed, each) for each in sorted(shown, key=lambda each: not each.is_direct)]

        entries = await in_thread(list_all)
        empty = [] if entries else ["No installed packages were found."]
        return PlaceListing("packages", entries, [*empty, *map(one_line, installed.hints)])

    async def open(self, path: WrittenPath, visit: PlaceVisit) -> list[Found]:
        if not (text := path.rest).strip("/"):
            raise ToolError("Name one package, as in pkg:requests. To list them, use ls with only pkg: as path.")
        installed, choices = await self._choose(lambda installed: installed.choose(text.lstrip("/")))
        if not choices:
            raise installed.missing(text)
        return [found for choice in choices for found in await self._open(installed, choice)]

    async def open_absolute(self, text: str) -> list[Found]:
        """Open an absolute path in the package that holds it. Empty if none does."""
        file, lines = real(path := without_lines(text)), text[len(path) :]
        installed, choices = await self._choose(lambda installed: list(filter(None, [installed.containing(file)])))
        if not choices and _PYTHON_FOLDER.search(path):
            raise OutsideRoot(
                one_line(f"{path} is outside the root, and in none of the project's packages. {SETTING_HINT}")
            )
        return await self._open(installed, Choice(choices[0].package, [choices[0].paths[0] + lines])) if choices else []

    async def chains_to(self, package: Package, gate: Gate) -> "Chains | None":
        """Find why a package is there. None for a standard library, and for the project's own."""
        from nearfar.places.packages.chains import chains_to

        def find() -> "Chains":
            with without_files(self._shared.denies_file):
                return chains_to(package, installed.copies, partial(self._may_name, gate=gate), self._roots[0].folder)

        installed = await self.installed()
        return None if _library_of(package) or package.is_own else await in_thread(find)

    async def why_other_versions(self, package: Package, gate: Gate) -> list[str]:
        """Say for each other installed version of a package what requires it."""
        installed = await self.installed()
        others = [
            each
            for each in installed.namesakes(package)
            if each.ecosystem == package.ecosystem and not package.is_copy_of(each) and self._may_name(each, gate)
        ]
        found = [(each, await self.chains_to(each, gate)) for each in others[:MAX_NAMESAKES_SHOWN]]
        return [one_line(f"Version {each.version}: {own.notice()}") for each, own in found if own and own.chains]

    def _may_name(self, package: Package, gate: Gate) -> bool:
        return not self.is_foreign(package) and not gate.denies((package.modules or ("",))[0], self.mounts(package))

    def path_of(self, installed: Installed, package: Package) -> str:
        """Return `pkg:name`, with `@version` if the name is ambiguous."""
        is_first = package.is_copy_of(installed.namesakes(package)[0])
        return f"{PACKAGES}:{package.name}" + ("" if is_first else f"@{package.version}")

    def mounts(self, package: Package) -> tuple[Mount, ...]:
        """List the names that rules may use for a package: with or without its version, and its path on disk."""
        names = dict.fromkeys([package.name, python.normalized(package.name)])
        stems = [f"{name}{version}/" for name in names for version in ("", f"@{package.version}")]
        mounts = [Mount(PACKAGES)] if package.modules else []
        mounts += [
            Mount(PACKAGES, stem, inner) for inner in ("", *(f"{each}/" for each in package.bases)) for stem in stems
        ]
        mounts += [Mount(WITHIN, inner=f"{each}/") for each in package.bases] or [Mount(WITHIN)]
        for folder in filter(None, (package.folder, package.linked_from)):
            mounts += mounts_of(folder, self._roots)
        if package.folder and self.lies_outside(package):
            mounts.append(Mount(ABSOLUTE, folder_prefix(package.folder, Path(package.folder.anchor))))
        return tuple(dict.fromkeys(mounts))

    def lies_outside(self, package: Package) -> bool:
        tops = [package.folder / each for each in package.modules or ("",)] if package.folder else []
        return not all(any(top.is_relative_to(root.folder) for root in self._roots) for top in tops)

    def is_foreign(self, package: Package) -> bool:
        """Whether only a file of the project says that this folder outside the roots is a package."""
        return self.lies_outside(package) and not package.is_vouched_for

    def _listed(self, installed: Installed, package: Package) -> ListedPlace:
        checkpoint()
        is_foreign, imported, name = self.is_foreign(package), package.import_names, python.normalized(package.name)
        if all(each.startswith("_") or python.normalized(each) == name for each in imported):
            imported = [] if name in map(python.normalized, imported) else imported
        remarks = [
            f"import {', '.join(imported[:3])}" if imported and not is_foreign else "",
            f"really {package.published_as}" if package.published_as and not is_foreign else "",
            "" if package.is_direct else "indirect",
            ""
            if package.is_unsure
            else "not on disk"
            if not package.folder
            else "outside the roots"
            if is_foreign
            else "",
        ]
        path, version = self.path_of(installed, package), "" if is_foreign else package.version
        data = {"name": package.name, "path": path, "type": "folder", "version": version or None}
        about = "; ".join(filter(None, remarks))
        return ListedPlace(data, path, "" if path.endswith(f"@{version}") else version, about and f"({about})")

    async def _choose(self, choose: Callable[[Installed], list[Choice]]) -> tuple[Installed, list[Choice]]:
        """Choose among the packages. They are surveyed again if the chosen ones have changed, or if none is found."""
        if (known := self._installed) and known.is_current(choices := choose(known)):
            return known, choices
        installed = await self.installed(fresh=True)
        return installed, choose(installed)

    async def _open(self, installed: Installed, choice: Choice) -> list[Found]:
        if (package := choice.package).is_unsure and not package.folder:
            known = ", ".join(
                f"{PACKAGES}:{each.name}@{each.version}" for each in installed.namesakes(package) if each.folder
            )
            raise ToolError(
                f"The project uses {package.name}, but which version cannot be told without running its build. "
                + (f"On disk, so name one: {known}." if known else "None is on disk.")
            )
        if not package.folder:
            raise ToolError(
                f"The project uses {package.name} {package.version}, but that version is not on disk, and nothing is "
                f"downloaded. The user can run {_INSTALL_COMMANDS[package.ecosystem]}."
            )
        key = (package, *installed.namesakes(package))
        place = await self._shared.open_places.get(key, partial(self._new_place, installed, package, package.folder))
        return [found for path in choice.paths for found in found_in(place, path)]

    def _new_place(self, installed: Installed, package: Package, folder: Path) -> Place:
        path = self.path_of(installed, package)
        # Python's files go by their import paths, which start with a name of their own.
        prefix = f"{PACKAGES}:" if package.modules and "@" not in path else f"{path}/"
        rule = f"{READ}({PACKAGES}:{package.name})" if package.is_vouched_for else ""
        own = folder / package.modules[0] if len(package.modules) == 1 else folder
        place = Place(
            PackageTree(folder, self._shared.queue, package.modules or ("",), package.without),
            prefix,
            self.mounts(package),
            version=Version(path, package.version, self._notice(installed, package, path, folder)),
            holds=partial(holds, package),
            outside=Outside(str(own), rule) if self.lies_outside(package) else None,
        )
        place.archive, place.package = package.archive, package
        return place

    def _notice(self, installed: Installed, package: Package, path: str, folder: Path) -> str:
        name = f"the standard library of {language}" if (language := _library_of(package)) else ""
        notice = ", ".join(
            filter(
                None, [f"{path} is {name or package.published_as or package.name} {package.version}", package.remark]
            )
        )
        if package.is_unsure:
            return one_line(f"{notice}. Which version the project uses cannot be told without running its build.")
        if package.is_own:
            notice += ", a member of the project's own workspace"
        # In a root, the project has named the environment. Elsewhere it was worked out, so the reply shows the choice.
        if package.modules and self.lies_outside(package):
            notice += f", in {os.fspath(folder)}"
        if others := [each for each in installed.namesakes(package) if not package.is_copy_of(each)]:
            listed = [f"{PACKAGES}:{each.name}@{each.version} ({self._role(each, package)})" for each in others]
            more = f" and {len(listed) - MAX_NAMESAKES_SHOWN} more" if len(listed) > MAX_NAMESAKES_SHOWN else ""
            user = self._user(package) or "the project"
            use = f"which {user} uses directly" if package.is_direct else "which only other packages use"
            notice += f", {use}. Also installed: {', '.join(listed[:MAX_NAMESAKES_SHOWN])}{more}"
        return one_line(f"{notice}.")

    def _role(self, other: Package, package: Package) -> str:
        use = "indirect" if not other.is_direct else f"direct in {user}" if (user := self._user(other)) else "direct"
        return use if other.ecosystem == package.ecosystem else f"{other.ecosystem}, {use}"

    def _user(self, package: Package) -> str:
        """Return the path of the project that uses a package. Empty for the first root, and above the roots."""
        names = mounts_of(package.project, self._roots) if package.project else ()
        paths = (f"{each.place}:{each.outer}" if each.place else each.outer for each in names if not each.inner)
        return next(paths, "").removesuffix("/")[:200]


def _library_of(package: Package) -> str:
    """Return the language whose standard library a package is, or is part of. Empty for any other."""
    if package.ecosystem == cargo.ECOSYSTEM:
        return "Rust" * (package.name in rust.CRATES)
    return (
        package.ecosystem
        if package.ecosystem in (python.ECOSYSTEM, go.ECOSYSTEM) and package.name == package.ecosystem.lower()
        else ""
    )


KIND = Packages
