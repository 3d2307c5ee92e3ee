"""`nearfar chat`: ask a model about the root and the web."""

import argparse
import asyncio
import io
import sys

from nearfar.cli.options import open_toolkit
from nearfar.errors import ConfigError
from nearfar.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", nargs="*", help="Answer this on standard output, and exit.")
    parser.add_argument(
        "-m",
        "--model",
        help="NAME (default $OPENAI_MODEL, at $OPENAI_BASE_URL), openai-responses:NAME, anthropic:NAME or ollama:NAME.",
    )
    parser.add_argument("--skill", metavar="NAME", help="Start with this skill active.")
    parser.add_argument(
        "-c", "--continue", dest="resume", action="store_true", help="Resume the last conversation about this root."
    )


def run(options: argparse.Namespace) -> int:
    question = " ".join(options.question).strip()
    if options.question and not question:
        raise ConfigError("The question is empty.")
    toolkit = open_toolkit(options, settings=Settings(index=True, group_hits=True))
    try:
        from nearfar.chat.models import choose_endpoint
        from nearfar.chat.session import chat, has_terminal

        endpoint = choose_endpoint(options.model)
    except ImportError as error:
        raise ConfigError(
            f"Chat needs the extra nearfar[chat] ({error.__cause__ or error}). "
            f'In a clone of nearfar, run: {sys.executable} -m pip install ".[chat]"'
        ) from None
    if question or has_terminal():
        return asyncio.run(
            chat(toolkit, endpoint, options.skill, [question] if question else None, resume=options.resume)
        )
    lines = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", errors="replace")
    return asyncio.run(chat(toolkit, endpoint, options.skill, lines, resume=options.resume))
