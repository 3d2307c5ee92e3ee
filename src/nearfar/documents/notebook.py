"""A Jupyter notebook as numbered cells: their source exactly, and their outputs as text."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from nearfar.documents.blocks import joined
from nearfar.documents.document import Block, Document, ReaderInput
from nearfar.documents.markdown import fence_for, read_markdown

MAX_OUTPUT_CHARS = 1_500
"""The length of a cell's output that is shown by default. A longer one shows its start and its end."""
MAX_HTML_CHARS = 2_000_000

_OBJECT_NAME = re.compile(r"<[^\n]*>\s*")  # <IPython.core.display.HTML object>
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_BASE64 = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_DEFINITION = re.compile(r"^[ \t]*+(?:async )?(?:def|class|function) (\w+)", re.MULTILINE)  # def fit_curve(
_LANGUAGE = re.compile(r"[\w+#-]{1,20}")


def read_notebook(source: ReaderInput) -> Document | None:
    """Convert a notebook of format 4, or else return None. A function's or class's name is an anchor for its cell."""
    plain = source.options.plain

    def shorten(output: str) -> str:
        return output if source.options.full_page else _shortened(source.redact(output))

    try:
        notebook = json.loads(source.text)
        metadata = notebook.get("metadata") or {}
        language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language", "")
        language = language if _LANGUAGE.fullmatch(language) else ""
        cells = [_cell(cell, language, plain, shorten) for cell in notebook["cells"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return joined("Cell", cells)


def _shortened(output: str) -> str:
    if not _is_long(output):
        return output
    half = MAX_OUTPUT_CHARS // 2
    return (
        f"{output[:half]}\n[{len(output) - 2 * half:,} characters left out; full_page=true has them]\n{output[-half:]}"
    )


def folds(document: Document) -> Iterator[tuple[int, int]]:
    """Yield where the middle of each long output starts and ends. Each is whole lines, less the last line end."""
    text, half = document.text, MAX_OUTPUT_CHARS // 2
    for block in (document.blocks[index] for index in document.long_outputs):
        start, end = text.rfind("\n", block.start, block.start + half) + 1, text.find("\n", block.end - half, block.end)
        if 0 < start < end:
            yield start, end


def with_folds_blank(document: Document) -> str:
    """Return the text without the middles of long outputs, and with every other line at its number."""
    parts, position = list[str](), 0
    for start, end in folds(document):
        parts += (document.text[position:start], "\n" * document.text.count("\n", start, end))
        position = end
    return "".join([*parts, document.text[position:]])


def _cell(cell: dict[str, Any], language: str, plain: bool, shorten: Callable[[str], str]) -> tuple[str, Document]:
    source = "".join(cell.get("source") or "").rstrip("\n")
    if cell["cell_type"] == "markdown":
        return "markdown", read_markdown(_BASE64.sub("…", source), plain=plain)
    is_code = cell["cell_type"] == "code"
    text = _fenced(source, language if is_code else "", plain)
    blocks = [Block("code", 0, len(text))] if text else []
    if output := shorten("\n".join(_outputs(cell.get("outputs") or []))):
        start = len(text) + 2
        text += f"\n\nOutput:\n{_fenced(output, '', plain)}"
        blocks.append(Block("code", start, len(text)))
    document = Document(text, blocks, long_outputs=[len(blocks) - 1] * _is_long(output))
    return (
        ("code", replace(document, anchors=dict.fromkeys(_DEFINITION.findall(source), -1)))
        if is_code
        else ("raw", document)
    )


def _outputs(outputs: list[dict[str, Any]]) -> Iterator[str]:
    for output in outputs:
        data = output.get("data") or {}
        if output.get("output_type") == "error":
            text = "\n".join(output.get("traceback") or [f"{output.get('ename')}: {output.get('evalue')}"])
        else:
            text = "".join(output.get("text") or "") or _displayed(data)
        # A progress bar redraws its line after a carriage return. Only the last drawing is seen.
        lines = _BASE64.sub("…", _COLOUR.sub("", text)).rstrip().split("\n")
        if text := "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines):
            yield text
        if others := [kind for kind in data if kind.startswith("image/") or not text]:
            yield f"[{', '.join(others)}: not shown]"


def _displayed(data: dict[str, Any]) -> str:
    """Return an output as text. If its plain form is only an object's name, a richer form has what it shows."""
    text = "".join(data.get("text/markdown") or data.get("text/plain") or "")
    if text and not _OBJECT_NAME.fullmatch(text):
        return text
    if html := "".join(data.get("text/html") or ""):
        from nearfar.documents.html import convert_html

        if shown := convert_html(html[:MAX_HTML_CHARS], full_page=True).text:
            return shown + f"\n[HTML past {MAX_HTML_CHARS:,} characters: not shown]" * (len(html) > MAX_HTML_CHARS)
    for kind in ("application/json", "application/geo+json"):
        if kind in data:
            return json.dumps(data[kind], ensure_ascii=False, indent=1)
    return "".join(data.get("text/latex") or text)


def _is_long(output: str) -> bool:
    return len(output) >= MAX_OUTPUT_CHARS + 100


def _fenced(code: str, language: str, plain: bool) -> str:
    return code if plain or not code else f"{fence_for(code)}{language}\n{code}\n{fence_for(code)}"
