"""Finding what a file imports, and which files import it. This runs in a worker process."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from tree_sitter import Node

from nearfar.code.references.project import Binding, LimitReached, SourceFile
from nearfar.code.references.records import DefinitionSite, Occurrences, Question, Setting, Timing, Use, whole_line
from nearfar.code.references.resolver import NameResolver
from nearfar.code.references.uses import open_project
from nearfar.files.stamps import Stamp
from nearfar.languages.definition import DefinitionKind, signature_of
from nearfar.languages.kinds import inline_tests
from nearfar.languages.outline import outline_of_tree
from nearfar.languages.syntax import BindingKind, Namespace, ScopeKind, ancestors, text_of
from nearfar.permissions.redaction import Redactor

# A word that an import starts with, or a line of Go's block of imports
_START = re.compile(
    rb"\b(?:import|export|require\w*+|include\w*+|use|using|mod|alias|source|part|(?:auto)?load)\b"
    rb'|(?<![^\s;&|])\\?\.(?= )|(?:^\t|(?<=import ))(?:[\w.]++ )?"',
    re.MULTILINE,
)
_MODULE = re.compile(r"""["'<]([^"'<>\s]++)["'>]|\A(?:pub\S* )?\w++ (?:static |function )?([\w.:\\]*\w)""")


def find_imports(
    setting: Setting, questions: Sequence[Question], redact: Redactor
) -> tuple[list[Occurrences], dict[str, Stamp]]:
    """Answer one question, whose symbol is the file at `defined_at`. Its `aliases` are names that imports may give."""
    (question,) = questions
    with open_project(setting, questions, redact) as project:
        path, project.mentioning = question.symbol.defined_at[0], question.mentioning
        found, resolver = Occurrences([DefinitionSite(path, 1, path)]), NameResolver(project)
        own = project.file(path)
        if own and not own.language.is_header:
            found.is_seen_nearby = own.syntax.has_open_namespaces or own.language.has_folder_modules
        if own and own.syntax.has_open_namespaces and own.syntax.imports_names:
            listed = outline_of_tree(path, own.language, own.tree).definitions
            found.aliases.update(
                each.names[-1] for each in listed if not each.depth or each.kind is DefinitionKind.TYPE
            )
            found.aliases.update(filter(None, own.package[-1:]))
        for other in dict.fromkeys((path, *question.mentioning)):
            try:
                with project.one_file():
                    if file := project.file(other):
                        _add_file(found, file, own, path, resolver)
            except LimitReached:
                found.past_limit.append(other)
        return [found], project.stamps


def _add_file(
    found: Occurrences, file: SourceFile, wanted: SourceFile | None, path: str, resolver: NameResolver
) -> None:
    for statement in _statements(file):
        paths, namespaces = file.syntax.imported_paths(statement, file), list[tuple[str, ...]]()
        if paths is None:
            paths = []
            with suppress(RecursionError):
                paths, namespaces = _resolved(file, statement, resolver)
        row = statement.start_point[0]
        is_in_test = any(row + 1 in each for each in inline_tests(file.path, file.source))
        use = Use(
            file.path,
            row + 1,
            whole_line(file.lines[row]),
            True,
            "import",
            "",
            is_in_test=is_in_test,
            timing=_timing(file, statement),
        )
        if file.path != path:
            if path in paths or (wanted and wanted.package in namespaces):
                found.uses.append(use._replace(is_certain=path in paths))
        elif others := [each for each in paths if each != path]:
            names = (each.rpartition("/")[0] + "/" for each in others) if file.language.has_folder_modules else others
            found.imports += (use._replace(name=each) for each in dict.fromkeys(names))
        elif not paths and (named := list(_MODULE.finditer(text_of(statement)))):
            found.outside.append(signature_of(named[-1][1] or named[-1][2]))


def _statements(file: SourceFile) -> Iterator[Node]:
    seen = set[Node]()
    for start in _START.finditer(file.code):
        file.project.check_time()
        token = file.root.descendant_for_byte_range(start.end() - 1, start.end())
        statement = (
            next((each for each in islice(ancestors(token), 3) if file.syntax.is_import(each)), None) if token else None
        )
        if statement and statement not in seen and statement.start_byte < len(file.source):
            seen.add(statement)
            yield statement


def _timing(file: SourceFile, statement: Node) -> Timing:
    if file.syntax.is_for_types(statement):
        return "types only"
    # In a compiled language an import inside a function loads nothing later.
    is_in_function = any(file.scope_kind(each) is ScopeKind.FUNCTION for each in ancestors(statement))
    runs = file.language.interpreters or file.syntax.is_dynamic
    return "lazy" if file.syntax.is_lazy(statement) or (is_in_function and runs) else "top-level"


def _resolved(file: SourceFile, statement: Node, resolver: NameResolver) -> tuple[list[str], list[tuple[str, ...]]]:
    """Return the files that define what an import names, and the namespaces that it opens."""
    syntax, project = file.syntax, file.project
    names, pending = [], [statement]
    while pending:
        node = pending.pop()
        names += [node] if syntax.is_name(node) else []
        pending += node.named_children
    qualifiers = {syntax.head(syntax.qualifier(each)) for each in names}
    paths, namespaces = [], []
    for name in (each for each in reversed(names) if each not in qualifiers):
        # A module that passes a name on is imported too.
        through = resolver.values(file, qualifier) if syntax.reexports and (qualifier := syntax.qualifier(name)) else []
        for each in (*resolver.meanings(file, name), *through):
            if isinstance(each, Binding):
                inner = resolver.values_of(file, [each]) if each.kind is BindingKind.NAMESPACE else []
                own = [
                    path
                    for module in inner
                    if isinstance(module, Namespace)
                    for path in syntax.files_of(module.parts, "", file, project)
                ]
                paths += own if own and syntax.reexports else [each.file.path]
            elif isinstance(each, Namespace) and syntax.has_open_namespaces:
                namespaces.append(each.parts)
            elif isinstance(each, Namespace):
                paths += syntax.files_of(each.parts, "", file, project)
    return paths, namespaces
