"""What a page's own structure says: its main region, its boilerplate, and the containers of well-known software."""

from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, chain

from nearfar.documents.html.flow import Box, Flow


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Class names. One of the first set holds all the text of a documentation page; those added next hold a part of it.
_DOCUMENTATION_PAGES = _names(
    """md-content__inner theme-doc-markdown vp-doc theme-default-content sl-markdown-content bd-article
    furo-main-content devsite-article-body"""
)
_DOCUMENTATION_BODIES = _DOCUMENTATION_PAGES | _names(
    "mw-parser-output refentry refsect1 sect1 sectionbody manual-text memitem"
)
_POST_BODIES = _names(
    """post-text js-post-body bbwrapper cooked comment-body-markdown markdown-body commtext usertext-body postcontent
    post_body messagetext lia-message-body-content bbp-reply-content bbp-topic-content"""
)
_BOILERPLATE_NAMES = _names(
    """role-navigation role-banner role-contentinfo role-search role-dialog role-alertdialog role-menu role-menubar
    nav navbar navigation site-nav main-nav topnav bottomnav subnav top-nav sub-nav menu main-menu navheader navfooter
    navpath navrow1 navrow2 navrow3 side-nav nav-path titlearea msearchselectwindow msearchresultswindow sphinxsidebar
    related breadcrumb breadcrumbs wy-breadcrumbs pagination pagination-nav pager prev-next-area rst-footer-buttons
    rst-versions md-source-file md-feedback theme-doc-footer theme-doc-toc-mobile navbox catlinks printfooter
    site-header site-footer page-footer masthead skip-link skip-nav share sharing share-buttons social social-share
    social-links newsletter related-posts related-articles related-links advert advertisement ad ads ad-slot promo
    cookie-banner cookie-notice cookie-consent cookies-banner consent-banner comment-respond comment-form
    comments-area legal-copy cookie-bar cookie-popup cookie-consent-banner gdpr-banner newsletter-signup"""
)
# These are boilerplate around the content, but inside it may be an article's own header or margin note.
_OUTER_BOILERPLATE_NAMES = _names("header footer sidebar side-bar banner topbar role-complementary")
_SUSPECT_TAGS = ("nav", "header", "footer", "aside")
_TITLE_REACH = 3
_SENTENCE_CHARS = 80
_MAX_LIST_CHARS = 3000
_MAX_CHARS_BESIDE_MENU = 50


class Landmarks:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        # Running totals, so that a box's share is one subtraction.
        self._chars = [0, *accumulate([len(block.text) for block in flow.blocks])]
        self._link_chars = [0, *accumulate([block.link_chars for block in flow.blocks])]
        self._code_blocks = [0, *accumulate([int(block.kind == "code") for block in flow.blocks])]
        self._names = {names: names.lower().split() for names in {box.names for box in flow.boxes}}
        self._all_names = set(chain.from_iterable(self._names.values()))
        self.distinct_classes = len({box.classes for box in flow.boxes})
        self.main = self._find_main()
        region = self.main or flow.boxes[0]
        titles = [box for box in flow.boxes if box.tag == "h1" and self.chars_in(box)]
        inside = [box for box in titles if region.start <= box.start < region.end]
        unlinked = [box for box in inside or titles if not flow.blocks[box.start].link_chars]
        self.title = next(iter(unlinked or inside), None)
        """The heading of the whole page."""

    def _find_main(self) -> Box | None:
        """Return the page's main box, or None. A `<main>` with little of the page's prose in it does not count."""
        pages = self._outermost_named(_DOCUMENTATION_PAGES)
        mains = (box for box in self._flow.boxes if box.tag == "main" or "role-main" in box.names)
        if (main := pages[0] if len(pages) == 1 else max(mains, key=self.chars_in, default=None)) is None:
            return None
        outside = chain(self._flow.blocks[: main.start], self._flow.blocks[main.end :])
        prose_outside = sum(size for block in outside if (size := len(block.text) - block.link_chars) > _SENTENCE_CHARS)
        return main if prose_outside < 8 * self.chars_in(main) else None

    def chars_in(self, box: Box) -> int:
        return self._chars[box.end] - self._chars[box.start]

    def has_documentation_body(self) -> bool:
        """Whether the containers of a documentation tool hold much of the page."""
        bodies = self._outermost_named(_DOCUMENTATION_BODIES)
        return 3 * sum(map(self.chars_in, bodies)) > self.chars_in(self.main or self._flow.boxes[0])

    @cached_property
    def post_bodies(self) -> list[Box]:
        """The bodies of posts, in the markup of common forum software."""
        return [
            post for post in self._outermost_named(_POST_BODIES) if post.parent and "signature" not in post.parent.names
        ]

    @cached_property
    def lists(self) -> list[Box]:
        """The lists to keep or drop whole. One with headings, or a very long one, only lays out posts or cards."""
        lists = (box for box in self._flow.boxes if box.tag in ("ul", "ol", "dl") and not box.has_heading)
        return _outermost(box for box in lists if box.tag == "dl" or self.chars_in(box) < _MAX_LIST_CHARS)

    def named_with(self, parts: Iterable[str]) -> list[Box]:
        """Return the boxes with a name that holds one of these lower-case parts."""
        everything = " ".join(self._all_names)
        present = [part for part in parts if part in everything]
        marked = self._having(frozenset(name for part in present for name in self._all_names if part in name))
        return [box for box in self._flow.boxes if box.names in marked] if marked else []

    def callouts(self) -> list[Box]:
        return _outermost(box for box in self._flow.boxes if box.is_callout)

    @cached_property
    def main_region(self) -> list[int]:
        """The blocks of the main landmark, or else of the page, less those of menus, banners and the like."""
        flow = self._flow
        region = self.main or flow.boxes[0]
        total = self.chars_in(region)
        kept = [False] * region.start + [True] * (region.end - region.start) + [False] * (len(flow.blocks) - region.end)
        dropped_until = content_until = 0
        menus = []
        suspect_names, documentation_names = (
            self._having(_BOILERPLATE_NAMES | _OUTER_BOILERPLATE_NAMES),
            self._having(_DOCUMENTATION_BODIES),
        )
        for box in flow.boxes[region.index + 1 :]:
            if box.start >= region.end:
                break
            if box.start < dropped_until:
                continue
            if box.tag in ("article", "section", "dl", "blockquote") or box.names in documentation_names:
                content_until = max(content_until, box.end)
            is_suspect = box.tag in _SUSPECT_TAGS or box.names in suspect_names
            if is_suspect and self._is_boilerplate(box, in_content=bool(self.main) or box.start < content_until):
                if 2 * self.chars_in(box) > total and self._is_mostly_prose(box):
                    continue
                kept[box.start : box.end] = [False] * (box.end - box.start)
                dropped_until = box.end
                menus.append(box)
        self._restore_index(kept, menus)
        if self.title and (
            self.title.start >= region.start - _TITLE_REACH or flow.blocks[region.start].kind != "heading"
        ):
            kept[self.title.start] = True
        return [position for position, is_kept in enumerate(kept) if is_kept]

    def _is_boilerplate(self, box: Box, *, in_content: bool) -> bool:
        """Decide whether a box whose tag or names suggest boilerplate really is that."""
        names = self._names[box.names]
        if box.kind != "text" or box.is_callout or box.tag in ("pre", "dd", "td", "body") or self._is_titled_part(box):
            return box.tag == "nav"
        if box.tag == "nav" or not (in_content or box.tag == "section" or "section" in names):
            return True
        # Inside content, ids are ignored: id="navigation" may be a topic. An aside stays unless it is a list of links.
        marks = [*box.classes.lower().split(), *(name for name in names if name.startswith("role-"))]
        is_link_list = box.end - box.start > 2 and "footnote" not in box.classes and not self._is_mostly_prose(box)
        if "recipe" in box.classes or "ingredient" in box.classes:
            return False
        is_margin = box.tag in ("footer", "aside") or not _OUTER_BOILERPLATE_NAMES.isdisjoint(marks)
        return not _BOILERPLATE_NAMES.isdisjoint(marks) or (is_margin and is_link_list)

    def _is_titled_part(self, box: Box) -> bool:
        """Check whether a box has code or titled prose. A section may be called "navigation" after its topic."""
        if self._code_blocks[box.end] > self._code_blocks[box.start]:
            return True
        holds_title = self.title is not None and box.start <= self.title.start < box.end
        return (holds_title or box.tag == "section") and box.has_heading and self._is_mostly_prose(box)

    def _is_mostly_prose(self, box: Box) -> bool:
        return 4 * (self._link_chars[box.end] - self._link_chars[box.start]) < self.chars_in(box)

    def _restore_index(self, kept: list[bool], menus: list[Box]) -> None:
        """Keep the largest menu if the page has little else: it is then a table of contents."""
        prose = sum(len(block.text) for block, is_kept in zip(self._flow.blocks, kept, strict=True) if is_kept)
        lists = [box for box in menus if box.end - box.start > 2 and (not self.title or box.end > self.title.start)]
        index = max(lists, key=self.chars_in, default=None)
        if index is None:
            return
        is_named_index = any("toc" in name or "contents" in name for name in self._names[index.names])
        is_under_title = self.title is not None and index.tag == "nav" and (self.main or is_named_index)
        size = self.chars_in(index)
        if prose < (3 * size if is_under_title else min(size // 4, _MAX_CHARS_BESIDE_MENU)):
            kept[index.start : index.end] = [True] * (index.end - index.start)

    def _having(self, wanted: frozenset[str]) -> set[str]:
        """Return the values of `Box.names` that include one of the `wanted` names."""
        if self._all_names.isdisjoint(wanted):
            return set()
        return {names for names, words in self._names.items() if not wanted.isdisjoint(words)}

    def _outermost_named(self, wanted: frozenset[str]) -> list[Box]:
        marked = self._having(wanted)
        return _outermost(box for box in self._flow.boxes if box.names in marked) if marked else []


def _outermost(boxes: Iterable[Box]) -> list[Box]:
    found: list[Box] = []
    for box in boxes:
        if not found or box.start >= found[-1].end:
            found.append(box)
    return found
