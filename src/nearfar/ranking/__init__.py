"""Ranking text against a query, for code and for pages."""
