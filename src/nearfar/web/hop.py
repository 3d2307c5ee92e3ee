"""What fetching gives: a Hop for each request, and a Download once the redirects have ended."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from nearfar.text.urls import Url

Verdict = tuple[str, str | None, bool]
"""An origin, its address if that was looked up, and whether the gate let a rendered page load from it."""
Keep = Literal["disk", "memory", "nowhere"]


# `120`, or `Wed, 21 Oct 2026 07:28:00 GMT`
_SECONDS_OR_DATE = re.compile(r"[\d.]{1,12}|\w{3,9}, [\d -]{2,3}\w{3}[\d :-]{10,16}(GMT|UTC|[+-]\d{4})", re.ASCII)


def retry_after_of(header: str | None) -> str | None:
    """Return a Retry-After header only if it is a time, since it is shown outside the marks around untrusted text."""
    return header.strip() if header and _SECONDS_OR_DATE.fullmatch(header.strip()) else None


class Download(NamedTuple):
    url: Url
    """The URL where the redirects ended, with the fragment that a browser would show there."""
    status_code: int
    content_type: str | None
    body: bytes
    """The decompressed body, at most `max_download_bytes` long."""
    digest: str
    """A hash of the body, equal for equal bodies."""
    declared_bytes: int | None = None
    """The size of the whole body, if the server gave it."""
    retry_after: str | None = None
    age_seconds: float | None = None
    """The time since the server last sent or confirmed a cached body. None if it is not from the cache."""
    notices: Sequence[str] = ()
    """Sentences on what is missing from the body, and why."""
    quoted: Sequence[str] = ()
    """Lines that the notices refer to, in words that a server or a page chose."""
    headers: Sequence[tuple[str, str]] = ()
    """The headers that a caller of an API needs: `link` and the rate limits. A server chose their names and values."""
    is_storable: bool = False
    """Whether the body may go to disk: it is whole, no login or cookie led to it, and its server allows that."""
    addresses: Sequence[str] = ()


class Hop(NamedTuple):
    """One server's answer for one URL: a page, an error or a redirect. It is the unit that the cache keeps."""

    status_code: int
    addresses: Sequence[str]
    """The IP addresses that it may have come from. Empty behind a proxy."""
    received_at: float
    keep: Keep
    location: str | None = None
    """The target, if this is a redirect."""
    cookies: Sequence[str] = ()
    """The Set-Cookie lines of a redirect, which the next step may depend on."""
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    retry_after: str | None = None
    declared_bytes: int | None = None
    notices: Sequence[str] = ()
    quoted: Sequence[str] = ()
    headers: Sequence[tuple[str, str]] = ()
    verdicts: Sequence[Verdict] = ()
    """The gate's verdicts on a rendered page's requests. It is reused only under a gate that gives the same ones."""
    forbids_reuse: bool = False
    """Whether the server said `no-store` or `no-cache`. The copy then serves only to read on in the same text."""
    digest: str = ""
    body: bytes = b""

    def off_disk(self) -> "Hop":
        return self._replace(keep="memory") if self.keep == "disk" else self

    def as_download(self, url: Url, age_seconds: float | None) -> Download:
        return Download(
            url=url,
            status_code=self.status_code,
            content_type=self.content_type,
            body=self.body,
            digest=self.digest,
            declared_bytes=self.declared_bytes,
            retry_after=self.retry_after,
            age_seconds=age_seconds,
            notices=self.notices,
            quoted=self.quoted,
            headers=self.headers,
            addresses=self.addresses,
        )

    def validators(self) -> dict[str, str]:
        """Return the request headers that ask whether this is still current."""
        known = {"if-none-match": self.etag, "if-modified-since": self.last_modified}
        return {name: value for name, value in known.items() if value and not self.location}
