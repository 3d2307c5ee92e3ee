"""DrawingML, which Word, Excel and PowerPoint share: shapes with text, pictures, tables, charts and SmartArt."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from xml.etree.ElementTree import Element

from nearfar.documents.office.charts import chart
from nearfar.documents.office.content import NORMAL, Aside, Content, Grid, Look, Merged, Paragraph, Run, placeholder
from nearfar.documents.office.equations import equation
from nearfar.documents.office.numbering import written
from nearfar.documents.office.package import OfficePackage, children, integer, is_true, value
from nearfar.documents.office.symbols import as_drawn

_AUTO_NUMBER = re.compile(r"(?:(alpha|roman)([LU])c|\w*?)(ParenBoth|ParenR|Period|Plain|)")
_MARKERS = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_MEDIA = {"videoFile": "video", "audioFile": "sound", "wavAudioFile": "sound", "quickTimeFile": "video"}


class DrawingReader:
    """A reader of the shapes in one part of a package."""

    def __init__(
        self,
        package: OfficePackage,
        part: str,
        *,
        text_box: Callable[[Element], Content] = lambda _: [],
        is_in_workbook: bool = False,
    ) -> None:
        """`text_box` reads the text boxes of a Word file, which hold Word's own paragraphs."""
        self._package, self._part, self._text_box, self._is_in_workbook = package, part, text_box, is_in_workbook

    def shapes(self, parent: Element, description: str = "") -> Content:
        """Read all that lies in an element. `description` is that of a picture that has none of its own."""
        return [block for each in children(parent) for block in self.shape(each, description)]

    def shape(self, element: Element, description: str = "") -> Content:
        names = next((each for path in ("*/cNvPr", "cNvPr", "docPr") for each in element.iterfind(path)), None)
        if names is None:
            return self._content(element, description)
        content = self._content(element, names.get("descr") or names.get("title") or description)
        return [Aside("hidden", content)] if is_true(names.get("hidden")) else content

    def paragraphs(self, body: Element | None, inherited: Sequence[Element] = ()) -> list[Paragraph]:
        """Read a body of text. `inherited` has the list styles of its placeholder, the nearest first."""
        if body is None:
            return []
        paragraphs, numbers = list[Paragraph](), dict[int, tuple[str, int]]()
        for each in body.iterfind("p"):
            depth = max(0, integer(value(each, "pPr", "lvl")))
            styles = (*body.findall("lstStyle"), *inherited)
            settings = [*each.findall("pPr"), *(own for style in styles for own in style.findall(f"lvl{depth + 1}pPr"))]
            bullets = (
                own for level in settings for own in level if own.tag in ("buNone", "buChar", "buBlip", "buAutoNum")
            )
            paragraph = Paragraph(list(self._runs(each)), depth=depth)
            if not any(run.text.strip() for run in paragraph.runs):
                continue
            bullet = next(bullets, None)
            kind, last = numbers.get(depth, ("", 0))
            numbers = {at: own for at, own in numbers.items() if at < depth}
            if bullet is not None and bullet.tag == "buAutoNum":
                own_kind, start = bullet.get("type", ""), integer(bullet.get("startAt"), 1)
                numbers[depth] = (key := f"{own_kind} {start}"), last + 1 if kind == key else start
                paragraph.marker = _auto_number(own_kind, numbers[depth][1])
            elif bullet is not None and bullet.tag != "buNone":
                paragraph.marker = "-"
            paragraphs.append(paragraph)
        return paragraphs

    def _content(self, element: Element, description: str) -> Content:
        package = self._package
        match element.tag:
            case "txBody":
                return list(self.paragraphs(element))
            case "txbxContent":
                return self._text_box(element)
            case "pic" | "imagedata":
                kind = next((_MEDIA[each.tag] for each in element.iterfind("*/nvPr/*") if each.tag in _MEDIA), "image")
                return [Paragraph([placeholder(kind, description or element.get("title", ""))])]
            case "oleObj" | "OLEObject":
                kind = element.get("progId") or element.get("ProgID") or ""
                return [Paragraph([placeholder("embedded object", kind)])]
            case "textpath":
                return [Paragraph([Run(element.get("string", ""))])]
            case "tbl":
                return [Grid([list(map(self._cell, row.findall("tc"))) for row in element.iterfind("tr")])]
            case "chart":
                name = package.target(self._part, element.get("r:id"))
                content = chart(package.tree(name), is_in_workbook=self._is_in_workbook)
                for each in package.related(name, "chartUserShapes"):
                    content += DrawingReader(package, each).shapes(package.tree(each))
                return content
            case "relIds":
                name = package.target(self._part, element.get("r:dm"))
                return [Paragraph([placeholder("diagram", description)]), *DrawingReader(package, name).diagram()]
            case "blipFill" if element.find("blip") is not None:
                return [Paragraph([placeholder("image", description)])]
            case "bg" | "timing":
                return []
        return self.shapes(element, element.get("alt") or description)

    def diagram(self) -> Iterator[Paragraph]:
        """Read this part, the data of a SmartArt diagram, as a nested list."""
        root = self._package.tree(self._part)
        points = {each.get("modelId", ""): each for each in root.iterfind("ptLst/pt")}
        below: dict[str, list[str]] = defaultdict(list)
        for link in sorted(root.iterfind("cxnLst/cxn"), key=lambda each: integer(each.get("srcOrd"))):
            if link.get("type", "parOf") == "parOf":
                below[link.get("srcId", "")] += (link.get(name, "") for name in ("parTransId", "destId", "sibTransId"))
        waiting = [(name, 0) for name in sorted(points, key=lambda name: points[name].get("type") != "doc")][::-1]
        while waiting:
            name, depth = waiting.pop()
            if (point := points.pop(name, None)) is not None:
                for paragraph in self.paragraphs(point.find("t")):
                    yield Paragraph(paragraph.runs, marker="-", depth=depth)
                waiting += ((each, depth + 1) for each in reversed(below[name]))

    def _cell(self, cell: Element) -> Content | Merged:
        content: Content = list(self.paragraphs(cell.find("txBody")))
        if is_true(cell.get("hMerge")) or is_true(cell.get("vMerge")):
            return (
                [Aside("hidden", content)] if content else Merged.LEFT if is_true(cell.get("hMerge")) else Merged.ABOVE
            )
        return content

    def _runs(self, paragraph: Element) -> Iterator[Run]:
        for each in children(paragraph):
            if each.tag in ("r", "fld") and each.get("type") != "slidenum":
                look, text = self._look(each.find("rPr")), each.findtext("t", "")
                if font := value(each, "rPr/sym", "typeface"):
                    text = re.sub("[\uf020-\uf0ff]+", lambda found, font=font: as_drawn(found[0], font), text)  # type: ignore[misc]
                yield Run(text.replace("_x000B_", "\n"), look)
            elif each.tag == "br":
                yield Run("\n")
            elif each.tag == "m":
                yield from (equation(own, NORMAL) for own in each)

    def _look(self, settings: Element | None) -> Look:
        if settings is None:
            return NORMAL
        baseline = integer(settings.get("baseline", "").removesuffix("%"))
        link = self._package.relations(self._part).get(value(settings, "hlinkClick", "r:id"))
        return Look(
            is_true(settings.get("b")),
            is_true(settings.get("i")),
            settings.get("strike", "noStrike") != "noStrike",
            shift=(baseline > 0) - (baseline < 0),
            font=value(settings, "latin", "typeface"),
            link=link.target if link and link.is_external else "",
        )


def _auto_number(kind: str, number: int) -> str:
    """Write a number in a scheme such as `alphaLcParenR`, which gives `a)`."""
    found = _AUTO_NUMBER.fullmatch(kind)
    letters, case, ending = found.groups() if found else (None, None, "")
    numerals = f"{'upper' if case == 'U' else 'lower'}{'Roman' if letters == 'roman' else 'Letter'}" if letters else ""
    return _MARKERS.get(ending, "{}.").format(written(number, numerals))
