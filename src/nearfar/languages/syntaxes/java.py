"""Java and C#. A namespace is the package or namespace that a file declares."""

import re

from tree_sitter import Node

from nearfar.languages.syntax import (
    FUNCTIONS,
    NOT_FUNCTIONS,
    TYPES,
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
    first_of,
    literals,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)

_COLLECTIONS = "List Set Map Collection Iterable Iterator Queue Deque ArrayList HashMap HashSet Optional"
_CSHARP_TYPE_SLOTS = (
    ".type",
    ".returns",
    "base_list.",
    "type_argument_list.",
    "constructor_declaration.name",
    "is_expression.right",
    "as_expression.right",
)


class JavaSyntax(Syntax):
    names = words("identifier type_identifier")
    functions = words("method_declaration constructor_declaration compact_constructor_declaration lambda_expression")
    interfaces = words("interface_declaration")
    types = interfaces | words("class_declaration enum_declaration record_declaration annotation_type_declaration")
    blocks = words("block for_statement enhanced_for_statement catch_clause try_with_resources_statement switch_block")
    binders = binders(
        TYPE=" ".join(f"{each}.name" for each in types),
        FUNCTION="method_declaration.name annotation_type_element_declaration.name",
        VARIABLE="variable_declarator.name formal_parameter.name catch_formal_parameter.name resource.name "
        "enhanced_for_statement.name instanceof_expression.name lambda_expression.parameters inferred_parameters. "
        "enum_constant.name",
        TYPE_PARAMETER="type_parameter.",
    )
    accesses = accesses(
        "field_access:object:field method_invocation:object:name scoped_identifier:scope:name "
        "scoped_type_identifier:0:-1 method_reference:0:-1"
    )
    steps = steps(
        SAME="parenthesized_expression annotated_type:-1 wildcard:-1 type_bound assignment_expression:right",
        EITHER="ternary_expression:consequence catch_type",
        CALL="method_invocation:name",
        INSTANCE="object_creation_expression:type cast_expression:type",
        GENERIC="generic_type",
        ARRAY="array_type:element",
        INDEX="array_access:array",
        SELF="this",
        SUPER="super",
        LITERAL="string_literal class_literal integral_type floating_point_type boolean_type",
        NULL="null_literal",
    )
    loops = words("enhanced_for_statement.value")
    heritage = words("superclass super_interfaces extends_interfaces type_list")
    builtins = words(f"String StringBuilder Integer Long Double Boolean Character Class Math System {_COLLECTIONS}")
    getters = words("get next poll peek pop orElse orElseThrow")
    literals = literals(
        String="string_literal",
        Class="class_literal",
        char="character_literal",
        int="decimal_integer_literal hex_integer_literal",
        double="decimal_floating_point_literal",
        boolean="true false",
    )
    platform = "JVM"
    has_implicit_self = has_separate_calls = has_open_namespaces = has_overloads = imports_names = True

    def scope_kind(self, node: Node) -> ScopeKind | None:
        is_anonymous = node.type == "class_body" and not slot_of(node).endswith("declaration.body")
        return ScopeKind.TYPE if is_anonymous else super().scope_kind(node)

    def declaration(self, name: Node) -> Declaration | None:
        path = name.parent
        if slot_of(name) == "scoped_identifier.name" and path and slot_of(path) == "import_declaration.":
            return None if path.next_named_sibling else Declaration(path, BindingKind.IMPORT, origin=name)
        return super().declaration(name)

    def qualifier(self, name: Node) -> Node | None:
        if slot_of(name) == "element_value_pair.key":
            return child(nearest(name, ["annotation"]), "name")
        return super().qualifier(name)

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        is_outer_this = node.type == "field_access" and (child(node, "field") or node).type == "this"
        return (Step.INSTANCE, child(node, "object")) if is_outer_this else super().step(node)

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        slot = slot_of(name)
        if slot in ("method_invocation.name", "element_value_pair.key") or (
            slot == "method_reference." and name.prev_sibling
        ):
            return FUNCTIONS
        if name.type == "type_identifier" or slot == "constructor_declaration.name":
            return TYPES
        return None if slot.startswith("scoped_identifier") else NOT_FUNCTIONS

    def is_called(self, name: Node) -> bool | None:
        slot = slot_of(name)
        if slot == "method_reference.":
            return bool(name.prev_sibling or first_of(name.parent, "new"))
        return False if slot.endswith(("annotation.name", "constructor_declaration.name")) else None

    def unnamed_subtypes(self, scope: Node) -> list[Node]:
        constants = parts_of(child(scope, "body") or scope) if scope.type == "enum_declaration" else []
        return [body for each in constants if each.type == "enum_constant" and (body := child(each, "body"))]

    def declared_type(self, declaration: Declaration) -> Node | None:
        node = declaration.node
        if node.type == "enum_constant":
            return child(nearest(node, ["enum_declaration"]), "name")
        holder = node.parent if node.type == "variable_declarator" else node
        declared = child(holder, "type") or child(holder, "returns")
        if node.type == "instanceof_expression":
            declared = child(node, "right")
        elif node.type in ("catch_formal_parameter", "type_parameter"):
            declared = next((each for each in parts_of(node) if each.type in ("catch_type", "type_bound")), None)
        return None if declared and declared.text == b"var" else declared

    def bases(self, scope: Node) -> list[Node]:
        if scope.type != "class_body":
            return super().bases(scope)
        enum = nearest(scope, ["enum_declaration"])
        return list(filter(None, [child(scope.parent, "type") or child(enum, "name")]))

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        declared = re.search(rb"(?m)^\s*+(?:package|namespace) ++([\w.]++) *+;", file.source)
        return tuple(declared[1].decode().split(".")) if declared else ()

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [namespace]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if node.type == "identifier" and slot_of(node) == "scoped_identifier.scope":
            is_standard = node.text in (b"java", b"javax")
            if any(each.type in ("import_declaration", "package_declaration") for each in ancestors(node)):
                return (
                    Dependency(text_of(node))
                    if is_standard and file.package[:1] != (text_of(node),)
                    else Namespace((text_of(node),), True)
                )
        return None

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        imports = (parts_of(each) for each in parts_of(scope) if each.type == "import_declaration")
        return [parts[0] for parts in imports if len(parts) > 1] if scope.type == "program" else []

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        # Only a type that is not public may lie in a file of another name.
        return project.named(name) or ([*project.mentioning] if name[:1].isupper() else [])


class CSharpSyntax(JavaSyntax):
    names = words("identifier implicit_parameter")
    functions = JavaSyntax.functions | words("local_function_statement accessor_declaration operator_declaration")
    functions |= words("delegate_declaration indexer_declaration anonymous_method_expression")
    types = JavaSyntax.interfaces | words("class_declaration struct_declaration enum_declaration record_declaration")
    namespaces = words("namespace_declaration")
    blocks = words("block for_statement foreach_statement catch_clause using_statement")
    binders = binders(
        TYPE=" ".join(f"{each}.name" for each in (*types, "delegate_declaration")),
        FUNCTION="method_declaration.name local_function_statement.name",
        VARIABLE="variable_declarator.name parameter.name property_declaration.name event_declaration.name "
        "enum_member_declaration.name foreach_statement.left declaration_pattern.name declaration_expression.name "
        "catch_declaration.name lambda_expression.parameters",
        TYPE_PARAMETER="type_parameter.name",
    )
    keys = words("argument.name")
    accesses = accesses("member_access_expression:expression:name qualified_name:qualifier:name")
    name_wrappers = words("generic_name.")
    steps = steps(
        SAME="parenthesized_expression nullable_type:type postfix_unary_expression primary_constructor_base_type",
        EITHER="conditional_expression:consequence",
        CALL="invocation_expression:function",
        INSTANCE="object_creation_expression:type cast_expression:type as_expression:right",
        GENERIC="generic_name",
        ARRAY="array_type:type",
        INDEX="element_access_expression:expression",
        UNWRAP="await_expression",
        SELF="this",
        SUPER="base",
        LITERAL="string_literal interpolated_string_expression",
        NULL="null_literal",
    )
    loops = words("foreach_statement.right")
    heritage = words("base_list")
    builtins = words("String StringBuilder Math List IList IEnumerable Dictionary IDictionary HashSet Task")
    getters = words("First Last Single Dequeue Pop")
    imports = words("using_directive")
    literals = literals(
        string="string_literal", int="integer_literal", bool="boolean_literal", Type="typeof_expression"
    )
    platform = ".NET"
    has_separate_calls, has_open_types = False, True

    def declaration(self, name: Node) -> Declaration | None:
        if slot_of(name) == "using_directive.name" and name.parent:
            return Declaration(name.parent, BindingKind.IMPORT, origin=child(name.parent, -1))
        if slot_of(name) in ("tuple_pattern.name", "parenthesized_variable_designation.name"):
            return Declaration(name, BindingKind.VARIABLE, is_whole=False)
        return super().declaration(name)

    def arguments(self, name: Node) -> list[tuple[str, Node]] | None:
        listed = first_of(name.parent, "argument_list") if slot_of(name) == "constructor_initializer." else None
        return [("", each) for each in parts_of(listed)] if listed else super().arguments(name)

    def qualifier(self, name: Node) -> Node | None:
        whole = name.parent if slot_of(name) == "generic_name." else name
        if slot_of(whole) == "member_binding_expression.name":  # `a?.b`
            access = nearest(name, ["conditional_access_expression"])
            return child(access, "condition")
        if (
            slot_of(name) == "assignment_expression.left"
            and name.parent
            and slot_of(name.parent) == "initializer_expression."
        ):
            return name.parent.parent and name.parent.parent.parent
        after = name.next_sibling
        if after and after.type in ("=", ":") and name.parent:
            if slot_of(name) == "with_initializer.":  # `a with { B = 1 }`
                return child(name.parent.parent, 0)
            if slot_of(name) in ("subpattern.", "anonymous_object_creation_expression."):
                return name.parent  # `a is { B: 1 }` and `new { B = 1 }` name a member of a type that is not known.
        return super().qualifier(name)

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        whole = name.parent if slot_of(name) == "generic_name." else name
        return TYPES if slot_of(whole).endswith(_CSHARP_TYPE_SLOTS) else None

    def may_be_type(self, name: Node) -> bool:
        return slot_of(name) in ("member_access_expression.expression", "constant_pattern.")

    def short_name(self, word: str) -> str | None:
        return word.removesuffix("Attribute") if word.endswith("Attribute") else None

    def may_be_short(self, name: Node) -> bool:
        return (
            slot_of(name.parent if slot_of(name) in ("qualified_name.name", "generic_name.") else name)
            == "attribute.name"
        )

    def is_extension(self, function: Node) -> bool:
        first = child(child(function, "parameters"), 0)
        return first is not None and any(each.text == b"this" for each in first.children)

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        is_declarator = declaration.node.type == "variable_declarator"
        return (Step.SAME, child(declaration.node, 1)) if is_declarator else super().assigned(declaration, name)

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return Syntax.enclosing_namespaces(self, namespace)

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        holder = next((each for each in ancestors(node) if each.type != "qualified_name"), node)
        is_first = node.type == "identifier" and slot_of(node) in ("qualified_name.qualifier", "using_directive.")
        return Namespace((text_of(node),), True) if is_first and holder.type == "using_directive" else None

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        if scope.type not in ("compilation_unit", "namespace_declaration"):
            return []
        directives = (each for each in parts_of(child(scope, "body") or scope) if each.type == "using_directive")
        return [parts_of(each)[-1] for each in directives if parts_of(each) and not child(each, "name")]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return Syntax.files_of(self, namespace, name, near, project)

    def files_extending(self, name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        # The parts of a partial class are named alike: `Form.cs`, `Form.Designer.cs`.
        return [*project.named(near.path.rpartition("/")[2].partition(".")[0]), *project.mentioning]
