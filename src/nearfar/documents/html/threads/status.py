"""What a page says about its thread as a whole: its state, what changed that, and where more posts are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import urldefrag, urljoin

from turbohtml import Document, Element

from nearfar.documents.html.reading.selectors import outermost
from nearfar.documents.html.threads.post import Sight

_STATES = "[class*=state i], [class*=status i], [id*=status i], [data-testid*=state]"
_STATE = re.compile(
    r"(?i)(?:status:? )?((?:open|closed|merged|draft|reopened|resolved|verified|(?:un)?solved|(?:un)?answered|locked"
    r"|archived|(?:un)?confirmed|assigned)(?: (?:as [\w #]{1,30}|fixed|invalid|wontfix|duplicate|worksforme))?)"
)
_ABOUT_OTHERS = "a, aside, nav, [class*=timeline i]"
_EVENTS = "[class*=TimelineItem-body], [class*=TimelineBody], .timeline-item.event, .system-note-message"
_CHANGE_OF_STATE = re.compile(r"\b(?:closed|reopened|merged|as (?:a )?duplicate|locked|approved|requested changes)\b")
_MAX_EVENT_CHARS = 300

# ?page=2, /page-2, /page/2/, /p2, &start=20, -2.html
_PAGE_NUMBER = re.compile(r"(?i)[?&;](?:page|p|pg|start|pageNo)=(\d+)|/(?:page[-/]?|p)(\d+)(?=/|$|\?)")
_STEP = re.compile(r"(?i)\W*(?:(next|more)|prev(?:ious)?)(?: page)?\W*")
_NEIGHBOUR = re.compile(r"(?i)\s*(?:thread )?(?:(next)|prev(?:ious)?)(?: message|(?<=thread ....)$)")
# "Show 3 more comments", "12 hidden items", "load more comments", "45 remaining items"
_FOLDED = re.compile(
    r"(?i)\W*(?:(?:show|view|load|see) )?(?:(\d{1,6}) )?(?:more|hidden|remaining) "
    r"(?:comments?|items?|repl(?:y|ies)|conversations?|answers?|posts?)\b.{0,30}"
)
_MAX_LINK_CHARS = 500
_MAX_MARKS = 200


def state_of(tree: Document, inside_posts: set[Element], sight: Sight) -> str:
    """Return a label such as `Closed`, from outside the posts and outside any list of other threads."""
    for mark in islice(tree.select(_STATES), _MAX_MARKS):
        found = None if mark.closest(_ABOUT_OTHERS) else _STATE.fullmatch(sight.label(mark))
        if found and sight.sees(mark) and inside_posts.isdisjoint(mark.ancestors):
            return found[1]
    return ""


def events(tree: Document, sight: Sight) -> Iterator[Element]:
    """Yield the lines of a tracker's timeline that say it was closed, reopened or merged."""
    for event in outermost(tree, _EVENTS):
        if len(text := sight.label(event)) < _MAX_EVENT_CHARS and _CHANGE_OF_STATE.search(text) and sight.sees(event):
            yield event


def other_pages(tree: Document, url: str, base: str, *, is_mail: bool) -> list[str]:
    """Return a line each for the thread's previous and next page, or a message's neighbours."""
    found: dict[str, str] = {}
    own = _page_number(url)
    for link in tree.select("a[href], link[href][rel]"):
        href, relation = link.attr("href") or "", (link.attr("rel") or "").lower()
        number = _page_number(href) if "p" in href or "start" in href else 0
        step = _STEP.fullmatch(relation) or (number and len(link) < 5 and _STEP.fullmatch(link.text[:40]))
        side = ("Next page" if step[1] else "Previous page") if step else ""
        if not side and number > max(own, 1) and "Next page" not in found and link.text.strip().isdecimal():
            side = "Next page" if _is_same_thread(href, url) else ""
        if not side and is_mail:
            labels = (each.text[:60] for each in (link.previous_sibling, link) if each)
            step = next(filter(None, map(_NEIGHBOUR.match, labels)), None)
            side = ("Next message" if step[1] else "Previous message") if step else ""
            side = "All messages" if href.startswith("T/") else side
        if side and len(href) < _MAX_LINK_CHARS and ("message" in side or number or own):
            with suppress(ValueError):
                target = urldefrag(urljoin(base, "".join(href.split()))).url
                if target != url and (target.startswith("http") or not base):
                    found.setdefault(side, target)
    return [f"{side}: {target}" for side, target in sorted(found.items(), reverse=True)]


def folded_posts(tree: Document, sight: Sight) -> int | None:
    """Count the posts behind controls such as "Show 3 more comments": 0 if they give no number, None without any."""
    controls = (each for each in tree.select("a, button, h3") if len(each) < 8 and not each.select_one("a, button"))
    labels = ((each, _FOLDED.fullmatch(" ".join(each.text[:200].split()))) for each in controls)
    counts = [int(found[1] or 0) for each, found in labels if found and sight.sees(each)]
    return sum(counts) if counts else None


def _page_number(address: str) -> int:
    found = _PAGE_NUMBER.search(address[:_MAX_LINK_CHARS])
    number = int((found[1] or found[2])[:9]) if found else 0
    return number if number < 5_000 else 0  # A larger one names a post.


def _is_same_thread(href: str, url: str) -> bool:
    """Check that a link has one of the numbers that name this thread, or only changes the page."""
    return href.startswith("?") or any(
        number in href for number in re.findall(r"\d{3,}", url.partition("//")[2].partition("/")[2])
    )
