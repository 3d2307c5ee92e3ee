"""A SearXNG instance, through its JSON output."""

import re
from typing import Any

import httpx2

from nearfar.web.backends import Query, SearchFailure
from nearfar.web.backends.reading import (
    Findings,
    http_failure,
    json_field,
    json_hits,
    without_bangs,
    without_exclusions,
)

# Unless they are quoted, SearXNG takes `:has` for a language and `<3` for a timeout, and drops them from the query.
_COMMAND = re.compile(r"(?<!\S)(?::[\w-]+|<\d+)(?!\S)")


class SearXNG:
    name = "searxng"

    def __init__(self, url: str) -> None:
        self._url = url

    async def search(self, query: Query, client: httpx2.AsyncClient) -> Findings:
        text = _COMMAND.sub(r'"\g<0>"', without_bangs(without_exclusions(query.text_with_site)))
        parameters = {"q": text, "format": "json"}
        if query.freshness:
            parameters["time_range"] = query.freshness
        url = httpx2.URL(self._url).copy_merge_params(parameters)
        response = await client.get(url, headers={"Accept": "application/json"})
        if response.status_code == 403:
            raise SearchFailure("it refused JSON output (HTTP 403). Add json to search.formats in its settings.yml.")
        if response.status_code == 429:
            raise SearchFailure(
                "it was rate limited (HTTP 429). Its limiter turns programs away, however long they wait: set "
                "server.limiter to false in its settings.yml, or list this machine under pass_ip in its limiter.toml."
            )
        setting = "searxng_url, which usually ends in /search"
        if response.status_code != 200:
            raise http_failure(response, setting, json_field(response, "error"))
        found = json_hits(json_field(response, "results"), "content", setting, date_key="publishedDate")
        found.answers = _answers(json_field(response, "answers"))
        if not found and isinstance(silent := json_field(response, "unresponsive_engines"), list) and silent:
            engines = "; ".join(": ".join(map(str, each)) if isinstance(each, list) else str(each) for each in silent)
            if query.site or not found.answers:
                raise SearchFailure("its engines did not respond. Try again later.", quoted=engines)
            found.notices.append("has no pages to go with its answer: its engines did not respond.")
        return found


def _answers(answers: Any) -> list[str]:
    """Return the texts of direct answers, which older versions give as strings and newer ones as objects."""
    texts = []
    for each in answers if isinstance(answers, list) else ():
        text, url = (each.get("answer"), each.get("url")) if isinstance(each, dict) else (each, None)
        if isinstance(text, str) and text.strip():
            texts.append(f"{text} ({url})" if url and isinstance(url, str) else text)
    return texts
