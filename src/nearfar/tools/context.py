"""What the dispatcher hands to a running tool."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar, cast

from nearfar.permissions.gate import Gate
from nearfar.settings import Settings

if TYPE_CHECKING:
    from nearfar.sources.target import Place, Root
    from nearfar.urls import Url

Progress = Callable[[float, float | None, str], None]
"""Receives the work done, the total if known, and a message."""


class Resource(Protocol):
    async def aclose(self) -> None: ...


SomeResource = TypeVar("SomeResource", bound=Resource)
Resources = dict[Callable[[Settings], Resource], Resource]


class Context:
    root: "Root"
    """For a file tool: the root, showing only what this call may see."""
    place: "Place"
    """For a file tool: its `path` argument, admitted by the gate and known to exist."""
    url: "Url"
    """For a tool whose subject is a URL: that URL, admitted by the gate."""

    def __init__(
        self, settings: Settings, gate: Gate, redact: Callable[[str], str], progress: Progress, resources: Resources
    ) -> None:
        self.settings = settings
        self.gate = gate
        """For the web client, which meets addresses and redirects that the dispatcher cannot foresee."""
        self.redact = redact
        """Replies are redacted anyway. A tool that cuts text redacts first, so that no secret is cut in two."""
        self.progress = progress
        """Safe to call from any thread."""
        self._resources = resources

    def resource(self, make: Callable[[Settings], SomeResource]) -> SomeResource:
        """The toolkit's one instance of `make(settings)`, made on first use and closed with the toolkit."""
        if make not in self._resources:
            self._resources[make] = make(self.settings)
        return cast(SomeResource, self._resources[make])
