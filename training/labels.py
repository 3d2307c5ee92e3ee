"""Turn a page's labelled text into a label for each of its blocks."""

import re
import unicodedata
from collections import Counter, defaultdict
from itertools import compress

import numpy as np

from nearfar.documents.html.flow import Box, Flow

INFERRED = 0.5
SEED_WORDS = 3
MAX_CANDIDATES = 40
MAX_DISTANCE = 8


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def label_blocks(texts: list[str], content: str) -> np.ndarray:
    """The share of each block's words that are part of `content`.

    Each labelled word is matched to one place on the page, so that a heading is content and its copy in a menu is not.
    """
    blocks = [words_of(text) for text in texts]
    page = [word for block in blocks for word in block]
    starts = np.cumsum([0, *map(len, blocks)])
    seeds, whole_blocks = defaultdict(list), defaultdict(list)
    for at in range(len(page) - SEED_WORDS + 1):
        seeds[tuple(page[at : at + SEED_WORDS])].append(at)
    for block, at in zip(blocks, starts, strict=False):
        whole_blocks[tuple(block)].append(int(at))

    lines = [words_of(line) for line in content.splitlines()]
    wanted = [word for line in lines for word in line]
    line_at = dict(zip(np.cumsum([0, *map(len, lines)]).tolist(), lines, strict=False))
    matched = [False] * len(page)

    def run_length(at: int, position: int) -> int:
        length, most = 0, min(len(page) - at, len(wanted) - position)
        while length < most and page[at + length] == wanted[position + length] and not matched[at + length]:
            length += 1
        return length

    position = last = 0
    while position < len(wanted):
        places = seeds.get(tuple(wanted[position : position + SEED_WORDS]), [])
        if line := line_at.get(position):
            places = places + whole_blocks.get(tuple(line), [])
        places = sorted(places, key=lambda at: abs(at - last))[:MAX_CANDIDATES]
        length, at = max(((run_length(at, position), at) for at in places), key=lambda run: run[0], default=(0, 0))
        if length:
            matched[at : at + length] = [True] * length
            last = at + length
        position += length or 1
    unmatched = Counter(wanted) - Counter(compress(page, matched))
    totals = np.cumsum([0, *matched])
    return _label_reworded(blocks, np.diff(totals[starts]) / np.maximum(np.diff(starts), 1), unmatched)


def _label_reworded(blocks: list[list[str]], labels: np.ndarray, unmatched: Counter[str]) -> np.ndarray:
    """Labels often reorder a card's words. Give the words that are left to the blocks nearest the matched ones."""
    if not len(sure := np.flatnonzero(labels > 0.5)):
        return labels
    distances = np.array([np.abs(sure - at).min() for at in range(len(blocks))])
    for at in np.argsort(distances, kind="stable"):
        if distances[at] <= MAX_DISTANCE and labels[at] < 0.5 and blocks[at]:
            found = Counter(blocks[at]) & unmatched
            if (share := found.total() / len(blocks[at])) > 0.6:
                labels[at] = min(1, labels[at] + share)
                unmatched.subtract(found)
    return labels


def bare(text: str) -> str:
    return re.sub(r"[\s\xad\u200b]+", "", unicodedata.normalize("NFC", text))


def blocks_holding(texts: list[str], strings: tuple[str, ...]) -> list[list[range]]:
    """For each string, the runs of blocks in which it occurs."""
    blocks = [bare(text) for text in texts]
    page, ends = "".join(blocks), np.cumsum([len(block) for block in blocks])
    return [
        [
            range(np.searchsorted(ends, found.start(), "right"), np.searchsorted(ends, found.end()) + 1)
            for found in re.finditer(re.escape(string), page)
        ]
        for string in filter(None, map(bare, strings))
    ]


def label_by_strings(flow: Flow, wanted: tuple[str, ...], unwanted: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each block's label, and how sure that is: 1 if it holds a string, INFERRED if its place tells, and else 0.

    Paragraphs between wanted strings are content, and the largest box that holds only unwanted ones is clutter.
    """
    texts = [block.text for block in flow.blocks]
    # Of several places, as when a teaser quotes the text, none is known to be the one meant.
    content = [at for runs in blocks_holding(texts, wanted) if len(runs) == 1 for at in runs[0]]
    clutter = [at for runs in blocks_holding(texts, unwanted) for run in runs for at in run if at not in content]
    labels, certainty = np.zeros((2, len(texts)))
    if not content:
        return labels, certainty
    for at in clutter:
        box, start, end = flow.blocks[at].box, at, at + 1
        while box and not any(box.start <= each < box.end for each in content) and not _has_title(flow, box):
            box, start, end = box.parent, box.start, box.end
        certainty[start:end] = INFERRED
    bodies = {flow.blocks[at].box.parent for at in content}
    for at in range(min(content), max(content)):
        box = flow.blocks[at].box
        if box.parent in bodies and box.tag in ("p", "li", "h2", "h3", "h4") and not certainty[at]:
            labels[at], certainty[at] = 1, INFERRED
    labels[clutter], labels[content] = 0, 1
    certainty[clutter + content] = 1
    return labels, certainty


def _has_title(flow: Flow, box: Box) -> bool:
    return any(block.box.tag == "h1" for block in flow.blocks[box.start : box.end])
