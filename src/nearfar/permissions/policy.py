"""The decisions of a set of rules. Nothing here asks anyone or touches anything."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from nearfar.permissions.rules import FETCH, HISTORY, READ, STRONGEST_FIRST, Action, Rule
from nearfar.permissions.secret_files import SecretKind, is_own, secret_kinds

ABSOLUTE, WITHIN = "/", "."
"""Two mounts that no rule can name: a file's absolute path, and its path from the top of its package or clone."""
ANY_FOLDER = "/*/"
"""The `inner` of a mount that stands for each top folder of the place, as for the catalog's repositories."""
MAX_PATH_FILTERS = 500

Spelling = tuple[str, str]
"""A place as rules name it, and a path in it."""
FolderRules = Callable[[str, str], Sequence[Rule]]
"""A function from a place and a folder in it to the rules of the files in that folder and above, up to the root."""


class Caller(NamedTuple):
    """A tool as the rules see it."""

    name: str
    capabilities: frozenset[str] = frozenset()
    """The capabilities that it uses beside `read`. Their deny and ask rules bind it, and their allow rules do not."""


class Mount(NamedTuple):
    """One way to name a place's files: its `inner + rest` is `outer + rest` in `place`.

    A file has several names if it lies in a package in a root, or in two roots. A restriction on any of them holds.
    """

    place: str
    outer: str = ""
    inner: str = ""


FIRST_ROOT = (Mount(""),)


def spellings(path: str, mounts: Sequence[Mount]) -> list[Spelling]:
    return [
        (place, path.partition("/")[2] if inner == ANY_FOLDER else (outer + path[len(inner) :]).removesuffix("/"))
        for place, outer, inner in mounts
        if not inner or inner == ANY_FOLDER or f"{path}/".startswith(inner)
    ]


class Decision(NamedTuple):
    action: Action
    rule: Rule | None = None
    """The rule that decided, or None if a default did."""
    secret: SecretKind | None = None
    """The kind of secret file, if the path is denied by default."""


class Policy:
    """A set of rules. Deny beats ask, ask beats allow, and any rule beats a default."""

    def __init__(
        self,
        rules: Iterable[Rule],
        own_paths: Mapping[str, Sequence[str]] = MappingProxyType({}),
        folder_rules: FolderRules = lambda *_: (),
    ) -> None:
        """Make a policy. `own_paths` are nearfar's own files and folders, by the place that they lie in."""
        self.rules = sorted(rules, key=_strength)
        self._own_paths, self._folder_rules = own_paths, folder_rules
        self._nested_seen: set[Rule] = set()
        self._path_filters: dict[object, Callable[[str], bool]] = {}

    def for_tool(self, name: str, default: Action) -> Decision:
        return _strongest([rule for rule in self.rules if rule.tool == name and rule.pattern is None], default)

    def for_host(self, host: str, port: int, *, private: bool) -> Decision:
        rules = [rule for rule in self.rules if rule.tool == FETCH and rule.covers(f"{host}:{port}")]
        return _strongest([rule for rule in rules if not private or rule.action != "allow" or rule.names_host], "ask")

    def for_past(self, caller: Caller, path: str, mounts: Sequence[Mount]) -> Decision:
        """Decide on the commits of the repository around a path. A rule that singles out its `.git` binds them."""
        names = path.split("/") if path else []
        # For a rule from above the root, the repository may start at the rule's own folder.
        own = [each for rule in self._file_rules(caller) for each in (rule, rule._replace(outer=""))]
        rules = []
        for folder in ("".join(f"{name}/" for name in names[:count]) for count in range(len(names) + 1)):
            objects, other = (spellings(f"{folder}{name}/objects/pack", mounts) for name in (".git", "folder"))
            rules += [rule for rule in own if _covers(rule, objects) and not _covers(rule, other)]
            rules += set(self._nested(caller, objects)).difference(self._nested(caller, other))
        here, historian = spellings(path, mounts), Caller(HISTORY)
        on_history = [rule for rule in self._file_rules(historian) if _covers(rule, here)]
        on_history += self._nested(historian, here, is_folder=True)
        rules += [rule for rule in on_history if not _binds(rule, caller)]  # The others were applied to the path.
        return _strongest(sorted(rules, key=_strength), "allow")

    def for_path(self, caller: Caller, default: Action, path: str, mounts: Sequence[Mount] = FIRST_ROOT) -> Decision:
        names = spellings(path, mounts)
        rules = [rule for rule in self._file_rules(caller) if _covers(rule, names)]
        rules = sorted([*rules, *self._nested(caller, names, is_folder=True)], key=_strength)
        decision = _strongest(rules, default)
        if decision.action != "deny" and (locked := self._locked(names, rules)):
            return Decision("deny", secret=min(locked))
        return decision

    def path_filter(
        self, caller: Caller, approved: Sequence[str], mounts: tuple[Mount, ...] = FIRST_ROOT
    ) -> Callable[[str], bool]:
        """Return the test for which paths of a place a call may show, once admitted for the paths in `approved`.

        Calls with the same view get the same function, so what they derive from it can be cached.
        """
        rules, admitted = self._file_rules(caller), [name for path in approved for name in spellings(path, mounts)]
        barring = tuple(
            rule for rule in rules if rule.action == "deny" or (rule.action == "ask" and not _covers(rule, admitted))
        )
        unlocking = tuple(rule for rule in rules if rule.unlocks and rule.action != "deny")
        asked = frozenset(rule for rule in self._nested(caller, admitted, is_folder=True) if rule.action == "ask")
        is_plain = mounts == FIRST_ROOT

        def permits(path: str) -> bool:
            names = [("", path)] if is_plain else spellings(path, mounts)
            for rule in barring:
                if _covers(rule, names):
                    return False
            return not self._locked(names, unlocking) and asked.issuperset(self._nested(caller, names))

        if len(self._path_filters) > MAX_PATH_FILTERS:
            self._path_filters.clear()
        return self._path_filters.setdefault((caller, barring, unlocking, asked, mounts), permits)

    def denials(self, caller: Caller) -> str:
        nested = sorted(self._nested_seen.copy(), key=lambda rule: (rule.inner, rule.text))
        rules = (rule for rule in (*self._file_rules(caller), *nested) if rule.action == "deny" or rule.unlocks)
        described = [
            (rule.action, rule.text, rule.place, rule.outer, rule.inner, sorted(rule.unlocks)) for rule in rules
        ]
        return ascii([described, self._own_paths])

    def _locked(self, names: Sequence[Spelling], rules: Sequence[Rule]) -> frozenset[SecretKind]:
        """Return the reasons to deny a file by default that none of the rules lifts."""
        kinds = frozenset[SecretKind]()
        for place, path in names:
            kinds |= secret_kinds(path)
            if (own := self._own_paths.get(place)) and is_own(path, own):
                kinds |= {"own"}
        return kinds and kinds.difference(*(rule.unlocks for rule in rules if _covers(rule, names)))

    def _nested(self, caller: Caller, names: Sequence[Spelling], *, is_folder: bool = False) -> list[Rule]:
        """Find the rules that bind the tool on a path, from the files in the folders on the way to it."""
        found = []
        for place, path in names:
            if rules := self._folder_rules(place, path if is_folder else path.rpartition("/")[0]):
                self._nested_seen.update(rules)
                found += [rule for rule in rules if _binds(rule, caller) and rule.covers(path)]
        return found

    def _file_rules(self, caller: Caller) -> list[Rule]:
        return [rule for rule in self.rules if _binds(rule, caller)]


def _binds(rule: Rule, caller: Caller) -> bool:
    return rule.tool in (caller.name, READ) or (rule.tool in caller.capabilities and rule.action != "allow")


def _strength(rule: Rule) -> int:
    return STRONGEST_FIRST.index(rule.action)


def _covers(rule: Rule, names: Sequence[Spelling]) -> bool:
    """Whether a rule covers any name. With no place, a restriction holds in all, a permission in the first root."""
    wanted = "" if rule.place is None and rule.action == "allow" else rule.place
    for place, path in names:
        if (place != ABSOLUTE if wanted is None else place == wanted) and rule.covers(path):
            return True
    return False


def _strongest(rules: Sequence[Rule], default: Action) -> Decision:
    return Decision(rules[0].action, rules[0]) if rules else Decision(default)
