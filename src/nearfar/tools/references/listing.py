"""The reply of `references`, and its three forms: a list of lines, a tree of definitions, and a file's imports."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, takewhile
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from nearfar.code.search.excerpts import Match
from nearfar.languages.kinds import FileKind
from nearfar.replies import StyledText, with_notices
from nearfar.replies.hits import Within, show_grouped, unindented
from nearfar.replies.paging import Paging
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.only import kind_of_use

if TYPE_CHECKING:
    from nearfar.code.references.levels import LevelUse
    from nearfar.code.references.records import DefinitionSite, Use

MAX_DEFINITIONS_SHOWN = 20
MAX_INDENT_LEVELS = 12
MIN_TESTS_FOLDED = 4
MAX_POSSIBLE_QUOTED = 10

Form = Literal["lines", "callers", "subtypes", "callees", "imports"]


class Listed(NamedTuple):
    entry: "LevelUse"
    match: Match
    within: str

    def data(self) -> dict[str, Any]:
        use, prefix = self.entry.use, self.match.hit.place.prefix
        data = {
            "path": self.match.path,
            "line": use.line,
            "text": self.match.text,
            "within": self.within or None,
            "certain": self.entry.is_certain,
            "kind": "other" if use.kind == "override" else use.kind,
            "level": self.entry.level,
        }
        if use.name:
            data["name"] = use.name
        if use.name and use.kind == "call" and use.leads_to:
            data["definition"] = {"path": prefix + use.leads_to.defined_at[0], "line": use.leads_to.defined_at[1]}
        return data | ({"timing": use.timing} if use.timing else {})


class References(NamedTuple):
    form: Form
    definitions: Sequence["DefinitionSite"]
    listed: Sequence[Listed]
    certain_total: int
    """The number of certain uses, which come first."""
    paging: Paging
    notices: list[str]
    noticed: Sequence[str]
    """The paths in the notices."""
    anonymous_total: int
    imports: Sequence["Use"] = ()
    """For a file, its own imports of the project's files."""
    folds_tests: bool = False
    """Whether a tree gives the callers in one test file as one line."""
    folds_possible: bool = False
    """Whether many possible uses, after certain ones, come as line numbers alone."""

    @property
    def sources(self) -> list[str]:
        shown = [*(each.path for each in self.definitions), *(each.match.path for each in self.listed)]
        return [*shown, *self.noticed]

    @property
    def found(self) -> bool:
        return bool(self.listed or self.imports)

    def data(self) -> dict[str, Any]:
        imports = [{"path": each.name, "line": each.line, "timing": each.timing} for each in self.imports]
        return {
            "definitions": [each._asdict() for each in self.definitions],
            "references": [each.data() for each in self.listed],
            **({"imports": imports} if self.form == "imports" else {}),
            "total": self.paging.total,
            "next_offset": self.paging.next_offset,
        }

    def render(self) -> StyledText:
        if self.form == "imports":
            entries = [*self._importers(), *self._imported()]
        else:
            entries = [*self._heading(), *(self._lines() if self.form == "lines" else self._tree())]
        narrow_with = "path or only" if self.form in ("lines", "imports") else "path, only or depth"
        return with_notices(entries, self.paging.notice("uses", narrow_with), *self.notices)

    def sizes(self) -> Iterator[StyledText]:
        """Yield for each use as much text as it can add to the reply."""
        if self.form == "lines":
            return self._lines()
        return (_branch(each.entry, each.match.hit.place.prefix, [each.entry.use.line], "") for each in self.listed)

    def _heading(self) -> Iterator[StyledText]:
        lines: dict[tuple[str, str], list[str]] = {}
        for each in self.definitions[:MAX_DEFINITIONS_SHOWN]:
            lines.setdefault((each.name, each.path), []).append(str(each.line))
        last_name = ""
        for (name, path), numbers in lines.items():
            start = "and at " if name == last_name else f"{one_line(name)} is defined at "
            yield [(start, ""), (one_line(path), "path"), (f":{', '.join(numbers)}", "")]
            last_name = name
        if (more := len(self.definitions) - MAX_DEFINITIONS_SHOWN) > 0:
            yield [(f"and in {plural(more, 'more place')}", "")]
        if not self.definitions and self.form != "callees":
            yield [("No definition was found, so this goes by the name alone.", "notice")]

    def _lines(self) -> Iterator[StyledText]:
        """Yield an entry for each use. The first certain one and the first possible one have a title."""
        within = {(each.match.path, each.match.line): each.within for each in self.listed}
        for is_certain, word in ((True, "certain"), (False, "possible")):
            total = self.certain_total if is_certain else self.paging.total - self.certain_total
            own = [each.match for each in self.listed if each.entry.is_certain is is_certain]
            if self.folds_possible and not is_certain and self.certain_total and len(own) > MAX_POSSIBLE_QUOTED:
                yield from self._possible_in_brief(total, within)
                return
            for position, entry in enumerate(show_grouped(unindented(own), within, " ")):
                yield entry if position else [(f"\n{plural(total, f'{word} use')}:\n", "notice"), *entry]

    def _possible_in_brief(self, total: int, within: Within) -> Iterator[StyledText]:
        """Yield the possible uses with the overrides apart. Only a few others are quoted."""
        possible = [each for each in self.listed if not each.entry.is_certain]
        overrides = [each.match for each in possible if each.entry.use.kind == "override"]
        others = [each.match for each in possible if each.entry.use.kind != "override"]
        yield [(f"\n{plural(total, 'possible use')}; for all their text, use offset={self.certain_total}:", "notice")]
        yield from (
            _by_file(others) if len(others) > MAX_POSSIBLE_QUOTED else show_grouped(unindented(others), within, " ")
        )
        if overrides:
            yield [(f"\nOf them, {len(overrides)} define it in a related type, as overrides do:", "notice")]
            yield from _by_file(overrides)

    def _tree(self) -> Iterator[StyledText]:
        """Yield a line for each caller, subtype or callee, indented under the one that it was reached by."""
        if not self.listed:
            return
        noun = {"callers": "use", "subtypes": "subtype", "callees": "call"}[self.form]
        doubtful = self.paging.total - self.certain_total
        details = [f"{self.anonymous_total} anonymous"] * bool(self.anonymous_total)
        is_on_jvm = any(each.path.endswith((".java", ".kt")) for each in self.definitions)
        details = details or ["none of them anonymous"] * (self.form == "subtypes" and is_on_jvm)
        details += [f"{doubtful} only possible (?)"] * bool(doubtful)
        yield [(f"\n{', '.join([plural(self.paging.total, noun), *details])}:", "notice")]
        nodes: dict[_Key, _Node] = {}
        roots: list[_Node] = []
        for each in self.listed:
            node, children = None, roots
            for entry in _path_to(each.entry):
                key = (id(node), each.match.hit.place.prefix, *_identity(entry))
                if key not in nodes:
                    nodes[key] = _Node(entry, each.match.hit.place.prefix, [], [])
                    children.append(nodes[key])
                node, children = nodes[key], nodes[key].children
            if node and each.entry.use.line not in node.lines:
                node.lines.append(each.entry.use.line)
        pending, last_path = list(reversed(roots)), ""
        while pending:
            node = pending.pop()
            if len(tests := self._tests_beside(node, pending)) >= MIN_TESTS_FOLDED:
                del pending[len(pending) + 1 - len(tests) :]
                node = _folded(tests)
            yield _branch(node.entry, node.prefix, node.lines, last_path)
            last_path = node.prefix + _place(node.entry.use)[0]
            pending += reversed(node.children)

    def _tests_beside(self, node: "_Node", pending: list["_Node"]) -> list["_Node"]:
        """Return the run of callers in one test file that starts with `node`, unless tests were asked for."""

        def is_like(other: _Node) -> bool:
            own = other.prefix, other.entry.use.path, other.entry.level, other.entry.is_certain
            is_test = kind_of_use(other.entry.use.path, other.entry.use.is_in_test) is FileKind.TEST
            return is_test and not other.children and own == (node.prefix, use.path, level, is_certain)

        use, level, is_certain, _ = node.entry
        return list(takewhile(is_like, chain([node], reversed(pending)))) if self.folds_tests else []

    def _importers(self) -> Iterator[StyledText]:
        files = len({each.match.path for each in self.listed})
        count = plural(files, "file") if self.paging.shown == self.paging.total else plural(self.paging.total, "line")
        yield [(one_line(self.definitions[0].path), "path"), (f" is imported by {count}{':' * bool(files)}", "")]
        groups: dict[str, dict[str, list[int]]] = {}
        for each in self.listed:
            title = f"{each.entry.use.timing}{'' if each.entry.is_certain else ', possibly, with all of its namespace'}"
            groups.setdefault(title, {}).setdefault(each.match.path, []).append(each.match.line)
        yield from _by_timing(groups, ":{}")

    def _imported(self) -> Iterator[StyledText]:
        groups: dict[str, dict[str, list[int]]] = {}
        for each in self.imports:
            groups.setdefault(str(each.timing), {}).setdefault(each.name, []).append(each.line)
        if groups:
            yield [(f"\nIt imports {len({each.name for each in self.imports})} of the project's files:", "")]
        yield from _by_timing(groups, " (line {})")


_Key = tuple[object, ...]


class _Node(NamedTuple):
    entry: "LevelUse"
    prefix: str
    lines: list[int]
    """The lines of its uses. Empty for one that is shown only as the way to others."""
    children: list["_Node"]


def _folded(tests: Sequence[_Node]) -> _Node:
    entry, prefix, *_ = tests[0]
    use = entry.use._replace(name="", within=f"({len(tests)} tests)", overload="")
    return _Node(entry._replace(use=use), prefix, [line for each in tests for line in each.lines], [])


def _by_file(matches: Sequence[Match]) -> Iterator[StyledText]:
    for path, own in groupby(matches, lambda match: match.path):
        yield [(one_line(path), "path"), (f":{','.join(str(each.line) for each in own)}", "number")]


def _runs(lines: Iterable[int]) -> str:
    """Write line numbers, with three or more in a row as `4-7`."""
    runs = (
        [line for _, line in run] for _, run in groupby(enumerate(dict.fromkeys(lines)), lambda each: each[1] - each[0])
    )
    return ",".join(f"{run[0]}-{run[-1]}" if run[2:] else ",".join(map(str, run)) for run in runs)


def _by_timing(groups: dict[str, dict[str, list[int]]], form: str) -> Iterator[StyledText]:
    for title in sorted(groups, key=lambda each: (each != "top-level", each)):
        yield [(f"-- {title}", "context")]
        for path, lines in groups[title].items():
            yield [(one_line(path), "path"), (form.format(_runs(lines)), "number")]


def _path_to(entry: "LevelUse") -> list["LevelUse"]:
    entries = [entry]
    while parent := entries[-1].parent:
        entries.append(parent)
    return entries[::-1]


def _identity(entry: "LevelUse") -> _Key:
    """Return what the uses that share a line of the tree have in common."""
    use = entry.use
    return use.path, use.name, use.within, use.leads_to, entry.is_certain


def _place(use: "Use") -> tuple[str, int]:
    return use.leads_to.defined_at if use.name and use.kind == "call" and use.leads_to else (use.path, use.line)


def _branch(entry: "LevelUse", prefix: str, lines: Sequence[int], last_path: str) -> StyledText:
    """Write `path:line name`. The path is left out where it is that of the line above."""
    use, (path, line) = entry.use, _place(entry.use)
    numbers, name = ",".join(map(str, lines or [line])), (use.name or use.within or "") + use.overload
    if use.name and use.kind == "call":
        numbers, name = str(line), f"{name}, called at {numbers}" if lines else name
    elif use.name.startswith("(") and use.within:
        name = f"{name} in {use.within}"
    return [
        ("  " * min(entry.level - 1, MAX_INDENT_LEVELS), ""),
        (one_line(prefix + path) if prefix + path != last_path else "", "path"),
        (f":{numbers}", "number"),
        (f" {one_line(name)}{'' if entry.is_certain else ' ?'}{'' if lines else ' (only on the way)'}".rstrip(), ""),
    ]
