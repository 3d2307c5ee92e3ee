"""URLs and hosts in one canonical spelling, so that the gate judges exactly what the client will request."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from nearfar.errors import ToolError
from nearfar.text import lazy_regex

MAX_URL_CHARS = 8192
MAX_HOST_CHARS = 254
DEFAULT_PORTS = {"http": 80, "https": 443}

_NUMBER = lazy_regex(r"0x[0-9a-f]*|[0-9]+")
_HOST_NAME = lazy_regex(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
# /owner/repo/blob/main/src/app.py
_GITHUB_BLOB = lazy_regex(r"/([^/]+/[^/]+)/blob/([^/]+/.*[^/])")
_KEPT_IN_URL = "%/:?#@!$&'()*+,;=[]~|^"
_PRIVATE_NAMES = (".localhost", ".local", ".internal", ".home.arpa")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
# Older Python releases count most of this block as global.
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")


class Url(NamedTuple):
    scheme: str
    host: str
    """Lower-case ASCII. An IPv6 address has no brackets."""
    port: int
    target: str
    """The path and query, percent-encoded."""
    userinfo: str = ""
    fragment: str = ""

    @property
    def bracketed_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def authority(self) -> str:
        """The host, with the port unless it is the scheme's own."""
        return self.bracketed_host + ("" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    def __str__(self) -> str:
        user = f"{self.userinfo}@" if self.userinfo else ""
        fragment = f"#{self.fragment}" if self.fragment else ""
        return f"{self.scheme}://{user}{self.authority}{self.target}{fragment}"


def parse_url(text: str) -> Url:
    """Read an http or https URL as a browser's address bar would."""
    text = text.strip()
    if not text.lower().startswith(("http://", "https://")):
        raise ToolError("URL must start with http:// or https://")
    if len(text) > MAX_URL_CHARS:
        raise ToolError(f"The URL has {len(text):,} characters; the limit is {MAX_URL_CHARS:,}.")
    try:
        parts = urlsplit(_forward_slashes(text))
        return Url(
            scheme=parts.scheme,
            host=canonical_host(parts.hostname or ""),
            port=DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port,
            target=_encode(_without_dot_segments(parts.path) + (f"?{parts.query}" if parts.query else "")),
            userinfo=quote(parts.netloc.rpartition("@")[0], safe="%:"),
            fragment=_encode(parts.fragment),
        )
    except ValueError as error:
        raise ToolError(f"Invalid URL {text!r}: {error}.") from None


def join_url(base: Url, reference: str) -> Url:
    """Where a link or redirect on `base` leads. The login in `base` stays within its origin."""
    try:
        url = parse_url(urljoin(base.origin + base.target, _forward_slashes(reference.strip())))
    except ValueError as error:
        raise ToolError(f"Invalid URL {reference[:200]!r}: {error}.") from None
    return url._replace(userinfo=url.userinfo or base.userinfo) if url.origin == base.origin else url


def _forward_slashes(text: str) -> str:
    return re.sub(r"^[^?#]*", lambda before_query: before_query[0].replace("\\", "/"), text)


def _without_dot_segments(path: str) -> str:
    kept: list[str] = []
    dots = ""
    for segment in path.split("/")[1:]:
        dots = segment.lower().replace("%2e", ".")
        if dots == "..":
            del kept[-1:]
        elif dots != ".":
            kept.append(segment)
    return "/" + "/".join([*kept, ""] if dots in (".", "..") else kept)


def _encode(text: str) -> str:
    return quote(text, safe=_KEPT_IN_URL, errors="surrogateescape")


def canonical_host(host: str) -> str:
    """Return a host's standard spelling: `0x7f.1` is `127.0.0.1`. Raises ValueError for what is no host."""
    host = unquote(host).lower()
    if ":" in host:
        address = ipaddress.IPv6Address(host.partition("%")[0])
        return str(address.ipv4_mapped or address)
    if len(host) > MAX_HOST_CHARS:
        raise ValueError(f"the host name is longer than {MAX_HOST_CHARS} characters")
    if not host.isascii():
        import idna

        # Not `idna.encode`, which rejects names that browsers open, such as those with an underscore or an emoji.
        labels = idna.uts46_remap(host, std3_rules=False).split(".")
        host = ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)
    host = host.removesuffix(".")
    if not _HOST_NAME.fullmatch(host):
        raise ValueError(f"{host!r} is not a host name" if host else "it has no host")
    labels = host.split(".")
    return _ipv4_from_numbers(labels) if _NUMBER.fullmatch(labels[-1]) else host


def _ipv4_from_numbers(labels: list[str]) -> str:
    """Read an address from one to four decimal, octal or hexadecimal numbers. The last fills the remaining bytes."""
    if len(labels) <= 4 and all(_NUMBER.fullmatch(label) for label in labels):
        *leading, last = (
            int(label[2:] or "0", 16) if label.startswith("0x") else int(label, 8 if label.startswith("0") else 10)
            for label in labels
        )
        width = 4 - len(leading)
        if all(number < 256 for number in leading) and last < 256**width:
            return str(ipaddress.IPv4Address(bytes(leading) + last.to_bytes(width)))
    raise ValueError(f"{'.'.join(labels)!r} is not an IPv4 address")


def is_private(host: str) -> bool:
    """Whether a canonical host is known, without a DNS query, to be no public address."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        # Only a local network knows a name without a dot. Behind a proxy, no address would show that.
        return "." not in host or f".{host}".endswith(_PRIVATE_NAMES)
    if isinstance(address, ipaddress.IPv4Address):
        return not address.is_global or address.is_multicast or address in _PROTOCOL_ASSIGNMENTS
    translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    if inner := address.ipv4_mapped or address.sixtofour or translated:
        return is_private(str(inner))
    return not address.is_global or address not in _GLOBAL_UNICAST


def is_loopback(host: str) -> bool:
    """Whether a canonical host means this machine. Development servers often give their address as `0.0.0.0`."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def with_proxy_scheme(proxy: str) -> str:
    """A proxy is often written as `host:port` alone."""
    return proxy if "://" in proxy else f"http://{proxy}"


def requested_url(text: str) -> Url:
    """What is fetched for a URL as written: the raw file for a file's page on GitHub, and otherwise that URL."""
    url = parse_url(text)
    if url.authority in ("github.com", "www.github.com") and not url.userinfo:
        # A ref may hold slashes, so ref and path stay together for GitHub to tell apart.
        blob = _GITHUB_BLOB.fullmatch(url.target.partition("?")[0])
        if blob:
            return Url("https", "raw.githubusercontent.com", 443, f"/{blob[1]}/{blob[2]}", fragment=url.fragment)
    return url
