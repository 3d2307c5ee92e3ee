"""Tables in PDFs, against the cells of the ICDAR 2013 competition: F1 over pairs of neighbouring cells, and CPU time.

python benchmarks/pdf_tables.py FOLDER
"""

import math
import re
import sys
import time
import unicodedata
from collections import Counter
from itertools import pairwise, product
from pathlib import Path
from statistics import harmonic_mean, mean

import turbohtml

from nearfar.documents.pdf import MAX_PAGES
from nearfar.documents.pdf.jobs import join_batches, read_batch
from nearfar.permissions.redaction import Redactor


def pairs_in(slots):
    """`slots` maps a row and a column to a cell, which is its identity and its text."""
    keys = {
        place: (name, re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).lower()))
        for place, (name, text) in slots.items()
    }
    found = set()
    for axis in (0, 1):
        ordered = sorted((place[axis], place[1 - axis], cell) for place, cell in keys.items() if cell[1])
        found |= {(axis, a, b) for (line, _, a), (same, _, b) in pairwise(ordered) if line == same and a != b}
    return Counter((axis, a[1], b[1]) for axis, a, b in found)


def labelled_tables(file):
    for region in turbohtml.parse(file.read_bytes(), encoding="utf-8").select("region"):
        slots = {}
        for number, cell in enumerate(region.select("cell")):
            starts = {axis: int(cell.attr(f"start-{axis}")) for axis in ("row", "col")}
            spans = (range(start, int(cell.attr(f"end-{axis}") or start) + 1) for axis, start in starts.items())
            slots |= dict.fromkeys(product(*spans), (number, "".join(each.text for each in cell.select("content"))))
        yield slots


def converted_tables(document):
    for block in document.blocks:
        if block.kind == "table":
            lines = document.text[block.start : block.end].replace("<br>", " ").split("\n")
            rows = (re.split(r"(?<!\\)\|", line) for line in lines)
            yield {(y, x): ((y, x), text) for y, row in enumerate(rows) for x, text in enumerate(row)}


def main(folder):
    precisions, recalls, seconds, pages = [], [], 0, 0
    for file in sorted(Path(folder).glob("*.pdf")):
        started = time.process_time()
        redact = Redactor((), {})
        sections = join_batches([read_batch(file.read_bytes(), 1, MAX_PAGES, math.inf, redact)], False, redact)
        seconds, pages = seconds + time.process_time() - started, pages + len(sections.pages)
        got = sum(map(pairs_in, converted_tables(sections.document)), Counter())
        wanted = sum(map(pairs_in, labelled_tables(file.with_name(f"{file.stem}-str.xml"))), Counter())
        precisions.append((got & wanted).total() / max(1, got.total()))
        recalls.append((got & wanted).total() / wanted.total())
    print(f"F1 {harmonic_mean([mean(precisions), mean(recalls)]):.3f}, {1000 * seconds / pages:.1f} ms a page")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
