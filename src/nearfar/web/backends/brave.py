"""The Brave Search API."""

import asyncio
import math
import random
import re
import time
from collections import deque
from weakref import WeakValueDictionary

import httpx2

from nearfar.web.backends import Query, SearchFailure
from nearfar.web.backends.reading import Findings, http_failure, json_field, json_hits, unrecognised, without_exclusions

_QUOTA_CODES = ("QUOTA_LIMITED", "USAGE_LIMIT_EXCEEDED")
_KNOWN_CODES = ("SUBSCRIPTION_TOKEN_INVALID", "RATE_LIMITED", *_QUOTA_CODES)
MAX_QUERY_WORDS = 50
MAX_QUERY_CHARS = 400
MAX_ATTEMPTS = 3
MAX_RETRY_AFTER_SECONDS = 3
_WINDOW_SECONDS = 1.05
"""The rate limit's window: Brave's one second, and a margin for uneven latency."""
_POLL_SECONDS = 0.02


class _RateLimiter:
    """A first-come queue. It polls, so that it sees a new interval at once and belongs to no one event loop."""

    def __init__(self, interval_seconds: float) -> None:
        self.interval_seconds = interval_seconds
        self._last_start = -math.inf
        self._paused_until = -math.inf
        self._queue: deque[object] = deque()

    @property
    def was_paused(self) -> bool:
        return self._paused_until > -math.inf

    async def acquire(self) -> None:
        ticket = object()
        self._queue.append(ticket)
        try:
            while self._queue[0] is not ticket or time.monotonic() < self._next_start():
                await asyncio.sleep(_POLL_SECONDS)
            self._last_start = time.monotonic()
        finally:
            self._queue.remove(ticket)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _next_start(self) -> float:
        return max(self._last_start + self.interval_seconds, self._paused_until)


_limiters: WeakValueDictionary[tuple[str, str], _RateLimiter] = WeakValueDictionary()
"""The rate limiter for each URL and key. The limit belongs to the key, so toolkits that share one queue together."""


class Brave:
    name = "brave"

    def __init__(self, url: str, key: str) -> None:
        self._url = url
        self._headers = {"X-Subscription-Token": key.strip(), "Accept": "application/json"}
        # The slowest plan is assumed until a reply tells which this is.
        self._limiter = _limiters.setdefault((url, key), _RateLimiter(_WINDOW_SECONDS))

    async def search(self, query: Query, client: httpx2.AsyncClient) -> Findings:
        sent = _within_limits(query)
        parameters = {
            "q": without_exclusions(sent.text_with_site),
            "count": str(query.max_results),
            "text_decorations": "false",
            "spellcheck": "false",  # It would search for a common word in place of a rare identifier.
        }
        if query.freshness:
            parameters["freshness"] = f"p{query.freshness[0]}"
        response = await self._get(client, httpx2.URL(self._url).copy_merge_params(parameters))
        if response.status_code != 200:
            raise _failure(response)
        found = _findings(response)
        if sent != query:
            found.notices.append(f"was sent only the first {len(sent.text.split())} words, as it takes no more.")
        return found

    async def _get(self, client: httpx2.AsyncClient, url: httpx2.URL) -> httpx2.Response:
        for attempt in range(MAX_ATTEMPTS):
            # Other processes may use the key too, and must not all retry at the same moment.
            await asyncio.sleep(random.uniform(0, attempt))
            await self._limiter.acquire()
            response = await client.get(url, headers=self._headers)
            limited = response.status_code == 429 and not _out_of_quota(response)
            if per_second := next(iter(_numbers(response, "x-ratelimit-limit")), 0):
                self._limiter.interval_seconds = _WINDOW_SECONDS / per_second
            elif limited or not self._limiter.was_paused:
                self._limiter.interval_seconds = _WINDOW_SECONDS if limited else 0
            wait = max([1, *_numbers(response, "retry-after")])
            if not limited or wait > MAX_RETRY_AFTER_SECONDS:
                break
            self._limiter.pause(wait)
        return response


def _within_limits(query: Query) -> Query:
    """Drop the query's last words until it is within Brave's limits, counting `site` and quotation marks."""
    while " " in query.text:
        sent = without_exclusions(query.text_with_site)
        if len(sent.split()) <= MAX_QUERY_WORDS and len(sent) <= MAX_QUERY_CHARS:
            break
        query = query._replace(text=query.text.rpartition(" ")[0])
    return query


def _findings(response: httpx2.Response) -> Findings:
    """Read the `web` results, or else `news` and `discussions`. Brave leaves out a section that is empty."""
    web = json_field(response, "web")
    if web is None and json_field(response, "type") != "search" and not json_field(response, "query"):
        raise unrecognised("brave_url")
    results = [] if web is None else json_field(response, "web", "results")
    if results == []:
        others = (json_field(response, section, "results") for section in ("news", "discussions"))
        results = [result for section in others if isinstance(section, list) for result in section]
    return json_hits(results, "description", "brave_url", date_key="page_age")


def _numbers(response: httpx2.Response, header: str) -> list[int]:
    """Return the numbers in a header. A rate limit header holds one for the second and one for the month."""
    return [int(number) for number in re.findall(r"[0-9]{1,12}", response.headers.get(header, ""))]


def _out_of_quota(response: httpx2.Response) -> bool:
    limit, remaining = _numbers(response, "x-ratelimit-limit")[1:], _numbers(response, "x-ratelimit-remaining")[1:]
    # A monthly limit of 0 means that there is none.
    spent = response.status_code == 429 and any(limit) and remaining == [0]
    return spent or json_field(response, "error", "code") in _QUOTA_CODES


def _failure(response: httpx2.Response) -> SearchFailure:
    code, status = json_field(response, "error", "code"), response.status_code
    seen = f"HTTP {status} {code}" if code in _KNOWN_CODES else f"HTTP {status}"
    if code == "SUBSCRIPTION_TOKEN_INVALID" or status in (401, 403):
        return SearchFailure(f"the API key was rejected as invalid ({seen}). Check brave_api_key (BRAVE_API_KEY).")
    if _out_of_quota(response):
        return SearchFailure(f"the plan's quota is used up ({seen}). Wait for it to renew, or raise it.")
    detail = json_field(response, "error", "detail")
    return http_failure(response, "brave_url", f"{code}: {detail}" if code and detail else code)
