"""Giving a code block the signs of a diff, where its page shows removed and added lines only by their colour."""

import re
from collections.abc import Callable

from turbohtml import Element, Text

from nearfar.documents.html.reading.selectors import outermost

_MARKED_LINES = (
    "[data-diff], :is([class*=diff], [class*=line]):is([class*=del], [class*=ins], [class*=remove], [class*=add])"
)
# "diff remove", "ec-line highlight del", "code-block-diff-add-line", "line inserted"
_CHANGE = re.compile(r"(?<![a-z])(?:(del(?:eted|etion)?|removed?)|ins(?:erted|ertion)?|add(?:ed|ition)?)(?![a-z])")
# Characters for private use, which mark the changes while the block is read.
_REMOVED_LINE, _ADDED_LINE, _REMOVED, _ADDED, _END = map(chr, range(0x10FFF0, 0x10FFF5))
_MARK = re.compile(f"([{_REMOVED_LINE}-{_END}])")
_WORDS = re.compile(r"\S(?:.*\S)?")

_Sides = tuple[str | None, str | None]
"""A line as it was and as it is, with None where that side does not have it."""


def read_with_signs(block: Element, read: Callable[[Element], str]) -> tuple[str, bool]:
    """Read a block's code, and say whether signs were added to it."""
    if not block.select_one(f"del, {_MARKED_LINES}"):
        return read(block), False
    for line in outermost(block, _MARKED_LINES):
        stated = line.attr("data-diff") or ""
        found = _CHANGE.search(f"{stated[:20]} {(line.attr('class') or '')[:200]}".lower())
        if found or stated in ("-", "+"):
            texts = _texts_in(line)
            mark = _REMOVED_LINE if stated == "-" or (found and found[1]) else _ADDED_LINE
            for text in [each for each in texts if not each.data.strip().isdecimal()] or texts[-1:]:  # Not its number.
                text.data = _WORDS.sub(rf"\g<0>{mark}", text.data)
    for words in outermost(block, "del, ins"):
        for text in _texts_in(words):
            text.data = _WORDS.sub(rf"{_REMOVED if words.tag == 'del' else _ADDED}\g<0>{_END}", text.data)
    code = read(block)
    lines = list(map(_sides, code.split("\n")))
    if _has_signs(lines):
        return _MARK.sub("", code), False
    return "\n".join(map(_signed, lines)), True


def _texts_in(element: Element) -> list[Text]:
    return [node for node in element.descendants if type(node) is Text and node.data.strip()]


def _sides(line: str) -> _Sides:
    if _REMOVED_LINE in line or _ADDED_LINE in line:
        return (_MARK.sub("", line), None) if _REMOVED_LINE in line else (None, _MARK.sub("", line))
    old, new, mark = list[str](), list[str](), _END
    for at, piece in enumerate(_MARK.split(line)):
        if at % 2:
            mark = piece
        else:
            old.append(piece * (mark != _ADDED))
            new.append(piece * (mark != _REMOVED))
    before, after = "".join(old), "".join(new)
    return (
        (before, after) if before == after else (before if before.strip() else None, after if after.strip() else None)
    )


def _has_signs(lines: list[_Sides]) -> bool:
    """Check whether the changed lines have their signs already. Removed ones alone may be the items of a list."""
    changed = [(old, new) for old, new in lines if old != new]
    is_signed = all((old or "-").startswith(("-", "<")) and (new or "+").startswith(("+", ">")) for old, new in changed)
    return is_signed and (not changed or any(new or not (old or "").startswith("- ") for old, new in changed))


def _signed(line: _Sides) -> str:
    old, new = line
    signed = [f" {old}"] if old == new else [f"{sign}{side}" for sign, side in (("-", old), ("+", new)) if side]
    return "\n".join(map(str.rstrip, signed))
