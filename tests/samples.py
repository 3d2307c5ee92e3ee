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
    links = (f'<Relationship Id="r{n}" Type="{LINKS}/{kind}" Target="{each}"/>' for n, each in enumerate(targets))
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{"".join(links)}</Relationships>'


def package(kind, parts):
    main = next(iter(parts))
    types = (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Override PartName="/{main}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    return archive({"[Content_Types].xml": types, "_rels/.rels": relationships("officeDocument", [main]), **parts})


def docx(*paragraphs):
    """`# ` starts a heading, and what follows a `^` is raised."""

    def paragraph(text):
        style = '<w:pPr><w:outlineLvl w:val="0"/></w:pPr>' if text.startswith("# ") else ""
        level, _, raised = text.removeprefix("# ").partition("^")
        raised = raised and f'<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>{raised}</w:t></w:r>'
        return f"<w:p>{style}<w:r><w:t>{level}</w:t></w:r>{raised}</w:p>"

    body = "".join(map(paragraph, paragraphs))
    document = f'<w:document xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    return package("wordprocessingml.document", {"word/document.xml": document})


def xlsx(sheets):
    """`sheets` maps a sheet's attributes to the XML of its rows."""
    space = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{LINKS}"'
    listed = "".join(f'<sheet {each} sheetId="{n + 1}" r:id="r{n}"/>' for n, each in enumerate(sheets))
    names = [f"worksheets/sheet{n}.xml" for n in range(len(sheets))]
    parts = {
        "xl/workbook.xml": f"<workbook {space}><sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relationships("worksheet", names),
    }
    for name, rows in zip(names, sheets.values(), strict=True):
        parts[f"xl/{name}"] = f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>"
    return package("spreadsheetml.sheet", parts)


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
