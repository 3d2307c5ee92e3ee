"""Finding a definition by its name: in one file, or in whichever file has it."""

from collections.abc import Sequence
from typing import NamedTuple

from nearfar.code.outlines import Outliner
from nearfar.code.search.hits import FileHits
from nearfar.code.search.order import likely_definers
from nearfar.code.search.searching import search_areas
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.files.reading import open_lines
from nearfar.files.stamps import file_stamp
from nearfar.files.walking import MAX_FILE_BYTES, MAX_TRACKED_BYTES
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.keys import key_path, nearest_parent
from nearfar.languages.kinds import FileKind, is_stub
from nearfar.languages.outline import Outline, symbol_parts
from nearfar.languages.registry import has_keys, language_of
from nearfar.languages.signatures import best_overloads, parameters_after, split_overload
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import areas_of
from nearfar.places.target import Target, by_place, where_phrase
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural

MAX_PARSED_BYTES = MAX_TRACKED_BYTES
MAX_OTHER_FILES_LISTED = 8
MAX_FILES_PARSED = 30
MAX_LARGE_FILES_PARSED = 3


class NoDefinition(ToolError):
    """The error for a name that no code defines. The name may be imported from a package."""


class Definer(NamedTuple):
    """The file that defines a name."""

    file: Target
    notices: list[str]
    """Notices about other files that define the name, or may."""
    others: list[str]
    """The paths in those notices."""


class OutlinedFile(NamedTuple):
    path: str
    text: str
    outline: Outline

    def look_up(self, symbol: str) -> tuple[list[Definition], list[Definition]]:
        """Return the best matches for `symbol`, and others that it could mean. Raises ToolError for none."""
        chosen, others = self.outline.look_up(symbol)
        if not chosen:
            raise _unknown_name(self.path, symbol, self.outline)
        return chosen, others


class DefinitionFinder:
    def __init__(self, outliner: Outliner, redact: Redactor, encodings: dict[str, str]) -> None:
        """`encodings` receives the codec of each file that is outlined."""
        self._outliner, self._redact, self._encodings = outliner, redact, encodings

    async def outlined(self, file: Target, symbol: str = "") -> OutlinedFile:
        """Read and outline a file. With a `symbol`, the outline may hold only what looking it up needs."""
        text = await in_thread(self._whole_text, file)
        return OutlinedFile(file.name, text, await self._outliner.of_text(file.relative, text, symbol))

    async def definer(self, folders: Sequence[Target], symbol: str) -> Definer:
        """Find the file that defines `symbol`. Source comes before tests and generated code."""
        name = symbol_parts(symbol)[-1]
        found = await self._files_with(folders, name)
        files = [file for file in await in_thread(likely_definers, found, name, symbol) if not has_keys(file.path)]
        defining = await self._defining(files[:MAX_FILES_PARSED], symbol)
        unparsed_files = await in_thread(_large_among, files[:MAX_FILES_PARSED])
        # A large file takes seconds to parse, so it is parsed only while no other has been found to define the name.
        for large in unparsed_files[:MAX_LARGE_FILES_PARSED]:
            if not any(first.kind < DefinitionKind.DECLARATION for _, first in defining):
                defining += await self._defining([large], symbol, MAX_PARSED_BYTES)
                unparsed_files.remove(large)
        # Tests, exports and keys are named after what they are about, so they count only if nothing else has the name.
        defining = [(file, first) for file, first in defining if first.kind < DefinitionKind.TEST] or defining
        if not defining:
            key = next((step for step in reversed(key_path(symbol)) if isinstance(step, str) and step), name)
            found = found if key == name else await self._files_with(folders, key)
            data_files = sorted(
                (file for file in found if has_keys(file.path)), key=lambda file: (file.kind, file.path.count("/"))
            )
            defining = await self._defining(data_files, symbol)
        overload = split_overload(symbol)[1]

        def rank(file: FileHits, first: Definition) -> tuple[int, ...]:
            is_other_name = first.names[-1] != name and not has_keys(file.path)
            only_declares = first.kind >= DefinitionKind.DECLARATION or is_stub(file.path)
            parameters = parameters_after(name, first.signature, language_of(file.path).name)
            is_other_overload = overload not in ("", "()") and not best_overloads(overload, [parameters])
            is_owner_named_as_file = first.names[-2:-1] == (file.path.rpartition("/")[2].partition(".")[0],)
            return (
                is_other_name,
                is_other_overload,
                file.kind is FileKind.DOCS,
                only_declares,
                file.kind,
                len(first.names),
                not is_owner_named_as_file,
            )

        ranked = sorted(defining, key=lambda each: rank(*each))
        unparsed = _too_large_notice(unparsed_files)
        if not ranked or not (file := by_place(folders)[ranked[0][0].place][0].beside(ranked[0][0].path)):
            cause = (
                f"the name is in {plural(len(found), 'file')}, which search lists" if found else "no file has that name"
            )
            raise NoDefinition(
                f"No definition of {one_line(symbol[:200])} was found{where_phrase(folders)}: {cause}. "
                + (unparsed or "Try find_code.")
            )
        others = [one_line(f"{file.name}:{first.name_line} ({first.name})") for file, first in ranked[1:]]
        more = len(others) - MAX_OTHER_FILES_LISTED
        elsewhere = ", ".join(others[:MAX_OTHER_FILES_LISTED]) + (f" and {more} more" if more > 0 else "")
        notices = list(filter(None, [f"Also defined in: {elsewhere}." if others else "", unparsed]))
        named = (*(file for file, _ in ranked[1:][:MAX_OTHER_FILES_LISTED]), *unparsed_files[:MAX_OTHER_FILES_LISTED])
        return Definer(file, notices, [each.name for each in named])

    async def _files_with(self, folders: Sequence[Target], name: str) -> list[FileHits]:
        areas = await areas_of(folders, [], include_ignored=False, with_contents=True)
        pattern = Pattern((name,), word=name.isidentifier())
        return (await search_areas(areas, pattern, self._redact, counting=False)).hits.files()

    async def _defining(
        self, files: list[FileHits], symbol: str, most_bytes: int = MAX_FILE_BYTES
    ) -> list[tuple[FileHits, Definition]]:
        """Pick the files that define the symbol, each with its first such definition."""
        outlines = {
            place: await self._outliner.of_files(
                place.root, [file.path for file in files if file.place is place], self._redact, symbol, most_bytes
            )
            for place in dict.fromkeys(file.place for file in files)
        }
        parsed = [(file, outline) for file in files if (outline := outlines[file.place].get(file.path))]
        return await in_thread(
            lambda: [(file, chosen[0]) for file, each in parsed if (chosen := each.look_up(symbol)[0])]
        )

    def _whole_text(self, file: Target) -> str:
        with open_lines(file.absolute, file.shown, self._redact) as reader:
            if reader.size > MAX_PARSED_BYTES:
                raise ToolError(
                    f"{file.shown} has {reader.size:,} bytes, and symbol and outline stop at {MAX_PARSED_BYTES:,}. "
                    "Use search to find the line, then read from that offset."
                )
            text, self._encodings[file.name] = "".join(reader.blocks()).replace("\r\n", "\n"), reader.encoding
        text = text if text.endswith("\n") or not text else text.removesuffix("\r") + "\n"
        if "\r" in text and text.count("\n") <= 1:
            raise ToolError(
                f"{file.shown} ends its lines with CR alone, and only LF or CRLF ends a line. Read it whole."
            )
        return text


def _large_among(files: Sequence[FileHits]) -> list[FileHits]:
    stamps = ((file, file_stamp(str(file.place.root / file.path))) for file in files)
    return [file for file, stamp in stamps if stamp and stamp.size > MAX_FILE_BYTES]


def _too_large_notice(files: Sequence[FileHits]) -> str:
    listed = one_line(", ".join(file.name for file in files[:MAX_OTHER_FILES_LISTED]))
    return f"The name is also in files over 1 MB; to look in one, give it as path: {listed}." if files else ""


def caveat(outline: Outline, shown: list[Definition]) -> str:
    if not outline.language:
        return "Best effort: this language has no parser here, so definitions were found by keywords and indentation."
    if outline.error_line:
        return f"Note: {_syntax_errors(outline)}, so later keys are missing."
    if any(each.is_guess for each in shown):
        return f"Best effort: {_syntax_errors(outline)}, so some line ranges were judged by indentation."
    return (
        f"Note: {_syntax_errors(outline)}, so a definition may be missing or cut short." if outline.has_errors else ""
    )


def _syntax_errors(outline: Outline) -> str:
    if outline.failure:
        return f"the {outline.language} parser was stopped, as {outline.failure}"
    if outline.error_line:
        return f"after line {outline.error_line} the file is not valid {outline.language}, or is nested too deeply"
    return f"the file has syntax errors, or constructs that the {outline.language} parser cannot follow"


def nothing_defined(path: str, outline: Outline) -> str:
    if not outline.language:
        cause = f"The language of {one_line(path)} is not supported by a parser, and no line looks like a definition."
    elif outline.has_errors:
        cause = f"No definitions were found in {one_line(path)}: {_syntax_errors(outline)}."
    else:
        things = "headings" if outline.has_headings else "keys" if outline.has_keys else "definitions"
        cause = f"{one_line(path)} has no {things}."
    return f"{cause} Read it without symbol or outline, or use search."


def _unknown_name(path: str, symbol: str, outline: Outline) -> ToolError:
    if not outline.definitions:
        return ToolError(nothing_defined(path, outline))
    nearest = outline.nearest(symbol)
    hint = f" Nearest: {one_line(', '.join(nearest))}." if nearest else ""
    if outline.has_keys and (parent := nearest_parent(outline.definitions, symbol)):
        hint += f" The path goes as far as {one_line(parent.signature)}, on line {parent.name_line}."
    missing = f"{'key' if outline.has_keys else 'definition of'} {one_line(symbol[:200])}"
    message = f"No {missing} in {one_line(path)}.{hint} outline=true lists them all."
    return (ToolError if outline.has_keys else NoDefinition)(
        f"{message} {caveat(outline, [])}".rstrip(), {"nearest": nearest}
    )
