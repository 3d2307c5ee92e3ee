"""What a call of `history` asks about, and whether a list of commits or one revision's diff answers it."""

from collections.abc import Sequence
from dataclasses import replace

from nearfar.code.definitions import NoDefinition
from nearfar.code.history import CommitSearch, OpenHistory, open_history
from nearfar.errors import ToolError
from nearfar.files.reading import require_text
from nearfar.places.target import Target, by_place, where_phrase
from nearfar.replies.paging import count_fitting
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.history.commits import CommitList
from nearfar.tools.history.diffs import History, HistoryRequest, diff_format
from nearfar.tools.read.definitions import definition_finder, hinting_at_imports

MAX_REPLY_CHARS = 20_000
MAX_DEFINITIONS = 100
MAX_SHORT_DIFF_LINES = 60


async def show_history(call: Call, targets: Sequence[Target], request: HistoryRequest) -> History:
    call = call._replace(settings=replace(call.settings, max_length=min(call.settings.max_length, MAX_REPLY_CHARS)))
    _check(request)
    targets, ranges, notices = await _subject(call, targets, request.symbol)
    services, has_subject = call.services, bool(ranges or request.pattern or request.message)
    if request.outline and has_subject:
        raise ToolError("outline covers whole files. Give it with revision, and at most files or folders as path.")
    if request.blame and not targets[0].exists():
        raise ToolError(f"There is no {targets[0].shown} on disk. For a commit's file, give rev:REF:PATH as path.")
    if request.blame and (len({each.relative for each in targets}) > 1 or not targets[0].absolute.is_file()):
        raise ToolError("blame needs one file as path, with or without lines, or a symbol.")
    if is_last := request.outline and not request.revision:
        request = request._replace(revision=await _last_commit(call, targets))
        notices.append(f"This is the last commit{where_phrase(targets)}. For other changes, give revision.")
    async with open_history(
        targets, request.revision, call.gate, call.redact, services.cache, services.store
    ) as history:
        if (state := history.revision.state) and has_subject:
            raise ToolError(f"{state} changes are in no commit. Leave out revision, or give only a file as path.")
        if request.revision and not has_subject:
            reply = await _of_revision(call, history, targets, request)
            if is_last and not request.offset and not reply.next_offset:
                reply = await _with_short_diff(call, history, targets, reply)
        elif request.blame:
            from nearfar.tools.history.blame import blame_lines

            reply = await blame_lines(
                call, history, await diff_format(call, history), targets[0], ranges, request.offset
            )
        else:
            reply = await CommitList(call, history, request).of(targets, ranges)
        releases = await history.known_releases(0.001)
    if not releases.is_whole and not all(releases.of(each.id) for each in reply.commits):
        notices.append("The history is too long to tell the release of every commit here.")
    return reply._replace(notices=[*reply.notices, *notices, *history.clone_notices(reply.commits)], releases=releases)


def _check(request: HistoryRequest) -> None:
    if request.blame and (request.revision or request.pattern or request.message or request.outline):
        raise ToolError("blame takes only a file, its lines or a symbol. For a revision, give rev:REF:PATH as path.")


async def _last_commit(call: Call, targets: Sequence[Target]) -> str:
    async with open_history(targets, "", call.gate, call.redact, call.services.cache, call.services.store) as history:
        search = CommitSearch(history, "", 1)
        await search.run(targets, [], min(call.gate.seconds_left, call.settings.timeout), is_from_disk=True)
    if not search.log.entries:
        raise ToolError(f"No commit was found{where_phrase(targets)}. For edits on disk, give revision=uncommitted.")
    return search.log.entries[0].commit.id


async def _with_short_diff(call: Call, history: OpenHistory, targets: Sequence[Target], outline: History) -> History:
    """Add the diff to an outline if it is short, which spares the call that would follow."""
    patches, form = (await history.compare(targets)).patches, await diff_format(call, history)
    if sum(each.length for each in patches) > MAX_SHORT_DIFF_LINES:
        return outline
    shown = (each for each in patches if each.hunks)
    lines = [
        *outline.lines,
        *(line for each in shown for line in ([("\n", ""), *form.title(each.change)], *form.lines(each))),
    ]
    return outline._replace(lines=lines) if count_fitting(lines, call.settings) == len(lines) else outline


async def _of_revision(call: Call, history: OpenHistory, targets: Sequence[Target], request: HistoryRequest) -> History:
    from nearfar.tools.history.revision import revision_diff

    named, where = history.own_paths(targets), where_phrase(targets)
    if request.outline:
        from nearfar.tools.history.outline import revision_outline

        return await revision_outline(call, history, await diff_format(call, history), request, named, where)
    comparison = await history.compare(targets)
    reply = await revision_diff(call, history, comparison, await diff_format(call, history), request, named, where)
    return reply._replace(notices=[*reply.notices, *history.diff_notices(comparison, targets[0], request.revision)])


async def _subject(
    call: Call, targets: Sequence[Target], symbol: str
) -> tuple[Sequence[Target], list[tuple[int, int]], list[str]]:
    """Work out what the call asks about. Returns paths in one place, any lines of one file, and any notices."""
    notices: list[str] = []
    if symbol:
        file, finder = targets[0], definition_finder(call)
        async with hinting_at_imports(call, targets, symbol):
            if len(targets) > 1 or not file.absolute.is_file():
                try:
                    file, notices, _ = await finder.definer(targets, symbol)
                except NoDefinition as error:
                    raise NoDefinition(f"{error} For a name that is gone, give it as pattern.", error.data) from None
            found = (await in_thread((await finder.outlined(file, symbol)).look_up, symbol))[0]
        if len(found) > MAX_DEFINITIONS:
            notices.append(f"This follows the first {MAX_DEFINITIONS} of its {len(found):,} definitions.")
        ranges = [(each.start_line, each.end_line) for each in found[:MAX_DEFINITIONS]]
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
