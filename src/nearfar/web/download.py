"""What the web client returns."""

from collections.abc import Sequence
from typing import NamedTuple

from nearfar.urls import Url


class Download(NamedTuple):
    url: Url
    """Where the redirects ended, with the fragment that a browser would show there."""
    status_code: int
    content_type: str | None
    body: bytes
    """Decompressed, and at most `max_download_bytes` long."""
    digest: str
    """Equal for equal bodies."""
    declared_bytes: int | None = None
    """The size of the whole body, if the server gave it."""
    retry_after: str | None = None
    age_seconds: float | None = None
    """Set when the body comes from the cache: how long ago the server last sent or confirmed it."""
    notices: Sequence[str] = ()
    """Sentences on what is missing from the body, and why."""
