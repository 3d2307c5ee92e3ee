"""Elixir. A namespace is a module. Definitions are calls of macros such as `def`, so nodes are told by their text."""

import re
from functools import lru_cache
from itertools import islice

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind, name_parts
from nearfar.languages.syntax import (
    FUNCTIONS,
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
    Syntax,
    ancestors,
    child,
    first_of,
    holds,
    parts_of,
    slot_of,
    text_of,
    word_of,
    words,
)

_MODULES = words("defmodule defprotocol defimpl")
_FUNCTIONS = words("def defp defmacro defmacrop defguard defguardp defdelegate defn defnp")
_IMPORTS = words("alias import require use")
_TESTS = words("test describe property")
_TYPE_ATTRIBUTES = words("type typep opaque")
_CALLBACKS = words("callback macrocallback")
_ANNOTATIONS = words("doc typedoc spec impl deprecated tag dialyzer")
_SETTINGS = words(
    "moduledoc behaviour derive enforce_keys compile before_compile after_compile on_load optional_callbacks moduletag "
    "describetag external_resource"
)


class ElixirSyntax(Syntax):
    names = words("identifier alias")
    declared_names = r"\bdef(?:module|protocol)[ (]++(?:\w++\.)*+(\w++)"
    is_dynamic = has_open_namespaces = has_overloads = imports_names = True
    is_ordered = False

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        macro, arguments = _macro(node), first_of(node, "arguments")
        body = first_of(node, "do_block") or _option(node, "do", whole=True)
        if macro in _MODULES and (name := child(arguments, 0)):
            kind = DefinitionKind.DECLARATION if macro == "defimpl" else DefinitionKind.TYPE
            return [OutlineEntry(name_parts(text_of(name).removeprefix("__MODULE__.")), kind, name, body)]
        if macro in _TESTS and (title := child(arguments, 0)) and title.type == "string":
            return [OutlineEntry((text_of(title)[1:-1].strip() or '""',), DefinitionKind.TEST, title, body)]
        if macro in ("defstruct", "defexception"):
            return [OutlineEntry((macro,), DefinitionKind.VALUE, node)]
        if not (name := _defined_name(node)):
            return []
        if attribute := _attribute(node):
            kinds = {
                **dict.fromkeys(_TYPE_ATTRIBUTES, DefinitionKind.TYPE),
                **dict.fromkeys(_CALLBACKS, DefinitionKind.FUNCTION),
            }
            return [OutlineEntry((text_of(name),), kinds.get(attribute, kind), name)]
        return [OutlineEntry((text_of(name),), kind, name, body)]

    def leads(self, node: Node) -> bool:
        return node.type == "unary_operator" and _attribute(node) in _ANNOTATIONS

    def full_name(self, name: Node) -> tuple[str, ...] | None:
        return (
            (*_module_at(name.parent and name.parent.parent), *name_parts(text_of(name)))
            if name.type == "alias"
            else None
        )

    def scope_kind(self, node: Node) -> ScopeKind | None:
        macro = _macro(node)
        return ScopeKind.NAMESPACE if macro in _MODULES else ScopeKind.FUNCTION if macro in _FUNCTIONS else None

    def scope_name(self, scope: Node) -> Node | None:
        macro = _macro(scope)
        return child(first_of(scope, "arguments"), 0) if macro in _MODULES - {"defimpl"} else _defined_name(scope)

    def declaration(self, name: Node) -> Declaration | None:
        for node in islice(ancestors(name), 6):
            if name.type == "alias":
                if _macro(node) in _MODULES and self.scope_name(node) == name:
                    return Declaration(node, BindingKind.NAMESPACE)
            elif _defined_name(node) == name:
                attribute = _attribute(node)
                kind = BindingKind.VARIABLE if attribute and attribute not in _CALLBACKS else BindingKind.FUNCTION
                return Declaration(node, BindingKind.TYPE if attribute in _TYPE_ATTRIBUTES else kind)
        return None

    def qualifier(self, name: Node) -> Node | None:
        return child(name.parent, "left") if slot_of(name) == "dot.right" else None

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        if _is_attribute_name(name):
            return VARIABLES
        return FUNCTIONS | TYPES if _in_type(name) else FUNCTIONS

    def is_called(self, name: Node) -> bool:
        is_keyword = text_of(name) in _FUNCTIONS | _MODULES
        return name.type == "identifier" and not is_keyword and self.arguments(name) is not None and not _in_type(name)

    def arguments(self, name: Node) -> list[tuple[str, Node]] | None:
        callee = name.parent if slot_of(name) == "dot.right" and name.parent else name
        call = callee.parent if slot_of(callee) == "call.target" and callee.parent else callee
        operator = _operator(call.parent)
        if operator == "/" and (arity := child(call.parent, "right")) and arity.type == "integer":
            is_capture = _operator(call.parent and call.parent.parent) == "&" and text_of(arity).isdigit()
            if is_capture:
                return [("", arity)] * min(int(text_of(arity)[:3]), 255)
        given = [
            *(parts_of(listed) if (listed := first_of(call, "arguments")) else []),
            *filter(None, [first_of(call, "do_block")]),
        ]
        if operator == "|>" and slot_of(call) == "binary_operator.right":
            return [("", each) for each in (call, *given)]
        return [("", each) for each in given] if call != callee and not _is_attribute_name(name) else None

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        # `{Repo, :insert, []}`, and `import Repo, only: [insert: 2]`
        follows_module = literal.type == "atom" and (literal.prev_named_sibling or literal).type == "alias"
        is_delegated = slot_of(literal) == "pair.value" and text_of(literal.parent or literal).startswith("as:")
        return (
            False
            if follows_module or is_delegated or (literal.type == "keyword" and self.import_statement(literal))
            else None
        )

    def is_import(self, node: Node) -> bool:
        return _macro(node) in _IMPORTS

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        first = child(first_of(statement, "arguments"), 0)
        group = child(first, "right") if first and first.type == "dot" else None
        named = parts_of(group) if group and group.type == "tuple" else [first] if first else []
        return [path for each in named for path in self._files_defining(_expanded(each, file), file.project)]

    def subtype_at(self, name: Node) -> Node | None:
        call = name.parent and name.parent.parent
        if _macro(call) == "defimpl":
            return call
        return (
            next((each for each in ancestors(name) if _macro(each) in _MODULES), None)
            if _macro(call) == "behaviour"
            else None
        )

    def returned(self, function: Node) -> list[Node]:
        return []

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return []

    def sees(self, name: Node, scope: Node) -> bool:
        # A module does not see the functions of the one around it.
        return _macro(scope) not in _MODULES or scope == next(
            (each for each in ancestors(name) if _macro(each) in _MODULES), None
        )

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if node.type == "alias" or node.text == b"__MODULE__" or (node.type == "dot" and _is_module(node)):
            parts = _expanded(node, file)
            return Namespace(parts) if parts and self._files_defining(parts, project) else Dependency(".".join(parts))
        if node.type == "atom":
            return Dependency(text_of(node))
        is_bare = node.type == "identifier" and slot_of(node) != "dot.right" and not _is_attribute_name(node)
        if is_bare and self.arguments(node) is None and not _in_type(node) and not self.declaration(node):
            # A variable. As a qualifier it may hold any module, and otherwise it is no definition.
            return None if slot_of(node) == "dot.left" else Dependency(text_of(node))
        return None

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        statements = parts_of(first_of(scope, "do_block") or scope)
        imports = (child(first_of(each, "arguments"), 0) for each in statements if _macro(each) == "import")
        return list(filter(None, imports))

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return project.declaring(namespace[-1], self) if namespace else []

    def _files_defining(self, module: tuple[str, ...], project: ProjectFiles) -> list[str]:
        """Return the files that define the module, by its whole name or inside another."""

        def defines(source: bytes, parts: tuple[str, ...]) -> bool:
            written = set(re.findall(rb"\bdef(?:module|protocol)[ (]++([\w.]++)", source))
            splits = range(len(parts))
            return any(
                ".".join(parts[cut:]).encode() in written and (not cut or defines(source, parts[:cut]))
                for cut in splits
            )

        return (
            [path for path in project.declaring(module[-1], self) if defines(project.source(path), module)]
            if module
            else []
        )


def _macro(node: Node | None) -> str:
    """Return the name of the local function or macro that a node calls. Empty for any other node."""
    target = node.child_by_field_name("target") if node and node.type == "call" else None
    return text_of(target) if target and target.type == "identifier" else ""


def _operator(node: Node | None) -> str:
    return operator.type if (operator := child(node, "operator")) else ""


def _attribute(node: Node) -> str:
    """Return the name that `@name value` sets."""
    return _macro(child(node, "operand")) if node.type == "unary_operator" and _operator(node) == "@" else ""


def _is_attribute_name(name: Node) -> bool:
    return _operator((name.parent and name.parent.parent) if slot_of(name) == "call.target" else name.parent) == "@"


def _in_type(name: Node) -> bool:
    return any(_attribute(each) in {"spec", *_TYPE_ATTRIBUTES, *_CALLBACKS} for each in ancestors(name))


def _is_module(dot: Node) -> bool:
    return (child(dot, "right") or dot).type == "alias"


def _option(call: Node, key: str, *, whole: bool = False) -> Node | None:
    """Return the value of a call's keyword argument, or with `whole`, the comma before the pair."""
    keywords = first_of(first_of(call, "arguments"), "keywords")
    for pair in parts_of(keywords) if keywords else ():
        if text_of(child(pair, "key") or pair).strip() == f"{key}:":
            return (pair.prev_sibling or (keywords and keywords.prev_sibling)) if whole else child(pair, "value")
    return None


def _defined_name(node: Node) -> Node | None:
    """Return the name that `def name(a) when b`, `@type name :: a` or `@name 3` defines."""
    attribute = _attribute(node)
    if attribute and attribute not in _TYPE_ATTRIBUTES | _CALLBACKS:
        return None if attribute in _ANNOTATIONS | _SETTINGS else child(child(node, "operand"), "target")
    if not attribute and _macro(node) not in _FUNCTIONS:
        return None
    head = child(first_of(child(node, "operand") if attribute else node, "arguments"), 0)
    while head and _operator(head) in ("when", "::"):
        head = child(head, "left")
    name = child(head, "target") or child(head, "operator") or head
    return name if name and (name.type == "identifier" or not name.is_named) and name.text != b"unquote" else None


def _module_at(node: Node | None) -> tuple[str, ...]:
    around = (each for each in ancestors(node) if _macro(each) in ("defmodule", "defprotocol")) if node else ()
    names = reversed([child(first_of(each, "arguments"), 0) for each in around])
    return tuple(part for each in names if each for part in name_parts(text_of(each)))


def _expanded(node: Node, file: ParsedFile) -> tuple[str, ...]:
    """Return the whole name of a module, by the `alias` statements and the modules that are in force at the node."""
    if slot_of(node) == "tuple." and slot_of(node.parent) == "dot.right" and node.parent:  # `Shop.{Cart, Till}`
        return (*_expanded(child(node.parent.parent, "left") or node.parent, file), *name_parts(text_of(node)))
    if slot_of(node) == "dot.right" and node.parent:
        node = node.parent
    first, *rest = name_parts(text_of(node))
    if first == "__MODULE__":
        return (*_module_at(node), *rest)
    for start in (each for each in reversed(_aliased(file.source).get(first, [])) if each < node.start_byte):
        found = file.root.descendant_for_byte_range(start, start + len(first))
        if not found or found.type != "alias" or word_of(found) != first:
            continue
        statement = next((each for each in islice(ancestors(found), 4) if each.type == "call"), None)
        if not statement or not holds(statement.parent, node) or holds(first_of(statement, "arguments"), node):
            continue
        macro, renamed = _macro(statement), _option(statement, "as")
        if macro in ("alias", "require") and renamed == found:
            return (*_expanded(child(first_of(statement, "arguments"), 0) or statement, file), *rest)
        if macro == "alias" and not renamed:
            return (*_expanded(found, file), *rest)
        if macro in ("defmodule", "defprotocol") and text_of(found) == first:
            return (*_module_at(statement), first, *rest)
    return first, *rest


@lru_cache(maxsize=8)
def _aliased(source: bytes) -> dict[str, list[int]]:
    """Return, by word, the bytes at which a statement may give a module that short name."""
    places: dict[str, list[int]] = {}
    for statement in re.finditer(
        rb"\b(?:alias|require|defmodule|defprotocol)[ (](?:[^{\n]++|\{[^{}]*+\}|(?<=,)\n)*+", source
    ):
        for word in re.finditer(rb"\b[A-Z]\w*+(?!\.)", statement[0]):
            places.setdefault(word[0].decode(), []).append(statement.start() + word.start())
    return places
