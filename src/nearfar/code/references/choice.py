"""Which uses of an overloaded name are of the overloads that were chosen, as far as their arguments show."""

from collections.abc import Iterable, Sequence

from tree_sitter import Node

from nearfar.code.references.meanings import ProjectType
from nearfar.code.references.overloads import Arguments, parameters_of, takes
from nearfar.code.references.project import Binding, SourceFile
from nearfar.code.references.resolver import NameResolver
from nearfar.languages.signatures import DeclaredParameter
from nearfar.languages.syntax import VARIABLES, BindingKind, Step, child, text_of, word_of, words

_NUMBERS = words("byte short char int long float double Byte Short Character Integer Int Long Float Double Number")
_WIDTHS = ("int", "long", "float", "double")
_TRUTHS = words("boolean bool Boolean Bool")
_FINAL = {
    "String": words("CharSequence Comparable Serializable"),
    "string": words("String IEnumerable IComparable"),
    "Class": words("Type AnnotatedElement Serializable"),
}
"""The built-in types that have no subtypes, each with its bases."""
_ANY = words("Object object Any any auto dynamic")

Overload = tuple[SourceFile, Node]
"""The name in a function's or a constructor's declaration."""
_Key = tuple[str, ...]


def key_of(file: SourceFile, name: Node) -> _Key:
    """Return what the declarations of one overload share, such as a prototype and its body, or a function's clauses."""
    syntax, declaration = file.syntax, file.syntax.declaration(name)
    extended = syntax.head(declaration and syntax.extended_type(declaration))
    written = (
        each.label * syntax.has_labels + each.type * (not syntax.is_dynamic) + "…" * each.is_variadic
        for each in parameters_of(file, name)
    )
    return word_of(extended) if extended else "", *written


class OverloadChoice:
    def __init__(self, resolver: NameResolver, overloads: Iterable[Overload], chosen: Iterable[Overload]) -> None:
        self._resolver = resolver
        self._keys = {each: key_of(*each) for each in overloads}
        self._are_constructors = not any(file.syntax.declaration(name) for file, name in self._keys)
        self._chosen = {self._keys[each] for each in chosen}

    def is_meant(self, file: SourceFile, name: Node, meanings: Sequence[object]) -> bool | None:
        """Whether a use is of a chosen overload. None if the code does not show it."""
        if self._are_constructors and ((file, name) in self._keys or file.syntax.arguments(name) is None):
            return False
        if (binding := file.bindings(word_of(name)).get(name)) and binding.kind is BindingKind.FUNCTION:
            key = key_of(file, name)
            is_other = key in self._keys.values() or all(len(key) != len(each) for each in self._chosen)
            return True if key in self._chosen else False if is_other else None
        resolved = [
            own for each in meanings if isinstance(each, Binding) and (own := (each.file, each.name)) in self._keys
        ]
        candidates = resolved or list(self._keys)
        if (arguments := file.syntax.arguments(name)) is not None:
            fits = {each: self._fit(file, arguments, each) for each in candidates if takes(*each, arguments)}
            exact = [each for each, fit in fits.items() if fit]
            candidates = exact or [each for each, fit in fits.items() if fit is None]
            if not candidates:
                return None if resolved else False
        are_chosen = {self._keys[each] in self._chosen for each in candidates}
        return are_chosen.pop() if len(are_chosen) == 1 else None

    def _fit(self, file: SourceFile, arguments: Arguments, overload: Overload) -> bool | None:
        """Return True if each argument has just its parameter's type, and False if one cannot be passed."""
        parameters = parameters_of(*overload)
        is_positional = not any(label for label, _ in arguments) or file.syntax.has_labels
        if file.syntax.is_dynamic or not is_positional or len(arguments) != len(parameters):
            return None
        fits = [self._passes(file, value, each) for (_, value), each in zip(arguments, parameters, strict=True)]
        return (
            False if False in fits else None if None in fits or any(each.is_variadic for each in parameters) else True
        )

    def _passes(self, file: SourceFile, value: Node, parameter: DeclaredParameter) -> bool | None:
        wanted, given = parameter.type, self._type_name(file, value)
        if given == wanted:
            return True
        # A short name in capitals is a type parameter.
        if (
            not given
            or wanted in _ANY
            or parameter.is_variadic
            or any(len(each) < 3 and each.isupper() for each in (wanted.split()[:1] + given.split()[:1]))
        ):
            return None
        if file.syntax.has_type_tags:  # C++ converts too freely.
            return None
        if given in _WIDTHS and wanted in _WIDTHS:
            return None if _WIDTHS.index(given) < _WIDTHS.index(wanted) else False
        for family in (_NUMBERS, _TRUTHS):
            if given in family or wanted in family:
                return None if given in family and (wanted in family or wanted in _FINAL["String"]) else False
        if given in _FINAL or wanted in _FINAL or given.endswith("[]") != wanted.endswith("[]"):
            return None if wanted in _FINAL.get(given, ()) else False
        types = self._resolver.values(file, value)
        if not types or not all(isinstance(each, ProjectType) for each in types):
            return (
                False
                if types and file.project.named(wanted) and not file.project.named(given) and given not in _ANY
                else None
            )
        lineage = [each for own in types if isinstance(own, ProjectType) for each in self._resolver.lineage(own)]
        names = {
            word_of(name)
            for each in lineage
            if isinstance(each, ProjectType) and (name := each.file.syntax.scope_name(each.node))
        }
        is_open = not all(isinstance(each, ProjectType) for each in lineage) and not file.project.named(wanted)
        return None if wanted in names or is_open else False

    def _type_name(self, file: SourceFile, value: Node | None, depth: int = 0) -> str:
        """Return the name of an expression's declared type. Empty if it is not plain."""
        syntax = file.syntax
        if value is None or depth > 4:
            return ""
        if value.type in syntax.literals:
            suffix = text_of(value)[-1].lower() if syntax.literals[value.type] in _NUMBERS else ""
            return (
                "long"
                if suffix == "l"
                else "float"
                if suffix == "f" and "hex" not in value.type
                else syntax.literals[value.type]
            )
        if value.type == "argument":
            return self._type_name(file, child(value, -1), depth + 1)
        step, part = syntax.step(value) or (None, value)
        if step is Step.INSTANCE:
            return _written(part)
        if step is Step.SAME and part != value and value.type not in syntax.accesses:
            return self._type_name(file, part, depth + 1)
        name = syntax.head(part) if step in (None, Step.SAME, Step.CALL) else None
        names = set()
        for each in self._resolver.meanings(file, name) if name else ():
            if not isinstance(each, Binding):
                return ""
            if each.kind is BindingKind.TYPE and step is Step.CALL:
                names.add(word_of(each.name))
            elif each.kind in VARIABLES or step is Step.CALL:
                is_plain = each.declaration.is_whole and not child(each.declaration.node, "dimensions")
                names.add(_written(each.file.syntax.declared_type(each.declaration)) if is_plain else "")
        return names.pop() if len(names) == 1 else ""


def _written(type_node: Node | None) -> str:
    return DeclaredParameter(f"a: {text_of(type_node).lstrip(':')}", False).type if type_node else ""
