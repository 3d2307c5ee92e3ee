"""Choosing the lines of a file to show."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearfar.code.find.ranking import FileRanker
from nearfar.languages.roles import LineRole

WINDOW_LINES = 6
MAX_LINE_CHARS = 200
_NUMBERING_CHARS = 6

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
    """For a report: the definition around these lines, and then the file's likeliest others."""
    more: Sequence["Snippet"] = ()
    """For a report: further excerpts of the file."""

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


def snippet_at(path: str, text: str, start: int, room: int, terms: Sequence[str]) -> Snippet:
    """Take as many lines from `start` on as fit in `room` characters when numbered, and one at least."""
    lines = text.removesuffix("\n").split("\n")
    start = min(start, len(lines) - 1)  # The file may have shrunk since it was indexed.
    shown = [shortened(lines[start], terms)]
    room -= len(shown[0]) + _NUMBERING_CHARS
    for line in lines[start + 1 :]:
        room -= len(line) + _NUMBERING_CHARS
        if room < 0:
            break
        shown.append(line)
    while len(shown) > 1 and not shown[-1].strip():
        shown.pop()
    return Snippet(path, start + 1, start + len(shown), "\n".join(shown))


def shortened(line: str, terms: Sequence[str]) -> str:
    """Cut a long line down to the part around the longest query word that it holds."""
    if len(line) <= MAX_LINE_CHARS:
        return line
    matches = (re.search(re.escape(term), line, re.IGNORECASE) for term in sorted(terms, key=len, reverse=True))
    start = max(0, next((match.start() for match in matches if match), 0) - MAX_LINE_CHARS // 3)
    end = start + MAX_LINE_CHARS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
