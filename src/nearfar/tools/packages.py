"""What the file tools say of packages beyond their files: the list of them, and where an unknown name comes from."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from nearfar.code.search.hits import by_interest
from nearfar.code.search.searching import search_areas
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.permissions.policy import Mount
from nearfar.permissions.rules import PACKAGES
from nearfar.places.areas import areas_of
from nearfar.places.packages.imports import PATTERNS, ecosystem_of, importers_of
from nearfar.places.packages.package import Package, text_of
from nearfar.places.packages.python import normalized
from nearfar.places.target import Target, by_place
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.replies import Paging, StyledText, count_fitting, with_notices

MAX_HINT_SECONDS = 1.5
MAX_HINT_FILES = 40
MAX_HINTS = 3

_KEYWORDS = frozenset(
    "def class function fn func type struct enum trait interface impl const let var async await pub export default "  # noqa: SIM905
    "import from use new self this return as".split()
)


class ListedPackage(NamedTuple):
    path: str
    package: Package
    version: str
    remarks: list[str]


class PackageList(NamedTuple):
    packages: list[ListedPackage]
    paging: Paging
    hints: list[str]

    @property
    def found(self) -> bool:
        return bool(self.packages)

    def data(self) -> dict[str, Any]:
        entries = [
            {"name": each.package.name, "path": each.path, "type": "folder", "version": each.version or None}
            for each in self.packages
        ]
        return {"entries": entries, "total": self.paging.total, "next_offset": self.paging.next_offset}

    def render(self) -> StyledText:
        empty = "" if self.paging.total else "No installed packages were found."
        return with_notices(
            map(_show, self.packages), self.paging.notice("packages"), empty, *map(one_line, self.hints)
        )


async def list_packages(call: Call, offset: int, limit: int) -> PackageList:
    """Those that the project uses directly come first."""
    packages = call.services.places.packages
    await call.gate.admit_path([""], f"{PACKAGES}:", (Mount(PACKAGES),))
    installed = await packages.installed(fresh=True)

    def listed(package: Package) -> ListedPackage:
        checkpoint()
        is_foreign = packages.is_foreign(package)
        imported = package.import_names
        if all(name.startswith("_") or normalized(name) == normalized(package.name) for name in imported):
            imported = [] if normalized(package.name) in map(normalized, imported) else imported
        remarks = [
            f"import {', '.join(imported[:3])}" if imported and not is_foreign else "",
            f"really {package.published_as}" if package.published_as and not is_foreign else "",
            "" if package.is_direct else "indirect",
            "not on disk" if not package.folder else "outside the roots" if is_foreign else "",
        ]
        path = packages.path_of(installed, package)
        return ListedPackage(path, package, "" if is_foreign else package.version, list(filter(None, remarks)))

    def all_listed() -> list[ListedPackage]:
        shown = (
            each
            for each in installed.packages
            if not call.gate.denies((each.modules or ("",))[0], packages.mounts(each))
        )
        return sorted(map(listed, shown), key=lambda each: not each.package.is_direct)

    every, offset = await in_thread(all_listed), max(offset, 0)
    page = every[offset : offset + limit]
    page = page[: count_fitting(map(_show, page), call.settings)]
    return PackageList(page, Paging(offset, len(page), len(every)), installed.hints)


async def import_hint(call: Call, targets: Sequence[Target], texts: Sequence[str]) -> str:
    """A sentence on the packages that the roots import these names from. Empty if none is found in a moment."""
    words = [word for text in texts for word in re.findall(r"[A-Za-z_]\w+", re.sub(r"\\[A-Za-z]", " ", text))]
    words = list(dict.fromkeys(word for word in words if word not in _KEYWORDS))
    if not targets or not 0 < len(words) <= MAX_HINTS:
        return ""
    with suppress(TimeoutError, ToolError):
        async with asyncio.timeout(min(MAX_HINT_SECONDS, call.gate.seconds_left / 2)):
            return await _import_hint(call, targets, words)
    return ""


async def _import_hint(call: Call, targets: Sequence[Target], words: list[str]) -> str:
    packages = call.services.places.packages
    if not (installed := await packages.installed()).packages:
        return ""
    roots = [whole for own in by_place(targets).values() for whole in own[0].whole_place()]
    areas = await areas_of(roots, [f"*.{ending}" for ending in PATTERNS], False, with_contents=False)
    pattern = Pattern(tuple(words), case_sensitive=True, word=True)
    hits = (await search_areas(areas, pattern, call.redact, counting=True)).hits

    def sentences() -> dict[Package, str]:
        found: dict[Package, str] = {}
        for file in sorted(hits.files(), key=by_interest)[:MAX_HINT_FILES]:
            checkpoint()
            for word, module in importers_of(words, file.path, text_of(file.place.root / file.path)):
                for package, paths in installed.imported(module, ecosystem_of(file.path))[:1]:
                    path = packages.path_of(installed, package)
                    path += f"/{paths[0]}" if package.name == "python" else ""
                    if not call.gate.denies(paths[0], packages.mounts(package)):
                        about = "outside the roots" if packages.is_foreign(package) else package.version
                        found.setdefault(package, f"{word} is imported from {path} ({about})")
        return found

    said = list((await in_thread(sentences)).values())[:MAX_HINTS]
    return one_line(f"{'; '.join(said)}; to look there, give that as path.") if said else ""


def _show(listed: ListedPackage) -> StyledText:
    version = "" if listed.path.endswith(f"@{listed.version}") or not listed.version else f" {listed.version}"
    return [
        (listed.path, "folder"),
        (version, "number"),
        (f" ({'; '.join(listed.remarks)})" if listed.remarks else "", ""),
    ]
