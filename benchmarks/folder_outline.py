"""Whether a folder's outline starts with its most used files.

    folder_outline.py PROJECT...    each a folder, with its truth beside it as PROJECT.scip (see references.py)

The score is the number of true users of the first five files, as a share of that of the best five source files.
"""

import statistics
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

from references import scip_rows

from nearfar.code.find import overview
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.permissions.redaction import Redactor

FIRST_FILES = 5
WAYS_TO_COUNT = {
    "nearfar": overview._Usage._users,
    "every mention": lambda usage, path, word: usage._mentions[word] - usage._definers[word] - {path},
    "by path": lambda *_: set(),
}


def true_users(project):
    """For each file, the others that use something defined in it."""
    homes, uses, users = {}, defaultdict(set), {}
    for symbol, role, path, _ in scip_rows(project.with_name(f"{project.name}.scip")):
        users[path] = set()
        if not symbol.startswith("local") and not symbol.endswith(("/", ":")):  # The last two end a module's name.
            name = symbol.replace("`src.", "`")
            if role == "definition":
                homes[name] = path
            elif role == "use":
                uses[name].add(path)
    for name, path in homes.items():
        users[path] |= uses[name] - {path}
    return {path: found for path, found in users.items() if (project / path).is_file()}


if __name__ == "__main__":
    scores = defaultdict(list)
    for project in map(Path, sys.argv[1:]):
        users = true_users(project)
        best = sorted(len(found) for path, found in users.items() if file_kind(path) is FileKind.SOURCE)[-FIRST_FILES:]
        for way, count in WAYS_TO_COUNT.items():
            with patch.object(overview._Usage, "_users", count):
                first = overview.overview_of(project, list(users), [], 100, Redactor((), {})).files[:FIRST_FILES]
            scores[way].append(sum(len(users[file.path]) for file in first) / sum(best))
        print(project.name, *(f"{way} {each[-1]:.0%}" for way, each in scores.items()), sep="\t")
    print("mean", *(f"{way} {statistics.mean(each):.0%}" for way, each in scores.items()), sep="\t")
