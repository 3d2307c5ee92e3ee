"""Workbooks: a reader for each format gives its sheets as rows, to be written as tables or as a list of cells."""
