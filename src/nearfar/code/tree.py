"""The files under a root, as one toolkit knows them."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

from nearfar.code.ripgrep import Problem
from nearfar.code.stamps import Snapshot, stamp_files
from nearfar.code.walking import Scope, is_skipped_folder, walk


class Tree:
    def __init__(self, root: Path, *, indexed: bool) -> None:
        self.root = root
        self._versions = itertools.count(1)
        self._walked: Snapshot | None = None

    def start_indexing(self) -> None:
        pass

    async def is_skipped(self, folder: str) -> bool:
        return await is_skipped_folder(self.root, folder)

    async def walk(
        self, scope: Scope, take: Callable[[list[str]], bool | None], flags: Sequence[str] = ()
    ) -> list[Problem]:
        return (await walk(self.root, scope, take, flags)).problems

    async def snapshot(self, scope: Scope) -> Snapshot:
        paths: list[str] = []
        await walk(self.root, scope, paths.extend)
        files = await asyncio.to_thread(stamp_files, self.root, paths)
        if self._walked is None or self._walked.files != files:
            self._walked = Snapshot(files, next(self._versions))
        return self._walked

    async def aclose(self) -> None:
        pass
