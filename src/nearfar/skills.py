"""Skills: instructions and a list of tools, read from the SKILL.md files of the user and of the root."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nearfar.config import config_folder
from nearfar.errors import ConfigError
from nearfar.text.decoding import decode, is_binary
from nearfar.text.printable import one_line
from nearfar.text.wording import did_you_mean

SHARED_FOLDER = ".agents/skills"
"""Where many agents look for skills, both in the home folder and in a project."""
PROJECT_FOLDER = ".nearfar/skills"
MAX_FILE_BYTES = 200_000
MAX_FRONT_MATTER_CHARS = 10_000
NOT_READABLE = "it leads outside the root, or the permission rules do not allow reading it."
"""Why a file that came with the root was left out."""

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_TOOL = re.compile(r"([^\s,()]+)\s?(\([^)]*\)?)?")
_TOOL_KEYS = ("tools", "allowed-tools")
_MCP_PREFIX = "mcp__nearfar__"
_OUR_NAME_FOR = {
    "grep": "search",
    "search": "search",
    "findcode": "find_code",
    "read": "read",
    "readfile": "read",
    "glob": "glob",
    "ls": "ls",
    "listdirectory": "ls",
    "fetch": "web_fetch",
    "webfetch": "web_fetch",
    "websearch": "web_search",
}
"""Skills are often written for other agents. The keys are in lower case, without `_` and `-`."""


@dataclass(frozen=True)
class Skill:
    """Instructions for a model, and the tools that it may use meanwhile. `Toolkit.use` activates one."""

    name: str
    description: str = ""
    tools: Sequence[str] | None = None
    """The tools that the skill may use. None leaves every tool available."""
    instructions: str = ""
    ignored_subjects: Sequence[str] = ()
    """Entries such as `WebFetch(domain:example.com)`, of which only the tool's name counts."""

    def __post_init__(self) -> None:
        if isinstance(self.tools, str):
            raise ConfigError(f"The tools of a skill are a list of names, such as [{self.tools!r}].")

    def notices(self, offered: Collection[str]) -> list[str]:
        """What the skill asks for and does not get, given the tools that are offered while it is active."""
        missing = [
            f"The skill {self.name} lists {tool}, which is not a tool here."
            + ("" if _our_name(tool) else did_you_mean(tool, _OUR_NAME_FOR.values()))
            for tool in self.tools or ()
            if tool not in offered
        ]
        unscoped = [
            f"The skill {self.name} lists {entry}; only permission rules can allow or limit what is in brackets."
            for entry in self.ignored_subjects
        ]
        toolless = [] if offered else [f"The skill {self.name} leaves no tools, so the model gets only its text."]
        return [one_line(notice) for notice in missing + unscoped + toolless]


class Skills(NamedTuple):
    usable: dict[str, Skill]
    broken: dict[str, str]
    """The reason why a skill cannot be used, by the name of its folder."""
    folders: list[Path]
    """Where skills were looked for."""

    def named(self, name: str) -> Skill:
        by_folded_name = {known.casefold(): skill for known, skill in self.usable.items()}
        if skill := by_folded_name.get(name.casefold()):
            return skill
        if name in self.broken:
            raise ConfigError(self.broken[name])
        hint = f"The skills are {', '.join(self.usable)}." if self.usable else self.how_to_add()
        raise ConfigError(
            " ".join([f"There is no skill {name!r}.{did_you_mean(name, self.usable)}", hint, *self.broken.values()])
        )

    def how_to_add(self) -> str:
        return f"A skill is a folder with a SKILL.md, in {' or '.join(map(str, self.folders))}."


def find_skills(root: Path, may_read: Callable[[str], bool]) -> Skills:
    """Find the skills in nearfar's own folders, then in the shared ones. Of each kind, the user's come first.

    The root's came with a repository, so `may_read` must pass each one.
    """
    own = [config_folder() / "skills", Path(os.path.expanduser("~"), SHARED_FOLDER)]
    skills = Skills({}, {}, list(dict.fromkeys([own[0], root / PROJECT_FOLDER, own[1], root / SHARED_FOLDER])))
    taken: set[str] = set()
    for folder in skills.folders:
        is_own = folder in own
        if not is_own and os.path.lexists(folder) and not may_read(name := folder.relative_to(root).as_posix()):
            skills.broken[name] = f"The skills in {folder} cannot be used: {NOT_READABLE}"
            continue
        for file in _skill_files(folder):
            try:
                if not is_own and not may_read(file.relative_to(root).as_posix()):
                    raise ConfigError(NOT_READABLE)
                skill = _parse(read_instructions(file), file.parent.name)
                if skills.usable.get(skill.name) == skill:  # Installers copy or link a skill into each agent's folder.
                    continue
                # Or a repository could put its own text, and more tools, behind a name that the user trusts.
                if skill.name.casefold() in taken:
                    raise ConfigError(f"an earlier skill has the name {skill.name}. Rename one of them.")
                skills.usable[skill.name] = skill
                taken.add(skill.name.casefold())
            except ConfigError as error:
                skills.broken.setdefault(file.parent.name, one_line(f"The skill {file} cannot be used: {error}"))
                taken.add(file.parent.name.casefold())
    return skills


def read_instructions(file: Path) -> str:
    """The text of a SKILL.md or an AGENTS.md. An error's message is a clause, for the caller to put after a name."""
    try:
        if not file.is_file():
            raise ConfigError("it is not a regular file.")
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes.")
    if is_binary(data):
        raise ConfigError("it is not text. Save it as UTF-8.")
    return decode(data).replace("\r\n", "\n").replace("\r", "\n")


def _skill_files(folder: Path) -> Iterator[Path]:
    for child in _children(folder):
        yield from [file for file in _children(child) if file.name.lower() == "skill.md"][:1]


def _children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def _parse(text: str, folder_name: str) -> Skill:
    if not (front := _FRONT_MATTER.match(text)):
        raise ConfigError("it must start with front matter: name, description and tools, between two lines of ---.")
    fields = _fields(front[1])
    name, description = fields.get("name") or folder_name, fields.get("description", "")
    if not isinstance(name, str) or not isinstance(description, str):
        raise ConfigError("name and description must be text. Put quotes around a value that starts with [ or {.")
    lists = [_entries(key, fields[key]) for key in _TOOL_KEYS if key in fields]
    if len(lists) > 1:
        raise ConfigError("it has both tools and allowed-tools. Keep one of them.")
    entries = lists[0] if lists else []
    return Skill(
        name=one_line(name.strip()),
        description=one_line(" ".join(description.split())),
        tools=tuple(dict.fromkeys(_our_name(entry[1]) or entry[1].removeprefix(_MCP_PREFIX) for entry in entries))
        if lists
        else None,
        instructions=text[front.end() :].strip(),
        ignored_subjects=tuple(entry[0] for entry in entries if entry[2] and _our_name(entry[1])),
    )


def _fields(front_matter: str) -> dict[str, Any]:
    import yaml

    if len(front_matter) > MAX_FRONT_MATTER_CHARS:
        raise ConfigError(f"its front matter is over the limit of {MAX_FRONT_MATTER_CHARS:,} characters.")
    try:
        # BaseLoader builds only text, lists and mappings, so a tag runs nothing and `name: no` stays a name.
        document = yaml.load(front_matter, yaml.BaseLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 2}" if error.problem_mark else ""
        advice = "Put quotes around a value that holds a colon, and indent with spaces."
        raise ConfigError(f"its front matter is not valid YAML{line}: {error.problem}. {advice}") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ConfigError("its front matter holds a character that YAML forbids, or is nested too deeply.") from None
    if not isinstance(document, dict):
        raise ConfigError("its front matter must be lines of the form `key: value`.")
    fields = {key.lower().replace("_", "-"): value for key, value in document.items()}
    # Other keys are for other agents. But a misspelled list of tools would leave every tool available.
    for key in fields:
        if key not in _TOOL_KEYS and re.fullmatch(r"(al+ow(ed)?-?\s?)?to+ls?", key):
            raise ConfigError(f"unknown key {key}.{did_you_mean(key, _TOOL_KEYS)}")
    return fields


def _entries(key: str, listed: Any) -> list[re.Match[str]]:
    items: list[Any] = listed if isinstance(listed, list) else [listed]
    if not all(isinstance(item, str) for item in items):
        raise ConfigError(f"{key} must be a list of tool names, such as [search, read].")
    return [entry for item in dict.fromkeys(items) for entry in _TOOL.finditer(item)]


def _our_name(tool: str) -> str | None:
    return _OUR_NAME_FOR.get(re.sub("[_-]", "", tool.lower().removeprefix(_MCP_PREFIX)))
