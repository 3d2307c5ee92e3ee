"""Web search: backends are tried in turn, within one deadline, until one has results."""

import asyncio
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from nearfar.errors import NearfarError, ToolError
from nearfar.settings import BACKEND_NAMES, Settings
from nearfar.text.printable import one_line, without_invisible
from nearfar.text.untrusted import quote_untrusted
from nearfar.text.urls import Url, parse_url
from nearfar.web.backends import Freshness, Hit, Query, SearchBackend, SearchFailure
from nearfar.web.backends.brave import Brave
from nearfar.web.backends.duckduckgo import DuckDuckGo
from nearfar.web.backends.reading import Findings
from nearfar.web.backends.searxng import SearXNG
from nearfar.web.backends.tavily import Tavily
from nearfar.web.backends.transport import search_client
from nearfar.web.network import Network

MAX_QUERY_CHARS = 400
MAX_TITLE_CHARS = 200
MAX_SNIPPET_CHARS = 600
MAX_ANSWERS = 3
MAX_REQUEST_SECONDS = 10
"""The longest wait for one reply while another backend could be asked."""
_FALLBACK_SHARE = 0.2
"""The part of the time that is kept for later backends, however long the first one's queue is."""
_USABLE_SHARE = 0.95
"""The share of the call's time that searching may take, so that the reply can still give each cause."""
_TRACKING = re.compile(r"[?&](?:utm_\w+|gclid|fbclid|msclkid)=[^&]*")


class DatedHit(NamedTuple):
    title: str
    url: str
    snippet: str
    date: str | None
    """The day of publication, as in `2026-03-01`."""

    def listed(self, number: int) -> str:
        """Format the hit as a numbered title, with each other field on an indented line."""
        return "\n   ".join(filter(None, [f"{number}. {self.title}", self.url, self.date, self.snippet]))


class BackendAnswer(NamedTuple):
    backend: str
    hits: list[DatedHit]
    notices: list[str]
    """Sentences on why other backends did not answer, and what was left out of the query or the results."""
    direct_answers: Sequence[str] = ()


def make_query(text: str, max_results: int, freshness: Freshness | None, site: str | None) -> Query:
    query = Query(" ".join(text.split()), max_results, freshness, _site(site) if site and site.strip() else None)
    if not query.text:
        raise ToolError("query is empty. Give the words to search for.")
    if (length := len(query.text_with_site)) > MAX_QUERY_CHARS:
        raise ToolError(f"query has {length:,} characters; the limit is {MAX_QUERY_CHARS}. Keep the key words.")
    return query._replace(text=one_line(query.text))


def _site(text: str) -> str:
    bare = re.sub(r"^(?:site:)?(?:https?://)?\*?\.?", "", text.strip(), flags=re.IGNORECASE)
    try:
        url = parse_url(f"https://{bare}")
    except ToolError:
        raise ToolError(f"site must be one host, such as docs.python.org, not {text[:100]!r}.") from None
    return url.host + url.target.partition("?")[0].rstrip("/")


class WebSearch:
    def __init__(self, settings: Settings, network: Network) -> None:
        self._settings = settings
        self._network = network
        self._backends = chosen_backends(settings)

    async def search(self, query: Query, started: float, redact: Callable[[str], str]) -> BackendAnswer:
        """Try the backends in turn until one has results. `started` is the call's start, in the event loop's time."""
        seconds, count = self._settings.timeout * _USABLE_SHARE, len(self._backends)
        empty: list[str] = []
        notices: list[str] = []
        for later, backend in zip(reversed(range(count)), self._backends, strict=True):
            deadline = started + seconds * (1 - _FALLBACK_SHARE * later / max(count - 1, 1))
            request_seconds = min(MAX_REQUEST_SECONDS, seconds / count) if later else seconds
            try:
                answer = _tidy(backend.name, await self._ask(backend, query, deadline, request_seconds), query, redact)
            except Exception as error:  # A backend may be the user's own, and no fault in one may stop the next.
                cause = str(error) if isinstance(error, NearfarError) else f"{type(error).__name__}: {error}"
                said = _shorten(redact(error.quoted), MAX_TITLE_CHARS) if isinstance(error, SearchFailure) else ""
                cause = _shorten(redact(cause), MAX_SNIPPET_CHARS)
                notices.append(f"{backend.name} failed: {cause}{quote_untrusted(said)}")
                continue
            notices += answer.notices
            if answer.hits or answer.direct_answers:
                return answer._replace(notices=notices)
            empty.append(backend.name)
            notices.append(f"{backend.name} found nothing{f' on {query.site}' if query.site else ''}.")
        if not empty:
            if not self._settings.brave_api_key and not self._settings.search_backends:
                notices.append("brave was not tried: the user can set brave_api_key (BRAVE_API_KEY).")
            raise ToolError("\n- ".join(["Web search failed:", *notices]), {"notices": notices})
        return BackendAnswer(empty[-1], [], notices)

    async def _ask(self, backend: SearchBackend, query: Query, deadline: float, request_seconds: float) -> Findings:
        clock = asyncio.get_running_loop().time
        began = clock()
        try:
            async with asyncio.timeout_at(deadline):
                client = search_client(self._network, self._settings.user_agent, request_seconds)
                hits = await backend.search(query, client)
                return hits if isinstance(hits, Findings) else Findings(hits)
        except TimeoutError:
            raise SearchFailure(f"timeout, with no answer in {clock() - began:.1f} s. Try again later.") from None


class Unconfigured(NamedTuple):
    """A stand-in for a backend that `search_backends` names, but that lacks its setting."""

    name: str
    setting: str

    async def search(self, query: Query, client: object) -> list[Hit]:
        raise SearchFailure(f"it is not configured. Set {self.setting}.")


def chosen_backends(settings: Settings) -> list[SearchBackend]:
    brave_key, tavily_key = settings.brave_api_key, settings.tavily_api_key
    built_in: dict[str, SearchBackend] = {
        "brave": Brave(settings.brave_url, brave_key) if brave_key else Unconfigured("brave", "brave_api_key"),
        "searxng": SearXNG(settings.searxng_url) if settings.searxng_url else Unconfigured("searxng", "searxng_url"),
        "tavily": Tavily(settings.tavily_url, tavily_key) if tavily_key else Unconfigured("tavily", "tavily_api_key"),
        "duckduckgo": DuckDuckGo(settings.duckduckgo_url),
    }
    configured = [name for name in BACKEND_NAMES if not isinstance(built_in[name], Unconfigured)]
    return [built_in[each] if isinstance(each, str) else each for each in settings.search_backends or configured]


def _tidy(backend: str, found: Findings, query: Query, redact: Callable[[str], str]) -> BackendAnswer:
    """Keep the distinct web pages on the query's site, and make each field one line of bounded length."""
    by_page: dict[tuple[str, str], DatedHit] = {}
    off_site = 0
    for title, link, snippet in found:
        try:
            url = parse_url(link)
        except ToolError:
            continue
        page = (url.authority.removeprefix("www."), _TRACKING.sub("", url.target).rstrip("/"))
        if query.site and not _is_on_site(url, query.site):
            off_site += 1
        elif page not in by_page:
            shown = link if link.isprintable() and " " not in link else str(url)
            title, snippet = _shorten(redact(title), MAX_TITLE_CHARS), _shorten(redact(snippet), MAX_SNIPPET_CHARS)
            by_page[page] = DatedHit(title or url.host, shown, snippet, found.dates.get(link))
        if len(by_page) == query.max_results:
            break
    if found and not by_page and not off_site:
        raise SearchFailure("none of its results has an http or https URL. Try another backend.")
    notices = [f"{backend} {notice}" for notice in found.notices]
    if off_site and len(by_page) < query.max_results:
        notices.append(f"Left out {off_site} of {backend}'s results, as not on {query.site}.")
    # A direct answer does not come from the site.
    answers = [] if query.site else [_shorten(redact(each), MAX_SNIPPET_CHARS) for each in found.answers[:MAX_ANSWERS]]
    return BackendAnswer(backend, list(by_page.values()), notices, answers)


def _is_on_site(url: Url, site: str) -> bool:
    """Whether `url` is on the site's host or a subdomain, at or below its path. Engines take `site:` as a mere hint."""
    host, slash, folder = site.partition("/")
    on_host = f".{url.host}".endswith(f".{host}") or f"www.{url.host}" == host
    return on_host and f"{unquote(url.target.partition('?')[0])}/".lower().startswith(
        f"{slash}{unquote(folder)}/".lower()
    )


def _shorten(text: str, most_chars: int) -> str:
    text = " ".join(without_invisible(text).split())
    return one_line(text if len(text) <= most_chars else f"{text[: most_chars - 3]}...")
