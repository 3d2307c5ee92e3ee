"""Serving MCP over streamable HTTP: where to listen, and who is let in."""

import hmac
import ipaddress
import re
import secrets
import socket
import sys
from collections.abc import Iterable

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nearfar.errors import ConfigError
from nearfar.server.protocol import build_server
from nearfar.toolkit import Toolkit

SHUTDOWN_GRACE_SECONDS = 5
KEEP_ALIVE_SECONDS = 75
"""The life of an idle connection. It outlasts clients' and proxies', so that none is closed just as it is reused."""

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_AUTHORITY = re.compile(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::[0-9]{1,5})?", re.ASCII)


async def serve_http(toolkit: Toolkit, fetch_name: str, host: str, port: int, allowed_hosts: Iterable[str]) -> None:
    """Serve at `/mcp` until interrupted. `allowed_hosts` are further names that clients use for this server."""
    host, token = host.strip("[]").lower(), (toolkit.settings.server_token or "").strip()
    names = [host, *map(_allowed_name, allowed_hosts)]
    if not token and (exposed := [name for name in names if not _is_loopback(name)]):
        raise ConfigError(
            f"Serving at {exposed[0] or 'every address'} needs a bearer token that you have chosen. "
            "Set NEARFAR_SERVER_TOKEN (or server_token in the config file) to a long random value."
        )
    made = "" if token else secrets.token_urlsafe(32)  # Every user of this machine can connect to loopback.
    application = build_server(toolkit, fetch_name).streamable_http_app(
        stateless_http=True,
        # The SDK's list of hosts cannot say "the address that the client connected to", so we check hosts ourselves.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    config = uvicorn.Config(
        AccessMiddleware(application, names, token or made),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_GRACE_SECONDS,
    )
    with _listen(host, port) as listener:
        authority = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Serving {toolkit.root} at http://{authority}/mcp", file=sys.stderr, flush=True)
        if made:
            advice = "To keep one token across starts, set NEARFAR_SERVER_TOKEN."
            print(f"Clients must send the header Authorization: Bearer {made}\n{advice}", file=sys.stderr, flush=True)
        async with toolkit:
            await uvicorn.Server(config).serve([listener])


class AccessMiddleware:
    """Middleware that refuses requests that a web page could have made, and those without the token."""

    def __init__(self, application: ASGIApp, names: Iterable[str], token: str) -> None:
        self._application = application
        self._names = {*_LOOPBACK_NAMES, *names}
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._application)(scope, receive, send)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers, names = Headers(scope=scope), {*self._names, scope["server"][0]}
        advice = "is not a name of this server. Its operator can add one with --allowed-host.\n"
        if _host_in(headers.get("host", "")) not in names:
            return PlainTextResponse(f"The Host {advice}", 421)
        if any(_host_in(origin.partition("://")[2]) not in names for origin in headers.getlist("origin")):
            return PlainTextResponse(f"The Origin {advice}", 403)
        scheme, _, presented = headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and hmac.compare_digest(presented.strip().encode(), self._token)):
            message = "Send this server's token in the header Authorization: Bearer TOKEN.\n"
            return PlainTextResponse(message, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _host_in(authority: str) -> str | None:
    parts = _AUTHORITY.fullmatch(authority.lower())
    return (parts[1] or parts[2]) if parts else None


def _allowed_name(text: str) -> str:
    if name := _host_in(text):
        return name
    raise ConfigError(f"--allowed-host takes a name or address, such as mcp.example.com or [fd00::1], not {text!r}.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        raise ConfigError(f"Cannot listen on {host} port {port}: {error}. Try another --host or --port.") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
