"""`search` in notebooks, and in the PDFs and Office files that a call names."""

import subprocess
import tempfile

import pytest
from samples import docx, notebook, pptx

from nearfar import Toolkit
from nearfar.tools import search

CODE = 'def fit(levels):\n    return solve(levels, method="spline", sep="\\t")'
PLOT = {"output_type": "display_data", "data": {"image/png": "iVBOR" * 300_000}}


@pytest.fixture
def files(write, make_pdf):
    pages = [["Ferries", "They leave at dawn."], ["The slipway is closed."]]
    return write(
        {
            "a.txt": "slipway",
            "doc/Spec.PDF": make_pdf(pages, [("Ferries", 0)]),
            "doc/rules.docx": docx("# Rules", "Use the slipway [1] for boats &lt;b&gt; only."),
            "doc/talk.pptx": pptx("Intro", "Slipway"),
            "study.ipynb": notebook("# Tides", ("plot()", PLOT), (CODE,)),
            **{f"other{at}.ipynb": notebook((f"x = {at}",)) for at in range(3)},
        }
    )


@pytest.fixture
def find(files, toolkit):
    return lambda pattern, **arguments: toolkit.call("search", {"pattern": pattern, **arguments})


@pytest.mark.parametrize(
    "arguments",
    [
        {"pattern": 'method="spline", sep="\\t")'},
        {"pattern": r"^\s+return solve.*\)$", "regex": True},
        {"pattern": "SPLINE", "word": True, "path": "study.ipynb"},
        {"pattern": "spline", "include_ignored": True},
        {"pattern": "spline", "glob": "*.ipynb"},
    ],
    ids=str,
)
async def test_a_notebook_is_searched_as_its_cells_are_written(find, toolkit, arguments):
    (match,) = (await find(**arguments)).data["matches"]
    assert (match["text"], match["within"]) == (CODE.splitlines()[1], "Tides, cell 3")
    line = await toolkit.call("read", {"path": "study.ipynb", "offset": match["line"], "limit": 1})
    assert line.data["content"] == match["text"]


async def test_a_notebook_has_context_and_matches_over_lines_but_no_base64(find):
    assert "def fit(levels):" in (await find("spline", before=1)).data["matches"][0]["before"]
    assert (await find(CODE)).data["matches"][0]["text"] == CODE
    missed = await find("iVBOR")
    assert not missed.found


@pytest.mark.parametrize("arguments", [{}, {"include_ignored": True}, {"glob": "!*.py"}, {"path": "doc"}], ids=str)
@pytest.mark.parametrize("pattern", ["slipway", "nowhere"])
async def test_documents_that_are_not_named_are_counted(find, pattern, arguments):
    result = await find(pattern, **arguments)
    assert {match["path"] for match in result.data["matches"]} <= {"a.txt"} and result.data["documents_skipped"] == 3
    assert "Not searched: 3 PDF or Office files" in result.text and "glob=*.PDF,*.docx,*.pptx" in result.text


async def test_a_path_or_a_glob_names_them(find):
    assert (await find("slipway", path="doc/Spec.PDF")).text == (
        "doc/Spec.PDF:9: The slipway is closed.  (Ferries, page 2)"
    )
    result = await find("slipway", glob="*.PDF,*.docx,*.pptx,*.txt")
    assert {match["path"]: match.get("within") for match in result.data["matches"]} == {
        "a.txt": None,
        "doc/Spec.PDF": "Ferries, page 2",
        "doc/rules.docx": "Rules",
        "doc/talk.pptx": "Slipway, slide 2",
    }
    assert "-- Ferries, page 2\n9:The" in (await find("slipway", glob="*.PDF", output="grouped")).text
    assert (await find("e", glob="*.pptx", output="files")).text == "doc/talk.pptx"


async def test_an_office_file_matches_as_it_was_typed(find):
    assert (await find("slipway [1] for boats <b>", path="doc/rules.docx")).found


async def test_ignored_and_denied_documents_are_neither_searched_nor_counted(files, write):
    write({".gitignore": "*.pptx\nstudy.*"})
    subprocess.run(["git", "init", "-q"], cwd=files, check=True)
    async with Toolkit(files, deny=["read(doc/rules.docx)"]) as toolkit:
        assert (await toolkit.call("search", {"pattern": "slipway"})).data["documents_skipped"] == 1
        assert not (await toolkit.call("search", {"pattern": "slipway", "glob": "*.{docx,pptx}"})).found
        assert not (await toolkit.call("search", {"pattern": "spline"})).found
        subprocess.run(["git", "add", "-f", "study.ipynb"], cwd=files, check=True)
        assert (await toolkit.call("search", {"pattern": "spline"})).found


async def test_what_could_not_be_searched_is_said(find, write, make_pdf, monkeypatch):
    write({"scan.pdf": make_pdf([None]), "torn.pdf": b"%PDF-1.7\n\0"})
    text = (await find("slipway", glob="*.pdf")).text
    assert "scan.pdf: This PDF of 1 page(s) has no text layer" in text and "torn.pdf: the PDF is damaged" in text
    monkeypatch.setattr(search, "_PARSING_TIME_SHARE", 0)
    assert "for lack of time: 1 document, from doc/rules.docx" in (await find("slipway", glob="*.docx")).text


async def test_no_copy_is_left_behind(find, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("temporary")))
    assert (await find("spline")).found and not list(folder.iterdir())
