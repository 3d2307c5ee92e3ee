"""All the definitions of one file, by the best means that its language has, and look-up among them by name."""

import re
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from nearfar.languages.components import scripts_of
from nearfar.languages.definition import MAX_SIGNATURE_CHARS, Definition, DefinitionKind, name_parts, nest
from nearfar.languages.guessing import guess_definitions
from nearfar.languages.headings import sections_of
from nearfar.languages.keys import key_path, keys_of, named_keys
from nearfar.languages.parsing import Parsed, ParseTree, parse, parse_definitions
from nearfar.languages.registry import Language, has_keys, language_of
from nearfar.languages.signatures import best_overloads, parameters_after, split_overload
from nearfar.languages.syntaxes import syntax_of
from nearfar.text.wording import most_similar

MAX_SUGGESTIONS = 5
# What people write around a name: `open(url)`, `async def open`
_CALL = re.compile(r"(?<=\w)(?<!operator)\(.*", re.DOTALL)
_ARITY = re.compile(r"(?<=[\w?!])/\d{1,3}\Z")
_KEYWORD = re.compile(r"(?:async )?(?:defp?|class|fn|func?|function|struct|union|enum|interface|trait|type|impl) ++")
_SCOPES = (DefinitionKind.TYPE, DefinitionKind.FUNCTION, DefinitionKind.TEST)
_PACKAGE = re.compile(r"^(?:package|namespace) ([\w.\\]++)", re.MULTILINE)


class Outline(NamedTuple):
    definitions: list[Definition]
    language: str | None
    """The language's name, or None if it has no parser, so that every definition is a guess."""
    module_names: frozenset[str] = frozenset()
    """The parts of the file's path and package, with which a name may be qualified."""
    has_errors: bool = False
    failure: str = ""
    """Why the parser gave no answer, if it crashed or was killed."""
    error_line: int = 0
    """The line at which the parser stopped in a file of keys, or 0."""
    is_partial: bool = False
    """Whether the file has more keys than an outline keeps."""
    has_keys: bool = False
    has_headings: bool = False
    docs: Sequence[tuple[int, int]] = ()
    """The first and last line of each definition's doc comment."""

    def enclosing(self, line: int) -> Definition | None:
        """Return the innermost function, type or test that holds the line; failing that, any definition that does."""
        around = [
            each
            for each in self.definitions
            if each.start_line <= line <= each.end_line
            and each.kind is not DefinitionKind.EXPORT
            and not (each.is_inline and line in (each.start_line, each.end_line))
        ]
        return max(around, key=lambda each: (each.kind in _SCOPES, each.depth), default=None)

    def look_up(self, symbol: str) -> tuple[list[Definition], list[Definition]]:
        """Return the definitions that `symbol` names best, and the others that it could mean."""
        if self.has_keys:
            return named_keys(self.definitions, symbol)
        if tests := [each for each in self.definitions if each.kind is DefinitionKind.TEST and _spells(symbol, each)]:
            return tests, []
        overload = split_overload(symbol)[1]
        for wanted in self._spellings(symbol):
            for spell in (str, str.casefold):
                target = tuple(map(spell, wanted))
                named = [each for each in self.definitions if tuple(map(spell, each.names[-len(target) :])) == target]
                if named:
                    best = min(map(_rank, named))
                    chosen = [each for each in named if _rank(each) == best]
                    # `Cart()` is how people write a class, and `Cart(int)` is its constructor.
                    if overload and (overload != "()" or chosen[0].kind is not DefinitionKind.TYPE):
                        chosen = self.overloads(overload, chosen) or self.overloads(overload, named) or chosen
                    taken = set(chosen)
                    return chosen, [each for each in named if each not in taken]
        return [], []

    def overloads(self, wanted: str, definitions: list[Definition]) -> list[Definition]:
        """Return the functions among these that `(String, int)` or `/2` names best."""
        functions = [each for each in definitions if each.kind in (DefinitionKind.FUNCTION, DefinitionKind.DECLARATION)]
        parameters = [parameters_after(each.names[-1], each.signature, self.language) for each in functions]
        return [functions[position] for position in best_overloads(wanted, parameters)]

    def nearest(self, symbol: str) -> list[str]:
        """Return the qualified names most like `symbol`."""
        wanted = name_parts(symbol.casefold())
        if self.has_keys:
            wanted = tuple(map(str, key_path(symbol.casefold()))) or wanted
        by_last_part: dict[str, dict[str, None]] = {}
        for each in self.definitions:
            name = each.names[-1] if self.has_headings else each.name
            by_last_part.setdefault(each.names[-1].casefold(), {})[name] = None
        close = most_similar(wanted[-1], by_last_part, MAX_SUGGESTIONS)
        close += [part for part in by_last_part if wanted[-1] in part][:MAX_SUGGESTIONS]
        names = dict.fromkeys(name for part in close for name in by_last_part[part])
        owner = ".".join(wanted[:-1])
        return sorted(names, key=lambda name: owner not in name.casefold())[:MAX_SUGGESTIONS]

    def _spellings(self, symbol: str) -> list[tuple[str, ...]]:
        """Return the qualified names that `symbol` could stand for, the most literal first."""
        symbol = " ".join(symbol[:MAX_SIGNATURE_CHARS].split())
        parts = symbol_parts(symbol)
        spellings = [
            (symbol,),
            (symbol.lstrip("# ").replace("``", ""),),
            (symbol.lstrip("# "),),
            tuple(each.strip('[]"`@') for each in symbol.split(".")),  # `List.::`, `[dbo].[A B]`, or Elixir's `@limit`
            parts,
            (*parts[:-1], parts[-1].lstrip("$")),
        ]
        spellings.insert(1, tuple(symbol.split(" > ")))  # As test runners print a test's titles.
        while len(parts) > 1 and parts[0] in self.module_names:
            spellings.append(parts := parts[1:])
        return list(dict.fromkeys(spellings))


def symbol_parts(symbol: str) -> tuple[str, ...]:
    """Split a symbol into names: `Session.send` gives `Session` and `send`, and `def send(self)` gives `send`."""
    parts = name_parts(_CALL.sub("", _KEYWORD.sub("", _ARITY.sub("", symbol.strip()), count=1)))
    return parts if parts[-1] else (symbol,)


def _spells(symbol: str, test: Definition) -> bool:
    """Whether `symbol` is the test's line in the outline, or its whole name. A title may hold any punctuation."""
    return symbol.replace('"', "'") == test.signature.replace('"', "'") or (test.depth > 0 and symbol == test.name)


def _rank(definition: Definition) -> tuple[int, bool, int, bool]:
    """Rank a definition, lowest for what a bare name likely means: a class before its constructor, field or tests."""
    kind = definition.kind
    return (
        max(kind, DefinitionKind.FIELD),
        kind >= DefinitionKind.DECLARATION,
        len(definition.names),
        kind is DefinitionKind.FIELD,
    )


def outline_of(path: str, text: str, key: str = "") -> Outline:
    """Outline a file. Given a `key`, keep only the keys that looking it up needs, as a file may have millions."""
    language = language_of(path, text)
    if language.heading_finder:
        return Outline(nest(sections_of(language, text)), language.name, has_headings=True)
    if language.key_scanner:
        keys, error_line, is_partial = keys_of(language, text, key)
        outline = Outline(keys, language.name, has_errors=bool(error_line), has_keys=True)
        return outline._replace(error_line=error_line, is_partial=is_partial)
    if language.lexer:
        found, has_errors = resolve_name(f"nearfar.languages.{language.lexer}:definitions_in")(text)
        return Outline(nest(found), language.name, _module_names(path, text), has_errors)
    if not (grammar := language.grammar):
        return guessed_outline(path, text)
    source = text.encode("utf-8", "replace")
    tree = parse(grammar, source, scripts_of(source) if grammar.is_component else None)
    return outline_of_tree(path, language, tree)._replace(module_names=_module_names(path, text))


def outline_of_tree(path: str, language: Language, tree: ParseTree, rows: Sequence[int] | None = None) -> Outline:
    """Outline a parsed file. Given sorted `rows`, only the definitions around them are sure to be in it."""
    grammar, syntax = language.grammar, syntax_of(language)
    assert grammar and syntax
    parsed = parse_definitions(grammar, syntax, tree, None if tree.has_errors else rows)
    found = parsed.intact
    if tree.has_errors:
        found = _repair(parsed, guess_definitions(path, tree.readable.decode(errors="replace")))
    nested = nest(found, inner_functions=grammar.has_inner_functions, properties=grammar.lists_properties)
    return Outline(nested, language.name, has_errors=tree.has_errors, docs=sorted(set(parsed.docs)))


def guessed_outline(path: str, text: str) -> Outline:
    """Outline a file by pattern, when its language has no parser or the parser failed on it."""
    language = language_of(path, text)
    nested = nest(guess_definitions(path, text))
    has_parser = language.is_parsed or has_keys(path)
    name = language.name if has_parser else None
    return Outline(nested, name, _module_names(path, text), has_parser, has_keys=has_keys(path))


def _module_names(path: str, text: str) -> frozenset[str]:
    package = _PACKAGE.search(text)
    return frozenset((*name_parts(path), *name_parts(package[1] if package else "crate")))


def _repair(parsed: Parsed, guesses: list[Definition]) -> list[Definition]:
    """Mend a parse from the guesses: after a syntax error a parser drops definitions, or runs one into the next."""

    def key_of(definition: Definition) -> tuple[int, str]:
        return definition.name_line, definition.names[-1]

    unclaimed = {key_of(guess): guess for guess in guesses}
    repaired = list(parsed.intact)
    for each in parsed.intact:
        unclaimed.pop(key_of(each), None)
    for each in parsed.damaged:
        guess = unclaimed.pop(key_of(each), None)
        is_namespace = each.kind is DefinitionKind.DECLARATION  # Its content is seldom indented, so guesses end early.
        if guess and guess.end_line not in (each.end_line, each.name_line) and not is_namespace:
            each = each._replace(end=guess.end, is_guess=True)
        repaired.append(each)
    # Inside a function or a value that parsed well, what looks like a definition is a string or a comment.
    settled = set[int]()
    reached = 0
    for each in sorted(parsed.intact, key=lambda each: each.start):
        settled.update(range(max(each.start_line, reached), each.end_line + 1))
        reached = max(reached, each.end_line)
    return repaired + [guess for guess in unclaimed.values() if guess.name_line not in settled]
