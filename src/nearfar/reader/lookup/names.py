"""Identifiers in a query, and how surely each passage defines one rather than mentions it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice

import numpy as np

from nearfar.pages.document import BlockKind
from nearfar.pages.sections import Sections
from nearfar.reader.lookup.index import PassageIndex
from nearfar.reader.lookup.words import Floats

MAX_MENTIONS = 5_000
MAX_QUALIFIERS = 4

# How surely an occurrence is the definition, by where it stands.
_ANCHOR = 1.25
_TITLE = 1.0
_DECLARED = 0.7
_LINE_START = 0.62
_IN_TITLE = 0.55
_PARAMETER = 0.3
MENTION = 0.15

_FADING_CHARS = 20_000
"""A definition's claim fades with the distance from its start, to nothing at this many characters."""
_CONTEXT_CHARS = 200
_UNTITLED_CHARS = 900
"""How long a definition is taken to be where nothing marks its end."""

_SHAPE = re.compile(r"\w[._/\\#]\w|::|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|^[-\\%$@._:<]|_$|\w\(|^[^\w\s]+$")
_QUALIFIER = re.compile(r"(?<=\w)(?:\.|::|#|->)(?=\w)")
_CALL = re.compile(r"(?<=\w)(?:<[^()]*>)?\(")
_LEADS_TITLE = re.compile(r".*, |[\d. ]*|(\w+ )?\S*")
_GOES_ON = re.compile(r" [a-z]+ [a-z]|[^(]* \w+\(")
"""After a name: the title is a sentence, or the name is only the return type of a signature."""
_DOT_LEADER = re.compile(r"(\. ?){4}")
_TYPED = re.compile(r"\s*(?:\w+ ){1,3}\**\0 ?\((?:void\)|\w+ [\w*])")
"""A prototype in C or Java, with NUL in place of its name."""
_KEYWORDS = r"(?:def|class|fn|func|function|struct|enum|trait|interface|type|const|let|var|#define)"
_DECLARES = re.compile(rf"\s*(?:[a-z]+ ){{0,3}}{_KEYWORDS} (?:\([^()]*\) )?|\s*\.\. [\w:]+:: (?:\w+\.)?")
_MARKUP = re.compile(r"[\s>]*+(?:\|\s*+\[?|[-*+•] |\d+\. )?[\s*`\"']*+(?:-\w(?: \S+)?, |(?<=[*`])[A-Z]+ |[\w.]+\.)?")
_SEPARATES = re.compile(r"[*`\"']*(?:\s*$|\s*[(\[=:;|<,—–]| -|\s\s|\]\()|[*`]+\s")


def as_name(token: str) -> str:
    """A word of the query without the quotes, punctuation or arguments around it."""
    bare = token.strip("`'\"“”‘’").rstrip("?,;.!:").rstrip("`'\"“”‘’")
    return _CALL.split(bare)[0] if any(map(str.isalnum, bare)) else token.strip("`") or token


def is_identifier(token: str) -> bool:
    return token.startswith("`") or bool(_SHAPE.search(as_name(token))) or "()" in token


def grade_passages(name: str, index: PassageIndex, sections: Sections) -> Floats:
    """For each passage, from 0 where `name` is absent to about 1 where it is defined."""
    grades = np.zeros(len(index.passages))
    for start, end, grade in _claims(name, index, sections):
        first, last = index.passage_at(start), index.passage_at(min(end - 1, start + _FADING_CHARS))
        distances = index.starts[first : last + 1] - index.starts[first]
        grades[first : last + 1] = np.maximum(grades[first : last + 1], grade * (1 - distances / _FADING_CHARS))
    return grades


def _claims(name: str, index: PassageIndex, sections: Sections) -> Iterator[tuple[int, int, float]]:
    if (anchored := sections.document.anchors.get(name)) is not None and anchored in sections.stops:
        yield *sections.span(anchored), _ANCHOR
    yield from _in_text(name, sections)
    for block, grade in _in_titles(_bounded(name, re.IGNORECASE), name, index, qualified=True):
        yield *sections.span(block), grade
    if name.count(".") > 1:
        # `remote.origin.url` is documented as `remote.<name>.url`.
        first, *_, last = map(re.escape, name.split("."))
        general = re.compile(rf"\b{first}\.(?:<[\w -]+>|\*)\.{last}(?!-?\w)", re.IGNORECASE)
        yield from ((*sections.span(block), grade) for block, grade in _in_titles(general, name, index, qualified=True))
    # Pages often write `Class.method` as `method`, somewhere under `Class`.
    for cut in list(_QUALIFIER.finditer(name))[-MAX_QUALIFIERS:]:
        owner = _bounded(_QUALIFIER.split(name[: cut.start()])[-1], re.IGNORECASE)
        tail = name[cut.end() :]
        yield from ((start, end, grade * 0.8) for start, end, grade in _in_text(tail, sections) if grade == _DECLARED)
        for block, grade in _in_titles(_bounded(tail, re.IGNORECASE), tail, index, qualified=False):
            places = [owner.search(sections.title(each)) for each in sections.ancestors(block)]
            closeness = 0.95 if places and places[0] else 0.85 if any(places) else 0.6
            yield *sections.span(block), grade * closeness


def _bounded(name: str, flags: int = 0) -> re.Pattern[str]:
    """`name` where it is not part of a longer name. It comes first in the pattern, which makes the search fast."""
    literal = re.escape(name)
    before = rf"(?<!\w{literal})(?<!\w-{literal})" if name[0].isalnum() else rf"(?<![{re.escape(name[0])}]{literal})"
    if name[0] == "-" and name[-1].isalnum():
        before += rf"(?<!\w{literal})"
    after = r"(?!-?\w)" if re.match(r"\w", name[-1]) else rf"(?!{re.escape(name[-1])})"
    return re.compile(literal + before + after, flags)


def _in_titles(
    pattern: re.Pattern[str], name: str, index: PassageIndex, *, qualified: bool
) -> Iterator[tuple[int, float]]:
    """Unless `qualified`, the name is the end of a longer one, and another owner's name does not count."""
    for found in islice(pattern.finditer(index.titles), MAX_MENTIONS):
        number = bisect_right(index.title_starts, found.start()) - 1
        before = index.titles[index.title_starts[number] : found.start()]
        after = index.titles[found.end() : index.title_starts[number + 1] - 1]
        has_owner = bool(re.search(r"\w(\.|::)$", before[-3:]))
        if has_owner and not qualified:
            continue
        is_called = _CALL.match(found[0] + after, len(found[0]))
        if before.count("(") > before.count(")") or re.match(r"(\.|::)\w", after):
            grade = _PARAMETER
        elif is_called or (_LEADS_TITLE.fullmatch(before) and not _GOES_ON.match(after)):
            grade = _TITLE
        else:
            grade = _IN_TITLE
        is_followed = bool(re.match(r" [a-z]+$", after))  # As in the heading "Widget objects".
        exactness = 0.15 * (found[0] == name) + 0.03 * (not before) - 0.05 * has_owner - 0.08 * is_followed
        yield index.section_blocks[number], grade * (0.9 + exactness)


def _in_text(name: str, sections: Sections) -> Iterator[tuple[int, int, float]]:
    text = sections.document.text
    mentions = list(islice(_bounded(name).finditer(text), MAX_MENTIONS))
    for found in mentions or islice(_bounded(name, re.IGNORECASE).finditer(text), MAX_MENTIONS):
        start, end = found.span()
        number = sections.block_at(start)
        block = sections.document.blocks[number]
        above, _, before = text[max(block.start, start - _CONTEXT_CHARS) : start].rpartition("\n")
        after = text[end : end + _CONTEXT_CHARS].partition("\n")[0]
        if " " not in before.rpartition("](")[2] and before.rfind("](") > before.rfind(")"):
            continue  # It is in a link's target.
        grade = _grade_line(above, before, after, block.kind)
        is_described = grade > MENTION and block.kind != "table"
        yield start, _untitled_end(sections, number, start) if is_described else end, grade


def _grade_line(above: str, before: str, after: str, kind: BlockKind) -> float:
    """How much the line around a name looks like its definition, given the text `above` it in its block."""
    if _DOT_LEADER.search(after):
        return MENTION / 2
    is_set_off = bool(_SEPARATES.match(after))
    if (_DECLARES.fullmatch(before) and (kind == "code" or is_set_off)) or _TYPED.match(f"{before}\0{after}"):
        return _DECLARED
    if kind in ("text", "table") and _MARKUP.fullmatch(before):
        # In wrapped prose any word can start a line, so that alone is not enough.
        signs = is_set_off + (not above[-1:].islower()) + (len(after) < 40 or kind == "table")
        return _LINE_START * (signs + 1) / 4
    return MENTION


def _untitled_end(sections: Sections, block: int, start: int) -> int:
    parent = sections.parents[block]
    section_end = sections.span(parent)[1] if parent in sections.stops else len(sections.document.text)
    return min(start + _UNTITLED_CHARS, section_end)
