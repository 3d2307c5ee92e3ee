"""The subtypes of a type: those that name it as a base, and those that are so without saying it."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from nearfar.code.references.meanings import ProjectType
from nearfar.code.references.project import Binding, Project, SourceFile
from nearfar.code.references.records import ANONYMOUS, Symbol, Use, whole_line
from nearfar.code.references.resolver import NameResolver
from nearfar.languages.definition import name_parts, signature_of
from nearfar.languages.syntax import BindingKind, child, parts_of, text_of, word_of


def subtype_use(file: SourceFile, scope: Node, base: Node, resolver: NameResolver) -> Use:
    """Describe the subtype that `scope` declares, in which `base` names its base."""
    syntax = file.syntax
    name, extended = syntax.scope_name(scope), syntax.receiver(scope)
    line, title, leads_to = file.line_of(name or base), ANONYMOUS, None
    if extended:  # `impl A for B`, or `extension B: A`
        line, title = scope.start_point[0] + 1 if not name else line, signature_of(text_of(extended))
        types = [each for each in resolver.values(file, extended) if isinstance(each, ProjectType)]
        if types and (own := types[0].file.syntax.scope_name(types[0].node)) and syntax.has_implicit_self:
            leads_to = _symbol(types[0].file, own)
    elif name:
        outer = (syntax.scope_name(each) for each in reversed(file.scopes(scope)) if each != file.root)
        title = ".".join(part for each in (*outer, name) if each for part in name_parts(text_of(each)))
        leads_to = _symbol(file, syntax.head(name) or name)
    elif scope == base or not (scope.type.endswith(("body", "literal", "class", "expression", "object"))):
        title = signature_of(file.lines[line - 1].decode(errors="replace"))  # One that a macro declares
    return Use(file.path, line, whole_line(file.lines[line - 1]), True, "subtype", name=title, leads_to=leads_to)


def implicit_subtypes(
    targets: Sequence[Binding], project: Project, resolver: NameResolver, words: set[str]
) -> Iterator[Use]:
    """Yield the subtypes that do not name the target. `words` receives those by which their files are found."""
    for target in (each for each in targets if each.kind is BindingKind.TYPE):
        file, node = target.file, target.declaration.node
        yield from (
            subtype_use(file, each, each, resolver)._replace(name=ANONYMOUS)
            for each in file.syntax.unnamed_subtypes(node)
        )
        if file.language.has_folder_modules and file.syntax.is_interface(node):
            yield from _implementations(ProjectType(file, node), project, resolver, words)


def _implementations(
    interface: ProjectType, project: Project, resolver: NameResolver, words: set[str]
) -> Iterator[Use]:
    """Yield the Go types that have all of an interface's methods."""
    lineage = resolver.lineage(interface)
    parts = (
        each
        for own in lineage
        if isinstance(own, ProjectType)
        for each in parts_of(child(own.node, "type") or own.node)
    )
    methods = {
        word_of(name): _shape(each) for each in parts if each.type == "method_elem" and (name := child(each, "name"))
    }
    if not methods:
        return
    words.add(rarest := max(methods, key=len))
    is_whole = all(isinstance(each, ProjectType) for each in lineage)  # An embedded interface may be a library's.
    for file in project.files_with(rarest, project.mentioning, interface.file.syntax):
        declared = (each for each in file.bindings(rarest).values() if each.declaration.owner)
        for owner in (own for each in declared for own in resolver.owners(each) if isinstance(own, ProjectType)):
            if all(shape in _shapes(resolver, owner, word) for word, shape in methods.items()):
                yield subtype_use(owner.file, owner.node, owner.node, resolver)._replace(is_certain=is_whole)


def _shapes(resolver: NameResolver, owner: ProjectType, word: str) -> list[list[list[str]]]:
    return [
        _shape(each.declaration.node)
        for each in resolver.members(owner.file, [owner], word)
        if isinstance(each, Binding)
    ]


def _shape(method: Node) -> list[list[str]]:
    """Return the types of a method's parameters and results, without the packages that qualify them."""

    def types(listed: Node | None) -> list[str]:
        items = (parts_of(listed) if listed.type == "parameter_list" else [listed]) if listed else []
        written = (
            child(each, "type") if "parameter" in each.type else each
            for each in items
            for _ in each.children_by_field_name("name") or [each]
        )
        return [re.sub(r"\w++\.(?=\w)|\s", "", text_of(each)).replace("interface{}", "any") for each in written if each]

    return [types(child(method, "parameters")), types(child(method, "result"))]


def _symbol(file: SourceFile, name: Node) -> Symbol:
    return Symbol((word_of(name),), (file.path, file.line_of(name)), is_followed=True, kinds=("subtype",))
