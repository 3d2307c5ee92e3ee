"""One look-up: search for the name, have a worker judge its occurrences, and keep the answer until a file changes."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

from nearfar.code.references.records import Occurrences, Question, SourceLine
from nearfar.code.search.hits import FileHits
from nearfar.code.search.order import hits_of, likely_definers
from nearfar.code.search.searching import SearchOutcome, search_areas
from nearfar.errors import WorkerFailed
from nearfar.files.patterns import Pattern
from nearfar.files.stamps import stamp_files
from nearfar.languages.kinds import FileKind
from nearfar.languages.recognition import defining_hits
from nearfar.languages.registry import ENTRY_FILES, MANIFESTS, UNKNOWN, language_of
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import SearchArea, areas_of
from nearfar.places.target import Target
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.tasks import alongside
from nearfar.runtime.threads import in_thread
from nearfar.runtime.workers import HUGE_JOB_BYTES, Workers

MAX_ROUNDS = 4
"""The most searches in a look-up. Each later one follows the names that the symbol was found exported under."""
MAX_ALIASES = 20
WORKER_SHARE = 0.6
"""The part of a call's remaining time that a worker may use. Files that it does not reach give whole-word matches."""

_BYTES_PER_LINE = 400
_USUAL_FILE_BYTES = 30_000


class Lookup(NamedTuple):
    targets: Sequence[Target]
    occurrences: Occurrences
    search: SearchOutcome
    failure: str
    """Why no file was parsed, if the worker failed."""
    unfollowed: list[str]
    """Names that the symbol is exported under, and that a limit kept from being searched for."""


class _Aliases(NamedTuple):
    words: frozenset[str]


class ReferenceFinder:
    def __init__(self, workers: Workers, cache: MemoryCache) -> None:
        self._workers, self._cache = workers, cache

    async def look_up(
        self, names: tuple[str, ...], targets: Sequence[Target], seconds: float, redact: Redactor
    ) -> Lookup:
        """Find definitions in the whole place, and uses in `targets`, or everywhere if they are the defining file."""
        clock = asyncio.get_running_loop().time
        deadline, first = clock() + seconds, targets[0]
        areas = await areas_of([*first.whole_place(), *targets], [], False, with_contents=True)
        at = (first.relative, first.lines.first if first.lines else 0) if len(targets) == 1 else ("", 0)
        within, copies = tuple(target.relative for target in targets), first.tree.worktrees()
        # Starting with the aliases of the last time saves the searches that found them.
        aliases = (self._cache.get(_Aliases, (first.root, names, at)) or _Aliases(frozenset())).words
        supply = first.place.supply
        async with alongside(_readable_paths(areas if supply.is_complete else [])) as listing:
            for _ in range(MAX_ROUNDS):
                words = (names[-1], *sorted(aliases))
                pattern = Pattern(words, case_sensitive=True, word=all(map(str.isidentifier, words)))
                search = await search_areas(areas, pattern, redact, counting=False)
                files = search.hits.files()
                likely = await in_thread(likely_definers, files, names[-1], ".".join(names))
                mentioning = tuple(file.path for file in likely)
                paths = (
                    *await listing,
                    *await supply.surround([each.files for each in areas], MANIFESTS + ENTRY_FILES),
                )
                question = Question(str(first.root), names, aliases, at, within, mentioning, paths, 0, copies)
                occurrences, failure = await self._answer(question, first, (deadline - clock()) * WORKER_SHARE, redact)
                aliases = frozenset(sorted(occurrences.aliases)[:MAX_ALIASES])
                if aliases <= question.aliases or occurrences.past_limit:
                    break
                aliases |= question.aliases
        self._cache.put((first.root, names, at), _Aliases(question.aliases & occurrences.aliases), 0)
        occurrences = await in_thread(_with_unparsed, occurrences, files, question)
        return Lookup(targets, occurrences, search, failure, sorted(occurrences.aliases - question.aliases))

    async def _answer(
        self, question: Question, target: Target, seconds: float, redact: Redactor
    ) -> tuple[Occurrences, str]:
        from nearfar.code.references.uses import find_uses

        if not any(language_of(path).grammar for path in question.mentioning):
            return Occurrences(unparsed=list(question.mentioning)), ""
        asked = (question._replace(aliases=frozenset()), sorted(question.aliases), redact.fingerprint)
        key = blake2b(ascii(asked).encode()).digest()
        known = self._cache.get(Occurrences, key)
        if known and await in_thread(stamp_files, target.root, known.stamps) == known.stamps:
            return known, ""
        size_bytes = min(_USUAL_FILE_BYTES * len(question.mentioning), HUGE_JOB_BYTES)
        try:
            question = question._replace(seconds=seconds)
            occurrences = await self._workers.run(find_uses, question, redact, input_bytes=size_bytes)
        except WorkerFailed as error:
            return Occurrences(unparsed=list(question.mentioning)), str(error)
        if not occurrences.past_limit:
            self._cache.put(key, occurrences, _BYTES_PER_LINE * (len(occurrences.uses) + len(occurrences.stamps)))
        return occurrences, ""


async def _readable_paths(areas: Sequence[SearchArea]) -> tuple[str, ...]:
    """List the files that have a parser or are manifests, and that the call may read."""
    found: list[str] = []
    for area in areas:
        listed: list[str] = []
        await area.target.tree.walk(area.scope, listed.extend)
        found += await in_thread(_wanted, listed, area)
    return tuple(sorted(found))


def _wanted(paths: list[str], area: SearchArea) -> list[str]:
    of_use = (path for path in paths if language_of(path).grammar or path.endswith(MANIFESTS))
    return list(filter(area.accepts, of_use))


def _with_unparsed(occurrences: Occurrences, files: list[FileHits], question: Question) -> Occurrences:
    """Add each match in unparsed code as a possible use. Matches in documents and data are only counted."""
    question = question._replace(within=("",)) if occurrences.is_root_wide else question
    word, unparsed = question.names[-1], set(occurrences.unparsed)
    uses, left_out = list(occurrences.uses), Counter(occurrences.left_out)
    # A macro or a syntax error can hide a definition from the parser. A line cannot show a qualifier, though.
    guessable = (file for file in files if file.path in unparsed or len(question.names) == 1)
    definitions = occurrences.definitions or [line for file in guessable for line in _defining_lines(file, word)]
    for file in (each for each in files if each.path in unparsed and question.covers(each.path)):
        hits = [SourceLine(*hit[:3]) for hit in hits_of(file) if hit.text is None or word.encode() in hit.text]
        if _is_code(file) or not definitions:
            uses += hits
        elif hits:
            left_out["in documents and data"] += len(hits)
    kinds, defining = {file.path: file.kind for file in files}, {each[:2] for each in definitions}
    uses = [use for use in uses if occurrences.definitions or use[:2] not in defining]
    uses.sort(key=lambda use: (not use.is_certain, kinds[use.path], use.path, use.line))
    return replace(occurrences, definitions=definitions, uses=uses, left_out=left_out)


def _defining_lines(file: FileHits, word: str) -> list[SourceLine]:
    found = defining_hits(file.path, file.lines, {word.lower()}, members=False) if _is_code(file) else []
    numbers = {each.line for each in found if each.name == word}
    return [SourceLine(*hit[:3], name=word) for hit in hits_of(file) if hit.line in numbers] if numbers else []


def _is_code(file: FileHits) -> bool:
    language = language_of(file.path)
    is_prose = language is UNKNOWN and (file.kind is FileKind.DOCS or file.path.rpartition("/")[2].isupper())
    return bool(language.rules) and not language.is_data and not is_prose
