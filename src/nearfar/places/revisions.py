"""`rev:REF:path`: a root's files as a commit has them, written out in the cache."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.full_tree import CommitTree
from nearfar.files.paths import without_lines
from nearfar.files.reading import read_start
from nearfar.files.stamps import InputFiles
from nearfar.files.unpacked import TooLarge
from nearfar.git.checkout import foreign_folder, git_folders
from nearfar.git.commits import Commit, commit_with_id
from nearfar.git.repository import PEELED, SHORT_ID_CHARS, Repository, open_repository
from nearfar.git.tracing import Tracer
from nearfar.git.unpacking import files_of, unpack
from nearfar.permissions.policy import Mount
from nearfar.permissions.rules import REVISIONS
from nearfar.places.place import Place, Version
from nearfar.places.visit import (
    Found,
    ListedPlace,
    PlaceKind,
    PlaceListing,
    PlaceVisit,
    Shared,
    WrittenPath,
    found_in,
    tidy,
)
from nearfar.runtime.threads import in_thread
from nearfar.runtime.trees import Building, Built, StoredTree, Waiting, tree_key
from nearfar.text.printable import one_line

_REF_KINDS = {"refs/heads/": "branch", "refs/tags/": "tag", "refs/remotes/": "remote branch"}
_REF_FORMAT = f"--format=%(refname)%09{PEELED}%09%(creatordate:short)%09%(HEAD)%09%(symref)"


class _Resolved(NamedTuple):
    repository: Repository
    commit: Commit
    barred: frozenset[str]
    """The commit's files that have since been given a denied name."""
    inputs: InputFiles


class Revisions(PlaceKind):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._trees, self._cache = shared.services.trees, shared.cache

    async def listing(self, visit: PlaceVisit) -> PlaceListing:
        """List the first root's branches and tags, newest first."""
        root, gate = self._shared.root_places[0], visit.gate
        await gate.admit_path([""], f"{REVISIONS}:", (*root.mounts, Mount(REVISIONS)))
        await gate.admit_past("", root.mounts)
        repository = await open_repository(root.root, "", gate, "")
        listed = await repository.ask("for-each-ref", "--sort=-creatordate", _REF_FORMAT, *_REF_KINDS)
        entries = []
        for ref, commit, date, head, target in (
            row for line in (listed or "").split("\n") if len(row := line.split("\t")) == 5
        ):
            folder = next(each for each in _REF_KINDS if ref.startswith(each))
            name, kind = visit.redact(ref.removeprefix(folder)), _REF_KINDS[folder]
            data = {
                "name": name,
                "path": f"{REVISIONS}:{name}",
                "type": "folder",
                "kind": kind,
                "id": commit,
                "date": date,
            }
            about = f"{date} {kind}{', checked out' * (head == '*')}"
            entries += [] if target else [ListedPlace(data, one_line(data["path"]), commit[:SHORT_ID_CHARS], about)]
        return PlaceListing(
            "branches and tags", entries, [] if entries else ["The repository has no branches or tags."]
        )

    async def open(self, path: WrittenPath, visit: PlaceVisit) -> list[Found]:
        ref, text = _ref_and_path(path.rest)
        name, colon, inner = text.partition(":")
        if not path.root and colon and (root := self._shared.named_roots.get(name)):
            return await self._open(root, ref, inner, visit)
        return await self._open(path.root or self._shared.root_places[0], ref, text, visit)

    async def _open(self, root: Place, ref: str, text: str, visit: PlaceVisit) -> list[Found]:
        if not ref:
            raise ToolError("Name the revision, as in rev:HEAD~1 or rev:v2.0:src/app.py.")
        gate, mounts = visit.gate, (*root.mounts, Mount(REVISIONS))
        prefix = f"{REVISIONS}:{ref}:{root.prefix}"
        if os.path.isabs(text) and text.startswith(f"{root.root}{os.sep}"):
            text = os.path.relpath(text, root.root)
        path = _for_git(without_lines(text))
        if gate.denies(path, mounts):  # Refuse before anything is read.
            await gate.admit_path([path], one_line(prefix + path), mounts)
        await gate.admit_past(path, root.mounts)
        admit_repository = partial(open_repository, root.root, path, gate, one_line(root.name(path)))
        key = (root.root, git_folders(root.root / path), ref, gate.unasked(mounts))
        # Starting git would be most of a search, so what it said is kept until a file of refs changes.
        if not (known := self._cache.get(_Resolved, key)) or not known.inputs.holds():
            known = await self._resolve(await admit_repository(), root, ref, visit)
            # `@{` forms depend on the reflog or the clock, and a foreign repository must ask every time.
            if "@{" not in ref and not await in_thread(foreign_folder, known.repository.folders):
                self._cache.put(key, known, len(known.commit.message))
        repository, commit, barred, _ = known
        identity = (repository.folders.common, root.root, commit.id, mounts, gate.denials(), sorted(barred))

        def name_of(own_path: str) -> str | None:
            name = repository.path_in_root(own_path)
            return None if name is None or own_path in barred or gate.denies(name, mounts) else name

        async def tree_of(paths: Sequence[str]) -> StoredTree:
            async def build(building: Building) -> Built:
                async with repository.objects(commit.id, visit.redact) as objects:
                    own = list(filter(None, map(repository.own_path, paths)))
                    files = await files_of(objects, commit.id, own, may_lack=objects.is_partial)
                    return await unpack(objects, files, name_of, building)

            if tree := await find(paths):
                return tree
            await admit_repository()
            waiting = Waiting(one_line(prefix + path), gate.seconds_left, visit.progress)
            return await self._trees.build(tree_key(identity, paths), build, waiting, visit.held)

        async def find(paths: Sequence[str]) -> StoredTree | None:
            return await self._trees.find(tree_key(identity, paths), visit.redact.fingerprint, visit.held)

        # Only what the path names is written out, unless the whole is there already, or is needed for a hint.
        is_part = path and not visit.needs.whole_tree and "," not in text
        tree = await find([""])
        try:
            if not tree and is_part and (part := await tree_of(sorted({path, _for_git(text)}))).size_bytes:
                tree = part
            tree = tree or await tree_of([""])
        except TooLarge as error:
            raise ToolError(one_line(f"Cannot open {prefix}{path}. {error} A file or folder in it may fit.")) from None

        def new_place() -> Place:
            about = (
                f"{prefix if root.prefix else prefix[:-1]} is commit {commit.id[:SHORT_ID_CHARS]}, of {commit.date}."
            )
            if inner := repository.path_in_root(""):
                about += f" That is in the repository {root.name(inner)}, which has revisions of its own."
            notice = " ".join([one_line(about), *tree.notices])
            files, version = CommitTree(tree.files, self._shared.queue), Version(prefix, commit.id, notice)
            place = Place(files, prefix, mounts, version=version, is_redacted=tree.is_redacted)
            place.checkout, place.commit = root, commit.id
            return place

        return found_in(await self._shared.open_places.get((prefix, tree.files, tree.made_at), new_place), text)

    async def _resolve(self, repository: Repository, root: Place, ref: str, visit: PlaceVisit) -> _Resolved:
        inputs = _ref_files_of(repository, ref)
        inputs.note(root.root)
        try:
            commit_id = await repository.commit_named(ref)
        except ToolError as error:
            start, slash, path = ref.partition("/")
            if slash and await repository.find_commit(start):
                meant = one_line(f"{REVISIONS}:{start}:{path}"[:200])
                raise ToolError(f"{error} A colon goes before the path, as in {meant}.") from None
            raise
        is_head = commit_id == await repository.find_commit("HEAD")
        async with repository.objects(commit_id, visit.redact) as objects:
            commit = await commit_with_id(objects, commit_id)
            tracer = Tracer(objects, repository, visit.gate.unasked(root.mounts), visit.gate, self._cache)
            former = await tracer.former_names(self._shared.services.store, of_past=not is_head)
        return _Resolved(repository, commit, former.hidden_in(commit_id), inputs)


def _ref_files_of(repository: Repository, ref: str) -> InputFiles:
    inputs, (_, own, common) = InputFiles(), repository.folders
    name = re.split(r"[~^]", ref)[0]
    names = ["HEAD", "packed-refs", "refs/heads", "reftable/tables.list", f"refs/remotes/{name}/HEAD"]
    names += [kind + name for kind in ("", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/")]
    for folder in {own, common}:
        for file in (inputs.note(folder / each.lstrip("/")) for each in names if "//" not in each):
            if (content := read_start(file, 1_000)).startswith(b"ref: refs/"):
                inputs.note(common / os.fsdecode(content[5:].strip()))
    return inputs


def _for_git(path: str) -> str:
    """Put a path in the form that git takes. Empty for the root, and for one that leads out, which is refused later."""
    path = tidy(path.replace(os.sep, "/"))
    return "" if f"{path}/".startswith(("/", "../")) else path


def _ref_and_path(text: str) -> tuple[str, str]:
    """Split `REF:PATH`. The colon in `main@{2024-05-01 10:00}` is part of the ref."""
    end = text.find(":", braced.end() if (braced := re.match(r"[^:{]*\{[^}]*\}", text)) else 0)
    return (text, "") if end < 0 else (text[:end], text[end + 1 :])


KIND = Revisions
