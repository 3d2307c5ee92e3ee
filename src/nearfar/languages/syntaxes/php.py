"""PHP. A namespace is the one that a file declares."""

import re

from tree_sitter import Node

from nearfar.languages.syntax import (
    FUNCTIONS,
    TYPES,
    VARIABLES,
    BindingKind,
    Declaration,
    Dependency,
    Namespace,
    ParsedFile,
    ProjectFiles,
    Step,
    Syntax,
    accesses,
    ancestors,
    binders,
    child,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)

_CALLS = "member_call_expression nullsafe_member_call_expression scoped_call_expression"
_LOOP_PATTERNS = ("pair", "by_ref", "list_literal")


class PhpSyntax(Syntax):
    names = words("name")
    functions = words("function_definition method_declaration anonymous_function arrow_function")
    interfaces = words("interface_declaration")
    types = interfaces | words("class_declaration trait_declaration enum_declaration anonymous_class")
    binders = binders(
        TYPE="class_declaration.name interface_declaration.name trait_declaration.name enum_declaration.name",
        FUNCTION="function_definition.name method_declaration.name",
        VARIABLE="assignment_expression.left simple_parameter.name variadic_parameter.name property_element.name "
        "catch_clause.name enum_case.name",
        ATTRIBUTE="property_promotion_parameter.name",
    )
    declarators = words("variable_name.")
    patterns = words("list_literal.")
    keys = words("argument.name")
    accesses = accesses(
        "member_access_expression:object:name nullsafe_member_access_expression:object:name "
        "member_call_expression:object:name nullsafe_member_call_expression:object:name "
        "scoped_call_expression:scope:name scoped_property_access_expression:scope:name "
        "class_constant_access_expression:0:-1 qualified_name:0:-1"
    )
    name_wrappers = words("variable_name.")
    steps = steps(
        SAME="parenthesized_expression named_type optional_type variable_name clone_expression",
        EITHER="union_type type_list",
        CALL="function_call_expression:function " + " ".join(f"{each}:name" for each in _CALLS.split()),
        INSTANCE="object_creation_expression",
        LITERAL="string encapsed_string integer array_creation_expression",
        NULL="null primitive_type",
    )
    heritage = words("base_clause class_interface_clause")
    self_names = words("this self static")
    imports = words(
        "namespace_use_declaration require_expression require_once_expression "
        "include_expression include_once_expression"
    )
    calls = words("object_creation_expression.")
    has_separate_calls = has_open_namespaces = imports_names = True
    is_ordered = False

    def ignores_case(self, name: Node) -> bool:
        """Whether the name is a function's or a class's. Those of variables and constants keep their case."""
        slot = slot_of(name)
        is_constant = slot in ("const_element.", "enum_case.name") or (
            slot == "class_constant_access_expression." and name.prev_sibling
        )
        is_value = slot in ("variable_name.", "argument.name") or slot.endswith("access_expression.name")
        return not (is_constant or is_value) and (not text_of(name).isupper() or slot.endswith((".name", ".function")))

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str] | None:
        if statement.type == "namespace_use_declaration":
            return None
        written = re.search(r"[\w./-]++(?=['\"][\s)]*+\Z)", text_of(statement))
        return file.project.ending_in(written[0], file.path)[:1] if written else []

    def import_statement(self, name: Node) -> Node | None:
        return nearest(name, ["namespace_use_declaration"])

    def sees(self, name: Node, scope: Node) -> bool:
        return scope.type not in self.types

    def declaration(self, name: Node) -> Declaration | None:
        clause = next((each for each in ancestors(name) if each.type != "qualified_name"), name)
        if clause.type == "namespace_use_clause":
            is_bound = clause.end_byte == name.end_byte
            return Declaration(clause, BindingKind.IMPORT, origin=child(clause, 0)) if is_bound else None
        if clause.type == "const_element" and child(clause, 0) == name:
            return Declaration(clause, BindingKind.VARIABLE)
        if slot_of(name) == "variable_name.":
            whole = next(each for each in ancestors(name) if not each.parent or each.parent.type not in _LOOP_PATTERNS)
            if slot_of(whole) == "foreach_statement." and whole.parent and whole != child(whole.parent, 0):
                return Declaration(whole.parent, BindingKind.VARIABLE, is_whole=False)
        return super().declaration(name)

    def qualifier(self, name: Node) -> Node | None:
        group = name.parent.parent if name.parent and slot_of(name) == "namespace_use_clause." else None
        return group.prev_named_sibling if group and group.type == "namespace_use_group" else super().qualifier(name)

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type == "relative_scope":
            return Step.SUPER if node.text == b"parent" else Step.SELF, None
        return super().step(node)

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        slot = slot_of(name)
        if slot == "variable_name." or slot.endswith("access_expression.name"):
            return VARIABLES
        if slot.endswith(("call_expression.name", "call_expression.function")):
            return FUNCTIONS
        return (
            TYPES if text_of(name)[:1].isupper() and not text_of(name).isupper() and not self.qualifier(name) else None
        )

    def declared_type(self, declaration: Declaration) -> Node | None:
        is_property = declaration.node.type == "property_element"
        return child(declaration.node.parent, "type") if is_property else super().declared_type(declaration)

    def bases(self, scope: Node) -> list[Node]:
        uses = (each for each in parts_of(child(scope, "body") or scope) if each.type == "use_declaration")
        return [*(trait for each in uses for trait in parts_of(each) if "name" in trait.type), *super().bases(scope)]

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        # A method is passed as `[$cart, 'add']` or as `'Cart::add'`.
        element = literal.parent and literal.parent.parent
        pair = element.parent if element and slot_of(element) == "array_creation_expression." else None
        is_second = (
            pair and element and len(parts_of(pair)) == 2 and child(pair, 1) == element and len(parts_of(element)) == 1
        )
        is_callable = text_of(literal).endswith(f"::{name}") or (is_second and text_of(literal) == name)
        return False if is_callable else None

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        declared = re.search(rb"(?m)^(?:<\?php)?\s*+namespace ++([\w\\]++)", file.source)
        return tuple(declared[1].decode().split("\\")) if declared else ()

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [namespace, ()]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if slot_of(node) == "namespace_name.":
            return Dependency(text_of(node))  # A part of a namespace's name is no definition.
        if node.type != "namespace_name" or not (path := node.parent):
            return None
        is_absolute = text_of(path).startswith("\\") or "namespace_use" in f"{path.type} {slot_of(path)}"
        return Namespace((*(() if is_absolute else file.package), *text_of(node).split("\\")))
