"""From the chosen blocks to Markdown or plain text."""
