"""Remove a site's menus, header and footer before the walk, where the page's structure leaves no doubt."""

from itertools import islice

from turbohtml import Document, Element

_MIN_PARAGRAPHS = 4
_MIN_PARAGRAPH_CHARS = 80
_MAX_ELEMENTS_TRIED = 1000
_CHROME = "nav, footer, header, [role=navigation]"
_LIKELY_CHROME = "aside, [class*=menu], [class*=footer], [class*=sidebar], [class*=nav], #footer, #header, #sidebar"
_CONTENT = "main, [role=main], article"


def remove_site_chrome(tree: Document, *, is_manual: bool) -> int:
    """Menus are half the elements of many pages, so this saves time. Returns the characters of text removed.

    A page without prose is left whole, since a menu may be all that it has to offer.
    """
    paragraphs = islice(tree.iter_elements("p"), _MAX_ELEMENTS_TRIED)
    prose = (p for p in paragraphs if len(p.text) >= _MIN_PARAGRAPH_CHARS and not p.closest("nav, footer, header"))
    if len(list(islice(prose, _MIN_PARAGRAPHS))) < _MIN_PARAGRAPHS:
        return 0
    has_main = tree.select_one("main, [role=main]") is not None
    candidates = _CHROME if is_manual else f"{_CHROME}, {_LIKELY_CHROME}"
    removed_chars, removed = 0, set[Element]()
    for element in tree.select(candidates)[:_MAX_ELEMENTS_TRIED]:
        if element not in removed and _is_only_chrome(element, has_main):
            removed.update(element.select(candidates))
            removed_chars += len(" ".join(element.extract().remove("script, style, svg, template").text.split()))
    return removed_chars


def _is_only_chrome(element: Element, has_main: bool) -> bool:
    if element.closest(_CONTENT) or element.select_one(f"{_CONTENT}, pre, h1"):
        return False
    if not element.matches(_CHROME):
        links = [len(link.text.strip()) for link in element.iter_elements("a")]
        is_mostly_links = len(links) > 3 and 2 * sum(links) > sum(map(len, element.text.split()))
        return is_mostly_links and not any(len(p.text) >= _MIN_PARAGRAPH_CHARS for p in element.iter_elements("p"))
    if element.tag in ("header", "footer") and not has_main:  # It may belong to a section or a quotation.
        return element.select_one("nav, li a") is not None and not element.closest("section, blockquote, li")
    return True
