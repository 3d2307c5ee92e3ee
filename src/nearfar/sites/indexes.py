"""The index files that sites publish: where to look for them, and the links in each. This parses untrusted bytes."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from html import unescape
from itertools import islice
from posixpath import commonpath
from typing import Any, NamedTuple

from nearfar.documents.media import decode, gunzip
from nearfar.sites.links import MAX_LINKS, Link, markdown_links
from nearfar.sites.scope import folder_of

MAX_UNPACKED_BYTES = 30_000_000
MAX_NESTED_SITEMAPS = 10

_SPHINX, _MKDOCS, _JAVADOC = ("objects.inv", "searchindex.js"), ("search/search_index.json",), ("type-search-index.js",)
# The script of a generator's theme, which shows where the root of its output is, and the files to be found there.
_SIGNS = [
    (re.compile(r"(.*)_static/(?:doctools|documentation_options)\.js"), _SPHINX),
    (re.compile(r"(.*)search/main\.js"), _MKDOCS),
    (re.compile(r"(.*)assets/javascripts/bundle"), (*_MKDOCS, "search.json")),  # Material for MkDocs, or Zensical
    (re.compile(r"(.*)(?:script-(?:dir/jquery|files/)|jquery/jszip/)"), _JAVADOC),
    (re.compile(r"(.*)\bbook\.js"), ("searchindex.js",)),  # mdBook
    (re.compile(r"(.*)navtreedata\.js"), ("navtreedata.js",)),  # Doxygen, as are the next two.
    (re.compile(r"(.*)menudata\.js"), ("menudata.js",)),
    (re.compile(r"(.*)search/searchdata\.js"), ("search/searchdata.js",)),
]

# `os.walk py:function 1 library/os.html#$ -`
_INVENTORY_LINE = re.compile(r"^(.{1,300}?) (\w+:\S+) -?\d+ (\S*) (.*)$", re.MULTILINE)
# A string, which is left alone, or a key without quotes, as Sphinx before 5 wrote them: `{docnames:[`.
_STRING_OR_BARE_KEY = re.compile(r'"(?:[^"\\]++|\\.)*+"|(?<=[{,])([\w$]++)(?=:)')
_PARSED_STRING = re.compile(r"JSON\.parse\('")
_ORIGIN = re.compile(r"^(?:\w+:)?//[^/?#]*")
_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?([^<\s\]]+)")
_ADDRESS_LINE = re.compile(r"^(https?://[^\s<>]++)\s*?$", re.MULTILINE)
# `[ "Modules", "modules.html", null ]` or `{text:"Modules",url:"modules.html"}`
_MENU_ENTRY = re.compile(r'"([^"\n]{1,200})", ?(?:url:)?"([^"\n]{1,400}\.html[^"\n]{0,200})"')
# `['abs_0',['abs',['../a.html#a51',1,'Eigen'],['../b.html#a8',1,'Eigen::Array']]],`
_SEARCH_NAME = re.compile(r"\s*\['[^']*',\['([^']+)',")
_SEARCH_LINK = re.compile(r"\['([^']+)',\d,'([^']*)'\]")


class IndexFile(NamedTuple):
    target: str
    folder: str
    """The site's folder."""
    page_ending: str
    """What the site's page addresses end in, `.html` or `/`, which Sphinx's search index does not say."""
    body: bytes


class IndexContents(NamedTuple):
    links: Iterable[Link] = ()
    files: Sequence[Link] = ()
    """Further index files. A file with a letter as its label holds the names that start with that letter."""


def files_named_by(scripts: Iterable[str], named: str) -> list[str]:
    """References to the index files that a page's scripts show its generator to have written."""
    signs = ((pattern.match(script), files) for script in scripts for pattern, files in _SIGNS)
    guessed = (found[1] + file for found, files in signs if found for file in files)
    return [named] if named else list(dict.fromkeys(guessed))


def files_to_try(folder: str, *, knows_generator: bool) -> list[str]:
    usual = [parent + name for parent in dict.fromkeys((folder, "/")) for name in ("llms.txt", "sitemap.xml")]
    generated = () if knows_generator else (*_SPHINX, *_MKDOCS, *_JAVADOC)
    return [*usual, *(folder + name for name in ("sitemap.xml.gz", "sitemap.txt", *generated))]


def read_index(file: IndexFile) -> IndexContents:
    """Parse an index file. One that is not what its name says, such as a catch-all home page, gives nothing."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.js\Z)", "", file.target.partition("?")[0].rpartition("/")[2])
    read = _READERS.get(name, _doxygen_names if name.startswith("all_") else _sitemap)
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error):
        links, files = read(file)
        return IndexContents([Link(*map(str, link)) for link in islice(links, 2 * MAX_LINKS)], files)
    return IndexContents()


def _llms_txt(file: IndexFile) -> IndexContents:
    return IndexContents(markdown_links(decode(file.body, None)))


def _sitemap(file: IndexFile) -> IndexContents:
    text = decode(gunzip(file.body, MAX_UNPACKED_BYTES)[0] or file.body, None)
    # It may name another host than the one that serves it, and a copy of a site may be in another folder too.
    addresses = [unescape(each) for each in _LOCATION.findall(text)] or _ADDRESS_LINE.findall(text)
    paths = [_ORIGIN.sub("", each, count=1) for each in addresses]
    if "<sitemapindex" in text:
        nearest = sorted(paths, key=lambda path: not path.startswith(file.folder))
        return IndexContents(files=[Link(path) for path in nearest[:MAX_NESTED_SITEMAPS]])
    if folder_of(file.target) == file.folder and not any(path.startswith(file.folder) for path in paths):
        root = commonpath(map(folder_of, paths))
        paths = [file.folder + path.removeprefix(root).lstrip("/") for path in paths]
    return IndexContents(map(Link, paths))


def _inventory(file: IndexFile) -> IndexContents:
    lines = zlib.decompressobj().decompress(file.body.split(b"\n", 4)[4], MAX_UNPACKED_BYTES).decode("utf-8", "replace")
    entries = (found.groups() for found in _INVENTORY_LINE.finditer(lines))
    return IndexContents(
        Link(f"./{uri}".replace("$", name), name if title == "-" else title) for name, _, uri, title in entries
    )


def _search_index(file: IndexFile) -> IndexContents:
    """Parse `searchindex.js`, which Sphinx and mdBook both publish, in different formats."""
    index = _json_in(file.body)
    if "doc_urls" not in index:
        return IndexContents(_sphinx_pages(index, file.page_ending))
    sections = index["index"]["documentStore"]["docs"].items()
    return IndexContents(Link(index["doc_urls"][int(key)], each["title"], text=each["body"]) for key, each in sections)


def _sphinx_pages(index: dict[str, Any], ending: str) -> Iterator[Link]:
    terms: list[list[str]] = [[] for _ in index["docnames"]]
    title_terms: list[list[str]] = [[] for _ in index["docnames"]]
    for by_page, postings in ((terms, index["terms"]), (title_terms, index.get("titleterms", {}))):
        for term, pages in postings.items():
            for page in pages if isinstance(pages, list) else [pages]:
                by_page[page].append(term)
    for name, title, own, titled in zip(index["docnames"], index["titles"], terms, title_terms, strict=True):
        reference = re.sub(r"(?:^|(?<=/))index/$", "", name + ending)
        # The index has no counts. A word of a heading stands for several.
        label = unescape(re.sub(r"<[^<>]*>", "", title))
        yield Link(f"./{reference}", label, text=" ".join([name, *own, *(3 * titled)]))


def _mkdocs_index(file: IndexFile) -> IndexContents:
    """Parse the index of MkDocs, which lies in `search/`, or that of Zensical, which lies at the site's root."""
    index = _json_in(file.body)
    sections, root = (index["docs"], "..") if "docs" in index else (index["items"], ".")
    return IndexContents(Link(f"{root}/{each['location']}", each["title"], text=each["text"]) for each in sections)


def _javadoc_index(file: IndexFile) -> IndexContents:
    """Parse Javadoc's index: `p` is a package, `c` a member's class, `l` a label, `u` a fragment, `m` a module."""
    links = []
    for entry in _json_in(file.body):
        if "p" in entry:
            folder = f"{entry.get('m', '.')}/{entry['p'].replace('.', '/')}"
            owner = f"{entry['c']}." if "c" in entry else ""
            fragment = f"#{entry.get('u') or entry.get('url') or entry['l']}" if owner else ""
            page = f"{folder}/{entry.get('c', entry['l'])}.html"
            links.append(Link(page + fragment, owner + entry["l"].partition("(")[0]))
    return IndexContents(links, [Link("member-search-index.js")])


def _doxygen_menu(file: IndexFile) -> IndexContents:
    return IndexContents(Link(found[2], found[1]) for found in _MENU_ENTRY.finditer(decode(file.body, None)))


def _doxygen_letters(file: IndexFile) -> IndexContents:
    letters = decode(file.body, None).partition('0: "')[2].partition('"')[0][:100]
    return IndexContents(files=[Link(f"all_{number:x}.js", letter) for number, letter in enumerate(letters)])


def _doxygen_names(file: IndexFile) -> IndexContents:
    named = filter(None, map(_SEARCH_NAME.match, decode(file.body, None).splitlines()))
    links = ((name[1], link) for name in named for link in _SEARCH_LINK.findall(name.string, name.end()))
    return IndexContents(Link(reference, unescape(name), unescape(owner)) for name, (reference, owner) in links)


def _json_in(script: bytes) -> Any:
    """The first object or array in a script."""
    text = decode(script, "text/plain; charset=utf-8")
    if quoted := _PARSED_STRING.search(text[:200]):
        text = re.sub(r"\\([\\'])", r"\1", text[quoted.end() :])
    text = text[min(filter((-1).__ne__, map(text.find, "[{"))) :]
    if not re.match(r'[\[{\s]*"', text):
        text = _STRING_OR_BARE_KEY.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
    return json.JSONDecoder().raw_decode(text)[0]


_READERS: dict[str, Callable[[IndexFile], IndexContents]] = {
    "llms.txt": _llms_txt,
    "objects.inv": _inventory,
    "searchindex.js": _search_index,
    "search_index.json": _mkdocs_index,
    "search.json": _mkdocs_index,
    "type-search-index.js": _javadoc_index,
    "member-search-index.js": _javadoc_index,
    "navtreedata.js": _doxygen_menu,
    "menudata.js": _doxygen_menu,
    "searchdata.js": _doxygen_letters,
}
