"""What the benchmarks of ranking share: fitting a ranker's weights, and measuring what each of its parts is worth.

The tests read the lists below too, and check that taking out any one part makes a known answer rank worse.
"""

import re
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from nearfar.ranking.query import _thesaurus

SHRINKAGE = 0.25
RESAMPLES = 2_000

# Each part that is set by hand, with the value that takes it out.
SHARED_PARTS = {
    "ranking.query.STOP_WORDS": frozenset(),
    "ranking.query.SYNONYM": 0,
    "ranking.query.VARIANT": 0,
    "ranking.query._thesaurus": lambda: _thesaurus() | {"variants": {}},
    "ranking.query._agent_forms": lambda term: [],
    "ranking.query.PREFIX": 0,
    "ranking.query.COMPOUND": 0,
    "ranking.bm25.LENGTH_EFFECT": 0,
}
CODE_PARTS = {
    "code.find.ranking.K1": 1e-9,
    "code.find.ranking.ASKED_FOR": 1,
    "code.find.ranking.FUNCTION": 1,
    "code.find.ranking.VALUE": 1,
    "code.find.ranking.DECLARATION": 1,
    "code.find.ranking.OTHER_CASE": 1,
    "code.find.ranking.INDENTED": 1,
    "code.find.corpus.PERIPHERAL_FOLDERS": frozenset(),
}
REPORT_PARTS = {
    "code.find.report._TEMPLATE": re.compile("(?!)"),
    "code.find.report._ENVIRONMENT": re.compile("(?!)"),
    "code.find.report.FILLER": 0,
}
PAGE_PARTS = {
    "documents.lookup.ranking.K1": 1e-9,
    "documents.lookup.ranking.MAX_PHRASE_WORDS": 0,
    "documents.lookup.ranking._repeats_last": lambda ranked, index: ranked,
}
NAME_PARTS = {
    "documents.lookup.names.ANCHOR": 0,
    "documents.lookup.names.TITLE": 0,
    "documents.lookup.names.DECLARED": 0,
    "documents.lookup.names.LINE_START": 0,
    "documents.lookup.names.IN_TITLE": 0,
    "documents.lookup.names.MENTION": 0,
    "documents.lookup.names.OTHER_OWNER": 1,
    "documents.lookup.names.FADING_CHARS": np.inf,
    "documents.lookup.names.UNTITLED_CHARS": 1,
}


def without(part):
    return patch(f"nearfar.{part}", (SHARED_PARTS | CODE_PARTS | REPORT_PARTS | PAGE_PARTS | NAME_PARTS)[part])


class Example(NamedTuple):
    """A query to fit on, with a row for each of its candidates."""

    group: str
    """The query's project or site."""
    signals: dict
    answers: np.ndarray
    weight: float
    """How much the query counts in a fit."""
    offset: np.ndarray
    """The part of each candidate's score that is not fitted."""

    def scores(self, weights):
        return sum(weight * self.signals[name] for name, weight in weights.items())


def fit(examples, names):
    """The weights under which a softmax over the candidates best predicts the answers, by Newton's method.

    Returns those for all the examples, and for each group those that are fitted without it.
    """
    used = [each for each in examples if each.weight and each.answers.any()]
    table = np.vstack([np.column_stack([each.signals[name] for name in names]) for each in used])
    offsets = np.concatenate([each.offset for each in used])
    targets = np.concatenate([each.answers / each.answers.sum() for each in used])
    sizes = np.array([len(each.answers) for each in used])
    starts = sizes.cumsum() - sizes

    def solve(weights, left_out):
        by_example = np.array([each.weight * (each.group != left_out) for each in used])
        by_row = by_example.repeat(sizes)
        for _ in range(100):
            scores = table @ weights + offsets
            chances = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
            chances /= np.add.reduceat(chances, starts).repeat(sizes)
            means = np.add.reduceat(table * chances[:, None], starts)
            gradient = SHRINKAGE * weights + table.T @ (by_row * (chances - targets))
            curvature = (table.T * (by_row * chances)) @ table - (means.T * by_example) @ means
            step = np.linalg.solve(curvature + SHRINKAGE * np.eye(len(names)), gradient)
            weights = weights - step / max(1, abs(step).max())
            if abs(step).max() < 0.05:
                break
        return weights

    overall = solve(np.zeros(len(names)), None)
    groups = {each.group for each in examples}
    by_group = {group: dict(zip(names, solve(overall, group), strict=True)) for group in groups}
    return dict(zip(names, overall, strict=True)), by_group


def print_weights(fitted, in_use):
    for name, weight in fitted.items():
        print(f"{name:18}{weight:5.1f}   in use: {in_use[name]}")


def print_worth(part, full, ablated, columns):
    """A row of a table: what the part adds to the mean score in each column's queries, in points out of 100.

    After it comes the standard error, from a bootstrap of the paired differences.
    """
    cells = []
    for is_in_column in columns.values():
        gains = 100 * (np.array(full) - ablated)[is_in_column]
        error = np.random.default_rng(0).choice(gains, (RESAMPLES, len(gains))).mean(axis=1).std()
        cells.append(f"{gains.mean():+.1f} ± {error:.1f}" if gains.any() else "0")
    print(f"| `{part.rpartition('.')[2]}` | {' | '.join(cells)} |", flush=True)


def print_header(columns):
    print(f"| Part | {' | '.join(f'{name} ({sum(each)})' for name, each in columns.items())} |")
    print("|---" * (len(columns) + 1) + "|")
