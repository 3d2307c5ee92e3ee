"""Rust. A namespace is a module's path, which follows from its file's path."""

import re
from itertools import takewhile

from tree_sitter import Node

from nearfar.languages.syntax import (
    FUNCTIONS,
    NOT_FUNCTIONS,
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
    first_of,
    holds,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)

_STANDARD_CRATES = ("std", "core", "alloc")
_PRIMITIVES = words("bool char str u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64")
# The macros that fill in the names in a string: `format_args`, `eprintln`, `debug_assert`, `log::warn`.
_FORMATTING = re.compile(r"format|print|write|panic|assert|unreachable|bail|anyhow|trace|debug|info|warn|error")


class RustSyntax(Syntax):
    names = words("identifier type_identifier field_identifier shorthand_field_identifier")
    functions = words("function_item function_signature_item closure_expression")
    interfaces = words("trait_item")
    types = interfaces | words("struct_item enum_item union_item impl_item")
    namespaces = words("mod_item")
    blocks = words("block match_arm if_expression while_expression for_expression token_tree")
    binders = binders(
        TYPE="struct_item.name enum_item.name union_item.name trait_item.name type_item.name associated_type.name",
        FUNCTION="function_item.name function_signature_item.name macro_definition.name",
        VARIABLE="let_declaration.pattern let_condition.pattern parameter.pattern for_expression.pattern "
        "match_pattern. closure_parameters. const_item.name static_item.name field_declaration.name enum_variant.name",
        TYPE_PARAMETER="type_parameter.name",
        NAMESPACE="mod_item.name",
    )
    declarators = words("mut_pattern. ref_pattern. reference_pattern.")
    patterns = words(
        "tuple_pattern. tuple_struct_pattern. struct_pattern. field_pattern.pattern or_pattern. slice_pattern. "
        "captured_pattern."
    )
    accesses = accesses("field_expression:value:field scoped_identifier:path:name scoped_type_identifier:path:name")
    steps = steps(
        SAME="parenthesized_expression reference_expression:value unary_expression reference_type:type "
        "pointer_type:type dynamic_type:trait abstract_type:trait generic_function:function bracketed_type "
        "qualified_type:alias",
        EITHER="trait_bounds",
        CALL="call_expression:function",
        INSTANCE="struct_expression:name type_cast_expression:type",
        GENERIC="generic_type:type generic_type_with_turbofish:type",
        ARRAY="array_type:element",
        INDEX="index_expression",
        UNWRAP="try_expression await_expression",
        SELF="self",
        LITERAL="string_literal integer_literal primitive_type",
    )
    loops = words("for_expression.value")
    heritage = words("trait_bounds")
    wrappers = words("Box Rc Arc Pin")
    builtins = words("String Vec VecDeque HashMap BTreeMap HashSet Option Result") | wrappers | _PRIMITIVES
    getters = words("unwrap expect")
    self_names = words("Self")
    calls = words("macro_invocation.macro struct_expression.name generic_function.function")
    has_open_types = has_separate_calls = reexports = True

    def sees(self, name: Node, scope: Node) -> bool:
        if scope.type in ("mod_item", "source_file"):  # A module does not see the names of the one around it.
            return nearest(name, ("mod_item", "source_file")) == scope
        return scope.type not in self.types

    def declaration(self, name: Node) -> Declaration | None:
        path = name.parent if slot_of(name) == "scoped_identifier.name" else name
        if slot_of(path) in ("use_declaration.argument", "use_list.") or (
            slot_of(path) == "scoped_use_list.path" and path and _lists_self(path)
        ):
            return Declaration(path or name, BindingKind.IMPORT, origin=name)
        if slot_of(name) == "use_as_clause.alias" and name.parent:
            return Declaration(name.parent, BindingKind.IMPORT, origin=child(name.parent, "path"))
        if name.type == "shorthand_field_identifier" and name.parent:
            found = super().declaration(name.parent)
            return found and found._replace(origin=name)
        if slot_of(name) == "token_tree." and text_of(name).islower() and _neighbours(name) == ("|", "|"):
            return Declaration(name, BindingKind.VARIABLE, is_whole=False)  # A closure's parameter
        found = super().declaration(name)
        # In a pattern, a capital letter starts the name of a constant or a variant.
        is_pattern = found and found.kind is BindingKind.VARIABLE and not slot_of(name).endswith(".name")
        return None if is_pattern and text_of(name)[0].isupper() else found

    def block_of(self, declaration: Declaration) -> Node | None:
        if slot_of(declaration.node) == "if_expression.condition":  # `else` does not see what `if let` declares.
            return child(declaration.node.parent, "consequence")
        return super().block_of(declaration)

    def qualifier(self, name: Node) -> Node | None:
        slot, before = slot_of(name), name.prev_sibling
        if slot == "token_tree." and before and before.type in (".", "::"):  # A macro's arguments are only tokens.
            is_position = (before.prev_sibling or before).type == "integer_literal"  # As in `pair.0.name`
            return before if is_position else before.prev_sibling
        if slot == "token_tree." and text_of(name).islower() and _neighbours(name)[1] == ":":
            return name.next_sibling  # A field, of a type that is not known
        if slot in ("field_initializer.field", "field_pattern.name"):
            literal = next((each for each in ancestors(name) if each.type.startswith("struct_")), name)
            return child(literal, "name") or child(literal, "type")
        if qualifier := super().qualifier(name):
            return qualifier
        lists = (each for each in ancestors(name) if each.type == "scoped_use_list")
        return next((path for each in lists if not holds(path := child(each, "path"), name)), None)

    def method_arity(self, name: Node) -> int | None:
        if slot_of(name) == "field_expression.field" and slot_of(name.parent) == "call_expression.function":
            listed, receivers = child(name.parent and name.parent.parent, "arguments"), 0
        elif slot_of(name) in ("function_item.name", "function_signature_item.name"):
            listed, receivers = child(name.parent, "parameters"), 1
        else:
            return None
        parts = parts_of(listed) if listed and not listed.has_error else None
        return None if parts is None or any(each.type == "attribute_item" for each in parts) else len(parts) - receivers

    def may_be_key(self, name: Node) -> bool:
        return slot_of(name) in ("shorthand_field_initializer.", "token_tree.") and not self.qualifier(name)

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        is_position = node.type == "field_expression" and (child(node, "field") or node).type == "integer_literal"
        return (Step.SAME, None) if is_position else super().step(node)

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        macro = child(nearest(literal, ["macro_invocation"]), "macro")
        # `{name}` or `{name:?}`, but not `{{name}}`
        is_filled_in = re.search(rf"(?<!{{){{{re.escape(name)}[}}:]", text_of(literal))
        return True if macro and is_filled_in and _FORMATTING.search(text_of(macro)) else None

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        is_called = slot_of(name.parent) in ("call_expression.function", "generic_function.function")
        if slot_of(name) == "token_tree.":
            callable_kinds = FUNCTIONS if self.qualifier(name) else FUNCTIONS | VARIABLES
            return callable_kinds if text_of(name.next_sibling or name)[0] == "(" and text_of(name).islower() else None
        if slot_of(name) == "scoped_identifier.name" and is_called and text_of(name).islower():
            return FUNCTIONS
        if name.type != "field_identifier":
            return TYPES if slot_of(name).endswith(".path") else super().sought(name)
        return FUNCTIONS if is_called else NOT_FUNCTIONS

    def declared_type(self, declaration: Declaration) -> Node | None:
        return child(declaration.node, "bounds") or super().declared_type(declaration)

    def bases(self, scope: Node) -> list[Node]:
        return [trait] if (trait := child(scope, "trait")) else super().bases(scope)

    def subtype_at(self, name: Node) -> Node | None:
        if slot_of(name) != "token_tree.":
            return super().subtype_at(name)
        attribute = nearest(name, ["attribute_item"])
        if attribute and re.search(r"\bderive\(", text_of(attribute)):
            while attribute and attribute.type in ("attribute_item", "line_comment", "block_comment"):
                attribute = attribute.next_named_sibling
            return attribute
        # A macro's body is only tokens: `impl<T> Name<T> for Other {`.
        tokens = name.parent.children if name.parent else []
        position = tokens.index(name)
        before = [each.text for each in takewhile(_is_in_heading, reversed(tokens[:position]))]
        after = [each.text for each in takewhile(_is_in_heading, tokens[position + 1 :])]
        is_in_brackets = before.count(b"<") > before.count(b">") + 2 * before.count(b">>")
        return name if b"impl" in before and b"for" in after and b"for" not in before and not is_in_brackets else None

    def is_called(self, name: Node) -> bool | None:
        return False if slot_of(name.parent).startswith("tuple_struct_pattern") else super().is_called(name)

    def is_import(self, node: Node) -> bool:
        return node.type == "use_declaration" or (node.type == "mod_item" and not child(node, "body"))

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str] | None:
        name = child(statement, "name")
        return self.files_of((*file.package, text_of(name)), "", file, file.project) if name else None

    def receiver(self, scope: Node) -> Node | None:
        return child(scope, "type") if scope.type == "impl_item" else None

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        *folders, stem = file.path.removesuffix(".rs").split("/")
        return tuple(folders) if stem in ("lib", "main", "mod") else (*folders, stem)

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return []

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if node.type == "crate" or (node.type == "metavariable" and node.text == b"$crate"):
            sources = [count for count, name in enumerate(file.package, 1) if name == "src"]
            return Namespace(file.package[: sources[-1]] if sources else tuple(filter(None, file.folder.split("/"))))
        if node.type == "super" or (node.type == "self" and _starts_path(node)):
            inline = (child(each, "name") for each in ancestors(node) if each.type == "mod_item")
            here = (*file.package, *reversed([text_of(each) for each in inline if each]))
            path = node.parent if slot_of(node) == "scoped_identifier.name" else node
            return Namespace(here[: len(here) - text_of(path or node).count("super")])
        if node.type == "identifier" and _starts_path(node) and not self.qualifier(node):
            crates = project.declared_in("Cargo.toml", r'(?m)^name\s*+=\s*+"([^"]++)"')
            word = text_of(node)
            folder = next((crates[name] for name in crates if name.replace("-", "_") == word), None)
            if not file.bindings(word) and folder is not None:
                return Namespace((*filter(None, folder.split("/")), "src"))
            return Dependency(word) if word in _STANDARD_CRATES and not file.bindings(word) else None
        return None

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        found, pending = (
            [],
            [each for each in parts_of(child(scope, "body") or scope) if each.type == "use_declaration"],
        )
        for node in pending:
            if node.type == "use_wildcard":
                found += parts_of(node) or [path for each in ancestors(node) if (path := child(each, "path"))][:1]
            elif "use_" in node.type:
                pending += parts_of(node)
        return found

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        stems = ["/".join(namespace), *("/".join((*namespace, stem)) for stem in ("mod", "lib", "main"))]
        own = [path for stem in stems if (path := f"{stem}.rs") in project.paths]
        # A module may also be written inside its parent's file.
        return own or (self.files_of(namespace[:-1], name, near, project) if name and namespace else [])

    def files_extending(self, name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return [*project.in_folder(near.folder), *project.mentioning]


def _neighbours(token: Node) -> tuple[str, str]:
    return (token.prev_sibling or token).type, (token.next_sibling or token).type


def _is_in_heading(token: Node) -> bool:
    return token.type != ";" and not (token.type == "token_tree" and first_of(token, "{"))


def _starts_path(node: Node) -> bool:
    slot = slot_of(node)
    return slot.endswith(".path") or (slot == "token_tree." and _neighbours(node)[1] == "::")


def _lists_self(path: Node) -> bool:
    """Whether the list after a path has `self`, as in `use a::b::{self, c}`, which imports `b` too."""
    listed = child(path.parent, "list")
    return listed is not None and any(each.type == "self" for each in parts_of(listed))
