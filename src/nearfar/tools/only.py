"""The `only` argument, which `search` and `references` share."""

import re
from collections.abc import Sequence

from nearfar.errors import ToolError
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.text.printable import one_line

_FILE_KINDS = {"source": FileKind.SOURCE, "tests": FileKind.TEST}
_OTHER_WORDS = {"caller": "calls", "implementation": "subtypes", "subclasse": "subtypes", "src": "source"}
ELSEWHERE = {
    FileKind.SOURCE: "in source",
    FileKind.TEST: "in tests",
    FileKind.DOCS: "in docs and examples",
    FileKind.GENERATED: "in generated files",
}


def parse_only(written: Sequence[str], choices: Sequence[str]) -> tuple[frozenset[str], frozenset[FileKind]]:
    """Return the tool's own `choices` that were made, and the kinds of file. Either is empty for no narrowing."""
    allowed = (*choices, *_FILE_KINDS)
    by_stem = {each.removesuffix("s"): each for each in allowed} | {
        word: each for word, each in _OTHER_WORDS.items() if each in allowed
    }
    chosen = set()
    for word in re.findall(r"""[^\s,|"'\[\]]++""", " ".join(written)):
        if (stem := word.lower().removesuffix("s")) not in by_stem:
            raise ToolError(f"only takes {', '.join(allowed)}, or several with commas; not {one_line(word[:50])}.")
        chosen.add(by_stem[stem])
    return frozenset(chosen.difference(_FILE_KINDS)), frozenset(
        _FILE_KINDS[each] for each in chosen if each in _FILE_KINDS
    )


def kind_of_use(path: str, is_in_test: bool) -> FileKind:
    """Tell what a line counts as, which for a test inside a source file is not what its file does."""
    kind = file_kind(path)
    return FileKind.TEST if is_in_test and kind is FileKind.SOURCE else kind
