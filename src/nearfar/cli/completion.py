"""`nearfar completion SHELL`: print a script that completes commands, options and their values.

The script lists them all, so that a press of Tab starts no Python.
"""

import argparse
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.cli.commands import build_command, summaries_of
from nearfar.cli.setup import CLIENTS
from nearfar.tools import built_in_tools


class _Option(NamedTuple):
    flags: list[str]
    summary: str
    takes_value: bool
    choices: list[str]


class _Subcommand(NamedTuple):
    name: str
    summary: str
    options: list[_Option]
    choices: list[str]
    """What its first argument can be. Where this is empty, files are offered."""


def _commands() -> Iterator[_Subcommand]:
    tools = {tool.command or tool.name: tool for tool in built_in_tools()}
    for name, summary in summaries_of(tools).items():
        actions = build_command(name, tools.get(name))[0]._actions
        options = [
            _Option(list(each.option_strings), _first_sentence(each.help), each.nargs != 0, _choices(each))
            for each in actions
            if each.option_strings
        ]
        choices = [word for each in actions if not each.option_strings for word in _choices(each)]
        yield _Subcommand(name, _first_sentence(summary), options, list(CLIENTS) if name == "setup" else choices)


def _first_sentence(text: str | None) -> str:
    return (text or "").replace("%%", "%").partition(". ")[0].rstrip(".")


def _choices(action: argparse.Action) -> list[str]:
    # A tool's flag only shows its choices, as the dispatcher checks them.
    return list(action.choices or (str(action.metavar).split("|") if "|" in str(action.metavar) else ()))


def _bash(commands: list[_Subcommand]) -> str:
    cases = [f"""1,*) words="{" ".join(each.name for each in commands)}" ;;"""]
    for command in commands:
        cases += [
            f"""{"|".join(f"*,{command.name},{flag},*" for flag in each.flags)}) words="{" ".join(each.choices)}" ;;"""
            for each in command.options
            if each.takes_value
        ]
        flags = " ".join(flag for each in command.options for flag in each.flags)
        cases.append(f'*,{command.name},*,-*) words="{flags}" ;;')
        if command.choices:
            cases.append(f"""2,{command.name},*) words="{" ".join(command.choices)}" ;;""")
    return "\n".join(
        [
            "_nearfar() {",
            '  local words="" word="${COMP_WORDS[COMP_CWORD]}"',
            '  case "$COMP_CWORD,${COMP_WORDS[1]},${COMP_WORDS[COMP_CWORD-1]},$word" in',
            *(f"    {each}" for each in cases),
            "  esac",
            '  COMPREPLY=($(compgen -W "$words" -- "$word"))',
            "}",
            "complete -o default -F _nearfar nearfar",
        ]
    )


def _zsh(commands: list[_Subcommand]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    def values(choices: list[str]) -> str:
        return f"({' '.join(choices)})" if choices else "_files"

    cases = []
    for command in commands:
        specs = [
            f"*{flag}[{escaped(each.summary)}]" + f": :{values(each.choices)}" * each.takes_value
            for each in command.options
            for flag in each.flags
        ]
        specs += [f"1: :{values(command.choices)}"] if command.choices else ["*: :_files"]
        cases.append(f"    {command.name}) _arguments {' '.join(map(shlex.quote, specs))} ;;")
    return "\n".join(
        [
            "_nearfar() {",
            f"  local -a names=({' '.join(shlex.quote(f'{each.name}:{each.summary}') for each in commands)})",
            "  (( CURRENT == 2 )) && { _describe command names; return }",
            "  shift words; (( CURRENT-- ))",
            "  case $words[1] in",
            *cases,
            "  esac",
            "}",
            "compdef _nearfar nearfar",
        ]
    )


def _fish(commands: list[_Subcommand]) -> str:
    def quoted(text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    lines = ['function __nearfar_in; set -l words (commandline -opc); test "$words[2]" = $argv[1]; end']
    for command in commands:
        lines.append(f"complete -c nearfar -f -n __fish_use_subcommand -a {command.name} -d {quoted(command.summary)}")
        start = f"complete -c nearfar -n '__nearfar_in {command.name}'"
        if command.choices:
            lines.append(f"{start} -f -a '{' '.join(command.choices)}'")
        for each in command.options:
            flags = " ".join(f"-l {flag[2:]}" if flag[1] == "-" else f"-s {flag[1:]}" for flag in each.flags)
            value = f" -x -a '{' '.join(each.choices)}'" if each.choices else " -r" * each.takes_value
            lines.append(f"{start} {flags}{value} -d {quoted(each.summary)}")
    return "\n".join(lines)


_SHELLS = {"bash": _bash, "zsh": _zsh, "fish": _fish}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(_SHELLS), help="The shell that will read the script.")


def run(options: argparse.Namespace) -> int:
    print(_SHELLS[options.shell](list(_commands())))
    return 0
