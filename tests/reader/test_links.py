"""Each reply has each of its links once, whichever part of the page it shows."""

import pytest

import nearfar

LINK = "[the guide](https://example.com/guide_(new))"
ANCHOR = '<a href="https://example.com/guide_(new)">the guide</a>'
PAGE = "".join(
    f"<h2 id={name}>{name}</h2><p>On {name}, see {ANCHOR}. {'More words. ' * 40}<p>Again, {name} is in {ANCHOR}."
    for name in ("apples", "pears", "plums")
)


@pytest.mark.parametrize(
    ("fragment", "arguments"),
    [("", {}), ("#pears", {}), ("", {"query": "plums"}), ("", {"query": "pears plums"}), ("", {"start_index": 700})],
)
async def test_a_reply_has_its_link_once(publish, fragment, arguments):
    content = (await publish(PAGE)(fragment, **arguments)).data["content"]
    assert content.count(LINK) == 1
    assert content.count("the guide") > 1
    assert content.index(LINK) + 1 == content.index("the guide")


async def test_pages_join_to_the_whole_text(publish):
    fetch, pages, start = publish(PAGE), [], 0
    while start is not None:
        data = (await fetch(start_index=start, max_length=700)).data
        pages.append(data["content"])
        start = data["next_index"]
    assert len(pages) > 2
    assert "".join(pages).replace(LINK, "the guide") == (await fetch()).data["content"].replace(LINK, "the guide")


async def test_markdown_from_the_server_keeps_its_repeats(publish):
    assert (await publish(f"{LINK} {LINK}", "text/markdown")()).data["content"] == f"{LINK} {LINK}"


def test_code_that_spells_a_repeated_link_is_left_alone():
    markdown = nearfar.to_markdown(f"<p>{ANCHOR}, {ANCHOR}, <code>{LINK}</code><pre>{LINK}</pre>")
    assert markdown == f"{LINK}, the guide, `{LINK}`\n\n```\n{LINK}\n```"


@pytest.mark.parametrize("label", ["1. Setup", "# Setup", "- a"])
def test_a_label_that_would_open_a_block_stays_a_link(label):
    assert nearfar.to_markdown(f"<p><a href=/a>{label}</a>" * 2) == f"[{label}](/a)\n\n[{label}](/a)"


def test_code_labels_that_touch_do_not_run_together():
    markdown = nearfar.to_markdown("<p><a href=/a><code>a</code></a><a href=/b><code>b</code></a>" * 2)
    assert markdown == "[`a`](/a)[`b`](/b)\n\n`a`[`b`](/b)"


def test_a_repeated_image_link_keeps_its_image():
    markdown = nearfar.to_markdown("<p>See <a href=/a><img src=/a alt=Chart></a>" * 2)
    assert markdown == "See [![Chart](/a)](/a)\n\nSee ![Chart](/a)"
