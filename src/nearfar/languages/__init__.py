"""Definitions in source files: parsed exactly where there is a grammar, recognised by pattern elsewhere."""
