"""The state of one fetch as it follows redirects: where it has been, and what it may send to whom."""

from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from nearfar.errors import ToolError
from nearfar.permissions.gate import Gate
from nearfar.settings import Settings
from nearfar.urls import Url, join_url

MAX_REDIRECTS = 5


def login_headers(url: Url, settings: Settings) -> dict[str, str]:
    """What the user configured for exactly this origin, and the login in the URL itself."""
    headers = {}
    if url.userinfo:
        user, _, password = url.userinfo.partition(":")
        headers["authorization"] = "Basic " + b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
    for credentials in settings.credentials:
        if credentials.origin == url.origin:
            headers |= credentials.request_headers()
    return headers


def merge_headers(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    """Both, with `second` winning header by header, and cookie by cookie."""
    if "cookie" not in first or "cookie" not in second:
        return first | second
    pairs = (pair.strip().partition("=") for pair in f"{first['cookie']};{second['cookie']}".split(";"))
    return first | second | {"cookie": _cookie_header({name: value for name, _, value in pairs if name})}


def _cookie_header(cookies: dict[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


class RedirectChain:
    def __init__(
        self, url: Url, gate: Gate, *, fresh: bool = False, render: bool = False, obeys_robots: bool = False
    ) -> None:
        self.gate = gate
        self.fresh = fresh
        self.render = render
        self.obeys_robots = obeys_robots
        self._trail = [url]
        self._cookies: dict[str, dict[str, str]] = {}

    @property
    def url(self) -> Url:
        return self._trail[-1]

    @property
    def route(self) -> str:
        """The fragment, if it is of the kind that tells a script which page to show, such as `#/guide`."""
        return self.url.fragment if self.url.fragment.startswith(("/", "!")) else ""

    @property
    def cookies(self) -> dict[str, str]:
        """Those that the current origin has set along this chain."""
        return self._cookies.setdefault(self.url.origin, {})

    async def admit(self, addresses: Iterable[str]) -> None:
        for address in addresses:
            await self.gate.admit_address(self.url, address)

    def accept_cookies(self, set_cookie_lines: Iterable[str]) -> None:
        """Some sites redirect until a cookie comes back. Theirs last for this fetch, and go to their origin only."""
        pairs = (line.partition(";")[0].partition("=") for line in set_cookie_lines)
        self.cookies.update({name.strip(): value.strip() for name, equals, value in pairs if equals})

    def with_cookies(self, headers: dict[str, str]) -> dict[str, str]:
        return merge_headers(headers, {"cookie": _cookie_header(self.cookies)}) if self.cookies else headers

    async def follow(self, location: str) -> None:
        """Move to where the current URL redirects, if the gate admits that."""
        try:
            target = join_url(self.url, location)
        except ToolError as error:
            raise ToolError(f"{self.url} redirects to {location[:200]!r}, which cannot be fetched. {error}") from None
        if len(self._trail) > MAX_REDIRECTS:
            if target in self._trail:
                cause = f"it is a redirect loop, which returns to {target}. The page may need a login"
            else:
                cause = f"the limit is {MAX_REDIRECTS}. To go on, fetch {target}"
            raise ToolError(f"Too many redirects fetching {self._trail[0]}: {cause}", {"url": str(target)})
        self._trail.append(target._replace(fragment=target.fragment or self.url.fragment))
        await self.gate.admit_url(self.url, redirected_from=self._trail[-2])
