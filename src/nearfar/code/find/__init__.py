"""Ranked search of a source tree, for questions in plain words and for names."""
