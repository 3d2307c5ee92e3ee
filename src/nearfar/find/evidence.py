"""Where a query's words and names occur, and the signals that this gives for each file."""

import numpy as np

from nearfar.find.corpus import Corpus, Hits
from nearfar.find.query import Query
from nearfar.find.terms import Integers, Numbers, fingerprint, fold
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.roles import LineRole
from nearfar.ranking.words import split_words, stem_words

# What one occurrence of a word counts for.
_BY_ROLE = {LineRole.CODE: 1, LineRole.IMPORT: 0.05, LineRole.COMMENT: 1.5, LineRole.INTRODUCTION: 1.5}
_IN_A_DEFINED_NAME = 3
_IN_THE_FILE_NAME = 30
_IN_A_FOLDER_NAME = 9
# BM25's two constants. Source files are long, so counts saturate late.
_SATURATION = 5
_LENGTH_EFFECT = 0.5
_SMOOTHING_TERMS = 1000
"""A short file is judged as if padded with this many ordinary terms."""
_LEAST_COVERAGE = 0.1
"""A line with less of the query than this adds next to nothing, and such lines are many."""

# How strongly a line claims to be the definition of a name.
_BY_KIND = {
    DefinitionKind.TYPE: 1,
    DefinitionKind.FUNCTION: 0.8,
    DefinitionKind.VALUE: 0.6,
    DefinitionKind.DECLARATION: 0.25,
}
_IN_OTHER_LETTER_CASE = 0.35
_OTHERWISE_QUALIFIED = 0.85
_INDENTED = 0.9

ROLE_WEIGHTS = np.array([_BY_ROLE[role] for role in LineRole])
_KIND_WEIGHTS = np.array([_BY_KIND.get(sort, 0) for sort in DefinitionKind])


class Evidence:
    def __init__(self, corpus: Corpus, query: Query) -> None:
        self.corpus, self.query = corpus, query
        self.hits = [corpus.lines_with(word.terms) for word in query.words]
        self._defining = [corpus.definitions_with(word.terms) for word in query.words]
        self._in_name, self._in_folder, self._name_share = corpus.path_table.match(query.words)
        self._in_path = np.maximum(self._in_name, self._in_folder)

        line_counts = np.array([len(hits.numbers) for hits in self.hits])
        self.occurs = (line_counts > 0) | self._in_path.any(axis=1)
        rarity = np.log1p(corpus.line_counts.sum() / (line_counts + 20))
        weights = rarity * self.occurs * [word.weight for word in query.words]
        self.weights: Numbers = weights / (weights.sum() or 1)
        """Each word's share of the query."""

        self.claims = [self._claims(parts) for parts in query.names]
        """For each name, its definitions and how strong each one's claim is."""
        self.is_defined = query.is_name and len(self.claims[0].numbers) > 0
        self.wants_definition = self.is_defined or (query.is_name and query.is_spelled_as_code)
        """A lone word that nothing defines is a question like any other."""
        self.definition_fit = self._definition_fit()
        """For each definition, how much of the query its name covers, times how much of the name the query does."""

    def matching_files(self) -> Integers:
        matches = self._in_path.sum(axis=0) > 0
        for hits in self.hits:
            matches[hits.files] = True
        return np.flatnonzero(matches)

    def signals(self) -> dict[str, Numbers]:
        """Each has a value for every file. See `scoring` for what they mean."""
        corpus = self.corpus
        counts, introduced, defined = np.zeros((3, len(self.hits), len(corpus.paths)))
        coverage = np.zeros(len(corpus.roles), np.float32)
        for row, (lines, files, matches) in enumerate(self.hits):
            roles = corpus.roles.take(lines)
            counts[row] = corpus.sum_by_file(files, matches * ROLE_WEIGHTS.take(roles))
            introducing = np.flatnonzero(roles == LineRole.INTRODUCTION.value)
            introduced[row] = corpus.sum_by_file(files[introducing], matches[introducing])
            np.add.at(coverage, lines, (self.weights[row] * matches).astype(np.float32))
        for row, (definitions, files, matches) in enumerate(self._defining):
            is_here = corpus.definitions["kind"][definitions] != DefinitionKind.DECLARATION
            defined[row] = corpus.sum_by_file(files, matches * is_here)

        in_path = np.maximum(_IN_THE_FILE_NAME * self._in_name, _IN_A_FOLDER_NAME * self._in_folder)
        fields = counts + _IN_A_DEFINED_NAME * defined + in_path
        lengths = corpus.term_counts / max(1, corpus.term_counts.mean())
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths)
        expected = (corpus.term_counts + _SMOOTHING_TERMS) / max(1, corpus.term_counts.sum())
        covered, fitting = np.flatnonzero(coverage > _LEAST_COVERAGE), np.flatnonzero(self.definition_fit > 0)
        covering_lines = corpus.sum_by_file(corpus.file_of_line[covered], coverage[covered] ** 3)
        return {
            "words": self._over_words(fields / (fields + damping)),
            "focus": self._over_words(np.log1p(counts / (counts.sum(axis=1, keepdims=True) + 1) / expected)),
            "lines": np.log1p(5 * covering_lines),
            "definition": corpus.best_by_file(corpus.file_of_definition[fitting], self.definition_fit[fitting]),
            "introduction": self._over_words(introduced / (introduced + 1)),
            "path": self._over_words(self._in_path),
            "name": self._name_share,
            **self._name_signals(),
        }

    def _over_words(self, values: Numbers) -> Numbers:
        # Not a matrix product, which would start a pool of threads and round differently from one machine to another.
        total: Numbers = (self.weights[:, None] * values).sum(axis=0)
        return total

    def _definition_fit(self) -> Numbers:
        definitions = self.corpus.definitions
        query_share, matched_words = np.zeros((2, len(definitions)))
        for weight, (found, _, matches) in zip(self.weights, self._defining, strict=True):
            query_share[found] += weight * matches
            matched_words[found] += matches
        name_share = np.minimum(1, matched_words / np.maximum(1, definitions["word_count"]))
        fit: Numbers = query_share * name_share * (definitions["kind"] != DefinitionKind.DECLARATION)
        return fit

    def _claims(self, parts: list[str]) -> Hits:
        found = self.corpus.definitions_of(fingerprint(fold(parts[-1])))
        definitions = self.corpus.definitions[found]
        strength = _KIND_WEIGHTS[definitions["kind"]] * np.where(definitions["indented"], _INDENTED, 1)
        strength *= np.where(definitions["exact"] == fingerprint(parts[-1]), 1, _IN_OTHER_LETTER_CASE)
        strength *= np.where(definitions["qualified"] == fingerprint(".".join(parts)), 1, _OTHERWISE_QUALIFIED)
        return Hits(found, self.corpus.file_of_definition[found], strength)

    def _name_signals(self) -> dict[str, Numbers]:
        corpus = self.corpus
        defines, owns, named, mentions = np.zeros((4, len(corpus.paths)))
        for parts, (_, files, strength) in zip(self.query.names, self.claims, strict=True):
            claim = corpus.best_by_file(files, strength)
            # Among other words, a name that many files define says little about any one of them.
            defines += claim if self.query.is_name else claim / np.sqrt(max(1, claim.sum()))
            named += corpus.path_table.named(parts[-1])
            whole = stem_words(["".join(split_words(parts[-1]))])
            count = corpus.sum_by_file(corpus.lines_with(dict.fromkeys(whole, 1)).files)
            mentions += count / (count + 2)
            if len(parts) > 1:
                owners = self._claims(parts[:-1])
                is_owner = corpus.best_by_file(owners.files, owners.weights)
                owns += claim * np.maximum(is_owner, corpus.path_table.named(parts[-2]))
        return {"defines": defines, "owns": owns, "named": named, "mentions": mentions}
