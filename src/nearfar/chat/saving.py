"""The last conversations about a root, kept for `--continue` in files that only the user can read.

Each holds words alone: questions, answers, calls and their results. Approvals are never stored, and without a
provider's own items, such as reasoning, any model can take the conversation up.
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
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
from nearfar.files.stamps import file_stamp
from nearfar.permissions.redaction import Redactor
from nearfar.permissions.rules import ALIASES, FETCH
from nearfar.permissions.secret_values import passwords_in
from nearfar.text.printable import encodable, one_line
from nearfar.text.wording import plural
from nearfar.toolkit import Result, Toolkit

FORMAT = 1
MAX_CONVERSATIONS = 20

_PRIVATE = "private"
_NOT_SAVED = "(This result was not saved with the conversation. If you need it, call the tool again.)"


class SavedCall(BaseModel):
    id: str
    tool: str
    arguments: str
    result: str


class _SavedMessage(BaseModel):
    role: Literal["user", "model"]
    text: str
    calls: list[SavedCall] = []


class _Versioned(BaseModel):
    version: int = 0
    """The file's format version. Files without one differ only in lacking `rules`."""


class SavedConversation(_Versioned):
    skill: str | None
    rules: list[tuple[str, str]] = []
    """The permission rules that were in force, as (action, rule) pairs."""
    messages: list[_SavedMessage]

    @property
    def calls(self) -> list[SavedCall]:
        return [call for message in self.messages for call in message.calls]

    @property
    def questions(self) -> list[str]:
        return [message.text for message in self.messages if message.role == "user"]

    def restored(self) -> list[ModelMessage]:
        return [message for each in self.messages for message in _restored(each)]


def mark_if_private(reply: ToolReturnPart, result: Result) -> None:
    """Mark a reply that must not be saved. Fetches are private by default: even a refusal can name a signed link."""
    if not result.data.get("storable", ALIASES.get(reply.tool_name, reply.tool_name) != FETCH):
        reply.metadata = _PRIVATE  # The model is not sent this.


class ConversationFiles:
    """The saved conversations about one root. The current one gets a new file, unless it was resumed from one."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._stem = hashlib.sha256(bytes(toolkit.root)).hexdigest()[:32]
        self.folder = state_folder() / "conversations"
        self.current = self.folder / f"{self._stem}-{os.urandom(6).hex()}.json"

    def newest_first(self) -> list[Path]:
        stamps = {file: file_stamp(str(file)) for file in self.folder.glob(f"{self._stem}*.json")}
        return [file for _, file in sorted(((-stamp.modified_ns, file) for file, stamp in stamps.items() if stamp))]

    def numbered(self, number: int) -> Path:
        """Return the file of a conversation. The newest is number 1."""
        if not (files := self.newest_first()):
            root = self._toolkit.root
            raise ConfigError(f"There is no conversation about {root} to continue. Leave out --continue to start one.")
        if not 1 <= number <= len(files):
            raise ConfigError(f"There is no conversation {number}: the numbers are 1 to {len(files)}.")
        return files[number - 1]

    def load(self, file: Path) -> SavedConversation:
        """Read a conversation, without the secrets that are known now."""
        try:
            if _Versioned.model_validate_json(data := file.read_bytes()).version > FORMAT:
                raise ConfigError(f"The conversation in {file} was saved by a newer nearfar, and needs that.")
            saved = SavedConversation.model_validate_json(data)
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged"
            raise ConfigError(
                f"The conversation in {file} cannot be read: {cause}. Leave out --continue to start one."
            ) from None
        self._redact(saved)
        redact = self._toolkit.settings.redactor()
        for call in saved.calls:  # Code stays as it was, even if a secret is a word in it.
            call.result = redact.stream("code")(call.result)
        return saved

    def listing(self) -> str:
        rows = [f"{number:>2}  {self._summary(file)}" for number, file in enumerate(self.newest_first(), 1)]
        return "\n".join(rows) or f"No conversation about {one_line(str(self._toolkit.root))} is saved."

    def save(self, messages: Sequence[ModelMessage]) -> None:
        """Replace the current file, or with no messages remove it."""
        if not messages:
            self.current.unlink(missing_ok=True)
            return
        skill, rules = self._toolkit.skill, [(str(action), encodable(text)) for action, text in self._toolkit.rules]
        saved = SavedConversation(
            version=FORMAT, skill=skill.name if skill else None, rules=rules, messages=_saved(messages)
        )
        self._redact(saved)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(".part", dir=self.folder)  # Only its owner can read it.
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(saved.model_dump_json())
            os.utime(partial, ns=(now := time.time_ns(), now))  # The kernel's own clock is too coarse to order them.
            os.replace(partial, self.current)
        finally:
            Path(partial).unlink(missing_ok=True)
        for old in self.newest_first()[MAX_CONVERSATIONS:]:
            old.unlink(missing_ok=True)

    def _summary(self, file: Path) -> str:
        try:
            questions, saved_at = self.load(file).questions, time.localtime(file.stat().st_mtime)
        except (ConfigError, OSError):
            return "(cannot be read)"
        first = one_line(shorten(" ".join(questions[:1])[:1000], 70, placeholder=" ..."))
        return f"{time.strftime('%Y-%m-%d %H:%M', saved_at)}  {plural(len(questions), 'turn')}  {first}"

    def _redact(self, saved: SavedConversation) -> None:
        """Redact what the user and the model wrote, which may hold a URL with a password. Results come redacted."""
        written = "\n".join([*(each.text for each in saved.messages), *(each.arguments for each in saved.calls)])
        redact = Redactor([*self._toolkit.settings.secrets(), *passwords_in(written)], os.environ)
        for message in saved.messages:
            message.text = encodable(redact(message.text))
        for call in saved.calls:
            call.tool, call.arguments = encodable(call.tool), encodable(redact(call.arguments))


def _saved(messages: Sequence[ModelMessage]) -> list[_SavedMessage]:
    saved: list[_SavedMessage] = []
    for message, following in zip(messages, [*messages[1:], ModelRequest([])], strict=True):
        if isinstance(message, ModelResponse):
            replies = [part for part in following.parts if isinstance(part, ToolReturnPart)]
            calls = [
                SavedCall(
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
