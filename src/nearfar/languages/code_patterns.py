"""Matching a pattern of code, such as `save($X, $$$)`, with ast-grep.

ast-grep finds nothing, and says nothing, for a pattern that is malformed or that it parses as something else. So a rule
is used only if it matches an example made from the pattern itself.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, islice, product
from typing import TYPE_CHECKING, Any, NamedTuple

from nearfar.languages.components import code_of
from nearfar.languages.grammars import Grammar
from nearfar.languages.registry import LANGUAGES, language_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_EXAMPLES = 150

_VARIABLE = re.compile(r"\$\$\$(?:[A-Z_][A-Z\d_]*+)?|\$\$?[A-Z_][A-Z\d_]*+(?![a-z])")
_BLOCK = re.compile(r"block|statements|statement_list|compound_statement|body|module|program|file|unit|chunk|source")
_NOT_BRACKETS = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)'|'[^'()\[\]{}]*+'|[^()\[\]{}]""", re.DOTALL)


class _Matcher(NamedTuple):
    config: Any
    statements: int
    """How many nodes in a row it matches."""


class Matched(NamedTuple):
    lines: dict[int, tuple[int, str]]
    """The last line and the first line's text of each match, by its first line."""
    problem: str = ""
    """What kept the file or a part from being searched: its `language`, being `data`, the `pattern`, or a `macro`."""


def literal_words(pattern: str) -> list[str]:
    """Return the words that any match holds, the longest first."""
    return sorted(set(re.findall(r"[^\W\d]\w*+", _VARIABLE.sub(" ", pattern))), key=lambda word: (-len(word), word))


def has_paired_brackets(pattern: str) -> bool:
    brackets = _NOT_BRACKETS.sub("", pattern)
    while (inner := re.sub(r"\(\)|\[\]|\{\}", "", brackets)) != brackets:
        brackets = inner
    return not brackets


def is_valid_anywhere(pattern: str) -> bool:
    """Whether the pattern is code in some language. Nearly any text is a shell command, so that does not count."""
    grammars = (each.grammar for each in LANGUAGES if each.grammar and each.name != "Shell")
    return any(_rules(pattern, each) for each in grammars)


def match_file(path: str, text: str, patterns: Sequence[str]) -> Matched | None:
    """Find the patterns in a file. None if it lacks one of each pattern's words."""
    from ast_grep_py import SgRoot

    language = language_of(path, text)
    if not (possible := [each for each in patterns if all(word in text for word in literal_words(each))]):
        return None
    if not (grammar := language.grammar):
        return Matched({}, "data" if language.is_data or not language.rules else "language")
    if not (
        rules := [
            rule for each in possible for own in _with_return_types(each, grammar) for rule in _rules(own, grammar)
        ]
    ):
        return Matched({}, "pattern")
    code = code_of(path, text.encode("utf-8", "replace")).decode() if grammar.is_component else text
    root, lines, found = SgRoot(code, _language_name(grammar)).root(), text.split("\n"), dict[int, tuple[int, str]]()
    for rule in rules:
        for node in root.find_all(rule.config):
            last = node
            for _ in range(rule.statements - 1):
                last = next((each for each in last.next_all() if each.is_named()), last)
            first, end = node.range().start.line, last.range().end
            end_line = max(end.line + bool(end.column), first + 1, found.get(first + 1, (0,))[0])
            if first < len(lines):
                found[first + 1] = min(end_line, len(lines)), lines[first]
    macro = {"rust": "token_tree", "c": "preproc_arg", "cpp": "preproc_arg"}.get(_language_name(grammar))
    bodies = [each.text() for each in root.find_all(kind=macro)] if macro else []
    in_macro = any(
        all(word in body for word in words) for words in filter(None, map(literal_words, possible)) for body in bodies
    )
    return Matched(dict(sorted(found.items())), "macro" * in_macro)


def _language_name(grammar: Grammar) -> str:
    return grammar.pattern_language or grammar.loader.partition(".")[0].removeprefix("tree_sitter_")


@lru_cache(maxsize=64)
def _rules(pattern: str, grammar: Grammar) -> list[_Matcher]:
    """Make a rule for each reading of the pattern: at the top of a file, in a function, in a class and so on."""
    from ast_grep_py import SgRoot

    rules: dict[tuple[str, ...], _Matcher] = {}
    pattern = pattern.strip()
    for context in ("%s", *grammar.pattern_contexts):
        before, _, after = context.partition("%s")
        opening = "<?php " * ("php" in grammar.loader)
        for example in _examples(pattern):
            root = SgRoot(f"{opening}{before}{example}{after}\n", _language_name(grammar)).root()
            start = len(opening + before)
            nodes = [] if _has_errors(root) else _nodes_between(root, start, start + len(example.rstrip()))
            kinds = tuple(each.kind() for each in nodes)
            if nodes and kinds not in rules and (rule := _rule_matching(root, nodes, pattern, start, before, after)):
                rules[kinds] = rule
    # A heading without its body would match only an empty one. ast-grep itself reads it as the start of a node.
    return _heading_rules(pattern, grammar) if not rules or pattern.endswith(":") else list(rules.values())


def _heading_rules(pattern: str, grammar: Grammar) -> list[_Matcher]:
    """Make the rule for the start of a definition or a block, such as `def $F($$$)` or `for $A in $B:`."""
    from ast_grep_py import SgRoot

    if pattern.endswith(":") and not pattern.startswith(("def ", "async def ", "class ")):
        return _rules(f"{pattern} $$$", grammar)
    pattern = pattern.removesuffix(":")
    for example, body in product(islice(_examples(pattern), 9), (": pass", " {}")):
        root = SgRoot(f"{example}{body}\n", _language_name(grammar)).root()
        with suppress(RuntimeError):
            if not _has_errors(root) and root.find(pattern=pattern):
                return [_Matcher({"rule": {"pattern": pattern}}, 1)]
    return []


def _with_return_types(pattern: str, grammar: Grammar) -> list[str]:
    """Return the pattern, and if it is a function that gives no return type, also one with any."""
    arrow = {"python": " ->", "rust": " ->", "swift": " ->", "typescript": ":", "tsx": ":", "kotlin": ":"}.get(
        _language_name(grammar)
    )
    heading = re.match(
        r"(?:\w++ )*?(?:def|fn|func?|function) [^()]*+\((?:[^()]|\([^()]*+\))*+\)(?=:| ?\{)", pattern.strip()
    )
    return (
        [pattern, f"{heading[0]}{arrow} $_ {pattern.strip()[heading.end() :].lstrip()}"]
        if arrow and heading
        else [pattern]
    )


def _has_errors(root: "SgNode") -> bool:
    """Whether the parser skipped text, or made up a token other than a closing semicolon."""
    pending = [root]
    for node in pending:
        if node.kind() == "ERROR" or (
            not node.text() and node.is_leaf() and node.kind() not in (";", "block", "heredoc_content")
        ):
            return True
        pending += node.children()
    return False


def _rule_matching(
    root: "SgNode", nodes: list["SgNode"], pattern: str, start: int, before: str, after: str
) -> _Matcher | None:
    """Make the rule for these nodes of an example. None unless it finds them."""
    rule: dict[str, Any] = {}
    for node in reversed(nodes):
        own = pattern[node.range().start.index - start : node.range().end.index - start] if nodes[1:] else pattern
        following = {"precedes": rule} if rule else {}
        rule = {"pattern": {"context": f"{before}{own}{after}", "selector": node.kind()}, **following}
    config: Any = {"rule": rule}
    try:
        found = [each.range().start.index for each in root.find_all(config)]
    except RuntimeError:
        return None
    return _Matcher(config, len(nodes)) if nodes[0].range().start.index in found else None


def _examples(pattern: str) -> Iterator[str]:
    """Yield the pattern with each variable as a name, a statement, a parameter or nothing, in the same length."""

    def fillings(variable: re.Match[str]) -> list[str]:
        size, name = len(variable[0]), variable[0].replace("$", "Z")
        if variable[0].startswith("$$$"):
            return [name, " " * size, "z z".ljust(size), "z:Z".ljust(size), "z" * size]
        return [name, "z;".ljust(size), "{}".ljust(size), "$z".ljust(size), "z" * size]

    parts, choices = _VARIABLE.split(pattern), list(map(fillings, _VARIABLE.finditer(pattern)))
    # Those with the fewest odd fillings come first.
    orders = (each for odd in range(3) for each in _with_odd_ones(len(choices), odd))
    for order in islice(orders, MAX_EXAMPLES):
        filled = [own[order.get(position, 0)] for position, own in enumerate(choices)]
        yield "".join(part + filling for part, filling in zip(parts, [*filled, ""], strict=True))


def _with_odd_ones(count: int, odd: int) -> Iterator[dict[int, int]]:
    for positions in combinations(range(count), odd):
        yield from (dict(zip(positions, picks, strict=True)) for picks in product((1, 2, 3, 4), repeat=odd))


def _nodes_between(root: "SgNode", start: int, end: int) -> list["SgNode"]:
    """Return the smallest node that is just that text, or else the statements in a row that are."""
    node = root
    while inner := [
        each for each in node.named_children() if each.range().start.index <= start and end <= each.range().end.index
    ]:
        node = inner[0]
    parts = [
        each for each in node.named_children() if start <= each.range().start.index and each.range().start.index < end
    ]
    if len(parts) > 1 and parts[0].range().start.index == start and _BLOCK.search(node.kind()):
        return parts
    # The grammar may count a closing semicolon or line break as part of the node.
    is_whole = node.range().start.index == start and not node.text()[end - start :].strip("; \n")
    return [node] if is_whole and node != root else []
