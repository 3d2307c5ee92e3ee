"""Remote repositories: one commit's files, fetched into the cache."""

import re
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.full_tree import CommitTree
from nearfar.files.git import stays_inside
from nearfar.files.paths import without_lines
from nearfar.files.unpacked import TooLarge
from nearfar.git.repository import COMMIT_ID, SHORT_ID_CHARS, GitFailed, Objects, near_refs, new_objects
from nearfar.git.unpacking import TreeFile, files_of, unpack
from nearfar.permissions.policy import WITHIN, Mount
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place, Version
from nearfar.places.remote_urls import parse_remote
from nearfar.places.visit import Found, PlaceKind, PlaceVisit, Shared, WrittenPath, found_in, tidy
from nearfar.runtime.trees import Building, Built, StoredTree, Waiting, tree_key
from nearfar.text.printable import one_line
from nearfar.text.untrusted import quote_untrusted
from nearfar.web.git_protocol import Advertisement, WantedObjects
from nearfar.web.git_remotes import Fetch


class RemoteRef(NamedTuple):
    name: str
    commit: str
    path: str


class Remotes(PlaceKind):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._remotes, self._trees = shared.services.remotes, shared.services.trees

    async def open(self, path: WrittenPath, visit: PlaceVisit) -> list[Found]:
        (url, rest, otherwise), gate = parse_remote(path.text), visit.gate
        shown = url.origin + url.target
        await gate.admit_url(url)
        refs = await self._remotes.known_refs(url, gate)
        ref = refs and ref_in(rest, refs.advertisement)
        identity = self._remotes.identity(url)

        async def find(ref: RemoteRef) -> StoredTree | None:
            keys = (
                tree_key(identity, ref.commit),
                *(tree_key(identity, ref.commit, each) for each in _part(ref, visit)),
            )
            found = [await self._trees.find(each, visit.redact.fingerprint, visit.held) for each in keys]
            return next((each for each in found if each and (each.size_bytes or each is found[0])), None)

        # Before a download the refs are always asked for, since a forced push may have taken the commit away.
        is_here = ref and (await find(ref) or self._trees.was_started(tree_key(identity, ref.commit)))
        if not refs or not ref or not is_here or not (refs.is_fresh or ref.name == ref.commit):
            other = re.match(r"(?:refs/)?((?:pull|merge-requests|changes)/\d+/)", rest)
            refs = await self._remotes.ask_for_refs(url, gate, [f"refs/{other[1]}"] if other else [])
            if not (ref := ref_in(rest, refs.advertisement)) and otherwise:
                visit.notes.append(
                    f"#{one_line(rest[:100])} is no branch or tag there, so the default branch was used."
                )
                ref = ref_in(otherwise, refs.advertisement)
            if not ref:
                raise no_such_ref(shown, rest, refs.advertisement)
        prefix = f"{shown}@{ref.name}/"
        if not (tree := await find(ref)):
            fetch = await self._remotes.fetcher(url, refs, gate)
            part = _part(ref, visit) if refs.advertisement.can_filter else []
            tree = await self._fetch(fetch, identity, ref.commit, part, one_line(prefix[:-1]), visit)

        def new_place() -> Place:
            notice = " ".join([one_line(f"{prefix[:-1]} is commit {ref.commit}."), *tree.notices])
            version = Version(prefix[:-1], ref.commit, notice)
            files, mounts = CommitTree(tree.files, self._shared.queue), [Mount(WITHIN)]
            return Place(files, prefix, mounts, version=version, is_untrusted=True, is_redacted=tree.is_redacted)

        return found_in(await self._shared.open_places.get((prefix, tree.files, tree.made_at), new_place), ref.path)

    async def _fetch(
        self, fetch: Fetch, identity: str, commit: str, part: Sequence[str], subject: str, visit: PlaceVisit
    ) -> StoredTree:
        """Fetch only the `part` for a call that reads it, or if the whole is too large. Otherwise fetch the whole."""

        async def build(paths: Sequence[str]) -> StoredTree:
            waiting = Waiting(subject, visit.gate.seconds_left, visit.progress)
            clone = partial(_clone, fetch, commit, paths, subject, visit.redact)
            return await self._trees.build(tree_key(identity, commit, *paths), clone, waiting, visit.held)

        # An empty part is a path that does not exist, for which the whole gives a hint.
        if part and not visit.needs.searches and (tree := await build(part)).size_bytes:
            return tree
        try:
            return await build(())
        except ToolError as error:
            if not (part and error.data.get("is_too_large")) or not (tree := await build(part)).size_bytes:
                raise
        return tree


def _part(ref: RemoteRef, visit: PlaceVisit) -> list[str]:
    """Return the one path that is all the call needs of the commit. Empty if it needs more."""
    path = tidy(without_lines(ref.path))
    is_part = path and not visit.needs.whole_tree and "," not in path and stays_inside(path)
    return [path] if is_part else []


async def _clone(
    fetch: Fetch, commit: str, paths: Sequence[str], subject: str, redact: Redactor, building: Building
) -> Built:
    try:
        async with fetched_commit(fetch, commit, building, redact, paths) as (objects, files):
            return await unpack(objects, files, lambda path: path, building)
    except ToolError as error:
        is_too_large = isinstance(error, TooLarge)
        hint = " A file or folder in it may fit, or web_fetch may give one file." * is_too_large
        raise ToolError(
            f"Cannot open {subject}. {error}{hint}", error.data | ({"is_too_large": True} if is_too_large else {})
        ) from None


@asynccontextmanager
async def fetched_commit(
    fetch: Fetch, commit: str, building: Building, redact: Redactor, paths: Sequence[str] = ()
) -> AsyncIterator[tuple[Objects, list[TreeFile]]]:
    """Download a commit, or what it has at `paths`, and yield its objects and files for the context."""

    async def download(wanted: WantedObjects) -> None:
        with tempfile.TemporaryFile(dir=building.folder) as pack:

            def write(data: bytes) -> None:
                building.done_bytes += pack.write(data)
                if building.done_bytes > building.max_bytes:
                    raise TooLarge(building.max_bytes)

            await fetch(wanted, write)
            pack.seek(0)
            await objects.stream(["index-pack", "--stdin"], lambda _: None, pack)

    async with new_objects(commit, None, redact, building.folder) as objects:
        await objects.output("version")  # Without git, fail before the download.
        building.stage = "Downloading"
        try:
            await download(WantedObjects([commit], has_contents=not paths))
            if paths:
                listing = await objects.output("ls-tree", "-r", "-z", f"{commit}^{{commit}}", "--", *paths)
                if blobs := {each.decode() for each in re.findall(rb"(?:^|\0)\d++ blob (\w++)\t", listing)}:
                    await download(WantedObjects(sorted(blobs), is_commit=False))
            files = await files_of(objects, f"{commit}^{{commit}}", paths)
        except GitFailed as error:
            if error.is_disk_full:
                raise
            raise ToolError(f"The server sent no whole commit {commit[:SHORT_ID_CHARS]}.") from None
        yield objects, files


def ref_in(rest: str, advertisement: Advertisement) -> RemoteRef | None:
    """Find the longest start of `rest` that names a commit. As in git, a tag comes before a branch of its name."""
    refs = advertisement.refs

    def commit_of(name: str) -> str | None:
        return next(
            (refs[each] for kind in ("", "refs/", "refs/tags/", "refs/heads/") if (each := kind + name) in refs), None
        )

    ends = [found.start() for found in re.finditer(r"[/:]|\Z", rest)]
    for name, path in ((rest[:end], rest[end + 1 :]) for end in reversed(ends)):
        if commit := commit_of(name):
            short = advertisement.default_branch if name == "HEAD" else re.sub(r"^refs/(?:heads|tags)/", "", name)
            return RemoteRef(short if commit_of(short) == commit else name, commit, path)
    name, path = rest[: ends[0]].lower(), rest[ends[0] + 1 :]
    tips = {each for each in refs.values() if each.startswith(name)} if len(name) >= 7 else set()
    commit = name if COMMIT_ID.fullmatch(name) else tips.pop() if len(tips) == 1 else None
    return RemoteRef(commit, commit, path) if commit else None


def no_such_ref(repository: str, rest: str, advertisement: Advertisement) -> ToolError:
    names = [re.sub(r"^refs/(?:heads|tags)/", "", name) for name in advertisement.refs if name != "HEAD"]
    if not names:
        return ToolError(f"{repository} is empty.")
    rest = re.sub(r"^refs/(?:heads|tags)/", "", rest)
    # `feature/typo/app.py` is compared with as many parts as the refs under `feature/` have.
    first = rest.partition("/")[0]
    depth = max((name.count("/") + 1 for name in names if name.startswith(f"{first}/")), default=1)
    wanted = "/".join(rest.split("/")[:depth])
    what = "default branch" if wanted == "HEAD" else f"branch or tag {one_line(wanted[:200])}"
    hint = " A commit needs its whole id." if re.fullmatch(r"[0-9a-f]{4,39}", wanted) else ""
    return ToolError(f"{repository} has no {what}.{hint}{quote_untrusted(one_line(near_refs(wanted, names)))}")


KIND = Remotes
