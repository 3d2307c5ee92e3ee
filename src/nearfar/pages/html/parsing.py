"""Bytes or text to a tree, by a browser's rules for encodings and XHTML."""

import re
from codecs import BOM_UTF8

import turbohtml
import turbohtml.detect  # Registers the "whatwg-" codecs.

_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_XML_ENCODING = re.compile(r"""<\?xml.*encoding\s*=\s*["'](?!utf-16)([\w.:-]+)""", re.IGNORECASE | re.ASCII)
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
        # The parser takes 20 bytes a character for a run of text that has to open the body, and 2 once it is open.
        run_start = source.rfind(b">", 0, _LONG_RUN.start) + 1 or 3 * source.startswith(BOM_UTF8)
        source = b"".join((source[:run_start], b"<body>", source[run_start:]))
    declaration = source[:100].partition(b">")[0].decode("latin-1")
    if charset := _CHARSET.search(content_type) or _XML_ENCODING.match(declaration):
        try:
            return _parse(source, charset[1])
        except LookupError:
            pass  # Browsers ignore a label that they don't know.
    return _parse(source)


def _spell_as_html(match: re.Match[str]) -> str:
    """An HTML parser takes `<script/>` as never closed, and CDATA as a comment."""
    data, tag, attributes = match.groups()
    if data is not None:
        return turbohtml.escape(data)
    return match[0] if tag.lower() in _VOID_TAGS else f"<{tag}{attributes[:-1]}></{tag}>"
