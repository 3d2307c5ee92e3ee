"""The record of one post, and the questions about elements that the finders of posts share."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from turbohtml import Element, Node, Text

from nearfar.documents.html.characters import visible_line
from nearfar.documents.html.reading.selectors import outermost
from nearfar.documents.html.reading.visibility import Visibility

MAX_NAME_CHARS = 60

_NO_TEXT = frozenset({"script", "style", "svg", "template", "select", "textarea", "title"})
_ISO_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d)(?!\d)")
_MAX_LABEL_NODES = 200


@dataclass(slots=True, eq=False)
class Post:
    body: list[Node]
    author: str = ""
    date: str = ""
    score: str = ""
    """The words for the post's votes, such as `score -13` or `3 likes`."""
    is_accepted: bool = False
    role: str = ""
    """`Question`, `Answer` or `Comment`, if the page says so."""
    file: str = ""
    """The path of the file that a review's comment is about."""
    anchors: list[str] = field(default_factory=list)
    parent: "Post | None" = None
    """The post that this one answers or comments on."""
    events: list[str] = field(default_factory=list)
    """The changes of state that follow the post, such as `closed this in #12`."""

    @property
    def text(self) -> str:
        return "".join(node.text for node in self.body)


class Sight:
    """A test of what a reader sees of a page, which also asks an element's ancestors."""

    def __init__(self, visibility: Visibility) -> None:
        self.visibility = visibility
        self._seen: dict[Node, bool] = {}

    def sees(self, element: Element) -> bool:
        unknown, is_seen = [], True
        for node in chain([element], element.ancestors):
            if node in self._seen:
                is_seen = self._seen[node]
                break
            unknown.append(node)
        for node in reversed(unknown):
            is_hidden = isinstance(node, Element) and (node.tag in _NO_TEXT or self.visibility.hides(node))
            is_seen = self._seen[node] = is_seen and not is_hidden
        return is_seen

    def words(self, node: Node) -> Iterator[str]:
        """Yield the visible pieces of text at the start of a small element."""
        pending = [node]
        for _ in range(_MAX_LABEL_NODES):
            if not pending:
                return
            if type(node := pending.pop()) is Text:
                yield from filter(None, [visible_line(node.data[:500])])
            elif type(node) is Element and node.tag not in _NO_TEXT and not self.visibility.is_not_shown(node):
                pending += reversed(list(islice(node, _MAX_LABEL_NODES)))

    def label(self, node: Node) -> str:
        return " ".join(self.words(node))


def names_of(element: Element) -> str:
    """Return an element's classes and id, in lower case."""
    return f"{(element.attr('class') or '')[:300]} {(element.attr('id') or '')[:100]}".lower()


def lineage(node: Node, levels: int) -> Iterator[Element]:
    """Yield a node, if it is an element, and its nearest ancestors below `<body>`."""
    for each in (node, *islice(node.ancestors, levels)):
        if type(each) is Element:
            if each.tag in ("body", "html"):
                return
            yield each


def select_in(nodes: Iterable[Node], selector: str) -> Iterator[Element]:
    """Yield those of `nodes`, and of their descendants, that match."""
    for node in nodes:
        if type(node) is Element:
            yield from [node] if node.matches(selector) else ()
            yield from node.select(selector)


def prose_chars(node: Node) -> int:
    """Count the characters that are not white space, and not in a link or a control."""
    if type(node) is not Element:
        return len("".join(node.text.split())) if type(node) is Text else 0
    if node.tag in _NO_TEXT or node.tag in ("a", "button"):
        return 0
    others = outermost(node, "a[href], button, script, style, svg, select, textarea, template")
    return len("".join(node.text.split())) - sum(len("".join(each.text.split())) for each in others)


def iso_date(text: object) -> str:
    """Return the day at the start of a time such as `2025-05-25T20:35:48Z`, or nothing."""
    return found[1] if isinstance(text, str) and (found := _ISO_DATE.match(text)) else ""
