"""Kotlin. A namespace is the package that a file declares."""

import re
from itertools import islice

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind
from nearfar.languages.syntax import (
    FUNCTIONS,
    NOT_FUNCTIONS,
    TRAILING,
    TYPES,
    VARIABLES,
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
    literals,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    word_of,
    words,
)

_WRITTEN_TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type", "non_nullable_type")
_BODIES = ("class_body", "enum_class_body", "function_body", "block")
_HOLD_PROPERTIES = ("source_file", "class_body", "enum_class_body")
_GENERIC_CALL = re.compile(
    r"<[\w<>?*,. ]++(?<=>) ?[({]|<[\w<>?*,. ]*> \{"
)  # The grammar takes `a<B>(c)` for comparisons.
_KEYWORD_NAMES = {"secondary_constructor": "constructor", "anonymous_initializer": "init"}


class KotlinSyntax(Syntax):
    functions = words(
        "function_declaration secondary_constructor anonymous_initializer anonymous_function lambda_literal getter "
        "setter function_type"
    )
    types = words("class_declaration object_declaration object_literal")
    blocks = words("block for_statement catch_block when_expression")
    binders = binders(
        TYPE="class_declaration.name object_declaration.name type_alias.type",
        FUNCTION="function_declaration.name",
        TYPE_PARAMETER="type_parameter.",
    )
    accesses = accesses("navigation_expression:0:-1")
    steps = steps(
        SAME="parenthesized_expression parenthesized_type nullable_type:-1 non_nullable_type type_projection:-1 "
        "delegation_specifier:-1 explicit_delegation constructor_invocation annotated_expression:-1 "
        "qualified_identifier:-1",
        CALL="call_expression",
        INSTANCE="as_expression:right",
        INDEX="index_expression",
        SUPER="super_expression",
        LITERAL="string_literal multiline_string_literal number_literal float_literal",
    )
    heritage = words("delegation_specifiers")
    builtins = words(
        "String StringBuilder Int Long Double Float Boolean Char Byte ByteArray IntArray Unit Array List MutableList "
        "ArrayList Set MutableSet Map MutableMap HashMap Collection Iterable Iterator Sequence"
    )
    getters = words("first last single removeFirst removeLast next getValue")
    imports = words("import")
    declared_names = (
        r"(?m)^(?:\S.{0,200}?)??\b(?:class|interface|object|typealias|fun|va[lr]) ++(?!interface )"
        r"(?:<[^=\n]{1,200}?> )?(?:\w++(?:<[^=\n]{1,200}?>)?\??\.)*+`?(\w++)"
    )
    literals = literals(String="string_literal multiline_string_literal", Char="character_literal")
    platform = "JVM"
    has_implicit_self = has_open_namespaces = has_overloads = has_extensions = calls_values = imports_names = True

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        body = first_of(node, *_BODIES)
        if node.type in _KEYWORD_NAMES:
            keyword = first_of(node, _KEYWORD_NAMES[node.type]) or node
            return [OutlineEntry((_KEYWORD_NAMES[node.type],), kind, keyword, body)]
        name = child(node, "name") or first_of(first_of(node, "variable_declaration") or node, "identifier")
        if node.type == "companion_object":
            return [OutlineEntry(("Companion",), kind, name or first_of(node, "object") or node, body)]
        if not name or (node.type == "class_parameter" and not first_of(node, "val", "var")):
            return []
        if node.type == "property_declaration":
            if not node.parent or node.parent.type not in _HOLD_PROPERTIES:
                return []
            body = first_of(node, "getter", "setter")
            kind = DefinitionKind.FUNCTION if first_of(body, "function_body") else kind
        receiver = self.head(_receiver(node))
        names = (*([word_of(receiver)] if receiver else []), word_of(name))
        if not body and kind is DefinitionKind.TYPE:
            return [OutlineEntry(names, kind, name, is_all_header=True)]
        return [OutlineEntry(names, DefinitionKind.FIELD if node.type == "class_parameter" else kind, name, body)]

    def leads(self, node: Node) -> bool:
        # An annotation at the top level comes as an expression, or as a call whose `@` was hidden.
        is_annotation = node.type == "annotated_expression" or (
            node.type == "call_expression" and node.start_point[1] == 1
        )
        return is_annotation and slot_of(node) == "source_file."

    def scope_kind(self, node: Node) -> ScopeKind | None:
        if node.type == "class_body" and slot_of(node) == "enum_entry.":
            return ScopeKind.TYPE
        return super().scope_kind(node)

    def declaration(self, name: Node) -> Declaration | None:
        if not (parent := name.parent):
            return None
        if parent.type in ("import", "qualified_identifier") and (statement := nearest(name, ["import"])):
            is_bound = statement.end_byte - name.end_byte <= 1 and not first_of(statement, "*")
            return (
                Declaration(statement, BindingKind.IMPORT, origin=child(child(statement, 0), -1)) if is_bound else None
            )
        is_first = first_of(parent, "identifier") == name
        if parent.type == "variable_declaration" and (holder := parent.parent):
            is_whole = holder.type != "multi_variable_declaration"
            node = parent if holder.type == "lambda_parameters" else holder if is_whole else holder.parent
            return Declaration(node or holder, BindingKind.VARIABLE, is_whole)
        if is_first and parent.type in ("parameter", "class_parameter", "catch_block", "enum_entry", "setter"):
            return Declaration(parent, BindingKind.VARIABLE)
        return super().declaration(name)

    def block_of(self, declaration: Declaration) -> Node | None:
        if declaration.node.type == "class_parameter" and not first_of(declaration.node, "val", "var"):
            return nearest(declaration.node, ["class_declaration"])
        return super().block_of(declaration)

    def qualifier(self, name: Node) -> Node | None:
        slot, before = slot_of(name), name.prev_sibling
        if slot in ("user_type.", "qualified_identifier.", "callable_reference.", "infix_expression."):
            is_qualified = before and (before.type in (".", "::") or _is_infix(name))
            return name.prev_named_sibling if is_qualified else None
        if slot == "value_argument." and name.next_sibling and name.next_sibling.type == "=":
            return name.next_sibling  # A named argument may set a property, of a type that is not sought.
        found = super().qualifier(name)
        # The grammar reads `!a.b` as `(!a).b`.
        while found and found.type == "unary_expression" and found.children[0].type in ("!", "-"):
            found = child(found, "argument")
        return found

    def may_be_member(self, name: Node) -> bool:
        return not self.qualifier(name) and nearest(name, ["lambda_literal"]) is not None

    def has_other_receiver(self, name: Node) -> bool:
        lambdas = (each for each in ancestors(name) if each.type == "annotated_lambda")
        callees = (self.head(child(each.parent, 0)) for each in lambdas)
        return not self.qualifier(name) and any(each and each.text in (b"apply", b"run", b"with") for each in callees)

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type == "user_type":
            names = [each for each in parts_of(node) if each.type == "identifier"]
            return Step.GENERIC if first_of(node, "type_arguments") else Step.SAME, names[-1] if names else None
        if node.type == "this_expression":
            label = child(node, 0)
            named = (each for each in ancestors(node) if label and (child(each, "name") or each).text == label.text)
            if holder := next(named, None):
                return Step.SELF, child(holder, -1)
            return None if label or self.may_be_member(node) else (Step.SELF, None)
        is_trailing = first_of(node, "annotated_lambda") and not first_of(node, "value_arguments")
        if is_trailing and (callee := child(node, 0)) and callee.type == "call_expression":
            return Step.SAME, callee
        if node.type == "unary_expression" and first_of(node, "!!", "!"):
            return Step.SAME, child(node, "argument")
        if node.type == "binary_expression" and first_of(node, "?:"):
            return Step.SAME, child(node, "left")
        return super().step(node)

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        if slot_of(name) == "user_type.":
            return TYPES
        if slot_of(name) in ("qualified_identifier.", "callable_reference.") or first_of(name.parent, "::"):
            return None
        if not self.is_called(name):
            return NOT_FUNCTIONS
        # A call passes over a value of its name, unless there is no function.
        return TYPES | FUNCTIONS | (VARIABLES if text_of(name)[:1].isupper() else frozenset())

    def is_called(self, name: Node) -> bool | None:
        if slot_of(name) in ("this_expression.", "return_expression.label"):
            return False
        callee = name.parent if name.parent and super().qualifier(name) else name
        call = callee.parent
        is_generic = slot_of(callee) == "binary_expression.left" and _GENERIC_CALL.match(
            text_of((call and call.parent) or name), len(text_of(callee))
        )
        return (
            (call and call.type == "call_expression" and child(call, 0) == callee)
            or bool(is_generic)
            or _is_infix(name)
            or None
        )

    def arguments(self, name: Node) -> list[tuple[str, Node]] | None:
        callee = name.parent if name.parent and (super().qualifier(name) or slot_of(name) == "user_type.") else name
        if not (call := callee.parent) or call.type not in ("call_expression", "constructor_invocation"):
            return None
        listed = first_of(call, "value_arguments")
        given = [
            (text_of(each.children[0]) if first_of(each, "=") else "", each.children[-1])
            for each in (parts_of(listed) if listed else ())
        ]
        is_continued = listed and slot_of(call) == "call_expression." and not first_of(call.parent, "value_arguments")
        trailing = first_of(call, "annotated_lambda") or (
            first_of(call.parent, "annotated_lambda") if is_continued else None
        )
        return [*given, (TRAILING, trailing)] if trailing else given

    def declared_type(self, declaration: Declaration) -> Node | None:
        node = declaration.node
        if node.type == "enum_entry":
            return child(nearest(node, ["class_declaration"]), "name")
        holder = first_of(node, "variable_declaration") or node
        marks = [each for each in holder.children if each.type == (":" if node.type != "type_alias" else "=")]
        declared = marks[0].next_named_sibling if marks else None
        return declared if declared and declared.type in _WRITTEN_TYPES else None

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        mark = first_of(declaration.node, "=", "in")
        return Step.ITERATE if mark and mark.type == "in" else Step.SAME, mark and mark.next_named_sibling

    def returned(self, function: Node) -> list[Node]:
        body = first_of(function, "function_body")
        return parts_of(body) if body and first_of(body, "=") else []

    def extended_type(self, declaration: Declaration) -> Node | None:
        return _receiver(declaration.node)

    def is_interface(self, scope: Node) -> bool:
        return first_of(scope, "interface") is not None

    def bases(self, scope: Node) -> list[Node]:
        if scope.type == "class_body":
            return list(filter(None, [child(nearest(scope, ["class_declaration"]), "name")]))
        return super().bases(scope)

    def subtype_at(self, name: Node) -> Node | None:
        base = next((each for each in islice(ancestors(name), 3) if each.type == "delegation_specifier"), None)
        return base.parent.parent if base and base.parent and self.head(base) == name else None

    def unnamed_subtypes(self, scope: Node) -> list[Node]:
        entries = parts_of(body) if (body := first_of(scope, "enum_class_body")) else []
        return [own for each in entries if each.type == "enum_entry" and (own := first_of(each, "class_body"))]

    def receiver(self, scope: Node) -> Node | None:
        return _receiver(scope.parent if scope.type in ("getter", "setter") and scope.parent else scope)

    def is_shared(self, declaration: Declaration, path: str) -> bool:
        modifiers = first_of(declaration.node, "modifiers")
        is_private = text_of(first_of(modifiers, "visibility_modifier") or declaration.node) == "private"
        is_top_level = slot_of(declaration.node) == "source_file."
        return super().is_shared(declaration, path) and not (
            is_private and is_top_level and declaration.kind is not BindingKind.TYPE
        )

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        before = literal.prev_sibling
        return True if before and before.text == b"$" and re.match(rf"{re.escape(name)}\b", text_of(literal)) else None

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        declared = re.search(rb"(?m)^package ++([\w.`]++)", file.source)
        return tuple(declared[1].decode().replace("`", "").split(".")) if declared else ()

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [namespace]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if slot_of(node) != "qualified_identifier." or node.prev_sibling:
            return None
        is_standard = node.text in (b"java", b"javax", b"kotlin", b"android") and file.package[:1] != (text_of(node),)
        return Dependency(text_of(node)) if is_standard else Namespace((text_of(node),), True)

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        imports = (each for each in parts_of(scope) if each.type == "import") if scope.type == "source_file" else ()
        return [parts_of(each)[0] for each in imports if first_of(each, "*") and parts_of(each)]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return [near.path, *project.declaring(name, self)]


def _receiver(node: Node) -> Node | None:
    """Return the `List<T>` of `fun List<T>.name()` or `val List<T>.name`."""
    dot = first_of(node, ".") if node.type in ("function_declaration", "property_declaration") else None
    return dot and dot.prev_named_sibling


def _is_infix(name: Node) -> bool:
    return slot_of(name) == "infix_expression." and child(name.parent, 1) == name
