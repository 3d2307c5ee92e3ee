"""Reading and decompressing a reply's body, up to a limit."""

import asyncio
import io
import struct
import zlib
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from contextlib import aclosing
from typing import NamedTuple

import httpcore2
import httpx2

from nearfar.runtime.limits import Lease

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
MAX_ENCODINGS = 5
_PIECE_BYTES = 65_536
_TAIL_BYTES = 1_024


class Body(NamedTuple):
    content: bytes
    over_limit: bool = False
    damage: str | None = None
    """The reason that the body ended before it was complete."""


async def read_body(
    stream: AsyncIterable[bytes], headers: httpx2.Headers, max_bytes: int, lease: Lease | None = None
) -> Body:
    named = [name.lower().removeprefix("x-") for name in headers.get_list("content-encoding", split_commas=True)]
    encodings = [name for name in named if name in ACCEPT_ENCODING.split(", ")] or ["identity"]
    if len(encodings) > MAX_ENCODINGS:
        return Body(b"", damage=f"it is compressed {len(encodings)} times over, and the limit is {MAX_ENCODINGS}")
    # One layer at a time: decoded together, a middle layer could expand without limit and yield nothing to count.
    body = await _decode(stream, encodings.pop(), max_bytes, lease)
    while encodings:
        inner = await _decode(_pieces(body.content), encodings.pop(), max_bytes, lease)
        body = body._replace(content=inner.content) if body.over_limit or body.damage else inner
    return body


async def _decode(stream: AsyncIterable[bytes], encoding: str, max_bytes: int, lease: Lease | None) -> Body:
    content, tail = io.BytesIO(), b""

    async def keeping_tail() -> AsyncIterator[bytes]:
        nonlocal tail
        async for piece in stream:
            tail = (tail + piece[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            yield piece

    chunks: AsyncGenerator[bytes] = httpx2.Response(
        200, headers={"content-encoding": encoding}, content=keeping_tail()
    ).aiter_bytes()
    try:
        async with aclosing(chunks):
            async for chunk in chunks:
                room = max_bytes - content.tell()
                if lease:
                    await lease.take(min(room, len(chunk)))
                content.write(chunk[:room])
                if len(chunk) > room:
                    return Body(content.getvalue(), over_limit=True)
                if len(chunk) > _PIECE_BYTES:  # A small read can unpack to megabytes; let other calls run.
                    await asyncio.sleep(0)
    except httpx2.DecodingError:
        if not (encoding == "gzip" and _is_whole_gzip(content.getvalue(), tail)):
            return Body(content.getvalue(), damage=f"its {encoding} compression is damaged or incomplete")
    except (httpcore2.ReadError, httpcore2.RemoteProtocolError):
        return Body(content.getvalue(), damage="the connection closed before the end")
    return Body(content.getvalue())


def _is_whole_gzip(content: bytes, tail: bytes) -> bool:
    """Whether only padding follows the checksum and size that end `content`. Some servers add a newline or NULs."""
    _, trailer, rest = tail.rpartition(struct.pack("<II", zlib.crc32(content), len(content) % 2**32))
    return bool(trailer) and rest.replace(b"\0", b" ").isspace()


async def _pieces(content: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(content), _PIECE_BYTES):
        await asyncio.sleep(0)
        yield content[start : start + _PIECE_BYTES]
