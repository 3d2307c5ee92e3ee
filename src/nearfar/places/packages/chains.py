"""Why a package is there: the chains of requirements that lead to it from what the project names."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nearfar.places.packages import go, node, python
from nearfar.places.packages.package import Package
from nearfar.runtime.threads import checkpoint

MAX_CHAINS = 20
MAX_NOTICE_CHARS = 400

_Edges = dict[int, list[int]]


class Chains(NamedTuple):
    chains: list[list[str]]
    """Lists of `name@version`, from a direct dependency down to the package. Those that the program needs come "
    "first."""
    for_development: list[bool]
    """Whether each starts at what the project names only for development."""
    left_out: int

    @property
    def is_dev_only(self) -> bool:
        return bool(self.chains) and all(self.for_development)

    def notice(self) -> str:
        """Word them, with the package's own name left off."""
        if not self.chains:
            return "No chain of requirements from the project was found for it."
        said, room = list[str](), MAX_NOTICE_CHARS
        for chain, is_dev in zip(self.chains, self.for_development, strict=True):
            names = " > ".join(
                each.rpartition(":")[2] for each in chain[:-1]
            )  # Maven's groups are long, and add little.
            if said and (room := room - len(names)) < 0:
                break
            said.append((names or "the project") + " (development)" * (is_dev and not self.is_dev_only))
        unsaid = self.left_out + len(self.chains) - len(said)
        more = f"; and {unsaid} more" * bool(unsaid)
        return f"Required{', only for development,' * self.is_dev_only} by: {'; '.join(said)}{more}."


def chains_to(
    package: Package, installed: Sequence[Package], may_name: Callable[[Package], bool], root: Path
) -> Chains:
    """Find the shortest chain from each direct dependency, and through each package that requires this one."""
    packages = [each for each in installed if each.ecosystem == package.ecosystem]
    if package.ecosystem != node.ECOSYSTEM:
        packages = [each for each in packages if each.project == package.project]
    if package.ecosystem == python.ECOSYSTEM:
        from nearfar.places.packages.requirements import with_requirements

        packages = with_requirements(packages, package.project or root)
    packages = [each for each in packages if each.is_copy_of(package) or (not each.is_own and may_name(each))]
    needs, users = _edges(packages), defaultdict(list)
    for user, needed in needs.items():
        for each in needed:
            users[each].append(user)
    goals = [at for at, each in enumerate(packages) if each.is_copy_of(package)]
    direct = [at for at, each in enumerate(packages) if each.is_direct]
    upwards = _shortest_paths(goals, users)
    downwards = _shortest_paths(direct, needs) | _shortest_paths(
        [at for at in direct if not packages[at].is_dev], needs
    )
    paths = [upwards[at][::-1] for at in direct if at in upwards]
    paths += [[*downwards[at], goal] for goal in goals for at in users[goal] if goal not in downwards.get(at, [goal])]
    found = {
        tuple(f"{packages[at].name}@{packages[at].version}" for at in path): packages[path[0]].is_dev
        for path in sorted(paths, key=lambda path: not packages[path[0]].is_dev)
    }
    ordered = sorted(found, key=lambda chain: (found[chain], len(chain), chain))
    shortest = {chain[0]: chain for chain in reversed(ordered)}
    kept = sorted(ordered, key=lambda chain: (found[chain], chain is not shortest[chain[0]]))[:MAX_CHAINS]
    return Chains(list(map(list, kept)), [found[chain] for chain in kept], len(found) - len(kept))


def _edges(packages: Sequence[Package]) -> _Edges:
    """Map each package's position to those of the packages that it requires."""
    by_key: dict[object, list[int]] = defaultdict(list)
    for at, each in enumerate(packages):
        for key in (each.name, f"{each.name} {each.version}", each.folder):
            by_key[key] += [] if each.is_unsure and each.folder and key == each.name else [at]
    edges = {}
    for at, each in enumerate(packages):
        checkpoint()
        names = go.requirements_of(each) if each.ecosystem == go.ECOSYSTEM else each.requires
        keys = [node.resolved(each, name) for name in names] if each.ecosystem == node.ECOSYSTEM else names
        edges[at] = [needed for key in keys if key for needed in by_key.get(key, ())]
    return edges


def _shortest_paths(starts: Iterable[int], edges: _Edges) -> dict[int, list[int]]:
    paths = {start: [start] for start in starts}
    for at in (reached := list(paths)):  # It grows meanwhile.
        for following in edges.get(at, ()):
            if following not in paths:
                paths[following] = [*paths[at], following]
                reached.append(following)
    return paths
