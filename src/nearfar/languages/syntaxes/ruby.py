"""Ruby. Modules and classes are both types, and any file may add to one."""

from tree_sitter import Node

from nearfar.languages.syntax import (
    FUNCTIONS,
    BindingKind,
    Declaration,
    Step,
    Syntax,
    accesses,
    binders,
    child,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)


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
    has_implicit_self = has_open_types = has_open_namespaces = True

    def declaration(self, name: Node) -> Declaration | None:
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
