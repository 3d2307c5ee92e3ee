"""Whether an occurrence of a name is a use of one definition: certainly, possibly, or not."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import islice

from tree_sitter import Node

from nearfar.code.references.choice import OverloadChoice
from nearfar.code.references.meanings import Foreign, ProjectType, Unknown
from nearfar.code.references.overloads import takes
from nearfar.code.references.project import Binding, SourceFile
from nearfar.code.references.resolver import Identity, Meaning, NameResolver, Value
from nearfar.languages.components import scripts_of, template_variables
from nearfar.languages.syntax import (
    ALIASES,
    VARIABLES,
    BindingKind,
    Namespace,
    ScopeKind,
    ancestors,
    holds,
    slot_of,
    text_of,
    word_of,
)

_STRING_NODES = (
    "string",
    "heredoc",
    "regex",
    "jsx_text",
    "char",
    "text",
    "quoted_content",
    "template_literal",
    "atom",
    "keyword",
)


class Verdict(Enum):
    CERTAIN = auto()
    POSSIBLE = auto()
    DEFINITION = auto()
    COMMENT = auto()
    STRING = auto()
    OTHER = auto()
    OVERLOAD = auto()


LEFT_OUT = {
    Verdict.COMMENT: "in comments",
    Verdict.STRING: "in strings",
    Verdict.OTHER: "of other things so named",
    Verdict.OVERLOAD: "of other overloads",
}


def defining(group: list[Binding]) -> list[Binding]:
    """Return the bindings that count as definitions: every overload, but only one of a variable's assignments."""
    declared = [each for each in group if each.kind not in VARIABLES]
    variables = sorted((each for each in group if each.kind in VARIABLES), key=lambda each: each.kind.value)
    is_beside_a_type = group[0].file.syntax.is_structural  # As in `const Color = ...; type Color = ...`
    return declared + variables[: is_beside_a_type or not declared]


class Judge:
    """The judge of whether each occurrence of a name is a use of the targets."""

    def __init__(
        self,
        resolver: NameResolver,
        targets: list[list[Binding]],
        names: tuple[str, ...],
        choice: OverloadChoice | None,
    ) -> None:
        self.passed_on: set[str] = set()
        """Words that other files may hold if they use a target under another name."""
        self._resolver, self._names, self._word, self._choice = resolver, names, names[-1], choice
        self._default_exports = cache(lambda file: file.syntax.default_export(file))
        self._targets = [each for group in targets for each in group]
        self._definitions = {each for group in targets for each in defining(group)}
        self._identities = {resolver.identity(each) for each in self._targets}
        self._syntaxes = {each.file.syntax for each in self._targets}
        self._owners = [owner for group in targets for owner in resolver.owners(group[0])]
        self._owner_identities = self._identities_of(self._owners)
        self._inherited = [each for group in targets for each in self._ancestry(group[0])]
        self._is_in_interface = any(map(_is_interface, self._owners))
        self._is_extension = any(each.file.syntax.is_extension(each.declaration.node) for each in self._targets)
        self._doubts = Unknown(0)
        """The kinds of unresolved name that could be a target."""
        for group in targets or [[]]:
            if not group or resolver.owners(group[0]):
                is_field = self._is_in_interface or any(each.kind in VARIABLES for each in group)
                self._doubts |= Unknown.MEMBER | (Unknown.FIELD if is_field else Unknown(0))
            if not group or not resolver.owners(group[0]):
                self._doubts |= Unknown.TOP_LEVEL

    def verdicts(self, file: SourceFile, aliases: Sequence[str]) -> Iterator[tuple[int, Node, Verdict]]:
        """Yield the first byte, node and verdict of each occurrence of the name, and of each use under another."""
        own: set[str] = set()
        for start, node in file.tokens(self._word):
            verdict = self._judge(file, node, self._word)
            if start < len(file.source):
                yield start, node, self.narrowed(file, node, verdict)
            if verdict not in LEFT_OUT and file.is_name(node, self._word):
                own |= self._aliases_at(file, node, is_certain=verdict is not Verdict.POSSIBLE)
        if file.syntax in self._syntaxes and (short := file.syntax.short_name(self._word)):
            self.passed_on.add(short)
            yield from ((*each, Verdict.POSSIBLE) for each in file.tokens(short) if file.syntax.may_be_short(each[1]))
        others = own.union(aliases, file.syntax.default_importers(file) if aliases else ())
        for word in (pending := sorted(others - {self._word})):
            for start, node in file.tokens(word):
                if not file.is_name(node, word) or start >= len(file.source):
                    continue
                verdict = self._judge(file, node, word)
                # Another name is no reason for doubt, unless this file has given it to what may be the target.
                if verdict is Verdict.POSSIBLE and word in own and not file.syntax.qualifier(node):
                    yield start, node, verdict
                elif verdict is Verdict.CERTAIN:
                    yield start, node, self.narrowed(file, node, verdict)
                    pending += self._aliases_at(file, node, is_certain=True) - {self._word, *pending}

    def narrowed(self, file: SourceFile, node: Node, verdict: Verdict) -> Verdict:
        """Change the verdict on a use of the name into one on a use of the chosen overloads."""
        is_use = verdict in (Verdict.CERTAIN, Verdict.POSSIBLE) and file.syntax in self._syntaxes
        if not self._choice or not is_use or file.syntax.import_statement(node):
            return verdict
        try:
            meanings = self._resolver.meanings(file, node) if file.syntax.is_name(node) else []
            is_meant = self._choice.is_meant(file, node, meanings)
        except RecursionError:
            return Verdict.POSSIBLE
        return verdict if is_meant else Verdict.POSSIBLE if is_meant is None else Verdict.OVERLOAD

    def _aliases_at(self, file: SourceFile, use: Node, *, is_certain: bool) -> set[str]:
        """Return the names that an import or an export gives to the target here."""
        if is_certain and use == self._default_exports(file):
            stem = file.path.rpartition("/")[2].partition(".")[0]
            self.passed_on.add(file.folder.rpartition("/")[2] or stem if stem == "index" else stem)
        names = set()
        # The new name stands close by, in a small node such as `a as b` or `exports.b = a`.
        for holder in islice(ancestors(use), 3):
            for node in holder.named_children if holder.named_child_count <= 4 else ():
                node = next(iter(node.named_children), node) if node.type == "member_expression" else node
                declaration = file.syntax.declaration(node) if node.type in file.syntax.names else None
                is_alias = declaration and (declaration.kind in ALIASES or declaration.origin)
                if declaration and is_alias and (node == use or holds(declaration.origin, use)):
                    names.add(word := word_of(node))
                    if is_certain and word != self._word and file.syntax.is_shared(declaration, file.path):
                        self.passed_on.add(word)
        return names

    def _judge(self, file: SourceFile, node: Node, word: str) -> Verdict:
        try:
            if not file.is_name(node, word):
                verdict = self._judge_text(file, node, word)
            elif not all(syntax.resolves_names for syntax in (file.syntax, *self._syntaxes)):
                verdict = Verdict.DEFINITION if file.bindings(word).get(node) in self._definitions else Verdict.POSSIBLE
            elif self._targets and file.syntax not in self._syntaxes:
                is_shared = file.syntax.platform and any(
                    each.platform == file.syntax.platform for each in self._syntaxes
                )
                verdict = Verdict.POSSIBLE if is_shared and not self._is_in_other_type(file, node) else Verdict.OTHER
            else:
                verdict = self._judge_name(file, node, word)
        except RecursionError:
            return Verdict.POSSIBLE
        # Next to a syntax error, a name may have been parsed as something that it is not.
        if not file.root.has_error or verdict not in (Verdict.CERTAIN, Verdict.OTHER):
            return verdict
        around = [each for each in ancestors(node) if verdict is Verdict.OTHER or each == node.parent]
        return Verdict.POSSIBLE if any(each.is_error for each in around) else verdict

    def _judge_text(self, file: SourceFile, node: Node, word: str) -> Verdict:
        """Judge an occurrence that is not a name in the syntax tree, such as one in a comment or a string."""
        if "comment" in node.type or "comment" in slot_of(node):
            return Verdict.COMMENT
        if file.syntax.is_name(node):  # Such as `name?`, or a name that was hidden from the parser
            return Verdict.OTHER if file.syntax.resolves_names and word in text_of(node) else Verdict.POSSIBLE
        if not any(each in node.type for each in _STRING_NODES):
            return Verdict.POSSIBLE  # Such as the body of a macro
        is_name = file.syntax.name_in_string(node, word)
        if is_name is None:
            return Verdict.STRING
        return self._judge_meanings(self._resolver.look_up(file, node, word)) if is_name else Verdict.POSSIBLE

    def _judge_name(self, file: SourceFile, name: Node, word: str) -> Verdict:
        binding = file.bindings(word).get(name)
        if binding in self._definitions:
            return Verdict.DEFINITION
        meanings = self._resolver.meanings(file, name)
        if file.syntax.may_be_key(name):
            meanings = [*meanings, Unknown.FIELD]
        verdict = self._judge_meanings(meanings)
        if not self._targets and self._is_qualified_otherwise(file, name):
            return Verdict.OTHER
        if verdict is Verdict.OTHER and not binding and self._owners and _may_be_member(file, name, meanings):
            return Verdict.POSSIBLE
        if verdict is Verdict.CERTAIN and (
            (self._owners and file.syntax.has_other_receiver(name)) or _may_be_local(file, name)
        ):
            return Verdict.POSSIBLE
        if verdict is Verdict.POSSIBLE and (self._has_other_labels(file, name) or self._has_other_arity(file, name)):
            return Verdict.OTHER
        if binding and meanings == [binding] and verdict is not Verdict.CERTAIN and self._owners:
            return self._judge_other_member(binding)
        if verdict is Verdict.OTHER and file.syntax.may_be_type(name) and any(map(self._is_of_target_type, meanings)):
            return Verdict.POSSIBLE
        return verdict

    def _is_in_other_type(self, file: SourceFile, name: Node) -> bool:
        """Whether the target is a nested type, and the name is written as nested in a type of another name."""
        if len(self._names) < 2 or any(each.kind is not BindingKind.TYPE for each in self._targets):
            return False
        outer = re.search(rb"\b([A-Z]\w*[a-z]\w*)\.\Z", file.source[max(0, name.start_byte - 100) : name.start_byte])
        return outer is not None and outer[1].decode() != self._names[-2]

    def _has_other_labels(self, file: SourceFile, name: Node) -> bool:
        """Whether a call's labels fit no target. In Swift they are part of a function's name."""
        arguments = file.syntax.arguments(name) if file.syntax.has_labels and self._targets else None
        may_fit = (
            each.kind is not BindingKind.FUNCTION or takes(each.file, each.name, arguments or ())
            for each in self._targets
        )
        return arguments is not None and not any(may_fit)

    def _has_other_arity(self, file: SourceFile, name: Node) -> bool:
        """Whether a call of a method has more or fewer arguments than any target takes."""
        count = file.syntax.method_arity(name)
        taken = [each.file.syntax.method_arity(each.name) for each in self._targets]
        return count is not None and bool(taken) and None not in taken and count not in taken

    def _is_qualified_otherwise(self, file: SourceFile, name: Node) -> bool:
        """Whether the name is written as a member of another module than the one that the symbol names."""
        qualifier = file.syntax.qualifier(name) if len(self._names) > 1 else None
        if not qualifier or qualifier.type != "alias":
            return False
        values = self._resolver.values(file, qualifier)
        modules = [
            each.name.split(".") if isinstance(each, Foreign) else each.parts
            for each in values
            if isinstance(each, Foreign | Namespace)
        ]
        return word_of(qualifier) != self._names[-2] and all(each[-1] != self._names[-2] for each in modules)

    def _is_of_target_type(self, meaning: Meaning) -> bool:
        """Whether a variable may be of the target type, as in `Color Color`, where `Color.Red` then means the type."""
        if not isinstance(meaning, Binding) or meaning.kind not in VARIABLES:
            return False
        declared = meaning.file.syntax.declared_type(meaning.declaration)
        if declared is None or not meaning.file.is_name(declared, self._word):
            return False
        return self._judge_meanings(self._resolver.meanings(meaning.file, declared)) is not Verdict.OTHER

    def _judge_meanings(self, meanings: list[Meaning]) -> Verdict:
        relevant = [each for each in meanings if not isinstance(each, Unknown) or each & self._doubts]
        matches = [self._is_target(each) for each in relevant]
        if matches and all(matches):
            return Verdict.CERTAIN
        return (
            Verdict.POSSIBLE if any(matches) or not meanings or any(map(self._may_reach, relevant)) else Verdict.OTHER
        )

    def _judge_other_member(self, member: Binding) -> Verdict:
        """Judge the declaration of another thing with the target's name, which may implement or override the target."""
        if not self._resolver.owners(member) or member.kind is BindingKind.TYPE_PARAMETER or self._is_apart(member):
            return Verdict.OTHER
        is_implementation = self._is_in_interface and not any(map(_is_interface, self._resolver.owners(member)))
        if is_implementation and self._owner_identities & self._identities_of(self._ancestry(member)):
            return Verdict.CERTAIN
        is_implicit = self._is_in_interface and member.file.syntax.is_structural
        return Verdict.POSSIBLE if is_implicit or self._may_reach(member) else Verdict.OTHER

    def _is_target(self, meaning: Meaning) -> bool:
        if isinstance(meaning, Namespace):
            return meaning.parts in self._identities and any(
                each.kind is BindingKind.NAMESPACE for each in self._targets
            )
        return isinstance(meaning, Binding) and self._resolver.identity(meaning) in self._identities

    def _may_reach(self, meaning: Meaning) -> bool:
        """Whether a name that was not resolved to a target could still lead to one when the program runs."""
        if isinstance(meaning, Unknown):
            return True
        if isinstance(meaning, Namespace):
            return meaning.is_guess or not self._targets
        if isinstance(meaning, Foreign):
            if any(isinstance(each, Foreign) for each in self._owners):  # An extension adds the target to such a type.
                return True
            return not self._targets or (meaning.is_instance and bool(self._owners) and self._may_be_owner(meaning))
        if not (owners := self._resolver.owners(meaning)) or not self._owners:
            return self._is_assigned_target(meaning)
        if self._is_apart(meaning):
            return False
        ancestry = self._ancestry(meaning)
        if self._owner_identities & self._identities_of(ancestry) or any(map(self._may_be_any, ancestry)):
            return True
        if self._identities_of(owners) & self._identities_of(self._inherited) or any(map(_is_unresolved, self._owners)):
            return True
        is_literal = meaning.scope.type == "object"
        is_method = any(each.kind is BindingKind.FUNCTION for each in self._targets)
        return meaning.file.syntax.is_structural and (
            (is_literal or is_method) if self._is_in_interface else is_method and any(map(_is_interface, owners))
        )

    def _may_be_any(self, base: Value) -> bool:
        """Whether a base that was not resolved could be one of the project's types."""
        file = self._targets[0].file
        if isinstance(base, Namespace) and file.syntax.has_labels:  # Swift names a library's types without an import.
            return bool(file.project.declaring(base.parts[-1], file.syntax))
        return _is_unresolved(base)

    def _is_apart(self, member: Binding) -> bool:
        """Whether `member` is a field and the target a method, or the reverse, in a language that keeps them apart."""
        kinds = {each.kind is BindingKind.FUNCTION for each in self._targets}
        return member.file.syntax.has_separate_calls and (member.kind is BindingKind.FUNCTION) not in kinds

    def _may_be_owner(self, foreign: Foreign) -> bool:
        """Whether an object of that type from outside the project could be of the target's class."""
        syntax = self._targets[0].file.syntax
        bases = {each.name for each in self._inherited if isinstance(each, Foreign)}
        if self._is_extension or foreign.name in bases or any(map(_is_unresolved, self._owners)):
            return True
        if self._is_in_interface and syntax.has_open_types:
            return True
        has_foreign_base = bool(bases - {"object", "Generic", "ABC"}) or any(map(_is_unresolved, self._inherited))
        return bool(foreign.name) and foreign.name not in syntax.builtins and (has_foreign_base or syntax.is_structural)

    def _is_assigned_target(self, variable: Binding) -> bool:
        """Whether the variable is assigned a target, as in `load = loaders.load`, which other code may then call."""
        if variable.kind not in VARIABLES:
            return False
        if origin := variable.declaration.origin:  # As in `const { load } = unknown`
            return any(
                isinstance(each, Unknown) and each & self._doubts
                for each in self._resolver.referents(variable.file, origin)
            ) or self._holds_target(variable)
        return self._holds_target(variable)

    def _holds_target(self, variable: Binding) -> bool:
        for value in self._resolver.values_of(variable.file, [variable]):
            if isinstance(value, Binding) and self._is_target(value):
                return True
            if isinstance(value, ProjectType) and not value.is_instance:
                return self._resolver.identity_of_type(value) in self._identities
        return False

    def _ancestry(self, member: Binding) -> list[Value]:
        """Return the types that a member belongs to, with all their bases."""
        resolver, owners = self._resolver, self._resolver.owners(member)
        if owners and member.file.scope_kind(member.scope) is ScopeKind.TYPE:
            owners = [*owners, ProjectType(member.file, member.scope)]  # An `impl` block has bases of its own.
        return [
            each for owner in owners for each in (resolver.lineage(owner) if type(owner) is ProjectType else [owner])
        ]

    def _identities_of(self, types: list[Value]) -> set[Identity]:
        return {self._resolver.identity_of_type(each) for each in types if isinstance(each, ProjectType)}


def _may_be_member(file: SourceFile, name: Node, meanings: list[Meaning]) -> bool:
    """Whether a name that was resolved otherwise may be a member all the same, as in a template or Kotlin's lambdas."""
    if any(isinstance(each, Binding) and each.file.scope_kind(each.scope) is ScopeKind.FUNCTION for each in meanings):
        return False
    return file.syntax.may_be_member(name) or (file.is_component and Unknown.TOP_LEVEL in meanings)


def _may_be_local(file: SourceFile, name: Node) -> bool:
    """Whether a name in a template is also declared by one of its loops or slots."""
    return (
        file.is_component
        and word_of(name) in template_variables(file.source)
        and not scripts_of(file.source)[name.start_byte : name.end_byte].strip()
    )


def _is_interface(value: Value) -> bool:
    return isinstance(value, ProjectType) and value.file.syntax.is_interface(value.node)


def _is_unresolved(value: Value) -> bool:
    return isinstance(value, Unknown | Namespace)
