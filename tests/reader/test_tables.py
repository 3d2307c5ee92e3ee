"""Workbooks and CSV files: their values, and rows that come under the names of their columns."""

import random
import re
import struct

import pytest
from calling import places
from samples import archive, relationships, sheet_rows, xlsx

from nearfar.documents.document import ConversionOptions, ReaderInput
from nearfar.documents.office.reading import read_office
from nearfar.permissions.redaction import Redactor

ERRORS = [["Code", "Status", "Town"], *([f"E{n:04}", 400 + n % 100, "Oban" if n % 7 else "Malmö"] for n in range(600))]
CATALOGUE = xlsx({'name="Errors"': sheet_rows(["Error catalogue"], [], *ERRORS)})
COSTS = xlsx(
    {
        'name="Notes"': sheet_rows(["Ask first"]),
        'name="My fees"': sheet_rows(
            ["Count", "Cost"],
            [2, ("", '<f t="shared" ref="B2:B3" si="0">A2*$A$2&amp;"A2"</f><v>4</v>')],
            [3, ("", '<f t="shared" si="0"/><v>6.000001</v>')],
        ),
    },
    settings="""<definedNames><definedName name="Last">'My fees'!$B$3</definedName></definedNames>""",
)


def delimited(rows, separator=",", ending="\n"):
    return "".join(separator.join(map(str, row)) + ending for row in rows)


def converted(file, **options):
    return read_office(ReaderInput(file, None, "", ConversionOptions(**options), Redactor((), {})))


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ("General", 0.1 + 0.2, "0.3"),
        ("0.00", 2.675, "2.68"),
        ("#,##0", -1234567.5, "-1,234,568"),
        ("0.0%", 0.1256, "12.6%"),
        ("00000", 501, "00501"),
        ("#,##0.00;(#,##0.00)", -5, "(5.00)"),
        ("[$€-407] #,##0.00", 1200, "€ 1,200.00"),
        ("0.0,,&quot; M&quot;", 2_500_000, "2.5 M"),
        ("0.00E+00", 12345, "1.23E+04"),
        ("m/d/yy", 45352, "2024-03-01"),
        ("d mmm yyyy h:mm AM/PM", 45352.75, "2024-03-01 18:00"),
        ("mm:ss.000", 0.344 / 86400, "00:00:00.344"),
        ("[h]:mm", 1.5, "36:00"),
    ],
)
def test_a_number_is_shown_in_its_format(code, value, shown):
    styles = f'<styleSheet><numFmts><numFmt numFmtId="200" formatCode="{code}"/></numFmts>'
    styles += '<cellXfs><xf/><xf numFmtId="200"/></cellXfs></styleSheet>'
    file = xlsx({'name="S"': sheet_rows(["Name", "Value"], ["x", ('s="1"', f"<v>{value}</v>")])}, styles=styles)
    assert converted(file).text.endswith(f"| x | {shown} |")


async def test_only_a_formula_that_was_never_calculated_is_called_so(save):
    empty, unsaved = ('t="str"', '<f>IF(1,"","")</f><v/>'), ("", "<f>A2*2</f><v/>")
    calm, warned = [
        await save("a.xlsx", xlsx({'name="S"': sheet_rows(["A", "B"], [77, cell])}))() for cell in (empty, unsaved)
    ]
    assert calm.text.endswith("| 77 |  |")
    assert "| 77 | =A2" in warned.text and "1 cell(s) show their formula" in warned.text


async def test_shared_strings_are_read_and_a_missing_one_is_said(save):
    strings = "<sst><si><t>a|b &amp; c_x000A_d</t></si><si/></sst>"
    rows = sheet_rows(["A", "B", "C"], [('t="s"', f"<v>{n}</v>") for n in range(3)])
    text = (await save("a.xlsx", xlsx({'name="S"': rows}, sharedStrings=strings))()).text
    assert r"| a\|b & c<br>d |  | [missing] |" in text and "1 cell(s) refer to text that it lacks" in text


async def test_a_heading_over_several_columns_is_part_of_their_names(save):
    rows = sheet_rows(["Quay", "Fee", None], [None, "Day", "Night"], ["North", 1, 2])
    merges = '<mergeCells><mergeCell ref="A1:A2"/><mergeCell ref="B1:C1"/></mergeCells>'
    text = (await save("a.xlsx", xlsx({'name="S"': rows}, merges))()).data["content"]
    assert text == "## S\n\n| Quay | Fee Day | Fee Night |\n| --- | --- | --- |\n| North | 1 | 2 |"


async def test_a_binary_workbook_is_read(save):
    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def records(*pairs):
        return b"".join(bytes([kind & 127 | 128, kind >> 7, len(data)]) + data for kind, data in pairs)

    def cell(kind, column, data):
        return kind, struct.pack("<2I", column, 0) + data

    first, second = ((0, struct.pack("<I20x", number)) for number in (0, 1))
    packed = cell(2, 1, struct.pack("<i", 1234 << 2 | 3))
    rows = (first, cell(6, 0, text("Town")), cell(6, 1, text("Fee")), second, cell(7, 0, bytes(4)), packed)
    parts = {
        "xl/workbook.bin": records((156, bytes(8) + text("r0") + text("Fees"))),
        "xl/_rels/workbook.bin.rels": relationships("worksheet", ["a.bin", ("sharedStrings", "b.bin")]),
        "xl/a.bin": records(*rows, (146, b"")),
        "xl/b.bin": records((19, b"\0" + text("Malmö"))),
    }
    read = save("a.xlsb", archive(parts))
    assert (await read()).data["content"] == "## Fees\n\n| Town | Fee |\n| --- | --- |\n| Malmö | 12.34 |"
    assert "Formulas are not read from this format" in (await read(symbol="Fees!B2")).text


@pytest.mark.parametrize("seed", range(4))
def test_the_quick_reading_of_rows_agrees_with_the_parser(seed):
    choose = random.Random(seed)
    values = [
        None,
        7,
        -0.5,
        1e-7,
        1 / 3,
        "a &amp; b",
        " x_x0009_y ",
        "1|2",
        ('t="b"', "<v>1</v>"),
        ('t="e"', "<v>#N/A</v>"),
    ]
    rows = sheet_rows(*([choose.choice(values) for _ in range(5)] for _ in range(80)))
    quick, parsed = (converted(xlsx({'name="S"': each})).text for each in (rows, rows.replace("<c r=", "<c  r=")))
    assert quick == parsed and quick.count("\n") > 70


async def test_a_query_gives_only_the_matching_rows_under_their_column_names(save, publish):
    for call in (save("a.xlsx", CATALOGUE), publish(CATALOGUE, "application/zip")):
        (passage,) = (await call(query="status of E0333")).data["passages"]
        assert passage["text"] == "| Code | Status | Town |\n| E0333 | 433 | Oban |"
        assert passage["trail"] == ["Errors", "row 337"]
        assert not (await call(query="Kirkwall")).data["passages"]


async def test_a_later_page_of_a_sheet_names_its_columns(save, publish):
    assert re.match(r"\d+\t\| Code \| Status", (await save("a.xlsx", CATALOGUE)(offset=300, limit=2)).text)
    assert "| Code | Status | Town |" in (await publish(CATALOGUE, "application/zip")(start_index=9_000)).text


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
async def test_a_csv_s_row_comes_with_its_header_however_it_was_saved(save, separator, encoding, ending):
    source = delimited([["Error catalogue"], [], *ERRORS], separator, ending)
    read = save("a.csv", source.encode(encoding))
    header, found = (separator.join(map(str, ERRORS[each])) for each in (0, 8))
    assert (await read(query="malmö 407")).text.split("\n\n")[0].endswith(f"3\t{header}\n11\t{found}")
    assert (await read(outline=True)).data["tables"] == [{"sheet": None, "columns": ERRORS[0], "rows": 600}]
    assert (await read(limit=3)).data["content"].splitlines() == source.splitlines()[:3]


async def test_a_csv_s_row_of_several_lines_comes_whole(publish):
    fetch = publish('Code,Note\nE1,"first\nsecond, Oban"\nE2,other\n', "text/csv")
    assert (await fetch(query="Oban")).data["passages"][0]["text"] == 'Code,Note\nE1,"first\nsecond, Oban"'


async def test_a_wide_last_line_of_a_list_is_not_its_header(save):
    read = save("a.csv", b"Task\nsand\nprime\npaint\ndry, turn, repeat\n")
    assert (await read(outline=True)).data["tables"][0]["columns"] == ["Task"]


async def test_an_outline_has_each_sheet_s_columns_size_and_first_rows(save, publish):
    for call in (save("a.xlsx", CATALOGUE), publish(CATALOGUE, "application/zip")):
        result = await call(outline=True)
        assert result.data["tables"] == [{"sheet": "Errors", "columns": ERRORS[0], "rows": 600}]
        assert "600 rows, A4:C603" in result.text and "| E0002 |" in result.text and "E0003" not in result.text


@pytest.mark.parametrize("address", ["'My fees'!B3", "my fees!$b$3", "Last", "My fees!B3:F900"])
async def test_an_address_gives_a_cell_s_value_and_formula(save, publish, address):
    expected = '| Cell | Value | Formula |\n| --- | --- | --- |\n| B3 | 6.000001 | `=A3*$A$2&"A2"` |'
    assert (await save("a.xlsx", COSTS)(symbol=address)).data["content"] == expected
    assert (await publish(COSTS, "application/zip")(f"#{address}")).data["content"] == expected


@pytest.mark.parametrize(
    ("address", "said"),
    [("Nowhere!A1", "no sheet of that name"), ("Notes!Z9", "nothing in those cells"), ("A1", "this is the first")],
)
async def test_an_address_that_misses_or_is_guessed_says_so(save, address, said):
    assert said in (await save("a.xlsx", COSTS)(symbol=address)).text


async def test_a_large_workbook_s_first_page_needs_only_its_start_and_the_rest_is_still_there(save, toolkit):
    choose = random.Random(0)
    rows = ([f"E{n:05}", *(choose.randrange(10**9) for _ in range(9))] for n in range(24_000))
    read = save("a.xlsx", xlsx({'name="S"': sheet_rows(list("abcdefghij"), *rows)}))
    first = await read(limit=50)
    assert "only its start was converted" in first.text and first.data["next_offset"] == 51
    assert places(await toolkit.call("search", {"pattern": "E23999", "path": "a.xlsx"})) == ["a.xlsx:24004"]
    assert "E23999" in (await read(offset=24_004)).text
    assert (await read(limit=50)).data["content"] == first.data["content"]
