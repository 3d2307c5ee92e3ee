"""Ranking files for a bug report or a trace. A file's score is a weighted sum of signals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nearfar.code.find.commits import CommitEvidence
from nearfar.code.find.corpus import Corpus
from nearfar.code.find.layout import Layout
from nearfar.code.find.query import parse_query
from nearfar.code.find.ranking import FileRanker
from nearfar.code.find.report import Mention, Report, count_terms
from nearfar.languages.definition import DefinitionKind
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, Integers
from nearfar.runtime.threads import checkpoint

# `benchmarks/reports.py fit` gives these weights, and `ablate` what each signal is worth.
# Two are set by hand, to state a rule: "bare_trace" and "copy".
WEIGHTS = {
    "chunk": 2.1,  # BM25 of the file's best definition, for the whole report.
    "file": 1.8,  # BM25 of the file, for the whole report.
    "pairs": 0.9,  # It has, on one line, words that are neighbours in the report.
    "file_name": 0.5,  # How much weight its own name has in the report.
    "path": 0.9,  # How much weight the words of its path have.
    "title": 1.5,  # The signals "text" and "definition" of `code/find/ranking.py`, with the title as the query.
    "title_definition": 0.6,
    "defines": 1.2,  # It defines identifiers that the report's prose has.
    "owner": 0.8,  # It defines both parts of a name such as `Cart.total`.
    "named": 1.9,  # The report gives its path, or a link to it.
    "module": 1.7,  # The report's prose gives its dotted name.
    "frame": 2.0,  # It is in a trace. The files of one trace share this.
    "bare_trace": 8.0,  # How near the failure its frame is, if a trace is all there is to go by.
    "message": 1.6,  # It holds the text of an error message or a quotation.
    "option": 1.2,  # It holds a hyphenated name of the report, such as `max-count`.
    "neighbour": 2.3,  # It lies in the folder of another of the best files.
    "changed_with": 2.1,  # Commits changed it together with another of the best files.
    "similar_commits": 0.8,  # Commits whose messages are like the report changed it.
    "recent": 1.5,  # How much it has changed of late, and how much at all. What counts is the difference.
    "churn": -1.8,
    "comments": -1.7,  # How much of it is comments.
    "auxiliary": -0.9,  # It is a tool, a benchmark or a setting of the build.
    "not_source": -5.7,  # It is a test, documentation, data or generated.
    "copy": -4.0,  # It is a stub such as `a.d.ts` or a single-header copy, or lies in a further git worktree.
}
K1 = 1.2
FILES_READ = 30
"""Messages and options are looked for in the text of this many files, the best by the other signals."""
LEADERS = 5
"""The number of best files whose companions gain."""
TITLE_WEIGHT = 1.5
_PHRASE_WORDS = 3
_MIN_PHRASE_CHARS = 12
_SURE_PHRASES = 4
"""A file with this many of a message's phrases counts as holding all of it, since a message's values vary."""
_CLAIMS = np.array(
    [{DefinitionKind.VALUE: 0.5}.get(kind, 1 if kind < DefinitionKind.VALUE else 0.25) for kind in DefinitionKind]
)
"""How surely a definition of each kind is what a name means."""


class TermHits(NamedTuple):
    lines: Integers
    """A line's number for each time that the term occurs."""
    weight: float
    """What it counts for in the report, times its rarity among chunks."""
    is_in_title: bool


class ReportRanker:
    def __init__(
        self,
        corpus: Corpus,
        layout: Layout,
        report: Report,
        read: Callable[[str], str],
        pasts: Sequence[CommitEvidence] = (),
    ) -> None:
        self.corpus, self.layout, self.report = corpus, layout, report
        self.title = FileRanker(corpus, parse_query(report.title))
        self.chunk_scores = np.zeros(len(layout.starts))
        self.hits: dict[str, TermHits] = {}
        self.names: dict[str, Integers] = {}
        """The definitions in source of each identifier in the report's prose."""
        self.mentions: dict[int, list[Mention]] = defaultdict(list)
        self.message_lines: dict[int, int] = {}
        self._first: Integers = np.zeros(0, int)
        self._in_title = count_terms(Counter(report.title.split()))
        self._weights = {
            term: _repeats(prose + code / 2) + TITLE_WEIGHT * (term in self._in_title)
            for term, (prose, code) in report.terms.items()
        }
        by_words = self._word_signals() | self._title_signals() | {"pairs": self._pair_signal()}
        # Scores are scaled to the best source file, which a test that repeats the report would pass by far.
        capped = {name: np.minimum(values, 1) for name, values in by_words.items()}
        self.signals: dict[str, Floats] = {name: np.zeros(len(corpus.paths)) for name in WEIGHTS}
        """The value of each signal in WEIGHTS for every file."""
        self.signals |= capped | self._name_signals() | self._path_signals() | layout.signals
        for past in pasts:
            for name, values in past.signals(self._weights).items():
                self.signals[name] += values
        best = self.ranked_files()[:FILES_READ]
        texts = [read(corpus.paths[file]) for file in best] if report.messages or report.options else []
        self.signals |= {"message": self._message_signal(best, texts), "option": self._option_signal(best, texts)}
        self._first = self.ranked_files()[:1]
        self._add_companions(pasts)

    def scores(self) -> Floats:
        scores = sum(
            (weight * self.signals[name] for name, weight in WEIGHTS.items()), np.zeros(len(self.corpus.paths))
        )
        # A companion does not overtake the file that brought it.
        scores[self._first] = scores.max(initial=-np.inf) + 1e-9
        return scores

    def ranked_files(self) -> Integers:
        """The files that match at all, best first. Equals are in the order of their paths."""
        signals = self.signals
        files = np.flatnonzero(signals["file"] + signals["title"] + signals["named"] + signals["frame"])
        return files[np.argsort(-self.scores()[files], kind="stable")]

    def _word_signals(self) -> dict[str, Floats]:
        corpus, layout, is_source, terms = self.corpus, self.layout, self.layout.is_source, self.report.terms
        in_file, in_path = np.zeros((2, len(corpus.paths)))
        sources, by_rarity = int(is_source.sum()), {}
        chunk_lengths = bm25.relative_lengths(layout.lengths, is_source[layout.files])
        file_lengths = bm25.relative_lengths(corpus.files["term_count"], is_source)
        occurrences = (field.occurrences(terms) for field in (corpus.by_line, corpus.by_path))
        for (term, weight), lines, paths in zip(self._weights.items(), *occurrences, strict=True):
            checkpoint()
            chunks, counts = _tally(layout.chunk_of_line[lines], len(layout.starts))
            files, file_counts = _tally(layout.files[chunks], len(corpus.paths), counts)
            source_counts, rarity = file_counts[is_source[files]], float(bm25.idf(len(chunks), len(layout.starts)))
            self.hits[term] = TermHits(lines, weight * rarity, term in self._in_title)
            # A word that files repeat when they use it at all names a subject. One that they use once is filler.
            burstiness = np.log1p(source_counts.sum() / max(1, len(source_counts)))
            in_chunks = bm25.saturate_relative(counts, chunk_lengths[chunks], K1)
            self.chunk_scores[chunks] += _repeats(sum(terms[term])) * burstiness * rarity * in_chunks

            by_rarity[term] = weight * bm25.idf(len(source_counts), sources)
            in_file[files] += by_rarity[term] * bm25.saturate_relative(file_counts, file_lengths[files], K1)
            files, _ = _tally(corpus.by_path.files[paths], len(corpus.paths))
            in_path[files] += weight * bm25.idf(len(files), len(corpus.paths))
        unscaled = {
            "chunk": corpus.max_by_file(layout.files, self.chunk_scores),
            "file": in_file,
            "file_name": np.array([by_rarity.get(term, 0.0) for term in layout.name_terms]),
            "path": in_path,
        }
        return {name: bm25.scale_to_best(each, is_source) for name, each in unscaled.items()}

    def _title_signals(self) -> dict[str, Floats]:
        signals, is_source = self.title.word_signals(), self.layout.is_source
        return {
            "title": bm25.scale_to_best(signals["text"], is_source),
            "title_definition": bm25.scale_to_best(signals["definition"], is_source),
        }

    def _pair_signal(self) -> Floats:
        """Score the files by the report's pairs of words, of which the earlier count more."""
        pairs = (
            (self.hits[first].lines, self.hits[second].lines, 1 + position / 20)
            for position, (first, second) in enumerate(self.report.pairs)
        )
        return self.corpus.pair_scores(pairs, self.layout.is_source)

    def _name_signals(self) -> dict[str, Floats]:
        corpus, file_of = self.corpus, self.corpus.by_definition.files
        defines, owner = np.zeros((2, len(corpus.paths)))
        for name, is_in_title in self.report.names.items():
            found = self.layout.definitions_of(name)
            if len(found := found[self.layout.is_source[file_of[found]]]):
                self.names[name] = found
                by_file = corpus.max_by_file(file_of[found], _CLAIMS[corpus.definitions["kind"][found]])
                # A name that many files define says little about any one of them.
                defines += (1 + is_in_title) * by_file / max(1, by_file.sum())
        for *_, outer, inner in self.report.modules:
            if outer in self.names and inner in self.names:
                both = np.intersect1d(file_of[self.names[outer]], file_of[self.names[inner]])
                owner[both] = np.maximum(owner[both], (1 + self.report.names[inner]) / 2 / max(1, len(both)))
        return {"defines": np.log1p(defines), "owner": owner}

    def _path_signals(self) -> dict[str, Floats]:
        named, module, frame = np.zeros((3, len(self.corpus.paths)))
        depth = 0  # Frames in other projects do not count.
        for mention in self.report.mentions:
            checkpoint()
            if files := self.layout.matcher.files(mention.parts):
                depth += mention.is_frame
                signal, value = (frame, 1 / depth) if mention.is_frame else (named, 1)
                signal[files] = np.maximum(signal[files], value / len(files))
                for file in files if len(files) <= 3 else ():
                    self.mentions[file].append(mention)
        for parts in self.report.modules:
            if files := self.layout.matcher.modules(parts):
                module[files] = np.maximum(module[files], 1 / len(files))
        in_trace = (frame > 0) / (np.count_nonzero(frame[self.layout.is_source]) or 1)
        return {"named": named, "module": module, "frame": in_trace, "bare_trace": frame * self.report.is_bare_trace}

    def _message_signal(self, files: Integers, texts: Sequence[str]) -> Floats:
        signal = np.zeros(len(self.corpus.paths))
        for message in self.report.messages:
            checkpoint()
            words = message.split()
            phrases = [" ".join(words[at : at + _PHRASE_WORDS]) for at in range(max(1, len(words) - _PHRASE_WORDS + 1))]
            phrases = [phrase for phrase in dict.fromkeys(phrases) if len(phrase) >= _MIN_PHRASE_CHARS]
            shares = np.zeros(len(files))
            for rank, text in enumerate(texts):
                found = [offset for phrase in phrases if (offset := text.find(phrase)) >= 0]
                shares[rank] = min(1, len(found) / _SURE_PHRASES) ** 2
                if len(found) >= (2 if len(phrases) < _SURE_PHRASES else 3):
                    self.message_lines.setdefault(int(files[rank]), text.count("\n", 0, sorted(found)[len(found) // 2]))
            signal[files] = np.maximum(signal[files], shares / max(1, shares[self.layout.is_source[files]].sum()))
        return signal

    def _option_signal(self, files: Integers, texts: Sequence[str]) -> Floats:
        signal = np.zeros(len(self.corpus.paths))
        for option in self.report.options:
            checkpoint()
            holders = files[np.array([option in text or option.replace("-", "_") in text for text in texts], bool)]
            signal[holders] += (1 + (option in self.report.title)) / max(1, self.layout.is_source[holders].sum())
        return np.log1p(signal)

    def _add_companions(self, pasts: Sequence[CommitEvidence]) -> None:
        """Credit the files that go with the best ones, by how likely each of those is to be the right one."""
        leaders, folders = self.ranked_files()[:LEADERS], self.layout.folders
        for file, chance in zip(leaders, chances(self.scores()[leaders]), strict=True):
            is_beside = folders == folders[file]
            share, is_beside[file] = chance / np.sqrt(is_beside.sum()), False
            self.signals["neighbour"] += share * is_beside
            for past in pasts:
                self.signals["changed_with"] += chance * past.changed_with(int(file))


def chances(scores: Floats) -> Floats:
    """Turn scores into probabilities, by a softmax."""
    odds: Floats = np.exp(scores - scores.max(initial=-np.inf))
    return odds / (odds.sum() or 1)


def _repeats(count: float) -> float:
    """What a term weighs for being in the report this often: 1 for once, and never as much as 3."""
    return 3 * count / (count + 2)


def _tally(numbers: Integers, limit: int, weights: Floats | None = None) -> tuple[Integers, Floats]:
    """The distinct numbers from 0 to below `limit`, and how often each occurs."""
    counts = np.bincount(numbers + 1, weights)[1 : limit + 1]
    distinct = np.flatnonzero(counts > 0)
    return distinct, counts[distinct].astype(float)
