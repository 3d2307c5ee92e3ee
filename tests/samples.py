"""The smallest Office files, e-books and notebooks that their formats allow."""

import io
import json
import random
import zipfile

from PIL import Image

SCHEMAS = "http://schemas.openxmlformats.org"
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"


def archive(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in parts.items():
            packed.writestr(name, text)
    return buffer.getvalue()


def relationships(kind, targets):
    """A target's id is `r0`, `r1` and so on. One with its own kind is a pair."""
    pairs = ((kind, each) if isinstance(each, str) else each for each in targets)
    links = (f'<Relationship Id="r{n}" Type="{LINKS}/{own}" Target="{each}"/>' for n, (own, each) in enumerate(pairs))
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{"".join(links)}</Relationships>'


def package(kind, parts):
    main = next(iter(parts))
    types = (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Override PartName="/{main}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    return archive({"[Content_Types].xml": types, "_rels/.rels": relationships("officeDocument", [main]), **parts})


def word(body, **parts):
    """`body` is XML. Each of `parts` is named for its kind, such as `styles`, and has the next id from `r0`."""
    spaces = f'xmlns="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{LINKS}"'
    return package(
        "wordprocessingml.document",
        {
            "word/document.xml": f"<document {spaces}><body>{body}</body></document>",
            "word/_rels/document.xml.rels": relationships("", [(kind, f"{kind}.xml") for kind in parts]),
            **{f"word/{kind}.xml": f"<{kind} {spaces}>{xml}</{kind}>" for kind, xml in parts.items()},
        },
    )


def docx(*paragraphs):
    """`# ` starts a heading, and what follows a `^` is raised."""

    def paragraph(text):
        style = '<pPr><outlineLvl val="0"/></pPr>' if text.startswith("# ") else ""
        level, _, raised = text.removeprefix("# ").partition("^")
        raised = raised and f'<r><rPr><vertAlign val="superscript"/></rPr><t>{raised}</t></r>'
        return f"<p>{style}<r><t>{level}</t></r>{raised}</p>"

    return word("".join(map(paragraph, paragraphs)))


def xlsx(sheets, after_rows="", settings="", **parts):
    """`sheets` maps a sheet's attributes to the XML of its rows. Each of `parts` is named for its kind."""
    space = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{LINKS}"'
    listed = "".join(f'<sheet {each} sheetId="{n + 1}" r:id="r{n}"/>' for n, each in enumerate(sheets))
    names = [f"worksheets/sheet{n}.xml" for n in range(len(sheets))]
    files = {
        "xl/workbook.xml": f"<workbook {space}><sheets>{listed}</sheets>{settings}</workbook>",
        "xl/_rels/workbook.xml.rels": relationships("worksheet", [*names, *((kind, f"{kind}.xml") for kind in parts)]),
        **{f"xl/{kind.upper()}.xml": xml for kind, xml in parts.items()},  # Names match in any letter case.
    }
    for name, rows in zip(names, sheets.values(), strict=True):
        files[f"xl/{name}"] = f"<worksheet {space}><sheetData>{rows}</sheetData>{after_rows}</worksheet>"
    return package("spreadsheetml.sheet", files)


def sheet_rows(*rows):
    """A cell is a text, a number, None, or a pair of attributes and XML."""

    def cell(address, given):
        if isinstance(given, str):
            given = 't="inlineStr"', f"<is><t>{given}</t></is>"
        attributes, xml = given if isinstance(given, tuple) else ("", f"<v>{given}</v>")
        return "" if given is None else f'<c r="{address}"{attributes and " "}{attributes}>{xml}</c>'

    return "".join(
        f'<row r="{n}">{"".join(cell(f"{chr(65 + at)}{n}", each) for at, each in enumerate(row))}</row>'
        for n, row in enumerate(rows, 1)
    )


def pptx(*titles):
    space = f'xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:r="{LINKS}"'
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(titles)))
    names = [f"slides/slide{n}.xml" for n in range(len(titles))]
    parts = {
        "ppt/presentation.xml": f"<p:presentation {space}><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>",
        "ppt/_rels/presentation.xml.rels": relationships("slide", names),
    }
    for name, title in zip(names, titles, strict=True):
        shape = '<p:nvSpPr><p:nvPr><p:ph type="title"/></p:nvPr></p:nvSpPr>'
        shape += f"<p:txBody><a:p><a:r><a:t>{title}</a:t></a:r></a:p></p:txBody>"
        parts[f"ppt/{name}"] = f"<p:sld {space}><p:cSld><p:spTree><p:sp>{shape}</p:sp></p:spTree></p:cSld></p:sld>"
    return package("presentationml.presentation", parts)


def epub(html):
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
            '<rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="a.xhtml" '
            'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>',
            "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{html}</body></html>',
        }
    )


def notebook(*cells):
    """A string is a Markdown cell. A tuple is code, and then its outputs."""

    def cell(given):
        if isinstance(given, str):
            return {"cell_type": "markdown", "source": given}
        return {"cell_type": "code", "source": given[0].splitlines(keepends=True), "outputs": given[1:]}

    metadata = {"kernelspec": {"language": "python"}}
    return json.dumps({"cells": list(map(cell, cells)), "metadata": metadata, "nbformat": 4}, indent=1).encode()


def picture(kind="PNG", size=(64, 48), mode="RGB", noisy=False, **options):
    """Noise does not compress, so it makes a large file."""
    image = (
        Image.frombytes("RGB", size, random.Random(0).randbytes(3 * size[0] * size[1]))
        if noisy
        else Image.new(mode, size)
    )
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()
