"""`nearfar catalog`: filling a team's catalog, and listing what it holds."""

import argparse
import asyncio
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from nearfar.cli import terminal
from nearfar.cli.options import open_toolkit
from nearfar.config import chosen_profile, own_files
from nearfar.errors import ConfigError, NearfarError, ToolError
from nearfar.git.repository import SHORT_ID_CHARS
from nearfar.permissions.gate import ApprovalRequest, Gate
from nearfar.permissions.policy import Caller
from nearfar.permissions.rules import FETCH
from nearfar.places.catalog.cluster import Cluster, ClusterError
from nearfar.places.catalog.exclusions import OwnRules
from nearfar.places.catalog.records import NAME, Record, age_of, is_url
from nearfar.places.catalog.schema import DEFAULT_SHARDS, create_indexes
from nearfar.places.catalog.sources import SourceCommit, commit_of, name_for, recorded_source
from nearfar.places.catalog.syncing import Synced, Syncer
from nearfar.places.remote_urls import parse_remote
from nearfar.runtime.tasks import each_of
from nearfar.services import Services
from nearfar.text.decoding import decode, is_binary
from nearfar.text.printable import one_line, printable
from nearfar.text.urls import parse_url
from nearfar.text.wording import did_you_mean, plural
from nearfar.toolkit import Toolkit

MAX_LIST_BYTES = 20_000_000
MAX_JOBS = 32
MAX_SHARDS = 1_024
LOG_SECONDS = 10
"""Between reports of progress, where they cannot overwrite each other."""

_USAGE = """nearfar catalog add NAME SOURCE | add --from FILE
       nearfar catalog sync [NAME ...]
       nearfar catalog list
       nearfar catalog remove NAME ..."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    parser.add_argument("action", choices=("add", "sync", "list", "remove"), help="What to do.")
    parser.add_argument(
        "words",
        nargs="*",
        metavar="NAME",
        help="For add, also a SOURCE: a repository's folder or URL, perhaps with @REF.",
    )
    parser.add_argument(
        "--from", dest="file", metavar="FILE", help="For add: lines of NAME SOURCE, or of SOURCE alone."
    )
    parser.add_argument("--jobs", "-j", type=int, default=2, metavar="N", help="Repositories at once. Default: 2.")
    parser.add_argument(
        "--shards", type=int, default=DEFAULT_SHARDS, metavar="N", help=f"For a new catalog. Default: {DEFAULT_SHARDS}."
    )
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")


def run(options: argparse.Namespace) -> int:
    action, words = options.action, options.words
    is_right = {"add": len(words) == (0 if options.file else 2), "sync": True, "list": not words, "remove": words}
    if not is_right[action] or (options.file and action != "add"):
        raise ToolError(f"The forms are:\n       {_USAGE}")
    if not (0 < options.jobs <= MAX_JOBS and 0 < options.shards <= MAX_SHARDS):
        raise ToolError(f"--jobs must be from 1 to {MAX_JOBS}, and --shards from 1 to {MAX_SHARDS}.")
    toolkit = open_toolkit(options)
    if not toolkit.settings.catalog_url:
        raise ConfigError("No catalog is set up. Set catalog_url in config.toml, or NEARFAR_CATALOG_URL.")
    try:
        return asyncio.run(_CatalogCommand(toolkit, options).run())
    except NearfarError as error:
        raise ToolError(toolkit.redact(str(error))) from None


class _CatalogCommand:
    def __init__(self, toolkit: Toolkit, options: argparse.Namespace) -> None:
        self._toolkit, self._options, self._settings = toolkit, options, toolkit.settings
        self._services = Services([], self._settings)
        self._cluster = Cluster(self._settings, self._services.network, is_writer=True)
        parser = toolkit._rule_parser(self._settings, toolkit._roots)
        profile = chosen_profile(options.profile)
        own_rules = OwnRules(toolkit._policy.rules, toolkit._roots, profile, parser, own_files(self._settings))
        self._syncer = Syncer(self._cluster, own_rules, self._commit_of)
        self._results: list[dict[str, Any]] = []
        self._asking = asyncio.Lock()

    async def run(self) -> int:
        actions = {"add": self._add, "sync": self._sync, "list": self._list, "remove": self._remove}
        try:
            await actions[self._options.action]()
        finally:
            await self._services.aclose()
            if self._options.json:
                print(json.dumps({"repositories": sorted(self._results, key=lambda each: each["name"])}))
        if failed := sum("error" in each for each in self._results):
            if len(self._results) > 1:
                print(f"Error: {failed} of {len(self._results)} repositories failed.", file=sys.stderr)
            return 2
        return 0 if self._results else 1

    async def _add(self) -> None:
        file = self._options.file
        wanted = _read_list(Path(file)) if file else [(self._options.words[0], self._options.words[1], Path())]
        sources: dict[str, str] = {}
        for name, written, base in wanted:
            try:
                source = recorded_source(written, base)
                name = _checked(name or name_for(source))
            except ToolError as error:
                self._fail(name or "A source", error)
                continue
            if sources.setdefault(name, source) != source:
                raise ToolError(f"Two sources are named {name}: {sources[name]} and {source}. Name each in the list.")
        if sources:
            await create_indexes(self._cluster, self._options.shards)
            await self._sync_all(sources)

    async def _sync(self) -> None:
        known = {record.name for record in await self._records()}
        for name in (each for each in self._options.words if each not in known):
            self._fail(name, ToolError(f"It is not in the catalog.{did_you_mean(name, known)}"))
        await self._sync_all({name: "" for name in self._options.words or sorted(known) if name in known})

    async def _list(self) -> None:
        records = await self._records()
        width = max((len(record.name) for record in records), default=0)
        for record in records:
            about = f"{_described(record)}, synced {age_of(record, time.time())}" if record.commit else "not synced yet"
            self._report(_data(record), f"{record.name:{width}}  {about}, from {record.source}")

    async def _remove(self) -> None:
        known, is_there = [record.name for record in await self._records()], await self._syncer.records.check_format()
        for name in dict.fromkeys(self._options.words):
            if is_there and NAME.fullmatch(name) and await self._syncer.remove(name):
                self._report({"name": name, "removed": True}, f"{name}: removed.")
            else:
                self._fail(name, ToolError(f"It is not in the catalog.{did_you_mean(name, known)}"))

    async def _records(self) -> list[Record]:
        is_there = await self._syncer.records.check_format()
        records = (
            sorted(each for each in (await self._syncer.records.all()).values() if each.source) if is_there else []
        )
        if not records and not self._options.words:
            print("The catalog is empty. Fill it with nearfar catalog add.", file=sys.stderr)
        return records

    async def _sync_all(self, sources: dict[str, str]) -> None:
        """Sync each repository. A repository's failure does not stop the others, but the cluster's does."""
        done, due = 0, time.monotonic() + LOG_SECONDS

        with terminal.progress_line() as show:

            async def sync(name: str) -> None:
                nonlocal done

                def progress(sent: int, total: int) -> None:
                    nonlocal due
                    message = f"[{done}/{len(sources)}] {name}: {sent:,} of {total:,} files"
                    if show:
                        show(sent, total, message)
                    elif time.monotonic() > due:
                        due = time.monotonic() + LOG_SECONDS
                        print(message, file=sys.stderr)

                try:
                    synced = await self._syncer.sync(name, sources[name], progress)
                except ClusterError as error:
                    raise ToolError(
                        f"{name}: {error} {done} of {len(sources)} were done; it is safe to repeat."
                    ) from None
                except (NearfarError, OSError) as error:
                    self._fail(name, error)
                else:
                    data = _data(synced.record) | {"sent": synced.sent, "deleted": synced.deleted}
                    self._report(data, f"{name}: {_outcome(synced)}")
                done += 1

            await each_of(sources, sync, self._options.jobs)

    async def _commit_of(self, source: str) -> SourceCommit:
        async def approve(request: ApprovalRequest) -> bool:
            """A source's own host needs no question, but one that it redirects to does."""
            is_fetch = is_url(source) and request.rule.startswith(f"{FETCH}(")
            if is_fetch and parse_url(request.subject).authority == parse_remote(source).url.authority:
                return True
            async with self._asking:
                return await terminal.confirm(request.question)

        gate = Gate(self._toolkit._policy, Caller("catalog"), "allow", approve)
        return await commit_of(source, gate, lambda: self._services.remotes, self._settings)

    def _report(self, data: dict[str, Any], line: str) -> None:
        self._results.append(data)
        if not self._options.json:
            terminal.erase_progress()
            print(one_line(self._toolkit.redact(line)), flush=True)

    def _fail(self, name: str, error: Exception) -> None:
        self._results.append({"name": name, "error": (message := self._toolkit.redact(str(error)))})
        terminal.erase_progress()
        print(printable(f"Error: {one_line(name)}: {message}"), file=sys.stderr)


def _read_list(file: Path) -> list[tuple[str, str, Path]]:
    """Read a list of repositories: each line's name or "", its source, and where a relative source starts."""
    try:
        with open(0 if str(file) == "-" else file, "rb") as opened:
            data = opened.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise ToolError(f"Cannot read {file}: {error.strerror}.") from None
    if len(data) > MAX_LIST_BYTES or is_binary(data):
        raise ToolError(f"{file} is not a text file of at most {MAX_LIST_BYTES:,} bytes. Save it as UTF-8.")
    listed = []
    for line in (line for line in map(str.strip, decode(data).splitlines()) if line and not line.startswith("#")):
        name, *source = line.split(None, 1)
        is_named = source and not os.path.isdir(file.parent / line)
        listed.append((name, source[0].strip('"'), file.parent) if is_named else ("", line, file.parent))
    if not listed:
        raise ToolError(f"{file} lists no repository. Write NAME SOURCE on each line.")
    return listed


def _checked(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ToolError(
            f"{name[:100]!r} cannot name a repository. Use up to 100 ASCII letters, digits and _.+- with no /."
        )
    return name


def _data(record: Record) -> dict[str, Any]:
    counts = {key: getattr(record, key) for key in ("files", "size_bytes", "left_out", "submodules")}
    times = {"commit": record.commit or None, "synced_at": record.synced_at_iso or None}
    return {"name": record.name, "source": record.source} | times | counts


def _described(record: Record) -> str:
    return f"commit {record.commit[:SHORT_ID_CHARS]}, {plural(record.files, 'file')}, {record.size_bytes / 1e6:.1f} MB"


def _outcome(synced: Synced) -> str:
    record = synced.record
    changes = f"sent {synced.sent}, deleted {synced.deleted}" if synced.sent or synced.deleted else "no file changed"
    left_out = [f"{plural(record.left_out, 'file')} that the rules bar"] if record.left_out else []
    left_out += [plural(record.submodules, "submodule")] if record.submodules else []
    return f"{_described(record)}; {changes}." + (f" Left out: {', '.join(left_out)}." if left_out else "")
