"""A path as a model writes it, resolved inside the root."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nearfar.documents.formats import format_named, is_archive
from nearfar.errors import Refused
from nearfar.runtime.threads import checkpoint
from nearfar.text import lazy_regex
from nearfar.text.printable import one_line, unescape
from nearfar.text.wording import most_similar

MAX_SUGGESTIONS_COMPARED = 5_000

_MAX_PIECES = 50
# `:10`, `:10-20`, `:10:5:`, `:10 +0x1d` as in a Go stack trace, or `#L10-L20`
_LINES = lazy_regex(
    r"(?::(\d{1,9})(?:-(\d{1,9})|:\d{1,9}| \+0x[\da-f]{1,16})?:?|#L(\d{1,9})(?:C\d+)?(?:-L?(\d{1,9})(?:C\d+)?)?)\Z"
)


class Location(NamedTuple):
    """A path inside the root."""

    relative: str
    """The path from the root, with `/` and with links resolved. Empty for the root itself."""
    absolute: Path
    names: tuple[str, ...]
    """The relative paths that rules are checked against: as it was written, and as it resolved."""


class LineRange(NamedTuple):
    first: int
    last: int | None
    """The last line. None where one line was named, which means the code around it and not just that line."""
    fragment: str = ""
    """A part of a document that is named instead of lines, as in `spec.pdf#page=3`."""


class OutsideRoot(Refused):
    """A path leads out of the folder that it was looked for in."""


def locate(root: Path, written: str) -> Location:
    """Resolve a path inside the root. One outside it is refused in the same way whether or not it exists."""
    if written.startswith("~/") and not os.path.lexists(root / "~"):
        written = os.path.expanduser(written)
    literal = Path(os.path.normpath(root / written))
    # Merely resolving a Windows network path would contact its server. A second pass exposes what a loop of links
    # left unresolved in the first.
    is_local = os.path.normcase(literal.drive) == os.path.normcase(root.drive)
    try:
        resolved = Path(os.path.realpath(os.path.realpath(root / written))) if is_local else literal
    except OSError as error:  # Windows raises for some devices, such as CON.
        if (resolved := literal).is_relative_to(root):
            raise Refused(f"Cannot open {one_line(written)}: {error.strerror}.") from None
    if not resolved.is_relative_to(root):
        raise OutsideRoot(
            f"{one_line(written)} is outside the root, and file tools stay inside it. "
            "Give a path relative to the root; ls shows what is there. The user can choose another root with --root."
        )
    names = ["/".join(path.relative_to(root).parts) for path in (literal, resolved) if path.is_relative_to(root)]
    # On Windows, `.env::$DATA` is the content of `.env`, so the rules for that file must hold.
    files = [re.sub(r":[^/]*", "", name) for name in names] if os.name == "nt" else []
    return Location(names[-1], resolved, tuple(dict.fromkeys(names + files)))


def read_paths(root: Path, written: str) -> list[tuple[Location, LineRange | None]]:
    """Resolve one `path` argument: several paths if it has commas. A file that really has such a name wins."""
    location, lines = _read_path(root, written)
    pieces = [piece.strip() for piece in written.split(",")]
    if len(pieces) == 1 or not all(pieces) or os.path.lexists(location.absolute):
        return [(location, lines)]
    several = [_read_path(root, piece) for piece in pieces]
    # What an archive holds is not known here, so a comma is part of a member's name unless all the rest makes sense.
    is_member = is_in_archive(several[0][0].absolute) and not all(
        is_in_archive(each.absolute) or os.path.lexists(each.absolute) for each, _ in several
    )
    return [(location, lines)] if is_member else several


def is_in_archive(path: Path) -> bool:
    return any(is_archive(each.name) and os.path.isfile(each) for each in path.parents)


def _read_path(root: Path, written: str) -> tuple[Location, LineRange | None]:
    location = _existing_spelling(root, written)
    if os.path.lexists(location.absolute):
        return location, None
    if not (found := _LINES.search(written)) or not found.start():
        file, part = _without_part(written)
        return (_existing_spelling(root, file), LineRange(1, None, part)) if part else (location, None)
    first, last = int(found[1] or found[3]), found[2] or found[4]
    lines = LineRange(min(first, int(last)), max(first, int(last))) if last else LineRange(first, None)
    return _existing_spelling(root, written[: found.start()]), lines


def readings_of(written: str) -> Iterator[str]:
    """Yield each path that `read_paths` may try. What a comma, colon or backslash means depends on what exists."""
    for piece in (written, *map(str.strip, written.split(",")[:_MAX_PIECES])):
        for spelling in (piece, without_lines(piece)):
            yield from _backslash_readings(spelling)


def without_lines(written: str) -> str:
    """Return the path, less anything at its end that could name lines or a part of a document."""
    if (found := _LINES.search(written)) and found.start():
        return written[: found.start()]
    return _without_part(written)[0]


def _without_part(written: str) -> tuple[str, str]:
    """Split `spec.pdf#page=3` into the document and its part."""
    file, _, part = written.rpartition("#")
    return (file, part) if part and "/" not in part and format_named(file).has_parts else (written, "")


def _backslash_readings(written: str) -> tuple[str, ...]:
    r"""Read a backslash as part of a name, as Windows' separator in `src\x64`, and as spelling a byte as replies do."""
    return written, written.replace("\\", "/"), unescape(written)


def _existing_spelling(root: Path, written: str) -> Location:
    if "\\" not in written:
        return locate(root, written)
    readings = _backslash_readings(written)
    for reading in readings:
        with suppress(Refused):
            if os.path.lexists((location := locate(root, reading)).absolute):
                return location
    as_written, *_ = (locate(root, reading) for reading in readings)  # Refused if any of them leads outside.
    return as_written


def complete_path(missing: str, files: list[str], permits: Callable[[str], bool], prefix: str) -> tuple[list[str], str]:
    """Return the paths among these files and their folders that end with `missing`, and a hint if that is not one.

    The hint puts `prefix` before a path.
    """
    known = set(files)
    for path in {path.rpartition("/")[0] for path in files}:
        while path and path not in known:
            known.add(path)
            path = path.rpartition("/")[0]
    missing = missing.replace("\\", "/")
    folder, _, name = missing.casefold().rpartition("/")

    def permitted(is_like: Callable[[str], bool]) -> list[str]:
        checkpoint()
        alike = sorted(path for path in known if is_like(path.casefold()))
        return list(islice(filter(permits, alike), MAX_SUGGESTIONS_COMPARED))

    namesakes = permitted(lambda path: path.rpartition("/")[2] == name)
    endings = sorted((path for path in namesakes if path.endswith(f"/{missing}")), key=len)
    if len(endings) > 1:
        more = f" and {len(endings) - 5} more" if len(endings) > 5 else ""
        return endings, f" Several paths end that way: {', '.join(prefix + each for each in endings[:5])}{more}."
    known_here = namesakes or permitted(lambda path: path.rpartition("/")[0] == folder) or permitted(bool)
    nearest = most_similar(missing, known_here) or namesakes[:1]
    return endings, "".join(f" Did you mean {prefix}{path}?" for path in nearest)


def wide_root_warning(root: Path) -> str | None:
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if root == root.parent or home.is_relative_to(root) or root.parent.as_posix() in ("/home", "/Users"):
        what = "the whole file system" if root == root.parent else "a home folder, or holds one"
        return f"The root {root} is {what}, so a model can read all your files. Choose a project with --root."
    return None
