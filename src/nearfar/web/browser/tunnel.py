"""A proxy on loopback for the browser's WebSockets, which interception does not see."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import httpcore2

from nearfar.errors import ToolError
from nearfar.text.urls import parse_url
from nearfar.web.browser.guard import SubrequestGuard
from nearfar.web.failures import NetworkFailure
from nearfar.web.network import Network

_READ_BYTES = 65_536
_ENDINGS = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, httpcore2.NetworkError, ToolError)


@asynccontextmanager
async def websocket_tunnel(guard: SubrequestGuard, network: Network) -> AsyncIterator[int]:
    """Serve CONNECT requests to what `guard` admits, and yield the port."""
    tasks: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(_serve(reader, writer, guard, network))
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _serve(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, guard: SubrequestGuard, network: Network
) -> None:
    with suppress(*_ENDINGS):
        method, authority, _ = (await reader.readuntil(b"\r\n\r\n")).decode("ascii").split(" ", 2)
        url = parse_url(f"{'https' if authority.endswith(':443') else 'http'}://{authority}")
        try:
            if method != "CONNECT" or (addresses := await guard.admit(url)) is None:
                return
            remote = await network.open_stream(url, addresses)
        except NetworkFailure as failure:
            guard.record_failure(url, failure.cause)
            return
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        sending = asyncio.create_task(_send(reader, remote))
        try:
            while not guard.spent and (data := await remote.read(_READ_BYTES)):
                guard.loaded_bytes += len(data)
                writer.write(data)
                await writer.drain()
        finally:
            sending.cancel()
            await remote.aclose()


async def _send(reader: asyncio.StreamReader, remote: httpcore2.AsyncNetworkStream) -> None:
    with suppress(*_ENDINGS):
        while data := await reader.read(_READ_BYTES):
            await remote.write(data)
