"""Numbered lines, as every tool that quotes a file shows them."""

from collections.abc import Iterable


def number_lines(lines: Iterable[str], first: int) -> str:
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first))
