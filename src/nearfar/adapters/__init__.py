"""Adapters that give a toolkit to agent frameworks. Every call still goes through `Toolkit.call`."""

from typing import TYPE_CHECKING, Any

from nearfar.toolkit import Toolkit

if TYPE_CHECKING:
    from agents import Tool
    from langchain_core.tools import BaseTool
    from pydantic_ai.toolsets import AbstractToolset

__all__ = ["for_langchain", "for_openai_agents", "for_pydantic_ai"]


def for_pydantic_ai(toolkit: Toolkit) -> "AbstractToolset[Any]":
    """Return a toolset for `Agent(model, toolsets=[for_pydantic_ai(toolkit)])`."""
    from nearfar.adapters.pydantic_ai import Toolset

    return Toolset(toolkit)


def for_langchain(toolkit: Toolkit) -> "list[BaseTool]":
    """Return tools for `create_agent(model, tools=for_langchain(toolkit))`. Run it with `ainvoke` or `astream`."""
    from nearfar.adapters.langchain import tools

    return tools(toolkit)


def for_openai_agents(toolkit: Toolkit) -> "list[Tool]":
    """Return tools for `Agent(name=..., tools=for_openai_agents(toolkit))`."""
    from nearfar.adapters.openai_agents import tools

    return tools(toolkit)
