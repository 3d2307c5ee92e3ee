"""Tell a page that is empty until its scripts run."""

import re
from itertools import chain

from turbohtml import Document, Element

from nearfar.documents.html.flow import Flow
from nearfar.documents.html.reading.visibility import own_text

_MAX_SHELL_CHARS = 400
_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #main, #app-root, #react-root, #swagger-ui, #mount, "
    "app-root, redoc, [ng-app], [ng-view], [data-reactroot], main"
)
_WAITING = re.compile(r"(?i)\b(?:loading|please wait|just a moment)\b|(?:enable|requires?|turn on) javascript")
_MAX_FRAME_CHARS = 1000
"""The most text, such as a cookie notice, that a shell may have of its own if its data has far more."""
_MIN_DATA_CHARS = 1000
_MAX_SEARCHED_CHARS = 500_000
# A string or an element that starts with twenty words, or with sixty characters of Chinese or Japanese.
_PROSE_IN_DATA = re.compile(
    r"""(?:["'`>]|\\u003[eE])((?:[^\s"{}=<>]{1,30}+ ){20}[^"<]*+|(?:[\u3001-\u9fff，]|\\u[3-9]\w{3}){60}[^"<]*+)"""
)


def is_shell(tree: Document, flow: Flow, scripts: list[Element]) -> bool:
    prose = [block.text for block in flow.blocks if 2 * block.link_chars < len(block.text)]
    if (chars := sum(map(len, prose))) > _MAX_FRAME_CHARS:
        return False
    is_short = chars <= _MAX_SHELL_CHARS and sum(block.link_chars for block in flow.blocks) <= 2 * _MAX_SHELL_CHARS
    if is_short and _waits_for_scripts(tree, flow, prose):
        return True
    return _has_prose_in_data(tree, scripts, max(_MIN_DATA_CHARS, 3 * chars))


def _waits_for_scripts(tree: Document, flow: Flow, prose: list[str]) -> bool:
    """Check whether the page is blank, asks for JavaScript, says "loading", or has an empty root for an app."""
    has_article = len(prose) > 1 and any(block.box.level == 1 for block in flow.blocks)
    if (flow.asks_for_scripts and not has_article) or not any(block.text for block in flow.blocks):
        return True
    if any(len(text) < 120 and _WAITING.search(text) and (len(text) < 40 or "cript" in text) for text in prose):
        return True
    return any(not mount.select_one(_MOUNT_POINTS) and not mount.text.strip() for mount in tree.select(_MOUNT_POINTS))


def _has_prose_in_data(tree: Document, scripts: list[Element], least_chars: int) -> bool:
    """Check for `least_chars` of prose in scripts, or in the JSON attributes of empty elements."""
    values = (holder.attr(name) or "" for holder in tree.select("body :empty") for name in holder.attrs)
    texts = chain(map(own_text, scripts), (value for value in values if value.startswith(("{", "["))))
    sentences: set[str] = set()
    for text in texts:
        for found in _PROSE_IN_DATA.finditer(text, 0, _MAX_SEARCHED_CHARS) if len(text) > _MIN_DATA_CHARS else ():
            least_chars -= len(found[1]) * (found[1] not in sentences)
            sentences.add(found[1])
            if least_chars <= 0:
                return True
    return False
