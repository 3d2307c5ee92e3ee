"""The toolkit as tools of the OpenAI Agents SDK."""

from typing import Any

from agents import FunctionTool, Tool, ToolOutputImage, ToolOutputText

from nearfar.toolkit import Toolkit


def tools(toolkit: Toolkit) -> list[Tool]:
    return [_tool(toolkit, definition) for definition in toolkit.definitions("openai-responses")]


def _tool(toolkit: Toolkit, definition: dict[str, Any]) -> Tool:
    name = definition["name"]

    async def invoke(_context: object, arguments: str) -> str | list[ToolOutputText | ToolOutputImage]:
        result = await toolkit.call(name, arguments)
        images = [ToolOutputImage(image_url=f"data:{each.media_type};base64,{each.base64}") for each in result.images]
        return [ToolOutputText(text=result.text), *images] if images else result.text

    def is_offered(*_: object) -> bool:
        return any(each["name"] == name for each in toolkit.definitions("openai-responses"))

    return FunctionTool(
        name=name,
        description=definition["description"],
        params_json_schema=definition["parameters"],
        on_invoke_tool=invoke,
        strict_json_schema=False,
        is_enabled=is_offered,
    )
