"""List what is redacted by its shape in real source code, to be judged by eye, and how fast that goes.

    python -m benchmarks.redaction FOLDER...

Files that are binary, over 1 MB or denied by default are passed over. A run of lines counts once, as a key does.
"""

import argparse
import os
import time
from pathlib import Path

from nearfar.files.reading import read_start, text_kind
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.permissions.redaction import MARK, Redactor
from nearfar.permissions.secret_files import secret_kinds
from nearfar.text.decoding import decode, is_binary


def texts_in(top):
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(set(subfolders) - {".git"})
        for file in (Path(folder, name) for name in sorted(names)):
            data = b"" if file.is_symlink() else read_start(file, MAX_FILE_BYTES + 1)
            if len(data) <= MAX_FILE_BYTES and not is_binary(data) and not secret_kinds(str(file.relative_to(top))):
                yield file, decode(data)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    chars = found = seconds = 0
    for top in parser.parse_args().folders:
        for file, text in texts_in(top):
            started = time.perf_counter()
            redacted = Redactor((), {}).stream(text_kind(file.name))(text)
            chars, seconds, last = chars + len(text), seconds + time.perf_counter() - started, -2
            pairs = zip(text.split("\n"), redacted.split("\n"), strict=True) if redacted is not text else ()
            for number, (before, after) in enumerate(pairs, 1):
                if before != after:
                    if number > last + 1 or after.strip(" \t\r\"'\\n+,;*/#") != MARK:
                        found += 1
                        print(f"{file}:{number}: {before[max(0, after.find(MARK) - 40) :][:130]!r}")
                    last = number
    print(f"{found} redactions in {chars / 1e6:,.0f} MB, at {chars / 1e6 / seconds:.0f} MB/s")


if __name__ == "__main__":
    main()
