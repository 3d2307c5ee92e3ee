"""The dependencies of a Mix project: those in `mix.lock`, from Hex or git, and those that `mix.exs` gives by path."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nearfar.files.reading import read_start
from nearfar.places.packages.package import Package, Survey, is_name, real, text_of

ECOSYSTEM = "Hex"

# "plug": {:hex, :plug, "1.15.3", "HASH", [:mix], [{:mime, "~> 2.0", [hex: :mime]}], …}, or {:git, "URL", "COMMIT", []}
_LOCKED = re.compile(r'(?m)^[ \t%{]*+"(\w+)"(?::| =>) \{:(hex|git), :?"?([^",]+)"?, "([^"]+)"(.*)')
_DEPENDENCY = re.compile(r"\{\s*+:(\w+),([^{}]{0,500})\}")


def mix_packages(survey: Survey) -> Iterator[Package]:
    for project in survey.projects:
        if not (manifest := survey.text(project / "mix.exs")) or re.search(r'lockfile: *"\.\./', manifest):
            continue  # An umbrella's application has its dependencies at the top.
        members = [
            project,
            *(each for each in survey.projects if each.parent.parent == project and each.parent.name == "apps"),
        ]
        declared = [(each, *found) for each in members for found in _dependencies(survey.text(each / "mix.exs"))]
        direct = {name for _, name, _ in declared}
        at_runtime = {name for _, name, options in declared if "only:" not in options or ":prod" in options}
        moved = re.search(r'deps_path: *"([^"]+)"', manifest)
        deps = project / (os.environ.get("MIX_DEPS_PATH") or (moved[1] if moved else "deps"))
        paths = {
            name: each / path[1]
            for each, name, options in declared
            if (path := re.search(r'\bpath: *"([^"]+)"', options))
        }
        locked = [each for each in _LOCKED.findall(survey.text(project / "mix.lock")) if each[0] not in paths]
        for name, kind, source, version, rest in [*locked, *((name, "path", name, "local", "") for name in paths)]:
            folder = real(paths.get(name, deps / name))
            is_current = os.path.isdir(folder) and _fetched(folder, kind, survey) in ("", version)
            needs = _dependencies(rest if kind == "hex" else text_of(folder / "mix.exs"))
            yield Package(
                name,
                version[:7] if kind == "git" else version,
                ECOSYSTEM,
                folder if is_current else None,
                project / "mix.lock",
                is_vouched_for=False,
                is_direct=name in direct,
                linked_from=deps / name,
                without=("_build", "deps") if kind == "path" else (),
                published_as=source if kind == "hex" and source != name and is_name(source) else "",
                project=project,
                is_dev=name in direct - at_runtime,
                requires=tuple(each for each, options in needs if "only:" not in options),
            )


def _dependencies(text: str) -> list[tuple[str, str]]:
    """List the tuples that can name a dependency, each with its options."""
    return _DEPENDENCY.findall(re.sub(r"(?m)^[ \t]*+#.*", "", text))


def _fetched(folder: Path, kind: str, survey: Survey) -> str:
    """Return the version or commit that is on disk. Empty if nothing records it."""
    if kind == "git":
        return (
            head
            if re.fullmatch(r"[0-9a-f]{40,64}", head := read_start(folder / ".git/HEAD", 99).decode("latin-1").strip())
            else ""
        )
    found = re.search(r'<<"version">>, ?<<"([^"]+)"', survey.text(folder / "hex_metadata.config"))
    return found[1] if found and kind == "hex" else ""
