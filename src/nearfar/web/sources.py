"""Other addresses at which the same content costs less to read."""

import re

from nearfar.urls import Url

_GITHUB_BLOB = re.compile(r"/([^/]+/[^/]+)/blob/([^/]+/.*[^/])")


def cheaper_source(url: Url) -> Url:
    """The raw file for a file's page on GitHub, and any other URL as it is."""
    if url.authority in ("github.com", "www.github.com") and not url.userinfo:
        # A ref may hold slashes, so ref and path stay together for GitHub to tell apart.
        blob = _GITHUB_BLOB.fullmatch(url.target.partition("?")[0])
        if blob:
            return Url("https", "raw.githubusercontent.com", 443, f"/{blob[1]}/{blob[2]}", fragment=url.fragment)
    return url
