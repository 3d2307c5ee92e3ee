"""PDFs, read like any other document."""

import asyncio
from types import SimpleNamespace

import pytest

from nearfar import Settings, Toolkit
from nearfar.documents.reader import pdfs

PAGES = [["1 Brewing", "Warm the pot first."], ["Steep for four minutes."], ["2 Serving", "Pour the milk last."]]
BOOKMARKS = [("Brewing", 0), ("Serving", 2)]


@pytest.mark.parametrize("content_type", ["application/pdf", "application/octet-stream", "text/html", None])
async def test_a_pdf_is_text_with_page_markers(publish, make_pdf, content_type):
    content = (await publish(make_pdf(PAGES), content_type)()).data["content"]
    assert content.startswith("--- Page 1 of 3 ---\n\n1 Brewing\nWarm the pot first.\n\n--- Page 2 of 3 ---\n\nSteep")


async def test_a_pdf_has_pages_sections_an_outline_and_passages(publish, make_pdf):
    fetch = publish(make_pdf(PAGES, BOOKMARKS), "application/pdf")
    assert (await fetch("#page=2&zoom=50")).data["content"] == "--- Page 2 of 3 ---\n\nSteep for four minutes."
    assert (await fetch("#1-brewing")).data["content"].endswith("four minutes.")
    assert [entry["title"] for entry in (await fetch(outline=True)).data["outline"]] == ["1 Brewing", "2 Serving"]
    [passage] = (await fetch(query="milk")).data["passages"]
    assert "Pour the milk last." in passage["text"] and passage["trail"] == ["page 3"]
    beyond = await fetch("#page=9")
    assert "not found" in beyond.text and "#page=3" in beyond.text


async def test_a_pdf_without_bookmarks_is_outlined_by_page(publish, make_pdf):
    entries = (await publish(make_pdf(PAGES), "application/pdf")(outline=True)).data["outline"]
    assert [entry["fragment"] for entry in entries] == ["page=1", "page=2", "page=3"]


async def test_an_encrypted_pdf_says_so(publish, make_pdf):
    result = await publish(make_pdf(PAGES, encrypted=True), "application/pdf")()
    assert not result.ok and "encrypted" in result.text and result.data["status_code"] == 200


@pytest.mark.parametrize("body", [b"%PDF-1.7\nnothing more", b"not one at all"])
async def test_a_damaged_pdf_says_so(publish, body):
    result = await publish(body, "application/pdf")()
    assert not result.ok and "damaged" in result.text


async def test_scanned_pages_are_named(publish, make_pdf):
    wholly = await publish(make_pdf([None, None]), "application/pdf")()
    assert not wholly.found and "scanned" in wholly.text and "OCR" in wholly.text
    partly = await publish(make_pdf([["Typed."], None]), "application/pdf")()
    assert "Typed." in partly.text and "probably scanned: 2." in partly.text


async def test_many_pdfs_at_once_do_not_mix(publish, make_pdf):
    fetches = [publish(make_pdf([[f"Number {n}."]]), "application/pdf") for n in range(6)]
    for n, result in enumerate(await asyncio.gather(*(fetch() for fetch in fetches))):
        assert f"Number {n}." in result.text


@pytest.fixture
def one_page_a_call(monkeypatch):
    """A call runs out of time with its first batch, which has one page. It gets further only by what was kept."""
    monkeypatch.setattr(pdfs, "_BATCH_SHARE", 0)
    read = pdfs.PdfConverter._read
    converted = []

    async def counted(self, resource, first, last, redact):
        converted.append(first)
        return await read(self, resource, first, last, redact)

    monkeypatch.setattr(pdfs.PdfConverter, "_read", counted)
    monkeypatch.setattr(pdfs, "time", SimpleNamespace(monotonic=lambda: 1000 * len(converted)))
    return converted


async def test_a_query_goes_on_where_the_last_call_stopped(publish, make_pdf, one_page_a_call):
    fetch = publish(make_pdf(PAGES, BOOKMARKS), "application/pdf")
    for done in (1, 2):
        partial = await fetch(query="milk")
        assert not partial.found and f"Only pages 1-{done} of 3" in partial.text
        assert f"go on from page {done + 1}" in partial.text
    whole = await fetch(query="milk")
    assert "Pour the milk last." in whole.text and "Only pages" not in whole.text
    assert "# 1 Brewing" in (await fetch()).text and one_page_a_call == [1, 2, 3]


async def test_a_page_that_has_not_been_reached_is_converted_alone(publish, make_pdf, one_page_a_call):
    assert "Pour the milk last." in (await publish(make_pdf(PAGES), "application/pdf")("#page=3")).text
    assert one_page_a_call == [1, 3]


async def test_another_process_goes_on_too(make_pdf, tmp_path, one_page_a_call):
    (tmp_path / "tea.pdf").write_bytes(make_pdf(PAGES))
    for is_found in (False, False, True):
        async with Toolkit(tmp_path) as toolkit:
            assert (await toolkit.call("read", {"path": "tea.pdf", "query": "milk"})).found is is_found


async def test_no_page_of_a_private_pdf_goes_to_disk(site, publish, make_pdf, tmp_path, one_page_a_call):
    fetch = publish(make_pdf(PAGES), "application/pdf", headers={"Cache-Control": "no-store"})
    async with Toolkit(tmp_path, allow=[site.rule], settings=Settings(cache_dir=tmp_path / "cache")) as toolkit:
        assert (await toolkit.call("web_fetch", {"url": fetch.url, "query": "pot"})).found
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]
