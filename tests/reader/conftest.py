"""A loopback site, a toolkit that may fetch from it, and small PDFs made from nothing."""

from itertools import count

import pytest
from loopback import Reply, serve

from nearfar import Toolkit

FONTS = "/F 3 0 R /C << /Type /Font /Subtype /Type1 /BaseFont /Courier >>"
# In font S, "@" is drawn as a small raised 2, and its text is a plain 2, as with OpenType's superscripts.
SUPERSCRIPT_FONT = "/Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [64 /twosuperior] >>"
SUPERSCRIPT_TEXT = "1 beginbfchar <40> <0032> endbfchar"


@pytest.fixture
def site():
    with serve() as running:
        yield running


@pytest.fixture
async def toolkit(site, tmp_path):
    async with Toolkit(tmp_path, allow=[site.rule]) as opened:
        yield opened


@pytest.fixture
def save(tmp_path, toolkit):
    """Writes a file, and returns the function that reads it."""

    def save_file(name, body):
        (tmp_path / name).write_bytes(body)
        return lambda suffix="", **arguments: toolkit.call("read", {"path": name + suffix, **arguments})

    return save_file


@pytest.fixture
def publish(site, toolkit):
    """Serves a body at a new URL, and returns the function that fetches it."""
    numbers = count()

    def serve_body(body, content_type="text/html; charset=utf-8", name="page", **reply):
        path = f"/{next(numbers)}/{name}"
        site.routes[path] = Reply(body, content_type, **reply)

        async def fetch(fragment="", **arguments):
            return await toolkit.call("web_fetch", {"url": site.url(path) + fragment, **arguments})

        fetch.url = site.url(path)
        return fetch

    return serve_body


@pytest.fixture
def make_pdf():
    def make(pages, bookmarks=(), encrypted=False, annotations=""):
        """A page is a list of lines, a string of drawing commands, or None for an image.

        A bookmark is a title and a page's index."""
        first_mark = 6 + 2 * len(pages)
        fonts = f"{FONTS} /S << {SUPERSCRIPT_FONT} /ToUnicode {first_mark + len(bookmarks)} 0 R >>"
        kids = " ".join(f"{6 + 2 * index} 0 R" for index in range(len(pages)))
        objects = [
            "<< /Type /Catalog /Pages 2 0 R /Outlines 5 0 R /AcroForm << /Fields [] >> >>",
            f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
            "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
            f"<< /Filter /Standard /V 1 /R 2 /P -1 /O <{'ab' * 32}> /U <{'cd' * 32}> >>",
            f"<< /First {first_mark} 0 R >>" if bookmarks else "<< >>",
        ]
        for lines in pages:
            if lines is None:
                drawing = "99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
            elif isinstance(lines, str):
                drawing = lines
            else:
                drawing = "BT /F 10 Tf 14 TL 50 750 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
            objects += [
                f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << {fonts} >> >> "
                f"/Contents {len(objects) + 2} 0 R /Annots [{annotations}] >>",
                f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
            ]
        for index, (title, page) in enumerate(bookmarks):
            following = f"/Next {first_mark + index + 1} 0 R" if index + 1 < len(bookmarks) else ""
            objects.append(f"<< /Title ({title}) /Parent 5 0 R /Dest [{6 + 2 * page} 0 R /Fit] {following} >>")
        objects.append(f"<< /Length {len(SUPERSCRIPT_TEXT)} >>\nstream\n{SUPERSCRIPT_TEXT}\nendstream")
        body, offsets = "%PDF-1.4\n", ""
        for number, content in enumerate(objects, 1):
            offsets += f"{len(body):010} 00000 n \n"
            body += f"{number} 0 obj\n{content}\nendobj\n"
        size, lock = len(objects) + 1, "/Encrypt 4 0 R /ID [<00> <00>]" if encrypted else ""
        trailer = f"trailer\n<< /Size {size} /Root 1 0 R {lock} >>\nstartxref\n{len(body)}\n%%EOF\n"
        return f"{body}xref\n0 {size}\n0000000000 65535 f \n{offsets}{trailer}".encode()

    return make
