"""Clutter goes and content stays, on plain pages and on those that the model judges."""

import pytest

SENTENCES = {
    "english": "The harbour office opens at nine, and the keeper writes the height of tide {} in the book by the door.",
    "chinese": "港务处九点开门，管理员把第{}次潮汐的高度记在门边的本子上，供来往的船只查阅。",
    "japanese": "港の事務所は九時に開き、係員は{}回目の潮の高さを入口の帳面に書き込みます。",
    "russian": "Контора порта открывается в девять, и смотритель записывает высоту прилива {} в книгу у двери.",
    "arabic": "يفتح مكتب الميناء في التاسعة، ويسجل الحارس ارتفاع المد {} في الدفتر الموجود بجانب الباب.",
}
NAMES = "home news sport travel money health style food cars books music films games homes jobs weather maps shop help"


def prose(count, language="english", start=0):
    sentence = SENTENCES[language]
    return [f"{sentence.format(at)} {sentence.format(at + 500)}" for at in range(start, start + count)]


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def busy_site(content):
    """With enough different classes for the model to be asked."""
    menu = "".join(
        f'<div class="menu-item {name}"><a href="/{name}">CLUTTER {name}</a></div>' for name in NAMES.split()
    )
    return (
        f'<title>Tides</title><script src="site.js"></script><div class="top-menu">{menu}</div>'
        f'<div class="page"><div class="content">{content}</div><div class="sidebar"><div class="widget">'
        '<h3>CLUTTER Popular</h3><ul><li><a href="/1">CLUTTER Ten boats</a><li><a href="/2">CLUTTER Nine knots</a></ul>'
        '</div></div></div><div class="cookie-banner"><p>CLUTTER We use cookies to improve this website.</p></div>'
        '<div class="site-footer"><p>© CLUTTER All rights reserved.</p></div>'
    )


def plain_site(content):
    return f'<header><nav><a href="/">CLUTTER</a></nav></header><main>{content}</main><footer>CLUTTER</footer>'


sites = pytest.mark.parametrize("site", [busy_site, plain_site])


@sites
@pytest.mark.parametrize("language", SENTENCES)
def test_an_article_comes_through_in_any_language(convert, site, language):
    page = convert(site(f'<h1>Tides</h1><div class="entry-content">{paragraphs(prose(6, language))}</div>'))
    assert page.markdown == "\n\n".join(["# Tides", *prose(6, language)])


@sites
def test_short_things_among_prose_stay(convert, site):
    short = (
        '<h2>Use</h2><p>Run:</p><pre>go</pre><div class="alert">Careful.</div>'
        "<table><tr><th>A<th>B<tr><td>1<td>2</table>"
    )
    page = convert(site(f"<h1>Tides</h1>{paragraphs(prose(3))}{short}{paragraphs(prose(3, start=3))}"))
    assert "## Use\n\nRun:\n\n```\ngo\n```\n\nCareful.\n\n| A | B |" in page.markdown
    assert "CLUTTER" not in page.markdown


@sites
def test_short_answers_stay(convert, site):
    posts = [paragraphs(prose(5)), "<p>Try again.</p>", "<p>Same here.</p>"]
    page = convert(site("<h1>Tides</h1>" + "".join(f'<div class="post-text">{post}</div>' for post in posts)))
    assert page.markdown.endswith("Try again.\n\nSame here.")


@sites
@pytest.mark.parametrize("wrapper", ["div", 'nav class="toc"'])
def test_a_table_of_contents_comes_through(convert, site, wrapper):
    chapters = [f"Chapter {at}: tides and their tables" for at in range(40)]
    items = "".join(f'<li><a href="{at}.html">{chapter}</a>' for at, chapter in enumerate(chapters))
    page = convert(site(f"<h1>Contents</h1><p>Read in order.</p><{wrapper}><ul>{items}</ul></{wrapper.split()[0]}>"))
    assert set(chapters) <= set(page.texts("li"))


@sites
def test_a_listing_comes_through(convert, site):
    card = '<div class="card"><h3><a href="/{0}">Boat {0}</a></h3><p>A sound boat of {0} feet.</p><b>$9{0}</b></div>'
    page = convert(site("<h1>Boats</h1>" + "".join(map(card.format, range(20)))))
    assert {f"Boat {at}" for at in range(20)} <= set(page.texts("h3"))
    assert all(f"of {at} feet" in page.markdown for at in range(20))


@sites
def test_a_short_page_comes_through(convert, site):
    assert "# Closed\n\nBack on Monday." in convert(site("<h1>Closed</h1><p>Back on Monday.</p>")).markdown


def test_a_reference_page_loses_nothing_to_the_model(convert):
    entry = '<dl><dt>OPTION_{0}<dd><p>{1}<p>See <a href="/{0}">the privacy policy</a>.<pre>set {0}</pre></dl>'
    entries = "".join(entry.format(at, text) for at, text in enumerate(prose(30)))
    page = convert(busy_site(f"<h1>Options</h1>{entries}<p>Subscribe to the list.</p>"))
    assert page.markdown.count("privacy policy") == 30
    assert page.markdown.endswith("Subscribe to the list.")


def test_a_page_that_is_only_a_menu_is_not_empty(convert):
    assert convert('<nav><a href="/a">Only this</a></nav>').texts("a") == ["Only this"]


def test_a_misplaced_main_does_not_hide_the_article(convert):
    assert convert(f"<main><h1>Tides</h1></main>{paragraphs(prose(3))}").texts("p") == prose(3)


def article(head="", tail="", before="", after="", site=busy_site):
    body = f'<div class="entry-content">{paragraphs(prose(8))}{tail}</div>'
    rail = "".join(
        f'<div class="box {name}"><b>{name}</b> <a href="/{name}">See all</a></div>' for name in NAMES.split()
    )
    story = f"{before}<article><header><h1>Tides</h1>{head}</header>{body}</article>{after}"
    return site(story) + f'<div class="rail">{rail}</div>' * (site is busy_site)


SUMMARY = "Fees rise by a tenth in April to pay for the new wall at Oban"


@pytest.mark.parametrize(
    "head",
    [
        f'<p class="standfirst">{SUMMARY}</p><div class="byline">By A. Writer</div>',
        f'<div class="x9f">{SUMMARY}</div><div class="share"><a href="/s">Share</a></div>',
        f'<div class="byline">By A. Writer</div><div class="articleDek"><p>{SUMMARY}</p></div>',
        f'<h2 class="sub-head">{SUMMARY}</h2><div class="meta">3 May</div><div class="share">Share</div>',
    ],
)
def test_the_summary_under_a_title_stays(convert, head):
    assert SUMMARY in convert(article(head)).markdown


@pytest.mark.parametrize("introduction", ["The board used these three sources:", "委员会使用了下面三个数据来源："])
@pytest.mark.parametrize("wrapper", ["<ol>{}</ol>", '<div class="links"><ul class="list">{}</ul></div>'])
def test_a_list_that_a_sentence_introduces_stays(convert, introduction, wrapper):
    items = "".join(f'<li><a href="https://example.org/{at}">Source {at}</a>' for at in range(3))
    page = convert(article(tail=f"<p>{introduction}</p>{wrapper.format(items)}"))
    assert introduction in page.markdown and page.texts("li") == [f"Source {at}" for at in range(3)]


@pytest.mark.parametrize(
    ("box", "item"),
    [
        ('<div class="card"><ul>{}</ul></div>', '<li><span>{}</span> <a href="/shop">{}</a>'),
        ('<div class="ingredients">{}</div>', '<div class="row">{} <a href="/shop">{}</a></div>'),
        ('<div class="card"><table>{}</table></div>', '<tr><td>{}<td><a href="/shop">{}</a>'),
    ],
)
def test_ingredients_stay(convert, box, item):
    wanted = [("250 g", "wholemeal flour"), ("½ tsp", "baking powder"), ("2", "large eggs"), ("1 l", "buttermilk")]
    items = "".join(item.format(*each) for each in wanted)
    page = convert(article(tail=f'<div class="print"><a href="/p">Print</a></div>{box.format(items)}'))
    assert all(amount in page.markdown and name in page.markdown for amount, name in wanted)


@pytest.mark.parametrize("label", ["Step {}", "{}", "Schritt {} von 4", "STEP 0{}:", "Étape {}/4"])
def test_the_labels_of_steps_stay(convert, label):
    step = '<div class="mod"><div class="badge meta">{}</div><p>{}</p><div class="credit">Staff photo</div></div>'
    steps = "".join(step.format(label.format(at), text) for at, text in enumerate(prose(4, start=20), 1))
    assert {label.format(at) for at in range(1, 5)} <= set(convert(article(tail=steps)).texts("p"))


CARDS = [
    '<div class="x"><div class="t">Another story</div><p>TEASER {0} and they...</p></div>',
    '<div class="x"><p>TEASER {0} and they […] <a href="/{1}">Read more</a></p></div>',
    '<div class="x"><h3><a href="/{1}">The title of story {1}</a></h3><p>TEASER {0}</p></div>',
    '<div class="x"><h3><a href="/{1}">Story {1}</a></h3><p>TEASER {0}</p><a href="/{1}">More</a></div>',
]


@pytest.mark.parametrize("side", ["before", "after", "tail"])
@pytest.mark.parametrize("card", CARDS)
@sites
def test_teasers_beside_an_article_go(convert, card, side, site):
    cards = "".join(card.format(text, at) for at, text in enumerate(prose(3, start=20)))
    page = convert(article(site=site, **{side: f"<div>{cards}</div>"}))
    assert "TEASER" not in page.markdown and all(text in page.markdown for text in prose(8))


@pytest.mark.parametrize("card", CARDS)
def test_a_page_of_teasers_keeps_them(convert, card):
    cards = "".join(card.format(text, at) for at, text in enumerate(prose(8)))
    assert convert(busy_site(f"<h1>News</h1><div>{cards}</div>")).markdown.count("TEASER") == 8
