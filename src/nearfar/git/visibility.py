"""Which paths of a repository's past a call may show. A denied file stays denied under the names that it once had."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from nearfar.git.commits import Change
from nearfar.git.repository import Repository


class FormerNames(NamedTuple):
    reused_in: Mapping[str, frozenset[str]]
    """The former names of denied files, each with the later commits in which it is another file's."""
    moved_on_disk: frozenset[str] = frozenset()
    """The names that denied files lost by a move which is not committed."""

    def hides(self, path: str, *commits: str) -> bool:
        return path in self.moved_on_disk or (path in self.reused_in and not self.reused_in[path].issuperset(commits))

    def hidden_in(self, commit: str) -> frozenset[str]:
        return self.moved_on_disk.union(path for path in self.reused_in if self.hides(path, commit))


class VisiblePaths(NamedTuple):
    repository: Repository
    permits: Callable[[str], bool]
    former: FormerNames

    def shows(self, path: str, *commits: str) -> bool:
        """Whether the path may be shown as each of these commits has and changed it. With none, as it is now."""
        inside = self.repository.path_in_root(path)
        return inside is not None and self.permits(inside) and not self.former.hides(path, *commits)

    def of(self, changes: Iterable[Change], *commits: str) -> Iterator[Change]:
        """Yield the changes that may be shown. A file that came from where the call may not look counts as added."""
        for change in changes:
            if self.shows(change.new, *commits):
                is_plain = change.old == change.new or self.shows(change.old, *commits)
                yield change if is_plain else change._replace(status="A", old=change.new)
