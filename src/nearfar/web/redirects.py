"""The state of one fetch as it follows redirects: where it has been, and what it may send to whom."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_to_bytes

from nearfar.errors import Refused, ToolError
from nearfar.permissions.gate import Gate
from nearfar.permissions.rules import FETCH
from nearfar.runtime.limits import Lease
from nearfar.settings import Settings
from nearfar.text.untrusted import quote_untrusted
from nearfar.text.urls import MAX_URL_CHARS, Url, join_url
from nearfar.web.proxies import FAKE_IP_RANGE, is_fake_ip
from nearfar.web.visits import Visit

MAX_REDIRECTS = 5
MAX_NEW_WORDS = 2
MAX_NEW_CHARS = 20

_MAX_QUOTED_LOCATION_CHARS = 200


def is_plain_redirect(asked: Url, target: Url) -> bool:
    """Whether `target` adds too little to what was asked for to carry a message, as `/docs/` to `/en/latest/docs/`.

    A server chose any other address, which therefore stands only between the marks around untrusted text.
    """
    asked_words, words = (
        re.findall(r"[a-z0-9]+", f"{url.host}{url.target}#{url.fragment}".lower()) for url in (asked, target)
    )
    new = list((Counter(words) - Counter(asked_words)).elements())
    return (
        not target.userinfo.removeprefix(asked.userinfo)
        and len(new) <= MAX_NEW_WORDS
        and len("".join(new)) <= MAX_NEW_CHARS
        and len(str(target)) <= len(str(asked)) + 2 * MAX_NEW_CHARS
    )


def login_headers(url: Url, settings: Settings) -> dict[str, str]:
    """Return the headers that the user configured for exactly this origin, and the login in the URL itself."""
    headers = {}
    if url.userinfo:
        user, _, password = url.userinfo.partition(":")
        headers["authorization"] = "Basic " + b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
    for credentials in settings.credentials:
        if credentials.origin == url.origin:
            headers |= credentials.request_headers()
    return headers


def merge_headers(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    """Merge two sets of headers, with `second` winning header by header, and cookie by cookie."""
    if "cookie" not in first or "cookie" not in second:
        return first | second
    pairs = (pair.strip().partition("=") for pair in f"{first['cookie']};{second['cookie']}".split(";"))
    return first | second | {"cookie": _cookie_header({name: value for name, _, value in pairs if name})}


def _cookie_header(cookies: dict[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


class RedirectChain:
    def __init__(
        self,
        url: Url,
        gate: Gate,
        lease: Lease,
        *,
        fresh: bool = False,
        render: bool = False,
        obeys_robots: bool = False,
        revalidates: bool = False,
        fake_ip_dns: bool = False,
        visit: Visit | None = None,
    ) -> None:
        self.gate = gate
        self.lease = lease
        self.fresh = fresh
        self.render = render
        self.obeys_robots = obeys_robots
        self.revalidates = revalidates
        self.fake_ip_dns = fake_ip_dns
        self.visit = visit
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
        """The cookies that the current origin has set along this chain."""
        return self._cookies.setdefault(self.url.origin, {})

    async def admit(self, addresses: Sequence[str]) -> None:
        fakes = [address for address in addresses if is_fake_ip(self.url, address)]
        try:
            for address in addresses:
                if not (self.fake_ip_dns and address in fakes):
                    await self.gate.admit_address(self.url, address)
        except Refused as refusal:
            if self.fake_ip_dns or not fakes:
                raise
            advice = f"If a VPN resolves every name into {FAKE_IP_RANGE}, the user can set fake_ip_dns = true."
            raise Refused(f"{refusal}\n{advice}", refusal.data) from None

    def accept_cookies(self, set_cookie_lines: Iterable[str]) -> None:
        """Keep cookies for this fetch and their origin only, since some sites redirect until a cookie comes back."""
        pairs = (line.partition(";")[0].partition("=") for line in set_cookie_lines)
        self.cookies.update({name.strip(): value.strip() for name, equals, value in pairs if equals})

    def with_cookies(self, headers: dict[str, str]) -> dict[str, str]:
        return merge_headers(headers, {"cookie": _cookie_header(self.cookies)}) if self.cookies else headers

    def with_addresses_marked(self, error: ToolError) -> ToolError:
        """Move each address and host that a server chose from the error's message to between the untrusted marks."""
        message, quoted = str(error), list[str]()
        for url in sorted(set(self._trail[1:]), key=lambda url: -len(str(url))):
            if str(url) in message and not is_plain_redirect(self._trail[0], url):
                message = message.replace(str(url), f"address {len(quoted) + 1} below")
                quoted.append(f"Address {len(quoted) + 1}: {url}")
        first = self._trail[0]
        for url in sorted(set(self._trail[1:]), key=lambda url: -len(url.authority)):
            if url.host in message and not is_plain_redirect(first, first._replace(host=url.host)):
                name = f"HOST{len(quoted) + 1}"
                rule = f", so the rule is {FETCH}({url.authority})" if f"{FETCH}({url.authority})" in message else ""
                message = message.replace(url.authority, name).replace(url.host, name)
                quoted.append(f"{name} is {url.authority}{rule}")
        error.args = (message + quote_untrusted("\n".join(quoted), MAX_URL_CHARS),)
        return error

    async def follow(self, location: str) -> None:
        """Move to where the current URL redirects, if the gate admits that."""
        try:
            target = join_url(self.url, location)
        except ToolError:
            cause = "a URL that is not valid" if location.lower().startswith(("http", "/")) else "no http or https URL"
            said = quote_untrusted(f"Location: {location}", _MAX_QUOTED_LOCATION_CHARS)
            raise ToolError(f"{self.url} redirects to {cause}, which cannot be fetched.{said}") from None
        if self.visit:
            self.visit.check_redirect(
                self.url, target, may_leave=not self.obeys_robots
            )  # Only robots.txt may be anywhere.
        if len(self._trail) > MAX_REDIRECTS:
            is_loop = target in self._trail
            self._trail.append(target)
            if is_loop:
                cause = f"it is a redirect loop, which returns to {target}. The page may need a login"
            else:
                cause = f"the limit is {MAX_REDIRECTS}. To go on, fetch {target}"
            raise ToolError(f"Too many redirects fetching {self._trail[0]}: {cause}", {"url": str(target)})
        self._trail.append(target._replace(fragment=target.fragment or self.url.fragment))
        await self.gate.admit_url(self.url, redirected_from=self._trail[-2])
