"""Reading Rich Text Format (`.rtf`)."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element, SubElement

from nearfar.documents.office.content import (
    NORMAL,
    Aside,
    Content,
    Footnotes,
    Look,
    Merged,
    Paragraph,
    Run,
    check_box,
    comment,
    placeholder,
)
from nearfar.documents.office.equations import equation
from nearfar.documents.office.fields import FieldStack
from nearfar.documents.office.symbols import is_symbol_font
from nearfar.documents.office.word_tables import CellShape, FlatStory

MAX_GROUP_DEPTH = 500

_TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n\0]++)", re.DOTALL)
_CHARACTERS = {"tab": "\t", "line": "\n", "emdash": "—", "endash": "–", "bullet": "•", "lquote": "‘", "rquote": "’"}
_CHARACTERS |= {"ldblquote": "“", "rdblquote": "”", "emspace": " ", "enspace": " ", "qmspace": " ", "~": " ", "_": "-"}
_CHARACTERS |= {"nestcell": " · ", "zwj": "\u200d", "zwnj": "\u200c"}
_SWITCHES = {"b": "is_bold", "i": "is_italic", "strike": "is_struck", "striked": "is_struck", "v": "is_hidden"}
_CHARSETS = {
    77: "mac_roman",
    128: "cp932",
    129: "cp949",
    130: "johab",
    134: "gbk",
    136: "cp950",
    161: "cp1253",
    0: "cp1252",
}
_CHARSETS |= {162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257", 204: "cp1251", 222: "cp874"}
_CHARSETS |= {238: "cp1250", 2: "latin-1", 254: "cp437", 255: "cp850"}
_STORY = re.compile(r"(?:header|footer)[lrf]?|footnote|annotation|shptxt|dptxbxtext")
_GATHERED = {"fonttbl", "stylesheet", "listtext", "pntext", "atnauthor", "ffl"}
_SKIPPED = {"colortbl", "info", "listtable", "listoverridetable", "revtbl", "nonshppict", "shprslt", "sp", "xe", "tc"}
_SKIPPED |= {"nonesttables", "pn", "mmathPict", "mmathPr", "ftnsep", "ftnsepc", "aftnsep", "aftnsepc", "filetbl"}
_KNOWN_OPTIONAL = {"fldinst", "shppict", "shpinst", "formfield", "do", "moMath", "moMathPara"}
_MATH_SETTINGS = ("chr", "begChr", "endChr", "sepChr", "type", "pos")


@dataclass
class _RtfStory:
    kind: str = ""
    flat: FlatStory = field(default_factory=FlatStory)
    runs: list[Run] = field(default_factory=list)
    after: Content = field(default_factory=list)
    marker: str = ""


@dataclass(slots=True)
class _Group:
    """The state that a pair of braces restores."""

    story: _RtfStory
    look: Look = NORMAL
    font: int = -1
    fallback_chars: int = 1
    """The number of characters after a Unicode one that stand in for it."""
    destination: str = ""
    math: Element | None = None
    style: int = 0
    level: int = 0
    depth: int = 0
    is_in_table: bool = False
    first_run: int = 0
    """The number of runs that the paragraph had when the innermost field began."""
    closes: str = ""
    """What began with this group, and so ends with it."""


def read_rtf(body: bytes) -> Content:
    return _RtfFile().read(body)


class _RtfFile:
    def __init__(self) -> None:
        self._groups, self._fields, self._footnotes = [_Group(_RtfStory())], FieldStack(), Footnotes()
        self._margins: dict[str, Content] = {"header": [], "footer": []}
        self._gathered: dict[tuple[str, int], str] = {}
        """The names of the fonts and styles by their numbers, and other text that is not shown where it stands."""
        self._codecs: dict[int, str] = {}
        self._default_codec, self._default_font = "cp1252", 0
        self._shapes: list[CellShape] = []
        self._merged: Merged | None = None
        self._form: dict[str, int] = {}
        self._choices: list[str] = []

    def read(self, body: bytes) -> Content:
        waiting, to_skip, is_optional = bytearray(), 0, False
        for word, number, data in _tokens(body):
            group = self._groups[-1]
            if data:
                waiting += data[to_skip:]
                to_skip = max(0, to_skip - len(data))
                continue
            if waiting and group.destination != "skip":
                self._add(waiting.decode(self._codecs.get(self._font, self._default_codec), "replace"))
            waiting.clear()
            if word == "{":
                if len(self._groups) > MAX_GROUP_DEPTH:
                    raise RecursionError
                self._groups.append(replace(group, closes=""))
            elif word == "}" and len(self._groups) > 1:
                self._close()
            elif group.destination != "skip" and word == "u":
                self._add(chr((number or 0) % 65536))
            elif group.destination != "skip" and word != "*":
                self._control(group, word, number, is_optional)
            to_skip, is_optional = group.fallback_chars * (word == "u"), word == "*"
        self._add(waiting.decode(self._default_codec, "replace") if self._groups[1:] else "")
        is_cut = len(self._groups) > 1
        while len(self._groups) > 1:
            self._close()
        body_content = self._finish(self._groups[0]) + [Paragraph([placeholder("the file is cut off here")])] * is_cut
        return [*self._margins["header"], *body_content, *self._footnotes.content, *self._margins["footer"]]

    @property
    def _font(self) -> int:
        return self._default_font if (font := self._groups[-1].font) < 0 else font

    def _add(self, text: str) -> None:
        group = self._groups[-1]
        if group.destination in _GATHERED:
            key = group.destination, {"fonttbl": group.font, "stylesheet": group.style}.get(group.destination, 0)
            self._gathered[key] = self._gathered.get(key, "") + text
        elif group.math is not None and group.math.tag in _MATH_SETTINGS:
            group.math.set("val", text)
        elif group.math is not None:
            SubElement(group.math, "t").text = text
        elif text and not group.destination:
            group.story.runs += self._fields.shown(text, self._look(group))

    def _look(self, group: _Group) -> Look:
        return group.look._replace(font=self._gathered.get(("fonttbl", self._font), "").strip(" ;"))

    def _control(self, group: _Group, word: str, number: int | None, is_optional: bool) -> None:
        is_on, count, story = number != 0, number or 0, group.story
        if word in _CHARACTERS:
            self._add(_CHARACTERS[word])
        elif word in _SWITCHES:
            group.look = group.look._replace(**{_SWITCHES[word]: is_on})  # type: ignore[arg-type]
        elif word in ("super", "sub", "nosupersub", "up", "dn"):
            is_shifted = word != "nosupersub" and (number is None or abs(number) >= (4 if len(word) == 2 else 1))
            group.look = group.look._replace(shift=is_shifted * (1 if word in ("super", "up") and count >= 0 else -1))
        elif word in ("deleted", "revised"):
            is_deleted = group.look.change == "deleted" or word == "deleted"
            group.look = group.look._replace(change="" if not is_on else "deleted" if is_deleted else "inserted")
        elif word == "plain":
            group.look, group.font = NORMAL, -1
        elif word == "pard":
            group.style, group.level, group.depth, group.is_in_table = 0, 0, 0, False
        elif word in ("par", "\n", "\r", "sect", "cell") and not group.destination:
            self._end_paragraph(group, is_in_table=group.is_in_table or word == "cell")
            if word == "cell":
                story.flat.end_cell()
        elif word in ("nesttableprops", "nestrow"):
            if story.runs and story.runs[-1].text == _CHARACTERS["nestcell"]:
                story.runs[-1] = Run("\n")
            group.destination = "skip" if is_optional else group.destination
        elif word == "row":
            story.flat.end_row(self._shapes)
        elif word == "trowd":
            self._shapes = []
        elif word in ("clvmrg", "clmrg"):
            self._merged = Merged.ABOVE if word == "clvmrg" else Merged.LEFT
        elif word == "cellx":
            self._shapes, self._merged = [*self._shapes, CellShape(count, self._merged)], None
        elif not self._set(group, word, count):
            self._open(group, word, is_optional)

    def _set(self, group: _Group, word: str, number: int) -> bool:
        """Apply a control word that sets a number. False if it is none of those."""
        match word:
            case "f":
                group.font = number
            case "s" | "cs" | "ds" | "ts" if word == "s" or group.destination == "stylesheet":
                group.style = number if word == "s" else -1
            case "uc":
                group.fallback_chars = max(number, 0)
            case "outlinelevel":
                group.level = (number + 1) % 10
            case "ilvl":
                group.depth = number
            case "intbl" | "itap":
                group.is_in_table = word == "intbl" or number > 0
            case "deff":
                self._default_font = number
            case "fcharset" if number in _CHARSETS:
                self._codecs[group.font] = _CHARSETS[number]
            case "cpg":
                self._codecs[group.font] = _codec(number)
            case "ansicpg" | "mac" | "pc" | "pca":
                self._default_codec = _codec({"mac": 10_000, "pc": 437, "pca": 850}.get(word, number))
            case "fftype" | "ffres" | "ffdefres":
                self._form[word] = number
            case _:
                return False
        return True

    def _open(self, group: _Group, word: str, is_optional: bool) -> None:
        """Begin what a group holds, if its first word names anything."""
        if word in _SKIPPED or group.destination:
            group.destination = "skip" if word in _SKIPPED or is_optional else group.destination
        elif word in _GATHERED:
            group.destination = group.closes = word
            self._gathered.pop((word, 0), None)
        elif _STORY.fullmatch(word):
            group.story, group.closes, group.is_in_table = _RtfStory(word), "story", False
            group.look = NORMAL._replace(change=group.look.change)
        elif word in ("pict", "object"):
            group.story.runs.append(placeholder("image" if word == "pict" else "embedded object", look=group.look))
            group.destination = "skip" if word == "pict" else ""
        elif word in ("field", "formfield"):
            group.closes, group.first_run, self._form, self._choices = word, len(group.story.runs), {}, []
            self._fields.begin() if word == "field" else None
        elif word == "fldrslt":
            self._fields.separate()
        elif word == "mmath":
            group.math, group.closes = Element("math"), "math"
        elif group.math is not None and word.startswith("m") and not group.closes:
            group.math, group.closes = SubElement(group.math, word[1:]), "part"
        elif is_optional and word not in _KNOWN_OPTIONAL:
            group.destination = "skip"

    def _close(self) -> None:
        group = self._groups.pop()
        story, text = self._groups[-1].story, self._gathered.get((group.closes, 0), "")
        if group.closes == "story":
            kind, content = group.story.kind, self._finish(group)
            if kind == "footnote":
                story.runs.append(self._footnotes.add(content, group.look))
            elif kind == "annotation":
                story.after.append(comment(self._gathered.get(("atnauthor", 0), ""), content))
            elif kind[:6] in self._margins:
                self._margins[kind[:6]].append(Aside(kind[:6], content, is_repeated=True))
            else:
                story.after += content
        elif group.closes in ("listtext", "pntext"):
            is_numbered = (
                any(map(str.isalnum, text)) and text.strip() != "o" and not is_symbol_font(self._look(group).font)
            )
            story.marker = text.strip() if is_numbered else "-"
        elif group.closes == "ffl":
            self._choices.append(text)
        elif group.closes == "formfield":
            chosen = self._form.get("ffdefres", 0) if (result := self._form.get("ffres", 25)) == 25 else result
            story.runs += (
                [check_box(bool(chosen))] if self._form.get("fftype") == 1 else map(Run, self._choices[chosen:][:1])
            )
        elif group.closes == "field":
            story.runs += self._fields.end(self._look(group), has_result=len(story.runs) > group.first_run)
        elif group.closes == "math" and group.math is not None:
            story.runs += (equation(each, group.look) for each in group.math)

    def _end_paragraph(self, group: _Group, *, is_in_table: bool) -> None:
        story = group.story
        # Half of a character beyond 16 bits is in each of two runs.
        for at in reversed(range(1, len(story.runs))):
            if "\udc00" <= story.runs[at].text[:1] <= "\udfff":
                pair = story.runs[at - 1].text + story.runs.pop(at).text
                story.runs[at - 1] = story.runs[at - 1]._replace(
                    text=pair.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                )
        paragraph = Paragraph(story.runs, group.level, story.marker, group.depth)
        paragraph.with_style_name(self._gathered.get(("stylesheet", group.style), "").strip(" ;"))
        story.flat.add([paragraph, *story.after], is_in_table=is_in_table)
        story.runs, story.after, story.marker = [], [], ""

    def _finish(self, group: _Group) -> Content:
        self._end_paragraph(group, is_in_table=False)
        return group.story.flat.finish()


def _tokens(body: bytes) -> Iterator[tuple[str, int | None, bytes]]:
    """Yield each control word or brace with its number, or else bytes of text."""
    position = 0
    while token := _TOKEN.search(body, position):
        word, number, code, sign, brace, text = token.groups()
        position = token.end() + (max(int(number), 0) if word == b"bin" and number else 0)
        if code or text or sign in (b"\\", b"{", b"}"):
            yield "", None, bytes.fromhex(code.decode()) if code else text or sign
        else:
            yield (word or sign or brace).decode("latin-1"), int(number) if number else None, b""


def _codec(page: int) -> str:
    try:
        return codecs.lookup({10_000: "mac_roman", 65_001: "utf-8"}.get(page, f"cp{page}")).name
    except LookupError:
        return "cp1252"
