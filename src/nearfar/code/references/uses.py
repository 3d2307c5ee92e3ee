"""Finding the uses of symbols, each with its kind and what it leads to. This runs in a worker process."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from tree_sitter import Node

from nearfar.code.references import lexed
from nearfar.code.references.judge import LEFT_OUT, Judge, Verdict
from nearfar.code.references.meanings import ProjectType, Unknown
from nearfar.code.references.project import LimitReached, Project, SourceFile, forget_old_trees, word_spans
from nearfar.code.references.reach import files_to_judge
from nearfar.code.references.records import Occurrences, Question, Setting, Symbol, Use, UseKind, whole_line
from nearfar.code.references.resolver import NameResolver
from nearfar.code.references.subtypes import implicit_subtypes, subtype_use
from nearfar.code.references.targets import Targets, distinction, find_targets
from nearfar.files.stamps import Stamp
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.kinds import inline_tests
from nearfar.languages.outline import Outline, outline_of_tree
from nearfar.languages.registry import language_of
from nearfar.languages.signatures import parameters_after
from nearfar.languages.syntax import ALIASES, BindingKind, Namespace, slot_of, word_of
from nearfar.permissions.redaction import Redactor

MAX_PARSED_BYTES = 20_000_000
"""The most source that one job parses. A syntax tree takes about twenty times the room of its text."""
DEFINITIONS_SHARE = 0.5
"""The part of the time and of those bytes that may go into finding the first symbol's definitions."""

# What follows a name that is called: `(`, `<T>(`, `::<T>(`, `?.(` or `!(`
_CALL = re.compile(rb"(?:(?:::)?<[\w\s,.<>\[\]?:&*']{0,200}>|\?\.|[?!])?[ \t]*+\(")
_KINDS_BY_WEIGHT: tuple[UseKind, ...] = ("subtype", "call", "import", "other", "override")
_LEFT_OUT_KINDS = {
    "call": "calls",
    "import": "imports",
    "subtype": "subtypes",
    "other": "other uses",
    "override": "other uses",
}


@contextmanager
def open_project(
    setting: Setting, questions: Sequence[Question], redact: Redactor, share: float = 1
) -> Iterator[Project]:
    project = Project(setting.root, setting.paths, (path for each in questions for path in each.mentioning), redact)
    project.allow(setting.seconds * share, MAX_PARSED_BYTES * share)
    try:
        yield project
    finally:
        forget_old_trees()


def find_uses(
    setting: Setting, questions: Sequence[Question], redact: Redactor
) -> tuple[list[Occurrences], dict[str, Stamp]]:
    """Answer each question. Also returns the stamps of the files on which the answers depend."""
    answers: list[Occurrences] = []
    with open_project(setting, questions, redact, DEFINITIONS_SHARE) as project:
        for question in questions:
            project.word, project.mentioning = question.symbol.names[-1], question.mentioning
            resolver = NameResolver(project)
            targets = find_targets(question.symbol, setting, project, resolver)
            if not answers:
                project.allow(setting.seconds * (1 - DEFINITIONS_SHARE), MAX_PARSED_BYTES * (1 - DEFINITIONS_SHARE))
            try:
                answers.append(_UseFinder(question, setting, project, resolver, targets).run())
            except (LimitReached, RecursionError):
                answers.append(answer := targets.as_occurrences(question.symbol))
                answer.unparsed, answer.past_limit = list(question.mentioning), list(question.mentioning)
        _name_surroundings(answers, project)
        return answers, project.stamps


def kind_at(file: SourceFile, node: Node, end: int) -> UseKind:
    """Tell how a name is used. `end` is the byte after it."""
    syntax, is_name = file.syntax, file.syntax.is_name(node)
    binding = file.bindings(word_of(node)).get(node) if is_name else None
    if (binding and binding.kind in ALIASES) or syntax.import_statement(node):
        return "import"
    if binding:
        return "override" if binding.kind is BindingKind.FUNCTION else "other"
    if is_name and syntax.subtype_at(node):
        return "subtype"
    is_called = syntax.is_called(node) if is_name else None
    if file.is_component and file.source[node.start_byte - 1 : node.start_byte] == b"<":
        return "call"
    return "call" if is_called or (is_called is None and _CALL.match(file.source, end)) else "other"


class _UseFinder:
    def __init__(
        self, question: Question, setting: Setting, project: Project, resolver: NameResolver, targets: Targets
    ) -> None:
        self._symbol, self._aliases = question.symbol, question.aliases
        self._project, self._resolver, self._targets = project, resolver, targets
        self._judge = Judge(resolver, targets.groups, question.symbol.names, targets.choice)
        self._found = targets.as_occurrences(question.symbol)
        self._covers = setting.covers if setting.is_narrow and not self._found.is_root_wide else lambda _: True
        self._bindings = [each for group in targets.groups for each in group]
        self._kinds = set(question.symbol.kinds)
        if question.symbol.is_followed and any(each.kind is BindingKind.VARIABLE for each in self._bindings):
            self._kinds.add("other")  # A computed property is called by being read.

    def run(self) -> Occurrences:
        found, project = self._found, self._project
        judged_by_lexer = lexed.add_uses(found, self._symbol, project, self._covers)
        if self._symbol.is_followed and not found.definitions:
            project.check_time()
            return Occurrences()
        # The other files matter only if they export the symbol under another name.
        paths, found.is_common = (
            files_to_judge(self._bindings[0], self._resolver)
            if self._symbol.is_followed and self._bindings and not self._aliases
            else (project.mentioning, False)
        )
        for path in sorted(paths, key=lambda path: not self._covers(path)):
            try:
                with project.one_file():
                    if file := project.file(path):
                        self._add_file(file)
                    elif path not in judged_by_lexer:
                        found.unparsed.append(path)
            except LimitReached:
                found.past_limit.extend([path] if self._covers(path) else [])
                found.unparsed.append(path)
        if "subtype" in self._kinds:
            found.uses += implicit_subtypes(self._bindings, project, self._resolver, found.aliases)
        is_script = any(each.file.language.ecosystem == "npm" for each in self._bindings)
        if (
            is_script
            and re.fullmatch(r"(?:[A-Z][a-z\d]*+){2,}", project.word)
            and any(path.endswith(".vue") for path in project.paths)
        ):
            found.aliases.add(re.sub(r"\B(?=[A-Z])", "-", project.word).lower())  # The name of its tag
        return found

    def _add_file(self, file: SourceFile) -> None:
        found, word = self._found, self._project.word
        verdicts = [*self._judge.verdicts(file, self._aliases), *self._constructor_calls(file)]
        found.aliases.update(self._judge.passed_on)
        if not self._covers(file.path):
            return
        lines: dict[tuple[int, str], Use] = {}
        starts = {start for start, *_ in verdicts}
        if file.is_component and (count := sum(start not in starts for start, _ in word_spans(file.source, word))):
            found.left_out["in markup"] += count
        for start, node, verdict in verdicts:
            if verdict is Verdict.STRING and lexed.is_query(found, file.source, start):
                verdict = Verdict.POSSIBLE
            if self._symbol.is_gone and verdict is Verdict.POSSIBLE and not self._may_be_gone(file, node):
                verdict = Verdict.OTHER
            if verdict in LEFT_OUT:
                found.left_out[LEFT_OUT[verdict]] += 1
            elif verdict is not Verdict.DEFINITION and (use := self._use(file, start, node, verdict)):
                key = use.line, use.name
                lines[key] = min(
                    use, lines.get(key, use), key=lambda each: (not each.is_certain, _KINDS_BY_WEIGHT.index(each.kind))
                )
        found.uses += (lines[each] for each in sorted(lines))

    def _may_be_gone(self, file: SourceFile, name: Node) -> bool:
        """Whether a name that leads to no definition could have led to the one that was removed."""
        home = language_of(self._symbol.defined_at[0])
        if file.language.syntax != home.syntax and not file.syntax.platform:
            return False
        if not file.syntax.is_name(name):
            return True
        wanted = Unknown.MEMBER if self._symbol.names[1:] else Unknown.TOP_LEVEL
        with suppress(RecursionError):
            meanings = self._resolver.meanings(file, name)
            return not meanings or any(
                isinstance(each, Namespace) or (isinstance(each, Unknown) and wanted in each) for each in meanings
            )
        return True

    def _use(self, file: SourceFile, start: int, node: Node, verdict: Verdict) -> Use | None:
        """Describe a use. One of a kind that is not wanted is only counted."""
        is_inside_text = not file.syntax.is_name(node) and file.source.startswith(
            word := self._project.word.encode(), start
        )
        kind = kind_at(file, node, start + len(word) if is_inside_text else node.end_byte)
        is_certain = verdict is Verdict.CERTAIN and not self._found.is_ambiguous
        if kind == "subtype" and "subtype" in self._kinds and (scope := file.syntax.subtype_at(node)):
            return subtype_use(file, scope, node, self._resolver)._replace(is_certain=is_certain)
        if kind == "subtype" and "call" in self._kinds and _CALL.match(file.source, node.end_byte):
            kind = "call"  # `new Base() {}` calls a constructor too.
        if (
            kind == "other"
            and file.syntax.calls_by_name
            and self._bindings
            and self._bindings[0].kind is BindingKind.FUNCTION
        ):
            kind = "call"
        if self._kinds and kind not in self._kinds:
            self._found.left_out[_LEFT_OUT_KINDS[kind]] += 1
            return None
        row = node.start_point[0] + file.code.count(b"\n", node.start_byte, start)
        return Use(file.path, row + 1, whole_line(file.lines[row]), is_certain, kind)

    def _constructor_calls(self, file: SourceFile) -> Iterator[tuple[int, Node, Verdict]]:
        """Yield each `this(...)`, `super(...)` or `base(...)` that calls a constructor of the target."""
        types = {self._resolver.identity(each) for each in self._bindings if each.kind is BindingKind.TYPE}
        for word in ("this", "super", "base") if types and (self._symbol.overload or "call" in self._kinds) else ():
            for start, node in file.tokens(word):
                if slot_of(node) in ("explicit_constructor_invocation.constructor", "constructor_initializer."):
                    owners = [each for each in self._resolver.values(file, node) if isinstance(each, ProjectType)]
                    called = [each for own in owners for each in self._resolver.lineage(own)[own.skips_own :][:1]]
                    if any(
                        isinstance(each, ProjectType) and self._resolver.identity_of_type(each) in types
                        for each in called
                    ):
                        yield start, node, self._judge.narrowed(file, node, Verdict.CERTAIN)


def _name_surroundings(answers: Sequence[Occurrences], project: Project) -> None:
    """Give each use the name of the definition around it, and the function that is its caller."""
    rows: dict[str, set[int]] = {}
    for use in (use for answer in answers for use in answer.uses):
        rows.setdefault(use.path, set()).add(use.line - 1)
    outlines = {path: outline for path in rows if (outline := outline_around(project, path, sorted(rows[path])))}
    for answer in answers:
        answer.uses = [
            surrounded(use, outlines[use.path], project) if use.path in outlines else use for use in answer.uses
        ]


def outline_around(project: Project, path: str, rows: Sequence[int]) -> Outline | None:
    with suppress(LimitReached):
        if file := project.file(path):
            return outline_of_tree(path, file.language, file.tree, rows)
        return lexed.outline_in(project, path)
    return None


def surrounded(use: Use, outline: Outline, project: Project) -> Use:
    around = outline.enclosing(use.line)
    is_in_test = any(use.line in each for each in inline_tests(use.path, project.source(use.path)))
    use = use._replace(within=around.name if around else "", is_in_test=is_in_test)
    if use.kind == "subtype" or not around or not (caller := _caller(use.path, around, outline)):
        return use
    with suppress(LimitReached):
        if file := project.file(use.path):
            made = f"({', '.join(each.type for each in parameters_after('f', 'f' + caller.overload))})"
            is_constructor = caller.overload and file.syntax.has_overloads
            use = use._replace(
                overload=made if is_constructor else distinction(file, around.names[-1], around.name_line)
            )
    return use._replace(leads_to=caller)


def _caller(path: str, around: Definition, outline: Outline) -> Symbol | None:
    """Return the symbol whose uses run the definition: itself, or for a constructor its class."""
    if around.kind is not DefinitionKind.FUNCTION:
        return None
    word, owner = around.names[-1], around.names[:-1]
    if owner and (word == language_of(path).constructor != "apply" or word == owner[-1]):
        types = (each for each in outline.definitions if each.names == owner and each.kind is DefinitionKind.TYPE)
        if made := next(types, None):
            overload = (
                f"({', '.join(each.text for each in parameters_after(word, around.signature, outline.language))})"
            )
            return Symbol(owner[-1:], (path, made.name_line), overload, is_followed=True, kinds=("call",))
    return Symbol((word,), (path, around.name_line), is_followed=True)
