"""Plain text as a document: paragraphs, and the headings that plain text can show."""

import re
from collections.abc import Iterator

from nearfar.documents.blocks import bounded
from nearfar.documents.document import Block, Document

_PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)
_UNDERLINED = re.compile(r"(?:([=~^*#-])\1{2,}+[ \t\r]*+\n)?( {0,3}\w.{0,150})\n([=~^*#-])\3{2,}+[ \t\r]*+(?=\n|\Z)")
_NUMBERED = re.compile(r"((?:\d{1,2}\.){1,5})\d{0,2} +[A-Z].{0,80}[^\s.,:;!][ \t\r]*+")


def read_text(text: str, *, prose: bool) -> Document:
    """Return a document of `text` as it is. Only `prose` is searched for headings, which code and data can resemble."""
    return bounded(text, _blocks(text, prose))


def _blocks(text: str, prose: bool) -> Iterator[Block]:
    adornments: dict[tuple[str | None, str], int] = {}
    for paragraph in _PARAGRAPH.finditer(text):
        start, end = paragraph.span()
        if prose and (title := _UNDERLINED.match(text, start, end)):
            # As in reStructuredText, each new adornment is one level deeper.
            level = adornments.setdefault((title[1], title[3]), min(len(adornments) + 1, 6))
            yield Block("heading", start, title.end(), level)
            if title.end() < end:
                yield Block("text", title.end() + 1, end)
        elif prose and (title := _NUMBERED.fullmatch(text, start, end)):
            yield Block("heading", start, end, len(title[0].split()[0].rstrip(".").split(".")))
        else:
            yield Block("text", start, end)
