"""What a name refers to, and what an expression evaluates to, as far as the source says without running it.

Every answer is a list of alternatives, and says so where one is unknown. Only what is asked for is worked out.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

from tree_sitter import Node

from nearfar.code.references.meanings import Expression, Foreign, ProjectType, Unknown
from nearfar.code.references.overloads import takes
from nearfar.code.references.project import Binding, Project, SourceFile
from nearfar.languages.definition import name_parts
from nearfar.languages.syntax import (
    ALIASES,
    VARIABLES,
    BindingKind,
    Dependency,
    Namespace,
    ScopeKind,
    Step,
    child,
    holds,
    parts_of,
    slot_of,
    text_of,
    word_of,
)

MAX_ALTERNATIVES = 12

Meaning = Binding | Namespace | Foreign | Unknown
Value = Binding | ProjectType | Namespace | Foreign | Unknown
"""What an expression can evaluate to. A Binding here is a function."""
Identity = tuple[str, ...]
"""A qualified name that is the same for all declarations of one thing, and differs between things."""
Item = TypeVar("Item")

# `Item`, `Item[T]`, `Optional[Item]`, `Item | None`
_TYPE_IN_STRING = re.compile(r"(?:[\w.]*Optional\[)?(\w+)(?:\[.*\])?\]?(?: \| None)?")


class NameResolver:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._known: dict[Hashable, list[Any]] = {}

    def meanings(self, file: SourceFile, name: Node) -> list[Meaning]:
        """Return what the name stands for, with imports followed to where they lead."""
        binding = file.bindings(word_of(name)).get(name)
        if binding and binding.declaration.origin != name and binding.kind is not BindingKind.ATTRIBUTE:
            return self._followed([binding])
        return self.referents(file, name)

    def look_up(self, file: SourceFile, at: Node, word: str) -> list[Meaning]:
        """Return what the word means at that node, without a qualifier."""
        syntax = file.syntax
        if found := next(self._by_distance(file, at, word, syntax.sought(at)), None):
            return found
        here = self._namespace_at(file, file.scopes(at))
        if word in syntax.builtins:
            return [Foreign(word)]
        return [Namespace((word,), True, here) if syntax.has_open_namespaces else Unknown.TOP_LEVEL]

    def _by_distance(
        self, file: SourceFile, at: Node, word: str, sought: frozenset[BindingKind] | None
    ) -> Iterator[list[Meaning]]:
        """Yield what each scope, namespace and import around the node has under that word, the nearest first."""
        syntax, scopes = file.syntax, file.scopes(at)
        for scope in scopes:
            own = file.bindings_by_scope(word).get(scope, [])
            if own and not syntax.sees(at, scope):
                own = [each for each in own if each.kind is BindingKind.TYPE_PARAMETER]
            if found := self._followed(_visible(own, at, sought)):
                yield _preferring(found, sought)
            # A base's name is no member. Seeking it among them would settle the type's bases before it is known.
            is_base = file.scope_kind(scope) is ScopeKind.TYPE and any(
                holds(each, at) for each in self._bases(file, scope)
            )
            for owner in self._types_of_scope(file, scope) if syntax.has_implicit_self and not is_base else ():
                if isinstance(owner, ProjectType) and (found := self._declared_member(owner, word, sought)):
                    yield found
        for namespace in syntax.enclosing_namespaces(self._namespace_at(file, scopes)):
            if found := self._in_namespace(file, namespace, word):
                yield _preferring(found, sought)
        for path in self._once(("import", file, word), lambda: filter(None, [syntax.implicit_import(word, file)])):
            yield [self._module(path, file) or Unknown.ANYTHING]
        sources = (Expression(file, each) for scope in scopes for each in self._wildcards(file, scope))
        if found := self._from_wildcards((each for each in sources if not holds(each.node, at)), word):
            yield found

    def values(self, file: SourceFile, node: Node | None) -> list[Value]:
        if node is None:
            return [_some_value(file)]
        return self._once(("values", file, node), lambda: self._evaluate(file, node))

    def values_of(self, file: SourceFile, meanings: list[Meaning]) -> list[Value]:
        bindings = [each for each in meanings if isinstance(each, Binding)]
        variables = [each for each in bindings if each.kind in VARIABLES]
        # A variable's declared type holds for all that is assigned to it.
        typed = [each for each in variables if each.file.syntax.declared_type(each.declaration)]
        values: list[Value] = []
        for each in meanings:
            if not isinstance(each, Binding):
                values.append(_some_value(file) if isinstance(each, Foreign) and each.is_instance else each)
            elif not typed or each in typed or each not in variables:
                values += self._values_of_binding(each)
        return values

    def members(
        self, file: SourceFile, values: list[Value], word: str, sought: frozenset[BindingKind] | None = None
    ) -> list[Meaning]:
        found: list[Meaning] = []
        for value in values:
            if isinstance(value, ProjectType):
                found += self._declared_member(value, word, sought)
            elif isinstance(value, Namespace):
                found += _preferring(self._namespace_member(file, value, word), sought)
            elif isinstance(value, Foreign):
                # A type within a generic one, such as `vector<Item>::iterator`, may lead to its arguments.
                found.append(value if value.is_instance else value._replace(name=word))
            else:
                may_be_module = isinstance(value, Unknown) and Unknown.TOP_LEVEL in value
                found.append(Unknown.ANYTHING if may_be_module else _some_value(file))
        # A type without the member is passed over if another has it. If none has, the object is of some subtype.
        holds_modules = any(isinstance(each, ProjectType) and each.node.type == "object" for each in values)
        is_lacking = any(isinstance(each, ProjectType) for each in values) and not _has_binding(found)
        unknown = Unknown.ANYTHING if holds_modules or not values else Unknown.MEMBER
        return [*found, unknown] if is_lacking or not found else found

    def identity(self, binding: Binding) -> Identity:
        syntax = binding.file.syntax
        if spelled := syntax.full_name(binding.name):
            return (*binding.file.package, *spelled)
        is_apart = (syntax.has_separate_calls and binding.kind is BindingKind.FUNCTION) or (
            syntax.has_type_tags and binding.kind is BindingKind.TYPE
        )
        return (*self._container(binding), word_of(binding.name), *["()"] * is_apart)

    def identity_of_type(self, owner: ProjectType) -> Identity:
        return self._identity_of_scope(owner.file, owner.node)

    def owners(self, binding: Binding) -> list[Value]:
        """Return the types that the binding is a member of, if any."""
        if binding.declaration.owner:
            return _as_types(self.values(binding.file, binding.declaration.owner))
        is_member = binding.file.scope_kind(binding.scope) is ScopeKind.TYPE
        return self._types_of_scope(binding.file, binding.scope) if is_member else []

    def lineage(self, owner: ProjectType) -> list[Value]:
        """Return the type and all its bases, in the order in which members are sought."""

        def collect() -> Iterator[Value]:
            parts = [Expression(owner.file, owner.node), *self._extensions_of(owner)]
            bases = (self.values(file, base) for file, scope in parts for base in self._bases(file, scope))
            lines = (self.lineage(each) if isinstance(each, ProjectType) else [each] for own in bases for each in own)
            # A base that several others share comes after them all.
            inherited = reversed(dict.fromkeys(reversed([each for line in lines for each in line])))
            return iter([ProjectType(owner.file, owner.node), *inherited])

        return self._once(("lineage", owner.file, owner.node), collect, most=None)

    def _bases(self, file: SourceFile, scope: Node) -> list[Node]:
        return self._once(("bases", file, scope), lambda: file.syntax.bases(scope), most=None)

    def _extensions_of(self, owner: ProjectType) -> Iterator[Expression]:
        """Yield the blocks elsewhere that add bases to a type."""
        syntax, name = owner.file.syntax, owner.file.syntax.scope_name(owner.node)
        if not (name and syntax.declared_names and syntax.has_open_types):
            return
        for file in self._project.files_with(word := word_of(name), self._project.declaring(word, syntax), syntax):
            for _, node in file.tokens(word):
                if (block := syntax.extension_at(node)) and syntax.bases(block):
                    extended = (each for each in self._types_of_scope(file, block) if isinstance(each, ProjectType))
                    if self.identity_of_type(owner) in map(self.identity_of_type, extended):
                        yield Expression(file, block)

    def _once(
        self, key: Hashable, work_out: Callable[[], Iterable[Item]], most: int | None = MAX_ALTERNATIVES
    ) -> list[Item]:
        """Compute and cache an answer. A question that leads back to itself, as in `a = a.next`, gets none that way."""
        if key not in self._known:
            self._project.check_time()
            self._known[key] = []
            try:
                found = list(dict.fromkeys(work_out()))
            finally:
                del self._known[key]
            self._known[key] = found if most is None or len(found) <= most else [*found[:most], Unknown.ANYTHING]
        return self._known[key]

    def _module(self, node: Node, file: SourceFile) -> Namespace | Foreign | None:
        module = file.syntax.module(node, file, self._project)
        return Foreign(module.name) if isinstance(module, Dependency) else module

    def referents(self, file: SourceFile, name: Node) -> list[Meaning]:
        """Return what a name refers to, even if it also declares one, as the `a` of `{a} = b` does."""

        def find() -> list[Meaning]:
            syntax, word = file.syntax, word_of(name)
            if module := self._module(name, file):
                return [module]
            if qualifier := syntax.qualifier(name):
                found = self.members(file, self.values(file, qualifier), word, syntax.sought(name))
                # In Go's `Names{Max: 1}`, a key that is no field is a constant, if the type is a map.
                if syntax.may_be_key(name) and not _has_binding(found) and _has_binding(self.look_up(file, name, word)):
                    return [*found, Unknown.TOP_LEVEL]
                if _has_binding(found) and _may_take(found, file, name):
                    return found
                extensions = self._extension_members(file, name, qualifier) if syntax.has_extensions else []
                if not extensions and syntax.calls_values and syntax.is_called(name):
                    held = self.members(file, self.values(file, qualifier), word, VARIABLES)
                    extensions = held if _has_binding(held) else []
                return extensions or ([*found, Unknown.MEMBER] if _has_binding(found) else found)
            if slot_of(name) in syntax.keys:
                return [Unknown.FIELD]
            found = self.look_up(file, name, word)
            if not syntax.has_overloads or (_has_binding(found) and _may_take(found, file, name)):
                return found
            further = (
                each for each in self._by_distance(file, name, word, syntax.sought(name)) if _may_take(each, file, name)
            )
            # A value may hold a function, and is called if no function of its name fits.
            values = (
                self._by_distance(file, name, word, VARIABLES)
                if syntax.calls_values and syntax.is_called(name)
                else iter(())
            )
            return next(further, None) or next(values, [*found, *[Unknown.ANYTHING] * _has_binding(found)])

        return self._once(("referents", file, name), find, most=None)

    def _extension_members(self, file: SourceFile, name: Node, qualifier: Node) -> list[Meaning]:
        """Return the extension functions or properties in scope that `qualifier.name` can mean."""
        objects, doubtful = self.values(file, qualifier), list[Meaning]()
        lineages = [each for own in objects for each in (self.lineage(own) if isinstance(own, ProjectType) else [own])]
        types = {self.identity_of_type(each) for each in lineages if isinstance(each, ProjectType)}
        foreign = {each.name for each in lineages if isinstance(each, Foreign)}
        is_foreign = bool(objects) and all(isinstance(each, Foreign) for each in objects)
        for found in self._by_distance(file, name, word_of(name), file.syntax.sought(name)):
            certain: list[Meaning] = []
            for each in (each for each in found if isinstance(each, Binding) and _may_take([each], file, name)):
                if written := each.file.syntax.extended_type(each.declaration):
                    for extended in self.values(each.file, written):
                        if isinstance(extended, ProjectType):
                            fits = self.identity_of_type(extended) in types
                            (certain if fits else [] if is_foreign else doubtful).append(each)
                        else:  # One for any type, `T.name()`, is unknown.
                            fits = (
                                extended.name in foreign
                                if isinstance(extended, Foreign)
                                else bool(types) and isinstance(extended, Unknown)
                            )
                            (certain if fits else doubtful).append(each)
            if certain:
                return [*certain, *[Unknown.ANYTHING] * any(isinstance(each, Unknown) for each in objects)]
        return [*doubtful, Unknown.ANYTHING] if doubtful else []

    def _followed(self, bindings: Iterable[Binding]) -> list[Meaning]:
        return [meaning for each in bindings for meaning in (self._origins(each) if each.kind in ALIASES else [each])]

    def _origins(self, alias: Binding) -> list[Meaning]:
        file, origin = alias.file, alias.declaration.origin
        while origin and origin.type in file.syntax.accesses:
            origin = child(origin, file.syntax.accesses[origin.type][1])
        if origin is None:
            return [alias]
        if file.syntax.is_name(origin):
            return self.referents(file, origin)
        module = self._module(origin, file)
        if isinstance(module, Namespace) and alias.declaration.takes_default:
            return self._in_namespace(file, module.parts, "default") or [module]
        return [module or Unknown.ANYTHING]

    def _namespace_member(self, file: SourceFile, namespace: Namespace, word: str) -> list[Meaning]:
        for outer in (*file.syntax.enclosing_namespaces(namespace.within), ()) if namespace.within else [()]:
            if found := self._in_namespace(file, outer + namespace.parts, word):
                return found
        inner = Namespace((*namespace.parts, word), True, namespace.within)
        return [inner if file.syntax.has_open_namespaces else Unknown.ANYTHING]

    def _declared_member(self, owner: ProjectType, word: str, sought: frozenset[BindingKind] | None) -> list[Meaning]:
        for each in self.lineage(owner)[owner.skips_own :]:
            if isinstance(each, ProjectType):
                own = [member for member in self._own_members(each, word) if not sought or member.kind in sought]
                if own:
                    return self._followed(own)
        return []

    def _own_members(self, owner: ProjectType, word: str) -> list[Binding]:
        def find() -> Iterator[Binding]:
            file, syntax, identity = owner.file, owner.file.syntax, self.identity_of_type(owner)
            others = syntax.files_extending(word, file, self._project)
            for each in self._project.files_with(word, [file.path, *others], syntax):
                for binding in each.bindings(word).values():
                    if binding.kind is not BindingKind.TYPE_PARAMETER and self._container(binding) == identity:
                        yield binding

        return self._once(("members", owner.file, owner.node, word), find, most=None)

    def _in_namespace(self, near: SourceFile, namespace: tuple[str, ...], word: str) -> list[Meaning]:
        syntax, project = near.syntax, self._project

        def find() -> list[Meaning]:
            paths = syntax.files_of(namespace, word, near, project)
            declared = [
                binding
                for file in project.files_with(word, paths, syntax)
                for binding in file.bindings(word).values()
                if file.scope_kind(binding.scope) in (None, ScopeKind.NAMESPACE)
                and syntax.is_shared(binding.declaration, file.path)
                and self._container(binding) == namespace
            ]
            found, inner = self._followed(declared), (*namespace, word)
            # In a package's `from . import a`, the name leads back to itself, and means the module.
            is_unresolved = all(isinstance(each, Unknown) for each in found)
            if is_unresolved and syntax.reexports and syntax.files_of(inner, "", near, project):
                return [Namespace(inner)]
            if found or syntax.has_open_namespaces:
                return found
            files = [file for file in map(project.file, paths) if file and file.package == namespace]
            if word == "default" and (exports := [(each, syntax.default_export(each)) for each in files]):
                return [each for file, name in exports if name for each in self.meanings(file, name)]
            passed_on = (
                Expression(file, each) for file in files for each in syntax.wildcards(file.root, from_outside=True)
            )
            return self._from_wildcards(passed_on, word)

        return self._once(("namespace", syntax, namespace, near.folder * syntax.has_open_types, word), find, most=None)

    def _wildcards(self, file: SourceFile, scope: Node) -> list[Node]:
        return self._once(
            ("wildcards", file, scope), lambda: file.syntax.wildcards(scope, from_outside=False), most=None
        )

    def _from_wildcards(self, sources: Iterable[Expression], word: str) -> list[Meaning]:
        for file, source in sources:
            for value in self.values(file, source):
                if isinstance(value, Namespace) and (found := self._in_namespace(file, value.parts, word)):
                    return found
                if isinstance(value, ProjectType) and (found := self._declared_member(value, word, None)):
                    return found
        return []

    def _namespace_at(self, file: SourceFile, scopes: tuple[Node, ...]) -> Identity:
        innermost = next((each for each in scopes if file.scope_kind(each) is ScopeKind.NAMESPACE), file.root)
        return self._identity_of_scope(file, innermost)

    def _container(self, binding: Binding) -> Identity:
        file = binding.file
        if binding.declaration.owner or (file.syntax.receiver(binding.scope) and self.owners(binding)):
            for owner in self.owners(binding):
                if isinstance(owner, ProjectType):
                    return self.identity_of_type(owner)
                if isinstance(owner, Namespace):
                    return owner.parts
            return file.path, str(binding.name.start_byte)
        is_private = file.syntax.has_open_namespaces and not file.syntax.is_shared(binding.declaration, file.path)
        return (file.path,) * is_private + self._identity_of_scope(file, binding.scope)

    def _identity_of_scope(self, file: SourceFile, scope: Node) -> Identity:
        if scope == file.root:
            return file.package
        if file.scope_kind(scope) is ScopeKind.FUNCTION or not (name := file.syntax.scope_name(scope)):
            return file.path, str(scope.start_byte)
        return (*self._identity_of_scope(file, file.scopes(scope)[0]), *name_parts(text_of(name)))

    def _types_of_scope(self, file: SourceFile, scope: Node) -> list[Value]:
        """Return the type that the scope is, or adds methods to."""
        if receiver := file.syntax.receiver(scope):
            return _as_types(self.values(file, receiver))
        return [ProjectType(file, scope)] if file.scope_kind(scope) is ScopeKind.TYPE else []

    def _evaluate(self, file: SourceFile, node: Node) -> list[Value]:
        syntax = file.syntax
        if module := self._module(node, file):
            return [module]
        if node.type in syntax.names and text_of(node) in syntax.self_names:
            return self._take(file, Step.SELF, node, None)
        if step := syntax.step(node):
            return self._take(file, step[0], node, step[1])
        if node.type in syntax.names:
            return self.values_of(file, self.meanings(file, node))
        return [ProjectType(file, node) if file.scope_kind(node) is ScopeKind.TYPE else _some_value(file)]

    def _take(self, file: SourceFile, step: Step, node: Node, part: Node | None) -> list[Value]:
        """Return the values of `node`, which follow from those of its `part` by that step."""
        match step:
            case Step.NULL:
                return []
            case Step.LITERAL:
                return [Foreign("", is_instance=True)]
            case Step.NAME:
                named = _TYPE_IN_STRING.fullmatch(text_of(node))
                return self.values_of(file, self.look_up(file, node, named[1])) if named else [Unknown.ANYTHING]
            case Step.SELF | Step.SUPER | Step.OWN_CLASS:
                scopes = file.scopes(part or node)
                owners = next(filter(None, (self._types_of_scope(file, each) for each in scopes)), [])
                own = (owners if step is Step.OWN_CLASS else _instances(file, owners)) or [_some_value(file)]
                return [
                    each._replace(skips_own=step is Step.SUPER) if type(each) is ProjectType else each for each in own
                ]
            case Step.ARRAY:
                return [Foreign("", False, (Expression(file, part),) if part else ())]
            case Step.EITHER:
                choices = [each for each in parts_of(node) if part and each.start_byte >= part.start_byte]
                choices = [choices[0], choices[-1]] if node.type == "conditional_expression" and choices else choices
                return [value for each in choices for value in self.values(file, each)]
            case Step.CALL if part and (elements := self._got_from_container(file, part)):
                return elements
            case Step.CALL:
                overloads = _fitting_overloads(self.values(file, part), node)
                return [result for each in overloads for result in self._apply(file, step, node, each)]
        return [result for value in self.values(file, part) for result in self._apply(file, step, node, value)]

    def _apply(self, file: SourceFile, step: Step, node: Node, value: Value) -> list[Value]:
        is_object = isinstance(value, ProjectType | Foreign) and value.is_instance
        match step, value:
            case Step.SAME, _:
                return [value]
            case Step.INSTANCE, _:
                return _instances(file, _as_types([value]))
            case Step.OFFSET, Foreign(arguments=[*_, element]):
                return [value, *self._objects_of(element)]
            case Step.OFFSET, _:
                return [value]
            case Step.CALL, ProjectType() if not is_object:
                return _instances(file, [value])
            case Step.CALL, Binding():
                return self._results(value)
            case Step.GENERIC | Step.INDEX, ProjectType() if not is_object:
                return [value]
            case Step.GENERIC | Step.INDEX, Foreign() | Namespace() if not is_object:
                name = value.name if isinstance(value, Foreign) else value.parts[-1]
                arguments = file.syntax.type_arguments(node)
                if name in file.syntax.wrappers:
                    listed = arguments if name == "Union" else arguments[:1]
                    return [each for argument in listed for each in self.values(file, argument)]
                return [Foreign(name, False, tuple(Expression(file, each) for each in arguments))]
            case Step.GENERIC, _:
                return [value]
            case Step.INDEX | Step.ITERATE, Foreign(name="tuple" | "Tuple", arguments=[_, *_] as elements):
                return [each for item in elements if item.node.text != b"..." for each in self._objects_of(item)]
            case Step.INDEX, Foreign(arguments=[*_, element]):
                return self._objects_of(element)
            case Step.ITERATE | Step.UNWRAP, Foreign(arguments=[element, *_]):
                return self._objects_of(element)
            case Step.UNWRAP, _:
                return [value]
            case Step.ENTER, ProjectType():
                entering = self._declared_member(value, "__enter__", None) or self._declared_member(
                    value, "__aenter__", None
                )
                results = [each for method in entering if isinstance(method, Binding) for each in self._results(method)]
                lineage = self.lineage(value)
                is_itself = any(type(each) is ProjectType and ProjectType(*each[:2]) in lineage for each in results)
                return [value] if is_itself else results or [_some_value(file)]
        return [_some_value(file)]

    def _got_from_container(self, file: SourceFile, callee: Node) -> list[Value]:
        """Return the element that a call such as `items.get(key)` gives, if `items` is of a built-in generic type."""
        name = child(callee, file.syntax.accesses[callee.type][1]) if callee.type in file.syntax.accesses else callee
        if not name or name.type not in file.syntax.names or text_of(name) not in file.syntax.getters:
            return []
        containers = self.values(file, file.syntax.qualifier(name))
        if len(containers) == 1 and isinstance(held := containers[0], Foreign) and held.arguments:
            return self._objects_of(held.arguments[0 if held.name == "Result" else -1])
        return []

    def _objects_of(self, type_expression: Expression) -> list[Value]:
        return _instances(type_expression.file, self.values(*type_expression))

    def _results(self, function: Binding) -> list[Value]:
        file, declaration = function.file, function.declaration

        def find() -> list[Value]:
            if declared := file.syntax.declared_type(declaration):
                return self._objects_of(Expression(file, declared))
            returned = file.syntax.returned(declaration.node)
            return [value for each in returned for value in self.values(file, each)] or [_some_value(file)]

        return self._once(("results", function), find)

    def _values_of_binding(self, binding: Binding) -> list[Value]:
        file, declaration, syntax = binding.file, binding.declaration, binding.file.syntax

        def find() -> list[Value]:
            if binding.kind is BindingKind.FUNCTION:
                return self._results(binding) if syntax.is_property(declaration.node) else [binding]
            if binding.kind is BindingKind.NAMESPACE:
                return [Namespace(self.identity(binding))]
            if binding.kind is BindingKind.TYPE and file.scope_kind(declaration.node):
                return [ProjectType(file, declaration.node)]
            if binding.kind in (BindingKind.TYPE, BindingKind.TYPE_PARAMETER):
                return self.values(file, syntax.declared_type(declaration) or child(declaration.node, "value"))
            if declaration.origin:
                return self.values_of(file, self.referents(file, declaration.origin))
            if not declaration.is_whole:
                return [_some_value(file)]
            if declared := syntax.declared_type(declaration):
                return self._objects_of(Expression(file, declared))
            step, source = syntax.assigned(declaration, binding.name)
            return self._take(file, step, binding.name, source)

        return self._once(("binding", binding), find)


def _some_value(file: SourceFile) -> Unknown:
    return Unknown.ANYTHING if file.syntax.is_dynamic else Unknown.MEMBER


def _has_binding(meanings: list[Meaning]) -> bool:
    return any(isinstance(each, Binding) for each in meanings)


def _may_take(meanings: list[Meaning], file: SourceFile, name: Node) -> bool:
    """Whether the arguments after the name could be meant for one of these. If not, another overload is called."""
    are_functions = all(isinstance(each, Binding) and each.kind is BindingKind.FUNCTION for each in meanings)
    # In C, macros and old prototypes hide how many parameters there are.
    if not (file.syntax.has_overloads and meanings and are_functions) or file.syntax.has_type_tags:
        return True
    arguments = file.syntax.arguments(name)
    return arguments is None or any(
        takes(each.file, each.name, arguments) for each in meanings if isinstance(each, Binding)
    )


def _as_types(values: list[Value]) -> list[Value]:
    """Turn the functions among the values into types, since in JavaScript a function can serve as a class."""
    return [ProjectType(each.file, each.declaration.node) if isinstance(each, Binding) else each for each in values]


def _instances(file: SourceFile, types: list[Value]) -> list[Value]:
    def instance(value: Value) -> Value:
        if isinstance(value, ProjectType):
            return value._replace(is_instance=True)
        if isinstance(value, Foreign):
            # A generic type that is not a known container may pass its members on, as a proxy or a guard does.
            is_plain = not value.name or value.name in file.syntax.builtins
            is_open = value.name in ("Any", "any", "object", "Object", "unknown") or (value.arguments and not is_plain)
            return _some_value(file) if is_open else value._replace(is_instance=True)
        return _some_value(file)

    return list(map(instance, types))


def _fitting_overloads(callees: list[Value], call: Node) -> list[Value]:
    """Keep the overloads with as many parameters as the call has arguments, or all of them if none fits."""

    def count(node: Node, field: str) -> int | None:
        return len(parts_of(listed)) if (listed := child(node, field)) else None

    functions = [each for each in callees if isinstance(each, Binding) and not each.file.syntax.is_dynamic]
    fitting = [each for each in functions if count(each.declaration.node, "parameters") == count(call, "arguments")]
    return [each for each in callees if not fitting or each in fitting or each not in functions]


def _visible(bindings: list[Binding], at: Node, sought: frozenset[BindingKind] | None) -> list[Binding]:
    """Return the declarations, among those of one scope, that a name at that node can refer to."""
    by_block: dict[int, list[Binding]] = {}
    for each in bindings:
        syntax, node = each.file.syntax, each.declaration.node
        if sought and each.kind not in sought and each.kind is not BindingKind.IMPORT:
            continue
        if (block := syntax.block_of(each.declaration)) and not holds(block, at):
            continue
        scope = each.file.scope_kind(each.scope)
        is_local = syntax.is_ordered and each.kind is BindingKind.VARIABLE and scope is ScopeKind.FUNCTION
        if is_local:
            value = syntax.assigned(each.declaration, each.name)[1]
            if at.start_byte < each.name.start_byte or holds(value, at) or holds(child(node, "type"), at):
                continue
        is_run_in_order = scope is ScopeKind.TYPE and syntax.runs_class_bodies and each.kind is not BindingKind.TYPE
        if is_run_in_order and at.start_byte < node.end_byte:
            continue
        # The nearest block wins, and of local variables the latest.
        by_block.setdefault(each.name.start_byte if is_local else block.start_byte if block else -1, []).append(each)
    return by_block[max(by_block)] if by_block else []


def _preferring(meanings: list[Meaning], sought: frozenset[BindingKind] | None) -> list[Meaning]:
    """Keep the meanings of the kinds sought, if there are any, since a type and a value can share a name."""
    return [each for each in meanings if sought and isinstance(each, Binding) and each.kind in sought] or meanings
