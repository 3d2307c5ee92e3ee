"""Finding what functions call. This runs in a worker process."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from tree_sitter import Node

from nearfar.code.references.choice import OverloadChoice, key_of
from nearfar.code.references.meanings import Unknown
from nearfar.code.references.project import Binding, LimitReached, Project, SourceFile
from nearfar.code.references.records import Occurrences, Question, Setting, Symbol, Use, whole_line
from nearfar.code.references.resolver import NameResolver
from nearfar.code.references.targets import defined_name, distinction, find_targets, is_definition
from nearfar.code.references.uses import kind_at, open_project
from nearfar.files.stamps import Stamp
from nearfar.languages.syntax import VARIABLES, BindingKind, Namespace, ScopeKind, word_of
from nearfar.permissions.redaction import Redactor

MAX_CANDIDATES = 3
"""The most definitions that an unresolved call is listed as possibly reaching. With more it is only named."""


def find_callees(
    setting: Setting, questions: Sequence[Question], redact: Redactor
) -> tuple[list[Occurrences], dict[str, Stamp]]:
    """List each function's calls. Its `aliases` are the called names, whose definers must be in `mentioning`."""
    answers: list[Occurrences] = []
    with open_project(setting, questions, redact) as project:
        for question in questions:
            project.word, project.mentioning = question.symbol.names[-1], question.mentioning
            resolver = NameResolver(project)
            targets = find_targets(question.symbol, setting, project, resolver)
            answers.append(found := targets.as_occurrences(question.symbol))
            try:
                for function in (each for group in targets.groups for each in group):
                    for name in _called_names(function):
                        found.aliases.add(word := word_of(name))
                        with suppress(RecursionError):
                            if word in question.aliases:
                                _add_call(found, function, name, project, resolver)
            except LimitReached:
                found.past_limit.append(question.symbol.defined_at[0])
            found.uses = list(dict.fromkeys(found.uses))
        return answers, project.stamps


def _called_names(function: Binding) -> Iterator[Node]:
    file, node = function.file, function.declaration.node
    pending = [node]
    if node.type.endswith("_signature") and (holder := node.parent):  # Dart's body stands beside its signature.
        body = (holder if holder.type == "method_signature" else node).next_named_sibling
        pending = [body] if body and body.type == "function_body" else []
    while pending:
        node = pending.pop()
        if node.named_child_count:
            pending += reversed(node.named_children)
        elif file.syntax.is_name(node) and node != function.name:
            kind = kind_at(file, node, node.end_byte)
            if kind == "call" or (kind == "subtype" and function.kind is BindingKind.FUNCTION):
                yield node


def _add_call(found: Occurrences, caller: Binding, name: Node, project: Project, resolver: NameResolver) -> None:
    file, word = caller.file, word_of(name)
    meanings = resolver.meanings(file, name)
    called = [each for each in meanings if isinstance(each, Binding)]
    is_resolved = len(called) == len(meanings) and len(set(map(resolver.identity, called))) == 1
    if called and all(_is_local(each) for each in called):
        return
    if not called:
        is_unknown = any(
            isinstance(each, Unknown) or (isinstance(each, Namespace) and each.is_guess) for each in meanings
        )
        called = _candidates(file, name, project, resolver) if is_unknown else []
        if not called or len(set(map(resolver.identity, called))) > MAX_CANDIDATES:
            (found.unresolved if called else found.outside).append(word)
            return
    functions = [(each.file, each.name) for each in called if each.kind is BindingKind.FUNCTION]
    listed: dict[object, tuple[Binding, bool]] = {}
    # The declaration with a body comes last, and so stands for its prototypes.
    for each in sorted(called, key=lambda each: each.declaration.node.type.endswith("_definition")):
        is_meant: bool | None = True
        if file.syntax.has_overloads and len(functions) > 1 and each.kind is BindingKind.FUNCTION:
            is_meant = OverloadChoice(resolver, functions, [(each.file, each.name)]).is_meant(file, name, called)
        key = resolver.identity(each), file.syntax.has_overloads and key_of(each.file, each.name)
        if is_meant is not False and (key not in listed or each.declaration.node.type.endswith("_definition")):
            listed[key] = each, bool(is_meant)
    for each, is_sure in listed.values():
        path, line, title = defined_name(each)
        is_followed = each.kind is BindingKind.FUNCTION
        callee = Symbol((word_of(each.name),), (path, line), is_followed=is_followed)
        text, within = whole_line(file.lines[name.start_point[0]]), defined_name(caller).name
        is_certain = is_resolved and is_sure and not found.is_ambiguous
        found.uses.append(
            Use(
                file.path,
                name.start_point[0] + 1,
                text,
                is_certain,
                "call",
                within,
                title,
                callee,
                overload=distinction(each.file, callee.names[0], line),
            )
        )


def _is_local(binding: Binding) -> bool:
    return binding.kind in VARIABLES and binding.file.scope_kind(binding.scope) is ScopeKind.FUNCTION


def _candidates(file: SourceFile, name: Node, project: Project, resolver: NameResolver) -> list[Binding]:
    """Return the project's functions of that name which a call that was not resolved could reach."""
    word, is_qualified = word_of(name), bool(file.syntax.qualifier(name))
    named = (
        each
        for other in project.files_with(word, project.mentioning, file.syntax)
        for each in other.bindings(word).values()
    )
    functions = (each for each in named if each.kind is BindingKind.FUNCTION and is_definition(each))
    may_be_either = file.syntax.is_dynamic if is_qualified else file.syntax.has_implicit_self
    return [each for each in functions if may_be_either or bool(resolver.owners(each)) == is_qualified]
