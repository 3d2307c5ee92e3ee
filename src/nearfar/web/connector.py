"""Finding a host's addresses, and opening TCP connections to those that the gate has admitted."""

import asyncio
import ipaddress
import socket
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any

import httpcore2

HEAD_START_SECONDS = 0.25
"""The time that one address gets before the next is tried beside it (RFC 8305)."""
DNS_REUSE_SECONDS = 30

Addresses = tuple[str, ...]


class Resolver:
    """DNS look-ups that can be abandoned.

    `getaddrinfo` cannot be interrupted. In asyncio's own thread pool, a few stalled look-ups would hold up every other
    job and keep the process from exiting, so each gets a daemon thread instead.
    """

    def __init__(self) -> None:
        self._lookups: dict[str, asyncio.Future[Addresses | Exception]] = {}

    async def resolve(self, host: str) -> Addresses:
        """Return the host's IP addresses, best first. Raises OSError."""
        with suppress(ValueError):
            return (str(ipaddress.ip_address(host)),)
        if host.endswith(".localhost"):  # RFC 6761, which not every system's resolver follows.
            return ("127.0.0.1", "::1")
        if host not in self._lookups:
            self._lookups[host] = self._start(host)
        outcome = await asyncio.shield(self._lookups[host])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _start(self, host: str) -> asyncio.Future[Addresses | Exception]:
        loop = asyncio.get_running_loop()
        lookup: asyncio.Future[Addresses | Exception] = loop.create_future()

        def finish(outcome: Addresses | Exception) -> None:
            lookup.set_result(outcome)
            loop.call_later(0 if isinstance(outcome, Exception) else DNS_REUSE_SECONDS, self._lookups.pop, host)

        def look_up() -> None:
            outcome: Addresses | Exception
            try:
                found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
                outcome = tuple(dict.fromkeys(str(address[0]) for *_, address in found))
            except Exception as error:
                outcome = error
            with suppress(RuntimeError):  # The loop has closed meanwhile.
                loop.call_soon_threadsafe(finish, outcome)

        threading.Thread(target=look_up, name="nearfar-dns", daemon=True).start()
        return lookup


def pinned(host: str, addresses: Sequence[str]) -> str:
    """Join a host and its admitted addresses into the host to give the pool, for Connector to read.

    The pool reuses a connection only for an equal host. With the addresses made part of it, a request can never be
    sent over a connection to an address that its own call did not admit.
    """
    return " ".join([host, *addresses])


class Connector(httpcore2.AsyncNetworkBackend):
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        """Connect to a `pinned` host. Only a proxy, which the user chose, arrives as a bare name."""
        name, *addresses = host.split()
        try:
            async with asyncio.timeout(timeout):
                return await _first_to_connect(addresses or await self._resolver.resolve(name), port)
        except TimeoutError:
            raise httpcore2.ConnectTimeout from None


async def _first_to_connect(addresses: Sequence[str], port: int) -> httpcore2.AsyncNetworkStream:
    connect = httpcore2.AnyIOBackend().connect_tcp
    if len(addresses) == 1:
        return await connect(addresses[0], port)
    waiting = _alternate_families(addresses)
    running: set[asyncio.Task[httpcore2.AsyncNetworkStream]] = set()
    try:
        while True:
            if waiting:
                running.add(asyncio.create_task(connect(waiting.pop(0), port)))
            patience = HEAD_START_SECONDS if waiting else None
            done, _ = await asyncio.wait(running, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            for attempt in done:
                running.remove(attempt)
                if not attempt.exception() or not (waiting or running):
                    return attempt.result()
    finally:
        for attempt in running:
            attempt.cancel()
        for late in await asyncio.gather(*running, return_exceptions=True):
            if not isinstance(late, BaseException):
                await late.aclose()


def _alternate_families(addresses: Sequence[str]) -> list[str]:
    """Order addresses as IPv6 and IPv4 in turns, so that a network where one is broken costs a single head start."""
    preferred = [each for each in addresses if (":" in each) == (":" in addresses[0])]
    others = [each for each in addresses if each not in preferred]
    return [each for each in chain.from_iterable(zip_longest(preferred, others)) if each]
