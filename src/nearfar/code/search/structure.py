"""A search for a pattern of code: ripgrep picks the files by its words, and ast-grep matches them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from nearfar.code.search.hits import LONG_LINE, MAX_WHOLE_LINE_BYTES, FileHits, by_interest
from nearfar.code.search.parsed import parse_each
from nearfar.code.search.searching import SearchOutcome, search_areas
from nearfar.errors import ToolError, WorkerFailed
from nearfar.files.patterns import Pattern
from nearfar.files.stamps import stamp_files
from nearfar.languages.ast_grep import ast_grep
from nearfar.languages.code_patterns import Matched, has_paired_brackets, is_valid_anywhere, literal_words, match_file
from nearfar.languages.kinds import FileKind
from nearfar.languages.registry import UNKNOWN, language_of
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import SearchArea
from nearfar.runtime.threads import in_thread
from nearfar.runtime.workers import Workers
from nearfar.text.wording import counted

_CAUSES = {
    "pattern": "in whose language the pattern is not valid",
    "language": "in a language that syntax does not cover; regex searches those",
    "data": "of markup or data; regex searches those",
    "macro": "inside a macro, where code is not parsed; the rest of such a file was",
    "limit": "too large, or past what one call can parse; narrow with path",
}
_ADVICE = "Write whole code, such as a call, a statement or a definition, with $X for one node and $$$ for any number."


class SyntaxSearch:
    """One search for patterns of code, and the record of the files that it could not search."""

    def __init__(self, workers: Workers, redact: Redactor, query: Pattern, containing: str, deadline: float) -> None:
        """Prepare to match the query's texts. Only the matches whose lines hold `containing` are kept."""
        ast_grep()  # Raises if it is not installed.
        patterns, flags = query.texts, "" if query.case_sensitive else "(?i)"
        self._containing = containing and flags + re.escape(containing)
        if not all(each.strip() and has_paired_brackets(each) for each in patterns):
            raise ToolError(f"The pattern does not parse, as its brackets do not pair up. {_ADVICE}")
        self._workers, self._redact, self._patterns, self._deadline = workers, redact, tuple(patterns), deadline
        self.words = Pattern(tuple((*literal_words(each), "")[0] for each in patterns), case_sensitive=True)
        """A pattern for ripgrep that any file with a match has."""
        self._skipped: dict[str, list[str]] = {each: [] for each in _CAUSES}
        self._searched, self._has_matches = 0, False

    @property
    def noticed(self) -> list[str]:
        return [each[0] for each in self._skipped.values() if each]

    def notices(self) -> Iterator[str]:
        for cause, names in self._skipped.items():
            if names and (cause != "data" or not self._has_matches):
                yield f"Not searched: {counted(names)} with the pattern's words, {_CAUSES[cause]}."

        if self._searched and not self._has_matches:
            yield "A pattern matches whole nodes, with their modifiers. $X is any node, and $$$ several."

    async def run(self, areas: Sequence[SearchArea]) -> SearchOutcome:
        outcome = await search_areas(areas, self.words, self._redact, counting=True)
        files, found = sorted(filter(_is_code, outcome.hits.files()), key=by_interest), list[FileHits]()
        for place in dict.fromkeys(file.place for file in files):
            own = [file for file in files if file.place is place]
            stamps = await in_thread(stamp_files, place.root, [file.path for file in own])
            matched = await parse_each(
                self._workers,
                place.root,
                stamps,
                self._redact,
                self._deadline,
                match_file,
                self._patterns,
                self._containing,
            )
            for file in own:
                if (each := matched.get(file.path, Matched({}, "limit"))) and each.problem:
                    self._skipped[each.problem].append(file.name)
                if each and each.problem in ("", "macro"):
                    self._searched += 1
                    found.append(_as_hits(file, each))
        self._skipped["language"] += (
            area.target.place.name(path) for area, path in outcome.documents if path.endswith(".ipynb")
        )
        self._has_matches = any(file.hit_count for file in found)
        if not self._searched:
            await self._explain_no_search()
        return outcome._replace(hits=outcome.hits.holding(found), documents=())

    async def _explain_no_search(self) -> None:
        """Raise the error for a search that parsed no file, unless no file has the pattern's words."""
        if names := self._skipped["pattern"]:
            languages = Counter(language_of(each).name for each in names)
            raise ToolError(
                f"The pattern does not parse as {' or '.join(languages)}, so nothing was searched. {_ADVICE}"
            )
        try:
            are_valid = [await self._workers.run(is_valid_anywhere, each) for each in self._patterns]
        except WorkerFailed as error:
            raise ToolError(f"The pattern could not be parsed, as {error}.") from None
        if not all(are_valid):
            raise ToolError(f"The pattern does not parse in any language. {_ADVICE}")
        if any(self._skipped.values()):
            raise ToolError(f"Nothing was searched. {' '.join(self.notices())}")


def _is_code(file: FileHits) -> bool:
    language = language_of(file.path)
    return not (language.is_docs or language.is_generated or (language is UNKNOWN and file.kind is FileKind.DOCS))


def _as_hits(file: FileHits, matched: Matched) -> FileHits:
    texts = {line: text.encode("utf-8", "replace") for line, (_, text) in matched.lines.items()}
    lines = b"".join(
        b"%d:%s\n" % (line, text if len(text) <= MAX_WHOLE_LINE_BYTES else LONG_LINE) for line, text in texts.items()
    )
    return file._replace(
        hit_count=len(texts), lines=lines, end_lines={line: last for line, (last, _) in matched.lines.items()}
    )
