"""One look-up: search for names, have a worker judge their occurrences, and keep the answers until a file changes."""

import asyncio
import re
from bisect import bisect
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple

from nearfar.code.references.records import DefinitionSite, Occurrences, Question, Setting, Symbol, Use
from nearfar.code.search.hits import LONG_LINE, FileHits, by_interest
from nearfar.code.search.order import hits_of, likely_definers
from nearfar.code.search.searching import SearchOutcome, search_areas
from nearfar.errors import ToolError, WorkerFailed
from nearfar.files.patterns import Pattern
from nearfar.files.stamps import Stamp, stamp_files
from nearfar.files.walking import is_inside
from nearfar.languages.components import component_name
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.languages.recognition import defining_hits
from nearfar.languages.registry import ENTRY_FILES, LANGUAGES, MANIFESTS, UNKNOWN, language_of
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import SearchArea, areas_of
from nearfar.places.target import Target
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.limits import usable_cores
from nearfar.runtime.tasks import alongside
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.runtime.workers import HUGE_JOB_BYTES, Workers

MAX_ROUNDS = 4
"""The most searches for one symbol. Each later one follows the names that it was found exported under."""
MAX_ALIASES = 20
MAX_CALLED_NAMES = 400
MAX_DEFINERS = 30
MIN_QUESTIONS_TO_SHARE = 8
WORKER_SHARE = 0.6
"""The part of a call's remaining time that a worker may use. Files that it does not reach give whole-word matches."""

_BYTES_PER_LINE = 400
_USUAL_FILE_BYTES = 30_000
_CASELESS_GLOBS = [f"*{each}" for language in LANGUAGES if language.ignores_case for each in language.files.split()]

Job = Callable[[Setting, Sequence[Question], Redactor], tuple[list[Occurrences], dict[str, Stamp]]]


class _Aliases(NamedTuple):
    words: dict[Symbol, frozenset[str]]


class _Answers(NamedTuple):
    occurrences: list[Occurrences]
    stamps: dict[str, Stamp]


class Lookup:
    """The questions of one call about one place, and what stood in their way."""

    def __init__(
        self, workers: Workers, cache: MemoryCache, targets: Sequence[Target], seconds: float, redact: Redactor
    ) -> None:
        self._workers, self._cache, self._redact = workers, cache, redact
        self.targets = targets
        self._clock = asyncio.get_running_loop().time
        self._deadline = self._clock() + seconds
        self._areas: list[SearchArea] = []
        self._listed: tuple[str, ...] | None = None
        self.is_narrow = True
        """Whether the uses outside `targets` can be passed over."""
        self.searches: list[SearchOutcome] = []
        self.failure = ""
        """Why no file was parsed, if the worker failed."""
        self.unfollowed: set[str] = set()
        """Names that a symbol is exported under, and that a limit kept from being searched for."""

    @property
    def seconds_left(self) -> float:
        return self._deadline - self._clock()

    async def paths(self) -> tuple[str, ...]:
        """List the files that have a parser or are manifests, and that the call may read."""
        areas, supply = await self._whole_place(), self.targets[0].place.supply
        if self._listed is None:
            self._listed = await _readable_paths(areas if supply.is_complete else [])
        return (*self._listed, *await supply.surround([each.files for each in areas], MANIFESTS + ENTRY_FILES))

    async def uses(self, symbols: Sequence[Symbol]) -> list[Occurrences]:
        from nearfar.code.references.uses import find_uses

        answers = await self._in_rounds(find_uses, symbols, MAX_ALIASES, _mentioning)
        return await in_thread(
            lambda: [_with_unparsed(*each, symbol, self._covers) for symbol, each in zip(symbols, answers, strict=True)]
        )

    async def uses_in_tests(self, symbols: Sequence[Symbol]) -> list[Occurrences]:
        """Find uses only in the test files and in each symbol's own, which spares parsing the rest."""
        from nearfar.code.references.uses import find_uses

        def tests(symbol: Symbol, words: Collection[str], files: list[FileHits], paths: Sequence[str]) -> list[str]:
            every = _mentioning(symbol, words, files, paths)
            return [each for each in every if each == symbol.defined_at[0] or file_kind(each) is FileKind.TEST]

        return [each for each, _ in await self._in_rounds(find_uses, symbols, MAX_ALIASES, tests)]

    async def callees(self, symbols: Sequence[Symbol]) -> list[Occurrences]:
        from nearfar.code.references.callees import find_callees

        return [each for each, _ in await self._in_rounds(find_callees, symbols, MAX_CALLED_NAMES, _defining)]

    async def files_named(self, written: str) -> list[str]:
        """Return the file at that path, or else those whose paths end so."""
        first = self.targets[0]
        written = written.removeprefix(first.place.prefix).replace("\\", "/").removeprefix("./")
        if not first.place.supply.is_complete and first.permits(written):
            with suppress(ToolError):
                await first.place.supply.provide(written, written)
        if (file := first.beside(written)) and file.absolute.is_file():
            return [file.relative]
        found = [path for path in await self.paths() if path.endswith(f"/{written}")]
        return [path for path in found if any(is_inside(path, each.relative) for each in self.targets)] or found

    async def imports(self, path: str) -> Occurrences:
        from nearfar.code.references.importing import find_imports

        *_, folder, name = ["", *path.split("/")]
        is_folder = name in ENTRY_FILES or language_of(path).has_folder_modules
        words = [name.partition(".")[0] or name, *filter(None, [folder or self.targets[0].root.name] * is_folder)]
        words += re.findall(r"Sources/([^/]++)/", path)  # Swift imports a target as a whole.
        symbol = Symbol(tuple(words), (path, 0))

        def importers(symbol: Symbol, _: Collection[str], files: list[FileHits], paths: Sequence[str]) -> list[str]:
            # A relative import of a folder names nothing.
            inside = [each for each in paths if is_folder and each.startswith(path.removesuffix(name))]
            return [path, *(file.path for file in sorted(files, key=by_interest)), *inside]

        return (await self._in_rounds(find_imports, [symbol], MAX_CALLED_NAMES, importers, words))[0][0]

    async def _in_rounds(
        self,
        job: Job,
        symbols: Sequence[Symbol],
        most_aliases: int,
        choose: Callable[[Symbol, Collection[str], list[FileHits], Sequence[str]], list[str]],
        also: Sequence[str] = (),
    ) -> list[tuple[Occurrences, list[FileHits]]]:
        """Ask until no answer brings a new word to search for. Each answer comes with the hits of its words."""
        # Starting with the aliases of the last time saves the searches that found them.
        # For several symbols it would make a new batch of questions, whose answers are not cached.
        memo = self.targets[0].root, job.__name__, tuple(symbols)
        known = (self._cache.get(_Aliases, memo) if len(symbols) == 1 else None) or _Aliases({})
        aliases = {each: known.words.get(each, frozenset()) for each in symbols}
        answers: dict[Symbol, tuple[Occurrences, list[FileHits]]] = {}
        pending = list(aliases)
        for rounds_left in reversed(range(MAX_ROUNDS)):
            words = {each: frozenset((each.names[-1], *also, *aliases[each])) for each in pending}
            async with alongside(self.paths()) as listing:
                files = await self._files_with(frozenset().union(*words.values()), listing)
                await listing
            paths = await self.paths()
            hits = await in_thread(_by_symbol, words, files)
            chosen = await in_thread(lambda: [choose(each, aliases[each], hits[each], paths) for each in hits])  # noqa: B023
            questions = [
                Question(each, tuple(sorted(aliases[each])), tuple(dict.fromkeys(own)))
                for each, own in zip(pending, chosen, strict=True)
            ]
            asked, pending = pending, []
            for symbol, answer in zip(asked, await self._answer_all(job, questions, paths), strict=True):
                answers[symbol] = answer, hits[symbol]
                wanted = frozenset(sorted(answer.aliases)[:most_aliases])
                if rounds_left and not wanted <= aliases[symbol] and not answer.past_limit:
                    aliases[symbol] |= wanted
                    pending.append(symbol)
            if not pending:
                break
        self._cache.put(memo, _Aliases({each: aliases[each] & answers[each][0].aliases for each in aliases}), 0)
        self.unfollowed.update(word for each in aliases for word in answers[each][0].aliases - aliases[each])
        return [answers[each] for each in symbols]

    def _covers(self, path: str) -> bool:
        return not self.is_narrow or any(is_inside(path, each.relative) for each in self.targets)

    async def _whole_place(self) -> list[SearchArea]:
        self._areas = self._areas or await areas_of(
            [*self.targets[0].whole_place(), *self.targets], [], False, with_contents=True
        )
        return self._areas

    async def _files_with(self, words: Collection[str], listing: Awaitable[Sequence[str]]) -> list[FileHits]:
        """Search for whole words: as they are written, and in any letter case in the languages that ignore it."""
        is_whole = all(re.fullmatch(r"\w(?:.*\w)?", each) for each in words)
        pattern = Pattern(tuple(sorted(words)), case_sensitive=True, word=is_whole)
        self.searches.append(await search_areas(await self._whole_place(), pattern, self._redact, counting=False))
        files = {file.path: file for file in self.searches[-1].hits.files()}
        if any(language_of(path).ignores_case for path in files or await listing):
            targets = [each.target for each in self._areas]
            areas = await areas_of(targets, _CASELESS_GLOBS, False, with_contents=True, ignore_case=True)
            caseless = await search_areas(areas, pattern._replace(case_sensitive=False), self._redact, counting=False)
            files |= {file.path: file for file in caseless.hits.files()}
        return list(files.values())

    async def _answer_all(self, job: Job, questions: list[Question], paths: tuple[str, ...]) -> list[Occurrences]:
        """Answer the questions, in two workers if they are many."""
        if len(questions) < MIN_QUESTIONS_TO_SHARE or usable_cores() < 2:
            return await self._answer(job, questions, paths)
        loads = list(accumulate(min(len(each.mentioning), MAX_DEFINERS) for each in questions))
        middle = bisect(loads, loads[-1] // 2)
        async with alongside(self._answer(job, questions[middle:], paths)) as second:
            return [*await self._answer(job, questions[:middle], paths), *await second]

    async def _answer(self, job: Job, questions: list[Question], paths: tuple[str, ...]) -> list[Occurrences]:
        first, mentioning = self.targets[0], {path for each in questions for path in each.mentioning}
        unparsed = [Occurrences(unparsed=list(each.mentioning)) for each in questions]
        if not any(language_of(path).is_parsed for path in mentioning):
            return unparsed
        within = tuple(target.relative for target in self.targets)
        setting = Setting(str(first.root), paths, within, first.tree.worktrees(), self.is_narrow)
        key = blake2b(ascii((job.__name__, setting, questions, self._redact.fingerprint)).encode()).digest()
        known = self._cache.get(_Answers, key)
        if known and await in_thread(stamp_files, first.root, known.stamps) == known.stamps:
            return known.occurrences
        size_bytes = min(_USUAL_FILE_BYTES * len(mentioning), HUGE_JOB_BYTES)
        try:
            setting = setting._replace(seconds=self.seconds_left * WORKER_SHARE)
            answers = _Answers(*await self._workers.run(job, setting, questions, self._redact, input_bytes=size_bytes))
        except WorkerFailed as error:
            self.failure = str(error)
            return unparsed
        if not any(each.past_limit for each in answers.occurrences):
            lines = sum(len(each.uses) for each in answers.occurrences) + len(answers.stamps)
            self._cache.put(key, answers, _BYTES_PER_LINE * lines)
        return answers.occurrences


async def _readable_paths(areas: Sequence[SearchArea]) -> tuple[str, ...]:
    found: list[str] = []
    for area in areas:
        listed: list[str] = []
        await area.target.tree.walk(area.scope, listed.extend)
        found += await in_thread(_wanted, listed, area)
    return tuple(sorted(found))


def _wanted(paths: list[str], area: SearchArea) -> list[str]:
    of_use = (path for path in paths if language_of(path).is_parsed or path.endswith(MANIFESTS))
    return list(filter(area.accepts, of_use))


def _by_symbol(words: dict[Symbol, frozenset[str]], files: list[FileHits]) -> dict[Symbol, list[FileHits]]:
    """Share out the files of a search for all the symbols' words."""
    if len(words) == 1:
        return dict.fromkeys(words, files)
    by_word: dict[bytes, list[FileHits]] = {word.encode(): [] for own in words.values() for word in own}
    odd = [word for word in by_word if not re.fullmatch(rb"\w+", word)]
    for file in files:
        checkpoint()
        if LONG_LINE in file.lines or language_of(file.path).ignores_case:
            held = [word for word in by_word if LONG_LINE in file.lines or word.lower() in file.lines.lower()]
        else:
            held = [*(by_word.keys() & re.findall(rb"\w+", file.lines)), *(each for each in odd if each in file.lines)]
        for word in held:
            by_word[word].append(file)
    return {
        symbol: list({file.path: file for word in sorted(own) for file in by_word[word.encode()]}.values())
        for symbol, own in words.items()
    }


def _mentioning(symbol: Symbol, _: Collection[str], files: list[FileHits], paths: Sequence[str]) -> list[str]:
    """Return the files to judge, from the likeliest to define the symbol."""
    if symbol.is_gone:
        return [file.path for file in sorted(files, key=by_interest)]
    if symbol.is_followed:
        return [symbol.defined_at[0], *(file.path for file in sorted(files, key=by_interest))]
    word = symbol.names[-1]
    components = [path for path in paths if path.endswith((".vue", ".svelte")) and component_name(path) == word]
    return [*components, *(file.path for file in likely_definers(files, word, ".".join(symbol.names)))]


def _defining(symbol: Symbol, called: Collection[str], files: list[FileHits], paths: Sequence[str]) -> list[str]:
    """Return the files that seem to define the symbol, or a name that it calls."""
    wanted = {each.lower() for each in (symbol.names[-1], *called)}
    defining = [file for file in files if defining_hits(file.path, file.lines, wanted, members=False)]
    word = symbol.names[-1].encode()
    own = [] if symbol.is_followed else _mentioning(symbol, (), [file for file in files if word in file.lines], paths)
    return [
        *filter(None, symbol.defined_at[:1]),
        *own[:MAX_DEFINERS],
        *(file.path for file in sorted(defining, key=by_interest)),
    ]


def _with_unparsed(
    occurrences: Occurrences, files: list[FileHits], symbol: Symbol, covers: Callable[[str], bool]
) -> Occurrences:
    """Add each match in unparsed code as a possible use. Matches in documents and data are only counted."""
    word, unparsed = symbol.names[-1], set(occurrences.unparsed)
    uses, left_out = list(occurrences.uses), Counter(occurrences.left_out)
    # A macro or a syntax error can hide a definition from the parser. A line cannot show a qualifier, though.
    guessable = (
        file
        for file in files
        if file.path in unparsed or (len(symbol.names) == 1 and language_of(file.path).name != "Elixir")
    )
    definitions = occurrences.definitions or [
        line for file in guessable if not symbol.is_gone for line in _defining_lines(file, word)
    ]
    whole = re.compile(rb"(?<!\w)%b(?!\w)( ?\()?" % re.escape(word.encode()))
    for file in (each for each in files if each.path in unparsed and (occurrences.is_root_wide or covers(each.path))):
        matches = ((hit, whole.search(hit.text or word.encode())) for hit in hits_of(file))
        hits = [Use(*hit[:3], kind="call" if found[1] else "other") for hit, found in matches if found]
        # Past the first level, bare matches are noise. In a parsed language they mean a limit, which the reply names.
        if symbol.is_followed and (language_of(file.path).is_parsed or language_of(file.path) is UNKNOWN):
            continue
        declares_no_type = symbol.kinds == ("subtype",) and language_of(file.path) is UNKNOWN
        if (_is_code(file) and not declares_no_type) or not (definitions or symbol.is_followed or symbol.is_gone):
            uses += hits
        elif hits:
            left_out["in documents and data"] += len(hits)
    defining = {each[:2] for each in definitions}
    uses = [use for use in uses if occurrences.definitions or use[:2] not in defining]
    kinds = {file.path: file.kind for file in files}
    uses.sort(key=lambda use: (not use.is_certain, kinds.get(use.path) or file_kind(use.path), use.path, use.line))
    return replace(occurrences, definitions=definitions, uses=uses, left_out=left_out)


def _defining_lines(file: FileHits, word: str) -> list[DefinitionSite]:
    found = defining_hits(file.path, file.lines, {word.lower()}, members=False) if _is_code(file) else []
    return [
        DefinitionSite(file.path, line, word) for line in sorted({each.line for each in found if each.name == word})
    ]


def _is_code(file: FileHits) -> bool:
    language = language_of(file.path)
    is_prose = language is UNKNOWN and (file.kind is FileKind.DOCS or file.path.rpartition("/")[2].isupper())
    return bool(language.rules) and not language.is_data and not is_prose
