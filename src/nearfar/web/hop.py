"""One server's answer for one URL: a page, an error or a redirect. It is the unit that the cache keeps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Keep = Literal["disk", "memory", "nowhere"]


class Hop(NamedTuple):
    status_code: int
    addresses: Sequence[str]
    """The IP addresses that it may have come from. Empty behind a proxy."""
    received_at: float
    keep: Keep
    location: str | None = None
    """Set for a redirect."""
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    retry_after: str | None = None
    declared_bytes: int | None = None
    notices: Sequence[str] = ()
    digest: str = ""
    body: bytes = b""

    def validators(self) -> dict[str, str]:
        """The request headers that ask whether this is still current."""
        known = {"if-none-match": self.etag, "if-modified-since": self.last_modified}
        return {name: value for name, value in known.items() if value and not self.location}
