"""The packages in `node_modules`, as npm, Yarn and pnpm lay them out."""

import json
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from nearfar.places.packages.package import Package, Survey, names_in, real, text_of, user_folder

ECOSYSTEM = "npm"
MAX_PACKAGES = 20_000

_MODULES = "node_modules"
_DEPENDENCY_KINDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


def node_packages(survey: Survey) -> Iterator[Package]:
    tops = [survey.witness.note(project / _MODULES) for project in survey.projects]
    stores = [top for top in tops if real(top) == top]
    stores += [user_folder("PNPM_HOME", platformdirs.user_data_dir("pnpm", appauthor=False)) / "store"]
    direct, waiting, seen = set(_direct_folders(survey)), deque(tops), set[Path]()
    for top in tops:
        waiting += (top / ".pnpm" / name / _MODULES for name in names_in(survey.witness.note(top / ".pnpm")))
    while waiting and len(seen) < MAX_PACKAGES:
        if (modules := waiting.popleft()) in seen:
            continue
        seen.add(modules)
        for name in _package_names(modules):
            if (folder := real(modules / name)) in seen or not (manifest := _manifest(folder)):
                continue
            seen.add(folder)
            is_stored = any(map(folder.is_relative_to, stores))
            yield Package(
                name,
                str(manifest.get("version") or "unversioned"),
                ECOSYSTEM,
                folder,
                modules / name / "package.json",
                is_stored,
                folder in direct,
                modules / name,
                without=(_MODULES,),
            )
            if is_stored:  # Its own dependencies lie in it, or with pnpm, beside it.
                waiting += [folder / _MODULES, *(each for each in folder.parents[:2] if each.name == _MODULES)]
    if any(os.path.exists(project / ".pnp.cjs") for project in survey.projects):
        survey.hints.append("Yarn's Plug'n'Play keeps packages in archives, which are not read.")
    elif not any(map(os.path.isdir, tops)) and os.path.exists(survey.roots[0] / "package.json"):
        survey.hints.append("There is no node_modules, so the project's packages are not installed.")


def _direct_folders(survey: Survey) -> Iterator[Path]:
    """What each project's own dependencies resolve to, by Node's rule: the nearest `node_modules` on the way up."""
    for project in survey.projects:
        survey.witness.note(project / "package.json")
        manifest, lineage = (
            _manifest(project),
            [each for each in (project, *project.parents) if each in survey.projects],
        )
        for names in (manifest.get(kind) for kind in _DEPENDENCY_KINDS):
            for name in names if isinstance(names, dict) else ():
                found = (real(folder / _MODULES / name) for folder in lineage)
                yield from [folder for folder in found if os.path.isdir(folder)][:1]


def _package_names(modules: Path) -> Iterator[str]:
    for name in names_in(modules):
        if name.startswith("@"):
            yield from (f"{name}/{inner}" for inner in names_in(modules / name))
        elif not name.startswith("."):
            yield name


def _manifest(folder: Path) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(manifest := json.loads(text_of(folder / "package.json")), dict):
            return manifest
    return {}
