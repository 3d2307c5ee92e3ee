"""Fragments and outlines."""

import pytest

from nearfar.documents.blocks import MAX_SECTIONS

MANUAL = """<main><h1>Manual</h1><p>Opening words.</p>
<section id="files"><h2>Files</h2><p>About files.</p>
  <dl><dt id="fs.walk">fs.walk(top)</dt><dt id="fs.stroll">fs.stroll(top)</dt>
      <dd><p>Walks a tree.</p><p>Lazily.</p></dd>
      <dt>fs.copy</dt><dd>Copies a file.</dd></dl>
  <h3 id="modes">Modes</h3><p>About modes.</p><p id="note">A note on modes.</p><p>After the note.</p></section>
<span id="empty"></span><h2>Sockets</h2><p>About sockets.</p>
<a name="old style"></a><h2 id="größe">Größe</h2><p>About sizes.</p>
<h2>No id</h2><dl><dt id="bare">bare()</dt><dd></dd></dl><p>Closing words.</p></main>
<footer><h2 id="legal">Legal</h2><p>All rights reserved.</p></footer>"""
MARKDOWN = """---
title: Guide
---
# Guide

```sh
# not a heading
```

## The `run()` call, [linked](http://example.com/)
First **bold** text.

Underlined
----------
Second text.

<a name="own"></a>

## Twice
Third text.
## Twice
Fourth text.

## Braces {#custom}
Fifth text.
"""


@pytest.mark.parametrize(
    ("fragment", "first", "last", "trail"),
    [
        ("files", "Files", "After the note.", ["Manual"]),
        ("modes", "Modes", "After the note.", ["Manual", "Files"]),
        ("fs.walk", "fs.walk(top)", "Lazily.", ["Manual", "Files"]),
        ("fs.stroll", "fs.stroll(top)", "Lazily.", ["Manual", "Files"]),
        ("fs.copy", "fs.copy", "Copies a file.", ["Manual", "Files"]),
        ("note", "A note on modes.", "After the note.", ["Manual", "Files", "Modes"]),
        ("empty", "Sockets", "About sockets.", ["Manual"]),
        ("old%20style", "Größe", "About sizes.", ["Manual"]),
        ("größe", "Größe", "About sizes.", ["Manual"]),
        ("no-id", "No id", "Closing words.", ["Manual"]),
        ("bare", "bare()", "Closing words.", ["Manual", "No id"]),
        ("MODES", "Modes", "After the note.", ["Manual", "Files"]),
        ("modes:~:text=note", "Modes", "After the note.", ["Manual", "Files"]),
    ],
)
@pytest.mark.parametrize("format", ["markdown", "text"])
async def test_a_fragment_gives_its_section_under_its_trail(publish, fragment, first, last, trail, format):
    result = await publish(MANUAL)(f"#{fragment}", format=format)
    lines = result.data["content"].strip().splitlines()
    assert first in lines[0] and lines[-1].endswith(last)
    assert f"[{' > '.join(trail)}]" in result.text
    assert "drop the #fragment" in result.text and result.data["next_index"] is None


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("fragment", "text"),
    [
        ("the-run-call-linked", "First"),
        ("underlined", "Second"),
        ("own", "Third"),
        ("twice-1", "Fourth"),
        ("custom", "Fifth"),
    ],
)
async def test_markdown_headings_have_the_names_that_github_gives_them(publish, fragment, text, line_end):
    result = await publish(MARKDOWN.replace("\n", line_end), "text/plain", name="README.MD")(f"#{fragment}")
    assert text in result.data["content"] and result.data["content"].count("text.") == 1
    assert result.data["trail"] == ["Guide"]


async def test_offered_markdown_can_be_read_as_plain_text(publish):
    result = await publish(MARKDOWN, "text/markdown")("#the-run-call-linked", format="text")
    assert result.data["content"] == "The run() call, linked\nFirst bold text."


async def test_a_text_file_has_headings_and_line_ranges(publish):
    fetch = publish("Title \n===== \n\none\n\nPart\n----\n\ntwo\nthree\n", "text/plain", name="notes.txt")
    assert (await fetch("#part")).data["content"] == "Part\n----\n\ntwo\nthree"
    assert (await fetch("#title")).data["content"].endswith("three")
    assert (await fetch("#L9-L10")).data["content"] == "two\nthree\n"
    assert "not found" in (await fetch("#L11")).text


async def test_entries_marked_by_anchors_alone_end_where_the_next_begins(publish):
    entries = "".join(f'<a name="e{n}"></a><p>Entry {n}</p><p>{"word " * 300}</p>' for n in range(9))
    content = (await publish(f"<h1>List</h1>{entries}")("#e1")).data["content"]
    assert content.startswith("Entry 1") and "word" in content and "Entry 2" not in content


async def test_a_heading_in_a_box_has_its_text_and_ends_no_section_outside(publish):
    fetch = publish("""<h3 id="a">Outer</h3><p>Before.</p><blockquote><h2 id="b">Inner</h2><p>Within.</p></blockquote>
        <p>After.</p><hr id="c"><h3>Next</h3><p id="d">Last.</p><h3>Other</h3>""")
    assert "After." in (await fetch("#a")).text and "Within." in (await fetch("#b")).text
    assert (await fetch("#c")).data["content"].endswith("Last.")
    assert (await fetch("#d")).data["content"] == "Last."


@pytest.mark.parametrize("label", ["Note", "Note on sizes"])
async def test_a_note_box_is_no_heading_for_the_terms_after_it(publish, label):
    box = f'<div class="note"><h3 class="title">{label}</h3><p>Mind the heat.</p></div>'
    fetch = publish(f"<h2>Settings</h2><p>These exist.</p>{box}<dl><dt>kiln_size</dt><dd>In litres.</dd></dl>")
    assert (await fetch(query="kiln_size")).data["passages"][0]["trail"] == ["Settings"]


async def test_a_note_box_is_no_heading_for_the_text_after_it(publish):
    box = '<div class="note"><h3 class="title">Note</h3><p>Mind the heat.</p></div>'
    fetch = publish(f"<h2>Firing</h2>{box}<p>{'Wait. ' * 60}</p><p>Then unload the shelves.</p>")
    assert (await fetch(query="unload shelves")).data["passages"][0]["trail"] == ["Firing"]


async def test_a_long_section_is_paged_to_its_own_end(publish):
    fetch = publish(MANUAL)
    pages, start = [], 0
    while start is not None:
        data = (await fetch("#files", start_index=start, max_length=40)).data
        pages, start = [*pages, data["content"]], data["next_index"]
    assert len(pages) > 2 and "".join(pages) == (await fetch("#files")).data["content"]


async def test_reading_on_after_a_section_works_with_the_fragment_still_in_the_url(publish):
    fetch = publish(MANUAL)
    start = (await fetch("#files")).text.rpartition("start_index=")[2].split(",")[0]
    assert (await fetch("#files", start_index=start)).data["content"].lstrip().startswith("## Sockets")


async def test_an_unknown_fragment_gives_the_start_and_the_nearest_names(publish):
    result = await publish(MANUAL)("#fs.wlak")
    assert result.ok and result.data["content"].startswith("# Manual")
    assert "#fs.wlak was not found" in result.text and "Nearest fragments: #fs.walk" in result.text


async def test_a_fragment_outside_the_main_content_is_still_served(publish):
    result = await publish(MANUAL)("#legal")
    assert result.data["content"].strip() == "## Legal\n\nAll rights reserved."
    assert "full_page=true" in result.text


@pytest.mark.parametrize(
    ("body", "content_type"), [(MANUAL, "text/html"), (MARKDOWN, "text/markdown")], ids=["html", "md"]
)
async def test_each_line_of_an_outline_leads_to_a_section_of_that_size(publish, body, content_type):
    fetch = publish(body, content_type)
    result = await fetch(outline=True)
    assert len(result.data["outline"]) == 6
    for entry in result.data["outline"]:
        assert (
            f"{'  ' * entry['depth']}- {entry['title']} (#{entry['fragment']}, {entry['chars']} chars)" in result.text
        )
        assert len((await fetch(f"#{entry['fragment']}")).data["content"]) == entry["chars"]


async def test_the_outline_of_a_section_lists_its_terms(publish):
    entries = (await publish(MANUAL)("#files", outline=True)).data["outline"]
    assert [entry["title"] for entry in entries] == ["Files", "fs.walk()", "fs.stroll()", "fs.copy", "Modes"]


async def test_a_long_outline_is_paged(publish):
    fetch = publish("".join(f"## Part {n}\n\ntext\n\n" for n in range(50)), "text/markdown")
    titles, start = [], 0
    while start is not None:
        data = (await fetch(outline=True, max_length=300, start_index=start)).data
        assert len(data["content"]) <= 300
        titles, start = titles + [entry["title"] for entry in data["outline"]], data["next_index"]
    assert titles == [f"Part {n}" for n in range(50)]


async def test_a_page_without_headings_says_that_it_has_no_outline(publish):
    result = await publish("Only text.", "text/plain")(outline=True)
    assert result.ok and not result.found and "no headings" in result.text


async def test_only_the_first_reply_for_a_long_page_teaches_the_cheaper_ways(publish):
    parts = "".join(f"## Part {n}\n\n" + f"### Detail\n\n{'word ' * 200}\n\n" * 20 for n in range(8))
    fetch = publish(f"# Book\n\n{parts}", "text/markdown")
    first = await fetch(max_length=24_000)
    assert "(#part-7, " in first.text and "query" in first.text and "#detail" not in first.text
    assert len(first.text) < 25_000
    assert "Outline" not in (await fetch(start_index=first.data["next_index"])).text
    assert "Outline" not in (await publish(MANUAL)()).text


async def test_headings_past_the_limit_are_still_read_and_searched(publish):
    within = "".join(f"# H{number}\n" for number in range(MAX_SECTIONS))
    fetch = publish(f"{within}## Three\n\nKettles.\n", "text/markdown")
    listed = await fetch(outline=True, start_index=within.rindex("#"))
    assert [entry["title"] for entry in listed.data["outline"]] == [f"H{MAX_SECTIONS - 1}"]
    assert f"Headings after character {len(within)} are read as text" in listed.text
    assert "## Three" in (await fetch(query="three")).data["content"]


WRAPPED = """<h1>Guide</h1><div id="both"><h2>First</h2><p>One.</p><h2>Second</h2><p>Two.</p></div>
<section id="led"><p>Part 3</p><h2>Third</h2><p>Three.</p></section><h2>Fourth</h2><p>Four.</p>"""


@pytest.mark.parametrize(("fragment", "first", "last"), [("both", "## First", "Two."), ("led", "Part 3", "Three.")])
async def test_a_fragment_gives_all_of_the_element_that_it_names(publish, fragment, first, last):
    lines = (await publish(WRAPPED)(f"#{fragment}")).data["content"].splitlines()
    assert (lines[0], lines[-1]) == (first, last)


async def test_an_outline_does_not_name_a_section_after_a_wrapper_of_several(publish):
    entries = (await publish(WRAPPED)(outline=True)).data["outline"]
    assert [entry["fragment"] for entry in entries[:3]] == ["guide", "first", "second"]
