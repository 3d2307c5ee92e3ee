"""Plain text handling that every layer needs: decoding, path patterns, and text that is safe to print."""

import re
from typing import Any, AnyStr, cast


class _LazyRegex:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = member = getattr(re.compile(*self._source), name)
        return member


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a regex that is compiled on first use, for the modules that every command imports."""
    return cast("re.Pattern[AnyStr]", _LazyRegex(pattern, flags))
