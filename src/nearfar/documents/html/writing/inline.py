"""One paragraph's spans as Markdown or as plain text."""

import re
from collections.abc import Sequence
from itertools import groupby

from nearfar.documents.html.characters import is_all_seen, visible_line, without_unseen
from nearfar.documents.html.flow import LINE_BREAK, InlineStyle, Span, TextBlock
from nearfar.documents.html.writing.escaping import code_span, defuse_tex, escape_text, escape_unpaired_brackets
from nearfar.documents.html.writing.links import LinkResolver

_CODE_START, _CODE_END = "\1", "\2"
"""The marks that stand around code until the paragraph is whole, and then become backticks."""
_CODE = re.compile("\1([^\2]*)\2")
_END = InlineStyle(emphasis="end")
"""A style that differs from every other, so that it closes whatever is open."""


def plain_text(block: TextBlock) -> str:
    if block.spans is None:
        return block.text
    if block.kind == "image":
        return _collapse(" ".join(text for text, _ in block.spans))
    parts: list[str] = []
    for is_struck, spans in groupby(block.spans, lambda span: span[1].emphasis == "~~"):
        parts.append("".join(text for text, style in spans if style.role != "image"))
        if is_struck:  # Without its marks it would read as current.
            _close_emphasis(parts, len(parts) - 1, "~~", "")
    return _collapse("".join(parts))


def markdown_text(block: TextBlock, links: LinkResolver) -> str:
    if block.spans is None:
        return escape_text(block.text)
    may_pair = block.text.count("`") > 1 or (block.link_chars > 0 and block.text.count("*") > 1)
    return markdown_of_spans(block.spans, links, is_title=block.kind in ("heading", "term"), may_pair=may_pair)


def markdown_of_spans(spans: Sequence[Span], links: LinkResolver, *, is_title: bool, may_pair: bool) -> str:
    """Return spans as Markdown. Emphasis encloses links, links enclose code, and newlines join lines.

    Runs are escaped one at a time, so `may_pair` says that a lone `*` or backtick in one could close another's.
    """
    has_marks = any(style.emphasis or style.role == "code" for _, style in spans)
    may_pair |= has_marks
    parts: list[str] = []
    run: list[str] = []
    style = spans[0][1]
    link_start = emphasis_start = 0
    for text, following in (*spans, ("", _END)):
        if following != style:
            emphasis, href, role, _ = style
            # With these three gone, most text needs no search for unseen characters.
            shown = "".join(run).replace("\n", " ").replace("\t", " ").replace("\xa0", " ")
            if not is_all_seen(shown):
                shown = LINE_BREAK.join(without_unseen(line.replace("\r", " ")) for line in shown.split(LINE_BREAK))
            parts.append(escape_text(shown, may_pair) if role == "text" else _marked(shown, style, links))
            run.clear()
            if following.href != href or following.emphasis != emphasis:
                if href is not None:
                    _close_link(parts, link_start, href, links, is_title)
                if following.emphasis != emphasis:
                    if emphasis and (not is_title or emphasis == "~~"):  # Titles are bold already.
                        _close_emphasis(parts, emphasis_start, emphasis, text[:1])
                    emphasis_start = len(parts)
                link_start = len(parts)
            style = following
        run.append(text)
    text = "".join(parts)
    if has_marks:  # Code spans that touch must be one, or their backticks would run together.
        text = _CODE.sub(lambda code: code_span(code[1]), text.replace(_CODE_END + _CODE_START, ""))
    return _collapse(text)


def _marked(text: str, style: InlineStyle, links: LinkResolver) -> str:
    if style.role == "image":
        description = escape_text(visible_line(text.replace("[", "(").replace("]", ")")), True)
        return f"![{description}]({links.target(style.source) if style.source else ''})"
    if style.role == "formula":
        return defuse_tex(text)
    lead, core, trail = _split_spaces(text)
    return f"{lead}{_CODE_START}{core}{_CODE_END}{trail}" if core else text


def _close_link(parts: list[str], start: int, href: str, links: LinkResolver, is_title: bool) -> None:
    lead, label, trail = _split_spaces("".join(parts[start:]))
    target = links.target(href, label) if label else ""
    if not target or (is_title and target[0] == "#"):
        return
    if "://" in label and label.removesuffix("/") == target.removesuffix("/"):
        return
    if start and not lead and parts[start - 1].endswith("!"):  # It would make an image of the link.
        parts[start - 1] = parts[start - 1][:-1] + "\\!"
    if "[" in label or "]" in label:
        label = escape_unpaired_brackets(label)
    parts[start:] = [f"{lead}[{label.replace(LINE_BREAK, ' ')}]({target}){trail}"]


def _close_emphasis(parts: list[str], start: int, mark: str, after: str) -> None:
    """Put emphasis marks around `parts[start:]`, but not inside a word: they would split a name, or be ignored."""
    lead, core, trail = _split_spaces("".join(parts[start:]))
    before = parts[start - 1][-1:] if start and not lead else " "
    is_inside_word = before.isalnum() or before in "*_~" or (not trail and (after.isalnum() or after == "_"))
    if core if mark == "~~" else any(map(str.isalnum, core)) and not is_inside_word:
        parts[start:] = [f"{lead}{mark}{core}{mark}{trail}"]


def _split_spaces(text: str) -> tuple[str, str, str]:
    core = text.strip()
    if len(core) == len(text):
        return "", text, ""
    return " " * text[0].isspace(), core, " " * text[-1].isspace()


def _collapse(text: str) -> str:
    if LINE_BREAK not in text:
        return visible_line(text)
    return "\n".join(filter(None, map(visible_line, text.split(LINE_BREAK))))
