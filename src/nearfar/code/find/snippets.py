"""Choosing the lines of a file to show."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearfar.code.find.ranking import FileRanker
from nearfar.code.find.report_ranking import ReportRanker
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.recognition import defining_lines
from nearfar.languages.roles import LineRole, line_roles

WINDOW_LINES = 6
MAX_LINE_CHARS = 200
MAX_NAME_CHARS = 80
_NUMBERING_CHARS = 6
_ROOMY_CHARS = 350
"""A snippet with more room than this names three definitions, and the others two."""

# A window of lines scores the share of the query that it holds. These adjust that.
FIRST_LINE = 0.5
"""The bonus for the share of the query on a window's first line."""
DEFINITION_LINE = 1.0
"""The bonus for a window that starts at a definition whose name fits the query."""
IMPORT_LINE = 0.05
"""What a word counts for in an import."""


class DefinedName(NamedTuple):
    name: str
    """The name, qualified by its type, as in `Session.send`."""
    line: int


class Snippet(NamedTuple):
    path: str
    start_line: int
    end_line: int
    text: str
    """The file's own lines. A very long line is cut, with `…` where text is left out."""
    reasons: Sequence[str] = ()
    """For a report: why the file ranks."""
    definitions: Sequence[DefinedName] = ()
    """For a report: the file's definitions that match the report best."""

    @property
    def definitions_line(self) -> str:
        return f"Best definitions: {', '.join(f'{name}:{line}' for name, line in self.definitions)}"


def best_line(ranker: FileRanker, file: int) -> int:
    """Choose a snippet's first line, from 0: the name's definition, or where a few lines hold most of the query."""
    corpus = ranker.corpus
    first, count = corpus.first_lines[file], corpus.files["line_count"][file]
    if ranker.is_defined and (here := ranker.definitions[0].files == file).any():
        numbers, _, weights = ranker.definitions[0]
        return int(corpus.definitions["line"][numbers[here][weights[here].argmax()]] - first)

    scores = np.zeros(count)
    for word_weight, (lines, _, weights) in zip(ranker.word_weights, ranker.lines, strict=True):
        inside = slice(*lines.searchsorted([first, first + count]))
        is_import = corpus.roles[lines[inside]] == LineRole.IMPORT
        on_line = np.zeros(count + WINDOW_LINES - 1)
        on_line[lines[inside] - first] = weights[inside] * np.where(is_import, IMPORT_LINE, 1)
        in_window = np.maximum.reduce([on_line[shift : shift + count] for shift in range(WINDOW_LINES)])
        scores += word_weight * (in_window + FIRST_LINE * on_line[:count])
    defined = np.flatnonzero(corpus.by_definition.files == file)
    # The root lets even a slight fit count, since a snippet reads best from the start of a definition.
    scores[corpus.definitions["line"][defined] - first] += DEFINITION_LINE * np.sqrt(ranker.definition_fit[defined])
    return int(scores.argmax())


def report_snippet(ranker: ReportRanker, file: int, text: str, room: int) -> Snippet:
    """Make a snippet from the line that the report points to, or else from the file's best definition."""
    path, (reasons, lines, start) = ranker.corpus.paths[file], ranker.evidence(file)
    names = _qualified_names(path, text) if lines else {}
    definitions = [DefinedName(names[line], line + 1) for line in lines if line in names][: 2 + (room > _ROOMY_CHARS)]
    if start is None:
        start = lines[0] if lines else best_line(ranker.title, file)
    heading = Snippet(path, 0, 0, "", reasons, definitions)
    room -= len("; ".join(reasons)) + len(heading.definitions_line) + 4
    snippet = snippet_at(path, text, start, room, [word.term for word in ranker.title.query.words])
    return snippet._replace(reasons=reasons, definitions=definitions)


def _qualified_names(path: str, text: str) -> dict[int, str]:
    """Map each defining line to its name, qualified by the type under which it is indented."""
    lines, names = text.split("\n"), {}
    types: list[tuple[int, str]] = []
    for line, name, kind, _ in defining_lines(path, text, line_roles(text)):
        indent = len(lines[line]) - len(lines[line].lstrip())
        while types and types[-1][0] >= indent:
            types.pop()
        names[line] = (f"{types[-1][1]}.{name}" if types else name)[:MAX_NAME_CHARS]
        types += [(indent, name)] if kind is DefinitionKind.TYPE else []
    return names


def snippet_at(path: str, text: str, start: int, room: int, terms: Sequence[str]) -> Snippet:
    """Take as many lines from `start` on as fit in `room` characters when numbered, and one at least."""
    lines = text.removesuffix("\n").split("\n")
    start = min(start, len(lines) - 1)  # The file may have shrunk since it was indexed.
    shown = [_shortened(lines[start], terms)]
    room -= len(shown[0]) + _NUMBERING_CHARS
    for line in lines[start + 1 :]:
        room -= len(line) + _NUMBERING_CHARS
        if room < 0:
            break
        shown.append(line)
    while len(shown) > 1 and not shown[-1].strip():
        shown.pop()
    return Snippet(path, start + 1, start + len(shown), "\n".join(shown))


def _shortened(line: str, terms: Sequence[str]) -> str:
    """Cut a long line down to the part around the longest query word that it holds."""
    if len(line) <= MAX_LINE_CHARS:
        return line
    matches = (re.search(re.escape(term), line, re.IGNORECASE) for term in sorted(terms, key=len, reverse=True))
    start = max(0, next((match.start() for match in matches if match), 0) - MAX_LINE_CHARS // 3)
    end = start + MAX_LINE_CHARS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
