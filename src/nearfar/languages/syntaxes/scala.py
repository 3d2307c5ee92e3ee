"""Scala. A namespace is the package that a file declares."""

import re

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
    ScopeKind,
    Step,
    Syntax,
    accesses,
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

_HOLD_PROPERTIES = ("compilation_unit", "template_body", "enum_body", "with_template_body", "enum_case_definitions")


class ScalaSyntax(Syntax):
    names = words("identifier type_identifier operator_identifier")
    functions = words("function_definition function_declaration lambda_expression")
    interfaces = words("trait_definition")
    types = interfaces | words(
        "class_definition object_definition enum_definition given_definition instance_expression"
    )
    namespaces = words("package_object")
    blocks = words("block indented_block case_clause for_expression")
    binders = binders(
        TYPE="class_definition.name object_definition.name trait_definition.name enum_definition.name "
        "type_definition.name",
        FUNCTION="function_definition.name function_declaration.name",
        VARIABLE="val_definition.pattern var_definition.pattern val_declaration.name var_declaration.name "
        "parameter.name class_parameter.name lambda_expression.parameters binding.name simple_enum_case.name "
        "full_enum_case.name given_definition.name",
        TYPE_PARAMETER="type_parameters.name",
    )
    declarators = words("identifiers.")
    patterns = words("tuple_pattern.")
    accesses = accesses("field_expression:value:field stable_identifier:0:-1 stable_type_identifier:0:-1")
    steps = steps(
        SAME="parenthesized_expression generic_type:type generic_function:function annotated_type",
        EITHER="compound_type",
        LITERAL="string interpolated_string_expression",
    )
    calls = words("call_expression.function generic_function.function infix_expression.operator instance_expression.")
    self_names = words("this")
    declared_names = r"\b(?:class|trait|object|enum|type|def|va[lr]) ++`?(\w++)"
    platform = "JVM"
    has_implicit_self = has_open_namespaces = has_overloads = has_extensions = calls_by_name = imports_names = True

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        name = child(node, "name") or child(node, "pattern")
        if kind is DefinitionKind.VALUE and (not node.parent or node.parent.type not in _HOLD_PROPERTIES):
            return []
        if node.type == "given_definition" and not name:
            given = self.head(child(node, "return_type"))
            return [OutlineEntry((f"given_{word_of(given)}",), kind, given, child(node, "body"))] if given else []
        names = [each for each in ([name, *parts_of(name)] if name else []) if each.type in self.names]
        body = child(node, "body")
        is_all_header = not body and kind is DefinitionKind.TYPE
        return [OutlineEntry((word_of(each),), kind, each, body, None, is_all_header) for each in names]

    def scope_kind(self, node: Node) -> ScopeKind | None:
        is_plain_object = node.type == "instance_expression" and not first_of(node, "template_body")
        return None if is_plain_object else super().scope_kind(node)

    def declaration(self, name: Node) -> Declaration | None:
        slot, parent = slot_of(name), name.parent
        if parent and slot in ("arrow_renamed_identifier.alias", "as_renamed_identifier.alias"):
            return Declaration(parent, BindingKind.IMPORT, origin=child(parent, "name"))
        if parent and (slot == "namespace_selectors." or (slot == "import_declaration.path" and not _goes_on(name))):
            return Declaration(parent, BindingKind.IMPORT, origin=name)
        return super().declaration(name)

    def qualifier(self, name: Node) -> Node | None:
        slot = slot_of(name)
        if slot == "infix_expression.operator" or (slot == "postfix_expression." and name.prev_sibling):
            return name.prev_named_sibling
        if slot == "assignment_expression.left" and slot_of(name.parent) == "arguments.":
            return name.next_sibling  # A named argument may set a field, of a type that is not sought.
        if not self.import_statement(name):
            return super().qualifier(name)
        part = next(each for each in (name, *ancestors(name)) if slot_of(each).startswith("import_declaration"))
        return part.prev_named_sibling if (part.prev_sibling or part).type == "." else None

    def may_be_member(self, name: Node) -> bool:
        return not self.qualifier(name)  # A self type or an imported object's members are not followed.

    def extended_type(self, declaration: Declaration) -> Node | None:
        extension = declaration.node.parent if slot_of(declaration.node) == "extension_definition.body" else None
        return child(child(child(extension, "parameters"), 0), "type")

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type == "instance_expression" and not self.scope_kind(node):
            return Step.INSTANCE, child(node, 0)
        return super().step(node)

    def arguments(self, name: Node) -> list[tuple[str, Node]] | None:
        callee = name.parent if slot_of(name) == "field_expression.field" else name
        listed = child(callee and callee.parent, "arguments") if slot_of(callee) == "call_expression.function" else None
        return [("", each) for each in parts_of(listed)] if listed and listed.type == "arguments" else None

    def returned(self, function: Node) -> list[Node]:
        return []

    def bases(self, scope: Node) -> list[Node]:
        holder = child(scope, "extend") or scope
        written = scope.children_by_field_name("return_type") or (
            parts_of(holder) if holder.type != scope.type or "instance" in scope.type else []
        )
        listed = [each for base in written for each in (parts_of(base) if base.type == "compound_type" else [base])]
        return [each for each in listed if each.type in self.names or each.type.endswith(("_type", "type_identifier"))]

    def subtype_at(self, name: Node) -> Node | None:
        case = nearest(name, ["full_enum_case", "simple_enum_case"])
        return case if case and name in map(self.head, self.bases(case)) else super().subtype_at(name)

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        return tuple(".".join(re.findall(r"(?m)^package ++(?!object\b)([\w.]++)", file.source.decode())).split("."))

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        return Dependency(text_of(node)) if slot_of(node) == "package_identifier." else None

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        imports = (each for each in parts_of(child(scope, "body") or scope) if each.type == "import_declaration")
        stars = (star for each in imports if (star := first_of(each, "namespace_wildcard")))
        return [path for star in stars if (path := star.prev_named_sibling)]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return [near.path, *project.declaring(name, self)]


def _goes_on(name: Node) -> bool:
    return name.next_sibling is not None and name.next_sibling.type == "."
