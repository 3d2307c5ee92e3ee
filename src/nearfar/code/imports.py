"""Telling which package a name is imported from, when a call did not find it. This is a hint, based only on text."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from nearfar.code.search.hits import by_interest
from nearfar.code.search.searching import search_areas
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.languages.registry import LANGUAGES, language_of
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import areas_of
from nearfar.places.packages import Packages
from nearfar.places.packages.package import Package, text_of
from nearfar.places.places import Places
from nearfar.places.target import Target, by_place
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.printable import one_line

MAX_HINT_SECONDS = 1.5
MAX_HINT_FILES = 40
MAX_HINTS = 3
_KEYWORDS = frozenset(
    "def class function fn func type struct enum trait interface impl const let var async await pub export default "  # noqa: SIM905
    "import from use new self this return as".split()
)


async def import_hint(
    targets: Sequence[Target], texts: Sequence[str], places: Places, gate: Gate, redact: Redactor
) -> str:
    """Name the packages that the roots import these names from. Empty if none is found in a moment."""
    words = [word for text in texts for word in re.findall(r"[A-Za-z_]\w+", re.sub(r"\\[A-Za-z]", " ", text))]
    words = list(dict.fromkeys(word for word in words if word not in _KEYWORDS))
    targets = [each for each in targets if not each.place.version]
    if not targets or not 0 < len(words) <= MAX_HINTS:
        return ""
    with suppress(TimeoutError, ToolError):
        async with asyncio.timeout(min(MAX_HINT_SECONDS, gate.seconds_left / 2)):
            return await _import_hint(targets, words, places.packages, gate, redact)
    return ""


async def _import_hint(
    targets: Sequence[Target], words: list[str], packages: Packages, gate: Gate, redact: Redactor
) -> str:
    if not (installed := await packages.installed()).packages:
        return ""
    roots = [whole for own in by_place(targets).values() for whole in own[0].whole_place()]
    globs = [f"*{ending}" for each in LANGUAGES if each.imports for ending in each.files.split()]
    areas = await areas_of(roots, globs, False, with_contents=False)
    pattern = Pattern(tuple(words), case_sensitive=True, word=True)
    hits = (await search_areas(areas, pattern, redact, counting=True)).hits

    def sentences() -> dict[Package, str]:
        found: dict[Package, str] = {}
        for file in sorted(hits.files(), key=by_interest)[:MAX_HINT_FILES]:
            checkpoint()
            for word, module in _importers_of(words, file.path, text_of(file.place.root / file.path)):
                for package, paths in installed.imported(module, language_of(file.path).ecosystem)[:1]:
                    path = packages.path_of(installed, package)
                    path += f"/{paths[0]}" if package.name == "python" else ""
                    if not package.is_own and not gate.denies(paths[0], packages.mounts(package)):
                        about = "outside the roots" if packages.is_foreign(package) else package.version
                        found.setdefault(package, f"{word} is imported from {path} ({about})")
        return found

    said = list((await in_thread(sentences)).values())[:MAX_HINTS]
    return one_line(f"{'; '.join(said)}; to look there, give that as path.") if said else ""


def _importers_of(words: Collection[str], path: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield each word that the file imports, or uses as in `module.word`, with that module as a path after `pkg:`."""
    language = language_of(path)
    owners = {word: {word, *re.findall(rf"\b(\w+)(?:\.\w+)*?(?:\.|::){re.escape(word)}\b", text)} for word in words}
    for found in re.finditer(language.imports, text, re.MULTILINE):
        both = found.groupdict().get("both")
        for module, names in (
            [(each.split()[0], each) for each in both.split(",") if each.strip()]
            if both
            else [(found["module"], found["names"])]
        ):
            bound = set(re.findall(r"\w+", names))
            module = module.replace(language.module_separator, "/")
            yield from ((word, module) for word in words if not owners[word].isdisjoint(bound))
