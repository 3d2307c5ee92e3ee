"""Writing the chosen blocks as Markdown or plain text."""
