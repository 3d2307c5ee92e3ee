"""The toolkit as LangChain tools."""

from typing import Any, NoReturn

from langchain_core.tools import BaseTool, ToolException

from nearfar.toolkit import Toolkit


def tools(toolkit: Toolkit) -> list[BaseTool]:
    # Given a JSON schema rather than a model class, LangChain leaves validation to the toolkit.
    return [
        _LangChainTool(
            toolkit=toolkit,
            name=each["name"],
            description=each["description"],
            args_schema=each["parameters"],
            handle_tool_error=True,
        )
        for each in toolkit.definitions("openai-responses")
    ]


class _LangChainTool(BaseTool):
    toolkit: Toolkit

    async def _arun(self, /, **arguments: Any) -> str | list[dict[str, str]]:
        result = await self.toolkit.call(self.name, arguments)
        if not result.ok:
            raise ToolException(result.text)
        images = [{"type": "image", "base64": image.base64, "mime_type": image.media_type} for image in result.images]
        return [{"type": "text", "text": result.text}, *images] if images else result.text

    def _run(self, /, **arguments: Any) -> NoReturn:
        raise NotImplementedError("nearfar's tools are asynchronous: use ainvoke or astream, not invoke or stream.")
