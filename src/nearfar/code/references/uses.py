"""Finding a symbol's definitions, and the verdicts on its name in each file. This runs in a worker process."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from nearfar.code.references.judge import LEFT_OUT, Judge, Verdict, defining
from nearfar.code.references.project import Binding, LimitReached, Project, SourceFile
from nearfar.code.references.records import Occurrences, Question, SourceLine
from nearfar.code.references.resolver import Identity, NameResolver, word_of
from nearfar.code.search.hits import MAX_WHOLE_LINE_BYTES
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.languages.definition import name_parts
from nearfar.languages.kinds import FileKind, file_kind, is_stub
from nearfar.languages.syntax import ALIASES, VARIABLES, BindingKind, ScopeKind, text_of
from nearfar.permissions.redaction import Redactor

MAX_PARSED_BYTES = 20_000_000
"""The most source that one look-up parses. A syntax tree takes about twenty times the room of its text."""
DEFINITIONS_SHARE = 0.5
"""The part of the time and of those bytes that may go into finding the definitions."""


def find_uses(question: Question, redact: Redactor) -> Occurrences:
    project = Project(question.root, question.paths, question.mentioning, redact)
    project.allow(question.seconds * DEFINITIONS_SHARE, MAX_PARSED_BYTES * DEFINITIONS_SHARE)
    resolver, word = NameResolver(project), question.names[-1]
    chosen, others = _definitions(question, project, resolver)
    project.allow(question.seconds * (1 - DEFINITIONS_SHARE), MAX_PARSED_BYTES * (1 - DEFINITIONS_SHARE))
    judge = Judge(resolver, chosen, word)
    is_root_wide = any(each.file.path == question.defined_at[0] for group in chosen for each in group)
    question = question._replace(within=("",)) if is_root_wide else question
    occurrences = Occurrences(
        [_line_of(each) for group in chosen for each in defining(group)],
        [_line_of(group[0]) for group in others],
        len(chosen) > 1,
        is_root_wide,
    )
    # The other files matter only if they export the symbol under another name.
    for path in sorted(question.mentioning, key=lambda path: not question.covers(path)):
        try:
            with project.one_file():
                if file := project.file(path):
                    _add_file(occurrences, file, judge, question)
                    continue
        except LimitReached:
            occurrences.past_limit.extend([path] if question.covers(path) else [])
        occurrences.unparsed.append(path)
    occurrences.stamps.update(project.stamps)
    return occurrences


def _add_file(occurrences: Occurrences, file: SourceFile, judge: Judge, question: Question) -> None:
    verdicts = list(judge.verdicts(file, question.aliases))
    occurrences.aliases.update(judge.passed_on)
    if not question.covers(file.path):
        return
    occurrences.left_out.update(LEFT_OUT[verdict] for _, verdict in verdicts if verdict in LEFT_OUT)
    lines = {row: True for row, verdict in verdicts if verdict is Verdict.CERTAIN and not occurrences.is_ambiguous}
    for row, verdict in verdicts:
        if verdict in (Verdict.CERTAIN, Verdict.POSSIBLE):
            lines.setdefault(row, False)
    texts = file.source.split(b"\n") if lines else []
    occurrences.uses.extend(SourceLine(file.path, row + 1, _whole(texts[row]), lines[row]) for row in sorted(lines))


def _whole(line: bytes) -> bytes | None:
    return line.removesuffix(b"\r") if len(line) <= MAX_WHOLE_LINE_BYTES else None


def _line_of(binding: Binding) -> SourceLine:
    file, (row, column) = binding.file, binding.name.start_point
    start = binding.name.start_byte - column
    text = file.source[start : start + MAX_WHOLE_LINE_BYTES + 1].partition(b"\n")[0]
    return SourceLine(file.path, row + 1, _whole(text), name=".".join(_qualified(binding)))


def _qualified(binding: Binding) -> tuple[str, ...]:
    """Return the binding's name within its file, as a reader would write it."""
    file, syntax = binding.file, binding.file.syntax
    scopes = reversed((binding.scope, *file.scopes(binding.scope)) if binding.scope != file.root else ())
    names = [*(syntax.receiver(each) or syntax.scope_name(each) for each in scopes), binding.declaration.owner]
    return (*(part for each in names if each for part in name_parts(text_of(each))), word_of(binding.name))


def _definitions(
    question: Question, project: Project, resolver: NameResolver
) -> tuple[list[list[Binding]], list[list[Binding]]]:
    """Return the symbol's best matches, and the others that it could mean. Each is a list of declarations."""
    groups: dict[Identity, list[Binding]] = {}
    unfit: dict[Identity, list[Binding]] = {}
    for path in question.mentioning:
        with suppress(LimitReached, RecursionError), project.one_file():
            bindings = file.bindings(question.names[-1]).values() if (file := project.file(path)) else ()
            for each in filter(_is_definition, bindings):
                (groups if _fits(each, question.names) else unfit).setdefault(resolver.identity(each), []).append(each)
    if unfit and not groups:
        project.allow(1, MAX_FILE_BYTES)
        with suppress(LimitReached, RecursionError):
            groups = {each: unfit[each] for each in _inherited(question.names, project, resolver) if each in unfit}
        if not groups:
            return [], list(unfit.values())

    def rank(group: list[Binding]) -> tuple[int, ...]:
        first, lines = group[0], [(each.file.path, each.name.start_point[0] + 1) for each in group]
        scopes = [first.file.scope_kind(each) for each in (first.scope, *first.file.scopes(first.scope))]
        is_member, kind = bool(resolver.owners(first)), min(file_kind(path) for path, _ in lines)
        return (
            question.defined_at not in lines,
            not any(path == question.defined_at[0] for path, _ in lines),
            not any(question.covers(path) for path, _ in lines),
            all(path.startswith(question.copies) for path, _ in lines),
            _qualified(first)[-len(question.names) :] != question.names,
            ScopeKind.FUNCTION in scopes,
            kind is FileKind.GENERATED or all(is_stub(path) for path, _ in lines),
            is_member,
            is_member and all(each.kind in VARIABLES for each in group),
            kind is not FileKind.SOURCE,
        )

    project.allow(1, MAX_FILE_BYTES)  # Ranking may have to resolve an owner, even when the limits are used up.
    ranks = {}
    for identity, group in groups.items():
        with suppress(LimitReached, RecursionError):
            ranks[identity] = rank(group)
    best, ordered = min(ranks.values(), default=()), sorted(ranks, key=ranks.__getitem__)
    return [groups[each] for each in ordered if ranks[each] == best], [
        groups[each] for each in ordered if ranks[each] != best
    ]


def _inherited(names: Sequence[str], project: Project, resolver: NameResolver) -> Iterator[Identity]:
    """Yield the inherited members that `names` can mean: for `Circle.area`, the `area` of a base of `Circle`."""
    *_, owner, word = names
    declares = re.compile(rb"(?:class|interface|struct|type) %b\b" % re.escape(owner.encode())).search
    for file in filter(None, (project.file(path) for path in sorted(project.paths) if declares(project.source(path)))):
        types = resolver.values_of(
            file, [each for each in file.bindings(owner).values() if each.kind is BindingKind.TYPE]
        )
        yield from (
            resolver.identity(each) for each in resolver.members(file, types, word) if isinstance(each, Binding)
        )


def _is_definition(binding: Binding) -> bool:
    if binding.kind in ALIASES:
        return binding.declaration.origin is None
    is_local = binding.file.scope_kind(binding.scope) is ScopeKind.FUNCTION and not binding.declaration.owner
    return binding.kind in (BindingKind.TYPE, BindingKind.FUNCTION) or not (
        is_local or binding.kind is BindingKind.TYPE_PARAMETER or binding.declaration.origin
    )


def _fits(binding: Binding, names: Sequence[str]) -> bool:
    """Whether `names` lead to the binding, as parts of its file's path, of its package and of its qualified name."""
    *owners, _ = _qualified(binding)
    modules = {*name_parts(binding.file.path), *binding.file.package, "crate"}
    return modules.union(owners).issuperset(names[-3:-1])
