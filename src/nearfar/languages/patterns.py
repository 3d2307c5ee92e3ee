"""Recognise the lines that define a name, in any language, without parsing.

This is many times faster than a parser, and right for nearly all conventionally formatted code. Every pattern is tried
only at the start of a line, and repeats are possessive or bounded, so the time is linear in the text.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from nearfar.languages.definition import DefinitionKind
from nearfar.languages.roles import LineRole


class DefiningLine(NamedTuple):
    """A line, counted from 0, that defines `name`. The name is qualified if it was written so."""

    line: int
    name: str
    kind: DefinitionKind
    indented: bool


_NAME = r"(?P<name>\$?[^\W\d][\w$]*+(?:(?:\.|::?)[^\W\d]\w*+)*+[?!]?)"
_PLAIN_NAME = r"(?P<name>\$?[^\W\d][\w$]*+)"
_TOP_LEVEL = r"(?<=\n)"
_MODIFIERS = (
    r"(?:(?:@[\w.]++(?:\([^()\n]*+\))?|pub(?:\([\w :]++\))?|extern(?: \"\w++\")?|(?:private|protected)(?:\[\w++\])?"
    r"|public|internal|open|opaque"
    r"|fileprivate|export|default|declare|static|final|abstract|sealed|partial|readonly|override|async|unsafe|inline"
    r"|noinline|local|suspend|operator|infix|tailrec|actual|expect|external|mutating|nonisolated|indirect|implicit|lazy"
    r"|ref|(?:data|value|inner|case|enum|annotation|companion|record|fun|const|class)(?= (?:class|struct|object|enum"
    r"|interface|fn|func|val|unsafe)\b)) ++){0,8}+"
)
_GENERICS = r"(?:<(?:[^<>\n]++|<(?:[^<>\n]++|<[^<>\n]*+>)*+>)*+>)?+"
_PARAMETERS = r"\((?:[^(){};]++|\([^(){};]*+\))*+\)"
# What may follow a type's name. Prose ("class of errors") and uses ("struct node *next;") have something else.
_TYPE_HEAD_END = (
    r"(?= *+(?:[\n{(<:=\[#/]|(?:extends|implements|with|do|where|final|struct|interface|permits|private|protected)\b))"
)
_NOT_A_STATEMENT = (
    r"(?!(?:if|else|for|foreach|while|do|switch|case|catch|try|return|new|throw|await|yield|using|lock|synchronized"
    r"|delete|goto|assert|function|typedef|sizeof|when|with|super|this)\b|[*,.:&<>?\[])"
)
_TYPE_IN_A_MACRO = r"(?:[A-Z_]++\([\w *]++\) ++)?"
_TYPED_NAME = _TYPE_IN_A_MACRO + r"(?:[\w:.,<>\[\]?~@]++[ \t*&]++){%d,12}+(?P<name>[\w:~$]++)" + _GENERICS + r" ?"

_Rule = tuple[DefinitionKind, str]

_KEYWORDS: list[_Rule] = [
    (
        DefinitionKind.TYPE,
        _MODIFIERS + r"(?:class|struct|@?interface|trait|enum|union|protocol|object|record|actor|mixin|contract|message"
        rf"|service|type|typealias|module|defmodule|defprotocol) ++{_NAME}"
        rf"(?:{_TYPE_HEAD_END}|(?= (?:\w++ )?constructor)|(?<=[a-z]);)",
    ),
    (
        DefinitionKind.FUNCTION,
        _MODIFIERS + r"(?:def(?:p|macrop?|guardp?|delegate)?|fn|func?|function\*?|sub|proc|procedure|macro_rules!|rpc)"
        rf" ++(?:\([^()\n]*+\) *+)?{_GENERICS} ?(?:\w++(?=<){_GENERICS}\??\.)?[&*]?{_NAME}",
    ),
    (DefinitionKind.DECLARATION, _MODIFIERS + rf"(?:extension|namespace|defimpl|mod|impl{_GENERICS}) ++{_NAME}"),
    (
        DefinitionKind.VALUE,
        rf"(?:{_TOP_LEVEL}|(?=pub|static|const val)){_MODIFIERS}(?:const|va[lr]|let) ++{_PLAIN_NAME}(?! = require\()",
    ),
]
_BRACED_FUNCTION: _Rule = (
    DefinitionKind.FUNCTION,
    _NOT_A_STATEMENT + _TYPED_NAME % 0 + _PARAMETERS + r"(?:\s++: \w++\(|[\w\s,.:<>&*|\[\]-]{0,200}+(?:\{|=>))",
)
_PROTOTYPE: _Rule = (DefinitionKind.DECLARATION, _NOT_A_STATEMENT + _TYPED_NAME % 1 + _PARAMETERS + r"[\w ,=]{0,80}+;")
_ASSIGNED_FUNCTION: _Rule = (
    DefinitionKind.FUNCTION,
    rf"{_MODIFIERS}(?:(?:const|let|var) ++)?{_NAME} *+(?:=|:|<-) *+(?:async )?(?:function\b|{_PARAMETERS} *+=>)",
)
_TOP_LEVEL_ASSIGNMENT: _Rule = (DefinitionKind.VALUE, rf"{_TOP_LEVEL}{_NAME}(?:: [^=\n]++| *+)=(?!=)")
_CONSTANT: _Rule = (DefinitionKind.VALUE, r"(?P<name>[A-Z]\w*+) *+=(?!=)")

_C: list[_Rule] = [
    (
        DefinitionKind.TYPE,
        rf"(?:template ?{_GENERICS} *+)?(?:typedef )?(?:class|struct|union|enum(?: class)?|@interface|@protocol) ++"
        rf"(?:(?:[A-Z][A-Z\d]*+_[A-Z\d_]*+|alignas)(?:\([^()\n]*+\))?\s++(?=\w))*+{_NAME}(?=\s*+(?:[{{:]|final\b|#if))",
    ),
    (DefinitionKind.TYPE, rf"{_TOP_LEVEL}\}} *+{_PLAIN_NAME};"),
    (DefinitionKind.VALUE, rf"typedef [^(){{}};\n]{{1,200}}?(?:\( ?\*|\b(?=\w++[;\[])){_PLAIN_NAME}"),
    (DefinitionKind.VALUE, rf"(?:using (?=\w++ =)|# *+define ++){_PLAIN_NAME}"),
    (DefinitionKind.DECLARATION, rf"(?:namespace|@implementation) {_NAME}"),
    (DefinitionKind.FUNCTION, rf"[-+] ?\([^()\n]++\) ?{_PLAIN_NAME}"),
    _BRACED_FUNCTION,
    _PROTOTYPE,
]
_JAVA: list[_Rule] = [
    *_KEYWORDS,
    _BRACED_FUNCTION,
    _PROTOTYPE,
    (DefinitionKind.VALUE, r"(?=public |protected |internal )" + _TYPED_NAME % 2 + r"\s*+[={;]"),
]
_HASKELL: list[_Rule] = [
    (
        DefinitionKind.TYPE,
        rf"{_TOP_LEVEL}(?:data|newtype|type|class) (?:family |alias )?(?:[^=\n]{{1,200}}=>\s++)?{_NAME}",
    ),
    (DefinitionKind.DECLARATION, rf"{_TOP_LEVEL}module {_NAME}"),
    (DefinitionKind.FUNCTION, rf"{_TOP_LEVEL}(?P<name>[a-z_][\w']*+)\s++::?\s"),
    (DefinitionKind.VALUE, r"(?:[,{=|] ++(?=[A-Z]|\w++ ++::)|(?=\w++ ++::))(?P<name>\w[\w']*+)"),
]
_SHELL: list[_Rule] = [
    (DefinitionKind.FUNCTION, r"(?:function ++|(?=[\w:.+@-]++ *+\(\)))(?P<name>[\w:.+@-]++)"),
    (DefinitionKind.VALUE, rf"{_TOP_LEVEL}(?:export |readonly |alias )?{_PLAIN_NAME}="),
]
_RULES: dict[str, list[_Rule]] = {
    "c h cc cpp cxx hh hpp hxx inl ipp cu cuh m mm": _C,
    "java cs dart groovy d vala": _JAVA,
    "js jsx mjs cjs ts tsx mts cts vue svelte": [_ASSIGNED_FUNCTION, *_KEYWORDS, _BRACED_FUNCTION],
    "py pyi pyx": [
        (DefinitionKind.TYPE, rf"(?:class|type) {_PLAIN_NAME}(?=[(:\[]| =)"),
        (DefinitionKind.FUNCTION, rf"(?:async )?c?p?def {_PLAIN_NAME}"),
        _TOP_LEVEL_ASSIGNMENT,
    ],
    "rb rake": [*_KEYWORDS, _CONSTANT],
    "go": [
        (DefinitionKind.TYPE, rf"(?:type |(?=\w++ ++(?:struct|interface) \{{)){_PLAIN_NAME}"),
        *_KEYWORDS,
        _CONSTANT,
    ],
    "zig": [
        (
            DefinitionKind.TYPE,
            rf"(?:pub )?const {_PLAIN_NAME} = (?:extern |packed )?(?:struct|enum|union|opaque|error|@This)\b",
        ),
        (DefinitionKind.DECLARATION, rf"pub const {_PLAIN_NAME} = (?:@import|[a-zA-Z_][\w.]*+;)"),
        (DefinitionKind.TYPE, rf"(?:pub )?fn {_PLAIN_NAME}(?={_PARAMETERS} type\b)"),
        (DefinitionKind.VALUE, rf"pub (?:const|var) {_PLAIN_NAME}"),
        _KEYWORDS[1],
    ],
    "lua r": [
        _ASSIGNED_FUNCTION,
        _KEYWORDS[1],
        (DefinitionKind.TYPE, rf"--- ?@(?:class|alias|enum) {_NAME}"),
        (DefinitionKind.VALUE, rf"{_TOP_LEVEL}(?:local )?{_NAME} *+= *+(?!require)"),
    ],
    "hs elm purs": _HASKELL,
    "ml mli fs fsi": [(DefinitionKind.FUNCTION, rf"{_TOP_LEVEL}(?:let(?: rec)?|and) {_PLAIN_NAME}"), *_KEYWORDS],
    "erl hrl": [
        (DefinitionKind.TYPE, rf"-(?:module\(|record\(|type |opaque ){_PLAIN_NAME}"),
        (DefinitionKind.FUNCTION, rf"{_TOP_LEVEL}{_PLAIN_NAME}\("),
    ],
    "clj cljs cljc el lisp scm rkt": [
        (DefinitionKind.FUNCTION, r"\((?:cl-)?def[\w*-]*+ ++(?:\^\S++ )?\(?(?P<name>[^\s()]++)")
    ],
    "sh bash zsh ksh bats fish ps1 psm1": _SHELL,
    "sql": [(DefinitionKind.TYPE, rf"(?i:create (?:or replace )?\w++ (?:if not exists )?)[\"`]?{_NAME}")],
    "md markdown mdx rst txt adoc tex po pot html xml svg json yaml yml toml ini cfg csv tsv lock css": [],
}
_FAMILY_BY_EXTENSION = {extension: family for family in _RULES for extension in family.split()}
_INTERPRETER = re.compile(r"#!.{0,80}?(python|ruby|node|php|lua|sh\b)")
_EXTENSION_BY_INTERPRETER = {"python": "py", "ruby": "rb", "node": "js"}


def extension_of(path: str, text: str) -> str:
    """The file's extension in lower case. For a script without one, the usual extension of its language."""
    _, dot, extension = path.rpartition("/")[2].rpartition(".")
    if not dot and (interpreter := _INTERPRETER.match(text)):
        return _EXTENSION_BY_INTERPRETER.get(interpreter[1], interpreter[1])
    return extension.lower()


def defining_lines(path: str, text: str, roles: Sequence[int]) -> Iterator[DefiningLine]:
    """The lines of `text` that look like definitions in the language that `path` suggests."""
    extension = extension_of(path, text)
    pattern, sorts = _compile(_FAMILY_BY_EXTENSION.get(extension))
    if not sorts:
        return
    # A literal first character lets the regex engine skip from line to line.
    text = f"\n{text}\n"
    line = position = 0
    for match in pattern.finditer(text):
        rule = match.lastindex or 0
        name_start = match.start(rule)
        line += text.count("\n", position, name_start)
        position = name_start
        # Examples in a docstring define nothing, but Lua declares its types in comments.
        if roles[line - 1] < LineRole.COMMENT or extension == "lua":
            yield DefiningLine(line - 1, match[rule], sorts[rule - 1], indented=len(match[0]) > 1)


@cache
def _compile(family: str | None) -> tuple[re.Pattern[str], list[DefinitionKind]]:
    """One pattern for all of a family's rules, in which the nth group is the name that the nth rule found."""
    rules = _RULES[family] if family else _KEYWORDS
    choices = "|".join(rule.replace("?P<name>", "") for _, rule in rules)
    return re.compile(rf"\n[ \t]*+(?={choices})"), [sort for sort, _ in rules]
