"""Counting the items of lists and the numbered headings, as a word processor does."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from nearfar.text.numerals import roman

_MAX_SPELLED = 4_000
_CHINESE = "〇一二三四五六七八九"


class Level(NamedTuple):
    """How the items at one depth of a list are numbered."""

    numerals: str = "bullet"
    """Word's name for the kind of number, such as `decimal` or `lowerRoman`."""
    template: str = ""
    """The marker, in which `%2` stands for the number at the second depth."""
    start: int = 1
    is_legal: bool = False
    """Whether the numbers of all depths are written in digits."""
    restarts_below: int = 9
    """An item at a lesser depth than this starts the count again."""


class ListCounter:
    """The numbers that one list has reached."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}

    def restart(self, depth: int, number: int) -> None:
        self._numbers[depth] = number - 1

    def next_marker(self, levels: Mapping[int, Level], depth: int) -> str:
        """Count an item, and return its marker."""
        level, numbers = levels.get(depth, Level()), self._numbers
        numbers[depth] = numbers.get(depth, level.start - 1) + 1
        for deeper in [each for each in numbers if each > depth and depth < levels.get(each, level).restarts_below]:
            del numbers[deeper]
        if level.numerals == "bullet":
            return "-"

        def number(found: re.Match[str]) -> str:
            own = levels.get(at := int(found[1]) - 1, level)
            return written(numbers.setdefault(at, own.start), "decimal" if level.is_legal else own.numerals)

        return " ".join(re.sub(r"%([1-9])", number, level.template[:200]).split())


def written(number: int, numerals: str) -> str:
    """Write a number in these numerals, or in digits if they are not known."""
    kind = numerals.removeprefix("upper").removeprefix("lower")
    if kind in ("none", "bullet"):
        return ""
    if kind not in ("Roman", "Letter") or not 0 < number < _MAX_SPELLED:
        if kind.startswith(("chineseCounting", "japaneseCounting", "taiwaneseCounting")) and 0 < number < 100:
            tens, ones = divmod(number, 10)
            return _CHINESE[tens] * (tens > 1) + "十" * (tens > 0) + _CHINESE[ones] * (ones > 0)
        return f"{number:02}" if kind == "decimalZero" else str(number)
    text = roman(number) if kind == "Roman" else chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    return text.upper() if numerals.startswith("upper") else text
