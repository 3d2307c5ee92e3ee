"""Parsing bytes or text to a tree, by a browser's rules for encodings and XHTML."""

import re
from codecs import BOM_UTF8
from contextlib import suppress
from functools import partial

import turbohtml

from nearfar.documents.html.reading.nesting import limit_nesting
from nearfar.documents.html.reading.visibility import Visibility
from nearfar.documents.media import declared_encodings

FORMATTING_TAGS = ("a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u")
"""The tags that, if left open, HTML's rules copy with their attributes into every paragraph that follows."""
MAX_COPIED_ATTRIBUTE_CHARS = 300

# <![CDATA[a < b]]>, or a self-closing tag: <script src="a.js"/>
_XML_ONLY = re.compile(r"""<!\[CDATA\[(.*?)(?:]]>|\Z)|<([a-zA-Z][\w:-]*+)([^<>]*+)(?<=/)>""", re.DOTALL)
_LONG_RUN = slice(100_000, 4_000_000)
_VOID_TAGS = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"})


def parse_page(source: str | bytes, content_type: str | None) -> turbohtml.Document:
    content_type = content_type or ""
    if isinstance(source, str):
        source = source.removeprefix("\ufeff")
        tree = _parse(source)
        declares_xml = source.startswith("<?xml")
    else:
        tree = _parse_bytes(source, content_type)
        declares_xml = source.startswith((b"<?xml", BOM_UTF8 + b"<?xml"))
    if "xml" not in content_type.partition(";")[0].lower() and not declares_xml:
        return tree
    text = source if isinstance(source, str) else source.decode(f"whatwg-{tree.encoding}").removeprefix("\ufeff")
    del tree
    return _parse(_XML_ONLY.sub(_spell_as_html, text))


def drop_large_copies(formatting: list[turbohtml.Element], source_length: int, visibility: Visibility) -> bool:
    """Take long attributes off the copies of unclosed elements, if together they would outweigh the page.

    The parser stores the attributes once, but each copy's would be read. Returns whether any were dropped.
    """
    if len({element.position for element in formatting}) == len(formatting):  # A copy has its original's position.
        return False
    families: dict[object, list[turbohtml.Element]] = {}
    for element in formatting:
        families.setdefault(element.position, []).append(element)
    copied = [(_attribute_chars(family[0]), family) for family in families.values() if len(family) > 1]
    large = [(size, family) for size, family in copied if size > MAX_COPIED_ATTRIBUTE_CHARS]
    if sum(size * (len(family) - 1) for size, family in large) <= source_length:
        return False
    for _, (original, *copies) in large:
        is_hidden = visibility.is_not_shown(original)
        for copy in copies:
            copy.wrap_children(turbohtml.Element(copy.tag, {"hidden": ""} if is_hidden else None))
            copy.unwrap()
    return True


def _attribute_chars(element: turbohtml.Element) -> int:
    # `items` gives `class` as a list of names, without the white space that reading it also costs.
    return sum(len(name) + len("".join(value or "")) for name, value in element.attrs.items()) + len(
        element.attr("class") or ""
    )


def _parse(source: str | bytes, encoding: str | None = None) -> turbohtml.Document:
    if isinstance(source, str):
        source = limit_nesting(source)
    else:  # Latin-1 maps each byte to one character and back, whatever the real encoding is.
        source = limit_nesting(source.decode("latin-1")).encode("latin-1")
    # The parser's own shadow roots are off: with them, a deeply nested page crashes it.
    parse = partial(
        turbohtml.parse, source, encoding=encoding, detect_encoding=True, allow_declarative_shadow_roots=False
    )
    tree = parse()
    # An <iframe> left open in a <noscript> swallows the rest of the page, except in a browser that runs scripts.
    if any("</noscript>" in frame.text and frame.closest("noscript") for frame in tree.iter_elements("iframe")):
        del tree
        (tree := parse(scripting=True)).remove("noscript")
    return tree


def _parse_bytes(source: bytes, content_type: str) -> turbohtml.Document:
    if len(source) > _LONG_RUN.stop and b"<" not in source[_LONG_RUN] and b"\0" not in source[:1000]:
        # Megabytes of text before any <body> tag cost the parser ten times the memory that they do after one.
        run_start = source.rfind(b">", 0, _LONG_RUN.start) + 1 or 3 * source.startswith(BOM_UTF8)
        source = b"".join((source[:run_start], b"<body>", source[run_start:]))
    for label in declared_encodings(source, content_type):
        with suppress(LookupError):
            return _parse(source, label)
    return _parse(source)


def _spell_as_html(match: re.Match[str]) -> str:
    """Rewrite XML syntax that an HTML parser misreads: to it, `<script/>` never closes, and CDATA is a comment."""
    data, tag, attributes = match.groups()
    if data is not None:
        return turbohtml.escape(data)
    return match[0] if tag.lower() in _VOID_TAGS else f"<{tag}{attributes[:-1]}></{tag}>"
