"""Finding the messages in a mailing list's archive, whose pages have next to no markup."""

import re
from itertools import takewhile

from turbohtml import Comment, Document, Element, Node, Text

from nearfar.documents.html.threads.bylines import date_of, labelled_author
from nearfar.documents.html.threads.post import MAX_NAME_CHARS, Post, Sight

# The comments between which Pipermail and MHonArc put a message.
_BODY_MARKS = {"beginarticle": "endarticle", "X-Body-of-Message": "X-Body-of-Message-End"}
# public-inbox: "From: Ann Lee @ 2025-06-01 10:00 UTC", or a mail's own "From: Ann Lee <ann@example.org>"
_SENDER = re.compile(rf"^From: \"?(.{{1,{MAX_NAME_CHARS}}}?)\"?(?: @ (\d{{4}}-\d\d-\d\d)| <.*>$)", re.MULTILINE)
_HEADER_CHARS = 3_000


def mail_posts(tree: Document, sight: Sight) -> list[Post]:
    for node in tree.descendants:
        if type(node) is Comment and (end := _BODY_MARKS.get(node.data)):
            return _marked_message(node, end, sight)
    messages = (_message_in(each, sight) for each in tree.iter_elements("pre") if sight.sees(each))
    return [post for post in messages if post]


def _marked_message(start: Comment, end: str, sight: Sight) -> list[Post]:
    if not (isinstance(start.parent, Element) and sight.sees(start.parent)):
        return []
    body = list(takewhile(lambda node: not (type(node) is Comment and node.data == end), start.next_siblings))
    header = list(takewhile(lambda node: not (type(node) is Element and node.tag == "h1"), start.previous_siblings))
    header = [node for node in reversed(header) if node.text.strip() and type(node) is not Comment]
    bold = (sight.label(node) for node in header if type(node) is Element and node.tag == "b")
    author = next(bold, "")[:MAX_NAME_CHARS] or labelled_author(header, sight)
    return [Post(body, author, date_of(header, sight))] if body else []


def _message_in(block: Element, sight: Sight) -> Post | None:
    """Read a `<pre>` that has a message's header, a blank line, its text, and a line of links from `^ permalink`."""
    sight.visibility.remove_hidden(block)
    header, _, text = block.text.partition("\n\n")
    if len(header) > _HEADER_CHARS or not (sender := _SENDER.search(header)):
        return None
    text = text.rpartition("\n^ permalink")[0] or text
    body: list[Node] = [Element("pre", None, [Text(text)])]
    names = [name for mark in (block, block.select_one("a[id]")) if mark and (name := mark.attr("id"))]
    date = sender[2] or date_of([Text(header.partition("\nDate: ")[2])], sight)
    return Post(body, sender[1], date, anchors=names)
