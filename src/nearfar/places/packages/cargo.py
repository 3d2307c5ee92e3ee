"""The crates that `Cargo.lock` names, at exactly those versions."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from nearfar.places.packages.package import (
    MAX_FOLDERS_SEEN,
    Package,
    Survey,
    is_name,
    names_in,
    real,
    text_of,
    user_folder,
)

ECOSYSTEM = "Cargo"
MAX_LOCAL_CRATES = 1_000

_DIRECTORY = re.compile(r"""(?m)^[ \t]*+directory *= *["']([^"'\n]+)""")
# util = { path = "../util" }
_PATH = re.compile(r"""\bpath *= *["']([^"'\n]+)""")


def cargo_packages(survey: Survey) -> Iterator[Package]:
    home = user_folder("CARGO_HOME", "~/.cargo")
    stores = [real(home / "registry/src"), real(home / "git/checkouts")]
    for project in survey.projects:
        lock = project / "Cargo.lock"
        try:
            crates = tomllib.loads(survey.text(lock)).get("package", [])
            # A dependency is its name, and then its version if the lock has several.
            direct = {
                tuple(each.split()[:2])
                for crate in crates
                if "source" not in crate
                for each in crate.get("dependencies", ())
            }
            needs = {
                (str(each["name"]), str(each["version"])): tuple(
                    " ".join(one.split()[:2]) for one in each.get("dependencies", ())
                )
                for each in crates
            }
            locked = [(str(each["name"]), str(each["version"]), str(each.get("source", ""))) for each in crates]
        except (ValueError, RecursionError, TypeError, KeyError, AttributeError):
            survey.hints.append(f"{survey.name_of(lock)} is not a valid lock file.")
            continue
        vendors = _vendor_folders(project, survey) if locked else []
        patches = "".join(
            re.findall(r"(?ms)^\[(?:patch|replace)\b.*?(?=^\[(?!patch)|\Z)", text_of(project / "Cargo.toml"))
        )
        local = _local_crates(project, survey) if locked else {}
        for_development = _only_for_development([project, *chain(*local.values())]) if locked else set()
        for name, version, source in (each for each in locked if is_name(each[0]) and is_name(each[1])):
            found = _folders(vendors, stores, name, version, source) if source else local.get(name, [])
            folder = next(filter(os.path.isdir, map(real, found)), None)
            if not source and folder in (None, project):
                continue
            library = _field(folder, "lib", "name") if folder else ""
            yield Package(
                name,
                version,
                ECOSYSTEM,
                folder,
                lock,
                is_vouched_for=bool(folder and any(map(folder.is_relative_to, stores))),
                is_direct=bool({(name,), (name, version)} & direct),
                without=() if source.startswith(("registry+", "sparse+")) else ("target",),
                aliases=tuple({library or name.replace("-", "_")} - {name}),
                project=project,
                is_dev=name in for_development,
                requires=needs[name, version],
                is_own=not source
                and bool(folder and project in folder.parents)
                and not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", patches),
            )


def _local_crates(project: Path, survey: Survey) -> dict[str, list[Path]]:
    """Map names to folders, for the workspace's members and the crates that a manifest or its patch gives by path."""
    folders = [each for each in survey.projects if each.is_relative_to(project)]
    for folder in folders:  # It grows meanwhile.
        named = dict.fromkeys(real(folder / path) for path in _PATH.findall(text_of(folder / "Cargo.toml")))
        folders += [each for each in named if each not in folders][: max(0, MAX_LOCAL_CRATES - len(folders))]
    crates: dict[str, list[Path]] = {}
    for folder in folders:
        crates.setdefault(_field(folder, "package", "name"), []).append(folder)
    return crates


def _only_for_development(crates: list[Path]) -> set[str]:
    """Return the names that these crates' manifests have under `dev-dependencies` alone."""
    names: dict[bool, set[str]] = {True: set(), False: set()}
    for folder in dict.fromkeys(crates):
        with suppress(ValueError, RecursionError, AttributeError):
            manifest = tomllib.loads(text_of(folder / "Cargo.toml"))
            for table in (manifest, *manifest.get("target", {}).values()):
                for kind in ("dependencies", "build-dependencies", "dev-dependencies"):
                    for name, about in table.get(kind, {}).items():
                        names[kind == "dev-dependencies"].add(
                            str(about.get("package", name)) if isinstance(about, dict) else name
                        )
    return names[True] - names[False]


def _vendor_folders(project: Path, survey: Survey) -> list[Path]:
    """List the folders that Cargo's configuration gives as sources, and the usual `vendor`."""
    owners = (each for each in survey.projects if project.is_relative_to(each))
    configs = ((each, survey.text(each / ".cargo" / name)) for each in owners for name in ("config.toml", "config"))
    return [*(owner / path for owner, text in configs for path in _DIRECTORY.findall(text)), project / "vendor"]


def _crates_under(top: Path) -> Iterator[Path]:
    """Yield the folders of a checkout that have a manifest, the outermost first."""
    folders = [top]
    for folder in islice(folders, MAX_FOLDERS_SEEN):  # It grows meanwhile.
        names = names_in(folder)
        yield from [folder] * ("Cargo.toml" in names)
        inner = (folder / name for name in names if name[0] != "." and name != "target")
        folders += (each for each in inner if each.is_dir() and not each.is_symlink())


def _folders(vendors: list[Path], stores: list[Path], name: str, version: str, source: str) -> Iterator[Path]:
    registries, checkouts = stores
    vendored = (vendor / each for vendor in vendors for each in (f"{name}-{version}", name))
    yield from (folder for folder in vendored if _field(folder, "package", "version") == version)
    if not source.startswith("git+"):
        yield from (registries / registry / f"{name}-{version}" for registry in names_in(registries))
        return
    # `checkouts/REPOSITORY-HASH/SHORT_COMMIT`, which may be a workspace of several crates.
    commit = source.rpartition("#")[2]
    for repository in (checkouts / each for each in names_in(checkouts)):
        for top in (repository / short for short in names_in(repository) if commit.startswith(short)):
            yield from (each for each in _crates_under(top) if _field(each, "package", "name") == name)


def _field(folder: Path, table: str, key: str) -> str:
    """Return a string from the crate's manifest, found by regex. Parsing hundreds of them would take a second."""
    lines = text_of(folder / "Cargo.toml").partition(f"[{table}]")[2].partition("\n[")[0]
    found = re.search(rf"""^[ \t]*{key} *= *["']([\w.+-]+)""", lines, re.MULTILINE)
    return found[1] if found else ""
