"""Network failures, put in words that name the cause and what to try."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import httpcore2

from nearfar.errors import ToolError
from nearfar.text.untrusted import quote_untrusted
from nearfar.text.urls import Url

TIMEOUT_SECONDS = {"connect": 10.0, "read": 30.0, "write": 5.0, "pool": 5.0}

_TIMEOUTS: dict[type[Exception], tuple[str, str]] = {
    httpcore2.ConnectTimeout: ("connect", "no connection to {peer} was made in"),
    httpcore2.ReadTimeout: ("read", "{peer} sent nothing for"),
    httpcore2.WriteTimeout: ("write", "{peer} did not take the request in"),
    httpcore2.PoolTimeout: ("pool", "too many other fetches kept every connection busy for"),
}
_MAX_QUOTED_CHARS = 200
_UNKNOWN_ISSUER_CODES = (2, 18, 19, 20, 21)
"""OpenSSL's X509_V_ERR numbers for a chain that ends at no trusted authority."""


class NetworkFailure(ToolError):
    def __init__(self, url: Url, cause: str, *, timed_out: bool = False, quoted: str = "") -> None:
        """Build the message from `cause`, followed by `quoted`, which is what the other end said."""
        opening = "Timeout fetching" if timed_out else "Could not fetch"
        super().__init__(f"{opening} {url}: {cause}.{quote_untrusted(quoted, _MAX_QUOTED_CHARS)}", {"url": str(url)})
        self.cause, self.quoted = cause, quoted


@contextmanager
def explained(url: Url, peer: str) -> Iterator[None]:
    """Turn what the network can raise into NetworkFailure. `peer` names the server or proxy at the other end."""
    try:
        yield
    except httpcore2.TimeoutException as error:
        step, wording = _TIMEOUTS[type(error)]
        raise NetworkFailure(url, f"{wording.format(peer=peer)} {TIMEOUT_SECONDS[step]:g} s", timed_out=True) from None
    except httpcore2.ProxyError as error:
        raise NetworkFailure(url, f"{peer} refused to connect to {url.authority}", quoted=str(error)) from None
    except (httpcore2.NetworkError, httpcore2.ProtocolError, OSError) as error:
        if isinstance(error, httpcore2.RemoteProtocolError) and not hung_up(error):
            raise NetworkFailure(url, f"{peer} sent a reply that is not valid HTTP", quoted=str(error)) from None
        raise NetworkFailure(url, _cause(error, url, peer)) from None


def hung_up(error: Exception) -> bool:
    """Whether the other end closed the connection, as opposed to sending nonsense."""
    return isinstance(error, httpcore2.ReadError) or str(error).startswith("Server disconnected")


def _cause(error: Exception, url: Url, peer: str) -> str:
    for reason in _reasons(error):
        if isinstance(reason, ssl.SSLCertVerificationError):
            cause = f"the TLS certificate of {url.host} is not valid ({reason.verify_message.rstrip('.')})"
            advice = ". To trust a private certificate authority, the user can set SSL_CERT_FILE"
            return cause + advice if reason.verify_code in _UNKNOWN_ISSUER_CODES else cause
        if isinstance(reason, ssl.SSLError):
            detail = (getattr(reason, "reason", None) or "the connection closed").lower().replace("_", " ")
            return f"TLS with {url.authority} failed ({detail}). Check that it speaks https"
        if isinstance(reason, socket.gaierror):
            return f"unknown host: the DNS look-up for {peer} failed ({reason.strerror}). Check the name"
        if isinstance(reason, ConnectionRefusedError):
            return f"connection refused by {peer}. Check the port, and that the server is running"
        if isinstance(reason, OSError) and reason.errno:
            return f"the connection to {peer} failed ({os.strerror(reason.errno)})"
    if isinstance(error, httpcore2.LocalProtocolError):
        return "a request header is not valid HTTP. The user should check the configured credentials"
    return f"{peer} closed the connection without a reply"


def _reasons(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error and its causes. httpcore drops `__cause__`, but passes the original as the argument."""
    while error:
        yield error
        wrapped = error.args[0] if error.args and isinstance(error.args[0], BaseException) else None
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else wrapped or error.__cause__
