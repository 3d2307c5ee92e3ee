"""Remote repositories: one commit's files, fetched into the cache."""

import re
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from nearfar.errors import ToolError
from nearfar.files.full_tree import CommitTree
from nearfar.files.paths import without_lines
from nearfar.git.repository import SHORT_ID_CHARS, GitFailed, Objects, near_refs, new_objects
from nearfar.git.unpacking import TooLarge, TreeFile, files_of, unpack
from nearfar.permissions.policy import WITHIN, Mount
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place, Version
from nearfar.places.visit import Found, PlaceKind, PlaceVisit, Shared, WrittenPath, found_in
from nearfar.runtime.trees import Building, Built, Waiting, tree_key
from nearfar.text.printable import one_line
from nearfar.text.untrusted import quote_untrusted
from nearfar.text.urls import Url, parse_url
from nearfar.web.git_protocol import Advertisement
from nearfar.web.git_remotes import Sink

_COMMIT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
# Forges are told by the shape of their paths, so that self-hosted ones work too. The earliest match counts.
_REPOSITORY_ENDS = (
    # /group/subgroup/repo/-/blob/main/app.py
    re.compile(r"(?P<repository>/.+?)/-/(?:tree|blob|raw|blame|commits?|tags)/"),
    # /owner/repo/src/branch/main/app.py
    re.compile(r"(?P<repository>/[^/]+/[^/]+|/.+?\.git)/(?:src|raw|blame)/(?P<kind>branch|tag|commit)/"),
    # /owner/repo/blob/main/app.py
    re.compile(r"(?P<repository>/[^/]+/[^/]+|/.+?\.git)/(?:tree|blob|raw|blame|commits?|releases/tag)/"),
    # /owner/repo/pull/7/files, /group/repo/-/merge_requests/7/diffs
    re.compile(r"(?P<repository>/[^/]+/[^/]+|/.+?(?=/-/))/(?P<request>pulls?|-/merge_requests)/(?P<number>\d+)\b"),
    # /owner/repo.git#v1, as npm writes it, and /owner/repo.git?ref=v1, as Terraform does
    re.compile(r"(?P<repository>/[^?#]+?\.git)(?:#|\?ref=)(?=.)"),
    # /owner/repo@main/app.py
    re.compile(r"(?P<repository>/.*?[^/])@"),
    # /owner/repo.git/app.py
    re.compile(r"(?P<repository>/.+?\.git)(?P<no_ref>/)"),
)
_REF_KINDS = {"branch": "refs/heads/", "tag": "refs/tags/"}

Fetch = Callable[[str, Sink], Awaitable[None]]


class RemotePath(NamedTuple):
    url: Url
    rest: str
    """The ref and then the path. A ref can hold slashes, so only the server's list tells where it ends."""


class RemoteRef(NamedTuple):
    name: str
    commit: str
    path: str


def parse_remote(text: str) -> RemotePath:
    scheme, slashes, address = text.strip().partition("//")
    host, slash, path = address.partition("/")
    origin, path = scheme + slashes + host, slash + path
    if origin.lower() == "https://raw.githubusercontent.com":
        origin, path = "https://github.com", re.sub(r"^(/[^/]+/[^/]+)/", r"\1/raw/", path)
    ends = [found for pattern in _REPOSITORY_ENDS if (found := pattern.match(path))]
    if not (end := min(ends, key=lambda found: found.end("repository"), default=None)):
        return RemotePath(_repository_url(origin + path), "HEAD")
    url, rest, groups = _repository_url(origin + end["repository"]), path[end.end() :], end.groupdict()
    if "request" in groups:
        return RemotePath(url, f"{'pull' if 'pull' in end['request'] else 'merge-requests'}/{end['number']}/head")
    start = "HEAD/" if "no_ref" in groups else _REF_KINDS.get(groups.get("kind", ""), "")
    return RemotePath(url, start + (rest if end[0].endswith("@") else _from_browser(rest)))


def _from_browser(rest: str) -> str:
    """Decode a URL's path, and drop a query (`?plain=1`) or a fragment (`#readme`). Lines and pages stay."""
    address = re.sub(r"\?[^#]*", "", rest)
    path = address.partition("#")[0]
    return unquote(address if without_lines(address) == path else path, errors="surrogateescape")


def _repository_url(text: str) -> Url:
    url = parse_url(text)
    return url._replace(target=url.target.partition("?")[0].rstrip("/"), fragment="")


class Remotes(PlaceKind):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._remotes, self._trees = shared.services.remotes, shared.services.trees

    async def open(self, path: WrittenPath, visit: PlaceVisit) -> list[Found]:
        (url, rest), gate = parse_remote(path.text), visit.gate
        shown = url.origin + url.target
        await gate.admit_url(url)
        refs = await self._remotes.known_refs(url, gate)
        ref = refs and ref_in(rest, refs.advertisement)
        identity = self._remotes.identity(url)
        # Before a download the refs are always asked for, since a forced push may have taken the commit away.
        find = partial(self._trees.find, secrets=visit.redact.fingerprint, held=visit.held)
        is_here = ref and (await find(key := tree_key(identity, ref.commit)) or self._trees.was_started(key))
        if not refs or not ref or not is_here or not (refs.is_fresh or ref.name == ref.commit):
            other = re.match(r"(?:refs/)?((?:pull|merge-requests|changes)/\d+/)", rest)
            refs = await self._remotes.ask_for_refs(url, gate, [f"refs/{other[1]}"] if other else [])
            if not (ref := ref_in(rest, refs.advertisement)):
                raise no_such_ref(shown, rest, refs.advertisement)
        key, prefix = tree_key(identity, ref.commit), f"{shown}@{ref.name}/"
        if not (tree := await find(key)):
            fetch = await self._remotes.fetcher(url, refs, gate)
            waiting = Waiting(one_line(prefix[:-1]), gate.seconds_left, visit.progress)
            clone = partial(_clone, fetch, ref.commit, waiting.subject, visit.redact)
            tree = await self._trees.build(key, clone, waiting, visit.held)

        def new_place() -> Place:
            notice = " ".join([one_line(f"{prefix[:-1]} is commit {ref.commit}."), *tree.notices])
            version = Version(prefix[:-1], ref.commit, notice)
            files, mounts = CommitTree(tree.files, self._shared.queue), [Mount(WITHIN)]
            return Place(files, prefix, mounts, version=version, is_untrusted=True, is_redacted=tree.is_redacted)

        return found_in(await self._shared.open_places.get((prefix, tree.files, tree.made_at), new_place), ref.path)


async def _clone(fetch: Fetch, commit: str, subject: str, redact: Redactor, building: Building) -> Built:
    try:
        async with fetched_commit(fetch, commit, building, redact) as (objects, files):
            return await unpack(objects, files, lambda path: path, building)
    except ToolError as error:
        raise ToolError(f"Cannot open {subject}. {error}", error.data) from None


@asynccontextmanager
async def fetched_commit(
    fetch: Fetch, commit: str, building: Building, redact: Redactor
) -> AsyncIterator[tuple[Objects, list[TreeFile]]]:
    """Download a commit and yield its objects and files. The repository lasts as long as the context."""
    async with new_objects(commit, None, redact, building.folder) as objects:
        await objects.output("version")  # Without git, fail before the download.
        with tempfile.TemporaryFile(dir=building.folder) as pack:

            def write(data: bytes) -> None:
                building.done_bytes += pack.write(data)
                if building.done_bytes > building.max_bytes:
                    raise TooLarge(building.max_bytes)

            building.stage = "Downloading"
            await fetch(commit, write)
            pack.seek(0)
            try:
                await objects.stream(["index-pack", "--stdin"], lambda _: None, pack)
                files = await files_of(objects, f"{commit}^{{commit}}")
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
    commit = name if _COMMIT_ID.fullmatch(name) else tips.pop() if len(tips) == 1 else None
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
