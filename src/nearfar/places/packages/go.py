"""The modules that `go.mod` and `go.work` require: in the module cache, in `vendor/`, or where `replace` says."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs

from nearfar.places.packages.package import Package, Survey, is_name, names_in, real, text_of

ECOSYSTEM, STANDARD_LIBRARY = "Go", "go"


def go_packages(survey: Survey) -> Iterator[Package]:
    cache = _module_cache()
    builds = _workspaces(survey)
    in_workspaces = {member for members in builds.values() for member in members}
    builds |= {each: [each] for each in survey.projects if each not in in_workspaces and each not in builds}
    for project, members in builds.items():
        modules = list(_required(project, members, cache, survey))
        # In `vendor/`, the module `cloud/storage` lies in the folder of the module `cloud`.
        folders = {each.name: each.folder for each in modules}
        for module in modules:
            below = (name.removeprefix(f"{module.name}/") for name in folders if name.startswith(f"{module.name}/"))
            nested = (
                path for path in below if module.folder and folders[f"{module.name}/{path}"] == module.folder / path
            )
            yield module._replace(nested=tuple(nested))
        yield from _standard_library(project, cache, survey)


def requirements_of(module: Package) -> list[str]:
    """List the modules that a module requires directly. One in `vendor/` has no go.mod, and so gives none."""
    lines = _directives(text_of(module.folder / "go.mod")) if module.folder else ()
    return [words[0] for verb, words, is_direct in lines if verb == "require" and words and is_direct]


def _standard_library(project: Path, cache: Path, survey: Survey) -> Iterator[Package]:
    """Yield the library of the installed Go, or of the later one that the project makes that switch to."""
    manifest = project / ("go.work" if os.path.exists(project / "go.work") else "go.mod")
    if not (text := text_of(manifest)):
        return
    program = shutil.which("go")
    root = real(_settings().get("GOROOT") or (real(program).parent.parent if program else "/usr/local/go"))
    installed = re.match(r"go(\d[\w.]*)", text_of(survey.inputs.note(root / "VERSION")))
    if not installed or not os.path.isdir(root / "src/runtime"):
        survey.hints.append("Go's standard library was not found: go is not on the PATH, and GOROOT is not set.")
        return
    asked = re.findall(r"(?m)^(?:go |toolchain go)(\d[\w.]*)", text) * (_settings().get("GOTOOLCHAIN") != "local")
    version, folders = max([installed[1], *asked], key=lambda each: _order(each)[0]), [root]
    if version != installed[1]:
        version += ".0" * (version.count(".") == 1 and version[-1].isdecimal() and "rc" not in version)
        fetched = (each for each in names_in(cache / "golang.org") if each.startswith(f"toolchain@v0.0.1-go{version}."))
        folders = [cache / "golang.org" / each for each in fetched]
    folder = real(folders[0] / "src") if folders else None
    yield Package(STANDARD_LIBRARY, version, ECOSYSTEM, folder, manifest, is_vouched_for=True, project=project)


def _workspaces(survey: Survey) -> dict[Path, list[Path]]:
    """Map the folder of each `go.work` to the modules that it uses."""
    found = {}
    for project in survey.projects if os.environ.get("GOWORK") != "off" else ():
        lines = _directives(survey.text(project / "go.work"))
        if members := [real(project / words[0]) for verb, words, _ in lines if verb == "use" and words]:
            found[project] = members
    return found


def _required(project: Path, members: Sequence[Path], cache: Path, survey: Survey) -> Iterator[Package]:
    """Yield what modules that are built together require: of each dependency, the highest version."""
    manifests = [*(each / "go.mod" for each in members), *[project / "go.work"] * (list(members) != [project])]
    lines = [(file, *line) for file in manifests for line in _directives(survey.text(file))]
    # The workspace's replacements come last, and so win.
    replaced = {
        tuple(words[: words.index("=>")]): (file.parent, words[words.index("=>") + 1 :])
        for file, verb, words, _ in lines
        if verb == "replace" and "=>" in words[:-1]
    }
    own = {words[0] for _, verb, words, _ in lines if verb == "module" and words}
    requirements = [
        (words[0], words[1], file) for file, verb, words, _ in lines if verb == "require" and len(words) == 2
    ]
    highest = {each[0]: each for each in sorted(requirements, key=lambda each: _order(each[1]))}
    direct = {words[0] for _, verb, words, is_direct in lines if verb == "require" and words and is_direct}
    listing = survey.text(project / "vendor/modules.txt") if lines else ""
    vendored = set(re.findall(r"^# (\S+) (\S+)", listing, re.MULTILINE))
    for name, required, manifest in (each for name, each in highest.items() if name not in own):
        base, (source, *version) = (
            replaced.get((name, required)) or replaced.get((name,)) or (project, [name, required])
        )
        if (name, required) in vendored:
            folder = real(project / "vendor" / name)
        elif version:
            # The cache spells a capital as `!` and its lower case, for file systems that ignore case.
            folder = real(cache / re.sub(r"[A-Z]", lambda capital: f"!{capital[0].lower()}", f"{source}@{version[0]}"))
        else:
            folder = real(base / source)
        yield Package(
            name,
            version[0] if version else "local",
            ECOSYSTEM,
            folder if os.path.isdir(folder) else None,
            manifest,
            is_vouched_for=cache in folder.parents and "@" in folder.name,
            is_direct=name in direct,
            aliases=_short_names(name),
            published_as=source if version and source != name and is_name(source) else "",
            project=project,
        )


def _order(version: str) -> tuple[list[int], bool, list[tuple[bool, int, str]]]:
    """Return a key that sorts semantic versions. A pre-release or a pseudo-version comes before its release."""
    release, _, rest = version.partition("+")[0].partition("-")
    parts = [(not each.isdecimal(), int(each[:30]) if each.isdecimal() else 0, each) for each in rest.split(".")]
    return [int(each) for each in re.findall(r"\d{1,30}", release)], not rest, parts


def _short_names(module: str) -> tuple[str, ...]:
    """Return what code calls a module: the last part of its path less a major version, and that less `go-`."""
    last = re.sub(r"[/.]v\d+\Z", "", module).rpartition("/")[2]
    return last, re.sub(r"\Ago-|[-.]go\Z", "", last)


def _directives(text: str) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each directive's verb and words, and whether it lacks `// indirect`. Blocks are taken apart."""
    block = ""
    for line in text.split("\n"):
        code, _, comment = line.partition("//")
        words = [word.strip('"`') for word in code.replace("(", " ( ").split()]
        if words[1:] == ["("] or words == [")"]:
            block = words[0] if words[1:] else ""
        elif words:
            yield block or words[0], words if block else words[1:], "indirect" not in comment


def _settings() -> dict[str, str]:
    stored = text_of(platformdirs.user_config_path("go", appauthor=False, roaming=True) / "env")
    return dict(re.findall(r"^(\w+)=(.+)", stored, re.MULTILINE)) | {k: v for k, v in os.environ.items() if v}


def _module_cache() -> Path:
    settings = _settings()
    first_path = settings.get("GOPATH", "~/go").split(os.pathsep)[0]
    return real(os.path.expanduser(settings.get("GOMODCACHE") or f"{first_path}/pkg/mod"))
