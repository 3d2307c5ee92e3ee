"""Code search, file reading, web fetch and web search for LLM agents, behind one permission gate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearfar.version import __version__

if TYPE_CHECKING:
    from nearfar.documents.html import to_markdown
    from nearfar.documents.images import Image
    from nearfar.errors import ConfigError, NearfarError, NobodyToAsk, ToolError
    from nearfar.permissions.gate import ApprovalRequest
    from nearfar.settings import Credentials, Settings
    from nearfar.shortcuts import web_fetch, web_search
    from nearfar.skills import Skill
    from nearfar.toolkit import Result, Toolkit

__all__ = [
    "ApprovalRequest",
    "ConfigError",
    "Credentials",
    "Image",
    "NearfarError",
    "NobodyToAsk",
    "Result",
    "Settings",
    "Skill",
    "ToolError",
    "Toolkit",
    "__version__",
    "to_markdown",
    "web_fetch",
    "web_search",
]

# Names load on first use, so that a command pays only for the modules it runs.
_MODULE_OF = {
    "ApprovalRequest": "permissions.gate",
    "ConfigError": "errors",
    "Credentials": "settings",
    "Image": "documents.images",
    "NearfarError": "errors",
    "NobodyToAsk": "errors",
    "Result": "toolkit",
    "Settings": "settings",
    "Skill": "skills",
    "ToolError": "errors",
    "Toolkit": "toolkit",
    "to_markdown": "documents.html",
    "web_fetch": "shortcuts",
    "web_search": "shortcuts",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'nearfar' has no attribute {name!r}")
        return getattr(import_module(f"nearfar.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
