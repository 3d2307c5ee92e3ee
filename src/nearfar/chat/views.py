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
"""The length of an error's summary. It is longer because a refusal ends with the rule that the user can add."""


class View(Protocol):
    def begin(self, activity: str) -> None:
        """Show that a wait for the model or for tools has started."""

    def update(self, activity: str) -> None: ...

    def write(self, text: str) -> None:
        """Take the next piece of the model's text."""

    def end(self, *, is_answer: bool) -> None:
        """End the wait. `is_answer` says whether the text was the answer, or only a remark before tool calls."""

    def paused(self) -> AbstractContextManager[None]:
        """Stop drawing on the screen for a while, so that a question can be asked."""

    def tool_call(self, call: str, result: Result) -> None: ...

    def say(self, text: str) -> None:
        """Show the output of a command."""

    def notice(self, text: str) -> None: ...


class PlainView:
    """A view that sends only answers to standard output. It holds text until `end` says whether it is the answer."""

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
    """Format a call as `search(pattern="urlopen", limit=3)`. Redact before cutting, as half a secret is not found."""
    arguments = [
        _cut(redact(f"{name}={json.dumps(value, ensure_ascii=False)}"), MAX_ARGUMENT_CHARS)
        for name, value in call.args_as_dict().items()
        if value is not None
    ]
    return _cut(f"{call.tool_name}({', '.join(arguments)})", MAX_CALL_CHARS)


def _summary(call: str, result: Result, width: int) -> str:
    """Return one line that shows the call and, in the room that is left, the start of its reply."""
    opening, lead = f"[tool call {call} → ", ""
    room = max(width - len(opening) - 1, MIN_RESULT_CHARS) if result.ok else ERROR_SUMMARY_CHARS
    if result.ok and result.data.get("matches") and result.data.get("total"):
        lead = f"Matched {'' if result.data['total_is_exact'] else 'at least '}{plural(result.data['total'], 'line')}: "
    start = str((result.ok and result.data.get("content")) or result.text)[: 4 * room]
    return one_line(f"{opening}{_cut(lead + ' '.join(start.split()), room)}]")


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 4].rstrip()} ..."
