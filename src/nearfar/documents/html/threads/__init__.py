"""A thread as a list of posts: find them, and rebuild the page so that each stands under its author's name."""

import re
from collections.abc import Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.reading.selectors import outermost
from nearfar.documents.html.reading.visibility import Visibility
from nearfar.documents.html.threads import status
from nearfar.documents.html.threads.bodies import FORUM_BODIES, NAMED_BODIES, Body, named_bodies, repeated_bodies
from nearfar.documents.html.threads.bylines import PROFILE_ADDRESS, author_marks, author_rank, has_several_authors
from nearfar.documents.html.threads.data import StatedThread, stated_thread
from nearfar.documents.html.threads.layout import PostLayout
from nearfar.documents.html.threads.mail import mail_posts
from nearfar.documents.html.threads.post import Post, Sight, lineage, names_of, prose_chars, select_in
from nearfar.documents.html.threads.signs import Likelihood
from nearfar.documents.html.threads.writing import thread_html

_THREAD_NAME = re.compile(r"answer|forum")
_APPENDIX_NAME = re.compile(r"(?<![a-z])(?:reviews|testimonial|product|comments-area|commentlist)")
_TITLE_PARTS = re.compile(r" [|·•] ")
_NOT_PROSE_TAGS = frozenset({"a", "svg", "script", "style", "nav", "select"})
_NOT_PROSE_NAME = re.compile(r"(?i)signat|sidebar|footer|related|similar|modal|cookie")
_SENTENCE_CHARS = 60
_MAX_LEAD_CHARS = 400
"""The most text above the first post of a page that does not call itself a thread. More is an article."""
_MAX_SHELL_CHARS = 400
_MAX_PAGE_PER_POSTS = 5
_TITLE_LINKS = ":is(h1, h2, h3, h4, h5, h6) > a, a > :is(h2, h3, h4, h5)"
_CARD_TITLE = re.compile(r"(?=.{15})(?!.*(?:\d:\d\d|\d{4}| ago))\S+ \S+ .*")  # Three words that are no date.
_MAX_SIBLINGS = 200
_MAX_LEVELS = 40


class ThreadPage(NamedTuple):
    """A page that may hold a thread."""

    tree: Document
    visibility: Visibility
    scripts: list[Element]
    url: str
    base_url: str
    title: str
    likelihood: Likelihood


class Thread(NamedTuple):
    root: Element
    """The title, the state and the posts, as plain HTML."""
    notices: list[str]
    quoted: list[str]


def read_thread(page: ThreadPage) -> Thread | None:
    """Move a thread's posts out of the tree. For any other page, return None."""
    tree, sight = page.tree, Sight(page.visibility)
    if page.likelihood == "possible" and not has_several_authors(tree):
        return None
    title = _title(page, sight)
    posts = (mail_posts(tree, sight) if page.likelihood == "mail" else []) or _shown_posts(page, title, sight)
    stated = stated_thread(tree, page.scripts) if page.likelihood == "declared" else StatedThread([])
    if is_from_data := _says_more(stated, posts, tree, sight):
        posts = stated.posts
    elif not posts:
        return None
    else:
        _complete(posts, stated.posts)
        _add_events(posts, tree, sight)
    bodies = {node for post in posts for node in post.body if type(node) is Element}
    state = status.state_of(tree, bodies, sight) or stated.state
    pages = status.other_pages(tree, page.url, page.base_url, is_mail=page.likelihood == "mail")
    folded = status.folded_posts(tree, sight)
    notices = ["The posts were read from the page's embedded data."] * is_from_data
    if pages:
        notices.append("This page has only a part of the thread. The rest is at the addresses below.")
    elif stated.is_partial or stated.total >= len(posts) + (folded or 0) + 1:
        total = f"{stated.total + 1:,}" if stated.total else "the"
        notices.append(f"This page has only {len(posts)} of {total} posts. The site's API may have the rest.")
    if folded is not None and not (stated.is_partial and not pages):
        notices.append(
            f"More comments{f' ({folded})' * bool(folded)} load only on a click. The site's API may have them."
        )
    heading, named = sight.label(title) if title else "", max(_TITLE_PARTS.split(page.title), key=len)
    link = title.attr("href") or "" if title and title not in posts[0].body else ""
    if 2 * len(heading) < len(named) and heading in page.title:  # It is the site's name.
        heading = stated.title or named
    return Thread(thread_html(heading, link, state, posts, page.visibility), notices, pages)


def _title(page: ThreadPage, sight: Sight) -> Element | None:
    """Return the heading that has most of the page's title."""
    best, most = None, 0
    for heading in islice(page.tree.select("h1, h2, .titleline > a, .title > a"), _MAX_SIBLINGS):
        text = sight.label(heading)
        size = len(text) * (text[:-10] in page.title if len(text) > 25 else text in page.title) + (heading.tag == "h1")
        if text and size > most and sight.sees(heading):
            best, most = heading, size
    return best


def _shown_posts(page: ThreadPage, title: Element | None, sight: Sight) -> list[Post]:
    """Return the first guess in which nearly all posts have an author, or else the one in which most have."""
    best: list[Post] = []
    named = named_bodies(page.tree, sight)
    if next(select_in([node for body in named[-1:] for node in body], FORUM_BODIES), None):
        page = page._replace(likelihood="declared")
    others = repeated_bodies(page.tree, sight, is_likely=page.likelihood in ("likely", "declared"))
    for bodies in filter(None, chain([named], others)):
        posts = _checked_posts(page, bodies, title, sight)
        if 1 < _signed(posts) >= 0.7 * len(posts):
            return posts
        best = max(best, posts, key=_signed)
    return best if len(best) > 1 or page.likelihood == "declared" else []


def _signed(posts: Sequence[Post]) -> int:
    return sum(bool(post.author) for post in posts)


def _checked_posts(page: ThreadPage, bodies: list[Body], title: Element | None, sight: Sight) -> list[Post]:
    """Describe the posts, with an opening one in other markup. Return none if they are not what the page is about."""
    layout = PostLayout(bodies, sight)
    names = " ".join(map(names_of, lineage(bodies[-1][0], 8)))
    is_declared = page.likelihood == "declared"
    if not is_declared and (len(bodies) < 2 or _APPENDIX_NAME.search(names)):
        return []
    above = _texts_between(title, layout.outermost(0), sight)
    lead = _lead([each for each in above if _is_sentence(each, sight)], title, layout.outermost(0))
    if lead and " ".join(lead[0].text.split()) in page.title:
        lead = []
    if not lead and title and title.tag == "a" and title not in select_in([layout.outermost(0)], "a"):
        lead = [title]  # A link is all that the opening post says.
    may_open_long = is_declared or (lead and (page.likelihood == "likely" or _THREAD_NAME.search(names)))
    if not may_open_long and sum(len(each.text.strip()) for each in above) > _MAX_LEAD_CHARS:
        return []
    layout = PostLayout([lead, *bodies], sight) if lead else layout
    size = sum(prose_chars(node) for body in layout.bodies for node in body)
    if (
        _are_cards(layout, _TITLE_LINKS if is_declared else "a[href]")
        or _prose_outside(layout, sight) * (1 if is_declared else 2) > size
    ):
        return []
    posts = layout.posts()
    if is_declared:
        return posts if 2 * _signed(posts) > len(posts) - bool(lead) else []
    return posts if _is_conversation(posts, layout, sight, is_likely=page.likelihood == "likely") else []


def _is_conversation(posts: Sequence[Post], layout: PostLayout, sight: Sight, *, is_likely: bool) -> bool:
    """Check that nearly all posts have a sure author and a date or a profile, and that they are much of the page."""
    signed = 0
    for number, post in enumerate(posts):
        marks = islice(author_marks([*layout.around(number), *layout.above(number)]), _MAX_SIBLINGS)
        sure = [mark for mark in marks if author_rank(mark, sight, 2)]
        has_profile = len(posts) > 2 and any(PROFILE_ADDRESS.search(mark.attr("href") or "") for mark in sure)
        signed += bool(post.date and (sure or (is_likely and post.author))) or has_profile
    size = sum(prose_chars(node) for post in posts for node in post.body)
    page = list(lineage(layout.outermost(0), _MAX_LEVELS))[-1].parent
    links = sum(len(each.text.strip()) for each in outermost(page, "a")) if page and not is_likely else 0
    is_most = page is not None and _MAX_PAGE_PER_POSTS * size > prose_chars(page) + links // 2
    is_most |= all(post.date and next(select_in(post.body[:1], NAMED_BODIES), None) for post in posts)
    return 4 * signed >= 3 * len(posts) and len({post.author for post in posts}) > 1 and is_most


def _texts_between(title: Element | None, first: Node, sight: Sight) -> list[Node]:
    """Return the visible text between the title and the first post, but for links."""
    around_title, texts = {title, *title.ancestors} if title else set(), list[Node]()
    for holder in takewhile(lambda each: each not in around_title, (first, *islice(first.ancestors, _MAX_LEVELS))):
        for sibling in islice(holder.previous_siblings, _MAX_SIBLINGS):
            nodes = takewhile(lambda node: node != title, reversed([sibling, *sibling.descendants]))
            texts += (node for node in nodes if type(node) is Text and not node.data.isspace())
            if sibling in around_title:
                break
    parents = ((node, node.parent) for node in texts)
    return [node for node, box in parents if type(box) is Element and sight.sees(box) and not box.closest("a, h1")]


def _lead(texts: Sequence[Node], title: Element | None, first: Node) -> Body:
    """Return the element that holds the longest of the sentences above the first post, or else their paragraphs."""
    around_title = {title, *title.ancestors} if title else set()
    if not texts:
        return []
    longest = max(texts, key=lambda node: len(node.text))
    boxes = (each for each in lineage(longest, _MAX_LEVELS) if each.tag in ("div", "td", "section", "article"))
    box = next(boxes, None)
    if box and box not in around_title and box not in first.ancestors:
        return [box]
    siblings = (box or longest.parent or longest).children
    around = {each for node in texts for each in (node, *islice(node.ancestors, 3))}
    return [node for node in siblings if node in around and node not in around_title]


def _is_sentence(node: Node, sight: Sight) -> bool:
    if type(node) is not Text or len(node.data) < _SENTENCE_CHARS or len(node.data.strip()) < _SENTENCE_CHARS:
        return False
    parent = node.parent
    if not isinstance(parent, Element) or not sight.sees(parent):
        return False
    return not parent.closest(
        "a, nav, aside, footer, noscript, button, label, h1, h2, h3, [class*=notice i], [role=alert], .side"
    )


def _prose_outside(layout: PostLayout, sight: Sight) -> int:
    """Count the characters of the sentences that reading only these bodies would lose, each sentence once."""
    bodies = {node for body in layout.bodies for node in body}
    pending: list[Node] = [*list(lineage(layout.outermost(0), _MAX_LEVELS))[-1:]]
    sentences = set()
    while pending:
        if (node := pending.pop()) in bodies:
            continue
        if type(node) is Element and node.tag not in _NOT_PROSE_TAGS:
            pending += node if not _NOT_PROSE_NAME.search(node.attr("class") or "") or layout.holds_posts(node) else ()
        elif _is_sentence(node, sight):
            sentences.add("".join(node.text.split()))
    return sum(map(len, sentences))


def _are_cards(layout: PostLayout, selector: str) -> bool:
    """Check whether most posts have a title of their own that links to another page, as teasers and results do."""
    titles = set()
    for number in range(min(len(layout.bodies), _MAX_SIBLINGS)):
        around = [*layout.around(number), *layout.above(number)[:1]]
        links = chain(select_in(around, selector), select_in(layout.bodies[number][:3], _TITLE_LINKS))
        texts = (" ".join(each.text.split()) for each in links if "#" not in (each.attr("href") or ""))
        titles.add(next(filter(_CARD_TITLE.fullmatch, texts), ""))
    return len(titles - {""}) > max(2, min(len(layout.bodies), _MAX_SIBLINGS) // 2)


def _says_more(stated: StatedThread, shown: Sequence[Post], tree: Document, sight: Sight) -> bool:
    """Check whether the data has more posts than the page shows, and leaves out little of what it does."""
    if len(stated.posts) <= len(shown) or len(shown) > 1:
        return False
    size = sum(prose_chars(node) for post in stated.posts for node in post.body)
    if shown:
        return size > sum(map(prose_chars, shown[0].body)) and _opening(shown[0]) == _opening(stated.posts[0])
    if not (size and (body := tree.select_one("body"))) or tree.select_one("pre"):
        return False
    # No reader sees the data, so it stands in only for a page that is nearly empty, or that opens with the same words.
    own = prose_chars(body)
    return own < _MAX_SHELL_CHARS or (
        2 * size > own and _opening(stated.posts[0]) in re.sub(r"[\W_]+", "", sight.label(body))
    )


def _opening(post: Post) -> str:
    return re.sub(r"[\W_]+", "", post.text[:2000])[:30]


def _complete(posts: Sequence[Post], stated: Sequence[Post]) -> None:
    """Take from the data what the markup does not say about a post."""
    by_opening = {_opening(post): post for post in stated}
    for post in posts if stated else ():
        if (opening := _opening(post)) and (twin := by_opening.pop(opening, None)):
            post.date, post.score, post.role = post.date or twin.date, post.score or twin.score, post.role or twin.role
            post.author, post.is_accepted = post.author or twin.author, post.is_accepted or twin.is_accepted


def _add_events(posts: Sequence[Post], tree: Document, sight: Sight) -> None:
    starts = {post.body[0]: post for post in posts}
    around = {each for start in starts for each in lineage(start, 8)}
    if events := {each for each in status.events(tree, sight) if each not in around}:
        last = posts[0]
        for node in tree.descendants:
            last = starts.get(node, last)
            if node in events and type(node) is Element:
                last.events.append(sight.label(node))
