"""Bytes to a navigable document. Nothing here does I/O."""
