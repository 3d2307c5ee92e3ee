"""Turning one download into what it adds to a site's record. This runs in a worker, as it parses untrusted bytes."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Literal, NamedTuple
from urllib.parse import unquote

from nearfar.documents.conversion import convert
from nearfar.documents.document import Block, ConversionOptions, Document, ReaderInput
from nearfar.documents.lookup.index import PassageIndex, PassageMap, WordIndex
from nearfar.documents.media import decode, format_of
from nearfar.documents.sections import Sections
from nearfar.documents.signposts import docsify_file
from nearfar.permissions.redaction import Redactor
from nearfar.sites import indexes
from nearfar.sites.links import Link, html_links, markdown_links
from nearfar.sites.pageset import OpenPage, title_of
from nearfar.sites.scope import is_page, is_source_file, resolve
from nearfar.text.urls import Url, parse_url

LISTING_LINKS = 200
LISTING_SHARE = 0.5
"""A page with so many links, which make up this share of its text, is a list of other pages and is not searched."""

State = Literal["unread", "read", "failed", "missing", "disallowed", "skipped", "dropped"]
"""A `failed` page is tried again, and a `missing` one is not. What is `skipped` was no page of the site.
A `dropped` one is not read, as it belongs to a series of addresses that may have no end."""


class ReadOutcome(NamedTuple):
    """What reading one page or index file gave: its content and links, or why there are none."""

    target: str
    state: State
    cause: str = ""
    """Why the read failed, in our own words."""
    asked: str = ""
    """The target that redirected to this one."""
    is_index_file: bool = False
    is_storable: bool = True
    title: str = ""
    links: Sequence[Link] = ()
    """The links to pages of the site. Each reference is a target."""
    index_files: Sequence[Link] = ()
    language: str = ""
    digest: str = ""
    packed: bytes = b""
    """The compressed document. This and `words` are empty if the page has nothing to search."""
    words: WordIndex | None = None


def read_page(
    body: bytes,
    content_type: str | None,
    url: Url,
    folder: str,
    options: ConversionOptions,
    redact: Redactor,
    is_docsify: bool = False,
) -> ReadOutcome:
    kind = format_of(body, content_type, url.target.partition("?")[0]).name
    if kind not in ("html", "markdown", "text") or is_source_file(url.target, kind):
        return ReadOutcome(url.target, "skipped")
    outcome = ReadOutcome(url.target, "read")
    if kind == "html":
        found = html_links(redact.in_markup(body), content_type, str(url))
        base = parse_url(found.base) if found.base.startswith(f"{url.origin}/") else url
        files = _resolved(map(Link, indexes.files_named_by(found.scripts, found.named_index)), base)
        outcome = outcome._replace(links=_pages(found.links, base, folder), index_files=files, language=found.language)
        if len(outcome.links) > LISTING_LINKS and found.link_share > LISTING_SHARE:
            return outcome
    elif kind == "markdown":
        links, base = markdown_links(redact(decode(body, content_type))), url
        if is_docsify:  # Its links are routes, which start at the site's folder.
            local = (each for each in links if "//" not in each.reference and re.match("[^#]|#/", each.reference))
            links = [each._replace(reference=docsify_file(each.reference.replace(".md#", ".md?id="))) for each in local]
            base = url._replace(target=folder)
        outcome = outcome._replace(links=_pages(links, base, folder))
        if is_docsify and url.target.endswith("/_sidebar.md"):
            return outcome
    sections = convert(ReaderInput(body, content_type, str(url), options, redact), kind)
    document = sections.document
    if document.needs_scripts and not outcome.links:
        return outcome._replace(state="missing", cause="needs JavaScript")
    outcome = outcome._replace(cause="needs JavaScript" * document.needs_scripts)
    return outcome._replace(title=title_of(sections), packed=_pack(document), words=PassageIndex(sections).words)


def read_index(file: indexes.IndexFile, url: Url) -> ReadOutcome:
    links, files = indexes.read_index(file)
    return ReadOutcome(file.target, "read", links=_pages(links, url, file.folder), index_files=_resolved(files, url))


def unpack(packed: bytes, url: str) -> OpenPage:
    fields = json.loads(zlib.decompress(packed))
    sections = Sections(Document(**fields | {"blocks": list(map(Block._make, fields["blocks"]))}))
    return OpenPage(url, sections, PassageMap(sections))


def _pack(document: Document) -> bytes:
    # Sets are sorted, since their order differs between workers and an unchanged page must give the same bytes.
    return zlib.compress(json.dumps(vars(document), default=sorted).encode(), 3)


def _pages(links: Iterable[Link], base: Url, folder: str) -> list[Link]:
    wanted = cache(partial(is_page, folder=folder, is_among_html=".htm" in base.target))
    return [link for link in _resolved(links, base) if wanted(link.reference)]


def _resolved(links: Iterable[Link], base: Url) -> list[Link]:
    target_of = cache(partial(resolve, base))
    parted = ((link, *link.reference.partition("#")) for link in dict.fromkeys(links))
    targets = ((link, target_of(address), fragment) for link, address, _, fragment in parted)
    return [link._replace(reference=target, fragment=unquote(fragment)) for link, target, fragment in targets if target]
