"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB files as Markdown. Call this only in a worker."""
