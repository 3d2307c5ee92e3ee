"""Opening several pages and packing their best passages, for a site and for the results of a search."""

import asyncio
from typing import NamedTuple

from nearfar.documents.document import ConversionOptions, Resource
from nearfar.documents.lookup.excerpts import too_long_notice
from nearfar.documents.lookup.index import WordIndex
from nearfar.documents.lookup.ranking import Ranking
from nearfar.documents.reader.reader import Reader, Rerank
from nearfar.errors import ToolError
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.ranking.reranker import RERANKED
from nearfar.runtime.limits import ByteBudget, Lease
from nearfar.sites.pageset import LabelledExcerpt, OpenPage, PageSet
from nearfar.text.urls import Url
from nearfar.web.client import WebClient


class BestPassages(NamedTuple):
    excerpts: list[LabelledExcerpt]
    too_long: str
    """A notice of where the good matches are that did not fit. It has their addresses, so it is untrusted text."""
    notices: list[str]


async def best_passages(
    pages: PageSet, ranking: Ranking, query: str, limit: int, max_bytes: int, rerank: Rerank | None, redact: Redactor
) -> BestPassages:
    """Pack the excerpts that fit in `limit` characters, and in `max_bytes` unless that is 0."""
    ranked, notices = ranking.passages, []
    if rerank and ranked and not ranking.is_by_name:
        texts = await pages.texts(ranked[:RERANKED])
        ranked, notice = await rerank(query, ranked, texts)
        notices += [notice] if notice else []
    excerpts = await pages.pack(ranked, limit)
    while 0 < max_bytes < (size := sum(len(each.shown().encode()) + 2 for each in excerpts)):
        excerpts = await pages.pack(ranked, limit := limit * max_bytes // size - 1)
    redact.has_redacted |= any(each.is_redacted for each in excerpts)
    return BestPassages(excerpts, too_long_notice(await pages.too_long(ranked, excerpts)), notices)


async def open_page(
    url: Url, seconds: float, web: WebClient, reader: Reader, budget: ByteBudget, gate: Gate, redact: Redactor
) -> tuple[OpenPage, WordIndex] | str:
    """Fetch and index a page. If it cannot be had, return the cause instead."""
    try:
        async with asyncio.timeout(seconds):
            with Lease(budget) as lease:
                download = await web.fetch(url, gate, lease)
                if not 200 <= download.status_code < 300:
                    return f"HTTP {download.status_code}."
                address = str(download.url._replace(userinfo="", fragment=""))
                resource = Resource(download.body, download.digest, download.content_type, address)
                sections, index = await reader.indexed(resource, ConversionOptions(), redact)
    except TimeoutError:
        return f"Timeout: it was too slow, and not read in {seconds:.2g} s."
    except ToolError as error:
        return str(error)
    if sections.document.needs_scripts:
        return "It needs JavaScript. Pass its URL to web_fetch with render=true."
    return (OpenPage(address, sections, index), index.words) if index.passages else "It has no text."
