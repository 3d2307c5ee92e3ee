"""What a set of rules decides. Nothing here asks anyone or touches anything."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from nearfar.permissions.rules import FETCH, READ, STRONGEST_FIRST, Action, Rule
from nearfar.permissions.secret_files import SecretKind, is_own, secret_kinds

_SEARCHING_TOOLS = ("references",)


class Decision(NamedTuple):
    action: Action
    rule: Rule | None = None
    """None when a default decided."""
    secret: SecretKind | None = None
    """For a path that is denied by default: why."""


class Policy:
    """A set of rules. Deny beats ask, ask beats allow, and any rule beats a default."""

    def __init__(self, rules: Iterable[Rule], own_paths: Sequence[str] = ()) -> None:
        """`own_paths` are nearfar's own files and folders that lie in the root, relative to it."""
        self.rules = sorted(rules, key=lambda rule: STRONGEST_FIRST.index(rule.action))
        self._own_paths = own_paths
        self._path_filters: dict[tuple[Sequence[Rule], Sequence[Rule]], Callable[[str], bool]] = {}

    def for_tool(self, tool: str, default: Action) -> Decision:
        return _strongest([rule for rule in self.rules if rule.tool == tool and rule.pattern is None], default)

    def for_host(self, host: str, port: int, *, private: bool) -> Decision:
        rules = [rule for rule in self.rules if rule.tool == FETCH and rule.covers(f"{host}:{port}")]
        return _strongest([rule for rule in rules if not private or rule.action != "allow" or rule.names_host], "ask")

    def for_path(self, tool: str, default: Action, path: str) -> Decision:
        rules = [rule for rule in self._file_rules(tool) if rule.covers(path)]
        decision = _strongest(rules, default)
        if decision.action != "deny" and (locked := self._locked(path, rules)):
            return Decision("deny", secret=min(locked))
        return decision

    def path_filter(self, tool: str, approved: Sequence[str]) -> Callable[[str], bool]:
        """Which paths a call may show, given that it was admitted for the paths in `approved`.

        Calls with the same view get the same function, so what they derive from it can be cached.
        """
        rules = self._file_rules(tool)
        barring = tuple(
            rule
            for rule in rules
            if rule.action == "deny" or (rule.action == "ask" and not any(map(rule.covers, approved)))
        )
        unlocking = tuple(rule for rule in rules if rule.unlocks and rule.action != "deny")

        def permits(path: str) -> bool:
            for rule in barring:
                if rule.covers(path):
                    return False
            return not self._locked(path, unlocking)

        return self._path_filters.setdefault((barring, unlocking), permits)

    def _locked(self, path: str, rules: Sequence[Rule]) -> frozenset[SecretKind]:
        """The reasons to deny the path by default that none of the rules lifts."""
        kinds = secret_kinds(path)
        if self._own_paths and is_own(path, self._own_paths):
            kinds |= {"own"}
        return kinds and kinds.difference(*(rule.unlocks for rule in rules if rule.covers(path)))

    def _file_rules(self, tool: str) -> list[Rule]:
        # What may not be searched may not be searched by another tool either.
        also = "search" if tool in _SEARCHING_TOOLS else READ
        return [
            rule for rule in self.rules if rule.tool in (tool, READ) or (rule.tool == also and rule.action != "allow")
        ]


def _strongest(rules: Sequence[Rule], default: Action) -> Decision:
    return Decision(rules[0].action, rules[0]) if rules else Decision(default)
