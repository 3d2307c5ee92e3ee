"""The errors that nearfar raises."""

from typing import Any


class NearfarError(Exception):
    """The base of every error raised on purpose. The message says what failed and what to try."""


class ConfigError(NearfarError, ValueError):
    """A setting, rule, skill or tool declaration is wrong. Raised at start-up, never by a call."""


class ToolError(NearfarError):
    """A call failed. The model reads `Error: ` and the message; `data` becomes the result's data."""

    def __init__(self, message: str, data: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.data = data or {}


class Refused(ToolError):
    """The gate stopped a call."""


class WorkerFailed(NearfarError):
    """A worker process crashed or ran out of memory. The message is a clause. The pool still works."""


class NobodyToAsk(NearfarError):
    """Raised by an `approve` function that cannot put this question to anyone.

    The call is then refused with the rule that would allow it, instead of being reported as declined.
    """
