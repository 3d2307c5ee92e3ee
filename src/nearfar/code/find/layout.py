"""What ranking for a report needs to know of a corpus, whatever the report: its chunks, and what each file is."""

import re

import numpy as np

from nearfar.code.find.corpus import Corpus
from nearfar.code.find.report import PathMatcher, module_parts
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.roles import LineRole
from nearfar.ranking.postings import Floats, Integers
from nearfar.ranking.words import name_hashes, split_words, stem_words

# `tools/gen.py`, `karma.conf.js`, `.github/label.js`
_AUXILIARY = re.compile(
    r"(?i)(?:^|/)(?:bench\w*|demos?|contrib|scripts?|tools?|fuzz\w*|build|deps|dependencies|external|extern|legacy"
    r"|deprecated|old|perf|ci|\.\w+)/|\.conf(?:ig)?\.\w+$"
)


class Layout:
    """A corpus's chunks and lookup tables, built once, when it is first searched for a report.

    A chunk is a type or a function with the comment above it, up to the next one. A file's first lines are one too.
    """

    def __init__(self, corpus: Corpus) -> None:
        file_of_line, definitions = corpus.by_line.files, corpus.definitions
        is_kept = corpus.by_definition.files >= 0
        heads = definitions[is_kept & (definitions["kind"] <= DefinitionKind.FUNCTION)]
        lines = np.unique(heads["line"])
        code_lines = np.append(-1, np.flatnonzero(corpus.roles < LineRole.COMMENT))
        tops = np.maximum(code_lines[code_lines.searchsorted(lines) - 1] + 1, corpus.first_lines[file_of_line[lines]])
        self.starts = np.union1d(tops, corpus.first_lines)
        self.defined_at = np.full(len(self.starts), -1)
        """The line of each chunk's definition, or -1."""
        self.defined_at[self.starts.searchsorted(tops)] = lines
        self.is_type = np.isin(self.defined_at, heads["line"][heads["kind"] == DefinitionKind.TYPE])
        self.files = file_of_line[self.starts]
        is_start = np.zeros(len(file_of_line), np.int32)
        is_start[self.starts] = 1
        # Lines of files that are left out of the corpus go to one further chunk, which is never scored.
        self.chunk_of_line = np.where(file_of_line >= 0, is_start.cumsum(dtype=np.int32) - 1, len(self.starts))
        self.lengths = np.bincount(self.chunk_of_line, corpus.lengths, len(self.starts))[: len(self.starts)]

        is_source = corpus.is_code & (corpus.is_copy == 0)
        self.is_source = is_source if is_source.any() else ~is_source
        """Marks the source files. Scores are scaled to these, so that a large suite of tests does not change them."""
        self.signals = {
            "not_source": (~corpus.is_code).astype(float),
            "copy": corpus.is_copy,
            "auxiliary": np.array([bool(_AUXILIARY.search(path)) for path in corpus.paths], float),
            "comments": _comment_shares(corpus),
        }
        self.folders = np.unique([path.rpartition("/")[0] for path in corpus.paths], return_inverse=True)[1]
        self.name_terms = stem_words(["".join(split_words(module_parts(each.split("/"))[-1])) for each in corpus.paths])
        self.matcher = PathMatcher(corpus.paths)
        self._by_hash = np.flatnonzero(is_kept)[np.argsort(definitions["exact"][is_kept], kind="stable")]
        self._hashes = definitions["exact"][self._by_hash]

    def definitions_of(self, name: str) -> Integers:
        exact = np.uint32(name_hashes([name])[0])
        return self._by_hash[self._hashes.searchsorted(exact) : self._hashes.searchsorted(exact, "right")]


def _comment_shares(corpus: Corpus) -> Floats:
    """Work out the share of each file's lines with words that are comments or imports."""
    files, has_words = corpus.by_line.files + 1, corpus.lengths > 0
    every, code = (
        np.bincount(files[each], minlength=len(corpus.paths) + 1)[1:]
        for each in (has_words, has_words & (corpus.roles == LineRole.CODE))
    )
    return 1 - code / np.maximum(1, every)
