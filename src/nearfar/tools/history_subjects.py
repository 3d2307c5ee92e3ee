"""What a call of `history` asks about, and whether a list of commits or one revision's diff answers it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nearfar.errors import ToolError
from nearfar.files.reading import require_text
from nearfar.git.comparison import STAGED, Comparison, Selection, compare, parse_revision
from nearfar.git.repository import (
    PARTIAL_NOTICE,
    SHALLOW_NOTICE,
    SHORT_ID_CHARS,
    Objects,
    Repository,
    open_repository,
)
from nearfar.git.tracing import Tracer
from nearfar.git.visibility import VisiblePaths
from nearfar.places.target import Target, by_place
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.tools.commit_lists import CommitList
from nearfar.tools.declaration import Call
from nearfar.tools.definitions import Page, find_definer, read_symbol
from nearfar.tools.diff_formats import DiffFormat, History, HistoryRequest
from nearfar.tools.replies import where_phrase
from nearfar.tools.revision_diffs import revision_diff

MAX_REPLY_CHARS = 20_000


async def show_history(call: Call, targets: Sequence[Target], request: HistoryRequest) -> History:
    call = call._replace(settings=replace(call.settings, max_length=min(call.settings.max_length, MAX_REPLY_CHARS)))
    targets, ranges, notices = await _subject(call, targets, request.symbol)
    first = targets[0]
    if not (checkout := first.place.checkout):
        raise ToolError(f"{first.shown} comes without its history. Only roots and their revisions have one.")
    await call.gate.admit_past(first.relative, checkout.mounts)
    repository = await open_repository(checkout.root, first.relative, call.gate, first.shown)
    if first.place.commit and request.revision:
        raise ToolError("Give a rev: path or revision, not both.")
    revision = await parse_revision(repository, first.place.commit or request.revision or "HEAD")
    if any(not (checkout.root / each.relative).is_relative_to(repository.folders.top) for each in targets):
        raise ToolError("The paths lie in different repositories. Ask about each by itself.")
    if revision.state and (ranges or request.pattern):
        raise ToolError(f"{revision.state} changes are in no commit. Leave out revision, or give only a file as path.")

    def permits(path: str) -> bool:
        return any(each.permits(path) for each in targets)

    async with repository.objects(revision.tip, call.redact) as objects:
        tracer = Tracer(objects, repository, checkout, call.gate, call.services.cache)
        former = await tracer.former_names(call.services.store, of_past=not revision.state)
        visible = VisiblePaths(repository, permits if targets[1:] else first.permits, former)
        form = DiffFormat(lambda path: checkout.name(repository.path_in_root(path) or ""), call.encodings)
        if request.revision and not (ranges or request.pattern):
            paths = [repository.own_path(each.relative) for each in targets]
            comparison = await compare(objects, visible, revision, paths)
            reply = await in_thread(revision_diff, call, comparison, form, request, where_phrase(targets))
            notices += _diff_notices(comparison, repository, revision, first, request.revision)
        else:
            reply = await CommitList(call, objects, visible, revision, form, request).of(targets, ranges)
    if not revision.state:
        notices += _clone_notices(repository, objects, reply)
    return reply._replace(notices=[*reply.notices, *notices])


def _diff_notices(
    comparison: Comparison, repository: Repository, revision: Selection, target: Target, written: str
) -> Iterator[str]:
    reads_disk = revision.state and revision.state != STAGED
    if reads_disk and not target.relative and (repository.folders.top / ".gitmodules").exists():
        yield "For the edits inside a submodule, give it as path."
    if target.relative and not comparison.patches and not comparison.hidden_files:
        if not target.exists():
            yield f"There is no {target.shown} on disk either."
        elif not (revision.state or revision.base):
            yield f"For its commits up to there, give only the path {one_line(f'rev:{written}:{target.name}')}."


def _clone_notices(repository: Repository, objects: Objects, reply: History) -> Iterator[str]:
    if cut := set(repository.cut_commits()):
        yield SHALLOW_NOTICE
        if ids := [commit.id[:SHORT_ID_CHARS] for commit in reply.commits if commit.id in cut]:
            yield f"It is cut at {', '.join(ids)}, which only seems to add all that was there before."
    if objects.is_partial:
        yield PARTIAL_NOTICE


async def _subject(
    call: Call, targets: Sequence[Target], symbol: str
) -> tuple[Sequence[Target], list[tuple[int, int]], list[str]]:
    """What the call asks about: paths in one place, and the lines if it is part of one file. Then any notices."""
    notices: list[str] = []
    if symbol:
        file = targets[0]
        if len(targets) > 1 or not file.absolute.is_file():
            try:
                file, notices = await find_definer(call, targets, symbol)
            except ToolError as error:
                raise ToolError(f"{error} For a name that is gone, give it as pattern.", error.data) from None
        found = (await read_symbol(call, file, symbol, Page(1, 100))).definitions
        ranges = [(each.start_line, each.end_line) for each in found]
        where = f"{one_line(file.name)}:{ranges[0][0]}-{ranges[-1][1]}"
        return [file], ranges, [f"{one_line(symbol[:200])} is at {where}.", *notices]
    if "path" not in call.given:
        if len(targets) > 1:
            notices.append("This is the first root's history. For another's, give it as path.")
        return targets[:1], [], notices
    named = [each.lines for each in targets if each.lines and not each.lines.fragment]
    if len(by_place(targets)) > 1 or (named and len({each.relative for each in targets}) > 1):
        raise ToolError("history takes paths in one root, and lines in one file. Ask about each by itself.")
    if named:
        if not targets[0].exists():
            raise ToolError(f"There is no {targets[0].shown} now. Leave out the lines, or give rev:REF:PATH with them.")
        require_text(targets[0].absolute, targets[0].shown)
    return targets, [(max(1, lines.first), max(1, lines.last or lines.first)) for lines in named], notices
