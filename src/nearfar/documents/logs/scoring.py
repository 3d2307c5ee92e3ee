"""How likely each line of a log is to say why its build failed, by a model of the signs on it and around it."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from nearfar.documents.logs.signs import FAILURES, Sign
from nearfar.ranking.forest import LEVELS, Array, Forest

_NEIGHBOURS = 5
_FAR = 1 << 20


def features_of(shapes: Sequence[str], signs: Sequence[int]) -> dict[str, Array]:
    """Describe the lines that are not blank. Every feature is a whole number below LEVELS."""
    bits, places = np.array(signs), np.arange(len(signs))
    counts, seen = Counter(shapes), Counter[str]()
    earlier = np.zeros(len(shapes))
    for place, shape in enumerate(shapes):
        earlier[place] = seen[shape]
        seen[shape] += 1
    marks = {str(sign.name).lower(): (bits & sign) > 0 for sign in Sign} | {"new": earlier == 0}
    features = {"repeats": _scaled(np.array([counts[shape] for shape in shapes])), "earlier": _scaled(earlier)}
    features["to end"] = _scaled(places[::-1])
    for name, marked in marks.items():
        features[f"since {name}"] = _scaled(_since(marked))
        features[f"until {name}"] = _scaled(_since(marked[::-1])[::-1])
        features[f"{name} around"] = np.convolve(marked, np.ones(2 * _NEIGHBOURS + 1))[_NEIGHBOURS:-_NEIGHBOURS]
    for name in (str(sign.name).lower() for sign in FAILURES):
        so_far = np.cumsum(marked := marks[name])
        first = marked & (so_far == 1)
        features[f"{name} so far"], features[f"{name} to come"] = _scaled(so_far), _scaled(so_far[-1] - so_far)
        features[f"until first {name}"] = _scaled(_since(first[::-1])[::-1])
    features["since failure"] = _scaled(_since((bits & FAILURES) > 0))
    return features


def matrix_of(features: dict[str, Array]) -> Array:
    return np.array(list(features.values()), np.uint8)


def chances(shapes: Sequence[str], signs: Sequence[int]) -> Array:
    return shipped_forest().probabilities(matrix_of(features_of(shapes, signs)))


@cache
def shipped_forest() -> Forest:
    with (files(__package__) / "model.npz").open("rb") as file, np.load(file) as arrays:
        return Forest(arrays["splits"], arrays["leaves"])


def _since(marked: Array) -> Array:
    places = np.arange(len(marked))
    return places - np.maximum.accumulate(np.where(marked, places, -_FAR))


def _scaled(counts: Array) -> Array:
    return np.minimum(np.ceil(3 * np.log2(1 + counts)), LEVELS - 1)  # type: ignore[no-any-return]
