"""How well lines that define a name are recognised, with tree-sitter as the truth.

    definitions.py FOLDER...

Precision counts all that is reported. Recall is given for types and functions, and for values: constants, globals,
fields and enum members. `search` is given every line of a file as a hit. Files that the parser misreads are left out.
"""

import argparse
import random
import re
from collections import defaultdict
from pathlib import Path

from nearfar.languages.definition import DefinitionKind
from nearfar.languages.outline import outline_of
from nearfar.languages.recognition import defining_hits, defining_lines
from nearfar.languages.registry import language_of
from nearfar.languages.roles import line_roles

MAX_FILES = 500
MAX_BYTES = 200_000
MAX_LINE_CHARS = 1_000


def places(path, named_lines):
    return {(path, line, re.split(r"\W+", name.rstrip("?!"))[-1]) for line, name, *_ in named_lines}


def measure(files):
    found = defaultdict(set)
    for file in files:
        path, text = str(file), file.read_text("utf-8-sig", "replace")
        lines, outline = text.split("\n"), outline_of(path, text)
        if max(map(len, lines)) > MAX_LINE_CHARS or outline.has_errors:
            continue
        for each in outline.definitions:
            if not each.names[-1].startswith("operator"):
                found[each.kind] |= places(path, [(each.name_line - 1, each.names[-1])])
        hits = "".join(f"{number}:{line}\n" for number, line in enumerate(lines)).encode()
        words = set(re.findall(r"\w+", text.lower()))
        found["find_code"] |= places(path, defining_lines(path, text, line_roles(text)))
        found["search"] |= places(path, defining_hits(path, hits, words, members=False))
        found["members"] |= places(path, defining_hits(path, hits, words, members=True))
    named = found[DefinitionKind.TYPE] | found[DefinitionKind.FUNCTION]
    values = found[DefinitionKind.VALUE] | found[DefinitionKind.FIELD]
    truth = named | values | found[DefinitionKind.DECLARATION]
    whole, single = found["find_code"], found["search"]
    shares = [(truth, whole), (whole, named), (whole, values), (truth, single), (single, named), (single, values)]
    shares.append((single | found["members"], values))
    return [f"{len(truth):,}", *(f"{len(part & total) / max(1, len(total)):.2f}" for part, total in shares)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    by_language = defaultdict(list)
    for file in sorted(file for folder in parser.parse_args().folders for file in folder.rglob("*")):
        if (language := language_of(file.name)).grammar and file.is_file() and file.stat().st_size <= MAX_BYTES:
            by_language[language.name].append(file)
    print(
        "| Language | Definitions | find_code: precision | Recall | Values | search: precision | Recall | Values |",
        end="",
    )
    print(" With members |\n" + "|---" * 9 + "|")
    for name, files in sorted(by_language.items()):
        sample = random.Random(0).sample(files, min(MAX_FILES, len(files)))
        print(f"| {name} | {' | '.join(measure(sample))} |")


if __name__ == "__main__":
    main()
