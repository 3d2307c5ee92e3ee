"""Roman numerals, for numbered lists."""

_LETTERS = ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i")
_VALUES = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)


def roman(number: int) -> str:
    """Write a number from 1 to 3,999 in lower case."""
    numeral = ""
    for letters, value in zip(_LETTERS, _VALUES, strict=True):
        times, number = divmod(number, value)
        numeral += letters * times
    return numeral
