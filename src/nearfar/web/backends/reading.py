"""What the built-in backends share in writing queries and reading replies."""

import html
import re
from contextlib import suppress
from typing import Any

import httpx2

from nearfar.web.backends import Hit, SearchFailure
from nearfar.web.hop import retry_after_of

_HIGHLIGHT = re.compile(r"<(strong|b|em|i|mark|span)(?: [^<>]*)?>([^<]*)</\1>", re.IGNORECASE)
_MAX_HIGHLIGHT_DEPTH = 3
_ENTITY = re.compile(r"&#?\w{1,32};")


def without_bangs(text: str) -> str:
    """A word such as `!important` would be taken as an order to redirect to another site, unless it is quoted."""
    return re.sub(r'(?<!\S)![^\s"]+', r'"\g<0>"', text)


def json_field(response: httpx2.Response, *path: str) -> Any:
    """The value at `path` in a JSON reply, or None."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        value = response.json()
        for key in path:
            value = value[key]
        return value
    return None


def json_hits(results: Any, snippet_key: str, setting: str) -> list[Hit]:
    if isinstance(results, list):
        hits = [
            Hit(_plain(result.get("title")), result["url"], _plain(result.get(snippet_key)))
            for result in results
            if isinstance(result, dict) and isinstance(result.get("url"), str)
        ]
        if hits or not results:
            return hits
    raise unrecognised(setting)


def unrecognised(setting: str) -> SearchFailure:
    return SearchFailure(f"its reply was not recognised as search results. Check {setting}, and any proxy.")


def http_failure(response: httpx2.Response, setting: str, detail: Any = None) -> SearchFailure:
    """For a status that the backend has nothing more particular to say about."""
    cause = f"HTTP {response.status_code}"
    said = detail if isinstance(detail, str) else ""
    if response.status_code == 429 or response.is_server_error:
        retry_after = retry_after_of(response.headers.get("retry-after"))
        limited = ", rate limited" if response.status_code == 429 else ""
        return SearchFailure(
            f"{cause}{limited}. Try again later{f' (Retry-After: {retry_after})' if retry_after else ''}.", quoted=said
        )
    redirected = ", a redirect, which searches do not follow" if response.has_redirect_location else ""
    return SearchFailure(f"{cause}{redirected}. Check the query and {setting}.", quoted=said)


def _plain(text: Any) -> str:
    """Only highlighting is removed, not all that looks like a tag: `Vec<T>` is text."""
    unmarked = text if isinstance(text, str) else ""
    for _ in range(_MAX_HIGHLIGHT_DEPTH):
        unmarked = _HIGHLIGHT.sub(r"\2", unmarked)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), unmarked)
