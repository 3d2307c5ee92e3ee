"""Blank out the macros and directives that mislead a parser. Every other byte keeps its place.

In each pattern, the named group is what gets hidden.
"""

import re

HIDDEN_PREFIX = b"\v"
"""White space to a parser. It stands for a macro that belongs to the definition after it."""

_MACRO = r"\b(?:_*+[A-Z][A-Z\d]*+_[A-Z\d_]++|__[a-z][a-z_]++)\b"  # LIB_API, __init
_MACRO_CALL = _MACRO + r"(?:\((?:[^()\n]++|\([^()\n]*+\))*+\))?+"  # LIB_ALIGNED(8)
C = (
    r"^[ \t]*+#(?:\\\r?\n|.)*+"  # A directive is passed over, so that the macros it defines stay.
    r"|^(?P<alone>(?=[A-Z_]{0,80}(?:NAMESPACE|BEGIN|END))[A-Z_]++)(?=\r?\n)"  # LIB_NAMESPACE_BEGIN
    rf"|\b(?:class|struct) ++(?P<in_type>{_MACRO_CALL})(?=\s++(?!final\b)\w++\s*+(?:[{{:]|final\b))"  # class A_API A
    rf"|(?P<prefix>{_MACRO_CALL})(?=\s++[\w:]++(?:<[^(){{}};\n]{{0,200}}>)?[\s*&]++[\w~])"  # LIB_API int name(
    r"|(?<=[a-z*] )(?<!static )(?<!inline )(?<!const )(?<!extern )(?<!return )(?<!struct )"
    r"(?P<before_name>__[a-z_]++)(?=[\s*]++\w)"  # int __init name(
    rf"|\)(?: const)?(?: noexcept)?\s++(?P<suffix>(?:{_MACRO_CALL}\s*+){{1,4}}+)(?=\{{)"  # name() LIB_LOCKS(a) {
)
# `LIB_API Name(`. If the macro was a return type after all, what is left reads as a constructor, which serves as well.
CPP = C + rf"|(?P<prefix_of_constructor>{_MACRO})(?= ++~?\w++\()"
# `#if DEBUG`. The grammar would skip whatever depends on a symbol that the file does not define.
C_SHARP = r"^[ \t]*+(?P<condition>#[ \t]*+(?:if|elif|else|endif)\b.*+)"
# `cfg_io! { pub fn ...`. Without its name the macro is a plain block, whose items the parser reads.
RUST = r"^ *+(?P<name>\w++!)(?= ?\{\s*+(?:///|#\[|(?:pub|impl|fn|struct|mod|use|unsafe|async|enum|trait)\b))"
# The `<T>` of an overload `<T>(a: T): T` on a line of its own. Without semicolons it reads as part of the line above.
TYPESCRIPT = r"(?<![;{,]\n)^[ \t]++(?P<type_parameters><[A-Z](?:[^<>\n]++|<[^<>\n]*+>)*+>)(?=\()"


def hide_macros(pattern: str, source: bytes) -> bytes:
    hidden = bytearray(source)
    for match in re.finditer(pattern.encode(), source, re.MULTILINE) if pattern else ():
        if group := match.lastgroup:
            blank = HIDDEN_PREFIX if group.startswith("prefix") else b" "
            hidden[match.start(group) : match.end(group)] = re.sub(rb"[^\r\n]", blank, match[group])
    return bytes(hidden)
