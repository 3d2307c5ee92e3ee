"""A POM as Maven sees it: with its parents, properties and imported BOMs applied."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nearfar.places.packages.jvm.stores import Stores
from nearfar.places.packages.package import Survey, text_of
from nearfar.runtime.threads import checkpoint

MAX_DEPTH = 25
"""The most parents, imports or properties that lead one to another."""
UNTOLD = "?"
"""The version of a dependency where only running the build would tell it."""

_PROPERTY = re.compile(r"\$\{([^{}]*)\}")
_MAX_VALUE_CHARS = 500


class PomDependency(NamedTuple):
    artifact: str
    version: str = ""
    scope: str = ""
    is_optional: bool = False
    exclusions: frozenset[str] = frozenset()
    type: str = ""
    classifier: str = ""


class Pom(NamedTuple):
    artifact: str
    version: str
    dependencies: list[PomDependency]
    managed: dict[str, PomDependency]
    is_whole: bool
    """Whether all its parents and BOMs were on disk."""


class _WrittenPom(NamedTuple):
    """A POM and its parents as they are written."""

    properties: dict[str, str]
    dependencies: list[Element]
    managed: list[Element]
    """The elements of both lists come nearest POM first."""
    is_whole: bool


class Poms:
    """The POMs of one project and of the repositories, each read once."""

    def __init__(self, stores: Stores, survey: Survey, given: Mapping[str, str] = {}, profiles: Collection[str] = ()):
        """`given` and `profiles` are the properties and the profiles that the project's command line sets."""
        self._stores, self._survey, self._given, self._profiles = stores, survey, given, profiles
        self._sources: dict[Path, _WrittenPom | None] = {}
        self._stored: dict[tuple[str, str], Pom | None] = {}
        self.members: dict[str, Path] = {}
        """The project's own POMs, which come before those of the repositories."""

    def of(self, artifact: str, version: str, depth: int = 0) -> Pom | None:
        if (key := (artifact, version)) not in self._stored:
            self._stored[key] = None
            file = self.members.get(artifact) or self._stores.file(artifact, version, ".pom")
            self._stored[key] = (
                self.at(file, self._given if artifact in self.members else {}, depth)
                if file and depth < MAX_DEPTH
                else None
            )
        return self._stored[key]

    def stored(self, artifact: str, version: str, given: Mapping[str, str]) -> Pom | None:
        return self.at(file, given) if (file := self._stores.file(artifact, version, ".pom")) else None

    def at(self, file: Path, given: Mapping[str, str] = {}, depth: int = 0) -> Pom | None:
        """Read a POM. The properties `given` overrule its own."""
        if not (source := self._source(file, 0)):
            return None
        properties, is_whole = source.properties | dict(given), source.is_whole
        listed = [_dependency(each, properties) for each in source.managed]
        # The plain jar's entry counts, where there are others for a classifier or a type.
        ranked = sorted(listed, key=lambda each: bool(each.classifier or each.type))
        managed = {each.artifact: each for each in reversed(ranked) if each.scope != "import"}
        for bom in (each for each in listed if each.scope == "import"):
            # A BOM that is missing might have overruled those after it.
            if not (imported := self.of(bom.artifact, bom.version, depth + 1)):
                is_whole = False
                break
            managed, is_whole = imported.managed | managed, is_whole and imported.is_whole
        dependencies: dict[tuple[str, str, str], PomDependency] = {}
        for each in (_dependency(element, properties) for element in source.dependencies):
            usual = managed.get(each.artifact, PomDependency("", UNTOLD))
            version, scope = each.version or usual.version or UNTOLD, each.scope or usual.scope or "compile"
            whole = each._replace(version=version, scope=scope, exclusions=each.exclusions | usual.exclusions)
            dependencies.setdefault((each.artifact, each.type, each.classifier), whole)
        own = _filled("${project.groupId}:${project.artifactId}", properties)
        return Pom(own, _filled("${project.version}", properties), list(dependencies.values()), managed, is_whole)

    def _source(self, file: Path, depth: int) -> _WrittenPom | None:
        if file not in self._sources:
            checkpoint()
            self._sources[file] = None
            is_own = not self._stores.vouches_for(file)
            if depth < MAX_DEPTH and (root := _parse(self._survey.text(file) if is_own else text_of(file))) is not None:
                self._sources[file] = self._with_parent(root, file, depth)
        return self._sources[file]

    def _with_parent(self, root: Element, file: Path, depth: int) -> _WrittenPom:
        group, name, version = (_text(root, f"parent/{each}") for each in ("groupId", "artifactId", "version"))
        parent = self._parent(root, file, f"{group}:{name}", version, depth) if name else _WrittenPom({}, [], [], True)
        parent = parent or _WrittenPom({}, [], [], False)
        own = {"parent.groupId": group, "parent.version": version, "artifactId": _text(root, "artifactId")}
        own |= {"groupId": _text(root, "groupId") or group, "version": _text(root, "version") or version}
        properties, parts = parent.properties | _properties(root), [root]
        is_own = not self._stores.vouches_for(file)
        profiles = [(each, self._is_active(each, is_own)) for each in root.iterfind("profiles/profile")]
        is_any_chosen = any(is_active for _, is_active in profiles)
        for profile, is_active in profiles:
            if is_active or (not is_any_chosen and _text(profile, "activation/activeByDefault") == "true"):
                properties, parts = properties | _properties(profile), [profile, *parts]
            elif is_active is None:
                properties |= {
                    key: UNTOLD for key, value in _properties(profile).items() if properties.get(key) != value
                }
                for element in profile.iterfind(".//dependency/version") if is_own else ():
                    element.text = UNTOLD
                parts = [profile, *parts] if is_own else parts
        return _WrittenPom(
            properties | {f"{prefix}.{key}": value for key, value in own.items() for prefix in ("project", "pom")},
            [
                *(each for part in parts for each in _last_of_each(part.iterfind("dependencies/dependency"))),
                *parent.dependencies,
            ],
            [*(each for part in parts for each in part.iterfind("dependencyManagement/*/dependency")), *parent.managed],
            parent.is_whole,
        )

    def _is_active(self, profile: Element, is_own: bool) -> bool | None:
        """Tell whether a profile is chosen. None if that depends on the JDK or the system."""
        conditions = {each.tag for each in profile.iterfind("activation/*")} - {"activeByDefault"}
        if (is_own and _text(profile, "id") in self._profiles) or not conditions:
            return is_own and _text(profile, "id") in self._profiles
        if "property" in conditions:
            name, wanted = (_text(profile, f"activation/property/{each}") for each in ("name", "value"))
            value = self._given.get(name.removeprefix("!"), "")
            holds = (
                (value == wanted.removeprefix("!")) != wanted.startswith("!")
                if wanted
                else bool(value) != name.startswith("!")
            )
            if not name.removeprefix("!").startswith("env.") and (not holds or len(conditions) == 1):
                return holds
        return None

    def _parent(self, root: Element, file: Path, artifact: str, version: str, depth: int) -> _WrittenPom | None:
        for source in filter(None, (self._source(each, depth + 1) for each in self._beside(root, file))):
            name, own = source.properties["project.artifactId"], source.properties["project.version"]
            if artifact.endswith(f":{name}") and (version in (own, "") or "$" in version + own):
                return source
        stored = self._stores.file(artifact, version, ".pom")
        return self._source(stored, depth + 1) if stored else None

    def _beside(self, root: Element, file: Path) -> Iterator[Path]:
        """Yield the file in the project at which a POM's parent may be."""
        path = root.findtext("parent/relativePath", "..").strip()
        if path and not self._stores.vouches_for(file):
            named = Path(os.path.normpath(file.parent / path))
            yield named / "pom.xml" if os.path.isdir(named) else named


def _parse(text: str) -> Element | None:
    # Old POMs have HTML's entities, which Maven allows. None can define its own.
    text = re.sub(r"\A\s*<\?xml[^>]*>|<!DOCTYPE[^>]*>|&(?!amp;|lt;|gt;|#)\w+;", "", text)
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError):
        return None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _last_of_each(dependencies: Iterable[Element]) -> Iterable[Element]:
    """Keep the later of two entries for one dependency, as Maven does."""
    fields = ("groupId", "artifactId", "type", "classifier")
    return {tuple(_text(each, name) for name in fields): each for each in dependencies}.values()


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _properties(element: Element) -> dict[str, str]:
    return {each.tag: (each.text or "").strip() for each in element.iterfind("properties/*")}


def _filled(text: str, properties: Mapping[str, str]) -> str:
    for _ in range(MAX_DEPTH):
        if "${" not in text or len(text) > _MAX_VALUE_CHARS:
            break
        text = _PROPERTY.sub(lambda found: properties.get(found[1], UNTOLD)[:_MAX_VALUE_CHARS], text)
    return text


def exact(version: str) -> str:
    """Return a version, or UNTOLD for a range or anything else that names no single one."""
    found = re.fullmatch(r"\[(\w[\w.+-]*)\]|(\w[\w.+-]*)", version)
    is_moving = version in ("LATEST", "RELEASE") or version.startswith("latest.") or version.endswith("+")
    return found[1] or found[2] if found and not is_moving else version and UNTOLD


def _dependency(element: Element, properties: Mapping[str, str]) -> PomDependency:
    def field(of: Element, name: str) -> str:
        return _filled(_text(of, name), properties)

    def artifact(of: Element) -> str:
        return f"{field(of, 'groupId')}:{field(of, 'artifactId')}"

    return PomDependency(
        artifact(element),
        exact(field(element, "version")),
        field(element, "scope"),
        field(element, "optional") == "true",
        frozenset(map(artifact, element.iterfind("exclusions/exclusion"))),
        field(element, "type").removesuffix("jar"),
        field(element, "classifier"),
    )
