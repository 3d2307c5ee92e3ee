"""Lua. A namespace is a file's path, and a table is a type."""

from itertools import islice

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind, name_parts
from nearfar.languages.syntax import (
    BindingKind,
    Declaration,
    Dependency,
    Namespace,
    OutlineEntry,
    ParsedFile,
    ProjectFiles,
    Step,
    Syntax,
    accesses,
    ancestors,
    binders,
    child,
    first_of,
    holds,
    slot_of,
    steps,
    text_of,
    words,
)

_INDEXES = ("dot_index_expression", "method_index_expression")
_TESTS = (b"describe", b"it", b"test", b"context")


class LuaSyntax(Syntax):
    functions = words("function_declaration function_definition")
    types = words("table_constructor")
    blocks = words("block for_statement")
    binders = binders(FUNCTION="function_declaration.name", VARIABLE="parameters.name for_numeric_clause.name")
    accesses = accesses("dot_index_expression:table:field method_index_expression:table:method")
    steps = steps(SAME="parenthesized_expression", NULL="nil")
    calls = words("function_call.name")
    is_dynamic = has_open_types = True

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        if node.type == "function_call":
            arguments = child(node, "arguments")
            title, function = child(arguments, 0), child(arguments, 1)
            if (child(node, "name") or node).text not in _TESTS or not title or not function or title.type != "string":
                return []
            return [
                OutlineEntry(
                    (text_of(title)[1:-1].strip() or '""',), DefinitionKind.TEST, title, _after_parameters(function)
                )
            ]
        found = []
        for target, value in _assignments(node):
            is_function = value is not None and value.type in self.functions
            if target.type in ("identifier", *_INDEXES) and (
                is_function or (node.type != "field" and _is_top_level(node))
            ):
                name = child(target, -1) or target
                if is_function and value:
                    found.append(
                        OutlineEntry(
                            name_parts(text_of(target)), DefinitionKind.FUNCTION, name, _after_parameters(value)
                        )
                    )
                elif not _required(value):
                    found.append(OutlineEntry(name_parts(text_of(target)), DefinitionKind.VALUE, name))
        return found

    def scope_name(self, scope: Node) -> Node | None:
        holder = scope.parent.parent if slot_of(scope) == "expression_list.value" and scope.parent else scope.parent
        named = (target for target, value in _assignments(holder or scope) if value == scope)
        return child(scope, "name") or next(named, None)

    def sees(self, name: Node, scope: Node) -> bool:
        return scope.type not in self.types

    def declaration(self, name: Node) -> Declaration | None:
        owner = self.qualifier(name)
        target = name.parent if owner and name.parent else name
        slot, holder = slot_of(target), target.parent
        if slot == "variable_list.name" and holder:
            holder = holder.parent
        if not holder or slot not in ("variable_list.name", "field.name", "function_declaration.name"):
            return super().declaration(name)
        value = next((value for each, value in _assignments(holder) if each == target), None)
        is_local = holder.type in ("variable_declaration", "for_generic_clause") or slot_of(holder).startswith(
            "variable_declaration"
        )
        if is_local and (module := _required(child(value, "table") or value)):
            return Declaration(holder, BindingKind.IMPORT, origin=child(value, "field") or module, takes_default=True)
        if value and value.type in self.functions:
            return Declaration(holder, BindingKind.FUNCTION, owner=owner)
        is_declared = is_local or (slot == "field.name" and not first_of(holder, "[")) or _is_top_level(holder)
        return Declaration(holder, BindingKind.VARIABLE, owner=owner) if is_declared else None

    def block_of(self, declaration: Declaration) -> Node | None:
        return None if declaration.node.type == "field" else super().block_of(declaration)

    def declared_type(self, declaration: Declaration) -> Node | None:
        return None

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        return Step.SAME, next((value for each, value in _assignments(declaration.node) if holds(each, name)), None)

    def returned(self, function: Node) -> list[Node]:
        return []

    def is_import(self, node: Node) -> bool:
        return _required(node) is not None

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        stem = text_of(child(_required(statement), "content") or statement).replace(".", "/")
        # Neovim and LuaRocks look under `lua/` or `src/` first.
        endings = (f"{top}{stem}{end}.lua" for top in ("lua/", "src/", "") for end in ("", "/init"))
        return next(filter(None, (file.project.ending_in(each, file.path) for each in endings)), [])[:1]

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        return (file.path,)

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return []

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        call = node.parent.parent if node.type == "string" and node.parent else node
        if not call or not _required(call):
            return None
        paths = self.imported_paths(call, file)
        return Namespace((paths[0],)) if paths else Namespace(("",), is_guess=True)

    def default_export(self, file: ParsedFile) -> Node | None:
        returned = child(child(first_of(file.root, "return_statement"), 0), 0)
        return returned if returned and returned.type == "identifier" else None

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return list(namespace[:1])

    def is_shared(self, declaration: Declaration, path: str) -> bool:
        return False

    def files_extending(self, name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return list(project.mentioning)


def _assignments(node: Node) -> list[tuple[Node, Node | None]]:
    """Return each target of an assignment, a table's field or a function's declaration, with its value."""
    if node.type in ("field", "function_declaration"):
        name = child(node, "name")
        return [(name, child(node, "value") if node.type == "field" else node)] if name else []
    targets, values = first_of(node, "variable_list"), first_of(node, "expression_list")
    given = values.children_by_field_name("value") if values and node.type == "assignment_statement" else []
    names = targets.children_by_field_name("name") if targets else []
    return [(name, given[position] if position < len(given) else None) for position, name in enumerate(names)]


def _is_top_level(node: Node) -> bool:
    return all(each.type in ("chunk", "variable_declaration") for each in islice(ancestors(node), 2))


def _after_parameters(function: Node) -> Node | None:
    return (parameters := child(function, "parameters")) and parameters.next_sibling


def _required(node: Node | None) -> Node | None:
    """Return the string of `require "a.b"`."""
    is_call = node and node.type == "function_call" and (child(node, "name") or node).text == b"require"
    return first_of(child(node, "arguments"), "string") if is_call else None
