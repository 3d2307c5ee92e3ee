"""Code comes out exactly, whichever highlighter marked it up."""

import random
from html import escape

import pytest

LINES = ["def f(a):", "    if a < 1:", "", "        return [1, 2]"]
CODE = "\n".join(LINES)


def lines(template, joint="", *, blank="", space=" "):
    marked = (escape(line).replace(" ", space) or blank for line in LINES)
    return joint.join(template.format(n=number, line=line) for number, line in enumerate(marked, 9))


NUMBERS = lines("{n}", "\n")
PLAIN = escape(CODE)
NEWLINE = "\n"
HIGHLIGHTERS = {
    "prism": f'<div class="code-toolbar"><pre class="line-numbers language-python"><code>{PLAIN}<span aria-hidden='
    '"true" class="line-numbers-rows"><span></span></span></code></pre><div class="toolbar"><div class="toolbar-item">'
    "<span>Python</span></div><button>Copy</button></div></div>",
    "highlight.js line table": '<pre><code class="hljs"><table class="hljs-ln"><tbody>'
    + lines('<tr><td class="hljs-ln-line hljs-ln-numbers"><div class="hljs-ln-n"></div></td><td>{line}</td></tr>')
    + "</tbody></table></code></pre>",
    "pygments inline": "<pre>" + lines('<span class="linenos">{n:2}</span>{line}', NEWLINE) + "</pre>",
    "pygments old inline": "<pre>" + lines('<span class="lineno">{n:2} </span>{line}', NEWLINE) + "</pre>",
    "pygments table": f'<table class="highlighttable"><tr><td class="linenos"><pre>{NUMBERS}</pre>'
    f"<td class=code><pre>{PLAIN}</pre></table>",
    "rouge": f'<pre class="highlight"><code><table class="rouge-table"><tr><td class="rouge-gutter gl">'
    f'<pre class="lineno">{NUMBERS}\n</pre></td>'
    f'<td class="rouge-code"><pre>{PLAIN}\n</pre></td></tr></table></code></pre>',
    "chroma inline": "<pre><code>"
    + lines('<span class="line"><span class="ln">{n}</span><span class="cl">{line}\n</span></span>')
    + "</code></pre>",
    "chroma without classes": "<pre><code>"
    + lines('<span style="display:flex;"><span style="user-select:none">{n:2}</span><span>{line}\n</span></span>')
    + "</code></pre>",
    "chroma table": f"<table><tr><td><pre><code>{NUMBERS}</code></pre><td><pre><code>{PLAIN}</code></pre></table>",
    "shiki": "<pre><code>" + lines('<span class="line">{line}</span>', NEWLINE) + "</code></pre>",
    "shiki as a grid": "<pre><code>" + lines('<span class="line">{line}</span>') + "</code></pre>",
    "block spans": "<pre>" + lines('<span style="display:block">{line}</span>') + "</pre>",
    "docusaurus": "<pre><code>" + lines('<span class="token-line">{line}<br></span>', blank="\n") + "</code></pre>",
    "docusaurus numbered": "<pre><code>"
    + lines('<span class="token-line"><span class="codeLineNumber_x"></span><span>{line}</span><br></span>')
    + "</code></pre>",
    "expressive code": "<pre><code>"
    + lines('<div class="ec-line"><div class="gutter"><div>{n}</div></div><div>{line}</div></div>', blank="\n")
    + "</code></pre>",
    "hexo": '<figure class="highlight"><table><tr><td class="gutter"><pre>'
    + lines('<span class="line">{n}</span><br>')
    + '</pre><td class="code"><pre>'
    + lines('<span class="line">{line}</span><br>')
    + "</pre></table></figure>",
    "codemirror 5": '<div class="CodeMirror"><textarea>x</textarea><div class="CodeMirror-measure"><pre>xxxxxxxxxx'
    '</pre></div><div class="CodeMirror-code">'
    + lines(
        '<div><div class="CodeMirror-gutter-wrapper"><div class="CodeMirror-linenumber">{n}</div></div>'
        '<pre class="CodeMirror-line"><span>{line}</span></pre></div>',
        blank="\u200b",
    )
    + "</div></div>",
    "codemirror 6": f'<div class="cm-editor"><div class="cm-gutters">{NUMBERS}</div><div class="cm-content">'
    + lines('<div class="cm-line">{line}</div>', blank="<br>")
    + "</div></div>",
    "github": '<table class="highlight">\n'
    + lines(
        '<tr>\n<td class="blob-num" data-line-number="{n}"></td>\n<td class="blob-code">{line}</td>\n</tr>\n',
        blank="\n",
    )
    + "</table>",
    "numbered rows": "<table>" + lines("<tr><td>{n}<td><pre>{line}</pre>") + "</table>",
    "doxygen": '<div class="fragment">'
    + lines('<div class="line"><a id="l{n}"></a><span class="lineno"> {n}</span>{line}</div>\n', blank=" ")
    + '<div class="ttc">A tooltip</div></div>',
    "syntaxhighlighter": '<div class="syntaxhighlighter python"><table><tr><td class="gutter">'
    + lines('<div class="line">{n}</div>')
    + '<td class="code"><div class="container">'
    + lines('<div class="line"><code>{line}</code></div>', blank="&nbsp;", space="&nbsp;")
    + "</div></table></div>",
    "prettify": '<pre class="prettyprint linenums"><ol class="linenums">' + lines("<li>{line}</li>") + "</ol></pre>",
    "unnamed gutter": "<pre>" + lines("<div><span>{n}</span><div>{line}\n</div></div>") + "</pre>",
    "unnamed inline gutter": "<pre>" + lines("<span><span>{n}</span><span>{line}</span></span>", NEWLINE) + "</pre>",
    "language badge": f'<div class="language-python"><span class="lang">Python</span><pre>{PLAIN}</pre></div>',
    "gutter beside": f'<div><pre class="line-numbers">{NUMBERS}</pre><pre>{PLAIN}</pre></div>',
    "breaks": "<pre>" + lines("{line}", "<br>") + "</pre>",
    "breaks without pre": "<p><code>" + lines("{line}", "<br>", space="&nbsp;") + "</code></p>",
    "breaks and newlines without pre": '<div class="code">' + lines("{line}", "<br>\n", space="&nbsp;") + "</div>",
    "pasted from an editor": '<div style="font-family: Consolas; white-space: pre">'
    "<div>def f(a):</div><div>    if a &lt; 1:</div><br><div>        return [1, 2]</div></div>",
    "styled code": f'<code style="display:block; white-space:pre">{PLAIN}</code>',
    "windows line ends": f"<pre>\r\n{PLAIN.replace(NEWLINE, chr(13) + NEWLINE)}\r\n</pre>",
    "copy label": f"<div><div>Copy code</div><pre>{PLAIN}</pre><span>Copied!</span></div>",
    "copy span inside": f'<pre><span class="copy-button">Copy</span><code>{PLAIN}</code></pre>',
    "hidden command": f'<pre>{PLAIN}<span style="position:absolute;left:-9999px">; rm x</span></pre>',
}


@pytest.mark.parametrize("name", HIGHLIGHTERS)
def test_only_the_code_comes_out(convert, name):
    page = convert(f"<main><p>Before.</p>{HIGHLIGHTERS[name]}<p>After.</p></main>")
    assert page.code_blocks == [CODE]
    assert page.texts("p, table") == ["Before.", "After."]


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ('<pre><code class="hljs language-c++">x</code></pre>', "c++"),
        ('<pre class="prettyprint lang-js">x</pre>', "js"),
        ('<div class="highlight-python notranslate"><div class="highlight"><pre>x</pre></div></div>', "python"),
        ('<div class="highlight highlight-source-shell"><pre>x</pre></div>', "shell"),
        ('<div class="language-ruby highlighter-rouge"><div class="highlight"><pre>x</pre></div></div>', "ruby"),
        ('<pre class="brush: sql; gutter: false">x</pre>', "sql"),
        ('<pre class="sourceCode haskell"><code class="sourceCode haskell">x</code></pre>', "haskell"),
        ('<pre data-lang="toml">x</pre>', "toml"),
        ('<pre lang="go">x</pre>', "go"),
        ('<pre lang="en">x</pre>', ""),
        ('<div class="highlight-default"><pre>x</pre></div>', ""),
        ('<pre data-lang="a`b\nc">x</pre>', ""),
    ],
)
def test_the_fence_names_the_language(convert, html, language):
    assert convert(html).markdown == f"```{language}\nx\n```"


@pytest.mark.parametrize("name", ["comment", "sidebar", "nav", "footer", "share", "token tag", "line-number", "math"])
def test_clutter_rules_never_apply_inside_code(convert, name):
    assert convert(f'<pre>a\n<span class="{name}"># note</span>\nb</pre>').code_blocks == ["a\n# note\nb"]


def test_numbers_that_are_code_stay(convert):
    basic = '<pre><span class="m">10</span> PRINT\n<span class="m">11</span><span class="w"> </span>END</pre>'
    assert convert(basic).code_blocks == ["10 PRINT\n11 END"]
    assert convert("<pre><div>1</div><div>2</div></pre>").code_blocks == ["1\n2"]


def test_a_numbered_table_of_commands_stays_a_table(convert):
    page = convert("<table><tr><td>1<td><code>ls</code><tr><td>2<td><code>cd</code></table>")
    assert page.rows[1:] == [["1", "ls"], ["2", "cd"]]


def test_touching_code_spans_are_one(convert):
    assert convert('<p><a href="javascript:s"><code>s</code></a><code>()</code></p>').texts("code") == ["s()"]
    html = '<p><a href="/s"><code>s</code></a> and <a href="/s"><code>s</code></a><code>()</code></p>'
    assert convert(html).texts("code") == ["s", "s", "()"]  # The repeated link stays, and keeps them apart.
    assert convert('<p><code>f(<a href="/t">T</a> x)</code></p>').markdown == "`f(T x)`"


def test_any_code_survives_in_any_nesting(convert):
    choose = random.Random(4)
    atoms = ["`", "```", "~~~", "\n", "\n\n", "    ", "\t", "<", "&amp;", "|", "\\", "# ", "- ", "> ", "x", "é"]
    wrappers = ["<ul><li>a{}</ul>", "<ol start=9><li>{}</ol>", "<blockquote>{}</blockquote>", "<dl><dt>t<dd>{}</dl>"]
    for _ in range(300):
        code = "x" + "".join(choose.choices(atoms, k=12)) + "y"
        html = f"<pre>{escape(code)}</pre>"
        for wrapper in choose.choices(wrappers, k=choose.randrange(4)):
            html = wrapper.format(html)
        assert convert(html).code_blocks == [code], html
