"""What a reader can reach stays, and what no reader can see goes."""

import pytest

SHOWN = "<h1>Title</h1><p>The visible text.</p>"


@pytest.mark.parametrize(
    "style",
    [
        "display:none", "DISPLAY : NONE !important", "color:red;display:\n none;", "display:/* x */none",
        "d\\69splay:none", "display:none!important;display:block", "visibility:hidden", "visibility: collapse",
        "opacity:0", "opacity: 0.0", "opacity:0%", "font-size:0", "font-size:0.5px", "font-size: 0em", "font:0/0 a",
        "position:absolute;left:-9999px", "position:fixed;top:-100em", "text-indent:-9999px",
        "height:0;overflow:hidden", "width:1px;height:1px;overflow:hidden", "max-height:0px;overflow:hidden",
        "position:absolute;clip:rect(0,0,0,0)", "clip-path:inset(100%)", "transform:scale(0)", "color:transparent",
        "color:rgba(0,0,0,0)", "color:#fff;background:white", "content-visibility:hidden",
    ],
)  # fmt: skip
@pytest.mark.parametrize("tag", ["div", "span"])
def test_text_hidden_by_a_style_goes(convert, style, tag):
    assert convert(f'{SHOWN}<{tag} style="{style}">Secret</{tag}>').markdown == "# Title\n\nThe visible text."


@pytest.mark.parametrize(
    "html",
    [
        "<p hidden>Secret</p>",
        '<p class="hidden">Secret</p>',
        '<p class="d-none">Secret</p>',
        '<p class="sr-only">Secret</p>',
        "<style>.x, #y { display: none }</style><p class=x>Secret</p><p id=y>Secret</p>",
        "<dialog>Secret</dialog>",
        "<template><p>Secret</p></template><!-- Secret -->",
        "<input type=hidden value=Secret><svg><desc>Secret</desc></svg><iframe>Secret</iframe>",
        "<noscript>Secret: please enable JavaScript.</noscript>",
        "<div hidden><h1>Secret</h1><p>A long text that outweighs all the rest of the page by far.</p></div>",
        '<div class="accordion"><div class="panel"><p style="font-size:0">Secret</p></div></div>',
        '<div role="tabpanel" hidden><p hidden>Secret</p></div>',
        '<div class="answer"><p style="display:none">Secret</p></div>',
    ],
)
def test_other_unseen_text_goes(convert, html):
    assert convert(SHOWN + html).markdown == "# Title\n\nThe visible text."


@pytest.mark.parametrize(
    "html",
    [
        '<p style="display:none;display:block">Kept</p>',
        '<p style="opacity:0.5;font-size:0.9em;color:rgb(0,0,0);margin-left:-4px;border:none">Kept</p>',
        '<p style="opacity:0;transform:translateY(20px)">Kept</p>',
        '<div style="font-size:0"><span style="font-size:14px">Kept</span></div>',
        '<div style="visibility:hidden">Secret<p style="visibility:visible">Kept</p></div>',
        '<p class="hidden md:block">Kept</p>',
        '<p aria-hidden="true">Kept</p>',
        "<style>@media print { .x { display: none } }</style><p class=x>Kept</p>",
        "<style>.x { display: none } .x.open { display: block }</style><p class=x>Kept</p>",
        '<p hidden="until-found">Kept</p>',
        '<button aria-controls="p"></button><div id="p" hidden>Kept</div>',
        '<div class="accordion-item"><div style="display:none">Kept</div></div>',
        '<div class="tab-pane" style="display:none">Kept</div>',
        "<details>Kept</details>",
        "<dialog open>Kept</dialog>",
        "<noscript><p>Kept</p></noscript>",
        '<noscript><iframe src="/count" height="0"></noscript><p>Kept</p>',
        '<noscript><iframe src="/count" height="0"/></noscript><p>Kept</p>',
        "<form><div><p>Kept</p><input></div></form>",
        "<font><center><my-box><p>Kept</p></my-box></center></font>",
        '<x-a><template shadowrootmode="open"><p><slot name="s">Secret</slot></p></template><i slot="z">Secret</i>'
        '<span slot="s">Kept</span></x-a>',
        '<x-a><template shadowrootmode="closed"><x-b><template shadowrootmode="open"><slot></slot></template>'
        "<slot></slot></x-b></template>Kept</x-a>",
    ],
)
def test_text_that_a_reader_can_reach_stays(convert, html):
    assert convert(SHOWN + html).markdown == "# Title\n\nThe visible text.\n\nKept"


@pytest.mark.parametrize("wrapper", ['<body style="display:none">', '<div style="opacity:0">', "<main hidden>"])
def test_a_page_hidden_until_its_scripts_load_stays(convert, wrapper):
    assert convert(wrapper + SHOWN).markdown == "# Title\n\nThe visible text."


def test_a_page_that_hides_each_of_its_parts_until_its_scripts_load_stays(convert):
    parts = "".join(f"<div class=part>{each}</div>" for each in ("<h1>Title</h1>", "<p>The visible text.</p>"))
    html = f"<style>.part, .x {{ visibility: hidden }}</style>{parts}<p class=x>Secret</p>"
    assert convert(html).markdown == "# Title\n\nThe visible text."


def test_a_hidden_title_does_not_reveal_the_rest_of_its_class(convert):
    html = (
        "<style>.x { display: none }</style><div class=x><h1>A</h1></div><p>The visible text.</p><p class=x>Secret</p>"
    )
    assert convert(html).markdown == "The visible text."


def test_streamed_parts_replace_their_placeholders(convert):
    html = (
        '<main><p>One</p><!--$?--><template id="B:0"></template><p>Loading</p><!--/$--><p>Four</p></main>'
        '<div hidden id="S:0"><p>Two</p><template id="P:1"></template></div><div hidden id="S:1"><p>Three</p></div>'
    )
    assert convert(html).markdown.split() == ["One", "Two", "Three", "Four"]


@pytest.mark.parametrize(
    "html",
    [
        '<div><ul role="tablist"><li role="tab">A<li role="tab">B</ul>'
        '<div><div role="tabpanel">a</div><div role="tabpanel" hidden>b</div></div></div>',
        '<div class="tabbed-set"><div class="tabbed-labels"><label>A</label><label>B</label></div>'
        '<div class="tabbed-content"><div class="tabbed-block">a</div><div class="tabbed-block">b</div></div></div>',
        '<ul class="nav nav-tabs"><li><a href="#x">A</a><li><a href="#y">B</a></ul><p id=x>a<p id=y hidden>b',
    ],
)
def test_each_tab_is_named_above_its_panel(convert, html):
    assert convert(html).markdown.split() == ["**A**", "a", "**B**", "b"]


LONG_SHEET = "".join(f".c{number} {{margin: {number}px}}\n" for number in range(2000))
WAYS_TO_HIDE = [
    "hidden",
    'style="display:none"',
    'style="visibility:hidden"',
    'class="d-none"',
    'class="off"',
    'id="gone"',
]
HOLDERS = {
    "grid row": '<div role="table"><div role="row"><b role="cell">Kept</b></div>'
    '<div role="row" {}><b role="cell">Secret</b></div></div>',
    "grid group": '<div role="grid"><div role="row"><b role="cell">Kept</b></div>'
    '<div {}><div role="row"><b role="cell">Secret</b></div></div></div>',
    "code": "<pre><code>Kept<span {}> Secret</span></code></pre>",
    "all of the code": "<p>Kept</p><pre><code {}>Secret</code></pre>",
    "lines of code": '<div class="highlight"><div class="line">Kept</div><div {}>Secret</div></div>',
    "code's title": '<pre><div class="title">a.py<i {}>Secret</i></div><code>Kept</code></pre>',
    "numbered code": '<table><tr><td class="gutter">1<td><pre>Kept<b {}>Secret</b></pre></table>',
    "icon": '<table><tr><th>A<th>B<tr><td>Kept<td><svg class="icon-check"></svg><span {}>Secret</span></table>',
    "tab": '<div role="tablist"><a role="tab" href="#p">One<i {}>Secret</i></a></div>'
    '<div id="p" role="tabpanel">Kept</div>',
    "formula": '<p>Kept <span class="math">\\(x<span {}>Secret</span>\\)</span></p>',
}


@pytest.mark.parametrize("hiding", WAYS_TO_HIDE)
@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_each_way_to_hide_holds_in_each_kind_of_block(convert, holder, hiding):
    sheet = f"<style>{LONG_SHEET}.off, #gone {{display: none}}</style>"
    markdown = convert(sheet + SHOWN + holder.format(hiding)).markdown
    assert "Kept" in markdown and "Secret" not in markdown
    assert "Secret" in convert(sheet + SHOWN + holder.format("")).markdown


@pytest.mark.parametrize(
    "html",
    [
        '<div aria-expanded="false">More</div> <div class="off">Kept</div>',
        '<div class="off" data-animation="fade">Kept</div>',
    ],
)
def test_what_a_control_before_it_opens_or_an_animation_brings_in_is_kept(convert, html):
    assert "Kept" in convert(f"<style>{LONG_SHEET}.off {{visibility: hidden}}</style>{SHOWN}{html}").markdown


@pytest.mark.parametrize(
    "html",
    [
        '<pre>Kept<span class="toggle" style="display:none">Secret</span></pre>',
        "<style>.q{display:none}</style><table><tr><th>A<th>B<tr><td>Kept<td>"
        '<i class="fa-check"></i><b class="sr-only q">Secret',
        '<style>.q{color:red} .q{display:none} @media print{.q{color:blue}}</style><p>Kept<b class="q">Secret</b>',
        '<style>@media print{.a{margin:0}} @layer base{.q{display:none}}</style><p>Kept<b class="q">Secret</b>',
    ],
)
def test_no_other_class_or_rule_brings_hidden_text_back(convert, html):
    assert "Kept" in (markdown := convert(SHOWN + html).markdown) and "Secret" not in markdown
