"""The syntax of each parsed language. Languages that can import each other share one."""

from nearfar.languages.registry import Language
from nearfar.references.syntax import Syntax
from nearfar.references.syntaxes.c import CSyntax
from nearfar.references.syntaxes.go import GoSyntax
from nearfar.references.syntaxes.java import CSharpSyntax, JavaSyntax
from nearfar.references.syntaxes.javascript import JavaScriptSyntax
from nearfar.references.syntaxes.php import PhpSyntax
from nearfar.references.syntaxes.python import PythonSyntax
from nearfar.references.syntaxes.ruby import RubySyntax
from nearfar.references.syntaxes.rust import RustSyntax

_BY_LANGUAGE: dict[str, Syntax] = {
    "Python": PythonSyntax(),
    **dict.fromkeys(["JavaScript", "TypeScript"], JavaScriptSyntax()),
    "Go": GoSyntax(),
    "Rust": RustSyntax(),
    "Java": JavaSyntax(),
    **dict.fromkeys(["C", "C++"], CSyntax()),
    "C#": CSharpSyntax(),
    "Ruby": RubySyntax(),
    "PHP": PhpSyntax(),
}


def syntax_of(language: Language) -> Syntax | None:
    return _BY_LANGUAGE[language.name] if language.grammar else None
