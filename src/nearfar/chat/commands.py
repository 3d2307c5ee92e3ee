"""The commands that start with a slash."""

import re
from collections.abc import Callable
from typing import NamedTuple

from nearfar.chat.conversation import Conversation
from nearfar.errors import ConfigError
from nearfar.text.wording import did_you_mean

_COMMAND = re.compile(r"(/[A-Za-z?]*)(?:\s+(.*))?", re.DOTALL)
"""A slash command and its argument. It does not match a question that starts with a path, such as /api/users."""

_KEYS = """\
Ctrl-C cancels a turn and keeps the conversation. Ctrl-D leaves.
Up and Ctrl-R recall earlier questions. Alt-Enter starts a new line."""


class Command(NamedTuple):
    usage: str
    summary: str
    run: Callable[[Conversation, str], str]
    """The handler, which takes the text after the command's name and returns what to show."""


def run_command(conversation: Conversation, line: str) -> bool:
    """Carry out `line` if it is a command, and say whether it was. `/exit` raises EOFError, as Ctrl-D does."""
    if not (parts := _COMMAND.fullmatch(line)):
        return False
    name = parts[1].lower()
    if name not in COMMANDS:
        raise ConfigError(f"There is no command {name}.{did_you_mean(name, COMMANDS)} /help lists them.")
    conversation.view.say(COMMANDS[name].run(conversation, parts[2] or ""))
    return True


def use_skill(conversation: Conversation, name: str) -> str:
    if not name:
        raise ConfigError("Name a skill, as in /use NAME. /skills lists them.")
    toolkit = conversation.toolkit
    toolkit.use(skill := toolkit.skills().named(name))
    offered = [each["name"] for each in toolkit.definitions("anthropic")]
    for notice in skill.notices(offered):
        conversation.view.notice(notice)
    return f"Using the skill {skill.name}. Its tools: {', '.join(offered) or 'none'}."


def _unuse(conversation: Conversation, _: str) -> str:
    skill = conversation.toolkit.skill
    conversation.toolkit.use(None)
    return f"No longer using the skill {skill.name}." if skill else "No skill is active."


def _skills(conversation: Conversation, _: str) -> str:
    skills, active = conversation.toolkit.skills(), conversation.toolkit.skill
    for problem in skills.broken.values():
        conversation.view.notice(problem)
    rows = {
        f"{name} (active)" if active and name == active.name else name: skill.description
        for name, skill in skills.usable.items()
    }
    return _columns(rows) or f"There are no skills. {skills.how_to_add()}"


def _tools(conversation: Conversation, _: str) -> str:
    definitions = conversation.toolkit.definitions("anthropic")
    first_sentences = {each["name"]: each["description"].partition(". ")[0].rstrip(".") for each in definitions}
    return _columns(first_sentences) or "The active skill allows no tools."


def _trim(conversation: Conversation, _: str) -> str:
    forgotten = conversation.trim()
    return f"Forgot the oldest {'turn' if forgotten == 1 else f'{forgotten} turns'}." if forgotten else "No turns yet."


def _reset(conversation: Conversation, _: str) -> str:
    conversation.reset()
    return "Started a new conversation."


def _help(*_: object) -> str:
    return f"{_columns({command.usage: command.summary for command in COMMANDS.values()})}\n\n{_KEYS}"


def _exit(*_: object) -> str:
    raise EOFError


def _columns(rows: dict[str, str]) -> str:
    width = max(map(len, rows), default=0)
    return "\n".join(f"{name:{width}}  {text}" for name, text in rows.items())


COMMANDS = {
    command.usage.split()[0]: command
    for command in (
        Command("/help", "Show this", _help),
        Command("/tools", "List the tools that the model has", _tools),
        Command("/skills", "List the skills", _skills),
        Command("/use NAME", "Follow a skill, with only its tools", use_skill),
        Command("/unuse", "Stop following it", _unuse),
        Command("/trim", "Forget the older half of the conversation", _trim),
        Command("/reset", "Forget all of it, and the hosts allowed during it", _reset),
        Command("/exit", "Leave", _exit),
    )
}
