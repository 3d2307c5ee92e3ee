"""What a look-up asks of its worker, and what comes back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from nearfar.files.stamps import Stamp
from nearfar.files.walking import is_inside


class Question(NamedTuple):
    root: str
    names: tuple[str, ...]
    """The symbol's parts, such as `Session` and `send`."""
    aliases: frozenset[str]
    """Further words to look for, which an earlier answer gave."""
    defined_at: tuple[str, int]
    """The file and line that the call gave for the definition. Empty and 0 where it gave none."""
    within: tuple[str, ...]
    """The files and folders whose uses are wanted."""
    mentioning: tuple[str, ...]
    """The files that hold the name or an alias, from the likeliest to define it."""
    paths: tuple[str, ...]
    """All the files that may be read."""
    seconds: float
    copies: tuple[str, ...] = ()
    """The folders that are further worktrees of the root's repository."""

    def covers(self, path: str) -> bool:
        return any(is_inside(path, each) for each in self.within)


class SourceLine(NamedTuple):
    path: str
    line: int
    text: bytes | None
    """The line's text, or None for a line too long to be shown whole."""
    is_certain: bool = False
    name: str = ""
    """The qualified name, if the line is a definition."""


@dataclass
class Occurrences:
    definitions: list[SourceLine] = field(default_factory=list)
    namesakes: list[SourceLine] = field(default_factory=list)
    """Definitions that the symbol could also mean, but less plausibly."""
    is_ambiguous: bool = False
    """Whether `definitions` are of several things, so no use is certain to be of the one that was meant."""
    is_root_wide: bool = False
    """Whether the call's path chose the definition, and so does not narrow the uses."""
    uses: list[SourceLine] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many occurrences are no uses, by the words that say why."""
    unparsed: list[str] = field(default_factory=list)
    past_limit: list[str] = field(default_factory=list)
    """The unparsed files for which time or memory ran out."""
    aliases: set[str] = field(default_factory=set)
    """Words by which further files may use the symbol: names that it is exported under, and names of modules."""
    stamps: dict[str, Stamp] = field(default_factory=dict)
    """The stamps of the files on which this answer depends."""
