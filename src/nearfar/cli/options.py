"""The options that every command takes, and the toolkit that they describe."""

import argparse
from typing import Any

from nearfar.toolkit import Toolkit


def add_common_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("root, profile and permissions")
    group.add_argument("--root", default=".", metavar="FOLDER", help="The folder that file tools stay in (default: .).")
    group.add_argument("--profile", metavar="NAME", help="The profile in config.toml (default: default).")
    for flag, meaning in (
        ("--allow", "Allow without asking, such as 'web_fetch(*.python.org)'."),
        ("--ask", "Ask first, such as 'read(private/**)'."),
        ("--deny", "Refuse, such as 'read(secrets/**)'."),
    ):
        group.add_argument(flag, action="append", default=[], metavar="RULE", help=f"{meaning} Repeatable.")
    group.add_argument("--debug", action="store_true", help="Log to standard error what nearfar decides.")


def open_toolkit(options: argparse.Namespace, kind: type[Toolkit] = Toolkit, **toolkit_options: Any) -> Toolkit:
    """`settings`, if among `toolkit_options`, are defaults that the user's configuration overrides."""
    return kind.from_config(
        options.root,
        profile=options.profile,
        allow=options.allow,
        ask=options.ask,
        deny=options.deny,
        **toolkit_options,
    )
