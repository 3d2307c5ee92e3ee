"""Choosing one version of each library that a project needs, directly or not, as Maven and Gradle do."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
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


class Library(NamedTuple):
    dependency: PomDependency
    requires: tuple[str, ...]
    asked: frozenset[str]
    """All the versions that were asked for."""


def nearest(direct: Sequence[PomDependency], forced: Mapping[str, PomDependency], poms: Poms) -> dict[str, Library]:
    """Resolve by Maven's rule: the version nearest to the project wins, and of equally near ones the first."""
    chosen: dict[str, Library] = {}
    waiting = deque(direct)
    while waiting and len(chosen) < MAX_LIBRARIES:
        checkpoint()
        if known := chosen.get((wanted := waiting.popleft()).artifact):
            chosen[wanted.artifact] = known._replace(asked=known.asked | {wanted.version})
            continue
        pom, needs = poms.of(wanted.artifact, wanted.version), []
        for each in pom.dependencies if pom else ():
            group, _, name = each.artifact.partition(":")
            is_excluded = wanted.exclusions & {each.artifact, f"{group}:*", f"*:{name}", "*:*"}
            if each.scope in ("compile", "runtime") and not each.is_optional and not is_excluded:
                usual = forced.get(each.artifact, PomDependency(""))
                exclusions = each.exclusions | wanted.exclusions | usual.exclusions
                needs.append(each._replace(version=usual.version or each.version, exclusions=exclusions))
        chosen[wanted.artifact] = Library(wanted, tuple(each.artifact for each in needs), frozenset({wanted.version}))
        waiting += needs
    return chosen


def highest(
    direct: Sequence[PomDependency], least: Mapping[str, PomDependency], forced: Mapping[str, PomDependency], poms: Poms
) -> dict[str, Library]:
    """Resolve by Gradle's rule: the highest version that anything asks for wins, and brings its own dependencies."""
    raised: dict[str, PomDependency] = {}
    for _ in range(_MAX_ROUNDS):
        pinned = raised | dict(forced)
        start = [each._replace(version=pinned.get(each.artifact, each).version) for each in direct]
        chosen = nearest(start, pinned, poms)
        before = dict(raised)
        for artifact, (dependency, _, asked) in chosen.items():
            pom = poms.of(artifact, dependency.version)
            wishes = [(artifact, each) for each in (*asked, least.get(artifact, dependency).version)]
            wishes += [
                (each.artifact, each.version)
                for each in (pom.dependencies if pom else ())
                if each.artifact in chosen[artifact].requires
            ]
            for wished, version in wishes:
                versions = {version, raised.get(wished, PomDependency("", version)).version}
                raised[wished] = PomDependency(
                    wished, UNTOLD if UNTOLD in versions else max(versions, key=version_order)
                )
        if raised == before:
            break
    return chosen


def packages_of(
    libraries: Mapping[str, Library], direct: Sequence[PomDependency], stores: Stores, manifest: Path
) -> Iterator[Package]:
    named, at_runtime = {each.artifact for each in direct}, {each.artifact for each in direct if each.scope != TEST}
    for artifact, (dependency, requires, _) in libraries.items():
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
        if dependency.version == UNTOLD:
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
