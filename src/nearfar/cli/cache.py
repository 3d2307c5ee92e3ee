"""`nearfar cache`: where the cache is, and emptying it."""

import argparse

from nearfar.cli.options import open_toolkit
from nearfar.services import Services


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("clear", "path"), help="Empty the cache, or print its folder.")


def run(options: argparse.Namespace) -> int:
    toolkit = open_toolkit(options)
    folder = toolkit.settings.cache_folder
    if options.action == "path":
        print(folder)
    else:
        services = Services([], toolkit.settings)
        print(f"Cleared {services.store.clear() + services.trees.clear():,} bytes from {folder}.")
    return 0
