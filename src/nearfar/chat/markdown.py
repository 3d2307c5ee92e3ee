"""Rendering Markdown that is still arriving: finished blocks are printed once, and only the last is redrawn."""

import time

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.segment import Segment
from rich.syntax import Syntax

from nearfar.text.printable import printable

SPLIT_INTERVAL_SECONDS = 0.1
"""The least time between parses. Parsing after every word would take quadratic time on a long block."""

# Without HTML, which rich would leave out, and with it the <T> of a List<T>.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class MarkdownStream:
    def __init__(self) -> None:
        self._pending = ""
        self._follows_block = False
        self._next_split = 0.0

    def add(self, text: str) -> RenderableType | None:
        """Take more text, and return the blocks that it shows to be finished."""
        self._pending += text
        if time.monotonic() < self._next_split:
            return None
        # The last line is left out: a `2` that starts a paragraph may yet become the `2.` that continues a list.
        *lines, last = printable(self._pending.replace("\r", "")).split("\n")
        starts = [token.map[0] for token in _PARSER.parse("\n".join(lines)) if token.level == 0 and token.map]
        self._next_split = time.monotonic() + SPLIT_INTERVAL_SECONDS
        if len(starts) < 2:
            return None
        finished = _Blocks("\n".join(lines[: starts[-1]]), self._follows_block)
        self._pending, self._follows_block = "\n".join([*lines[starts[-1] :], last]), True
        return finished

    def preview(self) -> RenderableType | None:
        """Return as much of the end of the unfinished text as fits the screen."""
        return _Blocks(self._pending, self._follows_block, fit_screen=True) if self._pending.strip() else None

    def rest(self) -> RenderableType | None:
        return _Blocks(self._pending, self._follows_block) if self._pending.strip() else None


class _Code(CodeBlock):
    """A code block in the terminal's own colours, without a margin so that it can be copied."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Markdown(Markdown):
    elements = Markdown.elements | {"fence": _Code, "code_block": _Code}


class _Blocks:
    def __init__(self, text: str, follows_block: bool, *, fit_screen: bool = False) -> None:
        self._text = text
        self._follows_block = follows_block
        self._fit_screen = fit_screen

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines: list[list[Segment]] = []
        for block in SyntaxTreeNode(_PARSER.parse(printable(self._text))).children:
            # A link shows its URL, so that it cannot pass for another.
            markdown = _Markdown("", hyperlinks=False)
            markdown.parsed = block.to_tokens()
            rendered = console.render_lines(markdown, options, pad=False)
            # Rich's own spacing depends on a block's neighbours, which may not have arrived.
            if filled := [row for row, line in enumerate(rendered) if any(each.text.strip() for each in line)]:
                lines += [[], *rendered[filled[0] : filled[-1] + 1]]
        lines = lines if self._follows_block else lines[1:]
        for line in lines[-max(console.height - 2, 1) :] if self._fit_screen else lines:
            yield from line
            yield Segment.line()
