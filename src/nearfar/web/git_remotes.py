"""Asking a git server for its refs and for one commit, through the same gate and connections as any fetch.

git itself never opens a connection, so it cannot be led to another address, a credential helper or a prompt.
"""

import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from nearfar.errors import ToolError
from nearfar.permissions.gate import Gate
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.limits import ByteBudget, Lease
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.untrusted import quote_untrusted
from nearfar.text.urls import Url
from nearfar.web.client import FRESH_SECONDS
from nearfar.web.git_protocol import Advertisement, PackReader, WantedObjects, parse_advertisement
from nearfar.web.proxies import proxy_for
from nearfar.web.redirects import RedirectChain, login_headers

if TYPE_CHECKING:
    from nearfar.web.network import Network, Response

MAX_REFS_BYTES = 100_000_000
MAX_ERROR_BYTES = 10_000

_ADVERTISEMENT = "/info/refs?service=git-upload-pack"
_USUAL_REFS = ("HEAD", "refs/heads/", "refs/tags/")

Sink = Callable[[bytes], None]
Fetch = Callable[[WantedObjects, Sink], Awaitable[None]]


class RemoteRefs(NamedTuple):
    advertisement: Advertisement
    received_at: float
    suffix: str
    """The suffix that the server wanted after the repository's name: `.git` or none."""
    hops: list[tuple[Sequence[str], str | None]]
    """The requests on the way, each as the addresses that it may have gone to and where it was redirected."""
    sends_user: bool = True
    """Whether the user's name in the URL is sent."""

    @property
    def is_fresh(self) -> bool:
        return 0 <= time.time() - self.received_at < FRESH_SECONDS


class GitRemotes:
    def __init__(
        self,
        settings: Settings,
        memory: MemoryCache,
        disk: DiskStore,
        budget: ByteBudget,
        network: Callable[[], "Network"],
    ) -> None:
        self._settings, self._memory, self._disk, self._budget, self._network = settings, memory, disk, budget, network

    def identity(self, url: Url) -> str:
        """Return a digest of the repository and login, so that what one login fetched is not shown under another."""
        proxy = proxy_for(url, self._settings)
        request = ("git", url.origin, url.target, login_headers(url, self._settings), proxy and proxy.url)
        return hashlib.sha256(ascii(request).encode()).hexdigest()

    async def known_refs(self, url: Url, gate: Gate) -> RemoteRefs | None:
        """Return the cached refs, however old, or None. The gate judges the addresses and redirects they came by."""
        key = self.identity(url)
        if not (known := self._memory.get(RemoteRefs, key)) and (entry := await in_thread(self._disk.read, "web", key)):
            with suppress(ValueError, TypeError):
                advertisement, *rest = json.loads(entry[1])
                self._memory.put(key, known := RemoteRefs(Advertisement(*advertisement), *rest), 3 * len(entry[1]))
        if known and not await gate.admit_copy(url, key, known.received_at):
            await self._retrace(url, known, gate)
            gate.remember_copy(url, key, known.received_at)
        return known

    async def ask_for_refs(self, url: Url, gate: Gate, further: Sequence[str] = ()) -> RemoteRefs:
        """Fetch the branches and tags, and the refs that start with any of `further`."""
        await gate.admit_sending()
        with Lease(self._budget) as lease:
            # As git does, try a user's name that has no password only if the server asks for a login.
            logins = (False, True) if url.userinfo and ":" not in url.userinfo else (True,)
            for sends_user, suffix in product(logins, ("",) if url.target.endswith(".git") else ("", ".git")):
                chain, hops = (
                    self._chain(url, suffix, sends_user, gate, lease),
                    list[tuple[Sequence[str], str | None]](),
                )
                try:
                    response = await self._follow(chain, hops)
                except ToolError as error:
                    raise chain.with_addresses_marked(error) from None
                if response.status_code == 200 and "x-git-upload-pack" in response.headers.get("content-type", ""):
                    break
            else:
                raise _no_repository(url, response, is_redirected=len(hops) > 1)
            advertisement = await in_thread(parse_advertisement, _whole(url, response))
            if advertisement.is_version_2:
                request = advertisement.refs_request([*_USUAL_REFS, *further])
                listed = _whole(url, await self._post(chain.url, hops[-1][0], request))
                advertisement = (await in_thread(parse_advertisement, listed))._replace(
                    capabilities=advertisement.capabilities
                )
        wanted = {name: each for name, each in advertisement.refs.items() if name.startswith((*_USUAL_REFS, *further))}
        refs, key = (
            RemoteRefs(advertisement._replace(refs=wanted), time.time(), suffix, hops, sends_user),
            self.identity(url),
        )
        self._memory.put(key, refs, 3 * len(body := json.dumps(refs).encode()))
        await in_thread(self._disk.write, "web", key, None, body)
        gate.remember_copy(url, key, refs.received_at)
        return refs

    async def fetcher(self, url: Url, refs: RemoteRefs, gate: Gate) -> Fetch:
        """Return a function that streams a pack. All it needs is admitted now, so it can outlive the call."""
        await gate.admit_sending()
        chain = await self._retrace(url, refs, gate)
        await chain.admit(addresses := await self._network().locate(chain.url))

        async def fetch(wanted: WantedObjects, write: Sink) -> None:
            request = refs.advertisement.fetch_request(wanted)
            _whole(url, await self._post(chain.url, addresses, request, PackReader(write).feed))

        return fetch

    async def _retrace(self, url: Url, refs: RemoteRefs, gate: Gate) -> RedirectChain:
        chain = self._chain(url, refs.suffix, refs.sends_user, gate, Lease(self._budget))
        try:
            for addresses, location in refs.hops:
                await chain.admit(addresses)
                if location:
                    await chain.follow(location)
        except ToolError as error:
            raise chain.with_addresses_marked(error) from None
        return chain

    def _chain(self, url: Url, suffix: str, sends_user: bool, gate: Gate, lease: Lease) -> RedirectChain:
        start = url._replace(target=url.target + suffix + _ADVERTISEMENT, userinfo=url.userinfo if sends_user else "")
        return RedirectChain(start, gate, lease, fake_ip_dns=self._settings.fake_ip_dns)

    async def _follow(self, chain: RedirectChain, hops: list[tuple[Sequence[str], str | None]]) -> "Response":
        while True:
            await chain.gate.admit_sending()
            await chain.admit(addresses := await self._network().locate(chain.url))
            headers = self._headers(chain.url)
            response = await self._network().send(
                "GET", chain.url, addresses, headers, max_bytes=MAX_REFS_BYTES, lease=chain.lease
            )
            hops.append((addresses, response.location))
            if not response.location:
                return response
            await chain.follow(response.location)

    async def _post(self, asked: Url, addresses: Sequence[str], request: bytes, sink: Sink | None = None) -> "Response":
        """Post a request to the `git-upload-pack` beside `asked`, the URL that the advertisement came from."""
        url = asked._replace(target=asked.target.partition("?")[0].removesuffix("/info/refs") + "/git-upload-pack")
        kinds = {
            "content-type": "application/x-git-upload-pack-request",
            "accept": "application/x-git-upload-pack-result",
        }
        headers = self._headers(url) | kinds
        return await self._network().send("POST", url, addresses, headers, request, max_bytes=MAX_REFS_BYTES, sink=sink)

    def _headers(self, url: Url) -> dict[str, str]:
        # Some forges answer as a git server only to a client whose name starts so.
        own = {"user-agent": f"git/2 {self._settings.user_agent}", "git-protocol": "version=2"}
        return own | login_headers(url, self._settings)


def _whole(url: Url, response: "Response") -> bytes:
    if response.status_code != 200:
        raise _no_repository(url, response)
    if response.body.over_limit or response.body.damage:
        cause = response.body.damage or f"it is over {MAX_REFS_BYTES:,} bytes"
        raise ToolError(f"The list of refs of {url.origin}{url.target} could not be read: {cause}.")
    return response.body.content


def _no_repository(url: Url, response: "Response", *, is_redirected: bool = False) -> ToolError:
    shown, status = url.origin + url.target, response.status_code
    said = response.body.content[:MAX_ERROR_BYTES].decode(errors="replace").strip()
    is_page = "html" in response.headers.get("content-type", "") or said.startswith("<") or status == 200
    if status in (401, 403) or (status == 200 and is_redirected):  # To a page for signing in.
        advice = f"It is private, or does not exist. The user can configure credentials for {url.origin}"
    elif status in (200, 404, 410):
        advice = "No git repository answers there. Write a path in one as URL@REF/PATH; for a page, use web_fetch"
    else:
        advice = "Try again later" if status >= 500 or status in (408, 429) else "The server refused the request"
    quoted = "" if is_page else quote_untrusted(said)
    return ToolError(f"Cannot fetch {shown} (HTTP {status}). {advice}.{quoted}", {"status_code": status})
