"""Spotting the search hits that define a name. It sees single lines, and must be quick on 100,000 of them."""

import re
from functools import cache

_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|private|protected|internal|static|final|abstract|sealed"
    r'|open|async|unsafe|extern(?: "\w+")?|inline|override|partial|readonly|local|case|suspend|mutating|fileprivate'
    r"|get|set|@\w+) )*"
)
_KEYWORD = (
    r"(?:(?:const|data|enum|annotation|record|class) )?"
    r"(?:def|defp|defmodule|defmacrop?|defprotocol|defn|defun|cdef|cpdef|class|fn|func|fun|function|struct|enum|union"
    r"|trait|@?interface|type|typealias|newtype|data|module|mod|macro_rules!|object|protocol|actor|record|namespace"
    r"|sub|proc|message|service)"
)
_QUALIFIED_NAME = r"(?:\w++(?:<[^>\n]*+>)?[.:]{1,2})*+(\w++)"
_NOT_A_TYPE = r"(?!(?:return|new|else|throw|await|yield|case|if|for|while|switch|do|delete|assert|using|goto)\b)"
_TYPE_WORDS = r"(?:[\w:.?\[\]]++(?:<[^()=\n]{0,200}>[\[\]?]*+)?[ *&]++)"
_UNLESS_STATEMENT = r"(?![^\n{]*;[ \r]*\n)"

_DECLARED = rf"[ \t]*+\(?{_MODIFIERS}{_KEYWORD}[ *&]++(?:\([^)\n]*\) |<[^>\n]*> )?{_QUALIFIED_NAME}"
_VARIABLE = r"(?:const|let|var|val|static|readonly)"
_TOP_LEVEL_VARIABLE = rf"{_MODIFIERS}{_VARIABLE} (?:mut )?(\w++)"
_CONSTANT = rf"[ \t]++{_MODIFIERS}(?:{_VARIABLE} )?([A-Z]\w*+)(?:: [^=\n]++| +)= "
_ASSIGNED = r"(\w++) *+(?::[^=\n]++)?=(?!=)"
_ASSIGNED_FUNCTION = (
    rf"[ \t]*+{_MODIFIERS}(?:{_VARIABLE} )?{_QUALIFIED_NAME} *+[=:] *+(?:async )?"
    r"(?:function\b|lambda\b|(?:\([^)\n]*+\)[^=\n]*+|\w++ )=>)"
)
_METHOD = rf"[ \t]++{_MODIFIERS}{_NOT_A_TYPE}[*#]?(\w++)(?:<[^>\n]*+>)?\([^()\n]*+\)(?::[^{{\n]++| *)\{{"
_SHELL_OR_HASKELL_FUNCTION = r"(\w++)(?: ?\(\) *+(?:\{|\r?\n)| :: )"
_MACRO = r"# *define +(\w++)"
_C_TYPE = r"(?:typedef |template ?<[^\n]*> )?(?:struct|union|enum|class)(?: class)? (\w++) *+(?:[{:\r\n]|final)"
_C_TYPEDEF = r"(?:\} |typedef [^;\n(]*?)(\w++);|typedef [^(\n]*+\(\*(\w++)"
_C_VARIABLE = rf"(?!extern ){_TYPE_WORDS}{{1,8}}(\w++)(?:\[[^\]\n]*+\])*+ *+="
_C_FUNCTION = rf"{_NOT_A_TYPE}{_TYPE_WORDS}{{0,8}}{_QUALIFIED_NAME} ?\({_UNLESS_STATEMENT}"
_TYPED_METHOD = rf"[ \t]++{_NOT_A_TYPE}(?:(?:\w++ ){{0,4}}<[^()\n]*?> )?{_TYPE_WORDS}{{1,8}}(\w++)(?:<[\w, ]++>)?\("
_TYPED_FIELD = rf"[ \t]++(?=public |private |protected |internal |static ){_TYPE_WORDS}{{2,8}}(\w++) *+[=;{{]"

_C_FORMS = (_MACRO, _C_TYPE, _C_TYPEDEF, _C_FUNCTION, _C_VARIABLE)
_FORMS = {
    # C defines nothing on an indented line or in a macro call, which rules out most hits at once.
    "c": r"(?![ \t]|\w++\([^\n;]*+;)(?:" + "|".join(_C_FORMS) + ")",
    "c++": "|".join((*_C_FORMS, rf"[ \t]*+{_C_TYPE}", _TYPED_METHOD + _UNLESS_STATEMENT)),
    "java": "|".join((_DECLARED, _TYPED_METHOD, _TYPED_FIELD)),
    "python": "|".join((r"[ \t]*+(?:async )?(?:def|class) (\w++)", _ASSIGNED)),
    "other": "|".join(
        (_DECLARED, _TOP_LEVEL_VARIABLE, _ASSIGNED_FUNCTION, _METHOD, _CONSTANT, _SHELL_OR_HASKELL_FUNCTION, _ASSIGNED)
    ),
}
_FAMILY_OF_EXTENSION = {
    extension: family
    for family, extensions in {
        "c": "c S",
        "c++": "h cc cpp cxx hh hpp hxx cu m mm",
        "java": "java cs dart groovy",
        "python": "py pyi",
        "": "json yaml yml toml ini cfg xml html css csv md rst txt dts dtsi",
    }.items()
    for extension in extensions.split()
}


def defined_names(path: str, hits: bytes) -> list[tuple[int, str]]:
    """The line number and name of each definition in `hits`, which has a line `NUMBER:TEXT` for each hit."""
    family = _FAMILY_OF_EXTENSION.get(path.rpartition(".")[2], "other")
    found = _compiled(family).findall(b"\n" + hits) if family else None
    return [(int(groups[0]), b"".join(groups[1:]).decode()) for groups in found] if found else []


@cache
def _compiled(family: str) -> re.Pattern[bytes]:
    return re.compile(rf"\n(\d++):(?:{_FORMS[family]})".encode())
