"""The modules that `go.mod` requires: in the module cache, in `vendor/`, or where a `replace` puts them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from nearfar.places.packages.package import Package, Survey, real, text_of

ECOSYSTEM = "Go"


def go_packages(survey: Survey) -> Iterator[Package]:
    cache = _module_cache()
    for project in survey.projects:
        lines = list(_directives(survey.text(manifest := project / "go.mod")))
        replaced = {
            tuple(words[: words.index("=>")]): words[words.index("=>") + 1 :]
            for verb, words, _ in lines
            if verb == "replace" and "=>" in words[:-1]
        }
        vendored = survey.text(project / "vendor/modules.txt") if lines else ""
        for (name, version), is_direct in (
            (words, direct) for verb, words, direct in lines if verb == "require" and len(words) == 2
        ):
            source, *other_version = replaced.get((name, version)) or replaced.get((name,)) or (name, version)
            if re.search(rf"^# {re.escape(name)} {re.escape(version)}(?: |$)", vendored, re.MULTILINE):
                folder = real(project / "vendor" / name)
            elif other_version:
                # The cache spells a capital as `!` and its lower case, for file systems that ignore case.
                folder = real(
                    cache / re.sub(r"[A-Z]", lambda capital: f"!{capital[0].lower()}", f"{source}@{other_version[0]}")
                )
            else:
                folder = real(project / source)
            version = other_version[0] if other_version else "local"
            is_cached = cache in folder.parents and "@" in folder.name
            yield Package(
                name, version, ECOSYSTEM, folder if os.path.isdir(folder) else None, manifest, is_cached, is_direct
            )


def _directives(text: str) -> Iterator[tuple[str, list[str], bool]]:
    """Each one's verb and words, and whether it lacks the comment `// indirect`. Blocks are taken apart."""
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
