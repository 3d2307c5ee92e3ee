"""Blank out the macros and directives that mislead a parser. Every other byte keeps its place."""

import re

from nearfar.languages import grammars

HIDDEN_PREFIX = b"\v"
"""White space to a parser. It stands for a macro that belongs to the definition after it."""

_MACRO = rb"\b(?:_*+[A-Z][A-Z\d]*+_[A-Z\d_]++|__[a-z][a-z_]++)\b"
_MACRO_CALL = _MACRO + rb"(?:\((?:[^()\n]++|\([^()\n]*+\))*+\))?+"
_C_MACROS = [
    rb"^[ \t]*+#(?:\\\r?\n|.)*+",  # A directive is passed over.
    rb"^(?P<alone>(?=[A-Z_]{0,80}(?:NAMESPACE|BEGIN|END))[A-Z_]++)(?=\r?\n)",
    rb"\b(?:class|struct) ++(?P<in_type>%s)(?=\s++(?!final\b)\w++\s*+(?:[{:]|final\b))" % _MACRO_CALL,
    # Before a type and a name, or between them, it can be neither.
    rb"(?P<prefix>%s)(?=\s++[\w:]++(?:<[^(){};\n]{0,200}>)?[\s*&]++[\w~])" % _MACRO_CALL,
    rb"(?<=[a-z*] )(?<!static )(?<!inline )(?<!const )(?<!extern )(?<!return )(?<!struct )"
    rb"(?P<before_name>__[a-z_]++)(?=[\s*]++\w)",
    rb"\)(?: const)?(?: noexcept)?\s++(?P<after_parameters>(?:%s\s*+){1,4}+)(?=\{)" % _MACRO_CALL,
]
_C = re.compile(b"|".join(_C_MACROS), re.MULTILINE)
# If it was a return type after all, what is left reads as a constructor, which serves as well.
_CPP = re.compile(b"|".join([*_C_MACROS, rb"(?P<prefix_of_constructor>%s)(?= ++~?\w++\()" % _MACRO]), re.MULTILINE)
# The grammar would skip whatever depends on a symbol that the file does not define.
_C_SHARP = re.compile(rb"^[ \t]*+(?P<condition>#[ \t]*+(?:if|elif|else|endif)\b.*+)", re.MULTILINE)
# Without its name, `some_macro! { items }` is a plain block, whose items the parser reads.
_RUST = re.compile(
    rb"^ *+(?P<name>\w++!)(?= ?\{\s*+(?:///|#\[|(?:pub|impl|fn|struct|mod|use|unsafe|async|enum|trait)\b))",
    re.MULTILINE,
)
_BY_LANGUAGE = {
    grammars.C.language: _C,
    grammars.CPP.language: _CPP,
    grammars.C_SHARP.language: _C_SHARP,
    grammars.RUST.language: _RUST,
}
_NOT_A_LINE_BREAK = re.compile(rb"[^\r\n]")


def hide_macros(grammar: grammars.Grammar, source: bytes) -> bytes:
    """`source` without such as the `EXPORT_API` of `class EXPORT_API Name`, or `__init` in `int __init name(void)`."""
    if grammar.language not in _BY_LANGUAGE:
        return source
    hidden = bytearray(source)
    for match in _BY_LANGUAGE[grammar.language].finditer(source):
        if group := match.lastgroup:
            blank = HIDDEN_PREFIX if group.startswith("prefix") else b" "
            hidden[match.start(group) : match.end(group)] = _NOT_A_LINE_BREAK.sub(blank, match[group])
    return bytes(hidden)
