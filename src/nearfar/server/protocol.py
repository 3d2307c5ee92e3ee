"""The MCP requests that nearfar answers, whatever the transport and the protocol revision."""

import asyncio
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from nearfar.permissions.gate import Approve
from nearfar.permissions.rules import FETCH
from nearfar.runtime.processes import is_closed_pipe
from nearfar.server.asking import Questions, SoleClient
from nearfar.server.listing import ToolListing
from nearfar.toolkit import Result, Toolkit
from nearfar.version import __version__

PROGRESS_INTERVAL_SECONDS = 0.2


def build_server(toolkit: Toolkit, fetch_name: str = FETCH, client: SoleClient | None = None) -> Server[Any]:
    """Build the SDK's low-level server, as its high-level one would validate arguments before the toolkit could.

    Without `client` it remembers nothing, and so can serve many.
    """
    listing = ToolListing(toolkit, fetch_name)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(each) for each in listing.tools()])

    # Some clients ask for these three whatever the server declares, and show an error for "method not found".
    async def list_resources(*_: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])

    async def list_resource_templates(*_: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def list_prompts(*_: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[])

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        questions = Questions(context, call, client)
        result = await _call_with_progress(toolkit, context, call, questions.approver())
        if questions.unanswered:
            return questions.unanswered
        images = [types.ImageContent(data=image.base64, mime_type=image.media_type) for image in result.images]
        # No structured content: given that as well, some clients show the model only that.
        return types.CallToolResult(content=[types.TextContent(text=result.text), *images], is_error=not result.ok)

    return Server(
        "nearfar",
        version=__version__,
        instructions=listing.instructions() or None,
        # No argument is mirrored in a header. Without this, the SDK lists the tools on every call to find that out.
        get_tool_input_schema=lambda _name: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_resource_templates,
        on_list_prompts=list_prompts,
    )


async def serve_stdio(toolkit: Toolkit, fetch_name: str) -> None:
    """Serve one client, until it closes standard input."""
    server = build_server(toolkit, fetch_name, SoleClient())
    try:
        async with toolkit, stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* OSError as errors:
        if errors.split(is_closed_pipe)[1]:  # Otherwise the client has gone, which is another way to end.
            raise


async def _call_with_progress(
    toolkit: Toolkit, context: ServerRequestContext[Any], call: types.CallToolRequestParams, approve: Approve | None
) -> Result:
    reports: list[tuple[float, float | None, str]] = []

    def keep_latest(done: float, total: float | None, message: str) -> None:
        reports[:] = [(done, total, message)]

    # In a task of its own the call is cancelled once, and can then wait for its processes to end.
    # The SDK's cancel scope would interrupt each of those waits too.
    task = asyncio.create_task(toolkit.call(call.name, call.arguments, approve=approve, progress=keep_latest))
    try:
        reported = -1.0
        while not task.done():
            await asyncio.wait([task], timeout=PROGRESS_INTERVAL_SECONDS)
            if reports and reports[0][0] > reported:  # The protocol requires progress to increase.
                reported, total, message = reports[0]
                await context.session.report_progress(reported, total, toolkit.redact(message))
        return task.result()
    finally:
        task.cancel()
