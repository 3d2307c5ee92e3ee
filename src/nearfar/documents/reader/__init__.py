"""A download or a file as a document that can be paged, outlined and searched."""
