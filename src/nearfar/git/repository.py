"""Running git on a repository's objects, without its configuration.

A repository can name programs for git to run: diff drivers, filters, a pager, a signature checker. So only names of
revisions are looked up in the repository itself. All else runs in an empty one of ours that borrows its objects.
"""

import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, TypeVar

from nearfar.errors import ToolError
from nearfar.files.git import run_git, stays_inside
from nearfar.files.reading import read_start
from nearfar.files.roots import folder_prefix
from nearfar.git.checkout import GitFolders, foreign_folder, git_folders
from nearfar.permissions.gate import Gate, Outside
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.processes import Consumer, Exit
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import most_similar

SHORT_ID_CHARS = 10
PEELED = "%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)"
"""In a format of `for-each-ref`, the commit behind a branch or a tag."""
MAX_NEAR_REFS = 5
MAX_PACKED_REFS_BYTES = 100_000_000
SHALLOW_NOTICE = "This clone is shallow, so its history is cut; the user can run git fetch --unshallow."
PARTIAL_NOTICE = "This clone is partial and nothing is fetched, so some diffs, commits or renames are missing here."

_UNREADABLE = "git cannot open this repository: it may be damaged, or need a newer git."
COMMIT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_ANCESTOR = re.compile(r"([^~^]+)[~^][~^\d]*")  # HEAD~3, main^2
_OWN_VARIABLES = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_LITERAL_PATHSPECS": "1"}
_OWN_SETTINGS = ("-c", "core.quotePath=false", "-c", "advice.graftFileDeprecated=false")
_ALL_RENAMES, _EXACT_RENAMES = "--find-renames", "--find-renames=100%"
_Result = TypeVar("_Result")
_MISSING_OBJECTS = r"unable to read|bad (?:tree )?object|missing|could not (?:read|get)"
_CHECKOUT_SETTINGS = r"^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode)$"


class Repository:
    """A git repository seen from a root. Its paths start at the checkout's top, which may lie above or in the root."""

    def __init__(self, folders: GitFolders, root: Path) -> None:
        self.folders, self.root = folders, root
        is_around = root.is_relative_to(folders.top)
        self.root_prefix = folder_prefix(root, folders.top) if is_around else ""
        self._top_prefix = "" if is_around else folder_prefix(folders.top, root)

    def path_in_root(self, path: str) -> str | None:
        is_in_root = path.startswith(self.root_prefix) and stays_inside(path)
        return self._top_prefix + path[len(self.root_prefix) :] if is_in_root else None

    def own_path(self, path_in_root: str) -> str:
        return (self.root_prefix + f"{path_in_root}/"[len(self._top_prefix) :]).strip("/")

    def cut_commits(self) -> list[str]:
        """List the commits whose parents a shallow clone lacks."""
        return COMMIT_ID.findall(read_start(self.folders.common / "shallow").decode("latin-1"))

    async def grafts(self) -> list[str]:
        """List each commit that `git replace` or a graft gives other parents, as its id and then theirs."""
        common = self.folders.common
        lines = read_start(common / "info/grafts").decode("latin-1").split("\n")
        may_replace = os.path.exists(common / "reftable") or os.path.exists(common / "refs/replace")
        if may_replace or b" refs/replace/" in await in_thread(
            read_start, common / "packed-refs", MAX_PACKED_REFS_BYTES
        ):
            listed = await self.ask(
                "for-each-ref", "--format=%(objecttype) %(refname:lstrip=2) %(parent)", "refs/replace"
            )
            lines += (each.removeprefix("commit ") for each in (listed or "").split("\n"))
        return sorted(" ".join(ids) for line in lines if (ids := line.split()) and all(map(COMMIT_ID.fullmatch, ids)))

    async def commit_named(self, ref: str) -> str:
        """Return the full id of the commit that `ref` names. Raises ToolError if it names none."""
        if commit := await self.find_commit(ref):
            return commit
        shown = one_line(ref[:200])
        if _has_path(ref) or await self._id_of(ref, "object"):
            raise ToolError(f"{shown} is not a commit. Give a branch, a tag, a commit's id or a form such as HEAD~2.")
        cut = f" {SHALLOW_NOTICE}" if self.cut_commits() else ""
        if (ancestor := _ANCESTOR.fullmatch(ref)) and await self.find_commit(ancestor[1]):
            raise ToolError(f"No revision {shown}: {one_line(ancestor[1][:200])} has no such ancestor.{cut}")
        if (listed := await self.ask("for-each-ref", "--format=%(refname:short)")) is None:
            raise ToolError(_UNREADABLE)
        if not listed.strip():
            raise ToolError("This repository has no commits yet.")
        near = await in_thread(near_refs, ref, listed.split("\n")[:-1])
        raise ToolError(f"No revision {shown}. {one_line(near)}{cut}")

    async def find_commit(self, ref: str) -> str | None:
        return await self._id_of(ref, "commit")

    async def empty_tree(self) -> str:
        """Return the id of the empty tree, with which the files are compared before the first commit."""
        if not (found := await self.ask("hash-object", "--no-filters", "-t", "tree", os.devnull)):
            raise ToolError(_UNREADABLE)
        return found.strip()

    async def ask(self, *arguments: str) -> str | None:
        """Return the output of a command that reads only refs, settings or the index. None if it fails."""
        output, (top, own, _) = bytearray(), self.folders
        options = [f"--git-dir={own}", f"--work-tree={top}", "--no-replace-objects"]
        ended = _started(await run_git(top, [*options, *arguments], output.extend))
        return None if ended.status else os.fsdecode(bytes(output))

    @asynccontextmanager
    async def objects(self, commit: str, redact: Redactor) -> AsyncIterator["Objects"]:
        """Yield a temporary repository that borrows the objects. The length of the id `commit` tells the hash."""
        async with new_objects(commit, self.folders, redact) as objects:
            if cut := self.cut_commits():
                (objects.folder / "shallow").write_bytes("".join(f"{each}\n" for each in cut).encode())
            (objects.folder / "info").mkdir()
            if grafts := await self.grafts():
                objects.grafts = grafts
                (objects.folder / "info/grafts").write_bytes("".join(f"{each}\n" for each in grafts).encode())
            if attributes := read_start(self.folders.common / "info/attributes"):
                (objects.folder / "info/attributes").write_bytes(attributes)
            yield objects

    async def checkout_options(self, objects: "Objects") -> list[str]:
        """Return options that let `objects` compare the files on disk. The index is copied, as git would refresh it."""
        indexes = [*self.folders.own.glob("index"), *self.folders.own.glob("sharedindex.*")]
        await in_thread(lambda: [shutil.copy2(each, objects.folder) for each in indexes if each.is_file()])
        settings = (await self.ask("config", "--get-regexp", _CHECKOUT_SETTINGS) or "").split("\n")
        pairs = (f"{found[1]}={found[2]}" for each in settings if (found := re.fullmatch(r"(core\.\w+) (\w+)", each)))
        return [f"--work-tree={self.folders.top}", *(word for pair in pairs for word in ("-c", pair))]

    async def _id_of(self, ref: str, kind: str) -> str | None:
        if _has_path(ref) or ref.startswith("-"):
            return None
        found = (
            await self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{{kind}}}") or ""
        ).strip()
        return found if COMMIT_ID.fullmatch(found) else None


class Objects:
    """A repository of our own, with no refs: commands name commits by their ids."""

    def __init__(self, folder: Path, lender: GitFolders | None, redact: Redactor) -> None:
        self.folder = folder
        self.redact = redact
        """The redactor for all the text that comes out of the repository."""
        self._lender = lender
        self.is_partial = lender is not None and any((lender.common / "objects/pack").glob("*.promisor"))
        """Whether the repository was cloned with a filter, and so lacks the contents of most old files."""
        self.has_lacked = False
        """Whether something is missing from a reply because of that."""
        self.grafts: Sequence[str] = ()
        self.rename_option = _ALL_RENAMES

    async def with_renames(self, run: Callable[[str], Awaitable[_Result]]) -> _Result:
        """Run a command with the option that finds renames, and again for exact ones if their contents are missing."""
        try:
            return await run(option := self.rename_option)
        except GitFailed as error:
            if not (self.is_partial and error.lacks_objects and option == _ALL_RENAMES):
                raise
        self.rename_option = _EXACT_RENAMES
        return await run(_EXACT_RENAMES)

    def forget_lacks(self) -> None:
        self.has_lacked, self.rename_option = False, _ALL_RENAMES

    async def stream(self, arguments: Sequence[str], consume: Consumer, stdin: IO[bytes] | None = None) -> None:
        lender = self._lender
        variables = _OWN_VARIABLES | ({"GIT_OBJECT_DIRECTORY": str(lender.common / "objects")} if lender else {})
        variables |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), str(self.folder))  # Old git has no GIT_CONFIG_GLOBAL.
        options = [
            f"--git-dir={self.folder}",
            "-c",
            f"mailmap.file={self.folder / 'mailmap'}",
            *_OWN_SETTINGS,
            *arguments,
        ]
        ended = _started(await run_git(lender.top if lender else self.folder, options, consume, variables, stdin))
        if ended.status:
            # A partial clone's missing objects make git fail in many words, or crash without any.
            words = ended.messages.decode("latin-1")
            is_lacking = self.is_partial and bool(COMMIT_ID.search(words) or (ended.status < 0 and not words))
            error = GitFailed(ended.messages + b" missing" * is_lacking)
            self.has_lacked |= self.is_partial and error.lacks_objects
            raise error

    async def stream_given(self, arguments: Sequence[str], lines: Iterable[str], consume: Consumer) -> None:
        """Run a command with `lines` on its standard input."""
        with tempfile.TemporaryFile(dir=self.folder) as given:
            given.write(os.fsencode("".join(f"{line}\n" for line in lines)))
            given.seek(0)
            await self.stream(arguments, consume, given)

    async def output(self, *arguments: str, given: Iterable[str] | None = None) -> bytes:
        output = bytearray()
        await (
            self.stream(arguments, output.extend)
            if given is None
            else self.stream_given(arguments, given, output.extend)
        )
        return bytes(output)


class GitFailed(ToolError):
    """A failed git command. git's own words are not passed on, since they can name a denied path."""

    def __init__(self, messages: bytes) -> None:
        self.messages = messages.decode("utf-8", "replace")
        self.lacks_objects = bool(re.search(_MISSING_OBJECTS, self.messages))
        self.is_disk_full = bool(re.search("No space left|quota exceeded", self.messages))
        cause = "the repository may be damaged, or need a newer git"
        if self.is_disk_full:
            cause = "there is no space left on the disk. The user can free some, or set cache_dir"
        elif self.lacks_objects:
            cause = "objects are missing. If this is a partial clone, the user can fetch them; nearfar never does"
        elif re.search("out of memory|cannot allocate", self.messages, re.IGNORECASE):
            cause = "it ran out of memory"
        super().__init__(f"git failed: {cause}.")


@asynccontextmanager
async def new_objects(
    commit: str, lender: GitFolders | None, redact: Redactor, parent: Path | None = None
) -> AsyncIterator[Objects]:
    with tempfile.TemporaryDirectory(prefix="nearfar-", dir=parent, ignore_cleanup_errors=True) as name:
        folder, hashing = Path(name), "[extensions]\nobjectformat = sha256\n" if len(commit) > 40 else ""
        for inner in ("refs", "objects/pack"):
            (folder / inner).mkdir(parents=True)
        (folder / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        (folder / "config").write_text(f"[core]\nrepositoryformatversion = 1\nbare = true\n{hashing}")
        yield Objects(folder, lender, redact)


async def open_repository(root: Path, path: str, gate: Gate, shown: str) -> Repository:
    """Open the repository that holds a path in a root, once the gate has admitted what it takes from elsewhere."""

    def find() -> tuple[GitFolders | None, Path | None]:
        return (folders := git_folders(root / path)), folders and foreign_folder(folders)

    folders, foreign = await in_thread(find)
    is_root = shown in ("", ".")
    if not folders:
        raise ToolError(f"{'The root' if is_root else shown} is not in a git repository, so it has no history.")
    if foreign:
        await gate.admit_outside(
            f"the history of {'the root' if is_root else shown}", Outside(str(foreign), is_repository=True)
        )
    return Repository(folders, root)


def near_refs(ref: str, known: Sequence[str]) -> str:
    """Return a sentence that suggests refs. Those that end as `ref` does come first, as `origin/main` for `main`."""
    endings = [each for each in known if each.lower().endswith(ref.lower()) or ref.lower().endswith(each.lower())]
    near = list(dict.fromkeys([*sorted(endings, key=len), *most_similar(ref, known, MAX_NEAR_REFS, 0.4)]))
    more = f" and {len(known) - MAX_NEAR_REFS:,} more" if not near and len(known) > MAX_NEAR_REFS else ""
    return f"{'Nearest' if near else 'It has'}: {', '.join((near or known)[:MAX_NEAR_REFS])}{more}."


def _has_path(ref: str) -> bool:
    """Whether a ref names a file, as `HEAD:app.py` does past any rule. `main@{2024-05-01 10:00}` is a commit."""
    return ":" in re.sub(r"@\{[\w .:+-]*\}", "", ref)


def _started(ended: Exit | None) -> Exit:
    if ended is None:
        raise ToolError("git was not found on PATH, and history, revisions and remote repositories need it.")
    return ended
