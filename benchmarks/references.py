"""How right `references` is, with a compiler's or an indexer's findings as the truth.

    references.py quality PROJECT...    each a folder, with its truth beside it as PROJECT.scip or PROJECT.tsv
    references.py speed PROJECT SYMBOL...

Make a .scip file with scip-python or scip-typescript, and a .tsv file with JavaUses.java. Symbols are
drawn at random from the functions, methods, classes and constants that are used and whose name, as in `Class.method`,
means one thing. A use is a line. Lines that override a method count neither way, as the indexers disagree on them.
An indexer must resolve the project's own name: move a Python package out of `src`, and give TypeScript `paths`.
"""

import argparse
import asyncio
import random
import re
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path

from nearfar import Settings, Toolkit

# The end of a SCIP symbol: `Session#send().`, `Session#`, `parse().`, `LIMIT.`
_DESCRIPTORS = re.compile(r"/((?:\w+#)*(?:\w+\(\)\.|\w+#|[A-Z][A-Z\d_]+\.)|[a-z]\w*\.)\Z")


def fields(message):
    """The numbers and values of a protocol buffer's fields."""
    position = 0

    def varint():
        nonlocal position
        value = shift = 0
        while True:
            byte, position = message[position], position + 1
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value

    while position < len(message):
        key, value = varint(), varint()
        if key & 7 == 2:
            value, position = message[position : position + value], position + value
        yield key >> 3, value


def scip_rows(file):
    """Rows of symbol, role, path and line. The role is `definition`, `use` or `override`."""
    for document in (list(fields(value)) for number, value in fields(file.read_bytes()) if number == 2):
        path, overridden = dict(document)[1].decode(), {}
        for information in (list(fields(value)) for number, value in document if number == 3):
            overridden[dict(information)[1]] = [dict(fields(value))[1] for number, value in information if number == 4]
        for occurrence in (dict(fields(value)) for number, value in document if number == 2):
            symbol, is_definition = occurrence.get(2, b""), occurrence.get(3, 0) & 1
            line = 1 + next(fields(b"\x08" + occurrence[1]))[1]
            yield symbol.decode(), "definition" if is_definition else "use", path, line
            for base in overridden.get(symbol, ()) if is_definition else ():
                yield base.decode(), "override", path, line


def truth_of(project):
    """For each name, the lines of each role."""
    by_symbol = defaultdict(lambda: defaultdict(set))
    if (index := project.with_name(f"{project.name}.scip")).exists():
        rows = scip_rows(index)
    else:
        rows = (line.split("\t") for line in project.with_name(f"{project.name}.tsv").read_text().splitlines())
    for symbol, role, path, line in rows:
        # scip-typescript takes `new A()` for a use of the constructor, and not of the class.
        by_symbol[symbol.removesuffix("`<constructor>`().") if role == "use" else symbol][role].add((path, int(line)))
    by_name = defaultdict(list)
    for symbol, lines in by_symbol.items():
        if lines["definition"] and (found := _DESCRIPTORS.search(symbol)):
            by_name[".".join(re.findall(r"\w+", found[1]))].append(lines)
    return {name: all[0] for name, all in by_name.items() if len(all) == 1 and all[0]["use"] - all[0]["definition"]}


async def measure(project, count, verbose):
    truth, counts = truth_of(project), defaultdict(Counter)
    names = sorted(name for name in truth if "__" not in name)
    async with Toolkit(project, settings=Settings(max_length=10**6, timeout=120)) as toolkit:
        for name in random.Random(0).sample(names, min(count, len(names))):
            result = await toolkit.call("references", {"symbol": name, "limit": 10_000})
            assert result.ok, (name, result.text)
            neutral = truth[name]["definition"] | truth[name]["override"]
            # scip-python takes every overload after the first for a use.
            neutral |= {(each["path"], each["line"]) for each in result.data["definitions"]}
            true = truth[name]["use"] - neutral
            found = {(use["path"], use["line"]): use for use in result.data["references"]}
            listed = found.keys() - neutral
            certain = {place for place in listed if found[place]["certain"]}
            for group in ("all", "members" if "." in name else "top level"):
                counts[group].update(
                    symbols=1,
                    true=len(true),
                    listed=len(listed),
                    found=len(true & listed),
                    certain=len(certain),
                    right=len(true & certain),
                )
            faults = {"missed": true - listed, "wrong": certain - true, "unsure": true & listed - certain}
            for fault, places in faults.items() if verbose else ():
                for path, line in sorted(places)[:2]:
                    text = (project / path).read_text(errors="replace").split("\n")[line - 1].strip()
                    print(f"  {fault} {len(places)} {name} {path}:{line}: {text[:110]}")
    return counts


def report(title, counts):
    def share(part, whole):
        return f"{counts[part] / max(counts[whole], 1):.1%}"

    shares = share("found", "true"), share("right", "certain"), share("right", "true"), share("found", "listed")
    print(f"| {title} | {counts['symbols']} | {counts['true']:,} | {' | '.join(shares)} |", flush=True)


async def quality(options):
    print("| Project | Symbols | True uses | Listed | Certain ones right | Marked certain | Listed ones right |")
    totals = defaultdict(Counter)
    for project in options.projects:
        counts = await measure(project, options.symbols, options.verbose)
        report(project.name, counts["all"])
        for group, each in counts.items():
            totals[group].update(each)
    for group, each in sorted(totals.items()):
        report(group.capitalize(), each)


async def speed(options):
    async with Toolkit(options.project) as toolkit:
        for symbol in options.symbols:
            seconds = []
            for _ in range(6):
                start = time.perf_counter()
                result = await toolkit.call("references", {"symbol": symbol})
                seconds.append(time.perf_counter() - start)
            first, repeated = seconds[0] * 1000, statistics.median(seconds[1:]) * 1000
            print(f"{symbol}: {result.data['total']} uses, first {first:.0f} ms, repeated {repeated:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    (command := commands.add_parser("quality")).set_defaults(run=quality)
    command.add_argument("projects", nargs="+", type=Path)
    command.add_argument("--symbols", type=int, default=100, help="How many to draw from each project.")
    command.add_argument("--verbose", action="store_true", help="Show some of the faults.")
    (command := commands.add_parser("speed")).set_defaults(run=speed)
    command.add_argument("project", type=Path)
    command.add_argument("symbols", nargs="+")
    arguments = parser.parse_args()
    asyncio.run(arguments.run(arguments))
