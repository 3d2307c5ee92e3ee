"""Heading each hunk of a diff with the name of the definition that it changes."""

from collections.abc import Sequence

from nearfar.code.changes import texts_of
from nearfar.code.history import OpenHistory
from nearfar.git.patches import Patch
from nearfar.languages.registry import has_keys, language_of
from nearfar.runtime.tasks import each_of
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call

MAX_NAMED_FILES = 40
MAX_NAMED_HUNKS = 1_000
MAX_NAMED_CHARS = 1_000_000
"""The size of the largest file that is parsed for the names of its hunks. A larger one keeps git's own guess."""


async def with_named_hunks(call: Call, history: OpenHistory, patches: Sequence[Patch]) -> list[Patch]:
    near = [
        change
        for change, hunks, *_ in patches[:MAX_NAMED_FILES]
        if hunks
        and change.status in "MRTCU"
        and (change.old_id or change.new_id or history.revision.state)
        and (language_of(change.new).is_parsed or has_keys(change.new))
    ]
    texts, named = await texts_of(history, near), {}

    async def name(patch: Patch) -> None:
        change, places = patch.change, await in_thread(lambda: [hunk.first_change() for hunk in patch.hunks])
        sides = {True: (change.new, texts[change].new), False: (change.old, texts[change].old)}
        outlines = {
            each: await call.services.outliner.of_text(*sides[each]) for each in {is_added for is_added, _ in places}
        }
        around = await in_thread(
            lambda: [outlines[is_added].enclosing(line) for is_added, line in places[:MAX_NAMED_HUNKS]]
        )
        hunks = [
            hunk._replace(heading=f" {one_line(own.name)}" if own else "")
            for hunk, own in zip(patch.hunks, around, strict=False)
        ]
        named[change] = patch._replace(hunks=[*hunks, *patch.hunks[MAX_NAMED_HUNKS:]])

    parsed = (
        each for each in patches if each.change in texts and max(map(len, texts[each.change][:2])) <= MAX_NAMED_CHARS
    )
    await each_of(parsed, name, 2)
    return [named.get(each.change, each) for each in patches]
