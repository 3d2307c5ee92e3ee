"""Finding, starting and stopping a Chromium that is cut off from the network."""

import asyncio
import ntpath
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nearfar.errors import ToolError
from nearfar.runtime.processes import UnsuitableLoop
from nearfar.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser

MAX_BROWSERS = 2
MAX_SCRIPT_HEAP_MEGABYTES = 512
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_MACOS_APPLICATIONS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_PROGRAMS = (
    r"Google\Chrome\Application\chrome.exe",
    r"Chromium\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
)


def install_locations(platform: str, environment: Mapping[str, str]) -> list[str]:
    """Return the paths where installers put a browser off PATH, best first. `platform` is as in `sys.platform`."""
    if platform == "darwin":
        folders = ["/Applications", *([f"{home}/Applications"] if (home := environment.get("HOME")) else [])]
        return [f"{folder}/{name}.app/Contents/MacOS/{name}" for name in _MACOS_APPLICATIONS for folder in folders]
    if platform == "win32":
        variables = {name.upper(): value for name, value in environment.items()}
        folders = [variables.get(name, "") for name in ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")]
        # An MCP client may pass on none of those.
        drive = variables.get("SYSTEMDRIVE") or "C:"
        folders += [rf"{drive}\Program Files", rf"{drive}\Program Files (x86)"]
        paths = (ntpath.join(folder, program) for program in _WINDOWS_PROGRAMS for folder in folders if folder)
        return list(dict.fromkeys(paths))
    return []


class Chromium:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._slots = asyncio.Semaphore(MAX_BROWSERS)
        self._owners: set[asyncio.Task[None]] = set()

    def program(self) -> str:
        """Return the browser's path. Raises ToolError if it, or Playwright, is missing."""
        if not find_spec("playwright"):
            raise ToolError(
                "render needs Playwright. The user can install nearfar with its browser extra, "
                "or run: pip install playwright"
            )
        if chosen := self._settings.browser_path:
            if path := shutil.which(os.path.expanduser(chosen)):
                return path
            raise ToolError(f"browser_path is {chosen}, which is not a program. The user can point it at Chromium.")
        for candidate in (*_PROGRAMS, *install_locations(sys.platform, os.environ)):
            # On Windows `which` also looks in the current folder, where a cloned repository could have put a program.
            if (path := shutil.which(candidate)) and os.path.isabs(path):
                return path
        raise ToolError(
            "render needs Chromium, Chrome or Edge, which is not on PATH or in its usual folder. "
            "The user can install one, or set browser_path."
        )

    @asynccontextmanager
    async def running(self, tunnel_port: int) -> AsyncIterator["Browser"]:
        """Run a new browser, whose WebSockets go to the proxy at `tunnel_port` and whose other traffic goes nowhere.

        A task of its own starts and stops it: cancelled halfway through either, Playwright leaves processes behind.
        """
        async with self._slots:
            started: asyncio.Future[Browser] = asyncio.get_running_loop().create_future()
            finished = asyncio.Event()
            owner = asyncio.create_task(self._own(tunnel_port, started, finished))
            self._owners.add(owner)
            owner.add_done_callback(self._owners.discard)
            try:
                yield await started
            finally:
                finished.set()
                await asyncio.wait([owner])

    async def aclose(self) -> None:
        if self._owners:
            await asyncio.wait(self._owners)

    async def _own(self, tunnel_port: int, started: "asyncio.Future[Browser]", finished: asyncio.Event) -> None:
        try:
            from playwright.async_api import async_playwright

            with tempfile.TemporaryDirectory(prefix="nearfar-", ignore_cleanup_errors=True) as scratch:
                async with async_playwright() as playwright:
                    if started.cancelled():
                        return
                    browser = await playwright.chromium.launch(
                        executable_path=self.program(),
                        args=_switches(tunnel_port),
                        # Chromium refuses to start its sandbox as root.
                        chromium_sandbox=not hasattr(os, "geteuid") or os.geteuid() != 0,
                        env={**os.environ, "XDG_CONFIG_HOME": scratch, "XDG_CACHE_HOME": scratch},
                        timeout=self._settings.timeout * 1000,
                    )
                    if not started.cancelled():
                        started.set_result(browser)
                        await finished.wait()
                    await browser.close()
        except Exception as error:
            if not started.done():
                started.set_exception(_start_failure(error))


def _switches(tunnel_port: int) -> list[str]:
    return [
        # Only WebSockets prefer the `socks` entry. The page's other requests are intercepted before they reach a proxy,
        # so what is left for the other two is Chromium's own traffic.
        f"--proxy-server=http=nowhere.invalid:1;https=nowhere.invalid:1;socks=http://127.0.0.1:{tunnel_port}",
        "--proxy-bypass-list=<-loopback>",
        "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--disable-quic",
        "--block-new-web-contents",
        f"--js-flags=--max-old-space-size={MAX_SCRIPT_HEAP_MEGABYTES}",
    ]


def _start_failure(error: Exception) -> ToolError:
    if isinstance(error, NotImplementedError):
        return UnsuitableLoop()
    if "sandboxing failed" in str(error) or "No usable sandbox" in str(error):
        return ToolError(
            "Chromium could not start its sandbox, and pages are not run without it. "
            "The user can install the system's chromium-sandbox package, or allow user namespaces."
        )
    cause = str(error).partition("\n")[0]
    return ToolError(f"Chromium did not start ({cause}). The user can set browser_path to one that works.")
