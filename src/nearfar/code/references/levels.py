"""Following uses level by level: the callers of callers, the subtypes of subtypes, the callees of callees."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nearfar.code.references.lookup import Lookup
from nearfar.code.references.records import ANONYMOUS, Occurrences, Symbol, Use, UseKind
from nearfar.languages.registry import language_of

MAX_FOLLOWED = 500
"""The most definitions whose uses are sought on one level."""
MIN_SECONDS_A_LEVEL = 2


class LevelUse(NamedTuple):
    use: Use
    level: int
    is_certain: bool
    """Whether it and every use that leads to it are certain."""
    parent: "LevelUse | None"


class Depths(NamedTuple):
    """The last level to which each kind of use is followed."""

    calls: int
    subtypes: int


@dataclass
class Levels:
    first: Occurrences
    entries: list[LevelUse] = field(default_factory=list)
    unfollowed: int = 0
    """The number of definitions whose uses a limit kept from being sought."""
    past_limit: set[str] = field(default_factory=set)
    common: list[str] = field(default_factory=list)
    """The names that were sought only near their classes or modules."""
    outside: list[str] = field(default_factory=list)
    unresolved: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


async def follow(
    lookup: Lookup, symbol: Symbol, depths: Depths, goes_on: Callable[[Use], bool], *, callees: bool
) -> Levels:
    """Find a symbol's uses or callees, and theirs. Each definition is followed once, which cuts cycles."""
    ask = lookup.callees if callees else lookup.uses
    answers, parents = await ask([symbol]), list[LevelUse | None]([None])
    if (
        not answers[0].definitions
        and symbol.written != symbol.names[-1]
        and any(language_of(each).name == "Shell" for each in await lookup.paths())
    ):
        whole = await ask([symbol._replace(names=(symbol.written,))])  # A shell function's name may be `log::info`.
        answers = whole if whole[0].definitions else answers
    levels, seen, level = Levels(answers[0], left_out=Counter(answers[0].left_out)), set[tuple[str, int, str]](), 1
    kinds: tuple[UseKind, ...] = tuple(each for each in symbol.kinds if each in ("call", "other"))
    asked: Sequence[Symbol] = [symbol]
    declared = set[tuple[str, int, str]]()  # A type may lie below another by several ways.
    while answers:
        following: dict[Symbol, LevelUse] = {}
        for parent, question, found in zip(parents, asked, answers, strict=True):
            overload = question.overload if question.is_followed else ""
            if parent and seen.intersection((*each[:2], overload) for each in found.definitions):
                continue
            seen.update((*each[:2], overload) for each in found.definitions)
            levels.past_limit.update(found.past_limit)
            levels.common += [each.name for each in found.definitions[: found.is_common]]
            levels.outside += found.outside
            levels.unresolved += found.unresolved
            for use in found.uses:
                if not _is_wanted(use, question.kinds):
                    levels.left_out["other uses"] += level == 1
                    continue
                if use.kind == "subtype" and use.name not in ("", ANONYMOUS):
                    if (use.path, use.line, use.name) in declared:
                        continue
                    declared.add((use.path, use.line, use.name))
                levels.entries.append(
                    entry := LevelUse(use, level, use.is_certain and (not parent or parent.is_certain), parent)
                )
                depth = (
                    depths.subtypes
                    if use.kind == "subtype"
                    else depths.calls
                    if use.kind == "call" or (use.kind == "other" and use.is_certain)
                    else 0
                )
                if use.leads_to and use.leads_to.is_followed and level < depth and goes_on(use):
                    wanted = use.leads_to._replace(kinds=use.leads_to.kinds or kinds)
                    if wanted not in following or (entry.is_certain and not following[wanted].is_certain):
                        following[wanted] = entry
        fresh = sorted(
            (each for each in following if (*each.defined_at, each.overload) not in seen),
            key=lambda each: not following[each].is_certain,
        )
        asked = fresh[: MAX_FOLLOWED if lookup.seconds_left > MIN_SECONDS_A_LEVEL and not lookup.failure else 0]
        levels.unfollowed += len(fresh) - len(asked)
        answers, parents, level = await ask(asked) if asked else [], [following[each] for each in asked], level + 1
    return levels


def _is_wanted(use: Use, kinds: Sequence[UseKind]) -> bool:
    """Whether to list a use. In a file that was not parsed, any but a call may be an import or declare a subtype."""
    if use.within is not None or not kinds or use.kind in kinds:
        return True
    return use.kind == "other" and set(kinds) != {"call"}
