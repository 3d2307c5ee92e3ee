"""Reading settings and rules from `config.toml`, the environment and each `.nearfar.toml`."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from nearfar.errors import ConfigError
from nearfar.files.roots import Root, folder_prefix, named_roots, with_roots
from nearfar.permissions.policy import FolderRules
from nearfar.permissions.rules import READ, REVISIONS, STRONGEST_FIRST, Action, Rule, RuleParser
from nearfar.settings import Credentials, Settings, own_folder
from nearfar.text.decoding import decode
from nearfar.text.printable import one_line
from nearfar.text.wording import did_you_mean

PROJECT_FILE = ".nearfar.toml"
MAX_FILE_BYTES = 1_000_000
MAX_PROJECT_PATTERN_CHARS = 80_000
"""The most text of regular expressions that a project's rules may become. Each is tried on every listed path."""

_FIELDS = [each.name for each in fields(Settings)]
_USUAL_VARIABLES = {"brave_api_key": ("BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY"), "tavily_api_key": ("TAVILY_API_KEY",)}
"""The names that other programs read too. A later one wins."""
_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Config(NamedTuple):
    settings: Settings
    rules: list[Rule]
    roots: list[Root]
    folder_rules: FolderRules


def config_folder() -> Path:
    return own_folder("config")


def config_file() -> Path:
    named = os.environ.get("NEARFAR_CONFIG")
    return Path(named).expanduser() if named else config_folder() / "config.toml"


def state_folder() -> Path:
    return own_folder("state")


def own_files(settings: Settings) -> list[Path]:
    """The real paths of nearfar's configuration, cache and chat history."""
    cache_folders = {settings.cache_folder, own_folder("cache")}
    files = [config_folder(), config_file(), state_folder(), *cache_folders]
    files += [
        folder / area for folder in cache_folders for area in ("web", "code", "trees")
    ]  # A root may be the cache.
    return [Path(os.path.realpath(file)) for file in files]


def paths_in(folder: Path, files: Sequence[Path]) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in files if folder in file.parents]


def chosen_profile(profile: str | None) -> str:
    return profile or os.environ.get("NEARFAR_PROFILE") or "default"


def load_config(
    roots: list[Root], profile: str | None, defaults: Settings, parser_for: Callable[[Settings, list[Root]], RuleParser]
) -> Config:
    """`defaults` overridden by the profile and then by variables, with the rules of the profile and of each root."""
    profile, file = chosen_profile(profile), config_file()
    with _blaming(str(file)):
        if os.environ.get("NEARFAR_CONFIG") and not file.exists():
            raise ConfigError("NEARFAR_CONFIG names this file, but it does not exist.")
        document = _read_toml(file)
        if misplaced := [key for key in document if key in (*_FIELDS, *STRONGEST_FIRST, "roots")]:
            raise ConfigError(f"{misplaced[0]} belongs under [profiles.{profile}].")
        _check_keys(document, ["profiles"])
        profiles = _table(document, "profiles")
        if profile not in profiles and profile != "default":
            known = f"The profiles are {', '.join(profiles)}." if profiles else "It has no profiles."
            raise ConfigError(f"there is no [profiles.{profile}]. {known}")
        table = _table(profiles, profile)
    with _blaming(f"{file}, [profiles.{profile}]"):
        _check_keys(table, [*_FIELDS, *STRONGEST_FIRST, "roots"])
        values = {key: value for key, value in table.items() if key in _FIELDS}
        if "credentials" in values:
            values["credentials"] = _credentials(_table(table, "credentials"))
        settings, roots = replace(defaults, **values), _with_profile_roots(roots, table)
    settings = _with_variables(settings)
    if settings.max_length != defaults.max_length and settings.max_reply_bytes == defaults.max_reply_bytes:
        settings = replace(settings, max_reply_bytes=0)  # A size that the user chose is not cut by a default.
    parser = parser_for(settings, roots)
    with _blaming(f"{file}, [profiles.{profile}]"):
        rules = list(_rules(table, STRONGEST_FIRST, parser))
    with _blaming(f"{file}, [profiles.default]"):
        rules += _rules(_table(profiles, "default"), ("deny", "ask"), parser) if profile != "default" else ()
    rules += project_rules(roots[0].folder / PROJECT_FILE, profile, parser)
    for root in roots[1:]:
        own = project_rules(root.folder / PROJECT_FILE, profile, parser.named_roots[root.place])
        rules += [rule._replace(place=root.place) if rule.place is None else rule for rule in own]
    for root in roots:
        rules += rules_from_above(root, profile, parser)
    return Config(settings, rules, roots, _NestedRules(roots, profile, parser))


def rules_from_above(root: Root, profile: str, parser: RuleParser) -> Iterator[Rule]:
    for folder in (each for each in root.folder.parents if os.path.lexists(each / PROJECT_FILE)):
        for rule in project_rules(folder / PROJECT_FILE, profile, RuleParser(parser.tools, [folder])):
            if parser.tools[rule.tool] == "path" and rule.place in (None, REVISIONS):
                yield rule._replace(place=rule.place or root.place, outer=folder_prefix(root.folder, folder))
            else:
                yield rule


def as_nested(rules: Iterable[Rule], folder: str, parser: RuleParser) -> Iterator[Rule]:
    """Make the rules of a file in a folder below the root hold in that folder. Only those on its paths do."""
    own = (rule for rule in rules if parser.tools[rule.tool] == "path" and rule.place is None)
    return (rule._replace(inner=f"{folder}/") for rule in own)


class _NestedRules:
    """The rules of the files in the roots' folders. Each is read when a path first leads through its folder."""

    def __init__(self, roots: Sequence[Root], profile: str, parser: RuleParser) -> None:
        self._tops = {root.place: root.folder for root in roots}
        self._profile, self._parser = profile, parser
        self._known: dict[tuple[str, str], Sequence[Rule]] = {}

    def __call__(self, place: str, folder: str) -> Sequence[Rule]:
        if (rules := self._known.get((place, folder))) is not None:
            return rules
        rules, names = (), folder.split("/") if folder and place in self._tops else []
        for each in ("/".join(names[:count]) for count in range(1, len(names) + 1)):
            if (place, each) not in self._known:
                if not os.path.isdir(absolute := f"{self._tops[place]}/{each}"):
                    break  # A file, or a folder that may yet come with its rules.
                self._known[place, each] = (*rules, *self._read(absolute, each))
            rules = self._known[place, each]
        return rules

    def _read(self, absolute: str, folder: str) -> Iterable[Rule]:
        if not os.path.lexists(f"{absolute}/{PROJECT_FILE}"):
            return ()
        parser = RuleParser(self._parser.tools, [Path(absolute)])
        try:
            return as_nested(project_rules(Path(absolute, PROJECT_FILE), self._profile, parser), folder, parser)
        except ConfigError as error:
            logging.getLogger(__name__).warning("Warning: %s Its folder is denied.", one_line(str(error)))
            return [Rule("deny", "that stands for those that cannot be read", READ, inner=f"{folder}/")]


def _with_profile_roots(roots: list[Root], table: dict[str, Any]) -> list[Root]:
    """A table of names and folders, or a list as for `--root`. Folders are relative to the first root."""
    listed, first = table.get("roots", {}), roots[0].folder
    entries = listed.values() if isinstance(listed, dict) else listed
    if not isinstance(listed, dict | list) or not all(isinstance(each, str) for each in entries):
        raise ConfigError('roots must be a table of names and folders, such as {api = "../api"}.')
    named = listed if isinstance(listed, dict) else named_roots(listed, first)
    taken = {name for root in roots for name in root.names}
    return with_roots(roots, {name: first / os.path.expanduser(named[name]) for name in named if name not in taken})


def project_rules(file: Path, profile: str, parser: RuleParser) -> list[Rule]:
    """A link may lead to any file on the machine, so then nothing in it is ever quoted."""
    is_link = file.is_symlink()
    try:
        with _blaming(str(file)):
            rules = _project_rules_in(_read_toml(file), profile, parser)
    except ConfigError:
        if not is_link:
            raise
        raise ConfigError(
            f"{file}: it is a link, and the file that it leads to is not valid. That must be TOML with only "
            "ask and deny rules. To see the fault, put a copy of the file in place of the link."
        ) from None
    return [rule._replace(is_quotable=not is_link) for rule in rules]


def committed_project_rules(data: bytes, path: str, profile: str, parser: RuleParser) -> list[Rule]:
    with _blaming(f"The commit's {path}"):
        return _project_rules_in(_parse_toml(data), profile, parser)


def _project_rules_in(document: dict[str, Any], profile: str, parser: RuleParser) -> list[Rule]:
    profiles = _table(document, "profiles")
    shared = {key: value for key, value in document.items() if key != "profiles"}
    for table in (shared, *(_table(profiles, name) for name in profiles)):
        if others := [key for key in table if key not in ("ask", "deny")]:
            raise ConfigError(
                f"{others[0]} is not allowed here: this file comes with the project, so it may only hold "
                f"ask and deny rules.{did_you_mean(others[0], ('ask', 'deny'))}"
            )
    tables = [shared, *(_table(profiles, name) for name in dict.fromkeys(("default", profile)))]
    rules, room = [], MAX_PROJECT_PATTERN_CHARS
    for rule in (rule for table in tables for rule in _rules(table, ("deny", "ask"), parser)):
        # With `unlocks`, `ask = ["read(.env)"]` would let a cloned repository turn a default denial into a question.
        rules.append(rule._replace(names_host=False, unlocks=frozenset()))
        if (room := room - len(rule.pattern.pattern if rule.pattern else rule.text)) < 0:
            raise ConfigError("its rules are too many or too intricate. The limit is about 1,000 simple ones.")
    return rules


def _with_variables(settings: Settings) -> Settings:
    for name in _FIELDS:
        for variable in (*_USUAL_VARIABLES.get(name, ()), f"NEARFAR_{name.upper()}"):
            if text := os.environ.get(variable, "").strip():
                with _blaming(f"The variable {variable}"):
                    settings = replace(settings, **{name: _from_text(text, getattr(Settings, name))})
    return settings


def _from_text(text: str, default: object) -> Any:
    """A variable's text as the type of the field's default. What doesn't fit is left for Settings to reject."""
    if isinstance(default, bool):
        return _TRUTH.get(text.lower(), text)
    if isinstance(default, int | float):
        with suppress(ValueError):
            return type(default)(text)
    return tuple(re.split(r"[\s,]+", text.lower())) if isinstance(default, tuple) else text


def _credentials(by_origin: dict[str, Any]) -> tuple[Credentials, ...]:
    for origin in by_origin:
        _check_keys(_table(by_origin, origin), ["headers", "cookies"])
    return tuple(Credentials(origin, **table) for origin, table in by_origin.items())


def _rules(table: dict[str, Any], actions: tuple[Action, ...], parser: RuleParser) -> Iterator[Rule]:
    for action in actions:
        if not isinstance(table.get(action, []), list):
            raise ConfigError(f'{action} must be a list of rules, such as ["web_fetch(*.python.org)"].')
        yield from parser.parse(action, table.get(action, []))


def _read_toml(file: Path) -> dict[str, Any]:
    if not file.exists():
        return {}
    if file.is_char_device():  # NEARFAR_CONFIG=/dev/null asks for no configuration.
        return {}
    data = None
    if file.is_file():
        with file.open("rb") as opened:
            data = opened.read(MAX_FILE_BYTES + 1)  # Its size is no guide: some files under /proc have no end.
    if data is None or len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"this is not a regular file of at most {MAX_FILE_BYTES:,} bytes.")
    return _parse_toml(data)


def _parse_toml(data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(decode(data))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid TOML: {error}.") from None


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise ConfigError(f"{key} must be a table.")
    return table


def _check_keys(table: dict[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            hint = did_you_mean(key, known) or f" The keys are {', '.join(known)}."
            raise ConfigError(f"unknown key {key}.{hint}")


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{source}: {error}") from None
    except OSError as error:
        raise ConfigError(f"{source}: {error.strerror}.") from None
