"""The Tavily Search API."""

import httpx2

from nearfar.web.backends import Hit, Query, SearchFailure
from nearfar.web.backends.reading import http_failure, json_field, json_hits


class Tavily:
    name = "tavily"

    def __init__(self, url: str, key: str) -> None:
        self._url = url
        self._headers = {"Authorization": f"Bearer {key.strip()}"}

    async def search(self, query: Query, client: httpx2.AsyncClient) -> list[Hit]:
        request: dict[str, object] = {"query": query.text, "max_results": query.max_results}
        if query.freshness:
            request["time_range"] = query.freshness
        if query.site:
            request["include_domains"] = [query.site]
        response = await client.post(self._url, json=request, headers=self._headers)
        status, detail = response.status_code, json_field(response, "detail", "error")
        if status == 401:
            raise SearchFailure(
                "the API key was rejected as invalid (HTTP 401). Check tavily_api_key (TAVILY_API_KEY)."
            )
        if status != 200:
            setting = "the plan and its usage limits" if status in (403, 432, 433) else "tavily_url"
            raise http_failure(response, setting, detail)
        return json_hits(json_field(response, "results"), "content", "tavily_url")
