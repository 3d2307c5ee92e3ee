"""Where a repository's files come from: a commit of a local repository, or of one that a git URL names."""

import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.git.checkout import GitFolders, git_folders
from nearfar.git.repository import Objects, Repository, open_repository
from nearfar.git.unpacking import TreeFile, files_of
from nearfar.permissions.gate import Gate
from nearfar.places.catalog.records import is_url
from nearfar.places.remote_urls import parse_remote
from nearfar.places.remotes import fetched_commit, no_such_ref, ref_in
from nearfar.runtime.trees import Building
from nearfar.settings import Settings
from nearfar.web.git_remotes import GitRemotes

_OTHER_REMOTE = re.compile(r"\w[\w+]*://|[\w.-]+@[\w.-]+:")


class SourceCommit(NamedTuple):
    id: str
    folder: Path | None
    """The checkout, if there is one."""
    open: Callable[[], AbstractAsyncContextManager[tuple[Objects, list[TreeFile]]]]
    """A function that opens the commit's objects and lists its files. For a URL, it downloads them."""


def recorded_source(written: str, base: Path) -> str:
    """Return a source as the catalog keeps it for later syncs. A relative folder is taken from `base`."""
    if is_url(written):
        if (url := parse_remote(written).url).userinfo:
            raise ToolError(
                f"The URL of {url.origin}{url.target} holds a login, which every reader of the catalog would see. "
                "Put that under credentials in config.toml."
            )
        return written.strip().partition("?")[0]
    if _OTHER_REMOTE.match(written) and not os.path.exists(base / written):
        raise ToolError("A remote repository is fetched over http or https only. Give its https:// address.")
    folder, ref = _folder_and_ref(os.path.join(base, os.path.expanduser(written)))
    return f"{folder}@{ref}" if ref else str(folder)


def name_for(source: str) -> str:
    """Return the repository's own name: the last part of its URL or folder."""
    path = parse_remote(source).url.target if is_url(source) else _folder_and_ref(source)[0].as_posix()
    return path.removesuffix(".git").rstrip("/").rpartition("/")[2]


async def commit_of(source: str, gate: Gate, remotes: Callable[[], GitRemotes], settings: Settings) -> SourceCommit:
    """Find the commit that the source's ref names now."""
    return await (_remote(source, gate, remotes(), settings) if is_url(source) else _local(source, gate, settings))


def _folder_and_ref(source: str) -> tuple[Path, str]:
    """Split `FOLDER` or `FOLDER@REF`. A folder may have an `@` in its name, and wins."""
    for end in reversed([found.start() for found in re.finditer(r"@|\Z", source)]):
        if os.path.isdir(source[:end]) and (end == len(source) or source[end - 1] not in "/\\"):
            return Path(os.path.realpath(source[:end])), source[end + 1 :]
    raise ToolError(f"{source} is neither a folder on this machine nor an http or https URL.")


async def _local(source: str, gate: Gate, settings: Settings) -> SourceCommit:
    folder, ref = _folder_and_ref(source)
    if is_bare := (folder / "HEAD").is_file() and (folder / "objects").is_dir():
        repository = Repository(GitFolders(folder, folder, folder), folder)
    elif not (folders := git_folders(folder)):
        raise ToolError(f"{folder} is not a git repository, and the catalog holds commits.")
    elif folders.top != folder:
        raise ToolError(f"{folder} is only a folder in the repository {folders.top}. Give that as the source.")
    else:
        repository = await open_repository(folder, "", gate, str(folder))
    commit = await repository.commit_named(ref or "HEAD")

    @asynccontextmanager
    async def opened() -> AsyncIterator[tuple[Objects, list[TreeFile]]]:
        async with repository.objects(commit, settings.redactor()) as objects:
            yield objects, await files_of(objects, commit)

    return SourceCommit(commit, None if is_bare else folder, opened)


async def _remote(source: str, gate: Gate, remotes: GitRemotes, settings: Settings) -> SourceCommit:
    url, rest, _ = parse_remote(source)
    await gate.admit_url(url)
    refs = await remotes.ask_for_refs(url, gate)
    if not (ref := ref_in(rest, refs.advertisement)):
        raise no_such_ref(url.origin + url.target, rest, refs.advertisement)
    if ref.path.strip("/"):
        raise ToolError(f"{source} names a path in a repository. Give the whole of it: {url.origin}{url.target}")

    @asynccontextmanager
    async def opened() -> AsyncIterator[tuple[Objects, list[TreeFile]]]:
        fetch = await remotes.fetcher(url, refs, gate)
        with tempfile.TemporaryDirectory(prefix="nearfar-", ignore_cleanup_errors=True) as folder:
            building = Building(Path(folder), settings.max_clone_bytes)
            async with fetched_commit(fetch, ref.commit, building, settings.redactor()) as fetched:
                yield fetched

    return SourceCommit(ref.commit, None, opened)
