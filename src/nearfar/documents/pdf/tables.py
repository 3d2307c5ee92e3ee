"""Tables on a page, found by their ruled lines, or else by the gaps between their columns."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from nearfar.documents.pdf.page import Line, Rectangle, Word

MAX_GRID_LINES = 400

_SNAP = 3
"""The distance in points within which ruled lines count as one line, or as touching."""
_NUMBER = re.compile(r"[-–−+(<>$€£±]{0,3}\.?\d[\d.,]*[%)*]{0,3}(?:\^\S+)?|[-–—†‡#*]+")  # "(1,200.5)", "-3%" or a dash
_LIST_MARK = re.compile(r"\W|[\[(]?(?:\d{1,3}|[a-zA-Z]|[ivx]+)[.)\]]|\d+(?:\.\d+)+\.?|o")  # "•", "(a)", "[12]", "2.1"
_LEADER = re.compile(r"[.…_·]{3,}|\.")
_PROSE_WORDS = 7
_MIN_COLUMN_LINES = 8
_MIN_ALIGNED = 0.7

Cell = list[Word]
Grid = list[list[Cell]]


class PageTable(NamedTuple):
    rows: Grid
    is_prose: bool = False
    """Whether this is only running text in columns, to be read one column after the other."""


def find_tables(lines: list[Line], rules: list[Rectangle]) -> list[PageTable]:
    """Find a page's tables, ruled ones first. No word is in two of them."""
    tables, taken = [], set[Word]()
    for levels, uprights in _grids(rules):
        words = [word for line in lines for word in line if word not in taken]
        if rows := _ruled_table(words, levels, uprights):
            tables.append(PageTable(rows))
            taken.update(word for row in rows for cell in row for word in cell)
    rest = [kept for line in lines if (kept := [word for word in line if word not in taken])]
    return tables + [table for run in _runs(rest) if (table := _spaced_table(run))]


def rows_of(words: Iterable[Word]) -> list[Line]:
    """Group words into the lines in which they stand on the page, whatever the order of their drawing."""
    rows: list[Line] = []
    for word in sorted(words, key=lambda word: word.middle):
        if rows and word.middle - rows[-1][0].middle < 0.45 * min(word.height, rows[-1][0].height) + 0.5:
            rows[-1].append(word)
        else:
            rows.append([word])
    return [sorted(row, key=lambda word: word.left) for row in rows]


def is_list_mark(word: Word) -> bool:
    return _LIST_MARK.fullmatch(word.text) is not None


def _is_number(cell: Cell) -> bool:
    return bool(cell) and all(_NUMBER.fullmatch(word.text) for word in cell)


# Tables with ruled lines


class _Stroke(NamedTuple):
    at: float
    start: float
    end: float


def _merged(pieces: list[_Stroke]) -> list[_Stroke]:
    """Join the strokes that form one line, since borders are often drawn cell by cell."""
    groups: list[list[_Stroke]] = []
    for piece in sorted(pieces):
        if groups and piece.at - groups[-1][0].at <= _SNAP:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    rules: list[_Stroke] = []
    for group in groups:
        first = len(rules)
        for _, start, end in sorted(group, key=lambda piece: piece.start):
            if len(rules) > first and start <= rules[-1].end + _SNAP:
                rules[-1] = rules[-1]._replace(end=max(end, rules[-1].end))
            else:
                rules.append(_Stroke(group[0].at, start, end))
    return [rule for rule in rules if rule.end - rule.start > 2 * _SNAP]


def _grids(boxes: list[Rectangle]) -> list[tuple[list[_Stroke], list[_Stroke]]]:
    """Group the lines that touch each other, and return each group's horizontal and vertical lines."""
    levels = _merged(
        [_Stroke((top + bottom) / 2, left, right) for left, top, right, bottom in boxes if right - left > bottom - top]
    )
    uprights = _merged(
        [_Stroke((left + right) / 2, top, bottom) for left, top, right, bottom in boxes if right - left < bottom - top]
    )
    grids: list[tuple[set[_Stroke], list[_Stroke]]] = []
    for upright in uprights if max(len(levels), len(uprights)) <= MAX_GRID_LINES else ():
        crossed = {
            level
            for level in levels
            if upright.start - _SNAP <= level.at <= upright.end + _SNAP
            and level.start - _SNAP <= upright.at <= level.end + _SNAP
        }
        touched = [grid for grid in grids if not crossed.isdisjoint(grid[0])]
        grids = [grid for grid in grids if crossed.isdisjoint(grid[0])]
        grids.append((crossed.union(*(grid[0] for grid in touched)), [upright, *chain(*(grid[1] for grid in touched))]))
    return [(sorted(crossed), joined) for crossed, joined in grids if len(crossed) > 1]


def _edges(rules: list[_Stroke], across: list[_Stroke]) -> list[float]:
    """Return the positions of the lines. A table with an open side ends where the lines across it do."""
    edges = sorted({rule.at for rule in rules})
    start, end = min(rule.start for rule in across), max(rule.end for rule in across)
    return [start] * (start < edges[0] - 2 * _SNAP) + edges + [end] * (end > edges[-1] + 2 * _SNAP)


def _ruled_table(words: list[Word], levels: list[_Stroke], uprights: list[_Stroke]) -> Grid:
    xs, ys = _edges(uprights, levels), _edges(levels, uprights)
    inside = [word for word in words if xs[0] < (word.left + word.right) / 2 < xs[-1] and ys[0] < word.middle < ys[-1]]
    if len(xs) < 3 or len(ys) < 3:
        return []
    drawn: dict[tuple[bool, float], list[_Stroke]] = defaultdict(list)
    for is_level, rules in ((True, levels), (False, uprights)):
        for rule in rules:
            drawn[is_level, rule.at].append(rule)

    def is_drawn(is_level: bool, at: float, along: float) -> bool:
        return any(rule.start <= along <= rule.end for rule in drawn[is_level, at])

    grid: Grid = [[[] for _ in xs[1:]] for _ in ys[1:]]
    for line in rows_of(inside):
        for chunk in _chunks(line):
            for word in chunk:
                centre = (word.left + word.right) / 2
                row, column = bisect_left(ys, word.middle) - 1, bisect_left(xs, centre) - 1
                # Text that runs on where no line is drawn belongs to a cell that spans columns.
                while column and xs[column] > chunk[0].left + 1 and not is_drawn(False, xs[column], word.middle):
                    column -= 1
                # A cell that spans rows has its text in the first. Where no cell has a line above it, none does.
                while row and not is_drawn(True, ys[row], centre) and not _is_number(chunk):
                    row -= 1
                grid[row][column].append(word)
    grid = _trimmed([each for row in grid for each in _split_by_lines(row)])
    filled = [sum(map(bool, row)) for row in grid]
    if len(grid) < 2 or len(grid[0]) < 2 or sum(count > 1 for count in filled) < max(2, len(grid) / 3):
        return []
    # A chart has lines too, but few words among them. Lines around groups of columns put several in a cell.
    crowded = sum(sum(map(_is_number, _chunks(rows_of(cell)[0]))) > 1 for row in grid for cell in row if cell)
    return grid if sum(filled) >= 0.35 * len(grid) * len(grid[0]) and crowded < 0.15 * sum(filled) else []


def _split_by_lines(row: list[Cell]) -> Grid:
    """Split a row whose cells have numbers under each other, since many tables rule only their columns."""
    if sum(len(lines) > 1 and all(map(_is_number, lines)) for lines in map(rows_of, row)) < max(
        1, sum(map(bool, row)) / 2 - 0.5
    ):
        return [row]
    columns = {word: column for column, cell in enumerate(row) for word in cell}
    lines = rows_of(columns)
    return _unwrapped(
        [[[word for word in line if columns[word] == column] for column in range(len(row))] for line in lines]
    )


def _trimmed(grid: Grid) -> Grid:
    used = [any(column) for column in zip(*grid, strict=True)]
    return [[cell for cell, is_used in zip(row, used, strict=True) if is_used] for row in grid if any(row)]


# Tables without


def _chunks(line: Line) -> list[Cell]:
    """Cut a line where a gap is too wide for a space."""
    chunks = [[line[0]]]
    for last, word in pairwise(line):
        if word.left - last.right <= 0.36 * (last.bottom - last.top):  # As nearly all are, so this comes first.
            chunks[-1].append(word)
            continue
        gap = (word.left - last.right) / (max(word.height, last.height) or 1)
        ends_sentence = last.text[-1] in ".?!" and last.text[:-1][-1:].isalpha() and word.text[0].isupper()
        if gap > (1.5 if ends_sentence else 0.62) or (
            gap > 0.36 and _NUMBER.fullmatch(last.text) and _NUMBER.fullmatch(word.text)
        ):
            chunks.append([])
        chunks[-1].append(word)
    return chunks


def _runs(lines: list[Line]) -> Iterator[list[list[Cell]]]:
    """Yield each run of consecutive lines with wide gaps, as chunks. Paragraphs beside them are passed over."""
    prose: list[Line] = []
    others: list[Word] = []
    for line, is_running in zip(lines, _are_running_text(lines), strict=True):
        last = prose[-1][0] if prose else None
        ends_paragraph = (
            last and abs(line[0].left - last.left) < 2 * last.height and 0 < line[0].top - last.top < 1.4 * last.height
        )
        if is_running or (
            len(_chunks(line)) == 1
            and (ends_paragraph or len(line) > _PROSE_WORDS)
            and not _LEADER.search(line[-1].text[:-1][-3:])
        ):
            prose.append(line)
        else:
            others += line
    prose.sort(key=lambda line: line[0].middle)
    middles = [line[0].middle for line in prose]
    run: list[list[Cell]] = []
    for row in rows_of(others):
        chunks = _chunks(row)
        if run:
            last = run[-1][0][0]
            widest = max(run[-4:], key=len)
            between = prose[bisect_right(middles, last.middle) : bisect_left(middles, row[0].middle)]
            is_cut = any(line[0].left < widest[-1][0].left < line[-1].right for line in between)
            is_caption = len(chunks) == 1 and row[0].left < widest[0][-1].right and row[-1].right > widest[-1][0].left
            if (
                is_cut
                or is_caption
                or row[0].top - last.bottom > 2.2 * last.height
                or all(len(each) < 2 for each in run[-4:])
            ):
                yield run
                run = []
        if run or len(chunks) > 1:
            run.append(chunks)
    yield run


def _are_running_text(lines: list[Line]) -> Iterator[bool]:
    """Yield whether each line is in a column of text, however narrow: many lines that are drawn one below the other."""
    columns: list[list[Line]] = []
    for line in lines:
        first, last = line[0], columns[-1][-1][0] if columns else None
        if last and abs(first.left - last.left) < 3 * last.height and 0 < first.top - last.top < 2.5 * last.height:
            columns[-1].append(line)
        else:
            columns.append([line])
    for column in columns:
        is_text = (
            len(column) >= _MIN_COLUMN_LINES
            and sum(map(len, column)) >= 3 * len(column)
            and 3 * sum(line[0].text[0].islower() for line in column) >= len(column)
        )
        are_whole = [is_text and len(_chunks(line)) == 1 for line in column]
        yield from are_whole if sum(are_whole) >= 0.75 * len(column) else [False] * len(column)


def _columns(run: list[list[Cell]]) -> list[tuple[float, float]]:
    """Return the columns' edges. The fullest rows set them; another chunk widens the one it meets, or adds one."""
    columns: list[tuple[float, float]] = []
    counts = Counter(map(len, run))
    for row in sorted(run, key=lambda row: (counts[len(row)] < 2, -len(row))):
        for chunk in row if len(row) > 1 else ():
            left, right = chunk[0].left, chunk[-1].right
            met = [at for at, (start, end) in enumerate(columns) if start < right and left < end]
            if not met:
                columns.append((left, right))
            elif len(met) == 1:
                columns[met[0]] = (min(left, columns[met[0]][0]), max(right, columns[met[0]][1]))
    return sorted(columns)


def _spaced_table(run: list[list[Cell]]) -> PageTable | None:
    # A list's mark, or a currency sign, belongs to what follows it.
    run = [_with_marks_attached(row) for row in run]
    while run and len(run[-1]) < 2:
        run.pop()
    while run and len(run[0]) < 2:
        run.pop(0)
    if sum(len(row) > 1 for row in run) < 3 or len(columns := _columns(run)) < 2:
        return None
    grid: Grid = [[[] for _ in columns] for _ in run]
    clashes = 0
    for row, chunks in zip(grid, run, strict=True):
        for chunk in chunks:
            for piece in [[word] for word in chunk] if _is_number(chunk) else [chunk]:
                overlaps = [min(end, piece[-1].right) - max(start, piece[0].left) for start, end in columns]
                column = next((at for at, each in enumerate(overlaps) if each > 0), overlaps.index(max(overlaps)))
                clashes += bool(row[column]) and piece[0] is chunk[0]
                row[column] += piece
    cells = [cell for row in grid for cell in row if cell]
    if _is_prose(grid):
        return PageTable(grid, is_prose=True)
    is_list = len(columns) == 2 and 2 * sum(len(row[0]) == 1 and is_list_mark(row[0][0]) for row in grid) >= sum(
        bool(row[0]) for row in grid
    )
    is_contents = len(columns) <= 4 and 2 * sum(
        any(_LEADER.fullmatch(word.text[-3:]) for word in chain(*row)) for row in grid
    ) > len(grid)
    is_code = all(row[0][0].is_monospaced for row in run) and 3 * sum(map(_is_number, cells)) < len(cells)
    is_formula = 3 * sum(any(word.text == "=" for word in chain(*row)) for row in grid) > len(grid)
    if (
        is_list
        or is_contents
        or is_formula
        or is_code
        or clashes > 0.1 * len(cells)
        or len(cells) < 0.5 * len(grid) * len(columns)
    ):
        return None
    if sum(map(aligned_cells, zip(*grid, strict=True))) < _MIN_ALIGNED * len(cells):
        return None  # The gaps are those of formulas, of a chart's labels, or of justified text.
    return PageTable(_trimmed(_with_header_joined(_unwrapped(grid))))


def aligned_cells(column: Iterable[Cell]) -> int:
    """Count the cells whose left edge, right edge or centre is in line with another's."""
    edges = [(cell[0].left, cell[-1].right, (cell[0].left + cell[-1].right) / 2) for cell in column if cell]
    aligned: set[int] = set()
    for edge in range(3):
        for first, second in pairwise(sorted(range(len(edges)), key=[each[edge] for each in edges].__getitem__)):
            if edges[second][edge] - edges[first][edge] < 0.7:
                aligned |= {first, second}
    return len(aligned)


def _with_marks_attached(row: list[Cell]) -> list[Cell]:
    chunks: list[Cell] = []
    for chunk in row:
        follows_mark = chunks and len(chunks[-1]) == 1 and chunks[-1][0].text in "$€£•\uf0b7"
        is_leader = all(_LEADER.fullmatch(word.text) for word in chunk) and len(chunk) + len(chunk[0].text) > 5
        if chunks and (follows_mark or is_leader):
            chunks[-1] = chunks[-1] + chunk
        else:
            chunks.append(chunk)
    return chunks


def _is_prose(grid: Grid) -> bool:
    """Check whether, in every column, the lines are long and most of them go on with a sentence."""
    columns = [[cell for cell in column if cell] for column in zip(*grid, strict=True)]
    return all(
        sum(map(len, column)) >= 4.5 * len(column)
        and 2 * sum(cell[0].text[0].islower() for cell in column) >= len(column)
        for column in columns
    )


def _unwrapped(grid: Grid) -> Grid:
    """Join to its row the line that goes on with a cell's text. Two numbers are never joined."""
    rows: Grid = []
    for row in grid:
        filled = [cell for cell in row if cell]
        above = rows[-1] if rows else []
        is_lower = not filled[0][0].text[0].isupper() and not _NUMBER.fullmatch(filled[0][0].text)
        is_rest = len(filled) < sum(map(bool, above)) and not any(map(_is_number, filled)) and (is_lower or not row[0])
        is_rest = is_rest and all(
            before and not _is_number(before) for before, cell in zip(above, row, strict=True) if cell
        )
        ends_label = bool(above) and not any(above[1:]) and (not row[0] or is_lower)
        if is_rest or ends_label:
            rows[-1] = [before + cell for before, cell in zip(above, row, strict=True)]
        else:
            rows.append(row)
    return rows


def _with_header_joined(grid: Grid) -> Grid:
    """Join the lines above the first row of numbers into one row of headings, where they fill the same columns."""
    body = next((at for at, row in enumerate(grid) if row[0] and any(map(_is_number, row[1:]))), 0)
    while body and not any(grid[body - 1][1:]):
        body -= 1
    header: Grid = []
    for row in grid[: body if body < 6 else 0]:
        if (
            header
            and all(not before or cell for before, cell in zip(header[-1][1:], row[1:], strict=True))
            and not _spans(header[-1], row)
        ):
            header[-1] = [before + cell for before, cell in zip(header[-1], row, strict=True)]
        else:
            header.append(row)
    return header + grid[body if body < 6 else 0 :]


def _spans(upper: list[Cell], lower: list[Cell]) -> bool:
    """Whether a heading reaches over the next column."""
    return any(
        cell and beside and max(word.right for word in cell) > beside[0].left
        for cell, beside in zip(upper, lower[1:], strict=False)
    )
