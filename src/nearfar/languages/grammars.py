"""For each language that has a parser: its files, and which syntax nodes are definitions."""

from typing import NamedTuple

from nearfar.languages.definition import DefinitionKind


class Grammar(NamedTuple):
    language: str
    module: str
    sorts: dict[str, DefinitionKind]
    """The types of node that define a name."""
    wrappers: frozenset[str]
    """The types of node that belong to the definition inside them, such as `export ...` and `template <...> ...`."""
    leading: frozenset[str]
    """The types of node that belong to the definition right below them."""
    entry_point: str = "language"


def _grammar(
    language: str,
    module: str,
    *,
    types: str,
    functions: str,
    values: str,
    declarations: str = "",
    wrappers: str = "",
    leading: str = "comment",
) -> Grammar:
    listed = {
        DefinitionKind.TYPE: types,
        DefinitionKind.FUNCTION: functions,
        DefinitionKind.VALUE: values,
        DefinitionKind.DECLARATION: declarations,
    }
    sorts = {node_type: sort for sort, node_types in listed.items() for node_type in node_types.split()}
    return Grammar(language, f"tree_sitter_{module}", sorts, frozenset(wrappers.split()), frozenset(leading.split()))


PYTHON = _grammar(
    "Python",
    "python",
    types="class_definition type_alias_statement",
    functions="function_definition",
    values="assignment",
    wrappers="decorated_definition",
    leading="",  # Its doc comment is the docstring, inside.
)
TYPESCRIPT = _grammar(
    "TypeScript",
    "typescript",
    types="class_declaration abstract_class_declaration interface_declaration enum_declaration type_alias_declaration",
    functions="function_declaration generator_function_declaration function_signature method_definition "
    "method_signature abstract_method_signature function_expression",
    values="variable_declarator field_definition public_field_definition property_signature enum_assignment "
    "assignment_expression pair",
    declarations="internal_module module",
    wrappers="export_statement ambient_declaration lexical_declaration variable_declaration expression_statement",
    leading="comment decorator",
)._replace(entry_point="language_typescript")
TSX = TYPESCRIPT._replace(entry_point="language_tsx")
JAVASCRIPT = TYPESCRIPT._replace(language="JavaScript", module="tree_sitter_javascript", entry_point="language")
GO = _grammar(
    "Go",
    "go",
    types="type_spec type_alias",
    functions="function_declaration method_declaration method_elem",
    values="const_spec var_spec field_declaration",
    wrappers="type_declaration const_declaration var_declaration",
)
RUST = _grammar(
    "Rust",
    "rust",
    types="struct_item enum_item union_item trait_item type_item",
    functions="function_item function_signature_item macro_definition",
    values="const_item static_item field_declaration enum_variant associated_type",
    declarations="impl_item mod_item",
    leading="line_comment block_comment attribute_item",
)
JAVA = _grammar(
    "Java",
    "java",
    types="class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
    functions="method_declaration constructor_declaration compact_constructor_declaration "
    "annotation_type_element_declaration",
    values="field_declaration constant_declaration enum_constant",
    leading="line_comment block_comment",
)
CPP = _grammar(
    "C++",
    "cpp",
    types="class_specifier struct_specifier union_specifier enum_specifier type_definition alias_declaration "
    "concept_definition",
    functions="function_definition preproc_function_def",
    values="declaration field_declaration enumerator preproc_def",
    declarations="namespace_definition",
    wrappers="template_declaration friend_declaration linkage_specification type_definition declaration "
    "field_declaration",
)
C = CPP._replace(language="C", module="tree_sitter_c")
C_SHARP = _grammar(
    "C#",
    "c_sharp",
    types="class_declaration interface_declaration struct_declaration enum_declaration record_declaration "
    "delegate_declaration union_declaration",
    functions="method_declaration constructor_declaration destructor_declaration local_function_statement "
    "property_declaration event_declaration indexer_declaration operator_declaration conversion_operator_declaration",
    values="variable_declarator enum_member_declaration",
    declarations="namespace_declaration",
    wrappers="field_declaration event_field_declaration variable_declaration",
    leading="comment documentation_comment",
)
RUBY = _grammar("Ruby", "ruby", types="class module", functions="method singleton_method alias", values="assignment")
PHP = _grammar(
    "PHP",
    "php",
    types="class_declaration interface_declaration trait_declaration enum_declaration",
    functions="function_definition method_declaration",
    values="const_element property_element enum_case",
    declarations="namespace_definition",
    wrappers="const_declaration property_declaration",
)._replace(entry_point="language_php")

_EXTENSIONS = [
    ("py pyi pyw", PYTHON),
    ("js jsx mjs cjs", JAVASCRIPT),
    ("ts mts cts", TYPESCRIPT),
    ("tsx", TSX),
    ("go", GO),
    ("rs", RUST),
    ("java", JAVA),
    ("c", C),
    # A `.h` file may be either language, and the grammar of C++ reads nearly all of C.
    ("h cc cpp cxx c++ hh hpp hxx h++ inl ipp tcc cu cuh", CPP),
    ("cs csx", C_SHARP),
    ("rb rake gemspec rakefile", RUBY),
    ("php phtml", PHP),
]
BY_EXTENSION = {extension: grammar for extensions, grammar in _EXTENSIONS for extension in extensions.split()}
