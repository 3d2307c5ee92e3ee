"""One record for each language, and the one table that says which files are in it."""

import re
from typing import NamedTuple

from nearfar.languages import macros, rules
from nearfar.languages.rules import LineRule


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
    is_javascript: bool = False
    """Its tests are calls, and its modules export each other's names."""


class Language(NamedTuple):
    name: str
    files: str
    """Its extensions, and whole names such as `rakefile`, in lower case and separated by spaces."""
    rules: tuple[LineRule, ...] = ()
    grammar: Grammar | None = None
    interpreters: str = ""
    """The programs that a `#!` line may name, without their version."""
    is_flat: bool = False
    """Only members are indented, so that most lines need no look."""
    is_header: bool = False
    is_data: bool = False
    """Data, markup, settings or a build file."""
    is_docs: bool = False
    is_generated: bool = False


_PYTHON = Grammar(
    "tree_sitter_python.language",
    types="class_definition type_alias_statement",
    functions="function_definition",
    values="assignment",
    wrappers="decorated_definition",
    leading="",  # Its doc comment is the docstring, inside.
)
_TYPESCRIPT = Grammar(
    "tree_sitter_typescript.language_typescript",
    types="class_declaration abstract_class_declaration interface_declaration enum_declaration type_alias_declaration",
    functions="function_declaration generator_function_declaration function_signature method_definition "
    "method_signature abstract_method_signature function_expression",
    values="variable_declarator field_definition public_field_definition property_signature enum_assignment "
    "assignment_expression pair",
    declarations="internal_module module",
    wrappers="export_statement ambient_declaration lexical_declaration variable_declaration expression_statement",
    leading="comment decorator",
    macros=macros.TYPESCRIPT,
    is_javascript=True,
)
_GO = Grammar(
    "tree_sitter_go.language",
    types="type_spec type_alias",
    functions="function_declaration method_declaration method_elem",
    values="const_spec var_spec field_declaration",
    wrappers="type_declaration const_declaration var_declaration",
)
_RUST = Grammar(
    "tree_sitter_rust.language",
    types="struct_item enum_item union_item trait_item type_item",
    functions="function_item function_signature_item macro_definition",
    values="const_item static_item field_declaration enum_variant associated_type",
    declarations="impl_item mod_item",
    leading="line_comment block_comment attribute_item",
    macros=macros.RUST,
)
_JAVA = Grammar(
    "tree_sitter_java.language",
    types="class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
    functions="method_declaration constructor_declaration compact_constructor_declaration "
    "annotation_type_element_declaration",
    values="field_declaration constant_declaration enum_constant",
    leading="line_comment block_comment",
)
_CPP = Grammar(
    "tree_sitter_cpp.language",
    types="class_specifier struct_specifier union_specifier enum_specifier type_definition alias_declaration "
    "concept_definition",
    functions="function_definition preproc_function_def",
    values="declaration field_declaration enumerator preproc_def",
    declarations="namespace_definition",
    wrappers="template_declaration friend_declaration linkage_specification type_definition declaration "
    "field_declaration",
    macros=macros.CPP,
    has_inner_functions=False,
)
_C_SHARP = Grammar(
    "tree_sitter_c_sharp.language",
    types="class_declaration interface_declaration struct_declaration enum_declaration record_declaration "
    "delegate_declaration union_declaration",
    functions="method_declaration constructor_declaration destructor_declaration local_function_statement "
    "property_declaration event_declaration indexer_declaration operator_declaration conversion_operator_declaration",
    values="variable_declarator enum_member_declaration",
    declarations="namespace_declaration",
    wrappers="field_declaration event_field_declaration variable_declaration",
    leading="comment documentation_comment",
    macros=macros.C_SHARP,
)
_PHP = Grammar(
    "tree_sitter_php.language_php",
    types="class_declaration interface_declaration trait_declaration enum_declaration",
    functions="function_definition method_declaration",
    values="const_element property_element enum_case",
    declarations="namespace_definition",
    wrappers="const_declaration property_declaration",
)
_RUBY = Grammar(
    "tree_sitter_ruby.language", types="class module", functions="method singleton_method alias", values="assignment"
)
_C = _CPP._replace(loader="tree_sitter_c.language", macros=macros.C)
_JAVASCRIPT = _TYPESCRIPT._replace(loader="tree_sitter_javascript.language", macros="")
_TSX = _TYPESCRIPT._replace(loader="tree_sitter_typescript.language_tsx", macros="")

UNKNOWN = Language("Unknown", "", rules.ANY_LANGUAGE)
LANGUAGES = (
    Language("Python", ".py .pyi .pyw", rules.PYTHON, _PYTHON, interpreters="python"),
    Language("JavaScript", ".js .jsx .mjs .cjs", rules.JAVASCRIPT, _JAVASCRIPT, interpreters="node"),
    Language("TypeScript", ".ts .mts .cts", rules.JAVASCRIPT, _TYPESCRIPT),
    Language("TypeScript", ".tsx", rules.JAVASCRIPT, _TSX),
    Language("Go", ".go", rules.GO, _GO),
    Language("Rust", ".rs", rules.KEYWORDS, _RUST),
    Language("Java", ".java", rules.JAVA, _JAVA),
    Language("C", ".c", rules.C, _C, is_flat=True),
    Language("C++", ".cc .cpp .cxx .c++ .inl .ipp .tcc .cu", rules.C, _CPP),
    # A `.h` file may be either language, and the grammar of C++ reads nearly all of C.
    Language("C++", ".h .hh .hpp .hxx .h++ .cuh", rules.C, _CPP, is_header=True),
    Language("C#", ".cs .csx", rules.JAVA, _C_SHARP),
    Language("Ruby", ".rb .rake .gemspec rakefile", rules.RUBY, _RUBY, interpreters="ruby"),
    Language("PHP", ".php .phtml", rules.PHP, _PHP, interpreters="php"),
    Language("Cython", ".pyx", rules.PYTHON),
    Language("Vue and Svelte", ".vue .svelte", rules.JAVASCRIPT),
    Language("Objective-C", ".m .mm", rules.C),
    Language("Assembly", ".s", rules.C, is_flat=True),
    Language("Dart and others like Java", ".dart .groovy .d .vala .proto", rules.JAVA),
    Language("Elixir", ".ex .exs", rules.ELIXIR),
    Language("Erlang", ".erl .hrl", rules.ERLANG),
    Language("Haskell", ".hs .elm .purs", rules.HASKELL),
    Language("OCaml and F#", ".ml .mli .fs .fsi", rules.OCAML),
    Language("Lisp", ".clj .cljs .cljc .el .lisp .scm .rkt", rules.LISP),
    Language("Lua and R", ".lua .r", rules.LUA, interpreters="lua luajit"),
    Language("Zig", ".zig", rules.ZIG),
    Language(
        "Shell", ".sh .bash .zsh .ksh .bats .fish .ps1 .psm1", rules.SHELL, interpreters="sh bash dash zsh ksh fish"
    ),
    Language("SQL", ".sql", rules.SQL),
    Language("Device tree", ".dts .dtsi"),
    Language("Markdown", ".md .markdown .mdx", is_docs=True),
    Language("reStructuredText", ".rst", is_docs=True),
    Language("Other documents", ".adoc .rdoc .pod .tex", is_docs=True),
    Language("Plain text", ".txt", is_docs=True, is_data=True),
    Language("JSON", ".json .jsonc .json5", is_data=True),
    Language("YAML", ".yaml .yml", is_data=True),
    Language("TOML", ".toml", is_data=True),
    Language("Other data", ".jsonl .ini .cfg .xml .plist .html .htm .css .csv .tsv .properties .resx", is_data=True),
    Language("Build scripts", ".am .ac .in .m4 .mk .cmake .gradle .podspec", rules.ANY_LANGUAGE, is_data=True),
    Language("Project files", ".cabal .csproj .sln .pbxproj", is_data=True),
    Language("Generated files", ".lock .map .snap .sum .po .pot .svg", is_generated=True),
)
_BY_FILE = {file: language for language in LANGUAGES for file in language.files.split()}
_BY_INTERPRETER = {program: language for language in LANGUAGES for program in language.interpreters.split()}


def language_of(path: str, text: str = "") -> Language:
    """The language that the file's name suggests, or for a script without an extension, the `#!` line of `text`."""
    _, dot, extension = path.rpartition("/")[2].rpartition(".")
    if not dot and text.startswith("#!"):
        for word in re.findall("[a-z]+", text[:100].partition("\n")[0]):
            if word in _BY_INTERPRETER:
                return _BY_INTERPRETER[word]
    return _BY_FILE.get(dot + extension.lower(), UNKNOWN)


def has_keys(path: str) -> bool:
    """Whether the file's outline is one of keys and their values."""
    return language_of(path).name in ("JSON", "YAML", "TOML")
