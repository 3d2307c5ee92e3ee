"""Path patterns in the style of .gitignore, as regular expressions that cannot backtrack for long."""

import re

MAX_ALTERNATIVES = 256

_INNERMOST_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_TOKEN = re.compile(r"\\.|\[[!^]?\]?[^\]/]*\]|.", re.DOTALL)


def expand_braces(pattern: str) -> list[str]:
    """`*.{c,h}` as `*.c` and `*.h`."""
    pending = [pattern]
    expanded: list[str] = []
    while pending:
        if len(pending) + len(expanded) > MAX_ALTERNATIVES:
            raise ValueError(f"it has more than {MAX_ALTERNATIVES} alternatives")
        pattern = pending.pop()
        if braces := _INNERMOST_BRACES.search(pattern):
            pending += [pattern[: braces.start()] + choice + pattern[braces.end() :] for choice in braces[1].split(",")]
        else:
            expanded.append(pattern)
    return expanded


def glob_regex(pattern: str, *, with_contents: bool = False) -> str:
    """The regex, to be used with `match`, for the paths that `pattern` names. Raises ValueError for a bad one.

    A pattern without `/` names a file at any depth. `with_contents` adds everything inside a folder that it names.
    """
    regex = "|".join(_path_regex(choice, with_contents) for choice in expand_braces(pattern))
    try:
        re.compile(regex)
    except re.error as error:
        raise ValueError(error.msg) from None
    return f"(?:{regex})"


def _path_regex(pattern: str, with_contents: bool) -> str:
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
            runs[-1] += _name_regex(name) + r"(?:/|\Z)"
    # The earliest place for a run between two wildcards is never worse than a later one, so it is not revisited.
    first, *rest = runs
    middle = "".join(f"(?>(?:[^/]*+/)*?{run})" for run in rest[:-1] if run)
    if rest and not rest[-1]:
        return first + middle
    return first + middle + (f"(?:[^/]*+/)*?{rest[-1]}" if rest else "") + r"\Z"


def _name_regex(name: str) -> str:
    runs = [""]
    for token in _TOKEN.findall(name):
        if token == "*":
            runs.append("")
        elif token == "?":
            runs[-1] += "[^/]"
        elif token[0] == "[" and len(token) > 2:
            negated = token[1] in "!^" and len(token) > 3
            members = re.sub(r"([\\\[\]^&~|])", r"\\\1", token[1 + negated : -1])
            runs[-1] += f"[^/{members}]" if negated else f"[{members}]"
        else:
            runs[-1] += re.escape(token.removeprefix("\\") or token)
    first, *rest = runs
    return first + "".join(f"(?>[^/]*?{run})" for run in rest[:-1] if run) + (f"[^/]*{rest[-1]}" if rest else "")
