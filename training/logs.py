"""Rebuild the model that finds a failure in a log, or cross-validate it.

    python -m training.logs FOLDER [--cross-validate]

FOLDER has `logs/PROJECT-ID.log`, and `labels.json` with the first and last line of each log's labelled chunks, as in
LogChunks. A log is covered if the outline shows 90% of the lines of a chunk, or of its first 40.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nearfar.documents.logs.excerpts import MAX_CHARS, MAX_LINES, fitting
from nearfar.documents.logs.failures import NOTICE_CHARS, JudgedLog, ranked_lines
from nearfar.documents.logs.scoring import features_of, matrix_of
from nearfar.documents.logs.signs import Sign
from nearfar.documents.logs.skimming import skim
from nearfar.permissions.redaction import Redactor
from nearfar.ranking.forest import Forest
from nearfar.text.terminal import as_displayed
from training.forest import fit_forest

SHIPPED_MODEL = Path(__file__).parent.parent / "src/nearfar/documents/logs/model.npz"
LONG_CHUNK = 40
PARAMETERS = {"num_leaves": 8, "learning_rate": 0.1, "feature_fraction": 0.2, "lambda_l2": 300}


class Example(NamedTuple):
    project: str
    log: JudgedLog
    chunks: list
    """The numbers of the lines that count, for each chunk."""
    rows: list
    """Features, labels and weights: of the whole log, and of the failed command's output alone."""


def example_of(file, spans):
    text = as_displayed(file.read_bytes().decode(errors="replace"))
    skimmed = skim([text], Redactor((), {}).stream("text"))
    log = JudgedLog(skimmed)
    chunks = [[each.number for each in skimmed.lines if a <= each.number <= b][:LONG_CHUNK] for a, b in spans]
    numbers, signs = np.array([line.number for line in log.lines]), np.array(log.signs)
    labels = np.isin(numbers, [number for chunk in chunks[:3] for number in chunk])
    is_rest = np.any([(a <= numbers) & (numbers <= b) for a, b in spans], axis=0)
    weights = np.where(labels, max(labels.sum(), 1) ** -0.7, 0.03 * ~is_rest * min(1, 500 / len(labels)) ** 0.3)
    parts = [np.arange(len(labels))]
    if labels.any():  # Output that is saved on a developer's machine has nothing of a CI service's around it.
        first, last = np.flatnonzero(labels)[[0, -1]]
        starts, ends = np.flatnonzero(signs[:first] & Sign.COMMAND), np.flatnonzero(signs[last:] & Sign.FAILED_STEP)
        if len(ends) and (part := parts[0][starts[-1] + 1 if len(starts) else 0 : last + ends[0]]).size:
            parts.append(part)
    rows = [
        (
            matrix_of(features_of([log.shapes[at] for at in part], signs[part])),
            labels[part],
            weights[part] / (1 + place),
        )
        for place, part in enumerate(parts)
    ]
    return Example(file.name.rpartition("-")[0], log, chunks, rows)


def fit(examples):
    return fit_forest(*zip(*(row for each in examples for row in each.rows), strict=True), **PARAMETERS)


def covers(lines, example):
    shown = {line.number for line in fitting(lines, MAX_LINES, (MAX_CHARS - NOTICE_CHARS) * 19 // 20)}
    return any(len(shown.intersection(chunk)) >= 0.9 * len(chunk) for chunk in example.chunks), len(shown)


def cross_validate(examples, folds):
    projects, results = sorted({each.project for each in examples}), []
    for fold in range(folds := folds or len(projects)):
        forest = Forest(*fit([each for each in examples if each.project not in projects[fold::folds]]))
        for each in (each for each in examples if each.project in projects[fold::folds]):
            ranked = ranked_lines(each.log, forest.probabilities(each.rows[0][0]))
            results.append(covers((each.log.lines[place] for place in ranked), each))
    tails = [covers(reversed(each.log.skimmed.lines), each) for each in examples]
    for name, each in ("outline", results), ("the last lines", tails):
        print(f"{name}: {np.mean(each, 0)[0]:.1%} of {len(each)} logs covered, in {np.mean(each, 0)[1]:.0f} lines")


def main():
    parser = argparse.ArgumentParser("python -m training.logs", description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cross-validate", action="store_true", help="score with projects left out, and write nothing")
    parser.add_argument("--folds", type=int, default=0, help="groups of projects (default: each project alone)")
    parser.add_argument("--output", type=Path, default=SHIPPED_MODEL)
    arguments = parser.parse_args()
    labels = json.loads((arguments.folder / "labels.json").read_text())
    examples = [example_of(arguments.folder / "logs" / name, spans) for name, spans in labels.items()]
    if arguments.cross_validate:
        cross_validate(examples, arguments.folds)
        return
    splits, leaves = fit(examples)
    names = list(features_of(["a"], [0]))
    np.savez_compressed(arguments.output, splits=splits, leaves=leaves, feature_names=names)
    print(f"Wrote {arguments.output}.")


if __name__ == "__main__":
    main()
