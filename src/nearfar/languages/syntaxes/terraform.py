"""Terraform. A module is a folder. Everything in it has an address such as `var.region`, which uses spell out."""

import posixpath
import re
from itertools import islice, takewhile

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind
from nearfar.languages.syntax import (
    BindingKind,
    Declaration,
    Dependency,
    Namespace,
    OutlineEntry,
    ParsedFile,
    ProjectFiles,
    Syntax,
    ancestors,
    child,
    first_of,
    nearest,
    parts_of,
    slot_of,
    text_of,
    words,
)

_PREFIXES = {"variable": ("var",), "resource": ()}
_NOT_INPUTS = words("source version count for_each providers depends_on")


class TerraformSyntax(Syntax):
    names = words("identifier template_literal")

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry]:
        if not (name := labels[-1] if node.type == "block" and (labels := _labels(node)) else child(node, 0)):
            return []
        if address := self.full_name(name):
            # A local gets the first part of its address from the block around it.
            return [OutlineEntry(address[node.type != "block" :], kind, name, first_of(node, "block_start"))]
        if _is_top_level(node):
            kind = DefinitionKind.DECLARATION if node.type == "block" else kind
            return [
                OutlineEntry(
                    ("local" if name.text == b"locals" else text_of(name),), kind, name, first_of(node, "block_start")
                )
            ]
        return []

    def is_name(self, node: Node) -> bool:
        is_label = slot_of(node.parent) == "block."
        return node.type == "identifier" or (node.type == "template_literal" and is_label)

    def full_name(self, name: Node) -> tuple[str, ...] | None:
        if not (block := nearest(name, ["block"])) or not _is_top_level(block):
            return None
        keyword, labels = text_of(block.children[0]), _labels(block)
        if keyword == "locals" and slot_of(name) == "attribute." and slot_of(name.parent) == "body.":
            return "local", text_of(name)
        return (*_PREFIXES.get(keyword, (keyword,)), *map(text_of, labels)) if labels[-1:] == [name] else None

    def declaration(self, name: Node) -> Declaration | None:
        return Declaration(name.parent or name, BindingKind.NAMESPACE) if self.full_name(name) else None

    def is_import(self, node: Node) -> bool:
        return node.type == "attribute" and node.children[0].text == b"source" and _module_call(node) is not None

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        folder = _source_folder(text_of(statement), file.folder)
        return (
            []
            if folder is None
            else [each for each in file.project.in_folder(folder) if each.endswith((".tf", ".tofu"))]
        )

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        return (file.folder,)

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency:
        """Return the address that a name ends. Any other name is no definition of the project's."""
        word = text_of(node)
        if slot_of(node) == "attribute." and node.parent:
            if (call := _module_call(node.parent)) and word not in _NOT_INPUTS:
                folder = _source_folder(text_of(call), file.folder)
                return Dependency(word) if folder is None else Namespace((folder, "var", word))
            if file.path.endswith(".tfvars") and _is_top_level(node.parent):
                return Namespace((file.folder, "var", word))
        address = _address(node)
        if address[:1] == ("module",) and len(address) == 3:
            block = re.compile(rf'(?ms)^module\s++"{re.escape(address[1])}".*?^\}}')
            calls = (block.search(project.source(path).decode()) for path in project.in_folder(file.folder))
            folder = next((_source_folder(each[0], file.folder) for each in calls if each), None)
            return Dependency(word) if folder is None else Namespace((folder, "output", word))
        return Namespace((file.folder, *address)) if len(address) > 1 else Dependency(word)


def _labels(block: Node) -> list[Node]:
    written = takewhile(lambda each: each.type != "block_start", parts_of(block)[1:])
    return [first_of(each, "template_literal") or each for each in written]


def _is_top_level(node: Node) -> bool:
    return slot_of(node.parent) == "config_file."


def _module_call(attribute: Node) -> Node | None:
    block = attribute.parent and attribute.parent.parent
    return block if block and block.type == "block" and block.children[0].text == b"module" else None


def _source_folder(block: str, folder: str) -> str | None:
    source = re.search(r'(?m)^\s*+source\s*+=\s*+"(\.[^"]*+)"', block)
    return source and posixpath.normpath(posixpath.join(folder, source[1])).removeprefix(".")


def _address(name: Node) -> tuple[str, ...]:
    """Return the names in `a.b[0].c`, up to this one. Empty if they do not start with a variable."""
    parts, node = [], name.parent
    while node and node.type != "variable_expr":
        if node.type == "get_attr":
            parts.append(text_of(child(node, 0) or node))
        elif node.type not in ("index", "splat"):
            return ()
        # What follows `[*]` lies inside the splat, and the grammar gives `a + b.c` as `(a + b).c`.
        before = node.prev_named_sibling or next(
            (each.prev_named_sibling for each in islice(ancestors(node), 2) if each.type == "splat"), None
        )
        while before and before.type.endswith("operation"):
            before = child(before, -1)
        node = before
    return (text_of(node), *reversed(parts)) if node else ()
