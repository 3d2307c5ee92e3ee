"""A chart as its title and a table of the values that the file saved with it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import Content, Grid, Merged, Paragraph, placeholder, plain
from nearfar.documents.office.number_formats import unrounded
from nearfar.documents.office.package import integer, is_on, value

Points = dict[int, str]
"""Values by their position. A missing point has no entry."""


class _Column(NamedTuple):
    name: str
    points: Points


def chart(root: Element, *, is_in_workbook: bool = False) -> Content:
    """Convert a chart. One in a workbook names its cells, since their values are shown with their sheet."""
    plot, is_1904 = root.find("chart/plotArea"), is_on(root.find("date1904"))
    if plot is None:
        return [Paragraph([placeholder("chart")])]
    series = [(each, group) for group in plot for each in group if each.tag in ("ser", "series")]
    facts = [_text(root.find("chart/title"))]
    if axes := [title for each in plot if (title := _text(each.find("title")))]:
        facts.append(f"axes: {', '.join(axes)}")
    if labels := [text for each, _ in series for own in each.iter("rich") if (text := _text(own))]:
        facts.append(f"labels: {', '.join(dict.fromkeys(labels))}")
    sources = [each.text or "" for each in root.iter("f")]
    is_local = (
        is_in_workbook and sources and not any("[" in each for each in sources) and root.find(".//numLit") is None
    )
    tables: list[tuple[list[_Column], list[_Column]]] = []
    for number, (each, group) in enumerate(series, 1):
        keys, values = _columns(root, each, group, _text(each.find("tx")) or f"Series {number}", is_1904)
        is_local = is_local and bool(each.findall(".//f") or root.findall("chartData//f"))
        if not tables or tables[-1][0] != keys:
            tables.append((keys, []))
        tables[-1][1].extend(values)
    if is_local or not any(column.points for _, values in tables for column in values):
        facts += (
            [f"series: {', '.join(names)}"] if (names := [n for s, _ in series if (n := _text(s.find("tx")))]) else []
        )
        facts += [f"data: {', '.join(dict.fromkeys(sources)).replace('$', '')}"] if sources else []
        tables = []
    caption = Paragraph([placeholder("chart", "; ".join(filter(None, facts)))])
    return [caption, *(_grid([*keys, *values]) for keys, values in tables)]


def _columns(
    root: Element, series: Element, group: Element, name: str, is_1904: bool
) -> tuple[list[_Column], list[_Column]]:
    """Return a series' columns of categories or x values, and then those of its own values."""
    ids = {each.get("val") for each in group.findall("axId")}
    axes = [
        each for each in root.iterfind("chart/plotArea/*") if each.tag.endswith("Ax") and value(each, "axId") in ids
    ]
    is_stacked = value(group, "grouping") == "percentStacked"  # Its axis shows shares, and its values are not.
    along = next((value(each, "numFmt", "formatCode") or "yyyy" * (each.tag == "dateAx") for each in axes[:1]), "")
    up = (
        ""
        if is_stacked or len(axes) < 2 or axes[1].find("dispUnits") is not None
        else value(axes[1], "numFmt", "formatCode")
    )

    def read(path: str, code: str) -> list[Points]:
        return list(_levels(series.findall(path), code, is_1904))

    keys = [_Column("", each) for each in read("cat", along)] + [_Column("x", each) for each in read("xVal", along)]
    values = [_Column(name, each) for each in (*read("val", up), *read("yVal", up))]
    values += [_Column(f"{name} (size)", each) for each in read("bubbleSize", "")]
    for data in root.iterfind("chartData/data"):  # The newer kinds, such as waterfalls, keep their data apart.
        if data.get("id") == value(series, "dataId"):
            keys += [_Column("", each) for each in _levels(data.findall("strDim"), "", is_1904)]
            values += [_Column(name, each) for each in _levels(data.findall("numDim"), "", is_1904)]
    return keys, values


def _levels(sources: Iterable[Element], axis_code: str, is_1904: bool) -> Iterator[Points]:
    """Yield the points of each level of a source, the outermost first. An outer category holds until the next."""
    for source in sources:
        levels = [each for each in source.iter() if each.find("pt") is not None]
        for level in reversed(levels):
            is_numeric = level.tag.startswith("num") or source.tag == "numDim"
            own = level.findtext("formatCode") or level.get("formatCode") or "General"
            code = axis_code if own.lower() == "general" else own
            points = {}
            for point in level.iterfind("pt"):
                text = point.findtext("v", point.text or "")
                shown = unrounded(text, point.get("formatCode", code), is_1904) if is_numeric else text
                points[integer(point.get("idx"))] = shown
            last = ""
            for position in sorted({integer(each.get("idx")) for each in levels[0]}) if level is not levels[0] else ():
                last = points[position] = points.get(position) or last
            yield points


def _grid(columns: list[_Column]) -> Grid:
    positions = sorted({position for column in columns for position in column.points})
    rows: list[list[Content | Merged]] = [[plain(column.name) for column in columns]]
    rows += [[plain(column.points.get(position, "")) for column in columns] for position in positions]
    return Grid(rows, has_header=True)


def _text(element: Element | None) -> str:
    """Return the words of a title or a label, whether they were typed or come from a cell."""
    if element is None:
        return ""
    typed = ("".join(run.findtext("t", " ") for run in each if run.tag in ("r", "br")) for each in element.iter("p"))
    return " ".join(filter(None, typed)) or " ".join(each.text or "" for each in element.iter("v"))
