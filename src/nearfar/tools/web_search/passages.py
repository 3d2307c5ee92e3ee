"""`web_search` with `passages`: the top results opened at once, and the passages that answer ranked together."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from nearfar.documents.lookup.excerpts import BETWEEN
from nearfar.documents.lookup.index import WordIndex, join_indexes
from nearfar.replies.paging import QUERY_LENGTH
from nearfar.runtime.threads import in_thread
from nearfar.sites.pageset import LabelledExcerpt, OpenPage, PageSet
from nearfar.sites.passages import best_passages, open_page
from nearfar.text.printable import one_line
from nearfar.text.untrusted import without_marks
from nearfar.text.urls import Url, requested_url
from nearfar.text.wording import plural
from nearfar.tools.declaration import Call
from nearfar.web.search import BackendAnswer, DatedHit

MAX_OPENED = 5
MAX_OPEN_SECONDS = 10
OPEN_SHARE = 0.7
"""The share of the search's remaining time for opening results. The rest is for ranking."""
MAX_CAUSE_CHARS = 400

# What tells a search engine where to look or what to leave out: `site:a.org`, `-site:a.org`, `-"word"`.
_OPERATOR = re.compile(r'(?<!\S)(?:-?(?:site|filetype|inurl):\S+|-"[^"]*")')


class OpenedResults(NamedTuple):
    """The passages of the results that were opened. A result goes by its position in the list, from 0."""

    excerpts: Sequence[tuple[int, LabelledExcerpt]]
    """The excerpts, best first, each with the position of its result."""
    failures: dict[int, str]
    """Why a result was not opened. It may name a host, so it is as untrusted as the result."""
    notices: Sequence[str] = ()
    too_long: str = ""

    def data_of(self, position: int) -> dict[str, Any]:
        passages = [each.excerpt._asdict() for owner, each in self.excerpts if owner == position]
        return {"passages": passages} | ({"error": self.failures[position]} if position in self.failures else {})

    def entries(self, hits: Sequence[DatedHit]) -> list[str]:
        """List the results, of which those without a passage keep their snippet; and then the passages."""
        quoted = {owner for owner, _ in self.excerpts}
        listed = [
            (hit._replace(snippet="") if position in quoted else hit).listed(position + 1)
            + (f"\n   Not opened: {self.failures[position]}" if position in self.failures else "")
            for position, hit in enumerate(hits)
        ]
        return listed + [each.shown() for _, each in self.excerpts] + ([self.too_long] if self.too_long else [])


async def open_results(call: Call, query: str, answer: BackendAnswer) -> OpenedResults:
    urls = [requested_url(hit.url) for hit in answer.hits[:MAX_OPENED]]
    refusals = await call.gate.admit_urls(urls)
    if len(refusals) < len(urls):
        await call.services.reader.warm_up()
    seconds = min(MAX_OPEN_SECONDS, OPEN_SHARE * call.gate.seconds_left)
    services = call.services

    async def outcome_of(url: Url) -> tuple[OpenPage, WordIndex] | str:
        if url in refusals:
            return refusals[url]
        return await open_page(
            url, seconds, services.web, services.reader, services.body_budget, call.gate, call.redact
        )

    outcomes = await asyncio.gather(*map(outcome_of, urls))
    failures = {position: _brief(each) for position, each in enumerate(outcomes) if isinstance(each, str)}
    opened = {position: each for position, each in enumerate(outcomes) if not isinstance(each, str)}
    notices = [f"{plural(len(failures), 'result')} could not be opened; the list says why."] if failures else []
    if len(answer.hits) > MAX_OPENED:
        notices.append(f"Only the first {MAX_OPENED} results are opened.")
    if not opened:
        return OpenedResults([], failures, notices)

    async def page_at(number: int) -> OpenPage:
        return opened[positions[number]][0]

    positions, indexes = list(opened), [words for _, words in opened.values()]
    pages = PageSet(await in_thread(join_indexes, indexes), [len(words.lengths) for words in indexes], page_at)
    query = _OPERATOR.sub("", query).strip() or query
    ranking, _ = await pages.rank(query)
    # Room is kept for every snippet, as it is not yet known which results will have passages instead.
    limit = min(QUERY_LENGTH, call.settings.max_length)
    listing = BETWEEN.join([*answer.direct_answers, *OpenedResults([], failures).entries(answer.hits)])
    room = max(limit // 2, limit - len(listing))
    max_bytes = call.settings.max_reply_bytes and max(1, call.settings.max_reply_bytes - len(listing.encode()))
    excerpts, too_long, remarks = await best_passages(pages, ranking, query, room, max_bytes, call.rerank, call.redact)
    if excerpts:
        remarks.append("The passages are best first. To read on, pass one's URL to web_fetch.")
    elif ranking.passages:
        remarks.append("The passages that match are too long to show whole. Read the results with web_fetch.")
    else:
        remarks.append(f"No passage of the {plural(len(opened), 'opened page')} matches.")
    return OpenedResults([(positions[each.page], each) for each in excerpts], failures, [*notices, *remarks], too_long)


def _brief(cause: str) -> str:
    """Put a cause on one line, without its marks, as the whole list stands between such marks."""
    text = " ".join(filter(None, without_marks(cause).splitlines()))
    return one_line(text[:1].upper() + text[1:MAX_CAUSE_CHARS])
