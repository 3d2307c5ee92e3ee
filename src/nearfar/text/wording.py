"""Phrases for messages: a count with its noun, and the known name most like a mistyped one."""

from collections.abc import Iterable, Sequence
from heapq import nlargest

from nearfar.text.printable import one_line

_MAX_COMPARED_NAMES = 40
_MAX_COMPARED_CHARS = 60
"""The length of the ending by which names are compared, since comparing takes quadratic time."""


def most_similar(name: str, known: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    """Return the names most like `name`, best first, ignoring case. `cutoff` is the least similarity, from 0 to 1.

    The time taken is linear in the number of names.
    """
    from difflib import get_close_matches

    wanted = name[-_MAX_COMPARED_CHARS:].casefold()
    by_ending = {each[-_MAX_COMPARED_CHARS:].casefold(): each for each in known}
    pieces = {wanted[start : start + size] for size in (2, 5) for start in range(len(wanted))}

    def share_of_pieces(other: str) -> float:
        return sum(map(other.__contains__, pieces)) / (len(other) + len(wanted) + 1)

    likely = nlargest(_MAX_COMPARED_NAMES, by_ending, key=share_of_pieces)
    return [by_ending[each] for each in get_close_matches(wanted, likely, count, cutoff)]


def some_of(names: Iterable[str], most: int) -> str:
    """List names on one line, each once, and count those past `most`."""
    names = list(dict.fromkeys(names))
    return one_line(", ".join(names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(names: Sequence[str], noun: str = "file") -> str:
    """Count some things and name the first, as in `3 files (a.py, …)`."""
    return f"{plural(len(names), noun)} ({one_line(names[0])}{', …' * (len(names) > 1)})"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a space before it, that offers the nearest known name; empty if none is near."""
    return "".join(f" Did you mean {nearest}?" for nearest in most_similar(name, known))


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count} {noun if count == 1 else many or noun + 's'}"


def shared_length(one: str, other: str) -> int:
    """Count the characters with which two texts start alike."""
    differing = (position for position, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))
