"""Save each flat OpenDocument file here in the other formats of its kind, into `saved.zip`. Needs LibreOffice."""

import subprocess
import tempfile
import zipfile
from pathlib import Path

FORMATS = {"rules.fodt": "docx doc rtf odt", "fees.fods": "xlsx xls ods", "talk.fodp": "pptx ppt odp"}

here = Path(__file__).parent
with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(here / "saved.zip", "w", zipfile.ZIP_DEFLATED) as packed:
    for source, suffixes in FORMATS.items():
        for suffix in suffixes.split():
            command = ["soffice", "--headless", "--convert-to", suffix, "--outdir", scratch, here / source]
            subprocess.run(command, check=True, capture_output=True)
            file = Path(scratch, source).with_suffix(f".{suffix}")
            packed.write(file, file.name)
