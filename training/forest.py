"""Fit boosted trees with LightGBM, and lay them out for nearfar's own scorer."""

import lightgbm
import numpy as np

from nearfar.ranking.forest import MAX_LEAVES

TREES = 130
ROWS = 300_000
PARAMETERS = {
    "objective": "cross_entropy",
    "learning_rate": 0.12,
    "num_leaves": MAX_LEAVES,
    "min_data_in_leaf": 300,
    "feature_fraction": 0.3,
    "lambda_l2": 100,
    "min_data_in_bin": 1,
    "boost_from_average": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}


def fit_forest(features, labels, weights, **changes):
    """The `splits` and `leaves` of a forest. The arguments are lists with an entry for each page or log."""
    weights = np.concatenate(weights)
    # Most blocks are menu items that weigh next to nothing, so a sample by weight loses little.
    chances = np.minimum(weights / weights.sum() * ROWS * 1.5, 1)
    drawn = np.random.default_rng(0).random(len(weights)) < chances
    weights = weights[drawn] / chances[drawn]
    rows = lightgbm.Dataset(
        np.concatenate(features, axis=1).T[drawn].astype(np.float32),
        np.concatenate(labels)[drawn],
        weight=weights / weights.mean(),
    )
    booster = lightgbm.train(PARAMETERS | changes, rows, TREES)
    dumped = booster.dump_model()["tree_info"]
    splits, leaves = [], np.zeros((len(dumped), MAX_LEAVES), np.float32)
    for number, tree in enumerate(dumped):
        values = []
        _flatten(tree["tree_structure"], number, splits, values)
        leaves[number, : len(values)] = values
    return np.array(splits, np.uint16), leaves


def _flatten(node, tree, splits, values):
    """Number the leaves from left to right, and note for each split the leaves on its left."""
    if "leaf_value" in node:
        values.append(node["leaf_value"])
        return
    first = len(values)
    _flatten(node["left_child"], tree, splits, values)
    splits.append((tree, node["split_feature"], int(node["threshold"]), (1 << len(values)) - (1 << first)))
    _flatten(node["right_child"], tree, splits, values)
