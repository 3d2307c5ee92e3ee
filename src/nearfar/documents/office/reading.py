"""Choosing the reader for an Office file, and checking its result. Each reader is loaded only for its own format."""

import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from nearfar.documents.blocks import rewrite
from nearfar.documents.document import Document, ReaderInput
from nearfar.documents.markdown import read_markdown, strip_inline
from nearfar.documents.office.losses import LossCheck, office_paragraphs, paragraphs, with_losses
from nearfar.documents.office.package import NEEDS_PASSWORD, OfficePackage
from nearfar.documents.office.sheets.workbook import Workbook
from nearfar.documents.office.writing import Writer
from nearfar.errors import ToolError

_MAIN_PARTS = ("word/document.xml", "xl/workbook.xml", "xl/workbook.bin", "ppt/presentation.xml")
_DAMAGE: tuple[type[Exception], ...] = (BadZipFile, zlib.error, EOFError, ParseError, struct.error, NotImplementedError)
_DAMAGE += (ValueError, LookupError, ArithmeticError, AssertionError)


def read_office(source: ReaderInput) -> Document:
    """Convert a file. With `options.cells`, list those cells, or return an empty document if it names none."""
    with _damage_reported():
        file = _OfficeFile(source)
        if source.options.cells:
            from nearfar.documents.office.sheets.cells import selected_cells

            cells = (workbook := file.workbook()) and selected_cells(workbook, source.options.cells, file.writer)
            return cells or Document("")
        return file.document()


class _OfficeFile:
    def __init__(self, source: ReaderInput) -> None:
        self._body, self._options, self.writer = source.body, source.options, Writer(len(source.body))
        self._streams: dict[str, bytes] = {}
        self._main = ""
        if self._body.startswith(b"PK"):
            self._package = OfficePackage(self._body)
            self._kind = self._package_kind()
        elif self._body.startswith(b"\xd0\xcf"):
            self._kind = self._storage_kind()
        else:
            self._kind = "rtf"

    def workbook(self) -> Workbook | None:
        if self._kind == "xlsx":
            from nearfar.documents.office.sheets.xlsx import read_xlsx

            return read_xlsx(self._package, self._main, self.writer, is_exact=bool(self._options.cells))
        if self._kind == "xlsb":
            from nearfar.documents.office.sheets.xlsb import read_xlsb

            return read_xlsb(self._package, self._main, self.writer)
        if self._kind == "xls":
            from nearfar.documents.office.sheets.xls import read_xls

            return read_xls(self._stream("Workbook") or self._stream("Book"), self.writer)
        if self._kind == "ods":
            from nearfar.documents.office.sheets.ods import read_ods

            return read_ods(self._package, self.writer)
        return None

    def document(self) -> Document:
        if workbook := self.workbook():
            from nearfar.documents.office.sheets.layout import workbook_document

            document = workbook_document(workbook, self.writer, only_start=self._options.only_start)
            document = self.writer.with_notices(rewrite(document, strip_inline) if self._options.plain else document)
        else:
            document = self._text()
        if document.is_start:
            return document
        check = LossCheck(document.text)
        lost = [*(workbook.texts(check.has) if workbook else ()), *check.missing(self._paragraphs())]
        return with_losses(document, lost, check)

    def _text(self) -> Document:
        from nearfar.documents.office import doc, docx, odf, ppt, pptx, rtf, webpages

        writer, plain = self.writer, self._options.plain
        match self._kind:
            case "docx":
                return writer.document(docx.read_word(self._package, self._main), plain=plain)
            case "doc":
                return writer.document(doc.read_doc(self._stream), plain=plain)
            case "rtf":
                return writer.document(rtf.read_rtf(self._body), plain=plain)
            case "odt":
                return writer.document(odf.OdfReader(self._package).text(), plain=plain)
            case "pptx":
                return writer.slides(list(pptx.read_slides(self._package, self._main)), plain=plain)
            case "ppt":
                return writer.slides(list(ppt.read_ppt(self._stream)), plain=plain)
            case "odp":
                return writer.slides(list(odf.OdfReader(self._package).slides()), plain=plain)
        chapters = list(webpages.chapters(self._package))
        document = read_markdown("\n\n".join(each.text for each in chapters if each.text), plain=plain)
        return replace(
            document, notices=[*document.notices, *dict.fromkeys(own for each in chapters for own in each.notices)]
        )

    def _paragraphs(self) -> Iterable[list[str]]:
        """Return the file's text, as pieces to check for."""
        if self._main:
            return office_paragraphs(self._package, self._main)
        if self._kind in ("odt", "odp"):
            return (each for body in self._package.tree("content.xml").iterfind("body") for each in paragraphs(body))
        if self._kind == "epub":
            from nearfar.documents.office.webpages import chapter_paragraphs

            return chapter_paragraphs(self._package)
        return ()

    def _package_kind(self) -> str:
        package = self._package
        if (media := package.read("mimetype").decode("latin-1")).startswith("application/vnd.oasis.opendocument"):
            if next(package.tree("META-INF/manifest.xml").iter("encryption-data"), None) is not None:
                raise ToolError(NEEDS_PASSWORD)
            return "ods" if "spreadsheet" in media else "odt" if ".text" in media else "odp"
        if main := next(
            (each for each in (*package.related("", "officeDocument"), *_MAIN_PARTS) if each in package), ""
        ):
            self._main = main
            if main.lower().endswith(".bin"):
                return "xlsb"
            return {"document": "docx", "workbook": "xlsx", "presentation": "pptx"}[package.tree(main).tag]
        return "epub"

    def _storage_kind(self) -> str:
        from xlrd.compdoc import CompDoc

        self._storage = CompDoc(self._body, logfile=io.StringIO(), ignore_workbook_corruption=True)
        if self._stream("EncryptionInfo") or self._stream("EncryptedPackage"):
            raise ToolError(NEEDS_PASSWORD)
        return "doc" if self._stream("WordDocument") else "ppt" if self._stream("PowerPoint Document") else "xls"

    def _stream(self, name: str) -> bytes:
        """Return a stream of a compound file, which the formats before 2007 are. A missing one is empty."""
        if name not in self._streams:
            self._streams[name] = self._storage.get_named_stream(name) or b""
        return self._streams[name]


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ToolError("its tables, lists or shapes nest deeper than the limit, which is about 100.") from None
    except Exception as error:
        if not (isinstance(error, _DAMAGE) or type(error).__module__.startswith("xlrd")):
            raise
        raise ToolError("the file is damaged, incomplete or not a document. Look for another copy.") from error
