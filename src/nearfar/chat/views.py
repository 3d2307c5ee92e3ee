"""What a turn shows: rendered as it streams on a terminal, or plain for a script."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol

from pydantic_ai import ToolCallPart
from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from nearfar.chat.markdown import MarkdownStream
from nearfar.text.printable import one_line, printable
from nearfar.text.wording import plural
from nearfar.toolkit import Result

SUMMARY_CHARS = 160
MAX_ARGUMENT_CHARS = 120
MAX_CALL_CHARS = 400
MIN_RESULT_CHARS = 40
ERROR_SUMMARY_CHARS = 500
"""Longer, since a refusal ends with the rule that the user can add."""


class View(Protocol):
    def begin(self, activity: str) -> None:
        """A wait starts, for the model or for tools."""

    def update(self, activity: str) -> None: ...

    def write(self, text: str) -> None:
        """More of what the model is saying."""

    def end(self, *, is_answer: bool) -> None:
        """The wait is over. What was written was the answer, or a remark on the way to it."""

    def paused(self) -> AbstractContextManager[None]:
        """Leaves the screen alone, so that a question can be asked."""

    def tool_call(self, call: str, result: Result) -> None: ...

    def say(self, text: str) -> None:
        """The output of a command."""

    def notice(self, text: str) -> None: ...


class PlainView:
    """Answers alone go to standard output. Only its end shows that a text is the answer, so it is held until then."""

    def __init__(self) -> None:
        self._written: list[str] = []

    def begin(self, activity: str) -> None:
        pass

    def update(self, activity: str) -> None:
        pass

    def write(self, text: str) -> None:
        self._written.append(text)

    def end(self, *, is_answer: bool) -> None:
        text, self._written = "".join(self._written).strip("\n"), []
        if text:
            (self.say if is_answer else self.notice)(text)

    def paused(self) -> AbstractContextManager[None]:
        return nullcontext()

    def tool_call(self, call: str, result: Result) -> None:
        self.notice(_summary(call, result, SUMMARY_CHARS))

    def say(self, text: str) -> None:
        print(printable(text), flush=True)

    def notice(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)


class TerminalView:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._live: Live | None = None
        self._spinner = Spinner("dots", style="dim")
        self._markdown = MarkdownStream()

    def begin(self, activity: str) -> None:
        self.update(activity)
        self._show_live()

    def update(self, activity: str) -> None:
        self._spinner.update(text=Text(one_line(activity), "dim"))

    def write(self, text: str) -> None:
        if finished := self._markdown.add(text):
            self._console.print(finished)

    def end(self, *, is_answer: bool) -> None:
        rest, self._markdown = self._markdown.rest(), MarkdownStream()
        self._hide_live()
        if rest:
            self._console.print(rest)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._hide_live()
        try:
            yield
        finally:
            self._show_live()

    def tool_call(self, call: str, result: Result) -> None:
        line = _summary(call, result, min(self._console.width, SUMMARY_CHARS))
        self._console.print(Text(line, "dim" if result.ok else "yellow"), soft_wrap=True)

    def say(self, text: str) -> None:
        self._console.print(Text(printable(text)))

    def notice(self, text: str) -> None:
        self._console.print(Text(printable(text), "yellow"), soft_wrap=True)

    def _show_live(self) -> None:
        self._live = Live(
            console=self._console, get_renderable=self._in_progress, transient=True, refresh_per_second=10
        )
        self._live.start()

    def _hide_live(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _in_progress(self) -> RenderableType:
        return self._markdown.preview() or self._spinner


def describe_call(call: ToolCallPart, redact: Callable[[str], str]) -> str:
    """Such as `search(pattern="urlopen", limit=3)`. Secrets go before the cut, since half of one would not be known."""
    arguments = [
        _cut(redact(f"{name}={json.dumps(value, ensure_ascii=False)}"), MAX_ARGUMENT_CHARS)
        for name, value in call.args_as_dict().items()
        if value is not None
    ]
    return _cut(f"{call.tool_name}({', '.join(arguments)})", MAX_CALL_CHARS)


def _summary(call: str, result: Result, width: int) -> str:
    """One line that shows the call, and in the room that is left how its reply starts."""
    opening, lead = f"[tool call {call} → ", ""
    room = max(width - len(opening) - 1, MIN_RESULT_CHARS) if result.ok else ERROR_SUMMARY_CHARS
    if result.ok and result.data.get("matches") and result.data.get("total"):
        lead = f"Matched {'' if result.data['total_is_exact'] else 'at least '}{plural(result.data['total'], 'line')}: "
    start = str((result.ok and result.data.get("content")) or result.text)[: 4 * room]
    return one_line(f"{opening}{_cut(lead + ' '.join(start.split()), room)}]")


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 4].rstrip()} ..."
