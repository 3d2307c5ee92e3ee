"""Finding the definitions that a symbol names, among the files that hold its last word."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from nearfar.code.references.choice import Overload, OverloadChoice, key_of
from nearfar.code.references.judge import defining
from nearfar.code.references.overloads import parameters_of
from nearfar.code.references.project import Binding, LimitReached, Project, SourceFile
from nearfar.code.references.records import DefinitionSite, Occurrences, Setting, Symbol
from nearfar.code.references.resolver import Identity, NameResolver
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.languages.definition import name_parts
from nearfar.languages.kinds import FileKind, file_kind, is_stub
from nearfar.languages.registry import language_of
from nearfar.languages.signatures import best_overloads
from nearfar.languages.syntax import ALIASES, VARIABLES, BindingKind, ScopeKind, child, parts_of, text_of, word_of
from nearfar.languages.syntaxes import syntax_of


class Targets(NamedTuple):
    groups: list[list[Binding]]
    """The declarations of each thing that the symbol means. There are several only if it is ambiguous."""
    namesakes: list[list[Binding]]
    choice: OverloadChoice | None = None
    overloads: Sequence[str] = ()
    """The ways to name each overload, if there are several and none was chosen."""

    def as_occurrences(self, symbol: Symbol) -> Occurrences:
        return Occurrences(
            [defined_name(each) for group in self.groups for each in defining(group)],
            [defined_name(group[0]) for group in self.namesakes],
            len(self.groups) > 1,
            any(each.file.path == symbol.defined_at[0] for group in self.groups for each in group),
            list(self.overloads),
            self.choice is not None,
        )


def find_targets(symbol: Symbol, setting: Setting, project: Project, resolver: NameResolver) -> Targets:
    """Find what the symbol means, and the other things that it could mean."""
    if symbol.is_gone:
        return Targets([], [])
    groups: dict[Identity, list[Binding]] = {}
    unfit: dict[Identity, list[Binding]] = {}
    # Only where namespaces are open can a definition whose file is known have more declarations in others.
    syntax = syntax_of(language_of(symbol.defined_at[0])) if symbol.is_followed else None
    for path in project.mentioning[:1] if syntax and not syntax.has_open_namespaces else project.mentioning:
        with suppress(LimitReached, RecursionError), project.one_file():
            bindings = file.bindings(symbol.names[-1]).values() if (file := project.file(path)) else ()
            for each in filter(is_definition, bindings):
                (groups if _fits(each, symbol.names) else unfit).setdefault(resolver.identity(each), []).append(each)
    if symbol.is_followed:
        chosen, others = [key for key, group in groups.items() if symbol.defined_at in map(_place, group)][:1], []
    else:
        # Even when the limits are used up, ranking may have to resolve an owner.
        project.allow(2, 2 * MAX_FILE_BYTES)
        if unfit and not groups:
            with suppress(LimitReached, RecursionError):
                groups = {
                    each: unfit.pop(each) for each in set(_inherited(symbol.names, project, resolver)) if each in unfit
                }
            if not groups:
                return Targets([], list(unfit.values()))
        ranks = {}
        for identity, group in groups.items():
            with suppress(LimitReached, RecursionError):
                ranks[identity] = _rank(group, symbol, setting, resolver)
        best, ordered = min(ranks.values(), default=()), sorted(ranks, key=ranks.__getitem__)
        chosen, others = (
            [each for each in ordered if ranks[each] == best],
            [each for each in ordered if ranks[each] != best],
        )
    if "subtype" in symbol.kinds:
        others = [each for each in others if groups[each][0].kind is BindingKind.TYPE]
    targets = Targets([groups[each] for each in chosen], [groups[each] for each in others])
    return _with_overloads(targets, unfit.get(chosen[0], []), symbol, resolver) if len(chosen) == 1 else targets


def defined_name(binding: Binding) -> DefinitionSite:
    return DefinitionSite(*_place(binding), ".".join(qualified(binding)))


def qualified(binding: Binding) -> tuple[str, ...]:
    """Return the binding's name within its file, as a reader would write it."""
    file, syntax = binding.file, binding.file.syntax
    if spelled := syntax.full_name(binding.name):
        return spelled
    scopes = reversed((binding.scope, *file.scopes(binding.scope)) if binding.scope != file.root else ())
    names = [*(syntax.receiver(each) or syntax.scope_name(each) for each in scopes), binding.declaration.owner]
    names.append(syntax.head(syntax.extended_type(binding.declaration)))
    return (*(part for each in names if each for part in name_parts(text_of(each))), word_of(binding.name))


def _place(binding: Binding) -> tuple[str, int]:
    return binding.file.path, binding.file.line_of(binding.name)


def _rank(group: list[Binding], symbol: Symbol, setting: Setting, resolver: NameResolver) -> tuple[int, ...]:
    first, lines = group[0], list(map(_place, group))
    scopes = [first.file.scope_kind(each) for each in (first.scope, *first.file.scopes(first.scope))]
    is_member, kind = bool(resolver.owners(first)), min(file_kind(path) for path, _ in lines)
    wants_type = symbol.is_type or "subtype" in symbol.kinds
    is_type = first.kind in (BindingKind.TYPE, BindingKind.NAMESPACE)
    return (
        symbol.defined_at not in lines,
        not any(path == symbol.defined_at[0] for path, _ in lines),
        wants_type and not is_type,
        not any(setting.covers(path) for path, _ in lines),
        all(path.startswith(setting.copies) for path, _ in lines),
        qualified(first)[-len(symbol.names) :] != symbol.names,
        first.file.syntax.full_name(first.name) not in (None, symbol.names),
        ScopeKind.FUNCTION in scopes,
        kind is FileKind.GENERATED or all(is_stub(path) for path, _ in lines),
        is_member,
        is_member and all(each.kind in VARIABLES for each in group),
        kind is not FileKind.SOURCE,
        bool(symbol.overload)
        and not best_overloads(symbol.overload, [parameters_of(each.file, each.name) for each in group]),
        is_type and first.file.syntax.has_type_tags,
    )


def _with_overloads(targets: Targets, unfit: list[Binding], symbol: Symbol, resolver: NameResolver) -> Targets:
    """Narrow the one target to the overloads that the symbol's parameters, line or receiver name."""
    group = targets.groups[0]
    if not group[0].file.syntax.has_overloads or group[0].file.path.endswith(".c"):
        return targets
    functions: list[Overload] = [(each.file, each.name) for each in group if each.kind is BindingKind.FUNCTION]
    overloads = functions or (list(_constructors(group[0])) if symbol.overload else [])
    if symbol.overload:
        chosen = [
            overloads[each] for each in best_overloads(symbol.overload, [parameters_of(*own) for own in overloads])
        ]
    else:
        chosen = [each for each in overloads if _holds_line(each, symbol.defined_at)]
    if not chosen and not (unfit and functions):
        ways = dict.fromkeys(symbol.names[-1] + overload_as_written(*each) for each in overloads)
        return targets._replace(overloads=list(ways) if len(ways) > 1 else [])
    keys = {key_of(*each) for each in chosen or overloads}
    # Functions that extend other types have the name too.
    siblings = [(each.file, each.name) for each in unfit if each.kind is BindingKind.FUNCTION]
    choice = OverloadChoice(resolver, [*overloads, *siblings], chosen or overloads)
    kept = [
        each
        for each in group
        if not functions or (each.kind is BindingKind.FUNCTION and key_of(each.file, each.name) in keys)
    ]
    return targets._replace(groups=[kept], choice=choice)


def _holds_line(overload: Overload, place: tuple[str, int]) -> bool:
    file, name = overload
    node = declaration.node if (declaration := file.syntax.declaration(name)) else name
    return file.path == place[0] and node.start_point[0] < place[1] <= node.end_point[0] + 1


def _constructors(owner: Binding) -> Iterator[Overload]:
    node = owner.declaration.node
    for member in parts_of(child(node, "body") or node):
        if member.type in ("constructor_declaration", "init_declaration") and (name := child(member, "name")):
            yield owner.file, name


def overload_as_written(file: SourceFile, name: Node) -> str:
    """Return what a symbol adds to a name to choose this overload."""
    parameters = parameters_of(file, name)
    if file.syntax.is_dynamic:
        return f"/{len(parameters)}"
    if file.syntax.has_labels:
        return "(" + "".join(f"{each.label or '_'}:" for each in parameters) + ")"
    return f"({', '.join(each.type.replace(' []', '[]') + '...' * each.is_variadic for each in parameters)})"


def distinction(file: SourceFile, word: str, line: int) -> str:
    """Return what tells the function on that line from others of its name and scope. Empty if there are none."""
    named = (
        [each for each in file.bindings(word).values() if each.kind is BindingKind.FUNCTION]
        if file.syntax.has_overloads
        else []
    )
    own = next((each for each in named if file.line_of(each.name) == line), None)
    ways = {overload_as_written(file, each.name) for each in named if own and each.scope == own.scope}
    return overload_as_written(file, own.name) if own and len(ways) > 1 else ""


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


def is_definition(binding: Binding) -> bool:
    if binding.kind in ALIASES:
        return binding.declaration.origin is None
    is_local = binding.file.scope_kind(binding.scope) is ScopeKind.FUNCTION and not binding.declaration.owner
    return binding.kind in (BindingKind.TYPE, BindingKind.FUNCTION) or not (
        is_local or binding.kind is BindingKind.TYPE_PARAMETER or binding.declaration.origin
    )


def _fits(binding: Binding, names: Sequence[str]) -> bool:
    """Whether `names` lead to the binding, as parts of its file's path, of its package and of its qualified name."""
    *owners, _ = qualified(binding)
    if binding.file.syntax.full_name(binding.name):  # Only the whole of an address says which thing it is.
        return qualified(binding)[-len(names) :] == tuple(names)
    modules = {*name_parts(binding.file.path), *binding.file.package, "crate"}
    return modules.union(owners).issuperset(names[-3:-1])
