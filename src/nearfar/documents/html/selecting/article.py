"""The parts of an article that the model misjudges, since they look like their opposite.

A summary, a list of sources, ingredients and step labels are short or linked, as clutter is. Teasers are prose.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from nearfar.documents.html.flow import Box, Flow, TextBlock
from nearfar.documents.html.reading.embedding import EMBED_LABEL
from nearfar.documents.html.reading.tables import text_of
from nearfar.documents.html.selecting.landmarks import Landmarks

_SUMMARY_REACH = 5
_MAX_HEAD_BLOCKS = 30
_SUMMARY_CHARS = range(40, 700)
_MIN_UNNAMED_SUMMARY_WORDS = 10
_SUMMARY_NAME = re.compile(
    r"sub-?_?(?:title|head|line)|standfirst|strapline|summary|excerpt|abstract|description|intro|teaser|perex|chapo"
    r"|vorspann|tagline|dek(?![a-z])|(?<![a-z])(?:deck|lead|lede)(?![a-z])"
)
_NOT_SUMMARY_NAME = re.compile(r"caption|credit|author|byline|meta|date|disclo|share|image|photo|figure")
_MIN_SENTENCE_BYTES = 25
_POINTS_AHEAD = re.compile(r"\b(?:these|following|below|[Hh]ere are|folgenden?|suivante?s|siguientes)\b[^.?!]*\.\Z")
# The label of links to other pages: "Related stories", "Read more", "Mehr zum Thema", "À lire aussi"
_ELSEWHERE = re.compile(
    r"\b(?:related|more|read|next|like|share|follow|tag|filed|posted|recommend|mehr|auch|ähnlich|weiter|teilen|aussi)",
    re.IGNORECASE,
)
_RELATED = re.compile(
    r"(?i)related|similar|also (?:like|enjoy|read)|more (?:from|stories|articles|posts)"
    r"|read (?:next|more)|keep reading|recommended"
)
_MAX_LIST_BLOCKS = 40
_RECIPE_NAMES = ("ingredient", "zutat", "instructions", "directions", "recipe-step", "recipe-method")
_QUANTITY = re.compile(r"(?:\d[\d.,/–-]{0,6}|\d? ?[½¼¾⅓⅔⅛]) ?[^\W\d].{1,80}")  # "250 g flour", "1½ cups of milk"
_MEASURE = re.compile(r"[\d½¼¾⅓⅔⅛.,/ –-]{1,9}(?:g|ml|cl|dl|tsp|tbsp|cups?|(?:tea|table)spoons?|EL|TL)\b.{0,60}")
_RECIPE_HEADING = re.compile(
    r"(?:the )?(?:ingr[eé]di[eë]n\w+|zutaten|składniki|ингредиенты|材料|食材"
    r"|materials|(?:what )?you(?: will|.ll)? need)\b.{0,30}",
    re.IGNORECASE,
)
_RECIPE_REACH = 12
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# "Step 2", "2.", "#2", "Step two", "Schritt 2 von 7", "Étape 2/7", "第2步"
_STEP_LABEL = re.compile(
    rf"(?:[^\W\d]{{1,12}} ?)?#?(\d\d?|(?<= )(?ai:{'|'.join(_NUMBER_WORDS)}))"
    r"(?:[.:)步]| [^\W\d]{2,3} \d\d?:?|(?<=[^\W\d] \d)/\d\d?)?"
)
_MAX_STEP_LABEL_CHARS = 20
_STEP_REACH = 3
# "they...", "they […]", "they… Read more »"
_CUT_OFF = re.compile(r"(?:\.\.\.|…)[\])]?(?: ?[^\W\d]+(?: [^\W\d]+){0,2} ?[»›→>]*)?\Z")
_READ_ON = re.compile(
    r"(?i)read (?:more|on|the)|continue reading|full (?:story|article)|weiterlesen|lire la suite|leer más"
)
_MAX_TEASER_CHARS = 700
_MAX_CARD_BLOCKS = 8
_MIN_CARDS = 2
_MAX_CARDS = 12
_MIN_TITLE_CHARS = 15
_MIN_HEADLINE_CHARS = 35
_MAX_HEADLINE_LABEL_CHARS = 20
_PARAGRAPH_CHARS = 80
_MIN_ARTICLE_PARAGRAPHS = 3


class _Card(NamedTuple):
    box: Box
    chars: int
    is_cut_off: bool
    is_labelled: bool
    """Whether the card has a label that says it is about another page."""


def keep_summary(kept: list[bool], flow: Flow, landmarks: Landmarks, description: str) -> None:
    """Keep the summary under the title, which often has facts that the text does not repeat."""
    if not landmarks.title:
        return
    start = landmarks.title.end
    if not any(kept[start : start + _MAX_HEAD_BLOCKS]):  # It is the title of something else, such as a dialog.
        return
    for position, block in enumerate(flow.blocks[start : start + _SUMMARY_REACH], start):
        if block.kind not in ("text", "heading") or len(block.text) not in _SUMMARY_CHARS:
            continue
        names = f"{block.names} {_names_around(block.box)}".lower()
        own_names = f"{block.box.tag} {block.box.names}".lower()
        if 4 * block.link_chars > len(block.text) or _NOT_SUMMARY_NAME.search(own_names.replace("meta-desc", "")):
            continue
        if description.startswith(block.text[: _SUMMARY_CHARS.start]) or _SUMMARY_NAME.search(names):
            kept[position] = True
        elif _NOT_SUMMARY_NAME.search(names):
            continue
        else:
            is_first = position == start or block.box.parent is landmarks.title.parent
            kept[position] |= is_first and block.text.count(" ") + 1 >= _MIN_UNNAMED_SUMMARY_WORDS
        return


def _names_around(box: Box) -> str:
    """Return a box's names, and those of the wrappers that hold nothing else."""
    names = box.names
    while (parent := box.parent) and parent.end - parent.start == 1:
        box, names = parent, f"{names} {parent.names}"
    return names


def keep_introduced_lists(kept: list[bool], flow: Flow) -> None:
    """Keep a list that a sentence of the text introduces, even if it is all links."""
    blocks = flow.blocks
    for position in range(1, len(blocks) - 1):
        block = blocks[position]
        if not (kept[position] or kept[position - 1] or kept[max(0, position - 2)]) or block.kind != "text":
            continue
        if not block.text.endswith((":", "：")):
            if blocks[position + 1].box.tag != "li" or not _POINTS_AHEAD.search(block.text[-_PARAGRAPH_CHARS:]):
                continue
        elif not _is_sentence(block):
            continue
        above = (blocks[at] for at in range(max(0, position - 2), position) if kept[at])
        if kept[position] or any(each.box.parent is block.box.parent and each.box.tag == "p" for each in above):
            end = _end_of_list(position + 1, blocks)
            if 0 < end - position <= _MAX_LIST_BLOCKS:
                kept[position:end] = [True] * (end - position)


def _is_sentence(block: TextBlock) -> bool:
    """Tell a sentence from a label such as "Related:". Length is in bytes, since a Chinese character says more."""
    size = len(block.text.encode()) - block.link_chars
    return size >= _MIN_SENTENCE_BYTES or (size > 0 and " " in block.text and not _ELSEWHERE.search(block.text))


def _end_of_list(start: int, blocks: list[TextBlock]) -> int:
    """Return the end of the list, table or run of links that starts at `start`, or 0 if none does."""
    box: Box | None = blocks[start].box
    while box and box.start == start:
        if box.tag in ("ul", "ol", "dl", "table"):
            return box.end
        box = box.parent
    sentence, end = blocks[start - 1].box, start
    stop = min(sentence.parent.end if sentence.parent else len(blocks), start + _MAX_LIST_BLOCKS)
    while end < stop and blocks[end].box.tag == "p" and 2 * blocks[end].link_chars > len(blocks[end].text):
        end += 1
    return end if end > start else 0


def keep_recipe(kept: list[bool], flow: Flow, landmarks: Landmarks) -> None:
    """Keep ingredients and instructions, known by their classes, or by their heading or amounts near kept text."""
    for box in landmarks.named_with(_RECIPE_NAMES):
        if box.end - box.start <= _MAX_LIST_BLOCKS and box.start in landmarks.main_region:
            for position, block in enumerate(flow.blocks[box.start : box.end], box.start):
                kept[position] |= block.link_chars < len(block.text) or block.box.tag == "li"
    for position, block in enumerate(flow.blocks[:-1]):
        if block.kind == "heading" and _RECIPE_HEADING.fullmatch(block.text):
            end = _end_of_items(position + 1, flow.blocks)
            if end > position + 2 and any(kept[max(0, position - _RECIPE_REACH) : end + _RECIPE_REACH]):
                kept[position:end] = [True] * (end - position)
    for box in (*landmarks.lists, *(box for box in flow.boxes if box.tag == "table")):
        if kept[box.start] or box.end - box.start > _MAX_LIST_BLOCKS:
            continue
        is_near = any(kept[max(0, box.start - _RECIPE_REACH) : box.end + _RECIPE_REACH])
        if is_near and _are_ingredients(flow.blocks[box.start : box.end]):
            kept[box.start : box.end] = [True] * (box.end - box.start)


def keep_measured_runs(kept: list[bool], flow: Flow) -> None:
    """Keep a recipe that is laid out in boxes or columns, known by several measures in a row near kept text."""
    blocks = flow.blocks
    measures = [at for at, block in enumerate(blocks) if block.text[:1].isnumeric() and _MEASURE.fullmatch(block.text)]
    for first, _, last in zip(measures, measures[1:], measures[2:], strict=False):
        if last - first > _RECIPE_REACH or not any(kept[max(0, first - _RECIPE_REACH) : last + _RECIPE_REACH]):
            continue
        box, whole = blocks[first].box, None
        while box.parent and box.end - box.start <= _MAX_LIST_BLOCKS and box.tag not in ("article", "main"):
            own = blocks[box.start : box.end]
            if whole and 3 * sum(block.link_chars for block in own) > sum(len(block.text) for block in own):
                break
            whole, box = box if box.end > last else None, box.parent
        if whole:
            kept[whole.start : whole.end] = [True] * (whole.end - whole.start)


def _end_of_items(start: int, blocks: list[TextBlock]) -> int:
    """Return the end of the run of like blocks from `start`, or `start` if they are only links, as in a menu."""
    first, end = blocks[start].box, start
    for block in blocks[start : start + _MAX_LIST_BLOCKS]:
        if (block.box.tag, block.box.classes) != (first.tag, first.classes) or block.kind != "text":
            break
        end += 1
    return end if any(block.link_chars < len(block.text) for block in blocks[start:end]) else start


def _are_ingredients(blocks: list[TextBlock]) -> bool:
    """Check whether most items or rows start with an amount outside a link, unlike a linked "10 best beaches"."""
    if rows := blocks[0].rows:
        items = [" ".join(map(text_of, row)) for row in rows if row]
    else:
        items = [block.text if block.link_chars < len(block.text) - 1 else "" for block in blocks]
    measured = sum(_QUANTITY.fullmatch(item) is not None for item in items)
    return measured >= 3 and 3 * measured >= 2 * len(items)


def keep_step_labels(kept: list[bool], flow: Flow) -> None:
    """Keep labels that count up from 1, each before its text, since the steps may refer to each other by them."""
    blocks = flow.blocks
    series: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, block in enumerate(blocks[:-1]):
        if block.link_chars or len(block.text) > _MAX_STEP_LABEL_CHARS or block.text.isalpha():
            continue
        if label := _STEP_LABEL.fullmatch(block.text):
            positions = series[block.box.tag, block.text[: label.start(1)]]
            number = int(label[1]) if label[1].isdecimal() else _NUMBER_WORDS.index(label[1].lower()) + 1
            if number == len(positions) + 1 and positions[-1:] != [position - 1]:
                positions.append(position)
    for positions in series.values():
        first = positions[0] if positions else 0
        goes_on = any(kept[max(0, first - _STEP_REACH) : first]) and all(_is_step(blocks[at + 1]) for at in positions)
        before_kept = sum(any(kept[at + 1 : at + _STEP_REACH]) for at in positions)
        if len(positions) > 1 and (goes_on or 2 * before_kept > len(positions)):
            for at in positions:
                kept[at] = True
                kept[at + 1] |= blocks[at + 1].kind == "text"


def _is_step(block: TextBlock) -> bool:
    return block.kind == "text" and len(block.text.encode()) - 2 * block.link_chars >= _MIN_SENTENCE_BYTES


def teasers(kept: Iterable[int], flow: Flow) -> set[int]:
    """Return the blocks of cards for other pages beside an article. With no article they are a listing, and stay."""
    blocks = flow.blocks
    rows: dict[Box | None, list[_Card]] = defaultdict(list)
    bodies: dict[Box | None, list[int]] = defaultdict(list)
    paragraphs = [-1, *(at for at in kept if _is_paragraph(blocks[at], counts_links=True)), len(blocks)]
    for before, position, after in zip(paragraphs, paragraphs[1:], paragraphs[2:], strict=False):
        if card := _card_around(before, position, after, blocks):
            rows[card.box.parent].append(card)
        elif _is_paragraph(blocks[position]):
            bodies[blocks[position].box.parent].append(position)
    article = max(bodies.values(), key=len, default=[])
    if len(article) < _MIN_ARTICLE_PARAGRAPHS:
        return set()
    following = _cards_after(article, flow)
    cards = [card for row in rows.values() for card in row if len(row) >= _MIN_CARDS or card.is_labelled]
    # A review may give each thing a linked title too, but has less to say beside them than about them.
    if sum(card.chars for card in cards) > sum(len(blocks[position].text) for position in article):
        cards = [card for card in cards if card.is_cut_off]
    if len(cards) > _MAX_CARDS:
        return following
    beside = [
        card.box
        for card in cards
        if card.is_cut_off or card.is_labelled or not article[0] < card.box.start < article[-1]
    ]
    positions = {at for box in beside for at in range(box.start, box.end)}
    # A heading right above them has nothing else under it.
    last = max(positions, default=0)
    is_end = last > article[-1] or (last + 1 < len(blocks) and blocks[last + 1].kind == "heading")
    above = {box.start - 1 for box in beside if box.start and is_end}
    return following | positions | {at for at in above if blocks[at].kind == "heading" and blocks[at].box.level > 1}


def _cards_after(article: list[int], flow: Flow) -> set[int]:
    """Return the blocks of a row of like cards after an article, if its label or its place says that it is no part."""
    blocks, size = flow.blocks, sum(len(flow.blocks[at].text) for at in article)
    around = blocks[article[-1]].box
    while around.parent and around.tag != "article":
        around = around.parent
    rows: dict[tuple[Box | None, str, str], list[Box]] = defaultdict(list)
    for box in flow.boxes[blocks[article[-1]].box.index + 1 :]:
        if 1 < box.end - box.start <= _MAX_CARD_BLOCKS and box.start > article[-1] and box.tag not in ("section", "dl"):
            rows[box.parent, box.tag, box.classes].append(box)
    # A card that is one link has no box of its own.
    linked = [
        at
        for at in range(article[-1] + 1, len(blocks) - 1)
        if blocks[at].kind == "heading" and _is_linked_title(blocks[at])
    ]
    positions = {each for at in linked if blocks[at + 1].link_chars >= _PARAGRAPH_CHARS for each in (at, at + 1)}
    for row in (row for row in rows.values() if _MIN_CARDS <= len(row) <= _MAX_CARDS):
        start, end = row[0].start, row[-1].end
        label = blocks[start - 1]
        is_labelled = start - 1 > article[-1] and len(label.text) < _MIN_HEADLINE_CHARS and _RELATED.search(label.text)
        own = blocks[start:end]
        is_outside = around.parent and start >= around.end and sum(map(_is_paragraph, own)) <= len(row)
        is_small = sum(len(block.text) for block in own) < size
        if (is_labelled or is_outside) and is_small and all(each.kind in ("text", "heading", "image") for each in own):
            positions.update(range(start - bool(is_labelled or (label.kind == "heading" and start > around.end)), end))
    return positions


def drop_links_to_other_stories(kept: list[bool], flow: Flow) -> None:
    """Drop the linked headlines that news sites put between paragraphs, often after a label such as "Read more:"."""
    blocks = flow.blocks
    for position, (above, block) in enumerate(pairwise(blocks), 1):
        is_headline = block.link_chars >= max(_MIN_HEADLINE_CHARS, len(block.text) - _MAX_HEADLINE_LABEL_CHARS)
        if is_headline and block.box.tag != "li" and _is_paragraph(above) and not above.text.endswith((":", "：")):
            kept[position] &= block.text.startswith(EMBED_LABEL) or "://" in block.text or " " not in block.text


def _is_paragraph(block: TextBlock, *, counts_links: bool = False) -> bool:
    return block.kind == "text" and len(block.text) - (0 if counts_links else block.link_chars) >= _PARAGRAPH_CHARS


def _card_around(before: int, position: int, after: int, blocks: list[TextBlock]) -> _Card | None:
    """Return the small box around only this paragraph as a card, if it is cut off or links to another page."""
    text, card = blocks[position].text, None
    box: Box | None = blocks[position].box
    while box and box.start > before and box.end <= after and box.end - box.start <= _MAX_CARD_BLOCKS:
        card, box = box, box.parent
    if not card or (card.tag == "p" and not card.names) or len(text) > _MAX_TEASER_CHARS:
        return None
    is_cut_off = _CUT_OFF.search(text[-40:]) is not None
    first, last = blocks[card.start], blocks[card.end - 1]
    has_linked_title = any(map(_is_linked_title, blocks[card.start : position]))
    is_labelled = (
        has_linked_title
        and first.kind == "text"
        and len(first.text) < _MIN_HEADLINE_CHARS
        and not first.link_chars
        and bool(_ELSEWHERE.search(first.text))
    )
    leads_on = last.link_chars >= len(last.text) and (
        _READ_ON.match(last.text) or (last.kind == "heading" and _is_linked_title(last))
    )
    return _Card(card, len(text), is_cut_off, is_labelled) if is_cut_off or has_linked_title or leads_on else None


def _is_linked_title(block: TextBlock) -> bool:
    """Check whether a block is a title that links to another page, unlike the question of an accordion."""
    if block.link_chars < len(block.text) or (block.kind != "heading" and len(block.text) < _MIN_TITLE_CHARS):
        return False
    return any(style.href and not style.href.startswith(("#", "javascript:")) for _, style in block.spans or ())
