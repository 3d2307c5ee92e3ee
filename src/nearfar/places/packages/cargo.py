"""The crates that `Cargo.lock` names, at exactly those versions."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from nearfar.places.packages.package import Package, Survey, names_in, real, text_of, user_folder

ECOSYSTEM = "Cargo"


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
            locked = [
                (str(each["name"]), str(each["version"]), str(each["source"])) for each in crates if "source" in each
            ]
        except (ValueError, RecursionError, TypeError, KeyError, AttributeError):
            survey.hints.append(f"{survey.name_of(lock)} is not a valid lock file.")
            continue
        for name, version, source in locked:
            package = Package(name, version, ECOSYSTEM, None, lock, False, bool({(name,), (name, version)} & direct))
            found = _folders(project, stores, name, version, source) if package.is_well_named else iter(())
            if folder := next(filter(os.path.isdir, map(real, found)), None):
                package = package._replace(folder=folder, is_vouched_for=any(map(folder.is_relative_to, stores)))
            yield package._replace(without=("target",) if source.startswith("git+") else ())


def _folders(project: Path, stores: list[Path], name: str, version: str, source: str) -> Iterator[Path]:
    registries, checkouts = stores
    vendored = (project / "vendor" / each for each in (f"{name}-{version}", name))
    yield from (folder for folder in vendored if _declares(folder, "version", version))
    if not source.startswith("git+"):
        yield from (registries / registry / f"{name}-{version}" for registry in names_in(registries))
        return
    # `checkouts/REPOSITORY-HASH/SHORT_COMMIT`, which may be a workspace of several crates.
    commit = source.rpartition("#")[2]
    for repository in (checkouts / each for each in names_in(checkouts)):
        for top in (repository / short for short in names_in(repository) if commit.startswith(short)):
            manifests = (file for pattern in ("", "*/", "*/*/") for file in top.glob(f"{pattern}Cargo.toml"))
            yield from (file.parent for file in manifests if _declares(file.parent, "name", name))


def _declares(folder: Path, key: str, value: str) -> bool:
    table = text_of(folder / "Cargo.toml").partition("[package]")[2].partition("\n[")[0]
    return re.search(rf'^{key}\s*=\s*"{re.escape(value)}"', table, re.MULTILINE) is not None
