"""From a page's source to a flow of blocks."""
