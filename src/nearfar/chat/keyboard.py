"""Reading from a person at a terminal: questions with editing and history, and answers to confirmations."""

import asyncio
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import DummyHistory, FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead, store_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style

from nearfar.chat.views import View
from nearfar.config import state_folder

_STYLE = Style.from_dict({"prompt": "bold", "bottom-toolbar": "noreverse ansibrightblack"})
_CANCEL_SECONDS = 5


class _Interrupted(Exception):
    """Ctrl-C at a prompt. A KeyboardInterrupt inside a task would stop the event loop."""


class Keyboard:
    def __init__(self, view: View, redact: Callable[[str], str]) -> None:
        self._view = view
        self._output = create_output(always_prefer_tty=True)
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        self._session = PromptSession[str](
            "You › ",
            history=_PrivateHistory(redact),
            key_bindings=keys,
            style=_STYLE,
            complete_while_typing=False,
            reserve_space_for_menu=0,
            output=self._output,
            interrupt_exception=_Interrupted,
        )

    @property
    def width(self) -> int:
        return self._output.get_size().columns

    async def read(self, status: str, commands: list[str]) -> str:
        """Read a line, with Tab completing `commands`. Return "" after Ctrl-C, and raise EOFError after Ctrl-D."""
        completer = WordCompleter(commands, sentence=True)
        print_formatted_text(output=self._output)
        with suppress(_Interrupted):
            return await self._session.prompt_async(bottom_toolbar=status, completer=completer)
        return ""

    @contextmanager
    def during_turn(self, cancel: Callable[[], object]) -> Iterator[None]:
        """Make Ctrl-C call `cancel`, and keep other keys for the next prompt instead of echoing them."""
        keys, loop = self._session.input, asyncio.get_running_loop()

        def on_keys() -> None:
            for press in keys.read_keys():
                if press.key == Keys.ControlC:
                    clear_typeahead(keys)
                    cancel()
                else:
                    store_typeahead(keys, [press])

        usual = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(cancel))
        try:
            with keys.raw_mode(), keys.attach(on_keys):
                yield
        finally:
            signal.signal(signal.SIGINT, usual)

    async def confirm(self, question: str) -> str:
        *lines, prompt = question.split("\n")
        keys = self._session.input
        with self._view.paused():
            # What was typed before the question appeared is no answer to it.
            with keys.raw_mode():
                while keys.read_keys():
                    pass
            clear_typeahead(keys)
            # Printed, not made part of the prompt, which would show only a screenful of a long URL.
            print_formatted_text(*lines, sep="\n", output=self._output)
            session = PromptSession[str](
                history=DummyHistory(), style=_STYLE, input=keys, output=self._output, interrupt_exception=_Interrupted
            )
            try:
                return await session.prompt_async(prompt, handle_sigint=False)
            except _Interrupted:
                signal.raise_signal(signal.SIGINT)  # The prompt took it as a key; it means what it does elsewhere.
                # Returning before that cancels the turn would let the next question appear.
                await asyncio.sleep(_CANCEL_SECONDS)
            except EOFError:
                pass
        return ""


class _PrivateHistory(FileHistory):
    """A history of redacted questions, in a file that only the user can read. File errors are ignored."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._file = state_folder() / "chat-history"
        self._redact = redact
        super().__init__(self._file)

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.touch(0o600)
            super().store_string(self._redact(string))
