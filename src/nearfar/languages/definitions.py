"""Spotting the search hits that define a name. It sees single lines, and must be quick on 100,000 of them."""

import re
from functools import cache

_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|(?:private|protected)(?:\[\w+\])?|internal|static|final"
    r'|abstract|sealed|open|async|unsafe|extern(?: "\w+")?|inline|override|partial|readonly|local|case'
    r"|suspend|mutating|fileprivate|implicit|get|set|@\w+(?:\(\w+\))?) )*"
)
_KEYWORD = (
    r"(?:(?:const|data|enum|annotation|record|class) )?"
    r"(?:def(?:p|module|macrop?|protocol|delegate|guard|n|un)?|cp?def|class|fn|func|fun|function|struct|enum|union"
    r"|trait|@?interface|type|typealias|newtype|data|module|mod|macro_rules!|object|protocol|actor|record|namespace"
    r"|sub|proc|message|service)"
)
_QUALIFIED_NAME = r"(?:\w++(?:<[^>\n]*+>)?[.:]{1,2}(?=\w))*+(\w++)"
_NOT_A_TYPE = r"(?!(?:return|new|else|throw|await|yield|case|if|for|while|switch|do|delete|assert|using|goto)\b)"
_TYPE_WORDS = r"(?:[\w@:.?\[\]]++(?:<[^()=\n]{0,200}>[\[\]?]*+)?[ \t*&]++)"
_UNLESS_PROSE = r"(?![^()\n]*+\)(?:[/.,](?![/*])| (?!const|override|final|noexcept|throw|where|async|volatile)[a-z]))"
_UNLESS_STATEMENT = r"(?![^\n{]*;[ \r]*\n)"

_DECLARED = rf"[ \t]*+\(?{_MODIFIERS}{_KEYWORD}[ *&]++(?:\([^)\n]*\) |<[^>\n]*> )?{_QUALIFIED_NAME}"
_VARIABLE = r"(?:const val|const|let|var|val|static|readonly)"
_TOP_LEVEL_VARIABLE = rf"{_MODIFIERS}{_VARIABLE} (?:mut )?(\w++)"
_CONSTANT = rf"[ \t]++{_MODIFIERS}(?:{_VARIABLE} )?([A-Z]\w*+)(?:: [^=\n]++| +)= "
_EXPORTED = rf"[ \t]++(?:pub|export) {_VARIABLE} (\w++)"
_ASSIGNED = r"(\w++) *+(?::[^=\n]++)?=(?!=)"
_ASSIGNED_FUNCTION = (
    rf"[ \t]*+{_MODIFIERS}(?:{_VARIABLE} )?{_QUALIFIED_NAME} *+[=:] *+(?:async )?"
    r"(?:function\b|(?:\([^)\n]*+\)[^=\n]*+|\w++ )=>)"
)
_METHOD = rf"[ \t]++{_MODIFIERS}{_NOT_A_TYPE}[*#]?(\w++)(?:<[^>\n]*+>)?\([^()\n]*+\)(?::[^{{\n]++| *)\{{"
_MODIFIED_METHOD = r"[ \t]++(?:(?:public|private|protected|static|async|override) )++[*#]?(\w++)[<(]"
_GROUPED_GO_TYPE = r"\t(\w++) ++(?:struct|interface) \{"
_SHELL_FUNCTION = r"[ \t]*+(?:function (?:[\w-]++:++)*+(\w++)|(?:[\w-]++:++)*+(\w++) ?\(\))"
_SHELL_OR_HASKELL_FUNCTION = r"(\w++)(?: ?\(\) *+\{| ::(?=\s))"
_MACRO = r"# *define[ \t]++(\w++)"
_C_TYPE = (
    r"(?:typedef |template ?<[^\n]*> )?"
    r"(?:(?:struct|union|enum|class)(?: class)? (?:[A-Z_]++ )??(\w++) *+(?:[{:\r\n]|final)|using (\w++) *+=)"
)
_C_TYPEDEF = r"(?:\} |typedef [^;\n(]*?)(\w++);|typedef [^(\n]*+\(\*(\w++)"
_C_VARIABLE = rf"(?!extern ){_TYPE_WORDS}{{1,8}}(\w++)(?:\[[^\]\n]*+\])*+ *+="
_C_RETURN_TYPE = rf"(?:[A-Z]\w*+\([^()\n]*+\) )?(?:{_TYPE_WORDS}|__\w++\([^()\n]*+\) (?!__)){{0,8}}"
_C_FUNCTION = rf"{_NOT_A_TYPE}{_C_RETURN_TYPE}{_QUALIFIED_NAME} ?\({_UNLESS_STATEMENT}"
_TYPED_METHOD = rf"[ \t]++{_NOT_A_TYPE}(?:(?:\w++ ){{0,4}}<[^()\n]*?> )?{_TYPE_WORDS}{{1,8}}(\w++)(?:<[\w, ]++>)?\("
_TYPED_FIELD = rf"[ \t]++(?=public |private |protected |internal |static ){_TYPE_WORDS}{{2,8}}(\w++) *+(?=[=;{{\r\n])"

_UNFINISHED_SIGNATURE = r"(?!static |inline |#)[^\n]*[,(]\r?(?=\n)"

_C_FORMS = "|".join((_MACRO, _C_TYPE, _C_TYPEDEF, _C_FUNCTION, _C_VARIABLE))
# A form is tried only on hits that hold the text before it: compiling them all would slow a small search by a tenth.
_FORMS: dict[str, list[tuple[bytes, str]]] = {
    # C defines nothing on an indented line or in a macro call, which rules out most hits at once.
    "c": [(b"", rf"(?![ \t]|\w++\([^\n;]*+;)(?:{_C_FORMS})")],
    "c++": [
        (b"", rf"(?![ \t])(?:{_C_FORMS})|[ \t]++{_C_TYPE}"),
        (b"(", _TYPED_METHOD + _UNLESS_STATEMENT + _UNLESS_PROSE),
    ],
    "java": [(b" ", _DECLARED), (b"(", _TYPED_METHOD), (b" ", _TYPED_FIELD)],
    "python": [(b" ", r"[ \t]*+(?:async )?(?:def|class) (\w++)"), (b"=", rf"(?:[ \t]++(?=[A-Z]\w*+[ :]))?{_ASSIGNED}")],
    "shell": [(b"", rf"{_SHELL_FUNCTION}|(?:export |readonly )?{_ASSIGNED}")],
    "other": [
        (b" ", f"{_DECLARED}|{_SHELL_OR_HASKELL_FUNCTION}|{_MODIFIED_METHOD}"),
        (b"=", f"{_TOP_LEVEL_VARIABLE}|{_CONSTANT}|{_EXPORTED}|{_ASSIGNED}"),
        (b"function", _ASSIGNED_FUNCTION),
        (b"=>", _ASSIGNED_FUNCTION),
        (b"{", f"{_METHOD}|{_GROUPED_GO_TYPE}|{_SHELL_OR_HASKELL_FUNCTION}"),
    ],
}
_FAMILY_OF_EXTENSION = {
    extension: family
    for family, extensions in {
        "c": "c S",
        "c++": "h cc cpp cxx hh hpp hxx cu m mm",
        "java": "java cs dart groovy",
        "python": "py pyi",
        "shell": "sh bash zsh ksh",
        "data": "json yaml yml toml ini cfg xml html css csv md rst txt dts dtsi",
    }.items()
    for extension in extensions.split()
}


def defined_names(path: str, hits: bytes) -> list[tuple[int, str]]:
    """The line number and name of each definition in `hits`, which has a line `NUMBER:TEXT` for each hit."""
    found = []
    for sign, form in _FORMS.get(_FAMILY_OF_EXTENSION.get(path.rpartition(".")[2], "other"), ()):
        if sign in hits:
            found += _compiled(form).findall(b"\n" + hits)
    return [(int(groups[0]), b"".join(groups[1:]).decode()) for groups in found] if found else []


def likely_prototypes(path: str, hits: bytes) -> set[int]:
    """In a header, a signature that goes on past its line may end in `;` as well as in a body."""
    if not path.endswith((".h", ".hh", ".hpp")):
        return set()
    return set(map(int, _compiled(_UNFINISHED_SIGNATURE).findall(b"\n" + hits)))


@cache
def _compiled(form: str) -> re.Pattern[bytes]:
    return re.compile(rf"\n(\d++):(?:{form})".encode())
