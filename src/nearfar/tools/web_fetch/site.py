"""`web_fetch` with `site`: the passages of a whole site that answer a query, or the list of its pages."""

import time
from collections import Counter
from typing import Any, NamedTuple

from nearfar.documents.lookup.excerpts import BETWEEN
from nearfar.documents.reader.views import TRUNCATED, PageView
from nearfar.errors import ToolError
from nearfar.replies import StyledText, join_lines
from nearfar.sites.crawler import CrawledSite
from nearfar.sites.passages import best_passages
from nearfar.sites.record import MAX_BYTES, MAX_ENTRIES
from nearfar.sites.search import SiteSearch
from nearfar.text.printable import one_line, without_invisible
from nearfar.text.untrusted import mark_untrusted
from nearfar.text.urls import Url
from nearfar.text.wording import plural
from nearfar.tools.declaration import Call
from nearfar.web.redirects import is_plain_redirect

MAX_CAUSES_SHOWN = 3


class SiteReply(NamedTuple):
    asked: Url
    site: CrawledSite
    view: PageView

    @property
    def found(self) -> bool:
        return bool(self.view.content or self.view.data.get("total"))

    def data(self) -> dict[str, Any]:
        record = self.site.record
        states = Counter(page.state for page in record.pages())
        return {
            "url": self.site.home.origin + record.folder,
            "content": self.view.content,
            "next_index": self.view.next_index,
            "pages_read": states["read"],
            "pages_known": states.total(),
            "pages_failed": states["failed"] + states["missing"],
            "storable": record.is_storable,
            "notices": self._notices(),
            **self.view.data,
        }

    def render(self) -> StyledText:
        home, view = self.site.home, self.view
        is_plain = is_plain_redirect(self.asked, home)
        where = (
            f"under {home.origin}{self.site.record.folder}" if is_plain else f"at {self.asked._replace(userinfo='')}"
        )
        moved = "" if is_plain else f"Redirected to {home._replace(userinfo='')}"
        shown = "\n\n".join(filter(None, (moved, view.content, view.after)))
        notices: list[StyledText] = [[(notice, "notice")] for notice in self._notices()]
        body: StyledText = [(mark_untrusted(shown), "")] if shown else []
        ending: StyledText = [(view.ending, "notice")] if view.ending else []
        return join_lines([[(f"The site {where}:", "")], *notices, body, ending])

    def _notices(self) -> list[str]:
        site, record = self.site, self.site.record
        pages = record.pages()
        states = Counter(page.state for page in pages)
        about = (
            "over " if len(record.entries) >= MAX_ENTRIES else "about " if states["unread"] or states["dropped"] else ""
        )
        progress = f"Read {states['read']} of {about}{plural(len(pages), 'page')}"
        if site.ending:
            notices = [f"{progress}. {site.ending} Call again to read more."]
        else:
            notices = [f"{progress}{'; the rest did not seem needed' if states['unread'] else ''}."]
        if causes := Counter(page.cause for page in pages if page.state in ("failed", "missing")):
            named = ", ".join(f"{cause}: {count}" for cause, count in causes.most_common(MAX_CAUSES_SHOWN))
            notices.append(f"{plural(causes.total(), 'page')} failed ({named}).")
        if states["dropped"]:
            series = "whose addresses differ only after the ? and may have no end"
            notices.append(f"Left out {plural(states['dropped'], 'page')} {series}; for one, give its URL.")
        if states["disallowed"]:
            notices.append(f"robots.txt disallows {plural(states['disallowed'], 'page')}.")
        if others := int(record.in_other_edition.sum()):
            notices.append(f"Left out {plural(others, 'page')} of other versions or languages; for one, give its URL.")
        if site.was_full:
            notices.append(f"The pages read before were dropped, as they had reached {MAX_BYTES // 10**6} MB.")
        if site.was_known and (minutes := (time.time() - record.begun_at) / 60) >= 1:
            spoken = f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:.0f} h"
            notices.append(f"Cached pages are up to {spoken} old; fresh=true starts again.")
        if {page.cause for page in pages if page.state == "read" or "Java" in page.cause} == {"needs JavaScript"}:
            notices.append("This site needs JavaScript, so its text was not searched. Fetch one page with render=true.")
        return [*notices, *self.view.notes]


async def passages_view(
    call: Call, search: SiteSearch, query: str, limit: int, max_bytes: int
) -> tuple[PageView, set[int]]:
    """Return the best passages, and the positions among the record's searched pages of those that they quote."""
    ranking = search.ranking
    data: dict[str, Any] = {"passages": [], "total": len(ranking.passages)}
    if not ranking.passages:
        if not len(search.pages.page_of):
            return PageView(
                "", notes=["No page with any text could be read, so nothing was searched."], data=data
            ), set()
        nothing = f'No passages match "{one_line(query[:100])}" in the pages read. Try other words, or outline=true.'
        return PageView("", notes=[nothing], data=data), set()
    excerpts, too_long, notes = await best_passages(
        search.pages, ranking, query, limit, max_bytes, call.rerank, call.redact
    )
    if ranking.absent:
        notes.append(f"Not in the pages read: {one_line(', '.join(ranking.absent))[:80]}.")
    if not excerpts:
        notes.append("The best passage is too long to fit whole. Raise max_length, or read it at the address below.")
        return PageView("", after=too_long, notes=notes, data=data), set()
    return PageView(
        BETWEEN.join(each.shown() for each in excerpts),
        after=too_long,
        notes=notes,
        ending="Best passages. To read on, fetch one's URL without site; for more of them, raise max_length.",
        data=data | {"passages": [each.excerpt._asdict() for each in excerpts]},
    ), {each.page for each in excerpts}


def pages_view(site: CrawledSite, start: int, limit: int, max_bytes: int) -> PageView:
    """List the pages from number `start` on, in the order in which they became known."""
    pages = [page for page in site.record.pages() if page.state in ("read", "unread", "failed")]
    if start and start >= len(pages):
        return PageView("", notes=[f"Nothing is left: start_index={start} is past the last of {len(pages)} pages."])
    listed: list[dict[str, Any]] = []
    lines: list[str] = []
    chars = size_bytes = 0
    for page in pages[start:]:
        url, title = site.home.origin + page.target, one_line(without_invisible(page.title))
        line = f"- {title}: {url}\n" if title else f"- {url}\n"
        chars, size_bytes = chars + len(line), size_bytes + len(line.encode("utf-8", "replace"))
        if chars > limit or 0 < max_bytes < size_bytes:
            if not lines:
                raise ToolError(f"max_length={limit} has no room for a line of the outline; pass at least {chars}.")
            break
        lines.append(line)
        listed.append({"title": title, "url": url, "is_read": page.state == "read"})
    following = start + len(lines) if start + len(lines) < len(pages) else None
    ending = "Pass query to search them, or fetch one without site."
    if following:
        ending += f"\n{TRUNCATED} For more pages, repeat with start_index={following}."
    return PageView("".join(lines), ending=ending, next_index=following, data={"outline": listed})
