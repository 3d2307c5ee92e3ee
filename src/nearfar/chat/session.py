"""A run of `nearfar chat`: one question, a person at a terminal, or lines from a script."""

import asyncio
import sys
from collections.abc import Iterable
from pathlib import Path

from nearfar.chat.commands import COMMANDS, run_command, use_skill
from nearfar.chat.confirming import Confirmations
from nearfar.chat.conversation import Conversation
from nearfar.chat.keyboard import Keyboard
from nearfar.chat.models import Endpoint
from nearfar.chat.views import PlainView, TerminalView, View
from nearfar.errors import ConfigError, NearfarError
from nearfar.text.printable import one_line
from nearfar.toolkit import Toolkit
from nearfar.version import __version__


async def chat(
    toolkit: Toolkit, endpoint: Endpoint, skill: str | None, script: Iterable[str] | None, *, resume: int | None
) -> int:
    """Take each line of `script`, or without one talk to the person at the terminal. Returns the exit status.

    `resume` is the number of a saved conversation.
    """
    view: View = TerminalView() if sys.stdout.isatty() else PlainView()
    keyboard = Keyboard(view, toolkit.redact) if has_terminal() else None
    conversation = Conversation(toolkit, endpoint, view, Confirmations(keyboard.confirm if keyboard else None))
    async with toolkit, endpoint.model:
        earlier_skill = None if resume is None else await conversation.resume(resume)
        if skill is not None:
            use_skill(conversation, skill)
        elif earlier_skill:
            try:
                view.notice(use_skill(conversation, earlier_skill))
            except ConfigError as error:
                view.notice(f"Going on without the skill {earlier_skill}. {error}")
        if keyboard and script is None:
            await _talk(conversation, keyboard)
            return 0
        return await _follow(conversation, script or ())


def has_terminal() -> bool:
    return sys.stdin.isatty() and (sys.stdout.isatty() or sys.stderr.isatty())


async def _follow(conversation: Conversation, script: Iterable[str]) -> int:
    status = 0
    for line in script:
        try:
            await _take(conversation, line)
        except EOFError:
            break
        except NearfarError as error:
            PlainView().notice(f"Error: {error}")
            status = 2
    return status


async def _talk(conversation: Conversation, keyboard: Keyboard) -> None:
    view = conversation.view
    view.say(f"nearfar {__version__} with {conversation.endpoint.model.model_name}. /help lists the commands.")
    completions = [*COMMANDS, *(f"/use {name}" for name in conversation.toolkit.skills().usable)]
    while True:
        try:
            line = await keyboard.read(_status(conversation, keyboard.width), completions)
            turn = asyncio.create_task(_take(conversation, line))
            with keyboard.during_turn(turn.cancel):
                await asyncio.wait([turn])
            if turn.cancelled():
                view.notice("Cancelled. The conversation is kept.")
            else:
                turn.result()
        except EOFError:
            return
        except NearfarError as error:
            view.notice(f"Error: {error}")


async def _take(conversation: Conversation, line: str) -> None:
    try:
        if (line := line.strip()) and not run_command(conversation, line):
            await conversation.ask(line)
    finally:
        conversation.save()


def _status(conversation: Conversation, width: int) -> str:
    root, skill = conversation.toolkit.root, conversation.toolkit.skill
    model = conversation.endpoint.model.model_name
    rest = (
        f"skill: {skill.name if skill else 'none'} · "
        f"tokens: {conversation.input_tokens:,} in, {conversation.output_tokens:,} out"
    )
    folder = str("~" / root.relative_to(Path.home()) if root.is_relative_to(Path.home()) else root)
    room = max(width - len(f"{model} ·  · {rest}"), 12)
    return one_line(f"{model} · {folder if len(folder) <= room else '…' + folder[1 - room :]} · {rest}")
