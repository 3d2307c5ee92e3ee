"""An installed package, and the project folders in which each ecosystem looks for some."""

import json
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path
from typing import Any, NamedTuple

from nearfar.files.reading import read_start
from nearfar.files.stamps import InputFiles
from nearfar.runtime.threads import checkpoint
from nearfar.text.decoding import decode

MAX_PROJECT_DEPTH = 3
MAX_FOLDERS_SEEN = 3_000
MAX_MANIFEST_BYTES = 20_000_000
MAX_NAME_CHARS = 214

_MANIFESTS = frozenset(
    [
        "package.json",
        "node_modules",
        "Cargo.toml",
        "Cargo.lock",
        "go.mod",
        "go.work",
        "pyproject.toml",
        "setup.py",
        "requirements.txt",
        "Pipfile",
        "environment.yml",
        "environment.yaml",
        "pixi.toml",
        ".venv",
        "venv",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
        "Gemfile.lock",
        "gems.locked",
        "composer.lock",
        "mix.exs",
    ]
)
_WORKSPACE_MANIFESTS = [
    "package.json",
    "Cargo.toml",
    "go.mod",
    "go.work",
    "pyproject.toml",
    "pom.xml",
    "settings.gradle",
    "settings.gradle.kts",
    "Gemfile.lock",
    "composer.lock",
    "mix.lock",
]
_NO_PROJECTS = ("node_modules", "vendor", "target", "site-packages", "venv", "testdata", "fixtures")
# A name is printed as part of a path, and a version in a notice, so neither may be free text.
_NAME = re.compile(r"@?[\w~][\w.~+-]*(?::\w[\w.-]*|(?:/[\w~][\w.~+-]*)*)", re.ASCII)
_VERSION = re.compile(r"\w[\w.+!~-]{0,99}", re.ASCII)
_denies = ContextVar[Callable[[Path], bool] | None]("denies", default=None)


class Package(NamedTuple):
    name: str
    version: str
    ecosystem: str
    folder: Path | None
    """The package's folder, with links resolved. None if the project names the package and it is not on disk."""
    manifest: Path
    """A file that changes or goes when the package does."""
    is_vouched_for: bool
    """Whether it lies in a standard library, a package store or one of the user's own environments."""
    is_direct: bool = True
    linked_from: Path | None = None
    """The path by which the project reaches the folder, where that is another."""
    modules: tuple[str, ...] = ()
    """A Python package's own files and folders in `folder`, which it shares with others."""
    without: tuple[str, ...] = ()
    """The names of folders in it that are no part of it."""
    nested: tuple[str, ...] = ()
    """The paths in it at which other packages lie."""
    aliases: tuple[str, ...] = ()
    """The names that code imports it by, where neither its name nor its modules tell."""
    published_as: str = ""
    """The package's own name, if the project has installed it under another."""
    project: Path | None = None
    """The folder of the project that uses it directly."""
    is_own: bool = False
    """Whether it is a member of the project's workspace, and so no dependency."""
    is_dev: bool = False
    """Whether the project names it only for its own development or tests."""
    requires: tuple[str, ...] = ()
    """The packages that it needs, each as `name` or as `name version`."""
    archive: str = ""
    """The file in `folder` that holds its files, such as a jar."""
    is_unsure: bool = False
    """Whether only running the build would tell the version. Then one with no folder stands for the name alone."""
    remark: str = ""
    """A clause for the sentence that names its version."""

    def is_copy_of(self, other: "Package") -> bool:
        return (self.name, self.version, self.ecosystem) == (other.name, other.version, other.ecosystem)

    @property
    def is_well_named(self) -> bool:
        return is_name(self.name) and bool(_VERSION.fullmatch(self.version))

    @property
    def import_names(self) -> list[str]:
        """The names that a Python package is imported by, such as `yaml` or `google.auth`. Private ones come last."""
        paths = sorted((each.removesuffix(".py").removesuffix("/__init__") for each in self.modules), key=len)
        names = [path.replace("/", ".") for path in paths if path.replace("/", "").isidentifier()]
        outermost = (name for name in names if name.rpartition(".")[0] not in names)
        return sorted(outermost, key=lambda name: ("._" in f".{name}", name))

    @property
    def bases(self) -> list[str]:
        """The folders that a path after its name may start in, as `pkg:PyYAML/loader.py` does in `yaml`."""
        parents = (each.rpartition("/")[0] for each in self.modules)
        return list(dict.fromkeys([*self.modules, *filter(None, parents)]))


@dataclass
class Survey:
    """One look at the roots for packages."""

    roots: Sequence[Path]
    inputs: InputFiles = field(default_factory=InputFiles)
    hints: list[str] = field(default_factory=list)
    """Sentences on why some packages may not have been found."""
    projects: list[Path] = field(default_factory=list)
    """The project folders: each root, then the folders with a manifest above it and in it."""

    def __post_init__(self) -> None:
        found = (folder for root in self.roots for folder in (root, *_projects_above(root), *_projects_in(root)))
        self.projects = list(dict.fromkeys(found))

    def text(self, file: Path) -> str:
        return text_of(self.inputs.note(file))

    def name_of(self, file: Path) -> str:
        return next((file.relative_to(root).as_posix() for root in self.roots if root in file.parents), file.name)


def is_name(text: str) -> bool:
    return len(text) <= MAX_NAME_CHARS and bool(_NAME.fullmatch(text))


@contextmanager
def without_files(denies: Callable[[Path], bool]) -> Iterator[None]:
    """Make `text_of` pass over the files that are denied, since a survey quotes what it reads."""
    token = _denies.set(denies)
    try:
        yield
    finally:
        _denies.reset(token)


def text_of(file: Path) -> str:
    """Return a file's text. Empty if it cannot be read, or is denied, or leads to a file that is."""
    data = read_start(file, MAX_MANIFEST_BYTES)
    if data and (denies := _denies.get()):
        named = Path(os.path.normpath(file))
        # A package that is denied as a whole is never listed, and must be known, or its name would mean another one.
        if denies(real(file)) and (os.path.islink(file) or not denies(named.parent)):
            return ""
    return decode(data).replace("\r\n", "\n")


def json_of(text: str) -> dict[str, Any]:
    """Parse a manifest. Empty if it is no JSON object."""
    with suppress(ValueError, RecursionError):
        if isinstance(manifest := json.loads(text), dict):
            return manifest
    return {}


def keys_of(manifest: dict[str, Any], *fields: str) -> list[str]:
    return [name for each in fields if isinstance(names := manifest.get(each), dict) for name in names]


def folders_like(pattern: str) -> list[Path]:
    """Expand `~` and `*` in the usual place of a package store. Later versions come first."""
    checkpoint()
    return [real(each) for each in sorted(glob(os.path.expanduser(pattern)), reverse=True)]


def names_in(folder: Path) -> list[str]:
    checkpoint()
    with suppress(OSError, ValueError):
        return sorted(os.listdir(folder))
    return []


def real(path: Path | str) -> Path:
    # Merely resolving a Windows network path would contact its server.
    is_unusable = "\0" in str(path) or (os.name == "nt" and str(path).startswith("\\\\"))
    return Path(os.devnull if is_unusable else os.path.realpath(path))


def user_folder(variable: str, default: str) -> Path:
    return real(os.path.expanduser(os.environ.get(variable) or default))


def _projects_above(root: Path) -> Iterator[Path]:
    """Yield the project folders above a root, since a workspace keeps its members' packages at its top."""
    for inner, folder in zip((root, *root.parents), root.parents, strict=False):
        if os.path.lexists(inner / ".git") or folder == Path.home():
            return
        if any(os.path.exists(folder / name) for name in _WORKSPACE_MANIFESTS):
            yield folder


def _projects_in(root: Path) -> Iterator[Path]:
    waiting = deque([(root, 0)])
    for _ in range(MAX_FOLDERS_SEEN):
        if not waiting:
            return
        checkpoint()
        folder, depth = waiting.popleft()
        with suppress(OSError), os.scandir(folder) as listed:
            entries = {entry.name: entry for entry in listed}
            if not _MANIFESTS.isdisjoint(entries):
                yield folder
            if depth < MAX_PROJECT_DEPTH and "pyvenv.cfg" not in entries and "conda-meta" not in entries:
                inner = (name for name in sorted(entries) if name[0] != "." and name not in _NO_PROJECTS)
                inner = (name for name in inner if "mix.exs" not in entries or name not in ("deps", "_build"))
                waiting += ((folder / name, depth + 1) for name in inner if entries[name].is_dir(follow_symlinks=False))
