"""What a revision did to the definitions in its files, and the texts of the two sides."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Literal, NamedTuple

from nearfar.code.history import OpenHistory
from nearfar.errors import WorkerFailed
from nearfar.files.git import stamp_tracked
from nearfar.files.reading import read_start, text_from
from nearfar.files.walking import is_inside
from nearfar.git.commits import Change, Commit
from nearfar.git.comparison import UNCOMMITTED, UNSTAGED, changed_files, untracked
from nearfar.git.conflicts import unmerged_files
from nearfar.git.repository import GitFailed
from nearfar.git.unpacking import small_contents
from nearfar.languages.changes import MIN_LIKENESS, DefinitionChange, FileChanges, compare_definitions
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import FileKind, file_kind, reading_order
from nearfar.languages.locks import is_lock_file, version_changes
from nearfar.languages.registry import has_keys, language_of
from nearfar.permissions.redaction import MARK, Redactor
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.tasks import each_of
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.runtime.workers import Workers
from nearfar.text.decoding import is_binary

MAX_COMPARED_BYTES = 5_000_000
"""The size of the largest file whose two versions are read."""
FILES_AT_ONCE = 20
JOBS_AT_ONCE = 2
MAX_LOCK_FILES = 40
COMPARING_SHARE = 0.5
"""The share of the call's time for comparing the files in its paths. Half of the rest is for those elsewhere."""

_BYTES_PER_CHANGE = 3_000
_LINK_MODE = "120000"


class Texts(NamedTuple):
    old: str
    new: str
    has_changed_secret: bool


class Outcome(NamedTuple):
    """What became of one definition."""

    kind: Literal["added", "removed", "changed", "moved"]
    change: DefinitionChange
    source: str
    """Its file before."""
    target: str


class RevisionOutline(NamedTuple):
    commits: list[Commit]
    changes: list[Change]
    """The changed files, source first."""
    files: dict[Change, FileChanges]
    """Those that were compared."""
    outcomes: dict[Change, list[Outcome]]
    folded: set[Change]
    versions: dict[Change, list[str]]
    remarks: dict[Change, str]
    late: set[Change]
    """Those that time did not reach."""
    hidden_files: int
    elsewhere: list[Change]
    """The changed files outside the paths that were asked about."""


class _Move(NamedTuple):
    source: Change
    old: DefinitionChange
    target: Change
    new: DefinitionChange


def is_folded(path: str, named: Sequence[str]) -> bool:
    """Whether a file's diff is left out. It is not if the call names the file, or a folder of such files."""
    is_named = any(
        path == each or (path.startswith(f"{each}/") and file_kind(f"{each}/a") is FileKind.GENERATED) for each in named
    )
    return not is_named and (is_lock_file(path) or file_kind(path) is FileKind.GENERATED)


async def outline_revision(
    history: OpenHistory, named: Sequence[str], workers: Workers, cache: MemoryCache, seconds: float
) -> RevisionOutline:
    """Compare the definitions of the files in the paths `named`, and follow those that moved to or from elsewhere."""
    found = await changed_files(history.objects, history.visible, history.revision, named)
    changes, elsewhere = list(found.changes), list(found.elsewhere)
    if history.revision.state in (UNCOMMITTED, UNSTAGED):
        for patch in await untracked(history.visible, [""], history.objects.redact):
            (changes if any(is_inside(patch.change.new, path) for path in named) else elsewhere).append(patch.change)
    if history.revision.state and (unmerged := await unmerged_files(history.visible.repository)):
        inside = (path for path in unmerged if any(is_inside(path, each) for each in named))
        changes = [each for each in changes if each.new not in unmerged]
        changes += (Change("U", path, path) for path in inside if history.visible.shows(path))
    changes.sort(key=lambda each: (each.status != "U", reading_order(each.new)))
    folded = {each for each in changes if is_folded(each.new, named)}
    wanted = [each for each in changes if _has_definitions(each) and each not in folded and each not in found.remarks]
    compared = await _compare_files(history, wanted, workers, cache, seconds * COMPARING_SHARE)
    files = {each: own for each, own in compared.items() if own}
    came_or_went = (
        each for own in files.values() if not own.has_keys for each in own.changes if not (each.old and each.new)
    )
    words = sorted({each.latest.names[-1] for each in came_or_went})
    others = [each for each in elsewhere if words and language_of(each.new).is_parsed and not is_folded(each.new, ())]
    beyond = await _compare_files(history, others, workers, cache, seconds * (1 - COMPARING_SHARE) / 2, words)
    outcomes = await in_thread(_outcomes, files, {each: own for each, own in beyond.items() if own})
    versions, late = await locked_versions(history, folded), set(wanted).difference(compared)
    return RevisionOutline(
        found.commits, changes, files, outcomes, folded, versions, found.remarks, late, found.hidden_files, elsewhere
    )


async def locked_versions(history: OpenHistory, changes: Iterable[Change]) -> dict[Change, list[str]]:
    """Describe the versions that differ in each lock file among `changes`."""
    texts = await texts_of(history, sorted(each for each in changes if is_lock_file(each.new))[:MAX_LOCK_FILES])
    return {each: await in_thread(version_changes, each.new, own.old, own.new) for each, own in texts.items()}


async def texts_of(history: OpenHistory, changes: Sequence[Change]) -> dict[Change, Texts]:
    """Read both sides of each change, without their secrets. A binary or large file, or a link, has no entry."""
    top, redact = history.visible.repository.folders.top, history.objects.redact
    changes = [each for each in changes if not each.is_submodule and _LINK_MODE not in (each.old_mode, each.new_mode)]
    # A file that came from a path that may not be shown counts as added, and its old content stays unread.
    ids = {
        each: ("" if each.status in "A?" else each.old_id, "" if each.status == "D" else each.new_id)
        for each in changes
    }
    try:
        blobs = await small_contents(
            history.objects, [blob for own in ids.values() for blob in own if blob.strip("0")], MAX_COMPARED_BYTES
        )
    except GitFailed as error:
        if not (error.lacks_objects and history.objects.is_partial):
            raise
        return {}

    def on_disk(path: str) -> bytes | None:
        stamp = stamp_tracked(top, [path]).get(path)
        return read_start(top / path, MAX_COMPARED_BYTES) if stamp and stamp.size <= MAX_COMPARED_BYTES else None

    def read_all() -> dict[Change, Texts]:
        texts = {}
        for change, (old_id, new_id) in ids.items():
            checkpoint()
            old = b"" if change.status in "A?" else blobs.get(old_id)
            new = b"" if change.status == "D" else blobs.get(new_id) if new_id.strip("0") else on_disk(change.new)
            if old is not None and new is not None and not is_binary(old) and not is_binary(new):
                old_text, old_secrets = _redacted(old, change.old, redact)
                new_text, new_secrets = _redacted(new, change.new, redact)
                is_changed = any(new_secrets.get(line, own) != own for line, own in old_secrets.items())
                texts[change] = Texts(old_text, new_text, is_changed)
        return texts

    return await in_thread(read_all)


def _redacted(data: bytes, path: str, redact: Redactor) -> tuple[str, dict[str, set[str]]]:
    """Return a file's text without its secrets, and for each line that lost one, the lines that it stands for."""
    text, encoding = text_from(data, path, redact)
    secrets: dict[str, set[str]] = {}
    if MARK in text:
        for shown, line in zip(text.split("\n"), data.decode(encoding, "replace").split("\n"), strict=False):
            if MARK in shown:
                secrets.setdefault(shown.strip(), set()).add(line.strip())
    return text, secrets


def _has_definitions(change: Change) -> bool:
    language = language_of(change.new)
    return change.status != "U" and bool(language.is_parsed or has_keys(change.new) or language.heading_finder)


async def _compare_files(
    history: OpenHistory,
    changes: Sequence[Change],
    workers: Workers,
    cache: MemoryCache,
    seconds: float,
    holding: Sequence[str] = (),
) -> dict[Change, FileChanges | None]:
    """Compare each file's definitions. One that cannot be read has None, and one that time did not reach no entry.

    With `holding`, only the files that have one of those words are compared.
    """
    compared: dict[Change, FileChanges | None] = {}

    async def compare(file: tuple[Change, Texts]) -> None:
        change, texts = file

        async def make() -> tuple[FileChanges, int]:
            arguments = change.old, texts.old, change.new, texts.new
            found = await workers.run(compare_definitions, *arguments, input_bytes=len(texts.old) + len(texts.new))
            return found, _BYTES_PER_CHANGE * len(found.changes)

        key = (change.old, change.new, *(blake2b(each.encode("utf-8", "replace")).digest() for each in texts[:2]))
        try:
            found = await cache.get_or_make(FileChanges, key, make)
            compared[change] = found._replace(has_changed_secret=texts.has_changed_secret)
        except WorkerFailed:
            compared[change] = None

    with suppress(TimeoutError):
        async with asyncio.timeout(min(seconds, 86_400)):
            for start in range(0, len(changes), FILES_AT_ONCE):
                texts = await texts_of(history, batch := changes[start : start + FILES_AT_ONCE])
                compared |= {each: None for each in batch if each not in texts}
                wanted = [
                    (each, own)
                    for each, own in texts.items()
                    if not holding or any(word in side for word in holding for side in own[:2])
                ]
                await each_of(wanted, compare, JOBS_AT_ONCE)
    return compared


def _outcomes(files: dict[Change, FileChanges], beyond: dict[Change, FileChanges]) -> dict[Change, list[Outcome]]:
    """Tell what became of each definition in `files`. A move is listed with the file that it left, if that is one."""
    moves = {id(side): move for move in _moves_among(files | beyond) for side in (move.old, move.new)}
    outcomes: dict[Change, list[Outcome]] = {change: [] for change in files}
    for change, file in files.items():
        for each in file.changes:
            if not (move := moves.get(id(each))):
                kind: Literal["changed", "added", "removed"] = (
                    "removed" if not each.new else "changed" if each.old else "added"
                )
                outcomes[change].append(Outcome(kind, each, change.old, change.new))
            elif move.old is each or move.source not in files:
                whole = DefinitionChange(move.old.old, move.new.new)
                outcomes[change].append(Outcome("moved", whole, move.source.old, move.target.new))
    return outcomes


def _moves_among(files: dict[Change, FileChanges]) -> list[_Move]:
    """Pair each removed definition with the added one that has its last name and is most like it."""
    every = [(change, each) for change, file in files.items() if not file.has_keys for each in file.changes]
    added: dict[tuple[str, DefinitionKind], list[tuple[Change, DefinitionChange]]] = defaultdict(list)
    for change, each in every:
        if not each.old:
            added[each.latest.names[-1], each.latest.kind].append((change, each))
    candidates: list[tuple[float, bool, _Move]] = []
    for change, gone in ((change, each) for change, each in every if not each.new):
        checkpoint()
        for target, come in added.get((gone.latest.names[-1], gone.latest.kind), ()):
            assert gone.old and come.new
            if (likeness := gone.old.likeness(come.new)) >= MIN_LIKENESS:
                candidates.append(
                    (-likeness, gone.latest.names != come.latest.names, _Move(change, gone, target, come))
                )
    moves, taken = [], set[int]()
    for *_, move in sorted(candidates, key=lambda each: each[:2]):
        if taken.isdisjoint((id(move.old), id(move.new))):
            taken.update((id(move.old), id(move.new)))
            moves.append(move)
    return moves
