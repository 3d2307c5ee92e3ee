"""Swift. A namespace is a target of a package, or else the whole project."""

import re
from itertools import islice, takewhile

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind, name_parts
from nearfar.languages.syntax import (
    FUNCTIONS,
    TRAILING,
    TYPES,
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
    literals,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    word_of,
    words,
)

_BODIES = ("class_body", "enum_class_body", "protocol_body", "function_body", "computed_property")
_HOLD_PROPERTIES = ("source_file", "class_body", "enum_class_body", "protocol_body")
_KEYWORD_NAMES = {"init_declaration": "init", "deinit_declaration": "deinit", "subscript_declaration": "subscript"}
_PROPERTIES = ("property_declaration", "protocol_property_declaration")
# The grammar gives the call in `try a.b()`, `!a()` and `a + b()` all that stands before it as its callee.
_END_IN_A_CALLEE = words(
    "try_expression await_expression prefix_expression additive_expression multiplicative_expression "
    "comparison_expression equality_expression conjunction_expression disjunction_expression nil_coalescing_expression "
    "ternary_expression range_expression infix_expression bitwise_operation"
)


class SwiftSyntax(Syntax):
    names = words("simple_identifier type_identifier")
    functions = words(
        "function_declaration protocol_function_declaration init_declaration deinit_declaration subscript_declaration "
        "lambda_literal computed_property willset_didset_block function_type"
    )
    interfaces = words("protocol_declaration")
    types = interfaces | words("class_declaration")
    blocks = words("statements if_statement for_statement while_statement switch_entry catch_block")
    binders = binders(
        TYPE="class_declaration.name protocol_declaration.name typealias_declaration.name",
        FUNCTION="function_declaration.name protocol_function_declaration.name",
        VARIABLE="parameter.name lambda_parameter.name enum_entry.name",
        TYPE_PARAMETER="type_parameter.",
    )
    keys = words("value_argument_label. parameter.external_name tuple_type_item.name enum_type_parameters.")
    steps = steps(
        SAME="try_expression:-1 await_expression:-1 optional_type existential_type opaque_type type_annotation:-1 "
        "inheritance_specifier navigation_expression:-1 navigation_suffix nil_coalescing_expression postfix_expression "
        "directly_assignable_expression",
        EITHER="protocol_composition_type",
        INSTANCE="as_expression:-1 constructor_expression",
        ARRAY="array_type dictionary_type:-1",
        SELF="self_expression",
        SUPER="super_expression",
        LITERAL="line_string_literal multi_line_string_literal integer_literal real_literal boolean_literal",
    )
    builtins = words("String Int Double Bool Array Set Dictionary")
    self_names = words("Self")
    declared_names = r"\b(?:class|struct|enum|protocol|actor|extension|typealias|func|let|var) ++(?:\w++\.)*+`?(\w++)"
    literals = literals(String="line_string_literal", Bool="boolean_literal")
    platform = "C"
    has_implicit_self = has_open_types = has_open_namespaces = has_overloads = has_labels = calls_values = True

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        body = first_of(node, *_BODIES, "willset_didset_block")
        if node.type in _KEYWORD_NAMES:
            keyword = first_of(node, _KEYWORD_NAMES[node.type]) or node
            return [OutlineEntry((_KEYWORD_NAMES[node.type],), kind, keyword, body)]
        if node.type in _PROPERTIES:
            if not node.parent or node.parent.type not in _HOLD_PROPERTIES:
                return []
            kind = DefinitionKind.FUNCTION if body else kind
            names = [first_of(each, "simple_identifier") for each in node.children if each.type == "pattern"]
        elif node.type == "enum_entry":
            names = [each for each in node.children_by_field_name("name") if each.type == "simple_identifier"]
        else:
            names = [child(node, "name") or first_of(node, "simple_identifier")]
        if _is_extension(node):
            return [
                OutlineEntry(name_parts(text_of(each)), DefinitionKind.DECLARATION, each, body)
                for each in names
                if each
            ]
        is_all_header = not body and (kind is DefinitionKind.TYPE or node.type == "enum_entry")
        return [OutlineEntry((word_of(each),), kind, each, body, None, is_all_header) for each in names if each]

    def is_name(self, node: Node) -> bool:
        return node.type in self.names or node.type == "init"

    def scope_name(self, scope: Node) -> Node | None:
        return child(scope, "name") if scope.type in self.types or "function_declaration" in scope.type else None

    def declaration(self, name: Node) -> Declaration | None:
        if not (parent := name.parent):
            return None
        if name.type == "init" or parent.type == "associatedtype_declaration":
            kind = BindingKind.FUNCTION if name.type == "init" else BindingKind.TYPE
            return Declaration(parent, kind) if child(parent, "name") == name else None
        if parent.type != "pattern" and slot_of(name).endswith(".bound_identifier"):  # `if let name = value`
            return Declaration(parent, BindingKind.VARIABLE) if _after(name, "=", ":") else None
        if parent.type == "pattern" and (name.prev_sibling or name).type != ".":
            patterns = list(takewhile(lambda each: each.type == "pattern", ancestors(name)))
            holder = patterns[-1].parent or parent
            if holder.type in (*_PROPERTIES, "for_statement"):
                return Declaration(holder, BindingKind.VARIABLE, len(patterns) == 1)
            if any(first_of(each, "value_binding_pattern") for each in patterns) and not name.next_sibling:
                return Declaration(holder, BindingKind.VARIABLE, is_whole=False)
        return super().declaration(name)

    def qualifier(self, name: Node) -> Node | None:
        if not (parent := name.parent) or not (before := name.prev_sibling) or before.type != ".":
            return None
        if parent.type == "navigation_suffix":
            target = child(parent.parent, "target")
            while target and target.type in _END_IN_A_CALLEE and (target.child(0) or target).type != ".":
                target = child(target, -1)
            return target
        # Nothing is written before `.success`, whose type follows from its use.
        return name.prev_named_sibling if parent.type == "user_type" else before

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type == "user_type":
            names = [each for each in parts_of(node) if each.type == "type_identifier"]
            return Step.GENERIC if first_of(node, "type_arguments") else Step.SAME, names[-1] if names else None
        if node.type == "call_expression":
            callee, listed = child(node, 0), first_of(child(node, -1), "value_arguments")
            if callee and not listed and (child(callee, -1) or callee).type == "call_expression":
                return Step.SAME, callee  # A trailing closure, after `try a()`
            return Step.INDEX if listed and first_of(listed, "[") else Step.CALL, callee
        if node.type in ("tuple_expression", "tuple_type", "tuple_type_item") and node.named_child_count == 1:
            return Step.SAME, child(node, 0)
        return super().step(node)

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        # `request(a)` and the property `request` may both be members.
        return TYPES if name.type == "type_identifier" else TYPES | FUNCTIONS if self._call(name) else None

    def is_called(self, name: Node) -> bool | None:
        if (name.prev_sibling or name).type == "." and (name.next_sibling or name).type == "(":
            return False  # Only in a pattern, as in `case .retry(let info)`, is the bracket the name's sibling.
        return self._call(name) is not None or None

    def arguments(self, name: Node) -> list[tuple[str, Node]] | None:
        if not (call := self._call(name)) or not (suffix := child(call, -1)):
            return None
        listed = first_of(suffix, "value_arguments")
        given = [
            (text_of(label) if (label := child(each, "name")) else "", each.children[-1])
            for each in (parts_of(listed) if listed else ())
        ]
        if (only := child(listed, 0)) and (labels := only.children_by_field_name("reference_specifier")):
            return [(text_of(each).strip("_"), each) for each in labels if each.is_named]  # `move(from:to:)` as a value
        outer = next(
            (each for each in ancestors(call) if each.type not in ("try_expression", "await_expression")), call
        )
        is_continued = outer.type == "call_expression" and not first_of(child(outer, -1), "value_arguments")
        suffixes = [suffix, child(outer, -1) or suffix] if is_continued else [suffix]
        return [
            *given,
            *((TRAILING, each) for own in suffixes for each in own.children if each.type == "lambda_literal"),
        ]

    def declared_type(self, declaration: Declaration) -> Node | None:
        node = declaration.node
        if node.type == "enum_entry":
            return child(nearest(node, self.types), "name")
        if node.type in (*_PROPERTIES, "for_statement"):
            return first_of(node, "type_annotation")
        mark = first_of(
            node, "->" if declaration.kind is BindingKind.FUNCTION else "=" if "alias" in node.type else ":"
        )
        declared = mark and mark.next_named_sibling
        return declared.next_named_sibling if declared and declared.type.endswith("_modifiers") else declared

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        if declaration.node.type == "for_statement":
            return Step.ITERATE, child(declaration.node, "collection")
        written = name.parent if name.parent and name.parent.type == "pattern" else name
        return Step.SAME, written.next_named_sibling if _after(written, "=") else None

    def returned(self, function: Node) -> list[Node]:
        return []

    def bases(self, scope: Node) -> list[Node]:
        return [each for each in scope.named_children if each.type == "inheritance_specifier"]

    def subtype_at(self, name: Node) -> Node | None:
        base = next((each for each in islice(ancestors(name), 3) if each.type == "inheritance_specifier"), None)
        return base.parent if base and name.parent and self.head(name.parent) == name else None

    def receiver(self, scope: Node) -> Node | None:
        return child(scope, "name") if _is_extension(scope) else None

    def extension_at(self, name: Node) -> Node | None:
        holder = name.parent and name.parent.parent
        return holder if holder and _is_extension(holder) and self.head(child(holder, "name")) == name else None

    def is_shared(self, declaration: Declaration, path: str) -> bool:
        visibility = first_of(first_of(declaration.node, "modifiers"), "visibility_modifier")
        is_private = visibility is not None and visibility.text in (b"private", b"fileprivate")
        return not (is_private and slot_of(declaration.node) == "source_file.")

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        target = re.match(r"(.*?/|)(?:Sources|Tests|Examples|Plugins|Tools)/([^/]++)/", file.path)
        return (target[2] if target and f"{target[1]}Package.swift" in file.project.paths else "",)

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [namespace]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if slot_of(node.parent) != "import_declaration.":
            return None
        return Namespace(
            (text_of(node) if any("Sources/" in each for each in project.folders_named(text_of(node))) else "",)
        )

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        named = child(first_of(statement, "identifier"), 0)
        folders = tuple(
            f"{each}/" for each in file.project.folders_named(text_of(named or statement)) if "Sources/" in each
        )
        return [path for path in sorted(file.project.paths) if path.startswith(folders)]

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        imports = (each for each in parts_of(scope) if each.type == "import_declaration")
        return [name for each in imports if (name := child(first_of(each, "identifier"), 0))]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return [near.path, *project.declaring(name, self)]

    def _call(self, name: Node) -> Node | None:
        node = name
        while (parent := node.parent) and parent.end_byte == name.end_byte:
            node = parent
        is_call = parent and parent.type == "call_expression" and not text_of(child(parent, -1) or name).startswith("[")
        return parent if is_call else None


def _is_extension(node: Node) -> bool:
    return node.type == "class_declaration" and first_of(node, "extension") is not None


def _after(node: Node, *marks: str) -> bool:
    """Whether one of the marks comes right after the node."""
    return node.next_sibling is not None and node.next_sibling.type in marks
