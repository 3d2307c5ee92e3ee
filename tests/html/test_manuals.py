"""Code, tabs, notes and members as today's documentation tools write them."""

# ruff: noqa: E501

import pytest

from nearfar.documents.html import convert_html
from nearfar.documents.reader.fragments import find_part
from nearfar.documents.sections import Sections


def generated(tool, body):
    return f'<meta name="generator" content="{tool}"><main>{body}</main>'


def part(html, fragment):
    sections = Sections(convert_html(html))
    start, end, _ = find_part(sections, fragment, has_lines=False)
    return sections.document.text[start:end]


@pytest.mark.parametrize(
    ("line", "removed", "added"),
    [
        ('<span class="line {}">{}</span>\n', "diff remove", "diff add"),
        ('<div class="ec-line {}"><div class="code">{}</div></div>', "highlight del", "highlight ins"),
        ('<div class="token-line {}">{}<br></div>', "code-block-diff-remove-line", "code-block-diff-add-line"),
        ('<span class="code-line {}">{}\n</span>', "deleted", "inserted"),
        ('<span class="line" data-diff="{}">{}</span>\n', "-", "+"),
    ],
)
def test_marked_lines_get_the_signs_of_a_diff(convert, line, removed, added):
    lines = [line.format(*each) for each in (("", "a = {"), (removed, "  b: 1"), (added, "  b: 2"), ("", "}"))]
    converted = convert(f'<pre class="language-js"><code>{"".join(lines)}</code></pre>')
    assert converted.markdown == "```diff js\n a = {\n-  b: 1\n+  b: 2\n }\n```"


def test_a_diff_that_has_its_signs_gets_no_more(convert):
    lines = '<span class="line deleted">-a</span>\n<span class="line inserted">+b</span>\n<span class="line"> c</span>'
    assert convert(f"<pre><code>{lines}</code></pre>").code_blocks == ["-a\n+b\n c"]


def test_words_that_were_replaced_in_a_line_become_two_lines(convert):
    code = "a()\nx = <del>1</del><ins>2</ins>;\n<ins>b()</ins>"
    assert convert(f"<pre><code>{code}</code></pre>").code_blocks == [" a()\n-x = 1;\n+x = 2;\n+b()"]


@pytest.mark.parametrize(
    "block",
    [
        '<pre><div class="language-id">ts</div><div class="code-container"><code>CODE</code><a href="/p">Try</a></div></pre>',
        '<pre><b class="name">Shell</b><code>CODE</code><a class="run" href="/p">Run</a></pre>',
        "<pre>bash<code>CODE</code></pre>",
        '<pre><span class="code-lang">Python</span>CODE</pre>',
        '<pre><code><span class="lang">sh</span>CODE</code></pre>',
        '<pre><div class="title">a.py</div>CODE</pre>',
        '<pre><span class="filename">a.py</span><span class="k"></span>CODE</pre>',
        "<pre><code>CODE</code><small>Code language: Python (python)</small></pre>",
        "<div>Run this:<code>CODE</code></div>",
        "<section><code>CODE</code>and then wait.</section>",
    ],
)
def test_a_label_or_a_button_is_no_part_of_the_code(convert, block):
    code = "if hot:\n    vent()\nwait()"
    assert convert(block.replace("CODE", code)).code_blocks == [code]


@pytest.mark.parametrize(
    "code", ["$ <code>kiln --fire</code>", "<code>a</code> and more", '<span class="k">go</span> run']
)
def test_text_on_the_line_of_the_code_stays(convert, code):
    assert convert(f"<pre>{code}</pre>").code_blocks[0] in ("$ kiln --fire", "a and more", "go run")


@pytest.mark.parametrize("attribute", ['class="language-sh"', 'style="display: block"', 'class="block"'])
def test_one_line_of_code_between_paragraphs_is_a_block(convert, attribute):
    assert convert(f"<main><p>Run:</p><code {attribute}>kiln  -v</code><p>Done.</p></main>").code_blocks == ["kiln  -v"]


def test_a_name_with_a_popup_stays_on_its_line(convert):
    name = '<div class="v-popper twoslash-hover"><span>n</span><div class="v-popper__popper" aria-hidden="true">int</div></div>'
    assert convert(f'<pre><code><span class="line">let <span>{name}</span> = 2</span></code></pre>').code_blocks == [
        "let n = 2"
    ]


def test_line_numbers_go_from_a_table_with_a_file_name(convert):
    numbers, code = '<td class="linenos"><div><pre>1\n2</pre></div></td>', "<td><pre>a\nb</pre></td>"
    converted = convert(f'<table><tr><th colspan="2">k.js</th></tr><tr>{numbers}{code}</tr></table>')
    assert converted.markdown == "k.js\n\n```\na\nb\n```"


def test_blocks_under_radio_buttons_get_their_tabs_names(convert):
    tabs = "".join(f'<input type="radio" id="{n}"><label for="{n}">{n}</label>' for n in ("npm", "yarn"))
    blocks = "".join(f'<div class="language-sh"><pre>{n} add</pre></div>' for n in ("npm", "yarn"))
    converted = convert(f'<div class="group"><div class="tabs">{tabs}</div><div class="blocks">{blocks}</div></div>')
    assert converted.markdown == "**npm**\n\n```sh\nnpm add\n```\n\n**yarn**\n\n```sh\nyarn add\n```"


def test_a_title_above_the_body_of_a_manual_is_kept(convert):
    body = '<div><h1>Guide</h1></div><div class="sl-markdown-content"><h2>Start</h2><p>Plug it in.</p></div>'
    assert convert(generated("Starlight", body)).markdown.startswith("# Guide\n\n## Start")


def test_a_deprecated_method_s_fragment_says_so():
    method = (
        '<details><summary><section id="method.{0}"><h4 class="code-header">pub fn {0}(\n    &amp;self,\n)</h4></section>'
        '{1}</summary><div class="docblock"><p>About {0}.</p></div></details>'
    )
    notice = '<span class="item-info"><div class="stab deprecated"><span class="emoji">👎</span>Deprecated</div></span>'
    html = generated("rustdoc", method.format("burn", notice) + method.format("cool", ""))
    assert part(html, "method.burn") == "#### `pub fn burn(&self)`\n\nDeprecated\n\nAbout burn."


def test_a_field_that_only_a_summary_describes_is_a_term():
    row = (
        '<tr class="memitem:{0}"><td class="memItemLeft"><a id="{0}"></a>int&#160;</td><td><b>{0}</b></td></tr>'
        '<tr class="memdesc:{0}"><td>&#160;</td><td>About {0}.</td></tr>'
    )
    html = generated("Doxygen", f'<table class="memberdecls">{row.format("heat")}{row.format("cone")}</table>')
    assert part(html, "heat") == "`int heat`\n\nAbout heat."


def test_the_sections_of_an_rfc_in_preformatted_pages_are_headings():
    heading = '<span class="h3"><a class="selflink" id="section-{0}" href="#section-{0}">{0}</a>.  Rules</span>'
    first = f'<pre>Intro\n\n{heading.format(7.4)}\n\n   Fire it.\n\n<span class="grey">Kiln [Page 1]</span></pre><hr>'
    second = f'<pre class="newpage">   Slowly.\n\n{heading.format(7.5)}\n\n   Cool it.\n</pre>'
    text = part(first + second, "section-7.4")
    assert text.startswith("### 7.4. Rules") and "Slowly" in text and "Cool" not in text and "Page 1" not in text


@pytest.mark.parametrize(
    ("image", "shown"),
    [
        ('<img src="https://tex.example/svg.latex?\\frac{a}{b}%2Bc">', r"$\frac{a}{b}+c$"),
        ('<img src="/latex.php?latex=x%5E2+%2B+1&bg=fff" alt="">', "$x^2 + 1$"),
        ('<img src="/chart?cht=tx&chl=a_1">', "$a_1$"),
        ('<img src="/f/1.png" title="\\sqrt{2}">', r"$\sqrt{2}$"),
        ('<img src="/f/1.png" data-tex="a+b">', "$a+b$"),
        ('<img class="formulaInl" src="form_3.png">', "![formula](https://example.com/docs/form_3.png)"),
        ('<span class="math"><img src="/m/3.svg"></span>', "![formula](https://example.com/m/3.svg)"),
        ('<img src="/eq/3.svg">', "![formula](https://example.com/eq/3.svg)"),
    ],
)
def test_a_formula_s_image_without_a_description_leaves_no_gap(convert, image, shown):
    assert convert(f"<p>The height is {image} at noon.</p>").markdown == f"The height is {shown} at noon."


@pytest.mark.parametrize(
    "note",
    [
        '<sup><a href="#fn1">1</a></sup><span class="sidenote"><sup>1</sup> NOTE</span> and floats.</p>',
        ' and floats.</p><aside class="margin-note"><p>1. NOTE</p></aside>',
    ],
)
def test_a_margin_note_that_is_also_a_footnote_comes_once(convert, note):
    footnotes = (
        '<section class="footnotes"><ol><li id="fn1"><p>NOTE <a href="#r1">↩︎</a></p></li><li>Other.</li></ol></section>'
    )
    text = convert(
        f"<main><p>It is hollow{note}{footnotes}</main>".replace("NOTE", "Early ones were cut from cork.")
    ).markdown
    assert text.count("cut from cork") == 1 and "Other." in text
