"""Link targets, resolved as a browser does and written as briefly as they can be."""

import re
from urllib.parse import quote, urljoin

from nearfar.documents.html.characters import without_unseen

MAX_TARGET_CHARS = 2000

_FREE_TARGET_CHARS = 20_000
_TARGET_CHARS_PER_SOURCE_CHAR = 10
_ORIGIN = re.compile(r"[a-z]+://[^/?#]*")
# "/docs/a.html" or "https://example.com/a?b=1": nothing to resolve or escape. Most links are so, and `urljoin` is slow.
_ORDINARY = re.compile(r"(https?://[\w.-]+)?(?:/[\w%~-][\w%~.,+=&?:@-]{0,300}+){0,9}/?(?<=.)", re.ASCII)
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):")
_USELESS_SCHEMES = frozenset({"javascript", "data", "blob", "vbscript", "about"})
_PATH = re.compile(r"[^?#]*")
_TRACKING = re.compile(r"utm_\w+=|fbclid=|gclid=")
_UNSAFE = re.compile(r"[\s<>\\`|\"]")
_SIMPLE_PARENTHESES = re.compile(r"\([^()]*\)")


class LinkResolver:
    """The links of one page. `base` is what they resolve against, and `url` is where the page itself is."""

    def __init__(self, base: str, url: str, source_length: int) -> None:
        self._base = base
        self._origin = origin[0] if (origin := _ORIGIN.match(base[:MAX_TARGET_CHARS])) else ""
        self._page = url.partition("#")[0]
        self._targets: dict[str, str] = {}
        self._addresses: dict[str, str] = {}
        self._written: set[tuple[str, str]] = set()
        # One address can be written many times over: a `<base>`, or a link around many paragraphs. Repeats have a
        # budget of their own, so that they cannot use up that of the links that follow.
        self._budget = dict.fromkeys((False, True), _FREE_TARGET_CHARS + _TARGET_CHARS_PER_SOURCE_CHAR * source_length)
        self.repeated: set[str] = set()
        """The targets that were written again under the same label."""
        self.has_dropped = False
        """Whether a target was left out for its length."""

    def target(self, href: str, label: str | None = None) -> str:
        """Return the target to write for a link, or without a `label` for an image. It may be empty."""
        if (target := self._targets.get(href)) is None:
            target = self._targets[href] = self._resolve(href)
        if not target:
            return ""
        if is_repeat := (target, label) in self._written:
            self.repeated.add(target)
        elif label is not None:
            self._written.add((target, label))
        if len(target) > self._budget[is_repeat]:
            self.has_dropped = True
            return ""
        self._budget[is_repeat] -= len(target)
        return target

    def _resolve(self, href: str) -> str:
        if (ordinary := _ORDINARY.fullmatch(href)) and (ordinary[1] or len(self._origin) < MAX_TARGET_CHARS):
            target = href if ordinary[1] else self._origin + href
            if target != self._page and not _TRACKING.search(href):
                return target
        address, _, fragment = without_unseen(href.replace("\t", "").replace("\n", "")).strip().partition("#")
        if (absolute := self._addresses.get(address)) is None:
            absolute = self._addresses[address] = self._absolute(address)
        if address and not absolute:
            return ""
        if absolute == self._page and (fragment or not address):
            absolute = ""
        return _escape(f"{absolute}#{fragment}" if fragment else absolute)

    def _absolute(self, address: str) -> str:
        scheme = _SCHEME.match(address)
        if scheme and scheme[1].lower() in _USELESS_SCHEMES:
            return ""
        base = "" if scheme and len(self._base) > MAX_TARGET_CHARS else self._base
        if max(len(address), len(base)) > MAX_TARGET_CHARS:
            self.has_dropped = True
            return ""
        address = _PATH.sub(lambda path: path[0].replace("\\", "/"), address, count=1)
        try:
            address = urljoin(base, address)
        except ValueError:
            return ""
        path, _, query = address.partition("?")
        if _TRACKING.search(query):
            query = "&".join(pair for pair in query.split("&") if not _TRACKING.match(pair))
            return f"{path}?{query}" if query else path
        return address


def _escape(target: str) -> str:
    """Percent-encode what would end a Markdown link or a table cell."""
    target = _UNSAFE.sub(lambda unsafe: quote(unsafe[0]), without_unseen(target))
    if ("(" in target or ")" in target) and {"(", ")"} & set(_SIMPLE_PARENTHESES.sub("", target)):
        return target.replace("(", "%28").replace(")", "%29")
    return target
