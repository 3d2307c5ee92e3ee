"""The sentences with which file tools say what a reply leaves out."""

from collections.abc import Iterable, Sequence

from nearfar.sources.ripgrep import Problem
from nearfar.text.printable import one_line, printable

MAX_PROBLEMS_SHOWN = 3
SKIPPED_BY_DEFAULT = "paths in .gitignore, node_modules, hidden paths"


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count} {noun if count == 1 else many or noun + 's'}"


def fitting(entries: Iterable[str], max_length: int) -> list[str]:
    """The first entries that fit in `max_length` characters; one at least, so that paging moves on."""
    kept: list[str] = []
    for entry in entries:
        max_length -= len(printable(entry)) + 1
        if kept and max_length < 0:
            break
        kept.append(entry)
    return kept


def next_offset(offset: int, shown: int, total: int) -> int | None:
    return offset + shown if shown and offset + shown < total else None


def page_notice(noun: str, offset: int, shown: int, total: int, narrow_with: str = "") -> str:
    """Empty when the reply holds everything. `noun` is a plural."""
    if shown == total:
        return ""
    if not shown:
        return f"No {noun} at offset={offset}: there are {total}."
    notice = f"{noun.capitalize()} {offset + 1}-{offset + shown} of {total}"
    if (following := next_offset(offset, shown, total)) is None:
        return f"{notice}."
    return f"{notice}; continue with offset={following}" + (f", or narrow with {narrow_with}." if narrow_with else ".")


def problem_notice(problems: Sequence[Problem]) -> str:
    if not problems:
        return ""
    shown = "; ".join(one_line(f"{path or '.'}: {cause}") for path, cause in problems[:MAX_PROBLEMS_SHOWN])
    more = len(problems) - MAX_PROBLEMS_SHOWN
    return f"Could not be read: {shown}" + (f"; and {more} more." if more > 0 else ".")


def with_notices(body: str, *notices: str) -> str:
    return "\n\n".join(filter(None, (body, "\n".join(filter(None, notices)))))
