"""The libraries of a Gradle build: from its lock files, or else from what its scripts say."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from nearfar.places.packages.jvm.gradle_scripts import SCRIPTS, Declared, Script
from nearfar.places.packages.jvm.poms import PomDependency, Poms, exact
from nearfar.places.packages.jvm.resolution import TEST, Doubt, Library, highest, later, nearest, packages_of
from nearfar.places.packages.jvm.stores import Stores
from nearfar.places.packages.package import Package, Survey, names_in, text_of


def gradle_packages(survey: Survey) -> Iterator[Package]:
    if not (
        files := {each: each / name for each in survey.projects for name in SCRIPTS if os.path.exists(each / name)}
    ):
        return
    poms = Poms(stores := Stores(next(iter(files)), survey), survey)
    scripts, by_path = dict[Path, Script](), dict[str, Script]()
    for folder in files:
        lineage = [each for each in (folder, *folder.parents) if each in survey.projects]
        scripts[folder] = script = Script(lineage, survey)
        for above in lineage[1:]:
            by_path[re.sub(r"[\W_]", "", str(folder.relative_to(above))).lower()] = script
    for folder, script in scripts.items():
        direct = [each.dependency for each in script.declarations if "library" in each.role]
        if locked := _locked(folder, survey):
            direct = [
                each._replace(version=locked[each.artifact].version) for each in direct if each.artifact in locked
            ]
            chosen = nearest([*direct, *locked.values()], locked, poms)
            libraries = {name: each._replace(doubt=Doubt.NONE) for name, each in chosen.items() if name in locked}
            direct = direct or list(locked.values())
        else:
            libraries = _resolve(script, by_path, poms, stores)
        yield from packages_of(libraries, direct, stores, files[folder])


def _resolve(script: Script, by_path: Mapping[str, Script], poms: Poms, stores: Stores) -> dict[str, Library]:
    used, declared, doubt = [script], list(script.declarations), script.doubt
    for path in (path for each in used for path in each.projects):  # It grows meanwhile.
        if not (other := by_path.get(path)):
            doubt = max(doubt, Doubt.HIGHER)
        elif other not in used:
            used.append(other)
            declared += (each for each in other.declarations if each.dependency.scope != TEST)
            doubt = max(doubt, other.doubt)
    # Tests and tools have class paths of their own, whose versions do not reach the program.
    libraries = _class_path(declared, script.values, poms)
    libraries |= _class_path([each for each in declared if each.dependency.scope != TEST], script.values, poms)
    # Module metadata, which Gradle prefers to a POM, can raise other libraries' versions.
    modules = (stores.file(artifact, each.dependency.version, ".module") for artifact, each in libraries.items())
    if any(re.search(r'"dependencyConstraints"|"(?:enforced-)?platform"', text_of(file)) for file in modules if file):
        doubt = max(doubt, Doubt.HIGHER)
    return {
        artifact: each.untold() if script.is_overridden(artifact) else each._replace(doubt=max(doubt, each.doubt))
        for artifact, each in libraries.items()
    }


def _class_path(declared: Sequence[Declared], values: Mapping[str, str], poms: Poms) -> dict[str, Library]:
    least, forced, is_whole = dict[str, PomDependency](), dict[str, PomDependency](), True
    for bom, role in (each for each in declared if "platform" in each.role):
        # Spring's plugin lets the build's properties overrule those of a BOM, whose names end so.
        given = {name: value for name, value in values.items() if name.endswith(".version") and role != "platform"}
        pom = poms.stored(bom.artifact, bom.version, given)
        is_whole = is_whole and bool(pom and pom.is_whole)
        for artifact, each in pom.managed.items() if pom else ():
            if role == "platform":
                least[artifact] = each._replace(version=later(each.version, least.get(artifact, each).version))
            else:
                forced[artifact] = each
    for each, role in declared:
        if each.version and (role == "strict library" or (role == "library" and each.artifact in forced)):
            forced[each.artifact] = each
    direct = [
        each._replace(version=each.version or (least | forced).get(each.artifact, each).version)
        for each, role in declared
        if "library" in role
    ]
    libraries = highest(direct, least, forced, poms)
    return libraries if is_whole else {artifact: each.untold() for artifact, each in libraries.items()}


def _locked(folder: Path, survey: Survey) -> dict[str, PomDependency]:
    older = folder / "gradle/dependency-locks"
    rows = [
        (*row, file.name)
        for file in (*(older / name for name in names_in(older)), folder / "gradle.lockfile")
        for row in re.findall(r"(?m)^([\w.-]+:[\w.-]+):([^=\s]+)=?(.*)", survey.text(file))
    ]
    # Of an artifact's versions, that on the program's own class path comes last, and wins.
    rows.sort(key=lambda row: bool(re.search(r"\b(?:compile|runtime)Classpath", f"{row[2]} {row[3]}")))
    return {artifact: PomDependency(artifact, exact(version)) for artifact, version, *_ in rows}
