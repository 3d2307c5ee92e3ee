"""Bytes to a document: text with blocks and anchors. Nothing here reads a file or the network."""
