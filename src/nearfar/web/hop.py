"""One server's answer for one URL: a page, an error or a redirect. It is the unit that the cache keeps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nearfar.urls import Url
from nearfar.web.download import Download

Verdict = tuple[str, str | None, bool]
"""An origin, its address if that was looked up, and whether the gate let a rendered page load from it."""
Keep = Literal["disk", "memory", "nowhere"]


class Hop(NamedTuple):
    status_code: int
    addresses: Sequence[str]
    """The IP addresses that it may have come from. Empty behind a proxy."""
    received_at: float
    keep: Keep
    location: str | None = None
    """Set for a redirect."""
    cookies: Sequence[str] = ()
    """The Set-Cookie lines of a redirect, which the next step may depend on."""
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    retry_after: str | None = None
    declared_bytes: int | None = None
    notices: Sequence[str] = ()
    verdicts: Sequence[Verdict] = ()
    """A rendered page can be reused only under a gate that would give the same ones."""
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
        )

    def validators(self) -> dict[str, str]:
        """The request headers that ask whether this is still current."""
        known = {"if-none-match": self.etag, "if-modified-since": self.last_modified}
        return {name: value for name, value in known.items() if value and not self.location}
