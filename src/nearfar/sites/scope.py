"""Which addresses are pages of a site, judged by the address alone. A page is named by its target: path and query."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from urllib.parse import unquote

from nearfar.errors import ToolError
from nearfar.text.urls import Url, join_url
from nearfar.web.visits import may_act

MAX_TARGET_CHARS = 400
MAX_FOLDER_DEPTH = 12

_NOT_TEXT = re.compile(
    r"\.(?:png|jpe?g|gif|svgz?|webp|avif|ico|bmp|tiff?|e?ps|pdf|epub|docx?|xlsx?|pptx?|od[tsp]|mp[34]|web[ma]|ogg|wav|mov"
    r"|avi|zip|t?gz|t?bz2?|t?xz|zst|7z|rar|tar|jar|whl|deb|rpm|dmg|pkg|apk|msi|exe|dll|so|bin|iso|wasm|woff2?|[ot]tf|eot"
    r"|m(?:in\.)?js|inv|db|sqlite|ipynb|patch|diff|asc|sig)$",
    re.IGNORECASE,
)
# `stdio.h` and `Array.map` are files among pages that end in `.html`. In a wiki they are the subjects of pages.
_FILE_AMONG_HTML = re.compile(r"\.(?:css|map|json|xml|rss|atom|csv|c|h|cc|cpp|java)$", re.IGNORECASE)
# What generators publish beside the manual: its sources, the code that it documents, and all of it on one page.
_COPY = re.compile(
    r"/(?:_sources|_modules|_static|_downloads|src-html|singlehtml|class-use)/|(?:_source|\.rs|-members)\.html$"
    r"|/(?:print\.html|print_page/|llms-full\.txt)$"
)
# `node.js` and `setup.py` are as often the subject of a page as they are a file. The answer's type tells.
_SUBJECT_OR_FILE = re.compile(r"\.(?:js|py|rs|sh)$", re.IGNORECASE)
_PLAIN_TARGET = re.compile(r"(?:/(?![./]|%2[Ee])[\w~%!$&'()*+,=:@.-]*+)++(?:\?[\w~%&+,=:/.-]++)?", re.ASCII)
_LANGUAGE_PARAMETER = re.compile(r"&(?:lang|language|locale|hl|uselang)=[^&]*")
_TRACKING = re.compile(r"(?:utm_\w+|highlight|gclid|fbclid)=[^&]*&?")
_FOLDER_PAGE = re.compile(r"(?<=/)index\.html?$")

_LANGUAGES = "ar|bg|bn|ca|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|id|it|ja|ko|nb|nl|pl|pt|ro|ru|sk|sr|sv|th|tr|uk|vi|zh"
# `/pt-br/`, `/zh_Hans/`, or before a file's ending, `.de.`
_LANGUAGE = re.compile(rf"(?<=/)(?:{_LANGUAGES})(?:[-_][A-Za-z]{{2,4}})?/|(?<=\.)(?:{_LANGUAGES})\.(?=html$)")
_NAMED_VERSIONS = ("dev", "devel", "nightly", "next", "master", "main", "latest", "current", "stable")
"""Names of versions, with the most wanted last."""
# `/15/`, `/v2.4/`, `/3.x/` or `/stable/`, with a page below it. A year is no version.
_VERSION = re.compile(rf"(?<=/)(?:v?\d{{1,3}}(?:\.(?:\d{{1,4}}|x)){{0,3}}|{'|'.join(_NAMED_VERSIONS)})/(?=.)")


def folder_of(target: str) -> str:
    return target.partition("?")[0].rpartition("/")[0] + "/"


def with_edition(folder: str, path: str) -> str:
    """Lengthen a folder up to the last version or language that a path under it names, as in `/docs/en/2.4/`."""
    editions = (found for pattern in (_LANGUAGE, _VERSION) for found in pattern.finditer(f"{path} ", len(folder)))
    return path[: max((found.end() for found in editions if found[0].endswith("/")), default=len(folder))]


def page_key(target: str) -> str:
    """Make a key that is equal for two spellings of one page's address, such as `a/` and `a/index.html`."""
    target = unquote(target)
    return (_FOLDER_PAGE.sub("", target) if "/index.htm" in target else target).rstrip("/")


def resolve(base: Url, reference: str) -> str | None:
    """The target that a link leads to, if it is on the same origin."""
    if _PLAIN_TARGET.fullmatch(reference):  # A sitemap has tens of thousands of these, which need no parsing.
        url = Url(base.scheme, base.host, base.port, reference)
    else:
        try:
            url = join_url(base, reference)
        except ToolError:
            return None
    if url[:3] != base[:3] or len(url.target) > MAX_TARGET_CHARS:
        return None
    path, _, query = url.target.partition("?")
    return f"{path}?{query}" if (query := _TRACKING.sub("", query).rstrip("&")) else path


def is_page(target: str, folder: str, *, is_among_html: bool) -> bool:
    """Whether a target is worth a request: it is in the folder, and is no binary, source view or endless path."""
    path = target.partition("?")[0]
    if not path.startswith(folder) or (is_among_html and _FILE_AMONG_HTML.search(path)):
        return False
    steps = path[len(folder) :].split("/")
    is_endless = len(steps) > MAX_FOLDER_DEPTH or len(steps) - len(set(steps)) > 2
    return not (is_endless or _NOT_TEXT.search(path) or _COPY.search(path, len(folder) - 1) or may_act(target))


def is_source_file(target: str, kind: str) -> bool:
    path = target.partition("?")[0]
    return kind != "html" and bool(_SUBJECT_OR_FILE.search(path) or _FILE_AMONG_HTML.search(path))


def series_of(target: str, source: str) -> str:
    """Name the series of addresses that a link from the page `source` may belong to, if that could go on for ever.

    A calendar's and a filter's do. One parameter that names a page, as a wiki's `?title=` does, makes no series.
    """
    path, _, query = target.partition("?")
    is_next = query and re.sub(r"=[\d-]+", "", target) == re.sub(r"=[\d-]+", "", source)
    return path if is_next or "&" in _LANGUAGE_PARAMETER.sub("", query) else ""


def other_editions(targets: Sequence[str], folder: str, language: str) -> set[int]:
    """Find the positions in `targets` of translations, and of other versions than the newest.

    A folder such as `de/` or `2.4/` is an edition only if one of its pages has a twin, whose address differs in just
    that. `language` is the one to keep.
    """
    others: set[int] = set()
    keys = cache(lambda: set(map(page_key, targets)))
    for pattern in (_LANGUAGE, _VERSION):
        members: dict[tuple[str, str], list[int]] = defaultdict(list)
        twins: dict[tuple[str, str], set[str]] = defaultdict(set)
        for number, target in enumerate(targets):
            if number not in others and (found := pattern.search(target, len(folder))):
                before, after = target[: found.start()], target[found.end() :]
                members[before, found[0]].append(number)
                twins[before, page_key(f"/{after}")] |= (
                    {found[0], ""} if page_key(before + after) in keys() else {found[0]}
                )
        beaten = set()
        for (before, rest), names in twins.items():
            if not rest and len(names) > 1:
                names.discard("")  # Above the editions' own home pages there is often just a list of them.
            best = max(names, key=lambda name: _preference(name, language))
            beaten |= {(before, name) for name in names - {best, ""}}
        others.update(number for edition in beaten for number in members[edition])
    return others


def _preference(edition: str, language: str) -> tuple[object, ...]:
    name = edition.rstrip("/.")
    stability = _NAMED_VERSIONS.index(name) - _NAMED_VERSIONS.index("main") - 0.5 if name in _NAMED_VERSIONS else 0
    numbers = [int(number) for number in re.findall(r"\d+", name)]
    return not name, name[:2] == language, name[:2] == "en", stability, numbers, name
