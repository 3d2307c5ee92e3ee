"""What a web search backend is given, and what it returns. The public name of all this is `nearfar.web.backends`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from nearfar.errors import NearfarError

if TYPE_CHECKING:
    import httpx2

Freshness = Literal["day", "week", "month", "year"]


class Query(NamedTuple):
    text: str
    max_results: int = 5
    freshness: Freshness | None = None
    site: str | None = None
    """A host, perhaps with a path, such as `docs.python.org/3`."""

    @property
    def text_with_site(self) -> str:
        """The text with the `site:` operator that most engines read."""
        return f"{self.text} site:{self.site}" if self.site else self.text


class Hit(NamedTuple):
    """One result, in plain text."""

    title: str
    url: str
    snippet: str = ""


class SearchFailure(NearfarError):
    """A backend could not answer. The message gives the cause, and then the remedy."""

    def __init__(self, *message: object, quoted: str = "") -> None:
        """`quoted` is what the service said. The reply shows it between the marks around untrusted text."""
        super().__init__(*message)
        self.quoted = quoted


class SearchBackend(Protocol):
    @property
    def name(self) -> str: ...

    async def search(self, query: Query, client: "httpx2.AsyncClient") -> Sequence[Hit]:
        """The hits, best first. Return none only if the service found none; otherwise raise SearchFailure.

        `client` brings the toolkit's proxies, certificates, User-Agent and limits on time and size.
        """
        ...
