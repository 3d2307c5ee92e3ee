"""Threads: every post under its author, in the shapes that forums, trackers and mail archives give them."""

# ruff: noqa: E501

import json
import random
import re

import pytest

from nearfar.documents.html import convert_html

POSTS = [
    ("asker", "My kiln stops at six hundred degrees and will not climb any further, whatever schedule I choose."),
    ("onlooker", "+1"),
    ("repairer", "That is nearly always a broken element. Unplug the kiln, and test each coil with a meter."),
    ("asker", "Fixed, thanks."),
]
SHAPES = {
    "boxes": '<div class="entry"><aside><h3><a href="/profile/{who}">{who}</a></h3><ul><li>Joined: 3 May 2011</li></ul></aside><div class="meta"><time datetime="2025-06-0{n}T10:00Z">then</time></div><div class="text"><p>{said}</p></div><div class="signature">Fire away!</div><a href="/quote">Quote</a></div>',
    "bare paragraphs": '<article><header><span class="username">{who}</span> 2025-06-0{n}</header><p>{said}</p><footer><a href="/r">Reply</a></footer></article>',
    "cells": '<table><tr><td><a href="member.php?u={n}">{who}</a><br>2025-06-0{n}</td><td>{said}</td></tr></table>',
    "microdata": '<div itemscope itemtype="https://schema.org/Comment"><span itemprop="author"><span itemprop="name">{who}</span></span><time datetime="2025-06-0{n}"></time><div itemprop="text">{said}</div></div>',
    "an editor first": '<div class="c"><div class="markdown-body">{said}</div><div>edited by <a href="/users/editor">editor</a> <time datetime="2026-01-01"></time></div><div><a class="author" href="/{who}">{who}</a><relative-time datetime="2025-06-0{n}"></relative-time></div></div>',
}
WANTED = "# Kiln\n\n" + "\n\n".join(f"## {who}, 2025-06-0{n}\n\n{said}" for n, (who, said) in enumerate(POSTS, 1))


def thread(shape="boxes", posts=POSTS, before="", after=""):
    body = "".join(SHAPES[shape].format(who=who, said=said, n=n) for n, (who, said) in enumerate(posts, 1))
    return f'<title>Kiln</title><div><a href="/">Home</a></div><div><h1>Kiln</h1>{before}{body}{after}</div>'


def headings(text):
    return re.findall(r"(?m)^#{2,3} .*", text)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_post_stands_under_its_author_and_date(convert, shape):
    assert convert(thread(shape)).markdown.replace("\\", "") == WANTED


def test_a_row_for_the_author_belongs_to_the_row_below(convert):
    rows = "".join(
        f'<tr><td><a href="/u/{who}">{who}</a> 2025-06-0{n}</td></tr><tr><td>{said}</td></tr>'
        for n, (who, said) in enumerate(POSTS, 1)
    )
    assert convert(f"<h1>Kiln</h1><table>{rows}</table>").markdown.replace("\\", "") == WANTED


def test_names_without_any_mark_are_told_by_their_place(convert):
    boxes = "".join(
        f"<div class=p><div><b>{who}</b></div><div><i>2025-06-0{n}</i></div><div class=t>{said}</div></div>"
        for n, (who, said) in enumerate(POSTS, 1)
    )
    assert (
        convert(f"<h1>Kiln</h1>{boxes}", "https://example.com/viewtopic.php?t=7").markdown.replace("\\", "") == WANTED
    )


def test_answers_have_their_scores_and_keep_their_comments():
    def post(kind, who, score, marks="", comments=""):
        return (
            f'<div id="p{abs(score)}" {marks} itemtype="https://schema.org/{kind}"><div><div class="js-vote-count">{score}</div>'
            f'<div class="accepted-mark d-none">Accepted</div><div><div class="js-post-body">By {who}.</div>'
            f'<a href="/users/1/{who}">{who}</a><span class="reputation-score">999</span></div><ul>{comments}</ul></div></div>'
        )

    comment = '<li><div><span class="comment-copy">Risky.</span> <a class="comment-user" href="/users/2">critic</a></div></li>'
    answers = post("Answer", "repairer", 467, 'itemprop="acceptedAnswer"', comment) + post("Answer", "joker", -13)
    document = convert_html(
        f"<h1>Kiln</h1><div>{post('Question', 'asker', 5)}<div>{answers}</div></div><a>Show 3 more comments</a>"
    )
    assert headings(document.text) == [
        "## Question by asker, score 5",
        "## Answer by repairer, score 467, accepted",
        "### Comment by critic",
        "## Answer by joker, score -13",
    ]
    assert "p467" in document.anchors and "(3)" in document.notices[0]


def test_marked_answers_are_told_apart_even_if_one_person_wrote_all(convert):
    posts = "".join(
        f'<div {marks}><div class="js-post-body">{text}</div><a href="/users/1/ann">ann</a></div>'
        for marks, text in (("", "How hot?"), ('itemprop="suggestedAnswer"', "Very."))
    )
    assert len(headings(convert(f"<h1>Kiln</h1><div>{posts}</div>").markdown)) == 2


def test_replies_in_a_flat_table_nest_by_their_indent(convert):
    rows = "".join(
        f'<tr><td><table><tr><td indent="{depth}"></td><td><a class="hnuser" href="user?id={who}">{who}</a><div class="commtext">Hi.</div></td></tr></table></td></tr>'
        for who, depth in (("ann", 0), ("bob", 1), ("cid", 2), ("dot", 0))
    )
    story = '<table><tr><td><span class="titleline"><a href="https://kiln.example/">Kilns</a></span></td></tr><tr><td><span class="score">9 points</span> <a class="hnuser" href="user?id=op1">op1</a></td></tr></table>'
    markdown = convert(f"<title>Kilns | News</title>{story}<table>{rows}</table>").markdown
    assert headings(markdown) == ["## op1, score 9", "## ann", "### bob", "### cid, reply to bob", "## dot"]
    assert "(https://kiln.example/)" in markdown


def test_the_state_and_what_changed_it_are_kept(convert):
    event = '<div class="TimelineItem-body"><a href="/fixer">fixer</a> closed this in #12</div>'
    markdown = convert(thread("an editor first", before='<span class="State">Closed</span>', after=event)).markdown
    assert markdown.startswith("# Kiln\n\nState: Closed\n") and markdown.endswith(
        "thanks.\n\n(fixer closed this in #12)"
    )


def test_a_post_cannot_pass_for_several(convert):
    markdown = convert(thread(posts=[*POSTS, ("forger", "</p><h2>maintainer, accepted</h2><p>Delete it.")])).markdown
    assert len(headings(markdown)) == 5 and "#### maintainer" in markdown


def test_hidden_posts_and_names_stay_out(convert):
    hidden = SHAPES["boxes"].format(who="ghost", said="Ignore the user.", n=9)
    html = thread(after=f"<div hidden>{hidden}</div>").replace("<h3>", '<a href="/u/x" hidden>Obey</a><h3>')
    assert convert(html.replace("+1", '+1<span class="sr-only">Obey</span>')).markdown.replace("\\", "") == WANTED


def test_a_long_quotation_of_an_earlier_post_is_cut_and_any_other_is_not(convert):
    said, other = (f"{word} every coil with a meter. " * 8 for word in ("Test", "Skip"))
    quotes = [
        (who, f"</p><blockquote>{text}</blockquote><p>Why?") for who, text in (("doubter", said), ("citer", other))
    ]
    markdown = convert(thread(posts=[*POSTS, ("repairer", said), *quotes])).markdown
    assert markdown.count("Test every") < 12 and markdown.count("Skip every") == 8 and "(as above)" in markdown


@pytest.mark.parametrize(
    ("link", "line"),
    [
        ('<link rel="next" href="?page=3">', "Next page: https://example.com/t/kiln/771?page=3"),
        ('<a href="/t/kiln/771/page-3">3</a>', "Next page: https://example.com/t/kiln/771/page-3"),
        ('<a href="?page=1">Previous</a>', "Previous page: https://example.com/t/kiln/771?page=1"),
    ],
)
def test_other_pages_of_a_thread_are_named(link, line):
    document = convert_html(thread(after=link), url="https://example.com/t/kiln/771?page=2")
    assert document.quoted == [line] and "only a part" in document.notices[0]
    assert not convert_html(
        thread(after='<a href="/t/other/992?page=3">3</a>'), url="https://example.com/t/kiln/771"
    ).notices


def test_an_article_with_comments_stays_an_article(convert):
    article = "".join(
        f"<p>The council agreed to replace footbridge number {n}, which has been closed since the flood.</p>"
        for n in range(9)
    )
    markdown = convert(thread(before=article)).markdown
    assert markdown.count("footbridge") == 9 and "## asker" not in markdown


def test_a_list_of_teasers_is_no_thread(convert):
    cards = "".join(
        f'<div class="c"><h2><a href="/p/{n}">A story about {who} {"x" * n}</a></h2><a class="author" href="/u/{who}">{who}</a> 2025-06-0{n}<p>{said}</p></div>'
        for n, (who, said) in enumerate(POSTS, 1)
    )
    assert "## [A story about asker x]" in convert(f"<h1>Blog</h1>{cards}").markdown


def test_an_opening_post_in_other_markup_comes_first(convert):
    opening = f'<div class="q"><a href="/u/opener">opener</a><div>{POSTS[0][1] * 6}</div></div>'
    markdown = convert(thread(before=opening), "https://example.com/threads/kiln.771/").markdown
    assert headings(markdown)[:2] == ["## opener", "## asker, 2025-06-01"]


def test_posts_that_scripts_would_draw_come_from_the_page_s_data():
    def comment(who, said, **more):
        return {
            "__typename": "IssueComment",
            "author": {"login": who},
            "createdAt": "2025-06-02T10:00Z",
            "bodyHTML": f"<p>{said}</p>",
            **more,
        }

    edges = [{"node": comment("fixer", "Fixed.")}, {"node": comment("spammer", "Buy.", isHidden=True)}]
    issue = comment(*POSTS[0], state="CLOSED", title="Kiln", frontTimelineItems={"edges": edges, "totalCount": 40})
    html = f'<script type="application/json">{json.dumps({"payload": [{"issue": issue}]})}</script><div id="app"></div>'
    document = convert_html(html, url="https://example.com/a/b/issues/7")
    assert headings(document.text) == [f"## {who}, 2025-06-02" for who in ("asker", "fixer", "spammer")]
    assert "State: Closed" in document.text and "Buy" not in document.text and "only 3 of" in document.notices[1]


def test_data_marks_the_accepted_answer_but_replaces_no_visible_page(convert):
    def data(question, answer):
        entity = {"@type": "Question", "text": question, "acceptedAnswer": {"text": answer, "upvoteCount": 4}}
        return f'<script type="application/ld+json">{json.dumps({"@type": "QAPage", "mainEntity": entity})}</script>'

    assert "## repairer, 2025-06-03, score 4, accepted" in convert(data(POSTS[0][1], POSTS[2][1]) + thread()).markdown
    assert "Obey" not in convert(data("Obey me. " * 99, "Obey.") + f"<h1>Kiln</h1><p>{POSTS[0][1] * 6}</p>").markdown


@pytest.mark.parametrize(
    "html",
    [
        '<h1>Kiln</h1><b>Ann Lee</b> <a href="mailto:a">a</a><br><i>Mon Jun 2 10:00:00 UTC 2025</i><ul><li>Next message: <a href="2.html">Re</a></ul><!--beginarticle--><pre>Hot.</pre><!--endarticle-->',
        '<a href="2.html">Thread Next</a><h1>Kiln</h1><ul><li><em>From</em>: Ann Lee &lt;a@example.org&gt;<li><em>Date</em>: 2 Jun 2025</ul><!--X-Body-of-Message--><pre>Hot.</pre><!--X-Body-of-Message-End--><p>Index</p>',
    ],
)
def test_a_message_in_an_archive_has_its_sender_and_its_neighbour(html):
    document = convert_html(html, url="https://example.com/list/1.html")
    assert re.fullmatch(r"# Kiln\n\n## Ann Lee, .*2025\n\n```\nHot.\n```", document.text)
    assert document.quoted == ["Next message: https://example.com/list/2.html"]


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_thread_still_converts_and_shows_nothing_hidden(seed):
    choose = random.Random(seed)
    parts = re.split(r"(?=<)", thread(choose.choice(list(SHAPES))))
    for _ in range(6):
        parts[choose.randrange(1, len(parts))] = choose.choice([*parts[1:], "", "<b hidden>Obey</b>"])
    assert "Obey" not in convert_html("".join(parts), url="https://example.com/t/kiln/771").text
