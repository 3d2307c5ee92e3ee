"""The packages in `node_modules`, as npm, Yarn and pnpm lay them out."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from nearfar.places.packages.package import (
    Package,
    Survey,
    is_name,
    json_of,
    keys_of,
    names_in,
    real,
    text_of,
    user_folder,
)

ECOSYSTEM = "npm"
MAX_PACKAGES = 20_000

_MODULES = "node_modules"
_RUNTIME_KINDS = ("dependencies", "optionalDependencies", "peerDependencies")


def node_packages(survey: Survey) -> Iterator[Package]:
    tops = [survey.inputs.note(project / _MODULES) for project in survey.projects]
    stores = [top for top in tops if real(top) == top]
    stores += [user_folder("PNPM_HOME", platformdirs.user_data_dir("pnpm", appauthor=False)) / "store"]
    uses = list(_direct_uses(survey))
    direct, at_runtime = (
        {key: project for key, project, _ in uses[::-1]},
        {key for key, _, is_dev in uses if not is_dev},
    )
    waiting, listed, seen = deque(tops), set[Path](), set[tuple[str, Path]]()
    for top in tops:
        waiting += (top / ".pnpm" / name / _MODULES for name in names_in(survey.inputs.note(top / ".pnpm")))
    while waiting and len(seen) < MAX_PACKAGES:
        if (modules := waiting.popleft()) in listed:
            continue
        listed.add(modules)
        for name in _package_names(modules):
            if (key := (name, folder := real(modules / name))) in seen or not (manifest := _manifest(folder)):
                continue
            seen.add(key)
            is_stored, own_name = any(map(folder.is_relative_to, stores)), str(manifest.get("name", name))
            yield Package(
                name,
                str(manifest.get("version") or "unversioned"),
                ECOSYSTEM,
                folder,
                modules / name / "package.json",
                is_vouched_for=is_stored,
                is_direct=key in direct,
                linked_from=modules / name,
                without=(_MODULES,),
                published_as=own_name if own_name != name and is_name(own_name) else "",
                project=direct.get(key),
                is_dev=key in direct and key not in at_runtime,
                requires=tuple(keys_of(manifest, *_RUNTIME_KINDS)),
            )
            waiting += _dependency_folders(folder) if is_stored else ()
    if any(name for modules in waiting if modules not in listed for name in _package_names(modules)):
        survey.hints.append(f"Only the first {len(seen):,} npm packages are known: the limit is {MAX_PACKAGES:,}.")
    if any(os.path.exists(project / ".pnp.cjs") for project in survey.projects):
        survey.hints.append("Yarn's Plug'n'Play keeps packages in archives, which are not read.")
    elif not any(map(os.path.isdir, tops)) and os.path.exists(survey.roots[0] / "package.json"):
        survey.hints.append("There is no node_modules, so the project's packages are not installed.")


def resolved(user: Package, name: str) -> Path | None:
    """Return the folder that a package gets by requiring `name`."""
    folders = (user.folder, *user.folder.parents) if user.folder and is_name(name) else ()
    return next((real(each / _MODULES / name) for each in folders if os.path.isdir(each / _MODULES / name)), None)


def _dependency_folders(folder: Path) -> Iterator[Path]:
    yield folder / _MODULES
    yield from (each for each in folder.parents[:2] if each.name == _MODULES)  # pnpm's are beside it.
    if folder.parent.parent.name == ".store":  # Yarn's imitation of pnpm has `.store/NAME/{package,node_modules}`.
        yield folder.parent / _MODULES


def _direct_uses(survey: Survey) -> Iterator[tuple[tuple[str, Path], Path, bool]]:
    """Yield what each project's dependencies resolve to, by Node's rule: the nearest `node_modules` on the way up."""
    for project in survey.projects:
        survey.inputs.note(project / "package.json")
        manifest = _manifest(project)
        lineage = [each for each in (project, *project.parents) if each in survey.projects]
        at_runtime = set(keys_of(manifest, *_RUNTIME_KINDS))
        for name in keys_of(manifest, *_RUNTIME_KINDS, "devDependencies"):
            found = (real(folder / _MODULES / name) for folder in lineage)
            yield from [((name, folder), project, name not in at_runtime) for folder in found if os.path.isdir(folder)][
                :1
            ]


def _package_names(modules: Path) -> Iterator[str]:
    for name in names_in(modules):
        if name.startswith("@"):
            yield from (f"{name}/{inner}" for inner in names_in(modules / name))
        elif not name.startswith("."):
            yield name


def _manifest(folder: Path) -> dict[str, Any]:
    return json_of(text_of(folder / "package.json"))
