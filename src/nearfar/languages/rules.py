"""What a line that defines a name looks like, for each family of languages. `recognition` applies these rules.

A pattern is tried after a line's indentation, the first that matches wins, and its one group is the name. Repeats are
possessive or bounded, so the time is linear in the text.
"""

from nearfar.languages.definition import DefinitionKind


class LineRule:
    """A pattern for a defining line. `members` apply only directly inside it; elsewhere they match locals or uses."""

    def __init__(self, kind: DefinitionKind, example: str, pattern: str, members: tuple["LineRule", ...] = ()) -> None:
        self.kind, self.example, self.pattern, self.members = kind, example, pattern, members


TYPE, FUNCTION, VALUE, DECLARATION, *_ = DefinitionKind

UNSEEN = "\0"
"""The mark that stands where the next line would start, when only one line is known."""
# `pub(crate) async `, `@Inject private final `, and the `data ` of `data class`
_MODIFIERS = (
    r'(?:(?:@(?!interface)[\w.]++(?:\([^()\n]*+\))?|pub(?:\([\w :]++\))?|extern(?: "\w++")?|public'
    r"|(?:private|protected)(?:[\[(]\w++[\])])?|internal|open|opaque|fileprivate|export|default|declare|static|final"
    r"|abstract|sealed|partial|readonly|override|async|unsafe|inline|noinline|local|suspend|operator|infix|tailrec"
    r"|actual|expect|external|mutating|weak|nonisolated|indirect|implicit|lazy|lateinit|ref"
    r"|(?:data|value|inner|case|enum|annotation|companion|record|fun|const|class)"
    r"(?= (?:class|struct|object|enum|interface|fn|func|va[lr]|unsafe)\b)) ++){0,8}+"
)
_UNINDENTED = r"(?<![ \t])"
_AFTER_MODIFIER = r"(?<=[\w)\]] )(?<!default )"
_NOT_LOCAL = rf"(?:{_UNINDENTED}|{_AFTER_MODIFIER})"
_NOT_A_STATEMENT = (
    r"(?!(?:if|else|for|foreach|while|do|switch|case|catch|try|return|new|throw|await|yield|using|lock|synchronized"
    r"|delete|goto|assert|function|typedef|sizeof|when|with|super|this|import|package)\b|[*,.:&<>?\[])"
)
_NAME = r"(\$?[^\W\d][\w$]*+)"
_NAMES = r"([^\W\d]\w*+(?:(?: = [\w\"'.-]++|\([^()\n]*+\))?,[ *]*+[^\W\d]\w*+)*+)"  # RED, GREEN = 2, BLUE
_QUALIFIED = r"(\$?[^\W\d][\w$]*+(?:(?:\.|::?)[^\W\d]\w*+)*+[?!]?)"  # Shop::Cart.empty?
_ANGLED = r"<(?:[^<>\n]++|<(?:[^<>\n]++|<[^<>\n]*+>)*+>)*+>"  # <K, List<V>>
_GENERICS = f"(?:{_ANGLED})?+"
_FLAT = rf"[^(){{}};{UNSEEN}]"
# `(int a, void (*b)(int))`, or Dart's `({required int a})`, over any lines
_PARAMETERS = rf"\((?:{_FLAT}++|\({_FLAT}*+\)|\{{(?:{_FLAT}++|\({_FLAT}*+\)|\{{\}})*+\}})*+\)"
_EQUALS = r"(?:: [^=\n]++| *+)=(?![=>~])"  # `: int =`

# Languages that announce a definition with a keyword.
_ENUM_MEMBER = LineRule(
    VALUE,
    "NAME = 1,",
    # An enum may be on one line. `name(a)` without a comma after it is a call.
    rf"(?:[\w ]{{0,40}}enum [^{{\n]*+\{{ *+)?{_NOT_A_STATEMENT}(?![A-Z_]*+[a-z]\w*+\(.*[^,\n]\n){_NAMES}"
    r"(?:\(|[ \t]*+(?:[,;{}\n]|/[/*]|=[^;\n]*+\n))",
)
_FIELD = LineRule(VALUE, "name?: string;", rf"#?(?![A-Z]\w?:){_NAME}[?!]?(?:: | = )")
_MEMBERS = (
    LineRule(VALUE, "case name", rf"(?:va[lr]|let|const|case) {_NAMES}(?![.(]\w*+\W*+=>|:\n)"),
    _ENUM_MEMBER,
    _FIELD,
)
_TYPE = LineRule(
    TYPE,
    "pub struct Name<T> {",
    rf"{_MODIFIERS}(?:class|struct|@?interface|trait|enum|union|protocol|object(?! \w++ ?[=;(])|record|actor"
    rf"|mixin|contract|message|service|type|typealias|module|defmodule|defprotocol) ++{_QUALIFIED}"
    # Prose ("class of errors") and uses ("struct node *next;") go on in other ways.
    r"(?= *+(?:[\n{(<:=\[#/;]|(?:extends|implements|with|do|where|final|struct|interface|permits|private"
    r"|protected|(?:\w++ )?constructor)\b))",
    _MEMBERS,
)
_FUNCTION = LineRule(
    FUNCTION,
    "suspend fun <T> List<T>.name(",
    rf"{_MODIFIERS}(?:def(?:p|macrop?|guardp?|delegate|n)?|fn|func?|function\*?|sub|proc|procedure|macro_rules!|rpc)"
    rf" ++(?:\([^()\n]*+\) *+)?{_GENERICS} ?(?:\w++(?=<){_GENERICS}\??\.)?[&*]?{_QUALIFIED}",
)
_EXTENSION = LineRule(
    DECLARATION,
    "impl<T> Show for Name<T> {",
    rf"{_MODIFIERS}(?:extension|namespace|mod|impl{_GENERICS}(?: [\w:]++{_GENERICS} for)?) ++{_QUALIFIED}",
    _MEMBERS[:1],
)
_VARIABLE = LineRule(
    VALUE,
    "pub static mut NAME: u8 = 3;",
    rf"{_MODIFIERS}(?:{_NOT_LOCAL}|(?=const [A-Z][A-Z\d_]++\b))(?:const|va[lr]|let|mut) ++{_NAME}(?! = require\()",
)
_MODIFIED_FIELD = LineRule(VALUE, "pub static NAME: u8 = 3;", rf"{_MODIFIERS}{_AFTER_MODIFIER}#?{_NAME}[?!]?(?::| =|;)")
_GLOBAL = LineRule(VALUE, "name: int = 3", rf"{_UNINDENTED}{_QUALIFIED}{_EQUALS}")
_CONSTANT = LineRule(VALUE, "NAME = 3", rf"([A-Z]\w*+){_EQUALS}(?!.*,\n)")
_ASSIGNED_FUNCTION = LineRule(
    FUNCTION,
    "const name = async (a) => {",
    rf"{_MODIFIERS}(?:(?:const|let|var) ++)?{_QUALIFIED} *+(?:=|:|<-) *+(?:async )?"
    rf"(?:function\b|(?:\w++|{_GENERICS}{_PARAMETERS}(?:: [^=\n]++)?) *+=>)",
)
_SHELL_FUNCTION = LineRule(FUNCTION, "name() {", r"(?:function ++|(?=[\w:.+@-]++ *+\(\)\s*+[{(\0]))([\w:.+@-]++)")

KEYWORDS = (_TYPE, _FUNCTION, _EXTENSION, _VARIABLE, _MODIFIED_FIELD)
ANY_LANGUAGE = (*KEYWORDS, _GLOBAL, LineRule(FUNCTION, "name() {", rf"{_UNINDENTED}{_NAME} ?\(\) *+\{{"))
JAVASCRIPT = (
    _ASSIGNED_FUNCTION,
    *KEYWORDS,
    LineRule(FUNCTION, "private name(", rf"{_MODIFIERS}{_AFTER_MODIFIER}[*#]?{_NAME}[<(]"),
    LineRule(
        FUNCTION,
        "get name(): string {",
        rf"{_MODIFIERS}(?:[gs]et |\*)?#?(?!(?:if|for|while|switch|catch|function|return) ?\(){_NAME}\??{_GENERICS} ?"
        rf"{_PARAMETERS}(?:: |\s*+\{{)",
    ),
)
PHP = (
    LineRule(VALUE, "private ?int $name;", r"(?:public|protected|private|var) [\w ?|\\]*+\$(\w++)"),
    LineRule(VALUE, "define('NAME', 3);", r"define\( ?['\"](\w++)"),
    *KEYWORDS,
)
RUBY = (
    LineRule(TYPE, "class Shop::Name < Base", _TYPE.pattern),
    _FUNCTION,
    _CONSTANT,
    LineRule(VALUE, "attr_reader :name", r"(?:attr_\w++ :|alias :?|\$(?=\w++ = ))(\w++(?:, :\w++)*+)"),
)
ELIXIR = (
    *RUBY[:2],
    LineRule(DECLARATION, "defimpl Name do", rf"defimpl {_QUALIFIED}"),
    LineRule(VALUE, "@name 3", r"@(?!\w*doc|spec|impl|typep?\b|callback|behaviour)(\w++) "),
)
_PYTHON_FIELD = LineRule(VALUE, "name: int", rf"{_NAMES}(?:: | *+=(?!=))(?!.*,\n)")
_PYTHON_ATTRIBUTE = LineRule(VALUE, "self.name = 3", rf"self\.{_NAME}{_EQUALS}")
PYTHON = (
    LineRule(TYPE, "class Name(Base):", rf"(?:(?:cdef )?class|type) {_NAME}(?=[(:\[]| =)", (_PYTHON_FIELD,)),
    LineRule(FUNCTION, "def __init__(self):", r"def (__init__)\(", (_PYTHON_ATTRIBUTE,)),
    LineRule(FUNCTION, "async def name():", rf"(?:async )?c?p?def {_NAME}"),
    LineRule(VALUE, "if TYPE_CHECKING:", rf"{_UNINDENTED}(?:if |try:)()", (_PYTHON_FIELD,)),
    _GLOBAL,
    _CONSTANT,
)
_GO_MEMBERS = (
    LineRule(VALUE, "name []byte", rf"(?!(?:type|const|var|if|for|go|return|defer|case) ){_NAMES}(?: ++[\w*\[=</]|\n)"),
    LineRule(FUNCTION, "Name(a int) error", rf"{_NAME}{_PARAMETERS}(?: [\w*\[(]|(?<=\(\))\n)"),
)
GO = (
    LineRule(TYPE, "type Name struct {", rf"(?:type |(?=\w++ ++(?:struct|interface) \{{)){_NAME}", _GO_MEMBERS),
    LineRule(FUNCTION, "func (s *Server) Name(", rf"func (?:\([^()\n]*+\) )?{_NAME}[(\[]"),
    LineRule(VALUE, "var name int", rf"{_UNINDENTED}(?:const|var) {_NAMES}"),
    LineRule(VALUE, "const (", rf"{_UNINDENTED}(?:const|var|type) \(()", _GO_MEMBERS),
    _CONSTANT,
)
_ZIG_TYPE = rf"(?:pub )?const {_NAME} = (?:extern |packed )?(?:struct|enum|union|opaque|error|@This)\b"
_ZIG_ALIAS = r" = (?:@import|[^\W\d][\w.]*+;)"
ZIG = (
    LineRule(TYPE, "const Name = struct {", _ZIG_TYPE, _MEMBERS),
    LineRule(
        DECLARATION,
        "pub const name = other.name;",
        rf"pub const {_NAME}{_ZIG_ALIAS}",
    ),
    LineRule(TYPE, "fn Name(comptime T: type) type {", rf"(?:pub )?fn {_NAME}{_PARAMETERS} type\b"),
    _FUNCTION,
    LineRule(VALUE, "const name = 3;", rf"(?:pub |{_UNINDENTED})(?:const|var) {_NAME}(?!{_ZIG_ALIAS})"),
)
LUA = (
    _ASSIGNED_FUNCTION,
    _FUNCTION,
    LineRule(TYPE, "---@class Name", rf"--- ?@(?:class|alias|enum) {_QUALIFIED}"),
    LineRule(VALUE, "local name = 3", rf"{_UNINDENTED}(?:local )?{_QUALIFIED} *+(?:=|<-) *+(?!require)"),
)

# Languages that write a type before the name.
# Words such as `static `, `Map<K, V> `, `char *` and `API(int) `, up to the name. `__read_mostly` is not a name.
_TYPE_WORDS = (
    rf"{_NOT_A_STATEMENT}(?:(?:(?:[A-Z_]++|__\w++|@\w++)\([^()\n]*+\)[ \t]++(?!__|const |throws )"
    rf"|(?:[\w.?@\[\]]++|::|{_ANGLED})++[ \t*&]++)(?=[\w~$@<])(?!__[a-z_]++ ?[=;])){{1,12}}+"
)
_CALLABLE = r"((?:[\w~$]++|(?:<[\w, ]++>)?::)++)(?:<[\w, ]++>)? ?"  # Box<T>::get
_HAS_BODY = (
    rf"(?:{_PARAMETERS}(?:[\w\s,.:<>&*|\[\]-]{{0,200}}+(?:\{{|=>)|[\w\s]{{0,20}}+:\s++\w++\(|\s++__\w++\()"
    # With one line to go by, a signature without `;` is taken to have a body. Prose has words after its `)`.
    rf"|(?=\([^;\n]*+\n{UNSEEN})(?![^)\n]*+\)(?:[/.,](?![/*])| (?!const|override|final|noexcept|throw|where)[a-z])))"
)
_FUNCTIONS = (
    LineRule(FUNCTION, "static int *name(int a) {", _TYPE_WORDS + _CALLABLE + _HAS_BODY),
    LineRule(DECLARATION, "int name(int a) const;", rf"{_TYPE_WORDS}{_CALLABLE}{_PARAMETERS}[\w ,=]{{0,80}}+;"),
    # A constructor, or a function whose type is on the line above. Not a loop macro, or the start of a long call.
    LineRule(FUNCTION, "name(int a) {", rf"(?:{_UNINDENTED}|(?=[A-Z~])(?!.*[^{{}}]\n{UNSEEN})){_CALLABLE}{_HAS_BODY}"),
)
_TYPED_FIELD = LineRule(
    VALUE,
    "const char *name[] = {",
    rf"(?!(?:friend )?(?:struct|class|union|enum) \w++;){_TYPE_WORDS}(?!operator){_NAMES}"
    r"(?:\[[^\]\n]*+\])*+(?: __\w++)?\s*+(?:[=;]|: ?\d|\{\s*+(?:get|set))",
)


JAVA = (
    LineRule(TYPE, "public enum Name {", _TYPE.pattern, (_TYPED_FIELD, _ENUM_MEMBER)),
    LineRule(DECLARATION, "namespace Name {", rf"namespace {_QUALIFIED}"),
    LineRule(FUNCTION, "rpc Name(Request) returns (Reply);", rf"rpc {_NAME}"),
    *_FUNCTIONS,
    LineRule(
        VALUE,
        "private static final int NAME = 3;",
        rf"(?:{_UNINDENTED}|(?=public |protected |private |internal |static |const )){_TYPE_WORDS}{_NAMES} *+[=;{{\n]",
    ),
)
_C_MEMBERS = (
    _TYPED_FIELD,
    LineRule(VALUE, "NAME,", rf"(?!\w++\(){_ENUM_MEMBER.pattern}"),
    LineRule(VALUE, "int (*name)(void);", r"\w[\w \t*]*+\(\*(\w++)\)\("),
)
C = (
    LineRule(VALUE, "#define NAME 3", rf"(?:#[ \t]*+define[ \t]++|using (?=\w++ =)){_NAME}"),
    LineRule(
        TYPE,
        "class LIB_API Name : public Base {",
        rf"(?:template ?{_GENERICS} *+)?(?:typedef |static )?"
        r"(?:class|struct|union|enum(?: class)?|@interface|@protocol)\b *+"
        r"(?:(?:[A-Z][A-Z\d]*+_[A-Z\d_]*+|alignas)(?:\([^()\n]*+\))?\s++(?=\w))*+((?:\w++(?:::)?)*+)"
        rf"{_GENERICS}(?=\s*+(?:[{{:{UNSEEN}]|final\b|#if))",
        _C_MEMBERS,
    ),
    LineRule(TYPE, "} name;", rf"{_UNINDENTED}\}} *+{_NAME};"),
    LineRule(VALUE, "typedef int (*name)(void);", rf"typedef [^(){{}};\n]{{1,200}}?(?:\( ?\*|\b(?=\w++[;\[])){_NAME}"),
    LineRule(DECLARATION, "namespace name {", rf"(?:namespace|@implementation) {_QUALIFIED}"),
    LineRule(FUNCTION, "- (void)name {", rf"[-+] ?\([^()\n]++\) ?{_NAME}"),
    *_FUNCTIONS,
    LineRule(DECLARATION, "extern int name;", r"extern [^;(=\n]{1,200}?\b(\w++)(?:\[\w*+\])*+;"),
    LineRule(VALUE, "static int name;", rf"(?:{_UNINDENTED}|(?=static |constexpr |inline )){_TYPED_FIELD.pattern}"),
)
HASKELL = (
    LineRule(
        TYPE,
        "class Eq a => Name a where",
        rf"{_UNINDENTED}(?:data|newtype|type|class) (?:family |alias )?(?:[^=\n]{{1,200}}=>\s++)?{_QUALIFIED}",
    ),
    LineRule(DECLARATION, "module Name where", rf"{_UNINDENTED}module {_QUALIFIED}"),
    LineRule(FUNCTION, "name :: Int -> Int", rf"{_UNINDENTED}([a-z_][\w']*+)\s++::?\s"),
    LineRule(VALUE, "| Name Int", r"(?:[,{=|] ++(?=[A-Z]|\w++ ++::)|(?=\w++ ++::))(\w[\w']*+)"),
)
OCAML = (LineRule(FUNCTION, "let rec name a =", rf"{_UNINDENTED}(?:let(?: rec)?|and) {_NAME}"), *KEYWORDS)
ERLANG = (
    LineRule(TYPE, "-record(name, {a}).", rf"-(?:module\(|record\(|type |opaque ){_NAME}"),
    LineRule(VALUE, "-define(NAME, 3).", rf"-define\({_NAME}"),
    LineRule(FUNCTION, "name(A) ->", rf"{_UNINDENTED}{_NAME}\("),
)
LISP = (LineRule(FUNCTION, "(defn ^:private name [a]", r"\((?:cl-)?def[\w*-]*+ ++(?:\^\S++ )?\(?([^\s()]++)"),)
SHELL = (
    _SHELL_FUNCTION,
    LineRule(VALUE, "export NAME=3", rf"{_UNINDENTED}(?:export |readonly |alias |declare -\w++ )?{_NAME}="),
)
SQL = (
    LineRule(TYPE, "CREATE TABLE name (", rf"(?i:create (?:or replace )?\w++ (?:if not exists )?)[\"`]?{_QUALIFIED}"),
)
TERRAFORM = (
    LineRule(TYPE, 'resource "aws_s3_bucket" "name" {', rf'{_UNINDENTED}\w++ (?:"[\w-]++" (?="))?"([\w-]++)"'),
    LineRule(VALUE, "locals {", rf"{_UNINDENTED}locals \{{()", (_GLOBAL,)),
)

SHARED_STARTS = (_MODIFIERS, _TYPE_WORDS)
"""The pattern starts that neighbouring rules share, so that each is compiled and matched once."""
