"""Limit how deep a long page's source nests: past a depth of 512, the parser takes quadratic time."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

MAX_DEPTH = 480

_REOPENED_DEPTH = 400
"""The depth that elements are closed down to, so that what follows has room for its own structure."""
_FEW_TAGS = 25_000
"""The fewest tags for which nesting is limited. Fewer take the parser a second or two at worst."""
_IMPLIED_LEVELS = {"table": 2, "template": 1}  # The parser adds a <tbody>, a <tr>, or the template's content.
_VOID = re.compile("area|base|basefont|br|col|embed|frame|hr|img|input|link|meta|param|source|track|wbr")
# A second one of these ends the first, unless a list or table has been opened in between.
_ENDED_BY_NEXT = re.compile(
    "a|body|button|caption|colgroup|d[dt]|form|h[1-6]|head|html|li|nobr|optgroup|option|p|r[pt]|t[dhr]|tbody|tfoot|thead"
)
_TABLE_PARTS = ("caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_CONTAINERS = ("table", "ul", "ol", "dl", "template", "object")
_BLOCKS = ("div", "section", "article", "aside", "main", "nav", "header", "footer", "blockquote", "center", "pre")
# What changes no depth: a comment, or a run of leaves, <b>a</b> <i>b</i>. Or else one tag: <div class="a">, </div>.
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|(?:<(?P<leaf>[a-z]\w*+)[^<>]*+>[^<]*+</(?P=leaf)>[^<]*+){1,100}"
    r"|<(?P<slash>/?)(?P<name>[a-zA-Z][^\s/>]*+)[^>]*+>?",
    re.DOTALL,
)
_END_OF_RAW_TEXT = {
    name: re.compile(rf"(?=</{name})|\Z", re.IGNORECASE) for name in ("script", "style", "textarea", "title", "xmp")
}


def limit_nesting(source: str) -> str:
    """Return `source` with elements closed wherever it would pass MAX_DEPTH. No text is lost."""
    if source.count("<") < _FEW_TAGS:
        return source
    cuts = [(0, ""), *_missing_end_tags(source), (len(source), "")]
    return "".join(end_tag + source[start:stop] for (start, end_tag), (stop, _) in pairwise(cuts))


def _barriers(name: str) -> tuple[str, ...]:
    """Return the tags that, while open inside this element, void its end tag, as in `<span><div></span>`."""
    if name in ("table", "template"):
        return ()
    is_block = name in _BLOCKS or name in _CONTAINERS or _ENDED_BY_NEXT.fullmatch(name)
    return ("table",) if is_block else _BLOCKS + _CONTAINERS


def _missing_end_tags(source: str) -> Iterator[tuple[int, str]]:
    """Yield where to insert which end tags. This follows HTML's rules only roughly; the deadline covers the rest."""
    stack: list[str] = []
    depths: defaultdict[str, list[int]] = defaultdict(list)  # For each name, where it is in the stack.

    def close_from(depth: int) -> None:
        while len(stack) > depth:
            depths[stack.pop()].pop()

    position = 0
    while tag := _MARKUP.search(source, position):
        position, name = tag.end(), (tag["name"] or "").lower()
        if (
            not name
            or _VOID.fullmatch(name)
            or (tag[0].endswith("/>") and (depths["svg"] or depths["math"] or name == "svg"))
        ):
            continue
        same = depths[name]
        if tag["slash"]:
            if stack and stack[-1] == name:
                depths[stack.pop()].pop()
            elif same and all(depths[each][-1:] <= same[-1:] for each in _barriers(name)):
                close_from(same[-1])
            continue
        if name in _END_OF_RAW_TEXT and not depths["svg"] and not depths["math"]:
            position = end.start() if (end := _END_OF_RAW_TEXT[name].search(source, position)) else position
        elif same and _ENDED_BY_NEXT.fullmatch(name) and all(depths[each][-1:] < same[-1:] for each in _CONTAINERS):
            close_from(same[-1])
        if len(stack) >= MAX_DEPTH and name not in _TABLE_PARTS:
            yield tag.start(), "".join(f"</{each}>" for each in reversed(stack[_REOPENED_DEPTH:]) if each)
            close_from(_REOPENED_DEPTH)
        for each in (name, *[""] * _IMPLIED_LEVELS.get(name, 0)):
            depths[each].append(len(stack))
            stack.append(each)
