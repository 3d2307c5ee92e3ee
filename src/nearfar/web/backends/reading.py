"""Helpers that the built-in backends share for writing queries and reading replies."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import httpx2

from nearfar.web.backends import Hit, SearchFailure
from nearfar.web.hop import retry_after_of

_HIGHLIGHT = re.compile(r"<(strong|b|em|i|mark|span)(?: [^<>]*)?>([^<]*)</\1>", re.IGNORECASE)
_MAX_HIGHLIGHT_DEPTH = 3
_ENTITY = re.compile(r"&#?\w{1,32};")
# In `gcc "a -b c" -Wall --std=c11 -site:a.com`: the phrase, which is kept as it is, and the two options.
_PHRASE_OR_OPTION = re.compile(r'"[^"]*"|(?<!\S)(?!-(?:site|filetype|ext|in(?:title|body|page|url)):)(-+\w[^\s"]*)')
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Findings(list[Hit]):
    """Hits, with what else a built-in backend has to tell. A user's backend returns the hits alone."""

    def __init__(self, hits: Iterable[Hit] = ()) -> None:
        super().__init__(hits)
        self.dates: dict[str, str] = {}
        """The day of publication, by the hit's URL."""
        self.answers: list[str] = []
        """The service's direct answers to the query."""
        self.notices: list[str] = []
        """Sentences in our own words, each to follow the backend's name."""


def without_exclusions(text: str) -> str:
    """Quote options such as `-Wall`, which an engine would take as an order to leave out pages with that word."""
    return _PHRASE_OR_OPTION.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)


def without_bangs(text: str) -> str:
    """Quote words such as `!important`, which an engine would take as an order to redirect to another site."""
    return re.sub(r'(?<!\S)![^\s"]+', r'"\g<0>"', text)


def json_field(response: httpx2.Response, *path: str) -> Any:
    """Return the value at `path` in a JSON reply, or None."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        value = response.json()
        for key in path:
            value = value[key]
        return value
    return None


def json_hits(results: Any, snippet_key: str, setting: str, *, date_key: str = "") -> Findings:
    if not isinstance(results, list):
        raise unrecognised(setting)
    found = Findings()
    for result in results:
        if isinstance(result, dict) and isinstance(url := result.get("url"), str):
            found.append(Hit(_plain(result.get("title")), url, _plain(result.get(snippet_key))))
            if date := _DATE.match(str(result.get(date_key))):
                found.dates[url] = date[0]
    if results and not found:
        raise unrecognised(setting)
    return found


def unrecognised(setting: str) -> SearchFailure:
    return SearchFailure(f"its reply was not recognised as search results. Check {setting}, and any proxy.")


def http_failure(response: httpx2.Response, setting: str, detail: Any = None) -> SearchFailure:
    """Return the general failure for an HTTP status that the backend has no message of its own for."""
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
    """Remove highlighting and decode entities. Other things that look like tags stay: `Vec<T>` is text."""
    unmarked = text if isinstance(text, str) else ""
    for _ in range(_MAX_HIGHLIGHT_DEPTH):
        unmarked = _HIGHLIGHT.sub(r"\2", unmarked)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), unmarked)
