"""Loading a file from disk as a document's bytes, for the reader to convert."""

import hashlib
import re
from pathlib import Path

from nearfar.documents.document import ConversionOptions, Resource
from nearfar.documents.formats import BINARY, DELIMITED, HTML, Format, format_named, is_opaque
from nearfar.documents.media import format_of
from nearfar.errors import ToolError
from nearfar.files.reading import binary_file_error, open_checked, require_text
from nearfar.runtime.limits import Lease
from nearfar.runtime.threads import in_thread
from nearfar.text.decoding import decode

MAX_DOCUMENT_BYTES = 100_000_000
WHOLE = ConversionOptions(full_page=True)
"""The options for a file of the user's, which has no clutter to leave out."""


async def load_document(file: Path, shown: str, lease: Lease) -> tuple[Resource, Format]:
    """Read a file once there is memory for it. `shown` is its name in an error."""
    if (size := file.stat().st_size) > MAX_DOCUMENT_BYTES:
        raise ToolError(f"{shown} has {size:,} bytes, and the limit for a document is {MAX_DOCUMENT_BYTES:,}.")
    await lease.take(size)
    return await in_thread(_read, file, shown)


def _read(file: Path, shown: str) -> tuple[Resource, Format]:
    try:
        with open_checked(file) as opened:
            body = opened.read(MAX_DOCUMENT_BYTES)
    except OSError as error:
        raise ToolError(f"Cannot read {shown}: {error.strerror}.") from None
    # Many programs export a web page or a table of text, and name it .xls or .doc.
    content_type = "text/html" if format_named(file.name) is HTML else None if is_opaque(file.name) else "text/plain"
    if (form := format_of(body, content_type, file.name)) is BINARY:
        raise binary_file_error(file, shown, may_convert=False)
    if form.is_text and (
        form.has_own_lines or form.is_packed
    ):  # Decoded and numbered as every other file tool does it.
        require_text(file, shown)
        line_end = "\n" if form is DELIMITED and b"\n" not in body else " "  # Excel for Mac ended rows with CR.
        body, content_type = re.sub(r"\r(?!\n)", line_end, decode(body)).encode(), "text/plain; charset=utf-8"
    return Resource(body, hashlib.sha256(body).hexdigest(), content_type, file.name, is_storable=True), form
