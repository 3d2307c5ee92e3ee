"""Matching a pattern of code, such as `save($X, $$$)`, with ast-grep.

ast-grep finds nothing, and says nothing, for a pattern that is malformed or that it parses as something else. So a rule
is used only if it matches an example made from the pattern itself.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, islice, product
from typing import NamedTuple

from nearfar.languages.ast_grep import LAST, BadRule, Rule, TreeNode, ast_grep
from nearfar.languages.components import code_of
from nearfar.languages.grammars import Grammar
from nearfar.languages.registry import LANGUAGES, language_of

MAX_EXAMPLES = 150

_VARIABLE = re.compile(r"\$\$\$(?:[A-Z_][A-Z\d_]*+)?|\$\$?[A-Z_][A-Z\d_]*+(?![a-z])")
_BLOCK = re.compile(r"block|statements|statement_list|compound_statement|body|module|program|file|unit|chunk|source")
_NOT_BRACKETS = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)'|'[^'()\[\]{}]*+'|[^()\[\]{}]""", re.DOTALL)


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


def match_file(path: str, text: str, patterns: Sequence[str], containing: str = "") -> Matched | None:
    """Find the patterns in a file. None if it lacks one of each pattern's words.

    A match counts only if the regex `containing` is found in its lines.
    """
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
    lines, found, bodies = text.split("\n"), dict[int, tuple[int, str]](), list[str]()
    macro = {"rust": "token_tree", "c": "preproc_arg", "cpp": "preproc_arg"}.get(_language_name(grammar))
    for position, each in ast_grep().find(_language_name(grammar), code, rules + [{"kind": macro}] * bool(macro)):
        if position == len(rules):
            bodies.append(each.text)
        elif (first := each.start[0]) < len(lines):
            end_line = max(each.end[0] + bool(each.end[1]), first + 1, found.get(first + 1, (0,))[0])
            if not containing or re.search(containing, "\n".join(lines[first:end_line])):
                found[first + 1] = min(end_line, len(lines)), lines[first]
    in_macro = any(
        all(word in body for word in words) for words in filter(None, map(literal_words, possible)) for body in bodies
    )
    return Matched(dict(sorted(found.items())), "macro" * in_macro)


def _language_name(grammar: Grammar) -> str:
    return grammar.pattern_language or grammar.loader.partition(".")[0].removeprefix("tree_sitter_")


@lru_cache(maxsize=64)
def _rules(pattern: str, grammar: Grammar) -> list[Rule]:
    """Make a rule for each reading of the pattern: at the top of a file, in a function, in a class and so on."""
    rules: dict[tuple[str, ...], Rule] = {}
    pattern, language = pattern.strip(), _language_name(grammar)
    for context in ("%s", *grammar.pattern_contexts):
        before, _, after = context.partition("%s")
        opening = "<?php " * ("php" in grammar.loader)
        for example in _examples(pattern):
            code, start = f"{opening}{before}{example}{after}\n", len(opening + before)
            root = ast_grep().parse(language, code)
            nodes = [] if _has_errors(root) else _nodes_between(root, code, start, start + len(example.rstrip()))
            if nodes and (kinds := tuple(each.kind for each in nodes)) not in rules:
                rule = _rule_for(nodes, pattern, start, before, after)
                lines_before = code[: nodes[0].start].split("\n")
                if (len(lines_before) - 1, len(lines_before[-1])) in _starts(rule, language, code):
                    rules[kinds] = rule
    # A heading without its body would match only an empty one. ast-grep itself reads it as the start of a node.
    return _heading_rules(pattern, grammar) if not rules or pattern.endswith(":") else list(rules.values())


def _heading_rules(pattern: str, grammar: Grammar) -> list[Rule]:
    """Make the rule for the start of a definition or a block, such as `def $F($$$)` or `for $A in $B:`."""
    if pattern.endswith(":") and not pattern.startswith(("def ", "async def ", "class ")):
        return _rules(f"{pattern} $$$", grammar)
    pattern, language = pattern.removesuffix(":"), _language_name(grammar)
    for example, body in product(islice(_examples(pattern), 9), (": pass", " {}")):
        root = ast_grep().parse(language, code := f"{example}{body}\n")
        if not _has_errors(root):
            # The program takes no rule without a kind, and a heading that does not parse by itself has none.
            kinds = [{"kind": node.kind} for node in _walk(root) if node.is_named and node.start == 0]
            if _starts(rule := {"pattern": pattern, "any": kinds}, language, code):
                return [rule]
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


def _walk(root: TreeNode) -> Iterator[TreeNode]:
    pending = [root]
    for node in pending:
        yield node
        pending += node.children


def _has_errors(root: TreeNode) -> bool:
    """Whether the parser skipped text, or made up a token other than a closing semicolon."""
    return any(
        node.kind == "ERROR"
        or (node.start == node.end and not node.children and node.kind not in (";", "block", "heredoc_content"))
        for node in _walk(root)
    )


def _rule_for(nodes: list[TreeNode], pattern: str, start: int, before: str, after: str) -> Rule:
    """Make the rule for these nodes of an example, which stand in a row."""
    rest: Rule = {"all": [{"pattern": f"${LAST}"}]} if nodes[1:] else {}
    for node in reversed(nodes):
        own = pattern[node.start - start : node.end - start] if nodes[1:] else pattern
        rule = {"pattern": {"context": f"{before}{own}{after}", "selector": node.kind}, **rest}
        rest = {"precedes": rule}
    return rule


def _starts(rule: Rule, language: str, code: str) -> list[tuple[int, int]]:
    with suppress(BadRule):
        return [each.start for _, each in ast_grep().find(language, code, [rule])]
    return []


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


def _nodes_between(root: TreeNode, code: str, start: int, end: int) -> list[TreeNode]:
    """Return the smallest node that is just that text, or else the statements in a row that are."""
    node = root
    while inner := [each for each in node.children if each.is_named and each.start <= start and end <= each.end]:
        node = inner[0]
    parts = [each for each in node.children if each.is_named and start <= each.start < end]
    if len(parts) > 1 and parts[0].start == start and _BLOCK.search(node.kind):
        return parts
    # The grammar may count a closing semicolon or line break as part of the node.
    is_whole = node.start == start and not code[end : node.end].strip("; \n")
    return [node] if is_whole and node is not root else []
