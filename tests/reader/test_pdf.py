"""PDFs, read like any other document."""

import asyncio

import pytest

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
