"""One page's words as paragraphs, listings and tables. Each word is in exactly one of them."""

import math
import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain, groupby, pairwise
from statistics import median
from typing import Literal, NamedTuple

from nearfar.documents.markdown import fence_for
from nearfar.documents.pdf.page import BROKEN, Line, PageContent, Rectangle, Word
from nearfar.documents.pdf.tables import Cell, PageTable, aligned_cells, find_tables, is_list_mark, rows_of

_MARGIN = 0.1
_MAX_INDENT = 200
_MAX_FIELD_WORDS = 4
_FIELD_GAP = 1.6
"""The gap that parts two fields of a row, in heights of the line."""
_LEADER = re.compile(r"\.{4,}|(?: \.){4,}")
_BULLET = re.compile(r"^[•▪◦●■‣\uf0b7\uf0a7] ?")


class Piece(NamedTuple):
    """A line of text, or a whole table or listing."""

    kind: Literal["text", "table", "code"]
    text: str
    font_size: float = 0
    follows_gap: bool = True
    margin: int | None = None
    """The position down the page, if the piece stands where a running head or foot would."""


def lay_out(content: PageContent, *, by_position: bool) -> list[Piece]:
    """Return a page's pieces in the order of drawing, or with `by_position` from the top down."""
    lines = rows_of(chain(*content.lines)) if by_position else content.lines
    tables = {word: table for table in find_tables(lines, content.rules) for row in table.rows for word in chain(*row)}
    items: list[Line | PageTable] = []
    added: set[int] = set()
    for line in lines:
        for table in (tables[word] for word in line if word in tables):
            if id(table) not in added:
                added.add(id(table))
                items += (
                    [cell for column in zip(*table.rows, strict=True) for cell in column if cell]
                    if table.is_prose
                    else [table]
                )
        if rest := [word for word in line if word not in tables]:
            items.append(rest)
    pieces: list[Piece] = []
    body, remarks = _body(lines, content.area), dict(content.remarks)
    for kind, run in _runs(items, remarks):
        if kind == "table":
            pieces += [Piece("table", _pipe_table(table)) for table in run if isinstance(table, PageTable)]
        elif kind == "code" and len(run) > 1:
            pieces.append(Piece("code", _listing([line for line in run if isinstance(line, list)])))
        elif kind == "code" and isinstance(run[0], list) and _stands_apart(run[0], lines, body):
            pieces.append(Piece("code", _listing([run[0]])))
        else:
            pieces += _text_and_rows([line for line in run if isinstance(line, list)], body)
        for word in (word for item in run for word in _words(item)) if remarks else ():
            pieces += (Piece("text", text) for text in remarks.pop(word, ()))
    pieces += (Piece("text", text) for texts in remarks.values() for text in texts)
    for line in content.margin_lines:
        pieces.append(Piece("text", " ".join(word.text for word in line), margin=round(line[0].left)))
    return [piece._replace(text=piece.text.replace("~~ ~~", " ")) if "~~" in piece.text else piece for piece in pieces]


def _runs(items: list[Line | PageTable], noted: Container[Word | None]) -> Iterator[tuple[str, list[Line | PageTable]]]:
    """Yield the items in runs of one kind. Text also ends at a line with a remark, which is to follow it."""
    for kind, group in groupby(items, _kind):
        run: list[Line | PageTable] = []
        for item in group:
            run.append(item)
            if noted and kind == "text" and any(word in noted for word in _words(item)):
                yield kind, run
                run = []
        if run:
            yield kind, run


def _words(item: Line | PageTable) -> Iterable[Word]:
    return (word for row in item.rows for cell in row for word in cell) if isinstance(item, PageTable) else item


def _stands_apart(line: Line, lines: list[Line], body: tuple[float, float]) -> bool:
    """Check whether a monospaced line is a listing, and not part of a paragraph, a running head or a lone address."""
    word = line[0]
    near = sum(abs(other[0].middle - word.middle) < 1.6 * word.height for other in lines)
    return near == 1 and len(line) > 1 and body[0] <= word.middle <= body[1]


def _kind(item: Line | PageTable) -> str:
    if isinstance(item, PageTable):
        return "table"
    return "code" if item[0].is_monospaced and item[-1].is_monospaced else "text"


def _body(lines: list[Line], area: Rectangle) -> tuple[float, float]:
    """Return the top and bottom of the page's own text. What lies beyond is in a margin, and set apart by a gap."""
    words = sorted((line[0] for line in lines), key=lambda word: word.middle)
    margin = _MARGIN * (area.bottom - area.top)
    inside = [at for at, word in enumerate(words) if area.top + margin < word.middle < area.bottom - margin]
    if not inside:
        return -math.inf, math.inf
    first, last = inside[0], inside[-1]
    while first and words[first].top - words[first - 1].bottom < words[first].height:
        first -= 1
    while last + 1 < len(words) and words[last + 1].top - words[last].bottom < words[last].height:
        last += 1
    return words[first].middle, words[last].middle


def _text_and_rows(lines: list[Line], body: tuple[float, float]) -> Iterator[Piece]:
    """Yield lines as pieces. Rows with wide gaps stay aligned in a code block, so each value is under its heading."""
    pieces = zip(_text_lines(lines, body), lines, map(_fields, lines), strict=True)
    for are_rows, group in groupby(pieces, lambda each: len(each[2]) > 1 and each[0].margin is None):
        run = list(group)
        if are_rows and len(run) > 1 and _line_up(rows := [fields for *_, fields in run]):
            yield Piece("code", _fenced(_aligned(rows)))
        else:
            yield from (piece for piece, *_ in run)


def _line_up(rows: list[list[Cell]]) -> bool:
    """Check whether rows stand under each other with short fields in line, unlike a paragraph with wide gaps."""
    starts = [row[0][0] for row in rows]
    if not all(0.5 * above.height < below.top - above.top < 3 * above.height for above, below in pairwise(starts)):
        return False
    fields = list(chain(*rows))
    is_terse = all(sum(map(len, row)) <= 2 * _MAX_FIELD_WORDS for row in rows)
    # Of a phrase only the start counts, since justified lines all end together.
    later = [field if len(field) < 3 else field[:1] for row in rows for field in row[1:]]
    return (
        sum(map(len, fields)) <= _MAX_FIELD_WORDS * len(fields)
        and not any(field[-1].text.endswith(BROKEN) for field in fields)
        and (is_terse or aligned_cells(later) >= max(2, len(rows) / 2))
    )


def _fields(line: Line) -> list[Cell]:
    """Cut a line at gaps that no justified text has. A list's item or a line of contents is one field."""
    fields = [[line[0]]]
    for last, word in pairwise(line):
        if word.left - last.right > _FIELD_GAP * (last.bottom - last.top) and not (
            last is line[0] and is_list_mark(last)
        ):
            fields.append([])
        fields[-1].append(word)
    return [line] if len(fields) > 1 and _LEADER.search(" ".join(word.text for word in line)) else fields


def _aligned(rows: list[list[Cell]]) -> str:
    """Write rows as aligned text. Fields start in the page's order, and those that overlap there start together."""
    texts, start, reach = [""] * len(rows), 0, -math.inf
    for left, right, row, text in sorted(
        (field[0].left, field[-1].right, row, " ".join(word.text for word in field))
        for row, fields in enumerate(rows)
        for field in fields
    ):
        if left > reach:
            start = max(map(len, texts)) + 2 * any(texts)
        texts[row] = (texts[row] + "  " * bool(texts[row])).ljust(min(start, _MAX_INDENT)) + text
        reach = max(reach, right)
    return "\n".join(texts)


def _text_lines(lines: list[Line], body: tuple[float, float]) -> Iterator[Piece]:
    steps = [line[0].top - above[0].top for above, line in pairwise(lines)]
    usual_step = median([step for step in steps if step > 0] or [0])
    for line, step in zip(lines, [None, *steps], strict=True):
        follows_gap = step is None or step > min(1.3 * usual_step, 2.2 * line[0].height)
        margin = None if body[0] <= line[0].middle <= body[1] else round(line[0].middle)
        text = _BULLET.sub("- ", " ".join(word.text for word in line))
        yield Piece("text", text, min(line[0].font_size, line[-1].font_size), follows_gap, margin)


def _listing(lines: list[Line]) -> str:
    """Write lines as a code block, counting spaces from where each word stands, since many files draw none."""
    width = median((word.right - word.left) / len(word.text) for word in chain(*lines)) or 1
    left = min(line[0].left for line in lines)
    written = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        text, right = "", left
        for word in line:
            text += " " * min(max(round((word.left - right) / width), bool(text)), _MAX_INDENT) + word.text
            right = word.right
        written += [""] * (line[0].top - above[0].top > 1.9 * line[0].height) + [text]
    return _fenced("\n".join(written))


def _fenced(code: str) -> str:
    code = code.replace(BROKEN, "-")
    return f"{fence_for(code)}\n{code}\n{fence_for(code)}"


def _pipe_table(table: PageTable) -> str:
    rows = [list(map(_cell, row)) for row in table.rows]
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    """Return a cell's text. Its paragraphs stay apart, as they may be rows that have no line between them."""
    gaps = ("<br>" if word.top - last.top > 1.8 * word.height else " " for last, word in pairwise(cell))
    text = "".join(gap + word.text for gap, word in zip(chain([""], gaps), cell, strict=False))
    return _LEADER.sub("…", text).replace("|", "\\|")
