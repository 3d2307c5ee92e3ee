"""DNS look-ups that can be abandoned.

`getaddrinfo` cannot be interrupted. In asyncio's own thread pool, a few stalled look-ups would hold up every other
job and keep the process from exiting, so each gets a daemon thread instead.
"""

import asyncio
import ipaddress
import socket
import threading
from contextlib import suppress

REUSE_SECONDS = 30

Addresses = tuple[str, ...]


class Resolver:
    def __init__(self) -> None:
        self._lookups: dict[str, asyncio.Future[Addresses | Exception]] = {}

    async def resolve(self, host: str) -> Addresses:
        """The host's IP addresses, best first. Raises OSError."""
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
            loop.call_later(0 if isinstance(outcome, Exception) else REUSE_SECONDS, self._lookups.pop, host)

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
