"""Rebuilding a thread as plain HTML: the title, the state, and each post under a heading."""

import re
from collections import deque
from collections.abc import Sequence

from turbohtml import Element, Node, Text

from nearfar.documents.html.reading.selectors import outermost
from nearfar.documents.html.reading.visibility import Visibility
from nearfar.documents.html.threads.bodies import SIGNATURES
from nearfar.documents.html.threads.post import Post

MAX_WHOLE_QUOTE_CHARS = 150
"""A longer quotation of an earlier post is cut to its start, since the page has it above."""

_CONTROLS = "[class*=expandLink], .quoteExpand, .quote-controls"
_QUOTES = "blockquote, div.bbcode_quote, div.quote"
_QUOTE_START_CHARS = 70
_MAX_SEARCHED_POSTS = 50
_MAX_SEARCHED_CHARS = 20_000


def thread_html(title: str, link: str, state: str, posts: Sequence[Post], visibility: Visibility) -> Element:
    """Return a `<main>` that has taken in the posts' bodies. `link` is the address that the thread is about, if any."""
    heading = Element("a", {"href": link}, [Text(title)]) if "//" in link else Text(title)
    parts: list[Node] = [Element("h1", None, [heading]), _paragraph(state and f"State: {state}")]
    said: deque[str] = deque(maxlen=_MAX_SEARCHED_POSTS)
    for number, post in enumerate(posts, 1):
        if byline := _byline(post, number):
            marks: list[Node] = [Element("a", {"name": name}) for name in post.anchors or [f"post-{number}"]]
            parts.append(Element("h3" if post.parent else "h2", None, [*marks, Text(byline)]))
        body = _tidied(post.body)
        for quote in outermost(body, _QUOTES):
            _shorten(quote, said, visibility)
        said.append(_letters(body.text[:_MAX_SEARCHED_CHARS]))
        parts += [body, *(_paragraph(f"({event})") for event in post.events)]
    return Element("main", None, parts)


def _byline(post: Post, number: int) -> str:
    parent = post.parent
    role = post.role if not parent else "Comment" if parent.role and not parent.parent else ""
    who = f"{role} by {post.author}" if role and post.author else post.author or role
    if not (who or post.date) and number == 1:
        return ""  # It is what stands under the title.
    score = "" if post.score == "score 0" and not post.role else post.score
    to = f"reply to {parent.author}" if parent and parent.parent and parent.author else ""
    standing = (score, "accepted" * post.is_accepted, to, post.file and f"on {post.file}")
    return ", ".join(filter(None, (who or f"Post {number}", post.date, *standing)))


def _tidied(nodes: list[Node]) -> Element:
    body = Element("div")
    is_wrapper = len(nodes) == 1 and type(nodes[0]) is Element and nodes[0].tag not in ("pre", "a")
    body.extend(list(nodes[0]) if is_wrapper else nodes)  # A wrapper may be a cell, or have a widget's classes.
    for clutter in outermost(body, f"{SIGNATURES}, {_CONTROLS}"):
        if not clutter.closest("pre, code"):
            clutter.extract()
    for heading in body.select("h1, h2, h3, h4, h5"):  # None may read as the start of another post.
        heading.tag = f"h{min(6, max(4, int(heading.tag[1]) + 2))}"
    return body


def _shorten(quote: Element, said: Sequence[str], visibility: Visibility) -> None:
    """Cut a long quotation to its start if an earlier post has all of it, but for the line that names its author."""
    if len(quote.text) <= MAX_WHOLE_QUOTE_CHARS or not said:
        return
    visibility.remove_hidden(quote.remove("script, style"))
    texts = list(quote.stripped_strings)
    for skipped in range(4):
        source, words = " ".join(texts[:skipped]), " ".join(" ".join(texts[skipped:]).split())
        if len(source) > _QUOTE_START_CHARS or len(words) <= MAX_WHOLE_QUOTE_CHARS:
            return
        letters = _letters(words)
        if any(letters in post for post in said) and not quote.select_one("pre"):
            quote.tag = "blockquote"
            quote.text = f"{source} {words[:_QUOTE_START_CHARS].rsplit(' ', 1)[0]} … (as above)"
            return


def _letters(text: str) -> str:
    return re.sub(r"\s+", "", text)


def _paragraph(text: str) -> Element:
    return Element("p", None, [Text(text)])
