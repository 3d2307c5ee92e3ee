"""The reply of `search`, and its wording."""

from collections.abc import Iterator, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from nearfar.code.search.excerpts import Match
from nearfar.code.search.hits import FileHits
from nearfar.files.ripgrep import Problem
from nearfar.languages.definition import Definition
from nearfar.replies import Reply, StyledText, problem_notice, skipped_notice, with_notices
from nearfar.replies.hits import Within, by_file, shortened, show_by_text, show_grouped, show_lines, unindented
from nearfar.replies.paging import Paging
from nearfar.text.printable import one_line
from nearfar.text.wording import counted, plural, some_of

_NARROW_WITH = "path, glob, type or a longer pattern"
_MAX_PARTIAL_NAMED = 8
MAX_REPEATED_CHARS = 150
MAX_HITS_NAMED = 30

Output = Literal["lines", "files", "count", "grouped", "blocks"]


class Display(NamedTuple):
    """How a call wants its hits shown."""

    output: Output
    before: int
    after: int
    offset: int
    limit: int
    is_terse: bool = False
    """Whether grouped hits may lose their indentation."""
    may_group: bool = False
    """Whether lines may be grouped after all, since the call named no output."""
    has_names: bool = True

    @property
    def has_context(self) -> bool:
        return bool(self.before or self.after or self.output == "blocks")

    def fitted_to(self, paths: Sequence[str]) -> "Display":
        """Choose the form for hits with these paths: grouped, if they would repeat much, and many without names."""
        if not self.may_group or sum(map(len, paths)) - sum(map(len, set(paths))) <= MAX_REPEATED_CHARS:
            return self
        return self._replace(output="grouped", has_names=len(paths) <= MAX_HITS_NAMED)

    @property
    def lists_files(self) -> bool:
        return self.output in ("files", "count")

    @property
    def is_grouped(self) -> bool:
        return self.output in ("grouped", "blocks")


class SoughtDefinition(NamedTuple):
    """A definition that a pattern plainly sought, with its source or its outline."""

    path: str
    definition: Definition
    shown: Reply
    is_whole: bool

    def data(self) -> dict[str, Any]:
        return {"path": self.path, "start_line": self.definition.start_line, "end_line": self.definition.end_line}

    def render(self) -> StyledText:
        title = f"{one_line(self.path)}:{self.definition.start_line}-{self.definition.end_line}"
        return [(title, "path"), ("\n" if self.is_whole else ", in outline\n", ""), *self.shown.render()]


class SearchResults(NamedTuple):
    display: Display
    paging: Paging
    """The paging of the hits or files that were kept, which in a huge result are not all."""
    total_hits: int
    total_files: int
    is_lower_bound: bool
    problems: Sequence[Problem]
    large_files: Sequence[str]
    matches: Sequence[Match] = ()
    within: Within = MappingProxyType({})
    files: Sequence[FileHits] = ()
    miss: str = ""
    """The notice of what was searched and what was not, if nothing matched."""
    as_regex: "SearchResults | None" = None
    """The results of reading the pattern as a regex, if as a literal it found nothing."""
    skipped_documents: Sequence[str] = ()
    notices: Sequence[str] = ()
    """Notices about documents, and about what a parser left out."""
    noticed: Sequence[str] = ()
    """The paths in those notices."""
    definitions: Sequence[SoughtDefinition] = ()
    partial: Sequence[str] = ()
    """The places of the hits whose blocks are too long to show whole."""

    @property
    def sources(self) -> list[str]:
        shown = [*(match.path for match in self.matches), *(file.name for file in self.files)]
        others = [
            *(each.path for each in self.problems),
            *self.large_files[:1],
            *self.skipped_documents[:1],
            *self.noticed,
        ]
        return [*shown, *others, *(self.as_regex.sources if self.as_regex else ())]

    @property
    def found(self) -> bool:
        return bool(self.paging.shown)

    def data(self) -> dict[str, Any]:
        files = [{"path": file.name, "count": file.hit_count} for file in self.files]
        return {
            "matches": list(map(self._match_data, self.matches)),
            "total": self.total_files if self.display.output == "files" else self.total_hits,
            "total_files": self.total_files,
            "total_is_exact": not self.is_lower_bound,
            "next_offset": self.paging.next_offset,
            "large_files_skipped": len(self.large_files),
            "documents_skipped": len(self.skipped_documents),
            **({"files": files} if self.display.lists_files else {}),
            **(
                {"definitions": whole} if (whole := [each.data() for each in self.definitions if each.is_whole]) else {}
            ),
            **({"as_regex": self.as_regex.data()} if self.as_regex else {}),
        }

    def render(self) -> StyledText:
        if self.as_regex:
            return [(f"{self.miss}\n\n", "notice"), *self.as_regex.render()]
        of_documents = [_skipped_documents_notice(self.skipped_documents), *self.notices]
        if self.miss:
            return with_notices([], self.miss, *of_documents, problem_notice(self.problems))
        if self.display.lists_files:
            entries, notices = show_files(self.files, self.display.output), self._file_notices()
        else:
            shown = {(each.path, each.definition.name_line) for each in self.definitions}
            others = [match for match in self.matches if (match.path, match.line) not in shown]
            entries, notices = (
                self._with_definitions(_show_matches(others, self.within, self.display)),
                self._hit_notices(),
            )
        large = skipped_notice("searched", [], self.large_files)
        return with_notices(
            entries, " ".join(filter(None, notices)), large, *of_documents, problem_notice(self.problems)
        )

    def _with_definitions(self, hits: Iterator[StyledText]) -> Iterator[StyledText]:
        for position, each in enumerate(self.definitions):
            yield [("\n" * bool(position), ""), *each.render()]
        for position, entry in enumerate(filter(None, hits)):
            yield [("\n" * bool(self.definitions and not position), ""), *entry]

    def _match_data(self, match: Match) -> dict[str, Any]:
        data: dict[str, Any] = {"path": match.path, "line": match.line, "text": match.text}
        if match.end_line > match.line:
            data["end_line"] = match.end_line
        if self.display.has_context:
            data |= {"before": match.before, "after": match.after}
        if match.part:
            data["within"] = match.part
        elif self.display.is_grouped:
            data["within"] = self.within.get((match.path, match.line))
        return data

    def _hit_notices(self) -> list[str]:
        notices = [self.paging._replace(total=self.total_hits).notice("hits", _NARROW_WITH)]
        is_hard_to_count = not self.display.has_names or any(each.end_line > each.line for each in self.matches)
        if not notices[0] and self.total_hits > 2 and is_hard_to_count:
            notices = [f"{self.total_hits} matches in {plural(self.total_files, 'file')}."]
        if self.display.output == "blocks" and self.partial:
            notices.append(f"Only the start of the block is shown for {some_of(self.partial, _MAX_PARTIAL_NAMED)}.")
        if self.is_lower_bound:
            notices.append("That total is a lower bound; output=count gives the exact one.")
        if self.paging.total == self.total_hits:
            return notices
        reach = f"Only the first {self.paging.total} hits, source files first, are ranked and can be paged through."
        return [*notices, reach] if self.paging.next_offset else [f"{reach} Narrow with {_NARROW_WITH}."]

    def _file_notices(self) -> list[str]:
        counted = f"{plural(self.total_hits, 'matching line')} in {plural(self.total_files, 'file')}."
        return [
            counted if self.display.output == "count" else "",
            self.paging._replace(total=self.total_files).notice("files", _NARROW_WITH),
            f"Only the first {self.paging.total} can be paged through." if self.paging.total < self.total_files else "",
        ]


def _show_matches(matches: Sequence[Match], within: Within, display: Display) -> Iterator[StyledText]:
    if not display.is_grouped:
        return show_lines(matches)
    ordered = unindented(by_file(matches)) if display.is_terse and not display.has_context else by_file(matches)
    if not display.has_names and all(each.line == each.end_line for each in ordered):
        return show_by_text(ordered)
    return show_grouped(ordered, shortened(ordered, within, may_cut=bool(display.before or display.after)))


def show_files(files: Sequence[FileHits], output: Output) -> Iterator[StyledText]:
    for file in files:
        yield [(one_line(file.name), "path"), (f": {file.hit_count}" if output == "count" else "", "")]


def _skipped_documents_notice(names: Sequence[str]) -> str:
    if not names:
        return ""
    globs = ",".join(sorted({f"*.{name.rpartition('.')[2]}" for name in names}))
    return f"Not searched: {counted(names, 'PDF or Office file')}; name one in path, or set glob={globs}."
