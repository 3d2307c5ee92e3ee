"""Word files, slides and their charts: every value as its author sees it, whatever format it was saved in."""

import random
import re
import struct
import zipfile
from pathlib import Path

import pytest
from calling import places
from samples import archive, word

from nearfar.documents.document import ConversionOptions, ReaderInput
from nearfar.documents.office.reading import read_office
from nearfar.errors import ToolError
from nearfar.permissions.redaction import Redactor

with zipfile.ZipFile(Path(__file__).with_name("saved") / "saved.zip") as packed:
    SAVED = {name: packed.read(name) for name in packed.namelist()}

EXPECTED = {
    "rules": """[header: Draft rules]
# 1 Paint
Add 10-20 mg, or 5 μg, in Malmö or 東京.
Mask 1011_2 lasts 10^6 cycles.[^1]
## 1.1 Drying
Wait ~~thirty~~ sixty days. [hidden: Or ask.]
The timeout is [deleted: ~~30~~][inserted: 60] seconds.
[comment by Reviewer: Too long.]
4. Sand it.
5. See [the tides](https://example.org/tides).
# 2 Fees
| Quay | Fee |
| --- | --- |
| North | 12 |
| North | 37 |
The end.
[^1]: In fresh water.
[footer: Harbour office]""",
    "fees": """## Fees
Harbour fees
| Quay | Service | Tax | Cost | Since |
| --- | --- | --- | --- | --- |
| North | Slipway [comment: Closed in May.] | 12.5% | 1,234.57 | 2024-03-01 |
| North | ~~Crane~~ Hoist | 25.0% | 20.00 | 2024-12-02 |
| Total |  |  | 1,254.57 |  | [hidden row]
## Old (hidden)
| Name | Link |
| --- | --- |
| Malmö | [tides](https://example.org/tides) |""",
    "talk": """--- Slide 1 of 2 ---
## Tides
Malmö has 10^6 waves.
> Speak slowly.
--- Slide 2 of 2 (hidden) ---
## Fees
| Quay | Fee |
| --- | --- |
| North | 12 |""",
}


def text_of(file):
    return read_office(ReaderInput(file, None, "", ConversionOptions(), Redactor((), {}))).text


def drawing(graphic, description=""):
    inside = f'<docPr descr="{description}"/><graphic><graphicData>{graphic}</graphicData></graphic>'
    return f"<r><drawing><inline>{inside}</inline></drawing></r>"


def run(text, settings=""):
    return f"<r><rPr>{settings}</rPr><t>{text}</t></r>"


def paragraph(text, settings=""):
    return f"<p><pPr>{settings}</pPr>{run(text)}</p>"


def row(*cells):
    return f"<tr>{''.join(f'<tc>{paragraph(each)}</tc>' for each in cells)}</tr>"


def field(code, inside=""):
    begin, end = f'<r><fldChar fldCharType="begin">{inside}</fldChar></r>', '<r><fldChar fldCharType="end"/></r>'
    return f"{begin}<r><instrText>{code}</instrText></r>", end


def points(tag, values, code="General"):
    listed = "".join(f'<pt idx="{at}"><v>{each}</v></pt>' for at, each in enumerate(values) if each is not None)
    kind = "str" if isinstance(values[0], str) else "num"
    return f"<{tag}><{kind}Ref><{kind}Cache><formatCode>{code}</formatCode>{listed}</{kind}Cache></{kind}Ref></{tag}>"


def compound_file(streams):
    """The container of the formats before 2007. Streams of 4,096 bytes need no table of short sectors."""
    chain, entries = [-3, -2], [("Root Entry", 5, -1, 1, -2, 0)]
    for number, name in enumerate(streams, 1):
        entries.append((name, 2, number + 1 if number < len(streams) else -1, -1, len(chain), 4096))
        chain += [*range(len(chain) + 1, len(chain) + 8), -2]
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9i", 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    folder = b"".join(
        struct.pack("<64sH2B3i36x2i4x", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, *rest)
        for name, kind, *rest in entries
    )
    sectors = header.ljust(512, b"\xff") + struct.pack(f"<{len(chain)}i", *chain).ljust(512, b"\xff")
    return sectors + folder.ljust(512, b"\0") + b"".join(each.ljust(4096, b"\0") for each in streams.values())


@pytest.mark.parametrize("name", SAVED)
async def test_a_document_reads_the_same_in_every_format_and_through_every_tool(save, publish, toolkit, name):
    expected = EXPECTED[name.partition(".")[0]]
    if name == "talk.ppt":  # LibreOffice saves this title as a plain text box.
        expected = expected.replace("## Fees", "Fees")
    result = await save(name, SAVED[name])()
    text = result.data["content"]
    assert text.replace("\n\n", "\n").replace("‑", "-") == expected and not result.data["notices"]
    assert (await publish(SAVED[name], "application/octet-stream", "download")()).data["content"] == text
    found = await toolkit.call("search", {"pattern": "Malmö", "glob": f"*{Path(name).suffix}"})
    assert places(found) == [f"{name}:{text[: text.index('Malmö')].count(chr(10)) + 1}"]


@pytest.mark.parametrize("name", SAVED)
def test_a_damaged_file_gives_text_or_a_clear_error(name):
    choose, failures = random.Random(name), 0
    for _ in range(25):
        body = bytearray(SAVED[name][: choose.choice([None, None, choose.randrange(8, len(SAVED[name]))])])
        for _ in range(6):
            body[choose.randrange(6, len(body))] = choose.randrange(256)
        try:
            failures += "cut off here" in text_of(bytes(body))
        except ToolError as error:
            failures += "damaged" in str(error)
    assert failures


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ('<r><t>10 k</t><sym font="Symbol" char="F057"/></r>', "10 kΩ"),
        (run("10 k") + run("W", '<rFonts ascii="Symbol"/>'), "10 kΩ"),
        (
            '<r><sym font="Wingdings" char="F0A8"/><t> no </t><sym font="Wingdings" char="F0FE"/><t> yes</t></r>',
            "☐ no ☑ yes",
        ),
        ("".join(field("FORMCHECKBOX", "<ffData><checkBox><checked/></checkBox></ffData>")), "☒"),
        ("".join(field("FORMCHECKBOX", '<ffData><checkBox><default val="0"/></checkBox></ffData>')), "☐"),
        (
            '<r><fldChar fldCharType="separate"/><t>tides</t></r>'.join(field('HYPERLINK "https://example.org/t"')),
            "[tides](https://example.org/t)",
        ),
        ("<r><t>3</t><noBreakHyphen/><t>8 days</t></r>", "3-8 days"),
        (run("CO") + run("2", '<vertAlign val="subscript"/>'), "CO2"),
        (run("2") + run("n+1", '<vertAlign val="superscript"/>'), "2^(n+1)"),
        ("<oMath><f><num><r><t>1</t></r></num><den><r><t>2</t></r></den></f></oMath>", r"$\frac{1}{2}$"),
        (f"<smartTag><unheardOf>{run('kept')}</unheardOf></smartTag>", "kept"),
        (drawing("<pic/>", "A map"), "[image: A map]"),
        (run("# not a *heading*"), r"\# not a \*heading\*"),
    ],
)
def test_what_a_paragraph_says_is_kept(inside, expected):
    assert text_of(word(f"<p>{inside}</p>")) == expected


def test_a_row_in_a_content_control_is_kept():
    table = f"<tbl>{row('Item', 'Cost')}<sdt><sdtPr/><sdtContent>{row('Glaze', '37')}</sdtContent></sdt></tbl>"
    assert text_of(word(table)) == "| Item | Cost |\n| --- | --- |\n| Glaze | 37 |"


def test_headings_are_numbered_at_the_level_of_their_style():
    forms = enumerate([("upperRoman", "%1"), ("lowerLetter", "%1.%2")])
    levels = "".join(
        f'<lvl ilvl="{n}"><start val="1"/><numFmt val="{a}"/><lvlText val="{b}"/></lvl>' for n, (a, b) in forms
    )
    numbering = f'<abstractNum abstractNumId="9">{levels}</abstractNum><num numId="1"><abstractNumId val="9"/></num>'
    styles = "".join(
        f'<style styleId="h{n}"><name val="heading {n + 1}"/>'
        f'<pPr><numPr><ilvl val="{n}"/><numId val="1"/></numPr></pPr></style>'
        for n in (0, 1)
    )
    body = "".join(paragraph("T", f'<pStyle val="h{n}"/>') for n in (0, 1, 1, 0, 1))
    text = text_of(word(body, numbering=numbering, styles=styles))
    assert text.split("\n\n") == ["# I T", "## I.a T", "## I.b T", "# II T", "## II.a T"]


@pytest.mark.parametrize(
    ("series", "rows"),
    [
        (points("cat", ["Jan", "Feb", "Mar"]) + points("val", [41, None, 67]), ["Jan | 41", "Feb | ", "Mar | 67"]),
        (points("cat", [45352], "d/m/yy") + points("val", [0.1234], "0%"), ["2024-03-01 | 12.34%"]),
        (points("xVal", [11, 26]) + points("yVal", [73, 88]), ["11 | 73", "26 | 88"]),
        (points("xVal", [11]) + points("yVal", [73]) + points("bubbleSize", [5]), ["11 | 73 | 5"]),
    ],
)
def test_a_chart_s_points_stay_with_their_categories(series, rows):
    chart = f"<chart><plotArea><anyChart><ser>{series}</ser></anyChart></plotArea></chart>"
    file = word("<p>" + drawing('<chart r:id="r0"/>') + "</p>", chart=chart)
    lines = text_of(file).split("\n")
    assert lines[0] == "[chart]" and lines[4:] == [f"| {each} |" for each in rows]


async def test_text_that_the_conversion_loses_is_shown_at_the_end_and_counted(save, toolkit):
    file = word(paragraph("Rules"), footnotes=f'<footnote id="7">{paragraph("No mark leads here.")}</footnote>')
    result = await save("a.docx", file)()
    assert result.data["content"] == "Rules\n\n## Text without a place\n\nNo mark leads here."
    assert "found no place for 1 piece(s)" in result.text
    assert places(await toolkit.call("search", {"pattern": "No mark", "path": "a.docx"})) == ["a.docx:5"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (rb"\ansicpg1251 \'cf\'ee\'f0\'f2", "Порт"),
        (rb"\uc1\u-10179?\u-8704? ok", "😀 ok"),
        (rb"{\*\unknown secret}3\_8{\pict 00ff}", "3-8[image]"),
        (rb"{\fonttbl{\f1\fcharset2 Symbol;}}5 {\f1 m}g", "5 μg"),
    ],
)
def test_rich_text_is_decoded(source, expected):
    assert text_of(rb"{\rtf1 " + source + b"}") == expected


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("a.docx", compound_file({"EncryptionInfo": b"\4", "EncryptedPackage": b"\1"})),
        ("a.doc", compound_file({"WordDocument": b"\xec\xa5\xc1" + bytes(8) + b"\1"})),
        (
            "a.odt",
            archive(
                {
                    "mimetype": "application/vnd.oasis.opendocument.text",
                    "META-INF/manifest.xml": "<manifest><file-entry><encryption-data/></file-entry></manifest>",
                }
            ),
        ),
    ],
    ids=["docx", "doc", "odt"],
)
async def test_a_file_with_a_password_says_so(save, publish, name, body):
    for result in (await save(name, body)(), await publish(body, "application/octet-stream", name)()):
        assert not result.ok and "needs a password" in result.text


@pytest.mark.parametrize(("depth", "said"), [(20, "Deep"), (2_000, "nest deeper than the limit")])
async def test_nesting_has_a_limit(save, depth, said):
    body = "<tbl><tr><tc>" * depth + paragraph("Deep") + "</tc></tr></tbl>" * depth
    assert re.search(said, (await save("a.docx", word(body))()).text)
