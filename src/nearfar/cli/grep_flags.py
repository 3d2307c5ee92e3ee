"""The flags of grep and ripgrep that `nearfar search` takes beside its own, and what it says of those it does not."""

import argparse

_SYNONYMS: list[tuple[str, str, object, str]] = [
    ("-l --files-with-matches", "output", "files", "The same as --output files."),
    ("-c --count", "output", "count", "The same as --output count."),
    ("--heading", "output", "grouped", "The same as --output grouped."),
    ("-i --ignore-case", "case_sensitive", False, "Ignore letter case, which is the default."),
    ("-F --fixed-strings", "regex", False, "Match literal text, which is the default."),
    ("--extended-regexp", "regex", True, argparse.SUPPRESS),
    ("--word-regexp", "word", True, argparse.SUPPRESS),
    ("--hidden --no-ignore", "include_ignored", True, argparse.SUPPRESS),
    ("-n --line-number", "always_on", True, "Number the lines, which is always done."),
    ("-r -R --recursive", "always_on", True, "Search subfolders, which is always done."),
    ("-H -I --with-filename --no-heading", "always_on", True, argparse.SUPPRESS),
]
_UNSUPPORTED = {
    "-v --invert-match": "it cannot list the lines that do not match",
    "-L --files-without-match": "it cannot list the files without a match",
    "-o --only-matching": "it always prints whole lines",
    "-P --perl-regexp --pcre2": "its regexes are Rust's, with -E, and have no look-around",
    "-x --line-regexp": "for whole lines, write -E '^...$'",
    "-f --file": "give each pattern with -e",
    "-q --quiet": "for only the exit status, redirect the output",
    "-S --smart-case": "it ignores letter case, unless you add -s",
    "-a --text": "it does not search binary files",
    "--color --colour": "it colours a terminal, unless NO_COLOR is set",
}


def add_grep_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("as in grep")
    group.add_argument(
        "-e",
        dest="patterns",
        action="append",
        metavar="PATTERN",
        help="A pattern, even if it starts with -. Repeatable.",
    )
    group.add_argument("--include", dest="glob", action="append", metavar="GLOB", help="The same as -g GLOB.")
    group.add_argument(
        "--exclude",
        "--exclude-dir",
        dest="glob",
        action="append",
        type="!{}".format,
        metavar="GLOB",
        help="The same as -g '!GLOB'.",
    )
    for flags, name, value, meaning in _SYNONYMS:
        group.add_argument(*flags.split(), dest=name, action="store_const", const=value, help=meaning)


def apply_grep_flags(options: argparse.Namespace) -> None:
    if options.patterns:  # Then what stands in the pattern's place is the first path.
        options.path = [*([] if options.pattern is None else [options.pattern]), *options.path]
        options.pattern = options.patterns


def why_unsupported(word: str) -> str | None:
    """Explain why a flag of grep's is not supported. The word may hold several flags, as `-rv` does."""
    flags = [word.partition("=")[0]] if word.startswith("--") else [f"-{letter}" for letter in word[1:]]
    reasons = ((flag, why) for flag in flags for names, why in _UNSUPPORTED.items() if flag in names.split())
    is_flag = word.startswith("--") or (word.startswith("-") and len(word) <= 5 and word[1:].isalnum())
    return next((f"nearfar search has no {flag}: {why}." for flag, why in reasons), None) if is_flag else None
