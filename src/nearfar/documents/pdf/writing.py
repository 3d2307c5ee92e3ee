"""The pieces of all pages as one document. Running heads, headings and broken words are judged across pages."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping

from nearfar.documents.document import Block, BlockKind, Document
from nearfar.documents.pdf import RUNNING_HEADS_NOTICE
from nearfar.documents.pdf.layout import Piece
from nearfar.documents.pdf.page import BROKEN

_MIN_REPEATS = 3
_MAX_HEADING_CHARS = 120
_HEADING_SIZE = 1.15
"""The multiple of the usual font size from which a short line is a heading, in a PDF without bookmarks."""
_MAX_HEADING_LEVEL = 4
_FULL_LINE = 0.8
"""The share of the page's usual line length below which a line that ends a sentence ends its paragraph."""
_NUMBERING = re.compile(r"(?:chapter|appendix|section|part)? ?(?:[\d.]+|[a-z](?:\.\d+)*\.?) ")  # "chapter 2 ", "a.1 "
_PREFIXES = ("co", "non", "pre", "re", "self", "un")
"""After these, a hyphen may well be meant, and dropping it can make another word: re-sign, co-op, un-ionized."""
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w*+){BROKEN}(?:([\n ])(\w++)(\S*+) ?)?")
_WORD = re.compile(rf"(?<![\w{BROKEN}])(?<!{BROKEN}\s)\w++(?:-\w++)?(?!{BROKEN})")

Pages = dict[int, list[Piece]]
"""The pieces of each page, by page number."""


def write(pages: Pages, total: int, bookmarks: Mapping[int, dict[str, int]], notices: list[str]) -> Document:
    levels = _levels_by_size(pages)
    whole, pages = pages, _without_running_heads(pages, bookmarks, levels)
    if pages != whole:
        notices = [*notices, RUNNING_HEADS_NOTICE]
    everything = "\n".join(piece.text for pieces in pages.values() for piece in pieces)
    mender = _WordMender(everything if BROKEN in everything else "")
    parts: list[str] = []
    blocks: list[Block] = []
    anchors: dict[str, int] = {}
    size = 0
    for number, pieces in pages.items():
        anchors[f"page={number}"] = len(blocks)
        marker: tuple[BlockKind, str, int] = ("page", f"--- Page {number} of {total} ---", 0)
        for kind, text, level in (marker, *_blocks(pieces, bookmarks.get(number, {}), {} if bookmarks else levels)):
            text = _BROKEN_WORD.sub(mender.mend, text) if BROKEN in text else text
            # PDFium gives a character beyond 16 bits as two halves.
            parts.append(text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
            blocks.append(Block(kind, size, size + len(parts[-1]), level))
            size += len(parts[-1]) + 2
    return Document("\n\n".join(parts) + "\n", blocks, anchors, notices=notices)


def comparable(title: str) -> str:
    """Return a title's letters and digits without its number, which a bookmark and its heading often don't share."""
    title = " ".join(title.casefold().split())
    numbering = _NUMBERING.match(title)
    return re.sub(r"[\W_]+", "", title[numbering.end() :] if numbering else title)


def _without_running_heads(
    pages: Pages, bookmarks: Mapping[int, dict[str, int]], heading_sizes: Container[int]
) -> Pages:
    """Drop the repeats of a line that several pages have at the same height in a margin, page numbers aside."""

    def keys(piece: Piece, number: int) -> list[tuple[int, str]]:
        if piece.margin is None or round(piece.font_size) in heading_sizes:
            return []
        text, numbers = piece.text, list(re.finditer(r"(?<![\d.,])\d{1,5}(?![\d.,]?\d)", piece.text))
        paged = (f"{text[: each.start()]}\0{int(each[0]) - number}{text[each.end() :]}" for each in numbers[:4])
        return [(piece.margin, each) for each in (text, *paged)]

    counts = Counter(key for number, pieces in pages.items() for piece in pieces for key in keys(piece, number))
    seen: set[tuple[int, str]] = set()
    kept: Pages = {}
    for number, pieces in pages.items():
        kept[number] = []
        for piece in pieces:
            repeated = {key for key in keys(piece, number) if counts[key] >= _MIN_REPEATS}
            if seen.isdisjoint(repeated) or comparable(piece.text) in bookmarks.get(number, ()):
                kept[number].append(piece)
            seen |= repeated
    return kept


def _levels_by_size(pages: Pages) -> dict[int, int]:
    chars: Counter[int] = Counter()
    for pieces in pages.values():
        for piece in pieces:
            chars[round(piece.font_size)] += len(piece.text) if piece.font_size else 0
    usual = max(chars, key=chars.__getitem__, default=0)
    large = sorted(
        (each for each in chars if each >= _HEADING_SIZE * usual > 0 and 5 * chars[each] < chars.total()), reverse=True
    )
    return {size: min(level, _MAX_HEADING_LEVEL) for level, size in enumerate(large, 1)}


def _blocks(
    pieces: list[Piece], titles: dict[str, int], by_size: dict[int, int]
) -> Iterator[tuple[BlockKind, str, int]]:
    lines = {at: piece for at, piece in enumerate(pieces) if piece.kind == "text"}
    # A running head can repeat a title above the heading itself, so the last such line wins.
    matching = {title: at for at, line in lines.items() if (title := comparable(line.text)) in titles} if titles else {}
    levels = {at: titles[title] for title, at in matching.items()} | {
        at: level
        for at, line in lines.items()
        if (level := by_size.get(round(line.font_size)))
        and len(line.text) <= _MAX_HEADING_CHARS
        and re.search(r"[^\W\d]{3}", line.text)
    }
    usual = sorted(len(line.text) for line in lines.values())[len(lines) * 3 // 4] if lines else 0
    paragraph: list[str] = []
    for at, piece in enumerate(pieces):
        following = lines.get(at + 1)
        paragraph.append(piece.text)
        if level := levels.get(at):
            if (
                following
                and not titles
                and levels.get(at + 1) == level
                and len(paragraph) < 3
                and not following.follows_gap
            ):
                continue
            yield "heading", f"{'#' * level} {' '.join(paragraph)}", level
        elif (
            piece.kind != "text"
            or not following
            or at + 1 in levels
            or (following.follows_gap and not piece.text.endswith(BROKEN))
            or (len(piece.text) < usual * _FULL_LINE and piece.text.endswith((".", "?", "!", "。")))
        ):
            yield piece.kind, "\n".join(paragraph), 0
        else:
            continue
        paragraph = []


class _WordMender:
    """A joiner of words that a line's end broke. The document's other words decide whether the hyphen stays."""

    def __init__(self, text: str) -> None:
        self._words = set(_WORD.findall(text := text.lower()))
        halves = [(first, second) for first, _, second, _ in _BROKEN_WORD.findall(text)]
        # Some programs break a line only at a hyphen that is already there.
        self._breaks_words = (
            sum(("".join(each) in self._words) - ("-".join(each) in self._words) for each in halves) >= 0
        )

    def mend(self, broken: re.Match[str]) -> str:
        start, gap, end, punctuation = broken.groups()
        if not end:
            return f"{start}-"
        first, second = start.lower(), end.lower()
        is_compound = first in _PREFIXES or {first, second} <= self._words or not self._breaks_words
        is_one_word = f"{first}-{second}" not in self._words and (first + second in self._words or not is_compound)
        is_syllable = len(start) > 1 and start.isalpha() and end.isalpha() and (end.islower() or start.isupper())
        hyphen = "" if is_syllable and is_one_word else "-"
        return f"{start}{hyphen}{end}{punctuation}{gap if broken[0].endswith(' ') else ''}"
