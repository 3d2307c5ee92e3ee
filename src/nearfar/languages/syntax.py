"""What the resolver must know of a language: which nodes declare names, open scopes, and make expressions.

Most of it is tables of tree-sitter's node types. A *slot* is where a node stands in its parent, written
`parent_type.field`, or `parent_type.` if the grammar gives it no field. A node that no table lists is not understood,
and what depends on it is reported as only possible.
"""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple, Protocol

from tree_sitter import Node

from nearfar.languages.definition import DefinitionKind

TRAILING = "{}"
"""The label of a lambda that follows a call's parentheses."""
_MAX_IMPORT_DEPTH = 8
_MAX_BASE_DEPTH = 8

Selector = str | int
"""A child of a node: the name of its field, or its position among the named children."""


class BindingKind(Enum):
    TYPE = auto()
    FUNCTION = auto()
    VARIABLE = auto()
    NAMESPACE = auto()
    TYPE_PARAMETER = auto()
    ATTRIBUTE = auto()
    """A member that is only assigned, as in `self.size = 0`."""
    IMPORT = auto()
    EXPORT = auto()
    """A name that other files can import, and that the file itself cannot use."""
    OUTER = auto()
    """Python's `global` and `nonlocal`: assignments in this function bind nothing new."""


class ScopeKind(Enum):
    FUNCTION = auto()
    TYPE = auto()
    NAMESPACE = auto()


class Step(Enum):
    """How an expression's value follows from one of its children. Types are expressions too."""

    SAME = auto()
    EITHER = auto()
    """Any of the children from that one on, as in `a or b` and `A | B`."""
    CALL = auto()
    INSTANCE = auto()
    """An object of the type that the child names, as in `new A()` and `a as A`."""
    GENERIC = auto()
    ARRAY = auto()
    INDEX = auto()
    OFFSET = auto()
    """C's `a[0]`. Pointers and arrays are not told from what they hold, so it may be `a` itself or an element."""
    ITERATE = auto()
    UNWRAP = auto()
    """The content of a promise or a result, as in `await a` and `a?`."""
    ENTER = auto()
    SELF = auto()
    OWN_CLASS = auto()
    SUPER = auto()
    NAME = auto()
    """The meaning of the child's text as a name, for a type that is written as a string."""
    LITERAL = auto()
    NULL = auto()


class Declaration(NamedTuple):
    node: Node
    kind: BindingKind
    is_whole: bool = True
    """Whether the node's type and value describe the name. They do not in a pattern, such as `a, b = pair`."""
    origin: Node | None = None
    """The name or module that an import, an export or a destructured name stands for."""
    owner: Node | None = None
    """The type that it is a member of, if it is declared outside that type."""
    takes_default: bool = False
    """Whether it imports the default export of `origin`."""


class OutlineEntry(NamedTuple):
    """An entry that a node adds to its file's outline."""

    names: tuple[str, ...]
    kind: DefinitionKind
    name: Node
    body: Node | None = None
    """The node before which the signature ends. Without one, a value's is its first line and any other's is all."""
    last: Node | None = None
    """The node that ends the definition, if the grammar puts that beside the defining node."""
    is_all_header: bool = False
    """Whether its whole text is its signature, as for a class with no body."""


class Namespace(NamedTuple):
    """A module or a package."""

    parts: tuple[str, ...]
    is_guess: bool = False
    """Whether nothing of that name was found. It may then be a namespace that no file declares, or anything else."""
    within: tuple[str, ...] = ()
    """The namespace in which a guess was made. `parts` may be relative to that, or to one around it."""


class Dependency(NamedTuple):
    """A module from outside the project."""

    name: str


class ParsedFile(Protocol):
    path: str
    folder: str
    source: bytes
    root: Node

    @property
    def project(self) -> "ProjectFiles": ...

    @property
    def package(self) -> tuple[str, ...]: ...

    def bindings(self, word: str) -> Collection[Node]:
        """Find the names with which the file declares this word."""


class ProjectFiles(Protocol):
    """The files that an import may lead to. `code/references/project.py` describes each method."""

    paths: frozenset[str]
    mentioning: Sequence[str]

    @property
    def name(self) -> str: ...

    @property
    def folders(self) -> Mapping[str, list[str]]: ...

    def source(self, path: str) -> bytes: ...

    def named(self, name: str) -> list[str]: ...

    def in_folder(self, folder: str) -> list[str]: ...

    def folders_named(self, name: str) -> list[str]: ...

    def declared_in(self, manifest: str, pattern: str) -> dict[str, str]: ...

    def declaring(self, word: str, syntax: "Syntax") -> list[str]: ...

    def ending_in(self, ending: str, near: str) -> list[str]: ...


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def binders(**slots: str) -> dict[str, BindingKind]:
    return {slot: BindingKind[kind] for kind, listed in slots.items() for slot in listed.split()}


def steps(**listed: str) -> dict[str, tuple[Step, Selector]]:
    """Build a table of steps from entries written `node_type:selector`. Without a selector, the child is the first."""
    pairs = ((Step[step], each.partition(":")) for step, text in listed.items() for each in text.split())
    return {node_type: (step, _selector(selector or "0")) for step, (node_type, _, selector) in pairs}


def literals(**listed: str) -> dict[str, str]:
    """Build a table of the types of literals, from each type's nodes."""
    return {node_type: name for name, text in listed.items() for node_type in text.split()}


def accesses(text: str) -> dict[str, tuple[Selector, Selector]]:
    """Build a table of member accesses from entries written `node_type:qualifier:name`."""
    triples = (each.split(":") for each in text.split())
    return {node_type: (_selector(qualifier), _selector(name)) for node_type, qualifier, name in triples}


def _selector(text: str) -> Selector:
    return int(text) if text.lstrip("-").isdigit() else text


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def word_of(name: Node) -> str:
    """Return the word that a name spells, without the marks of `#size`, `:size` and `` `size` ``."""
    text = text_of(name).strip("#:`")
    return text.rpartition(".")[2].strip() if name.type == "alias" else text  # Elixir's `Shop.Cart` is one token.


def first_of(node: Node | None, *types: str) -> Node | None:
    """Return the node's first child of one of these types."""
    return next((each for each in node.children if each.type in types), None) if node else None


def parts_of(node: Node) -> list[Node]:
    return [each for each in node.named_children if "comment" not in each.type]


def child(node: Node | None, selector: Selector) -> Node | None:
    if node is None or isinstance(selector, str):
        return node and node.child_by_field_name(str(selector))
    parts = parts_of(node)
    return parts[selector] if -len(parts) <= selector < len(parts) else None


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def nearest(node: Node, types: Container[str]) -> Node | None:
    """Return the innermost node around this one that is of one of these types."""
    return next((each for each in ancestors(node) if each.type in types), None)


def slot_of(node: Node | None) -> str:
    if node is None or (parent := node.parent) is None:
        return ""
    cursor = parent.walk()
    cursor.goto_first_child_for_byte(node.start_byte)
    while cursor.node != node and cursor.goto_next_sibling():
        pass
    return f"{parent.type}.{cursor.field_name or ''}"


def holds(outer: Node | None, inner: Node) -> bool:
    return outer is not None and outer.start_byte <= inner.start_byte < outer.end_byte


class Syntax:
    names = words("identifier")
    functions = types = namespaces = words("")
    """The nodes that open a scope."""
    blocks = words("")
    """The nodes whose declarations cannot be seen outside them."""
    interfaces = words("")
    binders: Mapping[str, BindingKind] = {}
    """The slots of the names that a node declares."""
    declarators = patterns = words("")
    """The slots between such a name and that node. A pattern takes the value apart."""
    keys = words("")
    """The slots of names that label a value, such as keyword arguments. They may name a field."""
    accesses: Mapping[str, tuple[Selector, Selector]] = {}
    name_wrappers = words("")
    """The slots between an access and its name, as `f<T>` is in `a.f<T>`."""
    steps: Mapping[str, tuple[Step, Selector]] = {}
    loops = words("")
    """The slots of what a loop goes over, for the loops that declare a name."""
    heritage = words("")
    """The children of a type that list its bases, and any lists within them."""
    builtins = words("")
    """Types and functions of the language and its library. A generic one holds its last argument."""
    wrappers = words("")
    """Generic types whose objects have the members of their arguments, such as `Optional[A]`."""
    getters = words("")
    """Methods of built-in containers that return an element."""
    self_names = words("")
    imports = words("import_declaration")
    """The statements that import."""
    calls = words("")
    """The slots of what is called without parentheses, or of the access or generic name that it ends."""
    declared_names = ""
    """A pattern for a top-level name that a file declares, in a language whose files may have any name."""
    literals: Mapping[str, str] = {}
    """The names of the types of literals, by which overloads are told apart."""

    platform = ""
    """What it shares with the other languages that can use its names, such as the JVM."""
    resolves_names = True
    is_dynamic = False
    """Whether any value could be a module."""
    is_structural = False
    """Whether a type can implement an interface without naming it."""
    is_ordered = True
    """Whether a local variable can be seen only after its declaration."""
    runs_class_bodies = False
    """Whether class bodies run from the top, so that in `date: date` the second name is still the outer one."""
    has_implicit_self = False
    has_separate_calls = False
    """Whether a type may have a field and a method of one name."""
    has_open_types = False
    """Whether members may be declared in other files than their type."""
    has_open_namespaces = False
    """Whether a namespace can be named without an import, so that the files that add to it can only be guessed."""
    reexports = False
    """Whether other files can import what a file has imported."""
    has_overloads = False
    """Whether a call's arguments choose among functions of one name."""
    imports_names = False
    """Whether an import names what a file declares, and not the file."""
    calls_by_name = False
    """Whether naming a function calls it."""
    calls_values = False
    """Whether a call can be of a value, if no function has its name."""
    has_labels = False
    """Whether a call must give each argument's label."""
    has_type_tags = False
    """Whether a type and a function of one name are different things, as `struct stat` and `stat` are."""
    has_extensions = False
    """Whether a function outside a type can be called as its method."""

    def defines(self, node: Node, kind: DefinitionKind) -> list[OutlineEntry] | None:
        """Return the outline's entries for a node that the grammar lists. None leaves it to the node's fields."""
        return None

    def leads(self, node: Node) -> bool:
        """Whether a node that the grammar does not list as leading belongs to the definition below it."""
        return False

    def start_of(self, node: Node) -> Node:
        """Return the node that starts a definition, which some grammars put beside the defining node."""
        return node

    def is_name(self, node: Node) -> bool:
        return node.type in self.names

    def ignores_case(self, name: Node) -> bool:
        return False

    def full_name(self, name: Node) -> tuple[str, ...] | None:
        """Return the qualified name that a declaration spells out itself, as `defmodule Shop.Cart` does."""
        return None

    def scope_kind(self, node: Node) -> ScopeKind | None:
        kind = node.type
        if kind in self.functions:
            return ScopeKind.FUNCTION
        return ScopeKind.TYPE if kind in self.types else ScopeKind.NAMESPACE if kind in self.namespaces else None

    def scope_name(self, scope: Node) -> Node | None:
        return child(scope, "name")

    def sees(self, name: Node, scope: Node) -> bool:
        """Whether a name that lies in `scope` can refer to its declarations without a qualifier."""
        return True

    def declaration(self, name: Node) -> Declaration | None:
        """Return the declaration of this name, if the name is being declared here."""
        node, is_whole = name, True
        while parent := node.parent:
            if kind := self.binders.get(slot := slot_of(node)):
                return Declaration(parent, kind, is_whole)
            if slot not in self.declarators and slot not in self.patterns:
                break
            node, is_whole = parent, is_whole and slot not in self.patterns
        return None

    def block_of(self, declaration: Declaration) -> Node | None:
        for node in (declaration.node, *ancestors(declaration.node)):
            if node.type in self.blocks:
                return node
            if node != declaration.node and self.scope_kind(node):
                break
        return None

    def qualifier(self, name: Node) -> Node | None:
        """Return what the name is a member of, as `a.b` is for the `c` of `a.b.c`."""
        while slot_of(name) in self.name_wrappers and name.parent:
            name = name.parent
        if (parent := name.parent) and (selectors := self.accesses.get(parent.type)):
            qualifier, own = (child(parent, selector) for selector in selectors)
            return qualifier if own == name and qualifier != name else None
        return None

    def may_be_key(self, name: Node) -> bool:
        """Whether a name may label a value as well as be one, as the `a` of JavaScript's `{a}` does."""
        return False

    def may_be_member(self, name: Node) -> bool:
        """Whether a name without a qualifier may be a member of an object that the code does not name."""
        return False

    def has_other_receiver(self, name: Node) -> bool:
        """Whether a name without a qualifier stands in a block whose `this` is another object."""
        return False

    def may_be_type(self, name: Node) -> bool:
        """Whether a variable's name may stand for its type here, if the two are spelled alike."""
        return False

    def short_name(self, word: str) -> str | None:
        """Return the shorter name that a type also goes by, as `[Audit]` uses C#'s `AuditAttribute`."""
        return None

    def may_be_short(self, name: Node) -> bool:
        return False

    def step(self, node: Node) -> tuple[Step, Node | None] | None:
        if node.type in self.steps:
            step, selector = self.steps[node.type]
            return step, child(node, selector)
        return (Step.SAME, child(node, self.accesses[node.type][1])) if node.type in self.accesses else None

    def type_arguments(self, generic: Node) -> list[Node]:
        return parts_of(listed) if (listed := child(generic, -1)) else []

    def sought(self, name: Node) -> frozenset[BindingKind] | None:
        """Return the kinds of thing that a name can refer to where it stands. None if it could be any."""
        return TYPES if name.type == "type_identifier" else None

    def declared_type(self, declaration: Declaration) -> Node | None:
        """Return a variable's type, or the type that a function returns."""
        return child(declaration.node, "return_type") or child(declaration.node, "type")

    def assigned(self, declaration: Declaration, name: Node) -> tuple[Step, Node | None]:
        """Return the step and the node that give a variable its first value."""
        value = child(declaration.node, "value") or child(declaration.node, "right")
        return Step.ITERATE if slot_of(value) in self.loops else Step.SAME, value

    def returned(self, function: Node) -> list[Node]:
        """Return the expressions that a function returns, for when it declares no type."""
        found, pending = [], parts_of(function)
        while pending:
            if (node := pending.pop()).type == "return_statement":
                found += parts_of(node)
            elif not self.scope_kind(node) and not node.type.startswith("expression"):
                pending += parts_of(node)
        return found

    def is_property(self, function: Node) -> bool:
        return False

    def is_extension(self, function: Node) -> bool:
        """Whether a function can be called as a method of a type that does not declare it."""
        return False

    def extended_type(self, declaration: Declaration) -> Node | None:
        """Return the type as whose member a function or property outside it is used."""
        return None

    def extension_at(self, name: Node) -> Node | None:
        """Return the block that adds bases and members to a type, if this is the type's name in its heading."""
        return None

    def is_called(self, name: Node) -> bool | None:
        """Whether the name is called here. None leaves it to whether a parenthesis follows."""
        node = name
        while (parent := node.parent) and parent.end_byte <= max(name.end_byte, node.end_byte):
            if slot_of(node) in self.calls or not (parent.type in self.accesses or slot_of(node) in self.name_wrappers):
                break
            node = parent
        return slot_of(node) in self.calls or None

    def arguments(self, name: Node) -> list[tuple[str, Node]] | None:
        """Return the label and the value of each argument of the call of that name. None if they cannot be seen."""
        for node in islice(ancestors(name), 4):
            if (listed := child(node, "arguments")) and listed.start_byte >= name.end_byte:
                between = (node.text or b"")[name.end_byte - node.start_byte : listed.start_byte - node.start_byte]
                if between.strip()[:1] not in (b"", b"<"):  # In `new A.B()` they are not A's.
                    return None
                return [
                    (text_of(label) if (label := child(each, "name")) and each.type == "argument" else "", each)
                    for each in parts_of(listed)
                ]
        return None

    def method_arity(self, name: Node) -> int | None:
        """Count the arguments of a method's call or definition. None unless the language has the two always equal."""
        return None

    def import_statement(self, name: Node) -> Node | None:
        """Return the import that the name is part of."""
        return next((each for each in islice(ancestors(name), _MAX_IMPORT_DEPTH) if self.is_import(each)), None)

    def is_import(self, node: Node) -> bool:
        return node.type in self.imports

    def imported_paths(self, statement: Node, file: ParsedFile) -> list[str] | None:
        """Return the project's files that an import loads. None if that follows from what its names resolve to."""
        return None

    def is_for_types(self, statement: Node) -> bool:
        """Whether an import is left out when the program runs."""
        return False

    def is_lazy(self, statement: Node) -> bool:
        """Whether an import waits until it is needed, wherever it stands."""
        return False

    def subtype_at(self, name: Node) -> Node | None:
        """Return the node that declares a type, if the name is that of one of its bases."""
        for node in islice(ancestors(name), _MAX_BASE_DEPTH):
            # The body of Java's `new Base() {}` is the type, and stands beside the name.
            for scope in (node, *node.named_children[-1:]):
                if self.scope_kind(scope) is ScopeKind.TYPE and name in map(self.head, self.bases(scope)):
                    return scope
        return None

    def unnamed_subtypes(self, scope: Node) -> list[Node]:
        """Return the subtypes inside a type that do not name it, such as an enum's constants with bodies."""
        return []

    def head(self, written: Node | None) -> Node | None:
        """Return the name that a type or a call is known by, as `List` is for `util.List<Item>`."""
        while written and not self.is_name(written):
            written = step[1] if (step := self.step(written)) and step[1] != written else None
        return written

    def is_interface(self, scope: Node) -> bool:
        return scope.type in self.interfaces

    def bases(self, scope: Node) -> list[Node]:
        lists = [each for each in parts_of(scope) if each.type in self.heritage]
        found: list[Node] = []
        for each in lists:
            for part in parts_of(each):
                (lists if part.type in self.heritage else found).append(part)
        return [base for base in found if base.type in self.names or self.step(base)]

    def receiver(self, scope: Node) -> Node | None:
        """Return the type that a function or a block of methods belongs to, if it stands outside that type."""
        return None

    def is_shared(self, declaration: Declaration, path: str) -> bool:
        """Whether other files can refer to a top-level name."""
        return declaration.kind is not BindingKind.IMPORT or self.reexports

    def name_in_string(self, literal: Node, name: str) -> bool | None:
        """Return True if the string surely names a definition in scope, False if it may, None if it is only text."""
        return None

    def package(self, file: ParsedFile) -> tuple[str, ...]:
        """Return the namespace of the file's top level."""
        return ()

    def enclosing_namespaces(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Return the namespaces whose names can be used in this one without an import, the nearest first."""
        return [namespace[:count] for count in range(len(namespace), -1, -1)]

    def module(self, node: Node, file: ParsedFile, project: ProjectFiles) -> Namespace | Dependency | None:
        """Return the module that the node names, if the node is a module's path."""
        return None

    def implicit_import(self, word: str, file: ParsedFile) -> Node | None:
        """Return the module that the word names, where an import does not spell the name that it declares."""
        return None

    def wildcards(self, scope: Node, *, from_outside: bool) -> list[Node]:
        """Return the modules whose every name the scope imports, or with `from_outside`, passes on."""
        return []

    def default_export(self, file: ParsedFile) -> Node | None:
        return None

    def default_importers(self, file: ParsedFile) -> set[str]:
        """Return the names under which the file may import default exports."""
        return set()

    def files_of(self, namespace: tuple[str, ...], name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        """Return the files that may declare `name` in that namespace."""
        return [*(project.named(name) or project.in_folder(near.folder)), *project.mentioning]

    def files_extending(self, name: str, near: ParsedFile, project: ProjectFiles) -> list[str]:
        """Return the files that may add a member of that name to a type in `near`."""
        return self.files_of(near.package, name, near, project) if self.has_open_types else []


TYPES = frozenset([BindingKind.TYPE, BindingKind.TYPE_PARAMETER, BindingKind.NAMESPACE])
FUNCTIONS = frozenset([BindingKind.FUNCTION])
NOT_FUNCTIONS = frozenset(BindingKind) - FUNCTIONS
ALIASES = frozenset([BindingKind.IMPORT, BindingKind.EXPORT])
VARIABLES = frozenset([BindingKind.VARIABLE, BindingKind.ATTRIBUTE])
