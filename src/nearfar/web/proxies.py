"""Choosing a proxy from the settings or the environment, and recognising a VPN that fakes DNS."""

import ipaddress
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from nearfar.settings import Settings
from nearfar.text.urls import Url, is_private, with_proxy_scheme

FAKE_IP_RANGE = ipaddress.ip_network("198.18.0.0/15")
_UNIQUE_LOCAL = ipaddress.ip_network("fc00::/7")


class Proxy(NamedTuple):
    url: str
    """The proxy's URL, which may hold a password."""
    source: str
    """The setting or variable that names it."""


def proxy_for(url: Url, settings: Settings) -> Proxy | None:
    proxy = scheme_proxy(url.scheme, settings)
    return None if not proxy or any(_exempts(entry, url) for entry in exemptions(settings)) else proxy


def scheme_proxy(scheme: str, settings: Settings) -> Proxy | None:
    """Return the proxy for those URLs of the scheme that are not exempt, or None."""
    if settings.proxy_url is not None:
        address, source = settings.proxy_url.strip(), "proxy_url"
    else:
        source = _spelling(f"{scheme}_proxy" if _variable(f"{scheme}_proxy") else "all_proxy")
        address = _variable(source)
    return Proxy(with_proxy_scheme(address), source) if address else None


def exemptions(settings: Settings) -> list[str]:
    """Return the `no_proxy` entries. With `proxy_url` set no variable counts, so every client acts the same."""
    entries = settings.no_proxy
    if entries is None:
        entries = _variable("no_proxy") if settings.proxy_url is None else ""
    return (entries if isinstance(entries, str) else ",".join(entries)).lower().replace(",", " ").split()


def is_fake_ip(url: Url, address: str) -> bool:
    """Whether `address` is a VPN's fake answer for a public name, and so tells nothing about the server."""
    return ipaddress.ip_address(address) in FAKE_IP_RANGE and not is_private(url.host)


def without_fake_ipv6(url: Url, addresses: Sequence[str]) -> Sequence[str]:
    """Drop the IPv6 address that some VPNs add to a fake one, from a range that real private networks use too."""
    if not any(is_fake_ip(url, address) for address in addresses):
        return addresses
    return tuple(address for address in addresses if ipaddress.ip_address(address) not in _UNIQUE_LOCAL)


def _spelling(variable: str) -> str:
    """Return a variable's name in lower case if that is set, as curl prefers, else in upper case, as on Windows."""
    return variable if os.name != "nt" and variable in os.environ else variable.upper()


def _variable(name: str) -> str:
    return os.environ.get(_spelling(name), "").strip()


def _exempts(entry: str, url: Url) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry, strict=False)
    name = entry.removesuffix(f":{url.port}").lstrip("*").strip(".[]")
    return entry == "*" or f".{url.host}".endswith(f".{name}")
