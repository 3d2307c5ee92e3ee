"""Whether a call's arguments fit a function's parameters, by their number and labels."""

from collections.abc import Sequence

from tree_sitter import Node

from nearfar.code.references.project import SourceFile
from nearfar.languages.signatures import MAX_PARAMETER_CHARS, DeclaredParameter, parameters_after
from nearfar.languages.syntax import TRAILING, text_of

Arguments = Sequence[tuple[str, Node]]
"""The label, which may be empty, and the value of each argument."""


def parameters_of(file: SourceFile, name: Node) -> list[DeclaredParameter]:
    """Return the parameters of the function whose name this is."""
    if name not in file.parameters:
        end = name.start_byte + MAX_PARAMETER_CHARS
        # What follows a name without parentheses is a body, which may call the same name.
        has_list = file.source[name.end_byte : end].lstrip(b" ?!")[:1] in (b"(", b"<", b"[", b"\n")
        signature = file.source[name.start_byte : end].decode(errors="ignore") if has_list else ""
        file.parameters[name] = parameters_after(text_of(name), signature, file.language.name)
    return file.parameters[name]


def takes(file: SourceFile, name: Node, arguments: Arguments) -> bool:
    parameters = parameters_of(file, name)
    if file.syntax.has_labels:
        return _takes_labels(parameters, [label for label, _ in arguments])
    if any(label not in ("", TRAILING, *(each.label for each in parameters)) for label, _ in arguments):
        return False
    # An override takes its base's defaults, and an extension method its first argument from before the dot.
    is_lenient = b"override" in (line := file.lines[name.start_point[0]]) or b"actual" in line
    required = sum(not (each.is_optional or each.is_variadic or each.text.startswith("this ")) for each in parameters)
    has_room = len(arguments) <= len(parameters) or any(each.is_variadic for each in parameters)
    return has_room and (is_lenient or required <= len(arguments))


def _takes_labels(parameters: Sequence[DeclaredParameter], labels: list[str]) -> bool:
    """Match labels to parameters in order. A trailing closure has none, and may be any of the last."""
    trailing = labels.count(TRAILING)
    waiting = [each for each in labels if each != TRAILING]
    unfilled = 0
    for each in parameters:
        if waiting and waiting[0] == each.label:
            waiting.pop(0)
            while each.is_variadic and waiting and not waiting[0]:
                waiting.pop(0)
        elif not (each.is_optional or each.is_variadic):
            unfilled += 1
            if waiting:
                return False
    return (
        not waiting
        and unfilled <= trailing
        and len(labels) - trailing + min(trailing, 1)
        <= max(len(parameters), len(labels) * any(each.is_variadic for each in parameters))
    )
