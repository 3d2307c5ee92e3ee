"""Dart. A namespace is the path of a library, which its parts share."""

import posixpath
import re
from itertools import islice, takewhile

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind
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
    ancestors,
    binders,
    child,
    first_of,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    word_of,
    words,
)

_SIGNATURES = ("function_signature", "getter_signature", "setter_signature")
_LISTS = ("initialized_identifier_list", "static_final_declaration_list")
_MEMBER_SELECTORS = ("unconditional_assignable_selector", "conditional_assignable_selector")
# What the grammar puts beside a top-level declaration, where it belongs inside.
_MODIFIERS = words(
    "final_builtin const_builtin inferred_type type_identifier type_arguments nullable_type function_type record_type "
    "void_type late external ."
)


class DartSyntax(Syntax):
    names = words("identifier type_identifier identifier_dollar_escaped")
    functions = words("function_body function_expression formal_parameter_list")
    types = words(
        "class_definition mixin_declaration enum_declaration extension_declaration extension_type_declaration"
    )
    blocks = words("block for_statement")
    binders = binders(
        TYPE="class_definition.name enum_declaration.name extension_declaration.name extension_type_declaration.name",
        FUNCTION="function_signature.name getter_signature.name setter_signature.name",
        VARIABLE="initialized_variable_definition.name enum_constant.name for_loop_parts.name",
    )
    keys = words("label. constructor_param.")
    steps = steps(SAME="parenthesized_expression", SELF="this", SUPER="super", LITERAL="string_literal")
    heritage = words("superclass mixins interfaces")
    imports = words("import_or_export part_directive")
    has_implicit_self = True

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        holder = (
            node.parent if node.parent and node.parent.type in ("method_signature", "declaration", *_LISTS) else node
        )
        after = holder.next_named_sibling
        body = after if after and after.type == "function_body" else None
        name = self._own_name(node)
        if kind is DefinitionKind.FUNCTION and node.type == "operator_signature":
            written = re.search(r"operator\s*+([^\s(]++)", text_of(node))
            names: tuple[str, ...] = (f"operator{written[1] if written else ''}",)
        elif name and not (kind is DefinitionKind.VALUE and nearest(node, ["function_body"])):
            names = (word_of(name),)
        else:
            return []
        if kind is DefinitionKind.FUNCTION:
            return [OutlineEntry(names, kind, name or node, first_of(holder, "initializers") or body, body)]
        own_body = first_of(node, "class_body", "enum_body", "extension_body")
        return [OutlineEntry(names, kind, name or node, own_body, None, not own_body and kind is DefinitionKind.TYPE)]

    def start_of(self, node: Node) -> Node:
        is_loose = (node.type in _LISTS or node.type in _SIGNATURES) and slot_of(node) == "program."
        while is_loose and (before := node.prev_sibling) and before.type in _MODIFIERS:
            node = before
        return node

    def scope_name(self, scope: Node) -> Node | None:
        return self._own_name(scope) if scope.type in self.types else None

    def declaration(self, name: Node) -> Declaration | None:
        if not (parent := name.parent):
            return None
        if parent.type == "import_specification":
            return Declaration(parent, BindingKind.IMPORT, origin=first_of(parent, "configurable_uri", "uri"))
        if parent.type == "formal_parameter" and name.type == "identifier":
            return Declaration(_body_beside(parent), BindingKind.VARIABLE, is_whole=False)
        if parent.type in ("mixin_declaration", "type_alias") and self._own_name(parent) == name:
            return Declaration(parent, BindingKind.TYPE)
        if parent.type in ("initialized_identifier", "static_final_declaration") and child(parent, 0) == name:
            return Declaration(parent, BindingKind.VARIABLE)
        if parent.type.endswith("constructor_signature") and self._own_name(parent) == name != first_of(
            parent, "identifier"
        ):
            return Declaration(parent, BindingKind.FUNCTION)
        return super().declaration(name)

    def qualifier(self, name: Node) -> Node | None:
        if not (parent := name.parent):
            return None
        if parent.type in _MEMBER_SELECTORS and first_of(parent, ".", "?."):
            selector = parent.parent if slot_of(parent).startswith("selector") and parent.parent else parent
            return selector.prev_named_sibling or selector.prev_sibling or parent
        if parent.type == "cascade_selector" and not first_of(parent, "["):
            return parent  # The object of `..name` is not sought.
        before = name.prev_sibling
        return name.prev_named_sibling if before and before.type == "." else None

    def may_be_member(self, name: Node) -> bool:
        return nearest(name, ["extension_declaration", "mixin_declaration"]) is not None

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        inner = child(node, 0) if node.type == "selector" else node
        if inner and inner.type in _MEMBER_SELECTORS and first_of(inner, ".", "?."):
            return Step.SAME, child(inner, 0)
        if inner and inner.type == "argument_part" and inner != node:
            return Step.CALL, node.prev_named_sibling
        return super().step(node)

    def declared_type(self, declaration: Declaration) -> Node | None:
        node = declaration.node
        written = [each for each in parts_of(node) if each.type == "type_identifier"]
        return written[0] if len(written) == 1 and node.type != "function_body" else None

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        # A value is a row of siblings, and the last stands for all.
        last = child(declaration.node, -1) if first_of(declaration.node, "=") else None
        return Step.SAME, last if declaration.is_whole else None

    def returned(self, function: Node) -> list[Node]:
        return []

    def is_extension(self, function: Node) -> bool:
        return nearest(function, ["extension_declaration"]) is not None

    def is_property(self, function: Node) -> bool:
        return function.type == "getter_signature"

    def bases(self, scope: Node) -> list[Node]:
        required = [each for each in parts_of(scope) if each.type == "type_identifier"]
        return [*super().bases(scope), *(required if scope.type == "mixin_declaration" else [])]

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        library = re.search(rb"(?m)^part of ['\"]([^'\"]++)", file.source)
        return ((_resolved(library[1].decode(), file) if library else None) or file.path,)

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [namespace]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if node.type not in ("configurable_uri", "uri"):
            return None
        uri = text_of(child(node, 0) or node)[1:-1]
        return Namespace((path,)) if (path := _resolved(uri, file)) else Dependency(uri)

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        uris = re.findall(r"['\"]([^'\"]++)['\"]", text_of(statement))
        return [path for uri in uris if (path := _resolved(uri, file))]

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        statements = (child(each, 0) for each in parts_of(scope) if each.type == "import_or_export")
        holders = (each if from_outside else first_of(each, "import_specification") for each in statements)
        return [uri for each in holders if (uri := first_of(each, "configurable_uri")) and not first_of(each, "as")]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        parts = re.findall(rb"(?m)^part ['\"]([^'\"]++)", project.source(namespace[0]))
        folder = posixpath.dirname(namespace[0])
        return [namespace[0], *(posixpath.normpath(posixpath.join(folder, each.decode())) for each in parts)]

    def _own_name(self, node: Node) -> Node | None:
        if node.type == "type_alias":
            names = [each for each in node.children if each.type == "type_identifier"]
            return (names[0] if first_of(node, "=") else names[-1]) if names else None
        heading = takewhile(lambda each: each.type not in ("formal_parameter_list", "="), node.children)
        names = [each for each in heading if each.type == "identifier"]
        return names[-1] if names else child(node, "class")


def _body_beside(parameter: Node) -> Node:
    """Return the scope of a parameter. The grammar puts a function's body after its signature, and not inside."""
    listed = nearest(parameter, ["formal_parameter_list"]) or parameter
    for holder in islice(ancestors(listed), 2):
        if holder.type == "function_expression":
            return holder
        if (after := holder.next_named_sibling) and after.type == "function_body":
            return after
    return listed


def _resolved(uri: str, file: ParsedFile) -> str | None:
    package, _, inner = uri.removeprefix("package:").partition("/")
    if not uri.startswith("package:"):
        path = posixpath.join(file.folder, uri)
    elif (folder := file.project.declared_in("pubspec.yaml", r"(?m)^name:\s*+(\w++)").get(package)) is not None:
        path = posixpath.join(folder, "lib", inner)
    else:
        return None
    return path if (path := posixpath.normpath(path)) in file.project.paths else None
