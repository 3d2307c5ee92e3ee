"""The modules that `go.mod` requires: in the module cache, in `vendor/`, or where a `replace` puts them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from nearfar.places.packages.package import Package, Survey, is_name, real, text_of

ECOSYSTEM = "Go"


def go_packages(survey: Survey) -> Iterator[Package]:
    cache = _module_cache()
    for project in survey.projects:
        modules = list(_required(project, cache, survey))
        # In `vendor/`, the module `cloud/storage` lies in the folder of the module `cloud`.
        folders = {each.name: each.folder for each in modules}
        for module in modules:
            below = (name.removeprefix(f"{module.name}/") for name in folders if name.startswith(f"{module.name}/"))
            nested = (
                path for path in below if module.folder and folders[f"{module.name}/{path}"] == module.folder / path
            )
            yield module._replace(nested=tuple(nested))


def _required(project: Path, cache: Path, survey: Survey) -> Iterator[Package]:
    lines = list(_directives(survey.text(manifest := project / "go.mod")))
    replaced = {
        tuple(words[: words.index("=>")]): words[words.index("=>") + 1 :]
        for verb, words, _ in lines
        if verb == "replace" and "=>" in words[:-1]
    }
    listing = survey.text(project / "vendor/modules.txt") if lines else ""
    vendored = set(re.findall(r"^# (\S+) (\S+)", listing, re.MULTILINE))
    for verb, words, is_direct in lines:
        if verb != "require" or len(words) != 2:
            continue
        name, required = words
        source, *version = replaced.get((name, required)) or replaced.get((name,)) or words
        if (name, required) in vendored:
            folder = real(project / "vendor" / name)
        elif version:
            # The cache spells a capital as `!` and its lower case, for file systems that ignore case.
            folder = real(cache / re.sub(r"[A-Z]", lambda capital: f"!{capital[0].lower()}", f"{source}@{version[0]}"))
        else:
            folder = real(project / source)
        yield Package(
            name,
            version[0] if version else "local",
            ECOSYSTEM,
            folder if os.path.isdir(folder) else None,
            manifest,
            is_vouched_for=cache in folder.parents and "@" in folder.name,
            is_direct=is_direct,
            aliases=_short_names(name),
            published_as=source if version and source != name and is_name(source) else "",
            project=project,
        )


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


def _module_cache() -> Path:
    stored = text_of(platformdirs.user_config_path("go", appauthor=False, roaming=True) / "env")
    settings = dict(re.findall(r"^(\w+)=(.+)", stored, re.MULTILINE)) | {k: v for k, v in os.environ.items() if v}
    first_path = settings.get("GOPATH", "~/go").split(os.pathsep)[0]
    return real(os.path.expanduser(settings.get("GOMODCACHE") or f"{first_path}/pkg/mod"))
