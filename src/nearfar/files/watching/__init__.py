"""A list of the searchable files that the kernel keeps current."""
