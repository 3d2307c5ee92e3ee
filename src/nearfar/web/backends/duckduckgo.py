"""DuckDuckGo's pages for browsers without JavaScript, in the html or the lite layout. They need no key."""

import re
from urllib.parse import unquote

import httpx2
import turbohtml

from nearfar.web.backends import Hit, Query, SearchFailure
from nearfar.web.backends.reading import http_failure, unrecognised, without_bangs, without_exclusions

_TITLE = "a.result__a, a.result-link"
_SNIPPET = ".result__snippet, .result-snippet"
_ADVERTISEMENT = ".result--ad, .result-sponsored"
_CHALLENGE = "#challenge-form, [class*=anomaly-modal]"
_OWN_SITE = r"(?:(?:https?:)?//(?:\w+\.)?duckduckgo\.com)?"
_WRAPPED_LINK = re.compile(rf"{_OWN_SITE}/l/\?(?:[^&]*&)*?uddg=([^&]*)")
_ADVERTISEMENT_LINK = re.compile(rf"{_OWN_SITE}/y\.js")


class DuckDuckGo:
    name = "duckduckgo"

    def __init__(self, url: str) -> None:
        self._url = url

    async def search(self, query: Query, client: httpx2.AsyncClient) -> list[Hit]:
        form = {"q": without_bangs(without_exclusions(query.text_with_site)), "b": "", "kl": "wt-wt"}
        if query.freshness:
            form["df"] = query.freshness[0]
        response = await client.post(self._url, data=form, headers={"Accept": "text/html"})
        page = turbohtml.parse(response.text, allow_declarative_shadow_roots=False)
        # Elements are matched, never words, since the page repeats the query.
        if response.status_code in (202, 403) or page.select_one(_CHALLENGE) is not None:
            raise SearchFailure(
                f"it blocked the request with a bot challenge (HTTP {response.status_code}). "
                "Try again later, or set brave_api_key, tavily_api_key or searxng_url."
            )
        if response.status_code != 200:
            raise http_failure(response, "duckduckgo_url")
        if page.select_one(f"{_TITLE}, .result--no-result, .no-results") is None:
            raise unrecognised("duckduckgo_url")
        return _hits(page)


def _hits(page: turbohtml.Document) -> list[Hit]:
    """Pair each title with the snippet that follows it, since only one layout wraps the two in an element."""
    hits: list[Hit] = []
    wants_snippet = False
    for element in page.select(f"{_TITLE}, {_SNIPPET}"):
        if element.matches(_TITLE):
            link = str(element.attr("href") or "")
            url = unquote(wrapped[1]) if (wrapped := _WRAPPED_LINK.match(link)) else link
            wants_snippet = element.closest(_ADVERTISEMENT) is None and not _ADVERTISEMENT_LINK.match(url)
            if wants_snippet:
                hits.append(Hit(element.text, url))
        elif wants_snippet:
            hits[-1], wants_snippet = hits[-1]._replace(snippet=element.text), False
    return hits
