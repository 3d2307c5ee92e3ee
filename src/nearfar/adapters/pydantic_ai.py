"""The toolkit as a pydantic-ai toolset."""

from typing import Any

from pydantic_ai import BinaryContent, RunContext, ToolDefinition, ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from nearfar.toolkit import Result, Toolkit

MAX_RETRIES = 3
"""The retries for arguments that are not JSON, which the framework itself sends back to the model."""


def tool_definitions(toolkit: Toolkit) -> list[ToolDefinition]:
    # Strict mode would make every argument required.
    return [
        ToolDefinition(
            name=each["name"], description=each["description"], parameters_json_schema=each["parameters"], strict=False
        )
        for each in toolkit.definitions("openai-responses")
    ]


def tool_content(result: Result) -> str | list[str | BinaryContent]:
    images = [BinaryContent(image.data, media_type=image.media_type) for image in result.images]
    return [result.text, *images] if images else result.text


class Toolset(AbstractToolset[Any]):
    """A toolset that rereads the toolkit at each step, so a skill's tools and instructions apply at once."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._accept_anything = SchemaValidator(core_schema.any_schema())

    @property
    def id(self) -> str:
        return "nearfar"

    async def get_instructions(self, ctx: RunContext[Any]) -> str | None:
        skill = self._toolkit.skill
        return self._toolkit.redact(skill.instructions) if skill else None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            each.name: ToolsetTool(
                toolset=self, tool_def=each, max_retries=MAX_RETRIES, args_validator=self._accept_anything
            )
            for each in tool_definitions(self._toolkit)
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str | list[str | BinaryContent]:
        result = await self._toolkit.call(name, tool_args)
        if not result.ok:
            raise ToolFailed(result.text)
        return tool_content(result)
