"""Ranking files for a bug report or a trace. A file's score is a weighted sum of signals."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearfar.code.find.corpus import Corpus
from nearfar.code.find.query import parse_query
from nearfar.code.find.ranking import FileRanker
from nearfar.code.find.report import Mention, PathMatcher, Report, count_terms, module_parts
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import FileKind
from nearfar.languages.roles import LineRole
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, Integers
from nearfar.ranking.words import name_hashes, split_words, stem_words
from nearfar.runtime.threads import checkpoint

# `benchmarks/reports.py fit` gives these weights, and `ablate` what each signal is worth.
# Two are set by hand, to state a rule: "bare_trace" and "copy".
WEIGHTS = {
    "chunk": 3.0,  # BM25 of the file's best definition, for the whole report.
    "file": 1.8,  # BM25 of the file, for the whole report.
    "defined_words": 1.1,  # BM25 of the names that it defines.
    "file_name": 1.1,  # How much weight its own name has in the report.
    "title": 3.1,  # The signals "text", "definition" and "path" of `code/find/ranking.py`, with the title as the query.
    "title_definition": 1.3,
    "title_path": 2.8,
    "defines": 1.1,  # It defines identifiers that the report's prose has.
    "named": 2.7,  # The report gives its path, or a link to it.
    "module": 1.6,  # The report's prose gives its dotted name.
    "frame": 1.7,  # It is in a trace. The files of one trace share this.
    "bare_trace": 8.0,  # How near the failure its frame is, if a trace is all there is to go by.
    "message": 1.0,  # It holds the text of an error message or a quotation.
    "folder": 1.1,  # How well the files of its folder match.
    "size": 0.8,  # How many types and functions it defines.
    "not_source": -4.3,  # It is a test, documentation, data or generated.
    "copy": -4.0,  # It is a stub such as `a.d.ts`, or lies in a further git worktree.
}
K1 = 1.2
FILES_READ = 30
"""Messages are looked for in the text of this many files, the best by the other signals."""
_PHRASE_WORDS = 3
_MIN_PHRASE_CHARS = 12
_SURE_PHRASES = 4
"""A file with this many of a message's phrases counts as holding all of it, since a message's values vary."""
_CLAIMS = {DefinitionKind.TYPE: 1, DefinitionKind.FUNCTION: 1, DefinitionKind.VALUE: 0.5}
"""How surely a definition is what a name means. Other kinds count a quarter."""


class Layout:
    """A corpus's chunks and lookup tables, built once, when it is first searched for a report.

    A chunk is a type or a function with the comment above it, up to the next one. A file's first lines are one too.
    """

    def __init__(self, corpus: Corpus) -> None:
        file_of_line, definitions = corpus.by_line.files, corpus.definitions
        is_kept = corpus.by_definition.files >= 0
        lines = np.unique(definitions["line"][is_kept & (definitions["kind"] <= DefinitionKind.FUNCTION)])
        code_lines = np.append(-1, np.flatnonzero(corpus.roles < LineRole.COMMENT))
        tops = np.maximum(code_lines[code_lines.searchsorted(lines) - 1] + 1, corpus.first_lines[file_of_line[lines]])
        self.starts = np.union1d(tops, corpus.first_lines)
        self.defined_at = np.full(len(self.starts), -1)
        """The line of each chunk's definition, or -1."""
        self.defined_at[self.starts.searchsorted(tops)] = lines
        self.files = file_of_line[self.starts]
        is_start = np.zeros(len(file_of_line), np.int32)
        is_start[self.starts] = 1
        # Lines of files that are left out of the corpus go to one further chunk, which is never scored.
        self.chunk_of_line = np.where(file_of_line >= 0, is_start.cumsum(dtype=np.int32) - 1, len(self.starts))
        self.lengths = np.bincount(self.chunk_of_line, corpus.lengths, len(self.starts))[: len(self.starts)]

        is_source = (corpus.files["kind"] == FileKind.SOURCE) & ~corpus.files["is_data"] & (corpus.is_copy == 0)
        self.is_source = is_source if is_source.any() else ~is_source
        """Marks the source files. Scores are scaled to these, so that a large suite of tests does not change them."""
        self.sizes = np.bincount(file_of_line[lines], minlength=len(corpus.paths))
        self.name_counts = 1 + np.bincount(corpus.by_definition.files[is_kept], minlength=len(corpus.paths))
        self.folders = np.unique([path.rpartition("/")[0] for path in corpus.paths], return_inverse=True)[1]
        self.name_terms = stem_words(["".join(split_words(module_parts(each.split("/"))[-1])) for each in corpus.paths])
        self.matcher = PathMatcher(corpus.paths)
        self.by_hash = np.flatnonzero(is_kept)[np.argsort(definitions["exact"][is_kept], kind="stable")]
        self.hashes = definitions["exact"][self.by_hash]


class Evidence(NamedTuple):
    """Why a file ranks, and where in it to look. Lines count from 0."""

    reasons: list[str]
    definitions: list[int]
    """The lines of the file's best definitions, best first."""
    line: int | None
    """The line that the report points to, if any."""


class ReportRanker:
    def __init__(self, corpus: Corpus, layout: Layout, report: Report, read: Callable[[str], str]) -> None:
        self.corpus, self._layout, self._report = corpus, layout, report
        self.title = FileRanker(corpus, parse_query(report.title))
        self._chunk_scores = np.zeros(len(layout.starts))
        self._mentions: dict[int, Mention] = {}
        self._names: dict[str, Integers] = {}
        self._message_lines: dict[int, int] = {}
        self.signals = self._word_signals() | self._name_signals() | self._path_signals()
        """The value of each signal in WEIGHTS for every file."""
        self.signals["message"] = self._message_signal(self.ranked_files()[:FILES_READ], read)

    def ranked_files(self) -> Integers:
        """The files that match at all, best first. Equals are in the order of their paths."""
        signals = self.signals
        scores = sum((WEIGHTS[name] * values for name, values in signals.items()), np.zeros(len(self.corpus.paths)))
        files = np.flatnonzero(signals["file"] + signals["title"] + signals["named"] + signals["frame"])
        return files[np.argsort(-scores[files], kind="stable")]

    def evidence(self, file: int) -> Evidence:
        corpus, layout = self.corpus, self._layout
        first, chunks = int(corpus.first_lines[file]), np.flatnonzero(layout.files == file)
        scores = bm25.scale_to_best(self._chunk_scores[chunks])
        reasons, names, line = [], [], None
        for name, found in self._names.items():
            if len(lines := corpus.definitions["line"][found[corpus.by_definition.files[found] == file]]):
                scores[layout.chunk_of_line[lines] - chunks[0]] += (1 + self._report.names[name]) / 2 / len(lines)
                names += [name] if len(found) <= 3 or self._report.names[name] else []
        if mention := self._mentions.get(file):
            reasons.append("in the traceback" if mention.is_frame else "named in the report")
            line = self._line_of(mention, file)
        if file in self._message_lines:
            reasons.append("has the quoted message")
            line = self._message_lines[file] if line is None else line
        if line is not None:
            scores[layout.chunk_of_line[first + min(line, corpus.files["line_count"][file] - 1)] - chunks[0]] += 3
        if names:
            reasons.append(f"defines {', '.join(names[:2])}")
        reasons = reasons or [self._shared_words(file)]
        best = np.argsort(-scores, kind="stable")
        defined = layout.defined_at[chunks[best[scores[best] > 0]]]
        return Evidence(reasons, (defined[defined >= 0] - first).tolist(), line)

    def _shared_words(self, file: int) -> str:
        """The rarest words of the title that the file has."""
        title = self.title
        rows = [
            row
            for row in np.argsort(-title.word_weights)
            if 1 in title.lines[row].weights[title.lines[row].files == file]
        ]
        words = [title.query.words[row].text for row in rows[:3]]
        return f"mentions {', '.join(words)}" if words else "shares words with the report"

    def _word_signals(self) -> dict[str, Floats]:
        corpus, layout, is_source = self.corpus, self._layout, self._layout.is_source
        terms, in_title = self._report.terms, count_terms(Counter(self._report.title.split()))
        in_file, in_names = np.zeros((2, len(corpus.paths)))
        sources, term_weights = int(is_source.sum()), {}
        chunk_lengths = _relative_lengths(layout.lengths, is_source[layout.files])
        file_lengths = _relative_lengths(corpus.files["term_count"], is_source)
        name_counts = _relative_lengths(layout.name_counts, is_source)
        occurrences = zip(corpus.by_line.occurrences(terms), corpus.by_definition.occurrences(terms), strict=True)
        for (term, (prose, code)), (lines, definitions) in zip(terms.items(), occurrences, strict=True):
            checkpoint()
            chunks, counts = _tally(layout.chunk_of_line[lines], len(layout.starts))
            files, file_counts = _tally(layout.files[chunks], len(corpus.paths), counts)
            source_counts = file_counts[is_source[files]]
            # A word that files repeat when they use it at all names a subject. One that they use once is filler.
            burstiness = np.log1p(source_counts.sum() / max(1, len(source_counts)))
            weight = _repeats(prose + code) * burstiness * bm25.idf(len(chunks), len(layout.starts))
            self._chunk_scores[chunks] += weight * bm25.saturate_relative(counts, chunk_lengths[chunks], K1)

            weight = _repeats(prose + code / 2) + 1.5 * (term in in_title)
            term_weights[term] = weight * bm25.idf(len(source_counts), sources)
            in_file[files] += term_weights[term] * bm25.saturate_relative(file_counts, file_lengths[files], K1)
            files, counts = _tally(corpus.by_definition.files[definitions], len(corpus.paths))
            weight *= bm25.idf(is_source[files].sum(), sources)
            in_names[files] += weight * bm25.saturate_relative(counts, name_counts[files], K1)

        by_title = self.title.word_signals()
        chunk = bm25.scale_to_best(corpus.max_by_file(layout.files, self._chunk_scores), is_source)
        title = bm25.scale_to_best(by_title["text"], is_source)
        file_names = np.array([term_weights.get(term, 0.0) for term in layout.name_terms])
        # With the fourth power, only the files that match well count for their folder.
        by_folder = np.sqrt(np.bincount(layout.folders, ((chunk + title) * is_source) ** 4))
        return {
            "chunk": chunk,
            "file": bm25.scale_to_best(in_file, is_source),
            "defined_words": bm25.scale_to_best(in_names, is_source),
            "file_name": bm25.scale_to_best(file_names, is_source),
            "title": title,
            "title_definition": bm25.scale_to_best(by_title["definition"], is_source),
            "title_path": by_title["path"],
            "folder": bm25.scale_to_best(by_folder[layout.folders], is_source),
            "size": np.log1p(layout.sizes) / 3,
            "not_source": ((corpus.files["kind"] != FileKind.SOURCE) | corpus.files["is_data"]).astype(float),
            "copy": corpus.is_copy,
        }

    def _name_signals(self) -> dict[str, Floats]:
        corpus, defines = self.corpus, np.zeros(len(self.corpus.paths))
        claims = np.array([_CLAIMS.get(kind, 0.25) for kind in DefinitionKind])
        for name, is_in_title in self._report.names.items():
            found = self._definitions_of(name)
            if len(found := found[self._layout.is_source[corpus.by_definition.files[found]]]):
                self._names[name] = found
                by_file = corpus.max_by_file(
                    corpus.by_definition.files[found], claims[corpus.definitions["kind"][found]]
                )
                # A name that many files define says little about any one of them.
                defines += (1 + is_in_title) * by_file / max(1, by_file.sum())
        return {"defines": np.log1p(defines)}

    def _path_signals(self) -> dict[str, Floats]:
        named, module, frame = np.zeros((3, len(self.corpus.paths)))
        depth = 0  # Frames in other projects do not count.
        for mention in self._report.mentions:
            checkpoint()
            if files := self._layout.matcher.files(mention.parts):
                depth += mention.is_frame
                signal, value = (frame, 1 / depth) if mention.is_frame else (named, 1)
                signal[files] = np.maximum(signal[files], value / len(files))
                for file in files if len(files) <= 3 else ():
                    self._mentions.setdefault(file, mention)
        for parts in self._report.modules:
            if files := self._layout.matcher.modules(parts):
                module[files] = np.maximum(module[files], 1 / len(files))
        in_trace = (frame > 0) / (np.count_nonzero(frame[self._layout.is_source]) or 1)
        return {"named": named, "module": module, "frame": in_trace, "bare_trace": frame * self._report.is_bare_trace}

    def _message_signal(self, files: Integers, read: Callable[[str], str]) -> Floats:
        signal = np.zeros(len(self.corpus.paths))
        texts = [read(self.corpus.paths[file]) for file in files] if self._report.messages else []
        for message in self._report.messages:
            checkpoint()
            words = message.split()
            phrases = [" ".join(words[at : at + _PHRASE_WORDS]) for at in range(max(1, len(words) - _PHRASE_WORDS + 1))]
            phrases = [phrase for phrase in dict.fromkeys(phrases) if len(phrase) >= _MIN_PHRASE_CHARS]
            shares = np.zeros(len(files))
            for rank, text in enumerate(texts):
                found = [offset for phrase in phrases if (offset := text.find(phrase)) >= 0]
                shares[rank] = min(1, len(found) / _SURE_PHRASES) ** 2
                if len(found) >= (2 if len(phrases) < _SURE_PHRASES else 3):
                    self._message_lines.setdefault(
                        int(files[rank]), text.count("\n", 0, sorted(found)[len(found) // 2])
                    )
            signal[files] = np.maximum(signal[files], shares / max(1, shares[self._layout.is_source[files]].sum()))
        return signal

    def _line_of(self, mention: Mention, file: int) -> int | None:
        """Find the line that a mention means. A frame's function wins over its line, as versions may differ."""
        corpus, layout = self.corpus, self._layout
        first, line = int(corpus.first_lines[file]), mention.line - 1
        is_in_file = 0 <= line < corpus.files["line_count"][file]
        found = self._definitions_of(mention.function) if mention.function else np.zeros(0, int)
        defined = corpus.definitions["line"][found[corpus.by_definition.files[found] == file]]
        if not len(defined) or (is_in_file and layout.chunk_of_line[first + line] in layout.chunk_of_line[defined]):
            return line if is_in_file else None
        return int(defined[abs(defined - first - line).argmin()]) - first

    def _definitions_of(self, name: str) -> Integers:
        hashes, exact = self._layout.hashes, np.uint32(name_hashes([name])[0])
        return self._layout.by_hash[hashes.searchsorted(exact) : hashes.searchsorted(exact, "right")]


def _repeats(count: float) -> float:
    """What a term weighs for being in the report this often: 1 for once, and never as much as 3."""
    return 3 * count / (count + 2)


def _relative_lengths(lengths: Floats | Integers, is_source: np.ndarray) -> Floats:
    relative: Floats = lengths / max(1, lengths[is_source].sum() / max(1, is_source.sum()))
    return relative


def _tally(numbers: Integers, limit: int, weights: Floats | None = None) -> tuple[Integers, Floats]:
    """The distinct numbers from 0 to below `limit`, and how often each occurs."""
    counts = np.bincount(numbers + 1, weights)[1 : limit + 1]
    distinct = np.flatnonzero(counts > 0)
    return distinct, counts[distinct].astype(float)
