"""The quick signs by which a page is worth searching for posts."""

import re
from collections.abc import Sequence
from typing import Literal

Likelihood = Literal["none", "possible", "likely", "declared", "mail"]

_THREAD_TYPES = ("DiscussionForumPosting", "QAPage")
_OTHER_TYPES = re.compile(r"\w*Article|BlogPosting|Product|Recipe|FAQPage|og:product|Review|CollectionPage")
# /issues/7, /questions/12/title, /t/title/34, /threads/title.56/, viewtopic.php?t=7, item?id=8
_THREAD_ADDRESS = re.compile(
    r"/(?:issues?|pulls?|merge_requests|discussions?|questions|ticket|bugs?|d)/\d|/(?:t|threads?|topics?)/[^?#]*\d"
    r"|/comments/\w|(?:show|view)_?(?:thread|topic|bug)|[?&](?:topic|thread)(?:_?id)?=\d|/item\?id=\d|/thread-\d",
    re.IGNORECASE,
)
_FORUM_ADDRESS = re.compile(r"(?i)forum|[/.](?:discuss|boards?\b|lists\.)|/posts?/\d{5}")
_MAIL_SIGNS = ("<!--beginarticle-->", "<!--X-Body-of-Message-->", ">permalink</a> <a\n", "[thread overview]</a>")


def thread_likelihood(source: str | bytes, url: str, types: Sequence[str]) -> Likelihood:
    """Judge a page by its source, its address and its schema.org types."""

    def has(sign: str) -> bool:
        return sign in source if isinstance(source, str) else sign.encode() in source

    if any(name in _THREAD_TYPES for name in types):
        return "declared"
    has_address = _THREAD_ADDRESS.search(url[:2000])
    if any(map(_OTHER_TYPES.fullmatch, types)):
        return "likely" if has_address or _FORUM_ADDRESS.search(url[:2000]) else "none"
    if list(types) == ["og:"] and any(map(has, _MAIL_SIGNS)):
        return "mail"
    if has_address:
        return "declared"
    if any(has(f"schema.org/{name}") for name in _THREAD_TYPES) or has('itemprop="suggestedAnswer"'):
        return "declared"
    return "likely" if _FORUM_ADDRESS.search(url[:2000]) else "possible"
