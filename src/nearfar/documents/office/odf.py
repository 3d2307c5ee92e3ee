"""Reading the text of an OpenDocument file: a whole `.odt` or `.odp`, or a cell of an `.ods`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import (
    MAX_COLUMNS,
    NORMAL,
    Aside,
    Content,
    Footnotes,
    Grid,
    Look,
    Merged,
    Paragraph,
    Run,
    Slide,
    check_box,
    comment,
    placeholder,
    plain,
)
from nearfar.documents.office.equations import mathml
from nearfar.documents.office.numbering import ListCounter
from nearfar.documents.office.odf_styles import OdfStyles
from nearfar.documents.office.package import OfficePackage, integer, is_true, joined, value

CONTENT = "content.xml"

_SPACES = re.compile(r"[ \t\r\n]+")
_NOT_SHOWN = {"tracked-changes", "forms", "notes", "title", "desc", "note-citation", "binary-data", "number"}
_SHAPES = {"frame", "g", "custom-shape", "rect", "ellipse", "circle", "line", "connector", "caption", "polygon", "path"}
_MARGINS = ("header", "footer")


class OdfReader:
    def __init__(self, package: OfficePackage) -> None:
        self._package, self.styles, self._footnotes = package, OdfStyles(), Footnotes()
        self._counters: dict[str, ListCounter] = defaultdict(ListCounter)
        self._changes: dict[str | None, Element] = {}
        self._controls: dict[str | None, Element] = {}
        self._insertions: set[str | None] = set()
        self._is_deck = False
        self.styles.add([package.tree("styles.xml")])

    def text(self) -> Content:
        pages = self._package.tree("styles.xml").findall("master-styles/master-page/*")
        # These come first, since the content's own styles may have the same names as theirs.
        headers, footers = (
            [
                Aside(kind + " (not in use)" * (each.get("display") == "false"), self.blocks(each), is_repeated=True)
                for each in pages
                if each.tag.startswith(kind)
            ]
            for kind in _MARGINS
        )
        body = self.blocks(self._body())
        return [*headers, *body, *self._footnotes.content, *footers]

    def slides(self) -> Iterator[Slide]:
        body, self._is_deck = self._body(), True
        declared = {each.get("name"): each.text or "" for each in body.iterfind("*/*") if each.tag.endswith("-decl")}
        for page in body.iterfind("*/page"):
            titles = [each for each in page if each.get("class") == "title"]
            runs = [
                run
                for title in titles
                for each in self.blocks(title)
                if isinstance(each, Paragraph)
                for run in (*each.runs, Run(" "))
            ]
            content: Content = [
                Paragraph(runs, level=2),
                *(own for each in page if each not in titles for own in self._block(each, NORMAL)),
            ]
            for kind in _MARGINS:
                content.append(Aside(kind, plain(declared.get(page.get(f"use-{kind}-name"), "")), is_repeated=True))
            notes = [block for each in page.iterfind("notes") for block in self.blocks(each)]
            yield Slide(
                content, notes, self.styles.setting("drawing-page", page.get("style-name"), "visibility") == "hidden"
            )

    def blocks(self, parent: Element, look: Look = NORMAL) -> Content:
        content, counter = Content(), ListCounter()
        for each in parent:
            if each.tag == "list" and self._is_deck:  # On a slide, lists that follow each other are one.
                content += self._list(each, look, "", 0, counter)
            else:
                content += self._block(each, look)
                counter = ListCounter()
        return content

    def comment(self, element: Element) -> Aside:
        return comment(element.findtext("creator", ""), self.blocks(element))

    def _body(self) -> Element:
        root = self._package.tree(CONTENT)
        self.styles.add(each for each in root if each.tag != "body")
        self._changes = {each.get("id"): each for each in root.iter("changed-region")}
        self._controls = {each.get("id"): each for form in root.iter("form") for each in form}
        return next(root.iterfind("body"), root)

    def _block(self, element: Element, look: Look) -> Content:
        tag = element.tag
        if tag in ("p", "h"):
            return self._paragraph(element, look)
        if tag == "list":
            return self._list(element, look, "", 0, None)
        if tag == "table":
            return [self._table(element, look)]
        if tag == "annotation":
            return [self.comment(element)]
        if tag == "change":
            return self._deleted(element, look)
        if tag in ("change-start", "change-end"):
            self._track(element)
        if tag == "frame" and (shown := self._frame(element, look)) is not None:
            return shown
        if tag in _NOT_SHOWN or tag.endswith("-source") or element.get("class") == "page-number":
            return []
        return self.blocks(element, look._replace(is_hidden=True) if element.get("display") == "none" else look)

    def _paragraph(self, element: Element, look: Look) -> Content:
        name, after = element.get("style-name"), Content()
        paragraph = self.styles.paragraph(
            name, max(integer(element.get("outline-level"), 1), 1) if element.tag == "h" else 0
        )
        own = self.styles.look("paragraph", name, look)
        if element.tag == "h" and (levels := self.styles.lists.get("")) and not is_true(element.get("is-list-header")):
            is_unlisted = self.styles.setting("paragraph", name, "list-style-name") != ""
            paragraph.marker = "" if is_unlisted else self._counters[""].next_marker(levels, paragraph.level - 1)
        self._read(element, own._replace(is_bold=False, is_italic=False), paragraph.runs, after)
        return [paragraph, *after]

    def _read(self, element: Element, look: Look, runs: list[Run], after: Content) -> None:
        """Read what lies inside a paragraph. What is anchored there is added to `after`."""

        def add(text: str) -> None:
            runs.append(Run(text, look._replace(change=look.change or "inserted") if self._insertions else look))

        if element.text:
            add(_SPACES.sub(" ", element.text))
        for each in element:
            tag = each.tag
            if tag in ("s", "tab", "line-break"):
                add(" " * min(integer(each.get("c"), 1), 200) if tag == "s" else "\t" if tag == "tab" else "\n")
            elif tag == "note":
                runs.append(self._footnotes.add(self.blocks(each), look))
            elif tag == "control" and (control := self._controls.get(each.get("control"))) is not None:
                is_ticked = control.get("current-state") == "checked" or is_true(control.get("current-selected"))
                runs += [check_box(is_ticked, look), Run(" ")] if control.tag in ("checkbox", "radio") else []
                add(control.get("label") or control.get("current-value", ""))
            elif tag == "fieldmark" and each.get("type", "").endswith("CHECKBOX"):
                runs.append(check_box(is_true(value(each, "param[@name='Checkbox_Checked']", "value")), look))
            elif tag == "fieldmark":
                choices = [
                    own.get("value", "") for own in each.iter("param") if own.get("name") == "Dropdown_ListEntry"
                ]
                add("".join(choices[integer(value(each, "param[@name='Dropdown_Selected']", "value")) :][:1]))
            elif tag in _SHAPES or tag in ("annotation", "change", "change-start", "change-end"):
                content = self._block(each, look)
                is_inline = tag == "change" or (tag == "frame" and each.find("text-box") is None and len(content) == 1)
                for at, block in enumerate(content):
                    if is_inline and isinstance(block, Paragraph):
                        runs += [Run(" ", look._replace(change="deleted"))] * bool(at) + block.runs
                    else:
                        after.append(block)
            elif tag == "ruby-text":
                add(f"({each.text or ''})")
            elif tag != "number" and not (tag == "page-number" and self._is_deck):
                own = self.styles.look("text", each.get("style-name"), look) if tag == "span" else look
                is_link = tag == "a" and not each.get("href", "#").startswith("#")
                self._read(each, own._replace(link=each.get("href", "")) if is_link else own, runs, after)
            if each.tail:
                add(_SPACES.sub(" ", each.tail))

    def _track(self, mark: Element) -> None:
        name = mark.get("change-id")
        if mark.tag == "change-end":
            self._insertions.discard(name)
        elif name in self._changes and self._changes[name].find("insertion") is not None:
            self._insertions.add(name)

    def _deleted(self, mark: Element, look: Look) -> Content:
        region = self._changes.pop(mark.get("change-id"), Element(""))
        removed = (each for each in region.iterfind("deletion/*") if each.tag != "change-info")
        return [block for each in removed for block in self._block(each, look._replace(change="deleted"))]

    def _list(self, element: Element, look: Look, style: str, depth: int, counter: ListCounter | None) -> Content:
        style = element.get("style-name") or style
        if counter is None:
            if not (is_true(element.get("continue-numbering")) or element.get("continue-list")):
                self._counters.pop(f"style {style}", None)
            counter = self._counters.get(f"id {element.get('continue-list')}") or self._counters[f"style {style}"]
            self._counters[f"id {element.get('id', '')}"] = counter
        content: Content = []
        for item in element:
            if item.get("start-value"):
                counter.restart(depth, integer(item.get("start-value")))
            for at, each in enumerate(item):
                blocks = (
                    self._list(each, look, style, depth + 1, counter) if each.tag == "list" else self._block(each, look)
                )
                is_first = not at or (at == 1 and item[0].tag == "soft-page-break")
                if (
                    is_first
                    and item.tag == "list-item"
                    and each.tag in ("p", "h")
                    and isinstance(first := blocks[0], Paragraph)
                ):
                    levels = self.styles.lists.get(
                        style or self.styles.setting("paragraph", each.get("style-name"), "list-style-name") or "?", {}
                    )
                    first.marker, first.depth = counter.next_marker(levels, depth), depth
                content += blocks
        return content

    def _table(self, element: Element, look: Look) -> Grid:
        grid = Grid([])
        for row in _rows_of(element):
            grid.rows.append(slots := [])
            across = 0
            for cell in row:
                content = self.blocks(cell, look)
                for _ in range(min(integer(cell.get("number-columns-repeated"), 1), MAX_COLUMNS)):
                    is_covered = cell.tag == "covered-table-cell" and not "".join(cell.itertext()).strip()
                    slots.append((Merged.LEFT if across > 0 else Merged.ABOVE) if is_covered else content)
                    across = across - 1 if is_covered else integer(cell.get("number-columns-spanned"), 1) - 1
        return grid

    def _frame(self, frame: Element, look: Look) -> Content | None:
        """Read a frame's equation, chart, table or picture. The later ones in a frame only stand in for the first."""
        description = frame.findtext("desc") or frame.findtext("title") or ""
        first = next(
            (each for each in frame if each.tag in ("object", "object-ole", "image", "table", "plugin", "text-box")),
            None,
        )
        if first is None or first.tag == "text-box":
            return None
        if first.tag == "table":
            return [self._table(first, look)]
        root = self._package.tree(joined("", f"{first.get('href')}/{CONTENT}")) if first.tag == "object" else first
        if (formula := next(root.iter("math"), first.find("math"))) is not None:
            return [Paragraph([Run(f"${mathml(formula)}$", look, is_literal=True)])]
        if (chart := root.find("body/chart/chart")) is not None:
            titles = ("".join(each.itertext()).strip() for each in chart.iter() if each.tag in ("title", "subtitle"))
            tables = [self._table(each, look) for each in chart.iterfind("table")]
            return [
                Paragraph([placeholder("chart", "; ".join(titles))]),
                *(Grid(each.rows, has_header=True) for each in tables),
            ]
        kind = {"image": "image", "plugin": "video"}.get(first.tag, "embedded object")
        inner = [each for each in self.blocks(first, look) if not isinstance(each, Paragraph) or each.runs]
        return [Paragraph([placeholder(kind, description, look)]), *inner]


def _rows_of(table: Element) -> Iterator[Element]:
    for each in table:
        if each.tag == "table-row":
            yield each
        elif each.tag in ("table-header-rows", "table-rows", "table-row-group"):
            yield from _rows_of(each)
