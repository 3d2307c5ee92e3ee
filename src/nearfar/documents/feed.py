"""An Atom or RSS feed as its entries, each under a heading, with its date, address and text."""

import re
from dataclasses import replace
from html import escape
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from nearfar.documents.document import Document, ReaderInput
from nearfar.documents.html import convert_html
from nearfar.documents.markdown import read_markdown

_ENTRY_NAMES = ("entry", "item")
_TEXT_NAMES = ("encoded", "content", "description", "summary", "subtitle")
_DATE_NAMES = ("published", "pubDate", "updated", "date")
_MEDIA_RSS = "{http://search.yahoo.com/mrss/}"
_HEADING_TAG = re.compile(r"(</?h)([1-6])\b", re.IGNORECASE)


def read_feed(source: ReaderInput) -> Document | None:
    """Convert a feed. None if it is not well-formed XML."""
    url, plain = source.url, source.options.plain
    try:
        root = fromstring(source.redact.in_reply(source.text).lstrip())
    except (ParseError, ValueError):
        return None
    channel = next((child for child in root if _name(child) == "channel"), root)
    entries = [each for holder in dict.fromkeys((channel, root)) for each in holder if _name(each) in _ENTRY_NAMES]
    # Each is converted alone, so that a tag left open in one cannot hide the next.
    pages = (_as_html(each, 1 if each is channel else 2) for each in (channel, *entries))
    document = read_markdown(
        "\n\n".join(convert_html(page, url=url, full_page=True).text for page in pages), plain=plain
    )
    notice = (
        f"This is a feed with {len(entries):,} {'entry' if len(entries) == 1 else 'entries'}; raw=true gives its XML."
    )
    return replace(document, notices=[*document.notices, notice])


def _as_html(entry: Element, level: int) -> str:
    fields: dict[str, Element] = {}
    for child in entry:
        if not child.tag.startswith(_MEDIA_RSS):
            fields.setdefault(_name(child), child)
    for description in entry.iterfind(f"{_MEDIA_RSS}group/{_MEDIA_RSS}description"):
        fields.setdefault("summary", description)
    title = _markup(fields["title"]) if "title" in fields else ""
    details = [escape(fields[name].text or "") for name in _DATE_NAMES if name in fields][:1]
    for author in (fields[name] for name in ("author", "creator") if name in fields):
        details.append(escape(next((text for text in author.itertext() if text.strip()), "")))
    for link in entry:
        is_link = _name(link) in ("link", "enclosure") and link.get("rel") in (None, "alternate", "enclosure")
        if is_link and (address := escape(link.get("href") or link.get("url") or link.text or "").strip()):
            details.append(f'<a href="{address}">{address}</a>')
    text = next(filter(None, (_markup(fields[name]).strip() for name in _TEXT_NAMES if name in fields)), "")
    text = _HEADING_TAG.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}", text)
    return f"<h{level}>{title.strip() or 'Untitled'}</h{level}><p>{' · '.join(filter(None, details))}</p>{text}"


def _markup(field: Element) -> str:
    """Return a field as HTML. Atom says whether it is text or HTML; in RSS a description is HTML, a title text."""
    if len(field):
        for inner in field.iter():
            inner.tag = _name(inner)
        return escape(field.text or "") + "".join(tostring(inner, "unicode", method="html") for inner in field)
    is_rss_text = _name(field) in ("encoded", "description") and not field.tag.startswith(_MEDIA_RSS)
    is_html = field.get("type") in ("html", "text/html") or is_rss_text
    return (field.text or "") if is_html else escape(field.text or "").strip().replace("\n", "<br>")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
