"""The state of one fetch as it follows redirects: where it has been, and what it may send to whom."""

from base64 import b64encode
from urllib.parse import unquote_to_bytes

from nearfar.errors import ToolError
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


class Visit:
    def __init__(self, url: Url) -> None:
        self._trail = [url]
        self._cookies: dict[str, dict[str, str]] = {}

    @property
    def url(self) -> Url:
        return self._trail[-1]

    def accept_cookies(self, cookies: dict[str, str]) -> None:
        """Some sites redirect until a cookie comes back. Theirs last for this visit, and go to their origin only."""
        self._cookies.setdefault(self.url.origin, {}).update(cookies)

    def with_cookies(self, headers: dict[str, str]) -> dict[str, str]:
        if not (received := self._cookies.get(self.url.origin)):
            return headers
        configured = dict(pair.partition("=")[::2] for pair in headers.get("cookie", "").split("; ") if pair)
        return headers | {"cookie": "; ".join(f"{name}={value}" for name, value in (configured | received).items())}

    def follow(self, location: str) -> None:
        """Move to where the current URL redirects."""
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
