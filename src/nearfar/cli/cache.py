"""`nearfar cache`: where the cache is, and emptying it."""

import argparse

from nearfar.cli.options import open_toolkit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("clear", "path"), help="Empty the cache, or print its folder.")


def run(options: argparse.Namespace) -> int:
    from nearfar.find.store import clear_store
    from nearfar.web.cache import clear_cache

    settings = open_toolkit(options).settings
    if options.action == "path":
        print(settings.cache_folder)
    else:
        freed = clear_cache(settings) + clear_store(settings.cache_folder)
        print(f"Cleared {freed:,} bytes from {settings.cache_folder}.")
    return 0
