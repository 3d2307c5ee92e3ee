"""Finding the bodies of posts: by the names that common software gives them, or else by what repeats beside authors."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, islice

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.reading.selectors import outermost
from nearfar.documents.html.threads.bylines import author_marks, author_rank, date_marks, is_in_sentence
from nearfar.documents.html.threads.post import Sight, lineage, names_of, prose_chars

Body = list[Node]
_Kind = tuple[str, str]

FORUM_BODIES = (
    ".js-post-body, .comment-copy, .cooked, .bz_comment_text, .email-body, .commtext, .toptext, .usertext-body, "
    ".bbWrapper, [data-role=commentContent]"
)
"""The bodies that only the software of forums and trackers has."""
NAMED_BODIES = f"[itemprop=text], .post-text, .markdown-body, .render-content, .note-text, {FORUM_BODIES}"
_CLUTTER = re.compile(
    r"signat|(?<![a-z])sig(?![a-z])|action|footer|button|control|share|reaction|toolbar|(?<![a-z])(?:meta|head|ads?)"
)
SIGNATURES = ":is(div, aside, p):is([class*=signature i], .sig)"
_BOXES = frozenset(
    {"div", "td", "blockquote", "section", "article", "tr", "tbody", "table", "span", "dd", "pre", "font"}
)
_MAX_MARKS = 20_000
_MAX_GUESSES = 2
_MAX_LEVELS = 14
_MAX_WEIGHT = 1_000
"""The most that one text counts, so that a long article does not outweigh many short posts."""
_LABEL_CHARS = 50


def named_bodies(tree: Document, sight: Sight) -> list[Body]:
    """Return the bodies that schema.org's microdata marks, or that well-known software names."""
    found = (each for each in outermost(tree, NAMED_BODIES) if each.tag != "meta")
    shown = (each for each in found if sight.sees(each) and not each.closest(f"{SIGNATURES}, blockquote, .side"))
    return [[each] for each in shown if _has_content(each)]


def repeated_bodies(tree: Document, sight: Sight, *, is_likely: bool) -> Iterator[list[Body]]:
    """Yield guesses, best first, at the runs of text that stand in the same way beside authors' names or dates."""
    if (root := tree.select_one("body")) is None:
        return
    marks = [
        mark
        for mark in islice(author_marks([root], is_sure=not is_likely), _MAX_MARKS)
        if author_rank(mark, sight, 2 - is_likely)
    ]
    yield from islice(_beside(marks, tree, sight), _MAX_GUESSES if is_likely else 1)
    if is_likely and (dates := list(islice(date_marks(root, sight), _MAX_MARKS))):
        yield from islice(_beside([*marks, *dates], tree, sight), _MAX_GUESSES)


def _beside(marks: list[Element], tree: Document, sight: Sight) -> Iterator[list[Body]]:
    holders = dict.fromkeys(each for mark in marks if not is_in_sentence(mark) for each in lineage(mark, _MAX_LEVELS))
    kinds: dict[tuple[_Kind, _Kind], list[tuple[Body, Node, int]]] = defaultdict(list)
    for holder in holders:
        for is_holder, nodes in groupby(holder, holders.__contains__):
            run = [] if is_holder else [each for each in nodes if _is_shown(each, sight)]
            if run and any(sizes := list(map(prose_chars, run))):
                largest = run[sizes.index(max(sizes))]
                kinds[kind_of(holder), kind_of(largest)].append((run, largest, sum(sizes)))

    def weight(runs: list[tuple[Body, Node, int]]) -> int:
        distinct = {re.sub(r"[\d\s]+", "", largest.text[:2000]): size for _, largest, size in runs}
        return sum(min(size, _MAX_WEIGHT) for size in distinct.values()) if len(runs) > 1 else 0

    for runs in filter(weight, sorted(kinds.values(), key=weight, reverse=True)):
        yield _in_order(_with_twins(tree, _narrowed([run for run, _, _ in runs]), sight), tree)


def _has_content(element: Element) -> bool:
    return any(map(str.strip, element.strings)) or element.select_one("img, iframe, video") is not None


def _is_shown(node: Node, sight: Sight) -> bool:
    return type(node) is Text or (type(node) is Element and sight.sees(node))


def kind_of(node: Node) -> _Kind:
    """Return a box's tag, and its numbered id or first class, without the numbers that tell posts or stripes apart."""
    if type(node) is not Element or (node.tag in ("p", "ul", "ol", "blockquote", "pre", "b") and not node.attrs):
        return "", ""
    own = node.attr("id") or ""
    name = ((own if own[-3:].isdigit() and len(own) < 25 else "") or node.attr("class") or own).split(None, 1)
    return node.tag, re.sub(r"\d+|odd|even", "", name[0][:100]) if name else ""


def _narrowed(bodies: list[Body]) -> list[Body]:
    """Go down into the box that holds the prose of every post, leaving the buttons and labels beside it."""
    for _ in range(_MAX_LEVELS):
        sizes = [{node: prose_chars(node) for node in body} for body in bodies]
        totals: Counter[_Kind] = Counter()
        for node, size in (each for own in sizes for each in own.items() if not _is_clutter(each[0])):
            totals[kind_of(node)] += size
        if not totals or (kind := totals.most_common(1)[0][0])[0] not in _BOXES:
            break
        boxes = [_only_box(own, kind) for own in sizes]
        if 2 * sum(map(bool, boxes)) <= len(bodies):
            break
        bodies = [list(box) if box else body for box, body in zip(boxes, bodies, strict=True)]
    return [_whole(_without_labels(body)) for body in bodies if body]


def _only_box(sizes: dict[Node, int], kind: _Kind) -> Element | None:
    """Return the one box of this kind, if all that stands beside it is clutter or a short label."""
    boxes = [node for node in sizes if kind_of(node) == kind]
    for node, size in sizes.items():
        if node not in boxes and not _is_clutter(node):
            is_words = size and kind_of(node) == ("", "")
            if size > _LABEL_CHARS or (is_words and not kind[1]) or (type(node) is Element and node.select_one("pre")):
                return None
    return boxes[0] if len(boxes) == 1 and type(boxes[0]) is Element else None


def _is_clutter(node: Node) -> bool:
    if type(node) is not Element:
        return False
    is_named = node.tag in ("footer", "nav", "button", "form") or _CLUTTER.search(names_of(node))
    return bool(is_named) and node.tag != "pre" and ("sig" in names_of(node) or prose_chars(node) <= _LABEL_CHARS)


def _without_labels(body: Body) -> Body:
    return [node for node in body if not _is_clutter(node)] or body


def _whole(body: Body) -> Body:
    """Return the parent in place of all its children."""
    parent = body[0].parent
    return [parent] if parent and len(parent) == len(body) else body


def _with_twins(tree: Document, bodies: list[Body], sight: Sight) -> list[Body]:
    """Add the boxes that have the same classes in the same place, such as a guest's post with no link to a profile."""

    def place(node: Node) -> tuple[_Kind, ...]:
        return tuple(map(kind_of, lineage(node, 1)))

    boxes = Counter(place(body[0]) for body in bodies if len(body) == 1 and type(body[0]) is Element)
    if not boxes or not (usual := boxes.most_common(1)[0][0])[0][1]:
        return bodies
    taken = {node for body in bodies for node in body}
    around = {each for body in bodies for each in lineage(body[0], _MAX_LEVELS)}
    twins = (each for each in tree.iter_elements(usual[0][0]) if kind_of(each) == usual[0] and place(each) == usual)
    new = (each for each in twins if each not in around and taken.isdisjoint(lineage(each, 2 * _MAX_LEVELS)))
    return bodies + [[each] for each in new if sight.sees(each) and _has_content(each)]


def _in_order(bodies: list[Body], tree: Document) -> list[Body]:
    """Sort bodies as the page has them, and leave out one that lies inside another."""
    firsts, taken = {body[0]: body for body in bodies}, {node for body in bodies for node in body}
    ordered: Iterator[Node] = filter(firsts.__contains__, tree.descendants)
    return [firsts[node] for node in ordered if taken.isdisjoint(islice(node.ancestors, 2 * _MAX_LEVELS))]
