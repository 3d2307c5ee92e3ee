"""Walking, reading, indexing and watching the files in a folder."""
