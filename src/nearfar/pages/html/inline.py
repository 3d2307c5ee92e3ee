"""One paragraph's spans as Markdown or as plain text."""

from itertools import groupby

from nearfar.pages.html.escaping import code_span, escape_text
from nearfar.pages.html.flow import LINE_BREAK, Piece, Span
from nearfar.pages.html.links import Links


def plain_text(piece: Piece) -> str:
    if piece.spans is None:
        return piece.text
    shown = [text for text, style in piece.spans if style.role != "image" or piece.kind == "image"]
    return _collapse((" " if piece.kind == "image" else "").join(shown))


def markdown_text(piece: Piece, links: Links) -> str:
    """Emphasis encloses links, and links enclose code. Lines are joined by newlines."""
    if piece.spans is None:
        return escape_text(piece.text)
    has_marks = any(style.emphasis or style.role == "code" for _, style in piece.spans)
    runs = [
        (mark, _linked(list(spans), links, has_marks, piece.kind != "text"))
        for mark, spans in groupby(piece.spans, key=lambda span: span[1].emphasis)
    ]
    parts: list[str] = []
    for position, (mark, text) in enumerate(runs):
        before = parts[-1][-1:] if parts else ""
        after = runs[position + 1][1][:1] if position + 1 < len(runs) else ""
        is_redundant = piece.kind in ("heading", "term") and mark != "~~"  # These are bold already.
        parts.append(_emphasised(text, mark, before, after) if mark and not is_redundant else text)
    return _collapse("".join(parts))


def _emphasised(text: str, mark: str, before: str, after: str) -> str:
    """Marks inside a word would split a name, and often would not be read as marks."""
    lead, core, trail = _split_spaces(text)
    joins_before = not lead and (before.isalnum() or before in ("*", "_", "~"))
    joins_after = not trail and (after.isalnum() or after == "_")
    if not any(map(str.isalnum, core)) or (mark != "~~" and (joins_before or joins_after)):
        return text
    return f"{lead}{mark}{core}{mark}{trail}"


def _linked(spans: list[Span], links: Links, has_marks: bool, is_title: bool) -> str:
    parts: list[str] = []
    for href, group in groupby(spans, key=lambda span: span[1].href):
        linked = list(group)
        text = _marked(linked, links, has_marks)
        lead, label, trail = _split_spaces(text) if href is not None else ("", "", "")
        target = links.target(href, label) if href is not None and label else ""
        if not target or (is_title and target[0] == "#"):
            parts.append(text)
        elif label.removesuffix("/") == target.removesuffix("/") and "://" in target:
            parts.append(text)
        else:
            if parts and parts[-1].endswith("!") and not lead:
                parts[-1] = parts[-1][:-1] + "\\!"
            if label.count("[") != label.count("]") and all(style.role == "text" for _, style in linked):
                label = label.replace("[", "\\[").replace("]", "\\]").replace("\\\\]", "\\]")
            parts.append(f"{lead}[{label.replace(LINE_BREAK, ' ')}]({target}){trail}")
    return "".join(parts)


def _marked(spans: list[Span], links: Links, has_marks: bool) -> str:
    if len(spans) == 1 and spans[0][1].role == "text":
        return escape_text(spans[0][0], among_marks=has_marks)
    parts = []
    for role, group in groupby(spans, key=lambda span: span[1].role):
        if role == "image":
            for description, style in group:
                label = escape_text(" ".join(description.replace("[", "(").replace("]", ")").split()), among_marks=True)
                parts.append(f"![{label}]({links.resolve(style.source) if style.source else ''})")
            continue
        text = "".join([text for text, _ in group])
        if role == "code":
            lead, code, trail = _split_spaces(text)
            parts.append(f"{lead}{code_span(code)}{trail}" if code else text)
        else:
            parts.append(text if role == "formula" else escape_text(text, among_marks=has_marks))
    return "".join(parts)


def _split_spaces(text: str) -> tuple[str, str, str]:
    core = text.strip()
    if len(core) == len(text):
        return "", text, ""
    return " " * text[0].isspace(), core, " " * text[-1].isspace()


def _collapse(text: str) -> str:
    if LINE_BREAK not in text:
        return " ".join(text.split())
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split(LINE_BREAK))))
