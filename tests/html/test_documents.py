"""Blocks, anchors, plain text, decoding and limits."""

import random
import re
from codecs import BOM_UTF8
from pathlib import Path

import pytest

from nearfar import to_markdown
from nearfar.documents.html import convert_html

PAGES = Path(__file__).parent / "pages"


def blocks_of(document):
    return [(block.kind, block.depth, document.text[block.start : block.end]) for block in document.blocks]


@pytest.mark.parametrize(
    ("page", "name", "start"),
    [
        ("sphinx", "module-tides", "# `tides`"),
        ("sphinx", "tide-tables", "# `tides`"),
        ("sphinx", "tides.height", "`tides.height("),
        ("mkdocs", "install", "# Install"),
        ("mkdocs", "__codelineno-0-1", "```sh\npip"),
        ("javadoc", "height(java.util.List,int)", "### height"),
        ("docbook", "JOINING", "### 4.2.1"),
        ("docbook", "OP-TABLE", "`tide || tide"),
        ("asciidoc", "_options", "## OPTIONS"),
        ("asciidoc", "port", "`--port"),
        ("rustdoc", "method.new", "#### `pub fn new"),
        ("doxygen", "a1", "### tide_height()"),
    ],
)
def test_an_anchor_leads_to_its_block(page, name, start):
    document = convert_html((PAGES / f"{page}.html").read_bytes())
    assert blocks_of(document)[document.anchors[name]][2].startswith(start)


def test_anchors_of_every_other_kind():
    document = convert_html(
        "<nav id=menu><a href=/>Home</a></nav><p>one <b id=in>x</b><a name=next></a></p><pre id=code>two</pre>"
        "<table id=table><tr><th>A<th>B<tr id=row><td>a<td>b</table><p id=in>again</p><a id=end></a>"
    )
    assert document.anchors == {"in": 0, "next": 1, "code": 1, "table": 2, "row": 2, "end": 3}


@pytest.mark.parametrize("page", ["sphinx", "javadoc", "docbook", "rustdoc", "doxygen"])
def test_a_signature_is_a_term_with_its_definition_deeper(page):
    blocks = blocks_of(convert_html((PAGES / f"{page}.html").read_bytes()))
    term = next(at for at, (kind, _, text) in enumerate(blocks) if kind == "term" and "`" in text)
    assert [depth for _, depth, _ in blocks[term : term + 2]] == [0, 1]


def test_an_anchor_on_a_wrapper_knows_where_it_stops():
    document = convert_html("<p>a<section id=s><p>Kicker<h2 id=h>Title</h2><p>b</section><p>c")
    assert (document.anchors, document.anchor_stops) == ({"s": 1, "h": 2}, {"s": 4})


def test_the_title_of_a_note_does_not_end_the_section():
    document = convert_html('<h3>Part</h3><div class="note"><h3>Note</h3><p>a</div><p>b')
    assert [block.depth for block in document.blocks] == [0, 1, 0, 0]


def test_plain_text_has_no_marks():
    html = (
        "<title> The\ntitle </title><h1>A <i>b</i></h1><p><a href=/x>c*d*</a> <code>e</code> &lt;f&gt;<ul><li>g</ul>"
        "<pre>h\n  i</pre><table><tr><th>j<th>k<tr><td>l|<td>m</table>"
    )
    document = convert_html(html, plain=True)
    assert document.text == "A b\n\nc*d* e <f>\n\n- g\n\nh\n  i\n\nj\tk\nl|\tm"
    assert document.title == "The title"


def test_the_full_page_is_everything_visible():
    html = "<nav>Menu</nav><main><p>Text</p><p hidden>Secret</p></main><footer>Foot</footer>"
    assert (convert_html(html).text, convert_html(html).omitted_chars) == ("Text", 8)
    whole = convert_html(html, full_page=True)
    assert (whole.text, whole.omitted_chars) == ("Menu\n\nText\n\nFoot", 0)


@pytest.mark.parametrize(
    ("body", "is_shell"),
    [
        ('<div id="root"></div>', True),
        ("<noscript>You need to enable JavaScript.</noscript><p>Example Inc.</p>", True),
        ('<nav><a href="/">Home</a></nav><div id="app"></div><footer>© Example</footer>', True),
        ("<div>Loading…</div>", True),
        ("<h1>Closed</h1><p>Back on Monday.</p>", False),
        ("<noscript>JavaScript is off.</noscript><h1>Uses of Tides</h1><p>None.</p>", False),
        ('<div id="app"></div><p>' + "Real text. " * 50, False),
    ],
)
def test_an_empty_shell_is_recognised(body, is_shell):
    assert convert_html(f'<script src="app.js"></script>{body}').needs_scripts is is_shell
    assert not convert_html(body).needs_scripts


STORY = "Measure the table from edge to edge, and add twice the drop that you want. " * 40


@pytest.mark.parametrize(
    "data",
    [
        f'<script type="application/json">{{"body": "{STORY}"}}</script>',
        f'<script>window.state = {{html: "\\u003cp\\u003e{STORY}"}}</script>',
        f"""<div data-props='{{"text": "{STORY}"}}'></div>""",
        f'<script>start({{"text": "{"港务处九点开门，管理员记下潮汐的高度。" * 80}"}})</script>',
    ],
    ids=["json", "escaped html", "attribute", "chinese"],
)
def test_a_page_whose_text_is_only_in_data_is_a_shell(data):
    frame = '<script src="app.js"></script><h1>Cloth</h1><p>Your browser is out of date.</p>'
    assert convert_html(frame + data).needs_scripts
    assert not convert_html(f"{frame}<p>{STORY}</p>{data}").needs_scripts
    assert not convert_html(f"{frame}<script>{'var a = b(c, 1); ' * 500}</script>").needs_scripts


@pytest.mark.parametrize(
    ("source", "content_type"),
    [
        ("<p>Привет, мир".encode(), None),
        ("<p>Привет, мир".encode(), "text/html; charset=no-such-thing"),
        ("<p>Привет, мир".encode("utf-16"), "text/html; charset=utf-8"),
        (BOM_UTF8 + "<p>Привет, мир".encode(), "text/html; charset=koi8-r"),
        ("<meta charset=utf-8><p>Привет, мир".encode("koi8-r"), "text/html;CHARSET='KOI8-R'"),
        ('<meta http-equiv=content-type content="text/html; charset=cp866"><p>Привет, мир'.encode("cp866"), None),
        ('<?xml version="1.0" encoding="koi8-r"?><p>Привет, мир</p>'.encode("koi8-r"), "application/xhtml+xml"),
        ("<html><title/><script src='a'/><p>Привет, <b/>мир</p></html>".encode("utf-16"), "application/xhtml+xml"),
        ("\ufeff<p>Привет, мир", "text/html; charset=koi8-r"),
    ],
)
def test_bytes_are_decoded_as_in_a_browser(source, content_type):
    assert to_markdown(source, content_type=content_type) == "Привет, мир"


@pytest.mark.parametrize("tag", ["div", "b", "blockquote", "ul><li", "table><tr><td", "dl><dd", "pre><span", "math"])
def test_deep_nesting_loses_nothing(tag):
    assert to_markdown(f"<{tag}>x" * 3000).count("x") == 3000


def test_spans_cannot_blow_a_table_up():
    assert len(to_markdown("<table><tr><th>a<th>b" + "<tr><td rowspan=9999 colspan=9999>1<td>2" * 500)) < 200_000


def test_one_long_run_of_text_is_kept():
    assert to_markdown(b"ab\n " * 1_100_000) == ("ab " * 1_100_000).strip()


def test_code_that_was_encoded_twice_can_be_repaired():
    garbled = "a → b".encode().decode("latin-1")
    assert to_markdown(f"<pre>{garbled}\x9b\x1b</pre>") == f"```\n{garbled}\n```"


def test_any_markup_gives_a_sound_document():
    choose = random.Random(3)
    tags = (
        "p div h1 h2 a b code pre table tr td th caption ul ol li dl dt dd blockquote br hr img math sup button nav "
        "main template noscript x-y"
    )
    attributes = [
        "",
        "",
        "id=a",
        "href=\x1b#b",
        "class=sig",
        "class=math",
        "alt=\x07c",
        "hidden",
        "rowspan=2",
        "role=row",
    ]
    attributes += ["role=table", "role=tablist", "role=tab", "shadowrootmode=open", "class=note", "id=S:0 hidden"]
    for _ in range(600):
        html = "".join(
            choose.choice(
                [f"<{tag} {choose.choice(attributes)}>", f"<{tag}>", f"</{tag}>", "x\x1b\x01 ", "\x9b\ud800y\n"]
            )
            for tag in choose.choices(tags.split(), k=40)
        )
        if choose.random() < 0.3:  # Enough classes for the model to be asked.
            html = "".join(f"<p class=c{number}>x" for number in range(30)) + html
        document = convert_html(html, url="https://example.com/", plain=choose.random() < 0.3)
        assert not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800]", document.text), html
        ends = [0, *(block.end for block in document.blocks)]
        for end, block in zip(ends, document.blocks, strict=False):
            assert end <= block.start < block.end
            assert not document.text[end : block.start].strip("\n> "), html
        assert ends[-1] == len(document.text)
        assert all(0 <= index < len(document.blocks) for index in document.anchors.values())
