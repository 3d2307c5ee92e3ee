"""One record for each language, with all that nearfar knows of it.

Patterns are kept as text, and a resolver or a scanner by its name, so that importing this table loads none of them.
"""

import re
from typing import NamedTuple

from nearfar.languages import grammars, rules
from nearfar.languages.grammars import Grammar
from nearfar.languages.rules import LineRule


class Language(NamedTuple):
    name: str
    files: str
    """The extensions, and whole names such as `rakefile`, in lower case. Every list here is separated by spaces."""
    rules: tuple[LineRule, ...] = ()
    """The rules for lines that define a name, used where parsing would be too slow."""
    grammar: Grammar | None = None
    syntax: str = ""
    """The class in `syntaxes/` that resolves its names, as `module:Class`. Without one, no use is certain."""
    lexer: str = ""
    """The module here that finds its definitions, comments and strings, for a language that no grammar reads well."""
    ignores_case: bool = False
    has_bare_values: bool = False
    """Whether a value, and so a password, can be written without quotes."""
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

    @property
    def is_parsed(self) -> bool:
        """Whether its definitions, comments and strings are known exactly."""
        return bool(self.grammar or self.lexer)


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

_LIKE_JAVASCRIPT = Language(
    "",
    "",
    rules.JAVASCRIPT,
    ecosystem="npm",
    imports=_JAVASCRIPT_IMPORT,
    syntax="javascript:JavaScriptSyntax",
    stubs=".d.ts .d.mts .d.cts",
    manifests="package.json tsconfig.json jsconfig.json tsconfig.base.json",
    entry_files="index.js index.ts index.mjs index.tsx index.jsx",
    constructor="constructor",
)
_LIKE_C = Language("C++", "", rules.C, grammars.CPP, "c:CSyntax", private="static |#")

UNKNOWN = Language("Unknown", "", rules.ANY_LANGUAGE)
LANGUAGES = (
    Language(
        "Python",
        ".py .pyi .pyw",
        rules.PYTHON,
        grammars.PYTHON,
        "python:PythonSyntax",
        interpreters="python",
        stubs=".pyi",
        entry_files="__init__.py",
        constructor="__init__",
        ecosystem="Python",
        imports=_PYTHON_IMPORT,
        module_separator=".",
    ),
    _LIKE_JAVASCRIPT._replace(
        name="JavaScript", files=".js .jsx .mjs .cjs", grammar=grammars.JAVASCRIPT, interpreters="node"
    ),
    _LIKE_JAVASCRIPT._replace(name="TypeScript", files=".ts .mts .cts", grammar=grammars.TYPESCRIPT),
    _LIKE_JAVASCRIPT._replace(name="TypeScript", files=".tsx", grammar=grammars.TSX),
    Language(
        "Go",
        ".go",
        rules.GO,
        grammars.GO,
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
        grammars.RUST,
        "rust:RustSyntax",
        manifests="Cargo.toml",
        entry_files="lib.rs main.rs mod.rs",
        private=r"(?!pub\b|macro_rules)",
        ecosystem="Cargo",
        imports=_RUST_IMPORT,
    ),
    Language("Java", ".java .class", rules.JAVA, grammars.JAVA, "java:JavaSyntax"),
    _LIKE_C._replace(
        name="C",
        files=".c",
        grammar=grammars.C,
        is_flat=True,
        private=r"static |#|typedef |(?:struct|union|enum) \w*+ ?\{",
    ),
    _LIKE_C._replace(files=".cc .cpp .cxx .c++ .inl .ipp .tcc .cu"),
    # A `.h` file may be either language, and the grammar of C++ reads nearly all of C.
    _LIKE_C._replace(files=".h .hh .hpp .hxx .h++ .cuh", is_header=True, private=""),
    Language("C#", ".cs .csx", rules.JAVA, grammars.C_SHARP, "java:CSharpSyntax"),
    Language(
        "Ruby",
        ".rb .rake .gemspec rakefile",
        rules.RUBY,
        grammars.RUBY,
        "ruby:RubySyntax",
        interpreters="ruby",
        stubs=".rbs .rbi",
        constructor="initialize",
    ),
    Language(
        "PHP",
        ".php .phtml",
        rules.PHP,
        grammars.PHP,
        "php:PhpSyntax",
        ignores_case=True,
        interpreters="php",
        constructor="__construct",
    ),
    Language("Kotlin", ".kt .kts", rules.ANY_LANGUAGE, grammars.KOTLIN, "kotlin:KotlinSyntax"),
    Language(
        "Swift",
        ".swift",
        rules.ANY_LANGUAGE,
        grammars.SWIFT,
        "swift:SwiftSyntax",
        manifests="Package.swift",
        constructor="init",
    ),
    Language("Scala", ".scala .sc .sbt", rules.ANY_LANGUAGE, grammars.SCALA, "scala:ScalaSyntax", constructor="apply"),
    Language("Dart", ".dart", rules.JAVA, grammars.DART, "dart:DartSyntax", manifests="pubspec.yaml"),
    Language("Elixir", ".ex .exs", rules.ELIXIR, grammars.ELIXIR, "elixir:ElixirSyntax", interpreters="elixir"),
    Language(
        "Lua", ".lua", rules.LUA, grammars.LUA, "lua:LuaSyntax", interpreters="lua luajit", entry_files="init.lua"
    ),
    Language(
        "Shell",
        ".sh .bash .zsh .ksh .bats",
        rules.SHELL,
        grammars.SHELL,
        "shell:ShellSyntax",
        has_bare_values=True,
        interpreters="sh bash dash zsh ksh",
    ),
    Language("SQL", ".sql .psql .pgsql .ddl", rules.SQL, lexer="sql", ignores_case=True),
    Language(
        "Terraform",
        ".tf .tfvars .tofu .hcl",
        rules.TERRAFORM,
        grammars.TERRAFORM,
        "terraform:TerraformSyntax",
        has_bare_values=True,
        has_folder_modules=True,
    ),
    _LIKE_JAVASCRIPT._replace(name="Vue", files=".vue", grammar=grammars.COMPONENT, has_bare_values=True),
    _LIKE_JAVASCRIPT._replace(name="Svelte", files=".svelte", grammar=grammars.COMPONENT, has_bare_values=True),
    Language("Cython", ".pyx", rules.PYTHON),
    Language("Objective-C", ".m .mm", rules.C),
    Language("Assembly", ".s", rules.C, is_flat=True),
    Language("Others like Java", ".groovy .d .vala .proto", rules.JAVA),
    Language("Erlang", ".erl .hrl", rules.ERLANG),
    Language("Haskell", ".hs .elm .purs", rules.HASKELL),
    Language("OCaml and F#", ".ml .mli .fs .fsi", rules.OCAML),
    Language("Lisp", ".clj .cljs .cljc .el .lisp .scm .rkt", rules.LISP),
    Language("R", ".r", rules.LUA),
    Language("Zig", ".zig", rules.ZIG),
    Language("Other shells", ".fish .ps1 .psm1", rules.SHELL, interpreters="fish"),
    Language("Device tree", ".dts .dtsi"),
    Language("Markdown", ".md .markdown .mdx", heading_finder="markdown_headings", is_docs=True),
    Language("reStructuredText", ".rst", heading_finder="rst_headings", is_docs=True),
    Language("Other documents", ".adoc .rdoc .pod .tex .cheatmd .livemd", is_docs=True),
    Language("Plain text", ".txt", is_docs=True, is_data=True),
    Language("JSON", ".json .jsonc .json5", key_scanner="scan_json", is_data=True),
    Language("YAML", ".yaml .yml", key_scanner="scan_yaml", is_data=True),
    Language("TOML", ".toml pipfile", key_scanner="scan_toml", is_data=True),
    Language("Other data", ".jsonl .ini .cfg .xml .plist .html .htm .css .csv .tsv .properties .resx", is_data=True),
    Language("Build scripts", ".am .ac .in .m4 .mk .cmake .gradle .podspec", rules.ANY_LANGUAGE, is_data=True),
    Language("Project files", ".cabal .csproj .sln .pbxproj", is_data=True),
    Language(
        "JSON",
        "composer.lock pipfile.lock flake.lock deno.lock bun.lock package.resolved",
        key_scanner="scan_json",
        is_generated=True,
    ),
    Language("YAML", "pubspec.lock podfile.lock pixi.lock chart.lock", key_scanner="scan_yaml", is_generated=True),
    Language("TOML", "cargo.lock uv.lock poetry.lock pdm.lock gopkg.lock", key_scanner="scan_toml", is_generated=True),
    Language("Generated files", ".api .lock .map .snap .sum .po .pot .svg", is_generated=True),
)
_BY_FILE = {file: language for language in LANGUAGES for file in language.files.split()}
_BY_INTERPRETER = {program: language for language in LANGUAGES for program in language.interpreters.split()}


def _listed(field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for language in LANGUAGES for each in getattr(language, field).split()))


STUBS, MANIFESTS, ENTRY_FILES = map(_listed, ("stubs", "manifests", "entry_files"))


def language_of(path: str, text: str = "") -> Language:
    """Tell a file's language by its name, or for a script without an extension, by the `#!` line of `text`."""
    name = path.rpartition("/")[2].lower()
    _, dot, extension = name.rpartition(".")
    if not dot and text.startswith("#!"):
        for word in re.findall("[a-z]+", text[:100].partition("\n")[0]):
            if word in _BY_INTERPRETER:
                return _BY_INTERPRETER[word]
    return _BY_FILE.get(name) or _BY_FILE.get(dot + extension, UNKNOWN)


def has_keys(path: str) -> bool:
    """Whether the file's outline is one of keys and their values."""
    return bool(language_of(path).key_scanner)
