"""Remove a site's menus and footer before the walk, where the page's own landmarks leave no doubt."""

from turbohtml import Document

_MIN_MAIN_CHARS = 500
_CHROME_TAGS = ("nav", "footer", "header")
_NOT_ONLY_CHROME = "main, [role=main], article, pre, h1"


def remove_site_chrome(tree: Document) -> int:
    """Menus are half the elements of many pages, so this saves time. Returns the characters of text removed."""
    mains = tree.select("main, [role=main]")
    if not mains or len(mains[0].text) < _MIN_MAIN_CHARS or not mains[0].select_one("p"):
        return 0
    chrome = [
        element
        for element in tree.iter_elements(_CHROME_TAGS)
        if not element.closest("main, [role=main], article") and not element.select_one(_NOT_ONLY_CHROME)
    ]
    removed_chars = 0
    for element in reversed(chrome):
        removed_chars += len(" ".join(element.extract().remove("script, style, svg, template").text.split()))
    return removed_chars
