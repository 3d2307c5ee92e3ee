"""Searching inside notebooks, PDFs and Office files.

Their converted text goes to a temporary folder, which is then searched as one more place. So ripgrep alone interprets
the pattern, and a hit has the line number that `read` gives.
"""

import asyncio
import re
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self

from nearfar.code.search.excerpts import Match
from nearfar.code.search.hits import Collector
from nearfar.code.search.searching import SearchOutcome, search_areas
from nearfar.documents.document import line_starts
from nearfar.documents.formats import NOTEBOOK, format_named
from nearfar.documents.pdf import RUNNING_HEADS_NOTICE
from nearfar.documents.reader.reader import Reader
from nearfar.documents.sections import Sections
from nearfar.errors import ToolError
from nearfar.files.documents import WHOLE, load_document
from nearfar.files.paths import locate
from nearfar.files.patterns import Pattern
from nearfar.files.ripgrep import Problem, argument_batches
from nearfar.files.tree import Tree
from nearfar.files.walking import Scope
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import SearchArea
from nearfar.places.place import Place
from nearfar.places.target import Target
from nearfar.runtime.limits import ByteBudget, Lease
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural

MAX_AT_ONCE = 2
MAX_NOTICES = 3

# What Markdown adds inside an Office file's sentences, which must match as they were typed: the backslash of `\[1]`,
# and the stars of **bold** and *italic*. Code is left alone. Each branch starts with a literal, for speed.
_MARKUP = re.compile(
    r"`(?<=^`)``.*?^```|`[^`\n]+`|\\[!-/:-@\[-`{-~]|\*(?<![\w*]\*)\*{0,2}(?=\w)|\*(?<=[^\s*]\*)\*{0,2}(?![\w*])",
    re.MULTILINE | re.DOTALL,
)


class _Text(NamedTuple):
    sections: Sections
    line_starts: list[int]


class DocumentSearch:
    """The documents of one search. Their copies last until it is closed, since context is read from them."""

    def __init__(self, reader: Reader, budget: ByteBudget, redact: Redactor, deadline: float) -> None:
        self._reader, self._budget, self._redact, self._deadline = reader, budget, redact, deadline
        self._folders = ExitStack()
        self._copies: dict[Place, Place] = {}
        self._texts: dict[str, _Text] = {}
        self._failures: dict[str, Problem] = {}
        self._late: list[str] = []
        self._has_notebooks = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folders.close()

    async def add_hits(self, outcome: SearchOutcome, wanted: list[Target], pattern: Pattern) -> SearchOutcome:
        self._has_notebooks = any(map(_is_notebook, wanted))
        wanted = await _without_hopeless_notebooks(wanted, pattern)
        slots = asyncio.Semaphore(MAX_AT_ONCE)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._deadline - time.monotonic()), asyncio.TaskGroup() as group:
                for file in wanted:
                    group.create_task(self._convert(file, slots))
        self._late = [file.name for file in wanted if file.name not in self._texts and file.name not in self._failures]
        if self._copies:
            areas = list(map(_whole, self._copies.values()))
            found = await search_areas(areas, pattern, self._redact, counting=outcome.hits.counting)
            outcome.hits.absorb(found.hits)
        return outcome._replace(problems=[*outcome.problems, *self._failures.values()])

    def located(self, match: Match) -> Match:
        """Add to a match its page, slide or cell if it has one, and the heading above it."""
        if (text := self._texts.get(match.path)) is None:
            return match
        sections, block = text.sections, text.sections.block_at(text.line_starts[match.line - 1])
        trail = sections.trail(block) if block >= 0 else []
        if block in sections.stops:
            trail.insert(len(trail) - bool(sections.pages), sections.label(block))
        row = sections.row_number(text.line_starts[match.line - 1])
        return match._replace(part=", ".join(trail[-2:] if sections.pages else trail[-1:] + [f"row {row}"] * bool(row)))

    @property
    def noticed(self) -> list[str]:
        """The documents that `notices` may name."""
        return [*(name for name, text in self._texts.items() if text.sections.document.notices), *self._late[:1]]

    def notices(self, *, has_hits: bool) -> list[str]:
        said = [
            one_line(f"{name}: {notice}")
            for name, text in sorted(self._texts.items())
            for notice in text.sections.document.notices
            if notice != RUNNING_HEADS_NOTICE
        ]
        if len(said) > MAX_NOTICES:
            said[MAX_NOTICES:] = [f"{len(said) - MAX_NOTICES} more such notices; read gives those of a document."]
        if self._late:
            late = f"{plural(len(self._late), 'document')}, from {one_line(self._late[0])}"
            said.append(f"Not searched, for lack of time: {late}. Repeat the call to go on, or name fewer.")
        if self._has_notebooks and not has_hits:
            said.append("Of a notebook's outputs, pictures and the HTML that repeats a text are not searched.")
        return said

    async def _convert(self, file: Target, slots: asyncio.Semaphore) -> None:
        async with slots:
            try:
                with Lease(self._budget) as lease:
                    resource, _ = await load_document(file.absolute, file.shown, lease)
                    sections = await self._reader.sections(resource, WHOLE, self._redact)
                self._redact.has_redacted |= sections.document.is_redacted
                text = await in_thread(_write, self._copy_of(file.place).root / file.relative, sections)
            except (ToolError, OSError) as error:
                cause = str(error.strerror if isinstance(error, OSError) else error).rstrip(".")
                self._failures[file.name] = Problem(file.name, cause)
            else:
                self._texts[file.name] = text

    def _copy_of(self, place: Place) -> Place:
        if place not in self._copies:
            folder = self._folders.enter_context(
                tempfile.TemporaryDirectory(prefix="nearfar-", ignore_cleanup_errors=True)
            )
            self._copies[place] = Place(Tree(Path(folder).resolve()), place.prefix, is_untrusted=place.is_untrusted)
        return self._copies[place]


def _write(file: Path, sections: Sections) -> _Text:
    document = sections.document
    is_escaped = format_named(file.name).is_escaped
    text = _MARKUP.sub(_as_typed, document.text) if is_escaped else document.text
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode("utf-8", "replace"))
    return _Text(sections, line_starts(document.text))


def _as_typed(markup: re.Match[str]) -> str:
    return markup[0] if markup[0][0] == "`" else markup[0][1] if markup[0][0] == "\\" else ""


def _whole(copy: Place) -> SearchArea:
    target = Target(copy, locate(copy.root, "."), lambda _: True)
    return SearchArea(
        target, Scope("", include_ignored=True), target.permits, [], None, is_filtered=False, is_converted=True
    )


def _is_notebook(file: Target) -> bool:
    return format_named(file.relative) is NOTEBOOK


async def _without_hopeless_notebooks(files: list[Target], pattern: Pattern) -> list[Target]:
    """Drop the notebooks that lack a word of the literal. JSON spells letters and digits as they are."""
    words = tuple(max(re.findall(r"[A-Za-z0-9]+", text), key=len, default="") for text in pattern.texts)
    notebooks = list(filter(_is_notebook, files))
    if not (pattern.is_plain and all(words)) or len(notebooks) <= MAX_AT_ONCE:
        return files
    hopeless = {file.name for file in notebooks}
    for place in {file.place for file in notebooks}:
        hits = Collector(place, lambda _: True, counting=True)
        for batch in argument_batches(file.relative for file in notebooks if file.place is place):
            ended = await hits.run([*Pattern(words).flags(), "--no-ignore", "--max-count=1", *batch])
            hopeless -= {place.name(problem.path) for problem in ended.problems}
        hopeless -= {file.name for file in hits.files()}
    return [file for file in files if file.name not in hopeless]
