"""Which Python environment a project uses, and where that keeps its packages and its standard library."""

import os
import re
import tomllib
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from nearfar.places.packages.package import Survey, names_in, real, text_of, user_folder

SETTING_HINT = "The user can name the Python environment with the setting python_environment."

_LIBRARY_NAME = re.compile(r"(?:python|pypy)(3\.\d+)t?|Lib")
_PYTHON_FILE = re.compile(r"\.py\Z|pyproject|requirements|Pipfile|environment\.ya?ml|pixi\.toml")
_LIBRARY_LANDMARKS = ("os.py", "encodings/__init__.py", "json/__init__.py")
_CONDA_HOMES = (".conda", "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba")


class Environment(NamedTuple):
    folder: Path
    """The environment's folder as the project reaches it, with links unresolved."""
    is_users: bool
    """Whether the user's settings or tools name it, and not only a file in the project."""
    project: Path | None = None

    def configuration(self) -> dict[str, str]:
        pairs = (line.partition("=") for line in text_of(self.folder / "pyvenv.cfg").split("\n"))
        return {key.strip().lower(): value.strip() for key, _, value in pairs}

    def site_folders(self) -> list[Path]:
        own = _site_folders(self.folder, self.version())
        inherits = self.configuration().get("include-system-site-packages", "").lower() == "true"
        library = self.standard_library() if inherits else None
        return own + (_site_folders(library.parents[library.name != "Lib"], self.version()) if library else [])

    def version(self) -> str:
        """Return as much of Python's version as is on record, such as 3.12.1 or 3.12."""
        settings = self.configuration()
        recorded = [settings.get("version") or settings.get("version_info") or ""]
        recorded += [name[7:] for name in names_in(self.folder / "conda-meta") if re.match(r"python-\d", name)]
        interpreter = real(self.folder / "bin/python3").name
        recorded += [
            found[1]
            for name in (interpreter, *names_in(self.folder / "lib"))
            if (found := _LIBRARY_NAME.fullmatch(name)) and found[1]
        ]
        return next((found[0] for each in recorded if (found := re.match(r"\d+\.\d+(?:\.\d+)?", each))), "3")

    def standard_library(self) -> Path | None:
        """Find the standard library's folder. None unless it looks like one, since `pyvenv.cfg` can name any."""
        settings, short = self.configuration(), _short(self.version())
        if home := settings.get("home"):
            interpreter = real(self.folder / "bin/python")
            prefixes = [real(home).parent, real(home), interpreter.parent.parent]
        else:
            prefixes = [self.folder]
        names = (f"lib/python{short}", f"lib/python{short}t", f"lib64/python{short}", f"lib/pypy{short}", "Lib")
        folders = (real(prefix / name) for prefix in prefixes for name in names)
        return next((each for each in folders if _LIBRARY_NAME.fullmatch(each.name) and _has_landmarks(each)), None)


def environments(survey: Survey, setting: str | os.PathLike[str] | None) -> list[Environment]:
    if setting:
        folder = survey.roots[0] / os.path.expanduser(setting)
        if folder.is_file():  # An interpreter: `bin/python`, or on Windows `Scripts/python.exe` or `python.exe`.
            folder = folder.parent.parent if folder.parent.name in ("bin", "Scripts") else folder.parent
        if not (named := Environment(folder, True)).site_folders() and not named.standard_library():
            survey.hints.append("The setting python_environment names no Python environment.")
        return [named]
    found = [each for project in survey.projects for each in _environments_of(project, survey)]
    if not found and not survey.hints:
        # Conda activates its base in every shell, which says nothing of this project.
        is_base = os.environ.get("CONDA_DEFAULT_ENV") == "base"
        active = os.environ.get("VIRTUAL_ENV") or (None if is_base else os.environ.get("CONDA_PREFIX"))
        found = [Environment(Path(active), True)] if active and os.path.isdir(active) else []
        folders = (
            each for project in survey.projects for each in (project, *(project / name for name in names_in(project)))
        )
        has_python = any(
            _PYTHON_FILE.search(name) for each in folders if each.name != "node_modules" for name in names_in(each)
        )
        survey.hints += [f"No Python environment was found. {SETTING_HINT}"] if has_python and not found else []
    return list({real(each.folder): each for each in found}.values())


def _environments_of(project: Path, survey: Survey) -> list[Environment]:
    preferred = [
        survey.inputs.note(project / name) for name in (os.environ.get("UV_PROJECT_ENVIRONMENT"), ".venv") if name
    ]
    inside = [project / name for name in (*names_in(project), ".pixi/envs/default")]
    of_pixi = [project / ".pixi/envs" / name for name in names_in(project / ".pixi/envs")]
    # PDM records the interpreter that was chosen: `bin/python` in an environment.
    interpreter = survey.text(project / ".pdm-python").strip() if os.path.exists(project / ".pdm-python") else ""
    of_pdm = [(project / interpreter).parent.parent] if interpreter and "\0" not in interpreter else []
    for candidates in (preferred[:1], of_pdm, preferred[1:], inside, of_pixi, _managed_for(project)):
        folders = list({real(each): each for each in candidates if _is_environment(each)}.values())
        folders = [each for each in folders if real(each) in _active()] or folders
        if len(folders) == 1:
            return [Environment(folders[0], _is_users(folders[0], survey), project)]
        if folders:
            listed = ", ".join(map(survey.name_of, folders))
            survey.hints.append(f"There are several Python environments: {listed}. {SETTING_HINT}")
            break
    return []


def _managed_for(project: Path) -> Iterator[Path]:
    """Yield the environments that Poetry, Hatch, Pipenv, virtualenvwrapper or conda keep elsewhere for this project."""
    if os.path.exists(project / "pyproject.toml"):
        # Poetry names them NAME-HASH-py3.12, and records which is in use.
        digest = urlsafe_b64encode(sha256(os.fsencode(os.path.normcase(project))).digest()).decode()[:8]
        home, in_use = _poetry_home(), ""
        with suppress(ValueError, TypeError, KeyError):
            records = tomllib.loads(text_of(home / "envs.toml"))
            in_use = next((str(records[name]["minor"]) for name in records if name.endswith(f"-{digest}")), "")
        yield from (home / name for name in names_in(home) if f"-{digest}-py{in_use}" in name)
        # Hatch keeps them in NAME/HASH/, where the default one is named after the project.
        for named in (_hatch_home() / name / digest for name in names_in(_hatch_home())):
            names = names_in(named)
            yield from (named / each for each in ([named.parent.name] if named.parent.name in names else names))
    for home in _wrapper_homes():
        marked = ((home / name, text_of(home / name / ".project").strip()) for name in names_in(home))
        yield from (folder for folder, owner in marked if owner and real(owner) == project)
    declared = text_of(project / "environment.yml") or text_of(project / "environment.yaml")
    if name := re.search(r"^name:\s*['\"]?([\w.-]+)", declared, re.MULTILINE):
        yield from (folder for folder in _conda_environments() if folder.name == name[1])


def _is_users(folder: Path, survey: Survey) -> bool:
    resolved = real(folder)
    is_beside_a_root = folder.parent in survey.projects and resolved == folder
    homes = (_poetry_home(), _pdm_home(), *_wrapper_homes())
    return (
        is_beside_a_root
        or _hatch_home() in resolved.parents
        or resolved.parent in homes
        or resolved in (*_active(), *_conda_environments())
    )


def _active() -> list[Path]:
    names = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
    return [real(value) for name in names if os.path.isabs(value := os.environ.get(name, ""))]


def _poetry_home() -> Path:
    config = user_folder("POETRY_CONFIG_DIR", platformdirs.user_config_dir("pypoetry", appauthor=False, roaming=True))
    usual = _setting(config / "config.toml", "cache-dir") or platformdirs.user_cache_dir("pypoetry", appauthor=False)
    path = _setting(config / "config.toml", "virtualenvs", "path") or "{cache-dir}/virtualenvs"
    return user_folder(
        "POETRY_VIRTUALENVS_PATH", path.replace("{cache-dir}", str(user_folder("POETRY_CACHE_DIR", usual)))
    )


def _hatch_home() -> Path:
    config = user_folder("HATCH_CONFIG", str(platformdirs.user_config_path("hatch", appauthor=False) / "config.toml"))
    data = user_folder(
        "HATCH_DATA_DIR", _setting(config, "dirs", "data") or platformdirs.user_data_dir("hatch", appauthor=False)
    )
    own = os.path.expanduser(os.path.expandvars(_setting(config, "dirs", "env", "virtual")))
    return real(own) if os.path.isabs(own) else data / "env/virtual"


def _pdm_home() -> Path:
    own = _setting(platformdirs.user_config_path("pdm") / "config.toml", "venv", "location")
    return user_folder("PDM_VENV_LOCATION", own or str(platformdirs.user_data_path("pdm") / "venvs"))


def _setting(file: Path, *keys: str) -> str:
    """Return a string from one of the user's TOML files. Empty if it has none there."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        value: Any = tomllib.loads(text_of(file))
        for key in keys:
            value = value[key]
        return value if isinstance(value, str) else ""
    return ""


def _wrapper_homes() -> list[Path]:
    return list(
        dict.fromkeys(user_folder("WORKON_HOME", each) for each in ("~/.virtualenvs", "~/.local/share/virtualenvs"))
    )


def _conda_environments() -> list[Path]:
    registered = text_of(Path.home() / ".conda/environments.txt").split("\n")
    homes = [Path.home() / name / "envs" for name in _CONDA_HOMES]
    homes += [Path(value) / "envs" for name in ("MAMBA_ROOT_PREFIX", "CONDA_ROOT") if (value := os.environ.get(name))]
    homes += [Path(each) for each in os.environ.get("CONDA_ENVS_PATH", "").split(os.pathsep) if each]
    return [*map(real, filter(None, registered)), *(real(home / name) for home in homes for name in names_in(home))]


def _is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def _site_folders(prefix: Path, version: str) -> list[Path]:
    """List the package folders under a prefix. Debian's Python has `dist-packages`, in `local/lib` and `lib`."""
    names = [f"python{_short(version)}", f"python{_short(version)}t", f"pypy{_short(version)}", "python3"]
    libraries = [f"{lib}/{name}" for lib in ("local/lib", "lib", "lib64") for name in names]
    folders = (
        prefix / library / kind for library in (*libraries, "Lib") for kind in ("site-packages", "dist-packages")
    )
    return list({real(each): each for each in reversed(list(filter(os.path.isdir, folders)))}.values())[::-1]


def _short(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _has_landmarks(folder: Path) -> bool:
    return all(os.path.isfile(folder / name) for name in _LIBRARY_LANDMARKS)
