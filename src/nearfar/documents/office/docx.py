"""Reading a Word file (`.docx`): its text with its changes and comments, its notes, and its headers and footers."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import (
    NORMAL,
    Aside,
    Content,
    Footnotes,
    Grid,
    Look,
    Merged,
    Paragraph,
    Run,
    check_box,
    comment,
    placeholder,
    spanning,
)
from nearfar.documents.office.docx_styles import WordStyles
from nearfar.documents.office.drawings import DrawingReader
from nearfar.documents.office.equations import equation
from nearfar.documents.office.fields import FieldStack
from nearfar.documents.office.package import OfficePackage, children, integer, is_on, value
from nearfar.documents.office.webpages import inserted_page

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes", "commentReference": "comments"}


def read_word(package: OfficePackage, main: str) -> Content:
    return _WordFile(package, main).read()


class _WordFile:
    def __init__(self, package: OfficePackage, main: str) -> None:
        self.package, self._main, self.footnotes = package, main, Footnotes()
        self.styles = WordStyles(package.related_tree(main, "styles"), package.related_tree(main, "numbering"))
        self._notes = {
            (kind, each.get("id")): (part, each)
            for kind in _NOTES.values()
            for part in package.related(main, kind)
            for each in package.tree(part)
            if each.get("type", "normal") == "normal"
        }

    def read(self) -> Content:
        root = self.package.tree(self._main)
        body = _Story(self, self._main).blocks(root, NORMAL)
        # Some programs save a reply, or a comment on the whole file, with no mark in the text.
        for kind, name in [key for key in self._notes if key[0] == "comments"]:
            body.append(comment(*self.take_note(kind, name)))
        margins = {"header": Content(), "footer": Content()}
        for kind, part in dict.fromkeys(self._margins(root)):
            label = kind.partition(" ")[0]
            margins[label].append(Aside(kind, _Story(self, part).blocks(self.package.tree(part), NORMAL), True))
        return [*margins["header"], *body, *self.footnotes.content, *margins["footer"]]

    def take_note(self, kind: str, name: str | None) -> tuple[str, Content]:
        """Return the author and the content of a note or comment. Each is given only once."""
        if (kind, name) not in self._notes:
            return "", []
        part, element = self._notes.pop((kind, name))
        return element.get("author", ""), _Story(self, part).blocks(element, NORMAL)

    def _margins(self, root: Element) -> list[tuple[str, str]]:
        """List the label and the part of each header and footer. Word keeps those that were turned off, too."""
        has_even = is_on(self.package.related_tree(self._main, "settings").find("evenAndOddHeaders"))
        has_first = any(is_on(each.find("titlePg")) for each in root.iter("sectPr"))
        is_used = {"first": has_first, "even": has_even}
        found = [
            (not is_used.get(each.get("type", ""), True), kind, self.package.target(self._main, each.get("r:id")))
            for kind in ("header", "footer")
            for each in root.iter(f"{kind}Reference")
        ]
        return [
            (kind + " (not in use)" * is_off, part) for is_off, kind, part in sorted(found, key=lambda each: each[0])
        ]


class _Story:
    """A reader of one flow of text, such as the body or a footnote."""

    def __init__(self, file: _WordFile, part: str) -> None:
        self._file, self._part, self._fields = file, part, FieldStack()
        self._runs: list[Run] = []
        self._after: Content = []
        """What is anchored in the current paragraph, and is written after it."""
        self._comment_starts: dict[str | None, int] = {}

    def blocks(self, parent: Element, look: Look) -> Content:
        content, initial = Content(), list[Run]()
        for each in children(parent):
            if each.tag in ("p", "r", "oMathPara"):
                paragraph, after = self._paragraph(each, look)
                paragraph.runs[:0], initial = initial, []
                if value(each, "pPr/framePr", "dropCap") in ("drop", "margin"):  # The next paragraph's first letter.
                    initial = [Run(run.text, look) for run in paragraph.runs]
                content += after if initial else [paragraph, *after]
            elif each.tag == "tbl":
                content.append(Grid([self._row(*row) for row in _find(each, "tr", look)]))
            elif each.tag == "altChunk":
                content += inserted_page(self._file.package, self._file.package.target(self._part, each.get("r:id")))
            elif not each.tag.endswith("Pr"):
                content += self.blocks(each, _changed(look, each))
        return content

    def _row(self, row: Element, look: Look) -> list[Content | Merged]:
        for each in row.iterfind("trPr/*"):
            look = _changed(look, each)
        slots = spanning([], skipped) if (skipped := integer(value(row, "trPr/gridBefore"))) > 0 else []
        for cell, own_look in _find(row, "tc", look):
            content: Content | Merged = self.blocks(cell, own_look)
            for name, merged in (("hMerge", Merged.LEFT), ("vMerge", Merged.ABOVE)):
                mark = cell.find(f"tcPr/{name}")
                if mark is not None and mark.get("val") != "restart" and not "".join(cell.itertext()).strip():
                    content = merged
            slots += spanning(content, integer(value(cell, "tcPr/gridSpan"), 1))
        return slots

    def _paragraph(self, element: Element, look: Look) -> tuple[Paragraph, Content]:
        """Read a paragraph, and what is anchored in it."""
        paragraph, look = self._file.styles.paragraph(element.find("pPr"), look)
        outer = self._runs, self._after, self._comment_starts
        self._runs, self._after, self._comment_starts = paragraph.runs, (after := Content()), {}
        self._read(element, look)
        self._runs, self._after, self._comment_starts = outer
        if not any(run.text.strip() for run in paragraph.runs) and element.find("pPr/sectPr") is not None:
            paragraph.marker = ""
        return paragraph, after

    def _read(self, element: Element, look: Look) -> None:
        """Read an element inside a paragraph. The text in one that is not known is kept."""
        tag, runs, file = element.tag, self._runs, self._file
        if tag in ("t", "delText"):
            runs += self._fields.shown((element.text or "").replace("\n", " "), look)
        elif tag in ("instrText", "delInstrText"):
            self._fields.shown(element.text or "", look)
        elif tag in _CHARACTERS:
            runs += self._fields.shown(_CHARACTERS[tag], look._replace(font="") if tag == "noBreakHyphen" else look)
        elif tag in ("sym", "symEx"):
            runs += self._fields.shown(_character(element.get("char", "")), look._replace(font=element.get("font", "")))
        elif tag == "fldChar":
            self._field(element, look)
        elif tag in ("oMath", "oMathPara"):
            runs.append(equation(element, look))
        elif tag in ("drawing", "pict", "object"):
            self._drawing(element, look)
        elif tag == "commentRangeStart":
            self._comment_starts[element.get("id")] = len(runs)
        elif tag == "commentReference":
            about = runs[self._comment_starts.get(element.get("id")) or len(runs) :]
            self._after.append(
                comment(*file.take_note("comments", element.get("id")), "".join(run.text for run in about))
            )
        elif tag in _NOTES:
            if content := file.take_note(_NOTES[tag], element.get("id"))[1]:
                runs.append(file.footnotes.add(content, look))
        elif tag == "ruby":
            for name, closing in (("rubyBase", "("), ("rt", ")")):
                for each in element.iterfind(name):
                    self._read(each, look)
                runs.append(Run(closing, look))
        elif tag == "fldSimple":
            self._fields.begin()
            self._fields.shown(element.get("instr", ""), look)
            self._fields.separate()
            for each in element:
                self._read(each, look)
            runs += self._fields.end(look, has_result=element.find(".//t") is not None)
        elif not tag.endswith("Pr"):
            if tag == "hyperlink" and (address := file.package.target(self._part, element.get("r:id"))):
                look = look._replace(link="#".join(filter(None, (address, element.get("anchor")))))
            look = file.styles.look(element.find("rPr"), look) if tag == "r" else _changed(look, element)
            for each in children(element):
                self._read(each, look)

    def _field(self, element: Element, look: Look) -> None:
        kind = element.get("fldCharType")
        if (box := element.find("ffData/checkBox")) is not None:
            state = box.find("checked")
            self._runs.append(check_box(is_on(box.find("default") if state is None else state), look))
        if (menu := element.find("ffData/ddList")) is not None:
            chosen = menu.findall("listEntry")[integer(value(menu, "result") or value(menu, "default")) :][:1]
            self._runs += (Run(each.get("val", ""), look) for each in chosen)
        if kind == "begin":
            self._fields.begin()
        elif kind == "separate":
            self._fields.separate()
        else:
            self._runs += self._fields.end(look)

    def _drawing(self, element: Element, look: Look) -> None:
        def text_box(box: Element) -> Content:
            return _Story(self._file, self._part).blocks(box, NORMAL._replace(change=look.change))

        if (embedded := element.find("OLEObject")) is not None:
            self._runs.append(placeholder("embedded object", embedded.get("ProgID", ""), look))
            return
        content = DrawingReader(self._file.package, self._part, text_box=text_box).shapes(element)
        is_picture = len(content) == 1 and element.find(".//t") is None
        if is_picture and isinstance(content[0], Paragraph):
            self._runs += (
                Run(run.text, run.look._replace(change=look.change, link=look.link)) for run in content[0].runs
            )
        else:
            self._after += [Aside("deleted", content)] if look.change == "deleted" else content


def _find(parent: Element, tag: str, look: Look) -> Iterator[tuple[Element, Look]]:
    """Yield a table's rows or a row's cells, also those inside content controls and other wrappers."""
    for each in children(parent):
        if each.tag == tag:
            yield each, look
        elif not each.tag.endswith("Pr"):
            yield from _find(each, tag, _changed(look, each))


def _changed(look: Look, element: Element) -> Look:
    if element.tag in ("del", "moveFrom"):
        return look._replace(change="deleted")
    return look._replace(change=look.change or "inserted") if element.tag in ("ins", "moveTo") else look


def _character(code: str) -> str:
    try:
        return chr(int(code, 16))
    except (ValueError, OverflowError):
        return "\ufffd"
