"""The settings record, and the values that each field accepts."""

import math
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn
from urllib.parse import unquote

from nearfar.errors import ConfigError, ToolError
from nearfar.permissions.redaction import Redactor
from nearfar.permissions.secret_values import passwords_in, secrets_in_header
from nearfar.text import lazy_regex
from nearfar.text.urls import Url, parse_url, with_proxy_scheme
from nearfar.text.wording import did_you_mean
from nearfar.version import __version__

if TYPE_CHECKING:
    from nearfar.search_backend import SearchBackend

MAX_LENGTH_LIMIT = 1_000_000
BACKEND_NAMES = ("brave", "searxng", "tavily", "duckduckgo")

_XDG_FOLDERS = {"config": ".config", "cache": ".cache", "state": ".local/state"}
_VARIABLE = lazy_regex(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)")
_TOKEN = lazy_regex(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# socks5://me:p%40ss@proxy.example.com:1080
_PROXY_URL = lazy_regex(r"(?i)(?:https?|socks5h?)://(?:[^\s/?#]*@)?(?:[\w.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?/?")


@dataclass(frozen=True, repr=False)
class Credentials:
    """Headers and cookies for one origin. `${NAME}` in a value stands for that environment variable."""

    origin: str
    headers: Mapping[str, str] = field(default_factory=dict)
    cookies: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            url = parse_url(self.origin)
        except ToolError as error:
            raise ConfigError(f"credentials for {self.origin!r}: {error}") from None
        if url.target != "/":
            raise ConfigError(f"credentials for {self.origin!r}: give the origin alone, {url.origin}")
        object.__setattr__(self, "origin", url.origin)
        for key, table in (("headers", self.headers), ("cookies", self.cookies)):
            if not isinstance(table, Mapping) or not all(
                _TOKEN.fullmatch(name) and isinstance(value, str) for name, value in table.items()
            ):
                raise ConfigError(f"credentials for {self.origin}: {key} must be a table of names and strings")

    def __repr__(self) -> str:
        return f"Credentials({self.origin!r})"

    def request_headers(self) -> dict[str, str]:
        """The headers to send, named in lower case, with variables filled in."""
        headers = {name.lower(): self._fill(value) for name, value in self.headers.items()}
        if self.cookies:
            headers["cookie"] = "; ".join(f"{name}={self._fill(value)}" for name, value in self.cookies.items())
        return headers

    def secrets(self) -> Iterator[str]:
        for name, value in (*self.headers.items(), *self.cookies.items()):
            # An unset variable stays as it is written, so that `Bearer` is not left over and taken for the token.
            filled = _VARIABLE.sub(lambda found: _value_of(found[1] or found[2]) or found[0], value)
            secrets = secrets_in_header(name, filled.strip())
            yield from (each.strip() for each in secrets if not _VARIABLE.fullmatch(each))

    def _fill(self, template: str) -> str:
        def value_of(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            if not (value := _value_of(name)):
                raise ToolError(f"The credentials for {self.origin} need the variable {name}, which is not set.")
            return value

        if not _fits_header(filled := _VARIABLE.sub(value_of, template)):
            raise ToolError(f"A credential for {self.origin} holds a line break or a character that is not ASCII.")
        return filled.strip()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that can be configured, rules aside. A bad value raises ConfigError."""

    timeout: float = 30.0
    """Seconds for a whole call, not counting the time that a person takes to answer."""
    max_length: int = 50_000
    max_reply_bytes: int = 0
    """A further limit on a reply's content, as UTF-8, for clients that count bytes. 0 is none."""
    max_image_bytes: int = 700_000
    """The most bytes of images in a reply. As base64 they stay under the 1 MB that some clients allow. 0 sends none."""
    group_hits: bool = False
    """Whether a search with context is grouped by file unless it asks for another output."""
    show_definitions: bool = False
    """Whether a search that plainly seeks a definition, and finds at most three, shows them."""
    fold_docs: bool = False
    """Whether a long doc comment in a definition that is read by name is folded to its first paragraph."""
    max_download_bytes: int = 20_000_000
    user_agent: str = f"nearfar/{__version__} (AI agent)"
    respect_robots: bool = False
    proxy_url: str | None = field(default=None, repr=False)
    """The proxy for pages and searches, in place of all the proxy variables. Empty means none."""
    no_proxy: str | Sequence[str] | None = None
    """The hosts to reach without the proxy, in place of NO_PROXY."""
    fake_ip_dns: bool = False
    """Whether a VPN answers for every name with an address in 198.18.0.0/15, which then does not count as private."""
    cache_dir: str | os.PathLike[str] | None = None
    max_cache_bytes: int = 200_000_000
    """The size limit of the web cache on disk. 0 keeps pages off the disk."""
    max_clone_bytes: int = 500_000_000
    """The size limit of the remote repositories and revisions on disk, each and together."""
    python_environment: str | os.PathLike[str] | None = None
    """The project's Python environment or its interpreter, where that cannot be told. Relative to the first root."""
    catalog_url: str | Sequence[str] | None = None
    """A team's OpenSearch cluster. Several of its nodes, as a list or with commas, are tried in turn."""
    catalog_index: str = "nearfar"
    """What the names of the catalog's two indexes start with."""
    index: bool = False
    browser_path: str | None = None
    reranker: str | os.PathLike[str] | None = None
    """A cross-encoder that reorders the passages for a web query: its name on the Hugging Face hub, or its folder."""
    credentials: Sequence[Credentials] = ()
    search_backends: "Sequence[str | SearchBackend]" = ()
    """The backends to try, in order, by name or as your own objects. Empty means every one that is configured."""
    brave_api_key: str | None = field(default=None, repr=False)
    brave_url: str = "https://api.search.brave.com/res/v1/web/search"
    searxng_url: str | None = None
    tavily_api_key: str | None = field(default=None, repr=False)
    tavily_url: str = "https://api.tavily.com/search"
    duckduckgo_url: str = "https://html.duckduckgo.com/html/"
    server_token: str | None = field(default=None, repr=False)
    """The bearer token that clients of `nearfar serve --http` must present."""

    def __post_init__(self) -> None:
        if type(self.timeout) not in (int, float) or not 0 < self.timeout < math.inf:
            self._reject("timeout", "a number of seconds above 0")
        for name, least, most in (
            ("max_length", 1, MAX_LENGTH_LIMIT),
            ("max_reply_bytes", 0, 4 * MAX_LENGTH_LIMIT),
            ("max_image_bytes", 0, 20_000_000),
            ("max_download_bytes", 1, 2**31),
            ("max_cache_bytes", 0, 2**40),
            ("max_clone_bytes", 1, 2**40),
        ):
            if type(getattr(self, name)) is not int or not least <= getattr(self, name) <= most:
                self._reject(name, f"a whole number from {least} to {most:,}")
        for name in ("respect_robots", "fake_ip_dns", "group_hits", "show_definitions", "fold_docs", "index"):
            if not isinstance(getattr(self, name), bool):
                self._reject(name, "true or false")
        for name in ("cache_dir", "browser_path", "python_environment"):
            if not isinstance(getattr(self, name), str | os.PathLike | None):
                self._reject(name, "a path")
        if not isinstance(self.reranker, str | os.PathLike | None):
            self._reject("reranker", "a model's name or folder")
        for name in ("brave_url", "tavily_url", "duckduckgo_url", *(["searxng_url"] if self.searxng_url else [])):
            if not re.fullmatch(r"(?i)https?://[^\s/]\S*", str(getattr(self, name))):
                self._reject(name, "a URL that starts with http:// or https://")
        if not self.user_agent or not _fits_header(self.user_agent):
            self._reject("user_agent", "one line of ASCII text")
        for name in ("brave_api_key", "tavily_api_key", "server_token"):
            if getattr(self, name) is not None and not _fits_header(getattr(self, name)):
                raise ConfigError(f"{name} must be one line of ASCII text.")
        self._check_proxy()
        self._check_catalog()
        self._check_lists()

    def _check_catalog(self) -> None:
        given = self.catalog_url if isinstance(self.catalog_url, list | tuple) else [self.catalog_url or ""]
        try:
            if not all(isinstance(each, str) for each in given):
                raise ToolError("")
            for url in self.catalog_urls:
                parse_url(url)
        except ToolError:  # The value is not quoted, as it may hold a password.
            raise ConfigError("catalog_url must be an http:// or https:// URL, or a list of them.") from None
        if not isinstance(self.catalog_index, str) or not re.fullmatch(
            r"[a-z0-9][a-z0-9_.-]{0,99}", self.catalog_index
        ):
            self._reject("catalog_index", "a name of lower-case letters, digits and _.-")

    def _check_proxy(self) -> None:
        if self.proxy_url not in (None, "") and not _is_proxy(self.proxy_url):
            raise ConfigError(  # The value is not quoted, as it may hold a password.
                "proxy_url must be an http://, https:// or socks5:// URL with no path, such as "
                "http://user:password@proxy.example.com:3128. Percent-encode any / ? # or space in the password."
            )
        entries = self.no_proxy if isinstance(self.no_proxy, list | tuple) else [self.no_proxy]
        if self.no_proxy is not None and not all(isinstance(entry, str) for entry in entries):
            self._reject("no_proxy", 'a list of hosts, such as ["localhost", "example.com", "10.0.0.0/8"]')

    def _check_lists(self) -> None:
        if not isinstance(self.credentials, list | tuple) or not all(
            isinstance(each, Credentials) for each in self.credentials
        ):
            raise ConfigError("credentials must be a list of Credentials.")
        if not isinstance(self.search_backends, list | tuple):
            self._reject("search_backends", f"a list of names from {', '.join(BACKEND_NAMES)}")
        for name in self.search_backends:
            if name not in BACKEND_NAMES and not (hasattr(name, "name") and hasattr(name, "search")):
                hint = did_you_mean(str(name), BACKEND_NAMES)
                raise ConfigError(f"search_backends has {name!r}; the backends are {', '.join(BACKEND_NAMES)}.{hint}")

    def _reject(self, name: str, expected: str) -> NoReturn:
        raise ConfigError(f"{name} must be {expected}, not {getattr(self, name)!r}.")

    @property
    def cache_folder(self) -> Path:
        """`cache_dir`, or else the platform's cache folder for this user. It may not exist yet."""
        if self.cache_dir:
            return Path(self.cache_dir).expanduser()
        return own_folder("cache")

    @property
    def catalog_urls(self) -> list[str]:
        given = [self.catalog_url] if isinstance(self.catalog_url, str) else self.catalog_url or []
        return [url for text in given for url in re.split(r"(?i)[\s,]+(?=https?://)", text.strip()) if url]

    def secrets(self) -> list[str]:
        """The values that must never be shown."""
        keys = (self.brave_api_key, self.tavily_api_key, self.server_token)
        found = [key.strip() for key in keys if key] + [value for each in self.credentials for value in each.secrets()]
        proxy = with_proxy_scheme(self.proxy_url or "")
        urls = (self.brave_url, self.searxng_url or "", self.tavily_url, self.duckduckgo_url, proxy)
        return found + [password for url in (*urls, *self.catalog_urls) for password in passwords_in(url)]

    @property
    def has_search_backend(self) -> bool:
        """Whether the user has chosen where web searches go."""
        return bool(self.search_backends or self.brave_api_key or self.tavily_api_key or self.searxng_url)

    def would_leak(self, url: Url) -> bool:
        """Whether a request for the URL would send a known secret to a server other than the one that it is for."""
        own = [value for each in self.credentials if each.origin == url.origin for value in each.secrets()]
        redact, sent = self.redactor(), f"{url.userinfo}@{url.target}"
        in_host = redact.knows_any_in(url.host, ignore_case=True)
        return in_host or any(redact.knows_any_in(text, but=own) for text in (sent, unquote(sent)))

    def redactor(self) -> Redactor:
        """Return a new redactor, for these secrets and those that the environment has now."""
        return Redactor(self.secrets(), os.environ)


def own_folder(kind: Literal["config", "cache", "state"]) -> Path:
    """Return the platform's folder of that kind for nearfar."""
    # Importing platformdirs takes a tenth of a search's start-up, and on Linux the answer is this simple.
    if sys.platform == "linux":
        home = os.path.join(os.environ.get("HOME", ""), _XDG_FOLDERS[kind])
        for base in filter(os.path.isabs, (os.environ.get(f"XDG_{kind.upper()}_HOME", ""), home)):
            return Path(base, "nearfar")
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")("nearfar", appauthor=False))


def _value_of(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _is_proxy(value: Any) -> bool:
    found = _PROXY_URL.fullmatch(with_proxy_scheme(value.strip())) if isinstance(value, str) else None
    return found is not None and int(found[1] or 0) < 2**16


def _fits_header(value: Any) -> bool:
    return isinstance(value, str) and value.isascii() and value.isprintable()
