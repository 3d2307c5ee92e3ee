"""A SearXNG instance, through its JSON output."""

import httpx2

from nearfar.web.backends import Hit, Query, SearchFailure
from nearfar.web.backends.reading import http_failure, json_field, json_hits, without_bangs


class SearXNG:
    name = "searxng"

    def __init__(self, url: str) -> None:
        self._url = url

    async def search(self, query: Query, client: httpx2.AsyncClient) -> list[Hit]:
        parameters = {"q": without_bangs(query.text_with_site), "format": "json"}
        if query.freshness:
            parameters["time_range"] = query.freshness
        url = httpx2.URL(self._url).copy_merge_params(parameters)
        response = await client.get(url, headers={"Accept": "application/json"})
        if response.status_code == 403:
            raise SearchFailure("it refused JSON output (HTTP 403). Add json to search.formats in its settings.yml.")
        setting = "searxng_url, which usually ends in /search"
        if response.status_code != 200:
            raise http_failure(response, setting, json_field(response, "error"))
        hits = json_hits(json_field(response, "results"), "content", setting)
        if not hits and isinstance(silent := json_field(response, "unresponsive_engines"), list) and silent:
            engines = "; ".join(": ".join(map(str, each)) if isinstance(each, list) else str(each) for each in silent)
            raise SearchFailure("its engines did not respond. Try again later.", quoted=engines)
        return hits
