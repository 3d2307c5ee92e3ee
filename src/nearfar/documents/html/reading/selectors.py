"""Searches of the tree whose time grows in line with it, however its elements nest."""

from turbohtml import Element, Node


def outermost(root: Node, selector: str) -> list[Element]:
    """Return the matches that lie in no other match. Searching each of these reads no part of the page twice."""
    found, inner = [], set[Element]()
    for element in root.select(selector):
        if element not in inner:
            found.append(element)
            inner.update(element.select(selector))
    return found


def select_within(root: Node, outer: str, inner: str) -> list[Element]:
    """Select `outer inner` without rereading an ancestor's attributes for each descendant, as that selector does."""
    return [element for holder in outermost(root, outer) for element in holder.select(inner)]
