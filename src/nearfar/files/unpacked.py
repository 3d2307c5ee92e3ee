"""What holds for all files that are written out into the cache, from a commit or an archive."""

from pathlib import Path

from nearfar.documents.formats import is_opaque
from nearfar.errors import ToolError
from nearfar.files.git import stays_inside
from nearfar.files.reading import read_start, text_kind
from nearfar.files.suspects import suspects_among
from nearfar.files.walking import MAX_TRACKED_BYTES
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.threads import checkpoint, in_joined_thread
from nearfar.text.decoding import is_binary

FILE_OVERHEAD_BYTES = 1_024


class TooLarge(ToolError):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"It is over the size limit of {max_bytes:,} bytes. The user can raise max_clone_bytes.")


def is_safe_name(path: str) -> bool:
    """Whether a file may be written under this name: it leads only down, and into no folder that git would obey."""
    return stays_inside(path) and "/.git/" not in f"/{path.lower()}/"


async def redact_files(folder: Path, paths: list[str], redact: Redactor) -> bool:
    """Take the secrets out of the text files, and say whether there were any."""
    texts = [path for path in paths if not is_opaque(path)]
    suspects = await suspects_among(folder, texts, redact, encodings=False)

    def rewrite(path: str) -> bool:
        checkpoint()
        data = read_start(folder / path, MAX_TRACKED_BYTES + 1)
        if len(data) > MAX_TRACKED_BYTES or is_binary(data) or (safe := redact.in_bytes(data, text_kind(path))) is data:
            return False
        (folder / path).write_bytes(safe)
        return True

    return await in_joined_thread(lambda: sum(map(rewrite, suspects)) > 0)
