"""The styles and the lists of a Word file (`.docx`), which decide how its paragraphs look and are numbered."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import Look, Paragraph
from nearfar.documents.office.numbering import Level, ListCounter
from nearfar.documents.office.package import integer, is_on, value

MAX_STYLE_DEPTH = 30

_SWITCHES = {"b": "is_bold", "i": "is_italic", "strike": "is_struck", "vanish": "is_hidden"}
_SHIFTS = {"superscript": 1, "subscript": -1}
_MIN_OFFSET_HALF_POINTS = 4


class WordStyles:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {each.get("styleId", ""): each for each in styles.iterfind("style")}
        paragraph_styles = (each for each in styles.iterfind("style[@type='paragraph']") if each.get("default"))
        self._default = next((each.get("styleId", "") for each in paragraph_styles), "")
        self._lists = {each.get("numId", ""): each for each in numbering.iterfind("num")}
        self._designs = {each.get("abstractNumId", ""): each for each in numbering.iterfind("abstractNum")}
        self._chains: dict[str, list[Element]] = {}
        self._levels: dict[str, tuple[Element | None, dict[int, Level]]] = {}
        self._counters: dict[Element | None, ListCounter] = defaultdict(ListCounter)
        self._started: set[tuple[str, int]] = set()

    def paragraph(self, settings: Element | None, look: Look) -> tuple[Paragraph, Look]:
        """Return an empty paragraph with its level and its number, and the look that its style gives its runs."""
        chain = self._chain(value(settings, "pStyle") or self._default)
        layers = [*(() if settings is None else [settings]), *(own for each in chain for own in each.findall("pPr"))]

        def setting(path: str) -> str:
            return next(filter(None, (value(each, path) for each in layers)), "")

        paragraph = Paragraph(level=(integer(setting("outlineLvl"), 9) + 1) % 10)
        names = [value(each, "name") for each in chain] or [value(settings, "pStyle")]
        for name in names[:1] if setting("outlineLvl") else names:
            paragraph.with_style_name(name)
        is_removed = settings is not None and any(
            settings.find(f"rPr/{each}") is not None for each in ("del", "moveFrom")
        )
        if (list_id := setting("numPr/numId")) in self._lists and list_id != "0" and not is_removed:
            paragraph.depth, paragraph.marker = self._count(
                list_id, setting("numPr/ilvl"), value(settings, "numPr/ilvl"), chain
            )
        for each in reversed(chain):
            look = _applied(look, each.find("rPr"))
        return paragraph, look._replace(is_bold=False, is_italic=False)

    def look(self, settings: Element | None, look: Look) -> Look:
        """Apply a run's character style, and then its own settings."""
        if settings is not None and (name := value(settings, "rStyle")):
            for each in reversed(self._chain(name)):
                look = _applied(look, each.find("rPr"))
        return _applied(look, settings)

    def _chain(self, name: str) -> list[Element]:
        """Return a style and those that it is based on, the nearest first."""
        if name not in self._chains:
            chain, base = self._chains.setdefault(name, []), name
            while (style := self._styles.get(base)) is not None and len(chain) < MAX_STYLE_DEPTH:
                chain.append(style)
                base = value(style, "basedOn")
        return self._chains[name]

    def _count(self, list_id: str, inherited: str, own: str, chain: list[Element]) -> tuple[int, str]:
        """Count a paragraph in its list, and return its depth and marker."""
        design, levels = self._levels.get(list_id) or self._levels.setdefault(list_id, self._read_levels(list_id))
        linked = {} if design is None else {value(each, "pStyle"): each.get("ilvl") for each in design.iterfind("lvl")}
        by_style = next((linked[name] for each in chain if (name := each.get("styleId", "")) in linked), "")
        depth = min(max(integer(own or by_style or inherited), 0), 8)
        counter = self._counters[design]
        if (list_id, depth) not in self._started:
            self._started.add((list_id, depth))
            if start := value(self._lists[list_id], f"lvlOverride[@ilvl='{depth}']/startOverride"):
                counter.restart(depth, integer(start))
        return depth, counter.next_marker(levels, depth)

    def _read_levels(self, list_id: str) -> tuple[Element | None, dict[int, Level]]:
        own = self._lists[list_id]
        design = self._designs.get(value(own, "abstractNumId"))
        if linked := value(design, "numStyleLink"):
            shared = self._lists.get(value(self._styles.get(linked), "pPr/numPr/numId"))
            design = self._designs.get(value(shared, "abstractNumId"), design)
        levels = {}
        for each in (*(() if design is None else design.iterfind("lvl")), *own.iterfind("lvlOverride/lvl")):
            numerals = value(each, "numFmt") or value(each, "*/Fallback/numFmt") or "decimal"
            start, restarts_below = integer(value(each, "start")), integer(value(each, "lvlRestart"), 9)
            level = Level(numerals, value(each, "lvlText"), start, is_on(each.find("isLgl")), restarts_below)
            levels[integer(each.get("ilvl"))] = level
        return design, levels


def _applied(look: Look, settings: Element | None) -> Look:
    for each in () if settings is None else settings:
        if name := _SWITCHES.get(each.tag):
            look = look._replace(**{name: is_on(each)})  # type: ignore[arg-type]
        elif each.tag == "dstrike" and is_on(each):
            look = look._replace(is_struck=True)
        elif each.tag == "vertAlign":
            look = look._replace(shift=_SHIFTS.get(each.get("val", ""), 0))
        elif each.tag == "position" and abs(offset := integer(each.get("val"))) >= _MIN_OFFSET_HALF_POINTS:
            look = look._replace(shift=1 if offset > 0 else -1)
        elif each.tag == "rFonts" and (each.get("ascii") or each.get("asciiTheme")):
            look = look._replace(font="" if each.get("asciiTheme") else each.get("ascii", ""))
    return look
