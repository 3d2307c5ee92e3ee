"""Office files, notebooks, feeds and gzipped text, the same through `read` and `web_fetch`."""

import gzip
import json
import re
import struct

import pytest
from calling import call
from samples import archive, docx, epub, notebook, pptx, xlsx

from nearfar import Toolkit

ROW = '<row r="1"><c r="A1" t="inlineStr"><is><t>Slipway</t></is></c><c r="B1"><v>35</v></c></row>'
PLOT = {"output_type": "display_data", "data": {"image/png": "iVBOR" * 9000, "text/plain": ["<Figure>"]}}
CODE = 'def fit_curve(levels):\n    return solve(levels, method="spline")'
STUDY = notebook("# Tides", ("plot(levels)", PLOT), "## Fitting", (CODE,))
ATOM = """<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Releases</title>
<entry><title>1.1</title><updated>2024-05-01</updated><link href="https://example.org/1"/>
<content type="html">&lt;h1&gt;Fixes&lt;/h1&gt;&lt;code&gt;retry&lt;/code&gt;&lt;div hidden&gt;</content></entry>
<entry><title>Note</title><content>Pass &lt;berth&gt; first.</content></entry>
<entry><title>Old</title><content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><b>Bold</b></div></content></entry>
</feed>"""
RSS = """<rss version="2.0"><channel><title>News</title><item><title>A &amp; B</title><link>https://example.org/a</link>
<description><![CDATA[<p>First <i>item</i>]]></description></item></channel></rss>"""

CONVERTED = {
    "a.docx": (docx("# Rules", "Rated for 10^6", "The 1^st", "2^n"), "# Rules\n\nRated for 10^6\n\nThe 1st\n\n2^n"),
    "a.xlsx": (xlsx({'name="Fees &amp; dues"': ROW}), "## Fees & dues\n\n| A | B |\n| --- | --- |\n| Slipway | 35 |"),
    "a.pptx": (
        pptx("Intro", "", "Plan"),
        "--- Slide 1 of 3 ---\n\n## Intro\n\n--- Slide 2 of 3 ---\n\n--- Slide 3 of 3 ---\n\n## Plan",
    ),
    "a.epub": (epub("<h1>One</h1><p>It took 10<sup>6</sup> years.</p>"), "# One\n\nIt took 10^6 years."),
    "a.log.gz": (gzip.compress(b"first\n") + gzip.compress("café".encode()), "first\ncafé"),
    "a.rss": (RSS.encode(), "# News\n\n## A & B\n\nhttps://example.org/a\n\nFirst *item*"),
    "a.atom": (
        ATOM.encode(),
        "# Releases\n\n## 1.1\n\n2024-05-01 · https://example.org/1\n\n### Fixes\n\n`retry`\n\n"
        "## Note\n\nPass \\<berth> first.\n\n## Old\n\n**Bold**",
    ),
    "a.ipynb": (
        STUDY,
        "--- Cell 1 of 4 (markdown) ---\n\n# Tides\n\n--- Cell 2 of 4 (code) ---\n\n```python\nplot(levels)\n```\n\n"
        "Output:\n```\n<Figure>\n[image/png: not shown]\n```\n\n--- Cell 3 of 4 (markdown) ---\n\n## Fitting\n\n"
        f"--- Cell 4 of 4 (code) ---\n\n```python\n{CODE}\n```",
    ),
}


@pytest.mark.parametrize("name", CONVERTED)
async def test_both_tools_give_the_same_text(save, publish, name):
    body, text = CONVERTED[name]
    assert (await save(name, body)()).data["content"] == text
    assert (await publish(body, "application/octet-stream", name)()).data["content"] == text


@pytest.mark.parametrize("name", ["a.ipynb", "a.atom"])
async def test_raw_gives_the_source(save, publish, name):
    body, _ = CONVERTED[name]
    assert (await save(name, body)(raw=True)).data["content"][:300] == body.decode()[:300]
    assert (await publish(body, "text/plain", name)(raw=True)).data["content"] == body.decode()


async def test_a_pdf_is_read_by_page_heading_and_query(save, make_pdf):
    pages = [["Ferries", "They leave at dawn."], ["Tickets", "Bicycles travel free."], ["The end."]]
    read = save("spec.pdf", make_pdf(pages, bookmarks=[("Ferries", 0), ("Tickets", 1)]))
    assert (await read("#page=2")).data["content"] == "--- Page 2 of 3 ---\n\n# Tickets\n\nBicycles travel free."
    assert (await read(outline=True)).text == "3-5\tFerries\n9-15\tTickets"
    assert (await read(symbol="ferries")).data["content"] == "# Ferries\n\nThey leave at dawn."
    (passage,) = (await read(query="bicycle")).data["passages"]
    assert "Bicycles travel free." in passage["text"] and passage["trail"][-1] == "page 2"
    lines = await read(f":{passage['start_line']}-{passage['end_line']}")
    assert lines.data["content"] == passage["text"]
    missing = await read("#page=9")
    assert not missing.found and "no part named page=9. Nearest: page=1, page=3." in missing.text


async def test_pages_of_lines_join_to_the_whole(save):
    read, lines, offset = save("long.docx", docx(*(f"Paragraph {n}." for n in range(40)))), [], 1
    while offset:
        data = (await read(offset=offset, limit=7)).data
        lines.append(data["content"])
        offset = data["next_offset"]
    assert len(lines) == 12 and "\n".join(lines) == (await read()).data["content"]
    assert "past the end" in (await read(offset=80)).text


async def test_a_paragraph_longer_than_a_reply_is_read_by_column(save):
    read = save("wide.docx", docx("word " * 12_000 + "last"))
    assert "offset=1 and column=50001" in (await read()).text
    assert (await read(column=50_001)).data["content"] == "word " * 2_000 + "last"


async def test_a_slide_ends_its_title_s_section(save):
    read = save("a.pptx", CONVERTED["a.pptx"][0])
    assert (await read(symbol="Intro")).data["content"] == "## Intro"
    assert (await read("#slide=3")).data["content"] == "--- Slide 3 of 3 ---\n\n## Plan"


async def test_a_notebook_has_an_outline_and_symbols(save, toolkit):
    read = save("study.ipynb", STUDY)
    assert (await read(outline=True)).text == "3-26\tTides\n19-26\t  Fitting\n21-26\t    fit_curve"
    assert (await read(symbol="fit_curve")).data["content"] == f"--- Cell 4 of 4 (code) ---\n\n```python\n{CODE}\n```"
    for tool, arguments in (("search", {"pattern": "def fit_curve"}), ("find_code", {"query": "fit curve"})):
        place = re.search(r"study.ipynb:[\d-]+", (await toolkit.call(tool, arguments)).text)[0]
        assert "24\tdef fit_curve(levels):" in (await toolkit.call("read", {"path": place})).text


async def test_long_and_coloured_outputs_are_made_short(save):
    log = {"output_type": "stream", "text": ["1%\r50%\r100%\n", "line\n" * 5000, "last\n"]}
    error = {"output_type": "error", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'a'"]}
    text = (await save("a.ipynb", notebook(("run()", log, error)))()).data["content"]
    assert "```\n100%\nline" in text and "last\nKeyError: 'a'\n" in text and "lines of output folded; offset=" in text
    assert len(text) < 2000


@pytest.mark.parametrize(
    ("name", "body", "said"),
    [
        ("a.docx", docx("Text")[:-40], "damaged"),
        ("a.docx", archive({"word/document.xml": bytes(100_000_001)}), "limit of 100 MB"),
        ("a.docx", archive({"notes/word/document.xml": "a"}), "not a document"),
        ("a.zip", archive({"notes/word/document.xml": "a"}), "is an archive"),
        ("a.gz", gzip.compress(b"name" + bytes(2000)), "(application/gzip)"),
        ("a.gz", gzip.compress(json.dumps(list(range(9000))).encode())[:-50], "missing or damaged"),
        ("a.ipynb", b'{"cells": [{"source": 1}]}', "shown as it is"),
        ("a.rss", b"<rss><channel>", "shown as it is"),
        ("a.pdf", b"version https://example.com/large-files\n", "1\tversion"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_file_is_called_what_it_is(save, name, body, said):
    assert said in (await save(name, body)()).text


async def test_html_is_source_until_its_structure_is_asked_for(save):
    read = save("a.html", b"<h1>Guide</h1><h2 id=go>Install</h2><p>Run <code>make</code>.<h2>Use</h2><p>Sail.")
    assert (await read()).text.startswith("1\t<h1>")
    assert "3-5\t  Install" in (await read(outline=True)).text
    assert (await read("#go")).data["content"] == "## Install\n\nRun `make`."
    assert "Run `make`." in (await read(query="make")).text


async def test_a_query_on_a_text_file_gives_its_own_lines(save):
    source = "".join(f"# Part {n}\r\n\r\n{'Filler. ' * 60}\r\n\r\n" for n in range(30)) + "# Tides\r\n\r\nNeap.\r\n"
    (passage,) = (await save("a.md", source.encode("utf-16"))(query="neap")).data["passages"]
    assert (passage["start_line"], passage["end_line"]) == (121, 123)


async def test_documents_pass_the_gate_and_are_redacted(tmp_path, monkeypatch):
    monkeypatch.setenv("HARBOUR_TOKEN", "s3cr3t-value-123")
    for name in ("open.docx", "closed.docx"):
        (tmp_path / name).write_bytes(docx("It is s3cr3t-value-123"))
    async with Toolkit(tmp_path, deny=["read(closed.docx)"]) as toolkit:
        assert "is denied" in (await toolkit.call("read", {"path": "closed.docx#page=1"})).text
        text = (await toolkit.call("read", {"path": "open.docx"})).text
    assert "It is [REDACTED]" in text and "stands for a secret" in text


@pytest.mark.parametrize(
    ("media", "body"),
    [
        ("image/png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 640, 480)),
        ("image/gif", b"GIF89a" + struct.pack("<HH", 640, 480)),
        ("image/jpeg", b"\xff\xd8\xff\xe0\0\4ab\xff\xc0\0\x11\x08" + struct.pack(">HH", 480, 640)),
        ("image/webp", b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + b"\x7f\2\0\xdf\1\0"),
        ("image/webp", b"RIFF\0\0\0\0WEBPVP8L\0\0\0\0/" + struct.pack("<I", 479 << 14 | 639)),
        ("image/webp", b"RIFF\0\0\0\0WEBPVP8 " + bytes(10) + struct.pack("<HH", 640, 480)),
    ],
)
async def test_an_image_gives_its_type_and_dimensions(save, publish, media, body):
    for result in (await save("picture", body + bytes(9))(), await publish(body + bytes(9), media)()):
        assert f"{media}, 640x480 pixels" in result.text and "UTF-16" not in result.text


@pytest.mark.parametrize("spelled", [r"Malm\u00f6", r"Malm\u00F6"])
async def test_a_query_finds_a_word_that_json_escapes(publish, spelled):
    result = await publish(f'[{{"town": "Oban"}}, {{"town": "{spelled}"}}]', "application/json")(query="Malmö")
    assert spelled in result.data["passages"][0]["text"] and "Not on the page" not in result.text


async def test_a_query_of_a_file_counts_the_matches_that_it_leaves_out(write):
    entry = "# Berth {}\n\nIts mooring is inspected. " + "Other words follow here. " * 20 + "\n\n"
    root = write({"many.md": "".join(map(entry.format, range(60))), "one.md": entry.format(1)})
    async with Toolkit(root) as toolkit:
        many, one = [await toolkit.call("read", {"path": name, "query": "mooring"}) for name in ("many.md", "one.md")]
    assert f"{60 - many.text.count('mooring')} more match" in many.text and "more match" not in one.text


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ({"text/html": "<table><tr><th>epoch<th>loss<tr><td>9<td>0.0421</table>"}, "| 9 | 0.0421 |"),
        ({"application/json": {"loss": 0.0421}}, '"loss": 0.0421'),
    ],
)
async def test_a_notebook_s_output_that_is_only_named_comes_from_its_richer_form(save, data, shown):
    output = {"output_type": "display_data", "data": {"text/plain": "<IPython.core.display.HTML object>", **data}}
    text = (await save("a.ipynb", notebook(("show()", output)))()).data["content"]
    assert shown in text and "IPython" not in text


async def test_all_of_a_long_output_is_searched_and_its_folded_lines_can_be_read(write):
    log = {"output_type": "stream", "text": [f"epoch {number} loss fell\n" for number in range(400)]}
    root = write({"a.ipynb": notebook(("run()", log), ("after()",))})
    (hit,) = (await call(root, "search", pattern="epoch 200 ")).data["matches"]
    assert f"{hit['line']}\tepoch 200 loss" in (await call(root, "read", path=f"a.ipynb:{hit['line']}")).text
    whole = (await call(root, "read", path="a.ipynb")).text
    assert "epoch 200 " not in whole and "epoch 399 " in whole and "after()" in whole
    folded = int(re.search(r"offset=(\d+) shows them", whole)[1])
    assert (
        f"\n{folded - 1}\tepoch" in whole
        and "epoch 200 " in (await call(root, "read", path="a.ipynb", offset=folded)).text
    )


@pytest.mark.parametrize("options", [{"limit": 7}, {"settings": {"max_length": 90}}], ids=str)
async def test_the_offsets_that_a_document_names_lead_through_every_line_once(write, options):
    lines = [f"line {number}" for number in range(1, 41)]
    root, shown, offset = write({"t.docx": docx(*lines)}), [], [1]
    while offset:
        result = await call(root, "read", path="t.docx", offset=offset[0], **options)
        shown += re.findall(r"\t(.*)", result.text)
        offset = list(map(int, re.findall(r"continue with offset=(\d+)", result.text)))
        assert offset == list(filter(None, [result.data["next_offset"]]))
    assert shown == "\n\n".join(lines).split("\n")


@pytest.mark.parametrize(
    ("lines", "arguments"),
    [
        (":10-40", {"limit": 3}),
        (":10-40", {}),
        (":10-40", {"offset": 38}),
        (":30", {}),
        (":30", {"limit": 2}),
        ("", {"offset": 59, "limit": 1}),
        ("", {"offset": -5, "limit": 2}),
        ("", {"offset": 7, "limit": 5, "column": 3}),
        ("", {"offset": 7, "settings": {"max_length": 4}}),
        ("", {"offset": 7, "settings": {"max_length": 50}}),
    ],
    ids=str,
)
async def test_a_document_is_paged_as_a_text_file_is(write, lines, arguments):
    texts = [f"line {number}" for number in range(1, 31)]
    root = write({"t.txt": "\n\n".join(texts), "t.docx": docx(*texts)})
    plain, packed = [await call(root, "read", path=name + lines, **arguments) for name in ("t.txt", "t.docx")]
    assert plain.ok and packed.text == plain.text
    assert packed.data == plain.data | {"path": "t.docx", "notices": packed.data["notices"]}
