"""Writing a number as a spreadsheet's format shows it. Dates and times are always in ISO 8601, to be unambiguous."""

import math
import operator
import re
from collections.abc import Callable
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache, partial

MAX_CODE_CHARS = 255
"""The longest format that Excel takes. A longer one is read as General."""

Formatter = Callable[[float], str]

BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?"}
BUILT_IN |= {13: "# ??/??", 18: "h:mm", 19: "h:mm:ss", 20: "h:mm", 21: "h:mm:ss", 22: "m/d/yy h:mm", 45: "mm:ss"}
BUILT_IN |= {46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0", 32: "h:mm", 33: "h:mm:ss", 34: "h:mm", 35: "h:mm:ss"}
BUILT_IN |= dict.fromkeys((14, 15, 16, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58), "m/d/yy") | {17: "mmm-yy"}
BUILT_IN |= dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0") | dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00")
"""The formats that a file names by number alone. Their currency depends on the reader's computer, so it is left out."""

_TOKEN = re.compile(r'"[^"]*"?|[\\_*].?|\[[^\]]*\]?|General|[eE][+-]|AM/PM|A/P|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<>|[<>]=?|=)\s*(-?\d+\.?\d*)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]", re.IGNORECASE)
_DIGITS = ("0", "#", "?")
_FRACTION = re.compile(r"(?P<whole>[0#?,]+[^0#?/]+)?[0#?]+/(?P<below>[1-9]\d{0,4}|[0#?]{1,5})")
_EXACT = Context(prec=800, rounding=ROUND_HALF_UP)
_DAYS_TO_1904 = 1462
_LAST_DAY = 2_958_465


def general(number: float) -> str:
    """Write a number with the 15 digits that a spreadsheet keeps."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e17 else f"{number:.15g}".upper()


def unrounded(text: str, code: str, is_1904: bool) -> str:
    """Write a saved number in full, as a date or a percentage if its format is one."""
    try:
        number = float(text)
    except ValueError:
        return text
    tokens = _sections(code)[0]
    if math.isfinite(number) and _is_date(tokens):
        return formatter(code, is_1904)(number)
    return f"{general(float(f'{100 * number:.15g}'))}%" if "%" in tokens else general(number)


def exact(number: float, code: str, is_1904: bool) -> str:
    """Write a cell's whole value, whatever its format shows of it."""
    if not (math.isfinite(number) and _is_date(tokens := _sections(code)[0])):
        return repr(number).removesuffix(".0")
    is_elapsed = any(map(_ELAPSED.fullmatch, tokens))
    has_date = not is_elapsed and _date_parts(tokens)[0]
    text = _moment(number, is_1904=is_1904, has_date=has_date, has_time=True, decimals=3)
    return text.removesuffix(".000").removesuffix(" 00:00:00")


@lru_cache(maxsize=4096)
def formatter(code: str, is_1904: bool) -> Formatter:
    """Return the function that writes finite numbers in this format. It is `general` itself if that does."""
    sections = _sections(code)[:3]
    sections = [each for each in sections if "@" not in each] or [[]]
    writers = [_section(each, is_1904) for each in sections]
    conditions = [next(filter(None, map(_CONDITION.fullmatch, each)), None) for each in sections]
    if len(writers) == 1:
        return writers[0]

    def write(number: float) -> str:
        if any(conditions):
            fits = (not own or _COMPARISONS.get(own[1], operator.ne)(number, float(own[2])) for own in conditions)
            at = next((at for at, is_fit in enumerate(fits) if is_fit), 0)
        else:
            at = 1 if number < 0 else 2 if number == 0 and len(writers) > 2 else 0
        # A section for negative numbers writes its own sign. One that is only red must not lose it.
        has_sign = number < 0 and any(sign in "".join(map(_literal, sections[at])) for sign in "-−–(▲△▼")
        return writers[at](-number if has_sign else number)

    return write


def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code if len(code) <= MAX_CODE_CHARS else ""):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    """Return the text that a token shows."""
    if token[0] == "[":
        return token[2:].rstrip("]").partition("-")[0] if token.startswith("[$") else ""
    return {'"': token.strip('"'), "\\": token[1:], "_": " ", "*": ""}.get(token[0], token)


def _is_date(tokens: list[str]) -> bool:
    has_number = any(each.lower() in ("#", "?", "general") for each in tokens)
    return not has_number and any(each.lower() in tuple("ymdhs") or _ELAPSED.fullmatch(each) for each in tokens)


def _date_parts(tokens: list[str]) -> tuple[bool, bool, int]:
    """Return whether a format shows a date, whether it shows a time, and the decimals of its seconds."""
    signs = "".join(each.lower().strip("[]") for each in tokens if len(each) == 1 or _ELAPSED.fullmatch(each))
    has_time = "h" in signs or "s" in signs or any(map(_ELAPSED.fullmatch, tokens))
    has_date = "y" in signs or "d" in signs or "mmm" in signs or not has_time
    decimals = len(found[1]) if (found := re.search(r"s[.,](0+)", signs)) else 0 if "s" in signs else -1
    return has_date, has_time, min(decimals, 6)


def _section(tokens: list[str], is_1904: bool) -> Formatter:
    if _is_date(tokens):
        has_date, has_time, decimals = _date_parts(tokens)
        has_date &= not any(map(_ELAPSED.fullmatch, tokens))
        return lru_cache(maxsize=1 << 14)(
            partial(_moment, is_1904=is_1904, has_date=has_date, has_time=has_time, decimals=decimals)
        )
    places = [at for at, each in enumerate(tokens) if each in _DIGITS or each.lower() == "general"]
    if not places:  # Only words, or nothing. They would hide the value.
        words = "".join(map(_literal, tokens)).strip()
        return (lambda number: f"{general(number)} ({words})") if any(map(str.isalnum, words)) else general
    first, last = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    while last < len(tokens) and (tokens[last] in (",", ".", "/") or tokens[last].isdigit()):
        last += 1
    before, after = (re.sub(" +", " ", "".join(map(_literal, each))) for each in (tokens[:first], tokens[last:]))
    before, after, scale = before.lstrip(), after.rstrip(), 100.0 ** min(tokens.count("%"), 3)
    write = _digits(tokens[first:last], scale)
    if write is general and not before and not after:
        return general
    return lambda number: f"{'-' * (number < 0)}{before}{write(abs(number))}{after}"


def _digits(tokens: list[str], scale: float) -> Formatter:
    """Return the writer for the part of a format from its first digit to its last. It takes no negative numbers."""
    signs = "".join(each if len(each) == 1 or each.upper() in ("E+", "E-") else " " for each in tokens).upper()
    if "general" in map(str.lower, tokens):
        return general
    if fraction := _FRACTION.fullmatch(signs):
        return partial(_fraction, has_whole=bool(fraction["whole"]), below=fraction["below"])
    mantissa, is_scientific, _ = signs.partition("E")
    whole, _, part = mantissa.rstrip(",").partition(".")
    decimals, least, width = sum(map(part.count, _DIGITS)), part.rfind("0") + 1, whole.count("0")
    if is_scientific:
        return lambda number: f"{number * scale:.{decimals}E}"
    thousands = len(mantissa) - len(mantissa.rstrip(",")) + len(whole) - len(whole.rstrip(","))
    is_masked = bool(whole.strip("0#?,"))
    shape = f"{',' * (',' in whole.rstrip(',') and not is_masked)}.{decimals}f"
    scale, most = scale / 1000 ** min(thousands, 10), 10.0 ** (13 - decimals)

    def write(number: float) -> str:
        if number * scale < most:
            text = format(number * scale * (1 + 5e-16), shape)  # A half rounds up, though its binary form is less.
        else:
            large = _EXACT.multiply(Decimal(general(number)), Decimal(repr(scale)))
            text = format(_EXACT.quantize(large, Decimal(1).scaleb(-decimals)), shape)
        if least == decimals and width <= 1 and not is_masked:
            return text
        integer, _, rest = text.partition(".")
        rest, integer = rest.rstrip("0").ljust(least, "0"), integer.zfill(width)
        return (_masked(integer, tokens[: tokens.index(".") if "." in tokens else None]) if is_masked else integer) + (
            rest and f".{rest}"
        )

    return write


def _masked(digits: str, tokens: list[str]) -> str:
    """Put digits into a pattern such as `000-0000`, from the right."""
    left, text, first = list(digits), "", next((at for at, each in enumerate(tokens) if each in _DIGITS), -1)
    for at, token in reversed(list(enumerate(tokens))):
        if token not in _DIGITS:
            text = _literal(token) * (token != ",") + text
        elif left:
            text = ("".join(left) if at == first else left.pop()) + text
    return (text if first >= 0 else digits).lstrip(" .,-")


def _fraction(number: float, *, has_whole: bool, below: str) -> str:
    whole = int(number) if has_whole else 0
    if below[0] in _DIGITS:
        top, bottom = Fraction(number - whole).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        top, bottom = round(Fraction(number - whole) * int(below)), int(below)
    if has_whole and top in (0, bottom):
        return str(whole + (top > 0))
    return f"{whole or ''} {top}/{bottom}".lstrip()


def _moment(number: float, *, is_1904: bool, has_date: bool, has_time: bool, decimals: int) -> str:
    """Write a count of days as a date, a time or both. Without a date, hours go past 24. -1 decimals is no seconds."""
    if abs(number) > _LAST_DAY - _DAYS_TO_1904 * is_1904 or (has_date and number < 0):
        return general(number)
    if not has_date and number > 10_000:  # A time of day, in a value that has its date too.
        has_date = True
    per_second = 10 ** max(decimals, 0)
    seconds, part = divmod(round(abs(number) * 86_400 * per_second), per_second)
    day = ""
    if has_date:
        days, seconds = divmod(seconds, 86_400)
        days += _DAYS_TO_1904 if is_1904 else days < 60  # Excel counts a 29 February 1900.
        day = str(date(1899, 12, 30) + timedelta(min(days, _LAST_DAY)))
    if not has_time:
        return day
    time = f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + f":{seconds % 60:02}" * (decimals >= 0)
    return f"{day} {'-' * (number < 0)}{time}{f'.{part:0{decimals}}' if decimals > 0 else ''}".lstrip()
