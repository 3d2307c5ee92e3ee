"""A git repository's past, read so that nothing in the repository can run a program or widen what is shown."""
