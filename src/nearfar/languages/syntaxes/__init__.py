"""The syntax of each parsed language. Languages that can import each other share one."""

from nearfar.languages.registry import Language
from nearfar.languages.syntax import Syntax
from nearfar.languages.syntaxes.c import CSyntax
from nearfar.languages.syntaxes.go import GoSyntax
from nearfar.languages.syntaxes.java import CSharpSyntax, JavaSyntax
from nearfar.languages.syntaxes.javascript import JavaScriptSyntax
from nearfar.languages.syntaxes.php import PhpSyntax
from nearfar.languages.syntaxes.python import PythonSyntax
from nearfar.languages.syntaxes.ruby import RubySyntax
from nearfar.languages.syntaxes.rust import RustSyntax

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
