"""The two ways to write search hits: a path on every line as grep does, or grouped by file and definition."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import dedent
from typing import TYPE_CHECKING

from nearfar.code.search.excerpts import Match
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.permissions.redaction import Redactor
from nearfar.replies import StyledText, join_lines, plain
from nearfar.text.printable import one_line

if TYPE_CHECKING:
    from nearfar.code.outlines import Outliner

MAX_NAMES_SHARE = 0.1
"""The share that names of definitions may add to grouped output before they are shortened."""
_NAME_LENGTHS = (40, 30, 24, 18, 12)

Within = Mapping[tuple[str, int], str]
"""The name of the definition that encloses each hit, by path and line."""


async def enclosing_definitions(
    outliner: "Outliner", matches: Sequence[Match], redact: Redactor
) -> dict[tuple[str, int], Definition | None]:
    """Find the definition around each match, by path and line. A match in a file that was not parsed has no entry."""
    found: dict[tuple[str, int], Definition | None] = {}
    for place in dict.fromkeys(match.hit.place for match in matches):
        own = [match for match in matches if match.hit.place is place and not match.part]
        outlines = await outliner.of_files(place.root, [match.hit.path for match in own], redact)
        found |= {
            (each.path, each.line): outlines[each.hit.path].enclosing(each.line)
            for each in own
            if each.hit.path in outlines
        }
    return found


async def enclosing_names(outliner: "Outliner", matches: Sequence[Match], redact: Redactor) -> Within:
    return names_of(matches, await enclosing_definitions(outliner, matches, redact))


def names_of(
    matches: Sequence[Match], definitions: Mapping[tuple[str, int], Definition | None], *, of_owners: bool = False
) -> Within:
    """Name what each match is in. With `of_owners`, a match that itself names a test or a value gives its owner."""
    names = {(match.path, match.line): match.part for match in matches if match.part}
    for where, each in definitions.items():
        is_self_named = (
            of_owners
            and each
            and each.name_line == where[1]
            and (each.kind is DefinitionKind.TEST or (each.kind is DefinitionKind.VALUE and each.end_line == where[1]))
        )
        names[where] = "" if not each else ".".join(each.names[:-1]) if is_self_named else each.name
    return names


def show_lines(matches: Sequence[Match]) -> Iterator[StyledText]:
    """Yield the lines that each match adds to the reply. As in grep, context has `-` for `:`, and `--` marks a gap."""
    has_context = any(match.before or match.after for match in matches)
    for position, (match, adjoins, lines) in enumerate(_new_lines(matches)):
        shown: list[StyledText] = [[("--", "")]] if has_context and position and not adjoins else []
        for number, mark, text in lines:
            shown.append([(one_line(match.path), "path"), (mark, ""), *_line(number, mark, text, " ")])
            if match.part and number == match.line:
                shown[-1].append((f"  ({one_line(match.part)})", "context"))
        yield join_lines(shown)


def show_grouped(matches: Sequence[Match], within: Within, gap: str = "") -> Iterator[StyledText]:
    """Yield each file's path once, then its hits. A line such as `-- Session.send` names the definition around them."""
    has_context = any(match.before or match.after for match in matches)
    last_path, last_name = "", ""
    for match, adjoins, lines in _new_lines(matches):
        heading: list[StyledText] = []
        name, is_new_file = within.get((match.path, match.line), ""), match.path != last_path
        if is_new_file:
            heading.append([("\n" if last_path else "", ""), (one_line(match.path), "path")])
            last_name = ""
        if name != last_name and lines:
            heading.append([(f"-- {one_line(name or '(top level)')}", "context")])
            last_name = name
        elif has_context and not adjoins and not is_new_file:
            heading.append([("--", "")])
        last_path = match.path
        yield join_lines([*heading, *(_line(*line, gap) for line in lines)])


def show_by_text(matches: Sequence[Match]) -> Iterator[StyledText]:
    """Yield each file's path once, then each different line once, after all of its numbers: `4,9:pass`."""
    for position, (path, own) in enumerate(groupby(matches, lambda match: match.path)):
        yield [("\n" * bool(position), ""), (one_line(path), "path")]
        numbers: dict[str, list[str]] = {}
        for match in own:
            numbers.setdefault(match.text, []).append(str(match.line))
        for text, lines in numbers.items():
            yield [(",".join(lines), "number"), (":", ""), (text, "hit")]


def unindented(matches: Iterable[Match]) -> list[Match]:
    """Drop the indentation that the lines of each hit share, as it tells nothing without context."""
    return [each if each.before or each.after else each._replace(text=dedent(each.text)) for each in matches]


def shortened(matches: Sequence[Match], within: Within, *, may_cut: bool) -> Within:
    """Shorten the names if they take too much room: by owners that the file is named for, and then by cutting."""

    def size(names: Within) -> int:
        return sum(len(plain(entry)) for entry in show_grouped(matches, names))

    most = size({}) + max(MAX_NAMES_SHARE * size({}), 100)
    if size(within) <= most:
        return within
    within = {where: _without_file_name(where[0], name) for where, name in within.items()}
    if not may_cut or size(within) <= most:
        return within
    within = cut = {where: name.rpartition(".")[2] for where, name in within.items()}
    for length in _NAME_LENGTHS:
        if size(cut) > most:
            cut = {where: name if len(name) <= length else f"{name[: length - 1]}…" for where, name in within.items()}
    return cut


def _without_file_name(path: str, name: str) -> str:
    stem, parts = _folded(path.rpartition("/")[2].partition(".")[0]), name.split(".")
    named = [position for position, each in enumerate(parts[:-1]) if _folded(each) == stem]
    return ".".join(parts[named[0] + 1 :]) if named else name


def _folded(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def by_file(matches: Sequence[Match]) -> list[Match]:
    """Group the matches by file, with files in the order of their best hits and each file's hits in line order."""
    ranks = {path: rank for rank, path in enumerate(dict.fromkeys(match.path for match in matches))}
    return sorted(matches, key=lambda match: (ranks[match.path], match.line))


def _new_lines(matches: Sequence[Match]) -> Iterator[tuple[Match, bool, list[tuple[int, str, str]]]]:
    """Yield each match, whether it adjoins the one before, and the number, mark and text of each line not yet shown."""
    matching = {(match.path, number) for match in matches for number, _ in match.numbered()}
    last_path, first_line, last_line = "", 0, 0
    for match in matches:
        first = match.line - len(match.before)
        adjoins = match.path == last_path and first_line <= first <= last_line + 1
        if not adjoins:
            last_path, first_line, last_line = match.path, first, 0
        numbered = [*enumerate(match.before, first), *match.numbered(), *enumerate(match.after, match.end_line + 1)]
        lines = [(n, ":" if (match.path, n) in matching else "-", text) for n, text in numbered if n > last_line]
        last_line = max(last_line, numbered[-1][0])
        yield match, adjoins, lines


def _line(number: int, mark: str, text: str, gap: str) -> StyledText:
    return [(str(number), "number"), (mark + gap, ""), (text, "hit" if mark == ":" else "context")]
