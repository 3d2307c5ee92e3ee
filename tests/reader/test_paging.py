"""Reading a long page in parts."""

import random

import pytest
from loopback import Reply

from nearfar import Settings, Toolkit

WORDS = ["alpha", "beta.", "日本語", "é", "x" * 90, "a_b", "😀", "&amp;"]


def random_page(rng, html):
    def words(most):
        return " ".join(rng.choices(WORDS, k=rng.randint(1, most)))

    def block():
        level, rows = rng.randint(1, 4), range(rng.randint(1, 12))
        return rng.choice(
            [
                (f"<h{level}>{words(3)}</h{level}>", f"{'#' * level} {words(3)}"),
                (f"<p>{words(60)}</p>", words(60)),
                ("<pre>" + "\n".join(words(4) for _ in rows) + "</pre>", f"```\n{words(4)}\r\n\r\n{words(9)}\n```"),
                (f"<dl><dt>{words(2)}<dd>{words(30)}</dl>", f"- {words(9)}\r\n- {words(9)}\x1b\r"),
                (
                    "<table><tr><th>a<th>b" + "".join(f"<tr><td>{words(2)}<td>1" for _ in rows) + "</table>",
                    "a | b\n--|--\n" + "\n".join(f"{words(2)} | 1" for _ in rows),
                ),
            ]
        )[not html]

    return "".join(block() + rng.choice(["\n", "\n\n", "\r\n\r\n \n"]) for _ in range(rng.randint(1, 25)))


async def pages_of(fetch, fragment="", **arguments):
    pages, start = [], 0
    while start is not None:
        data = (await fetch(fragment, start_index=start, **arguments)).data
        assert data["next_index"] is None or data["next_index"] > start
        pages.append(data["content"])
        start = data["next_index"]
    return pages


@pytest.mark.parametrize("content_type", ["text/html", "text/markdown", "text/plain"])
async def test_pages_join_to_exactly_the_whole_document(publish, content_type):
    for seed in range(25):
        rng = random.Random(seed)
        fetch = publish(random_page(rng, content_type == "text/html"), f"{content_type}; charset=utf-8")
        style = rng.choice([{}, {}, {"format": "text"}, {"raw": True}])
        whole = (await fetch(max_length=1_000_000, **style)).data["content"]
        limit = rng.choice([1, 2, 7] if len(whole) < 400 else [60, 333, 1000, 4000])
        pages = await pages_of(fetch, max_length=limit, **style)
        assert "".join(pages) == whole, seed
        assert all(0 < len(page) <= limit for page in pages), seed


async def test_a_cut_reply_ends_with_the_total_and_the_next_start(publish):
    result = await publish("x" * 50_001, "text/plain")()
    assert result.text.splitlines()[-1] == (
        "... (content truncated) Characters 0-50000 of 50001; continue with start_index=50000."
    )
    assert (len(result.data["content"]), result.data["next_index"]) == (50_000, 50_000)
    assert "truncated" not in (await publish("x" * 50_000, "text/plain")()).text


async def test_pages_end_between_blocks_and_never_after_a_heading(publish):
    part = "## Part\n\nOne sentence. And a second one.\n\n```\nfirst()\n\nsecond()\n```\n\n"
    fetch = publish(part * 12, "text/markdown")
    for limit in range(120, 200, 7):
        for page in await pages_of(fetch, max_length=limit):
            assert page.rstrip().endswith(("second one.", "second()\n```"))


async def test_a_block_longer_than_a_page_is_cut_between_lines(publish):
    pages = await pages_of(publish("one line of the file\n" * 100, "text/plain"), max_length=500)
    assert len(pages) == 5 and all(page.endswith("file\n") for page in pages)


async def test_a_start_past_the_end_gives_the_total(publish):
    result = await publish("Short.", "text/plain")(start_index=6)
    assert result.ok and not result.found and result.data["next_index"] is None
    assert "past the end, as the total is 6" in result.text


async def test_max_length_comes_from_the_settings_and_has_a_ceiling(site):
    site.routes["/"] = Reply("x" * 500, "text/plain")
    async with Toolkit(allow=[site.rule], settings=Settings(max_length=100)) as toolkit:
        assert (await toolkit.call("web_fetch", {"url": site.url()})).data["next_index"] == 100
        assert (await toolkit.call("web_fetch", {"url": site.url(), "max_length": 400})).data["next_index"] == 400
        assert "1000000" in (await toolkit.call("web_fetch", {"url": site.url(), "max_length": 1_000_001})).text
