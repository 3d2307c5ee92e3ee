"""Ranking files for a query. A file's score is a weighted sum of signals."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nearfar.code.find.corpus import Corpus, IndexMatches
from nearfar.code.find.query import CodeQuery
from nearfar.code.find.report import module_parts
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import FileKind
from nearfar.languages.roles import LineRole
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, Integers
from nearfar.ranking.query import VARIANT
from nearfar.ranking.words import name_hashes, split_words, stem_words

# `benchmarks/find_code.py fit` gives these weights, and `ablate` what each signal and each constant below is worth.
# Two are set by hand, to state a rule: "defines_query" and "copy".
WEIGHTS = {
    "text": 3.5,  # BM25 of the file. A word in its path counts as much as any number in its text.
    "lines": 2.2,  # How many single lines hold much of the query.
    "pairs": 1.0,  # It has, on one line, words that are neighbours in the query.
    "definition": 1.4,  # How well the best of its defined names fits the query.
    "path": 5.6,  # How much of the query is in its path.
    "introduction": 1.4,  # How much of the query is in its opening comment.
    "defines_query": 14.0,  # The query is one name, and the file defines it.
    "defines_name": 1.3,  # It defines an identifier that the query has among other words.
    "defines_owner": 2.6,  # For `A.b`, it defines `b` and belongs to `A`.
    "not_source": -4.2,  # It is a test, documentation or generated.
    "data": -2.1,  # It is data, or a file of the build.
    "header": -0.7,  # It is a header, beside which there is a source file.
    "peripheral": -1.4,  # It is under a folder such as `internal` or `legacy`.
    "depth": -1.1,  # It is far down the tree.
    "copy": -7.0,  # It repeats other files: a stub such as `a.d.ts`, a single header, a further git worktree.
}
K1 = 3.0
"""BM25's k1, above the usual 1.2 since a source file repeats its subject many times."""
ASKED_FOR = 0.4
"""What is left of the penalty on tests, or on documentation, when the query has one of these terms."""
_ASKING_TERMS = {
    FileKind.TEST: {"test", "spec"},
    FileKind.DOCS: {"doc", "document", "readm", "exampl", "changelog", "tutori"},
}

# How sure it is that a definition is the one that a name means. A type, in the same letter case, scores 1.
FUNCTION = 0.8
VALUE = 0.6
DECLARATION = 0.25
OTHER_CASE = 0.35
INDENTED = 0.9

_MOST_OWNER_POINTS = 3
"""The most points that `_belongs_to_owner` gives. A module that the query spells out gets them all."""
_MIN_LINE_COVERAGE = 0.1
"""Lines with less of the query than this are many and add next to nothing, so they are skipped for speed."""


class FileRanker:
    """Where one query's words and names occur in a corpus, and how that ranks the files."""

    def __init__(self, corpus: Corpus, query: CodeQuery) -> None:
        self.corpus, self.query = corpus, query
        self.lines = [corpus.by_line.find(word.forms) for word in query.words]
        """For each word, the lines that hold it."""
        self._in_path = np.zeros((len(query.words), len(corpus.paths)))
        for row, word in enumerate(query.words):
            _, files, weights = corpus.by_path.find(word.forms)
            self._in_path[row, files] = weights
        best_forms = np.maximum([each.weights.max(initial=0) for each in self.lines], self._in_path.max(1, initial=0))
        self.absent_words = [word.text for word, best in zip(query.words, best_forms, strict=True) if best < VARIANT]

        # Rarity among lines tells words apart better than rarity among files, where most words are in most files.
        idf = bm25.idf(np.array([each.weights.sum() for each in self.lines]), corpus.files["line_count"].sum())
        weights = idf * (best_forms > 0)
        self.word_weights: Floats = weights / (weights.sum() or 1)
        """Each word's share of the query."""

        self.definitions = [self._definitions_of(parts) for parts in query.names]
        """For each name, its definitions."""
        self._modules = _modules_named(query.names[0], corpus.paths) if query.is_name else []
        self.is_defined = query.is_name and len(self.definitions[0].numbers) + len(self._modules) > 0
        self.wants_definition = self.is_defined or (query.is_name and query.is_spelled_as_code)
        """Whether the query is ranked as a name. A lone plain word that nothing defines is ranked as a question."""
        self.definition_fit = self._definition_fit()
        """For each definition, the share of the query that its name holds, times the share of its name in the query."""

    def ranked_files(self) -> Integers:
        """The files that match at all, best first. Equals are in the order of their paths."""
        signals = self.signals()
        scores = sum((weight * signals[name] for name, weight in WEIGHTS.items()), np.zeros(len(self.corpus.paths)))
        files = np.flatnonzero(signals["text"])
        return files[np.argsort(-scores[files], kind="stable")]

    def signals(self) -> dict[str, Floats]:
        """The value of each signal in WEIGHTS for every file."""
        return self.word_signals() | {"pairs": self._pair_signal()} | self._name_signals() | self._file_signals()

    def word_signals(self) -> dict[str, Floats]:
        corpus, word_weights = self.corpus, self.word_weights
        counts, introduced = np.zeros((2, *self._in_path.shape))
        coverage = np.zeros(len(corpus.roles), np.float32)
        for row, (lines, files, weights) in enumerate(self.lines):
            counts[row] = corpus.sum_by_file(files, weights)
            opening = np.flatnonzero(corpus.roles.take(lines) == LineRole.INTRODUCTION.value)
            introduced[row] = corpus.sum_by_file(files[opening], weights[opening])
            np.add.at(coverage, lines, (word_weights[row] * weights).astype(np.float32))
        in_text = bm25.saturate(counts, corpus.files["term_count"], K1)
        covered, fitting = np.flatnonzero(coverage > _MIN_LINE_COVERAGE), np.flatnonzero(self.definition_fit > 0)
        # Cubed, so that one line with all of the query outweighs several with half of it.
        covering_lines = corpus.sum_by_file(corpus.by_line.files[covered], coverage[covered] ** 3)
        best_fit = corpus.max_by_file(corpus.by_definition.files[fitting], self.definition_fit[fitting])
        # What a file is about matters for a question. For a name, it would favour `user_api.py` over where `User` is.
        is_question = not self.wants_definition
        return {
            "text": bm25.scale_to_best(bm25.weighted_sum(word_weights, np.maximum(in_text, self._in_path))),
            "lines": bm25.scale_to_best(np.log1p(5 * covering_lines)),
            "definition": bm25.scale_to_best(best_fit),
            "path": is_question * bm25.weighted_sum(word_weights, self._in_path),
            "introduction": is_question * bm25.weighted_sum(word_weights, introduced / (introduced + 1)),
        }

    def _pair_signal(self) -> Floats:
        lines = [] if self.wants_definition else [each.numbers[each.weights >= VARIANT] for each in self.lines]
        return self.corpus.pair_scores(((*each, 1) for each in pairwise(lines)), self.corpus.is_code)

    def _name_signals(self) -> dict[str, Floats]:
        corpus = self.corpus
        defines_query, defines_name, defines_owner = np.zeros((3, len(corpus.paths)))
        for parts, found in zip(self.query.names, self.definitions, strict=True):
            defines = corpus.max_by_file(found.files, found.weights)
            if self.query.is_name:
                defines_query += defines
            else:
                # A name that many files define says little about any one of them.
                defines_name += defines / np.sqrt(max(1, defines.sum()))
            if len(parts) > 1:
                defines_owner += defines * self._belongs_to_owner(parts, found)
        defines_query[self._modules], defines_owner[self._modules] = 1, _MOST_OWNER_POINTS
        return {"defines_query": defines_query, "defines_name": defines_name, "defines_owner": defines_owner}

    def _belongs_to_owner(self, parts: list[str], found: IndexMatches) -> Floats:
        """Score files for `A.b`: a point each for defining `A`, having `A` in the path, and defining it as `A.b`."""
        corpus, owners = self.corpus, self._definitions_of(parts[:-1])
        points = corpus.max_by_file(owners.files, owners.weights)
        [owner_term] = stem_words(["".join(split_words(parts[-2]))])
        points[corpus.by_path.find({owner_term: 1}).files] += 1
        points[found.files[corpus.definitions["qualified"][found.numbers] == name_hashes(parts)[2]]] += 1
        return points

    def _file_signals(self) -> dict[str, Floats]:
        corpus, kinds = self.corpus, self.corpus.files["kind"]
        not_source = (kinds != FileKind.SOURCE).astype(float)
        for kind, terms in _ASKING_TERMS.items():
            if not self.wants_definition and any(word.term in terms for word in self.query.words):
                not_source[kinds == kind] = ASKED_FOR
        return {
            "not_source": not_source,
            "data": ((kinds == FileKind.SOURCE) & ~corpus.is_code).astype(float),
            "header": corpus.is_header * (not self.wants_definition),
            "peripheral": corpus.is_peripheral,
            "depth": np.log1p(corpus.depths),
            "copy": corpus.is_copy,
        }

    def _definition_fit(self) -> Floats:
        definitions = self.corpus.definitions
        query_share, matched_words = np.zeros((2, len(definitions)))
        for word, word_weight in zip(self.query.words, self.word_weights, strict=True):
            found, _, weights = self.corpus.by_definition.find(word.forms)
            query_share[found] += word_weight * weights
            matched_words[found] += weights
        name_share = np.minimum(1, matched_words / np.maximum(1, definitions["word_count"]))
        fit: Floats = query_share * name_share * (definitions["kind"] != DefinitionKind.DECLARATION)
        return fit

    def _definitions_of(self, parts: list[str]) -> IndexMatches:
        exact, folded, _ = name_hashes(parts)
        found = self.corpus.definitions_of(folded)
        definitions = self.corpus.definitions[found]
        by_kind = {DefinitionKind.TYPE: 1, DefinitionKind.FUNCTION: FUNCTION, DefinitionKind.DECLARATION: DECLARATION}
        weights = np.array([by_kind.get(kind, VALUE) for kind in DefinitionKind])[definitions["kind"]]
        weights *= np.where(definitions["exact"] == exact, 1, OTHER_CASE)
        weights *= np.where(definitions["indented"], INDENTED, 1)
        return IndexMatches(found, self.corpus.by_definition.files[found], weights)


def _modules_named(parts: list[str], paths: Sequence[str]) -> list[int]:
    """The files that a dotted name spells out: `shop/cart.py` or `shop/cart/__init__.py` for `shop.cart`."""
    ending = "/".join(parts)
    near = (file for file, path in enumerate(paths) if ending in path) if len(parts) > 1 else ()
    return [file for file in near if module_parts(paths[file].split("/"))[-len(parts) :] == parts]
