"""Find the definitions in a file with tree-sitter."""

import re
import time
from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node, Parser, Point

from nearfar.languages.definition import (
    MAX_HEADER_CHARS,
    MAX_SIGNATURE_CHARS,
    Definition,
    DefinitionKind,
    name_parts,
    signature_of,
)
from nearfar.languages.grammars import Grammar
from nearfar.languages.javascript import tests_and_exports
from nearfar.languages.syntax import OutlineEntry, Syntax

MAX_PARSE_SECONDS = 10
HIDDEN_PREFIX = b"\v"
"""The stand-in for a hidden macro that belongs to the definition after it. A parser sees it as white space."""
_STAND_INS = {"word": b"_", "semicolon": b";"}
_CHUNK_BYTES = 4096
_MAX_HEADER_BYTES = 8 * MAX_HEADER_CHARS

_ADJACENT = re.compile(rb"[ \t\r]*+\n?[ \t]*+")
_COMMENT_MARK = re.compile(rb"//|/\*|#|--")
_CAST_PARAMETERS = re.compile(r"(?<!operator)(?<!operator )\(\).*", re.DOTALL)  # As in `operator bool() const`.
_DECORATION = {
    "decorator",
    "annotation",
    "marker_annotation",
    "attribute_list",
    "comment",
    "line_comment",
    "block_comment",
}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_ANONYMOUS_FUNCTIONS = {*_FUNCTION_VALUES, "func_literal", "lambda_expression", "do_block", "global_statement"}
_DEFINE_ONLY_WITH_A_BODY = {"class_specifier", "struct_specifier", "union_specifier", "enum_specifier"}
_DEFINE_ONLY_FUNCTIONS = {"assignment_expression", "pair"}
_ASSIGNMENTS = {"variable_declarator", *_DEFINE_ONLY_FUNCTIONS}
_STATEMENTS = {"expression_statement", "export_statement"}
_NAME_FIELDS = ("name", "declarator", "left", "key", "property")
_ASSIGNABLE = {"identifier", "constant", "type", "member_expression"}


class Parsed(NamedTuple):
    intact: list[Definition]
    damaged: list[Definition]
    """The definitions with a syntax error inside, whose end may be wrong."""
    docs: list[tuple[int, int]]
    """The first and last line of each definition's doc comment."""


class ParseTree(NamedTuple):
    root: Node
    source: bytes
    readable: bytes
    """The text that the parser was given: the file, less what would mislead it. Every byte keeps its offset."""
    has_errors: bool


class _Start(NamedTuple):
    """Where a definition begins, which may be before its own node."""

    point: tuple[int, int]
    header_byte: int
    doc: tuple[int, int] | None = None


def parser_for(grammar: Grammar) -> Parser:
    return Parser(loaded(grammar.loader))


@cache
def loaded(loader: str) -> tree_sitter.Language:
    return tree_sitter.Language(resolve_name(loader)())


def hide_macros(pattern: str, source: bytes) -> bytes:
    """Blank out the macros and directives that mislead a parser. Every other byte keeps its offset."""
    hidden = bytearray(source)
    for match in re.finditer(pattern.encode(), source, re.MULTILINE) if pattern else ():
        for group in (name for name, text in match.groupdict().items() if text) if match.lastgroup else ():
            blank = HIDDEN_PREFIX if group.startswith("prefix") else _STAND_INS.get(group, b" ")
            blanked = re.sub(rb"[^\r\n]", blank, match[group])
            hidden[match.start(group) : match.end(group)] = (
                match[group][-1:] + blanked[:-1] if group == "opening" else blanked
            )
    return bytes(hidden)


def parse(grammar: Grammar, source: bytes, readable: bytes | None = None) -> ParseTree:
    """Parse a file, or the `readable` code in it. If time runs out, the rest of the file counts as an error."""
    code = hide_macros(grammar.macros, source if readable is None else readable)
    deadline = time.monotonic() + MAX_PARSE_SECONDS

    def read_chunk(offset: int, _: Point) -> bytes:
        return code[offset : offset + _CHUNK_BYTES] if time.monotonic() < deadline else b""

    tree = parser_for(grammar).parse(read_chunk)
    is_late = time.monotonic() >= deadline
    if not is_late:  # A tree that holds its text gives a node's far more quickly. Nothing changed, so all is reused.
        tree = parser_for(grammar).parse(code, tree)
    return ParseTree(tree.root_node, source, code, tree.root_node.has_error or is_late)


def parse_definitions(grammar: Grammar, syntax: Syntax, tree: ParseTree, rows: Sequence[int] | None = None) -> Parsed:
    """Return a file's definitions, not yet nested. Given sorted `rows`, only those around them are sure to come."""
    source, parsed = tree.source, Parsed([], [], [])
    listed = (grammar.types, grammar.functions, grammar.values, grammar.declarations)
    kinds = {each: kind for kind, types in zip(DefinitionKind, listed, strict=False) for each in types.split()}
    statements = _STATEMENTS if grammar.is_javascript else set()
    for node, start, end, is_local in _defining_nodes(tree, grammar, syntax, kinds, statements, rows):
        found = parsed.damaged if node.has_error else parsed.intact
        if node.type in statements:
            found.extend(tests_and_exports(node, source))
            continue
        usual = kinds.get(node.type, DefinitionKind.VALUE)
        entries = syntax.defines(node, usual)
        for each in _by_fields(node, usual, source) if entries is None else entries:
            if is_local and each.kind is DefinitionKind.VALUE:
                continue
            header = _header(node, each, start.header_byte, source)
            most_chars = (
                MAX_SIGNATURE_CHARS if each.kind is DefinitionKind.VALUE and not each.body else MAX_HEADER_CHARS
            )
            found.append(
                Definition(
                    each.names,
                    each.kind,
                    signature_of(header, most_chars),
                    start=(start.point[0] + 1, start.point[1]),
                    end=_end(each.last or end),
                    name_line=each.name.start_point[0] + 1,
                )
            )
            parsed.docs.extend(filter(None, [start.doc, _inner_doc(each.body)]))
    return parsed


def _by_fields(node: Node, usual: DefinitionKind, source: bytes) -> list[OutlineEntry]:
    if (kind := _kind(node, usual)) is None:
        return []
    return [OutlineEntry(name_parts(name), kind, holder, _body(node)) for name, holder in _names(node, source)]


def _defining_nodes(
    tree: ParseTree,
    grammar: Grammar,
    syntax: Syntax,
    defining: Container[str],
    statements: Container[str],
    rows: Sequence[int] | None,
) -> Iterator[tuple[Node, _Start, Node, bool]]:
    """Yield each node that may define a name, where it starts, the node that ends it, and whether a lambda holds it.

    The walk keeps its own stack, since nesting has no limit and tree-sitter finds parents and siblings slowly.
    """
    leading, wrappers, source = set(grammar.leading.split()), set(grammar.wrappers.split()), tree.readable
    comments_start: tuple[int, int] | None = None
    comments_end_byte, doc = 0, None
    stack: list[tuple[Node, tuple[_Start, Node] | None, bool]] = [(tree.root, None, False)]
    while stack:
        node, wrapper, is_local = stack.pop()
        is_leading = node.type in leading or syntax.leads(node)
        if is_leading or node.type in defining or node.type in wrappers:
            first = syntax.start_of(node)
            own_point, own_byte = _own_start(first, source)
            follows_comments = comments_start and _ADJACENT.fullmatch(source, comments_end_byte, own_byte)
            point, doc = (comments_start, doc) if comments_start and follows_comments else (own_point, None)
            if is_leading:
                comments_start = point if _leads(node, source) or point != own_point else None
                comments_end_byte = node.end_byte - source.endswith(b"\n", 0, node.end_byte)
                doc = _longer_doc(doc, node, source)
                if "comment" in node.type or node.type not in defining:
                    continue
            header_byte = own_byte if own_byte < node.start_byte else _header_byte(node)
            wrapper = wrapper or (_Start(point, header_byte, doc), node)
            if node.type in defining or node.type in statements:
                yield node, wrapper[0], node if wrapper[1].has_error else wrapper[1], is_local
            if is_leading:
                continue
        children = node.named_children
        if node.type == "enum_body":  # In TypeScript, a member without a value is a bare name.
            for member in (child for child in children if child.type == "property_identifier"):
                yield member, _Start(member.start_point, member.start_byte), member, is_local
        if node.type not in wrappers or _is_group(node, children, defining):
            wrapper = None
        is_local = is_local or (node.type in _ANONYMOUS_FUNCTIONS and not grammar.lists_properties)
        if node.type in _ASSIGNMENTS and (function := _value(node)) and function.type == "function_expression":
            children, is_local = function.named_children, True  # `_names` gives the function's name too.
        stack += [(child, wrapper, is_local) for child in reversed(children if rows is None else _near(children, rows))]


def _near(siblings: list[Node], rows: Sequence[int]) -> list[Node]:
    """Keep the nodes that hold one of the rows, and the signature before such a node."""
    kept = []
    for position, node in enumerate(siblings):
        last = siblings[min(position + node.type.endswith("_signature"), len(siblings) - 1)]
        index = bisect_left(rows, node.start_point[0])
        if index < len(rows) and rows[index] <= last.end_point[0]:
            kept.append(node)
    return kept


def _longer_doc(doc: tuple[int, int] | None, leader: Node, source: bytes) -> tuple[int, int] | None:
    """Add a leading node to the lines of a doc comment. A decorator or an attribute ends it."""
    if "comment" not in leader.type and not source.startswith((b"@doc", b"@typedoc"), leader.start_byte):
        return doc
    first, last = leader.start_point[0] + 1, leader.end_point[0] + bool(leader.end_point[1])
    return (doc[0] if doc and doc[1] + 1 >= first else first), last


def _inner_doc(body: Node | None) -> tuple[int, int] | None:
    """Return the lines of Python's docstring or Elixir's `@moduledoc`."""
    first = body.named_child(0) if body and body.type in ("block", "do_block") and body.named_child_count else None
    if not first or not re.match(rb"[rRuU]?(?:\"\"\"|''')|@moduledoc", first.text or b""):
        return None
    return first.start_point[0] + 1, first.end_point[0] + 1


def _own_start(node: Node, source: bytes) -> tuple[tuple[int, int], int]:
    """Return the point and byte at which a node starts, counting the macros that were hidden right before it."""
    before = source[max(0, node.start_byte - _MAX_HEADER_BYTES) : node.start_byte]
    gap = before[len(before.rstrip()) :].rpartition(b"\n\n")[2]
    _, hidden, rest = gap.partition(HIDDEN_PREFIX)
    row, start = node.start_point[0] - rest.count(b"\n"), node.start_byte - len(hidden + rest)
    return (row, start - source.rfind(b"\n", 0, start) - 1 if hidden else node.start_point[1]), start


def _leads(comment: Node, source: bytes) -> bool:
    """Whether a comment is about what follows it: not one that trails code, nor Rust's comment on a whole module."""
    column, start = comment.start_point[1], comment.start_byte
    is_first = column < _MAX_HEADER_BYTES and not source[start - column : start].strip()
    return is_first and not source.startswith(b"#!", start) and not comment.child_by_field_name("inner")


def _is_group(wrapper: Node, children: list[Node], defining: Container[str]) -> bool:
    """Whether a wrapper holds several definitions on lines of their own, like Go's `const (...)`."""
    inner = [child for child in children if child.type in defining]
    return len(inner) > 1 and wrapper.start_point[0] != wrapper.end_point[0]


def _text(source: bytes, start: int, end: int) -> str:
    return source[start : min(end, start + _MAX_HEADER_BYTES)].decode(errors="ignore")


def _header(node: Node, defined: OutlineEntry, start: int, source: bytes) -> str:
    """Return the text before the body. Where the grammar names no body, the first line and the one with the name."""
    _, kind, name, body, _, is_all_header = defined
    if body:
        return _without_comments(node, source, start, body.start_byte)
    is_prototype = kind in (DefinitionKind.FUNCTION, DefinitionKind.DECLARATION)
    if is_all_header or (is_prototype and not node.type.startswith(("preproc", "macro_definition"))):
        # Ruby's empty method has no body, but it has an `end`.
        whole = _without_comments(node, source, start, node.end_byte)
        return whole.removesuffix("end" if node.type.endswith("method") else "")
    first_line = _text(source, start, node.end_byte).partition("\n")[0]
    if name.start_byte - start > len(first_line.encode()):
        line_start = source.rfind(b"\n", start, name.start_byte) + 1 or name.start_byte
        gap = " … " if line_start - start > len(first_line.encode()) + 1 else " "
        return first_line + gap + _text(source, line_start, node.end_byte).partition("\n")[0]
    return first_line.rstrip("\\\r")


def _without_comments(node: Node, source: bytes, start: int, end: int) -> str:
    """Return a signature's text, less the comments in it, which on one line would seem to run to its end."""
    pieces, end = [], min(end, start + _MAX_HEADER_BYTES)
    for mark in _COMMENT_MARK.finditer(source, start, end):
        found = node.descendant_for_byte_range(*mark.span()) if mark.start() >= start else None
        comment = found if found and found.is_named else found and found.parent
        if comment and "comment" in comment.type:
            pieces.append(_text(source, start, comment.start_byte))
            start = comment.end_byte
    return "".join([*pieces, _text(source, start, end)])


def _header_byte(node: Node) -> int:
    """Return the byte at which a signature starts: after any decorators, which some grammars keep among modifiers."""
    for child in node.children:
        for part in child.children if child.type == "modifiers" else [child]:
            if part.type not in _DECORATION and (part.type, child.type) != ("attribute", "modifiers"):
                return part.start_byte
    return node.start_byte


def _end(node: Node) -> tuple[int, int]:
    # Python's grammar gives a block the comments that follow its last statement.
    last = node
    while node.type.endswith("_definition") and last.child_count and not last.type.startswith("preproc"):
        last = next((child for child in reversed(last.children) if child.type != "comment"), last.children[-1])
    row, column = last.end_point
    # A preprocessor line ends after its line break.
    return (row + 1, column) if column else (row, _MAX_HEADER_BYTES)


def _value(node: Node) -> Node | None:
    return node.child_by_field_name("value") or node.child_by_field_name("right")


def _body(node: Node) -> Node | None:
    value = _value(node)
    if value and (value.type in _FUNCTION_VALUES or value.type == "class"):
        node = value
    return node.child_by_field_name("body") or node.child_by_field_name("accessors")


def _kind(node: Node, kind: DefinitionKind) -> DefinitionKind | None:
    """Return what the node defines, if anything. `kind` is what nodes of its type usually define."""
    if node.type in _DEFINE_ONLY_WITH_A_BODY:
        return kind if _body(node) else None
    if kind is not DefinitionKind.VALUE:
        return kind
    value = _value(node)
    while value and value.type == "assignment_expression":  # exports = module.exports = function () {}
        value = _value(value)
    if value and value.type in _FUNCTION_VALUES:
        return DefinitionKind.FUNCTION
    if value and value.type == "class":
        return DefinitionKind.TYPE
    if node.type in _DEFINE_ONLY_FUNCTIONS:
        return None
    is_prototype = any(each.type == "function_declarator" for each in list(_declarators(node))[-2:])
    return DefinitionKind.DECLARATION if is_prototype else kind


def _declarators(node: Node | None) -> Iterator[Node]:
    """Yield the layers of a C declarator, such as `*(*name)(int)`, from the outside in. The last is the name."""
    while node:
        yield node
        if node.type in ("reference_declarator", "parenthesized_declarator", "attributed_declarator"):
            node = node.named_children[0] if node.named_child_count else None
        elif node.type == "variable_declarator":
            node = node.child_by_field_name("name")
        else:
            node = node.child_by_field_name("declarator") if node.type != "operator_cast" else None


def _names(node: Node, source: bytes) -> Iterator[tuple[str, Node]]:
    """Yield the names that the node defines, as written, each with the node that holds it."""

    def text(part: Node) -> str:
        written = _text(source, part.start_byte, part.end_byte)
        return _CAST_PARAMETERS.sub("", written)

    if node.type == "impl_item":
        target = node.child_by_field_name("type")
        if target and (words := text(target).partition("<")[0].split()):  # `&mut Stack<T>` is named Stack.
            yield words[-1], target
    elif node.type in ("operator_declaration", "conversion_operator_declaration"):
        if operator := node.child_by_field_name("operator") or node.child_by_field_name("type"):
            yield f"operator {text(operator)}", operator
    elif node.type == "property_identifier":
        yield text(node), node
    elif node.type == "indexer_declaration":
        yield "this[]", node
    elif node.type == "const_element":
        yield from ((text(name), name) for name in node.named_children[:1])
    else:
        field = next((field for field in _NAME_FIELDS if node.child_by_field_name(field)), "name")
        prefix = "~" if node.type == "destructor_declaration" else ""
        if receiver := node.child_by_field_name("receiver"):
            prefix = text(receiver).split("[")[0].strip("() ").rpartition(" ")[2].lstrip("*") + "."
        for holder in node.children_by_field_name(field):
            *_, name = _declarators(holder)
            is_pattern = name.type.endswith("_pattern") or (field == "left" and name.type not in _ASSIGNABLE)
            if name.is_named and not name.is_missing and not is_pattern:
                yield prefix + text(name).removeprefix("$" if node.type == "property_element" else ""), name
        function = _value(node) if node.type in _ASSIGNMENTS else None
        own_name = function.child_by_field_name("name") if function and function.type == "function_expression" else None
        if own_name and not text(node.children[0]).endswith(text(own_name)):
            yield text(own_name), own_name
