"""Inline text, links, lists and mathematics."""

import random
from html import escape

import pytest

MATHML = "<math><mfrac><mi>a</mi><mi>b</mi></mfrac></math>"
ANNOTATED = (
    '<math{}><semantics><mi>ab</mi><annotation encoding="application/x-tex">\\frac{{a}}{{b}}</annotation>'
    "</semantics></math>"
)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("un<b>believ</b>able <span>wo</span><span>rd</span><wbr>s", "unbelievable words"),
        ("<b>bold </b>and<i> it</i>, <del>old</del>", "**bold** and *it*, ~~old~~"),
        ('<span style="TEXT-DECORATION: red line-through">30</span> 60', "~~30~~ 60"),
        ("<style>p b, .was {text-decoration: line-through}</style><span class=was>30</span> 60", "~~30~~ 60"),
        ('<span class="line-through" style="text-decoration: none">30</span> 60', "30 60"),
        ("<b>a <i>b</i></b> <b></b>", "**a b**"),
        ("中<span>文</span><a href=/x>链接</a>。", "中文[链接](https://example.com/x)。"),
        (
            "max_size __init__ f(*args, **kw) a * b C:\\Users a[0] AT&amp;T",
            "max_size __init__ f(*args, **kw) a * b C:\\Users a[0] AT&T",
        ),
        ("a List&lt;String&gt; or &lt;div&gt;", "a `List<String>` or \\<div>"),
        ("10<sup>3</sup>, 2<sup>n - 1</sup>, 1<sup>st</sup>, H<sub>2</sub>O", "10^3, 2^(n - 1), 1st, H2O"),
        ("one<br>two<br><br>three", "one\ntwo\n\nthree"),
        ("<q>so</q> <ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>", "“so” 漢(kan)"),
        ("soft\xadhyphen a&nbsp;b \x1b[31mred\x07 \U000e0041", "softhyphen a b [31mred"),
        ("Press <button>Save</button> now", "Press Save now"),
        ('<img alt="A [b]" src="/i.png"><img src="/spacer.gif">', "![A (b)](https://example.com/i.png)"),
        ('<img alt="Chart" src="data:image/png;base64,AAAA">', "![Chart]()"),
    ],
)
def test_inline_text(convert, html, markdown):
    assert convert(f"<p>{html}</p>").markdown == markdown


@pytest.mark.parametrize(
    ("href", "target"),
    [
        ("next", "https://example.com/docs/next"),
        ("../up/./x?a=1&amp;b=2#c", "https://example.com/up/x?a=1&b=2#c"),
        ("/a/../b", "https://example.com/b"),
        ("?page=2", "https://example.com/docs/page?page=2"),
        ("//cdn.example.org/x", "https://cdn.example.org/x"),
        (" \n/a b\\c\t", "https://example.com/a%20b/c"),
        ("/f(x)", "https://example.com/f(x)"),
        ("/smile)", "https://example.com/smile%29"),
        ("/x?utm_source=a&amp;id=1", "https://example.com/x?id=1"),
        ("mailto:a@example.com", "mailto:a@example.com"),
        ("page#part", "#part"),
    ],
)
def test_links_resolve_as_in_a_browser(convert, href, target):
    assert convert(f'<p>See <a href="{href}" title="Long title">this</a>').markdown == f"See [this]({target})"


@pytest.mark.parametrize(
    "href", ["", "#", "javascript:go()", " JavaScript:go()", "java\x01script:x", "data:,x", "http://[x"]
)
def test_a_link_to_nowhere_is_text(convert, href):
    assert convert(f'<p>See <a href="{href}">this</a>').markdown == "See this"


def test_a_link_costs_its_target_once(convert):
    page = convert('<p><a href="/a">a</a>, <a href="/a">a</a>, <a href="https://b.example/">https://b.example</a>')
    assert page.markdown == "[a](https://example.com/a), a, https://b.example"


def test_links_stay_relative_without_an_address(convert):
    assert convert('<a href="../a">a</a> <a href="/b">b</a>', url=None).markdown == "[a](../a) [b](/b)"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<ol start=9><li>a<li>b<ul><li>c</ul><li value=20>d</ol>", "9. a\n10. b\n    - c\n20. d"),
        ("<ul><li>a</li><ul><li>b</li></ul><li>c</li></ul>", "- a\n  - b\n- c"),
        ("<ul><li><input type=checkbox disabled checked> a</ul>", "- [x] a"),
        ("<blockquote><p>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
        ("<ul><li><h2>Card</h2><p>text</ul>", "## Card\n\ntext"),
        ("<ol><li><h3>Step</h3><p>a<li><h3>Next</h3></ol>", "### Step\n\na\n\n### Next"),
        ("<h2><div>Two</div><div>parts</div></h2>", "## Two parts"),
        ('<div role="heading" aria-level="3">T</div>', "### T"),
        ('<h2><a class="anchor" href="#t">#</a>T<a href="#t" class="x">\u200b</a></h2>', "## T"),
        ('<h2><a class="headerlink" href="#t">Title</a></h2>', "## Title"),
        ('<h2>T <a href="#t"><span class="sr-only">Permalink</span></a></h2>', "## T"),
        ('<h2>T<span class="mw-editsection">[<a href="/edit">edit</a>]</span></h2>', "## T"),
        ("<h2>Using C#</h2>", "## Using C#"),
        ("<details><summary>Why?</summary>Because.</details>", "Why?\n\nBecause."),
        ('<frameset><frame src="a" name="Menu"></frameset>', "Frame: [Menu](https://example.com/docs/a)"),
        ('<div class="code-header">app.py</div>', "app.py"),
        ("<dl><dt>a<dt>b<dd>c</dl>", "**a**\n\n**b**\n\nc"),
    ],
)
def test_blocks(convert, html, markdown):
    assert convert(html).markdown == markdown


@pytest.mark.parametrize(
    "html",
    [
        MATHML,
        ANNOTATED.format(""),
        f'<span class="katex"><span class="katex-mathml">{ANNOTATED.format("")}</span>'
        '<span class="katex-html">ba</span></span>',
        '<span class="MathJax_Preview">a/b</span><span class="MathJax">ab</span>'
        '<script type="math/tex">\\frac{a}{b}</script>',
        '<mjx-container class="MathJax"><mjx-math>ab</mjx-math>'
        f"<mjx-assistive-mml>{MATHML}</mjx-assistive-mml></mjx-container>",
        '<span class="mwe-math-element"><span style="display: none;">'
        '<math alttext="{\\displaystyle \\frac{a}{b}}"><mi>a</mi>'
        '</math></span><img class="mwe-math-fallback-image-inline" alt="{\\displaystyle \\frac{a}{b}}"></span>',
        '<span class="math notranslate">\\(\\frac{a}{b}\\)</span>',
        '<span class="arithmatex">\\(\\frac{a}{b}\\)</span>',
        '<img class="formulaInl" alt="$\\frac{a}{b}$" src="form_0.png">',
    ],
)
def test_a_formula_appears_once_as_tex(convert, html):
    assert convert(f"<p>So {html} holds.</p>").markdown == "So $\\frac{a}{b}$ holds."


@pytest.mark.parametrize(
    "html",
    [
        ANNOTATED.format(' display="block"'),
        f'<span class="katex-display"><span class="katex">{ANNOTATED.format("")}<span>ba</span></span></span>',
        '<div class="MathJax_Display">ab</div><script type="math/tex; mode=display">\\frac{a}{b}</script>',
        '<div class="math"><span class="eqno"></span>\\[\\frac{a}{b} % a remark\n\\]</div>',
    ],
)
def test_a_displayed_formula_is_a_block(convert, html):
    assert convert(f"<p>So</p>{html}").markdown == "So\n\n$$\\frac{a}{b}$$"


def test_mathml_is_translated(convert):
    html = "<math><msubsup><mi>x</mi><mn>1</mn><mn>2</mn></msubsup><mo>−</mo><msqrt><mi>y</mi></msqrt></math>"
    assert convert(html).markdown == "$x_{1}^{2}-\\sqrt{y}$"


def test_tex_that_awaits_a_script_is_left_alone(convert):
    text = r"So \(a*b*c\) and $$\{x\} \\ y$$ and $a*b*c\,d$ hold."
    assert convert(f"<p>{text}</p>").markdown == text


def test_text_never_becomes_markup(convert):
    choose = random.Random(2)
    atoms = [*"*`<>[]()!#-+=|~&;:. ", " ", " ", "a", "b", "1", "amp;", "<b>", "](x)", "```", "\\*", "\n"]
    for _ in range(1500):
        text = "".join(choose.choices(atoms, k=choose.randrange(1, 9)))
        page = convert("<p>" + escape(text).replace("\n", "<br>"))
        assert page.rendered.text.split() == text.split(), (text, page.markdown)
        assert not page.rendered.select("body :not(p, code)"), (text, page.markdown)


def test_marks_never_change_the_text(convert):
    choose = random.Random(5)
    atoms = ["a", "word", " ", " ", *'.()*`[]!\\:"中', "<", "<T>"]
    for number in range(1000):
        html = text = ""
        for part in range(choose.randrange(1, 4)):
            words = "".join(choose.choices(atoms, k=choose.randrange(1, 4)))
            tag = choose.choice(["span", "b", "i", "code", f"a href=/{number}/{part}"])
            html, text = f"{html}<{tag}>{escape(words)}</{tag.split()[0]}>", text + words
        page = convert(f"<p>{html}")
        assert page.rendered.text.split() == text.split(), (html, page.markdown)


@pytest.mark.parametrize(
    "hidden", ["\U000e0068\U000e0069", "\ufe00\ufe01", "\U000e0100", "\u202e", "\u2066", "\u200b\u200c\u200d"]
)
@pytest.mark.parametrize(
    "html",
    [
        "<p>a{}b",
        "<h2>a{}b</h2>",
        "<pre>a{}b</pre>",
        "<p><b>a{}b</b> <code>a{}b</code>",
        "<table><tr><th>x<th>y<tr><td>a{}b<td>c</table>",
        "<p><a href='/a{}b#a{}b'>a{}b</a> <img src='/a{}b' alt='a{}b'>",
        "<math><mtext>a{}b</mtext></math>",
        "<p><b>c</b> &lt;{}script>",
        "<p>{}# a",
        "<pre>`{}``\nb</pre>",
    ],
)
def test_invisible_characters_leave_no_trace(convert, html, hidden):
    assert convert(html.replace("{}", hidden)).markdown == convert(html.replace("{}", "")).markdown


def test_emoji_and_joined_scripts_keep_their_invisible_characters(convert):
    text = "❤\ufe0f 👩\u200d💻 می\u200cروم 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    assert convert(f"<p>{text}").markdown == text


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<ol type=a start=26><li>x<p>y<li>z</ol>", "- z. x\n\n  y\n- aa. z"),
        ("<ol type=I><li value=4>x<li value=949>y</ol>", "- IV. x\n- CMXLIX. y"),
        ("<ol reversed start=10><li>x<li>y</ol>", "10. x\n9. y"),
        ("<h1><span>get</span>Element</h1>", "# getElement"),
        ("<main><iframe src=//a.test/v title=Tour></iframe></main>", "[Embedded: Tour](https://a.test/v)"),
        ("<main>a<iframe src=/b hidden></iframe><iframe src=/c width=1></iframe></main>", "a"),
        ("<p><img src=/a alt='C:\\temp_1'>", "![C:\\temp_1](https://example.com/a)"),
        ("<p>a <span data-cfemail=zz>b</span>", "a b"),
        ("<table><tr><th>a<th>b<tr><td><i class='fa fa-check'></i><td><svg aria-label=No></svg></table>",
         "| a | b |\n| --- | --- |\n| ✓ | No |"),
    ],
)  # fmt: skip
def test_labels_and_embeds(convert, html, markdown):
    assert convert(html).markdown == markdown
