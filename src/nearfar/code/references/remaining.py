"""Who is affected by a definition that was removed or has a new signature: its uses, and the tests that reach it."""

from collections.abc import Sequence
from typing import NamedTuple

from nearfar.code.references.lookup import Lookup
from nearfar.code.references.records import Occurrences, Symbol, Use
from nearfar.languages.kinds import FileKind, file_kind

MAX_CALLERS = 20
"""The most callers whose own uses are sought, to find the tests that reach a definition through them."""
MIN_SECONDS = 2
ENOUGH_TESTS = 5
"""The number of test files that use a definition themselves, from which its callers are not followed."""


class Affected(NamedTuple):
    uses: list[Use]
    """The uses outside tests."""
    tests: dict[str, bool]
    """The test files that use it or one of its callers, each with whether that is certain."""
    is_whole: bool


async def affected_by(lookup: Lookup, symbols: Sequence[Symbol]) -> list[Affected]:
    answers = await lookup.uses(symbols)
    # Only what is sure to be a caller is followed, and of a definition that is gone nothing is sure.
    callers = [
        {
            use.leads_to
            for use in found.uses
            if use.leads_to and use.is_certain and not _is_test(use) and use.kind == "call"
        }
        for found in answers
    ]
    # Those with the fewest callers come first, since their lists can be made whole.
    lacking = (own for found, own in zip(answers, callers, strict=True) if len(_test_files(found)) < ENOUGH_TESTS)
    every = list(dict.fromkeys(each for own in sorted(lacking, key=len) for each in sorted(own)))
    followed = every[: MAX_CALLERS if lookup.seconds_left > MIN_SECONDS else 0]
    further = dict(zip(followed, await lookup.uses_in_tests(followed), strict=True)) if followed else {}
    affected = []
    for found, own in zip(answers, callers, strict=True):
        indirect = [use for each in sorted(own) if each in further for use in further[each].uses if use.is_certain]
        uses = [use for use in found.uses if use.kind != "override" or use.is_certain]
        tests = {
            use.path: use.is_certain
            for use in sorted([*uses, *indirect], key=lambda use: use.is_certain)
            if _is_test(use)
        }
        is_whole = not (found.past_limit or found.is_common or lookup.failure) and own <= further.keys()
        affected.append(Affected([use for use in uses if not _is_test(use)], dict(sorted(tests.items())), is_whole))
    return affected


def _test_files(found: Occurrences) -> set[str]:
    return {use.path for use in found.uses if _is_test(use)}


def _is_test(use: Use) -> bool:
    return use.is_in_test or file_kind(use.path) is FileKind.TEST
