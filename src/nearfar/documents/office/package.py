"""Opening the zip archive that an Office, OpenDocument or EPUB file is, and parsing its XML."""

import io
import posixpath
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from nearfar.errors import ToolError

MAX_UNPACKED_BYTES = 100_000_000
"""The most that the parts which are read whole may unpack to. Pictures are never read, and sheets are streamed."""
MAX_STREAMED_BYTES = 2_000_000_000
NEEDS_PASSWORD = "the file is encrypted, and needs a password. Look for an unprotected copy."

_CHUNK_BYTES = 1 << 19


class Relation(NamedTuple):
    kind: str
    """The last word of the relationship's type, such as `slide`."""
    target: str
    """The name of a part, or an address if `is_external`."""
    is_external: bool = False


class OfficePackage:
    """An archive's parts. Their names match in any letter case, as the formats require."""

    def __init__(self, body: bytes) -> None:
        self._archive = ZipFile(io.BytesIO(body))
        self._entries = {_folded(each.filename): each for each in self._archive.infolist()}
        self._trees: dict[str, Element] = {}
        self._relations: dict[str, dict[str, Relation]] = {}
        self._room, self._streaming_room = MAX_UNPACKED_BYTES, MAX_STREAMED_BYTES
        if any(each.flag_bits & 1 for each in self._entries.values()):
            raise ToolError(NEEDS_PASSWORD)

    def __contains__(self, name: str) -> bool:
        return _folded(name) in self._entries

    def read(self, name: str) -> bytes:
        """Return a part, or nothing if it is missing."""
        if not (entry := self._entries.get(_folded(name))):
            return b""
        if (room := self._room - entry.file_size) < 0:
            raise ToolError(f"its text unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB.")
        self._room = room
        with self._archive.open(entry) as part:
            return part.read(entry.file_size)

    def stream(self, name: str) -> Iterator[bytes]:
        """Yield a part in chunks. Raises KeyError if it is missing."""
        entry = self._entries[_folded(name)]
        if (room := self._streaming_room - entry.file_size) < 0:
            raise ToolError(f"its sheets unpack to more than the limit of {MAX_STREAMED_BYTES // 2 // 10**6:,} MB.")
        self._streaming_room = room
        with self._archive.open(entry) as part:
            yield from iter(lambda: part.read(_CHUNK_BYTES), b"")

    def tree(self, name: str) -> Element:
        """Return a part's XML without its namespaces. That of a missing part is one empty element."""
        if name not in self._trees:
            self._trees[name] = parse(data) if (data := self.read(name)) else Element("")
        return self._trees[name]

    def relations(self, name: str) -> dict[str, Relation]:
        """Return what a part refers to, by id. The name "" is the package itself."""
        if name not in self._relations:
            folder, file = posixpath.split(name)
            self._relations[name] = found = {}
            for each in self.tree(posixpath.join(folder, "_rels", f"{file}.rels")):
                target, is_external = each.get("Target", ""), each.get("TargetMode") == "External"
                kind = each.get("Type", "").rpartition("/")[2]
                found[each.get("Id", "")] = Relation(kind, target if is_external else joined(name, target), is_external)
        return self._relations[name]

    def related(self, name: str, *kinds: str) -> list[str]:
        """Return the names of the parts of these kinds that a part refers to."""
        return [each.target for each in self.relations(name).values() if each.kind in kinds and not each.is_external]

    def related_tree(self, name: str, kind: str) -> Element:
        return self.tree(next(iter(self.related(name, kind)), ""))

    def target(self, name: str, relation_id: str | None) -> str:
        """Return the part or the address that a part refers to by this id, or ""."""
        return relation.target if (relation := self.relations(name).get(relation_id or "")) else ""


def joined(name: str, reference: str) -> str:
    """Return the name of the part that a reference in the part `name` leads to."""
    path = posixpath.join("/", posixpath.dirname(name), reference.replace("\\", "/"))
    return posixpath.normpath(path).lstrip("/")


def parse(data: bytes) -> Element:
    return without_namespaces(fromstring(data.lstrip(b" \r\n")))


def without_namespaces(root: Element) -> Element:
    """Reduce all names in a tree to their local part. An attribute that names a relationship keeps `r:`."""
    for element in root.iter():
        element.tag = local_name(element.tag)
        if items := element.items():
            element.attrib = {local_name(name): value for name, value in items}
    return root


@cache
def local_name(name: str) -> str:
    space, _, local = name.rpartition("}")
    return f"r:{local}" if space.endswith("/relationships") and "/package/" not in space else local


def children(element: Element) -> Iterator[Element]:
    """Yield an element's children. Of content that is given in several forms, only the first is taken."""
    for child in element:
        if child.tag == "AlternateContent":
            yield from children(child[0]) if len(child) else ()
        else:
            yield child


def value(element: Element | None, path: str, attribute: str = "val") -> str:
    """Return an attribute of the first element at `path`, or ""."""
    found = None if element is None else element.find(path)
    return "" if found is None else found.get(attribute, "")


def integer(text: str | None, default: int = 0) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def is_true(text: str | None) -> bool:
    return text in ("1", "true", "on")


def is_on(element: Element | None) -> bool:
    """Whether a switch such as `<w:b/>` is present and not turned off."""
    return element is not None and is_true(element.get("val", "1"))


def _folded(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()
