"""Writing some of an archive's members into a folder, as plain files under names that stay inside it."""

import errno
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from nearfar.documents.classfile import MAX_CLASS_BYTES, class_text
from nearfar.files.archives import Damaged, Member, damage_reported, members_of
from nearfar.files.reading import CLASS_SUFFIX, read_start
from nearfar.files.unpacked import FILE_OVERHEAD_BYTES, TooLarge, is_safe_name, redact_files
from nearfar.files.walking import is_inside
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.threads import checkpoint, in_joined_thread
from nearfar.runtime.trees import Building, Built
from nearfar.text.wording import some_of

MAX_MEMBER_BYTES = 250_000_000
MAX_DEPTH = 100

_PIECE_BYTES = 1 << 20
_UNUSABLE = "their names are unsafe or cannot be used here"


class WantedMembers(NamedTuple):
    path: str
    """The member or folder to write out. Empty for all."""
    names_only: bool
    """Whether the files are left empty."""


async def extract(
    archive: Path, selection: WantedMembers, denies: Callable[[str], bool], redact: Redactor, building: Building
) -> Built:
    """Write the selected members without their secrets. A class file is written as its declarations."""
    extraction, building.stage = _Extraction(selection, denies, building), "Unpacking"
    await in_joined_thread(lambda: extraction.run(archive))
    is_redacted = not selection.names_only and await redact_files(extraction.folder, list(extraction.written), redact)
    notices = [f"Left out, as {why}: {some_of(paths, 3)[:300]}." for why, paths in extraction.left_out.items()]
    return Built(building.done_bytes, notices, redact.fingerprint if is_redacted else None)


class _Extraction:
    def __init__(self, selection: WantedMembers, denies: Callable[[str], bool], building: Building) -> None:
        self.folder = building.folder / "files"
        self.written: set[str] = set()
        self.left_out: dict[str, list[str]] = defaultdict(list)
        self._selection, self._denies, self._building = selection, denies, building

    def run(self, archive: Path) -> None:
        # A zip knows its sizes beforehand, so one that is too large is refused before anything is written.
        if not self._selection.names_only and _has_index(archive):
            sizes = (each.size for each in self._selected(archive) if not self._obstacle(each))
            if sum(sizes) > self._building.max_bytes:
                raise TooLarge(self._building.max_bytes)
        for member in self._selected(archive):
            if obstacle := self._obstacle(member) or self._write(member):
                self.left_out[obstacle] += [] if member.is_folder else [member.path]
        self.left_out = {why: paths for why, paths in self.left_out.items() if paths}

    def _selected(self, archive: Path) -> Iterator[Member]:
        members = (each for each in members_of(archive) if is_inside(each.path, self._selection.path))
        return (each for each in members if not self._denies(each.path))

    def _obstacle(self, member: Member) -> str:
        if not is_safe_name(member.path) or member.path.count("/") > MAX_DEPTH:
            return _UNUSABLE
        if self._selection.names_only or member.is_folder:
            return ""
        return member.obstacle or f"they are over the limit of {MAX_MEMBER_BYTES // 10**6} MB" * (
            member.size > MAX_MEMBER_BYTES
        )

    def _write(self, member: Member) -> str:
        """Write a member, or return why it could not be. Of two with one name, the later stays, as with tar."""
        building, file = self._building, self.folder / member.path
        is_empty = self._selection.names_only or member.is_folder
        if building.done_bytes + (0 if is_empty else member.size) > building.max_bytes:
            raise TooLarge(building.max_bytes)
        building.done_bytes += FILE_OVERHEAD_BYTES
        try:
            os.makedirs(file if member.is_folder else file.parent, exist_ok=True)
            if not member.is_folder:
                # Where case is ignored, a name may be taken by another member's.
                with open(file, "wb" if member.path in self.written else "xb") as output:
                    self.written.add(member.path)
                    for piece in () if is_empty else _pieces(member):
                        building.done_bytes += output.write(piece)
        except Damaged:
            file.unlink()
            self.written.discard(member.path)
            return "they are damaged"
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise
            return _UNUSABLE
        return ""


def _pieces(member: Member) -> Iterator[bytes]:
    with damage_reported():
        if not (content := member.open()):
            return
        if member.path.endswith(CLASS_SUFFIX) and member.size <= MAX_CLASS_BYTES:
            text = class_text(data := content.read(member.size))
            yield text.encode("utf-8", "replace") if text else data
        while piece := content.read(_PIECE_BYTES):
            checkpoint()
            yield piece


def _has_index(archive: Path) -> bool:
    return read_start(archive, 2) == b"PK"
