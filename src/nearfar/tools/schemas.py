"""A tool's definition in the form that each model API expects."""

from typing import Any, Literal, get_args

from nearfar.tools.declaration import JSON_TYPES, Parameter, Tool

Dialect = Literal["openai", "openai-responses", "anthropic", "mcp"]


def definition(tool: Tool, dialect: Dialect) -> dict[str, Any]:
    named, schema = {"name": tool.name, "description": tool.description}, _input_schema(tool)
    match dialect:
        case "openai":
            return {"type": "function", "function": {**named, "parameters": schema}}
        case "openai-responses":
            # Strict mode, the default there, would make every argument required.
            return {"type": "function", **named, "parameters": schema, "strict": False}
        case "anthropic":
            return {**named, "input_schema": schema}
        case "mcp":
            hints = {"readOnlyHint": tool.command is not None, "openWorldHint": tool.subject != "path"}
            return {**named, "inputSchema": schema, "annotations": hints}
    raise ValueError(f"Unknown format {dialect!r}; the formats are {', '.join(get_args(Dialect))}.")


def _input_schema(tool: Tool) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {parameter.name: _property(parameter, tool) for parameter in tool.parameters},
        "required": [parameter.name for parameter in tool.parameters if parameter.required],
        "additionalProperties": False,
    }


def _property(parameter: Parameter, tool: Tool) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": JSON_TYPES[parameter.type]}
    if parameter.choices:
        schema["enum"] = list(parameter.choices)
    # Where a built-in tool takes several values, it is offered as one string, which every model API handles.
    if parameter.is_list and not tool.command:
        schema = {"type": "array", "items": schema}
    arg = parameter.arg
    optional = {
        "description": arg.description or None,
        "minimum": arg.minimum,
        "maximum": arg.maximum,
        # False and 0 go without saying, and every model turn pays for these characters.
        "default": parameter.default or None,
    }
    return schema | {key: value for key, value in optional.items() if value is not None}
