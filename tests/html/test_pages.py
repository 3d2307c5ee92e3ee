"""Whole pages: each beside its reviewed Markdown, and the faults that users of other converters have reported."""

import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CASES = json.loads((HERE / "cases/cases.json").read_bytes())


@pytest.mark.parametrize("page", sorted(HERE.glob("pages/*.html")), ids=lambda page: page.stem)
def test_a_page_gives_its_reviewed_markdown(convert, page):
    assert convert(page.read_bytes()).markdown + "\n" == page.with_suffix(".md").read_text("utf-8")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_reported_fault_does_not_occur(convert, case):
    page = convert((HERE / "cases" / case["file"]).read_bytes(), "https://example.com/page", case["content_type"])
    assert [text for text in case["must_contain"] if text not in page.markdown] == []
    assert [text for text in case["must_not_contain"] if text in page.markdown] == []
    assert [text for text in case.get("once", []) if page.markdown.count(text) != 1] == []
    assert set(case.get("code_blocks", [])) <= set(page.code_blocks)
    assert set(case.get("code_spans", [])) <= set(page.texts("code"))
    assert set(case.get("headings", [])) <= set(page.texts("h1, h2, h3, h4, h5, h6"))
    for value, header in case.get("under_header", {}).items():
        assert page.rows[0].index(header) in [row.index(value) for row in page.rows if value in row]
