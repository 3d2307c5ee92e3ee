"""C and C++. Includes are not followed: every name that is not `static` is taken to be visible everywhere."""

import re

from tree_sitter import Node

from nearfar.languages.registry import language_of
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
    ScopeKind,
    Step,
    Syntax,
    accesses,
    ancestors,
    binders,
    child,
    holds,
    literals,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)

_RECORDS = "class_specifier struct_specifier union_specifier"
_HAVE_PARAMETERS = words(
    "function_definition lambda_expression catch_clause declaration field_declaration parameter_declaration "
    "type_definition template_declaration"
)


class CSyntax(Syntax):
    names = words("identifier type_identifier field_identifier namespace_identifier")
    functions = words("function_definition lambda_expression preproc_function_def")
    types = words(_RECORDS)
    namespaces = words("namespace_definition")
    blocks = words("compound_statement for_statement for_range_loop if_statement while_statement catch_clause")
    binders = binders(
        TYPE="class_specifier.name struct_specifier.name union_specifier.name enum_specifier.name "
        "type_definition.declarator alias_declaration.name",
        FUNCTION="function_definition.declarator preproc_function_def.name",
        VARIABLE="declaration.declarator field_declaration.declarator parameter_declaration.declarator "
        "optional_parameter_declaration.declarator for_range_loop.declarator enumerator.name preproc_def.name "
        "preproc_params.",
        TYPE_PARAMETER="type_parameter_declaration.",
        NAMESPACE="namespace_definition.name",
    )
    declarators = words(
        "pointer_declarator.declarator reference_declarator. array_declarator.declarator init_declarator.declarator "
        "function_declarator.declarator parenthesized_declarator. qualified_identifier.name"
    )
    keys = words("field_designator.")
    accesses = accesses("field_expression:argument:field qualified_identifier:scope:name")
    name_wrappers = words("template_function.name template_type.name template_method.name destructor_name.")
    steps = steps(
        SAME="parenthesized_expression pointer_expression:argument type_descriptor:type template_function:name "
        "template_method:name",
        OFFSET="subscript_expression:argument",
        EITHER="conditional_expression:consequence",
        CALL="call_expression:function",
        INSTANCE="new_expression:type cast_expression:type compound_literal_expression:type",
        GENERIC="template_type:name",
        SELF="this",
        LITERAL="string_literal number_literal",
        NULL="null",
    )
    loops = words("for_range_loop.right")
    heritage = words("base_class_clause")
    wrappers = words("unique_ptr shared_ptr optional")
    builtins = words("string string_view vector map unordered_map set")
    getters = words("at front back")
    imports = words("preproc_include using_declaration")
    literals = literals(bool="true false")
    platform = "C"
    has_implicit_self = has_open_types = has_open_namespaces = has_overloads = has_type_tags = True

    def scope_kind(self, node: Node) -> ScopeKind | None:
        # `struct name` without a body only names the type, and a nameless namespace adds nothing to a name.
        is_bare = (node.type in self.types and not child(node, "body")) or (
            node.type in self.namespaces and not child(node, "name")
        )
        return None if is_bare else super().scope_kind(node)

    def scope_name(self, scope: Node) -> Node | None:
        return child(scope, "name") or (
            child(scope.parent, "declarator") if slot_of(scope) == "type_definition.type" else None
        )

    def declaration(self, name: Node) -> Declaration | None:
        if slot_of(name) == "qualified_identifier.name" and (using := _using(name)) and not _is_directive(using):
            return Declaration(using, BindingKind.IMPORT, origin=name)
        if not (found := super().declaration(name)):
            return None
        if found.node.type.endswith("_specifier"):
            return found if child(found.node, "body") else None
        if _is_stored_as(found.node, b"extern") and nearest(name, self.functions):
            return None  # It is no local, but the name from outside.
        whole = next((each for each in (name, *ancestors(name)) if slot_of(each) != "qualified_identifier.name"), name)
        owner = self.qualifier(name)
        if slot_of(whole) == "function_declarator.declarator" and found.kind is not BindingKind.TYPE:
            record = next((each for each in ancestors(name) if each.type in self.types), None)
            # A constructor's name is a use of its class.
            if (
                not child(found.node, "type")
                and name.text == (child(owner, "name") or owner or child(record, "name") or found.node).text
            ):
                return None
            found = found._replace(kind=BindingKind.FUNCTION)
        return found._replace(owner=owner)

    def block_of(self, declaration: Declaration) -> Node | None:
        if "parameter_declaration" in declaration.node.type:  # A prototype's parameters end with it.
            return nearest(declaration.node, _HAVE_PARAMETERS)
        return super().block_of(declaration)

    def qualifier(self, name: Node) -> Node | None:
        whole = name.parent if slot_of(name) in self.name_wrappers else name
        # `a::b::c` is parsed as `a::(b::c)`.
        if whole and slot_of(whole) == "qualified_identifier.scope" and (rest := whole.parent):
            return child(rest.parent, "scope") if slot_of(rest) == "qualified_identifier.name" else None
        if (
            slot_of(whole) == "qualified_identifier.name"
            and whole
            and whole.parent
            and not child(whole.parent, "scope")
        ):
            return whole.parent.child(0)  # The `::` of `::name`
        return super().qualifier(name)

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type.endswith("_specifier") and not child(node, "body") and (name := child(node, "name")):
            return Step.SAME, name
        return super().step(node)

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        if name.type in ("type_identifier", "namespace_identifier"):
            return TYPES
        # `stat(...)` is not `struct stat`, while C++'s `Stat(...)` may make an object.
        return FUNCTIONS | VARIABLES if name.type == "identifier" and text_of(name).islower() else None

    def is_called(self, name: Node) -> bool | None:
        if slot_of(name) == "declaration.type":  # `Box box(1)` calls a constructor.
            value = child(child(name.parent, "declarator"), "value")
            return value is not None and value.type == "argument_list"
        whole = next(
            (
                each
                for each in (name, *ancestors(name))
                if slot_of(each) not in ("qualified_identifier.name", "destructor_name.")
            ),
            name,
        )
        return False if slot_of(whole) == "function_declarator.declarator" else None

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        path = child(statement, "path")
        return file.project.ending_in(text_of(path)[1:-1], file.path)[:1] if path else []

    def declared_type(self, declaration: Declaration) -> Node | None:
        declared = child(declaration.node, "type")
        return None if declared and declared.type == "placeholder_type_specifier" else declared

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        holder = nearest(name, ["init_declarator", declaration.node.type])
        if holder and holder != declaration.node:
            return Step.SAME, child(holder, "value")
        return super().assigned(declaration, name)

    def receiver(self, scope: Node) -> Node | None:
        node = child(scope, "declarator") if scope.type == "function_definition" else None
        while node and node.type.endswith("_declarator"):
            node = child(node, "declarator") or child(node, 0)
        owner = None
        while node and node.type == "qualified_identifier":
            owner, node = child(node, "scope"), child(node, "name")
        return None if owner and holds(owner, scope) else owner

    def is_shared(self, declaration: Declaration, path: str) -> bool:
        if declaration.kind is BindingKind.IMPORT or declaration.node.type.endswith("parameter_declaration"):
            return False
        node = declaration.node
        is_static = _is_stored_as(node, b"static")
        is_own = node.type.startswith("preproc") or (is_static and slot_of(node) != "field_declaration_list.")
        return not (is_own and path.endswith((".c", ".cc", ".cpp", ".cxx")))

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if node.type == "::":
            return Namespace(())
        return Dependency("std") if node.type == "namespace_identifier" and node.text == b"std" else None

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        usings = (each for each in parts_of(child(scope, "body") or scope) if each.type == "using_declaration")
        return [parts_of(each)[-1] for each in usings if _is_directive(each) and parts_of(each)]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        included = re.findall(rb'#\s*+include\s*+["<](?:[^">\n]*/)?([\w-]++)', near.source)
        headers = [path for stem in included for path in project.named(stem.decode()) if language_of(path).is_header]
        return [*project.named(name), *headers, *project.mentioning]


def _is_stored_as(declaration: Node, storage: bytes) -> bool:
    return any(each.type == "storage_class_specifier" and each.text == storage for each in declaration.children)


def _using(name: Node) -> Node | None:
    holder = next((each for each in ancestors(name) if each.type != "qualified_identifier"), None)
    return holder if holder and holder.type == "using_declaration" else None


def _is_directive(using: Node) -> bool:
    """Whether a `using` brings in a whole namespace, as `using namespace a::b` does."""
    return any(each.type == "namespace" for each in using.children)
