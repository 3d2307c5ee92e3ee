"""Office files: how many lose text, whether cells read as other programs read them, and a large workbook's cost.

python benchmarks/office.py losses FOLDER...   Needs markitdown[docx,pptx,xlsx].
python benchmarks/office.py cells FOLDER...    Needs openpyxl, and LibreOffice's `soffice` on PATH.
python benchmarks/office.py speed              Needs xlsxwriter.
"""

import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from nearfar.documents.document import ConversionOptions, ReaderInput
from nearfar.documents.office.losses import LossCheck, office_paragraphs, paragraphs
from nearfar.documents.office.package import OfficePackage
from nearfar.documents.office.reading import read_office
from nearfar.documents.office.sheets.ods import read_ods
from nearfar.documents.office.sheets.xlsx import read_xlsx
from nearfar.documents.office.writing import Writer
from nearfar.permissions.redaction import Redactor


def files_in(folders, *suffixes):
    return sorted(each for folder in folders for each in Path(folder).rglob("*") if each.suffix in suffixes)


def pieces_of(file):
    """Return the text in a file's XML, by paragraph or cell."""
    package = OfficePackage(file.read_bytes())
    (main,) = package.related("", "officeDocument")
    pieces = list(office_paragraphs(package, main))
    strings = package.related_tree(main, "sharedStrings")
    for cell in (each for name in package.related(main, "worksheet") for each in package.tree(name).iter("c")):
        is_shared = cell.get("t") == "s" and cell.findtext("v")
        pieces += paragraphs(strings[int(cell.findtext("v"))] if is_shared else cell, ["t"])
    return [each for each in pieces if "".join(each).strip()]


def ours(file):
    """Convert a file, without the text that the check adds at the end."""
    source = ReaderInput(file.read_bytes(), None, file.name, ConversionOptions(), Redactor((), {}))
    return read_office(source).text.partition("## Text without a place")[0]


def give_up(*_):
    raise TimeoutError


def losses(folders):
    from markitdown import MarkItDown

    markitdown = MarkItDown()
    converters = {"nearfar": ours, "markitdown": lambda file: markitdown.convert(file).markdown}
    signal.signal(signal.SIGALRM, give_up)
    counts = defaultdict(Counter)
    for file in files_in(folders, ".docx", ".pptx", ".xlsx"):
        pieces = []
        with suppress(Exception):  # It has a password, or is no such file.
            pieces = pieces_of(file)
        for name, convert in converters.items() if pieces else ():
            text, start = "", time.process_time()
            signal.alarm(30)
            with suppress(Exception):
                text = convert(file)
            signal.alarm(0)
            counts["all"][f"{name} ms"] += round(1000 * (time.process_time() - start))
            for kind in (file.suffix, "all"):
                counts[kind][name] += not any(LossCheck(text).missing(pieces))
        for kind in (file.suffix, "all"):
            counts[kind]["files"] += bool(pieces)
    for kind, own in sorted(counts.items()):
        print(kind, own["files"], *(f"{name} {own[name] / own['files']:.1%}" for name in converters))
    print("CPU ms a file:", {name: counts["all"][f"{name} ms"] // counts["all"]["files"] for name in converters})


def cells_of(workbook):
    return {
        (entry.title, row.number, column): (text, *(row.exact or {}).get(column, (text, "")))
        for entry in workbook.sheets()
        for row in entry.read().rows
        for column, text in row.cells.items()
    }


def cells(folders):
    """Compare values and formulas with openpyxl's, and the digits that are shown with LibreOffice's."""
    import openpyxl

    counts = Counter()

    def compare(kind, file, place, mine, theirs):
        counts[kind] += 1
        counts[f"{kind} equal"] += mine == theirs
        counts[kind, file] += mine != theirs
        if mine != theirs and counts[kind, file] <= 2:
            print(kind, file.name, place, repr(mine)[:60], repr(theirs)[:60])

    files = {each.stem: each for each in files_in(folders, ".xlsx")}
    with tempfile.TemporaryDirectory() as scratch:
        for start in range(0, len(files), 100):
            batch = list(files.values())[start : start + 100]
            subprocess.run(
                ["soffice", "--headless", "--convert-to", "ods", "--outdir", scratch, *batch], capture_output=True
            )
        for file in files.values():
            try:
                saved, typed = (openpyxl.load_workbook(file, data_only=each) for each in (True, False))
                shown = cells_of(read_ods(OfficePackage(Path(scratch, f"{file.stem}.ods").read_bytes()), Writer(0)))
            except Exception:
                continue
            package, counts["files"] = OfficePackage(file.read_bytes()), counts["files"] + 1
            mine = cells_of(read_xlsx(package, package.related("", "officeDocument")[0], Writer(0), is_exact=True))
            for sheet in saved.worksheets:
                for cell in sheet._cells.values():
                    place, source = (sheet.title, cell.row, cell.column - 1), typed[sheet.title][cell.coordinate]
                    text, value, formula = mine.get(place, ("", "", ""))
                    if source.data_type == "f" and isinstance(source.value, str) and cell.value not in (None, ""):
                        compare("formulas", file, place, formula, re.sub(r"_xl(fn|ws|pm)\.", "", source.value))
                    if type(cell.value) in (int, float):
                        compare(
                            "numbers", file, place, value.removesuffix(".0"), str(float(cell.value)).removesuffix(".0")
                        )
                        # LibreOffice calculates some formulas again, and shows fewer digits where there is no format.
                        if cell.number_format != "General" and place in shown and not formula:
                            compare(
                                "shown",
                                file,
                                place,
                                *(re.sub(r"\D", "", each).lstrip("0") for each in (text, shown[place][0])),
                            )
                    elif hasattr(cell.value, "year"):
                        compare("dates", file, place, value[:10], cell.value.isoformat()[:10])
    print(
        counts["files"],
        "files:",
        *(f"{kind} {counts[f'{kind} equal']}/{counts[kind]}" for kind in ("numbers", "dates", "formulas", "shown")),
    )


def speed(_):
    """Time the command on 500,000 rows of ten columns, and sample the memory of all its processes."""
    import xlsxwriter

    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        with xlsxwriter.Workbook(Path(scratch, "orders.xlsx")) as book:
            sheet = book.add_worksheet("Orders")
            day, money = (book.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "#,##0.00"))
            sheet.write_row(
                0, 0, ["Id", "Customer", "City", "Note", "Count", "Total", "Ratio", "Paid", "Date", "Price"]
            )
            for row in range(1, 500_001):
                texts = (
                    f"ORD{row:07}",
                    f"Customer {chance.randrange(50_000)}",
                    chance.choice(["Oslo", "Malmö"]),
                    f"berth {row % 900}",
                )
                sheet.write_row(
                    row, 0, [*texts, row % 97, chance.randrange(10**6) / 100, chance.random(), row % 2 == 0]
                )
                sheet.write_number(row, 8, 44_000 + row % 1_500, day)
                sheet.write_number(row, 9, 1000 * chance.random(), money)
        for call in ("read", "read --symbol Orders!D6", "read --outline", "read -q ORD0433333", "search ORD0433333"):
            command = [Path(sys.executable).with_name("nearfar"), *call.split(), "orders.xlsx"]
            start, most, process = time.monotonic(), 0, psutil.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL)
            while process.poll() is None:
                with suppress(psutil.Error):
                    most = max(most, sum(each.memory_info().rss for each in (process, *process.children())))
                time.sleep(0.02)
            print(f"{call}: {time.monotonic() - start:.1f} s, {most // 10**6} MB, exit {process.returncode}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"losses": losses, "cells": cells, "speed": speed}[sys.argv[1]](sys.argv[2:])
