"""The tree-sitter grammars: which of their nodes define names, and what text to hide from each."""

from typing import NamedTuple


class Grammar(NamedTuple):
    """A tree-sitter grammar, and the types of its nodes that matter here, separated by spaces."""

    loader: str
    """The function that returns the grammar, as `module.function`."""
    types: str
    functions: str
    values: str
    declarations: str = ""
    wrappers: str = ""
    """Nodes that belong to the definition inside them, such as `export ...` and `template <...> ...`."""
    leading: str = "comment"
    """Nodes that belong to the definition right below them."""
    macros: str = ""
    """A pattern for the macros and directives to hide from the parser."""
    has_inner_functions: bool = True
    lists_properties: bool = False
    """Whether an outline lists the values in a type, as they are much of its interface."""
    strings: str = "string"
    """The nodes of string literals."""
    interpolations: str = ""
    """The nodes of code inside a string."""
    pattern_language: str = ""
    """The name under which ast-grep knows it, if that is not the end of its module's name."""
    pattern_contexts: tuple[str, ...] = ()
    """Files with a `%s` at which a pattern can stand, for code that is not valid at the top of a file."""
    is_component: bool = False
    """Whether the code lies in a file's `<script>` blocks and its template."""
    is_javascript: bool = False
    """Whether its tests are calls, and its modules export each other's names."""


# What each grammar is not to see. In each pattern, the named groups are what gets hidden.
# A `word` becomes a plain name, an `opening` starts with its last character, and a `prefix` stays with its definition.
# A `semicolon` becomes one.
_MACRO = r"\b(?:_*+[A-Z][A-Z\d]*+_[A-Z\d_]++|__[a-z][a-z_]++)\b"  # LIB_API, __init
_MACRO_CALL = _MACRO + r"(?:\((?:[^()\n]++|\([^()\n]*+\))*+\))?+"  # LIB_ALIGNED(8)
_C_MACROS = (
    r"^[ \t]*+#(?:\\\r?\n|.)*+"  # A directive is passed over, so that the macros it defines stay.
    r"|^(?P<prefix_wrapper>[A-Z_][A-Z\d_]*+\()(?=\w++[ \t*]++\w)[\w \t*]++"  # API(void name(int a)) {
    r"\((?:[^(){};]++|\([^(){};]*+\))*+\)[ \t]*+(?P<wrapper_end>\))(?=\s*+[{;])"
    r"|^(?P<alone>(?=[A-Z_]{0,80}(?:NAMESPACE|BEGIN|END))[A-Z_]++)(?=\r?\n)"  # LIB_NAMESPACE_BEGIN
    rf"|\b(?:class|struct) ++(?P<in_type>{_MACRO_CALL}|[A-Z]{{3,}}+)"
    rf"(?=\s++(?!final\b)\w++\s*+(?:[{{:]|final\b))"  # class A_API A
    rf"|(?P<prefix>{_MACRO_CALL})(?=\s++[\w:]++(?:<[^(){{}};\n]{{0,200}}>)?[\s*&]++[\w~])"  # LIB_API int name(
    r"|(?<=[a-z*] )(?<!static )(?<!inline )(?<!const )(?<!extern )(?<!return )(?<!struct )"
    r"(?P<before_name>__[a-z_]++)(?=[\s*]++\w)"  # int __init name(
    rf"|\)(?: const)?(?: noexcept)?\s++(?P<suffix>(?:{_MACRO_CALL}\s*+){{1,4}}+)(?=\{{)"  # name() LIB_LOCKS(a) {
)
# `LIB_API Name(`. If the macro was a return type after all, what is left reads as a constructor, which serves as well.
_CPP_MACROS = _C_MACROS + rf"|(?P<prefix_of_constructor>{_MACRO})(?= ++~?\w++\()"
# `#if DEBUG`. The grammar would skip whatever depends on a symbol that the file does not define.
_C_SHARP_MACROS = r"^[ \t]*+(?P<condition>#[ \t]*+(?:if|elif|else|endif)\b.*+)"
# `cfg_io! { pub fn ...`. Without its name the macro is a plain block, whose items the parser reads.
_RUST_MACROS = r"^ *+(?P<name>\w++!)(?= ?\{\s*+(?:///|#\[|(?:pub|impl|fn|struct|mod|use|unsafe|async|enum|trait)\b))"
# The `<T>` of an overload `<T>(a: T): T` on a line of its own. Without semicolons it reads as part of the line above.
_TYPESCRIPT_MACROS = r"(?<![;{,]\n)^[ \t]++(?P<type_parameters><[A-Z](?:[^<>\n]++|<[^<>\n]*+>)*+>)(?=\()"
_KOTLIN_MACROS = (
    r"(?P<dollars>\$\$++)(?=\")"  # The prefix of `$$"a"`
    # The grammar may read `@Name(a)` and the declaration below it as one expression. Without the `@` it is a call.
    r'|^(?P<prefix_of_annotation>@)(?=[A-Z][\w.]*+\((?:[^()"]++|"(?:[^"\\]++|\\.)*+"|\([^()]*+\))*+\)[ \t]*+(?://.*+)?\r?\n)'
    # A constructor on a line of its own. Its parenthesis is moved up to the class's name.
    r"|\bclass \w++(?:<.*>)?(?P<opening>(?: *+//.*+)?\r?\n(?:\s|//.*+|/\*(?s:.*?)\*/|@\w++(?:\([^()]*+\))?"
    r"|(?:public|internal|private|protected|actual)\b){0,200}+constructor\()"
    # The grammar takes these for keywords even where they are names.
    r"|(?<![\w.@])(?<!va[lr] (?!suspend))(?<!fun )"
    r"(?P<word>suspend|final|by|open|inner|sealed|expect|actual|override|external)"
    r"(?= [-+]?=|[.),]| \{|: \(|\(\w++\)(?! ?->))"
    r"|^[ \t]++(?P<of_accessor>@\w++\(.*\))(?=(?: *+//.*+)?\s++[gs]et\()"
    # A member must end with a line break or a semicolon, even before the brace that closes its class.
    r"|[{;] (?:\w++ ){0,4}?(?:fun|va[lr]) (?:[^{}\n]|\{[^{}\n]*+\}){1,300}?(?P<semicolon> )\}"
    r"|(?<=\w)(?P<nullable>\?)(?=::)"
)
_SWIFT_MACROS = r"^[ \t]*+(?P<condition>#(?:if|elseif|else|endif|error|warning)\b.*+)|(?<=[( ])(?P<unit>\(\))(?=[,)])"

PYTHON = Grammar(
    "tree_sitter_python.language",
    types="class_definition type_alias_statement",
    functions="function_definition",
    values="assignment",
    wrappers="decorated_definition",
    leading="",  # Its doc comment is the docstring, inside.
    interpolations="interpolation",
    pattern_contexts=("try:\n pass\n%s", "if a:\n pass\n%s", "%s\ndef a(): pass"),
)
TYPESCRIPT = Grammar(
    "tree_sitter_typescript.language_typescript",
    types="class_declaration abstract_class_declaration interface_declaration enum_declaration type_alias_declaration",
    functions="function_declaration generator_function_declaration function_signature method_definition "
    "method_signature abstract_method_signature function_expression",
    values="variable_declarator field_definition public_field_definition property_signature enum_assignment "
    "assignment_expression pair",
    declarations="internal_module module",
    wrappers="export_statement ambient_declaration lexical_declaration variable_declaration expression_statement",
    leading="comment decorator",
    macros=_TYPESCRIPT_MACROS,
    strings="string template_string jsx_text",
    interpolations="template_substitution",
    pattern_contexts=("class A { %s }", "try {} %s", "a = { %s }"),
    is_javascript=True,
)
GO = Grammar(
    "tree_sitter_go.language",
    types="type_spec type_alias",
    functions="function_declaration method_declaration method_elem",
    values="const_spec var_spec field_declaration",
    wrappers="type_declaration const_declaration var_declaration",
    strings="interpreted_string_literal raw_string_literal rune_literal",
    pattern_contexts=("func a() { %s }",),
)
RUST = Grammar(
    "tree_sitter_rust.language",
    types="struct_item enum_item union_item trait_item type_item",
    functions="function_item function_signature_item macro_definition",
    values="const_item static_item field_declaration enum_variant associated_type",
    declarations="impl_item mod_item",
    leading="line_comment block_comment attribute_item",
    macros=_RUST_MACROS,
    strings="string_literal raw_string_literal char_literal",
    pattern_contexts=("fn a() { %s }", "fn a() { match a { %s } }"),
)
JAVA = Grammar(
    "tree_sitter_java.language",
    types="class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
    functions="method_declaration constructor_declaration compact_constructor_declaration "
    "annotation_type_element_declaration",
    values="field_declaration constant_declaration enum_constant",
    leading="line_comment block_comment",
    strings="string_literal character_literal",
    pattern_contexts=("class A { %s }", "class A { { %s; } }", "class A { { try {} %s } }", "%s class A {}"),
)
CPP = Grammar(
    "tree_sitter_cpp.language",
    types="class_specifier struct_specifier union_specifier enum_specifier type_definition alias_declaration "
    "concept_definition",
    functions="function_definition preproc_function_def",
    values="declaration field_declaration enumerator preproc_def",
    declarations="namespace_definition",
    wrappers="template_declaration friend_declaration linkage_specification type_definition declaration "
    "field_declaration",
    macros=_CPP_MACROS,
    has_inner_functions=False,
    strings="string_literal raw_string_literal char_literal",
    pattern_contexts=("void a() { %s; }", "class A { %s };", "void a() { try {} %s }"),
)
C_SHARP = Grammar(
    "tree_sitter_c_sharp.language",
    types="class_declaration interface_declaration struct_declaration enum_declaration record_declaration "
    "delegate_declaration union_declaration",
    functions="method_declaration constructor_declaration destructor_declaration local_function_statement "
    "property_declaration event_declaration indexer_declaration operator_declaration conversion_operator_declaration",
    values="variable_declarator enum_member_declaration",
    declarations="namespace_declaration",
    wrappers="field_declaration event_field_declaration variable_declaration",
    leading="comment documentation_comment",
    macros=_C_SHARP_MACROS,
    strings="string_literal verbatim_string_literal raw_string_literal character_literal "
    "interpolated_string_expression",
    interpolations="interpolation",
    pattern_language="csharp",
    pattern_contexts=("class A { %s }", "class A { void a() { %s; } }", "try {} %s"),
)
PHP = Grammar(
    "tree_sitter_php.language_php",
    types="class_declaration interface_declaration trait_declaration enum_declaration",
    functions="function_definition method_declaration",
    values="const_element property_element enum_case",
    declarations="namespace_definition",
    wrappers="const_declaration property_declaration",
    strings="string encapsed_string heredoc nowdoc",
    interpolations="variable_name member_access_expression member_call_expression subscript_expression",
    pattern_contexts=("%s;", "class A { %s }", "try {} %s"),
)
RUBY = Grammar(
    "tree_sitter_ruby.language",
    types="class module",
    functions="method singleton_method alias",
    values="assignment call",
    strings="string heredoc_body string_array",
    interpolations="interpolation",
    pattern_contexts=("begin\n%s\nend",),
)
C = CPP._replace(loader="tree_sitter_c.language", macros=_C_MACROS)
JAVASCRIPT = TYPESCRIPT._replace(loader="tree_sitter_javascript.language", macros="")
TSX = TYPESCRIPT._replace(loader="tree_sitter_typescript.language_tsx", macros="", pattern_language="tsx")
COMPONENT = TYPESCRIPT._replace(is_component=True)
KOTLIN = Grammar(
    "tree_sitter_kotlin.language",
    types="class_declaration object_declaration companion_object type_alias",
    functions="function_declaration secondary_constructor anonymous_initializer",
    values="property_declaration enum_entry class_parameter",
    leading="line_comment block_comment",
    macros=_KOTLIN_MACROS,
    lists_properties=True,
    strings="string_literal multiline_string_literal character_literal",
    interpolations="interpolation",
    pattern_contexts=("class A {\n%s\n}", "fun a() { try {} %s }"),
)
SWIFT = Grammar(
    "tree_sitter_swift.language",
    types="class_declaration protocol_declaration typealias_declaration associatedtype_declaration",
    functions="function_declaration protocol_function_declaration init_declaration deinit_declaration "
    "subscript_declaration macro_declaration",
    values="property_declaration protocol_property_declaration enum_entry",
    leading="comment multiline_comment",
    macros=_SWIFT_MACROS,
    lists_properties=True,
    strings="line_string_literal multi_line_string_literal raw_string_literal",
    interpolations="interpolated_expression",
    pattern_contexts=("class A {\n%s\n}", "do {} %s"),
)
SCALA = Grammar(
    "tree_sitter_scala.language",
    types="class_definition object_definition trait_definition enum_definition type_definition package_object "
    "given_definition",
    functions="function_definition function_declaration",
    values="val_definition var_definition val_declaration var_declaration simple_enum_case full_enum_case",
    leading="comment block_comment",
    lists_properties=True,
    strings="string interpolated_string character_literal",
    interpolations="interpolation",
    pattern_contexts=("a match { %s }",),
)
DART = Grammar(
    "tree_sitter_dart.language",
    types="class_definition mixin_declaration enum_declaration extension_declaration extension_type_declaration "
    "type_alias",
    functions="function_signature getter_signature setter_signature operator_signature constructor_signature "
    "constant_constructor_signature factory_constructor_signature redirecting_factory_constructor_signature",
    values="initialized_identifier static_final_declaration enum_constant",
    wrappers="declaration method_signature initialized_identifier_list static_final_declaration_list",
    leading="comment documentation_comment annotation",
    lists_properties=True,
    strings="string_literal",
    interpolations="template_substitution",
    pattern_contexts=("void a() { %s; }", "class A { %s }"),
)
ELIXIR = Grammar(
    "tree_sitter_elixir.language",
    types="",
    functions="call",
    values="unary_operator",
    lists_properties=True,
    strings="string charlist sigil",
    interpolations="interpolation",
)
LUA = Grammar(
    "tree_sitter_lua.language",
    types="",
    functions="function_declaration function_call",
    values="assignment_statement field",
    wrappers="variable_declaration",
    pattern_contexts=("a = %s",),
)
SHELL = Grammar(
    "tree_sitter_bash.language",
    types="",
    functions="function_definition",
    values="variable_assignment",
    wrappers="declaration_command",
    strings="string raw_string ansi_c_string heredoc_body",
    interpolations="command_substitution simple_expansion expansion arithmetic_expansion",
)
TERRAFORM = Grammar(
    "tree_sitter_hcl.language",
    types="block",
    functions="",
    values="attribute",
    strings="string_lit quoted_template heredoc_template",
    interpolations="template_interpolation template_directive",
    pattern_contexts=("a = %s",),
)
