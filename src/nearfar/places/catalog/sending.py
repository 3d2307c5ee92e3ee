"""Writing documents in bulk. Few batches are under way at once, so memory is bounded and the cluster sets the pace."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from nearfar.documents.formats import is_opaque
from nearfar.files.reading import text_kind
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.git.repository import Objects
from nearfar.git.unpacking import TreeFile, contents_of
from nearfar.permissions.redaction import Redactor
from nearfar.places.catalog.cluster import PASSING_STATUSES, Cluster, ClusterError, reason_of
from nearfar.places.catalog.entries import FileEntry, State, document_of
from nearfar.runtime.tasks import each_of
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.decoding import has_stray_nuls, is_binary

BATCH_BYTES = 2_000_000
MAX_REQUEST_BYTES = 9_000_000
"""The most that is sent at once. Text grows as it is indexed, and small hosted clusters take 10 MiB."""
BATCH_FILES = 1_000
BATCHES_AT_ONCE = 2
DELETIONS_A_BATCH = 5_000

_PROBE_BYTES = 4_096


async def send_files(
    cluster: Cluster, objects: Objects, name: str, run: int, files: Sequence[TreeFile], report: Callable[[int], None]
) -> None:
    """Send files to the cluster in batches, and tell `report` how many each batch had."""

    async def send(batch: list[TreeFile]) -> None:
        small = [file for file in batch if file.size <= MAX_FILE_BYTES]
        contents = dict(zip(small, await contents_of(objects, small), strict=True))
        contents |= {file: await _start_of(objects, file) for file in batch if file not in contents}
        await _bulk(
            cluster, await in_thread(lambda: [_action(name, run, *each, objects.redact) for each in contents.items()])
        )
        report(len(batch))

    await each_of(_batches(files), send, BATCHES_AT_ONCE)


async def delete_documents(cluster: Cluster, ids: Sequence[str]) -> None:
    for start in range(0, len(ids), DELETIONS_A_BATCH):
        await _bulk(cluster, [_line({"delete": {"_id": each}}) for each in ids[start : start + DELETIONS_A_BATCH]])


async def refresh(cluster: Cluster, index: str) -> None:
    """Make all that was written searchable in every copy of every shard. A copy that is away catches up before use."""
    for pause in (0, *cluster.pauses):
        await asyncio.sleep(pause)
        if not (shards := (await cluster.request("POST", f"/{index}/_refresh"))["_shards"])["failed"]:
            return
    raise ClusterError(f"{cluster.shown} could not refresh {shards['failed']} of its shards. Sync again later.")


def _batches(files: Sequence[TreeFile]) -> Iterator[list[TreeFile]]:
    batch, size_bytes = list[TreeFile](), 0
    for file in files:
        batch.append(file)
        size_bytes += file.size if file.size <= MAX_FILE_BYTES else _PROBE_BYTES
        if size_bytes >= BATCH_BYTES or len(batch) == BATCH_FILES:
            yield batch
            batch, size_bytes = [], 0
    if batch:
        yield batch


async def _start_of(objects: Objects, file: TreeFile) -> bytes:
    start = bytearray()

    def take(data: bytes) -> bool:
        start.extend(data)
        return len(start) >= _PROBE_BYTES

    await objects.stream(["cat-file", "blob", file.id], take)
    return bytes(start[:_PROBE_BYTES])


def _action(name: str, run: int, file: TreeFile, content: bytes, redact: Redactor) -> bytes:
    checkpoint()
    state, size = _state_of(file, content), file.size
    if state.has_content:
        size = len(content := redact.in_bytes(content, text_kind(file.path)))
    entry = FileEntry(f"{name}/{file.path}", run, state, file.id, size)
    return _line({"index": {"_id": entry.id}}) + _line(document_of(entry, content))


def _state_of(file: TreeFile, content: bytes) -> State:
    if file.is_link and file.size <= _PROBE_BYTES:
        return State.LINK
    if is_opaque(file.path):
        return State.DOCUMENT
    if is_binary(content):
        return State.STRAY_NULS if file.size <= MAX_FILE_BYTES and has_stray_nuls(content) else State.BINARY
    return State.TEXT if file.size <= MAX_FILE_BYTES else State.LARGE


def _line(value: object) -> bytes:
    # A notebook's JSON can spell half of a surrogate pair, which no pattern holds.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace") + b"\n"


async def _bulk(cluster: Cluster, actions: list[bytes]) -> None:
    """Send bulk actions, in halves if they are too much for one request."""
    try:
        if len(actions) == 1 or sum(map(len, actions)) <= MAX_REQUEST_BYTES:
            return await _bulk_at_once(cluster, actions)
    except ClusterError as error:
        if error.status != 413 or len(actions) == 1:
            raise
    for half in (actions[: len(actions) // 2], actions[len(actions) // 2 :]):
        await _bulk(cluster, half)
    return None


async def _bulk_at_once(cluster: Cluster, actions: list[bytes]) -> None:
    """Send one request's actions. Those that the engine turns away for now are sent again, after ever longer pauses."""
    for pause in (0, *cluster.pauses):
        await asyncio.sleep(pause)
        path = f"/{cluster.files}/_bulk?filter_path=items.*.status,items.*.error"
        items = (await cluster.request("POST", path, b"".join(actions))).get("items", [])
        if len(results := list(chain.from_iterable(item.values() for item in items))) != len(actions):
            raise ClusterError(f"{cluster.shown} did not confirm every file that was sent.")
        if not (failed := [(action, each) for action, each in zip(actions, results, strict=True) if "error" in each]):
            return
        actions, worst = [action for action, _ in failed], min((each for _, each in failed), key=_is_passing)
        if not _is_passing(worst):
            break
    raise ClusterError(f"{cluster.shown} refused {len(actions):,} files ({reason_of(worst['error'])}).")


def _is_passing(result: dict[str, object]) -> bool:
    return result["status"] in (500, *PASSING_STATUSES)
