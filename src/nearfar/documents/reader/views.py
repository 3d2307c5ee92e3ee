"""The ways to show a document, and their wording: a page of it, one section, an outline, or passages."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from nearfar.documents.images import Image
from nearfar.documents.reader.fragments import Part, in_url, nearest_names
from nearfar.documents.reader.outline import Contents, ContentsEntry
from nearfar.documents.reader.page_breaks import page_end
from nearfar.documents.reader.tables import find_rows, header_above, table_preview, table_record
from nearfar.documents.repeats import RepeatedLinks
from nearfar.documents.sections import Sections
from nearfar.errors import ToolError
from nearfar.text.printable import one_line

if TYPE_CHECKING:
    from nearfar.documents.lookup.index import PassageIndex
    from nearfar.documents.lookup.ranking import Ranking

TRUNCATED = "... (content truncated)"
MAX_BRIEF_OUTLINE_CHARS = 1_500
POOR_COVERAGE = 0.5
"""The share of the query at or below which even the best passage suggests that the answer is elsewhere."""

_FREE_OUTLINE_CHARS = 300
"""The outline's free length. Any more takes its room from the content, so that a reply stays near `max_length`."""


class PageView(NamedTuple):
    content: str
    before: str = ""
    after: str = ""
    """Text from the page to show after the content. Like `before`, it is as untrusted as the content."""
    notes: Sequence[str] = ()
    ending: str = ""
    next_index: int | None = None
    data: Mapping[str, Any] = {}
    left_out: int = 0
    """The number of passages that match a query and are not shown."""
    image: Image | None = None
    is_miss: bool = False
    """Whether the document lacks what the query is about, or much of it."""


def page_view(sections: Sections, start: int, limit: int, *, guide: bool = True) -> PageView:
    """Show the text from `start`. With `guide`, the first of several pages also shows cheaper ways to read on."""
    text = sections.document.text
    if start and start >= len(text):
        return PageView(
            "", notes=[f"Nothing is left: start_index={start} is past the end, as the total is {len(text)}."]
        )
    brief, notes = "", []
    if guide and not start and len(text) > limit and sections.document.is_log:
        notes = ["This is a log: outline=true shows what failed."]
    elif guide and not start and len(text) > limit:
        brief = Contents(sections).brief(min(MAX_BRIEF_OUTLINE_CHARS, _FREE_OUTLINE_CHARS + limit // 10))
        limit -= max(0, len(brief) - _FREE_OUTLINE_CHARS)
        more = ", add a #fragment to the URL for one section, or pass outline=true for every heading" if brief else ""
        notes = [f"To skip to what you need, pass query for the matching passages{more}."]
    header = header_above(sections, start, limit)
    end = page_end(sections, start, len(text), limit - len(header))
    view = PageView(RepeatedLinks(sections.document).text(start, end), header, brief and f"Outline:\n{brief}", notes)
    if end < len(text):
        total = "" if sections.document.is_start else f" of {len(text)}"
        ending = f"{TRUNCATED} Characters {start}-{end}{total}; continue with start_index={end}."
        return view._replace(ending=ending, next_index=end)
    return view._replace(ending=f"Characters {start}-{end} of {end}: this is the end." if start else "")


def section_view(sections: Sections, part: Part, start: int, limit: int) -> PageView:
    text = sections.document.text
    start = start or part.start
    header = header_above(sections, start, limit)
    end = page_end(sections, start, part.end, limit - len(header))
    before = "\n".join(filter(None, [f"[{' > '.join(part.trail)}]" if part.trail else "", header]))
    view = PageView(
        RepeatedLinks(sections.document).text(start, end), before, data={"trail": part.trail, "start_index": start}
    )
    extent = f"characters {part.start}-{part.end} of {len(text)}"
    if end < part.end:
        ending = f"{TRUNCATED} The section is {extent}; continue with start_index={end}, or pass query."
        return view._replace(ending=ending, next_index=end)
    onward = f"read on with start_index={end}, or " if text[end : end + 100].strip() else ""
    return view._replace(ending=f"This section is {extent}. For the rest, {onward}drop the #fragment.")


def unknown_fragment_view(sections: Sections, name: str, passages: PageView | None, limit: int) -> PageView:
    """Show the nearest fragments with the `passages` that match the name, or else with the start of the page."""
    view = passages or page_view(sections, 0, limit)
    nearest = [in_url(each) for each in nearest_names(sections, name)]
    offered = f"Nearest fragments: {', '.join(f'#{each}' for each in nearest)}" if nearest else ""
    outcome = "it was looked up as a name" if passages else "this is the start of the page"
    notes = [f"The fragment #{one_line(name[:100])} was not found, so {outcome}.", *view.notes]
    return view._replace(before=offered, notes=notes, data={**view.data, "nearest_fragments": nearest})


def outline_view(sections: Sections, part: Part | None, start: int, limit: int) -> PageView:
    outline = Contents(sections)
    entries = outline.within(max(start, part.start), part.end) if part else outline.entries(start)
    listed: list[ContentsEntry] = []
    size, following, content, tables = 0, None, "", list[dict[str, Any]]()
    for entry in entries:
        table = sections.tables.get(sections.block_at(entry.start_index))
        preview = table_preview(sections, table) if table else []
        line = entry.line() + "".join(f"{'  ' * entry.depth}  {each}\n" for each in preview)
        if (size := size + len(line)) > limit:
            if not listed:
                raise ToolError(f"max_length={limit} has no room for a line of the outline; pass at least {size}.")
            following = entry.start_index
            break
        listed.append(entry)
        content += line
        tables += [table_record(sections, table)] if table else []
    total = len(sections.document.text)
    if not listed:
        note = f"There are no headings to list. The page has {total} characters: read it, or pass query."
        return PageView("", notes=[note])
    ending = f"The page has {total} characters. Add a #fragment to the URL to read that section."
    if following is not None:
        ending += f"\n{TRUNCATED} For more headings, repeat with start_index={following}."
    data = {"outline": [each._asdict() for each in listed], **({"tables": tables} if tables else {})}
    return PageView(content, ending=ending, next_index=following, data=data)


def rows_view(sections: Sections, query: str, part: Part | None, limit: int) -> PageView:
    """Show the rows that match a query, under the names of their columns."""
    from nearfar.documents.lookup.excerpts import passage_label

    passages, total, left_out, notes, is_miss = find_rows(sections, query, part, limit)
    if not total:
        notes = [f'No rows match "{one_line(query[:100])}". Try other words, or outline=true.']
    shown = (passage_label(each["trail"], each["start_index"]) + each["text"] for each in passages)
    ending = f"{left_out:,} more match; add a word, or raise max_length." if left_out else ""
    data = {"passages": passages, "total": total}
    return PageView("\n\n".join(shown), notes=notes, ending=ending, data=data, left_out=left_out, is_miss=is_miss)


def query_view(sections: Sections, index: "PassageIndex", ranking: "Ranking", query: str, limit: int) -> PageView:
    from nearfar.documents.lookup.excerpts import pack, too_long_notice

    total, notes = len(sections.document.text), []
    if index.indexed < len(index.passages):
        stop = index.passages[index.indexed].start
        notes.append(f"The page has too many words: after character {stop}, only exact names were searched for.")
    if not ranking.passages:
        nothing = f'No passages match "{one_line(query[:100])}" in the {total} characters of this page.'
        return PageView("", notes=[f"{nothing} Try other words, or outline=true.", *notes], is_miss=True)
    if ranking.absent:
        notes.append(f"Not on the page: {one_line(', '.join(ranking.absent))[:80]}.")
    packed = pack(ranking.passages, index, sections, limit - min(sum(map(len, notes)), limit // 50))
    excerpts, too_long, left_out = packed
    if too_long:
        notes.append(
            too_long_notice([f"start_index={each.start} ({each.end - each.start} chars)" for each in too_long])
        )
    more = f" {left_out} more match; raise max_length for them." if left_out else ""
    return PageView(
        packed.shown(),
        notes=notes,
        ending=f"Best passages of {total} characters.{more} To read on, pass a start_index and no query.",
        data={"passages": [excerpt._asdict() for excerpt in excerpts], "total": len(ranking.passages)},
        left_out=left_out,
        is_miss=bool(ranking.absent) and ranking.coverage <= POOR_COVERAGE,
    )
