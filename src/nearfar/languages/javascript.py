"""What a JavaScript or TypeScript file holds besides definitions: its tests, and what it exports from elsewhere."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from nearfar.languages.definition import MAX_SIGNATURE_CHARS, Definition, DefinitionKind, signature_of

MAX_EXPORT_CHARS = 2_000
"""The length limit of an export's signature. It is higher than for others, as the names are all an export says."""

# `it`, `xdescribe`, `test.skip`, `Deno.test`, `test.describe.serial`, or the `it.each` of `it.each([1, 2])`
_TEST_CALLEE = re.compile(
    rb"(?:Deno\.|t\.(?=test))?(?:[xf]?(?:describe|it)|x?test|suite|context|specify|bench)"
    rb"(?:\s*+\.(?!step|extend|use|before|after)\w++)*+(?=\s*+(?:[(`<]|$))"
)
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_REFERENCES = ("identifier", "member_expression", "call_expression")
_COMMON_JS = re.compile(rb"(?:module\.)?exports(?:\.[\w$]++)?")


def tests_and_exports(statement: Node, source: bytes) -> Iterator[Definition]:
    """Yield the tests and exports of one statement, but not those of the statements inside it."""
    if statement.type == "export_statement":
        yield from _exports(statement, _exported_names(statement), source)
    elif statement.type == "expression_statement" and statement.named_child_count:
        inner = statement.named_children[0]
        inner = inner.named_children[0] if inner.type == "await_expression" and inner.named_child_count else inner
        if inner.type == "call_expression":
            yield from _test(statement, inner, source)
        elif inner.type == "assignment_expression":
            yield from _exports(statement, _assigned_names(inner, source), source)


def _test(statement: Node, call: Node, source: bytes) -> Iterator[Definition]:
    callee, arguments = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    if not (callee and arguments and (runner := _TEST_CALLEE.match(source, callee.start_byte, callee.end_byte))):
        return
    given = [each for each in arguments.named_children if each.type != "comment"]
    if not given or given[0].type in _FUNCTIONS:
        return
    is_text = given[0].type in ("string", "template_string")
    has_body = any(each.type in _FUNCTIONS for each in given) or (
        is_text and len(given) > 1 and given[-1].type in _REFERENCES
    )
    if has_body or (is_text and runner[0].endswith(b".todo")):
        written = " ".join(_text(given[0], source, MAX_SIGNATURE_CHARS).split())
        title = re.sub(r"\\(['\"`])", r"\1", written[1:-1]).strip() if is_text else written
        signature = f"{''.join(runner[0].decode().split())}({written})"
        yield _definition(statement, title or written, DefinitionKind.TEST, signature)


def _exported_names(statement: Node) -> list[Node]:
    """Return the names in `export {a as b}`, `export * as b from "c"`, `export * from "c"` and `export default a`."""
    for child in statement.named_children:
        if child.type == "export_clause":
            return [each.named_children[-1] for each in child.named_children if each.type == "export_specifier"]
        if child.type == "namespace_export":
            return child.named_children[-1:]
    return [child for child in statement.named_children if child.type in ("string", "identifier")]


def _assigned_names(assignment: Node, source: bytes) -> list[Node]:
    """Return the names in `module.exports = {a, b: c}`, `exports.a = a` and `module.exports = require("a")`."""
    left, right = assignment.child_by_field_name("left"), assignment.child_by_field_name("right")
    if not (left and right and _COMMON_JS.fullmatch(source, left.start_byte, left.end_byte)):
        return []
    # What holds a function is outlined as that function.
    if re.compile(rb"=>|\)\s*+\{").search(source, right.start_byte, right.end_byte):
        return []
    if right.type == "object":
        members = (each for each in right.named_children if each.type != "comment")
        return [each.child_by_field_name("key") or each for each in members]
    return [left.child_by_field_name("property") or left] if right.type in _REFERENCES else []


def _exports(statement: Node, names: list[Node], source: bytes) -> Iterator[Definition]:
    if names:
        written = _text(statement, source, statement.end_byte - statement.start_byte)
        bare = re.sub(r"(?<!\S)(?://.*+|/\*(?s:.*?)(?:\*/|\Z))", "", written)
        signature = signature_of(re.sub(r",\s*+\}", " }", bare), MAX_EXPORT_CHARS)
        for name in names:
            yield _definition(
                statement, _text(name, source, MAX_SIGNATURE_CHARS).strip("'\""), DefinitionKind.EXPORT, signature
            )


def _text(node: Node, source: bytes, most_bytes: int) -> str:
    return source[node.start_byte : min(node.end_byte, node.start_byte + most_bytes)].decode(errors="ignore")


def _definition(statement: Node, name: str, kind: DefinitionKind, signature: str) -> Definition:
    (row, column), (last_row, last_column) = statement.start_point, statement.end_point
    return Definition((name,), kind, signature, (row + 1, column), (last_row + 1, last_column), row + 1)
