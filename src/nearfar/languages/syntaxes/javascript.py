"""JavaScript and TypeScript. A namespace is a file's path."""

import json
import posixpath
import re
from contextlib import suppress
from itertools import islice

from tree_sitter import Node

from nearfar.languages.syntax import (
    BindingKind,
    Declaration,
    Dependency,
    Namespace,
    ParsedFile,
    ProjectFiles,
    ScopeKind,
    Step,
    Syntax,
    accesses,
    ancestors,
    binders,
    child,
    first_of,
    parts_of,
    slot_of,
    steps,
    text_of,
    words,
)

_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_EXTENSIONS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts", ".vue", ".svelte")
_NODE_MODULES = words("assert buffer child_process crypto events fs http https net os path stream url util zlib")
# `import name`, `default as name`, `name = require(`
_DEFAULT_IMPORT = re.compile(rb"\b(?:import\s++(?:type\s++)?|default\s++as\s++)([\w$]++)|\b([\w$]++)\s*+=\s*+require\(")
# `"@app/*": ["src/*"]`, in the `paths` of a tsconfig.json, which may have comments
_PATH_MAPPING = re.compile(r'"([^"]++)"\s*+:\s*+\[\s*+"([^"]++)"')


class JavaScriptSyntax(Syntax):
    names = words(
        "identifier type_identifier property_identifier private_property_identifier shorthand_property_identifier "
        "shorthand_property_identifier_pattern"
    )
    functions = words(
        "function_declaration generator_function_declaration function_signature method_definition method_signature "
        "abstract_method_signature call_signature construct_signature function_type constructor_type index_signature "
        f"class_static_block {' '.join(_FUNCTION_VALUES)}"
    )
    interfaces = words("interface_declaration object_type")
    types = interfaces | words("class_declaration abstract_class_declaration class enum_declaration object")
    namespaces = words("internal_module")
    blocks = words("statement_block for_statement for_in_statement catch_clause switch_body conditional_type")
    binders = binders(
        TYPE="class_declaration.name abstract_class_declaration.name class.name interface_declaration.name "
        "enum_declaration.name type_alias_declaration.name",
        FUNCTION="function_declaration.name generator_function_declaration.name function_signature.name "
        "function_expression.name method_definition.name method_signature.name abstract_method_signature.name",
        VARIABLE="variable_declarator.name formal_parameters. required_parameter.pattern optional_parameter.pattern "
        "arrow_function.parameter catch_clause.parameter for_in_statement.left public_field_definition.name "
        "field_definition.property property_signature.name pair.key enum_body.name enum_assignment.name "
        "index_signature.name",
        TYPE_PARAMETER="type_parameter.name mapped_type_clause.name infer_type.",
        NAMESPACE="internal_module.name",
    )
    patterns = words(
        "object_pattern. array_pattern. pair_pattern.value rest_pattern. assignment_pattern.left "
        "object_assignment_pattern.left"
    )
    keys = words("jsx_attribute.")
    accesses = accesses("member_expression:object:property nested_identifier:0:-1 nested_type_identifier:module:name")
    steps = steps(
        SAME="parenthesized_expression non_null_expression satisfies_expression type_annotation parenthesized_type "
        "readonly_type type_query constraint assignment_expression:right instantiation_expression",
        EITHER="union_type intersection_type ternary_expression:consequence",
        CALL="call_expression:function",
        INSTANCE="new_expression:constructor as_expression:1",
        GENERIC="generic_type:name",
        ARRAY="array_type",
        INDEX="subscript_expression:object",
        UNWRAP="await_expression",
        SELF="this this_type",
        SUPER="super",
        LITERAL="string template_string number true false array regex",
        NULL="null undefined literal_type",
    )
    loops = words("for_in_statement.right")
    heritage = words("class_heritage extends_clause implements_clause extends_type_clause")
    builtins = words("Array ReadonlyArray Map ReadonlyMap WeakMap Set ReadonlySet Record Promise Iterable Date RegExp")
    builtins |= words("Object Math JSON Reflect Symbol String Number console")
    wrappers = words("Partial Required Readonly NonNullable Pick Omit InstanceType NoInfer")
    builtins |= wrappers
    getters = words("get pop shift find at")
    calls = words(
        "new_expression.constructor call_expression.function jsx_opening_element.name "
        "jsx_self_closing_element.name decorator."
    )
    is_dynamic = is_structural = True
    is_ordered = False

    def scope_name(self, scope: Node) -> Node | None:
        holder = scope
        while slot_of(holder) in ("as_expression.", "satisfies_expression.", "intersection_type.") and holder.parent:
            holder = holder.parent
        if slot_of(holder).endswith(".value") and (
            scope.type in ("object", "object_type", "class") or not child(scope, "name")
        ):
            name = child(holder.parent, "name") or child(holder.parent, "key")
            return name if name and name.type in self.names else None
        return child(scope, "name")

    def sees(self, name: Node, scope: Node) -> bool:
        return scope.type not in self.types or scope.type == "enum_declaration"

    def declaration(self, name: Node) -> Declaration | None:
        if not (parent := name.parent):
            return None
        if parent.type.startswith(("import_", "export_", "namespace_")):
            return _import_or_export(name, parent)
        if slot_of(name) == "member_expression.property":
            return _assigned_member(parent) if slot_of(parent) == "assignment_expression.left" else None
        if slot_of(name) in ("pair.key", "object.") and _is_exports(
            parent if parent.type == "object" else parent.parent
        ):
            return Declaration(parent, BindingKind.EXPORT, origin=self._named(child(parent, "value") or name))
        if not (found := super().declaration(name)) or found.kind is not BindingKind.VARIABLE:
            return found
        value, key = child(found.node, "value"), child(parent, "key") or name
        is_destructured = parent.type in ("object_pattern", "pair_pattern", "object_assignment_pattern")
        if found.node.type == "variable_declarator" and (source := _required(child(value, "object") or value)):
            origin = key if is_destructured else child(value, "property") or source
            return Declaration(found.node, BindingKind.IMPORT, origin=origin, takes_default=True)
        if found.is_whole and value and value.type in _FUNCTION_VALUES and "parameter" not in found.node.type:
            return found._replace(kind=BindingKind.FUNCTION)
        if found.node.type.endswith("_parameter") and _is_parameter_property(found.node):
            return found._replace(kind=BindingKind.ATTRIBUTE)
        if found.node.type == "for_in_statement" and not child(found.node, "kind"):
            return None
        return found._replace(origin=key) if is_destructured and key.type in self.names else found

    def scope_kind(self, node: Node) -> ScopeKind | None:
        # A generic alias is a function of types, whose parameters hide the names around it.
        is_generic = node.type == "type_alias_declaration" and child(node, "type_parameters")
        return ScopeKind.FUNCTION if is_generic else super().scope_kind(node)

    def block_of(self, declaration: Declaration) -> Node | None:
        if declaration.node.type in ("function_expression", "class"):
            return declaration.node
        return None if slot_of(declaration.node).startswith("variable_declaration") else super().block_of(declaration)

    def qualifier(self, name: Node) -> Node | None:
        slot, parent = slot_of(name), name.parent
        if slot in ("import_specifier.name", "export_specifier.name"):
            return child(next((each for each in ancestors(name) if each.type.endswith("_statement")), None), "source")
        if name.type == "shorthand_property_identifier_pattern" or slot == "pair_pattern.key":
            pattern = next(each for each in ancestors(name) if each.type == "object_pattern" or not each.parent)
            is_declared = slot_of(pattern).endswith((".name", ".pattern"))
            return (is_declared and (child(pattern.parent, "type") or child(pattern.parent, "value"))) or pattern
        return super().qualifier(name) if parent else None

    def may_be_key(self, name: Node) -> bool:
        return name.type == "shorthand_property_identifier"

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type == "binary_expression" and text_of(child(node, "operator") or node) in ("||", "??"):
            return Step.EITHER, child(node, 0)
        if node.type == "as_expression" and not child(node, 1):  # `as const`
            return Step.SAME, child(node, 0)
        if node.type == "member_expression" and (child(node, "property") or node).text == b"prototype":
            return Step.INSTANCE, child(node, "object")
        if node.type == "predefined_type":
            return {"any": None, "unknown": None, "object": None, "void": (Step.NULL, None)}.get(
                text_of(node), (Step.LITERAL, None)
            )
        if node.type == "this":
            # An arrow function and an object literal keep the `this` around them. A plain function has its own.
            holders = (each for each in ancestors(node) if each.type not in ("arrow_function", "object"))
            holder = next((each for each in holders if self.scope_kind(each)), None)
            is_own = holder and "function" in holder.type and not self.receiver(holder)
            return None if is_own or not holder else (Step.SELF, child(holder, "body") or node)
        return super().step(node)

    def declared_type(self, declaration: Declaration) -> Node | None:
        node = declaration.node
        if declaration.kind is BindingKind.FUNCTION:
            return child(child(node, "value") or child(node, "right") or node, "return_type")
        return child(node, "constraint") or child(node, "type")

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        is_keys = (
            declaration.node.type == "for_in_statement" and text_of(child(declaration.node, "operator") or name) == "in"
        )
        return (Step.LITERAL, None) if is_keys else super().assigned(declaration, name)

    def returned(self, function: Node) -> list[Node]:
        body = child(function := child(function, "value") or child(function, "right") or function, "body")
        return [body] if body and body.type != "statement_block" else super().returned(function)

    def is_property(self, function: Node) -> bool:
        return any(each.type in ("get", "set") for each in function.children)

    def receiver(self, scope: Node) -> Node | None:
        if scope.type == "function_expression" and slot_of(scope) == "assignment_expression.right":
            prototype = child(child(scope.parent, "left"), "object")
            return child(prototype, "object") if text_of(child(prototype, "property") or scope) == "prototype" else None
        return None

    def is_shared(self, declaration: Declaration, path: str) -> bool:
        holders = [each.type for each in islice(ancestors(declaration.node), 3)]  # As in `export declare const a`.
        is_exported = declaration.kind is not BindingKind.IMPORT and "export_statement" in holders
        return is_exported or declaration.kind is BindingKind.EXPORT

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        string = literal.parent
        is_key = slot_of(string) in ("subscript_expression.index", "pair.key") or (
            string and slot_of(string.parent) == "lookup_type."
        )
        # `import("./Cart")` may stand for the default export.
        call = string and string.parent and string.parent.parent
        is_named = re.search(rf"/{re.escape(name)}(?:\.\w++)?\Z", text_of(literal))
        return False if (is_key and text_of(literal) == name) or (is_named and call and self.is_lazy(call)) else None

    def is_import(self, node: Node) -> bool:
        if node.type == "variable_declarator":
            value = child(node, "value")
            return bool(_required(child(value, "object") or value))
        return node.type == "import_statement" or bool(
            (node.type == "export_statement" and (child(node, "source") or first_of(node, "export_clause")))
            or (node.type == "call_expression" and _required(node))
        )

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str]:
        source = child(first_of(statement, "import_require_clause") or statement, "source") or _required(statement)
        module = source and self.module(source, file, file.project)
        return [module.parts[0]] if isinstance(module, Namespace) and not module.is_guess else []

    def is_for_types(self, statement: Node) -> bool:
        clause = first_of(statement, "import_clause") or statement
        listed = first_of(clause, "named_imports", "export_clause")
        are_all_types = listed and parts_of(listed) and all(first_of(each, "type") for each in parts_of(listed))
        is_in_type = any(
            each.type in ("type_query", "type_annotation", "type_alias_declaration") for each in ancestors(statement)
        )
        return bool(first_of(statement, "type") or (are_all_types and not first_of(clause, "identifier")) or is_in_type)

    def is_lazy(self, statement: Node) -> bool:
        return first_of(statement, "import") is not None and statement.type == "call_expression"

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        return (file.path,)

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [namespace[:count] for count in range(len(namespace), 1, -1)]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        string = node if slot_of(node).endswith(".source") else _required(node)
        if not string and node.type == "string" and (arguments := node.parent):
            string = _required(arguments.parent)
        if not string:
            return None
        specifier = text_of(string)[1:-1]
        stems = (
            [posixpath.join(file.folder, specifier)] if specifier.startswith(".") else _mapped(specifier, file, project)
        )
        for stem in map(posixpath.normpath, stems):
            bare = re.sub(r"\.[cm]?jsx?\Z", "", stem)
            index = posixpath.normpath(f"{stem}/index")
            for path in (stem, *(each + extension for each in (bare, index) for extension in _EXTENSIONS)):
                if path in project.paths and path.endswith(_EXTENSIONS):
                    return Namespace((path,))
        # A bundler's or a framework's name for the source folder, whose setting is code
        if inner := re.fullmatch(r"(?:[@~]{1,2}|\$lib)(/.*?)(?:\.[cm]?js)?", specifier):
            stem = f"{'lib' if specifier.startswith('$') else ''}{inner[1]}"
            endings = (f"{stem}{index}{extension}" for index in ("", "/index") for extension in ("", *_EXTENSIONS))
            if nearest := next(filter(None, (project.ending_in(each, file.path) for each in endings)), None):
                return Namespace((nearest[0],))
        return (
            Dependency(specifier) if not stems and _is_dependency(specifier, file, project) else Namespace(("",), True)
        )

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        statements = (each for each in parts_of(scope) if each.type == "export_statement") if from_outside else ()
        return [source for each in statements if (source := child(each, "source")) and child(each, 0) == source]

    def default_export(self, file: ParsedFile) -> Node | None:
        for statement in parts_of(file.root):
            first = child(statement, 0)
            if statement.type == "export_statement" and any(
                each.type in ("default", "=") for each in statement.children
            ):
                value = child(statement, -1)
            elif first and first.type == "assignment_expression" and _is_exports(child(first, "right")):
                value = child(first, "right")
            elif first and first.type == "export_clause":
                value = next((each for each in parts_of(first) if text_of(each).endswith(" default")), None)
            else:
                continue
            if value and (name := child(value, "name") or self._named(value)):
                return name
        return None

    def default_importers(self, file: ParsedFile) -> set[str]:
        names = {(found[1] or found[2]).decode() for found in _DEFAULT_IMPORT.finditer(file.source)}
        return names | ({"default"} if re.search(rb"\.default\b|\{\s*+default\s*+:", file.source) else set())

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        return list(namespace[:1])

    def _named(self, value: Node) -> Node | None:
        return value if value.type in ("identifier", "shorthand_property_identifier") else None


def _import_or_export(name: Node, parent: Node) -> Declaration | None:
    kind = BindingKind.EXPORT if "export" in parent.type else BindingKind.IMPORT
    if parent.type.endswith("_specifier"):
        is_bound = (child(parent, "alias") or child(parent, "name")) == name
        return Declaration(parent, kind, origin=child(parent, "name")) if is_bound else None
    if parent.type == "import_alias":
        return Declaration(parent, kind, origin=child(parent, 1)) if child(parent, 0) == name else None
    source = next(filter(None, (child(each, "source") for each in ancestors(name))), None)
    return source and Declaration(parent, kind, origin=source, takes_default=not parent.type.startswith("namespace"))


def _assigned_member(access: Node) -> Declaration | None:
    """Return the declaration made by `this.a = 1`, `exports.a = a` or `Shape.prototype.area = function () {}`."""
    holder, assignment = child(access, "object"), access.parent
    if not holder or not assignment or not (value := child(assignment, "right")):
        return None
    if holder.type == "this":
        return Declaration(assignment, BindingKind.ATTRIBUTE)
    if holder.text in (b"exports", b"module.exports"):
        return Declaration(assignment, BindingKind.EXPORT, origin=value if value.type == "identifier" else None)
    if value.type in _FUNCTION_VALUES and slot_of(assignment.parent) == "program.":
        is_prototype = text_of(holder).endswith(".prototype")
        return Declaration(assignment, BindingKind.FUNCTION, owner=child(holder, "object") if is_prototype else holder)
    return None


def _is_exports(value: Node | None) -> bool:
    """Whether the value is assigned to `module.exports`."""
    left = child(value.parent, "left") if value and slot_of(value) == "assignment_expression.right" else None
    return left is not None and left.text == b"module.exports"


def _is_parameter_property(parameter: Node) -> bool:
    return any(each.type in ("accessibility_modifier", "readonly") for each in parameter.children)


def _required(node: Node | None) -> Node | None:
    """Return the string of `require("./a")` or `await import("./a")`."""
    call = node
    while call and call.type in ("await_expression", "parenthesized_expression", "as_expression"):
        call = child(call, 0)
    function = child(call, "function") if call and call.type == "call_expression" else None
    if function and function.type in ("identifier", "import") and function.text in (b"require", b"import"):
        string = child(child(call, "arguments"), 0)
        return string if string and string.type == "string" else None
    return None


def _folders_above(file: ParsedFile) -> list[str]:
    names = file.folder.split("/") if file.folder else []
    return ["/".join(names[:count]) for count in range(len(names), -1, -1)]


def _mapped(specifier: str, file: ParsedFile, project: ProjectFiles) -> list[str]:
    """Return where a bare import may lead: by a tsconfig.json's `paths` or `baseUrl`, or to a workspace package."""
    stems: list[str] = []
    for folder in _folders_above(file):
        if specifier.startswith("#"):
            manifest = project.source(posixpath.join(folder, "package.json"))
            stems += (posixpath.join(folder, each) for each in _subpath_imports(specifier, manifest))
        for name in ("tsconfig.json", "tsconfig.base.json", "jsconfig.json"):
            config = project.source(posixpath.join(folder, name)).decode()
            base_url = re.search(r'"baseUrl"\s*+:\s*+"([^"]*+)"', config)
            base = posixpath.join(folder, base_url[1] if base_url else "")
            for pattern, target in _PATH_MAPPING.findall(config.partition('"paths"')[2].partition("}")[0]):
                if specifier == pattern or (pattern.endswith("*") and specifier.startswith(pattern[:-1])):
                    stems.append(posixpath.join(base, target.replace("*", specifier[len(pattern) - 1 :])))
            if base_url and posixpath.basename(specifier) and project.named(posixpath.basename(specifier)):
                stems.append(posixpath.join(base, specifier))
    for name, folder in project.declared_in("package.json", r'"name"\s*+:\s*+"([^"]++)"').items():
        if f"{specifier}/".startswith(f"{name}/"):
            stems += [posixpath.join(folder, inner, specifier[len(name) + 1 :]) for inner in ("src", "", "lib")]
    return stems


def _subpath_imports(specifier: str, manifest: bytes) -> list[str]:
    """Return where the `imports` of a package.json send a `#name`, under any condition."""
    targets: list[str] = []
    with suppress(ValueError, RecursionError, AttributeError):
        for pattern, target in json.loads(manifest).get("imports", {}).items():
            if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)", 1), specifier):
                written = re.findall(r'"(\./[^"]*+)"', json.dumps(target, ensure_ascii=False))
                targets += (each.replace("*", "".join(found.groups())) for each in written)
    return targets


def _is_dependency(specifier: str, file: ParsedFile, project: ProjectFiles) -> bool:
    package = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
    manifests = (project.source(posixpath.join(folder, "package.json")) for folder in _folders_above(file))
    is_listed = any(f'"{package}":'.encode() in each for each in manifests)
    return specifier.startswith("node:") or package in _NODE_MODULES or is_listed
