"""Deciding what one rendered page may load, and keeping the record of it."""

from collections.abc import Sequence

from nearfar.permissions.gate import Gate
from nearfar.text.urls import Url
from nearfar.web.hop import Verdict
from nearfar.web.network import Network
from nearfar.web.proxies import is_fake_ip

MAX_REQUESTS = 500
_MAX_NAMED_HOSTS = 5


class SubrequestGuard:
    def __init__(self, gate: Gate, network: Network, max_bytes: int, *, fake_ip_dns: bool) -> None:
        self._gate = gate
        self._network = network
        self._max_bytes = max_bytes
        self._fake_ip_dns = fake_ip_dns
        self._requests = 0
        self._failures: dict[str, str] = {}
        self._blocked: dict[str, None] = {}
        self.loaded_bytes = 0
        self.verdicts: set[Verdict] = set()

    @property
    def spent(self) -> bool:
        return self._requests > MAX_REQUESTS or self.loaded_bytes > self._max_bytes

    @property
    def saw_failure(self) -> bool:
        return bool(self._failures)

    def permits(self, url: Url, address: str | None = None) -> bool:
        permitted = self._gate.permits_subrequest(url, address)
        self.verdicts.add((url.origin, address, permitted))
        if not permitted:
            self._blocked[url.authority] = None
        return permitted

    async def admit(self, url: Url) -> Sequence[str] | None:
        """Return the addresses that the page may reach `url` at, or None if it may not. Raises NetworkFailure."""
        if not self.permits(url):
            return None
        self._requests += 1
        if self.spent:
            return None
        addresses = await self._network.locate(url)
        real = [address for address in addresses if not (self._fake_ip_dns and is_fake_ip(url, address))]
        return addresses if all(self.permits(url, address) for address in real) else None

    def record_failure(self, url: Url, cause: str) -> None:
        self._failures.setdefault(url.authority, cause)

    def quoted(self) -> list[str]:
        """Return a line for each host that the notices speak of. The page chose the hosts, so they are untrusted."""
        failed = [f"A request to {host} failed: {cause}." for host, cause in self._failures.items()]
        return failed[:_MAX_NAMED_HOSTS] + [f"Blocked: {host}" for host in self._blocked][:_MAX_NAMED_HOSTS]

    def notices(self) -> list[str]:
        notices = []
        if self._failures:
            notices.append(f"While rendering, requests to {len(self._failures)} host(s) failed, as listed below.")
        if self._blocked:
            notices.append(
                f"While rendering, requests to {len(self._blocked)} host(s) were blocked, as listed below: "
                "a rule restricts them, or they are private addresses that no rule allows."
            )
        if self.spent:
            notices.append(
                f"The page asked for more than the {MAX_REQUESTS} requests or {self._max_bytes:,} bytes allowed."
            )
        return notices
