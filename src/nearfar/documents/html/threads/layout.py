"""How posts lie in a page: which elements belong to each body, and which post holds which."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from turbohtml import Element, Node, Text

from nearfar.documents.html.threads import bylines
from nearfar.documents.html.threads.bodies import Body, kind_of
from nearfar.documents.html.threads.post import Post, Sight, lineage, select_in

_REVIEWS = ".review-thread-component, .js-resolvable-timeline-thread-container, .conversation-holder"
_PATH = re.compile(r"(?=.*[./])[\w./@+-]{1,200}")
_MAX_LEVELS = 16
_MAX_SIBLINGS = 40
_MAX_ANCHORS = 4


class PostLayout:
    def __init__(self, bodies: Sequence[Body], sight: Sight) -> None:
        self.bodies, self._sight = bodies, sight
        self._inside: dict[Node, list[tuple[int, int]]] = {}
        """For each element, the number of each body in it, and how far below it that lies."""
        for number, body in enumerate(bodies):
            for level, holder in enumerate((body[0], *islice(body[0].ancestors, 3 * _MAX_LEVELS))):
                self._inside.setdefault(holder, []).append((number, level))
        self.holders = [self._holders(number) for number in range(len(bodies))]
        """For each body, its ancestors up to the one that is the whole post, with its comments and replies."""

    def outermost(self, number: int) -> Node:
        return self.holders[number][-1] if self.holders[number] else self.bodies[number][0]

    def holds_posts(self, node: Node) -> bool:
        return node in self._inside

    def posts(self) -> list[Post]:
        posts = list(map(self._described, range(len(self.bodies))))
        for post, holders in zip(posts, self.holders, strict=True):
            for number, _ in self._inside[holders[-1]][1:] if holders else ():
                posts[number].parent = post
        self._nest_by_indent(posts)
        if 2 * sum(bool(post.author) for post in posts) <= len(posts):
            self._name_by_place(posts)
        return posts

    def _holders(self, number: int) -> list[Element]:
        """Climb while the ancestor holds no other post, but for one group of replies that lie deeper."""
        holders, count = list[Element](), 1
        for holder in lineage(self.bodies[number][0].parent or self.bodies[number][0], _MAX_LEVELS):
            (first, level), *others = self._inside[holder][: 1 if count > 1 else _MAX_SIBLINGS]
            size = len(self._inside[holder])
            if size > count:
                is_all = size == len(self.bodies) and not number
                if count > 1 or first != number or is_all or any(other <= level for _, other in others):
                    break
                count = size
            holders.append(holder)
        return holders

    def around(self, number: int, *, from_outside: bool = False) -> list[Node]:
        """Return what a post has besides its body and its replies, nearest first unless `from_outside`."""
        own, holders = set(self.bodies[number]), self.holders[number][:: -1 if from_outside else 1]
        nodes = (node for holder in holders for node in islice(holder, 10 * _MAX_SIBLINGS))
        return [node for node in nodes if node not in own and node not in self._inside and _is_filled(node)]

    def above(self, number: int) -> list[Node]:
        """Return the siblings just before a post, where a table has its author's row."""
        siblings = filter(_is_filled, islice(self.outermost(number).previous_siblings, _MAX_SIBLINGS))
        before = set(self.bodies[number - 1]) if number else set()
        return list(islice(takewhile(lambda node: node not in self._inside and node not in before, siblings), 3))

    def _described(self, number: int) -> Post:
        around, above, holders, sight = self.around(number), self.above(number), self.holders[number], self._sight
        body = self.bodies[number]
        holders = [*(node for node in body[:1] if type(node) is Element), *holders]
        if not (author := bylines.author_of(around, sight)) and (author := bylines.author_of(above, sight)):
            around = [*around, *above]
        types = (each.attr("itemtype") or "" for each in lineage(body[0], _MAX_LEVELS))
        role = next(filter(None, types), "").rpartition("/")[2]
        return Post(
            body,
            author or bylines.labelled_author(around, sight),
            bylines.date_of(around, sight) or ("" if author else bylines.date_of(above, sight)),
            bylines.score_of(around, holders, sight),
            bylines.is_accepted(around, holders, sight),
            role if role in ("Question", "Answer") else "",
            self._reviewed_file(body[0]),
            list(islice(dict.fromkeys(_anchors(holders, around, self.outermost(number))), _MAX_ANCHORS)),
        )

    def _reviewed_file(self, body: Node) -> str:
        review = next((each for each in lineage(body, _MAX_LEVELS) if each.matches(_REVIEWS)), None)
        link = review and next(review.iter_elements("a"), None)
        path = self._sight.label(link) if link else ""
        return path if _PATH.fullmatch(path) else ""

    def _name_by_place(self, posts: list[Post]) -> None:
        """Take as the author the first short text that dated posts have in one place, and that varies."""
        places: dict[tuple[object, ...], dict[Post, str]] = {}
        for number, post in enumerate(posts):
            nodes = (
                each
                for node in self.around(number, from_outside=True)
                for each in (node, *islice(node.descendants, 100))
            )
            for node in nodes if post.date else ():
                text = self._sight.label(node) if type(node) is Text else ""
                if (
                    text
                    and bylines.may_be_name(text)
                    and type(node.parent) is Element
                    and self._sight.sees(node.parent)
                ):
                    places.setdefault(tuple(map(kind_of, lineage(node, 3))), {}).setdefault(post, text)
        usable = (each for each in places.values() if 5 * len(each) >= 4 * len(posts) and len({*each.values()}) > 1)
        for post, name in next(usable, {}).items():
            post.author = name

    def _nest_by_indent(self, posts: list[Post]) -> None:
        """Give replies their parents where a flat table shows the depth by a spacer, as Hacker News does."""
        open_posts: list[tuple[int, Post]] = []
        for number, post in enumerate(posts):
            spacer = next(select_in(self.around(number), "td[indent], td > img[height='1'][width]"), None)
            width = spacer and (spacer.attr("indent") or spacer.attr("width"))
            if not (width and width.isdecimal() and len(width) < 5):
                if number > 1 and not open_posts:
                    return
                continue
            while open_posts and open_posts[-1][0] >= int(width):
                open_posts.pop()
            post.parent = open_posts[-1][1] if open_posts else post.parent
            open_posts.append((int(width), post))


def _is_filled(node: Node) -> bool:
    return type(node) is Element or (type(node) is Text and not node.data.isspace())


def _anchors(holders: Sequence[Element], around: Sequence[Node], outermost: Node) -> Iterator[str]:
    """Yield the names by which links lead to a post: first those of its own links to itself."""
    before = [node for node in islice(outermost.previous_siblings, 2) if type(node) is Element and not len(node)]
    marks = (*reversed(holders), *before, *islice(select_in(around, "[id], a[name]"), _MAX_SIBLINGS))
    names = {name: mark for mark in marks for name in (mark.attr("id"), mark.attr("name")) if name}
    links = islice(select_in(around, 'a[href*="#"]'), _MAX_SIBLINGS)
    yield from (name for link in links if (name := (link.attr("href") or "").partition("#")[2]) in names)
    own = {*holders, *before}
    yield from (name for name, mark in names.items() if mark in own and any(map(str.isdigit, name)))
