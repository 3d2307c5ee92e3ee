"""A function's parameters, read from its signature's text, and the choice of an overload by them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MAX_PARAMETER_CHARS = 4_000
_UNLIKE = 1_000
_TOKEN = re.compile(r"""[-=]>|[<>=!]=| [<>] |\|>|<>|<<|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)'|[()\[\]{}<>,=]|\\\\""")
_ASIDE = re.compile(r"//.*|/\*(?s:.*?)\*/|@[\w.]++(?:\([^()]*+\))?")  # A comment or an annotation
_GENERICS = re.compile(r"<[^<>]*+>|(?<=\w)\[[^\[\]]++\]")
_WORD = re.compile(r"\w++(?!\.\w|::)|\[\]|\.\.\.|[*&?]")
_MODIFIERS = frozenset(("final", "const", "vararg", "params", "this", "val", "var", "inout", "some", "any", "implicit"))
_RECEIVER = re.compile(r"(?:&(?:'\w++ )?)?(?:mut )?(?:self|cls)|void")


class DeclaredParameter(NamedTuple):
    text: str
    """The parameter as written, less its default."""
    is_optional: bool

    @property
    def is_variadic(self) -> bool:
        return bool(re.search(r"\.\.\.|\b(?:vararg|params) |^\*|:.*\*\Z", self.text))

    @property
    def label(self) -> str:
        """The name by which a call may give it: the first of Swift's two."""
        written = [each for each in re.findall(r"\w++", self._split[0]) if each not in _MODIFIERS]
        return written[0] if written and written[0] != "_" else ""

    @property
    def type(self) -> str:
        """The type's own name, as `List` is for `final util.List<A> items`."""
        return " ".join(each for each in _words(self._split[1]) if each not in (*_MODIFIERS, "...", "?", "&"))

    @property
    def _split(self) -> tuple[str, str]:
        if colon := re.search(r"(?<!:):(?!:)", self.text):
            return self.text[: colon.start()], self.text[colon.end() :]
        name = re.search(r"(?<=[\s*&.])\w++(?=(?:\[\])*+\Z)", self.text)
        return (name[0], self.text[: name.start()] + self.text[name.end() :]) if name else ("", self.text)


def split_list(text: str) -> list[str]:
    """Split text at the commas that lie in no brackets."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[-=]>|[()\[\]<>,]", text):
        depth = max(0, depth + (mark[0] in ("(", "[", "<")) - (mark[0] in (")", "]", ">")))
        if mark[0] == "," and not depth:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [each.strip() for each in (*parts, text[start:]) if each.strip()]


def parameters_after(name: str, signature: str, language: str | None = None) -> list[DeclaredParameter]:
    """Return the parameters that follow the name in a signature. `self` is none."""
    signature = _ASIDE.sub(" ", signature[:MAX_PARAMETER_CHARS])
    opening = re.search(
        rf"(?<!\w){re.escape(name)}[`?!]?\s*+(?:[<\[][^(]*+|=\s*+(?:async\s*+)?(?:function\s*+)?)?\(", signature
    )
    listed = _parameters(signature[opening.end() :], is_elixir=language == "Elixir") if opening else []
    return listed[1:] if listed and _RECEIVER.fullmatch(listed[0].text) else listed


class ParameterList(NamedTuple):
    by_name: dict[str, str]
    """Each parameter as written, with its default."""
    around: tuple[str, str]
    """The signature's text before and after the list."""


def parameter_list(name: str, signature: str) -> ParameterList | None:
    """Split a signature at its parameters. None if the list is cut, or its names cannot be told."""
    if not (opening := re.search(rf"(?<!\w){re.escape(name)}\s*+\(", signature)):
        return None
    rest = signature[opening.end() :]
    found = list(_written_parameters(rest, is_elixir=False))
    if not found or not rest.startswith(")", end := found[-1].end):
        return None
    written = [each for each in found if each.text]
    by_name = {each.declared.label or each.declared.text: each.text for each in written}
    return (
        ParameterList(by_name, (signature[: opening.end()], rest[end + 1 :])) if len(by_name) == len(written) else None
    )


def split_overload(symbol: str) -> tuple[str, str]:
    """Split `parse(String, int)` or `insert/4` into the name and what tells the overload, which may be empty."""
    found = re.search(r"(?<=[\w?!])(?<!operator)(?:\(.*\)|/\d{1,3}\s*+\Z)", symbol[:MAX_PARAMETER_CHARS], re.DOTALL)
    return (symbol[: found.start()], found[0].strip()) if found else (symbol, "")


def best_overloads(wanted: str, overloads: Sequence[Sequence[DeclaredParameter]]) -> list[int]:
    """Return the positions of the overloads that `(String, int)`, `(for:in:)` or `/2` names best."""
    if wanted.startswith("/"):
        count = int(wanted[1:])
        covering = {len(each) for each in overloads if sum(not own.is_optional for own in each) <= count <= len(each)}
        return [position for position, each in enumerate(overloads) if len(each) == min(covering, default=-1)]
    if re.fullmatch(r"\((?:\w++:)++\)", wanted):
        labels = [each.strip("_") for each in wanted[1:-2].split(":")]
        return [position for position, each in enumerate(overloads) if [own.label.strip("_") for own in each] == labels]
    written = parameters_after("f", f"f{wanted}")
    costs = {
        position: sum(map(_distance, written, each))
        for position, each in enumerate(overloads)
        if len(each) == len(written)
    }
    return [position for position, cost in costs.items() if cost == min(costs.values()) < _UNLIKE]


def _distance(written: DeclaredParameter, declared: DeclaredParameter) -> int:
    """Tell how far what was written is from a parameter: its type, its name, or all of it."""
    has_generics = bool(_GENERICS.search(written.text))
    wanted, own = _words(written.text, has_generics), _words(declared.text, has_generics)
    remaining = iter(own)
    if not all(each in remaining for each in wanted):
        return _UNLIKE
    return sum(each not in wanted for each in declared.type.split()) + ("..." in own and "..." not in wanted)


def _words(text: str, keeps_generics: bool = False) -> list[str]:
    while not keeps_generics and (plain := _GENERICS.sub("", text)) != text:
        text = plain
    return _WORD.findall(re.sub(r"(?<=:)\s*+\[.*\]", "[]", text))


def _parameters(text: str, *, is_elixir: bool) -> list[DeclaredParameter]:
    return [each.declared for each in _written_parameters(text, is_elixir=is_elixir) if each.declared.text]


class _WrittenParameter(NamedTuple):
    declared: DeclaredParameter
    text: str
    """The parameter with its default."""
    end: int
    """The position of the comma or parenthesis after it."""


def _written_parameters(text: str, *, is_elixir: bool) -> Iterator[_WrittenParameter]:
    """Read a list up to its closing parenthesis, or to the end. In Elixir `=` is a pattern, and gives no default."""
    depth, start, default = 0, 0, None
    for token in _TOKEN.finditer(f"{text})"):
        mark, end = token[0], token.start()
        if not depth and mark in (",", ")"):
            declared = DeclaredParameter(" ".join(text[start : default or end].split()), default is not None)
            yield _WrittenParameter(declared, text[start:end].strip(), end)
            if mark == ")":
                return
            start, default = token.end(), None
        elif not depth and mark == ("\\\\" if is_elixir else "="):
            default = default or end
        elif mark == "<<" and is_elixir:
            depth += 2
        elif len(mark) == 1:
            depth = max(0, depth + (mark in "([{<") - (mark in ")]}>"))
