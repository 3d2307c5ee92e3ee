"""Path patterns in the style of .gitignore, as regular expressions that cannot backtrack for long."""

import os
import re
from collections.abc import Sequence

from nearfar.text import lazy_regex

MAX_ALTERNATIVES = 256
MAX_EXPANDED_CHARS = 20_000
MAX_WILDCARDS = 1_000
"""The most wildcards. Like MAX_EXPANDED_CHARS, it counts over all alternatives, and keeps a pattern quick."""
MAX_NAME_CHARS = 1_000

# The `{c,h}` of `*.{c,h}`
_INNERMOST_BRACES = lazy_regex(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
# An escape such as `\*`, a class such as `[!a-z]`, or any one character.
_TOKEN = lazy_regex(r"\\.|\[[!^]?\]?[^\]/]*\]|.", re.DOTALL)


def escape_glob(path: str) -> str:
    """Return the pattern that matches these characters and no others."""
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", path)


def split_globs(text: str) -> list[str]:
    """Split `*.py, *.{c,h}` into its two globs. The whole is kept too, for a name with a comma or a space in it."""
    pieces, depth = [""], 0
    for token in re.findall(r"\\.|.", text, re.DOTALL):
        depth = max(0, depth + (token in "{[") - (token in "}]"))
        if token == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += token
    # Spaces part `*.js *.ts`, but not `my docs/*`, `* copy*` or `*.{js, *.ts}`.
    if len(pieces) == 1 and not re.search(r"[{\[][^}\]]*\s|\\\s", text):
        words = text.split()
        pieces = words if words and all("*" in word and word.strip("*/") for word in words) else pieces
    if len(pieces) == 1:
        return [text]
    return [*filter(None, map(str.strip, pieces)), *([] if "!" in text else [text])]


def with_slashes(glob: str) -> str:
    r"""Turn `src\app\*.py` into `src/app/*.py`. Outside Windows, `a\*` alone is an escaped star, as in .gitignore."""
    is_windows_path = os.sep == "\\" or re.search(r"\\\w", glob.replace("\\\\", ""))
    # `app\[id]\page.tsx` has a folder named [id], and `app/\[id\]` has escaped brackets.
    separator = r"\\+(?![\[\]])" if "\\]" in glob else r"\\+"
    return re.sub(separator, "/", glob) if is_windows_path else glob


def check_size(choices: Sequence[str]) -> None:
    """Raise ValueError if these patterns, which have no braces, are past the limits together."""
    if len(choices) > MAX_ALTERNATIVES:
        raise ValueError(f"it has more than {MAX_ALTERNATIVES} alternatives")
    if sum(map(len, choices)) > MAX_EXPANDED_CHARS:
        raise ValueError(f"with its braces expanded, it has more than {MAX_EXPANDED_CHARS:,} characters")
    if sum(choice.count("*") for choice in choices) > MAX_WILDCARDS:
        raise ValueError(f"with its braces expanded, it has more than {MAX_WILDCARDS:,} wildcards")


def expand_braces(pattern: str) -> list[str]:
    """Expand `*.{c,h}` to `*.c` and `*.h`. Raises ValueError for a pattern past the limits."""
    pending = [pattern]
    expanded: list[str] = []
    while pending:
        check_size([*expanded, pattern := pending.pop()])
        if braces := _INNERMOST_BRACES.search(pattern):
            choices = braces[1].split(",", MAX_ALTERNATIVES)
            pending += [pattern[: braces.start()] + choice + pattern[braces.end() :] for choice in choices]
        else:
            expanded.append(pattern)
    return expanded


def glob_regex(pattern: str, *, with_contents: bool = False, literal_brackets: bool = False) -> str:
    """Return the regex, to be used with `match`, for the paths that `pattern` names. Raises ValueError for a bad one.

    A pattern without `/` names a file at any depth. `with_contents` adds everything inside a folder that it names.
    With `literal_brackets`, `[id]` also matches a name that is spelled so, as the routes of web frameworks are.
    """
    choices = (_path_regex(choice, with_contents, literal_brackets) for choice in expand_braces(pattern))
    return f"(?:{'|'.join(choices)})"


def _path_regex(pattern: str, with_contents: bool, literal_brackets: bool) -> str:
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    if "/" not in pattern.rstrip("/") and names:
        names.insert(0, "**")
    if with_contents or pattern.endswith("/") or not names:
        names.append("**")
    runs = [""]
    for name in names:
        if name == "**":
            runs.append("")
        else:
            # Without this, `app/*` would match `app` itself, with an empty name after it.
            runs[-1] += "" if with_contents else "(?=[^/])"
            runs[-1] += (_either_reading(name) if literal_brackets and "[" in name else _name_regex(name)) + r"(?:/|\Z)"
    # The earliest match of a run between two wildcards is never worse than a later one, so it is not revisited.
    first, *rest = runs
    middle = "".join(f"(?>(?:[^/]*+/)*?{run})" for run in rest[:-1] if run)
    if rest and not rest[-1]:
        return first + middle
    return first + middle + (f"(?:[^/]*+/)*?{rest[-1]}" if rest else "") + r"\Z"


def _either_reading(name: str) -> str:
    literal = _name_regex(re.sub(r"(?<!\\)\[", r"\\[", name))
    try:
        return rf"(?>(?:{_name_regex(name)}|{literal})(?=/|\Z))"
    except ValueError:  # As a class, `[user-id]` would hold the empty range from r to i.
        return literal


def _name_regex(name: str) -> str:
    if len(name) > MAX_NAME_CHARS:
        raise ValueError(f"a name in it has more than {MAX_NAME_CHARS:,} characters")
    runs = [""]
    for token in _TOKEN.findall(name):
        if token == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "[^/]"
        elif token[0] == "[" and len(token) > 2:
            runs[-1] += _class_regex(token)
        else:
            runs[-1] += re.escape(token.removeprefix("\\") or token)
    first, *rest = runs
    return first + "".join(f"(?>[^/]*?{run})" for run in rest[:-1] if run) + (f"[^/]*{rest[-1]}" if rest else "")


def _class_regex(token: str) -> str:
    is_negated = token[1] in "!^" and len(token) > 3
    members = token[1 + is_negated : -1]
    ranges = re.findall(r"(.)(?:-(.))?", members, re.DOTALL)
    if backwards := [f"{first}-{last}" for first, last in ranges if last and last < first]:
        raise ValueError(f"bad character range {backwards[0]}")
    escaped = "".join(re.escape(first) + (f"-{re.escape(last)}" if last else "") for first, last in ranges)
    return f"[^/{escaped}]" if is_negated else f"[{escaped}]"
