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
