"""The outlines of source files: parsed in a worker, and cached until a file's text changes."""

import asyncio
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

from nearfar.errors import WorkerFailed
from nearfar.files.reading import read_start, text_from
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.languages.outline import Outline, guessed_outline, outline_of
from nearfar.languages.registry import has_keys
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread
from nearfar.runtime.workers import Workers

MAX_FILES_AT_ONCE = 200

_BYTES_PER_DEFINITION = 600


class Outliner:
    def __init__(self, workers: Workers, cache: MemoryCache) -> None:
        self._workers = workers
        self._cache = cache

    async def of_text(self, path: str, text: str, symbol: str = "") -> Outline:
        """Outline a file's text. With a `symbol`, the outline may hold only what looking it up needs."""
        wanted = symbol if has_keys(path) else ""

        async def parse() -> tuple[Outline, int]:
            # In a worker, since a few kilobytes of nonsense can make a parser take gigabytes.
            outline = await self._workers.run(outline_of, path, text, wanted, input_bytes=len(text))
            return outline, _BYTES_PER_DEFINITION * len(outline.definitions)

        key = (path, wanted, blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest())
        try:
            return await self._cache.get_or_make(Outline, key, parse)
        except WorkerFailed as error:
            return (await in_thread(guessed_outline, path, text))._replace(failure=str(error))

    async def of_files(
        self, root: Path, paths: Iterable[str], redact: Redactor, symbol: str = "", most_bytes: int = MAX_FILE_BYTES
    ) -> dict[str, Outline]:
        """Outline the first MAX_FILES_AT_ONCE of these files, less those over `most_bytes`."""

        def read_all() -> dict[str, str]:
            first = list(dict.fromkeys(paths))[:MAX_FILES_AT_ONCE]
            starts = ((path, read_start(root / path, most_bytes + 1)) for path in first)
            return {path: text_from(data, path, redact).text for path, data in starts if len(data) <= most_bytes}

        texts = await in_thread(read_all)
        outlines = await asyncio.gather(*(self.of_text(path, text, symbol) for path, text in texts.items()))
        return dict(zip(texts, outlines, strict=True))
