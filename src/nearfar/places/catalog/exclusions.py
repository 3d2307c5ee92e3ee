"""Which of a commit's files may be sent to the cluster. What is barred here reaches no reader, whatever their rules."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from nearfar.config import (
    MAX_FILE_BYTES,
    PROJECT_FILE,
    as_nested,
    committed_project_rules,
    paths_in,
    project_rules,
    rules_from_above,
)
from nearfar.errors import ConfigError
from nearfar.files.git import stays_inside
from nearfar.files.roots import Root, mounts_of
from nearfar.git.repository import Objects
from nearfar.git.unpacking import TreeFile, contents_of
from nearfar.permissions.policy import WITHIN, Caller, Mount, Policy
from nearfar.permissions.rules import CATALOG, SEARCH, Rule, RuleParser
from nearfar.version import __version__

MAX_PATH_CHARS = 2_000


class OwnRules(NamedTuple):
    """The rules and roots of whoever runs the sync."""

    rules: Sequence[Rule]
    roots: Sequence[Root]
    profile: str
    parser: RuleParser
    files: Sequence[Path]
    """nearfar's own files and folders, which a checkout may hold."""


class Exclusions:
    def __init__(self, own: OwnRules, name: str, checkout: Path | None) -> None:
        """Gather the rules. A checkout's `.nearfar.toml` holds as well as the commit's, as it may not be committed."""
        self._profile, self._parser = own.profile, RuleParser(own.parser.tools, [checkout] if checkout else [])
        self._mounts = (
            Mount(CATALOG, f"{name}/"),
            Mount(WITHIN),
            *(mounts_of(checkout, own.roots) if checkout else ()),
        )
        self._own_paths = {WITHIN: paths_in(checkout, own.files)} if checkout else {}
        # An allow rule opens a secret file to one person's agent, and not to everyone's.
        self._rules = [rule._replace(unlocks=frozenset()) for rule in own.rules if rule.action != "allow"]
        self._rules += project_rules(checkout / PROJECT_FILE, own.profile, self._parser) if checkout else []
        self._rules += rules_from_above(Root(checkout, checkout, WITHIN), own.profile, own.parser) if checkout else []

    @property
    def digest(self) -> str:
        """A digest of the rules that choose the files, and of nearfar's version, since a release may deny more."""
        rules = sorted({(rule.tool, rule.text) for rule in self._rules})
        return hashlib.sha256(ascii((__version__, self._profile, rules)).encode()).hexdigest()[:16]

    async def filter_for(self, objects: Objects, files: Sequence[TreeFile]) -> Callable[[str], bool]:
        """Return the test for which paths may be sent. Raises ConfigError if the commit's rules cannot be read."""
        rules = list(self._rules)
        for file in (each for each in files if each.path.rpartition("/")[2].lower() == PROJECT_FILE):
            if file.is_link or not 0 <= file.size <= MAX_FILE_BYTES:
                raise ConfigError(
                    f"The commit's {file.path} is not a regular file of at most {MAX_FILE_BYTES:,} bytes."
                )
            (data,) = await contents_of(objects, [file])
            own = committed_project_rules(data, file.path, self._profile, self._parser)
            if folder := file.path.rpartition("/")[0]:
                own = [rule._replace(place=WITHIN) for rule in as_nested(own, folder, self._parser)]
            rules += own
        permits = Policy(rules, self._own_paths).path_filter(Caller(SEARCH), (), self._mounts)
        return lambda path: len(path) <= MAX_PATH_CHARS and stays_inside(path) and permits(path)
