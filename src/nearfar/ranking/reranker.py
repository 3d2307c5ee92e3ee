"""The optional reranker: a cross-encoder, in a process of its own, that reorders the best passages for a query."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from nearfar.errors import NearfarError, ToolError
from nearfar.runtime.workers import Workers

RERANKED = 30
MAX_TOKENS = 256
"""The limit for a query and a passage together. Passages are shorter than this, long code blocks aside."""
MAX_TEXT_CHARS = 2_000
BATCH = 6
MODEL_WEIGHT = 2
RANK_OFFSET = 4
LOAD_SECONDS = 600
"""The time allowed for loading the model, which may include its download. Loading goes on between calls."""
REPLY_SECONDS = 0.5
"""The time kept at the end of a call for writing its reply."""


class Reranked(NamedTuple):
    passages: list[int]
    notice: str = ""
    """Why the order is unchanged."""


class Reranker:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        """`model` is a hub name or a folder. As text, a folder is absolute, or starts with `.` or `~`."""
        is_folder = not isinstance(model, str) or model.startswith((".", "~"))
        self._model = os.path.abspath(os.path.expanduser(model)) if is_folder else str(model)
        # A model needs more memory than a parser may have.
        self._workers = Workers(LOAD_SECONDS, limits_memory=False)
        self._turn = asyncio.Lock()
        self._jobs: set[asyncio.Task[list[float] | str]] = set()

    def warm_up(self) -> None:
        """Start to load the model, so that this happens during the downloads."""
        if not self._jobs:
            self._start("", [], 0)

    async def rerank(self, query: str, ranked: list[int], texts: Sequence[str], seconds: float) -> Reranked:
        """Reorder the first passages of `ranked`, whose `texts` are given."""
        seconds -= REPLY_SECONDS
        job = self._start(query[:MAX_TEXT_CHARS], [text[:MAX_TEXT_CHARS] for text in texts], seconds)
        # The job is not cancelled, as that would end its process and unload the model. It watches the time itself.
        await asyncio.wait([job], timeout=min(seconds, LOAD_SECONDS))
        scores = job.result() if job.done() else "it did not finish in time"
        if isinstance(scores, str):
            return Reranked(ranked, f"The reranker was not used, so the order is the plain one: {scores}.")
        return Reranked([ranked[position] for position in _fused(scores)] + ranked[len(texts) :])

    async def aclose(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        await self._workers.aclose()

    def _start(self, query: str, texts: list[str], seconds: float) -> asyncio.Task[list[float] | str]:
        self._jobs.add(job := asyncio.create_task(self._run(query, texts, time.time() + seconds)))
        job.add_done_callback(self._jobs.discard)
        return job

    async def _run(self, query: str, texts: list[str], due: float) -> list[float] | str:
        """The scores, or a clause on why there are none."""
        async with self._turn:
            try:
                return await self._workers.run(_score, self._model, query, texts, due)
            except NearfarError as error:
                return str(error)


def _fused(scores: Sequence[float]) -> list[int]:
    """Reciprocal rank fusion of the model's order with the plain one, which knows of headings and links too."""

    def merit(position: int) -> float:
        rank = sum(score >= scores[position] for score in scores)
        return MODEL_WEIGHT / (RANK_OFFSET + rank) + 1 / (RANK_OFFSET + position + 1)

    return sorted(range(len(scores)), key=merit, reverse=True)


def _score(name: str, query: str, texts: list[str], due: float) -> list[float]:
    """Score each text for the query with the model. This runs in the worker."""
    if isinstance(model := _load(name), str):
        raise ToolError(model)
    scores = [0.0] * len(texts)
    by_length = sorted(
        range(len(texts)), key=lambda position: len(texts[position])
    )  # A batch is padded to its longest.
    for start in range(0, len(texts), BATCH):
        if time.time() > due:
            raise ToolError("it did not finish in time")
        batch = by_length[start : start + BATCH]
        for position, score in zip(batch, model.predict([(query, texts[position]) for position in batch]), strict=True):
            scores[position] = float(score)
    return scores


@cache
def _load(name: str) -> Any:
    """Load the model, or return a clause on why that failed. A failure is cached too, so later calls do not wait."""
    if os.path.isabs(name) and not os.path.isdir(name):
        return f"there is no folder {name}"
    # A hub name is also tried as a relative path, and the working folder may be a stranger's repository.
    with suppress(OSError):
        os.chdir(os.path.dirname(__file__))
    try:
        from sentence_transformers import CrossEncoder
    except ImportError:
        return "it needs nearfar's rerank extra"
    try:
        return CrossEncoder(name, max_length=MAX_TOKENS)
    except Exception as error:  # The hub, the files and torch each have errors of their own.
        return f"{name} could not be loaded ({type(error).__name__}). The user can check the reranker setting"
