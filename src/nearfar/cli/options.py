"""The options that every command takes, and the toolkit that they describe."""

import argparse
from pathlib import Path
from typing import Any

from nearfar.files.roots import named_roots, split_name
from nearfar.toolkit import Toolkit


def add_common_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("root, profile and permissions")
    group.add_argument(
        "--root",
        action="append",
        default=[],
        metavar="[NAME=]FOLDER",
        help="A folder that file tools work in (default: .). Repeatable: a path in a further one is NAME:PATH.",
    )
    group.add_argument("--profile", metavar="NAME", help="The profile in config.toml (default: default).")
    for flag, meaning in (
        ("--allow", "Allow without asking, such as 'web_fetch(*.python.org)'."),
        ("--ask", "Ask first, such as 'read(private/**)'."),
        ("--deny", "Refuse, such as 'read(secrets/**)'."),
    ):
        group.add_argument(flag, action="append", default=[], metavar="RULE", help=f"{meaning} Repeatable.")
    group.add_argument("--debug", action="store_true", help="Log to standard error what nearfar decides.")


def roots_of(options: argparse.Namespace) -> tuple[str, dict[str, str]]:
    """The first root, and those that have a name. The first needs none."""
    name, first = split_name(options.root[0] if options.root else ".", Path())
    return first, named_roots(options.root[0 if name else 1 :], Path())


def open_toolkit(options: argparse.Namespace, kind: type[Toolkit] = Toolkit, **toolkit_options: Any) -> Toolkit:
    """`settings`, if among `toolkit_options`, are defaults that the user's configuration overrides."""
    first, named = roots_of(options)
    return kind.from_config(
        first,
        roots=named,
        profile=options.profile,
        allow=options.allow,
        ask=options.ask,
        deny=options.deny,
        **toolkit_options,
    )
