"""The styles of an OpenDocument file, which decide how its text looks and how its lists are numbered."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import Look, Paragraph
from nearfar.documents.office.docx_styles import MAX_STYLE_DEPTH
from nearfar.documents.office.numbering import Level
from nearfar.documents.office.package import integer

_NUMERALS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "": "none"}
_STRIKES = ("text-line-through-style", "text-line-through-type")


class OdfStyles:
    def __init__(self) -> None:
        self._styles: dict[tuple[str, str], Element] = {}
        self._fonts: dict[str, str] = {}
        self._looks: dict[tuple[str, str, Look], Look] = {}
        self.lists: dict[str, dict[int, Level]] = {}
        """The levels of each list style. Those of the headings have the name ""."""

    def add(self, holders: Iterable[Element]) -> None:
        """Take in the styles inside these elements. They replace earlier ones of the same names."""
        self._looks.clear()
        for each in (each for holder in holders for each in holder.iter()):
            name = each.get("name", "")
            if each.tag == "style":
                self._styles[each.get("family", ""), name] = each
            elif each.tag == "font-face":
                self._fonts[name] = each.get("font-family", name).strip("'\"")
            elif each.tag in ("list-style", "outline-style"):
                levels = {integer(own.get("level"), 1) - 1: _level(own) for own in each}
                self.lists[name] = self.lists["" if each.tag == "outline-style" else name] = levels

    def look(self, family: str, name: str | None, look: Look) -> Look:
        if (key := (family, name or "", look)) not in self._looks:
            for each in reversed(self._chain(family, name)):
                for settings in each.iterfind("text-properties"):
                    look = self._applied(look, settings)
            self._looks[key] = look
        return self._looks[key]

    def paragraph(self, name: str | None, level: int) -> Paragraph:
        paragraph = Paragraph(level=level)
        for each in self._chain("paragraph", name):
            paragraph.with_style_name(each.get("display-name") or each.get("name", "").replace("_20_", " "))
        return paragraph

    def setting(self, family: str, name: str | None, attribute: str) -> str:
        """Return an attribute of a style or of its properties, or ""."""
        owners = (own for each in self._chain(family, name) for own in (each, *each))
        return next((text for each in owners if (text := each.get(attribute)) is not None), "")

    def _chain(self, family: str, name: str | None) -> list[Element]:
        chain: list[Element] = []
        while (style := self._styles.get((family, name or ""))) is not None and len(chain) < MAX_STYLE_DEPTH:
            chain.append(style)
            name = style.get("parent-style-name")
        return chain

    def _applied(self, look: Look, settings: Element) -> Look:
        for name, text in settings.items():
            if name == "font-weight":
                look = look._replace(is_bold=text == "bold" or integer(text) >= 700)
            elif name == "font-style":
                look = look._replace(is_italic=text != "normal")
            elif name in _STRIKES:
                look = look._replace(is_struck="none" not in map(settings.get, _STRIKES))
            elif name == "display":
                look = look._replace(is_hidden=text == "none")
            elif name in ("font-name", "font-family"):
                look = look._replace(font=self._fonts.get(text, text).strip("'\""))
            elif name == "text-position":
                height = text.partition(" ")[0].partition("%")[0].partition(".")[0]
                offset = {"super": 1, "sub": -1}.get(height) or integer(height)
                look = look._replace(shift=(offset > 0) - (offset < 0))
        return look


def _level(element: Element) -> Level:
    if element.tag not in ("list-level-style-number", "outline-level-style"):
        return Level()
    last = min(integer(element.get("level"), 1), 9)
    shown = range(max(1, last - integer(element.get("display-levels"), 1) + 1), last + 1)
    template = element.get("num-prefix", "") + ".".join(f"%{each}" for each in shown) + element.get("num-suffix", "")
    return Level(
        _NUMERALS.get(element.get("num-format", ""), "decimal"), template, integer(element.get("start-value"), 1)
    )
