"""Declaring a tool: one typed function, from which its validation, schemas, flags and reference all derive."""

import inspect
import re
import types
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from nearfar.errors import ConfigError, ToolError
from nearfar.permissions.gate import Gate
from nearfar.permissions.policy import Caller
from nearfar.permissions.redaction import Redactor
from nearfar.permissions.rules import FETCH, SEARCH, STRONGEST_FIRST, Action, SubjectKind
from nearfar.places.supply import Needs
from nearfar.places.target import Target
from nearfar.replies import Reply, TextReply
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.urls import Url

if TYPE_CHECKING:
    from nearfar.documents.images import Image
    from nearfar.documents.reader.reader import Rerank
    from nearfar.services import Services

JSON_TYPES: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_SUBJECT_TYPES: dict[Any, SubjectKind] = {Target: "path", Url: "url"}
"""The parameter types that are text in a built-in tool's schema. The tool gets such a value only once admitted."""

LIMIT_ALIASES = "head_limit max_results max_count"
_PATH_ALIASES = (
    "file_path file filepath filename target_file absolute_path dir_path directory target_directory folder paths"
)
_DEFAULT_NEEDS = Needs()

Progress = Callable[[float, float | None, str], None]
"""A callback that receives the work done, the total if known, and a message."""


class Call(NamedTuple):
    """What the dispatcher hands to a running tool, beside its arguments."""

    settings: Settings
    services: "Services"
    gate: Gate
    """The gate, for the web client, which meets addresses and redirects that the dispatcher cannot foresee."""
    redact: Redactor
    """The redactor for whatever reads a file, a diff or a page on the call's behalf."""
    progress: Progress
    """The callback for progress, which is safe to call from any thread."""
    given: frozenset[str]
    """The arguments that the caller gave, under our names and its own."""
    notes: list[str]
    """Sentences for the end of the reply, on how the call was read where that could matter."""
    images: "list[Image]"
    """The images that go with the reply."""
    encodings: dict[str, str]
    """The codec of each file that the reply quotes, by its name there. The reply says which were guessed."""

    @property
    def image_room(self) -> int:
        """The bytes left for images: the limit holds for all in one reply together. Only a setting of 0 gives 0."""
        most = self.settings.max_image_bytes
        return most and max(1, most - sum(len(image.data) for image in self.images))

    @property
    def rerank(self) -> "Rerank | None":
        """The function that reorders passages within the call's time, if a reranker is set."""
        if not (reranker := self.services.reranker):
            return None
        return lambda query, ranked, texts: reranker.rerank(query, ranked, texts, self.gate.seconds_left)

    async def import_hint(self, targets: Sequence[Target], texts: Sequence[str]) -> str:
        """Name the packages from which the names that the call did not find are imported. Empty if there are none."""
        from nearfar.code.imports import import_hint

        return await import_hint(targets, texts, self.services.places, self.gate, self.redact)

    def attach(self, image: "Image | None") -> None:
        if image:
            self.images.append(image)


class Arg(NamedTuple):
    """An argument's annotation, as in `limit: Annotated[int, Arg("Most hits.", minimum=1)] = 50`."""

    description: str = ""
    minimum: int | None = None
    maximum: int | None = None
    short: str | None = None
    """The one-letter flag on the command line, such as `-C`."""
    max_chars: int = 10_000
    """The longest text that a built-in tool takes."""
    aliases: str = ""
    """The argument's names in other agents' tools, which models send out of habit. The schemas list only our own."""


class Parameter(NamedTuple):
    name: str
    type: type
    """The type of the value, or of its items when `is_list`: str, int, float or bool."""
    is_list: bool
    choices: tuple[Any, ...]
    required: bool
    default: Any
    arg: Arg
    subject: SubjectKind = "none"


class Tool(NamedTuple):
    name: str
    description: str
    parameters: tuple[Parameter, ...]
    run: Callable[..., Awaitable[Reply]]
    """The tool's function, which is called with a Call and the validated arguments."""
    policy: Action = "ask"
    command: str | None = None
    """The `nearfar` subcommand. Only built-in tools have one, and they only read."""
    positional: tuple[str, ...] = ()
    timeout_message: Callable[[Mapping[str, Any], float], str] | None = None
    """A function that words a timeout, given the arguments and the deadline in seconds."""
    warning: Callable[[Settings], str] = lambda _: ""
    """A function of the settings that gives any warning which the user must accept once before the tool is used."""
    needs: Needs | Callable[[Mapping[str, Any]], Needs] = _DEFAULT_NEEDS
    """What the tool does with its paths, perhaps depending on the arguments."""
    glob_argument: str = ""
    """The argument that takes globs. A path with a wildcard is moved there."""
    lists_from: int | None = None
    """The tool's `offset` for the start of a list, if a bare prefix such as `pkg:` makes it list those places."""
    translate: Callable[[str, Any, Mapping[str, Any]], Mapping[str, Any] | None] = lambda *_: None
    """A function that turns another agent's argument (name, value, all arguments) into ours. None means no change."""

    def needs_for(self, arguments: Mapping[str, Any]) -> Needs:
        return self.needs if isinstance(self.needs, Needs) else self.needs(arguments)

    def as_caller(self, arguments: Mapping[str, Any]) -> Caller:
        """Work out from the declaration whose rules bind the tool."""
        needs = self.needs_for(arguments)
        searches = self.subject == "path" and needs.searches and not needs.names_only
        return Caller(self.name, frozenset([SEARCH] * searches + [FETCH] * (self.subject == "url")))

    @property
    def subject(self) -> SubjectKind:
        """The kind of thing that its rules name."""
        return next((each.subject for each in self.parameters if each.subject != "none"), "none")


def tool(**traits: Any) -> Callable[[Callable[..., Awaitable[Reply]]], Tool]:
    """Declare a built-in tool. Its docstring is its description, and `traits` are other fields of Tool."""

    def declare(run: Callable[..., Awaitable[Reply]]) -> Tool:
        return Tool(run.__name__, _describe(run), _parameters(run, is_built_in=True), run, **traits)

    return declare


def tool_from_function(function: Callable[..., Any], name: str | None, policy: Action) -> Tool:
    """Make a tool of a user's function. It may be plain or async, and return text or JSON values."""
    import json

    name = name or getattr(function, "__name__", "")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ConfigError(f"{name!r} cannot name a tool: use up to 64 letters, digits, _ and -.")
    if policy not in STRONGEST_FIRST:
        raise ConfigError(f"The policy of {name} must be allow, ask or deny, not {policy!r}.")

    async def run(call: Call, /, **arguments: Any) -> TextReply:
        if inspect.iscoroutinefunction(function):
            value = await function(**arguments)
        else:
            value = await in_thread(function, **arguments)
        if inspect.isawaitable(value):  # An async function behind a decorator looks like a plain one.
            value = await value
        try:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        except (TypeError, ValueError) as error:
            raise ToolError(f"{name} returned a value that is neither text nor JSON: {error}.") from None
        data = value if isinstance(value, dict) else {"result": value}
        return TextReply(call.redact(text), call.redact.in_data(data, is_content=True))

    return Tool(name, _describe(function), _parameters(function, is_built_in=False), run, policy)


def _describe(function: Callable[..., Any]) -> str:
    return " ".join((inspect.getdoc(function) or "").split())


def _parameters(function: Callable[..., Any], *, is_built_in: bool) -> tuple[Parameter, ...]:
    declared = list(inspect.signature(function, eval_str=True).parameters.values())
    return tuple(_parameter(each, is_built_in) for each in declared[1 if is_built_in else 0 :])


def _parameter(declared: inspect.Parameter, is_built_in: bool) -> Parameter:
    hint, arg, is_list, choices = declared.annotation, Arg(), False, ()
    while origin := typing.get_origin(hint):
        inner = [each for each in typing.get_args(hint) if each is not types.NoneType]
        if origin is Annotated:
            notes = (Arg(note) if isinstance(note, str) else note for note in inner[1:])
            hint, arg = inner[0], next((note for note in notes if isinstance(note, Arg)), arg)
        elif origin is Literal:
            hint, choices = type(inner[0]), tuple(inner)
        elif origin in (typing.Union, types.UnionType) and len(inner) == 1:
            hint = inner[0]
        elif origin in (list, Sequence) and inner and not is_list:
            hint, is_list = inner[0], True
        else:
            break
    subject = _SUBJECT_TYPES.get(hint, "none") if is_built_in else "none"
    hint = hint if subject == "none" else str
    arg = arg._replace(aliases=_PATH_ALIASES) if subject == "path" else arg
    if hint not in JSON_TYPES or declared.kind not in (declared.POSITIONAL_OR_KEYWORD, declared.KEYWORD_ONLY):
        raise ConfigError(
            f"The parameter {declared.name} cannot be a tool's argument: it needs a name and the annotation "
            "str, int, float, bool or Literal[...], or a list of one of them."
        )
    required = declared.default is declared.empty
    return Parameter(
        declared.name, hint, is_list, choices, required, None if required else declared.default, arg, subject
    )
