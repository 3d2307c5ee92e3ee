"""Converting a PDF as far as one call has time for. Finished batches are kept, so the next call goes on from there."""

import hashlib
import time
from collections.abc import AsyncIterator
from functools import partial

from nearfar.documents.document import ConversionOptions, Resource
from nearfar.documents.pdf import MAX_PAGES, MAX_TEXT_CHARS, PageBatch
from nearfar.documents.pdf.jobs import count_pages, join_batches, read_batch
from nearfar.documents.sections import Sections
from nearfar.errors import ToolError
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import in_thread
from nearfar.runtime.workers import Workers
from nearfar.version import __version__

LONG_PDF_PAGES = 300
"""The page count above which a page that is asked for by number is converted alone."""

_BATCH_SHARE = 0.125
_PATIENCE_SHARE = 0.45
"""Shares of a call's time: that of one batch, and that after which no other starts. The rest is for indexing."""


class _FullyRead:
    """A cache entry saying that a PDF was read to its end. It outlasts the batches, which its document replaces."""


class PdfConverter:
    def __init__(self, workers: Workers, cache: MemoryCache, store: DiskStore, call_seconds: float) -> None:
        self._workers, self._cache, self._store, self._call_seconds = workers, cache, store, call_seconds

    async def choose_pages(
        self, resource: Resource, number: int, redact: Redactor, *, needs_all: bool
    ) -> ConversionOptions:
        """Choose the pages that this call will cover. `number` is the one that it asks for, or 0.

        Unless it `needs_all`, as a query or an outline does, it waits for only one new batch of a long PDF.
        """
        if number and (total := await self._count(resource)) > LONG_PDF_PAGES:
            if number > total:
                raise ToolError(f"there is no page {number}: the PDF has {total}.")
            return ConversionOptions(only_page=number)
        if not self._cache.get(_FullyRead, resource.digest):
            start = time.monotonic()
            async for batch in self._batches(resource, MAX_PAGES, redact):
                share = _PATIENCE_SHARE if needs_all or batch.last < LONG_PDF_PAGES else _BATCH_SHARE
                if batch.last < batch.total and time.monotonic() - start > share * self._call_seconds:
                    is_later = batch.last < number <= batch.total
                    return ConversionOptions(only_page=number) if is_later else ConversionOptions(last_page=batch.last)
            self._cache.put(resource.digest, _FullyRead(), 0)
        return ConversionOptions(last_page=MAX_PAGES)

    async def convert(self, resource: Resource, options: ConversionOptions, redact: Redactor) -> Sections:
        if number := options.only_page:
            batches = [await self._read(resource, number, number, redact)]
        else:
            batches = [batch async for batch in self._batches(resource, options.last_page, redact)]
        size = sum(len(batch.content) for batch in batches)
        return await self._workers.run(join_batches, batches, bool(number), redact, input_bytes=size)

    async def _count(self, resource: Resource) -> int:
        async def count() -> tuple[int, int]:
            return await self._workers.run(count_pages, resource.body, input_bytes=len(resource.body)), 0

        return await self._cache.get_or_make(int, resource.digest, count)

    async def _batches(self, resource: Resource, last: int, redact: Redactor) -> AsyncIterator[PageBatch]:
        first, chars = 1, 0
        while first <= last and chars <= MAX_TEXT_CHARS:
            load = partial(self._load_or_read, resource, first, redact)
            yield (
                batch := await self._cache.get_or_make(PageBatch, (resource.digest, first, redact.fingerprint), load)
            )
            first, last, chars = batch.last + 1, min(last, batch.total), chars + batch.chars

    async def _load_or_read(self, resource: Resource, first: int, redact: Redactor) -> tuple[PageBatch, int]:
        """Load a batch from disk, or read it and store it if there are several, as each command is a new process."""
        name = hashlib.sha256(f"pdf {__version__} {resource.digest} {first} {redact.fingerprint}".encode()).hexdigest()
        if stored := await in_thread(self._store.read, "web", name):
            batch = PageBatch._make([*stored[0], stored[1]])
        else:
            batch = await self._read(resource, first, MAX_PAGES, redact)
            if resource.is_storable and (batch.first, batch.last) != (1, batch.total):
                await in_thread(self._store.write, "web", name, batch[:-1], batch.content)
        return batch, len(batch.content)

    async def _read(self, resource: Resource, first: int, last: int, redact: Redactor) -> PageBatch:
        body, seconds = resource.body, _BATCH_SHARE * self._call_seconds
        return await self._workers.run(read_batch, body, first, last, seconds, redact, input_bytes=len(body))
