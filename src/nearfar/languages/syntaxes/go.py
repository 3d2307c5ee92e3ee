"""Go. A namespace is a folder."""

import re

from tree_sitter import Node

from nearfar.languages.syntax import (
    BindingKind,
    Declaration,
    Dependency,
    Namespace,
    ParsedFile,
    ProjectFiles,
    Step,
    Syntax,
    accesses,
    binders,
    child,
    nearest,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)


class GoSyntax(Syntax):
    names = words("identifier type_identifier field_identifier package_identifier")
    functions = words("function_declaration method_declaration func_literal method_elem function_type")
    types = words("type_spec")
    blocks = words(
        "block if_statement for_statement expression_switch_statement type_switch_statement expression_case type_case "
        "default_case communication_case struct_type"
    )
    binders = binders(
        TYPE="type_spec.name type_alias.name",
        FUNCTION="function_declaration.name method_declaration.name method_elem.name",
        VARIABLE="var_spec.name const_spec.name parameter_declaration.name variadic_parameter_declaration.name "
        "field_declaration.name short_var_declaration.left range_clause.left type_switch_statement.alias "
        "receive_statement.left",
        TYPE_PARAMETER="type_parameter_declaration.name",
    )
    declarators = words("expression_list.")
    accesses = accesses("selector_expression:operand:field qualified_type:package:name")
    steps = steps(
        SAME="parenthesized_expression unary_expression:operand pointer_type parenthesized_type type_elem "
        "parameter_list parameter_declaration:type generic_type:type",
        CALL="call_expression:function",
        INSTANCE="composite_literal:type type_assertion_expression:type type_conversion_expression:type",
        ARRAY="slice_type:element array_type:element map_type:value",
        INDEX="index_expression:operand",
        LITERAL="interpreted_string_literal raw_string_literal int_literal",
        NULL="nil",
    )
    builtins = words("string int int64 uint uint64 byte rune bool float64")
    imports = words("import_spec")
    is_structural = has_open_types = True

    def sees(self, name: Node, scope: Node) -> bool:
        return scope.type != "type_spec"

    def declaration(self, name: Node) -> Declaration | None:
        if slot_of(name) == "import_spec.name" and name.parent:
            return Declaration(name.parent, BindingKind.IMPORT, origin=child(name.parent, "path"))
        found = super().declaration(name)
        if found and found.node.type == "method_declaration":
            return found._replace(owner=self.receiver(found.node))
        return found._replace(is_whole=False) if found and found.node.type.startswith("variadic") else found

    def qualifier(self, name: Node) -> Node | None:
        # The key of `Point{X: 1}` is a field. The literal's type may be left out, or be a map's.
        if self.may_be_key(name) and (literal := nearest(name, ["literal_value"])):
            named = child(literal.parent, "type")
            return (
                literal.parent
                if named and named.type in ("type_identifier", "qualified_type", "generic_type")
                else None
            )
        return super().qualifier(name)

    def may_be_key(self, name: Node) -> bool:
        return slot_of(name.parent) == "keyed_element.key"

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type == "call_expression" and text_of(child(node, "function") or node) in ("new", "make"):
            return Step.INSTANCE, child(child(node, "arguments"), 0)
        return super().step(node)

    def declared_type(self, declaration: Declaration) -> Node | None:
        return child(declaration.node, "result") or child(declaration.node, "type")

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        node = declaration.node
        names = node.children_by_field_name("name") or parts_of(name.parent or name)
        position, value = names.index(name), child(node, "right") or child(node, "value")
        if node.type == "range_clause":
            return (Step.INDEX, value) if position else (Step.SAME, None)
        return Step.SAME, child(value, position) if value and value.type == "expression_list" else None

    def is_interface(self, scope: Node) -> bool:
        return (child(scope, "type") or scope).type == "interface_type"

    def bases(self, scope: Node) -> list[Node]:
        """Return the types that a struct or an interface embeds."""
        if not (body := child(scope, "type")) or body.type not in ("struct_type", "interface_type"):
            return []
        members = parts_of(child(body, 0) or body) if body.type == "struct_type" else parts_of(body)
        return [child(each, "type") or each for each in members if not child(each, "name")]

    def receiver(self, scope: Node) -> Node | None:
        return child(child(child(scope, "receiver"), 0), "type") if scope.type == "method_declaration" else None

    def is_called(self, name: Node) -> bool | None:
        # `Name[int](a)` is parsed as a conversion, or as the call of an element.
        whole = name.parent if self.qualifier(name) and name.parent else name
        is_generic = slot_of(whole) in (
            "generic_type.type",
            "index_expression.operand",
            "type_instantiation_expression.type",
        )
        return (
            (is_generic and slot_of(whole.parent) in ("type_conversion_expression.type", "call_expression.function"))
            or slot_of(whole) == "call_expression.function"
            or None
        )

    def subtype_at(self, name: Node) -> Node | None:
        scope = nearest(name, self.types)
        return scope if scope and name in map(self.head, self.bases(scope)) else None

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        package = _imported(child(statement, "path") or statement, file.project)
        paths = (
            file.project.in_folder(package.parts[0]) if isinstance(package, Namespace) and not package.is_guess else []
        )
        return [path for path in paths if path.endswith(".go") and not path.endswith("_test.go")]

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        # The tests of a package may be a package of their own, in the same folder.
        return (file.folder, *["_test"] * bool(re.search(rb"^package \w+_test\b", file.source, re.MULTILINE)))

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [namespace]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        return _imported(node, project) if slot_of(node) == "import_spec.path" else None

    def implicit_import(self, word: str, file: ParsedFile) -> Node | None:
        # A package is usually named after the end of its path, as in `gopkg.in/yaml.v3` and `example.com/go-chi/v5`.
        named = re.compile(rf'[/"-]{re.escape(word)}(?:[./]v\d+)?"\Z').search
        return next(
            (path for spec, path in _imports(file.root) if not child(spec, "name") and named(text_of(path))), None
        )

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        specs = _imports(scope) if scope.type == "source_file" and not from_outside else []
        return [path for spec, path in specs if (child(spec, "name") or path).type == "dot"]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return project.in_folder(namespace[0])


def _imports(root: Node) -> list[tuple[Node, Node]]:
    groups = [
        each for statement in parts_of(root) if statement.type == "import_declaration" for each in parts_of(statement)
    ]
    specs = (spec for each in groups for spec in (parts_of(each) if each.type == "import_spec_list" else [each]))
    return [(spec, path) for spec in specs if (path := child(spec, "path"))]


def _imported(literal: Node, project: ProjectFiles) -> Namespace | Dependency:
    path = text_of(literal)[1:-1]
    modules = project.declared_in("go.mod", r"(?m)^module\s++(\S++)")
    for module in sorted(modules, key=len, reverse=True):
        if f"{path}/".startswith(f"{module}/"):
            return Namespace((f"{modules[module]}{path.removeprefix(module)}".strip("/"),))
    if modules or "." not in path.partition("/")[0]:
        return Dependency(path)
    ends = [
        folder
        for folder in project.folders
        if (folder and f"/{path}".endswith(f"/{folder}")) or folder.endswith(f"/{path}")
    ]
    return Namespace((max(ends, key=len),)) if ends else Namespace(("",), is_guess=True)
