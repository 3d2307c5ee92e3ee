"""The part of a document that a URL's fragment names."""

import re
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote, unquote

from nearfar.documents.sections import Sections
from nearfar.text.wording import most_similar

MAX_NAME_CHARS = 200

_LINES = re.compile(r"L([1-9]\d{0,7})(?:C\d+)?(?:-L?(\d{1,8})(?:C\d+)?)?")
_PAGE = re.compile(r"(?:^|&)(?:page|slide|cell)=0*(\d+)", re.IGNORECASE)
# An RFC's "section-7.4.1" or "appendix-B.2", perhaps with a paragraph's number
_SECTION = re.compile(r"(?i)((?:section|appendix)-([A-Z\d][\d.]{0,20}?))\.?(?:-[\d.]+)?")
_LINES_AFTER_ONE = 40
_LONG_ENTRY_CHARS = 6_000
_NEAREST = 5


class Part(NamedTuple):
    start: int
    end: int
    trail: list[str]


def fragment_name(fragment: str) -> str:
    """Return the decoded name in a URL's fragment. What follows `:~:` is for a browser to highlight."""
    return unquote(fragment.partition(":~:")[0])


def in_url(name: str) -> str:
    """Percent-encode a name so that it survives being put after `#`."""
    return re.sub(r"[\s%\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0]), name)


def names_a_position(name: str) -> bool:
    """Check whether a fragment names a page or lines, as `page=3` and `L10-L20` do."""
    return bool(_PAGE.search(name) or _LINES.fullmatch(name))


def page_number(name: str) -> int:
    """Return the number in a fragment such as `page=3`, or 0."""
    return int(page[1][:9]) if (page := _PAGE.search(name)) else 0


def find_part(sections: Sections, name: str, *, has_lines: bool) -> Part | None:
    """Return the part that a fragment names, or None. GitHub's `L10-L20` counts only with `has_lines`."""
    if sections.pages and (page := _PAGE.search(name)):
        name = f"page={page[1]}"
    names = sections.fragments
    if name not in names and has_lines and (lines := _LINES.fullmatch(name)):
        first, last = sorted((int(lines[1]), int(lines[2] or int(lines[1]) + _LINES_AFTER_ONE)))
        return _lines(sections.document.text, max(first, 1), last)
    if name not in names:
        wanted = _loosely(name)
        name = next((each for each in names if _loosely(each) == wanted), name)
    index = names[name] if name in names else _titled(sections, name)
    if index is None and (numbered := _SECTION.fullmatch(name)):
        index = names.get(numbered[1]) or _numbered(sections, numbered[2])
    if index is None:
        return None
    start, end = _span(sections, index)
    if stop := sections.document.anchor_stops.get(name):
        end = max(end, sections.document.blocks[stop - 1].end)
    return Part(start, end, sections.trail(index))


def nearest_names(sections: Sections, name: str) -> list[str]:
    wanted = _loosely(name[:MAX_NAME_CHARS])
    known = {_loosely(each): each for each in reversed(sections.fragments) if len(each) <= MAX_NAME_CHARS}
    if sections.pages and _PAGE.search(name):
        return list(dict.fromkeys(f"{sections.unit}={number}" for number in (1, len(sections.pages))))
    containing = sorted((each for each in known if wanted in each), key=len)[:3]
    nearest = dict.fromkeys(containing + most_similar(wanted, known, _NEAREST, cutoff=0.4))
    return [known[each] for each in nearest][:_NEAREST] or list(islice(reversed(known.values()), _NEAREST))


def _span(sections: Sections, index: int) -> tuple[int, int]:
    """Return the span that an anchor leads to. In a long run of text without headings, it ends at the next anchor."""
    start, end = sections.span(index)
    blocks = sections.document.blocks
    if blocks[index].kind != "text" or end - start <= _LONG_ENTRY_CHARS:
        return start, end
    later = (each for each in sections.fragments.values() if each > index + 1 and blocks[each].start < end)
    following = min(
        (each for each in later if blocks[each].kind == "text" and blocks[each].depth == blocks[index].depth),
        default=None,
    )
    return start, end if following is None else blocks[following - 1].end


def _loosely(name: str) -> str:
    """Normalise a name. Generators differ in case and separators, and GitHub adds a prefix that its scripts remove."""
    return unquote(name).casefold().removeprefix("user-content-").replace("_", "-").replace(" ", "-").strip("-")


def _titled(sections: Sections, name: str) -> int | None:
    """Find the term or heading with exactly this title, for the pages that give their terms no id."""
    text, blocks = sections.document.text, sections.document.blocks
    mentions = (index for index in sections.stops if text.find(name, blocks[index].start, blocks[index].end) >= 0)
    return min((index for index in mentions if sections.title(index) == name), default=None)


def _numbered(sections: Sections, number: str) -> int | None:
    """Find the heading that starts with this number. Of two, the first is in a table of contents."""
    opening = re.compile(
        rf"(?i)(?:appendix |section )?{re.escape(number)}(?:[.:]? |\.\Z)"
        if number[-1].isdigit()
        else rf"(?i)(?:appendix {number}\b|{number}\. )"
    )
    return max((index for index in sections.headings if opening.match(sections.title(index))), default=None)


def _lines(text: str, first: int, last: int) -> Part | None:
    before = re.match(rf"(?:.*+\n){{{first - 1}}}+(?!\Z)", text)
    wanted = before and re.compile(rf"(?:.*+\n?){{0,{last - first + 1}}}+").match(text, before.end())
    return Part(*wanted.span(), [f"from line {first}"]) if wanted else None
