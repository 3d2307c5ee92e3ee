"""A whole site as one thing to search: which pages to read, reading them, and keeping what was read."""
