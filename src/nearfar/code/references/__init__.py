"""The uses of one definition, found by resolving names in syntax trees, with no language server and no build."""
