"""Where files come from: resolving a path, listing and reading files, and following their changes."""
