"""The registry and the only dispatcher: look up, validate, authorize, run, render, redact, cap."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from nearfar.config import load_config, own_files, paths_in
from nearfar.errors import ConfigError, Refused, ToolError
from nearfar.files.paths import locate, wide_root_warning
from nearfar.files.roots import Root, folder_prefix, mounts_of, with_roots
from nearfar.permissions.approvals import Approvals
from nearfar.permissions.gate import Approve, Gate
from nearfar.permissions.policy import ABSOLUTE, Caller, FolderRules, Mount, Policy
from nearfar.permissions.redaction import MARK, NOTICE, Redactor
from nearfar.permissions.rules import ALIASES, CAPABILITIES, READ, Action, Rule, RuleParser, SubjectKind
from nearfar.replies import Reply, StyledText, TextReply, plain
from nearfar.services import Services
from nearfar.settings import Settings
from nearfar.text.printable import printable
from nearfar.text.urls import requested_url
from nearfar.text.wording import did_you_mean
from nearfar.tools import BUILT_IN, built_in_tool
from nearfar.tools.arguments import CheckedArguments, validate
from nearfar.tools.declaration import Call, Progress, Tool, tool_from_function
from nearfar.tools.file_calls import run_file_tool

if TYPE_CHECKING:
    from nearfar.documents.images import Image
    from nearfar.skills import Skill, Skills
    from nearfar.tools.schemas import Dialect

NOTICE_ALLOWANCE_CHARS = 10_000
"""How far past `max_length` a reply may run, for the URLs and notices around its content."""

Function = TypeVar("Function", bound=Callable[..., Any])

_DEFAULT_SETTINGS = Settings()
_log = logging.getLogger(__name__)


class Result(NamedTuple):
    """What a call gives."""

    ok: bool
    """Whether the call worked. Finding nothing is no failure."""
    text: str
    """What the model reads. It starts with `Error:` when the call failed."""
    data: dict[str, Any]
    """The reply as plain JSON values."""
    found: bool = False
    """Whether there is anything in the reply but notices."""
    images: "Sequence[Image]" = ()
    """Image files or scanned pages, for a model that can see. `text` says what each is."""


class _Registry(Mapping[str, Tool]):
    """The tools by name. A built-in one is imported on first use, so that a command loads only its own."""

    def __init__(self) -> None:
        self.registered: dict[str, Tool] = {}

    def __getitem__(self, name: str) -> Tool:
        return built_in_tool(name) if name in BUILT_IN and name not in self.registered else self.registered[name]

    def __contains__(self, name: object) -> bool:
        return name in BUILT_IN or name in self.registered

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*BUILT_IN, *self.registered]))

    def __len__(self) -> int:
        return len({*BUILT_IN, *self.registered})


class _Subjects(Mapping[str, SubjectKind]):
    """What each tool's rules name. Those for a capability go on binding other tools if a user replaces its own."""

    def __init__(self, tools: _Registry) -> None:
        self._tools = tools

    def __getitem__(self, name: str) -> SubjectKind:
        return CAPABILITIES.get(name) or self._tools[name].subject

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)


class Toolkit:
    """The tools for one root or several, behind one gate. Use it with `async with`, in one event loop."""

    def __init__(
        self,
        root: str | os.PathLike[str] = ".",
        *,
        roots: Mapping[str, str | os.PathLike[str]] = MappingProxyType({}),
        allow: Iterable[str] = (),
        ask: Iterable[str] = (),
        deny: Iterable[str] = (),
        approve: Approve | None = None,
        settings: Settings = _DEFAULT_SETTINGS,
        extra_tools: Iterable[Callable[..., Any]] = (),
        only: Iterable[str] | None = None,
    ) -> None:
        """`roots` are further folders, by the names that their paths start with, as in `api:src/app.py`.

        `extra_tools` are registered before the rules are read, so rules can name them. With `only`, other tools are
        neither listed nor callable.
        """
        self._roots = with_roots([Root.at(root)], roots)
        self._root = self._roots[0].folder
        self._settings = settings
        self._approve = approve
        self._tools = _Registry()
        for function in extra_tools:
            self.register(function)
        written: dict[Action, Iterable[str]] = {"allow": allow, "ask": ask, "deny": deny}
        self._written_rules = {
            action: [texts] if isinstance(texts, str) else list(texts) for action, texts in written.items()
        }
        self._own_files: dict[object, list[Path]] = {}
        self._policy = self._policy_with([])
        self._has_warned = False
        self._approvals, self._closing = Approvals(), asyncio.Lock()
        self._calls: set[asyncio.Task[Any]] = set()
        self._only = None if only is None else [ALIASES.get(name, name) for name in only]
        for name in self._only or ():
            if name not in self._tools:
                raise ConfigError(_no_such_tool(name, list(self._tools)))
        self._skill: Skill | None = None
        self._services: Services | None = None

    @classmethod
    def from_config(
        cls,
        root: str | os.PathLike[str] = ".",
        *,
        profile: str | None = None,
        settings: Settings = _DEFAULT_SETTINGS,
        **options: Any,
    ) -> Self:
        """Make a toolkit with the user's profile, variables and `.nearfar.toml` applied over `settings`.

        `options` are those of the constructor. Their rules join the configured ones.
        """
        toolkit = cls(root, **options)
        config = load_config(toolkit._roots, profile, settings, toolkit._rule_parser)
        toolkit._settings, toolkit._roots = config.settings, config.roots
        toolkit._policy = toolkit._policy_with(config.rules, config.folder_rules)
        return toolkit

    @property
    def root(self) -> Path:
        return self._root

    @property
    def roots(self) -> dict[str, Path]:
        """The roots that have a name."""
        return {name: root.folder for root in self._roots for name in root.names}

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def rules(self) -> list[tuple[Action, str]]:
        """The rules in force, strongest first."""
        return [(rule.action, rule.text) for rule in self._policy.rules]

    @property
    def skill(self) -> "Skill | None":
        return self._skill

    def skills(self) -> "Skills":
        """The skills in the user's config folder and in the root."""
        from nearfar.skills import find_skills

        return find_skills(self._root, self.may_read)

    def use(self, skill: "Skill | str | None") -> None:
        """Narrow the toolkit to a skill's tools, in place of any other skill. None ends that."""
        self._skill = self.skills().named(skill) if isinstance(skill, str) else skill

    def may_read(self, path: str) -> bool:
        """Whether `path` is inside the root, and the rules let it be read without asking."""
        try:
            names = locate(self._root, path).names
        except Refused:
            return False
        mounts = mounts_of(self._root, self._roots)
        return all(self._policy.for_path(Caller(READ), "allow", name, mounts).action == "allow" for name in names)

    def register(self, function: Function, *, name: str | None = None, policy: Action = "ask") -> Function:
        """Add a typed function as a tool, described by its docstring. Also works as a decorator.

        It replaces any built-in tool of its name.
        """
        tool = tool_from_function(function, name, policy)
        if tool.name in self._tools.registered or tool.name in ALIASES:
            raise ConfigError(f"There is already a tool named {tool.name}; pass another name.")
        self._tools.registered[tool.name] = tool
        return function

    def definitions(self, format: "Dialect" = "openai") -> list[dict[str, Any]]:
        """The available tools, for `openai`, `openai-responses`, `anthropic` or `mcp`."""
        from nearfar.tools.schemas import definition

        return [definition(self._tools[name], format) for name in self._available()]

    def redact(self, text: str) -> str:
        """Return `text` without the secrets that this toolkit keeps out of its replies."""
        return self._settings.redactor()(text)

    async def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        approve: Approve | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Run a tool. Whatever goes wrong comes back as a result, not as an exception.

        `arguments` may be JSON text. `approve` replaces the toolkit's own for this call alone.
        """
        redactor, limit = self._settings.redactor(), self._settings.max_length
        self._calls |= (own_task := set(filter(None, [asyncio.current_task()])))
        try:
            tool = self._look_up(name)
            self._warn_of_wide_root([tool])
            checked = validate(tool, arguments)
            limit = max(limit, checked.values.get("max_length") or 0) if tool.command else limit
            reply, images = await self._run(tool, checked, approve or self._approve, progress, redactor)
            return self._result(reply, redactor, limit, checked.notes, ok=True)._replace(images=tuple(images))
        except ToolError as error:
            failure = TextReply(redactor(f"Error: {error}"), error.data, found=False)
        except Exception as error:
            if _log.isEnabledFor(logging.DEBUG):
                import traceback

                _log.debug("%s", redactor(traceback.format_exc()))
            failure = TextReply(redactor(f"Error: {name} failed: {type(error).__name__}: {error}"), {}, found=False)
        finally:
            self._calls -= own_task
        return self._result(failure, redactor, limit, [], ok=False)

    async def aclose(self) -> None:
        """End the connections, processes and watches that calls have started."""
        async with self._closing:  # A second caller returns only once the first has finished.
            services, self._services = self._services, None
            if services:
                await services.aclose()

    async def _stop(self) -> None:
        """Cancel the calls that are under way, and close."""
        while self._calls:
            for task in self._calls:
                task.cancel()
            await asyncio.wait(self._calls)
        await self.aclose()

    async def __aenter__(self) -> Self:
        self._warn_of_wide_root(self._tools[name] for name in self._available())
        await self._open_services().places.start_indexing()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(
        self,
        tool: Tool,
        checked: CheckedArguments,
        approve: Approve | None,
        progress: Progress | None,
        redactor: Redactor,
    ) -> "tuple[Reply, list[Image]]":
        seconds, (arguments, given, notes) = self._settings.timeout, checked
        try:
            async with asyncio.timeout(seconds) as deadline:
                services, report = self._open_services(), _from_any_thread(progress)
                gate = Gate(
                    self._policy,
                    tool.as_caller(arguments),
                    tool.policy,
                    approve,
                    offered=self._available(),
                    deadline=deadline,
                    would_leak=self._settings.would_leak,
                )
                with gate:
                    call = Call(self._settings, services, gate, redactor, report, given, notes, [], {})
                    if tool.subject == "path":
                        return await run_file_tool(tool, arguments, call), call.images
                    return await tool.run(call, **await _authorize(tool, arguments, call, self._approvals)), call.images
        except TimeoutError:
            if not deadline.expired():
                raise
            if tool.timeout_message:
                raise ToolError(tool.timeout_message(arguments, seconds)) from None
            advice = " Try a narrower path." if tool.subject == "path" else ""
            raise ToolError(f"Timeout: {tool.name} did not finish in {seconds:g} s.{advice}") from None

    def _result(self, reply: Reply, redactor: Redactor, limit: int, notes: list[str], *, ok: bool) -> Result:
        limit += NOTICE_ALLOWANCE_CHARS
        styled = reply.render() + [(f"\n{note}", "notice") for note in notes]
        text = self._render(styled, lambda text: printable(_cap(redactor.in_reply(text), limit)))
        if redactor.has_redacted and MARK in text:
            text += f"\n{NOTICE}"
        return Result(ok, text, redactor.in_data(reply.data()), reply.found)

    def _render(self, text: StyledText, make_safe: Callable[[str], str]) -> str:
        """Join the pieces of a reply. The command overrides this, to add colour."""
        return make_safe(plain(text))

    def _look_up(self, name: str) -> Tool:
        name, available = ALIASES.get(str(name), str(name)), self._available()
        if name in available:
            return self._tools[name]
        if name not in self._tools:
            raise ToolError(_no_such_tool(name, available))
        when = f"while the skill {self._skill.name} is active" if self._skill else "here"
        raise Refused(f"{name} is not available {when}. The tools are: {', '.join(available) or 'none'}.")

    def _available(self) -> list[str]:
        limits = [names for names in (self._only, self._skill.tools if self._skill else None) if names is not None]
        return [name for name in self._tools if all(name in names for names in limits)]

    def _policy_with(self, configured: list[Rule], folder_rules: FolderRules = lambda *_: ()) -> Policy:
        parser = self._rule_parser(self._settings, self._roots)
        given = [rule for action, texts in self._written_rules.items() for rule in parser.parse(action, texts)]
        folders = {root.place: root.folder for root in self._roots} | {ABSOLUTE: Path(self._root.anchor)}
        own = self._own_files_for(self._settings)
        own_paths = {place: paths_in(folder, own) for place, folder in folders.items()}
        return Policy(given + configured, own_paths, folder_rules)

    def _rule_parser(self, settings: Settings, roots: Sequence[Root]) -> RuleParser:
        subjects, own = _Subjects(self._tools), self._own_files_for(settings)
        parsers = [
            RuleParser(subjects, [root.folder, root.as_named], paths_in(root.folder, own), place=root.place)
            for root in roots
        ]
        named = {name: parser for root, parser in zip(roots, parsers, strict=True) for name in root.names}
        return parsers[0]._replace(named_roots=named)

    def _own_files_for(self, settings: Settings) -> list[Path]:
        if settings.cache_folder not in self._own_files:
            self._own_files[settings.cache_folder] = own_files(settings)
        return self._own_files[settings.cache_folder]

    def _warn_of_wide_root(self, tools: Iterable[Tool]) -> None:
        if not self._has_warned and any(tool.subject == "path" for tool in tools):
            self._has_warned = True
            for warning in filter(None, (wide_root_warning(root.folder) for root in self._roots)):
                _log.warning("Warning: %s", warning)

    def denies_file(self, file: Path) -> bool:
        """Whether the rules deny reading a file, given by its absolute path, in or outside the roots."""
        mounts = (*mounts_of(file.parent, self._roots), Mount(ABSOLUTE, folder_prefix(file.parent, Path(file.anchor))))
        # Above a root, a folder's name says nothing of the files in it.
        mounts = tuple(mount for mount in mounts[:-1] if not mount.inner) or mounts[-1:]
        return self._policy.for_path(Caller(READ), "allow", file.name, mounts).action == "deny"

    def _open_services(self) -> Services:
        self._services = self._services or Services(self._roots, self._settings, self.denies_file)
        return self._services


async def _authorize(tool: Tool, arguments: dict[str, Any], call: Call, approvals: Approvals) -> dict[str, Any]:
    """Have the gate admit a call that has no paths. Returns the arguments, with any URL parsed."""
    if tool.subject == "url":
        admit = call.gate.admit_site if arguments.get("site") else call.gate.admit_url
        await admit(url := requested_url(arguments["url"]))
        return arguments | {"url": url}
    if warning := tool.warning(call.settings):
        await call.gate.admit_first_call(arguments, warning, approvals)
    else:
        await call.gate.admit_call(arguments)
    return arguments


def _no_such_tool(name: str, known: list[str]) -> str:
    return f"Unknown tool {name[:100]!r}.{did_you_mean(name, known)} The tools are: {', '.join(known) or 'none'}."


def _from_any_thread(progress: Progress | None) -> Progress:
    loop = asyncio.get_running_loop()

    def report(done: float, total: float | None, message: str) -> None:
        if progress:
            with suppress(RuntimeError):  # A worker thread can outlive the loop.
                loop.call_soon_threadsafe(progress, done, total, message)

    return report


def _cap(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n... (reply truncated: {limit:,} of {len(text):,} characters shown; ask for less at once)"
