"""Which lines of Markdown are headings, on the web and in a file."""

import random
import re
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from nearfar.documents.markdown import read_markdown
from nearfar.documents.sections import Sections
from nearfar.languages.outline import outline_of
from nearfar.text.markdown import markdown_blocks

PIECES = [
    *("", "", "", "text", "more <b>text</b>", "  text", "#no", "####### seven", "===", "---", "  ---", "* * *"),
    *("# One", "## Two ##", "   ### Three", "  # inner", "    # indented", "\t# tab"),
    *("- item", "- # item", "1. item", "2. item", "  - nested", "> quote", "> # quoted", ">"),
    *("```", "```py", "````", "~~~", "  ```", "- ```", "> ```", "<!--", "-->", "<!-- a -->"),
    *("<pre>\n\n# x\n</pre>", "<SCRIPT>\n# x\n</script>", "<div>\n# x\n", "\n<br>\n# x\n", "\na | b\n--|--\n"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("source", "titles"),
    [
        ("<!--\n\n# No\n\n-->\n# Yes", ["Yes"]),
        ("text\n<!-- start\n# No\nend --> tail\n# Yes", ["Yes"]),
        ("- item\n\n  <!--\n  # No\n  -->\n# Yes", ["Yes"]),
        ("<pre>\n\n# No\n</pre>\n<script>\n\nNo\n--\n</script>\n# Yes", ["Yes"]),
        ("<div>\n# No\n</div>\n---\n\n# Yes", ["Yes"]),
        ("    No\n---\n\n    # No\n# Yes", ["Yes"]),
        ("---\n# no\ntitle: No\n---\n# Yes", ["Yes"]),
        ("+++\ntitle = 1\n# No\n+++\n# Yes", ["Yes"]),
        ("---\n\n# Yes\n\n---\n", ["Yes"]),
        ("Two\nlines\n===\ntext\n## C# ##", ["Two lines", "C#"]),
        ("<Tab>\n# Yes\n</Tab>", ["Yes"]),
        ("<details>\n```sh\n\n# No\n```\n\n# Yes", ["Yes"]),
    ],
)
def test_a_page_and_a_file_have_the_same_headings(source, titles, line_end):
    text = f"{source}\n".replace("\n", line_end)
    assert [each.names[-1] for each in outline_of("a.md", text).definitions] == titles
    for plain in (False, True):
        sections = Sections(read_markdown(text, plain=plain))
        assert [sections.title(index) for index in sections.headings] == titles


def test_headings_are_those_of_commonmark_and_no_text_is_lost():
    chance, peer = random.Random(11), MarkdownIt().enable("table")
    for _ in range(3000):
        text = "\n".join(chance.choices(PIECES, k=chance.randint(2, 8))) + "\n"
        lines, blocks = text.split("\n"), list(markdown_blocks(text))
        expected = [
            (token.map[0], token.map[1] - 1, int(token.tag[1]))
            for token in peer.parse(text)
            if token.type == "heading_open" and not re.match(r" *(>|- |\d\. )", lines[token.map[0]])
        ]
        headings = [block for block in blocks if block.kind == "heading"]
        found = [(text.count("\n", 0, each.start), text.count("\n", 0, each.end), each.level) for each in headings]
        assert found == expected, text
        assert all(first.end < second.start for first, second in pairwise(blocks)), text
        assert "\n".join(text[block.start : block.end] for block in blocks).split() == text.split(), text


def test_list_items_tables_and_code_are_blocks_of_their_own():
    text = "Intro\n- a\n  b\n- c\n\n    still c\n\nAbove\nx | y\n--|--\n1 | 2\n\n    code\n\n    more\n"
    assert [(block.kind, text[block.start : block.end]) for block in markdown_blocks(text)] == [
        *(("text", "Intro"), ("text", "- a\n  b"), ("text", "- c"), ("text", "    still c"), ("text", "Above")),
        *(("table", "x | y\n--|--\n1 | 2"), ("code", "    code\n\n    more")),
    ]
