"""The trained model: a lexicon and a forest of boosted trees, which give the probability that a block is content."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np

from nearfar.documents.html.selecting.features import PageFeatures, feature_names
from nearfar.documents.html.selecting.lexicon import Array, Lexicon
from nearfar.errors import NearfarError
from nearfar.ranking.forest import Forest


class ContentModel:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        stored, wanted = arrays["feature_names"].tolist() if "feature_names" in arrays else [], feature_names()
        if stored != wanted:  # The trees refer to features by position.
            difference = ", ".join(sorted({*stored} ^ {*wanted})[:5]) or "their order"
            raise NearfarError(
                f"The content model's features are not those of this code (they differ in {difference}). "
                "Reinstall nearfar, or rebuild the model with `python -m training`"
            )
        self._lexicon = Lexicon(arrays)
        self._forest = Forest(arrays["splits"], arrays["leaves"])

    def probabilities(self, features: PageFeatures) -> Array:
        return self._forest.probabilities(features.matrix(self._lexicon))


@cache
def shipped_model() -> ContentModel:
    with files(__package__).joinpath("model.npz").open("rb") as file, np.load(file) as arrays:
        return ContentModel(arrays)
