"""Reading what reviewers added to a page: their notes, and the text that they highlighted or struck out."""

import ctypes
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

MAX_ANNOTATIONS = 1_000
"""The most that are read on one page, and the most lines that one may mark."""

_KINDS = {
    raw.FPDF_ANNOT_HIGHLIGHT: "highlight",
    raw.FPDF_ANNOT_UNDERLINE: "highlight",
    raw.FPDF_ANNOT_SQUIGGLY: "highlight",
    raw.FPDF_ANNOT_STRIKEOUT: "struck",
    raw.FPDF_ANNOT_REDACT: "marked for redaction",
    raw.FPDF_ANNOT_CARET: "insertion",
    raw.FPDF_ANNOT_STAMP: "stamp",
    raw.FPDF_ANNOT_FILEATTACHMENT: "attached file",
}
_MARK_TEXT = ("highlight", "struck", "marked for redaction")
_NOT_REMARKS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)

PdfBox = tuple[float, float, float, float]
"""A left, bottom, right and top, in the PDF's own coordinates."""


class Remark(NamedTuple):
    kind: str
    author: str
    text: str
    box: PdfBox
    marked: list[PdfBox]
    """The text that it marks, line by line."""

    def written(self, about: list[str]) -> str:
        """Write it as `[comment by Ann on "these words": Why?]`. Empty if it adds nothing to its marks in the text."""
        if not self.text and self.kind in ("comment", "struck"):
            return ""
        kind = "comment" if self.text and self.kind in ("highlight", "struck") else self.kind
        words = " ".join(about if len(about) <= 14 else [*about[:8], "…", *about[-4:]])
        label = " ".join(filter(None, (kind, self.author and f"by {self.author}", words and f'on "{words}"')))
        return f"[{label}{self.text and f': {self.text}'}]"


def remarks_on(page: pdfium.PdfPage) -> list[Remark]:
    remarks: list[Remark] = []
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation, rect = raw.FPDFPage_GetAnnot(page.raw, index), raw.FS_RECTF()
        subtype = raw.FPDFAnnot_GetSubtype(annotation)
        if subtype not in _NOT_REMARKS and raw.FPDFAnnot_GetRect(annotation, rect):
            kind, box = _KINDS.get(subtype, "comment"), (rect.left, rect.bottom, rect.right, rect.top)
            text = _text(annotation, b"Contents") or (_text(annotation, b"Name") if kind == "stamp" else "")
            marked = (_marked_lines(annotation) or [box]) if kind in _MARK_TEXT else []
            is_hidden = raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN
            remarks += [] if is_hidden else [Remark(kind, _text(annotation, b"T"), text, box, marked)]
        raw.FPDFPage_CloseAnnot(annotation)
        if len(remarks) == MAX_ANNOTATIONS:
            return [*remarks, Remark(f"only {MAX_ANNOTATIONS:,} annotations were read", "", "", box, [])]
    return remarks


def _text(annotation: raw.FPDF_ANNOTATION, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    raw.FPDFAnnot_GetStringValue(annotation, key, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _marked_lines(annotation: raw.FPDF_ANNOTATION) -> list[PdfBox]:
    boxes, quad = [], raw.FS_QUADPOINTSF()
    for index in range(min(raw.FPDFAnnot_CountAttachmentPoints(annotation), MAX_ANNOTATIONS)):
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad):
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            boxes.append((min(xs), min(ys), max(xs), max(ys)))
    return boxes
