"""Search backends. This module is public: implement SearchBackend, and list it in `Settings.search_backends`."""

from nearfar.search_backend import Freshness, Hit, Query, SearchBackend, SearchFailure

__all__ = ["Freshness", "Hit", "Query", "SearchBackend", "SearchFailure"]
