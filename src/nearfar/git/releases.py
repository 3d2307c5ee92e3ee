"""The first release that holds a commit: the earliest tag, by date, that has it and looks like a version."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from nearfar.git.repository import PEELED, Objects, Repository
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import checkpoint, in_thread

MAX_COMMITS = 300_000
"""The most commits whose release is worked out, from the newest tag back."""

_FORMAT = 1
_VERSION = re.compile(r"\d[._]\d|(?:^|[/@_-])[vV]\d+\Z")  # v1.2, curl-8_5_0, shop@1.0.0, v3
_KEY_CHARS = 14
_TAGS = f"--format={PEELED} %(creatordate:unix) %(refname:lstrip=2)"


class Releases(NamedTuple):
    names: Sequence[str] = ()
    commits: bytes = b""
    """A line for each name, with the starts of the ids of the commits that it was the first to hold."""
    is_whole: bool = True
    """Whether a commit that is not among them is in no release."""
    tips: Sequence[str] = ()
    """The id of each name's commit."""

    def of(self, commit: str) -> str | None:
        position = self.commits.find(f" {commit[:_KEY_CHARS]}".encode())
        return None if position < 0 else self.names[self.commits.count(b"\n", 0, position)]


async def releases_of(repository: Repository, objects: Objects, store: DiskStore) -> Releases:
    """Work out every commit's release in one walk, which is kept until the tags change."""
    rows = (line.split(" ", 2) for line in (await repository.ask("for-each-ref", _TAGS, "refs/tags") or "").split("\n"))
    tags = sorted(
        (int(row[1]), len(row[2]), row[2], row[0])
        for row in rows
        if len(row) == 3 and row[1].isdecimal() and _VERSION.search(row[2])
    )
    if not tags:
        return Releases()
    identity = (_FORMAT, "releases", tags, repository.cut_commits(), objects.grafts)
    key, names = hashlib.sha256(ascii(identity).encode()).hexdigest(), [objects.redact(each[2]) for each in tags]
    tips = [each[3] for each in tags]
    if stored := await in_thread(store.read, "code", key):
        return Releases(names, stored[1], bool(stored[0]), tips)
    command = ("rev-list", "--parents", "--ignore-missing", f"--max-count={MAX_COMMITS}", "--stdin")
    graph = await objects.output(*command, given=(f"{each}^{{commit}}" for each in tips))
    commits = await in_thread(_by_first_tag, graph, [each.encode() for each in tips])
    await in_thread(store.write, "code", key, is_whole := graph.count(b"\n") < MAX_COMMITS, commits)
    return Releases(names, commits, is_whole, tips)


def _by_first_tag(graph: bytes, tips: Sequence[bytes]) -> bytes:
    unreached = {ids[0]: ids[1:] for line in graph.split(b"\n") if (ids := line.split())}
    lines = []
    for tip in tips:
        checkpoint()
        own, pending = [b""], [tip]
        for commit in pending:  # It grows meanwhile.
            if (parents := unreached.pop(commit, None)) is not None:
                own.append(commit[:_KEY_CHARS])
                pending += parents
        lines.append(b" ".join(own))
    return b"\n".join(lines)
