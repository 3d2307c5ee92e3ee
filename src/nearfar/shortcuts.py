"""One-line coroutines for programs that want a page or a search, and no toolkit."""

from typing import Any

from nearfar.errors import NobodyToAsk
from nearfar.permissions.gate import ApprovalRequest
from nearfar.toolkit import Toolkit


async def web_fetch(url: str, **arguments: Any) -> str:
    """The reply of the `web_fetch` tool, under the user's configuration. A private host needs an allow rule."""
    return await _call("web_fetch", {"url": url, **arguments})


async def web_search(
    query: str, max_results: int = 5, freshness: str | None = None, site: str | None = None, *, passages: bool = False
) -> str:
    """The reply of the `web_search` tool, under the user's configuration."""
    arguments = {"query": query, "max_results": max_results, "freshness": freshness, "site": site, "passages": passages}
    return await _call("web_search", arguments)


async def _call(name: str, arguments: dict[str, Any]) -> str:
    # Not `async with`, which would start indexing the working folder where the user has turned that on.
    toolkit = Toolkit.from_config(approve=_approve_public)
    try:
        return (await toolkit.call(name, arguments)).text
    finally:
        await toolkit.aclose()


async def _approve_public(request: ApprovalRequest) -> bool:
    if request.private:
        raise NobodyToAsk
    return True
