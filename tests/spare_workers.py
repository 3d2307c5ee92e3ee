"""Passing idle worker processes from one test's toolkit to the next, as starting them is half of the suite's work.

A server reuses its workers in the same way. A test that is marked `own_workers` starts and ends its own.
"""

import asyncio

from nearfar.runtime.workers import MAX_IDLE_WORKERS, Workers


class SpareWorkers:
    def __init__(self):
        self._loop, self._processes = asyncio.get_running_loop(), []

    def lend(self, monkeypatch):
        start, close = Workers._start, Workers.aclose

        def shares(pool):
            return pool._max_bytes and not pool._is_closed and asyncio.get_running_loop() is self._loop

        async def start_or_take(pool, preload):
            self._processes = [each for each in self._processes if each.returncode is None]
            if not (shares(pool) and self._processes):
                return await start(pool, preload)
            pool._is_warm = True
            pool._processes.add(process := self._processes.pop())
            return process

        async def hand_back_and_close(pool):
            while shares(pool) and pool._idle and len(self._processes) < MAX_IDLE_WORKERS:
                self._processes.append(process := pool._idle.pop())
                pool._processes.discard(process)
            await close(pool)

        monkeypatch.setattr(Workers, "_start", start_or_take)
        monkeypatch.setattr(Workers, "aclose", hand_back_and_close)

    async def end(self):
        pool = Workers(0)
        pool._processes, self._processes = set(self._processes), []
        await pool.aclose()
