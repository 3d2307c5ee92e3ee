"""Checking a call's arguments, with errors that let a model correct itself."""

import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any

from nearfar.errors import ToolError
from nearfar.text.similar import did_you_mean
from nearfar.tools.declaration import Parameter, Tool

MAX_BUILT_IN_STRING_CHARS = 10_000

_EXPECTED = {str: "a string", int: "an integer", float: "a number", bool: "true or false"}
_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,30}(\.[0-9]+)?\s*")


def validate(tool: Tool, given: object) -> dict[str, Any]:
    """Every argument of `tool`, with defaults filled in. `given` is a mapping, or one as JSON text."""
    if isinstance(given, str):
        try:
            given = json.loads(given or "{}")
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments for {tool.name} are not valid JSON: {error}.") from None
    if given is None:
        given = {}
    names = [parameter.name for parameter in tool.parameters]
    valid = f"The arguments of {tool.name} are: {', '.join(names) or 'none'}."
    if not isinstance(given, Mapping):
        raise ToolError(f"Arguments must be a JSON object, not {_quote(given)}. {valid}")
    unknown = [
        f"Unknown argument {_quote(name)}.{did_you_mean(str(name), names)}" for name in given if name not in names
    ]
    problems = [*unknown[:10], valid] if unknown else []
    arguments = {}
    for parameter in tool.parameters:
        try:
            arguments[parameter.name] = _argument(tool, parameter, given.get(parameter.name))
        except ValueError as error:
            problems.append(str(error))
    if problems:
        raise ToolError(" ".join(problems))
    return arguments


def _argument(tool: Tool, parameter: Parameter, value: Any) -> Any:
    if value is None or (value == "" and not parameter.required and (tool.command or parameter.type is not str)):
        if parameter.required:
            raise ValueError(f"Missing argument {parameter.name}, {_expected(parameter)}.")
        return parameter.default
    if parameter.is_list:
        return [_scalar(parameter, item) for item in (value if isinstance(value, list | tuple) else [value])]
    value = _scalar(parameter, value)
    if tool.command and isinstance(value, str):
        _check_text(parameter.name, value)
    return value


def _check_text(name: str, value: str) -> None:
    """Built-in tools pass their text on to files, programs and servers."""
    if not value:
        raise ValueError(f"{name} must not be empty.")
    if len(value) > MAX_BUILT_IN_STRING_CHARS:
        raise ValueError(f"{name} has {len(value):,} characters; the limit is {MAX_BUILT_IN_STRING_CHARS:,}.")
    # A shell can pass a file name that is not UTF-8, which Python holds as these surrogates.
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]" if name == "path" else "[\0\ud800-\udfff]", value):
        raise ValueError(f"{name} must be valid Unicode text without NUL characters.")


def _scalar(parameter: Parameter, given: Any) -> Any:
    value, arg = _coerce(given, parameter.type), parameter.arg
    if isinstance(value, str) and value not in parameter.choices and value.lower() in parameter.choices:
        value = value.lower()
    has_type = type(value) is parameter.type
    if (
        not has_type
        or (parameter.choices and value not in parameter.choices)
        or (arg.minimum is not None and value < arg.minimum)
        or (arg.maximum is not None and value > arg.maximum)
        or (isinstance(value, float) and not math.isfinite(value))
    ):
        raise ValueError(f"{parameter.name} must be {_expected(parameter)}, not {_quote(given)}.")
    return value


def _coerce(value: Any, wanted: type) -> Any:
    """Mend the slips that have only one reading, and leave anything else as it is."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str) and wanted is bool:
        return {"true": True, "false": False}.get(value.strip().lower(), value)
    if isinstance(value, str) and wanted in (int, float) and (number := _NUMBER.fullmatch(value)):
        value = float(value) if number[1] else int(value)
    if type(value) is float and wanted is int and value.is_integer():
        return int(value)
    if type(value) is int and wanted in (float, str) and abs(value) < 10**30:
        return wanted(value)
    return value


def _expected(parameter: Parameter) -> str:
    least, most = parameter.arg.minimum, parameter.arg.maximum
    expected = f"one of {', '.join(map(str, parameter.choices))}" if parameter.choices else _EXPECTED[parameter.type]
    if least is not None:
        expected += f" of at least {least}" if most is None else f" from {least} to {most}"
    return f"a list in which each item is {expected}" if parameter.is_list else expected


def _quote(value: object) -> str:
    import reprlib

    return reprlib.repr(value)
