"""Converting bytes of any format to a document, and finding its sections and passages."""
