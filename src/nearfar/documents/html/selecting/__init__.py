"""Choosing the blocks that are a page's main content."""
