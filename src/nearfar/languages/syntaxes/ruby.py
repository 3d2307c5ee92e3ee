"""Ruby. Modules and classes are both types, and any file may add to one."""

import re

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind
from nearfar.languages.syntax import (
    FUNCTIONS,
    BindingKind,
    Declaration,
    OutlineEntry,
    ParsedFile,
    Step,
    Syntax,
    accesses,
    binders,
    child,
    first_of,
    parts_of,
    slot_of,
    steps,
    text_of,
    word_of,
    words,
)

_TEST = re.compile(r"(?:RSpec\.)?(?:describe|context|it|specify|test)[ (]*+")


class RubySyntax(Syntax):
    names = words("identifier constant")
    functions = words("method singleton_method block do_block lambda")
    types = words("class module")
    binders = binders(
        TYPE="class.name module.name",
        FUNCTION="method.name singleton_method.name",
        VARIABLE="assignment.left method_parameters. block_parameters. lambda_parameters. optional_parameter.name "
        "keyword_parameter.name splat_parameter.name hash_splat_parameter.name block_parameter.name "
        "exception_variable. for.pattern operator_assignment.left array_pattern. keyword_pattern.value as_pattern.name",
    )
    declarators = words("scope_resolution.name")
    patterns = words("left_assignment_list. destructured_parameter. rest_assignment.")
    accesses = accesses("call:receiver:method scope_resolution:scope:name")
    steps = steps(
        SAME="parenthesized_statements:-1",
        CALL="call:method",
        SELF="self",
        LITERAL="string integer array hash simple_symbol",
        NULL="nil",
    )
    heritage = words("superclass")
    builtins = words("String Array Hash Integer File")
    calls = words("call.method")
    has_implicit_self = has_open_types = has_open_namespaces = True

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry] | None:
        if node.type != "call":
            return None
        title, body = child(child(node, "arguments"), 0), child(node, "block")
        if (
            title
            and body
            and _TEST.fullmatch(
                (node.text or b"")[: min(40, title.start_byte - node.start_byte)].decode(errors="replace")
            )
        ):
            written = text_of(title)[1:-1] if title.type == "string" else text_of(title)
            return [OutlineEntry((written.strip() or '""',), DefinitionKind.TEST, title, body)]
        names = filter(_is_attribute, parts_of(child(node, "arguments") or node))
        return [OutlineEntry((word_of(each),), DefinitionKind.DECLARATION, each) for each in names]

    def is_name(self, node: Node) -> bool:
        return node.type in self.names or _is_attribute(node)

    def is_called(self, name: Node) -> bool | None:
        is_new = slot_of(name) == "call.receiver" and (child(name.parent, "method") or name).text == b"new"
        # A bare name that is no local variable is a call.
        return is_new or (name.type == "identifier" and not self.declaration(name))

    def is_import(self, node: Node) -> bool:
        method = child(node, "method") if node.type == "call" and not child(node, "receiver") else None
        return method is not None and method.text in (b"require", b"require_relative", b"load", b"autoload")

    def import_statement(self, name: Node) -> Node | None:
        return None

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        written = first_of(first_of(child(statement, "arguments"), "string"), "string_content")
        stem = text_of(written).removesuffix(".rb") if written else ""
        is_relative = text_of(statement).startswith("require_relative")
        found = [] if is_relative else file.project.ending_in(f"lib/{stem}.rb", file.path)
        return (found or file.project.ending_in(f"{stem}.rb", file.path))[:1] if stem else []

    def is_lazy(self, statement: Node) -> bool:
        return text_of(statement).startswith("autoload")

    def declaration(self, name: Node) -> Declaration | None:
        if _is_attribute(name):
            return Declaration(name, BindingKind.FUNCTION)
        if name.type == "constant" and "_pattern." in slot_of(name):
            return None  # A pattern matches a constant, and binds only other names.
        found = super().declaration(name)
        return found and found._replace(owner=self.qualifier(name))

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        is_new = node.type == "call" and text_of(child(node, "method") or node) == "new" and child(node, "receiver")
        return (Step.INSTANCE, child(node, "receiver")) if is_new else super().step(node)

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        return FUNCTIONS if slot_of(name) == "call.method" else None

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        return Step.SAME, child(declaration.node, "right")

    def returned(self, function: Node) -> list[Node]:
        return []

    def bases(self, scope: Node) -> list[Node]:
        calls = (each for each in parts_of(child(scope, "body") or scope) if each.type == "call")
        mixing = (each for each in calls if text_of(child(each, "method") or each) in ("include", "extend", "prepend"))
        return [
            *(module for each in mixing for module in parts_of(child(each, "arguments") or each)),
            *super().bases(scope),
        ]


def _is_attribute(node: Node) -> bool:
    """Whether the node is the `:size` of `attr_reader :size`."""
    method = child(node.parent and node.parent.parent, "method") if node.type == "simple_symbol" else None
    return method is not None and method.text in (b"attr_reader", b"attr_writer", b"attr_accessor", b"attr")
