"""Python. A namespace is a module's path, without `.py` or `__init__`."""

import builtins
import posixpath
import re
import sys
from itertools import takewhile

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
    ancestors,
    binders,
    child,
    holds,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)

_COMPREHENSIONS = "list_comprehension set_comprehension dictionary_comprehension generator_expression"
_IMPORTED = ("import_statement.name", "import_from_statement.name")


class PythonSyntax(Syntax):
    functions = words(f"function_definition lambda {_COMPREHENSIONS}")
    types = words("class_definition")
    binders = binders(
        TYPE="class_definition.name",
        FUNCTION="function_definition.name",
        VARIABLE="assignment.left for_statement.left for_in_clause.left named_expression.name as_pattern.alias "
        "parameters. lambda_parameters. typed_parameter. default_parameter.name typed_default_parameter.name",
        OUTER="global_statement. nonlocal_statement.",
    )
    declarators = words("as_pattern_target.")
    patterns = words("pattern_list. tuple_pattern. list_pattern. list_splat_pattern. dictionary_splat_pattern. tuple.")
    keys = words("keyword_argument.name keyword_pattern.")
    accesses = accesses("attribute:object:attribute member_type:0:-1")
    steps = steps(
        SAME="type parenthesized_expression dotted_name:-1 named_expression:value assignment:right",
        EITHER="boolean_operator union_type conditional_expression",
        CALL="call:function",
        GENERIC="generic_type",
        INDEX="subscript:value",
        UNWRAP="await",
        LITERAL="string concatenated_string integer float true false list dictionary set tuple " + _COMPREHENSIONS,
        NULL="none",
    )
    loops = words("for_statement.right for_in_clause.right")
    heritage = words("argument_list")
    builtins = frozenset(dir(builtins)) | words(
        "List Dict Set FrozenSet Tuple Sequence Mapping MutableMapping Iterable Iterator Collection Generator deque "
        "defaultdict AsyncIterator AsyncIterable Awaitable"
    )
    wrappers = words("Optional Union Annotated ClassVar Final Type type Required NotRequired")
    getters = words("get pop popleft")
    imports = words("import_statement import_from_statement")
    calls = words("decorator.")
    is_dynamic = reexports = runs_class_bodies = True
    is_ordered = False

    def sees(self, name: Node, scope: Node) -> bool:
        # Defaults, annotations and bases are evaluated outside, and a method does not see its class's names.
        if scope.type == "class_definition":
            inner = takewhile(lambda each: each != scope, ancestors(name))
            is_in_method = any(each.type in self.functions and holds(child(each, "body"), name) for each in inner)
            return holds(child(scope, "body"), name) and not is_in_method
        if scope.type in _COMPREHENSIONS.split():
            return not holds(child(child(scope, 1), "right"), name)
        return scope.type == "module" or holds(child(scope, "body"), name)

    def declaration(self, name: Node) -> Declaration | None:
        slot, parent = slot_of(name), name.parent
        if slot == "aliased_import.alias" and parent:
            return Declaration(parent, BindingKind.IMPORT, origin=child(child(parent, "name"), -1))
        if slot == "dotted_name." and slot_of(parent) in _IMPORTED and parent and child(parent, 0) == name:
            return Declaration(parent, BindingKind.IMPORT, origin=name)
        if slot == "attribute.attribute" and parent and _is_self(child(parent, "object")):
            declaration = super().declaration(parent)
            return declaration and declaration._replace(kind=BindingKind.ATTRIBUTE)
        if parent and (alias := parent.parent) and slot_of(parent) == "type_alias_statement.left":
            return Declaration(alias, BindingKind.TYPE)
        return super().declaration(name)

    def qualifier(self, name: Node) -> Node | None:
        if not (parent := name.parent) or parent.type != "dotted_name":
            return super().qualifier(name)
        statement = next((each for each in ancestors(parent) if each.type != "aliased_import"), None)
        return name.prev_named_sibling or child(statement, "module_name")

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type == "call" and (function := child(node, "function")) and function.type != "call":
            called = text_of(child(function, "attribute") or function)
            if called == "super":
                return Step.SUPER, None
            if called == "cast":
                return Step.INSTANCE, child(child(node, "arguments"), 0)
            if called == "TypeVar":
                given = parts_of(child(node, "arguments") or node)
                keywords = (each for each in given if text_of(each).startswith("bound"))
                return Step.SAME, child(next(keywords, None), "value")
        if node.type == "binary_operator" and text_of(child(node, "operator") or node) == "|":
            return Step.EITHER, child(node, 0)
        if node.type == "string" and _is_annotation(node):
            return Step.SAME, child(node, 1)
        if node.type == "string_content":
            return Step.NAME, node
        if node.type in ("identifier", "attribute") and text_of(child(node, "attribute") or node) == "Self":
            return Step.SELF, None
        return super().step(node)

    def type_arguments(self, generic: Node) -> list[Node]:
        listed = generic.children_by_field_name("subscript") or super().type_arguments(generic)
        return [each for each in listed if text_of(each) != "..."]

    def declared_type(self, declaration: Declaration) -> Node | None:
        if declaration.kind is BindingKind.TYPE:
            return child(declaration.node, "right")
        declared = super().declared_type(declaration)
        return None if declared and text_of(declared).endswith(("TypeAlias", "Final")) else declared

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        node = declaration.node
        if node.type == "as_pattern":
            return Step.INSTANCE if slot_of(node).startswith("except") else Step.ENTER, child(node, 0)
        if node.type == "parameters" and _is_self(name) and child(node, 0) == name:
            return Step.SELF if text_of(name) == "self" else Step.OWN_CLASS, None
        # A default says nothing of what callers pass.
        return (Step.SAME, None) if "parameter" in node.type else super().assigned(declaration, name)

    def is_property(self, function: Node) -> bool:
        decorators = (
            parts_of(function.parent)[:-1] if slot_of(function).startswith("decorated") and function.parent else []
        )
        return any(text_of(each).rstrip().endswith(("property", ".setter", ".deleter")) for each in decorators)

    def is_interface(self, scope: Node) -> bool:
        return any("Protocol" in text_of(base) for base in self.bases(scope))

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        if not (string := literal.parent) or literal.type != "string_content":
            return None
        if _is_annotation(string):
            return f".{name}" not in text_of(literal) and any(each.type == "type" for each in ancestors(string))
        statement = next((each for each in ancestors(string) if each.type not in ("list", "tuple")), string)
        is_exported = text_of(child(statement, "left") or string) == "__all__"
        return False if is_exported and text_of(literal) == name else None

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        def files(module: Node | None, *inner: str) -> list[str]:
            found = module and self.module(module, file, file.project)
            return _files((*found.parts, *inner), file.project)[:1] if isinstance(found, Namespace) else []

        names = [child(each, "name") or each for each in statement.children_by_field_name("name")]
        if not (source := child(statement, "module_name")):
            return [path for each in names for path in files(each)]
        return [path for each in names or [source] for path in files(source, text_of(each)) or files(source)]

    def is_for_types(self, statement: Node) -> bool:
        return _is_under(statement, r"(?:\w++\.)?TYPE_CHECKING")

    def is_lazy(self, statement: Node) -> bool:
        return _is_under(statement, r"__name__ ?== ?.__main__.")

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        return tuple(filter(None, file.path.rpartition(".")[0].removesuffix("__init__").split("/")))

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return []

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        if node.type == "relative_import":
            written = "".join(text_of(node).split())
            folders = file.folder.split("/") if file.folder else []
            kept = len(folders) + 1 - (len(written) - len(written.lstrip(".")))
            return Namespace((*folders[:kept], *filter(None, written.split(".")))) if kept >= 0 else None
        path = node.parent if node.type == "identifier" else node
        if not path or path.type != "dotted_name":
            return None
        if slot_of(path) == "relative_import.":
            return Dependency(text_of(node))  # A part of a module's path is no definition.
        holder = path.parent if slot_of(path) == "aliased_import.name" else path
        if slot_of(holder) not in ("import_statement.name", "import_from_statement.module_name"):
            return None
        names = tuple(text_of(each) for each in parts_of(path) if each.end_byte <= node.end_byte)
        return _absolute(names, file, project)

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        if scope.type != "module":
            return []
        stars = (found.end() - 1 + scope.start_byte for found in re.finditer(rb"import \*", scope.text or b""))
        nodes = (scope.descendant_for_byte_range(byte, byte + 1) for byte in stars)
        statements = (next(ancestors(node.parent), None) for node in nodes if node and node.parent)
        return [module for each in statements if (module := child(each, "module_name"))][::-1]

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return _files(namespace, project)


def _files(namespace: tuple[str, ...], project: ProjectFiles) -> list[str]:
    stems = ("/".join((*namespace, "__init__")), "/".join(namespace))
    return [path for stem in stems for path in (f"{stem}.py", f"{stem}.pyi") if path in project.paths]


def _absolute(names: tuple[str, ...], file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency:
    """Resolve an absolute import. Any folder but a package may be on the import path; the nearest to the file wins."""
    top = names[0]
    if top == project.name and "__init__.py" in project.paths:
        return Namespace(names[1:])
    modules = (path.rpartition(".")[0] for path in project.named(top) if path.endswith((".py", ".pyi")))
    roots = {
        each.rpartition("/")[0] for each in (*modules, *project.folders_named(top)) if posixpath.basename(each) == top
    }
    choices = []
    for root in roots:
        namespace, is_above = (
            (*filter(None, root.split("/")), *names),
            f"{file.folder}/".startswith(f"{root}/".lstrip("/")),
        )
        has_files = bool(_files(namespace, project))
        is_there = has_files or "/".join(namespace) in project.folders
        is_in_package = posixpath.join(root, "__init__.py") in project.paths
        if is_there and not is_in_package and (top not in sys.stdlib_module_names or (is_above and has_files)):
            choices.append((not has_files, not is_above, -len(root) if is_above else len(root), namespace))
    return Namespace(min(choices)[-1]) if choices else Dependency(names[-1])


def _is_self(node: Node | None) -> bool:
    return node is not None and node.text in (b"self", b"cls")


def _is_annotation(string: Node) -> bool:
    """Whether a string stands where a type does, as in `def f(a: "list[Item]")` and `cast("Item", a)`."""
    inner = string
    for node in ancestors(string):
        head = text_of(child(node, 0) or node) if node.type in ("subscript", "generic_type", "call") else ""
        if head.endswith("Literal"):
            return False
        if node.type == "type" and slot_of(node) != "type_parameter." and slot_of(node) != "union_type.":
            return True
        if node.type == "call":
            return (head.endswith("cast") and child(inner, 0) == string) or (
                head.endswith("TypeVar") and child(inner, 0) != string
            )
        if node.type == "subscript" and head.rpartition(".")[2] in PythonSyntax.wrappers | {"Callable", "List", "list"}:
            return True
        if node.type.endswith(("statement", "assignment", "pair")):
            break
        inner = node
    return False


def _is_under(statement: Node, condition: str) -> bool:
    """Whether the statement runs only if a condition that matches the regex holds."""
    branches = (each for each in ancestors(statement) if holds(child(each, "consequence"), statement))
    return any(re.fullmatch(condition, text_of(child(each, "condition") or each)) for each in branches)
