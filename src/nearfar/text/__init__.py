"""Plain text handling that every layer needs: decoding, path patterns, and text that is safe to print."""
