"""Plain text as a document: paragraphs, and the headings that plain text can show."""

import re
from collections.abc import Iterator

from nearfar.documents.blocks import bounded
from nearfar.documents.document import Block, Document

_PARAGRAPH = re.compile(r"^[^\S\n]*+\S.*+(?:\n[^\S\n]*+\S.*+)*+", re.MULTILINE)
_UNDERLINED = re.compile(r"(?:([=~^*#-])\1{2,}+[ \t\r]*+\n)?( {0,3}\w.{0,150})\n([=~^*#-])\3{2,}+[ \t\r]*+(?=\n|\Z)")
_NUMBERED = re.compile(r"((?:\d{1,2}\.){1,5})\d{0,2} +[A-Z].{0,80}[^\s.,:;!][ \t\r]*+")
_RFC_SIGN = re.compile(r"^(?:Request for Comments:|Internet[- ]Draft|RFC:? +\d)", re.MULTILINE | re.IGNORECASE)
_RFC_HEAD_CHARS = 2_000
# In an RFC only headings start at the margin: "7.4.1.  sample_rate" or "Appendix A.  Notes". A long one wraps.
_RFC_HEADING = re.compile(
    r"(?:Appendix )?(\d{1,2}(?:\.\d{1,3})*+\.?|(?<=Appendix )[A-Z]\b[.:]?|[A-Z](?:\.\d{1,3})*+\.|[A-Z](?:\.\d{1,3})++)"
    r" ++\S.{0,80}+(?:\n {4,}\S.{0,70}+(?=\Z))?(?=\n|\Z)"
)


def read_text(text: str, *, prose: bool) -> Document:
    """Return a document of `text` as it is. Only `prose` is searched for headings, which code and data can resemble."""
    return bounded(text, _blocks(text, prose))


def _blocks(text: str, prose: bool) -> Iterator[Block]:
    is_rfc = prose and _RFC_SIGN.search(text, 0, _RFC_HEAD_CHARS)
    adornments: dict[tuple[str | None, str], int] = {}
    for paragraph in _PARAGRAPH.finditer(text):
        start, end = paragraph.span()
        if (
            is_rfc
            and (title := _RFC_HEADING.match(text, start, end))
            and ". . ." not in title[0]
            and "...." not in title[0]
        ):
            yield Block("heading", start, title.end(), min(6, title[1].rstrip(".").count(".") + 1))
            if title.end() < end:
                yield Block("text", title.end() + 1, end)
        elif prose and (title := _UNDERLINED.match(text, start, end)):
            # As in reStructuredText, each new adornment is one level deeper.
            level = adornments.setdefault((title[1], title[3]), min(len(adornments) + 1, 6))
            yield Block("heading", start, title.end(), level)
            if title.end() < end:
                yield Block("text", title.end() + 1, end)
        elif prose and (title := _NUMBERED.fullmatch(text, start, end)):
            yield Block("heading", start, end, len(title[0].split()[0].rstrip(".").split(".")))
        else:
            yield Block("text", start, end)
