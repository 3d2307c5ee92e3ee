"""Checking a call's arguments, with errors that let a model correct itself."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.text import lazy_regex
from nearfar.text.wording import did_you_mean
from nearfar.tools.declaration import Parameter, Tool

MAX_BUILT_IN_VALUES = 100
UNLIMITED = 10**9

_EXPECTED = {str: "a string", int: "an integer", float: "a number", bool: "true or false"}
_NUMBER = lazy_regex(r"\s*[-+]?[0-9]{1,30}(\.[0-9]+)?\s*")


class CheckedArguments(NamedTuple):
    values: dict[str, Any]
    """The value of every argument, with defaults filled in."""
    given: frozenset[str]
    notes: list[str]


def validate(tool: Tool, given: object) -> CheckedArguments:
    """Check and convert the arguments. `given` is a mapping, or one as JSON text."""
    if isinstance(given, str):
        try:
            given = _from_json(given or "{}")
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments for {tool.name} are not valid JSON: {error}.") from None
    if given is None:
        given = {}
    names = [parameter.name for parameter in tool.parameters]
    valid = f"The arguments of {tool.name} are: {', '.join(names) or 'none'}."
    if not isinstance(given, Mapping):
        raise ToolError(f"Arguments must be a JSON object, not {_quote(given)}. {valid}")
    theirs, notes = given, list[str]()
    try:
        given = _with_our_names(tool, given) if tool.command else given
    except ValueError as error:
        raise ToolError(str(error)) from None
    unknown = [
        f"Unknown argument {_quote(name)}.{did_you_mean(str(name), names)}" for name in given if name not in names
    ]
    problems = [*unknown[:10], valid] if unknown else []
    arguments = {}
    for parameter in tool.parameters:
        try:
            arguments[parameter.name] = _argument(tool, parameter, given.get(parameter.name), notes)
        except ValueError as error:
            problems.append(str(error))
    if problems:
        raise ToolError(" ".join(problems))
    named = (name for each in (theirs, given) for name in each if each[name] not in (None, "", []))
    return CheckedArguments(arguments, frozenset(named), notes)


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _with_our_names(tool: Tool, given: Mapping[str, Any]) -> dict[str, Any]:
    """Rename the arguments of other agents' tools. Raises ValueError if two names for one argument disagree."""
    ours: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for theirs, sent in given.items():
        own = next((each.name for each in tool.parameters if theirs in each.arg.aliases.split()), theirs)
        value = UNLIMITED if (theirs, sent) == ("head_limit", 0) else _unquoted_list(own, sent)
        translated = None if value is None else tool.translate(theirs, value, given)
        for name, meant in ({own: value} if translated is None else translated).items():
            if ours.get(name) in (None, ""):
                ours[name], sources[name] = meant, theirs
            elif name == "glob":
                ours[name] = [*as_list(ours[name]), *as_list(meant)]
            elif meant not in (None, "") and str(meant) != str(ours[name]):
                raise ValueError(
                    f"{sources[name]} and {theirs} both set {name}, to different values. Give {name} alone."
                )
    return ours


def _unquoted_list(name: str, value: Any) -> Any:
    """Parse a list that was sent as JSON text, as models do where the schema does not say that it takes one.

    `[1]` and `[ab]` stay as they are, being good names and globs.
    """
    if isinstance(value, str) and (
        name == "view_range" or (name in ("path", "glob", "type", "symbol") and value[:2] == '["')
    ):
        with suppress(ValueError, RecursionError):
            return _from_json(value)
    return value


def _argument(tool: Tool, parameter: Parameter, value: Any, notes: list[str]) -> Any:
    is_blank = value in ("", [], ()) if tool.command else value == "" and parameter.type is not str
    if value is None or (is_blank and not (parameter.required and value == "")):
        if parameter.required:
            raise ValueError(f"Missing argument {parameter.name}, {_expected(parameter._replace(is_list=False))}.")
        return parameter.default
    items = value if parameter.is_list and isinstance(value, list | tuple) else [value]
    if tool.command:
        if len(items) > MAX_BUILT_IN_VALUES:
            raise ValueError(f"{parameter.name} has {len(items):,} values; the limit is {MAX_BUILT_IN_VALUES}.")
        items = [_lowered(parameter, item, notes) for item in items]
    values = [_scalar(parameter, item) for item in items]
    for text in values if tool.command and parameter.type is str else ():
        _check_text(parameter.name, text, parameter.arg.max_chars)
    return values if parameter.is_list else values[0]


def _lowered(parameter: Parameter, given: Any, notes: list[str]) -> Any:
    """Lower a limit that is too high, which asks for as much as there is."""
    value, most = _coerce(given, parameter.type), parameter.arg.maximum
    if type(value) is not int or most is None or value <= most:
        return given
    notes.append(f"{parameter.name} was lowered to {most}, the most that it can be.")
    return most


def _check_text(name: str, value: str, max_chars: int) -> None:
    """Refuse text that cannot be passed on to files, programs and servers."""
    if not value:
        raise ValueError(f"{name} must not be empty.")
    if len(value) > max_chars:
        raise ValueError(f"{name} has {len(value):,} characters; the limit is {max_chars:,}.")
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
    return f"{expected}, or a list of them" if parameter.is_list else expected


def _from_json(text: str) -> Any:
    import json

    return json.loads(text)


def _quote(value: object) -> str:
    import reprlib

    return reprlib.repr(value)
