"""Identifiers in a query, and how surely each passage defines one rather than mentions it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from nearfar.documents.document import BlockKind
from nearfar.documents.lookup.index import PassageMap
from nearfar.documents.sections import Sections
from nearfar.ranking.postings import Floats

MAX_MENTIONS = 5_000
MAX_QUALIFIERS = 4

# How surely an occurrence of a name is its definition. `benchmarks/lookups.py ablate` gives what each is worth.
ANCHOR = 1.25
"""The grade of a name that is the id of a heading or term."""
TITLE = 1.0
"""The grade of a name that a heading or term is about: `class os.DirEntry`."""
DECLARED = 0.7
"""The grade of a name that follows a keyword or a return type: `def walk(`."""
LINE_START = 0.6
"""The grade of a name that starts a line, list item or table row: `- walk: Lists files`."""
IN_TITLE = 0.5
"""The grade of a name that a heading or term only mentions: `Speeding up os.walk on Windows`."""
MENTION = 0.15
OTHER_OWNER = 0.6
"""A factor for a title that has the `b` of `A.b`, but is under no title with `A`."""

FADING_CHARS = 20_000
"""The distance from the start of a definition at which a passage's grade has fallen to 0."""
UNTITLED_CHARS = 900
"""The length that a definition is taken to have where nothing marks its end."""
_CONTEXT_CHARS = 200

# Not a word of prose: `os.walk`, `a::b`, `fooBar`, `HTTPServer`, `--jobs`, `$x`, `assert_`, `f(`, `->>`.
_IDENTIFIER = re.compile(r"\w[._/\\#]\w|::|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|^[-\\%$@._:<]|_$|\w\(|^[^\w\s]+$")
# What divides `os.walk`, `fmt::format`, `Array#map` and `node->next`.
_QUALIFIER = re.compile(r"(?<=\w)(?:\.|::|#|->)(?=\w)")
# The start of the arguments in `walk(top)` or `parse<T>(text)`.
_CALL = re.compile(r"(?<=\w)(?:<[^()]*>)?\(")
# What may come before a title's subject: `-j, ` in `-j, --jobs`, a number as in `8.1. `, or `class os.`.
_BEFORE_SUBJECT = re.compile(r".*, |[\d. ]*|(\w+ )?\S*")
# What shows that a name is not the subject: `Path objects`, `Path is slow`, or the return type in `Path resolve(`.
_AFTER_OTHER = re.compile(r" [a-z]+(?:$| [a-z])|[^(]* \w+\(")
# A prototype in C or Java, with NUL in place of its name: `int \0(char *path)`.
_PROTOTYPE = re.compile(r"\s*(?:\w+ ){1,3}\**\0 ?\((?:void\)|\w+ [\w*])")
_KEYWORDS = r"(?:def|class|fn|func|function|struct|enum|trait|interface|type|const|let|var|#define)"
# What comes before a declared name: `pub async fn `, Go's `func (s *Server) `, or Sphinx's `.. method:: Path.`.
_DECLARES = re.compile(rf"\s*(?:[a-z]+ ){{0,3}}{_KEYWORDS} (?:\([^()]*\) )?|\s*\.\. [\w:]+:: (?:\w+\.)?")
# What comes before a name that starts its line: `> - **`, `| [`, `-j N, `, `**SET ` or `os.`.
_LINE_MARKUP = re.compile(
    r"[\s>]*+(?:\|\s*+\[?|[-*+•] |\d+\. )?[\s*`\"']*+(?:-\w(?: \S+)?, |(?<=[*`])[A-Z]+ |[\w.]+\.)?"
)
# What sets a name apart from the rest of its line: the line's end, ` (int)`, `: `, ` - `, two spaces, or `** `.
_SEPARATOR = re.compile(r"[*`\"']*(?:\s*$|\s*[(\[=:;|<,—–]| -|\s\s|\]\()|[*`]+\s")


def as_name(token: str) -> str:
    """Return a word of the query without the quotes, punctuation or arguments around it."""
    bare = token.strip("`'\"“”‘’").rstrip("?,;.!:").rstrip("`'\"“”‘’")
    return _CALL.split(bare)[0] if any(map(str.isalnum, bare)) else token.strip("`") or token


def name_parts(name: str) -> list[str]:
    """Split a qualified name, as `os.walk` into `os` and `walk`."""
    return _QUALIFIER.split(name)


def is_identifier(token: str) -> bool:
    return token.startswith("`") or bool(_IDENTIFIER.search(as_name(token))) or "()" in token


def grade_passages(
    name: str, index: PassageMap, sections: Sections, known: Iterable[tuple[int, int, float]] = (), fading: float = 1
) -> Floats:
    """Grade each passage, from 0 where `name` is absent to about 1 where it is defined.

    `known` has the start, end and grade of definitions that were learnt of elsewhere. With a `fading` above 1, the
    later parts of a definition give way to other matches so many times sooner.
    """
    grades = np.zeros(len(index.passages))
    for start, end, grade in chain(known, _graded_spans(name, index, sections)):
        first, last = index.passage_at(start), index.passage_at(min(end - 1, start + FADING_CHARS))
        distances = index.starts[first : last + 1] - index.starts[first]
        kept = np.maximum(1 - distances / FADING_CHARS, 0) ** fading
        grades[first : last + 1] = np.maximum(grades[first : last + 1], grade * kept)
    return grades


def _graded_spans(name: str, index: PassageMap, sections: Sections) -> Iterator[tuple[int, int, float]]:
    """Yield the start, end and grade of each part of the text that may define `name`."""
    if (anchored := sections.document.anchors.get(name)) is not None and anchored in sections.stops:
        yield *sections.span(anchored), ANCHOR
    yield from _in_text(name, sections)
    in_titles = _occurrences(name, index.titles)
    if name.count(".") > 1:
        # `remote.origin.url` is documented as `remote.<name>.url`.
        first, *_, last = map(re.escape, name.split("."))
        in_titles += re.finditer(rf"(?i)\b{first}\.(?:<[\w -]+>|\*)\.{last}(?!-?\w)", index.titles)
    for found in in_titles:
        block, grade = _grade_title(found, index)
        yield *sections.span(block), grade
    # Pages often write `Class.method` as `method`, somewhere under `Class`.
    for cut in list(_QUALIFIER.finditer(name))[-MAX_QUALIFIERS:]:
        owner, member = _whole_name(_QUALIFIER.split(name[: cut.start()])[-1], re.IGNORECASE), name[cut.end() :]
        yield from (span for span in _in_text(member, sections) if span[2] == DECLARED)
        for found in _occurrences(member, index.titles):
            if not index.titles.endswith((".", "::"), 0, found.start()):  # It would be `Other.method`.
                block, grade = _grade_title(found, index)
                is_owned = any(owner.search(sections.title(each)) for each in sections.ancestors(block))
                yield *sections.span(block), grade * (1 if is_owned else OTHER_OWNER)


def _occurrences(name: str, text: str) -> list[re.Match[str]]:
    """Find a whole name in the same letter case, or failing that in any case."""
    exact = list(islice(_whole_name(name).finditer(text), MAX_MENTIONS))
    return exact or list(islice(_whole_name(name, re.IGNORECASE).finditer(text), MAX_MENTIONS))


def _whole_name(name: str, flags: int = 0) -> re.Pattern[str]:
    """Compile a pattern for the whole `name`: `jobs` is not in `max-jobs`, nor `-p` in `--p`, nor `->` in `->>`.

    The checks on what precedes the name come after it, since a pattern that starts with a literal is much faster.
    """
    literal = re.escape(name)
    before = rf"(?<!\w{literal})(?<!\w-{literal})" if name[0].isalnum() else rf"(?<![{re.escape(name[0])}]{literal})"
    if name[0] == "-" and name[-1].isalnum():
        before += rf"(?<!\w{literal})"
    after = r"(?!-?\w)" if re.match(r"\w", name[-1]) else rf"(?!{re.escape(name[-1])})"
    return re.compile(literal + before + after, flags)


def _grade_title(found: re.Match[str], index: PassageMap) -> tuple[int, float]:
    """Return the block of the title in which a name was found, and the grade."""
    number = bisect_right(index.title_starts, found.start()) - 1
    before = index.titles[index.title_starts[number] : found.start()]
    after = index.titles[found.end() : index.title_starts[number + 1] - 1]
    is_parameter, is_owner = before.count("(") > before.count(")"), _QUALIFIER.match(index.titles, found.end())
    is_first = _BEFORE_SUBJECT.fullmatch(before) and not _AFTER_OTHER.match(after)
    is_subject = (is_first or _CALL.match(index.titles, found.end())) and not is_parameter and not is_owner
    return index.section_blocks[number], TITLE if is_subject else IN_TITLE


def _in_text(name: str, sections: Sections) -> Iterator[tuple[int, int, float]]:
    text = sections.document.text
    for found in _occurrences(name, text):
        start, end = found.span()
        number = sections.block_at(start)
        block, parent = sections.document.blocks[number], sections.parents[number]
        above, _, before = text[max(block.start, start - _CONTEXT_CHARS) : start].rpartition("\n")
        after = text[end : end + _CONTEXT_CHARS].partition("\n")[0]
        if " " not in before.rpartition("](")[2] and before.rfind("](") > before.rfind(")"):
            continue  # It is in a link's target.
        grade = _grade_line(above, before, after, block.kind)
        if grade > MENTION and block.kind != "table":
            end = min(start + UNTITLED_CHARS, sections.span(parent)[1] if parent in sections.stops else len(text))
        yield start, end, grade


def _grade_line(above: str, before: str, after: str, kind: BlockKind) -> float:
    """Grade a name by the text `before` and `after` it on its line, and `above` that line in its block."""
    is_set_off = bool(_SEPARATOR.match(after))
    if (_DECLARES.fullmatch(before) and (kind == "code" or is_set_off)) or _PROTOTYPE.match(f"{before}\0{after}"):
        return DECLARED
    if kind in ("text", "table") and _LINE_MARKUP.fullmatch(before):
        # In wrapped prose any word can start a line, so the full grade needs two more signs of a definition.
        starts_sentence = not above[-1:].islower()
        return LINE_START * (1 + is_set_off + starts_sentence) / 3
    return MENTION
