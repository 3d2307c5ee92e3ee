"""One score for each file: a weighted sum of its signals."""

from typing import NamedTuple

import numpy as np

from nearfar.find.evidence import Evidence
from nearfar.find.terms import Integers, Numbers


class Weights(NamedTuple):
    question: float
    """For a query in plain words. `benchmarks/find_code.py fit` derives these."""
    name: float
    """For a query that is one name. Its definition must come first, and the rest choose among several."""


WEIGHTS = {
    # BM25 over the text, the defined names and the path.
    "words": Weights(3.2, 1.0),
    # How much more often the words occur in the file than in the rest of the tree.
    "focus": Weights(0.9, 0.3),
    # How many single lines cover much of the query.
    "lines": Weights(1.6, 1.0),
    # How well the best of its defined names fits the query.
    "definition": Weights(1.5, 1.0),
    # How much of the query is in its opening comment, and in its path; how much of its file name is in the query.
    "introduction": Weights(1.7, 0.0),
    "path": Weights(2.9, 2.0),
    "name": Weights(1.1, 0.5),
    # For identifiers in the query: it defines one; also its owner, the A of A.b; is named after one; mentions one.
    "defines": Weights(1.2, 14.0),
    "owns": Weights(0.2, 6.0),
    "named": Weights(0.5, 1.5),
    "mentions": Weights(0.0, 3.0),
    # What kind of file it is, whatever the query. The practice data has too few such files to derive these four.
    "test": Weights(-4.0, -5.0),
    "docs": Weights(-4.0, -5.0),
    "generated": Weights(-4.5, -5.0),
    "data": Weights(-2.5, -2.5),
    # A C header that has a source file; a file in a folder such as `internal` or `legacy`; one far down the tree.
    # The last two are set milder than derived, since some languages keep their main code in such places.
    "header": Weights(-1.4, 0.0),
    "aside": Weights(-1.5, -1.5),
    "depth": Weights(-1.0, -1.0),
}
_RELATIVE_TO_THE_BEST = ("words", "lines", "definition")
_ASKED_FOR_BY = {"test": {"test", "spec"}, "docs": {"doc", "document", "readm", "exampl", "changelog", "tutori"}}
_PENALTY_IF_ASKED_FOR = 0.4


def scaled_signals(evidence: Evidence) -> dict[str, Numbers]:
    signals = evidence.signals() | evidence.corpus.path_table.traits
    for name in _RELATIVE_TO_THE_BEST:
        signals[name] = signals[name] / (signals[name].max() or 1)
    for name, stems in _ASKED_FOR_BY.items():
        if not evidence.wants_definition and any(word.stem in stems for word in evidence.query.words):
            signals[name] = signals[name] * _PENALTY_IF_ASKED_FOR
    return signals


def ranked_files(evidence: Evidence) -> Integers:
    """The files that match at all, best first. Equals are in the order of their paths."""
    files = evidence.matching_files()
    scores = np.zeros(len(files))
    if len(files):
        for name, values in scaled_signals(evidence).items():
            scores += values[files] * (WEIGHTS[name].name if evidence.wants_definition else WEIGHTS[name].question)
    return files[np.argsort(-scores, kind="stable")]
