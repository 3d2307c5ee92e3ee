"""What a reply of `references` says that it left out or could not do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nearfar.languages.registry import language_of
from nearfar.places.target import where_phrase
from nearfar.replies import problem_notice
from nearfar.text.printable import one_line
from nearfar.text.wording import plural, some_of

if TYPE_CHECKING:
    from nearfar.code.references.levels import Levels
    from nearfar.code.references.lookup import Lookup
    from nearfar.code.references.records import Symbol

MAX_NAMESAKES_SHOWN = 5
MAX_NAMES_SHOWN = 25


def noticed_paths(lookup: "Lookup", levels: "Levels") -> list[str]:
    name = lookup.targets[0].place.name
    namesakes = (name(each.path) for each in levels.first.namesakes[:MAX_NAMESAKES_SHOWN])
    return [*namesakes, *(each.path for search in lookup.searches for each in search.problems)]


def about_symbol(lookup: "Lookup", levels: "Levels", symbol: "Symbol") -> Iterator[str]:
    """Yield the notices on how the symbol was understood."""
    found, first, names = levels.first, lookup.targets[0], symbol.names
    if found.is_root_wide:
        whole = where_phrase(first.whole_place()) or " in the whole root"
        yield f"{first.shown} defines it, so uses were sought{whole}."
    if found.namesakes:
        listed = [f"{each.name} ({first.place.name(each.path)}:{each.line})" for each in found.namesakes]
        yield f"Also so named: {some_of(listed, MAX_NAMESAKES_SHOWN)}."
    if found.overloads:
        unmatched = f"No overload fits {one_line(symbol.overload[:200])}. " if symbol.overload else ""
        ways = some_of(found.overloads, MAX_NAMES_SHOWN // 2)
        yield f"{unmatched}This covers {len(found.overloads)} overloads; to choose, give one of {ways}."
    elif symbol.overload not in ("", "()") and len(found.definitions) > 1 and not found.has_choice:
        yield "Its overloads are not told apart here, so this covers them all."
    if not found.definitions and language_of(symbol.written).is_parsed:
        yield "No file has that name either."
    if len(names) > 1 and any(names[-1] == language_of(each.path).constructor for each in found.definitions):
        yield f"Calls that make an object are among the uses of {one_line(names[-2])}."


def about_gaps(lookup: "Lookup", levels: "Levels", filtered: Counter[str], kinds: Sequence[str]) -> Iterator[str]:
    """Yield the notices on what is not listed. `filtered` counts what the call's own arguments took out."""
    left_out = +levels.left_out
    narrowed = filtered + Counter(
        {each: left_out.pop(each) for each in list(left_out) if not each.startswith(("in ", "of "))}
    )
    # A comment or a document is plainly no call, and nothing but code declares a subtype.
    for reason in list(left_out) if kinds else ():
        if reason in ("in comments", "in documents and data") or "call" not in kinds:
            del left_out[reason]
    if left_out:
        yield f"Left out: {_counts(left_out)}; search lists them."
    if narrowed:
        yield f"Not asked for: {_counts(narrowed)}."
    if levels.unresolved:
        yield f"Also called, on objects of unknown type: {some_of(levels.unresolved, MAX_NAMES_SHOWN)}."
    if levels.outside:
        yield f"Not found in the project: {some_of(levels.outside, MAX_NAMES_SHOWN)}."
    if lookup.failure:
        yield f"The parser was stopped, as {lookup.failure}, so these are only whole-word matches."
    elif levels.past_limit:
        files = plural(len(levels.past_limit), "file")
        outcome = (
            "were not followed" if any(each.level > 1 for each in levels.entries) else "gave only whole-word matches"
        )
        yield f"Too much code for one call: {files} {outcome}. Narrow with path."
    if levels.common:
        names = some_of(levels.common, MAX_NAMESAKES_SHOWN)
        yield f"Having common names, these were followed only near their class or module: {names}."
    if levels.unfollowed:
        count = plural(levels.unfollowed, "definition")
        yield f"Not followed further, being too much for one call: {count}. Narrow with only=source."
    if lookup.unfollowed:
        yield f"Other files may use it as {some_of(sorted(lookup.unfollowed), MAX_NAMESAKES_SHOWN)}, unseen."
    for search in lookup.searches:
        if (unread := search.hits.total_files - len(search.hits.files())) > 0:
            yield f"The name is too common: {plural(unread, 'more file')} with it were not examined."
        if search.large_files:
            yield f"Not examined: {plural(len(search.large_files), 'file')} over 1 MB and untracked, or over 50 MB."
        yield problem_notice(search.problems)


def _counts(counts: Counter[str]) -> str:
    return ", ".join(
        f"{count} {reason.removesuffix('s') if count == 1 and not reason.startswith(('in ', 'of ')) else reason}"
        for reason, count in sorted(counts.items())
    )
