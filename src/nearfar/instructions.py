"""Reading a file of instructions for a model, such as a SKILL.md or an AGENTS.md."""

from pathlib import Path

from nearfar.errors import ConfigError
from nearfar.text.decoding import decode, is_binary

MAX_FILE_BYTES = 200_000
NOT_READABLE = "it leads outside the root, or the permission rules do not allow reading it."
"""Why a file that came with the root was left out."""


def read_instructions(file: Path) -> str:
    """The file's text with LF line ends. The error's message is a clause, for the caller to put after a name."""
    try:
        if not file.is_file():
            raise ConfigError("it is not a regular file.")
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes.")
    if is_binary(data):
        raise ConfigError("it is not text. Save it as UTF-8.")
    return decode(data).replace("\r\n", "\n").replace("\r", "\n")
