"""How `read` outlines a folder: a line for each file, with its main definitions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from nearfar.code.find.overview import FileSummary, Overview, overview_of
from nearfar.errors import ToolError
from nearfar.files.walking import is_inside
from nearfar.languages.visibility import public_among
from nearfar.places.target import Target
from nearfar.replies import SKIPPED_BY_DEFAULT, StyledText, plain, problem_notice, with_notices
from nearfar.replies.lines import Window
from nearfar.replies.paging import Paging, fitting
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.declaration import Call
from nearfar.tools.read.definitions import definition_finder

DEFAULT_FILES = 100
MAX_NAMES_A_FILE = 6
MAX_NAME_CHARS = 80
READING_SHARE = 0.4
"""The share of the call's time for reading files. The rest is for walking the folder, and for counting."""


class FolderOutline(NamedTuple):
    path: str
    overview: Overview
    paging: Paging
    files: Sequence[FileSummary]

    @property
    def found(self) -> bool:
        return bool(self.files)

    def data(self) -> dict[str, Any]:
        files = [
            {
                "path": file.path,
                "used_by": file.used_by,
                "definitions": [each._asdict() for each in file.definitions[:MAX_NAMES_A_FILE]],
            }
            for file in self.files
        ]
        content = "\n".join(plain(_show(file)) for file in self.files)
        paging = {"total": self.paging.total, "next_offset": self.paging.next_offset}
        return {"path": self.path, "content": content, "files": files, **paging}

    def render(self) -> StyledText:
        return with_notices(map(_show, self.files), *self._notices(), problem_notice(self.overview.problems))

    def _notices(self) -> Iterator[str]:
        if not self.files:
            yield f"No files in {one_line(self.path or '.')}, once denied paths and {SKIPPED_BY_DEFAULT} are skipped."
            return
        yield "Best effort, the most used first: (N) is about how many other files mention a file's definitions."
        if any(len(file.definitions) > MAX_NAMES_A_FILE for file in self.files):
            yield "+N counts further definitions, which the file's own outline lists."
        if self.overview.unread:
            yield (
                f"Not read, being over 1 MB or past what a call reads: {plural(self.overview.unread, 'file')} of code, "
                "listed without definitions. Outline a folder further down, or the file."
            )
        yield self.paging.notice("files")


async def outline_folder(call: Call, folder: Target, window: Window, share: int, *, public: bool) -> FolderOutline:
    """Outline a folder. `share` is the number of paths between which the call's time is divided."""
    offset, limit, _ = window
    scope, inside, everywhere = await folder.scope(), list[str](), list[str]()
    problems = folder.reportable(await folder.tree.walk(scope, inside.extend), scope)
    if folder.relative and scope.is_part_of_root:
        await folder.tree.walk(scope._replace(path=""), everywhere.extend)

    def summarise() -> Overview:
        outside = [path for path in everywhere if not is_inside(path, folder.relative) and folder.permits(path)]
        seconds = READING_SHARE * call.settings.timeout / share
        return overview_of(folder.root, list(filter(folder.permits, inside)), outside, seconds, call.redact)

    overview = await in_thread(summarise)
    if offset > max(1, len(overview.files)):
        raise ToolError(
            f"offset={offset} is past the end of {folder.shown}, which has {plural(len(overview.files), 'file')}."
        )
    page = overview.files[offset - 1 :][: limit if "limit" in call.given else DEFAULT_FILES]
    if public:
        page = await _with_public_names(call, folder, page)
    page = fitting([file._replace(path=folder.place.name(file.path)) for file in page], _show, call.settings)
    overview = overview._replace(problems=[*problems, *folder.named(overview.problems)])
    return FolderOutline(folder.name, overview, Paging(offset - 1, len(page), len(overview.files), 1), page)


async def _with_public_names(call: Call, folder: Target, files: Sequence[FileSummary]) -> list[FileSummary]:
    kept = []
    for file in files:
        if file.definitions and (target := folder.beside(file.path)):
            with suppress(ToolError):
                _, text, outline = await definition_finder(call).outlined(target)
                if (
                    public := await in_thread(public_among, outline.definitions, outline.language, file.path, text)
                ) is not None:
                    lines = {each.name_line for each in public}
                    file = file._replace(definitions=[each for each in file.definitions if each.line in lines])
        kept.append(file)
    return kept


def _show(file: FileSummary) -> StyledText:
    names = [each.name[:MAX_NAME_CHARS] for each in file.definitions[:MAX_NAMES_A_FILE]]
    more = f" +{len(file.definitions) - len(names)}" if len(names) < len(file.definitions) else ""
    used_by = f" ({file.used_by})" if file.used_by else ""
    return [(one_line(file.path), "path"), (used_by, "number"), (f": {', '.join(names)}{more}" if names else "", "")]
