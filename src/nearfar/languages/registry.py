"""One record for each language, with all that nearfar knows of it.

Patterns are kept as text, and a resolver or a scanner by its name, so that importing this table loads none of them.
"""

import re
from typing import NamedTuple

from nearfar.languages import rules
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
    """Whether its tests are calls, and its modules export each other's names."""


class Language(NamedTuple):
    name: str
    files: str
    """The extensions, and whole names such as `rakefile`, in lower case. Every list here is separated by spaces."""
    rules: tuple[LineRule, ...] = ()
    """The rules for lines that define a name, used where parsing would be too slow."""
    grammar: Grammar | None = None
    syntax: str = ""
    """The class in `syntaxes/` that resolves its names, as `module:Class`. Without one, no use is certain."""
    key_scanner: str = ""
    """The function in `key_scanning.py` that scans it, for a format of keys and values."""
    heading_finder: str = ""
    """The function in `headings.py` that finds its headings, for a format that has them."""
    interpreters: str = ""
    """The programs that a `#!` line may name, without their version."""
    stubs: str = ""
    """The endings of the files that only declare the types of code that lies elsewhere."""
    manifests: str = ""
    """The files that say what the names in imports mean."""
    entry_files: str = ""
    """The files that stand for their folder, and can re-export names without mentioning them."""
    constructor: str = ""
    private: str = r"(?:private|fileprivate|local) "
    """A pattern for the start of a definition that no other file can use."""
    ecosystem: str = ""
    """The source of its packages, as `places/packages/` names it."""
    imports: str = ""
    """A pattern for an import from a package, with the groups `module` and `names`, or `both` for a list of modules."""
    module_separator: str = "/"
    has_folder_modules: bool = False
    """Whether an import names a folder, and never a file."""
    is_flat: bool = False
    """Whether only members are indented, so that most lines need no look."""
    is_header: bool = False
    is_data: bool = False
    """Whether its files are data, markup, settings or build files."""
    is_docs: bool = False
    is_generated: bool = False


# What each grammar is not to see. In each pattern, the named group is what gets hidden.
_MACRO = r"\b(?:_*+[A-Z][A-Z\d]*+_[A-Z\d_]++|__[a-z][a-z_]++)\b"  # LIB_API, __init
_MACRO_CALL = _MACRO + r"(?:\((?:[^()\n]++|\([^()\n]*+\))*+\))?+"  # LIB_ALIGNED(8)
_C_MACROS = (
    r"^[ \t]*+#(?:\\\r?\n|.)*+"  # A directive is passed over, so that the macros it defines stay.
    r"|^(?P<alone>(?=[A-Z_]{0,80}(?:NAMESPACE|BEGIN|END))[A-Z_]++)(?=\r?\n)"  # LIB_NAMESPACE_BEGIN
    rf"|\b(?:class|struct) ++(?P<in_type>{_MACRO_CALL})(?=\s++(?!final\b)\w++\s*+(?:[{{:]|final\b))"  # class A_API A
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

# from requests.sessions import (Session,\n    merge_setting)  |  import numpy as np
_PYTHON_IMPORT = (
    r"^[ \t]*(?:from[ \t]+(?P<module>\w[\w.]*)[ \t]+import[ \t]*(?P<names>\([^)]{0,5000}|.*)"
    r"|import[ \t]+(?P<both>\w.*))"
)
# import express, { Router } from "express"  |  const { Router } = require("express")
_JAVASCRIPT_IMPORT = (
    r"""\b(?:import|export|const|let|var)\b(?P<names>[^;=()'"]{1,2000}?)(?:\bfrom\s*|=\s*require\(\s*)"""
    r"""['"](?P<module>(?:@[\w.-]+/)?\w[\w.-]*)"""
)
# use serde::{Deserialize, Serialize};  |  serde_json::from_str(text)
_RUST_IMPORT = r"\b(?:use\s+(?:::)?|(?=\w+::))(?P<module>\w+)(?P<names>(?:::\w+)*(?:::\{[^;]{0,2000}| as \w+)?)"
# import toml "example.com/me/toml", or such a line in a block
_GO_IMPORT = r'^[ \t]*(?:import[ \t]+)?(?P<names>(?:\w+[ \t]+)?"(?P<module>[\w-]+\.[\w./-]+)")'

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
    macros=_TYPESCRIPT_MACROS,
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
    macros=_RUST_MACROS,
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
    macros=_CPP_MACROS,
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
    macros=_C_SHARP_MACROS,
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
_C = _CPP._replace(loader="tree_sitter_c.language", macros=_C_MACROS)
_JAVASCRIPT = _TYPESCRIPT._replace(loader="tree_sitter_javascript.language", macros="")
_TSX = _TYPESCRIPT._replace(loader="tree_sitter_typescript.language_tsx", macros="")

_ON_NPM = Language("", "", rules.JAVASCRIPT, ecosystem="npm", imports=_JAVASCRIPT_IMPORT)
_LIKE_JAVASCRIPT = _ON_NPM._replace(
    syntax="javascript:JavaScriptSyntax",
    stubs=".d.ts .d.mts .d.cts",
    manifests="package.json tsconfig.json jsconfig.json tsconfig.base.json",
    entry_files="index.js index.ts index.mjs",
    constructor="constructor",
)
_LIKE_C = Language("C++", "", rules.C, _CPP, "c:CSyntax", private="static |#")

UNKNOWN = Language("Unknown", "", rules.ANY_LANGUAGE)
LANGUAGES = (
    Language(
        "Python",
        ".py .pyi .pyw",
        rules.PYTHON,
        _PYTHON,
        "python:PythonSyntax",
        interpreters="python",
        stubs=".pyi",
        entry_files="__init__.py",
        constructor="__init__",
        ecosystem="Python",
        imports=_PYTHON_IMPORT,
        module_separator=".",
    ),
    _LIKE_JAVASCRIPT._replace(name="JavaScript", files=".js .jsx .mjs .cjs", grammar=_JAVASCRIPT, interpreters="node"),
    _LIKE_JAVASCRIPT._replace(name="TypeScript", files=".ts .mts .cts", grammar=_TYPESCRIPT),
    _LIKE_JAVASCRIPT._replace(name="TypeScript", files=".tsx", grammar=_TSX),
    Language(
        "Go",
        ".go",
        rules.GO,
        _GO,
        "go:GoSyntax",
        manifests="go.mod",
        ecosystem="Go",
        imports=_GO_IMPORT,
        has_folder_modules=True,
    ),
    Language(
        "Rust",
        ".rs",
        rules.KEYWORDS,
        _RUST,
        "rust:RustSyntax",
        manifests="Cargo.toml",
        entry_files="lib.rs main.rs mod.rs",
        private=r"(?!pub\b|macro_rules)",
        ecosystem="Cargo",
        imports=_RUST_IMPORT,
    ),
    Language("Java", ".java", rules.JAVA, _JAVA, "java:JavaSyntax"),
    _LIKE_C._replace(
        name="C", files=".c", grammar=_C, is_flat=True, private=r"static |#|typedef |(?:struct|union|enum) \w*+ ?\{"
    ),
    _LIKE_C._replace(files=".cc .cpp .cxx .c++ .inl .ipp .tcc .cu"),
    # A `.h` file may be either language, and the grammar of C++ reads nearly all of C.
    _LIKE_C._replace(files=".h .hh .hpp .hxx .h++ .cuh", is_header=True, private=""),
    Language("C#", ".cs .csx", rules.JAVA, _C_SHARP, "java:CSharpSyntax"),
    Language(
        "Ruby",
        ".rb .rake .gemspec rakefile",
        rules.RUBY,
        _RUBY,
        "ruby:RubySyntax",
        interpreters="ruby",
        stubs=".rbs .rbi",
        constructor="initialize",
    ),
    Language("PHP", ".php .phtml", rules.PHP, _PHP, "php:PhpSyntax", interpreters="php", constructor="__construct"),
    Language("Cython", ".pyx", rules.PYTHON),
    _ON_NPM._replace(name="Vue and Svelte", files=".vue .svelte"),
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
    Language("Markdown", ".md .markdown .mdx", heading_finder="markdown_headings", is_docs=True),
    Language("reStructuredText", ".rst", heading_finder="rst_headings", is_docs=True),
    Language("Other documents", ".adoc .rdoc .pod .tex", is_docs=True),
    Language("Plain text", ".txt", is_docs=True, is_data=True),
    Language("JSON", ".json .jsonc .json5", key_scanner="scan_json", is_data=True),
    Language("YAML", ".yaml .yml", key_scanner="scan_yaml", is_data=True),
    Language("TOML", ".toml", key_scanner="scan_toml", is_data=True),
    Language("Other data", ".jsonl .ini .cfg .xml .plist .html .htm .css .csv .tsv .properties .resx", is_data=True),
    Language("Build scripts", ".am .ac .in .m4 .mk .cmake .gradle .podspec", rules.ANY_LANGUAGE, is_data=True),
    Language("Project files", ".cabal .csproj .sln .pbxproj", is_data=True),
    Language("Generated files", ".lock .map .snap .sum .po .pot .svg", is_generated=True),
)
_BY_FILE = {file: language for language in LANGUAGES for file in language.files.split()}
_BY_INTERPRETER = {program: language for language in LANGUAGES for program in language.interpreters.split()}


def _listed(field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for language in LANGUAGES for each in getattr(language, field).split()))


STUBS, MANIFESTS, ENTRY_FILES, CONSTRUCTORS = map(_listed, ("stubs", "manifests", "entry_files", "constructor"))


def language_of(path: str, text: str = "") -> Language:
    """Tell a file's language by its name, or for a script without an extension, by the `#!` line of `text`."""
    _, dot, extension = path.rpartition("/")[2].rpartition(".")
    if not dot and text.startswith("#!"):
        for word in re.findall("[a-z]+", text[:100].partition("\n")[0]):
            if word in _BY_INTERPRETER:
                return _BY_INTERPRETER[word]
    return _BY_FILE.get(dot + extension.lower(), UNKNOWN)


def has_keys(path: str) -> bool:
    """Whether the file's outline is one of keys and their values."""
    return bool(language_of(path).key_scanner)
