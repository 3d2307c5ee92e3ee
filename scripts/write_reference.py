"""Write docs/reference.md from the tools' declarations. A test fails when that page is out of date."""

from pathlib import Path

from nearfar.cli.tool_command import flag_of
from nearfar.tools import built_in_tools
from nearfar.tools.declaration import JSON_TYPES

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
INTRODUCTION = """\
# Tool reference

<!-- Written by scripts/write_reference.py. -->

Every command also takes `--root`, `--profile`, `--allow`, `--ask`, `--deny`, `--json` and `--debug`. The exit status is
0 when something was found, 1 when nothing was, and 2 for an error or a refusal, which goes to standard error.
`search` also takes grep's `-e`, `-l`, `-c`, `-i`, `-F`, `-n`, `-r`, `--include` and `--exclude`.
`NO_COLOR` turns colour off.
"""


def row(tool, parameter):
    arg = parameter.arg
    flags = [parameter.name.upper()] if parameter.name in tool.positional else [arg.short, flag_of(parameter)]
    values = ", ".join(f"`{choice}`" for choice in parameter.choices) or JSON_TYPES[parameter.type]
    if arg.minimum is not None:
        values = f"{arg.minimum} to {arg.maximum:,}" if arg.maximum else f"from {arg.minimum}"
    default = "required" if parameter.required else f"default `{parameter.default}`" if parameter.default else ""
    cells = [
        f"`{parameter.name}`",
        " ".join(f"`{flag}`" for flag in flags if flag),
        "; ".join(filter(None, [values, default])),
    ]
    return "| " + " | ".join([*cells, arg.description.replace("*", "\\*")]) + " |"


def reference():
    lines = [INTRODUCTION]
    for tool in built_in_tools():
        lines += [f"## {tool.name}", "", tool.description, ""]
        lines += [f"Command: `nearfar {tool.command}`.", ""]
        lines += ["| Argument | Flag | Values | Meaning |", "|---|---|---|---|"]
        lines += [*(row(tool, parameter) for parameter in tool.parameters), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
