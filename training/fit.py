"""Fit the whole model to a list of examples."""

import zlib

import numpy as np

from nearfar.documents.html.selecting.features import feature_names
from nearfar.documents.html.selecting.lexicon import Lexicon
from training.forest import fit_forest
from training.lexicon import LexiconData

LEXICON_FOLDS = 5


def fold_of(site, folds, salt=""):
    return zlib.crc32(f"{salt}{site}".encode()) % folds


def fit_model(examples):
    """The arrays of `model.npz`.

    The trees learn from word scores of a lexicon that has not seen the site, since that is what they will meet in use.
    """
    data = LexiconData(examples)
    folds = [fold_of(example.page.site, LEXICON_FOLDS, "lexicon") for example in examples]
    lexicons = [
        Lexicon(data.fit([at for at, fold in enumerate(folds) if fold != held_out]))
        for held_out in range(LEXICON_FOLDS)
    ]
    features = [example.features.matrix(lexicons[fold]) for example, fold in zip(examples, folds, strict=True)]
    splits, leaves = fit_forest(
        features, [example.labels for example in examples], [example.weights for example in examples]
    )
    return data.fit(range(len(examples))) | {
        "feature_names": np.array(feature_names()),
        "splits": splits,
        "leaves": leaves,
    }
