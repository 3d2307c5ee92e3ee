"""Loopback sites, toolkits that close themselves, and a DNS that never leaves the process."""

import ipaddress
import socket
from contextlib import AsyncExitStack, ExitStack

import pytest
from loopback import serve

from nearfar import Settings, Toolkit


@pytest.fixture
def start_site():
    with ExitStack() as stack:
        yield lambda routes=(), tls=None: stack.enter_context(serve(routes, tls))


@pytest.fixture
def site(start_site):
    return start_site({"/": "<p>Home page</p>"})


@pytest.fixture
def other(start_site):
    """A second site. While no rule allows its port, it stands for a forbidden address."""
    return start_site({"*": "<p>Other page</p>"})


@pytest.fixture
async def open_toolkit(tmp_path):
    async with AsyncExitStack() as stack:

        def open_one(*allow, deny=(), approve=None, **settings):
            settings = Settings(**{"cache_dir": tmp_path / "cache", **settings})
            toolkit = Toolkit(tmp_path, allow=allow, deny=deny, approve=approve, settings=settings)
            stack.push_async_callback(toolkit.aclose)
            return toolkit

        yield open_one


@pytest.fixture
def fetcher(open_toolkit):
    """Like `open_toolkit`, but gives a function that fetches with that toolkit."""

    def make(*allow, **options):
        toolkit = open_toolkit(*allow, **options)
        return lambda url, **arguments: toolkit.call("web_fetch", {"url": url, **arguments})

    return make


@pytest.fixture
def fetch(fetcher, site):
    return fetcher(site.rule)


class Dns:
    def __init__(self):
        self.names = {"localhost": ["127.0.0.1"]}
        """Each name's addresses, or a function that returns them."""
        self.asked = []

    def getaddrinfo(self, host, port, *_, **__):
        try:
            addresses = [str(ipaddress.ip_address(host))]
        except ValueError:
            self.asked.append(host)
            if host not in self.names:
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known") from None
            addresses = self.names[host]() if callable(self.names[host]) else self.names[host]
        families = [socket.AF_INET6 if ":" in address else socket.AF_INET for address in addresses]
        return [
            (family, socket.SOCK_STREAM, 6, "", (each, port or 0))
            for family, each in zip(families, addresses, strict=True)
        ]


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    fake = Dns()
    monkeypatch.setattr(socket, "getaddrinfo", fake.getaddrinfo)
    return fake


@pytest.fixture
def cache_files(tmp_path):
    return lambda: sorted(file for file in (tmp_path / "cache").rglob("*") if file.is_file())
