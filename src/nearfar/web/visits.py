"""The manners of a crawl: few requests, few at once, on one origin, and none while the server asks for a rest."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from nearfar.errors import ToolError
from nearfar.runtime.cache import MemoryCache
from nearfar.text.urls import Url

if TYPE_CHECKING:
    from nearfar.web.network import Response

MAX_REQUESTS = 100
MAX_CONNECTIONS = 4
MAX_REQUEST_SECONDS = 10
BUSY_STATUSES = (429, 503)
FIRST_REST_SECONDS = 1
"""The pause after a busy reply that names no time. It doubles with each further one in a row."""
MAX_RESTS = 3
MAX_REST_SECONDS = 3600

# /logout, /users/sign_out, /Logout.aspx, ?title=Special:UserLogout, ?action=delete
_ACTION = re.compile(
    r"(?i)(?:/|:user|[?&](?:[^&=]*=)?)(?:log|sign)[_-]?(?:out|off)/?(?:$|[?&=;]|\.(?:php|aspx?|jsp|do|action))"
    r"|[?&](?:action|do)="
)
_VERB = re.compile(r"(?:log|sign)[_-]?(?:out|off)|end_?session|destroy|delete|unsubscribe|revoke")


class VisitEnded(ToolError):
    """The error when a crawl may make no more requests in this call. The message is a sentence that says why."""


class Disallowed(ToolError):
    """The error for a URL that robots.txt forbids."""


class RobotsUnreadable(ToolError):
    """The error when robots.txt cannot be read, which forbids everything."""


class LeftOrigin(ToolError):
    """The error when a page of a crawl redirects to another origin or folder."""


class WouldAct(ToolError):
    """The error when a page of a crawl redirects to an address that logs out or acts."""


def may_act(target: str) -> bool:
    """Whether merely asking for this path and query, with the user's login, could act in their name."""
    return _ACTION.search(unquote(target)) is not None


class _Pace:
    """The pace at which one origin may be asked. All crawls of a toolkit share it."""

    def __init__(self) -> None:
        self.connections = asyncio.Semaphore(MAX_CONNECTIONS)
        self.not_before = 0.0
        self.delay_seconds = 0.0
        self.rest_ends = 0.0
        self.rests_in_a_row = 0

    def rest(self, asked_seconds: float | None) -> bool:
        """Start or extend a pause, and return whether it is new. Requests already under way belong to the same one."""
        now = time.monotonic()
        is_new = now >= self.rest_ends
        self.rests_in_a_row += is_new
        seconds = max(asked_seconds or 0, FIRST_REST_SECONDS * 2 ** (self.rests_in_a_row - 1))
        self.rest_ends = max(self.rest_ends, now + min(seconds, MAX_REST_SECONDS))
        return is_new


class Visit:
    """The requests of one call's crawl. Those for robots.txt, redirects and repeats count too."""

    def __init__(self, memory: MemoryCache, seconds_left: Callable[[], float]) -> None:
        self.requests_left = MAX_REQUESTS
        self.origin = ""
        """The crawl's origin, set once the first page has arrived. No later redirect may leave it."""
        self.folder = ""
        """The crawl's folder, set with `origin`. No redirect from inside it may leave it."""
        self.sitemaps: list[str] = []
        """The sitemaps that robots.txt names."""
        self.robots_allow: Callable[[str], bool] = lambda _: True
        self.seconds_left = seconds_left
        self._memory = memory
        self._paces: dict[str, _Pace] = {}
        self._rests = 0

    def accept_robots(self, url: Url, allows: Callable[[str], bool], delay_seconds: float, sitemaps: list[str]) -> None:
        self.robots_allow = allows
        self._pace(url).delay_seconds, self.sitemaps = min(delay_seconds, MAX_REST_SECONDS), sitemaps

    def check_redirect(self, source: Url, target: Url, *, may_leave: bool) -> None:
        # A manual may have a page on deleting, but no page of it has reason to turn into one.
        verbs = [set(_VERB.findall(unquote(url.target).lower())) for url in (source, target)]
        if may_act(target.target) or verbs[1] - verbs[0]:
            raise WouldAct("The page redirects to an address that logs out or acts, which a crawl does not follow.")
        path = target.target.partition("?")[0]
        leaves_folder = source.target.startswith(self.folder) and not f"{path}/".startswith(self.folder)
        if self.origin and not may_leave and (target.origin != self.origin or leaves_folder):
            raise LeftOrigin("The page redirects to another site.")

    def count_request(self) -> None:
        if not self.requests_left:
            raise VisitEnded(f"A call makes at most {MAX_REQUESTS} requests.")
        self.requests_left -= 1

    async def send(self, url: Url, send: Callable[[], Awaitable["Response"]]) -> "Response":
        """Send a request in its turn, and once more after a rest if the server is busy."""
        pace = self._pace(url)
        async with pace.connections:
            for _ in range(2):
                await self._wait_for_turn(pace)
                self.count_request()
                response = await self._in_time(send)
                if response.status_code not in BUSY_STATUSES:
                    pace.rests_in_a_row *= time.monotonic() < pace.rest_ends
                    break
                self._rests += pace.rest(_seconds_in(response.headers.get("retry-after", "")))
        return response

    async def _in_time(self, send: Callable[[], Awaitable["Response"]]) -> "Response":
        """Send with a timeout, so that a hung page frees its connection. The first page has all of the call's time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_REQUEST_SECONDS if self.origin else None):
                return await send()
        raise ToolError(f"The page did not arrive in {MAX_REQUEST_SECONDS} s.")

    async def _wait_for_turn(self, pace: _Pace) -> None:
        while (wait := max(pace.not_before, pace.rest_ends) - time.monotonic()) > 0:
            is_resting = pace.rest_ends > pace.not_before
            if is_resting and (wait > self.seconds_left() or self._rests > MAX_RESTS):
                raise VisitEnded(f"The server is busy (HTTP 429 or 503), and gets a rest of {wait:.0f} s.")
            if wait > self.seconds_left():
                raise VisitEnded(f"robots.txt asks for {pace.delay_seconds:g} s between requests.")
            await asyncio.sleep(wait)
        pace.not_before = time.monotonic() + pace.delay_seconds

    def _pace(self, url: Url) -> _Pace:
        pace = self._paces.get(url.origin) or self._memory.get(_Pace, url.origin) or _Pace()
        self._paces[url.origin] = pace
        self._memory.put(url.origin, pace, 0)
        return pace


def _seconds_in(retry_after: str) -> float | None:
    """Return the wait in a Retry-After header, which is a number of seconds or a date, or None if it is neither."""
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        if retry_after.strip().isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return None
