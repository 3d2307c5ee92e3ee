"""Convert a snippet, and read the Markdown back with an independent parser."""

from typing import NamedTuple

import pytest
import turbohtml
from markdown_it import MarkdownIt

import nearfar

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Converted(NamedTuple):
    markdown: str
    rendered: turbohtml.Document

    def texts(self, selector):
        return [element.text for element in self.rendered.select(selector)]

    @property
    def code_blocks(self):
        return [code.removesuffix("\n") for code in self.texts("pre")]

    @property
    def rows(self):
        return [[cell.text for cell in row.select("th, td")] for row in self.rendered.select("tr")]


@pytest.fixture
def convert():
    def convert(html, url="https://example.com/docs/page", content_type=None):
        markdown = nearfar.to_markdown(html, url, content_type)
        return Converted(markdown, turbohtml.parse(RENDERER.render(markdown)))

    return convert
