"""Answering the browser's HTTP requests with our own client.

Requests are intercepted for the browser as a whole. That covers frames, workers and each step of a redirect, which
Playwright's routes do not. It also gives pages the same certificates, proxies, logins and limits as any fetch.
"""

import asyncio
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from nearfar.errors import ToolError
from nearfar.settings import Settings
from nearfar.text.urls import Url, parse_url
from nearfar.web.browser.guard import SubrequestGuard
from nearfar.web.failures import NetworkFailure
from nearfar.web.network import Network, Response
from nearfar.web.redirects import login_headers, merge_headers

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

MAX_PARALLEL_REQUESTS = 16
_TEXTLESS = ("Image", "Media", "Font", "Ping", "CSPViolationReport", "Prefetch")
_FRAMING_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "connection")


class Interceptor:
    def __init__(self, settings: Settings, network: Network, guard: SubrequestGuard, url: Url, first: Response) -> None:
        """Answer the requests of the page at `url`. `first` is that page, which was downloaded already."""
        self._settings = settings
        self._network = network
        self._guard = guard
        self._origin = url.origin
        self._first: Response | None = first
        self._slots = asyncio.Semaphore(MAX_PARALLEL_REQUESTS)
        self._tasks: set[asyncio.Task[None]] = set()
        self._main_frame = ""
        self._open = True
        self.status_code = first.status_code
        self.private = False
        """Whether the page loaded something that must stay off the disk."""
        self.left_for: Url | None = None
        """The URL on another origin that a script tried to go to. That is a redirect, for the gate to judge."""

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    async def attach(self, browser: "CDPSession", main_frame: str) -> None:
        def on_request(event: dict[str, Any]) -> None:
            if self._open:
                task = asyncio.create_task(self._answer(browser, event))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

        self._main_frame = main_frame
        browser.on("Fetch.requestPaused", on_request)
        await browser.send("Fetch.enable")

    def close(self) -> None:
        self._open = False
        for task in self._tasks:
            task.cancel()

    async def _answer(self, browser: "CDPSession", event: dict[str, Any]) -> None:
        from playwright.async_api import Error

        response = None
        with suppress(ToolError):
            response = await self._load(event)
        with suppress(Error):  # The page has dropped the request.
            if response:
                await browser.send("Fetch.fulfillRequest", {"requestId": event["requestId"], **_for_browser(response)})
            else:
                # Of all the reasons, only this one leaves the page in place when it is a navigation that fails.
                await browser.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})

    async def _load(self, event: dict[str, Any]) -> Response | None:
        request, kind = event["request"], event["resourceType"]
        url = parse_url(request["url"] + request.get("urlFragment", ""))
        navigates = kind == "Document" and event["frameId"] == self._main_frame
        if navigates and self._first:
            first, self._first = self._first, None
            return first
        if navigates and url.origin != self._origin:
            self.left_for = url
            return None
        is_icon = kind == "Other" and request["headers"].get("Accept", "").startswith("image/")
        if not self._guard.permits(url) or kind in _TEXTLESS or is_icon:
            return None
        try:
            async with self._slots:
                response = await self._send(url, request)
        except NetworkFailure as failure:
            self._guard.record_failure(url, failure.cause)
            return None
        if response and navigates and not response.location:
            self.status_code = response.status_code
        return response

    async def _send(self, url: Url, request: dict[str, Any]) -> Response | None:
        if (addresses := await self._guard.admit(url)) is None:
            return None
        headers = {name.lower(): value for name, value in request["headers"].items()}
        headers["user-agent"] = self._settings.user_agent
        # A page must not borrow the user's login for another site, nor a foreign frame the page's.
        if url.origin == self._origin == headers.get("origin", self._origin):
            headers = merge_headers(headers, login_headers(url, self._settings))
        parts = [b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", [])]
        content = None if request["method"] in ("GET", "HEAD") else b"".join(parts)
        response = await self._network.send(request["method"], url, addresses, headers, content)
        self._guard.loaded_bytes += len(response.body.content)
        self.private = self.private or response.no_store
        if response.body.over_limit or response.body.damage:
            raise NetworkFailure(url, response.body.damage or "the reply is larger than max_download_bytes")
        return response


def _for_browser(response: Response) -> dict[str, Any]:
    headers = [(name, value) for name, value in response.headers.multi_items() if name not in _FRAMING_HEADERS]
    return {
        "responseCode": response.status_code,
        "responsePhrase": "-",  # Chromium needs one for a status that it does not know.
        "binaryResponseHeaders": b64encode("\0".join(map(": ".join, headers)).encode("latin-1")).decode(),
        "body": b64encode(response.body.content).decode(),
    }
