"""Requests to the cluster: going on to another node, trying again, and telling a partial reply from a whole one."""

import asyncio
import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.printable import one_line
from nearfar.text.urls import Url, parse_url
from nearfar.web.failures import NetworkFailure
from nearfar.web.network import Network, Response
from nearfar.web.redirects import login_headers

Json = dict[str, Any]

MAX_REPLY_BYTES = 100_000_000
REQUEST_SHARE = 0.4
"""The share of the timeout that one request of a reader gets. That leaves time to ask one more node."""
ENGINE_SHARE = 0.25
"""The share of the timeout after which the engine answers with what it has."""
WRITER_SECONDS = 120
READER_PAUSES = (0.1, 0.4)
WRITER_PAUSES = (0.5, 1, 2, 4, 8, 15, 30)
"""Seconds between tries. A writer outwaits a full queue, and the election of a new primary shard."""
PASSING_STATUSES = (408, 429, 502, 503, 504)

_MAX_BYTES_PARSED_ON_THE_LOOP = 300_000
_MAX_REASON_CHARS = 200


class ClusterError(ToolError):
    """The cluster gave no usable answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class SearchReply(NamedTuple):
    hits: list[Json]
    whole: Json
    gap: str
    """A clause on why hits may be missing. Empty if every shard answered in time."""


class Cluster:
    def __init__(self, settings: Settings, network: Network, *, is_writer: bool = False) -> None:
        self._settings, self._network, self._is_writer = settings, network, is_writer
        self._nodes = list(map(parse_url, settings.catalog_urls))
        """The cluster's nodes, with the one to ask next first."""
        self._has_answered = False
        self.files, self.records = f"{settings.catalog_index}-files", f"{settings.catalog_index}-repositories"

    @property
    def shown(self) -> str:
        return f"The catalog at {self._nodes[0].origin}"

    @property
    def pauses(self) -> tuple[float, ...]:
        """The seconds between tries. Only a writer waits long, and only for a cluster that has answered before."""
        return WRITER_PAUSES if self._is_writer and self._has_answered else READER_PAUSES

    def identity(self) -> str:
        """Digest the catalog and the login, so that what one login fetched is not shown under another."""
        nodes = sorted((node.origin, node.target, *login_headers(node, self._settings).items()) for node in self._nodes)
        return hashlib.sha256(ascii((self.files, nodes)).encode()).hexdigest()

    async def request(
        self, method: str, path: str, body: Json | bytes | None = None, *, none_for: Collection[int] = ()
    ) -> Json:
        """Send a request, or raise ClusterError. A status in `none_for` gives `{}`. A body of bytes is JSON lines.

        It may be sent more than once, so doing it twice must be harmless.
        """
        if self._nodes[0].host.endswith(".aoss.amazonaws.com"):
            raise ClusterError(f"{self.shown} is OpenSearch Serverless, which is not supported, as it has no refresh.")
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        kind = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        seconds = WRITER_SECONDS if self._is_writer else REQUEST_SHARE * self._settings.timeout
        timeouts = 0
        for pause in (*[0.0] * len(self._nodes), *self.pauses):
            await asyncio.sleep(pause)
            node = self._nodes[0]
            try:
                async with asyncio.timeout(seconds):
                    response = await self._send(node, method, path, kind, content)
            except TimeoutError:
                failure = ClusterError(f"Timeout: the catalog at {node.origin} gave no answer in {seconds:g} s.")
                if (timeouts := timeouts + 1) > 1:
                    break
            except NetworkFailure as error:
                failure = ClusterError(f"{self.shown} cannot be reached: {error.cause}.")
            else:
                self._has_answered = True
                if response.status_code in none_for:
                    return {}
                if (reply := await _parsed(response)) is not None and response.status_code in (200, 201):
                    return reply
                failure = self._error(node, response, reply)
                if not (response.status_code in (500, *PASSING_STATUSES) or response.body.damage):
                    break
            if self._nodes[0] is node:
                self._nodes.append(self._nodes.pop(0))
        raise failure

    async def search(self, index: str, body: Json) -> SearchReply:
        """Search an index, and ask again if the reply lacks shards, as they fail for a moment when a node leaves."""
        if not self._is_writer:
            body = body | {"timeout": f"{max(1, int(1000 * ENGINE_SHARE * self._settings.timeout))}ms"}
        for pause in (0, *self.pauses):
            await asyncio.sleep(pause)
            try:
                reply = await self.request("POST", f"/{index}/_search", body)
            except ClusterError as error:
                if "allow_expensive_queries" not in str(error) or (wider := _without_prefixes(body)) == body:
                    raise
                return await self.search(index, wider)
            if not {"_shards", "hits"} <= reply.keys():
                raise self._not_opensearch(self._nodes[0])
            shards = reply["_shards"]
            missing = max(shards["failed"], shards["total"] - shards["successful"])
            if not missing:
                break
        gaps = [f"{missing} of the catalog's {shards['total']} shards failed"] if missing else []
        gaps += ["the catalog's search timed out"] if reply.get("timed_out") or reply.get("terminated_early") else []
        return SearchReply(reply["hits"]["hits"], reply, " and ".join(gaps))

    async def _send(self, node: Url, method: str, path: str, kind: str, content: bytes | None) -> Response:
        url = node._replace(target=node.target.partition("?")[0].rstrip("/") + path)
        # OpenSearch 2.19.0 never answers a client that accepts zstd.
        headers = {"content-type": kind, "accept": "application/json", "accept-encoding": "gzip"} | login_headers(
            node, self._settings
        )
        addresses = await self._network.locate(url)
        return await self._network.send(method, url, addresses, headers, content, max_bytes=MAX_REPLY_BYTES)

    def _error(self, node: Url, response: Response, reply: Json | None) -> ClusterError:
        status, where = response.status_code, f"The catalog at {node.origin}"
        reason = reason_of(reply["error"]) if reply and "error" in reply else ""
        if status in (401, 403):
            advice = f"Check the credentials for {node.origin}" + ", which must allow writing" * self._is_writer
            return ClusterError(f"{where} refused access (HTTP {status}{reason and f', {reason}'}). {advice}.", status)
        if status == 413:
            return ClusterError(f"{where} refused a request for its size. Raise its http.max_content_length.", status)
        if reason.startswith("index_not_found"):
            message = (
                f"{where} has no index {self.records} or {self.files}. The user fills it with nearfar catalog add."
            )
            return ClusterError(message, status)
        if response.location:
            return ClusterError(f"{where} redirects, which is not followed. Put its final address in catalog_url.")
        if response.body.damage or response.body.over_limit:
            return ClusterError(f"{where} sent a reply that is cut: {response.body.damage or 'it is too large'}.")
        if not reason and status < 500 and status not in PASSING_STATUSES:
            return self._not_opensearch(node)
        return ClusterError(f"{where} failed (HTTP {status}{reason and f', {reason}'}).", status)

    def _not_opensearch(self, node: Url) -> ClusterError:
        return ClusterError(f"{node.origin} does not answer as OpenSearch does. Check catalog_url.")


def _without_prefixes(query: Any) -> Any:
    """Widen each prefix query to all documents, for a cluster that forbids them. They only pick candidates."""
    if isinstance(query, dict):
        return {"match_all": {}} if "prefix" in query else {key: _without_prefixes(each) for key, each in query.items()}
    return list(map(_without_prefixes, query)) if isinstance(query, list) else query


def reason_of(error: object) -> str:
    """Return the engine's own words for the first cause of an error."""
    if isinstance(error, dict):
        cause = (error.get("root_cause") or [error])[0]
        error = f"{cause.get('type')}: {cause.get('reason')}"
    return one_line(str(error)[:_MAX_REASON_CHARS])


async def _parsed(response: Response) -> Json | None:
    content = response.body.content
    with suppress(ValueError, RecursionError):
        is_long = len(content) > _MAX_BYTES_PARSED_ON_THE_LOOP
        if isinstance(value := await in_thread(json.loads, content) if is_long else json.loads(content), dict):
            return value
    return None
