"""A gzipped file as a stream of the bytes that it holds."""

import io
import zlib
from gzip import BadGzipFile, GzipFile
from typing import Any


class Gunzipped(io.RawIOBase):
    """A reader that ends early, and notes it, where the file is cut short or damaged."""

    def __init__(self, packed: io.BufferedReader) -> None:
        self._file = GzipFile(fileobj=packed)
        self.is_damaged = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any, /) -> int:
        try:
            return self._file.readinto1(buffer)
        except (BadGzipFile, EOFError, zlib.error):
            self.is_damaged = True
            return 0
