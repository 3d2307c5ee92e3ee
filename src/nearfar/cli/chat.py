"""`nearfar chat`: ask a model about the root and the web."""

import argparse
import asyncio
import io
import sys
from collections.abc import Iterable

from nearfar.cli.options import open_toolkit
from nearfar.cli.signals import until_signal
from nearfar.errors import ConfigError
from nearfar.runtime.processes import children_tied_to_us
from nearfar.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", nargs="*", help="Answer this on standard output, and exit.")
    parser.add_argument(
        "-m",
        "--model",
        help="NAME (default $OPENAI_MODEL, at $OPENAI_BASE_URL), openai-responses:NAME, anthropic:NAME or ollama:NAME.",
    )
    parser.add_argument("--skill", metavar="NAME", help="Start with this skill active.")
    saved = parser.add_mutually_exclusive_group()
    last = "Resume the last conversation about this root."
    saved.add_argument("-c", "--continue", dest="resume", action="store_const", const=1, help=last)
    saved.add_argument("--resume", type=int, metavar="N", help="Resume the conversation with this number in --list.")
    saved.add_argument("--list", action="store_true", help="List the saved conversations about this root, and exit.")


def run(options: argparse.Namespace) -> int:
    question = " ".join(options.question).strip()
    if options.question and not question:
        raise ConfigError("The question is empty.")
    toolkit = open_toolkit(
        options, settings=Settings(index=True, group_hits=True, show_definitions=True, fold_docs=True)
    )
    try:
        from nearfar.chat.models import choose_endpoint
        from nearfar.chat.saving import ConversationFiles
        from nearfar.chat.session import chat, has_terminal

        if options.list:
            print(ConversationFiles(toolkit).listing())
            return 0
        endpoint = choose_endpoint(options.model)
    except ImportError as error:
        raise ConfigError(
            f"Chat needs the extra nearfar[chat] ({error.__cause__ or error}). "
            f'In a clone of nearfar, run: {sys.executable} -m pip install ".[chat]"'
        ) from None
    script: Iterable[str] | None = [question] if question else None
    if not (question or has_terminal()):
        script = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", errors="replace")
    with children_tied_to_us():
        return asyncio.run(until_signal(toolkit, chat(toolkit, endpoint, options.skill, script, resume=options.resume)))
