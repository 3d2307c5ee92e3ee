"""The last conversation about a root, kept for `--continue` in a file that only the user can read.

It holds words alone: questions, answers, calls and their results. Approvals are never stored, and without a provider's
own items, such as reasoning, any model can take the conversation up.
"""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError
from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from nearfar.chat.history import text_of
from nearfar.config import state_folder
from nearfar.errors import ConfigError
from nearfar.permissions.redaction import Redactor, passwords_in
from nearfar.permissions.rules import ALIASES, FETCH
from nearfar.text.printable import encodable
from nearfar.toolkit import Result, Toolkit

_PRIVATE = "private"
_NOT_SAVED = "(This result was not saved with the conversation. If you need it, call the tool again.)"


class _SavedCall(BaseModel):
    id: str
    tool: str
    arguments: str
    result: str


class _SavedMessage(BaseModel):
    role: Literal["user", "model"]
    text: str
    calls: list[_SavedCall] = []


class _SavedConversation(BaseModel):
    skill: str | None
    messages: list[_SavedMessage]


def mark_if_private(reply: ToolReturnPart, result: Result) -> None:
    """A fetch is saved only if it says that it may be: even a refusal can name the signed link that a login led to."""
    if not result.data.get("storable", ALIASES.get(reply.tool_name, reply.tool_name) != FETCH):
        reply.metadata = _PRIVATE  # The model is not sent this.


class ConversationFile:
    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self.path = state_folder() / "conversations" / f"{hashlib.sha256(bytes(toolkit.root)).hexdigest()[:32]}.json"

    def load(self) -> tuple[list[ModelMessage], str | None]:
        """The messages, and the name of the skill that was active."""
        advice = "Leave out --continue to start one."
        try:
            saved = _SavedConversation.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            raise ConfigError(f"There is no conversation about {self._toolkit.root} to continue. {advice}") from None
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged"
            raise ConfigError(f"The conversation in {self.path} cannot be read: {cause}. {advice}") from None
        return [message for each in saved.messages for message in _restored(each)], saved.skill

    def save(self, messages: Sequence[ModelMessage]) -> None:
        """Replace the file, or with no messages remove it."""
        if not messages:
            self.path.unlink(missing_ok=True)
            return
        skill, saved = self._toolkit.skill, _saved(messages)
        self._redact(saved)
        text = _SavedConversation(skill=skill.name if skill else None, messages=saved).model_dump_json()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(".part", dir=self.path.parent)  # Only its owner can read it.
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
            os.replace(partial, self.path)
        finally:
            Path(partial).unlink(missing_ok=True)

    def _redact(self, messages: list[_SavedMessage]) -> None:
        """Results come redacted. What the user and the model wrote does not, and may hold a URL with a password."""
        calls = [call for message in messages for call in message.calls]
        redact = Redactor(self._toolkit.settings.secrets(), os.environ)
        redact.add(passwords_in("\n".join([*(each.text for each in messages), *(each.arguments for each in calls)])))
        for message in messages:
            message.text = encodable(redact(message.text))
        for call in calls:
            call.tool, call.arguments = encodable(call.tool), encodable(redact(call.arguments))


def _saved(messages: Sequence[ModelMessage]) -> list[_SavedMessage]:
    saved: list[_SavedMessage] = []
    for message, following in zip(messages, [*messages[1:], ModelRequest([])], strict=True):
        if isinstance(message, ModelResponse):
            replies = [part for part in following.parts if isinstance(part, ToolReturnPart)]
            calls = [
                _SavedCall(
                    id=call.tool_call_id,
                    tool=call.tool_name,
                    arguments=call.args if isinstance(call.args, str) else call.args_as_json_str(),
                    result=_NOT_SAVED if reply.metadata == _PRIVATE else text_of(reply),
                )
                for call, reply in zip(message.tool_calls, replies, strict=True)
            ]
            saved.append(_SavedMessage(role="model", text=message.text or "", calls=calls))
        elif isinstance(question := message.parts[0], UserPromptPart):
            saved.append(_SavedMessage(role="user", text=str(question.content)))
    return saved


def _restored(message: _SavedMessage) -> list[ModelMessage]:
    if message.role == "user":
        return [ModelRequest.user_text_prompt(message.text)]
    if not message.calls:
        return [ModelResponse([TextPart(message.text)])]
    remark = [TextPart(message.text)] if message.text else []
    return [
        ModelResponse([*remark, *(ToolCallPart(call.tool, call.arguments, call.id) for call in message.calls)]),
        ModelRequest([ToolReturnPart(call.tool, call.result, call.id) for call in message.calls]),
    ]
