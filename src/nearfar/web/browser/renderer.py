"""Running a downloaded page's scripts, and taking the HTML that results."""

import asyncio
import hashlib
from contextlib import suppress
from importlib.resources import files
from typing import TYPE_CHECKING

from nearfar.errors import ToolError
from nearfar.settings import Settings
from nearfar.text.untrusted import quote_untrusted
from nearfar.web.browser.chromium import Chromium
from nearfar.web.browser.guard import SubrequestGuard
from nearfar.web.browser.interceptor import Interceptor
from nearfar.web.browser.tunnel import websocket_tunnel
from nearfar.web.hop import Hop
from nearfar.web.network import Network, Response
from nearfar.web.redirects import RedirectChain

if TYPE_CHECKING:
    from playwright.async_api import Browser, Page

MAX_SETTLE_SECONDS = 10
QUIET_SECONDS = 0.5
QUIET_SECONDS_IF_BARE = 2.5
"""The longer wait for a page with hardly any text, which is probably showing a placeholder."""
_BARE_CHARS = 200
_POLL_SECONDS = 0.1
_DOWNLOADS_PER_PAGE = 5
"""The limit on all that a page loads, as a multiple of `max_download_bytes`."""


class Renderer:
    def __init__(self, settings: Settings, network: Network) -> None:
        self._settings = settings
        self._network = network
        self._chromium = Chromium(settings)

    async def render(self, chain: RedirectChain, source: Hop, response: Response) -> Hop:
        """Return `source` after its scripts have run, or a redirect if they leave its origin."""
        if not _is_html(source):
            return source._replace(notices=[*source.notices, "This is not an HTML page, so it was not rendered."])
        self._chromium.program()
        from playwright.async_api import Error

        max_bytes = _DOWNLOADS_PER_PAGE * self._settings.max_download_bytes
        guard = SubrequestGuard(chain.gate, self._network, max_bytes, fake_ip_dns=chain.fake_ip_dns)
        interceptor = Interceptor(self._settings, self._network, guard, chain.url, _as_page(response))
        try:
            async with websocket_tunnel(guard, self._network) as port, self._chromium.running(port) as browser:
                try:
                    html, notices, quoted = await self._run(browser, chain, interceptor)
                finally:
                    interceptor.close()
        except Error as error:
            said = quote_untrusted(error.message.partition("\n")[0], 200)  # It may be what the page's script threw.
            raise ToolError(f"The browser could not render {chain.url}. Fetch it without render.{said}") from None
        rendered = source._replace(etag=None, last_modified=None, declared_bytes=None, verdicts=list(guard.verdicts))
        # What went wrong may go right next time, so such a copy is kept only for this toolkit to page through.
        if interceptor.private or guard.saw_failure or notices:
            rendered = rendered.off_disk()
        if interceptor.left_for:
            return rendered._replace(location=str(interceptor.left_for), body=b"")
        body = html.encode("utf-8", "replace")
        if len(body) > (limit := self._settings.max_download_bytes):
            notices.append(
                f"The rendered page was truncated at {limit:,} bytes. The user can raise max_download_bytes."
            )
        return rendered._replace(
            status_code=interceptor.status_code,
            content_type="text/html; charset=utf-8",
            notices=[*source.notices, *notices, *guard.notices()],
            quoted=[*quoted, *guard.quoted()],
            digest=hashlib.sha256(body[:limit]).hexdigest(),
            body=body[:limit],
        )

    async def aclose(self) -> None:
        await self._chromium.aclose()

    async def _run(
        self, browser: "Browser", chain: RedirectChain, interceptor: Interceptor
    ) -> tuple[str, list[str], list[str]]:
        """Load the page, and return its HTML, notices about it, and the lines that those refer to."""
        page = await browser.new_page(user_agent=self._settings.user_agent, accept_downloads=False)
        # Chromium's switches already keep WebRTC from sending; this also hides the machine's addresses from it.
        await page.context.add_init_script("delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;")
        session = await page.context.new_cdp_session(page)
        main_frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        await interceptor.attach(await browser.new_browser_cdp_session(), main_frame)
        url = chain.url._replace(userinfo="", fragment=chain.route)
        for name, value in chain.cookies.items():
            await session.send("Network.setCookie", {"name": name, "value": value, "url": url.origin})
        await page.goto(str(url), wait_until="commit", timeout=0)
        notices, quoted = [], []
        seconds = min(MAX_SETTLE_SECONDS, self._settings.timeout / 3)
        try:
            async with asyncio.timeout(seconds):
                await _settle(page, interceptor)
        except TimeoutError:
            notices.append(f"The page was still busy after {seconds:.2g} s, so it may be incomplete.")
            await session.send("Emulation.setScriptExecutionDisabled", {"value": True})
            await session.send("Runtime.terminateExecution")
        if interceptor.left_for:
            return "", notices, []
        if page.url.partition("#")[0] != url.origin + url.target:
            notices.append("A script moved the page to the address below.")
            quoted.append(f"Moved to {page.url[:500]}")
        snapshot = files(__package__).joinpath("snapshot.js").read_text("utf-8")
        return str(await page.evaluate(snapshot, self._settings.max_download_bytes + 1)), notices, quoted


async def _settle(page: "Page", interceptor: Interceptor) -> None:
    """Wait until nothing is loading and the amount of text has stopped changing."""
    from playwright.async_api import Error

    clock = asyncio.get_running_loop().time
    length, changed_at = 0, clock()
    while not interceptor.left_for:
        await asyncio.sleep(_POLL_SECONDS)
        previous, length = length, -1
        with suppress(Error):  # The page is between two documents.
            length = await page.evaluate("document.body?.innerText.length ?? 0")
        if length != previous or interceptor.busy:
            changed_at = clock()
        elif clock() - changed_at >= (QUIET_SECONDS if length >= _BARE_CHARS else QUIET_SECONDS_IF_BARE):
            return


def _is_html(source: Hop) -> bool:
    if source.content_type:
        return "html" in source.content_type.lower()
    return source.body[:1024].lstrip().startswith(b"<")


def _as_page(response: Response) -> Response:
    """Return the reply with headers that make the browser show it instead of saving it."""
    headers = response.headers.copy()
    headers.pop("content-disposition", None)
    headers.setdefault("content-type", "text/html")
    return response._replace(headers=headers)
