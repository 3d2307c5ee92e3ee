"""Reading a PowerPoint file (`.pptx`) as slides, with their notes and comments."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import Aside, Content, Paragraph, Run, Slide, comment, plain
from nearfar.documents.office.drawings import DrawingReader
from nearfar.documents.office.package import OfficePackage, children, is_true

_TITLES = ("title", "ctrTitle")
_MARGINS = {"ftr": "footer", "hdr": "header", "dt": "date", "sldNum": "footer"}


def read_slides(package: OfficePackage, main: str) -> Iterator[Slide]:
    people = (each for part in package.related(main, "commentAuthors", "authors") for each in package.tree(part))
    authors = {each.get("id"): each.get("name", "") for each in people}
    for entry in package.tree(main).iterfind("sldIdLst/sldId"):
        part = package.target(main, entry.get("r:id"))
        if part not in package:
            yield Slide([Aside("damaged", plain("this slide is missing from the file"))], [], is_hidden=False)
            continue
        layouts = package.related(part, "slideLayout")[:1]
        layouts += [each for layout in layouts for each in package.related(layout, "slideMaster")[:1]]
        content = _shapes(package, part, [package.tree(each) for each in layouts])
        for shown_on, layout in zip([part, *layouts], layouts, strict=False):
            if not is_true(package.tree(shown_on).get("showMasterSp", "1")):
                break
            fixed = (each for each in package.tree(layout).iter("sp") if each.find("*/nvPr/ph") is None)
            reader = DrawingReader(package, layout)
            text: Content = [each for shape in fixed for each in reader.paragraphs(shape.find("txBody"))]
            content.append(Aside("on the layout", text, is_repeated=True))
        for name in package.related(part, "comments"):
            for each in (each for each in package.tree(name).iter() if each.tag in ("cm", "reply")):
                said = DrawingReader(package, name).paragraphs(each.find("txBody"))
                content.append(
                    comment(authors.get(each.get("authorId"), ""), [*plain(each.findtext("text", "")), *said])
                )
        notes = [block for each in package.related(part, "notesSlide") for block in _shapes(package, each, [])]
        yield Slide(content, notes, not is_true(package.tree(part).get("show", "1")))


def _shapes(package: OfficePackage, part: str, layouts: list[Element]) -> Content:
    """Read a page's shapes in the order of drawing, but its title first."""
    reader, titles, content = DrawingReader(package, part), Content(), Content()
    for shape in (each for tree in package.tree(part).iterfind("cSld/spTree") for each in children(tree)):
        place = shape.find("nvSpPr/nvPr/ph")
        if place is None or (body := shape.find("txBody")) is None or shape.find("*/cNvPr[@hidden='1']") is not None:
            content += reader.shape(shape)
            continue
        kind = place.get("type", "body")
        paragraphs = reader.paragraphs(body, list(_list_styles(place, layouts)))
        if kind in _TITLES:
            titles.append(Paragraph([run for each in paragraphs for run in (*each.runs, Run(" "))], level=2))
        elif kind in _MARGINS:
            content.append(Aside(_MARGINS[kind], list(paragraphs), is_repeated=True))
        else:
            content += paragraphs
    return titles + content


def _list_styles(place: Element, layouts: list[Element]) -> Iterator[Element]:
    """Yield the list styles that a placeholder inherits from its layout and its master."""
    kind = place.get("type", "body")
    for layout in layouts:
        for shape in layout.iterfind("cSld/spTree/sp"):
            own = shape.find("nvSpPr/nvPr/ph")
            name = "type" if layout.tag == "sldMaster" else "idx"
            if own is not None and own.get(name, "body") == place.get(name, "body"):
                yield from shape.iterfind("txBody/lstStyle")
        if kind in ("body", "obj"):
            yield from layout.iterfind("txStyles/bodyStyle")
