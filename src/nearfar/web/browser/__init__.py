"""Rendering pages in a headless Chromium that has no way to the network but through the gate."""
