"""Writing paragraphs and tables as Markdown, so that no formatting that changes their meaning is lost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest

from nearfar.documents.blocks import invisible_notice, joined
from nearfar.documents.document import Document
from nearfar.documents.html.flow import LINE_BREAK, InlineStyle, Span
from nearfar.documents.html.writing.escaping import escape_line_starts, escape_text
from nearfar.documents.html.writing.inline import markdown_of_spans
from nearfar.documents.html.writing.links import MAX_TARGET_CHARS, LinkResolver
from nearfar.documents.markdown import fence_for, read_markdown
from nearfar.documents.office.content import Aside, Content, Grid, Merged, Paragraph, Run, Slide
from nearfar.documents.office.symbols import as_drawn
from nearfar.documents.tables.headers import is_number
from nearfar.text.printable import without_invisible

MAX_COPIED_CHARS = 200
"""The length of the longest merged cell that is repeated in each slot that it covers."""

_MONOSPACE = re.compile(r"mono(?!type)|courier|consolas|menlo|monaco|lucida console|cascadia|source code", re.I)
_NOT_AN_EXPONENT = re.compile(r"st|nd|rd|th|[®™©*†‡°]+|TM|ème|er|re")
_ONE_TERM = re.compile(r"[-−–+]?\d[\d.,]*|[^\W\d_]+|\W")
_LITERAL = InlineStyle(role="formula")


class Writer:
    def __init__(self, source_bytes: int) -> None:
        self._links = LinkResolver("", "", 10 * source_bytes)
        self._written: set[str] = set()
        self._invisible_chars = 0

    def document(self, content: Content, *, plain: bool) -> Document:
        return self.with_notices(read_markdown(self.markdown(content), plain=plain))

    def slides(self, slides: Sequence[Slide], *, plain: bool) -> Document:
        parts = []
        for content, notes, is_hidden in slides:
            text = "\n\n".join(filter(None, (self.markdown(content), _quoted(self.markdown(notes)))))
            parts.append(("hidden" * is_hidden, read_markdown(text, plain=plain)))
        return self.with_notices(joined("Slide", parts))

    def with_notices(self, document: Document) -> Document:
        notices = [invisible_notice(self._invisible_chars)] if self._invisible_chars else []
        if self._links.has_dropped:
            notices.append(f"Some links are left out: one may have {MAX_TARGET_CHARS:,} characters.")
        return replace(document, notices=[*document.notices, *notices])

    def markdown(self, content: Content) -> str:
        parts: list[str] = []
        for kind, group in groupby(content, _kind):
            items = list(group)
            paragraphs = [each for each in items if isinstance(each, Paragraph)]
            if kind == "code":
                code = "\n".join("".join(run.text for run in each.runs) for each in paragraphs).strip("\n")
                parts += [f"{fence_for(code)}\n{code}\n{fence_for(code)}"] if code.strip() else []
            elif kind == "list":
                parts.append("\n".join(self._items(paragraphs)))
            else:
                parts += map(self._block, items)
        return "\n\n".join(filter(None, parts))

    def in_one_line(self, content: Content) -> str:
        """Write content as for a table's cell, with `<br>` between its lines."""
        lines: list[str] = []
        for each in content:
            if isinstance(each, Grid):
                cells = ([self.in_one_line(cell) for cell in row if isinstance(cell, list)] for row in each.rows)
                lines += (" · ".join(row) for row in cells if any(row))
            elif isinstance(each, Aside):
                lines.append(self._aside(each))
            elif text := each.markdown or self.inline(each.runs):
                lines.append(f"{escape_text(each.marker)} {text}".lstrip())
        return "<br>".join(filter(None, lines)).replace("\n", "<br>")

    def inline(self, runs: Sequence[Run], *, is_title: bool = False) -> str:
        spans: list[Span] = []
        runs = list(_with_shifts_marked(_merged(runs)))
        for (change, is_hidden), group in groupby(runs, lambda run: (run.look.change, run.look.is_hidden)):
            inside = list(map(self._span, group))
            text = "".join(text for text, _ in inside)
            if (change or is_hidden) and text.strip():
                label = ", ".join(filter(None, (change, "hidden" * is_hidden)))
                before, after = " " * text[0].isspace(), " " * text[-1].isspace()
                inside[-1] = inside[-1][0].rstrip(), inside[-1][1]
                inside = [(f"{before}[{label}: ", _LITERAL), *inside, (f"]{after}", _LITERAL)]
            spans += inside
        for at, ((text, _), (following, _)) in enumerate(pairwise(spans)):
            if text.endswith("]") and following.startswith("("):  # Together they would be a link.
                spans[at] = f"{text} ", spans[at][1]
        return markdown_of_spans(spans, self._links, is_title=is_title, may_pair=len(spans) > 1) if spans else ""

    def _span(self, run: Run) -> Span:
        text, look, is_literal = run
        self._invisible_chars += len(text) - len(without_invisible(text))
        is_struck = look.is_struck or look.change == "deleted"
        emphasis = "~~" if is_struck else "*" * (2 * look.is_bold + look.is_italic)
        style = InlineStyle(emphasis, look.link or None)
        if is_literal:
            return text, style._replace(role="formula", emphasis="~~" * is_struck)
        return text.replace("\n", LINE_BREAK), style._replace(role="code") if _is_monospaced(run) else style

    def _block(self, block: Paragraph | Grid | Aside) -> str:
        if isinstance(block, Grid):
            return self._table(block)
        if isinstance(block, Aside):
            return self._aside(block)
        if block.markdown:
            return block.markdown
        text = self.inline(block.runs, is_title=bool(block.level))
        if text and block.level:
            number = "" if block.marker == "-" else escape_text(block.marker)
            return " ".join(f"{'#' * min(block.level, 6)} {number} {text}".split())
        return _quoted(escape_line_starts(text)) if block.is_quote else escape_line_starts(text)

    def _items(self, items: list[Paragraph]) -> Iterator[str]:
        indents = [(-1, 0)]  # For each open item, its depth and where its text starts.
        for item in items:
            text = escape_line_starts(self.inline(item.runs))
            if not text and item.marker == "-":
                continue
            while indents[-1][0] >= item.depth:
                indents.pop()
            is_markdown = re.fullmatch(r"-|\d{1,9}[.)]", item.marker)
            lead = " " * indents[-1][1] + (f"{item.marker} " if is_markdown else "- ")
            indents.append((item.depth, len(lead)))
            text = text if is_markdown else f"{escape_line_starts(escape_text(item.marker))} {text}"
            yield (lead + text.replace("\n", "\n" + " " * len(lead))).rstrip()

    def _aside(self, aside: Aside) -> str:
        text = self.in_one_line(aside.content)
        if not text or (aside.is_repeated and text in self._written):
            return ""
        if aside.is_repeated:
            self._written.add(text)
        if aside.label.startswith("[^"):
            return f"{aside.label}: {text}"
        return f"[{self.inline([Run(aside.label)])}: {text}]".replace("\n", " ")

    def _table(self, grid: Grid) -> str:
        is_frame = all(sum(cell is not Merged.LEFT for cell in row) <= 1 for row in grid.rows)
        if is_frame and not grid.has_header:
            return self.markdown([each for row in grid.rows for cell in row if isinstance(cell, list) for each in cell])
        rows: list[list[str]] = []
        used: set[int] = set()
        for row in grid.rows:
            above, is_banner = rows[-1] if rows else [], all(cell is Merged.LEFT for cell in row[1:])
            rows.append(texts := [])
            for column, cell in enumerate(row):
                if isinstance(cell, list):
                    texts.append(self.in_one_line(cell).replace("|", "\\|"))
                    used.update([column] if texts[-1] else [])
                else:
                    source = above[column : column + 1] if cell is Merged.ABOVE else [] if is_banner else texts[-1:]
                    texts.append(source[0] if source and len(source[0]) <= MAX_COPIED_CHARS else "")
        columns = [each for at, each in enumerate(zip_longest(*rows, fillvalue="")) if at in used]
        lines = [list(row) for row in zip(*columns, strict=True) if any(row)]
        if not lines:
            return ""
        has_header = grid.has_header or (len(lines) > 1 and not all(map(is_number, lines[0])))
        lines[:1] = [lines[0], ["---"] * len(used)] if has_header else [[""] * len(used), ["---"] * len(used), lines[0]]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _kind(block: Paragraph | Grid | Aside) -> str:
    if not isinstance(block, Paragraph) or block.level:
        return ""
    if block.marker:
        return "list"
    is_marked = any(
        is_literal or look.change or look.is_hidden or look.is_struck or look.shift or look.link or max(text) > "\uf000"
        for text, look, is_literal in block.runs
        if text
    )
    is_code = block.is_code or (block.runs and all(_is_monospaced(run) for run in block.runs))
    return "code" if is_code and not is_marked and not any(map(_is_symbol, block.runs)) else ""


def _is_monospaced(run: Run) -> bool:
    return bool(run.look.font and _MONOSPACE.search(run.look.font))


def _is_symbol(run: Run) -> bool:
    return as_drawn(run.text, run.look.font) != run.text


def _merged(runs: Sequence[Run]) -> list[Run]:
    """Join the runs that look alike, since programs split them anywhere, and put symbols in Unicode."""
    drawn = (
        run
        if run.is_literal
        else Run(as_drawn(run.text, run.look.font), run.look._replace(font="mono" * _is_monospaced(run)))
        for run in runs
        if run.text
    )
    return [Run("".join(run.text for run in group), *key) for key, group in groupby(drawn, lambda run: run[1:])]


def _with_shifts_marked(runs: list[Run]) -> Iterator[Run]:
    """Write 10⁶ as `10^6` and 101₂ as `101_2`. CO₂ and 1ˢᵗ stay `CO2` and `1st`, as people search for them."""
    groups = [(shift, list(own)) for shift, own in groupby(runs, lambda run: 0 if run.is_literal else run.look.shift)]
    for at, (shift, group) in enumerate(groups):
        text = "".join(run.text for run in group)
        before = groups[at - 1][1][-1].text[-1] if at else " "
        after = groups[at + 1][1][0].text[0] if at + 1 < len(groups) and not text[-1].isspace() else " "
        core = text.strip()
        if shift > 0:
            is_clear = bool(_NOT_AN_EXPONENT.fullmatch(core))
        else:
            is_clear = not shift or (before.isalpha() and core.isdigit() and not after.isdigit())
        if core and not is_clear and len(groups) > 1:
            opening, closing = ("", "") if _ONE_TERM.fullmatch(core) and not after.isalnum() else ("(", ")")
            first = group[0].text
            group[0] = group[0]._replace(
                text=f"{first[: len(first) - len(first.lstrip())]}{'^' if shift > 0 else '_'}{opening}{first.lstrip()}"
            )
            last = group[-1].text
            group[-1] = group[-1]._replace(text=f"{last.rstrip()}{closing}{last[len(last.rstrip()) :]}")
        yield from group


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n")) if text else ""
