"""What a Gradle script says plainly about dependencies. It is a program, so what is not understood is noted too."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nearfar.places.packages.jvm.poms import UNTOLD, PomDependency, exact
from nearfar.places.packages.jvm.resolution import TEST, Doubt
from nearfar.places.packages.package import Survey, names_in

SCRIPTS = ("build.gradle", "build.gradle.kts")

_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*+"|'[^'\n]*+')|//.*|/\*(?s:.*?)(?:\*/|\Z)""")
_BROKEN_LINE = re.compile(r"(?<=[,(])\s*\n\s*+")
_APPLIED = re.compile(r"""\bapply[ (]+from *[:=] *(?:[\w.]+\()?["'](?:\$\{?[\w.]+\}?/)?([^"'\n]+)""")
# implementation("g:a:1"), testImplementation libs.junit, api(platform("g:bom:1")), runtimeOnly group: 'g', name: 'a'
_DECLARATION = re.compile(r"""(?m)(?:^|(?<=[{;]))[ \t]*+["']?(\w++)["']?[ (] *+((?:[^\n;{}]|(?<=\$)\{[^}\n]*+\})++)""")
_CONFIGURATION = re.compile(r"(?i)\w*(?:implementation|api|compile(?:Only)?|runtime(?:Only)?)|mavenBom")
_TOOLS_CONFIGURATION = re.compile(r"(?i)\w*annotationProcessor|developmentOnly|kapt\w*|ksp\w*")
_NO_LIBRARY = re.compile(r"\b(?:files|fileTree|kotlin|gradleApi|gradleTestKit|localGroovy|testFixtures)\b")
_PROJECT = re.compile(r"""\bproject *\( *(?:path *[:=] *)?["']:([\w:.-]+)|\bprojects\.([\w.]+)""")
_COORDINATES = re.compile(r"""["']([\w.-]+:[\w.-]+)(?::((?:\$\{[^}]*+\}|[^"':@])*+))?(?:[:@][^"']*)?["'](\s*\+)?""")
_NAMED_PART = re.compile(r"""\b(group|name|module|version) *[:=] *(?:["']([^"']*)["']|([\w.]+))""")
_ASSIGNMENT = re.compile(
    r"""(?:["']([\w.-]++)["']\]? *[=:,]|\b(\w++)(?: *: *String)? *[=:])(?!=) *+(?:["']([^"'\n]*)["'](?! *\+)|(?=\w))"""
)
_VARIABLE = re.compile(r"\$\{([^}]*+)\}|\$([\w.]*\w)")
# name, versions.name, rootProject.ext.name, property("name"), extra["name"]
_REFERENCE = re.compile(r"""(?:[a-z]\w*\.)*(\w+)|[\w.]+[(\[]["']([\w.-]+)["'][)\]]""")
_OVERRIDING = re.compile(r"\b(?:resolutionStrategy|dependencySubstitution|constraints|dependencyManagement)\b")
_CHANGES_VERSIONS = re.compile(r"\b(?:force|forcedModules|useVersion|useTarget|substitute)\b")
_BOOT_PLUGIN = re.compile(r"""["']org\.springframework\.boot["']\)? +version +["']([^"']+)""")
# id("a.b"), apply plugin: "a.b", alias(libs.plugins.a), kotlin("jvm"). Gradle's own have no dot, and add no library.
_PUBLISHED_PLUGIN = re.compile(r"""\b(?:id|plugin)\b[ (:=]+["']([\w-]+\.[\w.-]+)|\balias *\(|\bkotlin *\(""")
_UNDERSTOOD_PLUGINS = ("org.springframework.boot", "io.spring.dependency-management")
_BOOT_BOM = "org.springframework.boot:spring-boot-dependencies"
_MAX_BLOCK_CHARS = 50_000


class Declared(NamedTuple):
    dependency: PomDependency
    role: Literal["library", "strict library", "platform", "enforced platform"]


class Script:
    """The script of one project, with what the projects above it add. `lineage` is its folder, and then theirs."""

    def __init__(self, lineage: list[Path], survey: Survey) -> None:
        texts = [_text_of(folder, lineage[-1], survey) for folder in lineage]
        inherited = [block for text in texts[1:] for block in _blocks(r"\b(?:sub|all)projects\b", text)]
        own = texts[0]
        for block in filter(str.strip, list(_blocks(r"\b(?:subprojects|buildscript)\b(?= *\{)", own))):
            own = own.replace(block, "")
        self._text, self._all_texts = "\n".join([own, *inherited]), "\n".join(texts)
        self.values: dict[str, str] = {}
        for folder, text in zip(lineage, texts, strict=True):
            listed = re.findall(r"(?m)^[ \t]*+([\w.-]+) *[=:] *(.*?)\s*$", survey.text(folder / "gradle.properties"))
            self.values = dict(listed) | _assigned(text) | self.values
        self._catalog = {name: each for folder in lineage[::-1] for name, each in _catalogs(folder / "gradle", survey)}
        self.declarations: list[Declared] = []
        self.projects: list[str] = []
        """The other projects that the program needs, as their paths without punctuation, in lower case."""
        has_plugins = not {"buildSrc", "build-logic"}.isdisjoint(names_in(lineage[-1]))
        has_plugins |= any(each not in _UNDERSTOOD_PLUGINS for each in _PUBLISHED_PLUGIN.findall(self._text))
        self.doubt = Doubt.HIGHER if has_plugins else Doubt.NONE
        for block in _blocks(r"\b(?:dependencies|imports)\b", self._text):
            self._read(block)
        if "io.spring.dependency-management" in self._all_texts:
            boot = _BOOT_PLUGIN.search(self._all_texts)
            bom = PomDependency(_BOOT_BOM, self._filled(boot[1]) if boot else UNTOLD)
            self.declarations.insert(0, Declared(bom, "enforced platform"))

    def is_overridden(self, artifact: str) -> bool:
        """Whether a part of the scripts may change an artifact's version, in a way that is not followed."""
        for block in (re.sub(r"mavenBom.*", "", each) for each in _blocks(_OVERRIDING.pattern, self._all_texts)):
            named = [name for name, _ in self._from_catalog(block)]
            if artifact in named or any(
                re.search(rf"""["':]{re.escape(each)}["':]""", block) for each in artifact.split(":")
            ):
                return True
            if _CHANGES_VERSIONS.search(block) and not (named or re.search(r"""["'][\w.-]*[a-z][\w.-]*["':]""", block)):
                return True
        return False

    def _read(self, block: str) -> None:
        if re.search(r"\b(?:if|when|switch) *\(", block):
            self.doubt = Doubt.ANY
        everywhere = _exclusions("".join(_blocks(r"\bconfigurations\b", self._text)))
        for found in _DECLARATION.finditer(block):
            configuration, text = found.groups()
            is_for_tools = _TOOLS_CONFIGURATION.fullmatch(configuration) or "test" in configuration.lower()
            if not (_CONFIGURATION.fullmatch(configuration) or _TOOLS_CONFIGURATION.fullmatch(configuration)):
                # A configuration of the script's own may feed the usual ones.
                self.doubt = max(self.doubt, Doubt.HIGHER if "extendsFrom" in self._text else Doubt.NONE)
            elif projects := _PROJECT.findall(text):
                self.projects += [] if is_for_tools else [re.sub(r"[\W_]", "", a + b).lower() for a, b in projects]
            elif coordinates := self._coordinates(text):
                options = _block_at(block, found.end()) if block.startswith("{", found.end()) else ""
                wanted = PomDependency(
                    "", scope=TEST if is_for_tools else "compile", exclusions=_exclusions(options) | everywhere
                )
                self.declarations += (
                    _declaration(wanted, *each, f"{configuration} {text}", options) for each in coordinates
                )
            elif not _NO_LIBRARY.search(text):
                self.doubt = max(self.doubt, Doubt.HIGHER)

    def _coordinates(self, text: str) -> list[tuple[str, str]]:
        if found := _COORDINATES.findall(text):
            return [(name, UNTOLD if is_joined else self._filled(version)) for name, version, is_joined in found]
        parts = {key: quoted or f"${name}" for key, quoted, name in _NAMED_PART.findall(text)}
        if "group" in parts and "name" in parts:
            return [(self._filled(f"{parts['group']}:{parts['name']}"), self._filled(parts.get("version", "")))]
        return self._from_catalog(text)

    def _from_catalog(self, text: str) -> list[tuple[str, str]]:
        accessors = re.findall(r"\w++(?:\.\w++)++", text)
        return [each for name in accessors for each in self._catalog.get(name.removesuffix(".get"), ())]

    def _filled(self, text: str) -> str:
        """Put in the variables. One that is reached through another, as `versions.gson` is, goes by its last word."""

        def value(found: re.Match[str]) -> str:
            name = _REFERENCE.fullmatch(written := found[1] or found[2] or "")
            is_ambiguous = written.endswith(".version") and written not in ("project.version", "rootProject.version")
            return self.values.get(name[1] or name[2], UNTOLD) if name and not is_ambiguous else UNTOLD

        return _VARIABLE.sub(value, text)


def _declaration(wanted: PomDependency, artifact: str, version: str, statement: str, options: str) -> Declared:
    version = UNTOLD if re.search(r"\bversion\b", options) else version
    wanted = wanted._replace(artifact=artifact, version=exact(version.removesuffix("!!")))
    if re.search(r"\b(?:enforcedPlatform|mavenBom)\b", statement):
        return Declared(wanted, "enforced platform")
    if re.search(r"\bplatform *\(", statement):
        return Declared(wanted, "platform")
    is_strict = version.endswith("!!") or re.search(r"\b(?:force|isForce|strictly)\b", options)
    return Declared(wanted, "strict library" if is_strict else "library")


def _exclusions(text: str) -> frozenset[str]:
    rules = (
        {key: quoted for key, quoted, _ in _NAMED_PART.findall(each)}
        for each in re.findall(r"\bexclude\b[^\n;]*", text)
    )
    named = {f"{each.get('group', '*')}:{each.get('module', '*')}" for each in rules if each}
    named |= {f"{group}:{name or '*'}" for group, name in re.findall(r'\bexclude\("([^"]+)"(?:, *"([^"]+)")?', text)}
    return frozenset(named | ({"*:*"} if re.search(r"[tT]ransitive *=? *false", text) else set()))


def _text_of(folder: Path, top: Path, survey: Survey) -> str:
    """Return a project's script and those that it applies, without comments, and with each statement on one line."""
    text = "".join(survey.text(folder / name) for name in SCRIPTS)
    for path in _APPLIED.findall(text):
        if path.endswith((".gradle", ".kts")):
            text += "\n" + (survey.text(folder / path) or survey.text(top / path))
    return _BROKEN_LINE.sub(" ", _COMMENT.sub(lambda found: found[1] or "", text))


def _assigned(text: str) -> dict[str, str]:
    """Return the variables' values. One that is computed, or that gets two, is UNTOLD."""
    pairs = {(quoted or name, value or UNTOLD) for quoted, name, value in _ASSIGNMENT.findall(text)}
    counts = Counter(name for name, _ in pairs)
    return {name: value if counts[name] == 1 else UNTOLD for name, value in pairs}


def _blocks(opening: str, text: str) -> Iterator[str]:
    """Yield what follows each match, up to the end of its statement. One inside another is part of that."""
    position, find = 0, re.compile(opening).search
    while found := find(text, position):
        yield (block := _block_at(text, found.end()))
        position = found.end() + len(block)


def _block_at(text: str, start: int) -> str:
    """Return the rest of a statement: to the end of its line, or of the braces that open there."""
    depth = 0
    for found in re.compile(r"(?<!\$)\{|\$\{[^}\n]*+\}|[}\n]").finditer(text, start, start + _MAX_BLOCK_CHARS):
        if found[0][0] != "$" and (depth := depth + (found[0] == "{") - (found[0] == "}")) <= 0:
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
