"""Shell scripts. A namespace is a file's path. Sourcing is not followed, so uses elsewhere are possible."""

import re
from itertools import islice

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind
from nearfar.languages.syntax import (
    FUNCTIONS,
    VARIABLES,
    BindingKind,
    Declaration,
    OutlineEntry,
    ParsedFile,
    Syntax,
    ancestors,
    binders,
    child,
    first_of,
    nearest,
    slot_of,
    text_of,
    words,
)


class ShellSyntax(Syntax):
    names = words("word variable_name")
    functions = words("function_definition")
    binders = binders(FUNCTION="function_definition.name")
    calls = words("command_name.")
    is_dynamic = has_separate_calls = True
    is_ordered = False

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        name = child(node, "name")
        is_global = all(each.type in ("program", "declaration_command") for each in islice(ancestors(node), 2))
        if not name or (kind is DefinitionKind.VALUE and not (is_global and name.type == "variable_name")):
            return []
        return [OutlineEntry((text_of(name),), kind, name, child(node, "body"))]

    def declaration(self, name: Node) -> Declaration | None:
        if name.type != "variable_name" or not (parent := name.parent):
            return super().declaration(name)
        is_assigned = parent.type == "variable_assignment" and not slot_of(parent).startswith("command")
        statement = parent.parent if is_assigned else parent
        if first_of(statement, "local", "declare", "typeset") or (is_assigned and not nearest(name, self.functions)):
            return Declaration(parent, BindingKind.VARIABLE, is_whole=False)
        return None

    def qualifier(self, name: Node) -> Node | None:
        # An argument, as in `trap clean_up EXIT`, may name a function or be only a word.
        return (
            name.parent
            if name.type == "word" and slot_of(name) not in ("command_name.", "function_definition.name")
            else None
        )

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        return VARIABLES if name.type == "variable_name" else FUNCTIONS

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        command = child(nearest(literal, ["command"]), "name")
        return False if command and command.text in (b"trap", b"eval", b"alias", b"sh", b"bash") else None

    def is_import(self, node: Node) -> bool:
        return node.type == "command" and (child(node, "name") or node).text in (b"source", b".", b"\\.")

    def import_statement(self, name: Node) -> Node | None:
        return None  # A name in what is sourced is a variable's use.

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        written = re.search(r"(?<![$\w{])[\w./-]++(?=[\"']*+\Z)", text_of(child(statement, "argument") or statement))
        return file.project.ending_in(written[0], file.path)[:1] if written else []

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        return (file.path,)

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return []
