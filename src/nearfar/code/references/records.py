"""What a look-up asks of its worker, and what comes back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nearfar.code.search.hits import MAX_WHOLE_LINE_BYTES
from nearfar.files.walking import is_inside

ANONYMOUS = "(anonymous)"
"""The name of a subtype that has none."""

UseKind = Literal["call", "import", "subtype", "override", "other"]
Timing = Literal["top-level", "lazy", "types only"]


class Symbol(NamedTuple):
    """A definition, as a call or an earlier level of its answer names it."""

    names: tuple[str, ...]
    """Its parts, such as `Session` and `send`."""
    defined_at: tuple[str, int] = ("", 0)
    """The file and line of the definition. Empty and 0 where they are not given."""
    overload: str = ""
    """What tells one overload, as in `(String, int)` or `/2`."""
    is_type: bool = False
    """Whether it was written as in `struct stat`."""
    is_followed: bool = False
    """Whether an earlier level led to it, so that nothing but the definition at that line can be meant."""
    kinds: tuple[UseKind, ...] = ()
    """The kinds of use that are wanted. Empty for all."""
    is_gone: bool = False
    """Whether its definition has been removed, so that its uses are the names that lead to no other."""
    written: str = ""
    """The name as the call gave it."""


class Question(NamedTuple):
    symbol: Symbol
    aliases: tuple[str, ...]
    """Further words to look for, which an earlier answer gave."""
    mentioning: tuple[str, ...]
    """The files that hold the name or an alias, from the likeliest to define it."""


class Setting(NamedTuple):
    """What all the questions of one look-up share."""

    root: str
    paths: tuple[str, ...]
    """All the files that may be read."""
    within: tuple[str, ...]
    """The files and folders whose definitions come first."""
    copies: tuple[str, ...]
    """The folders that are further worktrees of the root's repository."""
    is_narrow: bool
    """Whether uses outside `within` are of no interest, as nothing is followed from them."""
    seconds: float = 0

    def covers(self, path: str) -> bool:
        return any(is_inside(path, each) for each in self.within)


class DefinitionSite(NamedTuple):
    path: str
    line: int
    name: str


class Use(NamedTuple):
    path: str
    line: int
    text: bytes | None
    """The line's text, or None for a line too long to be shown whole."""
    is_certain: bool = False
    kind: UseKind = "other"
    within: str | None = None
    """The name of the definition around it. None if the file was not parsed."""
    name: str = ""
    """The name of the subtype that is declared here, or of the function that is called."""
    leads_to: Symbol | None = None
    """The caller, the subtype or the callee, from which the next level is found."""
    is_in_test: bool = False
    """Whether it is in a test inside a source file."""
    timing: Timing | None = None
    overload: str = ""
    """What tells the caller or the callee from its other overloads, as in `(String, int)`."""


def whole_line(line: bytes) -> bytes | None:
    """Return a line as the text of a use."""
    return line.removesuffix(b"\r") if len(line) <= MAX_WHOLE_LINE_BYTES else None


@dataclass
class Occurrences:
    definitions: list[DefinitionSite] = field(default_factory=list)
    namesakes: list[DefinitionSite] = field(default_factory=list)
    """Definitions that the symbol could also mean, but less plausibly."""
    is_ambiguous: bool = False
    """Whether `definitions` are of several things, so no use is certain to be of the one that was meant."""
    is_root_wide: bool = False
    """Whether the call's path chose the definition, and so does not narrow the uses."""
    overloads: list[str] = field(default_factory=list)
    """The ways to name each overload, if there are several and none was chosen."""
    has_choice: bool = False
    """Whether the uses were narrowed to some overloads."""
    uses: list[Use] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many occurrences are no uses, by the words that say why."""
    unparsed: list[str] = field(default_factory=list)
    past_limit: list[str] = field(default_factory=list)
    """The unparsed files for which time or memory ran out."""
    aliases: set[str] = field(default_factory=set)
    """Words by which further files may use the symbol: names that it is exported under, and names of modules."""
    outside: list[str] = field(default_factory=list)
    """The names that a function calls, or the modules that a file imports, which are not the project's."""
    unresolved: list[str] = field(default_factory=list)
    """The names that a function calls, of which the code does not show the definition."""
    is_common: bool = False
    """Whether the name is so common that it was sought only near its class or module."""
    is_seen_nearby: bool = False
    """Whether a file's names can be used without importing it."""
    imports: list[Use] = field(default_factory=list)
    """A file's imports of the project's other files, each with that file as its `name`."""
