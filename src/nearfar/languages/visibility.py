"""Which of a file's definitions other code may use, by each language's own rule."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from nearfar.languages.definition import MAX_HEADER_CHARS, Definition, DefinitionKind, signature_of


class _File:
    def __init__(self, path: str, text: str, definitions: Sequence[Definition]) -> None:
        self.path, self.text, self.definitions = path, text, definitions

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def all_names(self) -> set[str] | None:
        """The names in Python's `__all__`. None if it has none, or builds it when it runs."""
        lists = re.findall(
            r"(?m)^__all__\b[^=\n]*=\s*+(?:[\[(]((?:[\s,]++|['\"]\w++['\"]|#.*+)*+)[\])](?!\s*+\+)|(.))", self.text
        )
        is_plain = lists and not any(other for _, other in lists) and "__all__." not in self.text
        return set(re.findall(r"""["'](\w++)["']""", " ".join(each for each, _ in lists))) if is_plain else None

    @cached_property
    def exported(self) -> set[str] | None:
        """The words in JavaScript's lists of exports. None for a script, which exports nothing and shares all."""
        if not re.search(r"(?m)^\s*+(?:export|import)\b|\bexports\b", self.text):
            return None
        lists = r"\bexport(?: type| default| =|s(?:\.[\w$]++)? =)?\s++\{([^}]*+)\}"
        lists += r"|\bexport(?: default| =|s(?:\.[\w$]++)? =) (?!(?:async )?function|class|\()(.*+)"
        created = re.findall(r"\b([\w$]++) = (?:module\.)?exports =", self.text)
        return {
            *created,
            *re.findall(r"[\w$]++", " ".join(part for each in re.findall(lists, self.text) for part in each)),
        }

    @cached_property
    def named(self) -> dict[str, list[Definition]]:
        by_name: dict[str, list[Definition]] = {}
        for each in self.definitions:
            by_name.setdefault(each.names[-1], []).append(each)
        return by_name

    @cached_property
    def unnamed_namespaces(self) -> list[range]:
        """The lines of each `namespace {` of C++."""
        found, depth, start = [], 0, 0
        for number, line in enumerate(self.lines, 1):
            start = start or (number if re.match(r"namespace\s*+(?:\{|\Z)", line) else 0)
            depth += line.count("{") - line.count("}") if start else 0
            if start and not depth and "}" in line:
                found.append(range(start, number + 1))
                start = 0
        return found

    def section(self, own: Definition, owner: Definition, marks: str) -> str:
        """Return the last word such as `private` that stands alone above a member, and in no other member."""
        for number in range(own.start_line - 1, owner.name_line - 1, -1):
            if "class << self" in self.lines[number - 1] and self.lines[own.name_line - 1].startswith(
                " " * (self.lines[number - 1].index("c") + 1)
            ):
                break  # Ruby's class methods start afresh.
            found = re.search(marks, self.lines[number - 1])
            if found and not any(
                each.depth == own.depth and each.start_line <= number <= each.end_line for each in self.definitions
            ):
                return found[1]
        return ""


class _Seen(NamedTuple):
    """A definition with what its visibility depends on."""

    own: Definition
    owner: Definition | None
    file: _File

    @property
    def name(self) -> str:
        return self.own.names[-1]

    def says(self, words: str, definition: Definition | None = None) -> bool:
        """Whether one of the words stands before the name in the signature."""
        definition = definition or self.own
        heading = re.split(rf"(?<![\w$]){re.escape(definition.names[-1])}(?![\w$])", definition.signature)[0]
        return bool(re.search(rf"(?:^|\s)(?:{words})(?=\s|$)", heading))

    def owner_says(self, words: str) -> bool:
        return self.owner is not None and self.says(words, self.owner)


def _python(seen: _Seen) -> bool:
    if not seen.owner and seen.file.all_names is not None:
        return seen.name in (*seen.file.all_names, "__all__")
    return not seen.name.startswith("_") or seen.name.endswith("__")


def _javascript(seen: _Seen) -> bool:
    if seen.owner and seen.owner.kind is not DefinitionKind.DECLARATION:
        return not seen.says("private") and not re.search(rf"#{re.escape(seen.name)}\b", seen.own.signature)
    if seen.own.kind is DefinitionKind.EXPORT or re.match(
        r"export |declare |(?:module\.)?exports\b", seen.own.signature
    ):
        return True
    exported = seen.file.exported
    return seen.file.path.endswith(".d.ts") or exported is None or (not seen.owner and seen.own.names[0] in exported)


def _rust(seen: _Seen) -> bool:
    if seen.own.signature.startswith(("impl", "unsafe impl")):
        own_type = (
            each for each in seen.file.definitions if each.kind is DefinitionKind.TYPE and each.names == seen.own.names
        )
        return all(seen.says("pub", each) for each in own_type)
    if seen.owner and (seen.owner_says("trait|enum") or re.match(r"(?:unsafe )?impl.* for ", seen.owner.signature)):
        return True
    return seen.says("pub") or any(
        "#[macro_export" in each for each in seen.file.lines[seen.own.start_line - 1 : seen.own.name_line]
    )


def _java(seen: _Seen) -> bool:
    is_implicit = seen.owner_says("@?interface") and not seen.says("private|internal")
    return (
        seen.own.signature.startswith("namespace ")
        or is_implicit
        or (seen.says("public|protected") and not seen.says("private"))
    )


def _c(seen: _Seen) -> bool:
    if seen.owner and seen.owner.kind is DefinitionKind.TYPE:
        section = seen.file.section(seen.own, seen.owner, r"^\s*+(public|protected|private)\b[\w ]*+:(?!:)")
        return section != "private" and (bool(section) or not seen.owner_says("class"))
    if re.search(r"\.(?:h\w*+|inl|ipp|tcc|cuh)\Z", seen.file.path):
        return True
    if any(seen.own.start_line in each for each in seen.file.unnamed_namespaces):
        return False
    is_static = any(each.names == seen.own.names and seen.says("static", each) for each in seen.file.named[seen.name])
    return not is_static and seen.own.kind is not DefinitionKind.TYPE and not seen.own.signature.startswith("#")


def _ruby(seen: _Seen) -> bool:
    line = seen.file.lines[seen.own.name_line - 1].lstrip()
    if line.startswith(("private", "protected")) or re.search(
        rf"(?m)^\s*+private\w*+[ (].*:{re.escape(seen.name)}(?![\w?!=])", seen.file.text
    ):
        return False
    is_method = seen.own.kind in (DefinitionKind.FUNCTION, DefinitionKind.DECLARATION) and not line.startswith(
        "def self."
    )
    return not (is_method and seen.owner) or seen.file.section(
        seen.own, seen.owner, r"^\s*+(public|protected|private)\s*+(?:#|$)"
    ) in ("", "public")


def _swift(seen: _Seen) -> bool:
    if seen.says("extension"):
        return not seen.says("private|fileprivate")
    if seen.says("public|open") or seen.owner_says("protocol") or seen.says("case"):
        return True
    return (
        seen.owner_says("extension")
        and seen.owner_says("public")
        and not seen.says("private|fileprivate|internal|package")
    )


def _lua(seen: _Seen) -> bool:
    returned = re.findall(r"(?m)^return\b(?s:.*)", seen.file.text)
    root = seen.own.names[0]
    is_local = re.search(rf"(?m)^local (?:function )?{re.escape(root)}\b", seen.file.text)
    return not is_local or bool(returned and re.search(rf"\b{re.escape(root)}\b", returned[-1]))


_RULES: dict[str, Callable[[_Seen], bool]] = {
    "Python": _python,
    **dict.fromkeys(("JavaScript", "TypeScript", "Vue", "Svelte"), _javascript),
    "Go": lambda seen: seen.name[:1].isupper(),
    "Rust": _rust,
    **dict.fromkeys(("Java", "C#"), _java),
    **dict.fromkeys(("C", "C++"), _c),
    "Ruby": _ruby,
    "PHP": lambda seen: not seen.says("private"),
    "Kotlin": lambda seen: not seen.says("private|internal") and seen.own.signature != "init",
    "Swift": _swift,
    "Scala": lambda seen: not seen.says(r"private(?:\[\w++\])?"),
    "Dart": lambda seen: not seen.name.startswith("_"),
    "Elixir": lambda seen: bool(
        re.match(r"def(?!(?:macro|guard|n)?p\b)|@(?:type|opaque|callback|macrocallback) ", seen.own.signature)
    ),
    "Lua": _lua,
    "Shell": lambda seen: not seen.name.startswith("_"),
    "SQL": lambda _: True,
    "Terraform": lambda seen: seen.own.names[0] in ("var", "output"),
}


def public_among(
    definitions: Sequence[Definition], language: str | None, path: str, text: str
) -> list[Definition] | None:
    """Keep the definitions that other code may use. None if the language has no rule here."""
    if not (is_public := _RULES.get(language or "")):
        return None
    file, kept = _File(path, text, definitions), list[Definition]()
    around: list[tuple[Definition, bool]] = []
    for each in definitions:
        del around[each.depth :]
        owner, is_open = around[-1] if around else (None, True)
        is_open = is_open and each.kind is not DefinitionKind.TEST and is_public(_Seen(each, owner, file))
        around.append((each, is_open and each.kind is not DefinitionKind.FUNCTION))
        kept += [each] * is_open
    if language == "Rust":
        kept = sorted([*kept, *_reexports(text)], key=lambda each: each.start)
    # A block that only adds members, and adds no public one, is no part of the interface.
    return [each for each, after in zip(kept, [*kept[1:], None], strict=False) if not _is_empty_block(each, after)]


def _reexports(text: str) -> Iterator[Definition]:
    line, position = 1, 0
    for found in re.finditer(r"(?m)^pub use [^;]++", text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        names, end = (found[0].split()[2],), (line + found[0].count("\n"), 1)
        yield Definition(names, DefinitionKind.EXPORT, signature_of(found[0], MAX_HEADER_CHARS), (line, 0), end, line)


def _is_empty_block(block: Definition, after: Definition | None) -> bool:
    is_plain = re.match(r"(?:\w++ )?extension [^:]*+\Z|impl(?!.* for )", block.signature)
    return bool(is_plain) and not (after and after.depth > block.depth)
