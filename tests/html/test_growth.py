"""Work and memory grow in line with the page, whatever its shape. Work is counted, not timed."""

import sys
import tracemalloc

import pytest
from odd_pages import odd_page
from turbohtml import Node

from nearfar.documents.html import convert_html
from nearfar.documents.html.reading.nesting import limit_nesting
from nearfar.documents.html.reading.parsing import parse_page

SMALL, LARGE = 100, 400
MAX_GROWTH = 7
"""Linear work grows four times from SMALL to LARGE, and quadratic work sixteen times."""
CHARS_PER_STEP = 20
READS_SUBTREE = {"select", "remove"}
READS_LITTLE = {"startswith", "endswith", "isascii", "join"}


def steps_to_convert(html):
    """One for each call, and more for the length of the strings and the size of the subtrees that it is given.

    Loops inside the parser and regular expressions are not seen: `benchmarks/fetch_faults.py shapes` times those.
    """
    steps = 0

    def count(frame, event, function):
        nonlocal steps
        steps += 1
        if event == "call":
            arguments = frame.f_code.co_varnames[: frame.f_code.co_argcount]
            given = [frame.f_locals.get(name) for name in arguments if name != "href"]  # That is only a key.
            steps += sum(len(value) for value in given if isinstance(value, str)) / CHARS_PER_STEP
        elif event == "c_call":
            owner = getattr(function, "__self__", None)
            if isinstance(owner, str) and function.__name__ not in READS_LITTLE:
                steps += len(owner) / CHARS_PER_STEP
            elif isinstance(owner, Node) and function.__name__ in READS_SUBTREE:
                steps += len(owner.select("*"))

    sys.setprofile(count)
    try:
        document = convert_html(html, url="https://example.com/")
    finally:
        sys.setprofile(None)
    return steps + len(document.text) / CHARS_PER_STEP


def bytes_to_convert(html):
    tracemalloc.start()
    try:
        convert_html(html, url="https://example.com/")
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_linear(page):
    small, large = page(SMALL), page(LARGE)
    convert_html(small)  # Imports and loading the model are no part of the count.
    assert steps_to_convert(large) < MAX_GROWTH * steps_to_convert(small)
    assert bytes_to_convert(large) < MAX_GROWTH * bytes_to_convert(small)


@pytest.mark.parametrize("seed", range(60))
def test_odd_shapes(seed):
    assert_linear(lambda size: odd_page(seed, size))


def post(number, text):
    byline = f"<a href=/u/name{number}>name{number}</a> <time datetime=2025-06-01></time>"
    return f"<div class=post>{byline}<div class=text>{text}</div></div>"


KNOWN_SHAPES = {
    "classes around code": lambda n: f"<div class='{'ab ' * 4 * n}'>" + "<pre>x</pre>" * n,
    "unclosed link": lambda n: f"<p><a href='/{'x' * 20 * n}'>" + "<p>word " * n,
    "unclosed style": lambda n: f"<p><b style='{'a:b;' * 5 * n}'>" + "<p>word " * n,
    "link around blocks": lambda n: f"<a href='/{'x/' * 20 * n}'>" + "".join(f"<div>{i}</div>" for i in range(n)),
    "long base": lambda n: f"<base href='/{'x' * 30 * n}/'>" + "".join(f"<p><a href={i}>a</a>" for i in range(n)),
    "classes around hidden": lambda n: f"<div class='{'ab ' * 4 * n}'>" + "<div hidden>x</div>" * n,
    "posts": lambda n: "".join(post(i, f"<blockquote>{'word ' * 50}</blockquote>Reply {i}") for i in range(n)),
    "nested replies": lambda n: "".join(post(i, f"Reply {i}").removesuffix("</div>") for i in range(n)),
    "nested buttons": lambda n: "<div class=copy-button>word " * n + "<p>end",
    "nested tables": lambda n: "<table><tr><td>word<td>" * (n // 4) + "word " * 10 * n,
}


@pytest.mark.parametrize("shape", KNOWN_SHAPES)
def test_known_shapes(shape):
    assert_linear(KNOWN_SHAPES[shape])


@pytest.mark.parametrize(
    "opener", ["<span>", "<div/>", "<span><div></span>", "<dl><dd>", "<table><td>", "<b><UL><LI>", "<svg><g>"]
)
def test_a_long_page_stays_above_the_depth_where_the_parser_is_slow(opener):
    html = f"{opener}word " * 20_000 + "<pre><code>a\n b</code></pre>" * 1500
    tree = parse_page(html.encode(), None)
    assert max(len(list(code.ancestors)) for code in tree.select("code")[::100]) < 512
    assert tree.text.count("word") == 20_000
    assert [code.text for code in tree.select("pre > code")] == ["a\n b"] * 1500


@pytest.mark.parametrize(
    "part",
    [
        "<p><font>a",
        "<li><span>a",
        "<tr><td><b>a<td><div>b",
        "<svg><path/></svg>",
        "<script>'<div>'</script>",
        "<!--<i>-->",
    ],
)
def test_tags_that_end_by_themselves_are_not_taken_for_nesting(part):
    html = "<table>" + part * 26_000
    assert limit_nesting(html) == html
