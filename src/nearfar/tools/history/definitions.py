"""The lines that tell what a revision did to the definitions of one file."""

import ast
import warnings
from collections.abc import Callable, Container, Iterator, Sequence

from nearfar.code.changes import Outcome
from nearfar.git.commits import Change
from nearfar.languages.changes import DefinitionSide, FileChanges
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.languages.registry import language_of
from nearfar.languages.signatures import MAX_PARAMETER_CHARS, parameter_list
from nearfar.replies import StyledText
from nearfar.text.printable import one_line
from nearfar.text.wording import shared_length, some_of
from nearfar.tools.history.affected import Concern

OUTSIDE = "lines outside any definition"
_WITH_HINTS = ", with other type hints"
MAX_NAMES_A_LINE = 30
MAX_MEMBERS_NAMED = 10
MAX_PARAMETERS_SHOWN = 3
MAX_RESTYLED_SHOWN = 8
MAX_VALUE_CHARS = 50
MAX_SIGNATURES_CHARS = 300
"""The most room for an old and a new signature. Past it, only the parameters that differ are named."""
MAX_REPEATED_CHARS = 100
"""The most that two signatures repeat of each other's start or end."""


def definition_lines(
    change: Change, outcomes: Sequence[Outcome], file: FileChanges, name: Callable[[str], str], followed: Container[str]
) -> Iterator[tuple[StyledText, Concern | None]]:
    """Yield a line for each removal, addition and new signature. Other changes and moves share lines.

    A function gets a line with its uses if what befell it, `changed` or `added`, is among the `followed`.
    """
    # The members of a type that came, went or moved are counted with it, and have no lines.
    wholes = {(each.kind, each.target, each.change.latest.names) for each in outcomes if each.kind != "changed"}
    owners = {id(each): [owner for owner in _owners(each) if owner in wholes] for each in outcomes}
    members: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    for each in outcomes:
        for owner in owners[id(each)]:
            members.setdefault(owner, []).append(each.change.latest.names[-1])
    is_code = file_kind(change.new) is not FileKind.TEST and language_of(change.new).is_parsed
    shared: dict[str, list[str]] = {}
    for outcome in outcomes:
        (old, new, detail), latest = outcome.change, outcome.change.latest
        has_users = is_code and latest.kind <= DefinitionKind.VALUE
        is_followed = outcome.kind in followed and has_users and latest.kind is DefinitionKind.FUNCTION
        if old and new and file.has_keys:
            yield [(f"  ~ {one_line(f'{latest.name}: {detail}')} :{latest.name_line}", "")], None
        elif (
            old and new and outcome.change.is_resigned and "changed" not in followed and _differ_only_in_hints(outcome)
        ):
            title = "changed" if outcome.kind == "changed" else f"moved {_route(outcome, change, name)}"
            shared.setdefault(title + _WITH_HINTS, []).append(f"{old.definition.name} :{latest.name_line}")
        elif old and new and outcome.change.is_resigned:
            moved = f" in {one_line(name(outcome.target))}" if outcome.target != change.new else ""
            now = _without_repeats(latest.signature, old.definition.signature)
            was = old.definition._replace(signature=_without_repeats(old.definition.signature, latest.signature))
            text = f"  ~ {_titled(was, file)}\n    now {one_line(now)}{moved} :{latest.name_line}"
            if len(now) + len(was.signature) > MAX_SIGNATURES_CHARS and (
                said := _parameter_changes(old.definition, latest)
            ):
                text = f"  ~ {one_line(old.definition.name)}{moved} :{latest.name_line}, {one_line(said)}"
            yield [(text, "")], Concern(outcome.target, latest, is_gone=False) if has_users else None
        elif owners[id(outcome)]:
            continue
        elif old and new:
            label = old.definition.name + (f" [{detail}]" if detail else "")
            if is_followed:
                text = f"  changed: {one_line(label)} :{latest.name_line}"
                yield [(text, "")], Concern(outcome.target, latest, is_gone=False, names_callers=True)
            elif outcome.kind == "changed":
                shared.setdefault("changed", []).append(f"{label} :{latest.name_line}")
            else:
                shared.setdefault(f"moved {_route(outcome, change, name)}", []).append(label)
        else:
            own = (
                members.get((outcome.kind, outcome.target, latest.names), [])
                if latest.kind is DefinitionKind.TYPE
                else []
            )
            inside = f", with {len(own)} inside" if own else ""
            inside += f": {some_of(own, MAX_MEMBERS_NAMED)}" if own and not new else ""
            if new:
                added = Concern(outcome.target, latest, is_gone=False, names_callers=True, is_new=True)
                yield (
                    [(f"  + {_titled(latest, file)} :{latest.name_line}{inside}", "hit")],
                    added if is_followed else None,
                )
            else:
                concern = Concern(change.old, latest, is_gone=True) if has_users else None
                yield [(f"  - {_titled(latest, file)}{inside}", "notice")], concern
    for title, names in shared.items():
        if title == f"changed{_WITH_HINTS}" and len(names) > MAX_NAMES_A_LINE:
            names = [each.rpartition(" :")[0] for each in names]  # So many are a sweep, whose lines nobody looks up.
        for start in range(0, len(names), MAX_NAMES_A_LINE):
            yield [(f"  {title}: {one_line(_joined(names[start : start + MAX_NAMES_A_LINE]))}", "")], None
    if file.restyled:
        yield [(f"  only comments or layout: {some_of(file.restyled, MAX_RESTYLED_SHOWN)}", "context")], None
    has_said = outcomes or file.restyled or file.has_changed_secret
    if file.has_changed_secret:
        yield [("  a secret, which is not shown, changed", "context")], None
    if file.has_other_changes:
        yield [(f"  {'and' if has_said else 'only'} {OUTSIDE}", "context")], None
    elif not has_said and change.status == "M" and change.old_mode == change.new_mode:
        alike = "the line ends or the encoding" if file.is_same_text else "comments or layout"
        yield [(f"  only {'what moved here from another file' if file.changes else alike}", "context")], None


def _differ_only_in_hints(outcome: Outcome) -> bool:
    """Whether two signatures of a Python function take the same calls, which its type hints do not bear on."""
    sides = [each.definition.signature for each in outcome.change[:2] if isinstance(each, DefinitionSide)]
    if language_of(outcome.target).name != "Python" or max(map(len, sides)) > MAX_PARAMETER_CHARS:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            functions = [ast.parse(f"{each}: pass").body[0] for each in sides]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    for node in (node for each in functions for node in ast.walk(each)):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    return len(set(map(ast.dump, functions))) == 1


def _parameter_changes(old: Definition, new: Definition) -> str:
    """Say which parameters went, came or changed. Empty unless both lists are whole and all else is the same."""
    sides = [parameter_list(each.names[-1], each.signature) for each in (old, new)]
    if not (sides[0] and sides[1]) or sides[0].around != sides[1].around:
        return ""
    was, now = sides[0].by_name, sides[1].by_name
    parts = {
        "removed": [name for name in was if name not in now],
        "added": [text for name, text in now.items() if name not in was],
        "now": [text for name, text in now.items() if was.get(name, text) != text],
    }
    is_reordered = [name for name in was if name in now] != [name for name in now if name in was]
    if len(parts["now"]) > MAX_PARAMETERS_SHOWN:
        parts["changed"], parts["now"] = [name for name, text in now.items() if was.get(name, text) != text], []
    said = [f"{title} {', '.join(texts)}" for title, texts in parts.items() if texts] + ["reordered"] * is_reordered
    return f"parameters: {'; '.join(said)}" if said else ""


def _joined(labels: Sequence[str]) -> str:
    """Join names, of which one with the same owner as the one before starts at its dot: `Cart.add, .total`."""
    names = list(dict.fromkeys(labels))
    owners = [each.partition(" ")[0].rpartition(".")[0] for each in names]
    return ", ".join(
        each.removeprefix(owner) if owner == before else each
        for each, owner, before in zip(names, owners, ["", *owners], strict=False)
    )


def _owners(outcome: Outcome) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    names = outcome.change.latest.names
    return ((outcome.kind, outcome.target, names[:count]) for count in range(1, len(names)))


def _titled(definition: Definition, file: FileChanges) -> str:
    """Return a signature, after the name of what it is in."""
    owner, signature = ".".join(definition.names[:-1]) if definition.depth else "", definition.signature
    if file.has_keys:
        rest = signature.partition(definition.names[-1] if definition.names[-1] in signature else "]")[2]
        return one_line(definition.name + rest)
    declared, _, value = signature.partition(" = ")
    if (
        definition.kind is DefinitionKind.VALUE
        and len(value) > MAX_VALUE_CHARS
        and declared.count("(") == declared.count(")")
    ):
        signature = f"{declared} = …"
    return one_line(f"{owner}: {signature}" if owner else signature)


def _without_repeats(own: str, other: str) -> str:
    """Leave out the long runs of parameters that a signature shares with its other form."""
    start, end = shared_length(own, other), shared_length(own[::-1], other[::-1])
    if end > MAX_REPEATED_CHARS and (comma := own.find(", ", max(start, len(own) - end))) > 0:
        own = f"{own[:comma]}, …"
    if start > MAX_REPEATED_CHARS and (comma := own.rfind(", ", 0, start)) > own.find("(") > 0:
        own = f"{own[: own.find('(')]}(…{own[comma:]}"
    return own


def _route(outcome: Outcome, change: Change, name: Callable[[str], str]) -> str:
    """Say where a definition went or came from, as in `to b.py, into Cart`."""
    assert outcome.change.old
    steps, names = [], outcome.change.latest.names
    if outcome.target != change.new:
        steps.append(f"to {name(outcome.target)}")
    elif outcome.source != change.old:
        steps.append(f"from {name(outcome.source)}")
    if outcome.change.old.definition.names != names:
        steps.append(f"into {'.'.join(names[:-1]) or 'the top level'}")
    return one_line(", ".join(steps))
