"""The memory cache: what one call has downloaded or worked out, kept for the next under one limit."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

MAX_BYTES = 100_000_000
_OVERHEAD_BYTES = 4096
"""The bytes that an entry is charged beyond its size, so that tiny ones are limited in number too."""

Value = TypeVar("Value")


class MemoryCache:
    """An LRU cache with a limit in bytes. Each type of value has its own keys. For the event loop only."""

    def __init__(self) -> None:
        self._entries: dict[tuple[type, Hashable], tuple[Any, int]] = {}
        self._total_bytes = 0
        self._being_made: WeakValueDictionary[tuple[type, Hashable], asyncio.Lock] = WeakValueDictionary()

    def get(self, kind: type[Value], key: Hashable) -> Value | None:
        if (entry := self._entries.pop((kind, key), None)) is None:
            return None
        self._entries[kind, key] = entry
        value: Value = entry[0]
        return value

    def put(self, key: Hashable, value: object, size_bytes: int) -> None:
        self.discard(type(value), key)
        size_bytes += _OVERHEAD_BYTES
        while self._entries and self._total_bytes + size_bytes > MAX_BYTES:
            self.discard(*next(iter(self._entries)))
        self._entries[type(value), key] = value, size_bytes
        self._total_bytes += size_bytes

    def discard(self, kind: type, key: Hashable) -> None:
        if entry := self._entries.pop((kind, key), None):
            self._total_bytes -= entry[1]

    async def get_or_make(
        self, kind: type[Value], key: Hashable, make: Callable[[], Awaitable[tuple[Value, int]]]
    ) -> Value:
        """Return an entry, or keep the value and size that `make` gives. Concurrent calls wait for the first."""
        async with self._being_made.setdefault((kind, key), asyncio.Lock()):
            if (value := self.get(kind, key)) is None:
                value, size_bytes = await make()
                self.put(key, value, size_bytes)
            return value
