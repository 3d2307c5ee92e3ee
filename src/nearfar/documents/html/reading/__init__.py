"""Reading a page's source into a flow of blocks."""
