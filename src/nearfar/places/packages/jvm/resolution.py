"""Choosing one version of each library that a project needs, directly or not, as Maven and Gradle do."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from nearfar.places.packages.jvm.poms import UNTOLD, PomDependency, Poms
from nearfar.places.packages.jvm.stores import Stores, version_order
from nearfar.places.packages.package import Package
from nearfar.runtime.threads import checkpoint

ECOSYSTEM = "Maven"
MAX_LIBRARIES = 5_000
MAX_VERSIONS_SHOWN = 10
TEST = "test"

_MAX_ROUNDS = 20
_NO_SOURCES = "as declarations from its classes, since its sources jar is not on disk"


class Doubt(IntEnum):
    """Which other versions could be the true one, given what was not understood. It matters only if one is on disk."""

    NONE = 0
    HIGHER = 1
    ANY = 2


class Library(NamedTuple):
    dependency: PomDependency
    requires: tuple[str, ...]
    doubt: Doubt

    def untold(self) -> "Library":
        return self._replace(dependency=self.dependency._replace(version=UNTOLD))


def nearest(direct: Sequence[PomDependency], forced: Mapping[str, PomDependency], poms: Poms) -> dict[str, Library]:
    """Resolve by Maven's rule: the version nearest to the project wins, and of equally near ones the first."""
    chosen: dict[str, Library] = {}
    waiting, doubt = deque((each, Doubt.NONE) for each in direct), Doubt.NONE
    while waiting and len(chosen) < MAX_LIBRARIES:
        checkpoint()
        wanted, own_doubt = waiting.popleft()
        if wanted.artifact in chosen:
            continue
        if not (pom := poms.of(wanted.artifact, wanted.version)):
            doubt = Doubt.ANY  # What it needs would have come before all that is found from here on.
        needs = []
        for each in pom.dependencies if pom else ():
            group, _, name = each.artifact.partition(":")
            is_excluded = wanted.exclusions & {each.artifact, f"{group}:*", f"*:{name}", "*:*"}
            if each.scope in ("compile", "runtime") and not each.is_optional and not is_excluded:
                usual = forced.get(each.artifact, PomDependency(""))
                exclusions = each.exclusions | wanted.exclusions | usual.exclusions
                needs.append(each.artifact)
                version = usual.version or each.version
                waiting.append(
                    (each._replace(version=version, exclusions=exclusions), Doubt.NONE if usual.version else doubt)
                )
        chosen[wanted.artifact] = Library(wanted, tuple(needs), own_doubt)
    return chosen


def highest(
    direct: Sequence[PomDependency], least: Mapping[str, PomDependency], forced: Mapping[str, PomDependency], poms: Poms
) -> dict[str, Library]:
    """Resolve by Gradle's rule: the highest version that anything asks for wins, and brings its own dependencies."""
    raised: dict[str, PomDependency] = {}
    for _ in range(_MAX_ROUNDS):
        pinned = raised | dict(forced)
        start = [each._replace(version=pinned.get(each.artifact, each).version or UNTOLD) for each in direct]
        chosen, wishes, doubt = nearest(start, pinned, poms), list(direct), Doubt.NONE
        for artifact, (dependency, requires, _) in chosen.items():
            pom = poms.of(artifact, dependency.version)
            doubt = doubt if pom else Doubt.HIGHER
            wishes += (each for each in (pom.dependencies if pom else ()) if each.artifact in requires)
            wishes += filter(None, [least.get(artifact)])
        before, raised = raised, {}
        for artifact, version, *_ in (each for each in wishes if each.version):
            known = raised.get(artifact, PomDependency(artifact, version))
            raised[artifact] = known._replace(version=later(version, known.version))
        if raised == before:
            return {name: each._replace(doubt=Doubt.NONE if name in forced else doubt) for name, each in chosen.items()}
    return {name: each._replace(doubt=Doubt.ANY) for name, each in chosen.items()}


def later(version: str, other: str) -> str:
    return UNTOLD if UNTOLD in (version, other) else max(version, other, key=version_order)


def packages_of(
    libraries: Mapping[str, Library], direct: Sequence[PomDependency], stores: Stores, manifest: Path
) -> Iterator[Package]:
    named, at_runtime = {each.artifact for each in direct}, {each.artifact for each in direct if each.scope != TEST}
    for artifact, (dependency, requires, doubt) in libraries.items():
        package = Package(
            artifact,
            dependency.version,
            ECOSYSTEM,
            None,
            manifest,
            is_vouched_for=False,
            is_direct=artifact in named,
            aliases=(artifact.partition(":")[2],),
            project=manifest.parent,
            is_dev=artifact in named and artifact not in at_runtime,
            requires=requires,
        )
        rivals = [each for each in stores.versions(artifact) if each != dependency.version] if doubt else []
        is_open = any(doubt is Doubt.ANY or later(each, dependency.version) == each for each in rivals)
        if dependency.version == UNTOLD or is_open:
            yield (package := package._replace(version="unknown", is_unsure=True))
        versions = stores.versions(artifact)[:MAX_VERSIONS_SHOWN] if package.is_unsure else [dependency.version]
        for version in versions:
            if not (jar := stores.jar(artifact, version, dependency.classifier)):
                yield package
                continue
            yield package._replace(
                version=version,
                folder=jar.parent,
                archive=jar.name,
                is_vouched_for=stores.vouches_for(jar),
                remark="" if jar.name.endswith("-sources.jar") else _NO_SOURCES,
            )
