"""The distributions in a Python environment, each with the modules that it owns, and the standard library."""

import csv
import os
import re
from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path

import platformdirs

from nearfar.files.git import stays_inside
from nearfar.files.reading import read_start
from nearfar.files.stamps import file_stamp
from nearfar.places.packages.editables import Source, editable_source, existing
from nearfar.places.packages.environments import Environment, environments
from nearfar.places.packages.package import Package, Survey, names_in, real, text_of, user_folder
from nearfar.runtime.threads import checkpoint

ECOSYSTEM, STANDARD_LIBRARY = "Python", "python"

MAX_HASHED_FILES = 2_000

_NOT_SOURCE = ("__pycache__",)


def python_packages(survey: Survey, setting: str | os.PathLike[str] | None) -> Iterator[Package]:
    uv_cache = user_folder("UV_CACHE_DIR", platformdirs.user_cache_dir("uv", appauthor=False))
    for environment in environments(survey, setting):
        library = environment.standard_library()
        homes = [uv_cache / "archive-v0", *([library] if library else [])]
        homes += [real(environment.folder)] if environment.is_users else []
        for site in environment.site_folders():
            for package in _distributions(survey.inputs.note(site)):
                is_vouched_for = bool(package.folder and any(map(package.folder.is_relative_to, homes)))
                yield package._replace(is_vouched_for=is_vouched_for, project=environment.project)
        if library:
            yield _standard_library(environment, library)
        else:
            survey.hints.append("The standard library of the project's Python environment was not found.")


def normalized(name: str) -> str:
    """Return a name in lower case, with `-` for `_` and `.`. Python and Cargo both take `-` and `_` for the same."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _standard_library(environment: Environment, library: Path) -> Package:
    return Package(
        STANDARD_LIBRARY,
        environment.version(),
        ECOSYSTEM,
        library,
        library / "os.py",
        is_vouched_for=True,
        without=("site-packages", "dist-packages", *_NOT_SOURCE),
        project=environment.project,
    )


def _distributions(site: Path) -> Iterator[Package]:
    files = {records: _recorded_files(records) for records in _without_stale(list(_records_in(site)))}
    folders = {records: _folders_of(paths) for records, paths in files.items()}
    children = defaultdict(set)
    for folder in set[str]().union(*folders.values()):
        children[folder.rpartition("/")[0]].add(folder)
    for records, paths in files.items():
        if package := _distribution(records, paths, _shared(folders[records], children)):
            yield package


def _records_in(site: Path) -> Iterator[Path]:
    for name in names_in(site):
        if name.endswith((".dist-info", ".egg-info")):
            yield site / name
        elif name.endswith(".egg-link"):  # `setup.py develop` leaves its records beside the source.
            source = real(site / text_of(site / name).partition("\n")[0].strip())
            yield from (source / each for each in names_in(source) if each.endswith(".egg-info"))


def _without_stale(all_records: list[Path]) -> list[Path]:
    """Keep, of several versions' records for one name, that of the files on disk. A failed upgrade leaves the old."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for records in (each for each in all_records if each.suffix == ".dist-info"):
        by_name[normalized(records.name.partition("-")[0])].append(records)
    stale = {each for same in by_name.values() if len(same) > 1 for each in sorted(same, key=_freshness)[:-1]}
    return [each for each in all_records if each not in stale]


def _freshness(records: Path) -> tuple[float, int]:
    """Return the share of the recorded hashes that the files on disk have, and when the records were written."""
    rows = re.findall(r"(?m)^([^,\n]++),sha256=([\w-]++),", text_of(records / "RECORD"))
    rows = [row for row in rows if not row[0].startswith(records.name) and stays_inside(row[0])][:MAX_HASHED_FILES]
    matching = 0
    for path, recorded in rows:
        checkpoint()
        matching += (
            urlsafe_b64encode(sha256(read_start(records.parent / path)).digest()).decode().rstrip("=") == recorded
        )
    stamp = file_stamp(str(records / "RECORD"))
    return matching / max(len(rows), 1), stamp.modified_ns if stamp else 0


def _recorded_files(records: Path) -> list[str]:
    checkpoint()
    rows = (
        next(csv.reader([line[:10_000]]))[0] if line.startswith('"') else line.partition(",")[0]
        for line in text_of(records / "RECORD").split("\n")
    )
    # Poetry records the project's own files by their absolute paths.
    written, resolved = os.path.join(records.parent, ""), os.path.join(real(records.parent), "")
    paths = (path.removeprefix(written).removeprefix(resolved) for path in rows if not path.endswith(".pyc"))
    return [path for path in paths if path and not path.startswith(records.name) and stays_inside(path)]


def _folders_of(paths: Iterable[str]) -> set[str]:
    """Return every folder that the paths lie in, at any depth."""
    folders = set[str]()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _shared(own: set[str], children: Mapping[str, set[str]]) -> set[str]:
    """Return a distribution's folders that hold another one's folder, as opentelemetry's API holds the SDK's."""
    return _folders_of(f"{folder}/" for folder in own if not children[folder] <= own)


def _distribution(records: Path, files: Sequence[str], shared: Collection[str]) -> Package | None:
    site = records.parent
    manifest = next(filter(os.path.isfile, (records / "METADATA", records / "PKG-INFO")), records)
    header = text_of(manifest).partition("\n\n")[0]
    fields = dict(re.findall(r"^(Name|Version): *(\S+)", header, re.MULTILINE))
    stem = records.stem.split("-")
    name, version = fields.get("Name", stem[0]), fields.get("Version", stem[1] if stem[1:] else "unknown")
    names = text_of(records / "top_level.txt").split() or [
        *{name.replace("-", "_"), normalized(name).replace("-", "_")}
    ]
    source = editable_source(records, files, names) or Source(real(site), _modules(files, shared) if files else names)
    modules = existing(source.folder, source.modules)
    if not modules and not source.imported_as:
        return None
    folder = _behind_links(source.folder, modules)
    return Package(
        name,
        version,
        ECOSYSTEM,
        folder,
        manifest,
        is_vouched_for=False,
        linked_from=site if source.folder == real(site) else None,
        modules=tuple(sorted(modules, key=lambda each: (normalized(each) != normalized(name), each))),
        without=_NOT_SOURCE,
        aliases=(source.imported_as,) if source.imported_as else (),
    )


def _modules(files: Iterable[str], shared: Collection[str]) -> list[str]:
    """Return the outermost folders that directly hold a distribution's files and are its alone, and its other files."""
    with_folders = ((path.rpartition("/")[0], path) for path in files if not path.endswith(".pth"))
    owned = {folder if folder and folder not in shared else path for folder, path in with_folders}
    modules: list[str] = []
    for path in sorted(owned, key=lambda path: path.split("/")):
        if not (modules and path.startswith(f"{modules[-1]}/")):
            modules.append(path)
    return modules


def _behind_links(folder: Path, modules: Sequence[str]) -> Path:
    """Return where the modules really are, if they link into one folder: uv's cache, or a strict editable's source."""
    homes = set[Path]()
    for module in modules:
        inner = next((name for name in names_in(folder / module) if os.path.isfile(folder / module / name)), "")
        parts = Path(module, inner).parts
        target = real(folder.joinpath(*parts))
        homes.add(target.parents[len(parts) - 1] if target.parts[1:][-len(parts) :] == parts else folder)
    return homes.pop() if len(homes) == 1 else folder
