"""What the resolver must know of a language: which nodes declare names, open scopes, and make expressions.

Most of it is tables of tree-sitter's node types. A *slot* is where a node stands in its parent, written
`parent_type.field`, or `parent_type.` if the grammar gives it no field. A node that no table lists is not understood,
and what depends on it is reported as only possible.
"""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

from tree_sitter import Node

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


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def binders(**slots: str) -> dict[str, BindingKind]:
    return {slot: BindingKind[kind] for kind, listed in slots.items() for slot in listed.split()}


def steps(**listed: str) -> dict[str, tuple[Step, Selector]]:
    """Build a table of steps from entries written `node_type:selector`. Without a selector, the child is the first."""
    pairs = ((Step[step], each.partition(":")) for step, text in listed.items() for each in text.split())
    return {node_type: (step, _selector(selector or "0")) for step, (node_type, _, selector) in pairs}


def accesses(text: str) -> dict[str, tuple[Selector, Selector]]:
    """Build a table of member accesses from entries written `node_type:qualifier:name`."""
    triples = (each.split(":") for each in text.split())
    return {node_type: (_selector(qualifier), _selector(name)) for node_type, qualifier, name in triples}


def _selector(text: str) -> Selector:
    return int(text) if text.lstrip("-").isdigit() else text


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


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
