"""The filter that picks which files ripgrep needs to read. It never decides what matches."""
