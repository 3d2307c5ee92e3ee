"""The outline of a log: the lines that say why its build failed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, pairwise

import numpy as np

from nearfar.documents.logs.excerpts import MAX_CHARS, MAX_LINES, LogLine, LogView, fitting, gaps_among
from nearfar.documents.logs.scoring import chances
from nearfar.documents.logs.signs import FAILURES, Sign, shape_of, signs_of, without_stamp
from nearfar.documents.logs.skimming import Skimmed
from nearfar.ranking.forest import Array
from nearfar.runtime.threads import checkpoint
from nearfar.text.wording import plural

MIN_CHANCE = 0.02
MAX_HEADLINES = 12
"""The number of failed tests that are named even where their details have no room."""
LAST_LINES = 10
NOTICE_CHARS = 900
"""The room that is left for notices, and for the paths of the files that frames name."""

_MIN_FOLDED_RUN = 3
_SMOOTHING = 5
_VERDICTS = Sign.FAILED_TEST | Sign.TALLY | Sign.BAD_EXIT | Sign.FAILED_STEP
_ERRORS = Sign.ERROR | Sign.EXCEPTION


class JudgedLog:
    """A log's lines with their signs. A run of equal lines counts as its first."""

    def __init__(self, skimmed: Skimmed) -> None:
        self.skimmed, self.lines = skimmed, list(_folded(skimmed.lines))
        self.shapes = [shape_of(line.text) for line in self.lines]
        known = dict.fromkeys(self.shapes, 0)
        for shape in known:
            checkpoint()
            known[shape] = signs_of(shape)
        self.signs = [known[shape] for shape in self.shapes]

    def having(self, wanted: Sign) -> list[int]:
        """List the lines with one of these signs, without their repeats."""
        mask, firsts = int(wanted), dict[str, int]()
        for place, signs in enumerate(self.signs):
            if signs & mask:
                firsts.setdefault(self.shapes[place], place)
        return list(firsts.values())


def outline_log(skimmed: Skimmed, most_lines: int = MAX_LINES, most_chars: int = MAX_CHARS) -> LogView:
    log, size = JudgedLog(skimmed), plural(skimmed.total_lines, "line")
    most_lines, most_chars = min(most_lines, MAX_LINES), min(most_chars, MAX_CHARS - NOTICE_CHARS)
    last = range(len(log.lines) - 1, max(-1, len(log.lines) - 1 - LAST_LINES), -1)
    if not (failures := log.having(FAILURES)):
        notice = f"No failure was found in the log's {size}.{' These are its last.' * bool(last)}"
        return _view(log, last, most_lines, most_chars, notice)
    if not log.having(_VERDICTS) and any(log.signs[place] & Sign.GOOD_END for place in last if place > failures[-1]):
        notice = (
            f"No failure was found in the log's {size}, which end in success. These report errors, or are its last."
        )
        return _view(log, [*last[:3], *failures[:LAST_LINES]], most_lines, most_chars, notice)
    notice = f"These lines, of {skimmed.total_lines:,}, best show what failed."
    return _view(log, ranked_lines(log, chances(log.shapes, log.signs)), most_lines, most_chars, notice)


def ranked_lines(log: JudgedLog, own_chances: Array) -> list[int]:
    """Order the lines that are worth showing: first the verdicts and the failed tests' names, then by their chances."""
    # A line's neighbours have a say, so that a trace is shown whole or not at all.
    odds = np.pad(np.log(own_chances), _SMOOTHING // 2, "edge")
    smooth = np.convolve(odds, np.ones(_SMOOTHING) / _SMOOTHING, "valid")
    smooth[np.array(log.signs) == Sign.ROUTINE] = -np.inf
    order = np.argsort(-smooth, kind="stable")[: 2 * MAX_LINES]
    likely = [int(place) for place in order if smooth[place] >= min(np.log(MIN_CHANCE), smooth[order[0]] - 1)]
    verdicts = [*log.having(Sign.FAILED_STEP)[:1], *log.having(Sign.TALLY)[-2:]]
    errors = sorted(log.having(_ERRORS), key=lambda place: -smooth[place])
    # Where there is room, a failure that the model doubts still gets its first lines.
    traces = (each for place in errors[:MAX_HEADLINES] for each in _with_details(log, place))
    return [*likely[:LAST_LINES], *verdicts, *log.having(Sign.FAILED_TEST)[:MAX_HEADLINES], *likely, *traces]


def _with_details(log: JudgedLog, place: int) -> Iterator[int]:
    yield place
    for following in islice(range(place + 1, len(log.signs)), 4):
        if not log.signs[following] & (Sign.FRAME | Sign.DETAIL | Sign.COMPARISON):
            return
        yield following


def _view(log: JudgedLog, ranked: Iterable[int], most_lines: int, most_chars: int, notice: str) -> LogView:
    failing = [place for place, signs in enumerate(log.signs) if signs & FAILURES.value]
    shape_at = {log.lines[place].number: log.shapes[place] for place in failing}
    # The counts need room too, and there is at most one for each shape.
    lines = fitting(
        (log.lines[place] for place in ranked), most_lines, most_chars - min(most_chars // 20, 30 * len(failing))
    )
    shown = {line.number for line in lines}
    unshown = Counter[str]()
    for place in failing:
        if (line := log.lines[place]).number not in shown:
            unshown[log.shapes[place]] += 1 + line.more
    counted = [line._replace(more=line.more + unshown.pop(shape_at.get(line.number, ""), 0)) for line in lines]
    lines = fitting(counted, most_lines, most_chars)
    skimmed = log.skimmed
    following = {one.number: other.number for one, other in pairwise(skimmed.lines) if other.number not in skimmed.gaps}
    notices = [notice]
    if unshown:
        first = next(log.lines[place].number for place in failing if log.shapes[place] in unshown)
        others = plural(unshown.total(), "more line")
        notices.append(f"Not shown: {others} that may report a failure, from line {first}; query finds them.")
    if skimmed.is_overfull:
        notices.append(f"Before line {skimmed.whole_from} there are too many errors to weigh them all.")
    return LogView(lines, gaps_among(lines, following), notices)


def _folded(lines: Sequence[LogLine]) -> Iterator[LogLine]:
    for _, same in groupby(lines, lambda line: without_stamp(line.text)):
        if len(run := list(same)) < _MIN_FOLDED_RUN:
            yield from run
        else:
            yield run[0]._replace(more=sum(1 + line.more for line in run) - 1)
