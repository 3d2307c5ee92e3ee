"""The approvals that last beyond a single call: rules, and the cached copies of pages."""

import asyncio
from collections.abc import Hashable
from weakref import WeakValueDictionary

from nearfar.text.urls import Url

MAX_PAGES = 10_000


class Approvals:
    """One user's approvals, never stored. Only a front with one user has them: a chat, or a server on stdin."""

    def __init__(self) -> None:
        self._rules: set[tuple[str, bool]] = set()
        """The approved rules, each with whether the question said that the host is private."""
        self._copies: dict[Url, dict[str, float]] = {}
        """The cache keys of each page's approved copies, with when each copy was received."""
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def add_rule(self, rule: str, private: bool) -> None:
        if rule:  # A request that no rule can allow is asked about every time.
            self._rules.add((rule, private))

    def has_rule(self, rule: str, private: bool) -> bool:
        return (rule, True) in self._rules or (rule, private) in self._rules

    def add_copy(self, url: Url, key: str, received_at: float) -> None:
        page = page_of(url)
        self._copies[page] = self._copies.pop(page, {}) | {key: received_at}
        if len(self._copies) > MAX_PAGES:
            del self._copies[next(iter(self._copies))]

    def has_page(self, url: Url) -> bool:
        return page_of(url) in self._copies

    def has_copy(self, url: Url, key: str, received_at: float) -> bool:
        return self._copies.get(page_of(url), {}).get(key) == received_at

    def lock(self, subject: Url | str) -> asyncio.Lock:
        """Return the lock at which calls about one page or rule queue, as the first one's answer may cover the rest."""
        return self._locks.setdefault(subject, asyncio.Lock())

    def clear(self) -> None:
        self._rules.clear()
        self._copies.clear()


def page_of(url: Url) -> Url:
    return url._replace(fragment="")
