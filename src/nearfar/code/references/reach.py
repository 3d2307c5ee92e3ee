"""Which files could use a definition that an earlier level led to. The others need no parsing."""

import re
from collections.abc import Sequence

from nearfar.code.references.project import Binding
from nearfar.code.references.resolver import NameResolver
from nearfar.code.references.targets import qualified
from nearfar.languages.kinds import module_word
from nearfar.languages.syntax import ScopeKind

MAX_FILES_OF_A_NAME = 30
"""The most files in which a name of an untyped language is sought, unless they are near its class or module."""


def files_to_judge(target: Binding, resolver: NameResolver) -> tuple[Sequence[str], bool]:
    """Return the files, and whether some that could use the target were passed over as its name is too common."""
    own, project = target.file, target.file.project
    is_member, word = bool(resolver.owners(target)), re.escape(project.word.encode())
    if own.scope_kind(target.scope) is ScopeKind.FUNCTION and not is_member and not own.syntax.has_open_namespaces:
        return [own.path], False
    if own.language.ecosystem not in ("Python", "npm"):
        return project.mentioning, False

    def matching(paths: Sequence[str], pattern: bytes) -> list[str]:
        search = re.compile(pattern).search
        return [path for path in paths if path == own.path or path.endswith(".vue") or search(project.source(path))]

    # Each pattern starts with the word, which lets the regex engine skip ahead to it.
    paths = matching(project.mentioning, rb"%b(?<=[.#]%b)\b" % (word, word)) if is_member else project.mentioning
    if len(paths) <= MAX_FILES_OF_A_NAME:
        return paths, False
    # Without types, a name such as `get` in hundreds of files is nearly always of other objects.
    home = (*qualified(target)[-2:-1], "")[0] if is_member else ""
    near = set(matching(paths, re.escape((home or module_word(own.path)).encode())))
    inherited = rb"%b(?:(?<=self\.%b)|(?<=this\.%b)|(?<=super\.%b)|(?<=super\(\)\.%b))\b" % ((word,) * 5)
    likely = matching(paths, inherited if is_member else rb"import\b[^\n;({]*?(?:[({][^(){}]*?)?\b%b\b" % word)
    near.update(likely if not is_member or len(likely) <= MAX_FILES_OF_A_NAME else ())
    return [path for path in paths if path in near], len(near) < len(paths)
