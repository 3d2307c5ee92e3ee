"""How names resolve in each parsed language. Languages that can import each other share one syntax."""

from functools import cache
from pkgutil import resolve_name

from nearfar.languages.grammars import Grammar
from nearfar.languages.parsing import parser_for
from nearfar.languages.registry import Language
from nearfar.languages.syntax import BindingKind, Syntax, words


class GrammarOnly(Syntax):
    """The syntax of a language with no resolver. It knows definitions, comments and strings, and doubts every use."""

    resolves_names = False

    def __init__(self, grammar: Grammar) -> None:
        parsed = parser_for(grammar).language
        assert parsed
        node_types = (parsed.node_kind_for_id(number) or "" for number in range(parsed.node_kind_count))
        self.names = frozenset(each for each in node_types if each.endswith(("identifier", "name", "word", "constant")))
        self.types, self.functions = words(grammar.types), words(grammar.functions)
        kinds = {BindingKind.TYPE: self.types, BindingKind.FUNCTION: self.functions}
        kinds[BindingKind.VARIABLE] = words(grammar.values)
        self.binders = {f"{each}.name": kind for kind, listed in kinds.items() for each in listed}


def syntax_of(language: Language) -> Syntax | None:
    """Load a language's syntax. None if the language has no grammar."""
    return _load(language.syntax or language.grammar) if language.grammar else None


@cache
def _load(named: str | Grammar) -> Syntax:
    return resolve_name(f"{__name__}.{named}")() if isinstance(named, str) else GrammarOnly(named)
