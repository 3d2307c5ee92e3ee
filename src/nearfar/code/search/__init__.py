"""Exact search: ripgrep finds the hits, a prefilter narrows the files, and the hits are put in order."""
