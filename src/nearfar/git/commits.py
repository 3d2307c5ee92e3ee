"""Commits and the files that they changed, as git's log streams them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.git.repository import Objects
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.tasks import alongside
from nearfar.runtime.threads import in_thread
from nearfar.text.decoding import decode

MAX_RECORD_BYTES = 50_000_000
LIST_CHANGES = ("--raw", "-z", "--no-abbrev")

_FIELDS = ("%H", "%P", "%as", "%ct", "%aN", "%B")
_SUBMODULE_MODE = "160000"


class Change(NamedTuple):
    status: str
    """git's letter: A for added, D for deleted, R for renamed, C for copied, U for in conflict, M or T for modified.
    An untracked file has `?`."""
    old: str
    new: str
    """The path after the change. It equals `old` unless the file was renamed or copied."""
    old_mode: str = ""
    new_mode: str = ""
    old_id: str = ""
    new_id: str = ""

    @property
    def is_submodule(self) -> bool:
        return _SUBMODULE_MODE in (self.old_mode, self.new_mode)


class Commit(NamedTuple):
    id: str
    parents: list[str]
    date: str
    """The date on which it was written, as in 2024-03-01."""
    time: int
    """The Unix time at which it was committed."""
    author: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


TakeCommit = Callable[[Commit, bytes], bool | None]
"""A function that receives a commit, and what the log printed after it. Returning True ends the log."""


async def read_log(objects: Objects, arguments: Sequence[str], take: TakeCommit) -> None:
    # A message or a diff can hold any text, but cannot guess this.
    boundary, unfinished, is_ended = os.urandom(12).hex().encode(), bytearray(), False

    def consume(data: bytes) -> bool:
        nonlocal is_ended
        searched = max(0, len(unfinished) - len(boundary))
        unfinished.extend(data)
        if (last := unfinished.rfind(boundary, searched)) >= 0:
            records = bytes(unfinished[:last]).split(boundary)
            del unfinished[: last + len(boundary)]
            is_ended = any(take(*_parse(record, objects.redact)) for record in records if record)
        if len(unfinished) > MAX_RECORD_BYTES:
            raise ToolError(f"A commit's record is over {MAX_RECORD_BYTES:,} bytes. Try a narrower path.")
        return is_ended

    shape = f"--format={boundary.decode()}{'%x00'.join(_FIELDS)}%x00"
    await objects.stream(["log", shape, "--no-color", *arguments], consume)
    if not is_ended:
        consume(boundary)


async def commit_with_id(objects: Objects, commit: str) -> Commit:
    found: list[Commit] = []
    await read_log(objects, ["--max-count=1", commit], lambda each, _: found.append(each))
    return found[0]


async def commits_saying(objects: Objects, revisions: Sequence[str], text: str) -> list[str]:
    """List the ids of the commits whose message or author holds the text in any letter case, newest first."""
    wanted, found = text.casefold(), dict[str, int]()

    def take(commit: Commit, _: bytes) -> None:
        if wanted in commit.message.casefold():  # git also looks inside secrets.
            found[commit.id] = commit.time

    def take_author(commit: Commit, _: bytes) -> None:
        if wanted in commit.author.casefold() or part == text:
            found[commit.id] = commit.time

    # git looks at one line at a time, and folds only ASCII's letters, so it is asked for such a part.
    part = max(re.findall(r"[ -~]*", text), key=len)
    options = ["--fixed-strings", "--regexp-ignore-case", "--use-mailmap", *revisions]
    async with alongside(read_log(objects, [f"--author={part}", *options], take_author)) as by_author:
        await read_log(objects, [f"--grep={part}", *options], take)
        await by_author
    return sorted(found, key=lambda each: -found[each])


def pathspec(paths: Sequence[str]) -> list[str]:
    """Return the arguments that limit a command to `paths`, of which an empty one is the whole tree."""
    return ["--", *dict.fromkeys(paths)] if all(paths) else []


def changes_in(listing: bytes) -> Iterator[Change]:
    """Parse the output of LIST_CHANGES: `:100644 100644 OLD NEW R90`, then one path or two, each ended by NUL."""
    fields = iter(os.fsdecode(listing).split("\0"))
    for field in fields:
        if (entry := field.lstrip("\n")).startswith(":"):
            old_mode, new_mode, *ids, status = entry.lstrip(":").split(" ")
            old = next(fields)
            if status == "U" or entry.startswith("::"):
                yield Change("U", old, old)
            else:
                yield Change(status[0], old, next(fields) if status[0] in "RC" else old, old_mode, new_mode, *ids)


async def changes_of(objects: Objects, command: Sequence[str]) -> list[Change]:
    """List the files that differ. `command` is a diff command with what it compares."""
    listing = await objects.with_renames(lambda option: objects.output(*command, *LIST_CHANGES, option))
    return await in_thread(lambda: list(changes_in(listing)))


def _parse(record: bytes, redact: Redactor) -> tuple[Commit, bytes]:
    *fields, rest = record.split(b"\0", len(_FIELDS))
    commit, parents, date, time, author, message = map(decode, fields)
    message = redact(message.replace("\r\n", "\n").strip())
    return Commit(commit, parents.split(), date, int(time or 0), author, message), rest
