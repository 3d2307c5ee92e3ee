"""What a Python project and its distributions require."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement

from nearfar.places.packages.package import Package, keys_of, names_in, text_of
from nearfar.places.packages.python import STANDARD_LIBRARY, normalized

_DEVELOPMENT = re.compile(r"(?i)dev|test|lint|doc|typ|bench|ci\b")


def with_requirements(packages: Sequence[Package], project: Path) -> list[Package]:
    """Fill in which distributions the project names, and what each requires with the extras that are asked of it."""
    python = next((each.version for each in packages if each.name == STANDARD_LIBRARY), "")
    by_name = {normalized(each.name): each for each in packages if each.name != STANDARD_LIBRARY}
    declared = list(_declared(project))
    own = {
        name
        for name, each in by_name.items()
        if each.folder and each.folder.is_relative_to(project) and not each.linked_from
    }
    needs: dict[str, dict[str, None]] = {name: {} for name in by_name}
    waiting = [(name, "") for name in by_name]
    waiting += [(normalized(each.name), extra) for each, _ in declared for extra in each.extras]
    for name, extra in waiting:  # It grows meanwhile.
        header = text_of(by_name[name].manifest).partition("\n\n")[0] if name in by_name else ""
        for each in _parsed(re.findall(r"(?m)^Requires-Dist: *(.+)", header)):
            if _applies(each, python, extra):
                needs[name][needed := normalized(each.name)] = None
                waiting += [(needed, one) for one in each.extras if (needed, one) not in waiting]
    named = {normalized(each.name) for each, _ in declared}
    at_runtime = {normalized(each.name) for each, is_dev in declared if not is_dev}
    if not named:  # Then what nothing else needs was installed for its own sake.
        named = at_runtime = by_name.keys() - {each for name in needs if name not in own for each in needs[name]}
    return [
        each._replace(
            is_direct=name in named,
            is_dev=name not in at_runtime,
            is_own=name in own,
            requires=tuple(by_name[needed].name for needed in needs[name] if needed in by_name),
        )
        for name, each in by_name.items()
    ]


def _declared(project: Path) -> Iterator[tuple[Requirement, bool]]:
    """Yield the project's requirements, each with whether it is only for development."""
    lists: list[tuple[Iterable[object], bool]] = []
    with suppress(ValueError, RecursionError, AttributeError, TypeError):
        manifest = tomllib.loads(text_of(project / "pyproject.toml"))
        about, tools = manifest.get("project", {}), manifest.get("tool", {})
        poetry = tools.get("poetry", {})
        lists += [([*about.get("dependencies", ()), *keys_of(poetry, "dependencies")], False)]
        lists += [
            (list(each), bool(_DEVELOPMENT.search(name)))
            for name, each in about.get("optional-dependencies", {}).items()
        ]
        lists += [(list(each), True) for each in manifest.get("dependency-groups", {}).values()]
        lists += [(keys_of(each, "dependencies"), name != "main") for name, each in poetry.get("group", {}).items()]
        lists += [([*tools.get("uv", {}).get("dev-dependencies", ()), *keys_of(poetry, "dev-dependencies")], True)]
    with suppress(ValueError, RecursionError):
        pipfile = tomllib.loads(text_of(project / "Pipfile"))
        lists += [(keys_of(pipfile, "packages"), False), (keys_of(pipfile, "dev-packages"), True)]
    files = [project / name for name in names_in(project) if "requirements" in name]
    files += [project / "requirements" / name for name in names_in(project / "requirements")]
    # A .txt file that was compiled from an .in file lists the indirect ones too.
    for file in (
        each
        for each in files
        if each.suffix == ".in" or (each.suffix == ".txt" and each.with_suffix(".in") not in files)
    ):
        lists += [
            (
                [re.split(r"\s[#\\]|\s--", line)[0] for line in text_of(file).split("\n")],
                bool(_DEVELOPMENT.search(file.name)),
            )
        ]
    return ((each, is_dev) for texts, is_dev in lists for each in _parsed(texts))


def _parsed(texts: Iterable[object]) -> Iterator[Requirement]:
    for text in texts:
        with suppress(ValueError, RecursionError):
            yield from [Requirement(text)] if isinstance(text, str) else ()


def _applies(requirement: Requirement, python: str, extra: str) -> bool:
    facts = {"extra": extra}
    if re.fullmatch(r"\d+\.\d+(?:\.\d+)?", python):
        facts |= {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python}
    with suppress(ValueError, KeyError):
        return not requirement.marker or requirement.marker.evaluate(facts)
    return False
