"""Where a page leads if it is only a way there: by a refresh, or as the shell of a viewer of API descriptions."""

import re
from contextlib import suppress
from html import unescape
from typing import Literal, NamedTuple

from turbohtml import Document

from nearfar.documents.media import decode, format_of
from nearfar.errors import ToolError
from nearfar.text.urls import join_url, parse_url

MAX_SIGNPOST_BYTES = 100_000
MAX_OWN_CHARS = 500
"""The most text that a page may have of its own and still be taken for a signpost."""

_MAX_URL_CHARS = 500
_QUOTED = r"""\s*["'`]([^"'`\s$]{1,500})["'`]"""
_SCRIPTED_MOVE = re.compile(rf"location(?:\.href)?\s*={_QUOTED}|location\.replace\({_QUOTED}")
_VIEWERS = "#swagger-ui, redoc, rapi-doc, elements-api, #api-reference"
_SPEC_ATTRIBUTES = ("spec-url", "apidescriptionurl", "data-url", "data-source", "data-spec-url")
_VIEWER_CALL = re.compile(r"SwaggerUI|Redoc\.init|createApiReference|\"urls\"\s*:|\"configUrl\"\s*:|configObject")
# Springdoc keeps Swagger UI's sample address beside that of its own settings, so this one comes first.
_CONFIG_ADDRESS = re.compile(rf"""configUrl["']?\s*:{_QUOTED}""")
_SPEC_ADDRESS = re.compile(rf"""(?:\burl["']?\s*:|Redoc\.init\(){_QUOTED}""")
_SETTINGS_SCRIPT = re.compile(r"(?:^|/)(?:swagger-initializer|swagger-ui-init|index)\.js(?:\?|\Z)")


class Signpost(NamedTuple):
    kind: Literal["forward", "viewer", "settings", "docsify"]
    """`settings` is a viewer's script or configuration, which names the description in its turn."""
    url: str
    base: str = ""
    """The folder of a docsify site's Markdown files."""


def signpost_in(
    body: bytes, content_type: str | None, url: str, route: str = "", is_settings: bool = False
) -> Signpost | None:
    """Find where a small page or a viewer's settings lead. `route` is the fragment that was asked for."""
    # Every fetch imports this module, and only a worker needs the converter.
    from nearfar.documents.html.reading.parsing import parse_page
    from nearfar.documents.html.threads.post import prose_chars

    if is_settings:
        return _spec_named_in(decode(body, content_type), url, url)
    if format_of(body, content_type, url.partition("?")[0]).name != "html":
        return None
    tree = parse_page(body, content_type)
    base, scripts = tree.base_url(url), " ".join(each.text for each in tree.iter_elements("script"))
    if prose_chars(tree.select_one("body") or tree) > MAX_OWN_CHARS:
        return None
    if "$docsify" in scripts:
        return _docsify_page(scripts, base, route)
    if found := _viewed_file(tree, scripts, base, url):
        return found
    moved = _SCRIPTED_MOVE.search(scripts) if len(scripts) < _MAX_URL_CHARS else None
    refresh = tree.meta_refresh(url)
    targets = fetchable([refresh[1]] if refresh else [moved[1] or moved[2]] if moved else [], base, url)
    return Signpost("forward", targets[0]) if targets else None


def docsify_file(route: str) -> str:
    """Return the Markdown file that a docsify route such as `/guide?id=start` stands for, with its fragment."""
    path, _, section = route.removeprefix("#").lstrip("/").partition("?id=")
    path = f"{path}README.md" if not path or path.endswith("/") else path if "." in path[-5:] else f"{path}.md"
    return f"./{path}#{section}" if section else f"./{path}"


def fetchable(references: list[str], base: str, own: str) -> list[str]:
    urls = []
    for reference in references:
        with suppress(ToolError):
            urls.append(str(join_url(parse_url(base), reference)))
    return [url for url in dict.fromkeys(urls) if url != own and len(url) <= _MAX_URL_CHARS]


def _viewed_file(tree: Document, scripts: str, base: str, own: str) -> Signpost | None:
    viewers = tree.select(_VIEWERS)
    named = [address for viewer in viewers for name in _SPEC_ATTRIBUTES if (address := viewer.attr(name))]
    if targets := fetchable(named, base, own):
        return Signpost("viewer", targets[0])
    if found := _spec_named_in(unescape(scripts), base, own):
        return found
    sources = [each.attr("src") or "" for each in tree.iter_elements("script")] if viewers else []
    targets = fetchable(list(filter(_SETTINGS_SCRIPT.search, sources)), base, own)
    return Signpost("settings", targets[0]) if targets else None


def _spec_named_in(script: str, base: str, own: str) -> Signpost | None:
    if not _VIEWER_CALL.search(script) or '"swaggerDoc"' in script:  # With that, the script holds the description.
        return None
    if not script.startswith("{") and (targets := fetchable(_CONFIG_ADDRESS.findall(script)[:1], base, own)):
        return Signpost("settings", targets[0])
    targets = fetchable(_SPEC_ADDRESS.findall(script)[:1], base, own)
    return Signpost("viewer", targets[0]) if targets else None


def _docsify_page(scripts: str, base: str, route: str) -> Signpost | None:
    def setting(name: str) -> str:
        found = re.search(rf"""\b{name}["']?\s*:{_QUOTED}""", scripts)
        return found[1] if found else ""

    folders = fetchable([f"{setting('basePath').rstrip('/') or '.'}/"], base, "")
    is_home = not route.startswith("/") or route == "/"
    files = folders and fetchable(
        [(is_home and setting("homepage")) or docsify_file("" if is_home else route)], folders[0], ""
    )
    return Signpost("docsify", files[0], folders[0]) if files else None
