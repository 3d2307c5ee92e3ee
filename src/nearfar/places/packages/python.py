"""The distributions in a Python environment, each with the modules that it owns, and the standard library."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from nearfar.places.packages.environments import Environment, environments
from nearfar.places.packages.package import Package, Survey, names_in, real, text_of
from nearfar.sources.git import stays_inside

ECOSYSTEM, STANDARD_LIBRARY = "Python", "python"

_NOT_SOURCE = ("__pycache__",)
# MAPPING: dict[str, str] = {'app': '/home/me/app/src/app'}, in the module that setuptools installs for an editable
_MAPPING = re.compile(r"^MAPPING\b[^=\n]*= *(\{.*\})$", re.MULTILINE)
_MAPPED = re.compile(r"'([\w.]+)': '((?:[^'\\]|\\.)*)'")
_NO_MODULES = ("tests", "test", "docs", "examples", "setup.py", "conftest.py", "noxfile.py")


def python_packages(survey: Survey, setting: str | os.PathLike[str] | None) -> Iterator[Package]:
    for environment in environments(survey, setting):
        library = environment.standard_library()
        for site in environment.site_folders():
            homes = [*([real(environment.folder)] if environment.is_users else []), *([library] if library else [])]
            for name in names_in(survey.witness.note(site)):
                if name.endswith((".dist-info", ".egg-info")) and (package := _distribution(site, name)):
                    assert package.folder
                    yield package._replace(is_vouched_for=any(map(package.folder.is_relative_to, homes)))
        if library:
            yield _standard_library(environment, library)
        else:
            survey.hints.append("The standard library of the project's Python environment was not found.")


def normalized(name: str) -> str:
    """Python and Cargo both take `-` and `_` in a name for the same."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _standard_library(environment: Environment, library: Path) -> Package:
    without = ("site-packages", "dist-packages", *_NOT_SOURCE)
    return Package(
        STANDARD_LIBRARY, environment.version(), ECOSYSTEM, library, library / "os.py", True, without=without
    )


def _distribution(site: Path, record_name: str) -> Package | None:
    records = site / record_name
    manifest = next(filter(os.path.isfile, (records / "METADATA", records / "PKG-INFO")), records)
    header = text_of(manifest).partition("\n\n")[0]
    fields = dict(re.findall(r"^(Name|Version): *(\S+)", header, re.MULTILINE))
    stem = record_name.rpartition(".")[0].split("-")
    name, version = fields.get("Name", stem[0]), fields.get("Version", stem[1] if stem[1:] else "unknown")
    declared = text_of(records / "top_level.txt").split()
    rows = (
        next(csv.reader([line[:10_000]]))[0] if line.startswith('"') else line.partition(",")[0]
        for line in text_of(records / "RECORD").split("\n")
    )
    files = [path for path in rows if path and not path.startswith(record_name) and not path.endswith(".pyc")]
    folder, modules = real(site), _modules(files) if files else _existing(site, declared or [name.replace("-", "_")])
    if editable := _editable(site, files, name, declared):
        folder, modules = editable
    elif modules and len(homes := {real(site / each).parent for each in modules if "/" not in each}) == 1:
        folder = homes.pop() if all(real(site / each).name == each for each in modules) else folder
    owned = tuple(sorted(_existing(folder, modules), key=lambda each: (normalized(each) != normalized(name), each)))
    linked_from = site if folder == real(site) else None
    package = Package(name, version, ECOSYSTEM, folder, manifest, False, True, linked_from, owned, _NOT_SOURCE)
    return package if owned else None


def _modules(files: Iterable[str]) -> list[str]:
    """The outermost folders that directly hold one of its files. Those above may be shared, as `google` is."""
    owned = {path.rpartition("/")[0] or path for path in files if not path.endswith(".pth")}
    modules: list[str] = []
    for path in sorted(filter(stays_inside, owned), key=lambda path: path.split("/")):
        if not (modules and path.startswith(f"{modules[-1]}/")):
            modules.append(path)
    return modules


def _existing(folder: Path, names: Iterable[str]) -> list[str]:
    paths = (path for name in names if name and stays_inside(name) for path in (name, f"{name}.py"))
    return [path for path in paths if os.path.lexists(folder / path)]


def _editable(site: Path, files: list[str], name: str, declared: list[str]) -> tuple[Path, list[str]] | None:
    """Where the source of an editable install lies, and its modules there. Its hooks are read as text, never run."""
    hooks = [path for path in files if "/" not in path and stays_inside(path)]
    for hook in (path for path in hooks if path.startswith("__editable__") and path.endswith(".py")):
        mapping = _MAPPING.search(text_of(site / hook))
        if sources := [real(path.replace("\\\\", "\\")) for _, path in _MAPPED.findall(mapping[1] if mapping else "")]:
            return sources[0].parent, [each.name for each in sources if each.parent == sources[0].parent]
    if any(not path.endswith(".pth") for path in _modules(files)):
        return None  # It has code of its own here, and its `.pth` file serves some other end.
    for hook in (path for path in hooks if path.endswith(".pth")):
        for line in map(str.strip, text_of(site / hook).split("\n")):
            if (
                line
                and not line.startswith(("#", "import ", "import\t"))
                and os.path.isdir(folder := real(site / line))
            ):
                return folder, _existing(folder, declared or [normalized(name).replace("-", "_")]) or _importable(
                    folder
                )
    return None


def _importable(folder: Path) -> list[str]:
    names = (name for name in names_in(folder) if name not in _NO_MODULES)
    return [name for name in names if name.endswith(".py") or os.path.isfile(folder / name / "__init__.py")]
