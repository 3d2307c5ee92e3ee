"""The best passages of several pages, for a site and for the results of a search."""

from typing import NamedTuple

from nearfar.documents.lookup.ranking import Ranking
from nearfar.ranking.reranker import RERANKED
from nearfar.sites.pageset import LabelledExcerpt, PageSet
from nearfar.tools.declaration import Call


class BestPassages(NamedTuple):
    excerpts: list[LabelledExcerpt]
    too_long: str
    """Where good matches are that did not fit. It has their addresses, so it is untrusted text."""
    notices: list[str]


async def best_passages(
    call: Call, pages: PageSet, ranking: Ranking, query: str, limit: int, max_bytes: int
) -> BestPassages:
    """The excerpts that fit in `limit` characters, and in `max_bytes` unless that is 0."""
    ranked, notices = ranking.passages, []
    if (reranker := call.services.reranker) and ranked and not ranking.is_by_name:
        texts = await pages.texts(ranked[:RERANKED])
        ranked, notice = await reranker.rerank(query, ranked, texts, call.gate.seconds_left)
        notices += [notice] if notice else []
    excerpts = await pages.pack(ranked, limit)
    while 0 < max_bytes < (size := sum(len(each.shown().encode()) + 2 for each in excerpts)):
        excerpts = await pages.pack(ranked, limit := limit * max_bytes // size - 1)
    call.redact.has_redacted |= any(each.is_redacted for each in excerpts)
    places = await pages.too_long(ranked, excerpts)
    return BestPassages(excerpts, f"Too long to fit whole: {', '.join(places[:2])}" if places else "", notices)
