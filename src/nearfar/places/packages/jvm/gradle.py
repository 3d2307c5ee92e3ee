"""The libraries of a Gradle build. Its scripts are programs, so only what they say plainly is taken as known."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from nearfar.places.packages.jvm.poms import UNTOLD, PomDependency, Poms, exact
from nearfar.places.packages.jvm.resolution import TEST, Library, highest, nearest, packages_of
from nearfar.places.packages.jvm.stores import Stores
from nearfar.places.packages.package import Package, Survey, names_in

_SCRIPTS = ("build.gradle", "build.gradle.kts")
_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*+"|'[^'\n]*+')|//.*|/\*(?s:.*?)(?:\*/|\Z)""")
# implementation("g:a:1"), testImplementation libs.junit, api(platform("g:bom:1")), runtimeOnly group: 'g', name: 'a'
_DECLARATION = re.compile(
    r"(?m)(?:^|[{;])[ \t]*+\"?(\w*(?:[iI]mplementation|[aA]pi|[cC]ompile(?:Only)?|[rR]untime(?:Only)?"
    r"|[aA]nnotationProcessor"
    r"|developmentOnly|kapt|ksp|mavenBom))\"?[ (]\s*+((?:[^\n;{}]|(?<=\$)\{[^}\n]*+\})++)"
)
_COORDINATES = re.compile(r"""["']([\w.-]+:[\w.-]+)(?::((?:\$\{[^}]*+\}|[^"':@])*+))?(?:[:@][^"']*)?["'](\s*\+)?""")
_NAMED_PART = re.compile(r"""\b(group|name|version) *[:=] *(?:["']([^"']*)["']|([\w.]+))""")
_ASSIGNMENT = re.compile(r"""\b(\w+)(?:["']\]?)?(?: *: *String)? *[=:,] *["']([^"'\n]*)["'](?! *\+)""")
_VARIABLE = re.compile(r"\$\{([^}]*+)\}|\$([\w.]*\w)")
_OVERRIDING = re.compile(r"\b(?:resolutionStrategy|dependencySubstitution|constraints|strictly|dependencyManagement)\b")
_MAX_BLOCK_CHARS = 20_000
_BOOT_PLUGIN = re.compile(r"""["']org\.springframework\.boot["']\)? +version +["']([^"']+)""")
_BOOT_BOM = "org.springframework.boot:spring-boot-dependencies"


def gradle_packages(survey: Survey) -> Iterator[Package]:
    scripts = [each / name for each in survey.projects for name in _SCRIPTS if os.path.exists(each / name)]
    if not scripts:
        return
    poms = Poms(stores := Stores(scripts[0].parent, survey), survey)
    for file in scripts:
        lineage = [each for each in (file.parent, *file.parent.parents) if each in survey.projects]
        build = _Build(lineage, survey)
        direct, libraries = build.resolve(poms)
        yield from packages_of(libraries, direct, stores, file)


class _Build:
    """One project of a build. `lineage` is its folder, and then those of the projects above it."""

    def __init__(self, lineage: list[Path], survey: Survey) -> None:
        texts = [
            _COMMENT.sub(lambda found: found[1] or "", "".join(survey.text(each / name) for name in _SCRIPTS))
            for each in lineage
        ]
        self._script, self._all_scripts = texts[0], "\n".join(texts)
        self._values: dict[str, str] = {}
        for folder, text in zip(lineage, texts, strict=True):
            assigned: dict[str, str] = {}
            for name, value in _ASSIGNMENT.findall(text):  # One that gets two values depends on a condition.
                assigned[name] = value if assigned.get(name, value) == value else UNTOLD
            properties = re.findall(
                r"(?m)^[ \t]*+([\w.-]+) *[=:] *(.*?)\s*$", survey.text(folder / "gradle.properties")
            )
            self._values = dict(properties) | assigned | self._values
        self._catalog = {
            name: each for folder in reversed(lineage) for name, each in _catalogs(folder / "gradle", survey)
        }
        older = lineage[0] / "gradle/dependency-locks"
        self._locks = [(survey.text(older / name), name) for name in names_in(older)]
        self._locks.append((survey.text(lineage[0] / "gradle.lockfile"), ""))

    def resolve(self, poms: Poms) -> tuple[list[PomDependency], dict[str, Library]]:
        """Return what the project names, and all that it gets."""
        declared, least, forced, is_whole = (
            list(self._declared()),
            dict[str, PomDependency](),
            dict[str, PomDependency](),
            True,
        )
        if "io.spring.dependency-management" in self._all_scripts:
            boot = _BOOT_PLUGIN.search(self._all_scripts)
            declared.append((PomDependency(_BOOT_BOM, self._filled(boot[1]) if boot else UNTOLD), "forcing"))
        for bom, role in (each for each in declared if each[1]):
            pom = poms.of(bom.artifact, bom.version)
            (forced if role == "forcing" else least).update(pom.managed if pom else {})
            is_whole = is_whole and bool(pom and pom.is_whole)
        direct = [each for each, role in declared if not role]
        forced |= {each.artifact: each for each in direct if each.version and (each.artifact in forced or each.type)}
        direct = [
            each._replace(version=each.version or (least | forced).get(each.artifact, each).version or UNTOLD)
            for each in direct
        ]
        if locked := self._locked():
            named = [each._replace(version=locked[each.artifact].version) for each in direct if each.artifact in locked]
            libraries = nearest([*named, *locked.values()], locked, poms)
            return named or list(locked.values()), {name: each for name, each in libraries.items() if name in locked}
        # Tests have a class path of their own, whose versions do not reach the program.
        libraries = highest(direct, least, forced, poms)
        libraries |= highest([each for each in direct if each.scope != TEST], least, forced, poms)
        overrides = " ".join(self._overrides())
        for artifact, library in libraries.items():
            if not is_whole or any(
                re.search(rf"""["':]{re.escape(each)}["':]""", overrides) for each in artifact.split(":")
            ):
                libraries[artifact] = library._replace(dependency=library.dependency._replace(version=UNTOLD))
        return direct, libraries

    def _overrides(self) -> Iterator[str]:
        """Yield the parts of the scripts that may change a version in ways that are not followed."""
        text = self._all_scripts
        for found in _OVERRIDING.finditer(text):
            if found[0] == "strictly":  # It follows the artifact that it is about.
                yield from [
                    each[0] for each in _COORDINATES.finditer(text, max(0, found.start() - 200), found.start())
                ][-1:]
            else:
                yield re.sub(r"mavenBom.*", "", _block_at(text, found.end()))

    def _declared(self) -> Iterator[tuple[PomDependency, str]]:
        """Yield each dependency, and for a BOM whether it is `forcing` or `raising`. A strict one has a `type`."""
        for configuration, text in _DECLARATION.findall(self._script):
            is_forcing = "enforcedPlatform" in text or configuration == "mavenBom"
            role = "forcing" if is_forcing else "raising" if re.search(r"\bplatform\b", text) else ""
            scope = TEST if re.search("[tT]est|^development", configuration) else "compile"
            for artifact, version in self._coordinates(text):
                kind = "strict" * version.endswith("!!")
                yield PomDependency(artifact, exact(version.removesuffix("!!")), scope, type=kind), role

    def _coordinates(self, text: str) -> list[tuple[str, str]]:
        if found := _COORDINATES.findall(text):
            return [
                (artifact, UNTOLD if is_joined else self._filled(version)) for artifact, version, is_joined in found
            ]
        parts = {key: quoted or f"${name}" for key, quoted, name in _NAMED_PART.findall(text)}
        if "group" in parts and "name" in parts:
            return [(self._filled(f"{parts['group']}:{parts['name']}"), self._filled(parts.get("version", "")))]
        return [
            each
            for name in re.findall(r"\w+(?:\.\w+)+", text)
            for each in self._catalog.get(name.removesuffix(".get"), ())
        ]

    def _filled(self, text: str) -> str:
        """Put in the variables. `${versions.gson}` and `${property("gson")}` go by their last word."""

        def value(found: re.Match[str]) -> str:
            name = re.fullmatch(r"""[\w.]*?(\w+)|[\w.]+[(\[]["']([\w.-]+)["'][)\]]""", found[1] or found[2] or "")
            return self._values.get(name[1] or name[2], UNTOLD) if name else UNTOLD

        return _VARIABLE.sub(value, text)

    def _locked(self) -> dict[str, PomDependency]:
        rows = [
            (*row, name)
            for text, name in self._locks
            for row in re.findall(r"(?m)^([\w.-]+:[\w.-]+):([^=\s]+)=?(.*)", text)
        ]
        # Of an artifact's versions, that on the program's own class path comes last, and wins.
        rows.sort(key=lambda row: bool(re.search(r"\b(?:compile|runtime)Classpath", f"{row[2]} {row[3]}")))
        return {artifact: PomDependency(artifact, exact(version)) for artifact, version, *_ in rows}


def _block_at(text: str, start: int) -> str:
    """Return the rest of a statement: to the end of its line, or of the braces that open there."""
    depth = 0
    for found in re.compile(r"[{}\n]").finditer(text, start, start + _MAX_BLOCK_CHARS):
        if (depth := depth + (found[0] == "{") - (found[0] == "}")) <= 0:
            return text[start : found.end()]
    return text[start : start + _MAX_BLOCK_CHARS]


def _catalogs(folder: Path, survey: Survey) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Yield the accessors of the version catalogs, such as `libs.junit.api`, each with its artifacts and versions."""
    for file in (folder / name for name in names_in(folder) if name.endswith(".versions.toml")):
        with suppress(ValueError, RecursionError, AttributeError, TypeError, KeyError):
            catalog, top = tomllib.loads(survey.text(file)), file.name.partition(".")[0]
            versions = catalog.get("versions", {})
            libraries = {
                _accessor(name): _library(each, versions) for name, each in catalog.get("libraries", {}).items()
            }
            yield from ((f"{top}.{name}", [each]) for name, each in libraries.items())
            for name, members in catalog.get("bundles", {}).items():
                yield f"{top}.bundles.{_accessor(name)}", [libraries[_accessor(each)] for each in members]


def _accessor(alias: str) -> str:
    return re.sub(r"[-_]", ".", alias)


def _library(entry: str | Mapping[str, Any], versions: Mapping[str, Any]) -> tuple[str, str]:
    if isinstance(entry, str):
        group, name, version, *_ = [*entry.split(":"), "", ""]
        return f"{group}:{name}", version
    rich = entry.get("version", "")
    rich = versions.get(rich["ref"], UNTOLD) if isinstance(rich, dict) and "ref" in rich else rich
    if isinstance(rich, dict):
        rich = f"{rich['strictly']}!!" if "strictly" in rich else rich.get("require") or rich.get("prefer", "")
    return str(entry.get("module") or f"{entry['group']}:{entry['name']}"), str(rich)
