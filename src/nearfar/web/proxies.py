"""Which proxy, if any, the usual variables choose for a URL."""

import ipaddress
import os
from contextlib import suppress

from nearfar.urls import Url


def proxy_for(url: Url) -> str | None:
    """The proxy's URL, which may hold a password."""
    proxy = _variable(f"{url.scheme}_proxy") or _variable("all_proxy")
    if not proxy or any(_exempts(entry, url) for entry in _variable("no_proxy").lower().replace(",", " ").split()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name, os.environ.get(name.upper(), "")).strip()


def _exempts(entry: str, url: Url) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry, strict=False)
    name = entry.removesuffix(f":{url.port}").lstrip("*").strip(".[]")
    return entry == "*" or f".{url.host}".endswith(f".{name}")
