"""Bytes or text to a tree, by a browser's rules for encodings and XHTML."""

import re
from codecs import BOM_UTF8
from contextlib import suppress

import turbohtml

from nearfar.pages.media import declared_encodings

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


def _parse(source: str | bytes, encoding: str | None = None) -> turbohtml.Document:
    return turbohtml.parse(
        source, encoding=encoding, detect_encoding=True, positions=False, allow_declarative_shadow_roots=False
    )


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
