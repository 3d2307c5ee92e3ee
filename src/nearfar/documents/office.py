"""Word, Excel, PowerPoint and EPUB files as Markdown. Call it only in a worker.

anydoc does the conversion. It numbers no slides, passes over hidden sheets and rows, and writes 10⁶ as 106, so the
file's XML is edited first.
"""

import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from html import unescape
from zipfile import BadZipFile, ZipFile

import anydoc

from nearfar.documents.blocks import joined
from nearfar.documents.document import Document, ReaderInput
from nearfar.documents.markdown import read_markdown
from nearfar.documents.worksheets import Parts, convert_in_slices, is_worksheet
from nearfar.errors import ToolError

MAX_UNPACKED_BYTES = 100_000_000
"""The most that a file may unpack to. Pictures, sound and fonts are not unpacked, and do not count."""

_DAMAGED = "the file is damaged, incomplete or not a document. Look for another copy."
_MEDIA = re.compile(
    r"\.(?:png|jpe?g|gif|webp|bmp|tiff?|[ew]mf|mp[34]|m4[av]|mov|wav|avi|[ot]tf|woff2?)\Z", re.IGNORECASE
)
# From the style of a raised run to its number or letter: `<w:vertAlign w:val="superscript"/></w:rPr><w:t>` 6
_RAISED_NUMBER = re.compile(
    rb"""(?:vertAlign (?:w:)?val=["']superscript|<a:rPr [^<>]{0,300}?baseline=["'][1-9])[^<>]*+>"""
    rb"(?:<(?!/?(?:[wa]:)?[rt][ >])[^<>]*+>){0,30}+<(?:[wa]:)?t\b[^<>]*+>(?=[-+]?\d|\xe2\x88\x92|[a-z]<)"
)
_RAISED_IN_HTML = re.compile(rb"<sup\b[^<>]*+>(?:<\w[^<>]*+>){0,3}+(?=[-+]?\d|\xe2\x88\x92|&#8722;|[a-z]<)")
_COMMENTS_PART = re.compile(r"(?:word|xl|ppt)/(?:comments/)?(?:modernC|c)omments?[\w-]*\.xml")
_COMMENT = re.compile(rb"<(?:\w+:)?(?:comment|cm) ")
_SHEET = re.compile(rb"""(<(?:\w+:)?sheet [^<>]*?\bname="[^"]*+)("[^<>]*+>)""")  # <sheet name="Fees" sheetId="1"/>
_HIDDEN_STATE = re.compile(rb' state="(?:hidden|veryHidden)"')
_HIDDEN_LINE = re.compile(rb' hidden="(?:1|true)"')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_SLIDE_ID = re.compile(rb"<(\w+:)?sldId [^<>]*+>")
_DIVIDER = "NearfarSlideDivider"
_SCHEMAS = "http://schemas.openxmlformats.org"
_DIVIDER_SLIDE = (
    f'<sld xmlns="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main"><cSld><spTree><sp>'
    f"<txBody><a:p><a:r><a:t>{_DIVIDER}</a:t></a:r></a:p></txBody></sp></spTree></cSld></sld>"
)
_WORKBOOK, _PRESENTATION, _SLIDE_LINKS = "xl/workbook.xml", "ppt/presentation.xml", "ppt/_rels/presentation.xml.rels"


def read_office(source: ReaderInput) -> Document:
    parts = _unpack(source.body)
    for name, data in parts.items():
        if name.startswith(("word/", "ppt/", "xl/")):
            parts[name] = _RAISED_NUMBER.sub(rb"\g<0>^", data)
        elif name.lower().endswith(("html", ".htm")):
            parts[name] = _RAISED_IN_HTML.sub(rb"\g<0>^", data)
    document = _read_parts(parts, source.options.plain)
    comments = sum(len(_COMMENT.findall(data)) for name, data in parts.items() if _COMMENTS_PART.fullmatch(name))
    notices = [f"The file has {comments:,} comment(s), which are not shown."] if comments else []
    return replace(document, notices=[*document.notices, *notices])


def _read_parts(parts: Parts, plain: bool) -> Document:
    if _WORKBOOK in parts:
        return _read_workbook(parts, plain)
    if _PRESENTATION in parts and _SLIDE_LINKS in parts:
        return _read_presentation(parts, plain)
    return read_markdown(_markdown(parts), plain=plain)


def _read_workbook(parts: Parts, plain: bool) -> Document:
    def shown(sheet: re.Match[bytes]) -> bytes:
        return (
            _HIDDEN_STATE.sub(b"", sheet[1] + b" (hidden)" + sheet[2]) if _HIDDEN_STATE.search(sheet[0]) else sheet[0]
        )

    parts[_WORKBOOK] = _SHEET.sub(shown, parts[_WORKBOOK])
    uncalculated = 0
    for name in parts:
        if is_worksheet(name):
            parts[name] = _HIDDEN_LINE.sub(b"", parts[name])
            uncalculated += len(_UNCALCULATED.findall(parts[name]))
    text = convert_in_slices(parts, _markdown)
    if len(sheets := _SHEET.findall(parts[_WORKBOOK])) == 1:  # anydoc names sheets only if there are several.
        title = unescape(sheets[0][0].rpartition(b'"')[2].decode(errors="replace"))
        text = f"## {' '.join(title.split())}\n\n{text}"
    notice = f"{uncalculated:,} cell(s) are shown empty: each has a formula whose value was never saved."
    document = read_markdown(text, plain=plain)
    return replace(document, notices=[*document.notices, notice]) if uncalculated else document


def _read_presentation(parts: Parts, plain: bool) -> Document:
    """Convert slides, by putting a slide with one known word before each and cutting the Markdown at that word."""
    relationships = f"{_SCHEMAS}/officeDocument/2006/relationships"
    divider = f'sldId xmlns:r="{relationships}" id="1" r:id="{_DIVIDER}"/>'.encode()
    link = f'<Relationship Id="{_DIVIDER}" Type="{relationships}/slide" Target="slides/{_DIVIDER}.xml"/>'.encode()
    parts[_PRESENTATION] = _SLIDE_ID.sub(
        lambda slide: b"<" + (slide[1] or b"") + divider + slide[0], parts[_PRESENTATION]
    )
    parts[_SLIDE_LINKS] = parts[_SLIDE_LINKS].replace(b"</Relationships>", link + b"</Relationships>")
    parts[f"ppt/slides/{_DIVIDER}.xml"] = _DIVIDER_SLIDE.encode()
    text = _markdown(parts)
    _, *slides = re.split(rf"^.*{_DIVIDER}.*$", text, flags=re.MULTILINE)
    if not slides:
        return read_markdown(text, plain=plain)
    return joined("Slide", [("", read_markdown(slide.strip("\n"), plain=plain)) for slide in slides])


def _unpack(body: bytes) -> Parts:
    try:
        with ZipFile(io.BytesIO(body)) as archive:
            return dict(_entries(archive))
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise ToolError(_DAMAGED) from None
    except RuntimeError:
        raise ToolError("the file is encrypted, and needs a password. Look for an unprotected copy.") from None


def _entries(archive: ZipFile) -> Iterator[tuple[str, bytes]]:
    room = MAX_UNPACKED_BYTES
    for entry in archive.infolist():
        with archive.open(entry) as packed:
            data = b"" if _MEDIA.search(entry.filename) else packed.read(room + 1)
        if (room := room - len(data)) < 0:
            raise ToolError(f"its text unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB.")
        yield entry.filename, data


def _markdown(parts: Parts) -> str:
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    try:
        return anydoc.to_markdown_bytes(buffer.getvalue(), ocr="reject").rstrip("\n")
    except anydoc.EncryptedError:
        raise ToolError("the file is encrypted. Look for an unprotected copy.") from None
    except anydoc.ResourceLimitError:
        raise ToolError("it has more cells or elements, or nests deeper, than the converter takes.") from None
    except anydoc.ConvertError:
        raise ToolError(_DAMAGED) from None
